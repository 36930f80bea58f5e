use std::{mem, path::Path, sync::Arc};

use burn::tensor::Device;
use maxent_core::{Demonstration, Density, EnvError, EnvSpec, Rng, Stream};
use maxent_density::MixtureDensity;
use maxent_nets::{AnyNetwork, Network, Policy};
use maxent_replay::{Mep, MepPer, Per, Replay, Selector, Uniform};

use crate::{
    Agent, Change, Checkpoint, Config, Learner, NetworkShape, Networks, ReplayKind, Task,
    TrainError, Trainer, algorithms,
    experience::Experience,
    learner::Runner,
    memory,
    trainer::{Progress, Unsaved},
};

type MakeNetwork = Box<dyn FnOnce(NetworkShape, &Device) -> AnyNetwork>;
type MakeAgent = Box<dyn FnOnce(&Config, &EnvSpec, Networks, &Device) -> Box<dyn Agent>>;

/// Swaps parts of a [`Trainer`] for your own. To resume such a run, give the same parts again.
pub struct TrainerBuilder {
    task: Task,
    device: Device,
    agent: MakeAgent,
    policy: Option<MakeNetwork>,
    critics: Option<MakeNetwork>,
    density: Option<Arc<dyn Density>>,
    selector: Option<Box<dyn Selector>>,
    demonstrations: Vec<Demonstration>,
    capture: bool,
}

impl Trainer {
    /// Starts a run with the built-in networks and replay.
    pub fn new(task: Task, config: Config, device: &Device) -> Result<Self, TrainError> {
        Self::builder(task, device).start(config)
    }

    /// Goes on with a run that [`new`](Self::new) started, on any device.
    pub fn resume(task: Task, checkpoint: Checkpoint, device: &Device) -> Result<Self, TrainError> {
        Self::builder(task, device).resume(checkpoint)
    }

    /// Starts or resumes a run with networks, a density or a selector of your own.
    pub fn builder(task: Task, device: &Device) -> TrainerBuilder {
        TrainerBuilder::new(task, device)
    }
}

impl TrainerBuilder {
    fn new(task: Task, device: &Device) -> Self {
        let device = device.clone().without_autodiff();
        Self {
            task,
            device,
            agent: Box::new(algorithms::built_in),
            policy: None,
            critics: None,
            density: None,
            selector: None,
            demonstrations: Vec::new(),
            capture: true,
        }
    }

