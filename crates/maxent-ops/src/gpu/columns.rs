//! What runs down the columns of a matrix: batch norm with its ReLU, and unit-length weights.
//!
//! A cube takes a line's worth of columns of one member, and its lines share the rows.

use burn::tensor::Tensor;
use burn_cubecl::cubecl::{self, prelude::*};

use super::{
    bridge::{self, Buffer, Operand, cube},
    product::zero_unless_positive,
    sum::{LINE, LINES, across_lines},
};
use crate::{
    Blueprint, NORM_EPSILON,
    blueprint::LENGTH_EPSILON,
    layers::{Layer, Layers},
};

/// A batch norm of a stack, for one batch.
pub struct BatchNorm<'a> {
    pub stack: &'a Layers,
    pub layer: Layer,
    pub batch: usize,
    pub weights: &'a Buffer,
    pub standardised: &'a Buffer,
    /// Of all layers.
    pub statistics: &'a Buffer,
    /// Whether the statistics are the batch's own, which [`forward`](Self::forward) then writes.
    pub measured: bool,
}

impl BatchNorm<'_> {
    /// Standardises the columns in place, and writes `relu(value · gain + shift)` to `output`.
    pub fn forward(&self, output: &Buffer) {
        normalise::launch(
            output.client(),
            cubes(self.layer.outputs, self.stack.members),
            cube(),
            self.weights.arg(),
            self.standardised.arg(),
            self.statistics.arg(),
            output.arg(),
            self.columns(),
            self.measured,
        );
    }

    /// Turns the gradient before the ReLU into that of the input, in place, and sums those of the
    /// gain and the shift.
    pub fn backward(&self, gradient: &Buffer, weight_gradient: Option<&Buffer>) {
        normalise_backward::launch(
            gradient.client(),
            cubes(self.layer.outputs, self.stack.members),
            cube(),
            self.weights.arg(),
            self.standardised.arg(),
            self.statistics.arg(),
            gradient.arg(),
            weight_gradient.map(Buffer::arg).into(),
            self.columns(),
            self.measured,
        );
    }

    fn columns(&self) -> ColumnsLaunch {
        ColumnsLaunch::new(
            self.batch,
            self.layer.outputs,
            self.stack.weights_per_member,
            self.layer.gain().start,
            self.stack.statistics_per_member,
            self.layer.statistics().start,
        )
    }
}

pub fn constrain(blueprint: &Blueprint, weights: &mut Tensor<1>) {
    let (members, spacing) = (blueprint.members, blueprint.weights_per_member());
    let (matrices, shapes): (Vec<_>, _) =
        (blueprint.unit_matrices().collect(), vec![weights.shape()]);
    let inputs = vec![Operand::new(weights.extract()).values];
    let mut scaled = bridge::enqueue("constrain", inputs, shapes, move |mut buffers| {
        let all = buffers.remove(0).into_writable();
        for (range, width) in &matrices {
            let (cubes, rows) = (cubes(*width, members), range.len() / width);
            to_unit_length::launch(
                all.client(),
                cubes,
                cube(),
                all.arg(),
                range.start,
                spacing,
                rows,
                *width,
            );
        }
        vec![all]
    });
    *weights = bridge::plain(scaled.remove(0));
}

fn cubes(width: usize, members: usize) -> CubeCount {
    CubeCount::Static(width.div_ceil(LINE) as u32, members as u32, 1)
}

/// This unit's column, its first row, and where its rows end. Units beyond the last column get no
/// rows, since they must still reach the barriers.
#[cube]
fn share_of_unit(rows: usize, width: usize) -> (usize, usize, usize) {
    let column = CUBE_POS_X as usize * LINE + UNIT_POS as usize % LINE;
    (column, UNIT_POS as usize / LINE, select(column < width, rows, 0))
}

