//! The best policy of a run, and runs that start from another.

use maxent::{Trainer, train::Evaluator};

use crate::support::*;

#[test]
fn the_best_policy_is_that_of_the_best_evaluation() {
    let mut trainer =
        start(built_in("pendulum"), "steps = 400\neval.every = 40\nlr = 0.1\npolicy_tau = 1");
    assert!(trainer.best_policy().unwrap().is_none());
    let mut returns = Vec::new();
    while !trainer.is_finished() {
        returns.extend(trainer.step().unwrap().map(|result| (result.mean_return, trainer.steps())));
    }
    let (highest, steps) =
        returns.iter().copied().max_by(|left, right| left.0.total_cmp(&right.0)).unwrap();
    assert!(steps < 400, "the last is the best, which proves little: {returns:?}");

    let best = reopened(&mut trainer, built_in("pendulum")).best_policy().unwrap().unwrap();
    let mut evaluator =
        Evaluator::new(&mut built_in("pendulum"), &trainer.config().eval, 200, 0).unwrap();
    assert_eq!(
        (evaluator.evaluate(&best).unwrap().mean_return, best.origin().unwrap().steps),
        (highest, steps)
    );
}

#[test]
fn a_run_from_another_acts_by_its_policy_from_the_first_step() {
    let paying = || {
        Counter {
            rule: |_, action, step| step.reward = action.continuous(1).unwrap()[0],
            ..Counter::new(10)
        }
        .task()
    };
    let mut trained = start(paying(), "lr = 1e-2\nsteps = 600");
    trained.train().unwrap();
    let mut from = |task, changes: &str| {
        let config = tiny(&task, changes);
        Trainer::builder(task, &cpu()).start_from(checkpoint_of(&mut trained), config)
    };
    assert_names(from(paying(), "hidden = [8]"), "cannot change `hidden` from [16] to [8]");
    assert_names(from(built_in("pendulum"), ""), "its state has 3 numbers, and had 1");

    let mut tuned = from(paying(), "warmup_steps = 100").unwrap();
    step_to(&mut tuned, 50);
    let mut resumed = reopened(&mut tuned, paying());
    step_to(&mut tuned, 100);
    let metrics = tuned.metrics();
    assert!(metrics.updates == 0 && metrics.train_return.unwrap() > 7.0, "{metrics:?}");
    assert_eq!(weights(&tuned.learner().critics()), weights(&trained.learner().critics()));
    [&mut tuned, &mut resumed].into_iter().for_each(|run| step_to(run, 150));
    assert!(checkpoint_bytes(&mut resumed) == checkpoint_bytes(&mut tuned));
}

#[test]
fn a_run_from_another_goes_on_at_the_rate_that_that_had_fallen_to() {
    let mut trained =
        start(built_in("pendulum"), "lr = 2e-3\nlr_falls_after = 25\nuntil_return = 0");
    step_to(&mut trained, 120);
    let config = checkpoint_of(&mut trained).config_to_start_from();
    assert_eq!((config.lr, config.lr_falls_after, config.until_return), (1e-3, 100, None));
}