    /// Learns by the agent that `make` builds. It is given the networks that the config's `algo`
    /// would have.
    pub fn agent<A: Agent + 'static>(
        mut self,
        make: impl FnOnce(&Config, &EnvSpec, Networks, &Device) -> A + 'static,
    ) -> Self {
        self.agent = Box::new(|config, spec, networks, device| {
            Box::new(make(config, spec, networks, device))
        });
        self
    }

    /// Uses the module that `make` builds as the policy. It has one member.
    pub fn policy<N: Network>(
        mut self,
        make: impl FnOnce(NetworkShape, &Device) -> N + 'static,
    ) -> Self {
        self.policy = Some(erased(make));
        self
    }

    /// Uses the module that `make` builds as the critics. A `Vec` of two modules makes twins.
    pub fn critics<N: Network>(
        mut self,
        make: impl FnOnce(NetworkShape, &Device) -> N + 'static,
    ) -> Self {
        self.critics = Some(erased(make));
        self
    }

    /// Lets MEP rank episodes by `density` in place of the Gaussian mixture.
    pub fn density(mut self, density: impl Density + 'static) -> Self {
        self.density = Some(Arc::new(density));
        self
    }

    /// Picks steps from replay with `selector`, whatever the config's `replay` says.
    pub fn selector(mut self, selector: impl Selector + 'static) -> Self {
        self.selector = Some(Box::new(selector));
        self
    }

    /// Replays these episodes beside a new run's own. Its checkpoints keep them, so a resume needs none.
    pub fn demonstrations(mut self, episodes: impl IntoIterator<Item = Demonstration>) -> Self {
        self.demonstrations.extend(episodes);
        self
    }

    /// Launches each GPU update kernel by kernel, in place of replaying a captured graph.
    pub fn without_capture(mut self) -> Self {
        self.capture = false;
        self
    }

    /// Starts a run.
    pub fn start(self, config: Config) -> Result<Trainer, TrainError> {
        self.start_after(config, |_| Ok(()))
    }

    /// `prepare` comes before the demonstrations, which add to the statistics that it may set.
    fn start_after(
        mut self,
        config: Config,
        prepare: impl FnOnce(&mut Trainer) -> Result<(), TrainError>,
    ) -> Result<Trainer, TrainError> {
        self.task.objection().map_or(Ok(()), |objection| Err(EnvError::new(objection)))?;
        let mut demonstrations = mem::take(&mut self.demonstrations);
        demonstrations.iter_mut().for_each(|one| self.task.put_in_order(one));
        let mut trainer = self.assemble(config)?;
        trainer.experience.start()?;
        prepare(&mut trainer)?;
        trainer.experience.add_demonstrations(demonstrations)?;
        Ok(trainer)
    }

    /// Starts a run from the networks of a trained one, in its task or in another with the same spaces.
    /// The trained policy acts in the warm-up, and the old steps are [inherited](Replay::inherit).
    pub fn start_from(
        mut self,
        trained: Checkpoint,
        config: Config,
    ) -> Result<Trainer, TrainError> {
        self.task.conform_to(trained.spec(), trained.layout())?;
        let changes = config.changes_from(trained.config());
        changes.iter().try_for_each(Change::check_on_inheriting).map_err(TrainError::Mismatch)?;
        self.start_after(config, |trainer| trained.hand_down(trainer))
    }

    /// Opens a policy that a run with these parts and `config` saved, and gives the task back, in the
    /// form that the policy needs.
    pub fn load_policy(
        self,
        path: impl AsRef<Path>,
        config: &Config,
    ) -> Result<(Policy, Task), TrainError> {
        let Self { mut task, device, policy, critics, .. } = self;
        let own = match NetworkShape::of_policy(config, task.spec()) {
            Some(shape) => policy.map(|make| make(shape, &device)),
            None => {
                critics.map(|make| make(NetworkShape::of_critics(config, task.spec()), &device))
            }
        };
        let policy = Policy::open(path, own, &device)?;
        task.conform_to(policy.spec(), policy.layout())?;
        Ok((policy, task))
    }

    /// Goes on from a checkpoint, with the settings that it holds.
    pub fn resume(mut self, checkpoint: Checkpoint) -> Result<Trainer, TrainError> {
        if self.task.options() != checkpoint.options() {
            return Err(TrainError::Mismatch(format!(
                "the task has the options {:?}, and had {:?}; to go on in a changed task, use `start_from`",
                self.task.options(),
                checkpoint.options()
            )));
        }
        self.task.conform_to(checkpoint.spec(), checkpoint.layout())?;
        let mut trainer = self.assemble(checkpoint.config().clone())?;
        checkpoint.restore(&mut trainer)?;
        Ok(trainer)
    }

    /// A trainer whose environments have not been reset.
    fn assemble(self, mut config: Config) -> Result<Trainer, TrainError> {
        let Self { mut task, device, agent, policy, critics, density, selector, capture, .. } =
            self;
        config.check(task.spec())?;
        config.precision = config.precision_on(&device);
        task.set_time_limit(config.time_limit);
        let (spec, memory) = (task.spec().clone(), memory::available());
        memory::check_within(&config, &spec, None, memory)?;

        let mut networks = Networks::dense(&config, &spec, &device);
        if let Some(make) = policy {
            let shape = NetworkShape::of_policy(&config, &spec);
            let unused =
                || TrainError::Mismatch("soft-q acts on its critics, and takes no policy".into());
            networks.policy = Some(make(shape.ok_or_else(unused)?, &device));
        }
        if let Some(make) = critics {
            networks.critics = make(NetworkShape::of_critics(&config, &spec), &device);
        }
        let learner = Learner::with_agent(&config, &spec, networks, &device, agent)?;
        let runner = Runner::new(learner, device.clone(), capture);
        let replay =
            Replay::new(config.replay_config(), &spec, select(&config, selector, density)?)?;
        let experience = Experience::new(task.envs(config.envs)?, replay, &spec, &config)?;
        let progress = Progress::new(Rng::stream(config.seed, Stream::Learner, 0));
        Ok(Trainer {
            task,
            config,
            device,
            runner,
            experience,
            progress,
            unsaved: Unsaved::new(memory),
        })
    }
}

fn erased<N: Network>(make: impl FnOnce(NetworkShape, &Device) -> N + 'static) -> MakeNetwork {
    Box::new(|shape, device| AnyNetwork::new(make(shape, device)))
}

fn select(
    config: &Config,
    selector: Option<Box<dyn Selector>>,
    density: Option<Arc<dyn Density>>,
) -> Result<Box<dyn Selector>, TrainError> {
    let uses_mep = selector.is_none() && config.replay.uses_mep();
    if density.is_some() && !uses_mep {
        let unused = "a density is used only where `replay` is \"mep\" or \"mep-per\"";
        return Err(TrainError::Mismatch(unused.into()));
    }
    let mep = || -> Result<_, TrainError> {
        let density = match density {
            Some(density) => density,
            None => Arc::new(MixtureDensity::new(config.density.clone())?),
        };
        Ok(Mep::new(config.mep.clone(), density, Rng::stream(config.seed, Stream::Density, 0))?)
    };
    let per = || Per::new(config.per.clone());
    Ok(match (selector, config.replay) {
        (Some(selector), _) => selector,
        (None, ReplayKind::Uniform) => Box::new(Uniform::new()),
        (None, ReplayKind::Mep) => Box::new(mep()?),
        (None, ReplayKind::Per) => Box::new(per()?),
        (None, ReplayKind::MepPer) => Box::new(MepPer::new(mep()?, per()?)),
    })
}
