//! Arithmetic on the widest vectors that the CPU has.
//!
//! `#[with_simd(name = Arch::new())]` compiles a function for each family of vector instructions,
//! and defines `name` to run the best. All that it calls must be inlined to be compiled with it.

use std::ops::{Add, Div, Mul, Sub};

use pulp::Simd;

#[derive(Clone, Copy)]
pub struct Vector<S: Simd>(S, S::f32s);

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(simd, simd.splat_f32s(value))
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.0.reduce_sum_f32s(self.1)
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.abs_f32s(self.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f32s(self.1))
    }

    /// Zero in the lanes where `test ≤ limit`. NaN is kept, so that divergence is noticed.
    #[inline(always)]
    pub fn zero_unless_above(self, test: Self, limit: f32) -> Self {
        let simd = self.0;
        let low = simd.less_than_or_equal_f32s(test.1, simd.splat_f32s(limit));
        Self(simd, simd.select_f32s(low, simd.splat_f32s(0.0), self.1))
    }

    /// Its share of a gradient that passes where `output` is above `floor`. A selection in place of
    /// the product would be compiled to a masked store, on which AMD's CPUs without AVX-512 crawl.
    #[inline(always)]
    pub fn gated(self, output: Self, floor: f32) -> Self {
        self * Self::splat(self.0, 1.0).zero_unless_above(output, floor)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $instruction:ident,)*) => {$(
        impl<S: Simd> $operator for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.1))
            }
        }

        impl<S: Simd> $operator<f32> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(Self::splat(self.0, other))
            }
        }
    )*};
}

operators! {
    Add add add_f32s,
    Sub sub sub_f32s,
    Mul mul mul_f32s,
    Div div div_f32s,
}

/// Replaces `targets` by `rule(targets, sources)`, a vector at a time. All are `len` long; lanes
/// beyond that read as zero and are not written.
#[inline(always)]
pub fn sweep<S: Simd, const M: usize, const N: usize>(
    simd: S,
    len: usize,
    targets: [&mut [f32]; M],
    sources: [&[f32]; N],
    mut rule: impl FnMut([Vector<S>; M], [Vector<S>; N]) -> [Vector<S>; M],
) {
    let lanes = size_of::<S::f32s>() / size_of::<f32>();
    let zero = Vector::splat(simd, 0.0);
    let (mut old, mut read) = ([zero; M], [zero; N]);
    for index in 0..len / lanes {
        for target in 0..M {
            old[target].1 = S::as_simd_f32s(&targets[target][..len]).0[index];
        }
        for source in 0..N {
            read[source].1 = S::as_simd_f32s(&sources[source][..len]).0[index];
        }
        let new = rule(old, read);
        for target in 0..M {
            S::as_mut_simd_f32s(&mut targets[target][..len]).0[index] = new[target].1;
        }
    }
    let done = len - len % lanes;
    if done < len {
        for target in 0..M {
            old[target].1 = simd.partial_load_f32s(&targets[target][done..len]);
        }
        for source in 0..N {
            read[source].1 = simd.partial_load_f32s(&sources[source][done..len]);
        }
        let new = rule(old, read);
        for target in 0..M {
            simd.partial_store_f32s(&mut targets[target][done..len], new[target].1);
        }
    }
}

/// [`sweep`], with its rule forced inline.
macro_rules! each {
    ($simd:expr, $len:expr, $targets:expr, $sources:expr, $rule:expr) => {
        $crate::cpu::vector::sweep(
            $simd,
            $len,
            $targets,
            $sources,
            #[inline(always)]
            $rule,
        )
    };
}
pub(crate) use each;
