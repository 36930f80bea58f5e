//! Learning on the defaults, with smaller networks, depends neither on units nor on a rare wild number.

use maxent::{
    Action, ActionSpace, Config, Decision, Env, EnvError, EnvSpec, GoalOutcome, GoalQuery,
    GoalRule, Observation, Rng, Step, Task, Trainer,
    core::Episode,
    nets::{InputScaling, download, upload},
    replay::Batch,
    train::{Learner, Networks, TensorBatch},
};

use crate::support::*;

/// Bring a point to 0 and keep it there. Each step costs the distance.
#[derive(Clone)]
struct Slider {
    reward: fn(f32) -> f32,
    reading: fn(f32, &mut Rng) -> f32,
    position: f32,
    rng: Rng,
}

impl Slider {
    fn plain() -> Self {
        Self { reward: |reward| reward, reading: |at, _| at, position: 0.0, rng: Rng::new(0) }
    }

    fn see(&mut self) -> Observation {
        Observation::plain([(self.reading)(self.position, &mut self.rng)])
    }

    /// The mean distance that is left after ten steps of a policy trained with `changes`.
    fn distance_left(mut self, changes: &str) -> f32 {
        let copy = self.clone();
        let task = Task::new("slider", move || copy.clone()).unwrap();
        let policy = trained(task, &format!("steps = 5000\n{changes}")).policy().unwrap();
        let distances = (0..50).map(|seed| {
            let mut observation = self.reset(seed).unwrap();
            for _ in 0..10 {
                let decision = policy.act(&observation).unwrap();
                observation = self.step(decision.action()).unwrap().observation;
            }
            self.position.abs()
        });
        distances.sum::<f32>() / 50.0
    }
}

impl Env for Slider {
    fn spec(&self) -> EnvSpec {
        EnvSpec {
            state_dim: 1,
            goal_dim: 0,
            actions: ActionSpace::unit_box(1),
            max_steps: Some(25),
        }
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        self.rng = Rng::new(seed);
        self.position = self.rng.between(-1.0, 1.0) as f32;
        Ok(self.see())
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        self.position = (self.position + 0.25 * action.continuous(1)?[0]).clamp(-2.0, 2.0);
        let reward = (self.reward)(-self.position.abs());
        Ok(Step { observation: self.see(), reward, ..Step::default() })
    }
}

fn trained(task: Task, changes: &str) -> Trainer {
    let mut config = Config::for_spec(task.spec());
    config.apply_toml("hidden = [64, 64]\nbatch = 128").unwrap();
    config.apply_toml(&format!("eval = {{ every = 0, episodes = 100 }}\n{changes}")).unwrap();
    let mut trainer = Trainer::new(task, config, &cpu()).unwrap();
    trainer.train().unwrap();
    trainer
}

#[test]
fn the_scale_and_the_offset_of_rewards_do_not_matter() {
    let rewards: [fn(f32) -> f32; 3] = [|r| r * 1e4, |r| r * 1e-4, |r| r + 100.0];
    for (index, reward) in rewards.into_iter().enumerate() {
        let left = Slider { reward, ..Slider::plain() }.distance_left("");
        assert!(left < 0.06, "rewards {index}: {left}");
    }
    let tiny = Slider { reward: rewards[1], ..Slider::plain() };
    assert!(tiny.distance_left("value_units = 'task'\natoms = 1") > 0.2);
}

#[test]
fn neither_a_tiny_unit_nor_a_wild_reading_hides_an_input() {
    let readings: [fn(f32, &mut Rng) -> f32; 2] =
        [|at, _| at * 1e-6, |at, rng| if rng.uniform() < 0.002 { 9999.0 } else { at }];
    for (index, reading) in readings.into_iter().enumerate() {
        let left = Slider { reading, ..Slider::plain() }.distance_left("");
        assert!(left < 0.06, "readings {index}: {left}");
    }
    let tiny = Slider { reading: readings[0], ..Slider::plain() };
    assert!(tiny.distance_left("robust_inputs = false") > 0.2);
}

/// Powers of two scale every number exactly, so nothing at all may change.
#[test]
fn other_units_give_the_same_weights_and_values_in_those_units() {
    const UNIT: f32 = 1024.0;
    for learner in [PLAIN, MODERN, "value_units = 'step'\natoms = 1\nclip_targets = true"] {
        let scaled = Slider { reward: |r| r * UNIT, reading: |at, _| at / UNIT, ..Slider::plain() };
        let [plain, scaled] = [Slider::plain(), scaled].map(|slider| {
            let mut trainer = start(Task::new("slider", move || slider.clone()).unwrap(), learner);
            step_to(&mut trainer, 100);
            (weights(&trainer.learner().policy_network()), trainer.metrics().losses.unwrap())
        });
        assert_eq!(plain.0, scaled.0, "{learner}");
        assert_eq!(plain.1.mean_q * f64::from(UNIT), scaled.1.mean_q);
        assert_eq!(plain.1.temperature.unwrap() * f64::from(UNIT), scaled.1.temperature.unwrap());
    }
}

