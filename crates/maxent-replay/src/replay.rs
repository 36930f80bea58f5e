use std::io::{Read, Write};

use maxent_core::{EnvSpec, Episode, GoalRule, Rng, require_within};

use crate::{
    Batch, OpenEpisode, Pick, ReplayConfig, ReplayError, Selection, Selector, SelectorStats, Store,
    config::MAX_N_STEP,
    open::{self, Source},
    other_sources::{OtherSources, Pool},
    saving, store,
};

/// The most steps, over all its walks, that one batch may hold.
const MAX_BATCH_STEPS: usize = 1 << 24;
/// The most new steps that a demonstrated one can count as.
pub const MAX_DEMO_WEIGHT: f64 = 1e6;
const MOST_INHERITED_STEPS: usize = 100_000;

/// Keeps the latest episodes, and draws batches of relabelled n-step samples from them.
pub struct Replay {
    config: ReplayConfig,
    store: Store,
    others: OtherSources,
    selector: Box<dyn Selector>,
}

impl Replay {
    /// An empty replay for the task that `spec` describes.
    pub fn new(
        config: ReplayConfig,
        spec: &EnvSpec,
        selector: Box<dyn Selector>,
    ) -> Result<Self, ReplayError> {
        config.check()?;
        let store = Store::new(spec.clone(), config.capacity, 0, 0);
        Ok(Self { store, others: OtherSources::default(), config, selector })
    }

    /// Stores a finished episode, evicting the oldest whole ones to make room.
    ///
    /// If the task has goals, [`audit`](Self::audit) the episode first.
    pub fn insert(&mut self, episode: Episode) -> Result<(), ReplayError> {
        self.store.push(episode)?;
        self.selector.inserted(&self.store).map_err(ReplayError::Selector)
    }

    /// Holds `rule` against the steps of `episode` from step `from` on, before they are sampled; see
    /// [`GoalAudit::review`](maxent_core::GoalAudit::review).
    pub fn audit(
        &mut self,
        episode: &mut Episode,
        from: usize,
        successes: &[Option<bool>],
        rule: &mut dyn GoalRule,
    ) -> Result<(), ReplayError> {
        Ok(self.store.audit.review(episode, from, successes, rule)?)
    }

    /// Audits the stored episodes, if none of them has been.
    pub fn audit_stored(&mut self, rule: &mut dyn GoalRule) -> Result<(), ReplayError> {
        if !self.is_empty() && !self.episodes().any(Episode::is_audited) {
            self.store.audit_all(rule)?;
        }
        Ok(())
    }

    /// Makes every stored episode of `steps` steps count as cut short by a time limit.
    pub fn mark_truncated(&mut self, steps: usize) {
        self.store.mark_truncated(steps);
    }

    /// Changes the most steps whose rewards one sample sums.
    pub fn set_n_step(&mut self, n_step: usize) -> Result<(), ReplayError> {
        require_within("n_step", n_step, 1..=MAX_N_STEP)?;
        self.config.n_step = n_step;
        Ok(())
    }

    /// The number of stored steps.
    pub fn len(&self) -> usize {
        self.store.len()
    }

    /// Whether nothing is stored.
    pub fn is_empty(&self) -> bool {
        self.store.is_empty()
    }

    /// The number of stored episodes.
    pub fn episode_count(&self) -> usize {
        self.episodes().len()
    }

    /// The stored episodes, oldest first.
    pub fn episodes(&self) -> impl DoubleEndedIterator<Item = &Episode> + ExactSizeIterator {
        self.store.episodes()
    }

    /// The stored episodes by id, as a [`Pick`] names them.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// How likely each episode's steps are to be picked, oldest first, with 1 for as likely as
    /// under uniform replay.
    pub fn priorities(&self) -> Vec<f64> {
        self.selector.priorities(&self.store)
    }

    /// Whether the real steps so far show which rewards end an episode; see
    /// [`GoalRule::knows_terminations`].
    pub fn infers_terminations(&self) -> bool {
        self.store.audit.endings.are_inferred()
    }

    /// How the selector's model has fared.
    pub fn stats(&self) -> SelectorStats {
        self.selector.stats()
    }

    /// Draws `size` samples, with replacement.
    ///
    /// Relabelling needs the task's `rule`, which is called once, for the relabelled steps alone.
    pub fn sample(
        &mut self,
        size: usize,
        rule: Option<&mut dyn GoalRule>,
        rng: &mut Rng,
    ) -> Result<Batch, ReplayError> {
        self.sample_with_open(size, &[], rule, rng)
    }

