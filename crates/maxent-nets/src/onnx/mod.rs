//! A policy as an ONNX graph, from raw observations to the task's own actions.

mod graph;
mod proto;

use std::path::Path;

use graph::{Builder, batched};
use maxent_core::{ActionFormat, ActionSpace, Bounds, Field, WholeType};
use maxent_loss::ValueHead;
use maxent_ops::{Block, LOG_STD_RANGE};
use prost::Message;
use proto::{FLOAT, INT64};

use crate::{
    DenseStack, Head, InputScaling, Policy, PolicyError, Readout, download, file::write_file,
    scaling::LARGEST_EXCESS,
};

/// The first with `LayerNormalization`. Its default ε, and `BatchNormalization`'s, is also ours.
const OPSET: i64 = 17;
const IR_VERSION: i64 = 8;
const INPUT: &str = "observation";
const OUTPUT: &str = "action";

/// How a policy is exported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OnnxOptions {
    /// One input for each field of the observation, in place of the flat one. A field called
    /// `action` becomes `observation.action`.
    pub named_inputs: bool,
    /// Draw each action from the policy's distribution, in place of the likeliest.
    pub stochastic: bool,
}

impl Policy {
    /// Writes an ONNX model that gives the likeliest actions, as the task's `step` takes them.
    ///
    /// Its input `observation` is f32 `[batch, inputs]`, and its output is `action`.
    pub fn export_onnx(&self, path: impl AsRef<Path>) -> Result<(), PolicyError> {
        self.export_onnx_with(path, OnnxOptions::default())
    }

    /// Like [`export_onnx`](Self::export_onnx), with other inputs or sampled actions.
    pub fn export_onnx_with(
        &self,
        path: impl AsRef<Path>,
        options: OnnxOptions,
    ) -> Result<(), PolicyError> {
        let stack = self.network.downcast::<DenseStack>().ok_or(PolicyError::CustomNetwork)?;
        let (mut graph, layout) = (Builder::default(), self.layout_or_unnamed());
        let input = if options.named_inputs {
            let parts: Vec<_> = layout.fields.iter().map(|field| graph.field(field)).collect();
            graph.node(
                "Concat",
                &parts.iter().map(String::as_str).collect::<Vec<_>>(),
                &[("axis", 1)],
            )
        } else {
            graph.0.input.push(batched(INPUT, FLOAT, &[self.spec.input_dim()]));
            INPUT.into()
        };
        let features = graph.features(&input, &self.scaling);
        let output = graph.dense_stack(stack, self.network.readout(), &features);
        let chosen = graph.choice(&output, self.head, self.spec.actions.dim(), options.stochastic);
        let (action, described) = match &self.spec.actions {
            ActionSpace::Continuous(bounds) => graph.bounded(chosen, bounds, &layout.action),
            ActionSpace::Discrete(_) => {
                let start = graph.integers(&[layout.action.start]);
                (graph.node("Add", &[&chosen, &start], &[]), batched(OUTPUT, INT64, &[]))
            }
        };
        graph.named_node(OUTPUT.into(), "Identity", &[&action], &[]);
        graph.0.output.push(described);
        let model = proto::Model {
            ir_version: IR_VERSION,
            producer_name: "maxent".into(),
            doc_string: format!("The observation's columns: {layout}"),
            graph: Some(proto::Graph { name: "policy".into(), ..graph.0 }),
            opset_import: vec![proto::OperatorSet { version: OPSET }],
        };
        write_file(path.as_ref(), &model.encode_to_vec())
    }
}

impl Builder {
    /// Adds the field as an input, and gives its columns of the flat one.
    fn field(&mut self, field: &Field) -> String {
        let name = if field.name == OUTPUT { "observation.action" } else { &field.name };
        let data_type = if field.choices.is_empty() { FLOAT } else { INT64 };
        self.0.input.push(batched(name, data_type, &field.shape));
        let flat = self.reshaped(name, &[field.shape.iter().product()]);
        if field.choices.is_empty() {
            return flat;
        }
        let (elements, values): (Vec<i64>, Vec<i64>) = ((0..).zip(&field.choices))
            .flat_map(|(element, choices)| {
                (choices.start..).take(choices.count).map(move |value| (element, value))
            })
            .unzip();
        let (elements, values) = (self.integers(&elements), self.integers(&values));
        let repeated = self.node("Gather", &[&flat, &elements], &[("axis", 1)]);
        let is_hot = self.node("Equal", &[&repeated, &values], &[]);
        self.cast(&is_hot, FLOAT)
    }