#[test]
fn an_offset_keeps_its_meaning_where_episodes_can_end() {
    fn stay_or_leave<const PAY: i8>(_: usize, action: Action<'_>, step: &mut Step) {
        (step.reward, step.terminated) = (PAY.into(), matches!(action, Action::Discrete(1)));
    }
    for (rule, best) in
        [(stay_or_leave::<1> as fn(_, Action<'_>, &mut _), 0), (stay_or_leave::<-1>, 1)]
    {
        let task = Counter { actions: ActionSpace::Discrete(2), rule, ..Counter::new(20) }.task();
        let policy = trained(task, "steps = 3000").policy().unwrap();
        assert_eq!(policy.act(&Observation::plain([1.0])).unwrap(), Decision::Discrete(best));
    }
}

#[test]
fn a_fixed_temperature_stays_in_the_units_of_the_task() {
    let slider =
        || Task::new("slider", || Slider { reward: |r| r * 1e3, ..Slider::plain() }).unwrap();
    let mut fixed = start(slider(), "temperature = { initial = 7, tuned = false }");
    step_to(&mut fixed, 60);
    assert_eq!(reopened(&mut fixed, slider()).learner().temperature(), 7.0);

    let mut tuned = start(slider(), "");
    step_to(&mut tuned, 60);
    let (mut checkpoint, mut config) = (checkpoint_of(&mut tuned), tuned.config().clone());
    config.temperature.tuned = false;
    checkpoint.reconfigure(config).unwrap();
    let mut frozen = Trainer::resume(slider(), checkpoint, &cpu()).unwrap();
    step_to(&mut frozen, 90);
    assert_eq!(frozen.learner().temperature(), tuned.learner().temperature());
}

/// Steer a point on a line to its goal. One step in 1,000 costs 100, whatever the policy does.
struct Bumpy {
    at: f32,
    goal: f32,
    rng: Rng,
}

impl GoalRule for Bumpy {
    fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
        let missed = (query.achieved_goal[0] - query.desired_goal[0]).abs() > 0.03;
        Ok(GoalOutcome { reward: -f32::from(missed) - f32::from(query.info[0]), terminated: false })
    }
}

impl Env for Bumpy {
    fn spec(&self) -> EnvSpec {
        EnvSpec {
            state_dim: 0,
            goal_dim: 1,
            actions: ActionSpace::unit_box(1),
            max_steps: Some(30),
        }
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        self.rng = Rng::new(seed);
        (self.at, self.goal) = (0.0, self.rng.between(-1.0, 1.0) as f32);
        Ok(Observation::with_goals([], [self.at], [self.goal]))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        self.at += 0.2 * action.continuous(1)?[0];
        let info = vec![if self.rng.uniform() < 1e-3 { 100 } else { 0 }];
        let (achieved_goal, desired_goal) = (&[self.at], &[self.goal]);
        let reward = self.judge(GoalQuery { achieved_goal, desired_goal, info: &info })?.reward;
        let success = Some(reward + f32::from(info[0]) == 0.0);
        let observation = Observation::with_goals([], achieved_goal, desired_goal);
        Ok(Step { observation, reward, success, info, ..Step::default() })
    }

    fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        Some(self)
    }
}

#[test]
fn a_rare_cost_does_not_raise_the_floor_of_the_temperature() {
    for seed in 0..3 {
        let task = Task::new("bumpy", || Bumpy { at: 0.0, goal: 0.0, rng: Rng::new(0) }).unwrap();
        let mut trainer = trained(task, &format!("steps = 6000\nseed = {seed}"));
        let costly = |episode: &Episode| (0..episode.len()).any(|t| episode.reward(t) < -50.0);
        assert!(trainer.replay().episodes().any(costly));
        let (alpha, success) =
            (trainer.learner().temperature(), trainer.evaluate().unwrap().success_rate);
        assert!(alpha < 0.2 && success.unwrap() >= 0.9, "seed {seed}: α {alpha}, {success:?}");
    }
}

#[test]
fn a_clipped_target_keeps_the_cost_of_a_negative_entropy() {
    let task = Counter { rule: |_, _, step| step.reward = 0.0, ..Counter::new(5) }.task();
    let config = tiny(
        &task,
        &format!(
            "{PLAIN}\nhidden = []\ngamma = 0.5\nclip_targets = true\nvalue_units = 'task'\ntemperature = {{ initial = 1, tuned = false }}"
        ),
    );
    let target_with = |critics_give: f32| {
        let policy = linear(1, 1, &[0.0, 0.0, 0.0, -3.0]);
        let critics = linear(2, 2, &[0.0, 0.0, critics_give].repeat(2));
        let networks = Networks { policy: Some(policy), critics };
        let mut learner = Learner::new(&config, task.spec(), networks, &cpu()).unwrap();
        let batch = Batch {
            inputs: vec![0.0; 2],
            actions: vec![0.0; 2],
            returns: vec![0.0, 1.0],
            next_inputs: vec![0.0; 2],
            discounts: vec![0.5; 2],
            ..Default::default()
        };
        let scaling = InputScaling::identity(task.spec(), false);
        let mut batch = TensorBatch::new(&batch, &scaling, &mut Rng::new(0), &cpu());
        batch.next_noise = Some(upload(vec![0.0; 2], [2, 1], &cpu()));
        download(learner.update(&batch).target)[0]
    };
    // At its mean, a Gaussian with ln σ = −3 has this −ln π. The soft value without rewards is that
    // times γ / (1 − γ), which is 1.
    let entropy = 0.5 * std::f32::consts::TAU.ln() - 3.0;
    let targets = [entropy, -100.0, 100.0].map(target_with);
    assert_close(&targets, &[entropy, entropy, 2.0 + std::f32::consts::LN_2], 1e-5, "targets");
}
