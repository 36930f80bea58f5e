use maxent_core::{Rng, SettingError, require, require_within};
use serde::{Deserialize, Serialize};

use crate::{Store, open::Source, prefetch::prefetch};

/// How often an episode that pursued a goal of its own lends that one, and not the task's.
const PURSUED_SHARE: f64 = 0.75;

/// Which achieved goal of its episode a step is relabelled with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HerStrategy {
    /// That after this step or after a later one.
    #[default]
    Future,
    /// That after the last step.
    Final,
    /// That after any step.
    Episode,
    /// No relabelling at all, whatever the shares are.
    None,
}

/// The settings of hindsight experience replay (Andrychowicz et al., 2017).
///
/// Samples outside the shares keep the goal that their episode pursued. A task without goals is
/// never relabelled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HerConfig {
    /// Where hindsight goals come from.
    pub strategy: HerStrategy,
    /// The share of samples given a goal that their episode achieved.
    pub hindsight_share: f64,
    /// The share of samples given the goal that another stored episode was asked for, or pursued.
    pub task_goal_share: f64,
}

impl Default for HerConfig {
    fn default() -> Self {
        Self { strategy: HerStrategy::Future, hindsight_share: 0.8, task_goal_share: 0.0 }
    }
}

impl HerConfig {
    /// Refuses shares that are out of range or add up to more than 1.
    pub fn check(&self) -> Result<(), SettingError> {
        require_within("her.hindsight_share", self.hindsight_share, 0.0..=1.0)?;
        require_within("her.task_goal_share", self.task_goal_share, 0.0..=1.0)?;
        require(
            self.relabelled_share() <= 1.0 + 1e-9,
            "her.task_goal_share",
            self.task_goal_share,
            format_args!(
                "at most 1 minus `her.hindsight_share`, which is {}",
                self.hindsight_share
            ),
        )
    }

    /// Whether any sample of a task with goals is relabelled.
    pub fn relabels(&self) -> bool {
        self.strategy != HerStrategy::None && self.relabelled_share() > 0.0
    }

    fn relabelled_share(&self) -> f64 {
        self.hindsight_share + self.task_goal_share
    }

    /// A new goal for each source, or `None` where it keeps its own.
    pub(crate) fn draw_goals<'a>(
        &self,
        store: &'a Store,
        sources: &[Source<'a>],
        rng: &mut Rng,
    ) -> Vec<Option<&'a [f32]>> {
        let mut goals = Vec::with_capacity(sources.len());
        let mut lenders = Vec::new();
        for (row, &Source { pick, episode, steps }) in sources.iter().enumerate() {
            let lot = rng.uniform();
            if lot < self.hindsight_share {
                let earliest = match self.strategy {
                    HerStrategy::Future => pick.step + 1,
                    HerStrategy::Episode => 1,
                    HerStrategy::Final | HerStrategy::None => steps,
                };
                let goal = episode.achieved_goal(earliest + rng.below(steps + 1 - earliest));
                prefetch(goal);
                goals.push(Some(goal));
            } else {
                if lot < self.relabelled_share() && !store.is_empty() {
                    lenders.push((row, another_episode(store, pick.episode, rng)));
                }
                goals.push(episode.pursued_goal());
            }
        }
        let lending = store.fetch(lenders.iter().map(|&(_, id)| id)).unwrap_or_default();
        for (&(row, _), lender) in lenders.iter().zip(lending) {
            let pursued = lender.pursued_goal().filter(|_| rng.uniform() < PURSUED_SHARE);
            let goal = pursued.unwrap_or_else(|| lender.desired_goal(rng.below(lender.len())));
            prefetch(goal);
            goals[row] = Some(goal);
        }
        goals
    }
}

/// A stored episode other than `own`, unless that is the only one.
fn another_episode(store: &Store, own: u64, rng: &mut Rng) -> u64 {
    match store.episodes().len() - usize::from(store.ids().contains(&own)) {
        0 => own,
        others => {
            let id = store.ids().start + rng.below(others) as u64;
            id + u64::from(id >= own)
        }
    }
}
