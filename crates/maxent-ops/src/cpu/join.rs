use burn::tensor::Tensor;

use super::bridge::{self, Operand};

/// Shorter rows are copied faster a column at a time than with a call for each.
const SHORTEST_COPIED_WHOLE: usize = 8;

pub fn join_columns(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    let ([rows, left_width], [_, right_width]) = (left.dims(), right.dims());
    let width = left_width + right_width;
    let (left, right) = (Operand::new(left), Operand::new(right));
    let places = [(0, left_width), (left_width, right_width)];
    let joined = joined(
        [(left.values.as_slice(), left_width), (right.values.as_slice(), right_width)],
        rows,
    );
    let tracked = [left.is_tracked(), right.is_tracked()];
    bridge::result(joined, [rows, width], [&left, &right], move |gradient| {
        [0, 1].map(|side| {
            let (start, len) = places[side];
            tracked[side].then(|| {
                let mut part = vec![0.0; rows * len];
                let from = gradient.get(start..).unwrap_or_default();
                copy_rows((from, width), (&mut part, len), len);
                part
            })
        })
    })
}

/// Two matrices of `rows` rows, each with its width, side by side.
pub fn joined([left, right]: [(&[f32], usize); 2], rows: usize) -> Vec<f32> {
    let width = left.1 + right.1;
    let mut joined = vec![0.0; rows * width];
    for (part, start) in [(left, 0), (right, left.1)] {
        copy_rows(part, (joined.get_mut(start..).unwrap_or_default(), width), part.1);
    }
    joined
}

/// Copies the first `len` numbers of each row. Each matrix comes with its distance between rows.
fn copy_rows(from: (&[f32], usize), into: (&mut [f32], usize), len: usize) {
    if len >= SHORTEST_COPIED_WHOLE {
        for (from, into) in from.0.chunks(from.1).zip(into.0.chunks_mut(into.1)) {
            into[..len].copy_from_slice(&from[..len]);
        }
        return;
    }
    for column in 0..len {
        for (from, into) in from.0.chunks(from.1).zip(into.0.chunks_mut(into.1)) {
            into[column] = from[column];
        }
    }
}
