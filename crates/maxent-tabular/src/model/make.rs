//! MDPs from a table of outcomes, and at random.

use maxent_core::{Rng, require};

use super::{
    Mdp, Outcome,
    builder::{Builder, MAX_OUTCOMES},
};
use crate::Result;

impl Mdp {
    /// The MDP in which `table[state][action]` lists the outcomes of an action, as in Gymnasium's
    /// toy-text tasks. The three levels may be lazy iterators.
    ///
    /// A state is terminal if outcomes enter it, all of them terminating, and no episode starts
    /// there. Without `initial`, its own outcomes must also all terminate and pay 0, and episodes
    /// start uniformly in the other states.
    ///
    /// Probabilities that miss a sum of 1 by no more than rounding to six decimals are rescaled.
    ///
    /// ```
    /// let stay_or_stop = [[(1.0, 0, -1.0, false)], [(1.0, 0, 5.0, true)]];
    /// let mdp = maxent_tabular::Mdp::from_outcomes([stay_or_stop], None)?;
    /// assert_eq!((mdp.states(), mdp.actions(), mdp.reward(0, 1)), (1, 2, 5.0));
    /// # Ok::<(), maxent_tabular::Error>(())
    /// ```
    pub fn from_outcomes(
        table: impl IntoIterator<Item: IntoIterator<Item: IntoIterator<Item: Into<Outcome>>>>,
        initial: Option<Vec<f64>>,
    ) -> Result<Self> {
        let mut builder = Builder::new();
        for actions in table {
            for outcomes in actions {
                outcomes.into_iter().try_for_each(|outcome| builder.push(outcome.into()))?;
                builder.end_action()?;
            }
            builder.end_state()?;
        }
        let terminal = builder.infer_terminal_states(initial.as_deref());
        builder.build(terminal, initial)
    }

    /// A random MDP that never ends. Each action leads to `branching` different states, with random
    /// probabilities, and pays a uniform reward from [0, 1). Episodes start anywhere.
    pub fn random(states: usize, actions: usize, branching: usize, rng: &mut Rng) -> Result<Self> {
        require(states > 0, "states", states, "at least 1")?;
        require(actions > 0, "actions", actions, "at least 1")?;
        maxent_core::require_within("branching", branching, 1..=states)?;
        let outcomes = states.saturating_mul(actions).saturating_mul(branching);
        maxent_core::require_within("states * actions * branching", outcomes, 1..=MAX_OUTCOMES)?;

        let mut builder = Builder::new();
        let mut deck: Vec<usize> = (0..states).collect();
        let mut weights = vec![0.0; branching];
        for _ in 0..states {
            for _ in 0..actions {
                weights.fill_with(|| 1.0 - rng.uniform());
                let (total, reward) = (weights.iter().sum::<f64>(), rng.uniform());
                for (drawn, weight) in weights.iter().enumerate() {
                    deck.swap(drawn, drawn + rng.below(states - drawn));
                    builder.push((weight / total, deck[drawn], reward, false).into())?;
                }
                builder.end_action()?;
            }
            builder.end_state()?;
        }
        builder.build(vec![false; states], None)
    }
}
