//! Matrix products that also do the rest of a dense layer's work.

use burn_cubecl::cubecl::{self, prelude::*};

use super::bridge::{Buffer, UNITS, cube};

/// A cube is a square of units, each of which computes a square of `reach` × `reach` results.
const SIDE: usize = 16;
/// How many numbers of each factor a unit brings into shared memory in one round.
const FETCHES: usize = 4;
/// About as many as a large GPU runs at once. Larger tiles are used only where they leave this many.
const ENOUGH_CUBES: usize = 128;
/// WebGPU's limit on cubes along one axis, in the smallest tiles.
pub const MOST_ROWS: usize = 65_535 * 2 * SIDE;

/// A matrix for each member, within a buffer.
#[derive(Clone, Copy)]
pub struct Matrices<'a> {
    pub buffer: &'a Buffer,
    pub start: usize,
    /// From one member's matrix to the next; 0 where all share one.
    pub spacing: usize,
    pub rows: usize,
    pub columns: usize,
}

/// What is computed for each member, from the matrices `left` and `right`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// `left · right`, plus the bias, if one follows `right` as one more row.
    Layer { biased: bool, rectified: bool },
    /// `leftᵀ · right`, and then the column sums of `right`, if the result has a row for them.
    WeightGradient,
    /// `left · rightᵀ`, and zero where the gate is not positive.
    HiddenGradient,
    /// `left · rightᵀ`, summed over the members.
    InputGradient,
}

/// Writes the product into `result`. Only [`Form::HiddenGradient`] has a `gate`, laid out like it.
pub fn multiply(
    form: Form,
    members: usize,
    [left, right, result]: [Matrices<'_>; 3],
    gate: Option<&Buffer>,
) {
    let (results, summed) = if form == Form::InputGradient { (1, members) } else { (members, 1) };
    let cubes = |reach: usize| [result.rows, result.columns].map(|len| len.div_ceil(SIDE * reach));
    let fills_the_gpu = |reach: &usize| {
        result.columns >= SIDE * reach
            && cubes(*reach).iter().product::<usize>() * results >= ENOUGH_CUBES
    };
    let reach = [8, 4].into_iter().find(fills_the_gpu).unwrap_or(2);
    let [down, across] = cubes(reach);
    let view = |matrices: Matrices<'_>| {
        ViewLaunch::new(matrices.start, matrices.spacing, matrices.rows, matrices.columns)
    };
    product::launch(
        result.buffer.client(),
        CubeCount::Static(down as u32, across as u32, results as u32),
        cube(),
        left.buffer.arg(),
        right.buffer.arg(),
        gate.unwrap_or(left.buffer).arg(),
        result.buffer.arg(),
        view(left),
        view(right),
        view(result),
        summed,
        form,
        reach,
    );
}

/// [`Matrices`], inside a kernel.
#[derive(CubeLaunch, CubeType)]
struct View {
    start: usize,
    spacing: usize,
    rows: usize,
    columns: usize,
}

#[cube]
impl View {
    fn index(&self, member: usize, row: usize, column: usize) -> usize {
        self.start + member * self.spacing + row * self.columns + column
    }
}

/// Where the `fetch`th number of this unit lies in a slab of a factor: across it, and along the
/// summed axis. Neighbouring units read neighbouring memory.
#[cube]
fn place_in_slab(
    fetch: usize,
    #[comptime] summed_along_rows: bool,
    #[comptime] tile: usize,
) -> (usize, usize) {
    let depth = comptime!(FETCHES * UNITS / tile);
    let place = UNIT_POS as usize + fetch * UNITS;
    if summed_along_rows { (place / depth, place % depth) } else { (place % tile, place / tile) }
}

/// Reads this unit's part of the slab that starts at `corner`, with zeros beyond the matrix.
#[cube]
fn fetch_slab(
    values: &[f32],
    view: &View,
    member: usize,
    corner: (usize, usize),
    fetched: &mut Array<f32>,
    #[comptime] summed_along_rows: bool,
    #[comptime] then_ones: bool,
    #[comptime] tile: usize,
) {
    #[unroll]
    for fetch in 0..FETCHES {
        let (across, along) = place_in_slab(fetch, summed_along_rows, tile);
        let (row, column) = if summed_along_rows {
            (corner.0 + across, corner.1 + along)
        } else {
            (corner.1 + along, corner.0 + across)
        };
        fetched[fetch] = 0.0;
        if row < view.rows && column < view.columns {
            fetched[fetch] = values[view.index(member, row, column)];
        }
        if then_ones {
            fetched[fetch] = select(column == view.columns, 1.0, fetched[fetch]);
        }
    }
}