    fn features(&mut self, input: &str, scaling: &InputScaling) -> String {
        let mut values = input.to_owned();
        if scaling.feature_dim() > scaling.input_dim() {
            let middle = scaling.state_dim + scaling.goal_dim;
            let achieved = self.columns(input, scaling.state_dim..middle);
            let desired = self.columns(input, middle..scaling.input_dim());
            let offset = self.node("Sub", &[&desired, &achieved], &[]);
            values = self.node("Concat", &[input, &offset], &[("axis", 1)]);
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

    fn dense_stack(
        &mut self,
        stack: &DenseStack,
        readout: Option<Readout>,
        features: &str,
    ) -> String {
        let (blueprint, weights) = (stack.blueprint(), download(stack.weights()));
        let statistics = stack.statistics().map(download).unwrap_or_default();
        let mut members = Vec::new();
        for (member, weights) in weights.chunks(blueprint.weights_per_member()).enumerate() {
            let statistics = &statistics[member * blueprint.statistics_per_member()..];
            let mut values = features.to_owned();
            for placed in blueprint.placed() {
                let parts = placed.parts().map(|part| (weights, part));
                let parts = parts.chain(placed.statistics().map(|part| (statistics, part)));
                let parts = parts.map(|(all, part)| self.floats(&part.shape, &all[part.range]));
                let inputs: Vec<_> = [values].into_iter().chain(parts).collect();
                let operator = match placed.block {
                    Block::Linear(_) => "Gemm",
                    Block::LayerNorm => "LayerNormalization",
                    Block::BatchNorm => "BatchNormalization",
                    Block::Activation(activation) => activation.onnx_operator(),
                };
                values =
                    self.node(operator, &Vec::from_iter(inputs.iter().map(String::as_str)), &[]);
            }
            if let Some(readout) = readout {
                values = self.readout(values, readout, blueprint.outputs());
            }
            members.push(values);
        }
        self.node("Mean", &members.iter().map(String::as_str).collect::<Vec<_>>(), &[])
    }

    fn readout(&mut self, mut values: String, readout: Readout, outputs: usize) -> String {
        if let ValueHead::Categorical(support) = readout.head {
            let logits = self.reshaped(&values, &[outputs / support.atoms, support.atoms]);
            let probabilities = self.node("Softmax", &[&logits], &[]);
            let atoms = self.floats(&[support.atoms], &Vec::from_iter(support.values()));
            values = self.node("MatMul", &[&probabilities, &atoms], &[]);
        }
        self.elementwise(values, &[("Mul", &[readout.scale]), ("Add", &[readout.offset])])
    }

    /// What [`Head::choose`] gives, but for its clamp: the action in policy units.
    fn choice(&mut self, output: &str, head: Head, dim: usize, stochastic: bool) -> String {
        match head {
            Head::Gaussian => {
                let mut means = self.columns(output, 0..dim);
                if stochastic {
                    let [least, most] = LOG_STD_RANGE;
                    let logs = self.columns(output, dim..2 * dim);
                    let logs = self.elementwise(logs, &[("Max", &[least]), ("Min", &[most])]);
                    let deviations = self.node("Exp", &[&logs], &[]);
                    means = self.noisy(&means, "RandomNormalLike", &[], &deviations);
                }
                self.node("Tanh", &[&means], &[])
            }
            Head::Deterministic { noise } => {
                let mut action = self.node("Tanh", &[output], &[]);
                if stochastic {
                    let deviation = self.floats(&[1], &[noise]);
                    action = self.noisy(&action, "RandomNormalLike", &[], &deviation);
                }
                action
            }
            Head::Categorical { temperature } => {
                let mut scores = output.to_owned();
                if stochastic {
                    let temperature = self.floats(&[1], &[temperature]);
                    let to_gumbel = ["Log", "Neg", "Log", "Neg"];
                    scores = self.noisy(output, "RandomUniformLike", &to_gumbel, &temperature);
                }
                self.node("ArgMax", &[&scores], &[("axis", 1), ("keepdims", 0)])
            }
        }
    }

    /// `values` plus `scale` times the noise that `draw` gives and `transforms` shape.
    fn noisy(&mut self, values: &str, draw: &str, transforms: &[&str], scale: &str) -> String {
        let mut noise = self.node(draw, &[values], &[]);
        for transform in transforms {
            noise = self.node(transform, &[&noise], &[]);
        }
        let scaled = self.node("Mul", &[&noise, scale], &[]);
        self.node("Add", &[values, &scaled], &[])
    }

    fn bounded(
        &mut self,
        action: String,
        bounds: &Bounds,
        format: &ActionFormat,
    ) -> (String, proto::ValueInfo) {
        let (centres, radii): (Vec<_>, Vec<_>) = bounds.centres_and_radii().unzip();
        let steps =
            [("Mul", &*radii), ("Add", &centres), ("Max", bounds.low()), ("Min", bounds.high())];
        let mut action = self.elementwise(action, &steps);
        let data_type = format.whole.map_or(FLOAT, data_type);
        if format.whole.is_some() {
            let rounded = self.node("Round", &[&action], &[]);
            action = self.cast(&rounded, data_type);
        }
        let shape = format.shape.clone().unwrap_or(vec![centres.len()]);
        (self.reshaped(&action, &shape), batched(OUTPUT, data_type, &shape))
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
        WholeType::Bool => 9,
        WholeType::Uint32 => 12,
        WholeType::Uint64 => 13,
    }
}
