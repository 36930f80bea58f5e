//! Burn's own operations, on blocks of a batch's rows side by side.
//!
//! Burn walks a graph backwards on one thread. So each block has a graph of its own, with its own
//! leaves, and together they are one node of the caller's graph.

use std::sync::{Arc, Mutex, MutexGuard};

use burn::{backend::Flex, tensor::Tensor};
use rayon::prelude::*;

use super::{bridge, dense::efficient_blocks, pool};
use crate::{
    Precision, RowPass,
    graph::{record, split},
};

/// Below this many multiplications, a second block costs more in dispatch than it saves.
const SMALLEST_SHARED: usize = 4_000_000;
const FEWEST_ROWS: usize = 32;

pub fn pays(parameters: &[Tensor<1>], rows: usize) -> bool {
    rows >= FEWEST_ROWS
        && rows * weight_count(parameters) >= SMALLEST_SHARED
        && parameters.iter().all(bridge::accepts)
}

fn weight_count(parameters: &[Tensor<1>]) -> usize {
    parameters.iter().map(|parameter| parameter.dims()[0]).sum()
}

/// One for each leaf, or `None` where it is not tracked.
type Gradients = Vec<Option<Tensor<1>>>;

struct Block {
    /// The parameters, and then its rows of the input.
    leaves: Vec<Tensor<1>>,
    output: Tensor<3>,
}

pub fn run(parameters: Vec<Tensor<1>>, input: Tensor<2>, pass: RowPass<'_>) -> Tensor<3> {
    let ([batch, width], precision) = (input.dims(), Precision::current());
    let count = efficient_blocks(batch, weight_count(&parameters), 1).max(2);
    let parts = input.clone().without_autodiff().chunk(count, 0);
    let forward = |part: Tensor<2>| {
        let mut leaves: Vec<_> = parameters.iter().map(|own| leaf(own.clone(), own)).collect();
        let part = leaf(part.reshape([-1]), &input);
        let output = precision.scope(|| pass(&leaves, part.clone().reshape([-1, width as i64])));
        leaves.push(part);
        Block { leaves, output }
    };
    let blocks: Vec<_> = pool::unshared(|| parts.into_par_iter().map(forward).collect());
    let outputs = blocks.iter().map(|block| block.output.clone().without_autodiff());
    let output = Tensor::cat(outputs.collect(), 1);
    if !blocks.iter().any(|block| block.output.is_tracked()) {
        return output;
    }

    // A node has a fixed number of parents, so a chain of them hands out the parameters' gradients.
    let (found, count) = (Arc::new(Mutex::new(Vec::new())), parameters.len());
    let link = || bridge::plain(vec![0.0], [1]);
    let chain = parameters.into_iter().fold(link(), |chain, parameter| {
        let found = found.clone();
        node(link(), [chain, parameter], move |link| [Some(link), lock(&found).pop().flatten()])
    });
    node(output, [chain, input.reshape([-1])], move |gradient| {
        let parts = gradient.chunk(blocks.len(), 1);
        let each = blocks.into_par_iter().zip(parts).map(|(block, part)| block.backward(part));
        let mut each: Vec<_> = pool::unshared(|| each.collect());
        let mut of_leaf =
            |at: usize| Vec::from_iter(each.iter_mut().flat_map(|own| own[at].take()));
        *lock(&found) = (0..count).map(|at| of_leaf(at).into_iter().reduce(Tensor::add)).collect();
        let of_input = of_leaf(count);
        [Some(link()), (!of_input.is_empty()).then(|| Tensor::cat(of_input, 0))]
    })
}

impl Block {
    fn backward(self, gradient: Tensor<3>) -> Gradients {
        let Self { leaves, output } = self;
        let mut all = output.is_tracked().then(|| (output * gradient).sum().backward());
        // Burn expects a gradient for each tracked parent of a node, used or not.
        let mut of = |leaf: Tensor<1>| {
            let found = all.as_mut().and_then(|all| leaf.grad_remove(all));
            found.unwrap_or_else(|| leaf.without_autodiff().zeros_like())
        };
        leaves.into_iter().map(|leaf| leaf.is_tracked().then(|| of(leaf))).collect()
    }
}

/// `values` as the start of a new graph, which is tracked if `like` is.
fn leaf<const D: usize>(values: Tensor<1>, like: &Tensor<D>) -> Tensor<1> {
    let values = values.without_autodiff();
    if like.is_autodiff() { values.autodiff().set_require_grad(like.is_tracked()) } else { values }
}

/// Enters `output` in the graph of its `parents`.
fn node<const D: usize>(
    output: Tensor<D>,
    parents: [Tensor<1>; 2],
    backward: impl FnOnce(Tensor<D>) -> [Option<Tensor<1>>; 2] + Send + 'static,
) -> Tensor<D> {
    let parents = parents.map(split::<Flex, 1>);
    let parents = parents.each_ref().map(|(values, origin)| (values, origin));
    record(split::<Flex, D>(output).0, parents, || {
        |gradient| {
            let gradients = backward(Tensor::from_primitive::<Flex>(gradient));
            gradients.map(|gradient| Some(split::<Flex, 1>(gradient?).0))
        }
    })
}

fn lock(gradients: &Mutex<Gradients>) -> MutexGuard<'_, Gradients> {
    gradients.lock().expect("nothing panics with this lock")
}
