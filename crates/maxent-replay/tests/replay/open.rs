use maxent_core::Rng;
use maxent_replay::{HerStrategy, OpenEpisode, Replay};

use crate::line::*;

#[test]
fn an_open_episode_is_read_only_as_far_as_it_is_released() {
    let episode = edited(0, &[0.0, 1.0, 2.0, 3.0, 4.0], |t, step| step.terminated = t == 3);
    let open = [OpenEpisode { episode: &episode, steps: 2 }];
    let mut replay = uniform(config(9, 3, HerStrategy::Future), []);
    let batch =
        replay.sample_with_open(200, &open, Some(&mut Reach::default()), &mut Rng::new(0)).unwrap();
    let mut seen: Vec<_> =
        (batch.inputs.as_chunks().0.iter().zip(batch.next_inputs.as_chunks::<4>().0))
            .zip(&batch.discounts)
            .map(|((&[_, t, _, goal], next), discount)| {
                format!("{t} to {} for {goal}: {discount}", next[1])
            })
            .collect();
    seen.sort();
    seen.dedup();
    assert_eq!(seen, ["0 to 2 for 1: 0.81", "0 to 2 for 2: 0.81", "1 to 2 for 2: 0.9"]);
}

#[test]
fn open_steps_get_their_uniform_share_and_leave_priorities_alone() {
    let episodes = [counting(1, 6), counting(2, 4)];
    let open =
        [(0, 3), (1, 1)].map(|(index, steps)| OpenEpisode { episode: &episodes[index], steps });
    let mut replay = filled(config(99, 1, HerStrategy::None), default_per(), [counting(0, 6)]);
    let batch = replay.sample_with_open(10_000, &open, None, &mut Rng::new(0)).unwrap();
    for (tag, share) in [(0.0, 0.6), (1.0, 0.3), (2.0, 0.1)] {
        assert_share(batch.inputs.chunks(4).filter(|input| input[0] == tag).count(), 10_000, share);
    }
    assert_eq!(batch.weights.unwrap(), [1.0; 10_000]);

    let errors =
        batch.picks.iter().map(|pick| if pick.episode == OpenEpisode::ID { 50.0 } else { 1.0 });
    replay.record_errors(&batch.picks, &errors.collect::<Vec<_>>()).unwrap();
    assert_draws_follow_priorities(&mut replay);
}

#[test]
fn inherited_steps_fade_as_new_ones_come_and_are_saved_until_then() {
    let config = || config(1 << 20, 1, HerStrategy::None);
    let saved = |replay: &mut Replay| {
        let mut bytes = Vec::new();
        replay.save(&mut bytes).unwrap();
        bytes
    };
    let earlier = saved(&mut filled(config(), default_per(), (0..300).map(|_| counting(1, 1000))));
    let mut replay = filled(config(), default_per(), [counting(0, 10)]);
    replay.inherit(&mut &earlier[..], 1e-4).unwrap();
    let bytes = saved(&mut replay);
    assert!(
        (earlier.len() / 8..earlier.len() / 3).contains(&bytes.len()),
        "it keeps 100,000 at most"
    );

    let mut replay = filled(config(), default_per(), []);
    replay.restore(&mut &bytes[..]).unwrap();
    for (more, expected) in [(20, 50), (60, 25), (3000, 0)] {
        replay.insert(counting(0, more)).unwrap();
        let batch = draw(&mut replay, 100);
        assert_eq!(batch.inputs.chunks(4).filter(|input| input[0] == 1.0).count(), expected);
        replay.record_errors(&batch.picks, &[1.0; 100]).unwrap();
    }
    assert!(saved(&mut replay).len() < bytes.len() / 10);
}
