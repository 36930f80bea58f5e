//! The tuned kernels give the values and gradients that the portable definitions have on the CPU.
#![cfg(feature = "flex")]

use burn::tensor::{Device, Tensor, TensorData, Tolerance};
use maxent_core::Rng;
use maxent_loss::{CriticMix, ValueHead};
use maxent_ops::{
    Activation, Adam, Block, Blueprint, Linear, Polyak, Precision, Sample, Stack, StackLayout,
    Statistics, portable,
};

/// Each device that has kernels.
fn devices() -> Vec<Device> {
    #[cfg(feature = "wgpu")]
    static GPU: std::sync::LazyLock<Device> = std::sync::LazyLock::new(|| {
        use burn::tensor::wgpu::WgpuBackend::{Auto, Gl};
        // Under OpenGL the kernels go through WGSL, as on DirectX 12 and older Vulkan cards.
        let is_gl = std::env::var("MAXENT_ADAPTER").is_ok_and(|choice| choice == "(gl");
        Device::wgpu_options().graphics_api(if is_gl { Gl } else { Auto }).init().unwrap()
    });
    vec![
        Device::flex(),
        #[cfg(feature = "wgpu")]
        GPU.clone(),
    ]
}

fn random<const D: usize>(rng: &mut Rng, shape: [usize; D], scale: f32) -> Tensor<D> {
    let values = rng.normals(shape.iter().product());
    Tensor::from_data(TensorData::new(values, shape), &Device::flex()) * scale
}

fn on<const D: usize>(device: &Device, tensor: &Tensor<D>) -> Tensor<D> {
    Tensor::from_data(tensor.to_data(), device)
}

fn tracked<const D: usize>(tensor: Tensor<D>, wanted: bool) -> Tensor<D> {
    if wanted { tensor.autodiff().require_grad() } else { tensor }
}

#[track_caller]
fn assert_close(tuned: &[TensorData], portable: &[TensorData]) {
    assert_eq!(tuned.len(), portable.len());
    for (tuned, portable) in tuned.iter().zip(portable) {
        let largest = portable.iter::<f32>().fold(0.0, |largest, value| value.abs().max(largest));
        tuned.assert_approx_eq::<f32>(portable, Tolerance::rel_abs(1e-4, 2e-5 * largest));
    }
}

#[track_caller]
fn assert_agree<Op: Copy>(
    [tuned, portable]: [Op; 2],
    run: impl Fn(Op, &Device) -> Vec<TensorData>,
) {
    let expected = run(portable, &Device::flex());
    for device in devices() {
        assert_close(&run(tuned, &device), &expected);
    }
}

/// Batch norms go by given statistics, unless only some rows are `shown`.
fn assert_stacks_agree(
    blueprint: &Blueprint,
    (batch, shown): (usize, Option<usize>),
    [track_weights, track_input]: [bool; 2],
) {
    let (mut rng, members) = (Rng::new(0), blueprint.members);
    let weights = random(&mut rng, [blueprint.weight_count()], 0.2);
    let input = random(&mut rng, [blueprint.inputs, batch], 1.0);
    let upstream = random(&mut rng, [members, shown.unwrap_or(batch), blueprint.outputs()], 1.0);
    let count = members * blueprint.statistics_per_member();
    let given = (count > 0 && shown.is_none()).then(|| random(&mut rng, [count], 0.3).abs() + 0.1);
    assert_agree([maxent_ops::dense_stack, portable::dense_stack], |stack, device| {
        let weights = tracked(on(device, &weights), track_weights);
        // Transposed, to be a view that is not contiguous.
        let input = tracked(on(device, &input).transpose(), track_input);
        let statistics = match &given {
            Some(given) => Statistics::Given(on(device, given)),
            None => Statistics::OfBatch { shown: shown.unwrap_or(batch) },
        };
        let pass = stack(blueprint, weights.clone(), input.clone(), statistics);
        let gradients = (pass.output.clone() * on(device, &upstream)).backward();
        let mut results = vec![pass.output.into_data()];
        results.extend(pass.statistics.map(Tensor::into_data));
        results.extend(weights.grad(&gradients).map(Tensor::into_data));
        results.extend(input.grad(&gradients).map(Tensor::into_data));
        results
    });
}

