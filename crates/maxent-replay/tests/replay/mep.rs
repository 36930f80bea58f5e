use std::collections::BTreeMap;
use std::sync::{
    Arc, Mutex,
    mpsc::{Receiver, channel},
};

use maxent_core::{BoxedError, Density, Episode, Rng};
use maxent_replay::{HerStrategy, Mep, MepConfig, MepPer, Pick, RankPower, Replay};

use crate::line::*;

/// An episode is rarer the further right it ends. A fit does as the next word in the channel says,
/// waiting for it if need be, and succeeds once the channel is closed.
struct Scripted(Mutex<Receiver<&'static str>>);

impl Density for Scripted {
    fn fit(&self, _: &[&Episode], _: &mut Rng) -> Result<Vec<f64>, BoxedError> {
        let word = self.0.lock().unwrap().recv();
        match word {
            Ok("error") => Err("an error".into()),
            Ok("panic") => panic!("a panic"),
            Ok("NaN") => Ok(vec![f64::NAN]),
            Ok("scored 0") => Ok(vec![]),
            _ => Ok(vec![-1.0]),
        }
    }

    fn log_densities(&self, parameters: &[f64], episodes: &[&Episode]) -> Vec<f64> {
        let ends =
            episodes.iter().map(|episode| f64::from(episode.achieved_goal(episode.len())[0]));
        let ends = ends.inspect(|&end| assert!(end >= 0.0, "cannot score this"));
        ends.flat_map(|end| parameters.first().map(|slope| slope * end)).collect()
    }
}

fn every(refit_every: usize, refit_lag: usize) -> MepConfig {
    MepConfig { rank_power: 1.0.into(), refit_every, refit_share: 0.0, refit_lag }
}

fn scripted(mep: MepConfig, capacity: usize, script: Receiver<&'static str>) -> Replay {
    let mep = Mep::new(mep, Arc::new(Scripted(Mutex::new(script))), Rng::new(0)).unwrap();
    filled(config(capacity, 1, HerStrategy::Future), mep, [])
}

fn insert_ends(replay: &mut Replay, ends: &[f32]) {
    ends.iter().for_each(|&end| replay.insert(through(0, &[0.0, end])).unwrap());
}

/// For episodes of one length.
#[track_caller]
fn assert_proportional(replay: &Replay, masses: &[f64]) {
    let mean = masses.iter().sum::<f64>() / masses.len() as f64;
    assert_close(&replay.priorities(), &masses.iter().map(|mass| mass / mean).collect::<Vec<_>>());
}

#[test]
fn replay_is_uniform_until_the_first_fit_and_then_follows_ranks() {
    let mut replay = scripted(every(4, 0), 99, channel().1);
    insert_ends(&mut replay, &[5.0, 1.0, 900.0]);
    assert_eq!(replay.priorities(), [1.0; 3]);
    insert_ends(&mut replay, &[5.0]);
    assert_proportional(&replay, &[2.5, 1.0, 4.0, 2.5]);
    // Newcomers are ranked at once, and one that cannot be scored falls in the middle.
    insert_ends(&mut replay, &[0.0, 1000.0, -1.0]);
    assert_proportional(&replay, &[2.5, 1.0, 4.0, 2.5, 0.5, 4.5, 2.5]);
    assert_draws_follow_priorities(&mut replay);
}

#[test]
fn the_power_of_the_rank_is_each_steps_chance_whatever_the_length() {
    let mut replay = scripted(MepConfig { rank_power: 2.0.into(), ..every(4, 0) }, 8, channel().1);
    for (tag, steps) in [3, 5, 1, 2].into_iter().enumerate() {
        replay.insert(counting(tag, steps)).unwrap();
    }
    let mean = (5.0 * 1.0 + 4.0 + 2.0 * 9.0) / 8.0;
    assert_close(&replay.priorities(), &[1.0 / mean, 4.0 / mean, 9.0 / mean]);
    assert_draws_follow_priorities(&mut replay);
}

#[test]
fn no_power_takes_away_an_episodes_chance() {
    let mut replay =
        scripted(MepConfig { rank_power: 100.0.into(), ..every(3, 0) }, 9, channel().1);
    insert_ends(&mut replay, &[1.0, 2.0, 3.0]);
    assert!(replay.priorities().iter().all(|&priority| priority > 0.0));
}

#[test]
fn a_refit_runs_beside_the_caller_and_takes_effect_after_its_lag() {
    let (go, script) = channel();
    let mut replay = scripted(every(3, 2), 4, script);
    // The fit is still waiting for its word, and nothing here waits for it.
    insert_ends(&mut replay, &[3.0, 2.0, 1.0, 9.0]);
    assert_eq!((replay.priorities(), replay.stats().refits), (vec![1.0; 4], 0));
    go.send("fit").unwrap();
    insert_ends(&mut replay, &[0.0]);
    assert_proportional(&replay, &[2.0, 1.0, 3.5, 0.5]);
    assert_eq!(replay.stats().refits, 1);
}

#[test]
fn a_refit_may_outlive_all_the_episodes_that_it_read() {
    let mut replay = scripted(every(9, 4), 2, channel().1);
    insert_ends(&mut replay, &[5.0; 11]);
    insert_ends(&mut replay, &[9.0, 1.0]);
    assert_proportional(&replay, &[2.5, 0.5]);
}

#[test]
fn a_fit_that_goes_wrong_is_counted_and_the_last_model_stays() {
    for fault in ["error", "panic", "NaN", "scored 0"] {
        let (go, script) = channel();
        ["fit", fault].into_iter().for_each(|word| go.send(word).unwrap());
        let mut replay = scripted(every(2, 0), 99, script);
        insert_ends(&mut replay, &[1.0, 2.0, 3.0, 4.0, 0.0]);
        assert_proportional(&replay, &[1.0, 2.0, 2.5, 2.5, 0.5]);
        let stats = replay.stats();
        assert_eq!((stats.refits, stats.failed_refits), (1, 1));
        assert!(stats.last_failure.contains(fault), "{stats:?}");
    }
}

#[test]
fn refits_are_frequent_at_first_and_grow_rare_with_the_buffer() {
    let mut replay = scripted(MepConfig::default(), 200_000, channel().1);
    insert_ends(&mut replay, &[1.0; 84]);
    assert_eq!(replay.stats().refits, 10);
    insert_ends(&mut replay, &[1.0; 40_000]);
    // Each is 10% later than the last.
    let expected = 10.0 + (40_000.0_f64 / 80.0).ln() / 1.1_f64.ln();
    assert!((replay.stats().refits as f64 - expected).abs() < 2.0, "{:?}", replay.stats());
}

#[test]
fn identical_trajectories_are_replayed_uniformly_until_one_differs() {
    let still = [0.25; 153];
    let mep = mixture_mep(every(1, 0));
    let mut replay =
        filled(config(99_999, 1, HerStrategy::Future), mep, vec![through(0, &still); 100]);
    assert_eq!(replay.priorities(), [1.0; 100]);
    replay.insert(counting(0, 152)).unwrap();
    assert_proportional(&replay, &[vec![50.5; 100], vec![101.0]].concat());
    assert_eq!((replay.stats().refits, replay.stats().failed_refits), (101, 0));
}

#[test]
fn the_mixture_favours_the_few_episodes_of_any_length_that_move() {
    let mut rng = Rng::new(0);
    let episodes = (0..600).map(|tag| {
        let (start, speed) = (rng.normal(), if tag % 12 == 0 { 0.5 + rng.uniform() } else { 0.0 });
        let position = |t| start + speed as f32 * t as f32;
        through(tag, &(0..=1 + tag % 7).map(position).collect::<Vec<_>>())
    });
    let mep = mixture_mep(MepConfig { rank_power: 4.0.into(), ..MepConfig::default() });
    let replay = filled(config(9999, 1, HerStrategy::Future), mep, episodes);
    for (tag, priority) in replay.priorities().into_iter().enumerate() {
        assert!(if tag % 12 == 0 { priority > 5.0 } else { priority < 1.0 }, "{tag}: {priority}");
    }
    assert_eq!(replay.stats().failed_refits, 0);
}

#[test]
fn with_per_a_steps_chance_is_the_product_of_both_priorities() {
    let density = Arc::new(Scripted(Mutex::new(channel().1)));
    let selector = MepPer::new(Mep::new(every(3, 0), density, Rng::new(0)).unwrap(), default_per());
    let mut replay = filled(config(10, 1, HerStrategy::Future), selector, []);
    insert_ends(&mut replay, &[3.0, 1.0, 2.0]);
    let steps = [0, 1, 2].map(|episode| Pick { episode, step: 0 });
    // Errors of 1 and 32 have the priorities 1 and 8.
    replay.record_errors(&steps, &[1.0, 32.0, 1.0]).unwrap();
    assert_proportional(&replay, &[3.0, 8.0, 2.0]);
    assert_draws_follow_priorities(&mut replay);

    let batch = draw(&mut replay, 100);
    for (pick, weight) in batch.picks.iter().zip(batch.weights.unwrap()) {
        let expected = if pick.episode == 1 { 8_f32.powf(-0.4) } else { 1.0 };
        assert!((weight - expected).abs() < 1e-3, "{weight} for {pick:?}");
    }
}

#[test]
fn with_per_it_is_so_too_where_steps_are_proposed_in_fours() {
    let density = Arc::new(Scripted(Mutex::new(channel().1)));
    let selector = MepPer::new(Mep::new(every(4, 0), density, Rng::new(0)).unwrap(), default_per());
    // The first is evicted, so the others wrap round the ring of priorities.
    let episodes = [40, 50, 2, 47].into_iter().enumerate().map(|(tag, steps)| counting(tag, steps));
    let mut replay = filled(config(100, 1, HerStrategy::Future), selector, episodes);
    let surprising = [Pick { episode: 1, step: 49 }, Pick { episode: 3, step: 0 }];
    replay.record_errors(&surprising, &[32.0; 2]).unwrap();

    let (mut masses, picks) = (Vec::new(), draw(&mut replay, 40_000).picks);
    for (episode, steps) in [(1, 50), (2, 2), (3, 47)] {
        let mass = |pick: Pick| episode as f64 * if surprising.contains(&pick) { 8.0 } else { 1.0 };
        masses.extend((0..steps).map(|step| Pick { episode, step }).map(|pick| (pick, mass(pick))));
    }
    let total: f64 = masses.iter().map(|(_, mass)| mass).sum();
    for (pick, mass) in masses {
        assert_share(picks.iter().filter(|&&one| one == pick).count(), picks.len(), mass / total);
    }
}

/// The entropy of replayed goals in cells of a tenth, and the power that gave it.
fn replayed_entropy(rank_power: RankPower, episodes: &[Episode]) -> (f64, Option<f64>) {
    let mep = mixture_mep(MepConfig { rank_power, ..MepConfig::default() });
    let mut replay = filled(config(99_999, 1, HerStrategy::Future), mep, episodes.to_vec());
    let (picks, mut shares) = (draw(&mut replay, 20_000).picks, BTreeMap::new());
    for Pick { episode, step } in &picks {
        let goal = episodes[*episode as usize].achieved_goal(step + 1)[0];
        *shares.entry((10.0 * goal).round() as i64).or_insert(0.0) += 1.0 / picks.len() as f64;
    }
    (shares.values().map(|share: &f64| -share * share.ln()).sum(), replay.stats().rank_power)
}

#[test]
fn the_chosen_power_raises_the_entropy_of_replayed_goals_as_far_as_the_buffer_is_skewed() {
    let mut chosen = Vec::new();
    for one_in in [3, 20] {
        let mut rng = Rng::new(0);
        let episodes = Vec::from_iter((0..600).map(|tag| {
            let speed = if tag % one_in == 0 { rng.between(-2.0, 2.0) as f32 } else { 0.0 };
            through(tag, &Vec::from_iter((0..=10).map(|t| 0.5 + speed * t as f32)))
        }));
        let (entropy, power) = replayed_entropy(RankPower::Auto, &episodes);
        let [uniform, paper, extreme] =
            [0.0, 1.0, 100.0].map(|power| replayed_entropy(power.into(), &episodes).0);
        let beaten = [uniform + 1.0, paper, extreme];
        assert!(beaten.iter().all(|&other| entropy > other), "{entropy} by {power:?}: {beaten:?}");
        chosen.push(power.unwrap());
    }
    assert!(chosen[0] < chosen[1], "{chosen:?}");
}
