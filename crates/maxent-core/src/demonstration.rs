use crate::{Action, ActionSpace, EnvError, EnvSpec, Episode, Observation, Step};

/// How far beyond its bounds an action may have been rounded, as a share of half their width.
const ROUNDING: f32 = 1e-4;

/// A recorded episode, as its task took and gave it.
#[derive(Clone, Debug, PartialEq)]
pub struct Demonstration {
    /// What the reset gave.
    pub first: Observation,
    /// Each action with what followed. An action is its values in the task's units, or its choices
    /// counted from 0.
    pub steps: Vec<(Vec<f32>, Step)>,
}

impl Demonstration {
    /// One of no steps yet.
    pub fn start(first: Observation) -> Self {
        Self { first, steps: Vec::new() }
    }

    /// Adds an action, and what followed it.
    pub fn push(&mut self, action: Action<'_>, step: Step) {
        let numbers = match action {
            Action::Continuous(values) => values.into(),
            Action::Discrete(choice) => vec![choice as f32],
            Action::MultiDiscrete(choices) => choices.iter().map(|&choice| choice as f32).collect(),
        };
        self.steps.push((numbers, step));
    }

    /// The episode as replay keeps it, if the task of `spec` could have given it.
    pub fn to_episode(&self, spec: &EnvSpec) -> Result<Episode, EnvError> {
        spec.check_observation(&self.first)?;
        (!self.steps.is_empty()).ok_or_else(|| EnvError::new("it has no steps"))?;
        let mut episode = Episode::start(&self.first, spec.actions.dim());
        for (t, (action, step)) in self.steps.iter().enumerate() {
            let fault =
                |cause: &dyn std::fmt::Display| EnvError::new(format!("at step {t}, {cause}"));
            let space = &spec.actions;
            let action = in_policy_units(space, action).ok_or_else(|| {
                fault(&format_args!("the action {action:?} is outside the task's actions, {space}"))
            })?;
            (space.allows(episode.mask(spec), &action))
                .ok_or_else(|| fault(&format_args!("the mask forbids the action {action:?}")))?;
            spec.check_step(step).map_err(|cause| fault(&cause))?;
            (!step.terminated || t + 1 == self.steps.len())
                .ok_or_else(|| fault(&"it terminates, and yet goes on"))?;
            episode.push(&action, step);
        }
        Ok(episode)
    }
}

/// `None` unless `action` is one of `space`.
fn in_policy_units(space: &ActionSpace, action: &[f32]) -> Option<Vec<f32>> {
    (action.len() == space.dim()).then_some(())?;
    if let ActionSpace::Continuous(bounds) = space {
        let scaled = |(value, (centre, radius)): (&f32, (f32, f32))| {
            let is_within = (value - centre).abs() <= radius * (1.0 + ROUNDING);
            is_within.then(|| ((value - centre) / radius.max(f32::MIN_POSITIVE)).clamp(-1.0, 1.0))
        };
        return action.iter().zip(bounds.centres_and_radii()).map(scaled).collect();
    }
    let is_choice = |(choice, &count): (&f32, &usize)| {
        choice.fract() == 0.0 && (0.0..count as f32).contains(choice)
    };
    action.iter().zip(space.counts()).all(is_choice).then(|| action.into())
}
