//! The tuned CPU kernels give the values and gradients of the portable definitions.
#![cfg(feature = "flex")]

use burn::tensor::{Device, Tensor, TensorData, Tolerance};
use maxent_core::Rng;
use maxent_ops::{Adam, Polyak, Sample, StackLayout, portable};

fn random<const D: usize>(rng: &mut Rng, shape: [usize; D], scale: f32) -> Tensor<D> {
    let values = rng.normals(shape.iter().product());
    Tensor::from_data(TensorData::new(values, shape), &Device::flex()) * scale
}

#[track_caller]
fn assert_close(tuned: &[TensorData], portable: &[TensorData]) {
    assert_eq!(tuned.len(), portable.len());
    for (tuned, portable) in tuned.iter().zip(portable) {
        let largest = portable.iter::<f32>().fold(0.0, |largest, value| value.abs().max(largest));
        tuned.assert_approx_eq::<f32>(portable, Tolerance::rel_abs(1e-4, 2e-5 * largest));
    }
}

#[test]
fn dense_stacks_agree_at_odd_and_split_shapes() {
    let mut rng = Rng::new(0);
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
        for (layer_norm, track_weights, track_input) in
            [(false, true, true), (true, true, true), (true, false, true), (false, true, false)]
        {
            let layout =
                StackLayout { members, inputs, hidden: hidden.into(), outputs, layer_norm };
            let weights = random(&mut rng, [layout.weight_count()], 0.2);
            // Transposed, to be a view that is not contiguous.
            let input = random(&mut rng, [inputs, batch], 1.0).transpose();
            let upstream = random(&mut rng, [members, batch, outputs], 1.0);
            let run = |stack: fn(&StackLayout, Tensor<1>, Tensor<2>) -> Tensor<3>| {
                let (mut weights, mut input) = (weights.clone(), input.clone());
                if track_weights {
                    weights = weights.autodiff().require_grad();
                }
                if track_input {
                    input = input.autodiff().require_grad();
                }
                let output = stack(&layout, weights.clone(), input.clone());
                let gradients = (output.clone() * upstream.clone()).sum().backward();
                let mut results = vec![output.into_data()];
                results.extend(weights.grad(&gradients).map(Tensor::into_data));
                results.extend(input.grad(&gradients).map(Tensor::into_data));
                results
            };
            assert_close(&run(maxent_ops::dense_stack), &run(portable::dense_stack));
        }
    }
}

type Squash = fn(Tensor<2>, Tensor<2>) -> Sample;

#[test]
fn squashed_gaussians_agree_also_where_clamped() {
    let mut rng = Rng::new(1);
    let head = random(&mut rng, [50, 6], 2.0);
    let [noise, upstream] = [(); 2].map(|()| random(&mut rng, [50, 3], 1.0));
    let run = |squash: Squash| {
        let head = head.clone().autodiff().require_grad();
        let Sample { action, log_prob } = squash(head.clone(), noise.clone());
        let loss = (action.clone() * upstream.clone()).sum() + log_prob.clone().square().mean();
        let gradient = head.grad(&loss.backward()).unwrap();
        [action.into_data(), log_prob.into_data(), gradient.into_data()]
    };
    assert_close(&run(maxent_ops::squashed_gaussian), &run(portable::squashed_gaussian));
}

#[test]
fn the_log_probability_is_exact_at_saturation() {
    for squash in [maxent_ops::squashed_gaussian as Squash, portable::squashed_gaussian] {
        for (mean, expected) in [(20.0_f32, 37.6948), (100.0, 197.6948), (-100.0, 197.6948)] {
            let head = Tensor::from_data([[mean, 0.0]], &Device::flex().autodiff()).require_grad();
            let sample = squash(head.clone(), Tensor::zeros([1, 1], &Device::flex()));
            let gradient = head.grad(&sample.log_prob.backward()).unwrap();
            assert!((sample.log_prob.into_scalar::<f32>() - expected).abs() < 1e-3);
            assert_eq!(sample.action.into_scalar::<f32>(), mean.signum());
            assert!(
                (gradient.narrow(1, 0, 1).into_scalar::<f32>() - 2.0 * mean.signum()).abs() < 1e-5
            );
        }
    }
}

type Step = fn(&mut Adam, &mut Tensor<1>, Tensor<1>, f32, Option<Polyak<'_>>);

#[test]
fn adam_steps_agree_and_leave_shared_tensors_alone() {
    let start = random(&mut Rng::new(2), [20_001], 1.0);
    let before = start.to_data();
    let run = |step: Step| {
        let (mut weights, mut target, mut adam) = (start.clone(), start.clone(), Adam::new(&start));
        let mut rng = Rng::new(3);
        for _ in 0..5 {
            let polyak = Polyak { target: &mut target, tau: 0.3 };
            step(&mut adam, &mut weights, random(&mut rng, [20_001], 1.0), 0.1, Some(polyak));
        }
        [weights, target, adam.mean, adam.square, adam.corrections].map(Tensor::into_data)
    };
    assert_close(&run(maxent_ops::adam_step), &run(portable::adam_step));
    assert_eq!(start.into_data(), before);
}

#[test]
fn the_target_moves_a_share_of_the_way() {
    for step in [maxent_ops::adam_step as Step, portable::adam_step] {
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
