//! A policy as an ONNX graph, from raw observations to the task's own actions.

mod actions;
mod graph;
mod inputs;
mod network;
mod proto;

use std::path::Path;

use actions::Distribution;
use graph::Builder;
use maxent_core::{ActionField, Layout, MASK_FIELD};
use maxent_loss::CriticMix;
use prost::Message;
use proto::FLOAT;

use crate::{Policy, PolicyError, file::write_file};

/// The first with `LayerNormalization`. Its default ε, and `BatchNormalization`'s, is also ours.
const OPSET: i64 = 17;
const IR_VERSION: i64 = 8;
const MEAN: &str = "action_mean";
const DEVIATION: &str = "action_std";
const PROBABILITIES: &str = "action_probabilities";
const VALUE: &str = "action_value";
const CHOICE_VALUES: &str = "choice_values";

/// How a policy is exported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OnnxOptions {
    /// One input for each field of the observation, in place of the flat one. A field that has an
    /// output's name gets `observation.` before it.
    pub named_inputs: bool,
    /// Draw each action from the policy's distribution, in place of the likeliest.
    pub stochastic: bool,
    /// Also give `action_mean` and `action_std`, or for choices `action_probabilities`.
    pub distribution: bool,
    /// Also give the critics' `action_value` and, for an action of one part, `choice_values`.
    pub values: bool,
}

impl Policy {
    /// Writes an ONNX model that gives the likeliest actions, as the task's `step` takes them.
    ///
    /// Its input `observation` is f32 `[batch, inputs]`, any mask is the input `action_mask`, and its
    /// output is `action`.
    pub fn export_onnx(&self, path: impl AsRef<Path>) -> Result<(), PolicyError> {
        self.export_onnx_with(path, OnnxOptions::default()).map(drop)
    }

    /// Like [`export_onnx`](Self::export_onnx), with other inputs or outputs. It describes them.
    pub fn export_onnx_with(
        &self,
        path: impl AsRef<Path>,
        options: OnnxOptions,
    ) -> Result<String, PolicyError> {
        let layout = self.layout_or_unnamed();
        let graph = self.graph(&layout, options)?;
        let [inputs, outputs] = [&graph.input, &graph.output].map(|values| {
            Vec::from_iter(values.iter().map(|value| format!("`{}`", value.name))).join(", ")
        });
        let mut description = format!("{inputs} in, and {outputs} out");
        if !options.named_inputs {
            let is_masked = self.spec.actions.mask_dim() > 0;
            let seen =
                layout.fields.into_iter().filter(|field| !is_masked || field.name != MASK_FIELD);
            description += &format!(". The columns of `observation` are {}", Layout::new(seen));
        }
        let model = proto::Model {
            ir_version: IR_VERSION,
            producer_name: "maxent".into(),
            doc_string: description.clone(),
            graph: Some(graph),
            opset_import: vec![proto::OperatorSet { version: OPSET }],
        };
        write_file(path.as_ref(), &model.encode_to_vec()).map(|()| description)
    }

    fn graph(&self, layout: &Layout, options: OnnxOptions) -> Result<proto::Graph, PolicyError> {
        let (mut graph, space) = (Builder::default(), &self.spec.actions);
        let unnamed = [ActionField::unnamed(space)];
        let fields = if layout.actions.is_empty() { &unnamed } else { &layout.actions[..] };
        let inputs = if options.named_inputs {
            let mut outputs = vec![MEAN, DEVIATION, PROBABILITIES, VALUE, CHOICE_VALUES];
            outputs.extend(fields.iter().map(|field| field.name.as_str()));
            graph.named_inputs(layout, &outputs)
        } else {
            graph.flat_inputs(&self.spec)
        };
        let features = graph.features(&inputs, &self.scaling);
        let output = graph.network(&self.network, CriticMix::Mean, &features)?;
        let distribution = graph.distribution(self.head, &self.spec, &inputs, &output);
        let chosen = graph.choice(&distribution, space, options.stochastic);
        graph.action_outputs(&chosen, space, fields);

        match distribution {
            _ if !options.distribution => {}
            Distribution::Gaussian { means, deviations, .. } => {
                graph.output(MEAN, &means, FLOAT, &[space.dim()]);
                graph.output(DEVIATION, &deviations, FLOAT, &[space.dim()]);
            }
            Distribution::Categorical { logits } => {
                let probabilities = graph.in_each_part(&logits, space, "Softmax");
                graph.output(PROBABILITIES, &probabilities, FLOAT, &[space.choices()]);
            }
        }
        if options.values {
            self.value_outputs(&mut graph, features, chosen)?;
        }
        Ok(proto::Graph { name: "policy".into(), ..graph.0 })
    }

    fn value_outputs(
        &self,
        graph: &mut Builder,
        features: String,
        chosen: String,
    ) -> Result<(), PolicyError> {
        let (critics, mix) = self.critics.as_ref().ok_or(PolicyError::NoCritics)?;
        let (space, mut inputs) = (&self.spec.actions, vec![features]);
        let parts = space.counts().len();
        inputs.extend((parts == 0).then(|| chosen.clone()));
        inputs.extend((parts > 1).then(|| graph.other_parts(&chosen, space)));
        let inputs = graph.joined(&inputs);
        let values = graph.network(critics, *mix, &inputs)?;
        let value = if parts == 0 {
            values.clone()
        } else {
            let first = graph.columns(&chosen, 0..1);
            graph.node("GatherElements", &[&values, &first], &[("axis", 1)])
        };
        graph.output(VALUE, &value, FLOAT, &[]);
        if parts == 1 {
            graph.output(CHOICE_VALUES, &values, FLOAT, &[space.choices()]);
        }
        Ok(())
    }
}
