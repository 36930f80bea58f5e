use std::sync::{Arc, Mutex, MutexGuard, Weak};

use maxent_core::{
    Action, Env, EnvError, EnvSpec, Frame, GoalOutcome, GoalQuery, GoalRule, Layout, Observation,
    Step,
};

use crate::{
    GymConfig,
    protocol::{
        Description, Request, Traits, read_frame, read_observation, read_outcomes, read_step,
    },
    worker::Worker,
};

/// A Gymnasium environment in a worker process, which ends when its last environment is dropped
/// or this process ends.
///
/// An announced call starts at once, but in a shared worker it waits for
/// [`start_announced`](Env::start_announced). Goals may be judged before its result is collected,
/// and a reset abandons it, but a step other than the announced call is an error.
#[derive(Debug)]
pub struct GymEnv {
    worker: Arc<Mutex<Worker>>,
    slot: u8,
    spec: EnvSpec,
    traits: Traits,
    announced: Option<Announced>,
    /// Whether an `info` of this episode has held a number.
    has_numbers: bool,
}

#[derive(Debug)]
struct Announced {
    request: Request,
    /// Its reply, if that had to be read to make way for another request.
    reply: Option<Result<Vec<u8>, EnvError>>,
}

impl GymEnv {
    /// Starts the environment `id`, which is `ID` or `module:ID`, in a worker of its own.
    ///
    /// The module, which may lie in the working directory, is imported first so that it can register
    /// the id. The ids of Gymnasium-Robotics need no module.
    pub fn spawn(id: &str, config: &GymConfig) -> Result<Self, EnvError> {
        Self::open(Arc::new(Mutex::new(Worker::start(id, config)?)), 0)
    }

    pub(crate) fn open(worker: Arc<Mutex<Worker>>, slot: u8) -> Result<Self, EnvError> {
        let request = lock(&worker).opening();
        let description: Description = lock(&worker).build(slot, &request)?;
        let parts = description.into_parts();
        let (spec, traits) = parts.map_err(|cause| lock(&worker).error(&request, cause))?;
        Ok(Self { worker, slot, spec, traits, announced: None, has_numbers: false })
    }

    pub(crate) fn shareable_worker(&self) -> Option<Weak<Mutex<Worker>>> {
        self.traits.shareable.then(|| Arc::downgrade(&self.worker))
    }

    /// Sends `request`, unless it is the one already announced.
    fn announce(&mut self, request: Request) -> Result<(), EnvError> {
        match &self.announced {
            Some(announced) if announced.request == request => Ok(()),
            Some(announced) => {
                let cause = format!("another {} was announced first", announced.request.aim);
                Err(lock(&self.worker).error(&request, cause))
            }
            None => {
                lock(&self.worker).queue(self.slot, &request)?;
                self.announced = Some(Announced { request, reply: None });
                if Arc::strong_count(&self.worker) == 1 { self.start_announced() } else { Ok(()) }
            }
        }
    }

    /// Waits for the announced call, and reads its reply.
    fn collect<T>(&mut self, read: fn(&[u8], &EnvSpec) -> Option<T>) -> Result<T, EnvError> {
        let Announced { request, reply } = self.announced.take().expect("a call was announced");
        let reply = reply.unwrap_or_else(|| lock(&self.worker).receive(self.slot, &request))?;
        read(&reply, &self.spec).ok_or_else(|| lock(&self.worker).garbled(&request))
    }
}

fn lock(worker: &Mutex<Worker>) -> MutexGuard<'_, Worker> {
    worker.lock().expect("nothing panics with this lock")
}

impl Env for GymEnv {
    fn spec(&self) -> EnvSpec {
        self.spec.clone()
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        self.announce_reset(seed)?;
        self.collect(|reply, spec| Some(read_observation(reply, spec)?.0))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        self.announce_step(action)?;
        let step;
        (step, self.has_numbers) = self.collect(read_step)?;
        Ok(step)
    }

    fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        self.traits.has_rule.then_some(self)
    }

    fn layout(&self) -> Option<Layout> {
        Some(self.traits.layout.clone())
    }

    fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.announce(Request::time_limit(steps))?;
        let has_limit = self.collect(|reply, _| Some(reply == [1]))?;
        self.spec.max_steps = has_limit.then_some(steps);
        Ok(has_limit)
    }

    fn objection(&self) -> Option<String> {
        self.traits.objection.clone()
    }

    fn render(&mut self) -> Result<Frame, EnvError> {
        self.announce(Request::render())?;
        self.collect(|reply, _| read_frame(reply))
    }

    fn episode_info(&mut self) -> Result<Vec<(String, f64)>, EnvError> {
        if !self.has_numbers {
            return Ok(Vec::new());
        }
        self.announce(Request::numbers())?;
        self.collect(|reply, _| serde_json::from_slice(reply).ok())
    }

    fn announce_reset(&mut self, seed: u64) -> Result<(), EnvError> {
        let request = Request::reset(seed);
        if self.announced.as_ref().is_some_and(|announced| announced.request != request) {
            self.collect(|_, _| Some(()))?;
        }
        self.announce(request)
    }

    fn announce_step(&mut self, action: Action<'_>) -> Result<(), EnvError> {
        self.announce(Request::step(action, &self.spec.actions)?)
    }

    fn start_announced(&mut self) -> Result<(), EnvError> {
        let Some(Announced { request, .. }) = &self.announced else { return Ok(()) };
        lock(&self.worker).flush(request)
    }
}

impl GoalRule for GymEnv {
    fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
        Ok(self.judge_all(&[query])?[0])
    }

    fn knows_terminations(&self) -> bool {
        self.traits.knows_terminations
    }

    fn live_state(&self) -> Option<String> {
        self.traits.live_state.clone()
    }

    fn judge_all(&mut self, queries: &[GoalQuery<'_>]) -> Result<Vec<GoalOutcome>, EnvError> {
        if queries.is_empty() {
            return Ok(Vec::new());
        }
        let request = Request::judge(queries, self.spec.goal_dim)?;
        if let Some(Announced { request, reply }) = &mut self.announced {
            reply.get_or_insert_with(|| lock(&self.worker).receive(self.slot, request));
        }
        let reply = lock(&self.worker).call(self.slot, &request)?;
        let outcomes = read_outcomes(&reply, queries.len())
            .ok_or_else(|| lock(&self.worker).garbled(&request))?;
        match outcomes.iter().zip(queries).find(|(outcome, _)| !outcome.reward.is_finite()) {
            None => Ok(outcomes),
            Some((outcome, query)) => Err(lock(&self.worker).error(
                &request,
                format_args!(
                    "compute_reward gave {} for the achieved goal {:?} and the desired goal {:?}",
                    outcome.reward, query.achieved_goal, query.desired_goal
                ),
            )),
        }
    }
}
