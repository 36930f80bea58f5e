use std::ops::Range;

use maxent_core::{Ending, Endings, EnvError, Episode, GoalOutcome, GoalRule, Rng, judge_checked};

use crate::{Pick, ReplayConfig, ReplayError, Store, open::Source, prefetch::prefetch};

/// B samples, each a walk of k ≤ n steps from a picked step t, as row-major arrays.
///
/// A walk stops at the end of its episode, and at the first step that terminates under the
/// sample's goal. An input is the state, the achieved goal and the desired goal, in the task's
/// own units. The soft n-step target of a sample is
///
/// `returns + Σⱼ passed_discounts[j] · α H(π | passed_inputs[j]) + discounts · v(next_inputs)`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    /// `[B, input_dim]`: the inputs at t.
    pub inputs: Vec<f32>,
    /// `[B, action_dim]`: the actions at t, in policy units.
    pub actions: Vec<f32>,
    /// `[B]`: the discounted sum of the k rewards.
    pub returns: Vec<f32>,
    /// `[B, input_dim]`: the inputs at t + k.
    pub next_inputs: Vec<f32>,
    /// `[B]`: γᵏ, or 0 if the walk ended in a termination.
    pub discounts: Vec<f32>,
    /// `[n − 1, B, input_dim]`: the inputs at t + j for j = 1..n, or at t + k where j > k.
    pub passed_inputs: Vec<f32>,
    /// `[n − 1, B]`: γʲ for j < k, else 0.
    pub passed_discounts: Vec<f32>,
    /// `[B]`: a factor on each sample's loss, if the selector corrects for its bias.
    pub weights: Option<Vec<f32>>,
    /// `[B]`: where each sample came from. Those from open, inherited and demonstrated episodes come last.
    pub picks: Vec<Pick>,
}

impl Batch {
    /// The number of samples, B.
    pub fn len(&self) -> usize {
        self.returns.len()
    }

    /// Whether it holds no sample.
    pub fn is_empty(&self) -> bool {
        self.returns.is_empty()
    }

    /// Builds the batch that starts at `sources`, relabelled if there is a `rule`.
    ///
    /// Each stage is a pass over all samples, which prefetches what the next one reads.
    pub(crate) fn gather(
        store: &Store,
        config: &ReplayConfig,
        sources: &[Source<'_>],
        rule: Option<&mut dyn GoalRule>,
        rng: &mut Rng,
    ) -> Result<Self, ReplayError> {
        let mut walks: Vec<_> =
            sources.iter().map(|source| Walk::new(source, config.n_step)).collect();
        if rule.is_some() {
            let goals = config.her.draw_goals(store, sources, rng);
            walks.iter_mut().zip(goals).for_each(|(walk, goal)| walk.new_goal = goal);
        }
        walks.iter().for_each(|walk| prefetch(walk.goal(walk.steps.start)));
        let outcomes =
            rule.map_or(Ok(Vec::new()), |rule| judge(&walks, rule, &store.audit.endings));
        let outcomes = outcomes.map_err(ReplayError::GoalRule)?;

        let (size, input_dim) = (sources.len(), store.spec().input_dim());
        let mut batch = Self {
            inputs: Vec::with_capacity(size * input_dim),
            actions: Vec::with_capacity(size * store.spec().actions.dim()),
            returns: Vec::with_capacity(size),
            next_inputs: Vec::with_capacity(size * input_dim),
            discounts: Vec::with_capacity(size),
            passed_inputs: Vec::with_capacity((config.n_step - 1) * size * input_dim),
            passed_discounts: Vec::with_capacity((config.n_step - 1) * size),
            weights: None,
            picks: sources.iter().map(|source| source.pick).collect(),
        };
        let mut outcomes = outcomes.as_slice();
        for walk in &mut walks {
            let judged;
            (judged, outcomes) = outcomes.split_at(walk.new_goal.map_or(0, |_| walk.steps.len()));
            let (sum, discount) = walk.follow(judged, config.gamma);
            batch.returns.push(sum);
            batch.discounts.push(discount);
            walk.append_input(walk.steps.start, &mut batch.inputs);
            batch.actions.extend_from_slice(walk.episode.action(walk.steps.start));
            walk.append_input(walk.steps.end, &mut batch.next_inputs);
        }
        let mut discount = 1.0;
        for ahead in 1..config.n_step {
            discount *= config.gamma;
            for walk in &walks {
                let t = walk.steps.start + ahead;
                walk.append_input(t.min(walk.steps.end), &mut batch.passed_inputs);
                batch.passed_discounts.push(if t < walk.steps.end { discount as f32 } else { 0.0 });
            }
        }
        Ok(batch)
    }
}

/// The steps that make up one sample.
struct Walk<'a> {
    episode: &'a Episode,
    steps: Range<usize>,
    /// How the last of `steps` ended the episode; `Truncated` also if it did not.
    ending: Ending,
    new_goal: Option<&'a [f32]>,
}

