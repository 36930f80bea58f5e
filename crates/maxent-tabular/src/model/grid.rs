/// A layout of an MDP's states: row by row, from the top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
}

impl Grid {
    /// A state's row and column.
    pub fn cell(self, state: usize) -> (usize, usize) {
        (state / self.columns, state % self.columns)
    }
}
