use burn::tensor::Tensor;

/// Threads on which Burn's own layers run faster on flex.
///
/// Flex shares each large matrix product among rayon's threads. A caller outside that pool sleeps
/// and is woken for every product, which can cost all that the other cores gain. Work given to
/// [`run`](Self::run) is handed over only once.
#[derive(Debug, Default)]
pub struct LayerPool {
    /// Not rayon's global pool, where a waiting product could pick up another trainer's update
    /// while Burn holds the locks of this one's graph.
    #[cfg(feature = "flex")]
    threads: Option<rayon::ThreadPool>,
}

impl LayerPool {
    /// A pool for passes of `rows` rows through layers with these flat `weights`. It has threads
    /// only where they pay: on flex, with a product large enough to be shared.
    #[cfg_attr(not(feature = "flex"), expect(unused_variables))]
    pub fn new(weights: &[Tensor<1>], rows: usize) -> Self {
        #[cfg(feature = "flex")]
        {
            const LEAST_SHARED_PRODUCT: usize = 192 * 192 * 192;
            let shared = |weights: &Tensor<1>| {
                crate::cpu::accepts(weights) && weights.dims()[0] * rows >= LEAST_SHARED_PRODUCT
            };
            if weights.iter().any(shared) {
                return Self { threads: rayon::ThreadPoolBuilder::new().build().ok() };
            }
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
