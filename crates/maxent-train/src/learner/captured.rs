//! One whole update, recorded as a graph of GPU launches.
//!
//! A replay reads and writes the very buffers that were recorded. So the learner's state and the
//! batch each live in one flat buffer that is only ever written in place, and never lent out.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    thread::{self, ThreadId},
};

use burn::tensor::{Graph, Tensor, capture};

use super::{Learner, Update, batch::PackedShape};

pub struct Captured {
    graph: Graph<Update, Box<dyn FnMut() -> Update + Send>>,
    buffers: Arc<Mutex<Buffers>>,
    shape: PackedShape,
    /// Burn orders work on a GPU only within one thread.
    thread: ThreadId,
}

struct Buffers {
    state: Tensor<1>,
    batch: Tensor<1>,
}

impl Captured {
    /// `None` if the device cannot replay graphs.
    pub fn record(learner: &Learner, batch: Tensor<1>, shape: PackedShape) -> Option<Self> {
        let (device, state) = (batch.device(), flatten(learner.clone()));
        let buffers = Arc::new(Mutex::new(Buffers { state: copy(&state), batch: copy(&batch) }));
        let (shared, template) = (buffers.clone(), learner.clone());
        let update = move || {
            let mut buffers = lock(&shared);
            let mut learner = with_state(&template, copy(&buffers.state));
            let update = learner.update(&shape.unpack(copy(&buffers.batch)));
            overwrite(&mut buffers.state, flatten(learner));
            update
        };
        let graph = capture(&device, Box::new(update) as Box<_>);
        // Capturing warms up by running the update.
        overwrite(&mut lock(&buffers).state, state);
        graph.is_hardware().then(|| Self { graph, buffers, shape, thread: thread::current().id() })
    }

    pub fn serves(&self, shape: PackedShape) -> bool {
        self.shape == shape && self.thread == thread::current().id()
    }

    pub fn replay(&mut self, batch: Tensor<1>) -> Update {
        overwrite(&mut lock(&self.buffers).batch, batch);
        // SAFETY: the graph's closure owns every tensor that it touches, other code sees only copies
        // of the buffers, and `Runner` calls this only where `serves` holds: on the recording thread.
        unsafe { self.graph.replay() }.clone()
    }

    /// `template` with a copy of the present state.
    pub fn snapshot(&self, template: &Learner) -> Learner {
        with_state(template, copy(&lock(&self.buffers).state))
    }
}

fn lock(buffers: &Mutex<Buffers>) -> MutexGuard<'_, Buffers> {
    buffers.lock().expect("an update panicked earlier")
}

/// The same numbers in memory of their own; `clone` would share it.
fn copy(tensor: &Tensor<1>) -> Tensor<1> {
    tensor.clone() * 1.0
}

fn overwrite(buffer: &mut Tensor<1>, values: Tensor<1>) {
    buffer.inplace(|buffer| buffer.slice_assign(.., values));
}

fn flatten(mut learner: Learner) -> Tensor<1> {
    Tensor::cat(learner.state().into_iter().map(|(_, tensor)| tensor.clone()).collect(), 0)
}

fn with_state(template: &Learner, state: Tensor<1>) -> Learner {
    let (mut learner, mut start) = (template.clone(), 0);
    for (_, tensor) in learner.state() {
        let [len] = tensor.dims();
        *tensor = state.clone().narrow(0, start, len);
        start += len;
    }
    learner
}
