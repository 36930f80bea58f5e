//! Features of episodes, and mixtures fitted to them.

use maxent_core::{Density, Episode, Observation, Rng, Step};
use maxent_density::{MixtureConfig, MixtureDensity, Waypoints, formulas::rank_priorities};

fn episode(steps: usize, mut observe: impl FnMut(f32) -> Observation) -> Episode {
    let mut episode = Episode::start(&observe(0.0), 1);
    for t in 1..=steps {
        episode.push(&[0.0], &Step { observation: observe(t as f32), ..Step::default() });
    }
    episode
}

fn path(steps: usize, mut goal_at: impl FnMut(f32) -> [f32; 3]) -> Episode {
    episode(steps, |t| Observation::with_goals([], goal_at(t), [0.0; 3]))
}

/// Objects that tremble where they start, but for every tenth, which is pushed away.
fn pushes(count: usize, units: [f32; 3]) -> Vec<Episode> {
    let mut rng = Rng::new(0);
    let push = |index| {
        let (start, heading) = (rng.normals(3), rng.between(0.0, 6.3) as f32);
        let speed = if index % 10 == 0 { rng.between(0.01, 0.03) as f32 } else { 0.0 };
        let velocity = [speed * heading.cos(), speed * heading.sin(), speed];
        path(10 + rng.below(20), |t| {
            [0, 1, 2].map(|i| units[i] * (start[i] + velocity[i] * t + 0.003 * rng.normal()))
        })
    };
    (0..count).map(push).collect()
}

fn fit(config: &MixtureConfig, episodes: &[Episode]) -> Vec<f64> {
    let density = MixtureDensity::new(config.clone()).unwrap();
    density.fit(&Vec::from_iter(episodes), &mut Rng::new(0)).unwrap()
}

fn score(parameters: &[f64], episodes: &[Episode]) -> Vec<f64> {
    let density = MixtureDensity::new(MixtureConfig::default()).unwrap();
    density.log_densities(parameters, &Vec::from_iter(episodes))
}

fn fit_and_score(config: &MixtureConfig, episodes: &[Episode]) -> Vec<f64> {
    let scores = score(&fit(config, episodes), episodes);
    assert!(scores.iter().all(|score| score.is_finite()), "{scores:?}");
    scores
}

#[track_caller]
fn assert_rarest(scores: &[f64], rare: impl Fn(usize) -> bool) {
    let (rare, common): (Vec<_>, Vec<_>) = (0..scores.len()).partition(|&index| rare(index));
    let highest = rare.iter().map(|&index| scores[index]).fold(f64::MIN, f64::max);
    let lowest = common.iter().map(|&index| scores[index]).fold(f64::MAX, f64::min);
    assert!(highest < lowest, "a rare episode scores {highest}, and a common one {lowest}");
}

#[test]
fn waypoints_are_evenly_spaced_and_end_at_the_end() {
    let features = |steps, waypoints: Waypoints| {
        waypoints.features(&episode(steps, |t| Observation::with_goals([-1.0], [100.0 + t], [0.0])))
    };
    let [absolute, relative] =
        [false, true].map(|relative_to_start| move |count| Waypoints { count, relative_to_start });
    assert_eq!(features(50, absolute(3)), [100.0, 125.0, 150.0]);
    assert_eq!(features(50, absolute(1)), [150.0]);
    assert_eq!(features(50, relative(5)), [10.0, 20.0, 30.0, 40.0, 50.0]);
    assert_eq!(features(1, relative(3)), [0.0, 1.0, 1.0]);
    assert_eq!(features(3, Waypoints::whole(3, false)), [100.0, 101.0, 102.0, 103.0]);
    assert_eq!(features(3, Waypoints::whole(3, true)), [1.0, 2.0, 3.0]);
    assert_eq!(absolute(2).features(&episode(4, |t| Observation::plain([t]))), [0.0, 4.0]);
}

#[test]
fn the_papers_settings_read_the_whole_trajectory() {
    let (density, episode) =
        (MixtureDensity::new(MixtureConfig::paper()).unwrap(), path(50, |t| [t; 3]));
    let (waypoints, mixture) = density.fit_mixture(&[&episode], &mut Rng::new(0)).unwrap();
    assert_eq!((waypoints.features(&episode).len(), mixture.dim()), (153, 153));
}

#[test]
fn pushed_objects_are_rarer_than_still_ones_also_outside_the_fitted_sample() {
    let config = MixtureConfig { max_fit_episodes: 500, ..MixtureConfig::default() };
    let episodes = pushes(1500, [1.0; 3]);
    assert_rarest(&fit_and_score(&config, &episodes), |index| index % 10 == 0);
    assert_ne!(fit(&config, &episodes), fit(&config, &episodes[..500]));
}