#[derive(CubeLaunch, CubeType)]
struct Columns {
    batch: usize,
    width: usize,
    weights_per_member: usize,
    /// The shift follows the gain.
    gain: usize,
    statistics_per_member: usize,
    /// The variance follows the mean.
    mean: usize,
}

#[cube]
impl Columns {
    /// Where a column of this cube's member has its first value, its gain and its mean.
    fn places(&self, column: usize) -> (usize, usize, usize) {
        let member = CUBE_POS_Y as usize;
        (
            member * self.batch * self.width + column,
            member * self.weights_per_member + self.gain + column,
            member * self.statistics_per_member + self.mean + column,
        )
    }
}

#[cube(launch)]
fn normalise(
    weights: &[f32],
    values: &mut [f32],
    statistics: &mut [f32],
    output: &mut [f32],
    columns: Columns,
    #[comptime] measured: bool,
) {
    let width = columns.width;
    let (column, first, rows) = share_of_unit(columns.batch, width);
    let (top, gain, kept) = columns.places(column);
    let mut mean = 0.0f32;
    let mut variance = 0.0f32;
    if measured {
        for row in range_stepped(first, rows, LINES) {
            mean += values[top + row * width];
        }
        mean = across_lines(mean) / columns.batch as f32;
        for row in range_stepped(first, rows, LINES) {
            let centred = values[top + row * width] - mean;
            variance += centred * centred;
        }
        variance = across_lines(variance) / columns.batch as f32;
        if first == 0 && rows > 0 {
            statistics[kept] = mean;
            statistics[kept + width] = variance;
        }
    } else if rows > 0 {
        mean = statistics[kept];
        variance = statistics[kept + width];
    }
    let scale = 1.0 / (variance + NORM_EPSILON).sqrt();
    for row in range_stepped(first, rows, LINES) {
        let standard = (values[top + row * width] - mean) * scale;
        let shifted = standard * weights[gain] + weights[gain + width];
        values[top + row * width] = standard;
        output[top + row * width] = zero_unless_positive(shifted, shifted);
    }
}

#[cube(launch)]
fn normalise_backward(
    weights: &[f32],
    standardised: &[f32],
    statistics: &[f32],
    gradient: &mut [f32],
    weight_gradient: ComptimeOption<&mut [f32]>,
    columns: Columns,
    #[comptime] measured: bool,
) {
    let width = columns.width;
    let (column, first, rows) = share_of_unit(columns.batch, width);
    let (top, gain, kept) = columns.places(column);
    let mut along = 0.0f32;
    let mut total = 0.0f32;
    for row in range_stepped(first, rows, LINES) {
        along += gradient[top + row * width] * standardised[top + row * width];
        total += gradient[top + row * width];
    }
    let (along, total) = (across_lines(along), across_lines(total));
    #[comptime]
    if let ComptimeOption::Some(sums) = weight_gradient {
        let writes = first == 0 && rows > 0;
        if writes {
            sums[gain] = along;
            sums[gain + width] = total;
        }
    }
    for row in range_stepped(first, rows, LINES) {
        let place = top + row * width;
        let mut slope = gradient[place];
        if measured {
            slope -= (total + standardised[place] * along) / columns.batch as f32;
        }
        gradient[place] = slope * weights[gain] / (statistics[kept + width] + NORM_EPSILON).sqrt();
    }
}

#[cube(launch)]
fn to_unit_length(weights: &mut [f32], start: usize, spacing: usize, rows: usize, width: usize) {
    let (column, first, rows) = share_of_unit(rows, width);
    let top = CUBE_POS_Y as usize * spacing + start + column;
    let mut squares = 0.0f32;
    for row in range_stepped(first, rows, LINES) {
        squares += weights[top + row * width] * weights[top + row * width];
    }
    let factor = 1.0 / (across_lines(squares) + LENGTH_EPSILON).sqrt();
    for row in range_stepped(first, rows, LINES) {
        weights[top + row * width] *= factor;
    }
}
