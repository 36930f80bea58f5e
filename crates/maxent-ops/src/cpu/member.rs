//! Some rows of a batch, through all layers of one member and back.

use super::{
    columns, curves,
    matrix::Matrix,
    rows::{self, Normalised, Vectors},
    scratch::Scratch,
};
use crate::{
    Precision,
    layers::{Layer, Norm},
};

/// What the backward pass needs of one hidden layer. Only normalised layers fill the last two.
#[derive(Default)]
pub struct Activations {
    output: Scratch,
    standardised: Scratch,
    scales: Scratch,
}

/// The statistics of a member's batch norms.
pub enum Moments<'a> {
    Given(&'a [f32]),
    ToMeasure(&'a mut [f32]),
}

/// Fills `output`, which may have fewer rows than `input`.
pub fn forward(
    layers: &[Layer],
    precision: Precision,
    [weights, input]: [&[f32]; 2],
    mut moments: Moments<'_>,
    output: &mut [f32],
) -> Vec<Activations> {
    let row_count = input.len() / layers[0].inputs;
    let mut hidden: Vec<Activations> = Vec::with_capacity(layers.len());
    for layer in layers {
        let below = hidden.last().map_or(input, |below| &below.output);
        let matrix = Matrix::new(&weights[layer.matrix()], layer.outputs);
        let bias = &weights[layer.bias()];
        let Some(activation) = layer.activation else {
            let shown = &below[..output.len() / layer.outputs * layer.inputs];
            Matrix::new(shown, layer.inputs).multiply(matrix, output, precision);
            rows::add_bias(output, bias, None);
            break;
        };
        let mut values = Scratch::new(row_count * layer.outputs);
        Matrix::new(below, layer.inputs).multiply(matrix, &mut values, precision);
        let floor = curves::floor(activation);
        let Some(norm) = layer.norm else {
            rows::add_bias(&mut values, bias, Some(floor));
            curves::apply(activation, &mut values);
            hidden.push(Activations { output: values, ..Activations::default() });
            continue;
        };
        let mut output = Scratch::new(values.len());
        let mut scales = Scratch::new(if norm == Norm::Layer { row_count } else { layer.outputs });
        let vectors =
            Vectors { bias, gain: &weights[layer.gain()], shift: &weights[layer.shift()] };
        if norm == Norm::Layer {
            rows::normalise(&mut values, vectors, &mut scales, &mut output, floor);
        } else {
            let statistics = match &mut moments {
                Moments::Given(given) => &given[layer.statistics()],
                Moments::ToMeasure(all) => {
                    columns::measure(&values, &mut all[layer.statistics()]);
                    &all[layer.statistics()]
                }
            };
            columns::normalise(&mut values, statistics, vectors, &mut scales, &mut output, floor);
        }
        curves::apply(activation, &mut output);
        hidden.push(Activations { output, standardised: values, scales });
    }
    hidden
}

/// Fills the gradients that are given. `measured` says whether [`forward`] found its own moments.
pub fn backward(
    layers: &[Layer],
    precision: Precision,
    [weights, input]: [&[f32]; 2],
    measured: bool,
    mut hidden: Vec<Activations>,
    mut gradient: Scratch,
    [mut weight_gradient, mut input_gradient]: [Option<&mut [f32]>; 2],
) {
    for layer in layers.iter().rev() {
        let kept = layer.activation.and_then(|_| hidden.pop());
        let activation = layer.activation.unwrap_or_default();
        let floor = curves::floor(activation);
        if let Some(kept) = &kept {
            curves::backward(activation, &mut gradient, &kept.output);
        }
        let sums = weight_gradient.as_deref_mut().map(|all| {
            let parts = all.get_disjoint_mut([layer.bias(), layer.gain(), layer.shift()]);
            let [bias, gain, shift] = parts.expect("a layer's parts do not overlap");
            Vectors { bias, gain, shift }
        });
        if let Some((Activations { output, standardised, scales }, norm)) =
            kept.as_ref().zip(layer.norm)
        {
            let (forward, gain) =
                (Normalised { standardised, scales, output, floor }, &weights[layer.gain()]);
            match norm {
                Norm::Layer => rows::normalise_backward(&mut gradient, gain, forward, sums),
                Norm::Batch => {
                    columns::normalise_backward(&mut gradient, gain, forward, measured, sums)
                }
            }
        } else {
            let output = kept.as_ref().map(|kept| (&*kept.output, floor));
            rows::add_bias_backward(&mut gradient, output, sums.map(|sums| sums.bias));
        }
        drop(kept);

        let below = hidden.last().map_or(input, |below| &below.output);
        let shown = gradient.len() / layer.outputs * layer.inputs;
        let above = Matrix::new(&gradient, layer.outputs);
        if let Some(all) = &mut weight_gradient {
            let below = Matrix::new(&below[..shown], layer.inputs);
            below.transposed().multiply(above, &mut all[layer.matrix()], precision);
        }
        let pass_down = |lower: &mut [f32]| {
            let (shown, others) = lower.split_at_mut(shown);
            let matrix = Matrix::new(&weights[layer.matrix()], layer.outputs);
            above.multiply(matrix.transposed(), shown, precision);
            others.fill(0.0);
        };
        if !hidden.is_empty() {
            let mut lower = Scratch::new(below.len());
            pass_down(&mut lower);
            gradient = lower;
        } else if let Some(input_gradient) = &mut input_gradient {
            pass_down(input_gradient);
        }
    }
}