fn with_batch_norms(members: usize, inputs: usize, hidden: &[usize], outputs: usize) -> Blueprint {
    let layer = |&width: &usize| {
        let mut linear = Linear::new(width);
        (linear.bias, linear.unit_length) = (false, true);
        [Block::Linear(linear), Block::BatchNorm, Block::Activation(Activation::Relu)]
    };
    let blocks = hidden.iter().flat_map(layer).chain([Block::Linear(Linear::new(outputs))]);
    Blueprint { members, inputs, blocks: blocks.collect() }
}

#[test]
fn batch_norms_agree_by_their_batch_and_by_given_statistics() {
    for (blueprint, batch) in [
        (with_batch_norms(2, 7, &[64, 64], 101), 100),
        (with_batch_norms(3, 5, &[33, 5, 17], 1), 19),
        (with_batch_norms(1, 32, &[70], 3), 258),
        (with_batch_norms(2, 4, &[], 3), 6),
    ] {
        for shown in [None, Some(batch), Some(batch / 2)] {
            for tracked in [[true, true], [false, true], [true, false]] {
                assert_stacks_agree(&blueprint, (batch, shown), tracked);
            }
        }
    }
}

/// WGPU has no kernels for them.
#[cfg(not(feature = "wgpu"))]
#[test]
fn the_other_activations_agree_with_and_without_norms() {
    let layout = |layer_norm| {
        StackLayout { members: 2, inputs: 7, hidden: vec![33, 20], outputs: 3, layer_norm }.into()
    };
    for activation in [Activation::Tanh, Activation::Elu] {
        for mut blueprint in [layout(false), layout(true), with_batch_norms(2, 7, &[33, 20], 3)] {
            for block in &mut blueprint.blocks {
                if let Block::Activation(own) = block {
                    *own = activation;
                }
            }
            assert!(blueprint.has_kernels());
            for tracked in [[true, true], [false, true]] {
                assert_stacks_agree(&blueprint, (40, Some(20)), tracked);
            }
        }
    }
}

#[test]
fn planned_gradients_are_those_of_autodiff() {
    let mut rng = Rng::new(0);
    for (members, layer_norm, batch, [inputs, actions], mix) in [
        (2, false, 100, [3, 1], CriticMix::Min),
        (3, true, 37, [9, 4], CriticMix::Mean),
        (1, true, 1, [1, 2], CriticMix::Min),
        (2, false, 9001, [5, 2], CriticMix::Min),
    ] {
        let hidden = vec![64, 50];
        let layout =
            StackLayout { members, inputs: inputs + actions, hidden, outputs: 1, layer_norm };
        let actor = StackLayout { members: 1, inputs, outputs: 2 * actions, ..layout.clone() };
        let blueprints: [Blueprint; 2] = [actor.into(), layout.into()];
        let weights = blueprints.each_ref().map(|one| random(&mut rng, [one.weight_count()], 0.15));
        let stacks = [0, 1].map(|at| Stack { blueprint: &blueprints[at], weights: &weights[at] });
        let [input, noise, pairs, target] = [inputs, actions, inputs + actions, 1]
            .map(|width| random(&mut rng, [batch, width], 1.0));
        let [shares, alpha] = [batch, 1].map(|len| random(&mut rng, [len], 1.0).abs());
        let forward = |at: usize, weights: &Tensor<1>, input| {
            let statistics = Statistics::OfBatch { shown: batch };
            portable::dense_stack(&blueprints[at], weights.clone(), input, statistics).output
        };
        let compare = |found: [Tensor<1>; 3], own: Tensor<1>, loss: Tensor<1>, seen: Tensor<1>| {
            let expected = [loss.clone(), own.grad(&loss.backward()).unwrap(), seen];
            assert_close(&found.map(Tensor::into_data), &expected.map(Tensor::into_data));
        };

        let found = maxent_ops::critic_descent(stacks[1], &pairs, &target, Some(&shares)).unwrap();
        let own = tracked(weights[1].clone(), true);
        let q = forward(1, &own, pairs);
        let loss = portable::mean_critic_loss(q.clone(), target.squeeze_dim(1), Some(shares));
        compare([found.loss, found.gradient, found.seen.reshape([-1])], own, loss, q.reshape([-1]));

        let found = maxent_ops::actor_descent(stacks, mix, [&input, &noise], &alpha).unwrap();
        let own = tracked(weights[0].clone(), true);
        let head = forward(0, &own, input.clone()).squeeze_dim(0);
        let Sample { action, log_prob } = portable::squashed_gaussian(head, noise);
        let q = forward(1, &weights[1], portable::join_columns(input, action));
        let loss = portable::mean_actor_loss(q, mix, log_prob.clone(), alpha);
        compare([found.loss, found.gradient, found.seen], own, loss, log_prob);
    }
}

