use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Env, EnvError, EnvSpec, GoalQuery, GoalRule, Observation, Step, floats};

/// Why an episode stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It was cut short, or is still going: value remains after its last step.
    Truncated,
    /// It terminated, and would have under any goal.
    Terminated,
    /// It terminated because of its goal; under another goal it might have gone on.
    GoalTerminated,
}

/// The steps of one episode, with each observation stored once.
///
/// An episode of `len()` steps has observations `0..=len()`; step `t` leads from observation `t`
/// to observation `t + 1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    state_dim: usize,
    goal_dim: usize,
    action_dim: usize,
    /// A row for each observation: its state and achieved goal, then the action taken from it and
    /// the reward, which the last row lacks. What one sample reads thus lies together.
    #[serde(with = "floats")]
    rows: Vec<f32>,
    desired_goals: Changes<f32>,
    infos: Changes<u8>,
    ending: Ending,
    /// Each step's [`extra_reward`](Self::extra_reward) and [`best_reward`](Self::best_reward), up
    /// to the last for which one is not 0.
    #[serde(default, with = "floats")]
    audit: Vec<f32>,
    #[serde(default)]
    audited: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pursued_goal: Option<Box<[f32]>>,
}

impl Episode {
    /// An episode of no steps yet, for actions of `action_dim` numbers.
    pub fn start(first: &Observation, action_dim: usize) -> Self {
        let mut episode = Self {
            state_dim: first.state.len(),
            goal_dim: first.achieved_goal.len(),
            action_dim,
            rows: Vec::new(),
            desired_goals: Changes::default(),
            infos: Changes::default(),
            ending: Ending::Truncated,
            audit: Vec::new(),
            audited: false,
            pursued_goal: None,
        };
        episode.push_observation(0, first);
        episode
    }

    /// Resets `env`, and starts an episode from what it gives if that fits `spec`.
    pub fn begin(env: &mut dyn Env, spec: &EnvSpec, seed: u64) -> Result<Self, EnvError> {
        let first = env.reset(seed)?;
        spec.check_observation(&first)?;
        Ok(Self::start(&first, spec.actions.dim()))
    }

    /// Takes `action`, in policy units, in `env`, and adds the step if it fits `spec`.
    pub fn advance(
        &mut self,
        env: &mut dyn Env,
        spec: &EnvSpec,
        action: &[f32],
    ) -> Result<Step, EnvError> {
        let step = env.step(spec.actions.to_task_units(action, &mut Vec::new()))?;
        spec.check_step(&step)?;
        self.push(action, &step);
        Ok(step)
    }

    /// The action mask of its last observation; empty if `spec` has none.
    pub fn mask(&self, spec: &EnvSpec) -> &[f32] {
        &self.state(self.len())[spec.mask_columns()]
    }

    /// Takes an `action` of an earlier run of this episode, unless that is masked now. Says whether
    /// it was taken and the episode goes on.
    pub fn repeat(
        &mut self,
        env: &mut dyn Env,
        spec: &EnvSpec,
        action: &[f32],
    ) -> Result<bool, EnvError> {
        Ok(spec.actions.allows(self.mask(spec), action)
            && !self.advance(env, spec, action)?.ends_episode())
    }

    /// Adds an action, in policy units, and what followed it.
    ///
    /// # Panics
    /// If the sizes differ from those that the episode started with.
    pub fn push(&mut self, action: &[f32], step: &Step) {
        let Observation { state, achieved_goal, desired_goal } = &step.observation;
        assert_eq!(
            [action.len(), state.len(), achieved_goal.len(), desired_goal.len()],
            [self.action_dim, self.state_dim, self.goal_dim, self.goal_dim],
            "the sizes of the action, the state and the goals changed within an episode"
        );
        let t = self.len();
        self.rows.extend_from_slice(action);
        self.rows.push(step.reward);
        self.infos.record(t, &step.info);
        self.push_observation(t + 1, &step.observation);
        self.ending = match (step.terminated, step.success) {
            (false, _) => Ending::Truncated,
            (true, Some(true)) if self.goal_dim > 0 => Ending::GoalTerminated,
            (true, _) => Ending::Terminated,
        };
    }

    /// Asks `rule` whether a termination without a reported success was due to the goal.
    pub fn explain_ending(&mut self, rule: &mut dyn GoalRule) -> Result<(), EnvError> {
        if self.ending == Ending::Terminated {
            let last = self.len() - 1;
            if rule.judge(self.query(last, self.desired_goal(last)))?.terminated {
                self.ending = Ending::GoalTerminated;
            }
        }
        Ok(())
    }

