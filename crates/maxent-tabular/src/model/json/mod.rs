//! The JSON forms of an MDP. `docs/solve.md` describes them.

mod events;

use std::io::Read;

use self::events::{
    Event::{self, End, Flag, Number},
    Sink,
};
use super::{Mdp, builder::Builder};
use crate::{Error, Result, error::ensure};

impl Mdp {
    /// Reads an MDP from a file, or from bytes, straight into sparse storage.
    ///
    /// The object has either `transitions[s][a][s′]` and `rewards[s][a]`, or `outcomes[s][a]`: a
    /// list of `[probability, next_state, reward]`, each with an optional `terminated`. It may also
    /// have `terminal` states, an `initial` state or distribution, and a `grid` of
    /// `[rows, columns]`. A byte-order mark, of UTF-8 or UTF-16, is honoured.
    ///
    /// ```
    /// let text = r#"{"transitions": [[[0, 1]], [[0, 1]]], "rewards": [[2], [0]], "terminal": [1]}"#;
    /// let mdp = maxent_tabular::Mdp::from_json(text.as_bytes())?;
    /// assert!(mdp.outcomes(0, 0).all(|outcome| outcome.terminated && outcome.reward == 2.0));
    /// # Ok::<(), maxent_tabular::Error>(())
    /// ```
    pub fn from_json(source: impl Read) -> Result<Self> {
        let mut file = File {
            builder: Builder::new(),
            form: None,
            dense_width: None,
            fields: [0.0; 4],
            rewards: Vec::new(),
            reward_width: None,
            terminal_states: Vec::new(),
            terminal_flags: Vec::new(),
            start: None,
            initial: None,
            grid: Vec::new(),
        };
        events::read(source, &mut file)?;
        file.into_mdp()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Transitions,
    Rewards,
    Outcomes,
    Terminal,
    Initial,
    Grid,
}

impl Key {
    fn shape(self) -> &'static str {
        match self {
            Self::Transitions => "probabilities, indexed [state][action][next state]",
            Self::Rewards => "numbers, indexed [state][action] (`outcomes` can pay by next state)",
            Self::Outcomes => {
                "lists of [probability, next state, reward] or [probability, next state, reward, \
                 terminated], indexed [state][action]"
            }
            Self::Terminal => "a list of states, or true or false for each state",
            Self::Initial => "one state, or a probability for each state",
            Self::Grid => "[rows, columns]",
        }
    }
}

/// What has been read so far. Keys may come in any order.
struct File {
    builder: Builder,
    /// The key that fills `builder`.
    form: Option<Key>,
    dense_width: Option<usize>,
    /// The sparse outcome being read.
    fields: [f64; 4],
    rewards: Vec<f64>,
    reward_width: Option<usize>,
    terminal_states: Vec<usize>,
    terminal_flags: Vec<bool>,
    start: Option<usize>,
    initial: Option<Vec<f64>>,
    grid: Vec<usize>,
}

impl Sink for File {
    type Key = Key;

