//! Fits a mixture with linfa, around the cases in which EM fails or misleads.

use linfa::{DatasetBase, traits::Fit};
use linfa_clustering::{GaussianMixtureModel, GmmError};
use linfa_rng::{Xoshiro256Plus, rand_core::SeedableRng};
use ndarray::{Array1, Array2, Axis};

use crate::{Component, DensityError, Mixture, MixtureConfig};

/// A spread below this share of a coordinate's size is little more than `f32` rounding, which must
/// not be magnified into a difference between trajectories.
const LEAST_RELATIVE_SPREAD: f64 = 1e-4;

/// Fits `features`, one row for each trajectory. `sizes` has the largest magnitude of each
/// coordinate of a point.
pub(crate) fn fit_mixture(
    mut features: Array2<f64>,
    sizes: &[f64],
    config: &MixtureConfig,
    seed: u64,
) -> Result<Mixture, DensityError> {
    let failed = |cause: &dyn std::fmt::Display| DensityError::Fit(cause.to_string());
    let (count, dim) = features.dim();
    let centre = features.sum_axis(Axis(0)) / count as f64;
    features -= &centre;
    let scale = scale(&features, sizes);
    features /= &scale;

    // A full covariance needs more trajectories than features, and k-means needs distinct ones.
    let most = count_distinct(&features, config.components.min(count / (dim + 1)).max(1));
    let dataset = DatasetBase::from(features);
    let attempt = |components| -> Result<GaussianMixtureModel<f64>, GmmError> {
        GaussianMixtureModel::params_with_rng(components, Xoshiro256Plus::seed_from_u64(seed))
            .reg_covariance(config.variance_floor)
            .tolerance(config.tolerance)
            .max_n_iterations(config.max_iterations)
            .fit(&dataset)
    };
    // linfa's k-means would otherwise wake every core, hundreds of times, under the learner.
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let model = one_thread.map_err(|error| failed(&error))?.install(|| {
        let several = (2..=most).rev().find_map(|components| attempt(components).ok());
        several.map_or_else(|| attempt(1), Ok)
    });
    let model = model.map_err(|error| failed(&error))?;

    // A component of a few outliers hugs them so tightly that they would look the commonest.
    // Half of an equal share is never tiny, so the heaviest component always stays.
    let weights = model.weights();
    let tiny = (2.0 * (dim + 1) as f64 / count as f64).min(0.5 / weights.len() as f64);
    let scales = &scale * &scale.view().insert_axis(Axis(1));
    let components: Vec<Component> = (0..weights.len())
        .filter(|&index| weights[index] >= tiny)
        .map(|index| Component {
            weight: weights[index],
            mean: (&model.means().row(index) * &scale + &centre).to_vec(),
            covariance: (&model.covariances().index_axis(Axis(0), index) * &scales)
                .into_iter()
                .collect(),
        })
        .collect();
    Mixture::new(&components)
}

/// The spread of each centred feature's coordinate, pooled over the waypoints. Dividing by it
/// removes that coordinate's unit, but keeps early waypoints closer together than late ones.
fn scale(centred: &Array2<f64>, sizes: &[f64]) -> Array1<f64> {
    let mut squares = vec![0.0; sizes.len()];
    for (value, coordinate) in centred.iter().zip((0..sizes.len()).cycle()) {
        squares[coordinate] += value * value;
    }
    let points = (centred.len() / sizes.len()) as f64;
    let spreads = squares.iter().zip(sizes).map(|(square, size)| {
        if *size > 0.0 { (square / points).sqrt().max(LEAST_RELATIVE_SPREAD * size) } else { 1.0 }
    });
    spreads.cycle().take(centred.ncols()).collect()
}

/// The number of distinct rows, counted up to `enough`.
fn count_distinct(rows: &Array2<f64>, enough: usize) -> usize {
    let mut distinct = Vec::new();
    for row in rows.rows() {
        if distinct.len() < enough && !distinct.contains(&row) {
            distinct.push(row);
        }
    }
    distinct.len()
}
