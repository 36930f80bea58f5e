use crate::{
    Env, EnvError, EnvSpec, Episode, GoalAudit, GoalQuery, GoalRule, NO_GOAL_RULE, Observation,
    Rng, Step, audit::is_close, judge_checked,
};

/// Episodes are played until they hold this many steps, and then each is played again.
const STEPS: usize = GoalAudit::EARLY_STEPS;
/// An episode is abandoned here, so a later time limit goes unchecked.
const LONGEST_EPISODE: usize = 2000;
const FEWEST_EPISODES: usize = 2;
const BATCH_SIZES: [usize; 4] = [1, 2, 3, 200];

/// The first thing that [`check_env`] found wrong with a task, in plain words.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct CheckError(String);

/// Tries a task with random actions, for at most 8,000 steps, and explains its first fault.
///
/// It checks the spec; the size and finiteness of every observation and reward; the time limit;
/// that a seed and the actions reproduce an episode; and that the goal rule passes a [`GoalAudit`]
/// and agrees with itself. It can judge only what random actions reach, so a pass is no proof. Reset the
/// task before using it again.
pub fn check_env(env: &mut dyn Env) -> Result<(), CheckError> {
    let spec = env.spec();
    check_spec(&spec, env.goal_rule().is_some())?;
    env.objection().map_or(Ok(()), |objection| Err(CheckError(objection)))?;
    let layout = env.layout().map_or(Ok(()), |layout| layout.check(&spec));
    layout.map_err(|error| CheckError(error.to_string()))?;
    let (mut rng, mut audit) = (Rng::new(0), GoalAudit::default());
    let (mut trials, mut steps) = (Vec::new(), 0);
    while steps < STEPS || trials.len() < FEWEST_EPISODES {
        let trial = Trial::play(env, &spec, trials.len() as u64, &mut rng)?;
        if let Some(rule) = env.goal_rule() {
            trial.submit(&mut audit, rule)?;
        }
        steps += trial.steps.len();
        trials.push(trial);
    }
    if let Some(rule) = env.goal_rule() {
        check_batches(rule, &trials, &mut rng)?;
    }
    trials.iter().try_for_each(|trial| trial.check_replay(env, &spec))?;
    let later = env.spec();
    ensure(later == spec, || format!("the spec must never change, but {spec:?} became {later:?}"))
}

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<(), CheckError> {
    if holds { Ok(()) } else { Err(CheckError(fault())) }
}

fn check_spec(spec: &EnvSpec, has_rule: bool) -> Result<(), CheckError> {
    spec.check().map_err(|error| CheckError(error.to_string()))?;
    [
        (spec.max_steps == Some(0), "the spec's max_steps is 0; None means no time limit"),
        (spec.has_goals() && !has_rule, NO_GOAL_RULE),
        (has_rule && !spec.has_goals(), "the task has a goal rule, but its spec's goal_dim is 0"),
    ]
    .into_iter()
    .try_for_each(|(is_faulty, fault)| ensure(!is_faulty, || fault.into()))
}

/// An episode of random actions.
struct Trial {
    seed: u64,
    first: Observation,
    /// Each action, in policy units, and what followed it.
    steps: Vec<(Vec<f32>, Step)>,
}

/// A fault after `taken` steps of the episode with this seed.
fn fault_at(seed: u64, taken: usize, fault: impl std::fmt::Display) -> CheckError {
    let moment = if taken == 0 { "the reset".into() } else { format!("step {taken}") };
    CheckError(format!("at {moment} of the episode with seed {seed}: {fault}"))
}

fn checked_reset(env: &mut dyn Env, spec: &EnvSpec, seed: u64) -> Result<Observation, CheckError> {
    let first = env.reset(seed).and_then(|first| spec.check_observation(&first).map(|()| first));
    first.map_err(|error| fault_at(seed, 0, error))
}

