//! Users' own modules share a batch among cores where that changes nothing.

use std::cell::Cell;

use burn::{
    module::Initializer,
    nn::{BatchNorm, BatchNormConfig, Dropout, DropoutConfig, Linear, LinearConfig},
    prelude::*,
};
use maxent::{
    Network, Rng,
    nets::{AnyNetwork, download, forward_in_blocks, upload},
};

use crate::support::*;

/// Wide enough to be cut into blocks of rows.
#[derive(Module, Debug)]
struct Wide {
    frozen: Linear,
    middle: Linear,
    unused: Linear,
    norm: Option<BatchNorm>,
    dropout: Dropout,
    centres: bool,
}

impl Wide {
    const INPUTS: usize = 3;
    const ROWS: usize = 101;

    fn new() -> Self {
        let linear = |inputs, outputs| LinearConfig::new(inputs, outputs).init(&cpu());
        Self {
            frozen: linear(Self::INPUTS, 256).no_grad(),
            middle: linear(256, 256),
            unused: linear(1, 1),
            norm: None,
            dropout: DropoutConfig::new(0.0).init(),
            centres: false,
        }
    }

    fn input() -> Tensor<2> {
        upload(Rng::new(0).normals(Self::ROWS * Self::INPUTS), [Self::ROWS, Self::INPUTS], &cpu())
    }
}

thread_local! {
    /// Whether a `Wide` has seen the whole batch at once on this thread.
    static SAW_WHOLE: Cell<bool> = const { Cell::new(false) };
}

impl Network for Wide {
    fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        SAW_WHOLE.set(input.dims()[0] == Self::ROWS);
        let hidden = self.dropout.forward(self.frozen.forward(input).sin());
        let hidden = self.norm.iter().fold(hidden, |hidden, norm| norm.forward(hidden));
        let hidden = if self.centres { hidden.clone() - hidden.mean_dim(0) } else { hidden };
        self.middle.forward(hidden).tanh().unsqueeze()
    }
}

#[test]
fn blocks_of_rows_give_the_outputs_and_gradients_of_the_whole() {
    let twins = vec![Wide::new(), Wide::new()].train();
    let results = |forward: &dyn Fn(Tensor<2>) -> Tensor<3>| {
        let input = Wide::input().autodiff().require_grad();
        let output = forward(input.clone() * 2.0);
        let gradients = output.clone().square().mean().backward();
        assert!(twins[0].unused.weight.grad(&gradients).is_none_or(|zero| download(zero) == [0.0]));
        assert!(twins[0].frozen.weight.grad(&gradients).is_none());
        let weights = twins.iter().map(|twin| twin.middle.weight.grad(&gradients).unwrap());
        let all = weights.chain(input.grad(&gradients)).map(download);
        Vec::from_iter(all.chain([download(output)]))
    };
    let in_blocks = results(&|input| forward_in_blocks(&twins, input));
    assert!(!SAW_WHOLE.get());
    for (in_blocks, whole) in in_blocks.iter().zip(results(&|input| twins.forward(input))) {
        let largest = whole.iter().map(|value| value.abs()).fold(0.0, f32::max);
        let gaps = in_blocks.iter().zip(&whole).map(|(one, other)| (one - other).abs());
        assert!(in_blocks.len() == whole.len() && gaps.fold(0.0, f32::max) < 1e-4 * largest);
    }
}

#[test]
fn only_a_module_that_takes_each_row_by_itself_is_cut_into_blocks() {
    let is_cut = |module: Wide| {
        AnyNetwork::new(module).in_blocks_if_safe(Wide::INPUTS, &cpu()).forward(Wide::input());
        !SAW_WHOLE.get()
    };
    assert!(is_cut(Wide::new()));
    assert!(!is_cut(Wide { norm: Some(BatchNormConfig::new(256).init(&cpu())), ..Wide::new() }));
    assert!(!is_cut(Wide { dropout: DropoutConfig::new(0.01).init(), ..Wide::new() }));
    let zeros = LinearConfig::new(256, 256).with_initializer(Initializer::Zeros).init(&cpu());
    assert!(!is_cut(Wide { centres: true, middle: zeros, ..Wide::new() }));
}
