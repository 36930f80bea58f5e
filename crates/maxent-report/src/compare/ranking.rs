//! The variants in order, over all tasks, and how sure that order is.

use std::collections::HashMap;

use maxent_core::Rng;
use serde::Serialize;

use super::{Group, Reach, RunSummary, Score, estimate::central_interval};
use crate::Run;

const RESAMPLES: usize = 1000;

/// One variant's place among all.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rank {
    /// Its name.
    pub variant: String,
    /// 1, and 1 more for each variant with a higher chance.
    pub rank: usize,
    /// The chance that a run of it beats a run of another variant, averaged over tasks.
    pub chance: f64,
    /// The 95% bootstrap interval of the rank. There is none without several seeds.
    pub rank_interval: Option<[f64; 2]>,
    /// That of the chance.
    pub chance_interval: Option<[f64; 2]>,
}

/// The evaluated runs of one task, on which at least two variants meet.
struct Contest {
    /// For each of those variants its number, and the places of its runs in `order`.
    variants: Vec<(usize, Vec<usize>)>,
    /// From the worst up: each run's merit, and its place in `variants`.
    order: Vec<((f64, f64), usize)>,
}

/// From the best down. Empty unless variants share a task.
pub(crate) fn ranking(tasks: &[Group], threshold: f64) -> Vec<Rank> {
    let mut numbers = HashMap::new();
    let contests: Vec<_> =
        tasks.iter().filter_map(|task| Contest::of(task, threshold, &mut numbers)).collect();
    let standings = |mut rng: Option<&mut Rng>| {
        let mut sums = vec![(0.0, 0.0); numbers.len()];
        for contest in &contests {
            for (number, chance) in contest.chances(rng.as_deref_mut()) {
                sums[number] = (sums[number].0 + chance, sums[number].1 + 1.0);
            }
        }
        with_ranks(sums.into_iter().map(|(sum, count)| sum / count).collect())
    };
    let has_seeds = contests.iter().any(|contest| contest.order.len() > contest.variants.len());
    let mut rng = Rng::new(0);
    let resamples: Vec<_> =
        (0..if has_seeds { RESAMPLES } else { 0 }).map(|_| standings(Some(&mut rng))).collect();
    let found = standings(None);
    let rank = |(name, &number): (&&str, &usize)| {
        let [chance_interval, rank_interval] = [0, 1]
            .map(|part| central_interval(resamples.iter().map(|one| one[number][part]).collect()));
        let [chance, rank] = found[number];
        Rank {
            variant: (*name).into(),
            rank: rank as usize,
            chance,
            rank_interval,
            chance_interval,
        }
    };
    let mut ranks: Vec<_> = numbers.iter().map(rank).collect();
    ranks.sort_by_key(|rank| (rank.rank, numbers[&*rank.variant]));
    ranks
}

fn with_ranks(chances: Vec<f64>) -> Vec<[f64; 2]> {
    let mut sorted = chances.clone();
    sorted.sort_unstable_by(|left, right| right.total_cmp(left));
    let rank = |chance: f64| 1 + sorted.partition_point(|&other| other > chance);
    chances.into_iter().map(|chance| [chance, rank(chance) as f64]).collect()
}

/// Higher is better. Runs that stop at their aim all end alike, so the sooner one wins.
fn merit(run: &Run, score: Score, threshold: f64) -> Option<(f64, f64)> {
    let summary = RunSummary::of(run, score, threshold, None);
    let last = summary.final_score?;
    let aim = run
        .settings()
        .find(|(key, _)| key == "until_return")
        .and_then(|(_, aim)| aim.parse::<f64>().ok());
    let steps = match summary.steps_to_success {
        Some(Reach::At(steps)) => steps,
        None if aim.is_some_and(|aim| last >= aim) => summary.steps as f64,
        _ => f64::INFINITY,
    };
    Some((-steps, last + 0.0))
}

impl Contest {
    fn of<'a>(
        task: &Group<'a>,
        threshold: f64,
        numbers: &mut HashMap<&'a str, usize>,
    ) -> Option<Self> {
        let score = Score::of(&task.runs);
        let evaluated = task.runs.iter().copied().filter(|run| run.last(score.metric()).is_some());
        let groups = Some(Group::by_variant(evaluated)).filter(|groups| groups.len() > 1)?;
        let (mut variants, mut order) = (Vec::new(), Vec::new());
        for (place, group) in groups.iter().enumerate() {
            let next = numbers.len();
            variants.push((*numbers.entry(group.name).or_insert(next), Vec::new()));
            order.extend(
                group.runs.iter().filter_map(|run| Some((merit(run, score, threshold)?, place))),
            );
        }
        order.sort_by(|(left, _), (right, _)| {
            left.0.total_cmp(&right.0).then(left.1.total_cmp(&right.1))
        });
        order.iter().enumerate().for_each(|(place, (_, variant))| variants[*variant].1.push(place));
        Some(Self { variants, order })
    }

    /// Each variant's number and its chance to win, with a draw as half, after resampling its runs if
    /// there is an `rng`.
    fn chances(&self, mut rng: Option<&mut Rng>) -> impl Iterator<Item = (usize, f64)> + use<'_> {
        let mut weights = vec![0.0; self.order.len()];
        for (_, places) in &self.variants {
            for own in 0..places.len() {
                weights[places[rng.as_mut().map_or(own, |rng| rng.below(places.len()))]] += 1.0;
            }
        }
        // Mann and Whitney's sums of ranks.
        let (mut sums, mut below, mut start) = (vec![0.0; self.variants.len()], 0.0, 0);
        for draw in self.order.chunk_by(|left, right| left.0 == right.0) {
            let weights = &weights[start..start + draw.len()];
            let level = weights.iter().sum::<f64>();
            for ((_, variant), weight) in draw.iter().zip(weights) {
                sums[*variant] += weight * (below + 0.5 * level);
            }
            (below, start) = (below + level, start + draw.len());
        }
        self.variants.iter().zip(sums).map(move |((number, places), sum)| {
            let own = places.len() as f64;
            (*number, (sum - 0.5 * own * own) / (own * (below - own)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Row, RunRecord};

    fn ranks(variants: &[(&str, &[f64])]) -> Vec<Rank> {
        let run = |variant: &str, value: f64| Run {
            record: RunRecord { variant: variant.into(), ..RunRecord::default() },
            rows: vec![Row { mean_return: Some(value), ..Row::default() }],
            video: None,
        };
        let runs =
            variants.iter().flat_map(|(name, values)| values.iter().map(|value| run(name, *value)));
        ranking(&Group::by_task(&runs.collect::<Vec<_>>()), 0.9)
    }

    #[test]
    fn a_clear_winner_has_one_rank_and_close_rivals_share_theirs() {
        let found = ranks(&[("a", &[1.0, 3.0, 5.0]), ("b", &[8.0, 9.0]), ("c", &[2.0, 3.0, 6.0])]);
        let found = Vec::from_iter(
            found.iter().map(|of| (&*of.variant, of.chance, of.rank_interval.unwrap())),
        );
        let [close, behind] = [5.5 / 15.0, 3.5 / 15.0];
        assert_eq!(
            found,
            [("b", 1.0, [1.0, 1.0]), ("c", close, [2.0, 3.0]), ("a", behind, [2.0, 3.0])]
        );
        assert_eq!(ranks(&[("a", &[1.0]), ("b", &[2.0])])[0].chance_interval, None);
        assert_eq!(ranks(&[("a", &[1.0, 2.0])]), []);
    }
}
