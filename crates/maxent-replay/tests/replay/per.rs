use maxent_replay::{HerStrategy, Per, PerConfig, Pick, Replay};

use crate::line::*;

/// Five slots with relabelling, where a priority is the error itself.
fn proportional(steps: &[usize]) -> Replay {
    let per =
        PerConfig { exponent: 1.0, importance_exponent: 0.5, anneal_updates: 2, epsilon: 1e-12 };
    let episodes = steps.iter().enumerate().map(|(tag, &steps)| counting(tag, steps));
    filled(config(5, 1, HerStrategy::Future), Per::new(per).unwrap(), episodes)
}

fn first_steps<const N: usize>(episodes: [u64; N]) -> [Pick; N] {
    episodes.map(|episode| Pick { episode, step: 0 })
}

#[test]
fn steps_are_drawn_in_proportion_to_the_size_of_their_errors() {
    let mut replay = proportional(&[1, 1, 1]);
    assert!(replay.wants_errors());
    replay.record_errors(&first_steps([0, 1, 2]), &[1.0, 0.0, -3.0]).unwrap();
    assert_close(&replay.priorities(), &[0.75, 0.0, 2.25]);
    assert_draws_follow_priorities(&mut replay);
}

#[test]
fn the_default_priority_is_the_error_to_the_power_0_6() {
    let episodes = [counting(0, 1), counting(1, 1)];
    let mut replay = filled(config(5, 1, HerStrategy::None), default_per(), episodes);
    replay.record_errors(&first_steps([0, 1]), &[1.0, 32.0]).unwrap();
    assert_close(&replay.priorities(), &[2.0 / 9.0, 16.0 / 9.0]);
}

#[test]
fn importance_weights_rise_to_a_full_correction() {
    let mut replay = proportional(&[1, 1]);
    replay.record_errors(&first_steps([0, 1]), &[1.0, 16.0]).unwrap();
    for common in [0.25, 0.125, 0.0625, 0.0625] {
        let batch = draw(&mut replay, 34);
        for (pick, weight) in batch.picks.iter().zip(batch.weights.unwrap()) {
            assert_close(&[weight.into()], &[[1.0, common][pick.episode as usize]]);
        }
    }
}

#[test]
fn new_steps_get_the_highest_priority_and_evicted_ones_none() {
    let mut replay = proportional(&[3, 1]);
    replay.record_errors(&first_steps([0, 1]), &[4.0, 2.0]).unwrap();
    replay.insert(counting(2, 2)).unwrap();
    // The slot of the evicted step 0 now belongs to episode 2.
    replay.record_errors(&first_steps([0]), &[100.0]).unwrap();
    assert_close(&replay.priorities(), &[0.6, 1.2]);
    assert_draws_follow_priorities(&mut replay);
}

#[test]
fn errors_that_are_not_finite_are_refused_whole_and_huge_ones_do_not_overflow() {
    let mut replay = proportional(&[1, 1]);
    for errors in [&[5.0, f32::NAN][..], &[5.0, f32::INFINITY], &[5.0]] {
        assert!(replay.record_errors(&first_steps([0, 1]), errors).is_err());
        assert_eq!(replay.priorities(), [1.0, 1.0]);
    }
    replay.record_errors(&first_steps([0, 1]), &[f32::MAX, f32::MIN]).unwrap();
    assert_eq!(draw(&mut replay, 2).weights, Some(vec![1.0, 1.0]));
}
