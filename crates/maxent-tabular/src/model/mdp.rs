use super::{Grid, Table, probabilities::normalise};
use crate::{Error, Result, error::ensure};

/// One thing that may follow an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// How likely it is.
    pub probability: f64,
    /// The state that it leads to.
    pub next_state: usize,
    /// What it pays.
    pub reward: f64,
    /// Whether the episode ends with it. Nothing is earned afterwards, entropy included.
    pub terminated: bool,
}

impl From<(f64, usize, f64, bool)> for Outcome {
    /// From `(probability, next_state, reward, terminated)`, the order of Gymnasium's tables.
    fn from((probability, next_state, reward, terminated): (f64, usize, f64, bool)) -> Self {
        Self { probability, next_state, reward, terminated }
    }
}

/// A finite Markov decision process, checked and stored sparsely: 20 bytes for each outcome.
///
/// Every state has the same actions. Every outcome that enters a *terminal* state ends the
/// episode, and no decision is taken there.
#[derive(Clone, Debug, PartialEq)]
pub struct Mdp {
    pub(crate) table: Table,
    pub(super) outcome_rewards: Vec<f64>,
    pub(super) initial: Vec<f64>,
    pub(super) terminal: Vec<bool>,
    pub(super) grid: Option<Grid>,
}

impl Mdp {
    /// Lays the states out row by row, from the top left, for tables and pictures.
    pub fn with_grid(mut self, rows: usize, columns: usize) -> Result<Self> {
        ensure!(
            rows.checked_mul(columns) == Some(self.states()),
            "a grid of {rows} x {columns} cells does not match the {} states",
            self.states()
        );
        self.grid = Some(Grid { rows, columns });
        Ok(self)
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.terminal.len()
    }

    /// The number of actions in every state.
    pub fn actions(&self) -> usize {
        self.table.actions
    }

    /// The probability that an episode starts in each state.
    pub fn initial(&self) -> &[f64] {
        &self.initial
    }

    /// Whether a state is terminal.
    pub fn is_terminal(&self, state: usize) -> bool {
        self.terminal[state]
    }

    /// The layout of the states, if they have one.
    pub fn grid(&self) -> Option<Grid> {
        self.grid
    }

    /// The expected reward of an action. Panics if the state or the action is out of range.
    pub fn reward(&self, state: usize, action: usize) -> f64 {
        self.table.rewards[self.pair(state, action)]
    }

    /// The possible outcomes of an action. In a terminal state it is one that ends there and
    /// pays 0. Panics if the state or the action is out of range.
    pub fn outcomes(&self, state: usize, action: usize) -> impl Iterator<Item = Outcome> + Clone {
        let pair = self.pair(state, action);
        let rewards = &self.outcome_rewards[self.table.span(pair)];
        self.table.row(pair).zip(rewards).map(|((target, probability), &reward)| Outcome {
            probability,
            next_state: target.state(),
            reward,
            terminated: target.ends(),
        })
    }

    /// The states in which some policy may have to act, in increasing order. None is terminal.
    pub fn reachable_states(&self) -> Vec<usize> {
        let reached = self.reached_by(|_| true);
        (0..self.states()).filter(|&state| reached[state]).collect()
    }

    /// Which states an episode may act in if it takes only the pairs that are `taken`.
    pub(crate) fn reached_by(&self, taken: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut reached = vec![false; self.states()];
        let mut open: Vec<usize> = self.starts().collect();
        open.iter().for_each(|&state| reached[state] = true);
        let mut unseen = self.states() - open.len();
        while let Some(state) = open.pop().filter(|_| unseen > 0) {
            let pairs = self.table.pairs_of(state).filter(|&pair| taken(pair));
            for next in pairs.flat_map(|pair| self.table.successors(pair)) {
                if !std::mem::replace(&mut reached[next], true) {
                    open.push(next);
                    unseen -= 1;
                }
            }
        }
        reached
    }

    /// The states in which an episode may take its first action. There is at least one.
    pub(crate) fn starts(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.states()).filter(|&state| self.initial[state] > 0.0 && !self.terminal[state])
    }

    /// Checks a policy of one step, or of `steps` steps, and rescales its rows to sum to 1.
    pub(crate) fn checked_policy(&self, policy: &[f64], steps: usize) -> Result<Vec<f64>> {
        let (states, actions, pairs) = (self.states(), self.actions(), self.table.pairs());
        ensure!(
            policy.len() == pairs || Some(policy.len()) == pairs.checked_mul(steps),
            "the policy has {} numbers, but needs {states} states x {actions} actions{}",
            policy.len(),
            if steps > 1 { format!(", once or for each of {steps} steps") } else { String::new() }
        );
        let mut policy = policy.to_vec();
        for (index, row) in policy.chunks_mut(actions).enumerate() {
            let state = index % states;
            if self.terminal[state] {
                row.fill(1.0 / actions as f64);
            }
            normalise(row)
                .map_err(|fault| Error::Invalid(format!("the policy at state {state}: {fault}")))?;
        }
        Ok(policy)
    }

    fn pair(&self, state: usize, action: usize) -> usize {
        assert!(action < self.actions(), "action {action} is out of range");
        state * self.actions() + action
    }
}
