//! One whole update, recorded as a graph of GPU launches.
//!
//! A replay reads and writes the very memory that was recorded. So the capture has a learner and a
//! batch of its own, which are only ever written in place, and others get copies.

use std::sync::{Arc, Mutex, MutexGuard};

use burn::tensor::{Device, Graph, StreamId, Tensor, capture};
use maxent_ops::memory_id;

use super::{Learner, packed::PackedShape};
use crate::Update;

pub struct Captured {
    graph: Graph<Update, Box<dyn FnMut() -> Update + Send>>,
    live: Arc<Mutex<Live>>,
    shape: PackedShape,
    device: Device,
    /// A replay is ordered only against the stream that recorded it, and each thread has its own.
    stream: StreamId,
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
        let (device, stream) = (batch.device(), StreamId::current());
        let graph = capture(&device, Box::new(update) as Box<_>);

        // Capturing warms up by running the update.
        lock(&live).restore(learner.clone(), batch);
        // A tensor that has moved would be read by each replay as it was before the first.
        let stayed = lock(&live).memory()? == recorded_memory;
        (stayed && graph.is_hardware()).then_some(Self { graph, live, shape, device, stream })
    }

    pub fn serves(&self, shape: PackedShape) -> bool {
        self.shape == shape
    }

    /// Runs `work` in order with the replays, whichever thread calls.
    pub fn in_order<T>(&self, work: impl FnOnce() -> T) -> T {
        self.stream.executes(work)
    }

    /// Starts an update, and does not wait for it. Read the result [`in_order`](Self::in_order).
    pub fn replay(&mut self, batch: Tensor<1>) -> Update {
        self.stream.executes(|| {
            overwrite(&mut lock(&self.live).batch, batch);
            // SAFETY: the graph's closure owns every tensor that it touches, and `drop` waits for
            // the last replay. They and the result are only ever used on the recording stream:
            // here, and through `in_order`.
            let update = unsafe { self.graph.replay() }.clone();
            self.device.flush().expect("the device failed during an update");
            update
        })
    }

    /// Lends the learner to `look`, which must keep none of its tensors.
    pub fn inspect<T>(&self, look: impl FnOnce(&Learner) -> T) -> T {
        self.in_order(|| look(&lock(&self.live).learner))
    }

    pub fn snapshot(&self) -> Learner {
        self.inspect(deep_copy)
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        // A device that has failed runs nothing more.
        let _ = self.in_order(|| self.device.sync());
    }
}

impl Live {
    fn memory(&mut self) -> Option<Vec<usize>> {
        let state = self.learner.agent.state().into_iter().map(|(_, tensor)| &*tensor);
        state.chain([&self.batch]).map(memory_id).collect()
    }

    fn restore(&mut self, mut learner: Learner, batch: Tensor<1>) {
        for ((_, tensor), (_, values)) in
            self.learner.agent.state().into_iter().zip(learner.agent.state())
        {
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
    learner.agent.state().into_iter().for_each(|(_, tensor)| *tensor = copy(tensor));
    learner
}

fn overwrite(tensor: &mut Tensor<1>, values: Tensor<1>) {
    tensor.inplace(|tensor| tensor.slice_assign(.., values));
}
