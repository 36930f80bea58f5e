use serde::{Deserialize, Serialize};

use super::finding::{AuditError, Payment};

const FEWEST_AT_GOAL: usize = 5;
/// Later ones come from a policy that behaves differently at the goal, and so has other costs there.
const MOST_AT_GOAL: usize = 16;
const FEWEST_AWAY: u64 = 30;

/// Looks for an extra reward that comes with the goal: one that steps at the goal get, and that lies
/// outside all that the other steps have got. A crash or an action's cost never does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Contrast {
    at_goal: Vec<Payment>,
    away: u64,
    /// The steps away from the goal with the least and the most extra reward.
    extremes: Option<[Payment; 2]>,
}

impl Contrast {
    /// Takes note of a stretch of one episode: each step's payment, and whether it is at the goal.
    pub fn observe(&mut self, steps: impl Iterator<Item = (Payment, bool)>) {
        let mut first_at_goal = None;
        for (payment, at_goal) in steps {
            if at_goal {
                first_at_goal.get_or_insert(payment);
                continue;
            }
            self.away = self.away.saturating_add(1);
            let [least, most] = self.extremes.get_or_insert([payment; 2]);
            if payment.extra() < least.extra() {
                *least = payment;
            } else if payment.extra() > most.extra() {
                *most = payment;
            }
        }
        self.at_goal.extend(first_at_goal.filter(|_| self.at_goal.len() < MOST_AT_GOAL));
    }

    /// `trifle` is a reward too small to matter.
    pub fn test(&self, trifle: f32) -> Result<(), AuditError> {
        let Some([least, most]) = &self.extremes else { return Ok(()) };
        let usual = least.extra() - trifle..=most.extra() + trifle;
        let odd = || self.at_goal.iter().filter(|payment| !usual.contains(&payment.extra()));
        let enough = self.at_goal.len() >= FEWEST_AT_GOAL && self.away >= FEWEST_AWAY;
        match odd().next() {
            Some(first) if enough && 4 * odd().count() >= 3 * self.at_goal.len() => {
                let nearest = if first.extra() < least.extra() { least } else { most };
                Err(AuditError::depends_on_the_goal(first, nearest))
            }
            _ => Ok(()),
        }
    }
}
