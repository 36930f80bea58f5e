//! The ends of episodes, the units of actions, and evaluation.

use std::sync::atomic::{AtomicUsize, Ordering};

use maxent::{
    Action, ActionSpace, Rng, Task, Trainer,
    core::{Ending, Episode},
    nets::{InputScaling, download},
    replay::{Replay, ReplayConfig, Selection, Selector, Store, Uniform},
    train::{Learner, Networks, TensorBatch},
};

use crate::support::*;

/// Counters whose limits are `limits` in turn, in the order that the task hands them out.
fn counters(limits: [usize; 2]) -> Task {
    let made = AtomicUsize::new(0);
    let make =
        move || Ok(Box::new(Counter::new(limits[made.fetch_add(1, Ordering::Relaxed) % 2])) as _);
    Task::fallible("counters", 1, make).unwrap()
}

/// The soft Q-learning targets of the first step of `counter`'s episodes, where every action has
/// the value `q`, at γ = 0.9 and α = 1.
fn first_target(counter: Counter, q: f32, n_step: usize) -> f32 {
    let changes = format!(
        "algo = 'soft-q'\nhidden = []\ngamma = 0.9\nn_step = {n_step}\ntemperature = {{ initial = 1, tuned = false }}\nvalue_units = 'task'\natoms = 1"
    );
    let mut trainer =
        start(Counter { actions: ActionSpace::Discrete(2), ..counter }.task(), &changes);
    step_to(&mut trainer, 10);
    let (config, spec) = (trainer.config(), trainer.task().spec());

    let replay_config = ReplayConfig { gamma: 0.9, n_step, ..ReplayConfig::default() };
    let mut replay = Replay::new(replay_config, spec, Box::new(Uniform::new())).unwrap();
    replay.insert(trainer.replay().episodes().next().unwrap().clone()).unwrap();
    let batch = replay.sample(64, None, &mut Rng::new(0)).unwrap();

    let critics = linear(2, 1, &[0.0, 0.0, q, q].repeat(2));
    let mut learner =
        Learner::new(config, spec, Networks { policy: None, critics }, &cpu()).unwrap();
    let scaling = InputScaling::identity(spec, false);
    let targets = download(
        learner.update(&TensorBatch::new(&batch, &scaling, &mut Rng::new(0), &cpu())).target,
    );
    targets[batch.inputs.iter().position(|&count| count == 0.0).unwrap()]
}

const LN_2: f32 = std::f32::consts::LN_2;

#[test]
fn only_termination_stops_the_bootstrap() {
    let terminate = |_, _: Action<'_>, step: &mut maxent::Step| step.terminated = true;
    let targets = [
        Counter::new(1),
        Counter { rule: terminate, ..Counter::new(5) },
        Counter { rule: terminate, ..Counter::new(1) },
    ]
    .map(|counter| first_target(counter, 10.0 - LN_2, 1));
    assert_close(&targets, &[10.0, 1.0, 1.0], 1e-5, "truncated, terminated, both");
}

#[test]
fn an_n_step_target_adds_the_entropy_on_its_way_and_stops_with_its_episode() {
    let pay_count =
        |count: usize, _: Action<'_>, step: &mut maxent::Step| step.reward = count as f32;
    let target = first_target(Counter { rule: pay_count, ..Counter::new(2) }, 10.0 - LN_2, 3);
    assert_close(&[target], &[2.8 + 0.9 * LN_2 + 0.81 * 10.0], 1e-5, "target");
}

#[test]
fn no_reset_is_stored_as_a_step() {
    let mut trainer = start(counters([3, 2]), "envs = 2\ntime_limit = 3");
    step_to(&mut trainer, 12);
    let mut lengths: Vec<_> = trainer.replay().episodes().map(|episode| episode.len()).collect();
    lengths.sort_unstable();
    assert_eq!(lengths, [2, 2, 2, 3, 3]);
    for episode in trainer.replay().episodes() {
        assert!((0..=episode.len()).all(|t| episode.state(t) == [t as f32]));
    }

    let mut trainer = start(Counter::new(3).task(), "");
    step_to(&mut trainer, 6);
    assert_eq!(trainer.replay().len(), 6);
}

#[test]
fn the_time_limit_truncates_a_task_that_would_go_on() {
    let mut trainer = start(Counter::new(usize::MAX).task(), "time_limit = 4\nsteps = 8");
    assert_eq!(trainer.train().unwrap().mean_return, 4.0);
    assert_eq!(trainer.metrics().episodes_cut, 2);
    assert!(trainer.replay().episodes().all(|episode| episode.ending() == Ending::Truncated));
}

#[test]
fn the_scale_of_actions_reaches_neither_replay_nor_the_entropy() {
    let runs = [(-0.01, 0.01), (-1.0, 1.0), (-100.0, 100.0), (0.0, 10.0)].map(|(low, high)| {
        let actions = ActionSpace::bounded([low], [high]).unwrap();
        let mut trainer = start(Counter { actions, ..Counter::new(5) }.task(), "");
        step_to(&mut trainer, 40);
        (
            trainer.metrics().losses.unwrap(),
            trainer.replay().episodes().cloned().collect::<Vec<_>>(),
        )
    });
    assert!(runs.iter().all(|run| *run == runs[0]));
}

#[test]
fn the_task_gets_actions_in_its_own_units_from_the_first_step() {
    let actions = ActionSpace::bounded([0.0, -3.0], [10.0, 1.0]).unwrap();
    let pay_action = |_, action: Action<'_>, step: &mut maxent::Step| {
        step.reward = action.continuous(2).unwrap()[1]
    };
    let mut trainer = start(Counter { actions, rule: pay_action, ..Counter::new(40) }.task(), "");
    step_to(&mut trainer, 40);
    let episode = trainer.replay().episodes().next().unwrap();
    for t in 0..40 {
        assert_close(&[episode.reward(t)], &[-1.0 + 2.0 * episode.action(t)[1]], 1e-6, t);
    }
}

#[test]
fn targets_start_equal_to_critics_that_differ_from_each_other() {
    let trainer = start(built_in("pendulum"), "");
    let critics = weights(&trainer.learner().critics());
    assert_eq!(critics, weights(&trainer.learner().target_critics()));
    let (first, second) = critics.split_at(critics.len() / 2);
    assert_ne!(first, second);
}

#[test]
fn evaluation_gives_short_episodes_no_extra_weight() {
    let mut trainer =
        start(counters([10, 1]), "time_limit = 10\neval = { episodes = 4, envs = 2 }");
    assert_eq!(trainer.evaluate().unwrap().mean_return, 5.5);
}

#[test]
fn replayed_goals_come_from_the_whole_batch() {
    struct InOrder;
    impl Selector for InOrder {
        fn select(&mut self, store: &Store, count: usize, _: &mut Rng) -> Selection {
            (0..count).map(|index| store.pick(index * store.len() / count)).collect()
        }
    }
    let task = built_in("point-maze");
    let config = tiny(&task, "batch = 256\nwarmup_steps = 1000");
    let mut trainer = Trainer::builder(task, &cpu()).selector(InOrder).start(config).unwrap();
    step_to(&mut trainer, 1016);
    let goals = trainer.replayed_goals();
    let replayed = |episode: &&Episode| {
        (1..=episode.len()).any(|t| goals.chunks(2).any(|goal| goal == episode.achieved_goal(t)))
    };
    assert_eq!(
        trainer.replay().episodes().filter(replayed).count(),
        trainer.replay().episode_count()
    );
}
