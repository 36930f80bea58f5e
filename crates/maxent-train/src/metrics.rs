use std::collections::BTreeMap;

use burn::tensor::Tensor;
use maxent_nets::download;
use maxent_replay::SelectorStats;

use crate::Update;

/// Where a run stands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Metrics {
    /// Environment steps, over all environments.
    pub steps: u64,
    /// Updates of the networks.
    pub updates: u64,
    /// Finished training episodes.
    pub episodes: u64,
    /// How many of them the config's `time_limit` cut short.
    pub episodes_cut: u64,
    /// How many episodes have pursued a goal of their own in place of the task's.
    pub pursuits: u64,
    /// The mean return of the last 100 training episodes.
    pub train_return: Option<f64>,
    /// The share of them that ended in success, if the task reports it.
    pub train_success_rate: Option<f64>,
    /// The mean of their steps.
    pub train_length: Option<f64>,
    /// The means of their [numbers](maxent_core::Env::episode_info).
    pub train_info: BTreeMap<String, f64>,
    /// From the latest update, if this process has made one.
    pub losses: Option<Losses>,
    /// How MEP's density has fared.
    pub selector: SelectorStats,
}

/// Means over the batch of the latest update that measured each, in the task's units.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Losses {
    /// The critics' loss: half the squared error, or for distributions a cross-entropy in nats.
    pub critic: f64,
    /// The policy's loss; soft Q-learning has none.
    pub actor: Option<f64>,
    /// The critics' value of the replayed actions.
    pub mean_q: f64,
    /// The policy's entropy; DDPG has none.
    pub entropy: Option<f64>,
    /// α after the update; DDPG has none.
    pub temperature: Option<f64>,
}

impl Losses {
    pub(crate) fn read(update: &Update, temperature: Option<f32>) -> Self {
        fn read<const D: usize>(tensor: &Tensor<D>) -> f64 {
            mean(download(tensor.clone()).into_iter().map(f64::from)).unwrap_or_default()
        }
        Self {
            critic: read(&update.critic_loss),
            actor: update.actor_loss.as_ref().map(read),
            mean_q: read(&update.q),
            entropy: update.entropy.as_ref().map(read),
            temperature: temperature.map(f64::from),
        }
    }
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}
