use maxent::{
    Action, ActionSpace, Backend, Checkpoint, Config, Device, Env, EnvError, EnvSpec, Observation,
    Rng, Step, Task, Trainer,
    nets::{AnyNetwork, DenseStack, StackLayout, download},
};

pub fn cpu() -> Device {
    Backend::Cpu.device().unwrap()
}

/// The adapter that `MAXENT_ADAPTER` names, or the best.
pub fn gpu() -> Device {
    maxent::Adapter::open(std::env::var("MAXENT_ADAPTER").ok().as_deref()).unwrap().0
}

/// The device of every backend that is compiled in.
pub fn devices() -> Vec<(Backend, Device)> {
    let compiled = [true, cfg!(feature = "ndarray"), cfg!(feature = "wgpu")];
    let backends = Backend::ALL.into_iter().zip(compiled).filter(|(_, compiled)| *compiled);
    let device =
        |backend: Backend| if backend == Backend::Wgpu { gpu() } else { backend.device().unwrap() };
    backends.map(|(backend, _)| (backend, device(backend))).collect()
}

/// The learner of goal tasks.
pub const PLAIN: &str = "layer_norm = true\nbatch_norm = false\npolicy_norm = false\n\
    unit_weights = false\natoms = 1\npolicy_every = 1\npolicy_tau = 1";
/// The learner of large tasks, with fewer atoms.
pub const MODERN: &str = "layer_norm = false\nbatch_norm = true\npolicy_norm = true\n\
    unit_weights = true\natoms = 11\npolicy_every = 2\nvalue_units = 'standard'";

/// Settings for a run of a fraction of a second, with `changes` in TOML.
pub fn tiny(task: &Task, changes: &str) -> Config {
    let mut config = Config::for_spec(task.spec());
    let small = "hidden = [16]\nbatch = 8\nwarmup_steps = 20\neval = { every = 0, episodes = 2 }";
    config.apply_toml(small).unwrap();
    config.apply_toml(changes).unwrap();
    config
}

pub fn start(task: Task, changes: &str) -> Trainer {
    let config = tiny(&task, changes);
    Trainer::new(task, config, &cpu()).unwrap()
}

pub fn built_in(name: &str) -> Task {
    maxent::task(name).unwrap()
}

/// A built-in task, or [`Locks`].
pub fn named(name: &str) -> Task {
    match name {
        "lock" => Locks::task(&[4]),
        "locks" => Locks::task(&[3, 3, 2]),
        _ => built_in(name),
    }
}

pub fn step_to(trainer: &mut Trainer, steps: u64) {
    while trainer.steps() < steps {
        trainer.step().unwrap();
    }
}

pub fn checkpoint_bytes(trainer: &mut Trainer) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    trainer.save(dir.path().join("saved")).unwrap();
    std::fs::read(dir.path().join("saved")).unwrap()
}

pub fn weights(network: &AnyNetwork) -> Vec<f32> {
    network.parameters().into_iter().flat_map(download).collect()
}

#[track_caller]
pub fn assert_close(
    actual: &[f32],
    expected: &[f32],
    tolerance: f32,
    what: impl std::fmt::Display,
) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "{what}[{index}]: {actual} for {expected}");
    }
}

/// Observes how many steps it has taken, and lets `rule` fill in each step from that and the action.
#[derive(Clone)]
pub struct Counter {
    pub actions: ActionSpace,
    pub limit: usize,
    pub rule: fn(usize, Action<'_>, &mut Step),
    pub count: usize,
}

impl Counter {
    /// Pays 1 a step, and is truncated at `limit`.
    pub fn new(limit: usize) -> Self {
        Self { actions: ActionSpace::unit_box(1), limit, rule: |_, _, _| {}, count: 0 }
    }

    pub fn task(self) -> Task {
        Task::new("counter", move || self.clone()).unwrap()
    }
}

impl Env for Counter {
    fn spec(&self) -> EnvSpec {
        EnvSpec {
            state_dim: 1,
            goal_dim: 0,
            actions: self.actions.clone(),
            max_steps: Some(self.limit),
        }
    }

