use std::f64::consts::TAU;

use linfa_linalg::{
    LinalgError,
    cholesky::Cholesky,
    triangular::{SolveTriangularInplace, UPLO},
};
use ndarray::{Array2, ArrayView2};

use crate::DensityError;

/// One Gaussian of a [`Mixture`].
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    /// Its share, relative to the other components' weights.
    pub weight: f64,
    /// `[dim]`.
    pub mean: Vec<f64>,
    /// `[dim, dim]`, symmetric and positive definite. Only the lower triangle is read.
    pub covariance: Vec<f64>,
}

/// A Gaussian mixture with full covariances.
///
/// ```
/// use maxent_density::{Component, Mixture};
///
/// let normal = Component { weight: 1.0, mean: vec![0.0], covariance: vec![1.0] };
/// let log_density = Mixture::new(&[normal])?.log_density(&[2.0]);
/// assert!((log_density - (-2.0 - 0.5 * std::f64::consts::TAU.ln())).abs() < 1e-12);
/// # Ok::<(), maxent_density::DensityError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Mixture {
    dim: usize,
    /// Laid out as [`Packed`] says.
    numbers: Vec<f64>,
}

impl Mixture {
    /// The mixture of one or more components of one size, with their weights scaled to sum to 1.
    pub fn new(components: &[Component]) -> Result<Self, DensityError> {
        let dim = components.first().map_or(0, |first| first.mean.len());
        if dim == 0 {
            return Err(DensityError::BadMixture("it has no components or no dimensions".into()));
        }
        let total: f64 = components.iter().map(|component| component.weight).sum();
        let mut numbers = Vec::new();
        for (index, Component { weight, mean, covariance }) in components.iter().enumerate() {
            let bad = |fault: &str| DensityError::BadMixture(format!("component {index} {fault}"));
            if mean.len() != dim || covariance.len() != dim * dim {
                return Err(bad(&format!("needs {dim} means and {dim} × {dim} covariances")));
            }
            if !(*weight > 0.0
                && mean.iter().chain(covariance).chain([weight]).all(|x| x.is_finite()))
            {
                return Err(bad("needs a positive weight, and finite numbers"));
            }
            let whitening = whitening(covariance, dim)
                .map_err(|_| bad("has a covariance that is not positive definite"))?;
            let log_volume: f64 = whitening.diag().iter().map(|scale| -scale.ln()).sum();
            numbers.push((weight / total).ln() - log_volume - 0.5 * dim as f64 * TAU.ln());
            numbers.extend(mean);
            for (skipped, column) in whitening.columns().into_iter().enumerate() {
                numbers.extend(column.iter().skip(skipped));
            }
        }
        Ok(Self { dim, numbers })
    }

    /// The length of a point.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// ln Σₖ wₖ N(`point`; μₖ, Σₖ), which never leaves log space. NaN for a point of another size.
    pub fn log_density(&self, point: &[f64]) -> f64 {
        Packed(&self.numbers).log_density(point, self.dim, &mut Vec::new())
    }

    pub(crate) fn packed(&self) -> Packed<'_> {
        Packed(&self.numbers)
    }
}

/// L⁻¹, where L Lᵀ is the covariance: it maps the Gaussian to a standard one.
fn whitening(covariance: &[f64], dim: usize) -> Result<Array2<f64>, LinalgError> {
    let factor = ArrayView2::from_shape((dim, dim), covariance)?.cholesky()?;
    factor.solve_triangular_into(Array2::eye(dim), UPLO::Lower)
}

/// A mixture as plain numbers, which can be scored where they lie. For each component: the log of
/// its weighted peak, its mean, then the columns of L⁻¹ from the diagonal down.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a>(pub &'a [f64]);

impl Packed<'_> {
    /// NaN unless the numbers make a mixture in `dim` dimensions, as many as `point` has.
    pub fn log_density(self, point: &[f64], dim: usize, whitened: &mut Vec<f64>) -> f64 {
        let size = 1 + dim + dim * (dim + 1) / 2;
        if point.len() != dim || self.0.is_empty() || !self.0.len().is_multiple_of(size) {
            return f64::NAN;
        }
        let terms = self.0.chunks_exact(size).map(|component| {
            let (mean, mut columns) = component[1..].split_at(dim);
            whitened.clear();
            whitened.resize(dim, 0.0);
            for (index, (value, mean)) in point.iter().zip(mean).enumerate() {
                let column;
                (column, columns) = columns.split_at(dim - index);
                for (sum, factor) in whitened[index..].iter_mut().zip(column) {
                    *sum += factor * (value - mean);
                }
            }
            component[0] - 0.5 * whitened.iter().map(|value| value * value).sum::<f64>()
        });
        terms.fold(f64::NEG_INFINITY, log_add)
    }
}

/// ln(eᵃ + eᵇ).
fn log_add(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low == f64::NEG_INFINITY { high } else { high + (low - high).exp().ln_1p() }
}
