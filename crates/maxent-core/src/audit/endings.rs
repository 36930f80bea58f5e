use serde::{Deserialize, Serialize};

use super::finding::is_close;
use crate::{Ending, Episode};

/// Learns from real steps when meeting a goal ends an episode, where the goal rule is silent or
/// wrong about it.
///
/// Without it, a relabelled success would seem to go on earning while a real one ends, and a policy
/// would learn to hover beside its goal. It judges by a step's *shortfall*: what the rule pays for
/// the very goal that the step achieved, less what it pays for the goal in question.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Endings {
    /// Whether real successes ended their episode.
    success_ends: Votes,
    /// Whether the real step ended where the rule said so.
    rule_holds: Votes,
    /// The real successes that ended although the rule did not say so.
    rule_missed: u64,
    /// Whether an episode has terminated away from its goal.
    crashed: bool,
    /// The largest shortfall of a success that ended.
    widest_ending: Option<f32>,
    /// The smallest and the largest shortfall of a step that went on without success.
    going_on: Option<[f32; 2]>,
}

/// Counts rather than a flag, since rounding can put one step on the wrong side of a tolerance.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Votes {
    yes: u64,
    no: u64,
}

impl Votes {
    fn cast(&mut self, yes: bool) {
        let count = if yes { &mut self.yes } else { &mut self.no };
        *count = count.saturating_add(1);
    }

    /// True until there is evidence against it.
    fn holds(self) -> bool {
        self.yes >= self.no
    }
}

/// A real step beside what the rule says of it.
pub(super) struct RealStep {
    pub shortfall: f32,
    pub success: Option<bool>,
    pub terminated: bool,
    pub rule_terminated: bool,
}

impl Endings {
    /// Takes note of a step, and says how it ended its episode; `Truncated` if it did not.
    pub(super) fn observe(&mut self, step: RealStep) -> Ending {
        let RealStep { shortfall, success, terminated, rule_terminated } = step;
        if rule_terminated {
            self.rule_holds.cast(terminated);
        }
        let nearest_yet = terminated && self.going_on.is_some_and(|[least, _]| shortfall < least);
        let succeeded = success.unwrap_or(shortfall <= 0.0 || nearest_yet);
        let crashed_at_goal = self.crashed && !self.success_ends.holds();
        if succeeded {
            self.success_ends.cast(terminated);
        }
        match (terminated, succeeded) {
            (false, true) => Ending::Truncated,
            (false, false) => {
                self.went_on(shortfall);
                Ending::Truncated
            }
            (true, _) if rule_terminated => Ending::GoalTerminated,
            (true, true) if !crashed_at_goal => {
                self.rule_missed = self.rule_missed.saturating_add(1);
                self.ended(shortfall);
                Ending::GoalTerminated
            }
            (true, _) => {
                self.crashed = true;
                Ending::Terminated
            }
        }
    }

    /// Takes what can be known from an episode that was not audited: its rewards and its ending.
    pub fn observe_unaudited(&mut self, episode: &Episode) {
        for t in 0..episode.len() {
            match episode.ending() {
                Ending::GoalTerminated if t + 1 == episode.len() => self.ended(-episode.reward(t)),
                Ending::Terminated if t + 1 == episode.len() => {}
                _ => self.went_on(-episode.reward(t)),
            }
        }
    }

    fn ended(&mut self, shortfall: f32) {
        self.widest_ending = Some(self.widest_ending.unwrap_or(shortfall).max(shortfall));
    }

    fn went_on(&mut self, shortfall: f32) {
        let [least, most] = self.going_on.unwrap_or([shortfall; 2]);
        self.going_on = Some([least.min(shortfall), most.max(shortfall)]);
    }

    /// Whether real successes have ended episodes that the rule would have let go on.
    pub fn are_inferred(&self) -> bool {
        self.widest_ending.is_some_and(|widest| self.ends_within(widest))
    }

    /// Whether a relabelled step with this shortfall ends, given what the rule said of that and its
    /// [`knows_terminations`](crate::GoalRule::knows_terminations).
    #[inline]
    pub fn end(&self, shortfall: f32, rule_terminated: bool, rule_knows: bool) -> bool {
        let rule_is_complete = rule_knows && self.rule_missed <= self.rule_holds.yes;
        (rule_terminated && self.rule_holds.holds())
            || (!rule_is_complete && self.ends_within(shortfall))
    }

    fn ends_within(&self, shortfall: f32) -> bool {
        // Before the first real success, that of a sparse reward is taken to end: where it does not,
        // the policy still goes to the goal, and so finds out.
        let sparse = || self.going_on.is_some_and(|[least, most]| is_close(least, most));
        self.success_ends.holds()
            && self.going_on.is_none_or(|[least, _]| shortfall < least)
            && self.widest_ending.or(sparse().then_some(0.0)).is_some_and(|most| shortfall <= most)
    }
}
