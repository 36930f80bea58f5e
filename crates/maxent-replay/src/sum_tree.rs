use std::ops::Range;

use crate::priorities::Slots;

/// The children of a node fill one cache line.
const FAN_OUT: usize = 16;

/// Priorities by slot, from which slots are drawn in proportion.
///
/// A node is always summed afresh from its children, so the tree is a function of its leaves
/// alone: rounding cannot build up, and a restored tree equals the saved one.
#[derive(Default)]
pub(crate) struct SumTree {
    /// The leaves, then each level's sums, up to a level of one group.
    levels: Vec<Vec<[f32; FAN_OUT]>>,
}

impl SumTree {
    pub fn total(&self) -> f64 {
        self.levels.last().map_or(0.0, |top| f64::from(sum(&top[0])))
    }

    /// The slot at which the running sum passes `mass`. It is never an empty one, even where
    /// rounding or the caller overshoots, provided that the total is positive.
    pub fn find(&self, mut mass: f64) -> usize {
        let mut node = 0;
        for level in self.levels.iter().rev() {
            let (mut chosen, mut before, mut running) = (0, 0.0, 0.0);
            for (child, &priority) in level[node].iter().enumerate() {
                if priority > 0.0 && running <= mass {
                    (chosen, before) = (child, running);
                }
                running += f64::from(priority);
            }
            mass -= before;
            node = node * FAN_OUT + chosen;
        }
        node
    }

    fn grow(&mut self, slots: usize) {
        let mut nodes = slots;
        for level in 0.. {
            nodes = nodes.div_ceil(FAN_OUT);
            if level == self.levels.len() {
                let mut top = [0.0; FAN_OUT];
                top[0] = self.total() as f32;
                self.levels.push(vec![top]);
            }
            if nodes <= self.levels[level].len() {
                return;
            }
            self.levels[level].resize(nodes, [0.0; FAN_OUT]);
        }
    }
}

impl Slots for SumTree {
    fn values(&self) -> &[f32] {
        self.levels.first().map_or(&[], |leaves| leaves.as_flattened())
    }

    fn fill(&mut self, slots: Range<usize>, priority: f32) {
        if slots.is_empty() {
            return;
        }
        self.grow(slots.end);
        self.levels[0].as_flattened_mut()[slots.clone()].fill(priority);
        let mut changed = slots;
        for level in 1..self.levels.len() {
            changed = changed.start / FAN_OUT..changed.end.div_ceil(FAN_OUT);
            for node in changed.clone() {
                self.levels[level].as_flattened_mut()[node] = sum(&self.levels[level - 1][node]);
            }
        }
    }
}

/// Adds in pairs, which is both more exact and faster than from left to right.
fn sum(group: &[f32; FAN_OUT]) -> f32 {
    let mut partial = *group;
    for width in [8, 4, 2, 1] {
        for index in 0..width {
            partial[index] += partial[index + width];
        }
    }
    partial[0]
}

#[cfg(test)]
mod tests {
    use maxent_core::Rng;

    use super::*;

    fn set(tree: &mut SumTree, priorities: &[f32]) {
        for (slot, &priority) in priorities.iter().enumerate() {
            tree.fill(slot..slot + 1, priority);
        }
    }

    #[test]
    fn an_empty_slot_is_never_found_even_after_a_million_updates() {
        let (mut tree, mut rng) = (SumTree::default(), Rng::new(0));
        for updates in [0, 1_000_000] {
            for _ in 0..updates {
                let slot = rng.below(40);
                tree.fill(slot..slot + 1, rng.between(-20.0, 20.0).exp() as f32);
            }
            tree.fill(3..if updates == 0 { 5 } else { 40 }, 0.0);
            set(&mut tree, &[1.0, 0.0, 3.0]);
            assert_eq!(tree.total(), 4.0);
            let found = [0.0, 0.999, 1.0, 3.999, 4.0, 5.0].map(|mass| tree.find(mass));
            assert_eq!(found, [0, 0, 2, 2, 2, 2]);
        }
    }

    #[test]
    fn a_tree_that_grew_by_levels_finds_every_slot_at_its_running_sum() {
        let mut rng = Rng::new(1);
        let priorities: Vec<f32> = (0..5000).map(|_| rng.below(4) as f32).collect();
        let mut gradual = SumTree::default();
        set(&mut gradual, &priorities);
        let mut sudden = SumTree::default();
        set(&mut sudden, &priorities[..10]);
        sudden.fill(4999..5000, 1.0);
        set(&mut sudden, &priorities);
        assert_eq!(sudden.levels, gradual.levels);

        let mut mass = 0.0;
        for (slot, &priority) in priorities.iter().enumerate().filter(|(_, p)| **p > 0.0) {
            assert_eq!(gradual.find(mass), slot);
            mass += f64::from(priority);
            assert_eq!(gradual.find(mass - 0.01), slot);
        }
        assert_eq!(gradual.total(), mass);
    }
}
