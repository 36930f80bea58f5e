use maxent_core::{EnvError, Episode, GoalOutcome, GoalQuery, GoalRule, Observation, Rng, Step};
use maxent_replay::{
    HerStrategy, MepConfig, PerConfig, Pick, ReplayConfig, ReplayError, Selection, Selector, Store,
};
use serde_json::{from_value, json};

use crate::line::*;

#[test]
fn each_setting_out_of_range_is_named() {
    let replay = |value| from_value::<ReplayConfig>(value).unwrap().check();
    let mep = |value| from_value::<MepConfig>(value).unwrap().check();
    let per = |value| from_value::<PerConfig>(value).unwrap().check();
    assert!(replay(json!({"her": {"strategy": "final", "task_goal_share": 0.2}})).is_ok());
    assert!(MepConfig::paper().check().is_ok());
    for (checked, name) in [
        (replay(json!({"capacity": 0})), "capacity"),
        (replay(json!({"capacity": 4_000_000_000_u32})), "capacity"),
        (replay(json!({"gamma": 1.1})), "gamma"),
        (replay(json!({"n_step": 0})), "n_step"),
        (replay(json!({"her": {"hindsight_share": -0.1}})), "her.hindsight_share"),
        (replay(json!({"her": {"task_goal_share": 0.3}})), "her.task_goal_share"),
        (
            MepConfig { rank_power: f64::NAN.into(), ..MepConfig::default() }.check(),
            "mep.rank_power",
        ),
        (mep(json!({"refit_every": 0})), "mep.refit_every"),
        (mep(json!({"refit_share": 2})), "mep.refit_share"),
        (mep(json!({"refit_lag": 4_000_000_000_u32})), "mep.refit_lag"),
        (per(json!({"exponent": -1})), "per.exponent"),
        (per(json!({"importance_exponent": 1.5})), "per.importance_exponent"),
        (per(json!({"epsilon": 0})), "per.epsilon"),
    ] {
        assert_eq!(checked.unwrap_err().name, name);
    }
}

#[test]
fn an_episode_that_is_empty_misshapen_or_not_finite_is_refused() {
    let first = Observation::with_goals([0.0], [0.0], [0.0]);
    let mut narrow = Episode::start(&first, 1);
    narrow.push(&[0.0], &Step { observation: first, ..Step::default() });
    let mut replay = uniform(ReplayConfig::default(), []);
    for (episode, cause) in [
        (counting(0, 0), "no steps"),
        (narrow, "state has 1 numbers, where the task has 2"),
        (through(0, &[0.0, 1.0, f32::NAN]), "achieved goal holds NaN at step 2"),
        (edited(0, &[0.0; 2], |_, step| step.reward = f32::INFINITY), "reward holds inf"),
    ] {
        let error = replay.insert(episode).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(replay.is_empty());
}

#[test]
fn sampling_needs_an_episode_a_rule_and_a_sane_size() {
    let (mut replay, rng) = (uniform(ReplayConfig::default(), []), &mut Rng::new(0));
    assert!(matches!(replay.sample(1, None, rng), Err(ReplayError::Empty)));
    replay.insert(counting(0, 3)).unwrap();
    assert!(matches!(replay.sample(1, None, rng), Err(ReplayError::NoGoalRule)));
    for size in [0, usize::MAX] {
        assert!(matches!(replay.sample(size, None, rng), Err(ReplayError::Setting(_))));
    }
}

#[test]
fn a_rule_that_fails_or_answers_badly_is_an_error() {
    struct Answers(Result<Vec<GoalOutcome>, EnvError>);
    impl GoalRule for Answers {
        fn judge(&mut self, _: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
            unreachable!("replay asks about a whole batch at once")
        }
        fn judge_all(&mut self, _: &[GoalQuery<'_>]) -> Result<Vec<GoalOutcome>, EnvError> {
            self.0.clone()
        }
    }
    let mut replay = uniform(config(9, 1, HerStrategy::Final), [counting(0, 3)]);
    for (answer, cause) in [
        (Err(EnvError::new("the worker died")), "the worker died"),
        (Ok(vec![]), "0 outcomes for 1 steps"),
        (Ok(vec![GoalOutcome { reward: f32::NAN, terminated: false }]), "a reward of NaN"),
    ] {
        let error = replay.sample(1, Some(&mut Answers(answer)), &mut Rng::new(0)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_selector_that_picks_badly_is_an_error() {
    struct Fixed(Selection);
    impl Selector for Fixed {
        fn select(&mut self, _: &Store, _: usize, _: &mut Rng) -> Selection {
            self.0.clone()
        }
    }
    for (episode, step, count, weights) in [
        (1, 0, 1, None),
        (0, 3, 1, None),
        (0, 0, 2, None),
        (0, 0, 1, Some(vec![])),
        (0, 0, 1, Some(vec![f32::NAN])),
    ] {
        let selector = Fixed(Selection { picks: vec![Pick { episode, step }; count], weights });
        let mut replay = filled(config(9, 1, HerStrategy::None), selector, [counting(0, 3)]);
        assert!(matches!(replay.sample(1, None, &mut Rng::new(0)), Err(ReplayError::Selector(_))));
    }
}
