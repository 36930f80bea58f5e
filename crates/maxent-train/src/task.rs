use std::{panic, thread};

use maxent_core::{ActionSpace, Env, EnvError, EnvSpec};

type MakeEnv = dyn Fn() -> Result<Box<dyn Env>, EnvError> + Send + Sync;

/// A named source of environments of one kind.
pub struct Task {
    name: String,
    spec: EnvSpec,
    make: Box<MakeEnv>,
    /// How many environments start side by side.
    wave: usize,
    ready: Vec<Box<dyn Env>>,
}

impl Task {
    /// A task whose environments `make` builds. It builds the first at once, to learn its spec.
    pub fn new<E: Env + 'static>(
        name: impl Into<String>,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) -> Result<Self, EnvError> {
        Self::fallible(name, 1, move || Ok(Box::new(make())))
    }

    /// Like [`new`](Self::new), for environments that can fail to start or are slow to. It starts
    /// `at_once` of them now and, if that is above 1, always starts them side by side.
    pub fn fallible(
        name: impl Into<String>,
        at_once: usize,
        make: impl Fn() -> Result<Box<dyn Env>, EnvError> + Send + Sync + 'static,
    ) -> Result<Self, EnvError> {
        // More at a time than there are cores would only run each into its start-up timeout.
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let wave = if at_once > 1 { cores } else { 1 };
        let ready = make_in_waves(&make, at_once.max(1), wave)?;
        let spec = ready[0].spec();
        if spec.input_dim() == 0 {
            return Err(EnvError::new("the environment's observations are empty"));
        }
        if spec.actions.dim() == 0 || matches!(spec.actions, ActionSpace::Discrete(0 | 1)) {
            return Err(EnvError::new("the environment offers no choice of actions"));
        }
        Ok(Self { name: name.into(), spec, make: Box::new(make), wave, ready })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its sizes and spaces.
    pub fn spec(&self) -> &EnvSpec {
        &self.spec
    }

    /// `count` environments that have not been used.
    pub fn envs(&mut self, count: usize) -> Result<Vec<Box<dyn Env>>, EnvError> {
        let mut envs: Vec<_> = self.ready.drain(..count.min(self.ready.len())).collect();
        envs.extend(make_in_waves(&*self.make, count - envs.len(), self.wave)?);

        if !envs.iter().all(|env| env.spec().same_spaces(&self.spec)) {
            return Err(EnvError::new("two environments of one task differ in their spaces"));
        }
        Ok(envs)
    }
}

fn make_in_waves(make: &MakeEnv, count: usize, wave: usize) -> Result<Vec<Box<dyn Env>>, EnvError> {
    let mut envs = Vec::new();
    while envs.len() < count {
        let made: Vec<_> = thread::scope(|scope| {
            let others = (1..wave.min(count - envs.len())).map(|_| scope.spawn(make));
            let others: Vec<_> = others.collect();
            let joined = others.into_iter().map(|other| other.join());
            let joined = joined.map(|env| env.unwrap_or_else(|cause| panic::resume_unwind(cause)));
            [make()].into_iter().chain(joined).collect()
        });
        for env in made {
            envs.push(env?);
        }
    }
    Ok(envs)
}