    const KEYS: &[(&'static str, Key)] = &[
        ("transitions", Key::Transitions),
        ("rewards", Key::Rewards),
        ("outcomes", Key::Outcomes),
        ("terminal", Key::Terminal),
        ("initial", Key::Initial),
        ("grid", Key::Grid),
    ];

    fn take(&mut self, key: Key, path: &[usize], event: Event) -> Result<()> {
        if matches!(key, Key::Transitions | Key::Outcomes) {
            ensure!(
                *self.form.get_or_insert(key) == key,
                "a file has either `transitions` or `outcomes`, but this one has both"
            );
        }
        match (key, path, event) {
            (Key::Transitions, &[_, _, next], Number(probability)) => {
                self.builder.push((probability, next, 0.0, false).into())?;
            }
            (Key::Transitions, [_, _], End(length)) => {
                same_length(&mut self.dense_width, length)?;
                self.builder.end_action()?;
            }

            (Key::Outcomes, &[_, _, _, field @ 0..3], Number(number)) => {
                self.fields[field] = number
            }
            (Key::Outcomes, [_, _, _, 3], Number(flag @ (0.0 | 1.0))) => self.fields[3] = flag,
            (Key::Outcomes, [_, _, _, 3], Flag(flag)) => self.fields[3] = f64::from(flag),
            (Key::Outcomes, [_, _, _], End(3 | 4)) => {
                let [probability, next, reward, ends] = std::mem::take(&mut self.fields);
                let next = whole(next, "the next state")?;
                self.builder.push((probability, next, reward, ends == 1.0).into())?;
            }
            (Key::Outcomes, [_, _], End(_)) => self.builder.end_action()?,
            (Key::Transitions | Key::Outcomes, [_], End(_)) => self.builder.end_state()?,

            (Key::Rewards, [_, _], Number(reward)) => self.rewards.push(reward),
            (Key::Rewards, [_], End(length)) => same_length(&mut self.reward_width, length)?,

            (Key::Terminal, [_], Number(state)) if self.terminal_flags.is_empty() => {
                self.terminal_states.push(whole(state, "a state")?);
            }
            (Key::Terminal, [_], Flag(flag)) if self.terminal_states.is_empty() => {
                self.terminal_flags.push(flag);
            }

            (Key::Initial, [], Number(state)) => self.start = Some(whole(state, "the state")?),
            (Key::Initial, [_], Number(probability)) => {
                self.initial.get_or_insert_default().push(probability);
            }
            (Key::Initial, [], End(0)) => self.initial = Some(Vec::new()),

            (Key::Grid, [0 | 1], Number(size)) => self.grid.push(whole(size, "a size")?),
            (_, [], End(length)) if key != Key::Grid || length == 2 => {}
            _ => {
                return Err(Error::Invalid(format!("expected {}, but found {event}", key.shape())));
            }
        }
        Ok(())
    }

    fn describe(key: Key, path: &[usize]) -> Option<String> {
        match (key, path) {
            (Key::Terminal | Key::Grid, _) | (_, []) => None,
            (Key::Initial, [state, ..]) | (_, [state]) => Some(format!("state {state}")),
            (_, [state, action, ..]) => Some(format!("state {state}, action {action}")),
        }
    }
}

impl File {
    fn into_mdp(mut self) -> Result<Mdp> {
        ensure!(self.form.is_some(), "the file needs `transitions` and `rewards`, or `outcomes`");
        let states = self.builder.states();
        ensure!(states > 0, "the MDP has no states");
        if self.form == Some(Key::Transitions) {
            self.check_dense_shapes()?;
            self.builder.pay(&self.rewards);
        } else {
            ensure!(
                self.reward_width.is_none(),
                "`rewards` goes with `transitions`; `outcomes` hold their own rewards"
            );
        }
        if let Some(start) = self.start {
            check_state("initial", start, states)?;
            self.initial = Some((0..states).map(|state| f64::from(state == start)).collect());
        }
        let terminal = self.terminal()?;
        let mdp = self.builder.build(terminal, self.initial)?;
        match self.grid[..] {
            [rows, columns] => mdp.with_grid(rows, columns),
            _ => Ok(mdp),
        }
    }

    fn check_dense_shapes(&self) -> Result<()> {
        let (states, actions) = (self.builder.states(), self.builder.actions());
        let width = self.dense_width.unwrap_or(0);
        ensure!(
            width == states,
            "`transitions` is {states} x {actions} x {width}, but its first and last sizes must \
             match: it is indexed [state][action][next state]"
        );
        ensure!(self.reward_width.is_some(), "`rewards` is missing or empty");
        let columns = self.reward_width.unwrap_or(0);
        ensure!(
            columns == actions && self.rewards.len() == states * actions,
            "`rewards` is {} x {columns}, but must be {states} x {actions}: it is indexed \
             [state][action]",
            self.rewards.len() / columns.max(1)
        );
        Ok(())
    }

    fn terminal(&mut self) -> Result<Vec<bool>> {
        let states = self.builder.states();
        let mut terminal = std::mem::take(&mut self.terminal_flags);
        ensure!(
            terminal.is_empty() || terminal.len() == states,
            "`terminal` has length {}, but needs true or false for each of the {states} states",
            terminal.len()
        );
        terminal.resize(states, false);
        for &state in &self.terminal_states {
            check_state("terminal", state, states)?;
            // A mask of 0s and 1s would otherwise pass for states 0 and 1.
            ensure!(
                !std::mem::replace(&mut terminal[state], true),
                "`terminal` lists state {state} twice; to mark each state, write true and false"
            );
        }
        Ok(terminal)
    }
}

/// An index or a size. NumPy writes those of a float array as `3.0`.
fn whole(number: f64, what: &str) -> Result<usize> {
    ensure!(
        number >= 0.0 && number.fract() == 0.0 && number <= f64::from(u32::MAX),
        "{what} is {number:?}, but must be a whole number from 0 to {}",
        u32::MAX
    );
    Ok(number as usize)
}

fn same_length(first: &mut Option<usize>, length: usize) -> Result<()> {
    let first = *first.get_or_insert(length);
    ensure!(length == first, "this row has length {length}, but the first has length {first}");
    Ok(())
}

fn check_state(key: &str, state: usize, states: usize) -> Result<()> {
    ensure!(state < states, "`{key}` names state {state}, but the states are 0 to {}", states - 1);
    Ok(())
}
