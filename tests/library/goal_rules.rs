//! Relabelled steps are as real ones would have been, or the run stops early.

use maxent::{
    Action, ActionSpace, Env, EnvError, EnvSpec, GoalOutcome, GoalQuery, GoalRule, Observation,
    Rng, Step, Task, check_env,
    core::Episode,
    replay::{Batch, HerConfig, Replay, ReplayConfig, Uniform},
};

use crate::support::*;

/// A point on a line, with hooks for the ways in which a step and a rule can differ.
#[derive(Clone)]
struct Walker {
    position: f32,
    goal: f32,
    push: f32,
    steps: usize,
    /// Goals lie this far from the start, and up to 1 further.
    nearest_goal: f32,
    rule: fn(&Self, GoalQuery<'_>) -> f32,
    after_step: fn(&Self, &mut Step),
    knows_terminations: bool,
}

fn sparse(_: &Walker, query: GoalQuery<'_>) -> f32 {
    -f32::from((query.achieved_goal[0] - query.desired_goal[0]).abs() > 0.1)
}

fn dense(_: &Walker, query: GoalQuery<'_>) -> f32 {
    -(query.achieved_goal[0] - query.desired_goal[0]).abs()
}

fn walker(after_step: fn(&Walker, &mut Step)) -> Walker {
    let (position, goal, push, nearest_goal) = (0.0, 0.0, 0.0, 0.2);
    Walker {
        position,
        goal,
        push,
        steps: 0,
        nearest_goal,
        rule: sparse,
        after_step,
        knows_terminations: true,
    }
}

impl Walker {
    fn distance(&self) -> f32 {
        (self.position - self.goal).abs()
    }

    fn task(self) -> Task {
        Task::new("walker", move || self.clone()).unwrap()
    }
}

impl GoalRule for Walker {
    fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
        Ok(GoalOutcome { reward: (self.rule)(self, query), terminated: false })
    }

    fn knows_terminations(&self) -> bool {
        self.knows_terminations
    }
}

impl Env for Walker {
    fn spec(&self) -> EnvSpec {
        EnvSpec {
            state_dim: 0,
            goal_dim: 1,
            actions: ActionSpace::unit_box(1),
            max_steps: Some(20),
        }
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        let lot = Rng::new(seed).between(-1.0, 1.0) as f32;
        (self.position, self.goal, self.steps) = (0.0, lot + self.nearest_goal.copysign(lot), 0);
        Ok(Observation::with_goals([], [0.0], [self.goal]))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        self.push = action.continuous(1)?[0];
        (self.position, self.steps) = (self.position + 0.25 * self.push, self.steps + 1);
        let (achieved_goal, desired_goal) = (&[self.position], &[self.goal]);
        let mut step = Step {
            observation: Observation::with_goals([], achieved_goal, desired_goal),
            reward: (self.rule)(self, GoalQuery { achieved_goal, desired_goal, info: &[] }),
            truncated: self.steps == 20,
            success: Some(self.distance() <= 0.1),
            ..Step::default()
        };
        (self.after_step)(self, &mut step);
        Ok(step)
    }

    fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        Some(self)
    }
}

/// Audits and stores 200 random episodes, and relabels a large batch of their steps.
fn relabelled(mut env: Walker) -> Batch {
    let her = HerConfig { hindsight_share: 1.0, ..HerConfig::default() };
    let (spec, config) = (env.spec(), ReplayConfig { her, ..ReplayConfig::default() });
    let (mut replay, mut rng) =
        (Replay::new(config, &spec, Box::new(Uniform::new())).unwrap(), Rng::new(0));
    for seed in 0..200 {
        let (mut episode, mut successes) =
            (Episode::begin(&mut env, &spec, seed).unwrap(), Vec::new());
        loop {
            let step = episode.advance(&mut env, &spec, &[rng.between(-1.0, 1.0) as f32]).unwrap();
            successes.push(step.success);
            if step.ends_episode() {
                break;
            }
        }
        replay.audit(&mut episode, 0, &successes, &mut env).unwrap();
        replay.insert(episode).unwrap();
    }
    replay.sample(4000, Some(&mut env), &mut rng).unwrap()
}

/// Checks each sample against the reward and the ending for its action and whether it met its goal.
#[track_caller]
fn assert_relabels(env: Walker, expected: fn(f32, bool) -> (f32, bool)) {
    let batch = relabelled(env);
    for (row, &[position, goal]) in batch.next_inputs.as_chunks().0.iter().enumerate() {
        let (reward, ends) = expected(batch.actions[row], (position - goal).abs() <= 0.1);
        assert_close(&[batch.returns[row]], &[reward], 2e-4, row);
        assert_eq!(batch.discounts[row] == 0.0, ends, "row {row}");
    }
}

