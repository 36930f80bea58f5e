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
    /// The share of each error that counts.
    shares: Floats,
    /// Empty while they are on the device.
    errors: Floats,
    #[serde(skip)]
    on_device: Option<Tensor<1>>,
}

impl Trainer {
    fn lags(&self) -> bool {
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
            let (shares, errors) = (Floats(error_shares), Floats::default());
            self.progress.lag.batches.push(Learned { picks, shares, errors, on_device });
        }
        if !self.runner.updates().is_multiple_of(self.read_every()) {
            return Ok(());
        }
        if self.lags() {
            self.read_actor()?;
        } else {
            self.read_back(Vec::new())?;
        }
        for Learned { picks, shares, errors, .. } in std::mem::take(&mut self.progress.lag.batches)
        {
            let counted = shares.0.iter().zip(errors.0).map(|(share, error)| share * error);
            self.experience.replay.record_errors(&picks, &Vec::from_iter(counted))?;
        }
        Ok(())
    }

    fn read_actor(&mut self) -> Result<(), TrainError> {
        let (head, tensors) =
            self.runner.inspect(|agent| (agent.head(), agent.policy().parameters()));
        let parameters = self.read_back(tensors)?;
        self.progress.lag.actor = Some(Actor { head, parameters, network: None });
        Ok(())
    }

    /// Brings the errors to the host and checks the loss. The same wait fetches `others`.
    pub(crate) fn read_back(&mut self, others: Vec<Tensor<1>>) -> Result<Vec<Floats>, TrainError> {
        let (unread, mut tensors): (Vec<_>, Vec<_>) = (self.progress.lag.batches.iter_mut())
            .filter_map(|batch| Some((&mut batch.errors, batch.on_device.take()?)))
            .unzip();
        tensors.extend(self.runner.inspect_update(|update| update.critic_loss.clone()));
        let checked = tensors.len();
        tensors.extend(others);
        let mut values = self.runner.inspect(|_| download_all(tensors));
        let others = values.drain(checked..).map(Floats).collect();
        let finite = values.iter().flatten().all(|value| value.is_finite());
        unread.into_iter().zip(values).for_each(|(errors, values)| errors.0 = values);
        finite.then_some(others).ok_or_else(|| self.diverged("the critics' loss"))
    }

    /// The actions of the policy in each environment, with its noise.
    pub(super) fn policy_actions(&mut self) -> Result<Vec<f32>, TrainError> {
        if !self.lags() {
            self.progress.lag.actor = None;
        } else if self.progress.lag.actor.is_none() {
            self.read_actor()?;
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
