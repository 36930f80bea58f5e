//! The mean and the deviation of one input, which a rare wild reading does not move.

use serde::{Deserialize, Serialize};

/// The share of the readings off the centre, from the farthest in, that may be wild.
const RARE: f64 = 0.02;
/// They count half once they would add this many times the variance of the others.
const TOLERATED: f64 = 8.0;

/// Readings, summed by the order of magnitude of their distance from a centre. Which of them are
/// wild can so be decided afresh, and does not depend on when they came.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    centre: f64,
    /// From the nearest out.
    rings: Vec<(u16, Sums)>,
    /// How often a reading at the centre has followed one that was not.
    returns: u64,
    is_off_centre: bool,
}

/// Of differences from the centre.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Sums([f64; 3]);

#[derive(Clone, Copy)]
pub struct Moments {
    pub mean: f64,
    pub variance: f64,
}

impl Column {
    /// `centre` should be an ordinary reading.
    pub fn around(centre: f64) -> Self {
        Self { centre, rings: Vec::new(), returns: 0, is_off_centre: false }
    }

    /// As if it had seen `count` readings with this mean and this sum of squared deviations.
    pub fn of_totals(count: f64, mean: f64, squared_deviations: f64) -> Self {
        Self { rings: vec![(0, Sums([count, 0.0, squared_deviations]))], ..Self::around(mean) }
    }

    pub fn observe(&mut self, reading: f32) {
        let difference = f64::from(reading) - self.centre;
        // All but the lowest bit of the exponent, so that each ring is four times as wide.
        let ring = (difference.abs().to_bits() >> f64::MANTISSA_DIGITS) as u16;
        self.returns += u64::from(self.is_off_centre && ring == 0);
        self.is_off_centre = ring > 0;
        let place =
            self.rings.binary_search_by_key(&ring, |(ring, _)| *ring).unwrap_or_else(|place| {
                self.rings.insert(place, (ring, Sums::default()));
                place
            });
        let sums = &mut self.rings[place].1;
        *sums = sums.plus(Sums([1.0, difference, difference * difference]), 1.0);
    }

    /// Of all readings.
    pub fn moments(&self) -> Moments {
        let all = self.rings.iter().fold(Sums::default(), |all, (_, sums)| all.plus(*sums, 1.0));
        all.moments(self.centre)
    }

    /// The farthest readings count less, the more they would outweigh all the others. Readings at
    /// the centre do not make the rest rare: a flag that is seldom raised is not wild.
    /// Nor is one that leaves the deviation near `plausible`.
    pub fn robust_moments(&self, plausible: f64) -> Moments {
        let (mut usual, mut far) = (Sums::default(), Sums::default());
        let mut quota = RARE * self.off_centre().0[0];
        for (_, sums) in self.rings.iter().rev() {
            let share = (quota / sums.0[0]).clamp(0.0, 1.0);
            quota -= sums.0[0];
            (usual, far) = (usual.plus(*sums, 1.0 - share), far.plus(*sums, share));
        }
        let [without, with] =
            [0.0, 1.0].map(|weight| usual.plus(far, weight).moments(0.0).variance);
        let base = without.max(plausible * plausible);
        let excess = if without > 0.0 { (with / base - 1.0).max(0.0) / TOLERATED } else { 0.0 };
        usual.plus(far, (1.0 + excess * excess).recip()).moments(self.centre)
    }

    /// The share of the readings that are not at the centre.
    pub fn share_off_centre(&self) -> f64 {
        self.off_centre().0[0] / self.rings.iter().map(|(_, sums)| sums.0[0]).sum::<f64>()
    }

    /// The share of those after which it is back at the centre. 0 for a flag, which has one such value.
    pub fn flicker(&self) -> f64 {
        let off_centre = self.off_centre();
        let Moments { mean, variance } = off_centre.moments(0.0);
        if variance > 1e-9 * mean * mean { self.returns as f64 / off_centre.0[0] } else { 0.0 }
    }

    fn off_centre(&self) -> Sums {
        let rings = self.rings.iter().filter(|(ring, _)| *ring > 0);
        rings.fold(Sums::default(), |all, (_, sums)| all.plus(*sums, 1.0))
    }
}

impl Sums {
    fn plus(self, other: Self, weight: f64) -> Self {
        Self(std::array::from_fn(|index| self.0[index] + weight * other.0[index]))
    }

    fn moments(self, centre: f64) -> Moments {
        let [count, sum, squares] = self.0;
        let mean = sum / count;
        Moments { mean: centre + mean, variance: (squares / count - mean * mean).max(0.0) }
    }
}
