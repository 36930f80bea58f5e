use maxent_core::{Env, EnvError, nearest_name};

use crate::{
    BitFlip, CartPole, Labyrinth, MountainCar, MultiGoal, Pendulum, PointMaze, Push, Slide,
};

/// The names that [`make`] knows. It also takes `bit-flip-N` for `N` bits.
pub const NAMES: &[&str] = &{
    let mut names = [""; TASKS.len()];
    let mut index = 0;
    while index < TASKS.len() {
        names[index] = TASKS[index].name;
        index += 1;
    }
    names
};

struct Task {
    name: &'static str,
    summary: &'static str,
    make: fn() -> Box<dyn Env>,
}

const TASKS: &[Task] = &[
    task::<Push>("push", "Push a disc to a goal; sparse reward"),
    task::<Slide>("slide", "Strike a puck so that it stops at a goal out of reach; sparse reward"),
    task::<PointMaze>("point-maze", "Steer a point round a wall to a goal; sparse reward"),
    task::<Labyrinth>("labyrinth", "Cross a maze to a goal that chance never finds; sparse reward"),
    task::<BitFlip>(
        "bit-flip",
        "Flip 20 bits to match a pattern (bit-flip-N for N); sparse reward",
    ),
    task::<Pendulum>("pendulum", "Swing a pendulum up and hold it (Pendulum-v1)"),
    task::<CartPole>("cartpole", "Balance a pole on a cart with two actions (CartPole-v1)"),
    task::<MountainCar>("mountain-car", "Rock a weak car up a hill (MountainCarContinuous-v0)"),
    task::<MultiGoal>("multi-goal", "Move a point to any of four equal goals; dense reward"),
];

const fn task<E: Env + Default + 'static>(name: &'static str, summary: &'static str) -> Task {
    Task { name, summary, make: || Box::new(E::default()) }
}

/// The task with this name. The error for an unknown name suggests the nearest one.
pub fn make(name: &str) -> Result<Box<dyn Env>, EnvError> {
    if let Some(bits) = bit_count(name) {
        return Ok(Box::new(BitFlip::new(bits)?));
    }
    find(name).map(|task| (task.make)()).ok_or_else(|| {
        let suggestion = nearest_name(name, NAMES.iter().copied())
            .map_or(".".into(), |nearest| format!("; did you mean `{nearest}`?"));
        EnvError::new(format!(
            "there is no built-in task `{name}`{suggestion} The built-in tasks are {}",
            NAMES.join(", ")
        ))
    })
}

/// One line on what the task asks for, or `None` for an unknown name.
pub fn summary(name: &str) -> Option<&'static str> {
    let name = if bit_count(name).is_some() { "bit-flip" } else { name };
    find(name).map(|task| task.summary)
}

fn find(name: &str) -> Option<&'static Task> {
    TASKS.iter().find(|task| task.name == name)
}

fn bit_count(name: &str) -> Option<usize> {
    name.strip_prefix("bit-flip-")?.parse().ok()
}
