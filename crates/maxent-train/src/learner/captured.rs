//! One whole update, recorded as a graph of GPU launches.
//!
//! A replay reads and writes the very memory that was recorded. So the capture has a learner and a
//! batch of its own, which are only ever written in place, and others get copies.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    thread::{self, ThreadId},
};

use burn::tensor::{Graph, Tensor, capture};
use maxent_ops::memory_id;

use super::{Learner, Update, batch::PackedShape};

pub struct Captured {
    graph: Graph<Update, Box<dyn FnMut() -> Update + Send>>,
    live: Arc<Mutex<Live>>,
    shape: PackedShape,
    /// Burn orders work on a GPU only within one thread.
    thread: ThreadId,
}

struct Live {
    learner: Learner,
    batch: Tensor<1>,
}

impl Captured {
    /// `None` if the device cannot replay this update.
    pub fn record(learner: &Learner, batch: Tensor<1>, shape: PackedShape) -> Option<Self> {
        memory_id(&batch)?;
        let mut live = Live { learner: deep_copy(learner), batch: copy(&batch) };
        let recorded_memory = live.memory()?;
        let live = Arc::new(Mutex::new(live));
        let shared = live.clone();
        let update = move || {
            let Live { learner, batch } = &mut *lock(&shared);
            learner.update(&shape.unpack(batch.clone()))
        };
        let graph = capture(&batch.device(), Box::new(update) as Box<_>);

        // Capturing warms up by running the update.
        lock(&live).restore(learner.clone(), batch);
        // A tensor that has moved would be read by each replay as it was before the first.
        let stayed = lock(&live).memory()? == recorded_memory;
        let thread = thread::current().id();
        (stayed && graph.is_hardware()).then_some(Self { graph, live, shape, thread })
    }

    pub fn serves(&self, shape: PackedShape) -> bool {
        self.shape == shape && self.thread == thread::current().id()
    }

    /// Starts an update, and does not wait for it.
    pub fn replay(&mut self, batch: Tensor<1>) -> Update {
        let device = batch.device();
        overwrite(&mut lock(&self.live).batch, batch);
        // SAFETY: the graph's closure owns every tensor that it touches, other code keeps only
        // copies, and `Runner` calls this only where `serves` holds: on the recording thread.
        let update = unsafe { self.graph.replay() }.clone();
        device.flush().expect("the device failed during an update");
        update
    }

    /// Lends the learner to `look`, which must keep none of its tensors.
    pub fn inspect<T>(&self, look: impl FnOnce(&Learner) -> T) -> T {
        look(&lock(&self.live).learner)
    }

    pub fn snapshot(&self) -> Learner {
        self.inspect(deep_copy)
    }
}

impl Live {
    fn memory(&mut self) -> Option<Vec<usize>> {
        let state = self.learner.state().into_iter().map(|(_, tensor)| &*tensor);
        state.chain([&self.batch]).map(memory_id).collect()
    }

    fn restore(&mut self, mut learner: Learner, batch: Tensor<1>) {
        for ((_, tensor), (_, values)) in self.learner.state().into_iter().zip(learner.state()) {
            overwrite(tensor, values.clone());
        }
        overwrite(&mut self.batch, batch);
    }
}

fn lock(live: &Mutex<Live>) -> MutexGuard<'_, Live> {
    live.lock().expect("an update panicked earlier")
}

/// The same numbers in memory of their own; `clone` would share it.
fn copy(tensor: &Tensor<1>) -> Tensor<1> {
    tensor.clone() * 1.0
}

fn deep_copy(learner: &Learner) -> Learner {
    let mut learner = learner.clone();
    learner.state().into_iter().for_each(|(_, tensor)| *tensor = copy(tensor));
    learner
}

fn overwrite(tensor: &mut Tensor<1>, values: Tensor<1>) {
    tensor.inplace(|tensor| tensor.slice_assign(.., values));
}
