//! Choosing what to pursue, after MEGA and OMEGA (Pitis et al., 2020).
//!
//! Replay can only reweight what has been done. While the task's goal lies beyond all that, an
//! episode goes for a rare achieved goal instead, and explores from there.

use maxent_core::{EnvError, Episode, GoalQuery, GoalRule, Rng, floats::Floats, judge_checked};
use maxent_density::GoalDensity;
use maxent_replay::Store;
use serde::{Deserialize, Serialize};

const FEWEST_EPISODES: u64 = 4;
/// A survey reads this many stored goals, or every fourth. Half make the density, and it judges
/// half of the others.
const MOST_SURVEYED: usize = 4096;
/// The steps from one survey to the next, for each four numbers of a goal. While nothing is pursued,
/// they grow to this share of the stored ones.
const SURVEY_EVERY: u64 = 500;
const IDLE_SHARE: f64 = 0.25;
/// The task's goal is near unless it is this much more sparsely surrounded than this share of the
/// achieved ones.
const NEAR_FACTOR: f64 = 1.5;
const NEAR_SHARE: f64 = 0.95;
/// Where enough of the task's goals are near, they lead on to the others. So none is replaced unless
/// this share of the recent ones was far.
const MOSTLY: f64 = 2.0 / 3.0;
const RECENT_GOALS: f64 = 20.0;
/// Goals come from the rarest share of the surveyed ones. That shrinks when one is reached and grows
/// when one is missed, which keeps about a third of them within reach.
const RARE_SHARES: [f64; 2] = [0.02, 0.25];
const AFTER_ARRIVING: f64 = 0.8;
const AFTER_MISSING: f64 = 1.12;
/// A goal is reached once the reward lacks only this share of what it lacked at the start.
const GAP_LEFT: f32 = 0.1;

/// The edge of what the agent has achieved.
#[derive(Clone, Serialize, Deserialize)]
pub struct Frontier {
    rng: Rng,
    survey: Option<Survey>,
    /// Of the task's recent goals.
    far_share: f64,
    rare_share: f64,
    /// The episodes that have pursued a goal of their own.
    pub pursuits: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Survey {
    /// The run's steps when it was made, and whether it has given a goal since.
    steps: u64,
    was_used: bool,
    density: GoalDensity,
    /// The most sparseness of a goal that is near.
    near: f64,
    /// How many goals it judged, and the rarest of those, from the rarest down.
    judged: usize,
    rarest: Vec<Floats>,
}

impl Frontier {
    pub fn new(rng: Rng) -> Self {
        Self { rng, survey: None, far_share: MOSTLY, rare_share: RARE_SHARES[0], pursuits: 0 }
    }

    /// The goal to pursue in place of `task_goal`, if that is far.
    pub fn choose(&mut self, task_goal: &[f32], store: &Store, steps: u64) -> Option<&[f32]> {
        let usual = SURVEY_EVERY * task_goal.len().div_ceil(4) as u64;
        let idle = usual.max((IDLE_SHARE * store.len() as f64) as u64);
        let is_fresh = |old: &Survey| steps < old.steps + if old.was_used { usual } else { idle };
        if !self.survey.as_ref().is_some_and(is_fresh) {
            self.survey = Survey::of(store, steps, &mut self.rng);
        }
        let survey = self.survey.as_mut()?;
        let is_far = survey.density.sparseness(&[task_goal])[0] > survey.near;
        self.far_share += (f64::from(is_far) - self.far_share) / RECENT_GOALS;
        (is_far && self.far_share > MOSTLY).then_some(())?;
        let place = (self.rng.uniform() * self.rare_share * survey.judged as f64) as usize;
        let Floats(goal) = survey.rarest.get(place)?;
        survey.was_used = true;
        self.pursuits += 1;
        Some(goal)
    }

    /// Hears how a pursuit has ended.
    pub fn note(&mut self, has_arrived: bool) {
        let factor = if has_arrived { AFTER_ARRIVING } else { AFTER_MISSING };
        self.rare_share = (self.rare_share * factor).clamp(RARE_SHARES[0], RARE_SHARES[1]);
    }
}

impl Survey {
    /// Goals are judged by those of other episodes, as their own would always have neighbours.
    fn of(store: &Store, steps: u64, rng: &mut Rng) -> Option<Self> {
        (store.ids().end - store.ids().start >= FEWEST_EPISODES).then_some(())?;
        let (mut sides, turn) = ([Vec::new(), Vec::new()], rng.below(2) as u64);
        for _ in 0..MOST_SURVEYED.min(store.len().div_ceil(4)) {
            let pick = store.pick(rng.below(store.len()));
            let goal = store.episode(pick.episode)?.achieved_goal(pick.step + 1);
            sides[((pick.episode + turn) % 2) as usize].push(goal);
        }
        let [known, mut others] = sides;
        others.truncate(MOST_SURVEYED / 4);
        let density = GoalDensity::new(&known);
        let mut judged = Vec::from_iter(density.sparseness(&others).into_iter().zip(others));
        judged.sort_by(|(left, _), (right, _)| right.total_cmp(left));

        let share = |share: f64| (share * judged.len() as f64) as usize;
        let near = NEAR_FACTOR * judged.get(share(1.0 - NEAR_SHARE))?.0;
        let rarest = judged[..=share(RARE_SHARES[1])].iter().map(|(_, goal)| Floats(goal.to_vec()));
        let (rarest, judged) = (rarest.collect(), judged.len());
        Some(Self { steps, was_used: false, density, near, judged, rarest })
    }
}

/// Whether any of the `last` steps of `episode` has reached `goal`. Rewards may be sparse or dense.
pub fn has_arrived(
    episode: &Episode,
    last: usize,
    goal: &[f32],
    rule: &mut dyn GoalRule,
) -> Result<bool, EnvError> {
    let now = episode.query(episode.len() - 1, goal);
    let ends =
        [goal, episode.achieved_goal(0)].map(|achieved_goal| GoalQuery { achieved_goal, ..now });
    let steps = (episode.len() - last..episode.len()).map(|t| episode.query(t, goal));
    let outcomes = judge_checked(rule, &Vec::from_iter(ends.into_iter().chain(steps)))?;
    let gap = |query: usize| outcomes[0].reward - outcomes[query].reward;
    Ok((2..outcomes.len()).any(|step| gap(step) <= GAP_LEFT * gap(1)))
}
