//! Learning while episodes are open, time limits, and what a run says of itself.

use maxent::{
    Action, ActionSpace, Config, Env, EnvError, EnvSpec, Observation, Step, Task, Trainer,
    core::{Ending, Interrupt},
    replay::{Selection, Selector, Store},
    train::Warning,
};

use crate::support::*;

#[test]
fn updates_start_after_the_warm_up_though_no_episode_has_ended() {
    for (task, envs) in [("pendulum", 128), ("push", 1024)] {
        let mut trainer = start(built_in(task), &format!("envs = {envs}\nwarmup_steps = {envs}"));
        step_to(&mut trainer, 3 * envs);
        assert_eq!((trainer.metrics().episodes, trainer.metrics().updates), (0, 2 * envs));
        assert_ne!(
            trainer
                .policy()
                .unwrap()
                .scaling()
                .apply(&vec![1.0; trainer.task().spec().input_dim()])[0],
            1.0
        );
    }
}

#[test]
fn a_step_makes_a_bounded_number_of_updates_and_can_be_saved_between_them() {
    let changes = "envs = 16\nwarmup_steps = 16\nupdates_per_step = 40";
    let [mut whole, mut pieces] = [(); 2].map(|()| start(built_in("push"), changes));
    step_to(&mut whole, 48);
    while pieces.steps() < 48 {
        let before = pieces.metrics().updates;
        pieces.step().unwrap();
        assert!(pieces.metrics().updates - before <= 256);
        pieces = reopened(&mut pieces, built_in("push"));
    }
    assert_eq!(whole.metrics().updates, 32 * 40);
    assert!(checkpoint_bytes(&mut pieces) == checkpoint_bytes(&mut whole));
}

#[test]
fn an_interrupt_ends_a_step_between_updates() {
    let (mut trainer, interrupt) = (start(built_in("push"), "envs = 100"), Interrupt::default());
    trainer.set_interrupt(interrupt.clone());
    trainer.step().unwrap();
    interrupt.raise();
    trainer.step().unwrap();
    assert_eq!((trainer.steps(), trainer.metrics().updates), (100, 0));
}

#[test]
fn an_episode_longer_than_the_capacity_goes_to_replay_in_pieces() {
    let mut trainer = start(Counter::new(120).task(), "capacity = 50");
    step_to(&mut trainer, 119);
    let mut trainer = reopened(&mut trainer, Counter::new(120).task());
    let stored = trainer.replay().episodes().next().unwrap();
    assert_eq!((trainer.inexact_resumes(), stored.state(0), stored.len()), (0, &[50.0][..], 50));
    step_to(&mut trainer, 120);
    assert_eq!((trainer.metrics().episodes, trainer.metrics().train_return), (1, Some(120.0)));
}

#[test]
fn a_selector_sees_the_pieces_of_a_long_episode() {
    struct Oldest;
    impl Selector for Oldest {
        fn select(&mut self, store: &Store, count: usize, _: &mut maxent::Rng) -> Selection {
            assert_eq!(store.len(), 1000);
            (0..count).map(|_| store.pick(0)).collect()
        }
    }
    let config = tiny(&Counter::new(9000).task(), "warmup_steps = 990");
    let builder = Trainer::builder(Counter::new(9000).task(), &cpu());
    let mut trainer = builder.selector(Oldest).start(config).unwrap();
    step_to(&mut trainer, 1100);
    assert_eq!((trainer.metrics().updates, trainer.replay().episode_count()), (110, 1));
}

#[test]
fn n_step_costs_nothing_beyond_the_longest_episode() {
    let trained = |n_step| {
        let mut trainer = start(Counter::new(3).task(), &format!("n_step = {n_step}"));
        step_to(&mut trainer, 40);
        weights(&trainer.learner().critics())
    };
    // Each further step would have drawn noise.
    assert_eq!(trained(1000), trained(3));
    assert_ne!(trained(2), trained(3));
}

