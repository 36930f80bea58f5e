use std::{
    any::Any,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread::{self, JoinHandle},
};

use maxent_core::{Density, Episode, Ranking, Rng};
use serde::{Deserialize, Serialize};

use crate::{RankPower, Store, skew::most_even_power, step_table::MAX_WEIGHT};

/// A fitted density, and the scores that it gave to the episodes stored at the time.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Model {
    parameters: Vec<f64>,
    ranking: Ranking,
    /// Read only where the power is not fixed.
    #[serde(default)]
    chosen_power: f64,
}

/// A new model, with the weights of the episodes that it ranked.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Refit {
    pub model: Model,
    pub first_id: u64,
    pub weights: Vec<u32>,
}

/// Turns episodes into weights by means of a density, which may be a user's and may misbehave.
#[derive(Clone)]
pub(crate) struct Scorer {
    pub density: Arc<dyn Density>,
    pub rank_power: RankPower,
}

impl Scorer {
    /// The weights of episodes that came after the fit. Those that cannot be scored rank in the
    /// middle.
    pub fn weigh(&self, model: &Model, episodes: &[&Episode]) -> Vec<u32> {
        let scores = catch_unwind(AssertUnwindSafe(|| self.score(&model.parameters, episodes)));
        let scores = scores.ok().and_then(Result::ok);
        self.weights(model, &scores.unwrap_or_else(|| vec![f64::NAN; episodes.len()]))
    }

    /// Fits and ranks the stored episodes on a thread of its own.
    pub fn start_refit(&self, store: &Store, mut rng: Rng) -> io::Result<Job> {
        let (scorer, first_id, snapshot) = (self.clone(), store.ids().start, store.snapshot());
        let refit = move || {
            let episodes: Vec<&Episode> = snapshot.iter().map(Arc::as_ref).collect();
            let fitted = scorer.density.fit(&episodes, &mut rng);
            let parameters = fitted.map_err(|error| error.to_string())?;
            let scores = scorer.score(&parameters, &episodes)?;
            let ranking = Ranking::new(scores.clone()).map_err(|error| error.to_string())?;
            let mut model = Model { parameters, ranking, chosen_power: 0.0 };
            if scorer.rank_power == RankPower::Auto {
                let ranks = scores.iter().map(|&score| model.ranking.priority(score, 1.0));
                model.chosen_power = most_even_power(&episodes, &Vec::from_iter(ranks), &mut rng);
            }
            Ok(Refit { weights: scorer.weights(&model, &scores), model, first_id })
        };
        thread::Builder::new().name("maxent-refit".into()).spawn(refit).map(Job::Running)
    }

    fn score(&self, parameters: &[f64], episodes: &[&Episode]) -> Result<Vec<f64>, String> {
        let scores = self.density.log_densities(parameters, episodes);
        match (scores.len(), episodes.len()) {
            (given, asked) if given == asked => Ok(scores),
            (given, asked) => Err(format!("the density scored {given} of {asked} episodes")),
        }
    }

    pub fn power(&self, model: &Model) -> f64 {
        match self.rank_power {
            RankPower::Auto => model.chosen_power,
            RankPower::Fixed(power) => power,
        }
    }

    fn weights(&self, model: &Model, scores: &[f64]) -> Vec<u32> {
        let power = self.power(model);
        let weight = |&score| model.ranking.priority(score, power) * f64::from(MAX_WEIGHT);
        scores.iter().map(|score| (weight(score).round() as u32).max(1)).collect()
    }
}

/// A refit that has not yet taken effect.
pub(crate) enum Job {
    Running(JoinHandle<Result<Refit, String>>),
    Done(Result<Refit, String>),
}

impl Job {
    /// Waits for the refit, or for the reason why it failed.
    pub fn finish(self) -> Result<Refit, String> {
        match self {
            Self::Running(thread) => thread.join().unwrap_or_else(|panic| Err(describe(&*panic))),
            Self::Done(outcome) => outcome,
        }
    }
}

fn describe(panic: &dyn Any) -> String {
    let owned = || panic.downcast_ref::<String>().map(String::as_str);
    let message = panic.downcast_ref::<&str>().copied().or_else(owned);
    format!("the density panicked: {}", message.unwrap_or("no message"))
}