#[test]
fn bf16_products_round_their_inputs_and_nothing_else() {
    let rounded = |tensor: &Tensor<2>| {
        let to_nearest_even = |bits: u32| (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff_0000;
        let values = tensor
            .to_data()
            .iter::<f32>()
            .map(f32::to_bits)
            .map(to_nearest_even)
            .map(f32::from_bits)
            .collect::<Vec<_>>();
        let rounded = Tensor::from_data(TensorData::new(values, tensor.dims()), &tensor.device());
        if Precision::has_bf16(&Device::flex()) { rounded } else { tensor.clone() }
    };
    let mut rng = Rng::new(0);
    for [batch, inputs, outputs] in [[64, 32, 32], [77, 33, 101], [127, 1031, 49], [601, 64, 530]] {
        let blocks = vec![Block::Linear(Linear::new(outputs))];
        let blueprint = Blueprint { members: 1, inputs, blocks };
        let [matrix, input, upstream] = [[inputs, outputs], [batch, inputs], [batch, outputs]]
            .map(|shape| random(&mut rng, shape, 1.0));
        let bias = Tensor::zeros([outputs], &Device::flex());
        let weights = tracked(Tensor::cat(vec![matrix.clone().reshape([-1]), bias], 0), true);
        let rows = tracked(input.clone(), true);
        let pass = || {
            let statistics = Statistics::OfBatch { shown: batch };
            maxent_ops::dense_stack(&blueprint, weights.clone(), rows.clone(), statistics)
        };
        let output = Precision::Bf16.scope(pass).output.squeeze_dim::<2>(0);
        let gradients = (output.clone() * upstream.clone()).backward();
        let by_weights = weights.grad(&gradients).unwrap().narrow(0, 0, inputs * outputs);
        let found = [output, by_weights.reshape([inputs, outputs]), rows.grad(&gradients).unwrap()];

        let exact = input.clone().matmul(matrix.clone());
        assert_close(&[pass().output.squeeze_dim::<2>(0).into_data()], &[exact.into_data()]);
        let [matrix, input, upstream] = [&matrix, &input, &upstream].map(rounded);
        let expected = [
            input.clone().matmul(matrix.clone()),
            input.transpose().matmul(upstream.clone()),
            upstream.matmul(matrix.transpose()),
        ];
        assert_close(&found.map(Tensor::into_data), &expected.map(Tensor::into_data));
    }
}

#[test]
fn constrained_weights_agree_and_have_unit_length() {
    let blueprint = with_batch_norms(2, 7, &[40, 33], 3);
    let start = random(&mut Rng::new(6), [blueprint.weight_count()], 2.0);
    assert_agree([maxent_ops::constrain, portable::constrain], |constrain, device| {
        let mut weights = on(device, &start);
        constrain(&blueprint, &mut weights);
        let first = weights.clone().narrow(0, 0, 7 * 40).reshape([7, 40]);
        assert_close(
            &[first.square().sum_dim(0).into_data()],
            &[TensorData::from([[1.0_f32; 40]])],
        );
        vec![weights.into_data()]
    });
}

#[test]
fn categorical_heads_agree() {
    let mut rng = Rng::new(7);
    for (critics, batch, atoms, mix) in
        [(1, 1, 2, CriticMix::Min), (2, 128, 101, CriticMix::Min), (3, 9, 51, CriticMix::Mean)]
    {
        let head = ValueHead::of_width(atoms);
        let [next, outputs] = [(); 2].map(|()| random(&mut rng, [critics, batch, atoms], 3.0));
        let [reward, weights] = [(); 2].map(|()| random(&mut rng, [batch], 2.0));
        assert_agree([true, false], |tuned, device| {
            let (next, outputs) = (on(device, &next), tracked(on(device, &outputs), true));
            let (reward, weights) = (on(device, &reward), Some(on(device, &weights)));
            let values = head.back_up(
                &next.clone().narrow(0, 0, 1).squeeze_dim(0),
                reward.clone(),
                reward.cos().abs(),
            );
            let (target, loss, q) = if tuned {
                let target =
                    maxent_ops::project(head, maxent_ops::mix_estimates(head, mix, next), values);
                let loss =
                    maxent_ops::mean_value_loss(head, outputs.clone(), target.clone(), weights);
                (target, loss, maxent_ops::expectation(head, outputs.clone()))
            } else {
                let target = head.project(head.mix(mix, next), values);
                let loss =
                    portable::mean_value_loss(head, outputs.clone(), target.clone(), weights);
                (target, loss, head.expectation(outputs.clone()))
            };
            let gradient =
                outputs.grad(&(loss.clone() * 3.0 + q.clone().square().mean()).backward());
            vec![target.into_data(), loss.into_data(), q.into_data(), gradient.unwrap().into_data()]
        });
    }
}

#[test]
fn dense_stacks_agree_at_odd_and_split_shapes() {
    let shapes: [(usize, usize, &[usize], usize, usize); 7] = [
        (1, 1, &[], 1, 1),
        (2, 4, &[64, 64], 1, 100),
        (1, 3, &[64, 64], 2, 101),
        (3, 7, &[33, 5, 17], 3, 19),
        (1, 2, &[40], 9, 1),
        (2, 5, &[], 4, 6),
        (2, 30, &[260, 250], 2, 259),
    ];
    for (members, inputs, hidden, outputs, batch) in shapes {
        for (layer_norm, tracked) in [
            (false, [true, true]),
            (true, [true, true]),
            (true, [false, true]),
            (false, [true, false]),
        ] {
            let layout =
                StackLayout { members, inputs, hidden: hidden.into(), outputs, layer_norm };
            assert_stacks_agree(&layout.into(), (batch, None), tracked);
        }
    }
}

/// No ReLU here: among millions, some would round to the other side of zero.
#[test]
fn products_agree_at_the_sizes_that_take_larger_tiles() {
    for (members, inputs, outputs, batch) in [
        (2, 9, 130, 1400),
        (2, 9, 130, 4100),
        (8, 270, 260, 7),
        (15, 270, 260, 7),
        (1, 130, 5, 8200),
    ] {
        let layout = StackLayout { members, inputs, hidden: vec![], outputs, layer_norm: false };
        assert_stacks_agree(&layout.into(), (batch, None), [true, true]);
    }
}

#[test]
fn squashed_gaussians_agree_also_where_clamped() {
    let mut rng = Rng::new(1);
    let head = random(&mut rng, [300, 6], 2.0);
    let [noise, upstream] = [(); 2].map(|()| random(&mut rng, [300, 3], 1.0));
    assert_agree([maxent_ops::squashed_gaussian, portable::squashed_gaussian], |squash, device| {
        let head = tracked(on(device, &head), true);
        let Sample { action, log_prob } = squash(head.clone(), on(device, &noise));
        let loss =
            (action.clone() * on(device, &upstream)).sum() + log_prob.clone().square().mean();
        let gradient = head.grad(&loss.backward()).unwrap();
        vec![action.into_data(), log_prob.into_data(), gradient.into_data()]
    });
}

#[test]
fn the_log_probability_is_exact_at_saturation() {
    for device in devices() {
        for squash in [maxent_ops::squashed_gaussian, portable::squashed_gaussian] {
            for (mean, expected) in [(20.0_f32, 37.6948), (100.0, 197.6948), (-100.0, 197.6948)] {
                let head = tracked(Tensor::from_data([[mean, 0.0]], &device), true);
                let sample = squash(head.clone(), Tensor::zeros([1, 1], &device));
                let gradient = head.grad(&sample.log_prob.backward()).unwrap();
                assert!((sample.log_prob.into_scalar::<f32>() - expected).abs() < 1e-3);
                assert_eq!(sample.action.into_scalar::<f32>(), mean.signum());
                let by_mean = gradient.narrow(1, 0, 1).into_scalar::<f32>();
                assert!((by_mean - 2.0 * mean.signum()).abs() < 1e-5);
            }
        }
    }
}

#[test]
fn joined_columns_agree() {
    let mut rng = Rng::new(4);
    for (rows, widths) in [(1, [1, 1]), (100, [3, 1]), (33, [28, 9])] {
        let parts = widths.map(|width| random(&mut rng, [rows, width], 1.0));
        let upstream = random(&mut rng, [rows, widths[0] + widths[1]], 1.0);
        assert_agree([maxent_ops::join_columns, portable::join_columns], |join, device| {
            let [left, right] = parts.each_ref().map(|part| tracked(on(device, part), true));
            let joined = join(left.clone(), right.clone());
            let gradients = (joined.clone() * on(device, &upstream)).backward();
            let [left, right] = [left, right].map(|part| part.grad(&gradients).unwrap());
            vec![joined.into_data(), left.into_data(), right.into_data()]
        });
    }
}

#[test]
fn mean_losses_agree() {
    let mut rng = Rng::new(5);
    for (critics, batch, mix) in
        [(1, 1, CriticMix::Min), (2, 100, CriticMix::Mean), (3, 700, CriticMix::Min)]
    {
        let q = random(&mut rng, [critics, batch, 1], 3.0);
        let [samples, weights] = [(); 2].map(|()| random(&mut rng, [batch], 1.0).abs());
        for weights in [None, Some(&weights)] {
            assert_agree(
                [maxent_ops::mean_critic_loss, portable::mean_critic_loss],
                |loss, device| {
                    let (q, weights) =
                        (tracked(on(device, &q), true), weights.map(|w| on(device, w)));
                    let loss = loss(q.clone(), on(device, &samples), weights) * 3.0;
                    vec![q.grad(&loss.backward()).unwrap().into_data(), loss.into_data()]
                },
            );
        }
        assert_agree([maxent_ops::mean_actor_loss, portable::mean_actor_loss], |loss, device| {
            let (q, log_prob) =
                (tracked(on(device, &q), true), tracked(on(device, &samples), true));
            let loss =
                loss(q.clone(), mix, log_prob.clone(), Tensor::from_data([0.3], device)) * 3.0;
            let gradients = loss.backward();
            let (q, log_prob) = (q.grad(&gradients).unwrap(), log_prob.grad(&gradients).unwrap());
            vec![q.into_data(), log_prob.into_data(), loss.into_data()]
        });
    }
}

#[test]
fn adam_steps_agree_and_leave_shared_tensors_alone() {
    let values = random(&mut Rng::new(2), [20_001], 1.0);
    assert_agree([maxent_ops::adam_step, portable::adam_step], |step, device| {
        let start = on(device, &values);
        let (mut weights, mut target, mut adam) = (start.clone(), start.clone(), Adam::new(&start));
        let mut rng = Rng::new(3);
        for round in 0..5 {
            let polyak = (round != 2).then_some(Polyak { target: &mut target, tau: 0.3 });
            step(
                &mut adam,
                &mut weights,
                on(device, &random(&mut rng, [20_001], 1.0)),
                0.1,
                polyak,
            );
        }
        assert_eq!(start.into_data(), values.to_data());
        [weights, target, adam.mean, adam.square, adam.corrections].map(Tensor::into_data).into()
    });
}

#[test]
fn the_target_moves_a_share_of_the_way() {
    for step in [maxent_ops::adam_step, portable::adam_step] {
        let mut weights = Tensor::ones([3], &Device::flex());
        let (mut target, mut adam) = (weights.zeros_like(), Adam::new(&weights));
        for expected in [0.1_f32, 0.19] {
            let (gradient, polyak) =
                (weights.zeros_like(), Polyak { target: &mut target, tau: 0.1 });
            step(&mut adam, &mut weights, gradient, 1e-3, Some(polyak));
            assert_close(&[target.to_data()], &[TensorData::from([expected; 3])]);
        }
    }
}
