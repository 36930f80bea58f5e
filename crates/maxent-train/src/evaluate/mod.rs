//! Judging a policy on copies of its task.

mod plan;
mod result;

use maxent_core::{Demonstration, Env, EnvError, EnvSpec, Frame, Layout, Shape};
use maxent_nets::Policy;
use plan::Moment;
pub(crate) use plan::{Aim, Plan, interval};
pub use result::Evaluation;
pub(crate) use result::Outcome;

use crate::{EvalConfig, Task, TrainError, task::places_in};

/// Copies are made alike, so a few speak for the rest.
const COPIES_TRIED: usize = 4;
const LONGEST_FILM: usize = 10_000;
/// Unless told otherwise, a video has up to so many episodes, and starts none after so many steps.
const USUAL_VIDEO: (usize, usize) = (4, 1000);

/// Runs a policy on a fixed list of seeded episodes, in copies of a task.
pub struct Evaluator {
    pub(crate) envs: Vec<Box<dyn Env>>,
    spec: EnvSpec,
    layout: Option<Layout>,
    pub(crate) plan: Plan,
}

impl Evaluator {
    /// An evaluator of the episodes that `config` asks for and `seed` picks, with this time limit.
    /// It makes do with as many copies of the task as will start.
    pub fn new(
        task: &mut Task,
        config: &EvalConfig,
        time_limit: usize,
        seed: u64,
    ) -> Result<Self, TrainError> {
        config.check()?;
        maxent_core::require(time_limit > 0, "time_limit", time_limit, "above 0")?;
        task.set_time_limit(time_limit);
        let (envs, failure) = task.envs_up_to(plan::copies_wanted(config, task.spec()))?;
        if let Some(cause) = failure
            && envs.is_empty()
        {
            return Err(cause.into());
        }
        let (spec, layout) = (task.spec().clone(), task.layout().cloned());
        Ok(Self { envs, plan: Plan::new(config, &spec, time_limit, seed), spec, layout })
    }

    /// Runs all the episodes.
    pub fn evaluate(&mut self, policy: &Policy) -> Result<Evaluation, TrainError> {
        self.check(policy)?;
        self.plan.evaluate(&mut self.envs, policy)
    }

    /// Like [`evaluate`](Self::evaluate), and also gives the episodes.
    pub fn demonstrate(
        &mut self,
        policy: &Policy,
    ) -> Result<(Evaluation, Vec<Demonstration>), TrainError> {
        self.check(policy)?;
        let mut episodes = Vec::new();
        let evaluation = self.plan.play(&mut self.envs, policy, |episode, _, moment| {
            match moment {
                Moment::Start(first) => episodes.push(Demonstration::start(first.clone())),
                Moment::Step(action, step) => episodes[episode].push(action, step.clone()),
            }
            Ok(())
        })?;
        // Our own time limit may have ended one that the task would have let go on.
        for (_, last) in episodes.iter_mut().filter_map(|episode| episode.steps.last_mut()) {
            last.truncated |= !last.terminated;
        }
        Ok((evaluation, episodes))
    }

    /// Whether the copies behave as the task did when `policy` was taken, as far as it can say.
    /// If not, they lack some state that training built up, and results here are for a fresh task.
    pub fn repeats_training_of(&mut self, policy: &Policy) -> Result<bool, TrainError> {
        self.check(policy)?;
        let mut copies = self.envs.iter_mut().take(COPIES_TRIED);
        Ok(policy.origin().is_none_or(|origin| {
            copies.all(|env| {
                origin.witness.is_repeated_by(&mut **env, &self.spec, &self.plan.interrupt)
            })
        }))
    }

    /// The task's drawings of the first `episodes` episodes, a frame for each observation; empty
    /// if the task draws nothing.
    pub fn film(
        &mut self,
        policy: &Policy,
        episodes: usize,
    ) -> Result<Vec<Vec<Vec<Shape>>>, TrainError> {
        self.check(policy)?;
        let mut films = Vec::new();
        if episodes > 0 && !self.envs[0].draw().is_empty() {
            self.plan.shortened(episodes, LONGEST_FILM).play(
                &mut self.envs,
                policy,
                |episode, env, _| {
                    films.resize(films.len().max(episode + 1), Vec::new());
                    films[episode].push(env.draw());
                    Ok(())
                },
            )?;
        }
        Ok(films)
    }

    /// Gives `show` a [rendered](Env::render) frame for each observation of the first `episodes`, or
    /// of a few if that is `None`, and says how those went.
    pub fn record(
        &mut self,
        policy: &Policy,
        episodes: Option<usize>,
        mut show: impl FnMut(Frame) -> Result<(), EnvError>,
    ) -> Result<Evaluation, TrainError> {
        self.check(policy)?;
        let (episodes, steps) =
            episodes.map_or(USUAL_VIDEO, |episodes| (episodes.max(1), usize::MAX));
        let plan = self.plan.shortened(episodes, LONGEST_FILM).stopping_after(steps);
        plan.play(&mut self.envs[..1], policy, |_, env, _| show(env.render()?))
    }

    fn check(&self, policy: &Policy) -> Result<(), TrainError> {
        let places =
            places_in((&self.spec, self.layout.as_ref()), (policy.spec(), policy.layout()))?;
        let reordered =
            "the task gives the policy's fields in another order; call `Task::conform_to` first";
        places.is_none().ok_or_else(|| TrainError::Mismatch(reordered.into()))
    }
}
