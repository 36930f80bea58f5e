//! The dense stack: for all members at once, one launch for each layer forwards and two backwards.

use burn::tensor::{Shape, Tensor};

use super::{
    bridge::{self, Buffer, MOST_NUMBERS, Operand},
    norm::Norm,
    product::{Form, MOST_ROWS, Matrices, multiply},
};
use crate::layers::{Layer, Layers};

/// Whether the kernels can index a batch of this size.
pub fn fits(stack: &Layers, batch: usize) -> bool {
    batch <= MOST_ROWS
        && stack.layers.iter().copied().all(|layer| {
            layer.inputs.max(layer.outputs) < MOST_ROWS
                && stack.members * batch * layer.outputs < MOST_NUMBERS
        })
}

pub fn dense_stack(stack: Layers, weights: Tensor<1>, input: Tensor<2>) -> Tensor<3> {
    let pass = Pass { stack, batch: input.dims()[0] };
    let (weights, input) = (Operand::new(weights), Operand::new(input));
    let wanted = [weights.is_tracked(), input.is_tracked()];
    let mut kept = vec![weights.values.clone(), input.values.clone()];
    let shapes = pass.stack.layers.iter().copied().flat_map(|layer| pass.shapes(layer)).collect();
    let forward = pass.clone();
    let mut activations = bridge::enqueue("dense_stack", kept.clone(), shapes, move |buffers| {
        forward.forward(&buffers[0], &buffers[1])
    });
    let output = activations.pop().expect("a stack has an output layer");
    kept.extend(activations);

    bridge::result(output, [&weights, &input], move |gradient| {
        let shapes = (0..2).filter(|&index| wanted[index]).map(|index| kept[index].shape.clone());
        let shapes = shapes.collect();
        kept.push(gradient);
        let launch = move |buffers: Vec<Buffer>| pass.backward(&buffers, wanted);
        let mut gradients = bridge::enqueue("dense_backward", kept, shapes, launch).into_iter();
        wanted.map(|wanted| if wanted { gradients.next() } else { None })
    })
}

#[derive(Clone)]
struct Pass {
    stack: Layers,
    batch: usize,
}

impl Pass {
    /// What a layer leaves: its standardised rows and their scales if it is normalised, and then
    /// its output.
    fn shapes(&self, layer: Layer) -> Vec<Shape> {
        let rows = Shape::new([self.stack.members, self.batch, layer.outputs]);
        let scales = Shape::new([self.stack.members, self.batch]);
        if layer.normalised { vec![rows.clone(), scales, rows] } else { vec![rows] }
    }

    fn forward(&self, weights: &Buffer, input: &Buffer) -> Vec<Buffer> {
        let mut all: Vec<Buffer> = Vec::new();
        for layer in self.stack.layers.iter().copied() {
            let made: Vec<_> = self.shapes(layer).into_iter().map(|s| input.beside(s)).collect();
            let form = Form::Layer { rectified: layer.hidden && !layer.normalised };
            let below = self.below(layer, all.last(), input);
            let matrices = [below, self.matrix(layer, weights), self.rows(&made[0], layer.outputs)];
            multiply(form, self.stack.members, matrices, None);
            if layer.normalised {
                self.norm(layer, weights, &made).forward(&made[2]);
            }
            all.extend(made);
        }
        all
    }

    /// `buffers` are the weights, the input, what the hidden layers left, and the output's gradient.
    fn backward(&self, buffers: &[Buffer], wanted: [bool; 2]) -> Vec<Buffer> {
        let [weights, input, left @ .., gradient] = buffers else { unreachable!() };
        let (members, mut left, mut gradient) = (self.stack.members, left, gradient.clone());
        let weight_gradient = wanted[0].then(|| weights.beside(weights.shape()));
        let input_gradient = wanted[1].then(|| input.beside(input.shape()));
        for layer in self.stack.layers.iter().copied().rev() {
            if layer.hidden {
                let (earlier, own) = left.split_at(left.len() - self.shapes(layer).len());
                left = earlier;
                if layer.normalised {
                    self.norm(layer, weights, own).backward(&gradient, weight_gradient.as_ref());
                }
            }
            let (above, matrix) =
                (self.rows(&gradient, layer.outputs), self.matrix(layer, weights));
            if let Some(buffer) = &weight_gradient {
                let with_bias = Matrices { buffer, rows: layer.inputs + 1, ..matrix };
                let below = self.below(layer, left.last(), input);
                multiply(Form::WeightGradient, members, [below, above, with_bias], None);
            }
            if let Some(hidden) = left.last() {
                let lower = hidden.beside(hidden.shape());
                let matrices = [above, matrix, self.rows(&lower, layer.inputs)];
                multiply(Form::HiddenGradient, members, matrices, Some(hidden));
                gradient = lower;
            } else if let Some(buffer) = &input_gradient {
                let matrices = [above, matrix, self.rows(buffer, layer.inputs)];
                multiply(Form::InputGradient, members, matrices, None);
            }
        }
        weight_gradient.into_iter().chain(input_gradient).collect()
    }

    fn rows<'a>(&self, buffer: &'a Buffer, columns: usize) -> Matrices<'a> {
        Matrices { buffer, start: 0, spacing: self.batch * columns, rows: self.batch, columns }
    }

    /// A layer's input: each member's own `hidden` values, or for the first layer the shared input.
    fn below<'a>(
        &self,
        layer: Layer,
        hidden: Option<&'a Buffer>,
        input: &'a Buffer,
    ) -> Matrices<'a> {
        match hidden {
            Some(hidden) => self.rows(hidden, layer.inputs),
            None => Matrices { spacing: 0, ..self.rows(input, layer.inputs) },
        }
    }

    fn matrix<'a>(&self, layer: Layer, buffer: &'a Buffer) -> Matrices<'a> {
        let (start, spacing) = (layer.matrix().start, self.stack.weights_per_member);
        Matrices { buffer, start, spacing, rows: layer.inputs, columns: layer.outputs }
    }

    fn norm<'a>(&'a self, layer: Layer, weights: &'a Buffer, left: &'a [Buffer]) -> Norm<'a> {
        let Self { stack, batch } = self;
        Norm { stack, layer, batch: *batch, weights, standardised: &left[0], scales: &left[1] }
    }
}
