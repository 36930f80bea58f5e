//! Each block of rows goes forwards, through the loss and back at once, on one thread.

use burn::tensor::Tensor;
use maxent_loss::CriticMix;

use super::{
    bridge::{self, Values},
    dense, gaussian, join, losses,
    member::{self, Moments},
    rows,
    scratch::Scratch,
};
use crate::{Descent, Precision, Stack, layers::Layers};

/// `None` for a stack that has no kernels, or whose rows depend on each other.
fn open(Stack { blueprint, weights }: Stack<'_>) -> Option<(Layers, Values)> {
    (bridge::accepts(weights) && blueprint.statistics_per_member() == 0).then_some(())?;
    Some((Layers::of(blueprint)?, Values::of(weights.clone())))
}

pub fn critic_descent(
    critics: Stack<'_>,
    input: &Tensor<2>,
    target: &Tensor<2>,
    weights: Option<&Tensor<1>>,
) -> Option<Descent<2>> {
    let (layers, own) = open(critics).filter(|(layers, _)| layers.outputs == 1)?;
    let shape @ [_, batch] = [layers.members, input.dims()[0]];
    let [input, target] = [input, target].map(|tensor| Values::of(tensor.clone()));
    let weights = weights.cloned().map(Values::of);
    let (gradient, seen) = dense::descent(layers, [own.as_slice(), input.as_slice()], |rows, q| {
        let weights = weights.as_ref().map(|all| &all.as_slice()[rows.clone()]);
        let values = q.to_vec();
        (losses::critic_slopes(q, &target.as_slice()[rows], weights, 1.0 / batch as f32), values)
    });
    Some(gathered(gradient, seen, shape))
}

pub fn actor_descent(
    [actor, critics]: [Stack<'_>; 2],
    mix: CriticMix,
    [input, noise]: [&Tensor<2>; 2],
    alpha: &Tensor<1>,
) -> Option<Descent<1>> {
    let (critics, all) = open(critics).filter(|(layers, _)| layers.outputs == 1)?;
    let (actor, own) = open(actor)?;
    let ([batch, width], features) = (noise.dims(), actor.inputs);
    let [input, noise] = [input, noise].map(|tensor| Values::of(tensor.clone()));
    let (input, noise) = (input.as_slice(), noise.as_slice());
    let (alpha, share) = (Values::of(alpha.clone()).as_slice()[0], 1.0 / batch as f32);
    let (layers, precision) = (&critics.layers, Precision::current());

    let (gradient, seen) = dense::descent(actor, [own.as_slice(), input], |rows, head| {
        let (count, members) = (rows.len(), all.as_slice().chunks(critics.weights_per_member));
        let (draws, log_probs) =
            gaussian::draw(head, &noise[rows.start * width..rows.end * width], width);
        let actions = Vec::from_iter(draws.iter().map(|draw| draw.action));
        let states = &input[rows.start * features..rows.end * features];
        let pairs = join::joined([(states, features), (&actions, width)], count);

        let mut q = Scratch::new(critics.members * count);
        let passes = members.zip(q.chunks_mut(count)).map(|(weights, q)| {
            (weights, member::forward(layers, precision, [weights, &pairs], Moments::Given(&[]), q))
        });
        let passes = Vec::from_iter(passes);
        let (loss, slopes) = losses::actor_slopes(&q, mix, &log_probs, alpha, share);

        let (mut by_pairs, mut part) = (vec![0.0; pairs.len()], Scratch::new(pairs.len()));
        for ((weights, hidden), slopes) in passes.into_iter().zip(slopes.chunks(count)) {
            let (slopes, wanted) = (Scratch::copy_of(slopes), [None, Some(&mut *part)]);
            member::backward(layers, precision, [weights, &pairs], false, hidden, slopes, wanted);
            rows::accumulate(&mut by_pairs, &part);
        }
        head.copy_from_slice(&gaussian::head_gradient(&draws, width, |row, column| {
            [by_pairs[row * critics.inputs + features + column], alpha * share]
        }));
        (loss, log_probs)
    });
    Some(gathered(gradient, seen, [batch]))
}

/// `blocks` are their parts of the loss, and of what was seen.
fn gathered<const D: usize>(
    gradient: Vec<f32>,
    blocks: Vec<(f32, Vec<f32>)>,
    shape: [usize; D],
) -> Descent<D> {
    let (losses, seen): (Vec<_>, Vec<_>) = blocks.into_iter().unzip();
    let count = gradient.len();
    Descent {
        loss: bridge::plain(vec![losses.iter().sum()], [1]),
        gradient: bridge::plain(gradient, [count]),
        seen: bridge::plain(seen.concat(), shape),
    }
}
