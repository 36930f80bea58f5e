//! Times soft value iteration on a random sparse MDP, and prints one line of JSON.
//!
//! `cargo bench -p maxent-tabular --bench solve -- [STATES] [DIRECTORY]`
//!
//! Given a directory, it leaves the MDP and its values there as raw little-endian arrays, so that
//! `benches/peers/solve_speed.py` can solve the same one.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
    time::Instant,
};

use maxent_core::{BoxedError, Rng};
use maxent_tabular::{Mdp, SolveConfig, Values, solve, value_iteration};

const DEFAULT_STATES: usize = 1_000_000;
const ACTIONS: usize = 4;
const BRANCHING: usize = 3;
const REPEATS: usize = 3;

fn main() -> Result<(), BoxedError> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let states = arguments.next().map_or(Ok(DEFAULT_STATES), |states| states.parse())?;
    let mdp = Mdp::random(states, ACTIONS, BRANCHING, &mut Rng::new(0))?;
    let config = SolveConfig::new(0.1, 0.99);

    let (seconds, values) = fastest(|| value_iteration(&mdp, &config));
    let values = values?;
    let (solve_seconds, solution) = fastest(|| solve(&mdp, &config));
    solution?;
    if let Some(directory) = arguments.next() {
        export(&mdp, &values, Path::new(&directory))?;
    }
    let report = serde_json::json!({
        "states": states,
        "actions": ACTIONS,
        "branching": BRANCHING,
        "alpha": config.alpha,
        "gamma": config.gamma,
        "tolerance": config.tolerance,
        "threads": rayon::current_num_threads(),
        "repeats": REPEATS,
        "iterations": values.iterations,
        "error_bound": values.error_bound,
        "seconds": seconds,
        "solve_seconds": solve_seconds,
    });
    println!("{report}");
    Ok(())
}

/// The least time that `work` took, and its result.
fn fastest<T>(work: impl Fn() -> T) -> (f64, T) {
    let runs = (0..REPEATS).map(|_| {
        let start = Instant::now();
        let result = work();
        (start.elapsed().as_secs_f64(), result)
    });
    runs.min_by(|left, right| left.0.total_cmp(&right.0)).expect("there is at least one run")
}

fn export(mdp: &Mdp, values: &Values, directory: &Path) -> std::io::Result<()> {
    let write = |name: &str, numbers: &mut dyn Iterator<Item = f64>| {
        let mut file = BufWriter::new(File::create(directory.join(name).with_extension("f64"))?);
        for number in numbers {
            file.write_all(&number.to_le_bytes())?;
        }
        file.flush()
    };
    let pairs =
        || (0..mdp.states()).flat_map(|state| (0..ACTIONS).map(move |action| (state, action)));
    let outcomes = || pairs().flat_map(|(state, action)| mdp.outcomes(state, action));
    write("next_states", &mut outcomes().map(|outcome| outcome.next_state as f64))?;
    write("probabilities", &mut outcomes().map(|outcome| outcome.probability))?;
    write("rewards", &mut pairs().map(|(state, action)| mdp.reward(state, action)))?;
    write("v", &mut values.v.iter().copied())?;
    write("q", &mut values.q.iter().copied())?;
    write("policy", &mut values.policy.iter().copied())
}