fn checked_step(env: &mut dyn Env, spec: &EnvSpec, action: &[f32]) -> Result<Step, EnvError> {
    let step = env.step(spec.actions.to_task_units(action, &mut Vec::new()))?;
    spec.check_step(&step).map(|()| step)
}

impl Trial {
    fn play(
        env: &mut dyn Env,
        spec: &EnvSpec,
        seed: u64,
        rng: &mut Rng,
    ) -> Result<Self, CheckError> {
        let mut trial = Self { seed, first: checked_reset(env, spec, seed)?, steps: Vec::new() };
        for taken in 1..=LONGEST_EPISODE {
            let mut action = vec![0.0; spec.actions.dim()];
            let now = trial.steps.last().map_or(&trial.first, |(_, step)| &step.observation);
            spec.actions.sample_allowed(&now.state[spec.mask_columns()], rng, &mut action);
            let step = checked_step(env, spec, &action).map_err(|e| fault_at(seed, taken, e))?;
            let is_over = step.ends_episode();
            trial.steps.push((action, step));
            if is_over {
                break;
            }
            if spec.max_steps == Some(taken) {
                let fault = "the episode runs past the spec's max_steps; set `truncated` here";
                return Err(fault_at(seed, taken, fault));
            }
        }
        Ok(trial)
    }

    fn check_replay(&self, env: &mut dyn Env, spec: &EnvSpec) -> Result<(), CheckError> {
        let differs = |taken, what| {
            let fault = format!(
                "the same seed and actions gave {what}. Draw all randomness from the seed, and let \
                 reset clear all that an episode leaves behind. If that is meant, as in a \
                 curriculum, the task trains, but a run cannot be resumed exactly"
            );
            Err(fault_at(self.seed, taken, fault))
        };
        if let Some(what) = observed_difference(&self.first, &checked_reset(env, spec, self.seed)?)
        {
            return differs(0, what);
        }
        for (taken, (action, step)) in (1..).zip(&self.steps) {
            let again =
                checked_step(env, spec, action).map_err(|e| fault_at(self.seed, taken, e))?;
            if let Some(what) = step_difference(step, &again) {
                return differs(taken, what);
            }
        }
        Ok(())
    }

    fn submit(&self, audit: &mut GoalAudit, rule: &mut dyn GoalRule) -> Result<(), CheckError> {
        let mut episode = Episode::start(&self.first, 0);
        self.steps.iter().for_each(|(_, step)| episode.push(&[], step));
        let successes: Vec<_> = self.steps.iter().map(|(_, step)| step.success).collect();
        let review = audit.review(&mut episode, 0, &successes, rule);
        review.map_err(|error| CheckError(error.to_string()))
    }
}

fn observed_difference(one: &Observation, other: &Observation) -> Option<String> {
    [
        ("state", &one.state, &other.state),
        ("achieved goal", &one.achieved_goal, &other.achieved_goal),
        ("desired goal", &one.desired_goal, &other.desired_goal),
    ]
    .into_iter()
    .find_map(|(name, one, other)| {
        let (index, (was, is)) = one.iter().zip(other).enumerate().find(|(_, (a, b))| a != b)?;
        Some(format!("first {was} and then {is} as element {index} of the {name}"))
    })
}

fn step_difference(one: &Step, other: &Step) -> Option<String> {
    let result = |step: &Step| {
        let Step { reward, terminated, truncated, success, .. } = step;
        format!(
            "reward {reward}, terminated {terminated}, truncated {truncated}, success {success:?}"
        )
    };
    observed_difference(&one.observation, &other.observation).or_else(|| {
        let (was, is) = (result(one), result(other));
        (was != is).then(|| format!("first ({was}) and then ({is})"))
    })
}

fn query<'a>(step: &'a Step, desired_goal: &'a [f32]) -> GoalQuery<'a> {
    GoalQuery { achieved_goal: &step.observation.achieved_goal, desired_goal, info: &step.info }
}

