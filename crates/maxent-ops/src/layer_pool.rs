use burn::tensor::Tensor;

/// Threads on which Burn's own layers run faster on flex.
///
/// Flex's large products and [`in_row_blocks`](crate::in_row_blocks) go to rayon's threads. A caller
/// outside that pool sleeps and is woken for each, which can cost all that the other cores gain. Work
/// given to [`run`](Self::run) is handed over only once.
#[derive(Debug, Default)]
pub struct LayerPool {
    /// Not rayon's global pool, where a waiting product could pick up another trainer's update
    /// while Burn holds the locks of this one's graph.
    #[cfg(feature = "flex")]
    threads: Option<rayon::ThreadPool>,
}

impl LayerPool {
    /// A pool for passes of `rows` rows through layers with these flat `weights`. It has threads
    /// only where they pay: on flex, with enough work to share.
    #[cfg_attr(not(feature = "flex"), expect(unused_variables))]
    pub fn new(weights: &[Tensor<1>], rows: usize) -> Self {
        #[cfg(feature = "flex")]
        if crate::has_row_blocks(weights, rows) {
            return Self { threads: rayon::ThreadPoolBuilder::new().build().ok() };
        }
        Self::default()
    }

    /// Runs `work` in the pool, or on this thread if the pool has none.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        #[cfg(feature = "flex")]
        if let Some(threads) = &self.threads {
            return threads.install(work);
        }
        work()
    }
}
