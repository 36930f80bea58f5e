use std::cell::OnceCell;

use burn::tensor::Device;
use maxent_nets::{AnyNetwork, DenseStack, download, upload};
use maxent_ops::LayerPool;
use maxent_replay::Batch;

use super::{Learner, PackedBatch, captured::Captured, rewards::Rewards, units::Limits};
use crate::{Agent, Losses, Update, networks::has_kernels};

/// Feeds a learner on its device. On a GPU it records each kind of update and replays it from then
/// on, since launching its many small kernels one by one costs far more than running them.
pub struct Runner {
    /// While there is a capture, its agent is out of date.
    learner: Learner,
    device: Device,
    may_capture: bool,
    captured: Option<Captured>,
    /// The learner with the capture's present tensors.
    snapshot: OnceCell<Learner>,
    layer_pool: Option<LayerPool>,
    latest: Option<Update>,
}

impl Runner {
    pub fn new(learner: Learner, device: Device, may_capture: bool) -> Self {
        // A user's module may not repeat itself: dropout, for one, draws its seeds on the host.
        let is_ours = |network: &AnyNetwork| network.downcast::<DenseStack>().is_some();
        let repeats = learner.agent.can_be_captured() && networks(&learner).iter().all(is_ours);
        Self {
            learner,
            device,
            may_capture: may_capture && repeats,
            captured: None,
            snapshot: OnceCell::new(),
            layer_pool: None,
            latest: None,
        }
    }

    /// Goes on with the learner in another state. A capture is dropped, and the threads are kept.
    pub fn replace(&mut self, learner: Learner) {
        (self.learner, self.captured, self.snapshot) = (learner, None, OnceCell::new());
    }

    pub fn learner(&self) -> &Learner {
        let Some(captured) = &self.captured else { return &self.learner };
        self.snapshot.get_or_init(|| Learner { agent: captured.snapshot(), ..self.learner.clone() })
    }

    /// Lends the agent without copying it. `look` must keep none of its tensors.
    pub fn inspect<T>(&self, look: impl FnOnce(&dyn Agent) -> T) -> T {
        match &self.captured {
            Some(captured) => captured.inspect(|agent| look(agent)),
            None => look(&*self.learner.agent),
        }
    }

    /// Lends what the latest update saw, if there has been one. `look` must keep none of it.
    pub fn inspect_update<T>(&self, look: impl FnOnce(&Update) -> T) -> Option<T> {
        let look = || self.latest.as_ref().map(look);
        match &self.captured {
            Some(captured) => captured.in_order(look),
            None => look(),
        }
    }

    pub fn losses(&self) -> Option<Losses> {
        let alpha = self.inspect(|agent| Some(download(agent.alpha()?)[0]));
        let temperature = alpha.map(|alpha| self.learner.units.temperature(alpha));
        self.inspect_update(|update| {
            Losses::read(&self.learner.in_task_units(update.clone()), temperature)
        })
    }

    pub fn updates(&self) -> u64 {
        self.learner.updates()
    }

    pub fn needs_noise(&self) -> bool {
        self.learner.agent.needs_noise()
    }

    pub fn is_captured(&self) -> bool {
        self.captured.is_some()
    }

    /// Puts the returns of a batch that is to be learned from in the critics' units. Also gives the
    /// share of each sample's error that counts.
    pub fn convert(&mut self, batch: &mut Batch) -> (Limits, Vec<f32>) {
        self.snapshot.take();
        self.learner.units.convert(&mut batch.returns, &batch.discounts, &mut batch.weights)
    }

    /// Forgets the samples so far, which have turned out to be wrong.
    pub fn forget_rewards(&mut self) {
        self.snapshot.take();
        self.learner.units.seen.rewards = Rewards::default();
    }

    pub fn update(&mut self, batch: PackedBatch) {
        let mut update = self.run(batch);
        if let Some(earlier) = self.latest.take() {
            update.actor_loss = update.actor_loss.or(earlier.actor_loss);
            update.entropy = update.entropy.or(earlier.entropy);
        }
        self.latest = Some(update);
    }

    fn run(&mut self, PackedBatch { values, shape }: PackedBatch) -> Update {
        let len = values.len();
        let packed = upload(values, [len], &self.device);
        self.snapshot.take();
        let plan = self.learner.schedule.advance();
        if self.captured.as_ref().is_some_and(|captured| !captured.serves(shape, plan)) {
            self.replace(self.learner().clone());
        }
        if self.may_capture && self.captured.is_none() {
            self.captured = Captured::new(&*self.learner.agent, &packed, shape);
        }
        if let Some(captured) = &mut self.captured {
            if let Some(update) = captured.replay(plan, packed.clone()) {
                return update;
            }
            self.replace(self.learner().clone());
        }
        self.may_capture = false;
        let pool = self.layer_pool.get_or_insert_with(|| {
            let plain = networks(&self.learner).into_iter().filter(|one| !has_kernels(one));
            let weights: Vec<_> = plain.flat_map(|network| network.parameters()).collect();
            LayerPool::new(&weights, shape.rows)
        });
        pool.run(|| self.learner.take(&plan.with(shape.unpack(packed))))
    }
}

fn networks(learner: &Learner) -> [AnyNetwork; 2] {
    [learner.policy_network(), learner.critics()]
}
