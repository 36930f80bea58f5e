//! The categorical value head. A *row* is one distribution, and a line of units takes each.

use burn::tensor::Tensor;
use burn_cubecl::cubecl::{self, prelude::*};
use maxent_loss::{CriticMix, Support};

use super::{
    bridge::{self, Buffer, Operand, Queued, cube},
    losses::scaled,
    sum::{LINE, LINES, along_line, largest_along_line},
};

pub fn expectation(support: Support, outputs: Tensor<3>) -> Tensor<3> {
    let outputs = Operand::new(outputs);
    let [probabilities, means, _] = softmax_of(support, &outputs.values);
    bridge::result(means.clone(), [&outputs], move |gradient| {
        let (shape, inputs) = (probabilities.shape.clone(), [probabilities, means, gradient]);
        let count = shape.num_elements();
        let slopes = bridge::compute("value_slopes", inputs, [shape], move |inputs, [slopes]| {
            let [probabilities, means, gradient] = inputs.map(Buffer::arg);
            value_slopes::launch(
                slopes.client(),
                slopes.cubes_for(count),
                cube(),
                probabilities,
                means,
                gradient,
                slopes.arg(),
                rows_of(support, count),
            );
        });
        slopes.map(Some)
    })
}

pub fn mix(support: Support, mix: CriticMix, outputs: Tensor<3>) -> Tensor<2> {
    let [critics, batch, width] = outputs.dims();
    let [probabilities, means, _] = softmax_of(support, &Operand::new(outputs).values);
    let (inputs, shapes) = ([probabilities, means], [[batch, width].into()]);
    let [mixed] = bridge::compute("mix_rows", inputs, shapes, move |inputs, [mixed]| {
        let [probabilities, means] = inputs.map(Buffer::arg);
        mix_rows::launch(
            mixed.client(),
            mixed.cubes_for(batch * width),
            cube(),
            probabilities,
            means,
            mixed.arg(),
            rows_of(support, batch * width),
            critics,
            mix == CriticMix::Min,
        );
    });
    bridge::plain(mixed)
}

pub fn project(support: Support, next: Tensor<2>, values: Tensor<2>) -> Tensor<2> {
    let (shape, inputs) = (next.shape(), [next, values].map(|tensor| Operand::new(tensor).values));
    let count = shape.num_elements();
    let [target] = bridge::compute("project_rows", inputs, [shape], move |inputs, [target]| {
        let ([next, values], rows) = (inputs.map(Buffer::arg), rows_of(support, count));
        let (client, cubes) = (target.client(), target.cubes_for(count));
        project_rows::launch(client, cubes, cube(), next, values, target.arg(), rows);
    });
    bridge::plain(target)
}

pub fn mean_loss(
    support: Support,
    outputs: Tensor<3>,
    target: Tensor<2>,
    weights: Option<Tensor<1>>,
) -> Tensor<1> {
    let ([critics, batch, width], weighted) = (outputs.dims(), weights.is_some());
    let (outputs, target) = (Operand::new(outputs), Operand::new(target).values);
    let weights = weights.map_or_else(|| target.clone(), |weights| Operand::new(weights).values);
    let [.., log_sums] = softmax_of(support, &outputs.values);
    let shapes = [[critics * batch].into(), outputs.values.shape.clone()];
    let inputs = [outputs.values.clone(), log_sums, target, weights];
    let [losses, slopes] =
        bridge::compute("cross_entropy", inputs, shapes, move |inputs, [losses, slopes]| {
            let [logits, log_sums, target, weights] = inputs.map(Buffer::arg);
            cross_entropy::launch(
                losses.client(),
                losses.cubes_for(critics * batch * LINE),
                cube(),
                logits,
                log_sums,
                target,
                weights,
                losses.arg(),
                slopes.arg(),
                rows_of(support, critics * batch * width),
                batch,
                weighted,
            );
        });
    let loss = Operand::new(bridge::plain::<1>(losses).sum()).values;
    bridge::result(loss, [&outputs], move |gradient| [scaled::<3>(slopes, &gradient)])
}

/// The probabilities, each row's mean, and each row's `ln Σ exp`.
fn softmax_of(support: Support, logits: &Queued) -> [Queued; 3] {
    let [critics, batch, width] = logits.shape.dims();
    let shapes = [logits.shape.clone(), [critics, batch, 1].into(), [critics * batch].into()];
    bridge::compute("softmax_rows", [logits.clone()], shapes, move |[logits], outputs| {
        let [probabilities, means, log_sums] = outputs.map(Buffer::arg);
        softmax_rows::launch(
            logits.client(),
            logits.cubes_for(critics * batch * LINE),
            cube(),
            logits.arg(),
            probabilities,
            means,
            log_sums,
            rows_of(support, critics * batch * width),
        );
    })
}

fn rows_of(support: Support, numbers: usize) -> RowsLaunch {
    RowsLaunch::new(numbers / support.atoms, support.atoms, -Support::LIMIT, support.spacing())
}

