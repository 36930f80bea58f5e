//! A policy as an ONNX graph, from raw observations to the task's own actions.

mod proto;

use std::{ops::Range, path::Path};

use maxent_core::{ActionSpace, Bounds};
use prost::Message;
use proto::{FLOAT, INT64};

use crate::{
    DenseStack, InputScaling, Policy, PolicyError, download,
    file::{layer_parts, write_file},
};

/// The first with `LayerNormalization`, whose default ε is also ours.
const OPSET: i64 = 17;
const IR_VERSION: i64 = 8;
const INPUT: &str = "observation";
const OUTPUT: &str = "action";

impl Policy {
    /// Writes an ONNX model that gives the actions of [`act_on_rows`](Self::act_on_rows).
    ///
    /// Its input `observation` is f32 `[batch, inputs]`. Its output `action` is f32
    /// `[batch, actions]`, or for discrete actions i64 `[batch]`.
    pub fn export_onnx(&self, path: impl AsRef<Path>) -> Result<(), PolicyError> {
        let stack = self.network.downcast::<DenseStack>().ok_or(PolicyError::CustomNetwork)?;
        let mut graph = Builder(proto::Graph { name: "policy".into(), ..Default::default() });
        let features = graph.features(&self.scaling);
        let output = graph.dense_stack(stack, &features);
        let (action, described) = match &self.spec.actions {
            ActionSpace::Continuous(bounds) => {
                (graph.bounded(&output, bounds), batched(OUTPUT, FLOAT, Some(bounds.low().len())))
            }
            ActionSpace::Discrete(_) => {
                let best = graph.node("ArgMax", &[&output], &[("axis", 1), ("keepdims", 0)]);
                (best, batched(OUTPUT, INT64, None))
            }
        };
        graph.named_node(OUTPUT.into(), "Identity", &[&action], &[]);
        graph.0.input.push(batched(INPUT, FLOAT, Some(self.spec.input_dim())));
        graph.0.output.push(described);
        let model = proto::Model {
            ir_version: IR_VERSION,
            producer_name: "maxent".into(),
            graph: Some(graph.0),
            opset_import: vec![proto::OperatorSet { version: OPSET }],
        };
        write_file(path.as_ref(), &model.encode_to_vec())
    }
}

/// Each method adds to the graph, and returns the name of its result.
struct Builder(proto::Graph);

impl Builder {
    fn features(&mut self, scaling: &InputScaling) -> String {
        let mut values = INPUT.to_owned();
        if scaling.feature_dim() > scaling.input_dim() {
            let middle = scaling.state_dim + scaling.goal_dim;
            let achieved = self.columns(INPUT, scaling.state_dim..middle);
            let desired = self.columns(INPUT, middle..scaling.input_dim());
            let offset = self.node("Sub", &[&desired, &achieved], &[]);
            values = self.node("Concat", &[INPUT, &offset], &[("axis", 1)]);
        }
        let clip = scaling.clip;
        let steps =
            [("Sub", &*scaling.mean), ("Mul", &scaling.scale), ("Max", &[-clip]), ("Min", &[clip])];
        self.elementwise(values, steps)
    }

    fn dense_stack(&mut self, stack: &DenseStack, features: &str) -> String {
        let (layout, weights) = (stack.layout(), download(stack.weights()));
        let mut members = Vec::new();
        for member in 0..layout.members {
            let mut values = features.to_owned();
            for (layer, parts) in layout.layers().zip(layer_parts(layout, member)) {
                let parts: Vec<_> = (parts.into_iter())
                    .map(|part| self.floats(&part.shape, &weights[part.range]))
                    .collect();
                values = self.node("Gemm", &[&values, &parts[0], &parts[1]], &[]);
                if layer.normalised {
                    values = self.node("LayerNormalization", &[&values, &parts[2], &parts[3]], &[]);
                }
                if layer.hidden {
                    values = self.node("Relu", &[&values], &[]);
                }
            }
            members.push(values);
        }
        self.node("Mean", &members.iter().map(String::as_str).collect::<Vec<_>>(), &[])
    }

    fn bounded(&mut self, output: &str, bounds: &Bounds) -> String {
        let means = self.columns(output, 0..bounds.low().len());
        let squashed = self.node("Tanh", &[&means], &[]);
        let (centres, radii): (Vec<_>, Vec<_>) = bounds.centres_and_radii().unzip();
        let steps =
            [("Mul", &*radii), ("Add", &centres), ("Max", bounds.low()), ("Min", bounds.high())];
        self.elementwise(squashed, steps)
    }

    fn elementwise(&mut self, values: String, steps: [(&str, &[f32]); 4]) -> String {
        steps.into_iter().fold(values, |values, (operator, row)| {
            let row = self.floats(&[row.len()], row);
            self.node(operator, &[&values, &row], &[])
        })
    }

    fn columns(&mut self, values: &str, range: Range<usize>) -> String {
        let [start, end, axis] = [range.start, range.end, 1]
            .map(|number| self.constant(INT64, &[1], &(number as i64).to_le_bytes()));
        self.node("Slice", &[values, &start, &end, &axis], &[])
    }

    fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(FLOAT, shape, bytemuck::cast_slice(values))
    }

    fn constant(&mut self, data_type: i32, shape: &[usize], bytes: &[u8]) -> String {
        let name = format!("constant{}", self.0.initializer.len());
        let dims = shape.iter().map(|&len| len as i64).collect();
        let tensor = proto::Tensor { dims, data_type, name: name.clone(), raw_data: bytes.into() };
        self.0.initializer.push(tensor);
        name
    }

    fn node(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        self.named_node(format!("value{}", self.0.node.len()), operator, inputs, attributes)
    }

    fn named_node(
        &mut self,
        name: String,
        operator: &str,
        inputs: &[&str],
        attributes: &[(&str, i64)],
    ) -> String {
        let attribute = |&(name, value): &(&str, i64)| proto::Attribute {
            name: name.into(),
            i: Some(value),
            r#type: proto::INT_ATTRIBUTE,
        };
        self.0.node.push(proto::Node {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            op_type: operator.into(),
            attribute: attributes.iter().map(attribute).collect(),
        });
        name
    }
}

/// Describes a value of shape `[batch]` or `[batch, width]`.
fn batched(name: &str, elem_type: i32, width: Option<usize>) -> proto::ValueInfo {
    let batch = proto::Dimension { dim_value: None, dim_param: Some("batch".into()) };
    let width =
        width.map(|width| proto::Dimension { dim_value: Some(width as i64), dim_param: None });
    let shape = Some(proto::Shape { dim: [batch].into_iter().chain(width).collect() });
    let tensor_type = Some(proto::TensorType { elem_type, shape });
    proto::ValueInfo { name: name.into(), r#type: Some(proto::Type { tensor_type }) }
}
