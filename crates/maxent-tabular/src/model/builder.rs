//! Collects outcomes as they arrive, and makes every check that an [`Mdp`] must pass.

use super::{Mdp, Outcome, Table, Target, probabilities::normalise};
use crate::{Error, Result, error::ensure, soft::dot};

/// The most outcomes that an MDP may have, and so also the most states.
pub(super) const MAX_OUTCOMES: usize = 500_000_000;

/// Takes outcomes in order of state, then action.
pub(super) struct Builder {
    /// Its `actions` is 0 until the first state has ended.
    table: Table,
    outcome_rewards: Vec<f64>,
    state: usize,
    action: usize,
}

impl Builder {
    pub fn new() -> Self {
        Self { table: Table::new(0), outcome_rewards: Vec::new(), state: 0, action: 0 }
    }

    pub fn states(&self) -> usize {
        self.state
    }

    pub fn actions(&self) -> usize {
        self.table.actions
    }

    pub fn push(&mut self, outcome: Outcome) -> Result<()> {
        let Outcome { probability, next_state, reward, terminated } = outcome;
        let (state, action) = (self.state, self.action);
        ensure!(
            probability.is_finite() && probability >= 0.0,
            "state {state}, action {action}: the probability of next state {next_state} is \
             {probability:?}, but must be from 0 to 1"
        );
        ensure!(
            reward.is_finite(),
            "state {state}, action {action}: a reward is {reward}, but must be finite"
        );
        ensure!(
            next_state < MAX_OUTCOMES,
            "state {state}, action {action}: next state {next_state} is out of range"
        );
        if probability > 0.0 {
            self.store(Target::new(next_state, terminated), probability, reward)?;
        }
        Ok(())
    }

    pub fn end_action(&mut self) -> Result<()> {
        if self.table.row_starts.last() == Some(&(self.table.targets.len() as u32)) {
            // Keeps a slot for the one outcome that the row gets if its state is terminal.
            self.store(Target::new(0, false), 0.0, 0.0)?;
        }
        self.table.end_row(0.0);
        self.action += 1;
        Ok(())
    }

    pub fn end_state(&mut self) -> Result<()> {
        let (state, actions) = (self.state, self.action);
        if state == 0 {
            ensure!(actions > 0, "state 0 has no actions");
            self.table.actions = actions;
        }
        ensure!(
            actions == self.table.actions,
            "the number of actions is {actions} in state {state}, but {} in state 0",
            self.table.actions
        );
        (self.state, self.action) = (state + 1, 0);
        Ok(())
    }

    /// Makes every outcome of each pair pay that pair's reward.
    pub fn pay(&mut self, rewards: &[f64]) {
        for (pair, &reward) in rewards.iter().enumerate() {
            self.outcome_rewards[self.table.span(pair)].fill(reward);
        }
    }

    /// See [`Mdp::from_outcomes`] for the rule.
    pub fn infer_terminal_states(&self, initial: Option<&[f64]>) -> Vec<bool> {
        let table = &self.table;
        let mut always_ends = vec![None; self.state];
        for (target, _) in table.targets.iter().zip(&table.probabilities).filter(|(_, p)| **p > 0.0)
        {
            if let Some(ends) = always_ends.get_mut(target.state()) {
                *ends = Some(ends.unwrap_or(true) && target.ends());
            }
        }
        let never_starts = |state: usize| match initial {
            Some(initial) => initial.get(state) == Some(&0.0),
            None => (table.pairs_of(state).flat_map(|pair| table.span(pair)))
                .all(|index| table.targets[index].ends() && self.outcome_rewards[index] == 0.0),
        };
        (0..self.state)
            .map(|state| always_ends[state] == Some(true) && never_starts(state))
            .collect()
    }

    pub fn build(mut self, terminal: Vec<bool>, initial: Option<Vec<f64>>) -> Result<Mdp> {
        ensure!(self.state > 0, "the MDP has no states");
        if terminal.contains(&true) {
            self.clear_rows_of(&terminal);
        }
        (0..self.table.pairs()).try_for_each(|pair| self.finish_row(pair, &terminal))?;
        let initial = initial_distribution(initial, &terminal)?;

        let Self { mut table, mut outcome_rewards, .. } = self;
        table.targets.shrink_to_fit();
        table.probabilities.shrink_to_fit();
        outcome_rewards.shrink_to_fit();
        let mdp = Mdp { table, outcome_rewards, initial, terminal, grid: None };
        ensure!(mdp.starts().next().is_some(), "every state that `initial` starts in is terminal");
        Ok(mdp)
    }

    fn store(&mut self, target: Target, probability: f64, reward: f64) -> Result<()> {
        ensure!(
            self.outcome_rewards.len() < MAX_OUTCOMES,
            "the MDP has more than {MAX_OUTCOMES} outcomes, which is the limit"
        );
        self.table.push(target, probability);
        self.outcome_rewards.push(reward);
        Ok(())
    }

    /// Replaces each row of a terminal state by one outcome that ends there, in place.
    fn clear_rows_of(&mut self, terminal: &[bool]) {
        let Self { table, outcome_rewards, .. } = self;
        let mut kept = 0;
        for pair in 0..table.pairs() {
            let (state, mut span) = (pair / table.actions, table.span(pair));
            if terminal[state] {
                span.end = span.start + 1;
                table.targets[span.start] = Target::new(state, true);
                table.probabilities[span.start] = 1.0;
                outcome_rewards[span.start] = 0.0;
            }
            table.targets.copy_within(span.clone(), kept);
            table.probabilities.copy_within(span.clone(), kept);
            outcome_rewards.copy_within(span.clone(), kept);
            table.row_starts[pair] = kept as u32;
            kept += span.len();
        }
        table.row_starts[table.rewards.len()] = kept as u32;
        table.targets.truncate(kept);
        table.probabilities.truncate(kept);
        outcome_rewards.truncate(kept);
    }

    fn finish_row(&mut self, pair: usize, terminal: &[bool]) -> Result<()> {
        let table = &mut self.table;
        let span = table.span(pair);
        for index in span.clone() {
            let (target, last) = (table.targets[index], terminal.len() - 1);
            let next = target.state();
            ensure!(
                next <= last,
                "{}: next state {next} is out of range; the states are 0 to {last}",
                table.place(pair)
            );
            table.targets[index] = Target::new(next, target.ends() || terminal[next]);
        }
        normalise(&mut table.probabilities[span.clone()])
            .map_err(|fault| Error::Invalid(format!("{}: {fault}", table.place(pair))))?;

        // A certain reward stays exact, which a weighted sum would not ensure.
        let rewards = &self.outcome_rewards[span.clone()];
        let certain = rewards.iter().all(|&reward| reward == rewards[0]);
        table.rewards[pair] =
            if certain { rewards[0] } else { dot(rewards, &table.probabilities[span]) };
        Ok(())
    }
}

fn initial_distribution(given: Option<Vec<f64>>, terminal: &[bool]) -> Result<Vec<f64>> {
    let live = terminal.iter().filter(|&&terminal| !terminal).count();
    ensure!(live > 0, "every state is terminal, so there is nothing to decide");
    let Some(mut initial) = given else {
        return Ok(terminal.iter().map(|&terminal| f64::from(!terminal) / live as f64).collect());
    };
    ensure!(
        initial.len() == terminal.len(),
        "`initial` has length {}, but needs a probability for each of the {} states",
        initial.len(),
        terminal.len()
    );
    normalise(&mut initial).map_err(|fault| Error::Invalid(format!("`initial`: {fault}")))?;
    Ok(initial)
}