    fn reset(&mut self, _: u64) -> Result<Observation, EnvError> {
        self.count = 0;
        Ok(Observation::plain([0.0]))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        self.count += 1;
        let observation = Observation::plain([self.count as f32]);
        let truncated = self.count == self.limit;
        let mut step = Step { observation, reward: 1.0, truncated, ..Step::default() };
        (self.rule)(self.count, action, &mut step);
        Ok(step)
    }
}

/// Parts whose choices are masked at random, all but the first of each. It fails if one is taken.
///
/// Each part pays 1 for the choice that follows the one before it, so no choice is good by itself.
/// The first part pays for the choice that the state names.
pub struct Locks {
    counts: Vec<usize>,
    rng: Rng,
    allowed: Vec<bool>,
    key: usize,
    steps: usize,
}

impl Locks {
    pub const STEPS: usize = 5;

    pub fn new(counts: &[usize]) -> Self {
        Self { counts: counts.into(), rng: Rng::new(0), allowed: Vec::new(), key: 0, steps: 0 }
    }

    pub fn task(counts: &[usize]) -> Task {
        let counts = counts.to_vec();
        Task::new("locks", move || Self::new(&counts)).unwrap()
    }

    /// The most that this step can pay.
    pub fn best_reward(&self) -> f32 {
        let all = (0..self.counts.iter().product()).map(|mut number: usize| {
            let digit = |count: &usize| {
                let digit = number % count;
                number /= count;
                digit
            };
            self.reward(&Vec::from_iter(self.counts.iter().map(digit)))
        });
        all.flatten().fold(0.0, f32::max)
    }

    fn reward(&self, choices: &[usize]) -> Option<f32> {
        let (mut wanted, mut reward) = (self.key, 0.0);
        for (part, &choice) in self.spec().actions.parts().zip(choices) {
            self.allowed[part.start + choice].then_some(())?;
            reward += f32::from(choice == wanted % part.len());
            wanted = choice + 1;
        }
        Some(reward)
    }

    fn deal(&mut self) -> Observation {
        let choices = self.counts.iter().flat_map(|&count| 0..count);
        self.allowed = choices.map(|choice| choice == 0 || self.rng.uniform() < 0.6).collect();
        self.key = self.rng.below(self.counts[0]);
        Observation::plain([self.key as f32]).with_mask(self.allowed.clone())
    }
}

impl Env for Locks {
    fn spec(&self) -> EnvSpec {
        let actions = ActionSpace::MultiDiscrete(self.counts.clone()).masked();
        EnvSpec {
            state_dim: 1 + actions.choices(),
            goal_dim: 0,
            actions,
            max_steps: Some(Self::STEPS),
        }
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        (self.rng, self.steps) = (Rng::new(seed), 0);
        Ok(self.deal())
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let choices = action.multi_discrete(&self.counts)?.iter().map(|&choice| choice as usize);
        let reward = self.reward(&Vec::from_iter(choices)).expect("no masked action is taken");
        self.steps += 1;
        let truncated = self.steps == Self::STEPS;
        Ok(Step { observation: self.deal(), reward, truncated, ..Step::default() })
    }

    fn episode_info(&mut self) -> Result<Vec<(String, f64)>, EnvError> {
        Ok(vec![("doors <b>".into(), self.steps as f64)])
    }
}

#[track_caller]
pub fn assert_names<T, E: ToString>(result: Result<T, E>, cause: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(cause), "`{message}` does not name `{cause}`");
}

pub fn reopened(trainer: &mut Trainer, task: Task) -> Trainer {
    Trainer::resume(task, checkpoint_of(trainer), &cpu()).unwrap()
}

pub fn checkpoint_of(trainer: &mut Trainer) -> Checkpoint {
    let dir = tempfile::tempdir().unwrap();
    trainer.save(dir.path().join("saved")).unwrap();
    Checkpoint::open(dir.path().join("saved")).unwrap()
}

pub fn fixture(name: &str) -> std::path::PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/fixtures", name].iter().collect()
}

/// Networks without a hidden layer: each member's matrix, then its bias.
pub fn linear(members: usize, inputs: usize, weights: &[f32]) -> AnyNetwork {
    let outputs = weights.len() / members / (inputs + 1);
    let layout = StackLayout { members, inputs, hidden: vec![], outputs, layer_norm: false };
    AnyNetwork::new(DenseStack::from_weights(layout, weights.into(), &cpu()))
}
