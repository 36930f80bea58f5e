//! Learners reach known answers.

#[path = "../../examples/exact_to_learned/compare.rs"]
mod compare;

use std::sync::Arc;

use maxent::{
    Action, ActionSpace, Decision, Env, EnvError, EnvSpec, GoalOutcome, GoalQuery, GoalRule,
    Observation, Rng, Step, Trainer, envs::MultiGoal, nets::download, tabular::Mdp,
};

use crate::support::*;

#[test]
fn discrete_learners_reach_the_exact_soft_solution() {
    let mdp = Arc::new(Mdp::random(6, 3, 2, &mut Rng::new(1)).unwrap());
    let distributions = include_str!("../../examples/exact_to_learned/distributions.toml");
    for (algo, critics) in
        [("soft-q", ""), ("sac", ""), ("soft-q", distributions), ("sac", distributions)]
    {
        let quick = format!(
            "{critics}\nsteps = 200_000\nupdates_per_step = 0.02\nbatch = 512\ngamma = 0.7"
        );
        let gap =
            compare::compare(&mdp, &format!("algo = '{algo}'\ntemperature.initial = 0.5\n{quick}"))
                .unwrap();
        assert!(gap.q < 0.02 && gap.policy < 0.05, "{algo}, {critics}: {gap:?}");
    }
}

/// One step that pays −8 (a − 0.2)². The soft optimum is ∝ exp(reward / α): a Gaussian around 0.2
/// with variance α / 16, of which the bounds cut off next to nothing.
fn one_step_task() -> maxent::Task {
    let rule = |_, action: Action<'_>, step: &mut Step| {
        step.reward = -8.0 * (action.continuous(1).unwrap()[0] - 0.2).powi(2);
        step.terminated = true;
    };
    Counter { rule, ..Counter::new(1) }.task()
}

fn mean_and_deviation(trainer: &Trainer) -> [f32; 2] {
    let (policy, mut rng) = (trainer.policy().unwrap(), Rng::new(0));
    let mut draw = |_| match policy.sample(&Observation::plain([0.0]), &mut rng).unwrap() {
        Decision::Continuous(action) => action[0],
        _ => unreachable!(),
    };
    let actions: Vec<f32> = (0..10_000).map(&mut draw).collect();
    let mean = actions.iter().sum::<f32>() / 1e4;
    [mean, (actions.iter().map(|action| (action - mean).powi(2)).sum::<f32>() / 1e4).sqrt()]
}

#[test]
fn continuous_sac_finds_the_soft_optimum_with_its_spread() {
    for (alpha, learner) in [(0.1_f32, ""), (0.4, ""), (0.4, &*MODERN.replace("11", "101"))] {
        let changes = format!(
            "{learner}\nsteps = 4000\nhidden = [32, 32]\nbatch = 256\ntemperature = {{ initial = {alpha}, tuned = false }}"
        );
        let mut trainer = start(one_step_task(), &changes);
        trainer.train().unwrap();
        let [mean, deviation] = mean_and_deviation(&trainer);
        assert!((mean - 0.2).abs() < 0.02, "α = {alpha}: mean {mean}");
        assert!(
            (deviation / (alpha / 16.0).sqrt() - 1.0).abs() < 0.1,
            "α = {alpha}: deviation {deviation}"
        );
    }
}

#[test]
fn alpha_settles_where_the_entropy_meets_its_target_or_at_its_floor() {
    let rule = |_, action: Action<'_>, step: &mut Step| {
        (step.reward, step.terminated) = (matches!(action, Action::Discrete(1)).into(), true);
    };
    let settled = |floor: f32| {
        let task = Counter { actions: ActionSpace::Discrete(2), rule, ..Counter::new(1) }.task();
        // The entropy of a softmax over rewards of 0 and 1, at α = 1.
        let temperature = format!("temperature = {{ target_entropy = 0.5822, floor = {floor} }}");
        let mut trainer = start(task, &format!("steps = 4000\nlr = 0.01\n{temperature}"));
        trainer.train().unwrap();
        trainer.learner().temperature()
    };
    assert_close(&[settled(0.0), settled(2.0)], &[1.0, 2.0], 0.02, "α");
}

#[test]
fn a_tuned_temperature_does_not_pay_for_staying_alive() {
    // Of three actions one goes on, one ends the episode, and one ends it with a prize.
    let rule = |_, action: Action<'_>, step: &mut Step| {
        step.reward = matches!(action, Action::Discrete(2)).into();
        step.terminated = !matches!(action, Action::Discrete(0));
    };
    for centred in [true, false] {
        let task = Counter { actions: ActionSpace::Discrete(3), rule, ..Counter::new(9) }.task();
        let changes = "steps = 6000\nlr = 3e-3\nbatch = 64\ngamma = 0.5\ntemperature.centred";
        let mut trainer = start(task, &format!("{changes} = {centred}"));
        trainer.train().unwrap();
        let features = trainer.policy().unwrap().scaling().features(&[0.0], &cpu());
        let q = download(trainer.learner().critics().forward(features).mean_dim(0));
        let alpha = trainer.learner().temperature();
        let soft_value = alpha * q.iter().map(|q| (q / alpha).exp()).sum::<f32>().ln();
        let owed = alpha * trainer.config().temperature.target_entropy as f32;
        assert!(owed > 0.1, "{owed}");
        let going_on = 0.5 * (soft_value - f32::from(centred) * owed);
        assert_close(&q, &[going_on, 0.0, 1.0], 0.02, centred);
    }
}