/// Compares `judge_all` with `judge` on steps that are relabelled as hindsight replay does it.
fn check_batches(
    rule: &mut dyn GoalRule,
    trials: &[Trial],
    rng: &mut Rng,
) -> Result<(), CheckError> {
    let failed = |error| CheckError(format!("the task's goal rule failed: {error}"));
    for size in BATCH_SIZES {
        let relabel = |_| {
            let steps = &trials[rng.below(trials.len())].steps;
            let [step, other] = [(); 2].map(|()| &steps[rng.below(steps.len())].1);
            let own = &step.observation;
            let goals = [&own.desired_goal, &own.achieved_goal, &other.observation.achieved_goal];
            query(step, goals[rng.below(goals.len())])
        };
        let queries: Vec<_> = (0..size).map(relabel).collect();
        let outcomes = judge_checked(rule, &queries).map_err(failed)?;
        for (row, (&query, batched)) in queries.iter().zip(outcomes).enumerate() {
            let single = rule.judge(query).map_err(failed)?;
            let GoalQuery { achieved_goal, desired_goal, .. } = query;
            let agree =
                is_close(batched.reward, single.reward) && batched.terminated == single.terminated;
            ensure(agree, || {
                format!(
                    "`judge_all` gave {batched:?} for row {row} of {size}, but `judge` gives \
                     {single:?} for that step alone (achieved goal {achieved_goal:?}, desired \
                     goal {desired_goal:?})"
                )
            })?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ActionSpace;
    use crate::{Action, GoalOutcome};

    /// A walk along a line that ends at its goal, with hooks that break it.
    struct Walk {
        spec: EnvSpec,
        has_rule: bool,
        position: f32,
        goal: f32,
        steps: usize,
        steps_ever: usize,
        after_step: fn(&mut Self, &mut Step),
        after_judging: fn(&Self, GoalQuery<'_>, &mut GoalOutcome),
        after_batch: fn(&mut Vec<GoalOutcome>),
    }

    fn walk() -> Walk {
        let actions = ActionSpace::Discrete(2);
        Walk {
            spec: EnvSpec { state_dim: 1, goal_dim: 1, actions, max_steps: Some(8) },
            has_rule: true,
            position: 0.0,
            goal: 0.0,
            steps: 0,
            steps_ever: 0,
            after_step: |_, _| {},
            after_judging: |_, _, _| {},
            after_batch: |_| {},
        }
    }

    fn outcome(achieved: f32, desired: f32) -> GoalOutcome {
        GoalOutcome { reward: -f32::from(achieved != desired), terminated: achieved == desired }
    }

    impl Env for Walk {
        fn spec(&self) -> EnvSpec {
            self.spec.clone()
        }

        fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
            (self.position, self.goal, self.steps) = (0.0, (1 + seed % 3) as f32, 0);
            Ok(Observation::with_goals([0.0], [0.0], [self.goal]))
        }

        fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
            self.position += [-1.0, 1.0][action.discrete(2)?];
            (self.steps, self.steps_ever) = (self.steps + 1, self.steps_ever + 1);
            let GoalOutcome { reward, terminated } = outcome(self.position, self.goal);
            let observation = Observation::with_goals([0.0], [self.position], [self.goal]);
            let (truncated, success) = (self.steps == 8, Some(terminated));
            let mut step =
                Step { observation, reward, terminated, truncated, success, info: vec![] };
            (self.after_step)(self, &mut step);
            Ok(step)
        }

        fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
            self.has_rule.then_some(self)
        }
    }

    impl GoalRule for Walk {
        fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
            let mut judged = outcome(query.achieved_goal[0], query.desired_goal[0]);
            (self.after_judging)(self, query, &mut judged);
            Ok(judged)
        }

        fn judge_all(&mut self, queries: &[GoalQuery<'_>]) -> Result<Vec<GoalOutcome>, EnvError> {
            let mut outcomes = queries.iter().map(|one| self.judge(*one).unwrap()).collect();
            (self.after_batch)(&mut outcomes);
            Ok(outcomes)
        }
    }

    #[track_caller]
    fn assert_finds(words: &str, breakage: fn(&mut Walk)) {
        let mut env = walk();
        breakage(&mut env);
        let message = check_env(&mut env).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }

    #[test]
    fn sound_tasks_pass_also_with_crashes_and_moving_goals() {
        assert_eq!(check_env(&mut walk()), Ok(()));
        let crash = |env: &mut Walk, step: &mut Step| step.terminated |= env.position < -1.0;
        assert_eq!(check_env(&mut Walk { after_step: crash, ..walk() }), Ok(()));
        let shown_late = |env: &mut Walk, _: &mut Step| env.goal -= 1.0;
        assert_eq!(check_env(&mut Walk { after_step: shown_late, ..walk() }), Ok(()));
        let shown_at_once = |env: &mut Walk, step: &mut Step| {
            env.goal -= 1.0;
            step.observation.desired_goal = vec![env.goal];
        };
        assert_eq!(check_env(&mut Walk { after_step: shown_at_once, ..walk() }), Ok(()));
    }

    #[test]
    fn an_endless_task_is_checked_in_bounded_steps() {
        let mut env = walk();
        env.spec.max_steps = None;
        env.after_step = |_, step| (step.terminated, step.truncated) = (false, false);
        env.after_judging = |_, _, outcome| outcome.terminated = false;
        assert_eq!((check_env(&mut env), env.steps_ever), (Ok(()), 8000));
    }

    #[test]
    fn bad_specs_are_explained() {
        assert_finds("no actions", |env| env.spec.actions = ActionSpace::Discrete(0));
        assert_finds("no actions", |env| env.spec.actions = ActionSpace::unit_box(0));
        assert_finds("nothing is observed", |env| (env.spec.state_dim, env.spec.goal_dim) = (0, 0));
        assert_finds("max_steps is 0", |env| env.spec.max_steps = Some(0));
        assert_finds("no goal rule", |env| env.has_rule = false);
        assert_finds("goal_dim is 0", |env| env.spec.goal_dim = 0);
        assert_finds("never change", |env| env.after_step = |env, _| env.spec.max_steps = None);
    }

    #[test]
    fn bad_steps_are_explained() {
        assert_finds("at the reset of the episode with seed 0", |env| env.spec.state_dim = 2);
        assert_finds("reward of NaN", |env| env.after_step = |_, step| step.reward = f32::NAN);
        assert_finds("runs past", |env| env.after_step = |_, step| step.truncated = false);
        assert_finds("expected one of 2", |env| env.spec.actions = ActionSpace::Discrete(3));
        assert_finds("element 0 of the state", |env| {
            env.after_step = |env, step| step.observation.state[0] = env.steps_ever as f32;
        });
        assert_finds("success None", |env| {
            env.after_step = |env, step| step.success = step.success.filter(|_| env.steps_ever > 1);
        });
    }

    #[test]
    fn a_goal_rule_that_disagrees_is_explained() {
        assert_finds("a step paid -1.5 where the rule pays -1", |env| {
            env.after_step = |_, step| step.reward *= 1.5;
        });
        assert_finds("ignores the goal that it is given", |env| {
            env.after_judging = |env, query, it| *it = outcome(query.achieved_goal[0], env.goal);
        });
        assert_finds("the two goals and the step's info alone", |env| {
            env.after_judging = |env, _, it| it.reward -= env.goal;
        });
        assert_finds("a reward of NaN", |env| {
            env.after_judging = |_, query, it| it.reward += 0.0 * query.desired_goal[0].sqrt();
        });
        assert_finds("1 outcomes for", |env| env.after_batch = |all| all.truncate(1));
        assert_finds("`judge` gives", |env| {
            env.after_batch = |all| {
                if all.len() == 200 {
                    all.reverse()
                }
            }
        });
    }
}
