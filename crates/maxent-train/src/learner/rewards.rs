//! What the samples so far say about the values of a task.
//!
//! A sample is worth `return / (1 − discount)` if it is repeated for ever. One that ends its episode
//! is worth its return.

use serde::{Deserialize, Serialize};

/// Averages forget at this rate for each batch, so that they follow replay as it fills.
const FORGETTING: f64 = 5e-4;
/// Without a discount, an episode is taken to last no more steps than one over this.
pub const LEAST_LEAK: f64 = 1e-4;
/// Worths that differ by less than this share may do so by the rounding of their discounts.
const ROUNDING: f64 = 2e-4;
/// The share of a batch, at each end, that is not counted as usual.
const UNUSUAL: f64 = 0.05;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rewards {
    /// The lowest and the highest worth, and 0. No value lies outside it, whatever the task.
    pub value_range: [f32; 2],
    #[serde(default)]
    averages: Averages,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Averages {
    /// Of the return, and of `1 − discount`.
    sample: Average<2>,
    /// Of the samples that go on: their share, and that times their worth, its square and their
    /// `1 − discount`.
    going_on: Average<4>,
    /// Of those that end: their share, and that times their worth and its square.
    ending: Average<3>,
    /// Of the lowest and the highest usual worth, in the batches in which they differ.
    usual: Average<2>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Average<const N: usize> {
    count: u64,
    means: Vec<f64>,
}

impl<const N: usize> Average<N> {
    fn add(&mut self, values: [f64; N]) {
        self.count += 1;
        self.means.resize(N, 0.0);
        let rate = (self.count as f64).recip().max(FORGETTING);
        self.means.iter_mut().zip(values).for_each(|(mean, value)| *mean += rate * (value - *mean));
    }

    fn get(&self) -> Option<[f64; N]> {
        self.means[..].try_into().ok()
    }
}

/// Where values lie.
#[derive(Default)]
pub struct Spread {
    /// The one value that fits all samples best.
    pub mean: f64,
    /// The discounted steps of an episode.
    pub horizon: f64,
    /// How far values would be from the mean if each reward lasted, and at the ends of episodes.
    pub deviation: f64,
}

impl Rewards {
    /// A sample that `is_wild` is never usual, however often replay favours it.
    pub fn observe(&mut self, returns: &[f32], discounts: &[f32], is_wild: impl Fn(usize) -> bool) {
        const UNBOUNDED: f32 = 1e30;
        let (mut sample, mut going_on, mut ending) = ([0.0; 2], [0.0; 4], [0.0; 3]);
        let mut worths = Vec::with_capacity(returns.len());
        let [lowest, highest] = &mut self.value_range;
        for (index, (&reward, &discount)) in returns.iter().zip(discounts).enumerate() {
            // 0 / 0 at γ = 1 is NaN, which `min` and `max` pass over.
            let bound = (reward / (1.0 - discount)).clamp(-UNBOUNDED, UNBOUNDED);
            (*lowest, *highest) = (lowest.min(bound), highest.max(bound));

            let leak = (1.0 - f64::from(discount)).max(LEAST_LEAK);
            let worth = f64::from(reward) / leak;
            let add = |sums: &mut [f64], terms: &[f64]| {
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            };
            add(&mut sample, &[reward.into(), leak]);
            match discount {
                0.0 => add(&mut ending, &[1.0, worth, worth * worth]),
                _ => add(&mut going_on, &[1.0, worth, worth * worth, leak]),
            }
            worths.extend((!is_wild(index)).then_some(worth));
        }
        let (averages, share) = (&mut self.averages, (returns.len() as f64).recip());
        averages.sample.add(sample.map(|sum| sum * share));
        averages.going_on.add(going_on.map(|sum| sum * share));
        averages.ending.add(ending.map(|sum| sum * share));
        if worths.is_empty() {
            return;
        }
        // Where nearly all samples are alike, the others are all that there is to learn from.
        let cuts = [(UNUSUAL * worths.len() as f64) as usize, 0];
        let ends = cuts.into_iter().map(|cut| {
            [cut, worths.len() - 1 - cut]
                .map(|rank| *worths.select_nth_unstable_by(rank, f64::total_cmp).1)
        });
        let differ = |[low, high]: &[f64; 2]| high - low > ROUNDING * low.abs();
        if let Some(usual) = { ends }.find(differ) {
            averages.usual.add(usual);
        }
    }

    /// The lowest and the highest worth of a usual sample, or of the average ending, however rare.
    /// Until samples differ, 0 is one of the two.
    pub fn usual_range(&self) -> [f64; 2] {
        let [low, high] = self.averages.usual.get().unwrap_or(self.value_range.map(f64::from));
        self.worth_of_ending().map_or([low, high], |ending| [low.min(ending), high.max(ending)])
    }

    /// How many batches it has seen.
    pub fn batches(&self) -> u64 {
        self.averages.sample.count
    }

    /// Its mean, if any sample has ended its episode.
    pub fn worth_of_ending(&self) -> Option<f64> {
        let [share, worth, _] = self.averages.ending.get()?;
        (share > 0.0).then(|| worth / share)
    }

    pub fn spread(&self) -> Spread {
        let Averages { sample, going_on, ending, .. } = &self.averages;
        let (Some([reward, leak]), Some(going_on), Some(ending)) =
            (sample.get(), going_on.get(), ending.get())
        else {
            return Spread::default();
        };
        let mean = reward / leak;
        let per =
            |sums: &[f64], index: usize| if sums[0] > 0.0 { sums[index] / sums[0] } else { 0.0 };
        let variance = |sums: &[f64]| (per(sums, 2) - per(sums, 1).powi(2)).max(0.0);
        // Endings cut short what a reward can add up to.
        let lasting = variance(&going_on) * (per(&going_on, 3) / leak).powi(2);
        let at_ends = variance(&ending) + per(&ending, 0) * (per(&ending, 1) - mean).powi(2);
        let deviation = (lasting + at_ends).sqrt().max(ROUNDING * mean.abs());
        Spread { mean, horizon: leak.recip(), deviation }
    }
}
