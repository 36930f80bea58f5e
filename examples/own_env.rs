//! A goal task of your own, checked for mistakes and then learned on the default settings.

use maxent::{
    Action, ActionSpace, Backend, Config, Env, EnvError, EnvSpec, GoalOutcome, GoalQuery, GoalRule,
    Observation, Rng, Step, Task, Trainer, check_env,
};

const STEPS: usize = 40;

/// A two-link arm that must bring its tip to a point.
#[derive(Default)]
struct Arm {
    angles: [f32; 2],
    goal: [f32; 2],
    steps: usize,
}

fn tip([shoulder, elbow]: [f32; 2]) -> [f32; 2] {
    [shoulder.cos() + (shoulder + elbow).cos(), shoulder.sin() + (shoulder + elbow).sin()]
}

impl Arm {
    fn observe(&self) -> Observation {
        Observation::with_goals(self.angles, tip(self.angles), self.goal)
    }
}

impl GoalRule for Arm {
    fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
        let (tip, goal) = (query.achieved_goal, query.desired_goal);
        let near = (tip[0] - goal[0]).hypot(tip[1] - goal[1]) < 0.1;
        Ok(GoalOutcome { reward: if near { 0.0 } else { -1.0 }, terminated: false })
    }
}

impl Env for Arm {
    fn spec(&self) -> EnvSpec {
        EnvSpec {
            state_dim: 2,
            goal_dim: 2,
            actions: ActionSpace::unit_box(2),
            max_steps: Some(STEPS),
        }
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        let mut rng = Rng::new(seed);
        let mut pose = || [rng.between(-1.5, 1.5) as f32, rng.between(0.3, 2.5) as f32];
        *self = Self { angles: pose(), goal: tip(pose()), steps: 0 };
        Ok(self.observe())
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        for (angle, speed) in self.angles.iter_mut().zip(action.continuous(2)?) {
            *angle += 0.15 * speed;
        }
        self.steps += 1;
        let (observation, goal) = (self.observe(), self.goal);
        let achieved_goal = &observation.achieved_goal;
        let reward =
            self.judge(GoalQuery { achieved_goal, desired_goal: &goal, info: &[] })?.reward;
        let (truncated, success) = (self.steps == STEPS, Some(reward == 0.0));
        Ok(Step { observation, reward, truncated, success, ..Step::default() })
    }

    fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        Some(self)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    check_env(&mut Arm::default())?;

    let task = Task::new("arm", Arm::default)?;
    let mut config = Config::for_spec(task.spec());
    config.until_success = Some(0.9);
    let mut trainer = Trainer::new(task, config, &Backend::Cpu.device()?)?;
    let evaluation = trainer.train()?;
    println!("{evaluation:?} after {} steps", trainer.steps());
    Ok(())
}
