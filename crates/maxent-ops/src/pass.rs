use burn::tensor::Tensor;

/// What the batch norms of a [`dense_stack`](crate::dense_stack) standardise by.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "it is only passed on")]
pub enum Statistics {
    /// `[members · statistics_per_member]`, taken as constants.
    Given(Tensor<1>),
    /// The batch's own.
    OfBatch {
        /// How many rows, from the first, have an output. The others only count in the statistics.
        shown: usize,
    },
}

/// What a [`dense_stack`](crate::dense_stack) gives.
#[derive(Clone, Debug)]
pub struct Pass {
    /// `[members, rows, outputs]`
    pub output: Tensor<3>,
    /// The statistics of the batch, outside any graph, if it was standardised by them.
    pub statistics: Option<Tensor<1>>,
}