#[cube]
fn share_slab(
    fetched: &Array<f32>,
    slab: &mut [f32],
    #[comptime] summed_along_rows: bool,
    #[comptime] tile: usize,
) {
    #[unroll]
    for fetch in 0..FETCHES {
        let (across, along) = place_in_slab(fetch, summed_along_rows, tile);
        // One spare number in each row spreads a column over the banks of shared memory.
        slab[along * (tile + 1) + across] = fetched[fetch];
    }
}

#[cube(launch)]
fn product(
    left: &[f32],
    right: &[f32],
    gate: &[f32],
    result: &mut [f32],
    left_view: View,
    right_view: View,
    result_view: View,
    summed_members: usize,
    #[comptime] form: Form,
    #[comptime] reach: usize,
) {
    let tile = comptime!(SIDE * reach);
    let depth = comptime!(FETCHES * UNITS / tile);
    let left_turned = comptime!(form == Form::WeightGradient);
    let left_straight = comptime!(!left_turned);
    let right_turned = comptime!(matches!(form, Form::HiddenGradient | Form::InputGradient));
    let (top, first_column) = (CUBE_POS_X as usize * tile, CUBE_POS_Y as usize * tile);
    let (down, across) = (UNIT_POS as usize / SIDE, UNIT_POS as usize % SIDE);
    let member = CUBE_POS_Z as usize;
    let terms = if left_turned { left_view.rows } else { left_view.columns };
    let slabs = terms.div_ceil(depth);

    let mut left_slab = Shared::<[f32]>::new_slice(comptime!(depth * (tile + 1)));
    let mut right_slab = Shared::<[f32]>::new_slice(comptime!(depth * (tile + 1)));
    let mut from_left = Array::<f32>::new(FETCHES);
    let mut from_right = Array::<f32>::new(FETCHES);
    let mut sums = Array::<f32>::new(comptime!(reach * reach));
    #[unroll]
    for index in 0..comptime!(reach * reach) {
        sums[index] = 0.0;
    }

    // Each round asks for the next slabs and then multiplies the last, which hides the wait.
    let rounds = summed_members * slabs;
    for round in 0..rounds + 1 {
        if round < rounds {
            let (from, along) = (member + round / slabs, round % slabs * depth);
            let corner = (top, along);
            fetch_slab(
                left,
                &left_view,
                from,
                corner,
                &mut from_left,
                left_straight,
                left_turned,
                tile,
            );
            let corner = (first_column, along);
            fetch_slab(
                right,
                &right_view,
                from,
                corner,
                &mut from_right,
                right_turned,
                false,
                tile,
            );
        }
        if round > 0 {
            for along in 0..depth {
                let slab_row = along * (tile + 1);
                let mut rights = Array::<f32>::new(reach);
                #[unroll]
                for column in 0..reach {
                    rights[column] = right_slab[slab_row + across + column * SIDE];
                }
                #[unroll]
                for row in 0..reach {
                    let factor = left_slab[slab_row + down + row * SIDE];
                    #[unroll]
                    for column in 0..reach {
                        let index = row * reach + column;
                        sums[index] = fma(factor, rights[column], sums[index]);
                    }
                }
            }
        }
        sync_cube();
        share_slab(&from_left, &mut left_slab, left_straight, tile);
        share_slab(&from_right, &mut right_slab, right_turned, tile);
        sync_cube();
    }

    #[unroll]
    for index in 0..comptime!(reach * reach) {
        let row = top + down + index / reach * SIDE;
        let column = first_column + across + index % reach * SIDE;
        if row < result_view.rows && column < result_view.columns {
            let place = result_view.index(member, row, column);
            let mut value = sums[index];
            if comptime!(matches!(form, Form::Layer { biased: true, .. })) {
                value += right[right_view.index(member, right_view.rows, column)];
            }
            if comptime!(matches!(form, Form::Layer { rectified: true, .. })) {
                value = zero_unless_positive(value, value);
            }
            if comptime!(form == Form::HiddenGradient) {
                value = zero_unless_positive(value, gate[place]);
            }
            result[place] = value;
        }
    }
}

/// NaN is kept, so that divergence is noticed.
#[cube]
pub fn zero_unless_positive(value: f32, test: f32) -> f32 {
    select(test <= 0.0, 0.0, value)
}