#[test]
fn identical_trajectories_tie_and_one_that_differs_is_the_rarest() {
    for config in [MixtureConfig::default(), MixtureConfig::paper()] {
        let mut episodes = vec![path(50, |_| [1.3, 0.7, 0.4]); 100];
        let priorities = rank_priorities(&fit_and_score(&config, &episodes), 1.0).unwrap();
        assert_eq!(priorities, [0.01; 100]);
        let before = fit(&config, &episodes);
        episodes.push(path(50, |t| [1.3 + 0.001 * t, 0.7, 0.4]));
        assert_rarest(&score(&before, &episodes), |index| index == 100);
        assert_rarest(&fit_and_score(&config, &episodes), |index| index == 100);
    }
}

#[test]
fn a_component_of_their_own_does_not_make_outliers_look_common() {
    let mut rng = Rng::new(0);
    let mut episodes: Vec<_> =
        (0..200).map(|_| path(6, |_| [0; 3].map(|_| rng.normal()))).collect();
    episodes.extend(vec![path(6, |t| [9.0 * t; 3]); 3]);
    assert_rarest(&fit_and_score(&MixtureConfig::default(), &episodes), |index| index >= 200);
}

#[test]
fn any_number_of_episodes_of_mixed_lengths_can_be_fitted() {
    for config in [MixtureConfig::default(), MixtureConfig::paper()] {
        for count in [1, 2, 3, 19, 60] {
            let mut episodes = pushes(count, [1.0; 3]);
            episodes[0] = path(0, |_| [0.0; 3]);
            assert_eq!(fit_and_score(&config, &episodes).len(), count);
        }
    }
}

#[test]
fn a_fit_that_does_not_converge_falls_back_on_fewer_components() {
    let mut rng = Rng::new(0);
    let blob: Vec<_> = (0..200).map(|_| path(1, |_| [0; 3].map(|_| rng.normal()))).collect();
    let hasty = MixtureConfig { max_iterations: 2, tolerance: 1e-9, ..MixtureConfig::default() };
    let single = MixtureConfig { components: 1, ..hasty.clone() };
    assert_eq!(fit(&hasty, &blob), fit(&single, &blob));
    assert!(fit(&MixtureConfig::default(), &blob).len() > fit(&single, &blob).len());
}

#[test]
fn a_change_of_units_only_shifts_the_log_densities() {
    let config = MixtureConfig::default();
    let metres = fit_and_score(&config, &pushes(400, [1.0; 3]));
    for units in [[1000.0; 3], [1e-6; 3], [1e4, 57.3, 1e-3]] {
        let shift = 6.0 * units.iter().map(|&unit| f64::from(unit).ln()).sum::<f64>();
        for (scaled, metres) in fit_and_score(&config, &pushes(400, units)).iter().zip(&metres) {
            let rounding = 0.01 + 1e-4 * metres.abs();
            assert!((scaled + shift - metres).abs() < rounding, "{units:?}: {scaled} and {metres}");
        }
    }
}

#[test]
fn rounding_in_a_coordinate_that_never_moves_is_not_taken_for_rarity() {
    let height = |index| if index % 50 == 1 { 0.4_f32.next_up() } else { 0.4 };
    let at = |index, t| {
        [if index % 10 == 0 { t } else { 0.0 }, 0.0, if t > 0.0 { height(index) } else { 0.4 }]
    };
    let episodes: Vec<_> = (0..200).map(|index| path(6, |t| at(index, t))).collect();
    assert_rarest(&fit_and_score(&MixtureConfig::default(), &episodes), |index| index % 10 == 0);
}

#[test]
fn scores_depend_on_neither_the_cores_nor_the_other_episodes_scored() {
    let episodes = pushes(400, [1.0; 3]);
    let [one, four] = [1, 4].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| fit(&MixtureConfig::default(), &episodes))
    });
    assert_eq!(one, four);
    assert_eq!(score(&one, &episodes[7..8]), score(&one, &episodes)[7..8]);
}

#[test]
fn bad_episodes_settings_and_parameters_do_not_panic() {
    let density = MixtureDensity::new(MixtureConfig::default()).unwrap();
    let (good, broken) = (path(3, |t| [t; 3]), path(3, |t| [t, f32::NAN, t]));
    let narrow = episode(3, |t| Observation::plain([t]));
    for (episodes, cause) in [
        (&[][..], "no episodes"),
        (&[&good, &broken], "NaN"),
        (&[&good, &narrow], "differ in size"),
    ] {
        let error = density.fit(episodes, &mut Rng::new(0)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let parameters = density.fit(&[&good], &mut Rng::new(0)).unwrap();
    assert!(density.log_densities(&parameters, &[&narrow])[0].is_nan());
    for length in 0..parameters.len() {
        assert!(density.log_densities(&parameters[..length], &[&good])[0].is_nan());
    }
    for (key, value) in [
        ("components", 0),
        ("waypoints", 2000),
        ("variance_floor", 0),
        ("tolerance", 0),
        ("max_iterations", 1),
    ] {
        let config = serde_json::from_value(serde_json::json!({ key: value })).unwrap();
        let error = MixtureDensity::new(config).unwrap_err().to_string();
        assert!(error.contains(&format!("density.{key}")), "{error}");
    }
}