    /// Makes it count as cut short, whatever its last step said.
    pub fn mark_truncated(&mut self) {
        self.ending = Ending::Truncated;
    }

    /// Notes which goal the agent pursues in place of the task's, if any. The steps keep the task's
    /// own goals, rewards and ending.
    pub fn set_pursued_goal(&mut self, goal: Option<&[f32]>) {
        self.pursued_goal = goal.map(Box::from);
    }

    /// The goal that the agent pursued, unless that was the task's.
    #[inline]
    pub fn pursued_goal(&self) -> Option<&[f32]> {
        self.pursued_goal.as_deref()
    }

    /// Where its trajectory is at observation `t`: the achieved goal, or the state if there are no goals.
    pub fn waypoint(&self, t: usize) -> &[f32] {
        if self.goal_dim > 0 { self.achieved_goal(t) } else { self.state(t) }
    }

    /// These of its steps as an episode of their own, which is truncated unless it has the last.
    pub fn piece(&self, steps: Range<usize>) -> Self {
        let Range { start, end } = steps;
        let last_row = end * self.stride() + self.state_dim + self.goal_dim;
        let audited = |t: usize| (2 * t).min(self.audit.len());
        Self {
            rows: self.rows[start * self.stride()..last_row].into(),
            desired_goals: self.desired_goals.within(start..end + 1),
            infos: self.infos.within(start..end),
            ending: if start < end && end == self.len() { self.ending } else { Ending::Truncated },
            audit: self.audit[audited(start)..audited(end)].into(),
            pursued_goal: self.pursued_goal.clone(),
            ..*self
        }
    }

    /// About how much memory it takes in replay.
    pub fn bytes(&self) -> usize {
        let numbers =
            self.rows.len() + self.audit.len() + self.pursued_goal().map_or(0, <[_]>::len);
        Self::OVERHEAD_BYTES
            + numbers * size_of::<f32>()
            + self.desired_goals.bytes()
            + self.infos.bytes()
    }

    /// What any episode takes in replay beyond its numbers, with the allocator's and MEP's shares.
    pub const OVERHEAD_BYTES: usize = size_of::<Self>() + 160;

    /// Gives back the memory held for further steps.
    pub fn shrink_to_fit(&mut self) {
        self.rows.shrink_to_fit();
        self.audit.shrink_to_fit();
        self.desired_goals.0.shrink_to_fit();
        self.infos.0.shrink_to_fit();
    }

    /// Whether both hold the same observations, actions and rewards. Infos may differ: they can
    /// carry such things as the time of day.
    pub fn same_course(&self, other: &Self) -> bool {
        self.rows == other.rows && self.desired_goals == other.desired_goals
    }

    /// The number of steps.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len() / self.stride()
    }

    /// Whether no step has been taken.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Why the episode stopped.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// The length of each goal; 0 in a task without goals.
    pub fn goal_dim(&self) -> usize {
        self.goal_dim
    }

    /// The state and then the achieved goal of observation `t`: an input up to its desired goal.
    #[inline]
    pub fn state_and_achieved_goal(&self, t: usize) -> &[f32] {
        &self.rows[t * self.stride()..][..self.state_dim + self.goal_dim]
    }

    /// The state of observation `t`.
    #[inline]
    pub fn state(&self, t: usize) -> &[f32] {
        &self.state_and_achieved_goal(t)[..self.state_dim]
    }

    /// The goal achieved in observation `t`.
    #[inline]
    pub fn achieved_goal(&self, t: usize) -> &[f32] {
        &self.state_and_achieved_goal(t)[self.state_dim..]
    }

    /// The goal asked for in observation `t`.
    #[inline]
    pub fn desired_goal(&self, t: usize) -> &[f32] {
        self.desired_goals.at(t)
    }

    /// The numbers of observation `t` as a policy's input.
    pub fn input(&self, t: usize) -> impl Iterator<Item = f32> {
        self.state_and_achieved_goal(t).iter().chain(self.desired_goal(t)).copied()
    }

    /// The action of step `t`, in policy units.
    #[inline]
    pub fn action(&self, t: usize) -> &[f32] {
        &self.rows[t * self.stride() + self.state_dim + self.goal_dim..][..self.action_dim]
    }

    /// The reward of step `t`.
    #[inline]
    pub fn reward(&self, t: usize) -> f32 {
        self.rows[(t + 1) * self.stride() - 1]
    }

    /// What step `t` paid beyond the goal rule, and so pays under any goal; 0 before an audit.
    #[inline]
    pub fn extra_reward(&self, t: usize) -> f32 {
        self.audit.get(2 * t).copied().unwrap_or_default()
    }

    /// What the goal rule pays step `t` for the very goal that it achieved; 0 before an audit.
    #[inline]
    pub fn best_reward(&self, t: usize) -> f32 {
        self.audit.get(2 * t + 1).copied().unwrap_or_default()
    }

    /// Whether a [`GoalAudit`](crate::GoalAudit) has reviewed steps of it.
    pub fn is_audited(&self) -> bool {
        self.audited
    }

    pub(crate) fn note_audit(&mut self, t: usize, extra_reward: f32, best_reward: f32) {
        self.audited = true;
        if [extra_reward, best_reward] != [0.0; 2] {
            self.audit.resize(2 * t, 0.0);
            self.audit.extend([extra_reward, best_reward]);
        }
    }

    pub(crate) fn set_ending(&mut self, ending: Ending) {
        self.ending = ending;
    }

    /// Step `t` as a question to a [`GoalRule`] about `goal`.
    #[inline]
    pub fn query<'a>(&'a self, t: usize, goal: &'a [f32]) -> GoalQuery<'a> {
        GoalQuery {
            achieved_goal: self.achieved_goal(t + 1),
            desired_goal: goal,
            info: self.infos.at(t),
        }
    }

    #[inline]
    fn stride(&self) -> usize {
        self.state_dim + self.goal_dim + self.action_dim + 1
    }

    fn push_observation(&mut self, t: usize, observation: &Observation) {
        self.rows.extend_from_slice(&observation.state);
        self.rows.extend_from_slice(&observation.achieved_goal);
        self.desired_goals.record(t, &observation.desired_goal);
    }
}

