//! What the loop reads back from the learner: a policy to act with, and errors for replay.
//!
//! Each reading waits for a GPU, so there it comes only every few updates. It goes by their count,
//! and what is in between is saved, so a run still depends on its seed alone.

use burn::tensor::{Device, Tensor};
use maxent_core::floats::Floats;
use maxent_nets::{AnyNetwork, DenseStack, Head, PolicyError, download_all, upload};
use maxent_ops::cpu_beside;
use maxent_replay::Pick;
use serde::{Deserialize, Serialize};

use crate::{TrainError, Trainer};

const READ_EVERY_ON_GPU: u64 = 20;

/// All that lies between two readings.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Lag {
    /// `None` where the learner's own policy acts.
    actor: Option<Actor>,
    batches: Vec<Learned>,
}

/// The policy at the last reading.
#[derive(Clone, Serialize, Deserialize)]
struct Actor {
    head: Head,
    parameters: Vec<Floats>,
    /// Built from them on first use, with its device.
    #[serde(skip)]
    network: Option<(AnyNetwork, Device)>,
}

/// A batch whose errors replay has yet to hear of.
#[derive(Clone, Serialize, Deserialize)]
struct Learned {
    picks: Vec<Pick>,
    /// The share of each error that counts, until it has been multiplied by that.
    errors: Floats,
    #[serde(skip)]
    on_device: Option<Tensor<1>>,
}

impl Trainer {
    pub(super) fn lags(&self) -> bool {
        self.read_every() > 1
    }

    fn read_every(&self) -> u64 {
        match self.config.read_every {
            0 => cpu_beside(&self.device).map_or(1, |_| READ_EVERY_ON_GPU),
            chosen => chosen,
        }
    }

    /// Takes note of the latest update, which was of `picks`, and reads the learner if that is due.
    pub(super) fn note_update(
        &mut self,
        picks: Vec<Pick>,
        error_shares: Vec<f32>,
    ) -> Result<(), TrainError> {
        if self.replay().wants_errors() {
            let on_device = self.runner.inspect_update(|update| update.td_errors());
            let errors = Floats(error_shares);
            self.progress.lag.batches.push(Learned { picks, errors, on_device });
        }
        if !self.runner.updates().is_multiple_of(self.read_every()) {
            return Ok(());
        }
        self.read_back(self.lags())?;
        for Learned { picks, errors, .. } in std::mem::take(&mut self.progress.lag.batches) {
            self.experience.replay.record_errors(&picks, &errors.0)?;
        }
        Ok(())
    }

    /// Brings the errors to the host and, with `policy`, the policy and the loss, all in one wait.
    pub(crate) fn read_back(&mut self, policy: bool) -> Result<(), TrainError> {
        let Lag { actor, batches } = &mut self.progress.lag;
        let (mut unread, mut tensors): (Vec<_>, Vec<_>) = (batches.iter_mut())
            .filter_map(|batch| Some((&mut batch.errors.0, batch.on_device.take()?)))
            .unzip();
        if tensors.is_empty() && !policy {
            return Ok(());
        }
        let loss = self.runner.inspect_update(|update| update.critic_loss.clone());
        let checked = tensors.len() + loss.iter().len();
        tensors.extend(loss);
        let (mut values, head) = self.runner.inspect(|agent| {
            tensors.extend(policy.then(|| agent.policy().parameters()).into_iter().flatten());
            (download_all(tensors), policy.then(|| agent.head()))
        });
        let parameters = values.drain(checked..).map(Floats).collect();
        if let Some(head) = head {
            *actor = Some(Actor { head, parameters, network: None });
        }
        for (shares, errors) in unread.iter_mut().zip(&values) {
            shares.iter_mut().zip(errors).for_each(|(share, error)| *share *= error);
        }
        let finite = values.iter().flatten().all(|value| value.is_finite());
        finite.ok_or_else(|| self.diverged("the critics' loss"))
    }

    /// The actions of the policy in each environment, with its noise.
    pub(super) fn policy_actions(&mut self) -> Result<Vec<f32>, TrainError> {
        if !self.lags() {
            self.progress.lag.actor = None;
        } else if self.progress.lag.actor.is_none() {
            self.read_back(true)?;
        }
        let (rows, spec, runner) = (self.config.envs, self.task.spec(), &self.runner);
        let actions = self.experience.exploring_actions(|inputs, features, noise| {
            let choose = |head: Head, network: &AnyNetwork, device| {
                let shape = [rows, features.len() / rows];
                let output = network.forward(upload(features, shape, device));
                head.choose(spec, inputs, output, Some(noise))
            };
            runner.inspect(|agent| match &mut self.progress.lag.actor {
                None => choose(agent.head(), &agent.policy(), &self.device),
                Some(Actor { head, parameters, network }) => {
                    let build = || rebuilt(&agent.policy(), parameters, &self.device);
                    let (network, device) = network.get_or_insert_with(build);
                    choose(*head, network, device)
                }
            })
        });
        actions.map_err(|error| match error {
            PolicyError::NotFinite => self.diverged("the policy's output"),
            other => other.into(),
        })
    }
}

/// The CPU, if `network` would act sooner there. A user's module may hold tensors that we cannot move.
pub fn cpu_for(network: &AnyNetwork, device: &Device) -> Option<Device> {
    network.downcast::<DenseStack>().and_then(|_| cpu_beside(device))
}

fn rebuilt(like: &AnyNetwork, parameters: &[Floats], device: &Device) -> (AnyNetwork, Device) {
    let device = cpu_for(like, device).unwrap_or_else(|| device.clone());
    let tensor = |Floats(values): &Floats| upload(values.clone(), [values.len()], &device);
    (like.with_parameters(&Vec::from_iter(parameters.iter().map(tensor))), device)
}
