use std::cell::OnceCell;

use burn::tensor::Device;
use maxent_nets::upload;
use maxent_ops::LayerPool;

use super::{Learner, PackedBatch, captured::Captured};
use crate::Update;

/// Feeds a learner on its device. On a GPU it records one update and replays it from then on, since
/// launching its many small kernels one by one costs far more than running them.
pub struct Runner {
    /// While there is a capture, its tensors are out of date.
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
        let may_capture = may_capture && learner.repeats_itself();
        let snapshot = OnceCell::new();
        Self {
            learner,
            device,
            may_capture,
            captured: None,
            snapshot,
            layer_pool: None,
            latest: None,
        }
    }

    /// Goes on with the learner in another state. A capture is dropped, and the threads are kept.
    pub fn replace(&mut self, learner: Learner) {
        let (layer_pool, latest) = (self.layer_pool.take(), self.latest.take());
        *self = Self {
            layer_pool,
            latest,
            ..Self::new(learner, self.device.clone(), self.may_capture)
        };
    }

    pub fn learner(&self) -> &Learner {
        let Some(captured) = &self.captured else { return &self.learner };
        self.snapshot.get_or_init(|| {
            let mut learner = captured.snapshot();
            learner.updates = self.updates();
            learner
        })
    }

    /// Lends the learner without copying it. `look` must keep none of its tensors.
    pub fn inspect<T>(&self, look: impl FnOnce(&Learner) -> T) -> T {
        match &self.captured {
            Some(captured) => captured.inspect(look),
            None => look(&self.learner),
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

    pub fn updates(&self) -> u64 {
        self.learner.updates
    }

    pub fn needs_noise(&self) -> bool {
        self.learner.agent.needs_noise()
    }

    pub fn is_captured(&self) -> bool {
        self.captured.is_some()
    }

    pub fn update(&mut self, batch: PackedBatch) {
        self.latest = Some(self.run(batch));
    }

    fn run(&mut self, PackedBatch { values, shape }: PackedBatch) -> Update {
        let len = values.len();
        let packed = upload(values, [len], &self.device);
        if self.captured.as_ref().is_some_and(|captured| !captured.serves(shape)) {
            self.replace(self.learner().clone());
        }
        if self.may_capture && self.captured.is_none() {
            self.captured = Captured::record(&self.learner, packed.clone(), shape);
            self.may_capture = self.captured.is_some();
        }
        let Some(captured) = &mut self.captured else {
            let pool = self.layer_pool.get_or_insert_with(|| {
                let networks = self.learner.users_networks();
                let weights: Vec<_> = networks.flat_map(|network| network.parameters()).collect();
                LayerPool::new(&weights, shape.rows)
            });
            return pool.run(|| self.learner.update(&shape.unpack(packed)));
        };
        self.snapshot.take();
        self.learner.updates += 1;
        captured.replay(packed)
    }
}