impl<'a> Walk<'a> {
    /// Up to `n_step` steps from `source`.
    #[inline]
    fn new(source: &Source<'a>, n_step: usize) -> Self {
        let Source { pick: Pick { step: start, .. }, episode, steps } = *source;
        let end = steps.min(start + n_step);
        for t in start..end {
            prefetch(episode.state_and_achieved_goal(t));
            prefetch(episode.action(t));
        }
        prefetch(episode.state_and_achieved_goal(end));
        let ending =
            if end == steps && end == episode.len() { episode.ending() } else { Ending::Truncated };
        Self { episode, steps: start..end, ending, new_goal: None }
    }

    #[inline]
    fn goal(&self, t: usize) -> &'a [f32] {
        self.new_goal.unwrap_or_else(|| self.episode.desired_goal(t))
    }

    #[inline]
    fn append_input(&self, t: usize, inputs: &mut Vec<f32>) {
        inputs.extend_from_slice(self.episode.state_and_achieved_goal(t));
        inputs.extend_from_slice(self.goal(t));
    }

    /// Cuts the walk at its first termination, and gives its return and the discount on what
    /// follows. `judged` holds the outcomes under the new goal, if there is one.
    #[inline]
    fn follow(&mut self, judged: &[GoalOutcome], gamma: f64) -> (f32, f32) {
        let (mut sum, mut discount) = (0.0, 1.0);
        for (ahead, t) in self.steps.clone().enumerate() {
            let outcome = judged.get(ahead);
            let reward = outcome.map_or_else(|| self.episode.reward(t), |outcome| outcome.reward);
            sum += discount * f64::from(reward);
            discount *= gamma;
            if outcome.is_some_and(|outcome| outcome.terminated) {
                self.steps.end = t + 1;
                return (sum as f32, 0.0);
            }
        }
        let terminated = match self.ending {
            Ending::Truncated => false,
            Ending::Terminated => true,
            Ending::GoalTerminated => self.new_goal.is_none(),
        };
        (sum as f32, if terminated { 0.0 } else { discount as f32 })
    }
}

/// The outcomes of all relabelled steps, in order: from one call to the rule, and with what the
/// audit of the real steps adds to it.
fn judge(
    walks: &[Walk<'_>],
    rule: &mut dyn GoalRule,
    endings: &Endings,
) -> Result<Vec<GoalOutcome>, EnvError> {
    let relabelled = || walks.iter().filter_map(|walk| Some((walk, walk.new_goal?)));
    let mut queries = Vec::with_capacity(walks.iter().map(|walk| walk.steps.len()).sum());
    for (walk, goal) in relabelled() {
        queries.extend(walk.steps.clone().map(|t| walk.episode.query(t, goal)));
    }
    let (mut outcomes, knows) = (judge_checked(rule, &queries)?, rule.knows_terminations());
    let mut unadjusted = outcomes.iter_mut();
    for (Walk { episode, steps, .. }, _) in relabelled() {
        for (t, GoalOutcome { reward, terminated }) in steps.clone().zip(&mut unadjusted) {
            *terminated = endings.end(episode.best_reward(t) - *reward, *terminated, knows);
            *reward += episode.extra_reward(t);
        }
    }
    Ok(outcomes)
}
