//! The dense stack: for all members at once, one launch for each layer forwards and two backwards.

use burn::tensor::{Shape, Tensor};

use super::{
    bridge::{self, Buffer, MOST_NUMBERS, Operand},
    columns::BatchNorm,
    norm::LayerNorm,
    product::{Form, MOST_ROWS, Matrices, multiply},
};
use crate::{
    Activation, Pass, Statistics,
    layers::{Layer, Layers, Norm},
};

/// Whether the kernels know its activations, and can index a batch of this size.
pub fn fits(stack: &Layers, batch: usize) -> bool {
    batch <= MOST_ROWS
        && stack.layers.iter().copied().all(|layer| {
            layer.activation.is_none_or(|activation| activation == Activation::Relu)
                && layer.inputs.max(layer.outputs) < MOST_ROWS
                && stack.members * batch * layer.outputs < MOST_NUMBERS
        })
}

pub fn dense_stack(
    stack: Layers,
    weights: Tensor<1>,
    input: Tensor<2>,
    statistics: Statistics,
) -> Pass {
    let batch = input.dims()[0];
    let (shown, given) = match statistics {
        Statistics::Given(given) => (batch, Some(Operand::new(given).values)),
        Statistics::OfBatch { shown } => (shown, None),
    };
    let plan = Plan { measured: given.is_none() && stack.statistics_per_member > 0, stack, batch };
    let (weights, input) = (Operand::new(weights), Operand::new(input));
    let wanted = [weights.is_tracked(), input.is_tracked()];
    let mut kept = vec![weights.values.clone(), input.values.clone()];
    kept.extend(given);
    let layers = plan.stack.layers.iter().flat_map(|layer| plan.shapes(*layer));
    let (shapes, forward) =
        (plan.measured_shape().into_iter().chain(layers).collect(), plan.clone());
    let mut made = bridge::enqueue("dense_stack", kept.clone(), shapes, move |buffers| {
        forward.forward(&buffers)
    });
    let output = made.pop().expect("a stack has an output layer");
    let statistics = plan.measured.then(|| bridge::plain(made[0].clone()));
    kept.extend(made);

    let output: Tensor<3> = bridge::result(output, [&weights, &input], move |gradient| {
        let shapes = (0..2).filter(|&index| wanted[index]).map(|index| kept[index].shape.clone());
        let shapes = shapes.collect();
        kept.push(gradient);
        let launch = move |buffers: Vec<Buffer>| plan.backward(&buffers, wanted);
        let mut gradients = bridge::enqueue("dense_backward", kept, shapes, launch).into_iter();
        wanted.map(|wanted| if wanted { gradients.next() } else { None })
    });
    Pass { output: if shown < batch { output.narrow(1, 0, shown) } else { output }, statistics }
}

#[derive(Clone)]
struct Plan {
    stack: Layers,
    batch: usize,
    /// Whether it has batch norms that go by this batch.
    measured: bool,
}

impl Plan {
    /// What a layer leaves: its standardised values if it has a norm, their scales if that goes by
    /// rows, and then its output.
    fn shapes(&self, layer: Layer) -> Vec<Shape> {
        let rows = Shape::new([self.stack.members, self.batch, layer.outputs]);
        match layer.norm {
            Some(Norm::Layer) => {
                vec![rows.clone(), Shape::new([self.stack.members, self.batch]), rows]
            }
            Some(Norm::Batch) => vec![rows.clone(), rows],
            None => vec![rows],
        }
    }

    fn measured_shape(&self) -> Option<Shape> {
        self.measured.then(|| Shape::new([self.stack.members * self.stack.statistics_per_member]))
    }

    /// From the weights, the input and any given statistics, it makes any measured statistics and
    /// what the layers leave.
    fn forward(&self, buffers: &[Buffer]) -> Vec<Buffer> {
        let [weights, input, given @ ..] = buffers else { unreachable!() };
        let measured = self.measured_shape().map(|shape| input.beside(shape));
        let (statistics, mut all) = (measured.as_ref().or(given.first()), Vec::new());
        for layer in self.stack.layers.iter().copied() {
            let made: Vec<_> = self.shapes(layer).into_iter().map(|s| input.beside(s)).collect();
            let rectified = layer.activation.is_some() && layer.norm.is_none();
            let form = Form::Layer { biased: !layer.bias().is_empty(), rectified };
            let below = self.below(layer, all.last(), input);
            let matrices = [below, self.matrix(layer, weights), self.rows(&made[0], layer.outputs)];
            multiply(form, self.stack.members, matrices, None);
            match layer.norm {
                Some(Norm::Layer) => self.layer_norm(layer, weights, &made).forward(&made[2]),
                Some(Norm::Batch) => {
                    self.batch_norm(layer, weights, &made, statistics).forward(&made[1])
                }
                None => {}
            }
            all.extend(made);
        }
        measured.into_iter().chain(all).collect()
    }

    /// `buffers` are the weights, the input, any statistics, what the hidden layers left, and the
    /// output's gradient.
    fn backward(&self, buffers: &[Buffer], wanted: [bool; 2]) -> Vec<Buffer> {
        let [weights, input, left @ .., gradient] = buffers else { unreachable!() };
        let (members, mut left, mut gradient) = (self.stack.members, left, gradient.clone());
        let statistics =
            if self.stack.statistics_per_member > 0 { left.split_off_first() } else { None };
        let weight_gradient = wanted[0].then(|| weights.beside(weights.shape()));
        let input_gradient = wanted[1].then(|| input.beside(input.shape()));
        for layer in self.stack.layers.iter().copied().rev() {
            if layer.activation.is_some() {
                let (earlier, own) = left.split_at(left.len() - self.shapes(layer).len());
                left = earlier;
                let sums = weight_gradient.as_ref();
                match layer.norm {
                    Some(Norm::Layer) => {
                        self.layer_norm(layer, weights, own).backward(&gradient, sums)
                    }
                    Some(Norm::Batch) => {
                        self.batch_norm(layer, weights, own, statistics).backward(&gradient, sums)
                    }
                    None => {}
                }
            }
            let (above, matrix) =
                (self.rows(&gradient, layer.outputs), self.matrix(layer, weights));
            if let Some(buffer) = &weight_gradient {
                let rows = layer.inputs + usize::from(!layer.bias().is_empty());
                let with_bias = Matrices { buffer, rows, ..matrix };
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

    fn layer_norm<'a>(
        &'a self,
        layer: Layer,
        weights: &'a Buffer,
        left: &'a [Buffer],
    ) -> LayerNorm<'a> {
        let Self { stack, batch, .. } = self;
        LayerNorm { stack, layer, batch: *batch, weights, standardised: &left[0], scales: &left[1] }
    }

    fn batch_norm<'a>(
        &'a self,
        layer: Layer,
        weights: &'a Buffer,
        left: &'a [Buffer],
        statistics: Option<&'a Buffer>,
    ) -> BatchNorm<'a> {
        let Self { ref stack, batch, measured } = *self;
        let statistics = statistics.expect("they are given or measured");
        BatchNorm { stack, layer, batch, weights, standardised: &left[0], statistics, measured }
    }
}
