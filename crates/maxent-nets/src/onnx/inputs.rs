//! From the graph's inputs to the network's features.

use maxent_core::{EnvSpec, Field, Layout, MASK_FIELD};

use super::{
    graph::{Builder, batched},
    proto::{FLOAT, INT64},
};
use crate::{InputScaling, scaling::LARGEST_EXCESS};

const INPUT: &str = "observation";

impl Builder {
    /// Adds one input for all that is observed, and another for any mask. Gives the raw inputs.
    pub fn flat_inputs(&mut self, spec: &EnvSpec) -> String {
        let (mask, seen) = (spec.mask_columns(), spec.input_dim() - spec.actions.mask_dim());
        self.0.input.push(batched(INPUT, FLOAT, &[seen]));
        if mask.is_empty() {
            return INPUT.into();
        }
        self.0.input.push(batched(MASK_FIELD, FLOAT, &[mask.len()]));
        let [state, goals] =
            [0..mask.start, mask.start..seen].map(|part| self.columns(INPUT, part));
        self.joined(&[state, MASK_FIELD.into(), goals])
    }

    /// Adds an input for each field, under a name that none of `outputs` has. Gives the raw inputs.
    pub fn named_inputs(&mut self, layout: &Layout, outputs: &[&str]) -> String {
        let parts = layout.fields.iter().map(|field| match field.name.as_str() {
            name if outputs.contains(&name) => self.field(&format!("{INPUT}.{name}"), field),
            name => self.field(name, field),
        });
        let parts: Vec<_> = parts.collect();
        self.joined(&parts)
    }

    /// Adds the field as an input, and gives its columns of the flat one.
    fn field(&mut self, name: &str, field: &Field) -> String {
        let data_type = if field.choices.is_empty() { FLOAT } else { INT64 };
        self.0.input.push(batched(name, data_type, &field.shape));
        let flat = self.reshaped(name, &[field.shape.iter().product()]);
        if field.choices.is_empty() {
            return flat;
        }
        let each = (0..).zip(&field.choices).flat_map(|(element, choices)| {
            (choices.start..).take(choices.count).map(move |value| (element, value))
        });
        self.one_hot(&flat, each)
    }

    pub fn features(&mut self, input: &str, scaling: &InputScaling) -> String {
        let mut values = input.to_owned();
        if scaling.feature_dim() > scaling.input_dim() {
            let middle = scaling.state_dim + scaling.goal_dim;
            let achieved = self.columns(input, scaling.state_dim..middle);
            let desired = self.columns(input, middle..scaling.input_dim());
            let offset = self.node("Sub", &[&desired, &achieved], &[]);
            values = self.joined(&[input.into(), offset]);
        }
        let standard = self.elementwise(values, &[("Sub", &scaling.mean), ("Mul", &scaling.scale)]);
        let clip = scaling.clip;
        let clipped = self.elementwise(standard.clone(), &[("Max", &[-clip]), ("Min", &[clip])]);
        if !scaling.compresses {
            return clipped;
        }
        let beyond = self.node("Sub", &[&standard, &clipped], &[]);
        let (sign, size) = (self.node("Sign", &[&beyond], &[]), self.node("Abs", &[&beyond], &[]));
        let size = self.elementwise(size, &[("Min", &[LARGEST_EXCESS]), ("Add", &[1.0])]);
        let logarithm = self.node("Log", &[&size], &[]);
        let compressed = self.node("Mul", &[&sign, &logarithm], &[]);
        self.node("Add", &[&clipped, &compressed], &[])
    }
}
