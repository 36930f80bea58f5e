//! Building an ONNX graph node by node.

use std::ops::Range;

use super::proto::{self, FLOAT, INT64};

/// Each method adds to the graph, and returns the name of its result. Those that it makes up start
/// with a slash, which keeps them apart from the names of fields.
#[derive(Default)]
pub struct Builder(pub proto::Graph);

impl Builder {
    /// Reshapes each row to `shape`.
    pub fn reshaped(&mut self, values: &str, shape: &[usize]) -> String {
        let sides: Vec<i64> = [0].iter().chain(shape).map(|&side| side as i64).collect();
        let sides = self.integers(&sides);
        self.node("Reshape", &[values, &sides], &[])
    }

    /// Adds `values`, with each row in `shape`, as an output of the graph.
    pub fn output(&mut self, name: &str, values: &str, data_type: i32, shape: &[usize]) {
        let shaped = self.reshaped(values, shape);
        self.named_node(name.into(), "Identity", &[&shaped], &[]);
        self.0.output.push(batched(name, data_type, shape));
    }

    /// The columns of all `parts`.
    pub fn joined(&mut self, parts: &[String]) -> String {
        self.node("Concat", &Vec::from_iter(parts.iter().map(String::as_str)), &[("axis", 1)])
    }

    /// For each pair of a column of `integers` and a value, 1 where that holds this and else 0.
    pub fn one_hot(&mut self, integers: &str, each: impl Iterator<Item = (i64, i64)>) -> String {
        let (columns, values): (Vec<_>, Vec<_>) = each.unzip();
        let (columns, values) = (self.integers(&columns), self.integers(&values));
        let repeated = self.node("Gather", &[integers, &columns], &[("axis", 1)]);
        let is_hot = self.node("Equal", &[&repeated, &values], &[]);
        self.cast(&is_hot, FLOAT)
    }

    pub fn cast(&mut self, values: &str, data_type: i32) -> String {
        self.node("Cast", &[values], &[("to", data_type.into())])
    }

    pub fn integers(&mut self, values: &[i64]) -> String {
        self.constant(INT64, &[values.len()], bytemuck::cast_slice(values))
    }

    pub fn elementwise(&mut self, values: String, steps: &[(&str, &[f32])]) -> String {
        steps.iter().fold(values, |values, (operator, row)| {
            let row = self.floats(&[row.len()], row);
            self.node(operator, &[&values, &row], &[])
        })
    }

    pub fn columns(&mut self, values: &str, range: Range<usize>) -> String {
        let [start, end, axis] =
            [range.start, range.end, 1].map(|number| self.integers(&[number as i64]));
        self.node("Slice", &[values, &start, &end, &axis], &[])
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(FLOAT, shape, bytemuck::cast_slice(values))
    }

    fn constant(&mut self, data_type: i32, shape: &[usize], bytes: &[u8]) -> String {
        let name = format!("/constant{}", self.0.initializer.len());
        let dims = shape.iter().map(|&len| len as i64).collect();
        let tensor = proto::Tensor { dims, data_type, name: name.clone(), raw_data: bytes.into() };
        self.0.initializer.push(tensor);
        name
    }

    pub fn node(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        self.named_node(format!("/value{}", self.0.node.len()), operator, inputs, attributes)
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

/// Describes a value that has `shape` in each row of a batch.
pub fn batched(name: &str, elem_type: i32, shape: &[usize]) -> proto::ValueInfo {
    let batch = proto::Dimension { dim_value: None, dim_param: Some("batch".into()) };
    let side = |&side: &usize| proto::Dimension { dim_value: Some(side as i64), dim_param: None };
    let shape =
        Some(proto::Shape { dim: [batch].into_iter().chain(shape.iter().map(side)).collect() });
    let tensor_type = Some(proto::TensorType { elem_type, shape });
    proto::ValueInfo { name: name.into(), r#type: Some(proto::Type { tensor_type }) }
}
