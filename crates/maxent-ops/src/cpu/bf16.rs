//! Matrix products with bf16 inputs and f32 sums, for x86 CPUs that have AVX-512 BF16.
//!
//! One instruction multiplies two neighbours along the depth at once. Both operands are first
//! rounded into such *pairs*, each kept in the bits of one f32.

use std::{arch::x86_64::*, array, mem::transmute, ops::Range};

use super::{matrix::Matrix, scratch::Scratch};

const LANES: usize = 16;
/// A tile of 6 rows by 4 vectors leaves 8 of the 32 registers for the operands.
const TILE_ROWS: usize = 6;
const PANEL: usize = 4 * LANES;
/// The depth that is taken at once, so that a panel stays in cache.
const SLAB: usize = 512;

pub fn is_available() -> bool {
    is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512bw")
}

/// Writes `left · right` into `product`, row by row.
#[target_feature(enable = "avx512bf16,avx512bw")]
pub fn multiply(left: Matrix<'_>, right: Matrix<'_>, product: &mut [f32]) {
    assert!(left.columns() == right.rows() && product.len() == left.rows() * right.columns());
    let width = right.columns();
    for start in (0..left.columns()).step_by(SLAB) {
        let depth = start..left.columns().min(start + SLAB);
        let right = Pairs::by_depth(right.transposed().with_columns(depth.clone()));
        let left = left.with_columns(depth);
        let left = if left.has_whole_rows() { Pairs::by_row(left) } else { Pairs::by_depth(left) };
        for first in (0..width).step_by(PANEL) {
            let columns = first..width.min(first + PANEL);
            let tile = match columns.len().div_ceil(LANES) {
                1 => tile::<1>,
                2 => tile::<2>,
                3 => tile::<3>,
                _ => tile::<4>,
            };
            for (index, rows) in product.chunks_mut(TILE_ROWS * width).enumerate() {
                let place = Place { rows, width, columns: columns.clone(), adds: start > 0 };
                tile(&left, index * TILE_ROWS, &right, place);
            }
        }
    }
}

/// A matrix whose columns are rounded and joined two by two. It has room for whole tiles.
struct Pairs {
    values: Scratch,
    count: usize,
    row_stride: usize,
    pair_stride: usize,
}

impl Pairs {
    /// Row after row, from a matrix that lies so too.
    #[target_feature(enable = "avx512bf16,avx512bw")]
    fn by_row(matrix: Matrix<'_>) -> Self {
        let count = matrix.columns().div_ceil(2);
        let row_stride = padded(count);
        let mut values = room(matrix.rows().next_multiple_of(TILE_ROWS) * row_stride);
        for (row, line) in values.chunks_exact_mut(row_stride).take(matrix.rows()).enumerate() {
            for (numbers, pairs) in
                matrix.row(row).chunks(2 * LANES).zip(line.as_chunks_mut::<LANES>().0)
            {
                store(pairs, paired(numbers));
            }
        }
        Self { values, count, row_stride, pair_stride: 1 }
    }

    /// The first pair of every row, then the second, and so on.
    #[target_feature(enable = "avx512bf16,avx512bw")]
    fn by_depth(matrix: Matrix<'_>) -> Self {
        let (rows, count) = (matrix.rows(), matrix.columns().div_ceil(2));
        let pair_stride = padded(rows.next_multiple_of(TILE_ROWS));
        let mut values = room(count.next_multiple_of(LANES) * pair_stride);
        if matrix.has_whole_rows() {
            let by_row = Self::by_row(matrix);
            let blocks = values.chunks_exact_mut(LANES * pair_stride).take(count.div_ceil(LANES));
            for (block, lines) in blocks.enumerate() {
                for first in (0..rows).step_by(LANES) {
                    let start = |row: usize| row.min(rows - 1) * by_row.row_stride + block * LANES;
                    let mut block = [_mm512_setzero_ps(); LANES];
                    for (row, pairs) in (first..).zip(&mut block) {
                        *pairs = load(&by_row.values[start(row)..][..LANES]);
                    }
                    for (line, pairs) in turned(block).into_iter().enumerate() {
                        store(&mut lines[line * pair_stride + first..][..LANES], pairs);
                    }
                }
            }
        } else {
            let turned = matrix.transposed();
            for (pair, line) in values.chunks_exact_mut(pair_stride).take(count).enumerate() {
                let even = turned.row(2 * pair);
                let odd = (2 * pair + 1 < turned.rows()).then(|| turned.row(2 * pair + 1));
                for first in (0..rows).step_by(LANES) {
                    let odd = odd.map_or(_mm512_setzero_ps(), |odd| load(&odd[first..]));
                    store(&mut line[first..][..LANES], zipped(load(&even[first..]), odd));
                }
            }
        }
        Self { values, count, row_stride: 1, pair_stride }
    }
}

