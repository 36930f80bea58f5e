//! Two grid worlds, with the states, actions and rewards of their namesakes in Gymnasium.

use super::{Grid, Mdp, Outcome};

/// The names that [`builtin`] knows.
pub const NAMES: [&str; 2] = ["frozen-lake", "cliff-walk"];

/// The built-in MDP of this name, if there is one.
///
/// - `frozen-lake` is `FrozenLake-v1`: slippery, 4 × 4. Actions: left, down, right, up.
/// - `cliff-walk` is `CliffWalking-v1`: 4 × 12. Actions: up, right, down, left.
pub fn builtin(name: &str) -> Option<Mdp> {
    match name {
        "frozen-lake" => Some(frozen_lake()),
        "cliff-walk" => Some(cliff_walk()),
        _ => None,
    }
}

/// Rows down, and columns to the right.
type Move = (isize, isize);

const LEFT: Move = (0, -1);
const DOWN: Move = (1, 0);
const RIGHT: Move = (0, 1);
const UP: Move = (-1, 0);

fn frozen_lake() -> Mdp {
    const GRID: Grid = Grid { rows: 4, columns: 4 };
    const MOVES: [Move; 4] = [LEFT, DOWN, RIGHT, UP];
    const HOLES: [usize; 4] = [5, 7, 11, 12];
    const GOAL: usize = 15;
    let ends = |state| state == GOAL || HOLES.contains(&state);

    grid_world(GRID, 0, |state, action| {
        if ends(state) {
            return vec![(1.0, state, 0.0, true).into()];
        }
        // The agent goes as intended, or slips a quarter turn either way.
        let slips = [3, 0, 1].map(|turn| neighbour(GRID, state, MOVES[(action + turn) % 4]));
        slips.map(|next| (1.0 / 3.0, next, f64::from(next == GOAL), ends(next)).into()).to_vec()
    })
}

fn cliff_walk() -> Mdp {
    const GRID: Grid = Grid { rows: 4, columns: 12 };
    const MOVES: [Move; 4] = [UP, RIGHT, DOWN, LEFT];
    const START: usize = 36;
    const GOAL: usize = 47;

    grid_world(GRID, START, |state, action| {
        let next = neighbour(GRID, state, MOVES[action]);
        let falls = START < next && next < GOAL;
        let (next, reward) = if falls { (START, -100.0) } else { (next, -1.0) };
        vec![(1.0, next, reward, next == GOAL).into()]
    })
}

/// The cell that a move leads to. The edges block it.
fn neighbour(grid: Grid, state: usize, (down, right): Move) -> usize {
    let (row, column) = grid.cell(state);
    let row = row.saturating_add_signed(down).min(grid.rows - 1);
    let column = column.saturating_add_signed(right).min(grid.columns - 1);
    row * grid.columns + column
}

fn grid_world(grid: Grid, start: usize, outcomes: impl Fn(usize, usize) -> Vec<Outcome>) -> Mdp {
    let states = 0..grid.rows * grid.columns;
    let initial = states.clone().map(|state| f64::from(state == start)).collect();
    let table = states.map(|state| [0, 1, 2, 3].map(|action| outcomes(state, action)));
    Mdp::from_outcomes(table, Some(initial))
        .and_then(|mdp| mdp.with_grid(grid.rows, grid.columns))
        .expect("the built-in tables are valid")
}