    /// Like [`sample`](Self::sample), from the stored episodes and from those still under way.
    ///
    /// A selector ranks finished episodes only, so each open step has the chance that uniform replay
    /// would give it, and the batch's mean weight.
    ///
    /// # Panics
    /// If an open episode has fewer steps than it claims.
    pub fn sample_with_open(
        &mut self,
        size: usize,
        open: &[OpenEpisode<'_>],
        rule: Option<&mut dyn GoalRule>,
        rng: &mut Rng,
    ) -> Result<Batch, ReplayError> {
        require_within("batch", size, 1..=MAX_BATCH_STEPS / self.config.n_step)?;
        let open_steps = open.iter().map(|open| open.steps).sum::<usize>();
        let new_steps = self.store.evicted_steps() + (self.len() + open_steps) as u64;
        let from_others = self.others.counts(size, new_steps);
        let own = size - from_others.iter().sum::<usize>();
        let from_open = open::draw(open, self.len(), own, rng);
        if self.is_empty() && from_open.is_empty() {
            return Err(ReplayError::Empty);
        }
        let relabels = self.store.spec().has_goals() && self.config.her.relabels();
        let rule = if relabels { Some(rule.ok_or(ReplayError::NoGoalRule)?) } else { None };

        let Selection { picks, mut weights } = self.select(own - from_open.len(), rng)?;
        let not_stored = || ReplayError::Selector("it picked a step that is not stored".into());
        let episodes = self.store.fetch(picks.iter().map(|pick| pick.episode));
        let mut sources = Vec::with_capacity(size);
        for (pick, episode) in picks.into_iter().zip(episodes.ok_or_else(not_stored)?) {
            let steps = episode.len();
            (pick.step < steps).ok_or_else(not_stored)?;
            sources.push(Source { pick, episode, steps });
        }
        sources.extend(from_open);
        for (pool, count) in self.others.pools().into_iter().zip(from_others) {
            sources.extend((0..count).map(|_| pool.draw(rng)));
        }
        if let Some(weights) = &mut weights {
            let mean = weights.iter().sum::<f32>() / weights.len() as f32;
            weights.resize(size, if weights.is_empty() { 1.0 } else { mean });
        }
        Ok(Batch { weights, ..Batch::gather(&self.store, &self.config, &sources, rule, rng)? })
    }

    fn select(&mut self, count: usize, rng: &mut Rng) -> Result<Selection, ReplayError> {
        if count == 0 {
            // A GPU would capture its update anew each time that a batch lost its weights.
            return Ok(Selection {
                picks: Vec::new(),
                weights: self.wants_errors().then(Vec::new),
            });
        }
        let selection = self.selector.select(&self.store, count, rng);
        let weights = selection.weights.as_deref();
        let usable = |weight: &f32| (0.0..f32::INFINITY).contains(weight);
        let problem = if selection.picks.len() != count {
            format!("it picked {} steps for a batch of {count}", selection.picks.len())
        } else if weights.is_some_and(|all| all.len() != count || !all.iter().all(usable)) {
            "it must give each pick one finite weight that is not negative".into()
        } else {
            return Ok(selection);
        };
        Err(ReplayError::Selector(problem.into()))
    }

    /// Whether the selector uses what [`record_errors`](Self::record_errors) tells it.
    pub fn wants_errors(&self) -> bool {
        self.selector.wants_errors()
    }

    /// Tells the selector the TD errors, of either sign, of a batch's [`picks`](Batch::picks).
    /// Picks that have been evicted since are passed over.
    pub fn record_errors(&mut self, picks: &[Pick], td_errors: &[f32]) -> Result<(), ReplayError> {
        let problem = if picks.len() != td_errors.len() {
            format!("there are {} for {} picks", td_errors.len(), picks.len())
        } else if let Some(error) = td_errors.iter().find(|error| !error.is_finite()) {
            format!("one is {error}, so the critic has diverged")
        } else {
            let stored = picks.partition_point(|pick| pick.episode != OpenEpisode::ID);
            self.selector.record_errors(&self.store, &picks[..stored], &td_errors[..stored]);
            return Ok(());
        };
        Err(ReplayError::BadTdErrors(problem))
    }

    /// Writes the episodes, one at a time, and the selector's state. Later batches are unaffected.
    ///
    /// It waits for a refit that is under way. Give it a buffered writer.
    pub fn save(&mut self, writer: &mut dyn Write) -> Result<(), ReplayError> {
        saving::write(&self.store, &self.others, self.selector.as_mut(), writer)
            .map_err(ReplayError::Save)
    }

    /// Samples up to 100,000 steps of another replay, as [`save`](Self::save) wrote it, beside its own.
    ///
    /// They count as `weight` times the steps that that one held. So their share of a batch fades as
    /// new steps come, and below 1% they are dropped.
    pub fn inherit(&mut self, reader: &mut dyn Read, weight: f64) -> Result<(), ReplayError> {
        let most = MOST_INHERITED_STEPS.min(self.config.capacity);
        let (episodes, steps) =
            saving::read_some(self.store.spec(), most, reader).map_err(ReplayError::Restore)?;
        self.others.inherited = Pool::new(episodes, weight * steps as f64);
        Ok(())
    }

    /// Samples `episodes` beside its own, in place of any earlier demonstrations, and never evicts them.
    ///
    /// Each of their steps counts as `weight` new ones, up to half of a batch. If the task has goals,
    /// [`audit`](Self::audit) them first.
    pub fn set_demonstrations(
        &mut self,
        mut episodes: Vec<Episode>,
        weight: f64,
    ) -> Result<(), ReplayError> {
        require_within("demo_weight", weight, 0.0..=MAX_DEMO_WEIGHT)?;
        for episode in &mut episodes {
            store::check(episode, self.store.spec()).map_err(ReplayError::BadEpisode)?;
            episode.shrink_to_fit();
        }
        let steps = episodes.iter().map(Episode::len).sum::<usize>();
        self.others.demonstrated = Pool::new(episodes, weight * steps as f64);
        Ok(())
    }

    /// The episodes that [`set_demonstrations`](Self::set_demonstrations) gave it.
    pub fn demonstrations(&self) -> &[Episode] {
        &self.others.demonstrated.episodes
    }

    /// Replaces the contents with what [`save`](Self::save) wrote, and reads no further.
    ///
    /// With the same settings, all later batches equal those of the saved replay. After an error
    /// the contents are as before.
    pub fn restore(&mut self, reader: &mut dyn Read) -> Result<(), ReplayError> {
        (self.store, self.others) = saving::read(&self.store, self.selector.as_mut(), reader)
            .map_err(ReplayError::Restore)?;
        Ok(())
    }
}
