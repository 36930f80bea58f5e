use maxent_core::{Episode, Observation, Rng, Step};
use maxent_replay::{HerStrategy, Pick, Replay, ReplayConfig, Uniform};

use crate::line::*;

#[test]
fn eviction_takes_whole_episodes_and_never_mixes_two() {
    let mut replay =
        uniform(config(15, 1, HerStrategy::Future), [counting(0, 10), counting(1, 10)]);
    assert_eq!((replay.len(), replay.episode_count()), (10, 1));
    for sample in samples(&mut replay, &mut Reach::default()) {
        assert_eq!(sample.tag, 1);
        assert!((101.0 + sample.t as f32..=110.0).contains(&sample.goal), "{sample:?}");
    }
}

#[test]
fn an_episode_longer_than_the_capacity_is_refused_and_evicts_nothing() {
    let mut replay = uniform(config(15, 1, HerStrategy::Future), [counting(0, 15)]);
    let error = replay.insert(counting(1, 16)).unwrap_err().to_string();
    assert!(error.contains("16 steps") && error.contains("capacity of 15"), "{error}");
    assert!(replay.episodes().eq([&counting(0, 15)]));
}

#[test]
fn uniform_replay_gives_each_step_the_same_chance_whatever_its_episodes_length() {
    let episodes = [9, 4, 1, 12, 2, 1].into_iter().enumerate().map(|(tag, n)| counting(tag, n));
    let mut replay = uniform(config(20, 1, HerStrategy::None), episodes);
    assert_eq!(replay.priorities(), [1.0; 5]);
    assert_draws_follow_priorities(&mut replay);
}

#[test]
fn picks_and_indices_name_the_same_steps_until_they_are_evicted() {
    let replay = uniform(config(6, 1, HerStrategy::None), (0..3).map(|tag| counting(tag, 3)));
    let store = replay.store();
    assert_eq!(store.pick(4), Pick { episode: 2, step: 1 });
    assert!((0..6).all(|index| store.index_of(store.pick(index)) == Some(index)));
    for (episode, step) in [(0, 0), (1, 3), (3, 0)] {
        assert_eq!(store.index_of(Pick { episode, step }), None);
    }
}

#[test]
fn a_task_without_goals_needs_no_rule() {
    let spec = maxent_core::EnvSpec { goal_dim: 0, ..spec() };
    let mut replay = Replay::new(ReplayConfig::default(), &spec, Box::new(Uniform::new())).unwrap();
    let mut episode = Episode::start(&Observation::plain([1.0, 2.0]), 1);
    episode.push(&[0.5], &Step { observation: Observation::plain([3.0, 4.0]), ..Step::default() });
    replay.insert(episode).unwrap();
    let batch = replay.sample(1, None, &mut Rng::new(0)).unwrap();
    assert_eq!((batch.inputs, batch.next_inputs), (vec![1.0, 2.0], vec![3.0, 4.0]));
    assert_eq!((batch.discounts, batch.weights), (vec![0.99], None));
}
