use maxent_core::Episode;

/// Describes a trajectory of any length by the same number of points, evenly spaced in time.
///
/// A trajectory is an episode's achieved goals, or its states if the task has no goals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waypoints {
    /// The number of points. The last is the episode's end; a short episode repeats some.
    pub count: usize,
    /// Whether points are measured from the start, which is then not one of them. Otherwise it is
    /// the first of two or more.
    pub relative_to_start: bool,
}

impl Waypoints {
    /// The waypoints that leave out nothing of an episode of `steps` steps.
    pub fn whole(steps: usize, relative_to_start: bool) -> Self {
        Self { count: (steps + usize::from(!relative_to_start)).max(1), relative_to_start }
    }

    /// The episode's points, one after another: `count` × [`point_dim`] numbers.
    pub fn features(self, episode: &Episode) -> Vec<f64> {
        let mut features = Vec::with_capacity(self.count * point_dim(episode));
        self.append_features(episode, &mut features);
        features
    }

    pub(crate) fn append_features(self, episode: &Episode, features: &mut Vec<f64>) {
        let (steps, start) = (episode.len(), episode.waypoint(0));
        let gaps = self.count.saturating_sub(usize::from(!self.relative_to_start)).max(1);
        for gaps_left in (0..self.count).rev() {
            let t = steps - (steps * gaps_left + gaps / 2) / gaps;
            features.extend(episode.waypoint(t).iter().zip(start).map(|(&now, &start)| {
                f64::from(now) - if self.relative_to_start { f64::from(start) } else { 0.0 }
            }));
        }
    }
}

/// How many numbers one point of the episode's trajectory has.
pub fn point_dim(episode: &Episode) -> usize {
    episode.waypoint(0).len()
}
