//! Chance rarely solves the goal tasks, and a scripted controller does.

use maxent_core::{Action, Observation, Rng, Step};
use maxent_envs::{MultiGoal, make};

type Pair = [f32; 2];

struct Rollout {
    first: Observation,
    steps: Vec<Step>,
}

impl Rollout {
    fn ends_solved(&self) -> bool {
        self.steps.last().unwrap().success.unwrap()
    }

    fn was_ever_solved(&self) -> bool {
        self.steps.iter().any(|step| step.success.unwrap())
    }
}

fn play(task: &str, episodes: u64, mut policy: impl FnMut(&Observation) -> Pair) -> Vec<Rollout> {
    let mut env = make(task).unwrap();
    (0..episodes)
        .map(|seed| {
            let first = env.reset(seed).unwrap();
            let mut steps: Vec<Step> = Vec::new();
            while !steps.last().is_some_and(Step::ends_episode) {
                let action = policy(steps.last().map_or(&first, |step| &step.observation));
                steps.push(env.step(Action::Continuous(&action)).unwrap());
            }
            Rollout { first, steps }
        })
        .collect()
}

fn random() -> impl FnMut(&Observation) -> Pair {
    let mut rng = Rng::stream(0, maxent_core::Stream::Exploration, 0);
    move |_| [(); 2].map(|()| rng.between(-1.0, 1.0) as f32)
}

fn share(rollouts: &[Rollout], holds: impl Fn(&Rollout) -> bool) -> f64 {
    rollouts.iter().filter(|one| holds(one)).count() as f64 / rollouts.len() as f64
}

fn minus(to: &[f32], from: &[f32]) -> Pair {
    [to[0] - from[0], to[1] - from[1]]
}

fn length([x, y]: Pair) -> f32 {
    x.hypot(y)
}

fn times(pair: Pair, factor: f32) -> Pair {
    pair.map(|value| value * factor)
}

/// The action that moves the pusher by `offset`, or as far as it can that way.
fn move_by(offset: Pair) -> Pair {
    times(offset, 1.0 / length(offset).max(0.065))
}

/// Circles the object until it is on the side away from the goal; `None` once it is there.
fn get_behind(seen: &Observation, slack: f32) -> Option<Pair> {
    let bearing = |[x, y]: Pair| y.atan2(x);
    let now = bearing(minus(&seen.state, &seen.achieved_goal));
    let turn = bearing(minus(&seen.achieved_goal, &seen.desired_goal)) - now;
    let turn = turn.sin().atan2(turn.cos());
    let (sin, cos) = (now + turn.clamp(-0.4, 0.4)).sin_cos();
    let target = [seen.achieved_goal[0] + 0.23 * cos, seen.achieved_goal[1] + 0.23 * sin];
    (turn.abs() > slack).then(|| move_by(minus(&target, &seen.state)))
}

#[test]
fn a_random_pusher_seldom_touches_the_object_and_hardly_ever_succeeds() {
    let rollouts = play("push", 4000, random());
    let moved = share(&rollouts, |one| {
        one.steps.last().unwrap().observation.achieved_goal != one.first.achieved_goal
    });
    assert!((0.10..0.17).contains(&moved), "{moved}");
    assert!(share(&rollouts, Rollout::was_ever_solved) < 0.02);
}

#[test]
fn chance_seldom_solves_slide_or_the_maze() {
    for task in ["slide", "point-maze"] {
        assert!(share(&play(task, 2000, random()), Rollout::ends_solved) < 0.1, "{task}");
    }
}

#[test]
fn standing_still_solves_nothing() {
    for task in ["push", "slide", "point-maze"] {
        assert_eq!(share(&play(task, 500, |_| [0.0; 2]), Rollout::was_ever_solved), 0.0, "{task}");
    }
}

#[test]
fn a_script_solves_push() {
    let rollouts = play("push", 500, |seen| {
        let to_goal = minus(&seen.desired_goal, &seen.achieved_goal);
        if length(to_goal) < 0.06 {
            return [0.0; 2];
        }
        get_behind(seen, 0.5).unwrap_or(move_by(times(to_goal, 0.5)))
    });
    assert!(share(&rollouts, Rollout::ends_solved) > 0.95);
}

#[test]
fn a_script_solves_slide() {
    let rollouts = play("slide", 500, |seen| {
        let to_goal = minus(&seen.desired_goal, &seen.achieved_goal);
        // Under a friction f, a puck of speed v glides v² / 2f.
        let speed = (2.0 * 0.002 * length(to_goal)).sqrt();
        get_behind(seen, 0.2).unwrap_or(times(to_goal, speed / 0.065 / length(to_goal)))
    });
    assert!(share(&rollouts, Rollout::ends_solved) > 0.8);
}

#[test]
fn the_maze_is_solved_by_going_round_the_wall_and_not_through_it() {
    let straight = |seen: &Observation| times(minus(&seen.desired_goal, &seen.state), 1.0 / 0.15);
    let around = |seen: &Observation| match (&seen.state[..], seen.desired_goal[1] > -0.25) {
        (&[x, y], true) if y < 0.0 && x < 0.4 => [1.0, 0.0],
        (&[_, y], true) if y < seen.desired_goal[1].min(0.3) - 0.01 => [0.0, 1.0],
        _ => straight(seen),
    };
    assert!(share(&play("point-maze", 500, around), Rollout::ends_solved) > 0.95);
    for one in play("point-maze", 500, straight) {
        let behind_wall = one.first.desired_goal[0] < 0.3 && one.first.desired_goal[1] > 0.0;
        assert!(!(behind_wall && one.was_ever_solved()), "{:?}", one.first);
    }
}

#[test]
fn ramming_the_object_into_walls_keeps_both_on_the_table_and_apart() {
    for task in ["push", "slide"] {
        let rollouts = play(task, 300, |seen| times(minus(&seen.achieved_goal, &seen.state), 20.0));
        let mut farthest = 0.0_f32;
        for step in rollouts.iter().flat_map(|one| &one.steps) {
            let state = &step.observation.state;
            assert!(length([state[4], state[5]]) > 0.19, "{task}: {state:?}");
            assert!(state[0].abs().max(state[1].abs()) <= 0.92, "{task}: {state:?}");
            farthest = farthest.max(state[2].abs()).max(state[3].abs());
        }
        assert_eq!(farthest, 0.88, "{task}");
    }
}

#[test]
fn the_four_goals_pay_the_same() {
    for (goal, direction) in [[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]].iter().enumerate() {
        let rollouts = play("multi-goal", 200, |_| times(*direction, 0.9));
        let steps = || rollouts.iter().flat_map(|one| &one.steps);
        for step in steps() {
            let reached = MultiGoal::goal_at(&step.observation.state);
            assert_eq!(reached, step.terminated.then_some(goal));
        }
        // Five moves at 24.3 each, distances 4.1, 3.2, 2.3, 1.4 and 0.5, and the bonus.
        let mean_return = steps().map(|step| step.reward).sum::<f32>() / 200.0;
        assert!((mean_return + 146.05).abs() < 0.7, "{mean_return}");
    }
}
