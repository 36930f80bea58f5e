use maxent_core::{EnvSpec, Rng};
use maxent_replay::{Batch, HerConfig, MepConfig, MepPer, Replay, ReplayConfig, Uniform};

use crate::line::*;

const SELECTORS: [&str; 4] = ["uniform", "mep", "per", "mep-per"];

fn fresh(selector: &str) -> Replay {
    let her = HerConfig { hindsight_share: 0.5, task_goal_share: 0.25, ..HerConfig::default() };
    let config = ReplayConfig { capacity: 40, gamma: 0.9, n_step: 2, her };
    let mep = MepConfig { rank_power: 3.0.into(), refit_every: 3, refit_share: 0.4, refit_lag: 2 };
    match selector {
        "mep" => filled(config, mixture_mep(mep), []),
        "per" => filled(config, default_per(), []),
        "mep-per" => filled(config, MepPer::new(mixture_mep(mep), default_per()), []),
        _ => uniform(config, []),
    }
}

/// Inserts episode number `round`, then draws a batch and reports errors for it.
fn play(replay: &mut Replay, round: usize) -> Batch {
    let mut rng = Rng::new(round as u64);
    let count = 2 + rng.below(5);
    let episode = edited(round, &rng.normals(count), |t, step| {
        step.info = vec![rng.below(2) as u8];
        step.terminated = t + 2 == count && rng.below(2) == 0;
    });
    replay.insert(episode).unwrap();
    let batch = replay.sample(16, Some(&mut Reach::ending()), &mut rng).unwrap();
    replay.record_errors(&batch.picks, &rng.normals(16)).unwrap();
    batch
}

fn played(selector: &str, rounds: usize) -> Replay {
    let mut replay = fresh(selector);
    (0..rounds).for_each(|round| drop(play(&mut replay, round)));
    replay
}

fn bytes(replay: &mut Replay) -> Vec<u8> {
    let mut bytes = Vec::new();
    replay.save(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_replay_restored_at_any_point_goes_on_as_if_never_stopped() {
    let rounds = 30;
    for selector in SELECTORS {
        let mut straight = fresh(selector);
        let batches: Vec<Batch> = (0..rounds).map(|round| play(&mut straight, round)).collect();
        assert_eq!(straight.stats().refits > 5, selector.starts_with("mep"));

        let mut often_saved = fresh(selector);
        for stop in 0..rounds {
            let mut resumed = fresh(selector);
            resumed.restore(&mut bytes(&mut often_saved).as_slice()).unwrap();
            for (round, batch) in batches.iter().enumerate().skip(stop) {
                assert_eq!(&play(&mut resumed, round), batch, "{selector}, stopped at {stop}");
            }
            assert_eq!(bytes(&mut resumed), bytes(&mut straight), "{selector}, stopped at {stop}");
            assert_eq!(play(&mut often_saved, stop), batches[stop]);
        }
    }
}

#[test]
fn restoring_replaces_the_contents_and_reads_no_further_than_what_was_saved() {
    for selector in SELECTORS {
        let saved = bytes(&mut played(selector, 4));
        let followed = [saved.as_slice(), b"next"].concat();
        let (mut replay, mut reader) = (played(selector, 20), followed.as_slice());
        replay.restore(&mut reader).unwrap();
        assert_eq!((bytes(&mut replay), reader), (saved, &b"next"[..]));
    }
}

#[test]
fn a_cut_off_replay_is_an_error_that_loses_nothing() {
    for selector in SELECTORS {
        let (saved, mut replay) = (bytes(&mut played(selector, 4)), played(selector, 2));
        let before = bytes(&mut replay);
        for length in 0..saved.len() {
            assert!(replay.restore(&mut &saved[..length]).is_err(), "{selector}, {length} bytes");
        }
        assert_eq!(bytes(&mut replay), before);
    }
}

#[test]
fn a_damaged_replay_is_refused_or_usable_but_never_panics() {
    for selector in SELECTORS {
        let (saved, mut refused) = (bytes(&mut played(selector, 6)), 0);
        for (at, flip) in (0..saved.len()).flat_map(|at| [(at, 0x01), (at, 0x84)]) {
            let mut damaged = saved.clone();
            damaged[at] ^= flip;
            let mut replay = fresh(selector);
            refused += usize::from(replay.restore(&mut damaged.as_slice()).is_err());
            (6..8).for_each(|round| assert_eq!(play(&mut replay, round).len(), 16));
        }
        assert!(refused > saved.len() / 2, "{selector}: {refused} of {}", 2 * saved.len());
    }
}

#[test]
fn a_replay_of_another_selector_task_or_size_is_refused() {
    for (from, to) in SELECTORS.into_iter().flat_map(|from| SELECTORS.map(|to| (from, to))) {
        let restored = fresh(to).restore(&mut bytes(&mut played(from, 4)).as_slice());
        assert_eq!(restored.is_ok(), from == to, "{from} into {to}");
    }
    let saved = bytes(&mut played("uniform", 9));
    for (capacity, state_dim, cause) in [(10, 2, "capacity of 10"), (40, 3, "[3, 1, 1]")] {
        let config = ReplayConfig { capacity, ..ReplayConfig::default() };
        let spec = EnvSpec { state_dim, ..spec() };
        let mut replay = Replay::new(config, &spec, Box::new(Uniform::new())).unwrap();
        let error = replay.restore(&mut saved.as_slice()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_failed_write_names_its_cause() {
    let cause = std::io::Write::write_all(&mut &mut [][..], b"x").unwrap_err().to_string();
    let mut replay = played("mep", 4);
    for room in 0..bytes(&mut replay).len() {
        let error = replay.save(&mut vec![0; room].as_mut_slice()).unwrap_err().to_string();
        assert!(error.contains(&cause), "{error}");
    }
}
