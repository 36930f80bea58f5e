//! Whole updates, recorded as graphs of GPU launches.
//!
//! A replay reads and writes the very memory that was recorded. So the capture has an agent and a
//! batch of its own, which are only ever written in place, and others get copies.

use std::sync::{Arc, Mutex, MutexGuard};

use burn::tensor::{Device, Graph, StreamId, Tensor, capture};
use maxent_ops::memory_id;

use super::{packed::PackedShape, schedule::Plan};
use crate::{Agent, Update, agent::overwrite};

type Recording = Graph<Update, Box<dyn FnMut() -> Update + Send>>;

pub struct Captured {
    /// One for each plan so far, of which there are at most four with one learning rate.
    graphs: Vec<(Plan, Recording)>,
    live: Arc<Mutex<Live>>,
    shape: PackedShape,
    device: Device,
    /// A replay is ordered only against the stream that recorded it, and each thread has its own.
    stream: StreamId,
}

struct Live {
    agent: Box<dyn Agent>,
    batch: Tensor<1>,
}

impl Captured {
    /// `None` unless `batch` is on a GPU.
    pub fn new(
        agent: &(dyn Agent + 'static),
        batch: &Tensor<1>,
        shape: PackedShape,
    ) -> Option<Self> {
        memory_id(batch)?;
        let live = Arc::new(Mutex::new(Live { agent: deep_copy(agent), batch: copy(batch) }));
        Some(Self {
            graphs: Vec::new(),
            live,
            shape,
            device: batch.device(),
            stream: StreamId::current(),
        })
    }

    pub fn serves(&self, shape: PackedShape, plan: Plan) -> bool {
        self.shape == shape
            && self.graphs.iter().all(|(known, _)| known.learning_rate == plan.learning_rate)
    }

    /// Runs `work` in order with the replays, whichever thread calls.
    pub fn in_order<T>(&self, work: impl FnOnce() -> T) -> T {
        self.stream.executes(work)
    }

    /// Starts an update, and does not wait for it. Read the result [`in_order`](Self::in_order).
    ///
    /// `None` if the device cannot replay it. Then only a [`snapshot`](Self::snapshot) is of use.
    pub fn replay(&mut self, plan: Plan, batch: Tensor<1>) -> Option<Update> {
        { self.stream }.executes(|| {
            overwrite(&mut lock(&self.live).batch, batch);
            let known = self.graphs.iter().position(|(known, _)| *known == plan);
            let index = known.unwrap_or(self.graphs.len());
            if known.is_none() {
                self.graphs.push((plan, self.record(plan)?));
            }
            // SAFETY: the graph's closure owns every tensor that it touches, and `drop` waits for
            // the last replay. They and the result are only ever used on the recording stream:
            // here, and through `in_order`.
            let update = unsafe { self.graphs[index].1.replay() }.clone();
            self.device.flush().expect("the device failed during an update");
            Some(update)
        })
    }

    /// It leaves the agent's numbers as they were.
    fn record(&self, plan: Plan) -> Option<Recording> {
        let mut before = self.snapshot();
        let recorded_memory = lock(&self.live).memory()?;
        let (shared, shape) = (self.live.clone(), self.shape);
        let update = move || {
            let Live { agent, batch } = &mut *lock(&shared);
            agent.update(&plan.with(shape.unpack(batch.clone())))
        };
        let graph = capture(&self.device, Box::new(update) as Box<_>);

        // Capturing warms up by running the update.
        let live = &mut *lock(&self.live);
        for ((_, tensor), (_, values)) in live.agent.state().into_iter().zip(before.state()) {
            overwrite(tensor, values.clone());
        }
        // A tensor that has moved would be read by each replay as it was before the first.
        (live.memory()? == recorded_memory && graph.is_hardware()).then_some(graph)
    }

    /// Lends the agent to `look`, which must keep none of its tensors.
    pub fn inspect<T>(&self, look: impl FnOnce(&(dyn Agent + 'static)) -> T) -> T {
        self.in_order(|| look(&*lock(&self.live).agent))
    }

    pub fn snapshot(&self) -> Box<dyn Agent> {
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
        let state = self.agent.state().into_iter().map(|(_, tensor)| &*tensor);
        state.chain([&self.batch]).map(memory_id).collect()
    }
}

fn lock(live: &Mutex<Live>) -> MutexGuard<'_, Live> {
    live.lock().expect("an update panicked earlier")
}

/// The same numbers in memory of their own; `clone` would share it.
fn copy(tensor: &Tensor<1>) -> Tensor<1> {
    tensor.clone() * 1.0
}

fn deep_copy(agent: &(dyn Agent + 'static)) -> Box<dyn Agent> {
    let mut agent = dyn_clone::clone_box(agent);
    agent.state().into_iter().for_each(|(_, tensor)| *tensor = copy(tensor));
    agent
}