/// Most operands get one size, so that they take turns in the same memory and keep it in cache.
fn room(len: usize) -> Scratch {
    Scratch::new(len.max(1 << 16))
}

/// An odd number of cache lines, so that the lines of a tile do not evict each other.
fn padded(len: usize) -> usize {
    len.next_multiple_of(LANES) | LANES
}

/// Where a tile goes.
struct Place<'a> {
    rows: &'a mut [f32],
    width: usize,
    columns: Range<usize>,
    adds: bool,
}

#[target_feature(enable = "avx512bf16,avx512bw")]
fn tile<const VECTORS: usize>(left: &Pairs, first_row: usize, right: &Pairs, place: Place<'_>) {
    let last = (TILE_ROWS - 1) * left.row_stride + (left.count - 1) * left.pair_stride;
    let pairs = &left.values[first_row * left.row_stride..][..=last];
    let mut sums = [[_mm512_setzero_ps(); VECTORS]; TILE_ROWS];
    for (pair, line) in right.values.chunks_exact(right.pair_stride).take(left.count).enumerate() {
        let line = &line[place.columns.start..][..VECTORS * LANES];
        let right: [_; VECTORS] = array::from_fn(|vector| load(&line[vector * LANES..]));
        for (row, sums) in sums.iter_mut().enumerate() {
            // SAFETY: `pairs` reaches to the last pair of the last row.
            let factor =
                unsafe { pairs.get_unchecked(row * left.row_stride + pair * left.pair_stride) };
            let factor = as_halves(_mm512_set1_ps(*factor));
            for (sum, right) in sums.iter_mut().zip(right) {
                *sum = _mm512_dpbf16_ps(*sum, factor, as_halves(right));
            }
        }
    }
    for (row, sums) in place.rows.chunks_exact_mut(place.width).zip(sums) {
        for (part, sum) in row[place.columns.clone()].chunks_mut(LANES).zip(sums) {
            store(part, if place.adds { _mm512_add_ps(load(part), sum) } else { sum });
        }
    }
}

/// The first 32 numbers, as 16 pairs.
#[inline]
#[target_feature(enable = "avx512bf16,avx512bw")]
fn paired(numbers: &[f32]) -> __m512 {
    let upper = load(&numbers[numbers.len().min(LANES)..]);
    // SAFETY: any 64 bytes are a vector of either kind.
    unsafe { transmute(_mm512_cvtne2ps_pbh(upper, load(numbers))) }
}

/// Pairs of one number from each.
#[inline]
#[target_feature(enable = "avx512bf16,avx512bw")]
fn zipped(even: __m512, odd: __m512) -> __m512 {
    let order: [u16; 32] = array::from_fn(|index| (index / 2 + index % 2 * LANES) as u16);
    // SAFETY: any 64 bytes are a vector of either kind.
    let halves = unsafe { transmute::<__m512bh, __m512i>(_mm512_cvtne2ps_pbh(odd, even)) };
    let order = pulp::cast(order);
    _mm512_castsi512_ps(_mm512_permutexvar_epi16(order, halves))
}

/// Four perfect shuffles transpose 16 by 16.
#[inline]
#[target_feature(enable = "avx512bf16,avx512bw")]
fn turned(mut block: [__m512; LANES]) -> [__m512; LANES] {
    let orders = [
        _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
        _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31),
    ];
    for _ in 0..4 {
        let before = block;
        for (row, shuffled) in block.iter_mut().enumerate() {
            *shuffled =
                _mm512_permutex2var_ps(before[row / 2], orders[row % 2], before[row / 2 + 8]);
        }
    }
    block
}

#[inline]
#[target_feature(enable = "avx512bf16,avx512bw")]
fn as_halves(pairs: __m512) -> __m512bh {
    // SAFETY: any 64 bytes are a vector of either kind.
    unsafe { transmute(pairs) }
}

/// The first 16 numbers, and zeros beyond the end.
#[inline]
#[target_feature(enable = "avx512bf16,avx512bw")]
fn load(numbers: &[f32]) -> __m512 {
    // SAFETY: either reads only within the slice.
    unsafe {
        match numbers.len() {
            LANES.. => _mm512_loadu_ps(numbers.as_ptr()),
            len => _mm512_maskz_loadu_ps((1 << len) - 1, numbers.as_ptr()),
        }
    }
}

#[inline]
#[target_feature(enable = "avx512bf16,avx512bw")]
fn store(place: &mut [f32], vector: __m512) {
    // SAFETY: either writes only within the slice.
    unsafe {
        match place.len() {
            LANES.. => _mm512_storeu_ps(place.as_mut_ptr(), vector),
            len => _mm512_mask_storeu_ps(place.as_mut_ptr(), (1 << len) - 1, vector),
        }
    }
}
