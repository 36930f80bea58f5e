//! From the network's output to actions and their distribution.

use maxent_core::{ActionField, ActionSpace, EnvSpec, WholeType};
use maxent_ops::LOG_STD_RANGE;

use super::{
    graph::Builder,
    proto::{BOOL, FLOAT, INT64},
};
use crate::Head;

/// The score of a choice that is masked.
const NEVER: f32 = -1e30;

/// What a [`Head`] makes of the network's output.
pub enum Distribution {
    /// The action is the tanh of a Gaussian; or, if it is `squashed_first`, a Gaussian around one.
    Gaussian { means: String, deviations: String, squashed_first: bool },
    /// Scores over the temperature, and the masked ones far below.
    Categorical { logits: String },
}

impl Builder {
    pub fn distribution(
        &mut self,
        head: Head,
        spec: &EnvSpec,
        inputs: &str,
        output: &str,
    ) -> Distribution {
        let dim = spec.actions.dim();
        match head {
            Head::Gaussian => {
                let [least, most] = LOG_STD_RANGE;
                let [means, logs] = [0..dim, dim..2 * dim].map(|part| self.columns(output, part));
                let logs = self.elementwise(logs, &[("Max", &[least]), ("Min", &[most])]);
                let deviations = self.node("Exp", &[&logs], &[]);
                Distribution::Gaussian { means, deviations, squashed_first: false }
            }
            Head::Deterministic { noise } => {
                let means = self.node("Tanh", &[output], &[]);
                let deviations =
                    self.elementwise(means.clone(), &[("Mul", &[0.0]), ("Add", &[noise])]);
                Distribution::Gaussian { means, deviations, squashed_first: true }
            }
            Head::Categorical { temperature } => {
                let mut logits = self.elementwise(output.into(), &[("Div", &[temperature])]);
                if spec.actions.mask_dim() > 0 {
                    let mask = self.columns(inputs, spec.mask_columns());
                    let (allowed, never) = (self.cast(&mask, BOOL), self.floats(&[1], &[NEVER]));
                    logits = self.node("Where", &[&allowed, &logits, &never], &[]);
                }
                Distribution::Categorical { logits }
            }
        }
    }

    /// What [`Head::choose`] gives: `[batch, dim]` in policy units, as integers for choices.
    pub fn choice(&mut self, from: &Distribution, space: &ActionSpace, stochastic: bool) -> String {
        match from {
            Distribution::Gaussian { means, deviations, squashed_first } => {
                let mut action = means.clone();
                if stochastic {
                    let noise = self.node("RandomNormalLike", &[means], &[]);
                    let scaled = self.node("Mul", &[&noise, deviations], &[]);
                    action = self.node("Add", &[means, &scaled], &[]);
                }
                if *squashed_first {
                    self.elementwise(action, &[("Max", &[-1.0]), ("Min", &[1.0])])
                } else {
                    self.node("Tanh", &[&action], &[])
                }
            }
            Distribution::Categorical { logits } => {
                let mut scores = logits.clone();
                if stochastic {
                    let to_gumbel = ["RandomUniformLike", "Log", "Neg", "Log", "Neg"];
                    let step = |noise: String, operator| self.node(operator, &[&noise], &[]);
                    let noise = to_gumbel.into_iter().fold(scores, step);
                    // A draw of 0 would put an allowed choice below the masked ones.
                    let noise = self.elementwise(noise, &[("Max", &[-100.0]), ("Min", &[100.0])]);
                    scores = self.node("Add", &[logits, &noise], &[]);
                }
                self.in_each_part(&scores, space, "ArgMax")
            }
        }
    }

    /// Applies `operator` along the choices of each part, and puts the results end to end.
    pub fn in_each_part(&mut self, scores: &str, space: &ActionSpace, operator: &str) -> String {
        let groups = space.equal_parts().map(|group| {
            let columns = self.columns(scores, group.choices.clone());
            let parts = self.reshaped(&columns, &group.shape());
            let results = self.node(operator, &[&parts], &[("axis", 2)]);
            self.node("Flatten", &[&results], &[])
        });
        let groups: Vec<_> = groups.collect();
        self.joined(&groups)
    }

    /// Adds an output for each of `fields`, in the task's own units.
    pub fn action_outputs(&mut self, chosen: &str, space: &ActionSpace, fields: &[ActionField]) {
        let (mut action, mut start) = (chosen.to_owned(), 0);
        if let ActionSpace::Continuous(bounds) = space {
            let (centres, radii): (Vec<_>, Vec<_>) = bounds.centres_and_radii().unzip();
            let steps = [
                ("Mul", &*radii),
                ("Add", &centres),
                ("Max", bounds.low()),
                ("Min", bounds.high()),
            ];
            action = self.elementwise(action, &steps);
        }
        for field in fields {
            let mut values = self.columns(&action, start..start + field.width());
            start += field.width();
            if !field.starts.is_empty() {
                let starts = self.integers(&field.starts);
                values = self.node("Add", &[&values, &starts], &[]);
            } else if field.whole.is_some() {
                values = self.node("Round", &[&values], &[]);
            }
            let data_type = field.whole.map_or(FLOAT, data_type);
            let typed = self.cast(&values, data_type);
            self.output(&field.name, &typed, data_type, &field.shape);
        }
    }

    /// What critics take beside the features to value an action of several parts: all of its choices
    /// but the first, one-hot.
    pub fn other_parts(&mut self, chosen: &str, space: &ActionSpace) -> String {
        let each = (0..).zip(space.counts()).flat_map(|(part, &count)| {
            (0..count as i64).map(move |choice| (part, if part == 0 { -1 } else { choice }))
        });
        self.one_hot(chosen, each)
    }
}

/// Its number in `onnx.proto`.
fn data_type(whole: WholeType) -> i32 {
    match whole {
        WholeType::Uint8 => 2,
        WholeType::Int8 => 3,
        WholeType::Uint16 => 4,
        WholeType::Int16 => 5,
        WholeType::Int32 => 6,
        WholeType::Int64 => INT64,
        WholeType::Bool => BOOL,
        WholeType::Uint32 => 12,
        WholeType::Uint64 => 13,
    }
}
