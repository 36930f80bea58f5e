//! Evaluation measures the task that was trained, names what it measured, and costs little.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use maxent::{
    Action, ActionSpace, Config, Env, EnvError, EnvSpec, Observation, Step, Task, Trainer,
    core::Interrupt,
    train::{Evaluator, Warning},
};

use crate::support::*;

/// A counter whose instance lives on between episodes, with a hook on each of its steps.
#[derive(Clone)]
struct Lasting<F> {
    counter: Counter,
    resets: u64,
    seed: u64,
    hook: F,
}

fn lasting<F>(limit: usize, hook: F) -> Task
where
    F: Fn(u64, u64, &mut Step) -> Result<(), EnvError> + Clone + Send + Sync + 'static,
{
    let env = Lasting { counter: Counter::new(limit), resets: 0, seed: 0, hook };
    Task::new("lasting", move || env.clone()).unwrap()
}

impl<F: Fn(u64, u64, &mut Step) -> Result<(), EnvError> + Send> Env for Lasting<F> {
    fn spec(&self) -> EnvSpec {
        self.counter.spec()
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        (self.resets, self.seed) = (self.resets + 1, seed);
        self.counter.reset(seed)
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let mut step = self.counter.step(action)?;
        (self.hook)(self.resets, self.seed, &mut step).map(|()| step)
    }
}

#[test]
fn a_curriculum_is_evaluated_at_the_level_that_training_has_reached() {
    let curriculum = || {
        lasting(5, |resets, _, step| {
            step.reward = resets.min(20) as f32;
            Ok(())
        })
    };
    let mut trainer = start(curriculum(), "steps = 203");
    assert_eq!(trainer.train().unwrap().mean_return, 100.0);
    assert_eq!(trainer.warnings(), [Warning::CopiesDiffer]);
    assert_eq!(trainer.replay().len(), 203);

    let config = trainer.config();
    let mut later = Evaluator::new(&mut curriculum(), &config.eval, config.time_limit, 0).unwrap();
    assert!(!later.repeats_training_of(&trainer.policy().unwrap()).unwrap());
    // The finished run keeps its result, where a fresh task would give another.
    assert_eq!(reopened(&mut trainer, curriculum()).train().unwrap().mean_return, 100.0);
}

#[test]
fn a_resume_with_another_time_limit_is_not_taken_for_a_task_with_state() {
    let mut trainer = start(built_in("push"), "steps = 60");
    trainer.train().unwrap();
    let (mut checkpoint, mut config) = (checkpoint_of(&mut trainer), trainer.config().clone());
    config.time_limit = 30;
    checkpoint.reconfigure(config).unwrap();
    let mut resumed = Trainer::resume(built_in("push"), checkpoint, &cpu()).unwrap();
    assert_eq!((resumed.train().unwrap().mean_length, resumed.warnings()), (30.0, vec![]));
}

#[test]
fn a_task_of_which_only_one_can_exist_trains_and_evaluates() {
    let only_one = || {
        let made = AtomicU64::new(0);
        let make = move || match made.fetch_add(1, Relaxed) {
            0 => Ok(Box::new(Counter::new(7)) as _),
            _ => Err(EnvError::new("the port is taken")),
        };
        Task::fallible("robot", 2, make).unwrap()
    };
    let mut trainer = start(only_one(), "steps = 100\neval.every = 30");
    assert_eq!(trainer.train().unwrap().mean_return, 7.0);
    assert_eq!(trainer.warnings(), [Warning::SingleInstance("the port is taken".into())]);

    let mut trainer = start(only_one(), "steps = 100\neval.envs = 0");
    assert_eq!((trainer.train().unwrap().mean_return, trainer.warnings()), (7.0, vec![]));
    assert_names(
        Trainer::new(only_one(), tiny(&only_one(), "envs = 2"), &cpu()),
        "keep `envs` at 1",
    );
}

#[test]
fn both_rates_of_success_are_reported_and_either_can_stop_the_run() {
    let run = |at| {
        let touch =
            Counter { rule: |count, _, step| step.success = Some(count == 3), ..Counter::new(5) };
        let changes =
            format!("steps = 100\nuntil_success = 1\neval = {{ every = 50, success = '{at}' }}");
        let mut trainer = start(touch.task(), &changes);
        let result = trainer.train().unwrap();
        assert_eq!((result.success_rate, result.any_success_rate), (Some(0.0), Some(1.0)));
        (trainer.steps(), trainer.warnings())
    };
    assert_eq!(run("last"), (100, vec![Warning::SuccessNotHeld]));
    assert_eq!(run("any"), (50, vec![]));
}

