use std::sync::Arc;

use maxent_core::{BoxedError, Density, Episode, Rng, SettingError, require_within};
use serde::{Deserialize, Serialize};

use crate::{
    RankPower, ReplayError, Selection, Selector, SelectorStats, Store,
    refit::{Job, Model, Refit, Scorer},
    saving,
    step_table::{MAX_WEIGHT, StepTable},
};

const MAX_INTERVAL: usize = 1_000_000_000;

/// The settings of [`Mep`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MepConfig {
    /// An episode's priority is its rank to this power.
    pub rank_power: RankPower,
    /// The fewest episodes from one refit to the next, and the number before the first.
    pub refit_every: usize,
    /// The interval grows to this share of the stored episodes, which bounds the cost of refitting
    /// for each episode inserted; 0 keeps it at `refit_every`.
    pub refit_share: f64,
    /// The episodes from the start of a refit until it takes effect, while the learner goes on.
    /// It grows in proportion to the interval, and never exceeds it; 0 waits for the refit.
    pub refit_lag: usize,
}

impl Default for MepConfig {
    fn default() -> Self {
        Self { rank_power: RankPower::Auto, refit_every: 8, refit_share: 0.1, refit_lag: 4 }
    }
}

impl MepConfig {
    /// The paper's settings: plain ranks, refitted after each epoch of 100 episodes.
    pub fn paper() -> Self {
        Self { rank_power: 1.0.into(), refit_every: 100, refit_share: 0.0, refit_lag: 0 }
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), SettingError> {
        if let RankPower::Fixed(power) = self.rank_power {
            require_within("mep.rank_power", power, 0.0..=100.0)?;
        }
        require_within("mep.refit_every", self.refit_every, 1..=MAX_INTERVAL)?;
        require_within("mep.refit_share", self.refit_share, 0.0..=1.0)?;
        require_within("mep.refit_lag", self.refit_lag, 0..=MAX_INTERVAL)
    }

    /// The episodes until the next refit starts, and until one that starts now takes effect.
    fn interval_and_lag(&self, stored: usize) -> (u64, u64) {
        let least = self.refit_every as u64;
        let interval = least.max((self.refit_share * stored as f64) as u64);
        (interval, interval.min(self.refit_lag as u64 * interval / least))
    }
}

/// Maximum Entropy-based Prioritization (Zhao, Sun and Tresp, 2019): replays the steps of rare
/// trajectories more often.
///
/// A step's chance is proportional to a power of its episode's rank by −ln p, and never 0. Replay
/// is uniform until the first fit. A new episode is ranked on arrival, among the episodes of the
/// latest fit. Refits run on another thread, but take effect at a set episode, so that results
/// never depend on timing; one that fails is counted, and the last model stays.
pub struct Mep {
    config: MepConfig,
    scorer: Scorer,
    table: StepTable,
    state: State,
    job: Option<Job>,
}

/// Times are counts of episodes inserted.
#[derive(Clone, Serialize, Deserialize)]
struct State {
    model: Option<Model>,
    rng: Rng,
    next_refit: u64,
    job_due: u64,
    stats: SelectorStats,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    state: State,
    weights: Vec<u32>,
    pending: Option<Result<Refit, String>>,
}

impl Mep {
    /// The selector that ranks by `density`, whose fits draw from `rng`.
    pub fn new(
        config: MepConfig,
        density: Arc<dyn Density>,
        rng: Rng,
    ) -> Result<Self, ReplayError> {
        config.check()?;
        let scorer = Scorer { density, rank_power: config.rank_power };
        let next_refit = config.refit_every as u64;
        let state = State { model: None, rng, next_refit, job_due: 0, stats: Default::default() };
        Ok(Self { config, scorer, table: StepTable::default(), state, job: None })
    }

    fn weigh(&self, episodes: &[&Episode]) -> Vec<u32> {
        match &self.state.model {
            Some(model) if !episodes.is_empty() => self.scorer.weigh(model, episodes),
            _ => vec![1; episodes.len()],
        }
    }

    fn set_weights(&mut self, store: &Store, weights: Vec<u32>) {
        self.table = StepTable::starting_at(store.ids().start);
        for (steps, weight) in store.lengths().zip(weights) {
            self.table.push(steps, weight);
        }
    }

    fn apply_due_refit(&mut self, store: &Store) {
        let Some(job) = self.job.take_if(|_| store.ids().end >= self.state.job_due) else { return };
        let stats = &mut self.state.stats;
        match job.finish() {
            Ok(Refit { model, first_id, mut weights }) => {
                stats.refits = stats.refits.saturating_add(1);
                self.state.model = Some(model);
                let evicted = store.ids().start - first_id;
                weights.drain(..evicted.min(weights.len() as u64) as usize);
                let newer: Vec<&Episode> = store.episodes().skip(weights.len()).collect();
                weights.extend(self.weigh(&newer));
                self.set_weights(store, weights);
            }
            Err(cause) => {
                stats.failed_refits = stats.failed_refits.saturating_add(1);
                stats.last_failure = cause;
            }
        }
    }
}

impl Selector for Mep {
    fn select(&mut self, _store: &Store, count: usize, rng: &mut Rng) -> Selection {
        Selection { picks: self.table.draw(count, rng), weights: None }
    }

    fn inserted(&mut self, store: &Store) -> Result<(), BoxedError> {
        let newest = store.episodes().next_back().ok_or("no episode was inserted")?;
        self.table.drop_before(store.ids().start);
        self.table.push(newest.len(), self.weigh(&[newest])[0]);
        self.apply_due_refit(store);

        let now = store.ids().end;
        if now >= self.state.next_refit {
            let (interval, lag) = self.config.interval_and_lag(store.episodes().len());
            (self.state.next_refit, self.state.job_due) = (now + interval, now + lag);
            let job = self.scorer.start_refit(store, Rng::new(self.state.rng.seed()));
            self.job = Some(job.map_err(|error| format!("cannot start a refit thread: {error}"))?);
            self.apply_due_refit(store);
        }
        Ok(())
    }

    fn priorities(&self, store: &Store) -> Vec<f64> {
        let mean = self.table.total() as f64 / store.len() as f64;
        self.table.weights().map(|weight| f64::from(weight) / mean).collect()
    }

    fn stats(&self) -> SelectorStats {
        let rank_power = self.state.model.as_ref().map(|model| self.scorer.power(model));
        SelectorStats { rank_power, ..self.state.stats.clone() }
    }

    fn save(&mut self, _store: &Store) -> Result<Vec<u8>, BoxedError> {
        // The episodes that the refit reads may be gone by now, so its outcome is what is saved.
        let pending = self.job.take().map(Job::finish);
        self.job = pending.clone().map(Job::Done);
        let weights = self.table.weights().collect();
        Ok(rmp_serde::to_vec_named(&Saved { state: self.state.clone(), weights, pending })?)
    }

    fn restore(&mut self, store: &Store, saved: &[u8]) -> Result<(), BoxedError> {
        let Saved { state, weights, pending } = saving::selector_state("MEP", saved)?;
        let in_range = |all: &[u32]| all.iter().all(|weight| (1..=MAX_WEIGHT).contains(weight));
        if weights.len() != store.episodes().len() || !in_range(&weights) {
            return Err("MEP does not have one valid priority for each episode".into());
        }
        if let Some(Ok(refit)) = &pending
            && (refit.first_id > store.ids().start || !in_range(&refit.weights))
        {
            return Err("MEP's pending refit does not belong to these episodes".into());
        }
        self.set_weights(store, weights);
        (self.state, self.job) = (state, pending.map(Job::Done));
        Ok(())
    }
}
