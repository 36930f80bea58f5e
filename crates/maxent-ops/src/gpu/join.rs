use burn::tensor::Tensor;
use burn_cubecl::cubecl::{self, prelude::*};

use super::bridge::{self, Operand, cube};

pub fn join_columns(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    let ([rows, left_width], [_, right_width]) = (left.dims(), right.dims());
    let width = left_width + right_width;
    let (left, right) = (Operand::new(left), Operand::new(right));
    let inputs = [left.values.clone(), right.values.clone()];
    let [joined] =
        bridge::compute("join", inputs, [[rows, width].into()], move |parts, [whole]| {
            let (client, cubes) = (whole.client(), whole.cubes_for(rows * width));
            let [left, right] = parts.map(|part| part.arg());
            join::launch(
                client,
                cubes,
                cube(),
                left,
                right,
                whole.arg(),
                rows,
                left_width,
                right_width,
            );
        });
    let parts = [(left.is_tracked(), 0, left_width), (right.is_tracked(), left_width, right_width)];
    bridge::result(joined, [&left, &right], move |gradient| {
        let gradient = bridge::plain::<2>(gradient);
        parts.map(|(tracked, start, len)| {
            tracked.then(|| Operand::new(gradient.clone().narrow(1, start, len)).values)
        })
    })
}

#[cube(launch)]
fn join(
    left: &[f32],
    right: &[f32],
    joined: &mut [f32],
    rows: usize,
    left_width: usize,
    right_width: usize,
) {
    let width = left_width + right_width;
    let (row, column) = (ABSOLUTE_POS / width, ABSOLUTE_POS % width);
    if row < rows {
        if column < left_width {
            joined[ABSOLUTE_POS] = left[row * left_width + column];
        } else {
            joined[ABSOLUTE_POS] = right[row * right_width + column - left_width];
        }
    }
}