#[test]
fn the_policy_that_is_kept_follows_the_one_that_trains_and_does_not_change_it() {
    let [mut latest, mut averaged] =
        ["policy_tau = 1", "policy_tau = 0.25"].map(|tau| start(built_in("pendulum"), tau));
    let kept = |trainer: &Trainer| weights(trainer.policy().unwrap().network());
    let mut expected = kept(&latest);
    while latest.steps() < 80 {
        latest.step().unwrap();
        expected
            .iter_mut()
            .zip(kept(&latest))
            .for_each(|(mean, new)| *mean += 0.25 * (new - *mean));
    }
    step_to(&mut averaged, 80);
    assert_ne!(kept(&averaged), kept(&latest));
    assert_close(&kept(&averaged), &expected, 1e-6, "weights");
}

#[test]
fn ddpg_finds_the_best_action() {
    let mut trainer =
        start(one_step_task(), "algo = 'ddpg'\nsteps = 3000\nhidden = [32, 32]\nbatch = 128");
    trainer.train().unwrap();
    let output = download(trainer.policy().unwrap().outputs(&[0.0]).unwrap().tanh());
    assert_close(&output, &[0.2], 0.06, "action");
}

#[test]
fn hindsight_solves_bit_flipping_where_plain_replay_fails() {
    let success = |strategy: &str| {
        let changes = format!(
            "steps = 10_000\nhidden = [128]\nbatch = 64\nalgo = 'soft-q'\nreplay = 'uniform'\neval.episodes = 100\nher.strategy = '{strategy}'"
        );
        start(built_in("bit-flip-12"), &changes).train().unwrap().success_rate.unwrap()
    };
    let (with, without) = (success("future"), success("none"));
    assert!(with > 0.9 && without < 0.1, "{with} with hindsight, {without} without");
}

/// How often each goal is reached in 200 episodes of a policy trained on the preset.
fn goal_visits(seed: u64) -> [usize; 4] {
    let mut task = built_in("multi-goal");
    let (mut env, mut config) = (task.envs(1).unwrap().remove(0), maxent::preset(&task));
    config.seed = seed;
    let mut trainer = Trainer::new(task, config, &cpu()).unwrap();
    trainer.train().unwrap();

    let (policy, mut rng, mut visits) = (trainer.policy().unwrap(), Rng::new(0), [0; 4]);
    for episode in 0..200 {
        let mut step = Step { observation: env.reset(episode).unwrap(), ..Step::default() };
        while !step.ends_episode() {
            step = env.step(policy.sample(&step.observation, &mut rng).unwrap().action()).unwrap();
        }
        MultiGoal::goal_at(&step.observation.state).into_iter().for_each(|goal| visits[goal] += 1);
    }
    visits
}

#[test]
fn one_soft_policy_visits_all_four_goals() {
    let visits = [0, 1, 2, 3, 4].map(goal_visits);
    println!("{visits:?}");
    let spread = visits.iter().filter(|goals| goals.iter().all(|&count| count >= 10));
    assert!(spread.count() >= 4, "{visits:?}");
}

/// A point on a line, paid 1 once, on reaching its goal, which ends the episode.
#[derive(Default)]
struct FinalReward {
    position: f32,
    goal: f32,
}

impl GoalRule for FinalReward {
    fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
        let terminated = (query.achieved_goal[0] - query.desired_goal[0]).abs() < 0.05;
        Ok(GoalOutcome { reward: terminated.into(), terminated })
    }
}

impl Env for FinalReward {
    fn spec(&self) -> EnvSpec {
        EnvSpec {
            state_dim: 0,
            goal_dim: 1,
            actions: ActionSpace::unit_box(4),
            max_steps: Some(80),
        }
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        *self = Self { position: 0.0, goal: Rng::new(seed).between(-1.0, 1.0) as f32 };
        Ok(Observation::with_goals([], [0.0], [self.goal]))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        self.position += 0.1 * action.continuous(4)?[0];
        let (achieved_goal, desired_goal) = (&[self.position], &[self.goal]);
        let GoalOutcome { reward, terminated } =
            self.judge(GoalQuery { achieved_goal, desired_goal, info: &[] })?;
        let observation = Observation::with_goals([], achieved_goal, desired_goal);
        Ok(Step { observation, reward, terminated, success: Some(terminated), ..Step::default() })
    }

    fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        Some(self)
    }
}

#[test]
fn the_entropy_of_staying_alive_does_not_outweigh_a_final_reward() {
    let success = |changes: &str| {
        let task = maxent::Task::new("final reward", FinalReward::default).unwrap();
        let changes =
            format!("steps = 8000\nhidden = [32, 32]\nbatch = 64\neval.episodes = 50\n{changes}");
        start(task, &changes).train().unwrap().success_rate.unwrap()
    };
    let (default, fixed_floor) = (success(""), success("temperature.floor = 0.02"));
    assert!(
        default > 0.9 && fixed_floor < 0.5,
        "{default} by default, {fixed_floor} with a fixed floor"
    );
}