#[derive(CubeLaunch, CubeType)]
struct Rows {
    count: usize,
    width: usize,
    lowest: f32,
    spacing: f32,
}

#[cube]
impl Rows {
    /// This line's row and its width. Lines beyond the last row get no width, since they must still
    /// reach the barriers.
    fn of_this_line(&self) -> (usize, usize) {
        let row = CUBE_POS * LINES + UNIT_POS as usize / LINE;
        (row, select(row < self.count, self.width, 0))
    }

    fn atom(&self, column: usize) -> f32 {
        self.lowest + column as f32 * self.spacing
    }
}

#[cube(launch)]
fn softmax_rows(
    logits: &[f32],
    probabilities: &mut [f32],
    means: &mut [f32],
    log_sums: &mut [f32],
    rows: Rows,
) {
    let (row, width) = rows.of_this_line();
    let (start, first) = (row * width, UNIT_POS as usize % LINE);
    let mut most = logits[start];
    for column in range_stepped(first, width, LINE) {
        most = f32::max(most, logits[start + column]);
    }
    let largest = largest_along_line(most);
    let mut mass = 0.0f32;
    let mut moment = 0.0f32;
    for column in range_stepped(first, width, LINE) {
        let part = f32::exp(logits[start + column] - largest);
        mass += part;
        moment += part * rows.atom(column);
    }
    let total = along_line(mass);
    let mean = along_line(moment) / total;
    for column in range_stepped(first, width, LINE) {
        probabilities[start + column] = f32::exp(logits[start + column] - largest) / total;
    }
    if first == 0 && width > 0 {
        means[row] = mean;
        log_sums[row] = largest + f32::ln(total);
    }
}

#[cube(launch)]
fn value_slopes(
    probabilities: &[f32],
    means: &[f32],
    gradient: &[f32],
    slopes: &mut [f32],
    rows: Rows,
) {
    let (place, row) = (ABSOLUTE_POS, ABSOLUTE_POS / rows.width);
    if row < rows.count {
        let above_mean = rows.atom(place % rows.width) - means[row];
        slopes[place] = probabilities[place] * above_mean * gradient[row];
    }
}

#[cube(launch)]
fn mix_rows(
    probabilities: &[f32],
    means: &[f32],
    mixed: &mut [f32],
    rows: Rows,
    critics: usize,
    #[comptime] least: bool,
) {
    let (row, column) = (ABSOLUTE_POS / rows.width, ABSOLUTE_POS % rows.width);
    if row < rows.count {
        let mut lowest = row;
        let mut total = 0.0f32;
        for other in range_stepped(row, critics * rows.count, rows.count) {
            lowest = select(means[other] < means[lowest], other, lowest);
            total += probabilities[other * rows.width + column];
        }
        if least {
            mixed[ABSOLUTE_POS] = probabilities[lowest * rows.width + column];
        } else {
            mixed[ABSOLUTE_POS] = total / critics as f32;
        }
    }
}

/// Each atom gathers its shares, as scattering them would need atomic sums in no fixed order.
#[cube(launch)]
fn project_rows(next: &[f32], values: &[f32], target: &mut [f32], rows: Rows) {
    let (row, column) = (ABSOLUTE_POS / rows.width, ABSOLUTE_POS % rows.width);
    if row < rows.count {
        let mut total = 0.0f32;
        for from in row * rows.width..(row + 1) * rows.width {
            let unbounded = (values[from] - rows.lowest) / rows.spacing;
            let place = f32::clamp(unbounded, 0.0, (rows.width - 1) as f32);
            total += next[from] * f32::max(1.0 - f32::abs(place - column as f32), 0.0);
        }
        target[ABSOLUTE_POS] = total;
    }
}

#[cube(launch)]
fn cross_entropy(
    logits: &[f32],
    log_sums: &[f32],
    target: &[f32],
    weights: &[f32],
    losses: &mut [f32],
    slopes: &mut [f32],
    rows: Rows,
    batch: usize,
    #[comptime] weighted: bool,
) {
    let (row, width) = rows.of_this_line();
    let (start, wanted, first) = (row * width, row % batch * width, UNIT_POS as usize % LINE);
    let mut share = 1.0 / batch as f32;
    if weighted {
        share *= weights[row % batch];
    }
    let mut part = 0.0f32;
    let mut surprise = 0.0f32;
    for column in range_stepped(first, width, LINE) {
        part += target[wanted + column];
        surprise += target[wanted + column] * (log_sums[row] - logits[start + column]);
    }
    let mass = along_line(part);
    let loss = along_line(surprise);
    for column in range_stepped(first, width, LINE) {
        let probability = f32::exp(logits[start + column] - log_sums[row]);
        slopes[start + column] = (probability * mass - target[wanted + column]) * share;
    }
    if first == 0 && width > 0 {
        losses[row] = loss * share;
    }
}
