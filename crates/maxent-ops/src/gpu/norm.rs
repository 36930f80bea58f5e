//! Layer normalisation. A line of units takes each row, or each unit of a line a column.

use burn_cubecl::cubecl::{self, prelude::*};

use super::{
    bridge::{Buffer, cube},
    product::zero_unless_positive,
    sum::{LINE, LINES, across_lines, along_line},
};
use crate::{
    NORM_EPSILON,
    layers::{Layer, Layers},
};

/// A normalised layer of a stack, for one batch.
pub struct LayerNorm<'a> {
    pub stack: &'a Layers,
    pub layer: Layer,
    pub batch: usize,
    pub weights: &'a Buffer,
    pub standardised: &'a Buffer,
    /// `1 / deviation` of each row.
    pub scales: &'a Buffer,
}

impl LayerNorm<'_> {
    /// Standardises the rows in place, and writes `relu(row · gain + shift)` to `output`.
    pub fn forward(&self, output: &Buffer) {
        normalise::launch(
            output.client(),
            self.line_for_each_row(),
            cube(),
            self.weights.arg(),
            self.standardised.arg(),
            self.scales.arg(),
            output.arg(),
            self.rows(),
        );
    }

    /// Turns the gradient before the ReLU into that of the rows, in place, after it has summed
    /// those of the gain and the shift.
    pub fn backward(&self, gradient: &Buffer, weight_gradient: Option<&Buffer>) {
        let client = gradient.client();
        if let Some(weight_gradient) = weight_gradient {
            let across = self.layer.outputs.div_ceil(LINE);
            sum_columns::launch(
                client,
                CubeCount::Static(across as u32, self.stack.members as u32, 1),
                cube(),
                gradient.arg(),
                self.standardised.arg(),
                weight_gradient.arg(),
                self.rows(),
            );
        }
        normalise_backward::launch(
            client,
            self.line_for_each_row(),
            cube(),
            self.weights.arg(),
            self.standardised.arg(),
            self.scales.arg(),
            gradient.arg(),
            self.rows(),
        );
    }

    fn line_for_each_row(&self) -> CubeCount {
        self.weights.cubes_for(self.stack.members * self.batch * LINE)
    }

    fn rows(&self) -> RowsLaunch {
        let (members, spacing) = (self.stack.members, self.stack.weights_per_member);
        RowsLaunch::new(members, self.batch, self.layer.outputs, spacing, self.layer.gain().start)
    }
}

#[derive(CubeLaunch, CubeType)]
struct Rows {
    members: usize,
    batch: usize,
    width: usize,
    weights_per_member: usize,
    /// The shift follows the gain.
    gain: usize,
}

#[cube]
impl Rows {
    /// This line's row, its width, and where its gain starts. Lines beyond the last row get no
    /// width, since they must still reach the barriers.
    fn of_this_line(&self) -> (usize, usize, usize) {
        let row = CUBE_POS * LINES + UNIT_POS as usize / LINE;
        let width = select(row < self.members * self.batch, self.width, 0);
        (row, width, row / self.batch * self.weights_per_member + self.gain)
    }
}

#[cube(launch)]
fn normalise(
    weights: &[f32],
    values: &mut [f32],
    scales: &mut [f32],
    output: &mut [f32],
    rows: Rows,
) {
    let (row, width, gain) = rows.of_this_line();
    let (start, first) = (row * width, UNIT_POS as usize % LINE);
    let mut total = 0.0f32;
    for column in range_stepped(first, width, LINE) {
        total += values[start + column];
    }
    let mean = along_line(total) / rows.width as f32;
    let mut squares = 0.0f32;
    for column in range_stepped(first, width, LINE) {
        let centred = values[start + column] - mean;
        squares += centred * centred;
    }
    let scale = 1.0 / (along_line(squares) / rows.width as f32 + NORM_EPSILON).sqrt();
    for column in range_stepped(first, width, LINE) {
        let standard = (values[start + column] - mean) * scale;
        let shifted = standard * weights[gain + column] + weights[gain + width + column];
        values[start + column] = standard;
        output[start + column] = zero_unless_positive(shifted, shifted);
    }
    if first == 0 && width > 0 {
        scales[row] = scale;
    }
}

#[cube(launch)]
fn normalise_backward(
    weights: &[f32],
    standardised: &[f32],
    scales: &[f32],
    gradient: &mut [f32],
    rows: Rows,
) {
    let (row, width, gain) = rows.of_this_line();
    let (start, first) = (row * width, UNIT_POS as usize % LINE);
    let mut total = 0.0f32;
    let mut along = 0.0f32;
    for column in range_stepped(first, width, LINE) {
        let scaled = gradient[start + column] * weights[gain + column];
        total += scaled;
        along += scaled * standardised[start + column];
    }
    let mean = along_line(total) / rows.width as f32;
    let mean_along = along_line(along) / rows.width as f32;
    for column in range_stepped(first, width, LINE) {
        let scaled = gradient[start + column] * weights[gain + column];
        gradient[start + column] =
            (scaled - mean - standardised[start + column] * mean_along) * scales[row];
    }
}

#[cube(launch)]
fn sum_columns(gradient: &[f32], standardised: &[f32], weight_gradient: &mut [f32], rows: Rows) {
    let column = CUBE_POS_X as usize * LINE + UNIT_POS as usize % LINE;
    let (member, line) = (CUBE_POS_Y as usize, UNIT_POS as usize / LINE);
    let batch = select(column < rows.width, rows.batch, 0);
    let mut for_gain = 0.0f32;
    let mut for_shift = 0.0f32;
    for row in range_stepped(line, batch, LINES) {
        let place = (member * batch + row) * rows.width + column;
        for_gain += gradient[place] * standardised[place];
        for_shift += gradient[place];
    }
    let (for_gain, for_shift) = (across_lines(for_gain), across_lines(for_shift));
    if line == 0 && column < rows.width {
        let gain = member * rows.weights_per_member + rows.gain + column;
        weight_gradient[gain] = for_gain;
        weight_gradient[gain + rows.width] = for_shift;
    }
}
