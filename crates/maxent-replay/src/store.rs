use std::{collections::VecDeque, ops::Range, sync::Arc};

use maxent_core::{AuditError, EnvSpec, Episode, GoalAudit, GoalRule, Rng};

use crate::{Pick, ReplayError, prefetch::prefetch, step_table::StepTable};

/// The episodes in a replay, as a [`Selector`](crate::Selector) sees them.
pub struct Store {
    spec: EnvSpec,
    capacity: usize,
    /// Shared, so that a refit on another thread copies nothing.
    episodes: VecDeque<Arc<Episode>>,
    table: StepTable,
    evicted_steps: u64,
    pub(crate) audit: GoalAudit,
}

impl Store {
    /// The most steps that it will hold.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The number of stored steps.
    pub fn len(&self) -> usize {
        self.table.total() as usize
    }

    /// Whether nothing is stored.
    pub fn is_empty(&self) -> bool {
        self.episodes.is_empty()
    }

    /// The ids of the stored episodes, oldest first.
    pub fn ids(&self) -> Range<u64> {
        self.table.first_id()..self.table.first_id() + self.episodes.len() as u64
    }

    /// The episode with this id, if it is stored.
    #[inline]
    pub fn episode(&self, id: u64) -> Option<&Episode> {
        self.slot(id).map(Arc::as_ref)
    }

    /// The stored episodes, oldest first.
    pub fn episodes(&self) -> impl DoubleEndedIterator<Item = &Episode> + ExactSizeIterator {
        self.episodes.iter().map(Arc::as_ref)
    }

    /// Step number `index`, counting from the oldest stored one.
    ///
    /// # Panics
    /// If `index` is not below [`len`](Self::len).
    pub fn pick(&self, index: usize) -> Pick {
        assert!(index < self.len(), "step {index} was asked of a store of {}", self.len());
        self.table.locate(index as u64)
    }

    /// The inverse of [`pick`](Self::pick), or `None` for a step that is not stored.
    pub fn index_of(&self, pick: Pick) -> Option<usize> {
        self.indices_of(pick.episode)?.nth(pick.step)
    }

    /// The indices of an episode's steps, if it is stored.
    #[inline]
    pub(crate) fn indices_of(&self, id: u64) -> Option<Range<usize>> {
        self.table.offsets(id).map(|offsets| offsets.start as usize..offsets.end as usize)
    }

    /// An empty store, after this many episodes and steps have come and gone.
    pub(crate) fn new(spec: EnvSpec, capacity: usize, first_id: u64, evicted_steps: u64) -> Self {
        let table = StepTable::starting_at(first_id);
        Self {
            spec,
            capacity,
            episodes: VecDeque::new(),
            table,
            evicted_steps,
            audit: GoalAudit::default(),
        }
    }

    pub(crate) fn spec(&self) -> &EnvSpec {
        &self.spec
    }

    pub(crate) fn evicted_steps(&self) -> u64 {
        self.evicted_steps
    }

    /// The steps of each episode, oldest first, without a trip to memory for each.
    pub(crate) fn lengths(&self) -> impl Iterator<Item = usize> {
        self.table.lengths()
    }

    pub(crate) fn snapshot(&self) -> Vec<Arc<Episode>> {
        self.episodes.iter().cloned().collect()
    }

    /// Audits the stored episodes, none of which has been, in the order in which they came.
    pub(crate) fn audit_all(&mut self, rule: &mut dyn GoalRule) -> Result<(), AuditError> {
        self.audit = GoalAudit::default();
        let mut episodes = self.episodes.iter_mut().map(Arc::make_mut);
        episodes.try_for_each(|episode| self.audit.review(episode, 0, &[], rule))
    }

    pub(crate) fn mark_truncated(&mut self, steps: usize) {
        let episodes = self.episodes.iter_mut().filter(|episode| episode.len() == steps);
        episodes.for_each(|episode| Arc::make_mut(episode).mark_truncated());
    }

    pub(crate) fn draw_uniformly(&self, count: usize, rng: &mut Rng) -> Vec<Pick> {
        self.table.draw(count, rng)
    }

    /// The episodes with these ids, on their way into the cache; `None` if one is not stored.
    pub(crate) fn fetch(&self, ids: impl ExactSizeIterator<Item = u64>) -> Option<Vec<&Episode>> {
        let mut slots = Vec::with_capacity(ids.len());
        for id in ids {
            slots.push(self.slot(id).inspect(|&slot| prefetch(slot))?);
        }
        Some(slots.into_iter().map(Arc::as_ref).inspect(|&episode| prefetch(episode)).collect())
    }

    /// Adds an episode, after evicting as many of the oldest as it takes.
    pub(crate) fn push(&mut self, mut episode: Episode) -> Result<(), ReplayError> {
        let (steps, capacity) = (episode.len(), self.capacity);
        if steps > capacity {
            return Err(ReplayError::EpisodeTooLong { steps, capacity });
        }
        check(&episode, &self.spec).map_err(ReplayError::BadEpisode)?;
        while self.len() + steps > capacity
            && let Some(oldest) = self.episodes.pop_front()
        {
            self.evicted_steps += oldest.len() as u64;
            self.table.drop_before(self.table.first_id() + 1);
        }
        if self.spec.has_goals() && !episode.is_audited() {
            self.audit.endings.observe_unaudited(&episode);
        }
        episode.shrink_to_fit();
        self.episodes.push_back(Arc::new(episode));
        self.table.push(steps, 1);
        Ok(())
    }

    #[inline]
    fn slot(&self, id: u64) -> Option<&Arc<Episode>> {
        self.episodes.get(id.checked_sub(self.table.first_id())?.try_into().ok()?)
    }
}

/// Says what is wrong with an episode, in words that follow "an episode".
pub(crate) fn check(episode: &Episode, spec: &EnvSpec) -> Result<(), String> {
    if episode.is_empty() {
        return Err("of no steps".into());
    }
    let check_part = |name: &str, t: usize, values: &[f32], expected: usize| {
        if values.len() != expected {
            let found = values.len();
            return Err(format!("whose {name} has {found} numbers, where the task has {expected}"));
        }
        match values.iter().find(|value| !value.is_finite()) {
            Some(value) => Err(format!("whose {name} holds {value} at step {t}")),
            None => Ok(()),
        }
    };
    for t in 0..=episode.len() {
        check_part("state", t, episode.state(t), spec.state_dim)?;
        check_part("achieved goal", t, episode.achieved_goal(t), spec.goal_dim)?;
        check_part("desired goal", t, episode.desired_goal(t), spec.goal_dim)?;
    }
    for t in 0..episode.len() {
        check_part("action", t, episode.action(t), spec.actions.dim())?;
        check_part("reward", t, &[episode.reward(t)], 1)?;
    }
    Ok(())
}
