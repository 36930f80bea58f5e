use maxent_core::Rng;
use maxent_replay::HerStrategy;

use crate::line::*;

#[test]
fn a_return_stops_at_its_episodes_end_also_after_evictions() {
    for (terminated, discount) in [(false, 0.81), (true, 0.0)] {
        let mut replay = uniform(config(7, 3, HerStrategy::None), []);
        for tag in (0..12).step_by(2) {
            let end = |t, step: &mut maxent_core::Step| step.terminated = terminated && t == 1;
            replay.insert(edited(tag, &[0.0; 3], end)).unwrap();
            replay.insert(edited(tag + 1, &[0.0; 4], |_, step| step.reward = 100.0)).unwrap();
            let all = samples(&mut replay, &mut Reach::default());
            assert_eq!(
                seen(&all, tag, 0, |s| (s.sum, s.discount, s.next[1])),
                [(2.8, discount, 2.0)]
            );
        }
    }
}

#[test]
fn a_relabelled_walk_stops_at_its_first_success() {
    let mut replay = uniform(config(9, 3, HerStrategy::Future), [counting(0, 5)]);
    let all = samples(&mut replay, &mut Reach::ending());
    let expected = [
        (1.0, 0.0, 0.0, 1.0),
        (2.0, -1.0, 0.0, 2.0),
        (3.0, -1.9, 0.0, 3.0),
        (4.0, -2.71, 0.729, 3.0),
        (5.0, -2.71, 0.729, 3.0),
    ];
    assert_eq!(seen(&all, 0, 0, |s| (s.goal, s.sum, s.discount, s.next[1])), expected);
}

#[test]
fn the_inputs_passed_on_the_way_are_discounted_until_the_walk_ends() {
    let mut config = config(99, 4, HerStrategy::Future);
    config.her.hindsight_share = 0.5;
    let mut replay = uniform(config, [counting(0, 6), counting(1, 2)]);
    let size = 500;
    let batch = replay.sample(size, Some(&mut Reach::ending()), &mut Rng::new(0)).unwrap();
    assert_eq!((batch.passed_inputs.len(), batch.passed_discounts.len()), (3 * size * 4, 3 * size));
    for (row, &[tag, t, position, goal]) in batch.inputs.as_chunks().0.iter().enumerate() {
        let walked = ([6.0, 2.0][tag as usize] - t).min(goal - position).min(4.0);
        assert_eq!(batch.next_inputs[4 * row + 1], t + walked);
        for (layer, discount) in [0.9, 0.81, 0.729].into_iter().enumerate() {
            let ahead = (layer as f32 + 1.0).min(walked);
            let passed = batch.passed_inputs.as_chunks().0[layer * size + row];
            assert_eq!(passed, [tag, t + ahead, position + ahead, goal]);
            let expected = if ahead < walked { discount } else { 0.0 };
            assert_eq!(batch.passed_discounts[layer * size + row], expected);
        }
    }
}
