//! Log-densities of given mixtures.

use maxent_density::{Component, Mixture};

#[test]
fn log_densities_match_scikit_learns() {
    #[derive(serde::Deserialize)]
    struct Fixture {
        weights: Vec<f64>,
        means: Vec<Vec<f64>>,
        covariances: Vec<Vec<f64>>,
        points: Vec<Vec<f64>>,
        log_densities: Vec<f64>,
    }
    let fixture: Fixture =
        serde_json::from_str(include_str!("fixtures/sklearn_mixture.json")).unwrap();
    let components: Vec<Component> = (fixture.weights.into_iter().zip(fixture.means))
        .zip(fixture.covariances)
        .map(|((weight, mean), covariance)| Component { weight, mean, covariance })
        .collect();
    let mixture = Mixture::new(&components).unwrap();
    assert_eq!(fixture.points.len(), 14);
    for (point, expected) in fixture.points.iter().zip(fixture.log_densities) {
        let found = mixture.log_density(point);
        assert!((found / expected - 1.0).abs() < 1e-10, "{found} is not {expected}");
    }
}

#[test]
fn a_density_too_large_for_a_float_has_a_finite_logarithm() {
    let (dim, variance) = (153, 1e-6);
    let covariance = (0..dim * dim).map(|at| if at % (dim + 1) == 0 { variance } else { 0.0 });
    let tight = Component { weight: 3.0, mean: vec![1.0; dim], covariance: covariance.collect() };
    let mixture = Mixture::new(&[tight.clone(), tight]).unwrap();
    let log_density = mixture.log_density(&vec![1.0; dim]);
    assert!((log_density - 916.289).abs() < 1e-3, "{log_density}");
    assert!(mixture.log_density(&[1.0]).is_nan());
}

#[test]
fn what_is_not_a_mixture_is_refused() {
    assert!(Mixture::new(&[]).is_err());
    for (weight, covariance, cause) in [
        (0.0, vec![1.0, 0.0, 0.0, 1.0], "positive weight"),
        (f64::NAN, vec![1.0, 0.0, 0.0, 1.0], "positive weight"),
        (1.0, vec![1.0, 0.0, f64::NAN, 1.0], "finite"),
        (1.0, vec![1.0, 2.0, 2.0, 1.0], "not positive definite"),
        (1.0, vec![0.0; 4], "not positive definite"),
        (1.0, vec![1.0], "2 × 2"),
    ] {
        let error =
            Mixture::new(&[Component { weight, mean: vec![0.0; 2], covariance }]).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
