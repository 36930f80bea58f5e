use burn::tensor::Device;
use maxent_nets::upload;

use super::{Learner, PackedBatch, Update};

/// Feeds a learner on its device.
pub struct Runner {
    learner: Learner,
    device: Device,
}

impl Runner {
    pub fn new(learner: Learner, device: Device) -> Self {
        Self { learner, device }
    }

    pub fn learner(&self) -> &Learner {
        &self.learner
    }

    pub fn update(&mut self, PackedBatch { values, shape }: PackedBatch) -> Update {
        let len = values.len();
        self.learner.update(&shape.unpack(upload(values, [len], &self.device)))
    }
}
