use super::{rows, scratch::Scratch};
use crate::Precision;

/// `gemm` runs its vectors along a product's rows, and rows this short would leave them near empty.
const NARROW: std::ops::RangeInclusive<usize> = 2..=4;
const FEWEST_ROWS_TO_TURN: usize = 16;
/// With a shorter side, rounding the operands takes about as long as it saves.
#[cfg(target_arch = "x86_64")]
const SHORTEST_BF16_SIDE: usize = 32;

/// A view of a dense matrix.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> Matrix<'a> {
    /// Reads `values` as rows of `columns` numbers.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        let rows = values.len() / columns;
        Self { values, rows, columns, row_stride: columns, column_stride: 1 }
    }

    /// The same numbers, with rows for columns.
    pub fn transposed(self) -> Self {
        Self {
            values: self.values,
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
        }
    }

    /// Writes `self · right` into `product`, row by row.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    pub fn multiply(self, right: Matrix<'_>, product: &mut [f32], precision: Precision) {
        assert!(self.columns == right.rows && product.len() == self.rows * right.columns);
        #[cfg(target_arch = "x86_64")]
        if precision == Precision::Bf16
            && self.rows.min(self.columns).min(right.columns) >= SHORTEST_BF16_SIDE
            && super::bf16::is_available()
        {
            // SAFETY: the CPU has the instructions.
            return unsafe { super::bf16::multiply(self, right, product) };
        }
        if self.columns == 1 {
            // `gemm` has no vectors for it. A single row or column lies end to end either way.
            return rows::outer_product(
                &self.values[..self.rows],
                &right.values[..right.columns],
                product,
            );
        }
        if !NARROW.contains(&right.columns) || self.rows < FEWEST_ROWS_TO_TURN {
            return self.gemm(right, product);
        }
        let mut turned = Scratch::new(product.len());
        if self.row_stride == 1 {
            right.transposed().gemm(self.transposed(), &mut turned);
        } else {
            let mut column = Scratch::new(right.rows);
            for (index, turned) in turned.chunks_mut(self.rows).enumerate() {
                let values = right.values[index * right.column_stride..].iter();
                let values = values.step_by(right.row_stride);
                column.iter_mut().zip(values).for_each(|(copy, value)| *copy = *value);
                self.gemm(Matrix::new(&column, 1), turned);
            }
        }
        for (index, turned) in turned.chunks(self.rows).enumerate() {
            let column = product[index..].iter_mut().step_by(right.columns);
            column.zip(turned).for_each(|(value, turned)| *value = *turned);
        }
    }

    fn gemm(self, right: Matrix<'_>, product: &mut [f32]) {
        assert!(self.columns == right.rows && product.len() == self.rows * right.columns);
        // SAFETY: both views lie within their slices by construction, and the line above checks
        // that they agree with each other and with `product`, which nothing else borrows.
        unsafe {
            gemm::gemm(
                self.rows,
                right.columns,
                self.columns,
                product.as_mut_ptr(),
                1,
                right.columns as isize,
                false,
                self.values.as_ptr(),
                self.column_stride as isize,
                self.row_stride as isize,
                right.values.as_ptr(),
                right.column_stride as isize,
                right.row_stride as isize,
                0.0,
                1.0,
                false,
                false,
                false,
                gemm::Parallelism::None,
            );
        }
    }
}

#[cfg(target_arch = "x86_64")]
impl<'a> Matrix<'a> {
    pub(super) fn rows(self) -> usize {
        self.rows
    }

    pub(super) fn columns(self) -> usize {
        self.columns
    }

    /// Whether the numbers of a row lie side by side. Otherwise those of a column do.
    pub(super) fn has_whole_rows(self) -> bool {
        self.column_stride == 1
    }

    /// Of a matrix that [has whole rows](Self::has_whole_rows).
    #[inline]
    pub(super) fn row(self, row: usize) -> &'a [f32] {
        &self.values[row * self.row_stride..][..self.columns]
    }

    pub(super) fn with_rows(self, rows: std::ops::Range<usize>) -> Self {
        assert!(rows.end <= self.rows);
        Self { values: &self.values[rows.start * self.row_stride..], rows: rows.len(), ..self }
    }

    pub(super) fn with_columns(self, columns: std::ops::Range<usize>) -> Self {
        self.transposed().with_rows(columns).transposed()
    }
}
