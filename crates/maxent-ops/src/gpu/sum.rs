//! Sums across the units of a cube, in a fixed order.

use burn_cubecl::cubecl::{self, prelude::*};

use super::bridge::UNITS;

/// A cube is taken as lines of this many units.
pub const LINE: usize = 32;
pub const LINES: usize = UNITS / LINE;

/// The sum of `value` over this unit's line. Every unit of the cube must call it.
#[cube]
pub fn along_line(value: f32) -> f32 {
    over_units(value, UNIT_POS as usize / LINE * LINE, 1usize, LINE)
}

/// The sum of `value` over the units at this one's place in each line. All must call it.
#[cube]
pub fn across_lines(value: f32) -> f32 {
    over_units(value, UNIT_POS as usize % LINE, LINE, LINES)
}

#[cube]
fn over_units(value: f32, first: usize, #[comptime] step: usize, #[comptime] count: usize) -> f32 {
    let mut values = Shared::<[f32]>::new_slice(UNITS);
    values[UNIT_POS as usize] = value;
    sync_cube();
    let mut total = 0.0f32;
    for index in 0..count {
        total += values[first + index * step];
    }
    // CubeCL may give this memory to the next sum.
    sync_cube();
    total
}
