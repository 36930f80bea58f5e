//! From the exact solution to a learned one: solves two MDPs at two temperatures, trains soft
//! Q-learning and discrete SAC on each, and prints how far they end from q* and π*.
//!
//! Arguments are further settings in TOML, such as `seed=1`, or the text of `distributions.toml`.

mod compare;

use std::sync::Arc;

use maxent::{
    Rng,
    tabular::{Mdp, builtin},
};

/// From its usual start, few episodes see the far side of the lake. q* does not depend on the start.
fn starting_anywhere(mdp: &Mdp) -> maxent::tabular::Result<Mdp> {
    let (reachable, mut initial) = (mdp.reachable_states(), vec![0.0; mdp.states()]);
    reachable.iter().for_each(|&state| initial[state] = 1.0 / reachable.len() as f64);
    let outcomes = |state| (0..mdp.actions()).map(move |action| mdp.outcomes(state, action));
    Mdp::from_outcomes((0..mdp.states()).map(outcomes), Some(initial))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let extra = std::env::args().skip(1).collect::<Vec<_>>().join("\n");
    let lake = Arc::new(starting_anywhere(&builtin("frozen-lake").expect("it is built in"))?);
    let random = Arc::new(Mdp::random(20, 4, 3, &mut Rng::new(0))?);

    println!("MDP           α     learner  q error  policy distance");
    for (name, mdp, alphas) in [("frozen-lake", lake, [0.05, 0.2]), ("random", random, [0.2, 1.0])]
    {
        for (alpha, algo) in
            alphas.into_iter().flat_map(|alpha| [(alpha, "soft-q"), (alpha, "sac")])
        {
            let settings = format!("algo = '{algo}'\ntemperature.initial = {alpha}\n{extra}");
            let gap = compare::compare(&mdp, &settings)?;
            println!("{name:<14}{alpha:<6}{algo:<9}{:>6.2}%  {:.3}", 100.0 * gap.q, gap.policy);
        }
    }
    Ok(())
}