#[test]
fn a_crash_and_an_actions_cost_are_kept_under_any_goal() {
    let crash = walker(|env, step| {
        step.terminated = env.push > 0.95;
        step.reward -= 0.3 * env.push.powi(2) + 12.0 * f32::from(step.terminated);
    });
    assert_relabels(crash, |push, met| {
        (f32::from(met) - 1.0 - 0.3 * push * push - 12.0 * f32::from(push > 0.95), push > 0.95)
    });
}

#[test]
fn relabelled_successes_end_as_real_ones_do() {
    let ending = walker(|_, step| step.terminated = step.success == Some(true));
    let unreported = walker(|_, step| step.terminated = step.success.take() == Some(true));
    let never_reached = Walker { nearest_goal: 9.0, knows_terminations: false, ..ending.clone() };
    for env in [ending, unreported, never_reached] {
        assert_relabels(env, |_, met| (f32::from(met) - 1.0, met));
    }
    let going_on = Walker { knows_terminations: false, ..walker(|_, _| {}) };
    assert_relabels(going_on, |_, met| (f32::from(met) - 1.0, false));
}

#[test]
fn a_dense_reward_ends_within_the_distance_at_which_real_steps_do() {
    let ending = walker(|_, step| step.terminated = step.success == Some(true));
    let batch = relabelled(Walker { rule: dense, ..ending });
    for (reward, discount) in batch.returns.iter().zip(&batch.discounts) {
        assert!(if *discount == 0.0 { *reward >= -0.1 } else { *reward < -0.095 }, "{reward}");
    }
    let going_on =
        Walker { rule: dense, knows_terminations: false, nearest_goal: 9.0, ..walker(|_, _| {}) };
    assert!(!relabelled(going_on).discounts.contains(&0.0));
}

#[test]
fn a_rule_that_cannot_be_right_stops_the_run_early_with_both_values() {
    let tenfold = |_: &Walker, step: &mut Step| step.reward *= 10.0;
    let with_crashes = |env: &Walker, step: &mut Step| {
        step.reward = 10.0 * step.reward - 50.0 * f32::from(env.push > 0.9);
    };
    let own_goal = |env: &Walker, query: GoalQuery<'_>| {
        sparse(env, GoalQuery { desired_goal: &[env.goal], ..query })
    };
    let shrunk = |_: &Walker, step: &mut Step| step.observation.achieved_goal[0] /= 20.0;
    let progress = |env: &Walker, step: &mut Step| {
        step.reward += (env.position - 0.25 * env.push - env.goal).abs() - env.distance();
    };
    let depends = "depends on the goal";
    for (env, cause) in [
        (walker(tenfold), "paid -10 where the rule pays -1"),
        (walker(with_crashes), depends),
        (walker(shrunk), depends),
        (walker(|env, step| step.reward += 5.0 * f32::from(env.distance() <= 0.1)), depends),
        (walker(|env, step| step.reward = -env.distance()), depends),
        (walker(progress), depends),
        (Walker { rule: dense, ..walker(tenfold) }, depends),
        (Walker { rule: dense, ..walker(with_crashes) }, depends),
        (Walker { rule: own_goal, ..walker(|_, _| {}) }, "ignores the goal that it is given"),
        (
            Walker { rule: |env, query| sparse(env, query) - env.push.abs(), ..walker(|_, _| {}) },
            "live state",
        ),
    ] {
        assert_names(check_env(&mut env.clone()), cause);
        let mut trainer = start(env.clone().task(), "steps = 5000");
        assert_names(trainer.train(), cause);
        assert!(trainer.steps() <= 1020, "{cause}: {}", trainer.steps());
        start(env.task(), "steps = 1100\nher.strategy = 'none'").train().unwrap();
    }
}

#[test]
fn costs_that_know_nothing_of_the_goal_never_stop_a_run() {
    let costs: [fn(&Walker, &mut Step); 4] = [
        |_, step| step.reward += 1.0,
        |env, step| step.reward -= 2.0 * env.push.powi(2),
        |env, step| step.reward -= env.position.abs(),
        |env, step| step.reward -= 0.05 * env.steps as f32,
    ];
    for (cost, rule, seed) in
        costs.into_iter().flat_map(|cost| [(cost, sparse as _, 0), (cost, dense as _, 1)])
    {
        let changes = format!("seed = {seed}\nsteps = 4000\nwarmup_steps = 500\nbatch = 32");
        let mut trainer = start(Walker { rule, ..walker(cost) }.task(), &changes);
        trainer.train().unwrap();
        let episode = trainer.replay().episodes().next_back().unwrap();
        assert!((0..episode.len()).any(|t| episode.extra_reward(t) != 0.0));
    }
}
