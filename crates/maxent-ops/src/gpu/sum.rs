//! Sums across the units of a cube, in a fixed order.

use burn_cubecl::cubecl::{self, prelude::*};

use super::bridge::UNITS;

/// A cube is taken as lines of this many units.
pub const LINE: usize = 32;
pub const LINES: usize = UNITS / LINE;

/// The sum of `value` over this unit's line. Every unit of the cube must call it.
#[cube]
pub fn along_line(value: f32) -> f32 {
    over_units(value, UNIT_POS as usize / LINE * LINE, 1usize, LINE, false)
}

/// Like [`along_line`], for the largest value.
#[cube]
pub fn largest_along_line(value: f32) -> f32 {
    over_units(value, UNIT_POS as usize / LINE * LINE, 1usize, LINE, true)
}

/// The sum of `value` over the units at this one's place in each line. All must call it.
#[cube]
pub fn across_lines(value: f32) -> f32 {
    over_units(value, UNIT_POS as usize % LINE, LINE, LINES, false)
}

#[cube]
fn over_units(
    value: f32,
    first: usize,
    #[comptime] step: usize,
    #[comptime] count: usize,
    #[comptime] largest: bool,
) -> f32 {
    let mut values = Shared::<[f32]>::new_slice(UNITS);
    values[UNIT_POS as usize] = value;
    sync_cube();
    let mut total = values[first];
    for index in 1..count {
        let other = values[first + index * step];
        total = if largest { f32::max(total, other) } else { total + other };
    }
    // CubeCL may give this memory to the next sum.
    sync_cube();
    total
}
