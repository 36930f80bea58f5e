use std::io::{self, BufWriter, Write};

use serde::{Serialize, Serializer};

use crate::Solution;

impl Solution<'_> {
    /// Streams one JSON object and a newline. It buffers by itself.
    ///
    /// `q` and `policy` are indexed `[state][action]` and `v` is indexed `[state]`, after a leading
    /// time axis under a horizon. An `entropy` that is infinite or unknown is `null`.
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let (mdp, config, values) = (self.mdp, &self.config, &self.values);
        let shape = [config.steps(), mdp.states(), mdp.actions()];
        let per_pair = &shape[usize::from(config.horizon.is_none())..];
        let per_state = &per_pair[..per_pair.len() - 1];
        let report = Report {
            states: mdp.states(),
            actions: mdp.actions(),
            alpha: config.alpha,
            gamma: config.gamma,
            horizon: config.horizon,
            objective: self.objective.total,
            expected_return: self.objective.expected_return,
            entropy: self.objective.entropy,
            error_bound: values.error_bound,
            iterations: values.iterations,
            terminal: (0..mdp.states()).filter(|&state| mdp.is_terminal(state)).collect(),
            v: Nested { numbers: &values.v, shape: per_state },
            q: Nested { numbers: &values.q, shape: per_pair },
            policy: Nested { numbers: &values.policy, shape: per_pair },
        };
        let mut out = BufWriter::with_capacity(1 << 16, out);
        serde_json::to_writer(&mut out, &report)?;
        writeln!(out)?;
        out.flush()
    }
}

#[derive(Serialize)]
struct Report<'a> {
    states: usize,
    actions: usize,
    alpha: f64,
    gamma: f64,
    horizon: Option<usize>,
    objective: f64,
    #[serde(rename = "return")]
    expected_return: f64,
    entropy: f64,
    error_bound: f64,
    iterations: usize,
    terminal: Vec<usize>,
    v: Nested<'a>,
    q: Nested<'a>,
    policy: Nested<'a>,
}

/// A flat array, written as nested ones.
struct Nested<'a> {
    numbers: &'a [f64],
    shape: &'a [usize],
}

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let shape = &self.shape[1..];
        if shape.is_empty() {
            return self.numbers.serialize(serializer);
        }
        let parts = self.numbers.chunks(shape.iter().product());
        serializer.collect_seq(parts.map(|numbers| Nested { numbers, shape }))
    }
}