#[test]
fn sampled_actions_can_be_evaluated_and_a_wide_gap_is_pointed_out() {
    // Only a change of mind earns anything, and nothing that is observed tells when.
    let blind = |count: usize, action: Action<'_>, step: &mut Step| {
        step.observation.state[0] = 0.0;
        step.reward = if action == Action::Discrete(count % 2) { 1.0 } else { 0.0 };
        step.terminated = step.reward == 0.0;
        step.success = Some(count >= 3);
    };
    let run = |stochastic| {
        let task =
            Counter { actions: ActionSpace::Discrete(2), rule: blind, ..Counter::new(9) }.task();
        let fixed = "temperature = { initial = 5, tuned = false }";
        let changes =
            format!("steps = 500\n{fixed}\neval = {{ episodes = 200, stochastic = {stochastic} }}");
        let mut trainer = start(task, &changes);
        trainer.train().unwrap()
    };
    let (likeliest, sampled) = (run(false), run(true));
    assert_eq!((likeliest.stochastic, likeliest.success_rate), (false, Some(0.0)));
    assert!(sampled.stochastic && sampled.success_rate > Some(0.15), "{sampled:?}");
    assert!(likeliest.falls_short_of(likeliest.mean_return, Some(0.5)));
    assert!(!sampled.falls_short_of(9.0, Some(1.0)));
}

#[test]
fn by_default_evaluation_takes_a_small_share_of_the_steps() {
    for limit in [20, 600, 35_000] {
        let taken = Arc::new(AtomicU64::new(0));
        let counting = taken.clone();
        let task = lasting(limit, move |_, _, _| {
            counting.fetch_add(1, Relaxed);
            Ok(())
        });
        let mut config = Config::for_spec(task.spec());
        config.apply_toml("steps = 200_000\nwarmup_steps = 200_000").unwrap();
        let (mut trainer, mut evaluations) = (Trainer::new(task, config, &cpu()).unwrap(), 0);
        while !trainer.is_finished() {
            evaluations += trainer.step().unwrap().iter().count();
        }
        let share = taken.load(Relaxed) as f64 / 200_000.0 - 1.0;
        assert!(
            share < 0.2 && (evaluations >= 10 || limit > 600),
            "{limit}: {share}, {evaluations}"
        );
    }
}

#[test]
fn a_short_look_that_would_end_the_run_is_confirmed_in_full() {
    let always = Counter { rule: |_, _, step| step.success = Some(true), ..Counter::new(100) };
    let first_look = |changes: &str| {
        let automatic = "warmup_steps = 9000\neval = { every = 'auto', episodes = 'auto' }";
        let mut trainer = start(always.clone().task(), &format!("{automatic}\n{changes}"));
        std::iter::repeat_with(|| trainer.step().unwrap()).flatten().next().unwrap().episodes
    };
    assert_eq!((first_look(""), first_look("until_success = 0.9")), (6, 20));
}

#[test]
fn an_interrupted_evaluation_is_made_after_the_resume() {
    let (interrupt, changes) = (Interrupt::default(), "steps = 40\neval.episodes = 10");
    let (mut whole, mut stopped) =
        (start(built_in("push"), changes), start(built_in("push"), changes));
    stopped.set_interrupt(interrupt.clone());
    step_to(&mut stopped, 39);
    interrupt.raise();
    assert_eq!(
        (stopped.step().unwrap(), stopped.steps(), stopped.is_finished()),
        (None, 40, false)
    );

    let mut resumed = reopened(&mut stopped, built_in("push"));
    assert_eq!(resumed.train().unwrap(), whole.train().unwrap());
    assert!(checkpoint_bytes(&mut resumed) == checkpoint_bytes(&mut whole));
}

#[test]
fn a_run_goes_on_past_episodes_that_always_fail() {
    let flaky = || {
        lasting(10, |_, seed, step| {
            let fails = seed % 5 == 0 && step.observation.state == [4.0];
            (!fails).ok_or_else(|| EnvError::new("the solver failed"))
        })
    };
    let (mut trainer, mut failures) =
        (start(flaky(), "steps = 300\neval = { every = 100, episodes = 10 }"), Vec::new());
    while let Err(error) = trainer.train() {
        assert!(error.is_from_task() && failures.len() < 200, "{error}");
        failures.push(trainer.is_evaluation_due());
        trainer = reopened(&mut trainer, flaky());
    }
    assert!(failures.contains(&true) && failures.contains(&false), "{failures:?}");
    assert_eq!(trainer.steps(), 300);
}