/// A value that seldom changes, kept as the times at which it did. It starts empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Changes<T>(Vec<(usize, Box<[T]>)>);

impl<T: Clone + PartialEq> Changes<T> {
    fn record(&mut self, t: usize, value: &[T]) {
        if self.at(t) != value {
            self.0.push((t, value.into()));
        }
    }

    fn within(&self, times: Range<usize>) -> Self {
        let mut changes = Self(Vec::new());
        times.clone().for_each(|t| changes.record(t - times.start, self.at(t)));
        changes
    }

    fn bytes(&self) -> usize {
        // With the entry itself, and the allocator's header.
        self.0.iter().map(|(_, value)| 48 + size_of_val(&**value)).sum()
    }

    #[inline]
    fn at(&self, t: usize) -> &[T] {
        let changes_so_far = self.0.partition_point(|(since, _)| *since <= t);
        changes_so_far.checked_sub(1).map_or(&[], |latest| &self.0[latest].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(position: f32, goal: f32, info: &[u8]) -> Step {
        let observation = Observation::with_goals([position, 9.0], [position], [goal]);
        Step { observation, reward: -position, info: info.to_vec(), ..Step::default() }
    }

    #[test]
    fn steps_read_back_with_their_own_goals_and_infos() {
        let mut episode = Episode::start(&step(0.0, 5.0, &[]).observation, 1);
        episode.push(&[0.1], &step(1.0, 5.0, b"a"));
        episode.push(&[0.2], &step(2.0, 7.0, b"a"));
        episode.push(&[0.3], &step(3.0, 7.0, b""));
        assert_eq!(episode.len(), 3);
        assert_eq!(episode.input(1).collect::<Vec<_>>(), [1.0, 9.0, 1.0, 5.0]);
        assert_eq!(episode.input(3).collect::<Vec<_>>(), [3.0, 9.0, 3.0, 7.0]);
        assert_eq!((episode.action(1), episode.reward(1)), (&[0.2][..], -2.0));
        assert_eq!(episode.query(1, &[4.0]).achieved_goal, [2.0]);
        assert_eq!([0, 1, 2].map(|t| episode.query(t, &[4.0]).info), [&b"a"[..], b"a", b""]);
        let mut tail = Episode::start(&step(1.0, 5.0, &[]).observation, 1);
        tail.push(&[0.2], &step(2.0, 7.0, b"a"));
        assert_eq!((episode.piece(1..2), episode.piece(0..3)), (tail, episode.clone()));
        let saved = rmp_serde::to_vec_named(&episode).unwrap();
        assert_eq!(rmp_serde::from_slice::<Episode>(&saved).unwrap(), episode);
    }

    #[test]
    fn a_step_that_is_both_terminated_and_truncated_is_terminal() {
        let mut episode = Episode::start(&Observation::plain([0.0]), 1);
        let observation = Observation::plain([1.0]);
        let last = Step { observation, terminated: true, truncated: true, ..Step::default() };
        episode.push(&[0.0], &last);
        assert_eq!(episode.ending(), Ending::Terminated);
    }
}
