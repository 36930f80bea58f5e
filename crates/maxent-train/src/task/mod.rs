mod reordered;

use std::{panic, thread};

use maxent_core::{Demonstration, Env, EnvError, EnvSpec, Layout, MASK_FIELD};
use reordered::{Reordered, reorder};

use crate::{TrainError, config::default_time_limit};

type Envs = Vec<Box<dyn Env>>;
type MakeEnv = dyn Fn() -> Result<Box<dyn Env>, EnvError> + Send + Sync;

/// A named source of environments of one kind.
pub struct Task {
    name: String,
    options: String,
    spec: EnvSpec,
    layout: Option<Layout>,
    objection: Option<String>,
    own_spec: EnvSpec,
    /// A limit other than the task's own.
    time_limit: Option<usize>,
    /// Where each number of a state lies in the environments' own, if that is another order.
    places: Option<Vec<usize>>,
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
    /// the first alone and, if `at_once` is above 1, later ones side by side.
    pub fn fallible(
        name: impl Into<String>,
        at_once: usize,
        make: impl Fn() -> Result<Box<dyn Env>, EnvError> + Send + Sync + 'static,
    ) -> Result<Self, EnvError> {
        // More at a time than there are cores would only run each into its start-up timeout.
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let wave = if at_once > 1 { cores } else { 1 };
        let ready = vec![make()?];
        let (spec, layout, objection) = (ready[0].spec(), ready[0].layout(), ready[0].objection());
        spec.check()?;
        layout.iter().try_for_each(|layout| layout.check(&spec))?;
        if spec.actions.largest_entropy() == 0.0 {
            return Err(EnvError::new(
                "the environment offers no choice of actions; it needs two choices or a box",
            ));
        }
        let (name, make) = (name.into(), Box::new(make));
        Ok(Self {
            name,
            options: String::new(),
            own_spec: spec.clone(),
            spec,
            layout,
            objection,
            time_limit: None,
            places: None,
            make,
            wave,
            ready,
        })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Notes what makes it differ from other tasks of its name, such as its arguments. A checkpoint
    /// keeps that text, and is resumed only in a task with the same.
    pub fn with_options(self, options: impl Into<String>) -> Self {
        Self { options: options.into(), ..self }
    }

    /// See [`with_options`](Self::with_options).
    pub fn options(&self) -> &str {
        &self.options
    }

    /// Its sizes and spaces.
    pub fn spec(&self) -> &EnvSpec {
        &self.spec
    }

    /// The names of its observations' parts, if it gives them.
    pub fn layout(&self) -> Option<&Layout> {
        self.layout.as_ref()
    }

    /// Makes `steps` its time limit. Call it before choosing settings, some of which follow that.
    ///
    /// An environment that cannot [move its limit](Env::set_time_limit) so far is refused.
    pub fn set_time_limit(&mut self, steps: usize) {
        self.time_limit = Some(steps).filter(|&steps| steps != default_time_limit(&self.own_spec));
        self.spec.max_steps = self.time_limit.or(self.own_spec.max_steps);
    }

    /// Gives it its own time limit again.
    pub fn reset_time_limit(&mut self) {
        self.set_time_limit(default_time_limit(&self.own_spec));
    }

    /// Makes it give observations as the task did that a policy or a checkpoint was trained on.
    /// Fields of the state go by their names, and any other difference is refused.
    pub fn conform_to(
        &mut self,
        spec: &EnvSpec,
        layout: Option<&Layout>,
    ) -> Result<(), TrainError> {
        if layout.is_none() && spec.actions == *self.spec.actions.unmasked() {
            self.hide_mask();
        }
        let places = places_in((&self.spec, self.layout()), (spec, layout))?;
        if let Some(places) = places {
            let earlier =
                |place: usize| self.places.as_ref().map_or(place, |earlier| earlier[place]);
            self.places = Some(places.into_iter().map(earlier).collect());
            self.layout = layout.cloned();
        }
        Ok(())
    }

    /// Format 1 kept no layout, and did not know of the masks of Gymnasium tasks.
    fn hide_mask(&mut self) {
        let mask = self.spec.mask_columns();
        if let Some(layout) = self.layout.as_mut().filter(|_| !mask.is_empty()) {
            layout.fields.retain(|field| field.name != MASK_FIELD);
            (self.spec.state_dim, self.spec.actions) =
                (mask.start, self.spec.actions.unmasked().clone());
            self.places = Some((0..mask.start).collect());
        }
    }

    /// `count` environments that have not been used.
    pub fn envs(&mut self, count: usize) -> Result<Vec<Box<dyn Env>>, EnvError> {
        match self.envs_up_to(count)? {
            (envs, None) => Ok(envs),
            (_, Some(cause)) => Err(EnvError::new(format!(
                "a further copy of the task did not start; if only one can exist, keep `envs` at 1 \
                 and run one at a time: {cause}"
            ))),
        }
    }

    /// As many of `count` environments as will start, and why the next did not.
    pub(crate) fn envs_up_to(
        &mut self,
        count: usize,
    ) -> Result<(Envs, Option<EnvError>), EnvError> {
        let mut envs: Vec<_> = self.ready.drain(..count.min(self.ready.len())).collect();
        let mut failure = None;
        while envs.len() < count && failure.is_none() {
            for made in make_side_by_side(&*self.make, self.wave.min(count - envs.len())) {
                match made {
                    Ok(env) => envs.push(env),
                    Err(cause) => failure = Some(cause),
                }
            }
        }
        let envs: Result<_, _> = envs.into_iter().map(|env| self.prepare(env)).collect();
        Ok((envs?, failure))
    }

    /// See [`Env::objection`].
    pub fn objection(&self) -> Option<&str> {
        self.objection.as_deref()
    }

    /// Whether its environments give states in another order than their own, after [`conform_to`](Self::conform_to).
    pub fn is_reordered(&self) -> bool {
        self.places.is_some()
    }

    /// Does to a recording what it does to its environments' states.
    pub(crate) fn put_in_order(&self, Demonstration { first, steps }: &mut Demonstration) {
        if let Some(places) = &self.places {
            let later = steps.iter_mut().map(|(_, step)| &mut step.observation);
            later
                .chain([first])
                .for_each(|seen| reorder(&mut seen.state, places, self.own_spec.state_dim));
        }
    }

    pub(crate) fn has_other_time_limit(&self) -> bool {
        self.time_limit.is_some()
    }

    fn prepare(&self, mut env: Box<dyn Env>) -> Result<Box<dyn Env>, EnvError> {
        if let Some(difference) = env.spec().difference(&self.own_spec) {
            return Err(EnvError::new(format!(
                "a copy of the task differs from the first: {difference}"
            )));
        }
        if let Some(limit) = self.time_limit
            && !env.set_time_limit(limit)?
            && let Some(own) = env.spec().max_steps.filter(|&own| own < limit)
        {
            return Err(EnvError::new(format!(
                "`time_limit` is {limit}, but the task truncates its episodes at {own} steps; \
                 lower it, or implement `Env::set_time_limit`"
            )));
        }
        Ok(match (&self.places, &self.layout) {
            (Some(places), Some(layout)) => {
                let (places, layout, actions) =
                    (places.clone(), layout.clone(), self.spec.actions.clone());
                Box::new(Reordered {
                    env,
                    own_dim: self.own_spec.state_dim,
                    places,
                    layout,
                    actions,
                })
            }
            _ => env,
        })
    }
}

/// Where each number of the `trained` state lies in the `present` one, if the order differs.
pub(crate) fn places_in(
    present: (&EnvSpec, Option<&Layout>),
    trained: (&EnvSpec, Option<&Layout>),
) -> Result<Option<Vec<usize>>, TrainError> {
    let changed = |difference: String| {
        TrainError::Mismatch(format!(
            "the task is not the one that was trained on: {difference}; undo that change, or train anew"
        ))
    };
    let places = present.1.zip(trained.1).map(|(now, before)| now.places_of(before));
    let places = places.transpose().map_err(changed)?;
    present.0.difference(trained.0).map_or(Ok(()), |difference| Err(changed(difference)))?;
    let Some(mut places) = places.filter(|places| !places.is_sorted()) else { return Ok(None) };
    let state_dim = present.0.state_dim;
    if !places.drain(state_dim..).eq(state_dim..present.0.input_dim()) {
        return Err(changed("the fields of its goals come in another order".into()));
    }
    Ok(Some(places))
}

/// See [`Env::start_announced`].
pub(crate) fn start_announced(envs: &mut [Box<dyn Env>]) -> Result<(), EnvError> {
    envs.iter_mut().try_for_each(|env| env.start_announced())
}

fn make_side_by_side(make: &MakeEnv, count: usize) -> Vec<Result<Box<dyn Env>, EnvError>> {
    thread::scope(|scope| {
        let others: Vec<_> = (1..count).map(|_| scope.spawn(make)).collect();
        let joined = others.into_iter().map(|other| other.join());
        let joined = joined.map(|env| env.unwrap_or_else(|cause| panic::resume_unwind(cause)));
        [make()].into_iter().chain(joined).collect()
    })
}
