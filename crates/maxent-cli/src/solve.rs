//! `maxent solve`.

use std::{fs::File, io};

use anyhow::{Context, Result};
use maxent::{
    GYM_PREFIX, Lab,
    gym::{self, GymConfig},
    run::{check_kind, write_file},
    tabular::{self, Mdp, SolveConfig},
};

use crate::{args::SolveArgs, output::print};

pub fn solve(args: SolveArgs, lab: &Lab) -> Result<()> {
    let SolveArgs { alpha, gamma, horizon, tolerance, .. } = args;
    let config = SolveConfig { alpha, gamma, horizon, tolerance };
    config.check()?;
    args.svg.iter().try_for_each(|path| check_kind(path, "svg"))?;
    let mdp = load(&args.mdp, &lab.gym)?;
    let solution = tabular::solve(&mdp, &config)?;
    if let Some(path) = &args.svg {
        write_file(path, &solution.svg()?)?;
    }
    if args.json {
        Ok(solution.write_json(io::stdout().lock())?)
    } else {
        print(solution.to_string().trim_end())
    }
}

fn load(name: &str, gym: &GymConfig) -> Result<Mdp> {
    if let Some(mdp) = tabular::builtin(name) {
        return Ok(mdp);
    }
    if let Some(id) = name.strip_prefix(GYM_PREFIX) {
        return from_gymnasium(id, gym);
    }
    let built_in = tabular::NAMES.join(", ");
    let file = File::open(name).with_context(|| {
        format!("`{name}` is not a built-in MDP ({built_in}), and cannot be opened as a file")
    })?;
    Mdp::from_json(file).context(name.to_owned())
}

fn from_gymnasium(id: &str, config: &GymConfig) -> Result<Mdp> {
    let table = gym::transition_table(id, config)?;
    let as_tuple = |outcome: gym::Outcome| {
        (outcome.probability, outcome.next_state, outcome.reward, outcome.terminated)
    };
    let outcomes = (table.outcomes.into_iter())
        .map(|state| state.into_iter().map(|action| action.into_iter().map(as_tuple)));
    let mdp = Mdp::from_outcomes(outcomes, table.initial)?;
    Ok(match table.grid {
        Some((rows, columns)) => mdp.with_grid(rows, columns)?,
        None => mdp,
    })
}