#[test]
fn the_limit_that_is_set_is_the_tasks_limit_or_is_refused() {
    let mut trainer = start(built_in("cartpole"), "time_limit = 5\nsteps = 10");
    assert_eq!(trainer.train().unwrap().success_rate, Some(1.0));
    let mut trainer = start(built_in("pendulum"), "time_limit = 500\nsteps = 1");
    assert_eq!(trainer.train().unwrap().mean_length, 500.0);

    let mut task = built_in("push");
    task.set_time_limit(125);
    assert_eq!(Config::for_spec(task.spec()).gamma, 0.98);

    let config = tiny(&Counter::new(10).task(), "time_limit = 11");
    assert_names(Trainer::new(Counter::new(10).task(), config, &cpu()), "its episodes at 10 steps");
}

#[test]
fn a_termination_by_an_unobserved_clock_is_a_time_limit_and_any_other_is_kept() {
    type Observe = fn(usize, f32) -> Vec<f32>;
    let endings = |observe: Observe| {
        let task = Task::new("deadline", move || Deadline { observe, steps: 0 }).unwrap();
        let mut trainer = start(task, "warmup_steps = 1000");
        step_to(&mut trainer, 12 * 20);
        let mut endings: Vec<_> =
            trainer.replay().episodes().map(|episode| episode.ending()).collect();
        endings.dedup();
        (endings, trainer.warnings())
    };
    let hidden = (vec![Ending::Truncated], vec![Warning::HiddenTimeLimit(20)]);
    assert_eq!(endings(|_, action| vec![action]), hidden);

    let clock: Observe = |steps, action| vec![action, steps as f32];
    // No single number is new at the end.
    let to_do: Observe = |steps, _| (0..20).map(|item| f32::from(item + 1 >= steps)).collect();
    for observe in [clock, to_do] {
        assert_eq!(endings(observe), (vec![Ending::Terminated], vec![]));
    }
}

/// Terminates at its 20th step, and observes what it makes of its steps and the last action.
struct Deadline {
    observe: fn(usize, f32) -> Vec<f32>,
    steps: usize,
}

impl Env for Deadline {
    fn spec(&self) -> EnvSpec {
        let state_dim = (self.observe)(0, 0.0).len();
        EnvSpec { state_dim, goal_dim: 0, actions: ActionSpace::unit_box(1), max_steps: None }
    }

    fn reset(&mut self, _: u64) -> Result<Observation, EnvError> {
        self.steps = 0;
        Ok(Observation::plain((self.observe)(0, 0.0)))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        self.steps += 1;
        let observation = Observation::plain((self.observe)(self.steps, action.continuous(1)?[0]));
        Ok(Step { observation, terminated: self.steps == 20, ..Step::default() })
    }
}

#[test]
fn a_run_that_cannot_learn_or_stop_says_so_as_soon_as_that_is_known() {
    let warnings = |changes, steps| {
        let mut trainer = start(Counter::new(10).task(), changes);
        step_to(&mut trainer, steps);
        trainer.warnings()
    };
    assert_eq!(warnings("", 100), []);
    assert_eq!(warnings("steps = 20", 0), [Warning::NoUpdates]);
    assert_eq!(warnings("until_success = 1", 0), [Warning::NoEarlyEvaluation]);
    let may_stop = "until_success = 1\neval.every = 500";
    assert_eq!(
        (warnings(may_stop, 9), warnings(may_stop, 10)),
        (vec![], vec![Warning::NoSuccessReported])
    );
    assert_eq!(warnings("warmup_steps = 6000", 5000), [Warning::FlatRewards(1.0)]);

    let hasty = Counter { rule: |count, _, step| step.truncated = count == 4, ..Counter::new(10) };
    let mut trainer = start(hasty.task(), "time_limit = 8");
    step_to(&mut trainer, 4);
    assert_eq!(trainer.warnings(), [Warning::TruncatedEarly(4)]);
}
