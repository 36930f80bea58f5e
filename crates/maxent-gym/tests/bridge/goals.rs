use maxent_core::{Action, Env, GoalOutcome, GoalQuery, GoalRule, Rng, Step, check_env};

use crate::{assert_fails, query, random_steps, relabelled, spawn, started, user_id};

fn has_bumped(query: &GoalQuery) -> bool {
    String::from_utf8_lossy(query.info).contains(r#""bump":true"#)
}

/// The reward of `Single` and its likes.
fn true_reward(query: &GoalQuery) -> f32 {
    let [x, y] = [0, 1].map(|axis| query.achieved_goal[axis] - query.desired_goal[axis]);
    -f32::from(x.hypot(y) > 0.5) - 0.5 * f32::from(has_bumped(query))
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn rewards_are_right_however_the_function_treats_batches() {
    for class in ["Single", "BatchOnly", "WantsList", "ForgetsInfo", "WrongWhenLarge"] {
        let (mut env, mut rng) = (started(class), Rng::new(0));
        let steps = random_steps(&mut env, 200);
        let smooth: Vec<Step> =
            steps.iter().filter(|step| !has_bumped(&query(step, &[]))).cloned().collect();
        assert!(smooth.len() < steps.len());
        // The first batches are small and have no bumps, so they would pass a plain comparison.
        for (steps, size) in [(&smooth, 40), (&steps, 40), (&steps, 100), (&steps, 2), (&steps, 1)]
        {
            for _ in 0..6 {
                let queries = relabelled(steps, size, &mut rng);
                let outcomes = env.judge_all(&queries).unwrap();
                let rewards: Vec<_> = outcomes.iter().map(|outcome| outcome.reward).collect();
                assert_eq!(rewards, queries.iter().map(true_reward).collect::<Vec<_>>(), "{class}");
            }
        }
    }
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_sound_function_comes_to_be_called_on_whole_batches() {
    let (mut env, mut rng) = (started("WantsList"), Rng::new(0));
    let steps = random_steps(&mut env, 100);
    let calls_so_far = [(); 6].map(|()| {
        env.judge_all(&relabelled(&steps, 200, &mut rng)).unwrap();
        env.reset(0).unwrap().state[0]
    });
    // One call for the batch, and one to audit a row of it.
    assert_eq!(calls_so_far[5] - calls_so_far[4], 2.0);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn only_compute_terminated_says_that_a_goal_ends_an_episode() {
    for class in ["EndsOnSuccess", "SaysWhenItEnds"] {
        let success = started(class).step(Action::Continuous(&[1.0, 0.0])).unwrap();
        let crash = started(class).step(Action::Continuous(&[0.0, -1.0])).unwrap();
        assert!(success.terminated && crash.terminated);
        assert_eq!(started(class).knows_terminations(), class == "SaysWhenItEnds");
        // A worker that saw neither step judges them, as after a resume.
        let queries = [
            query(&success, &[1.2, 0.0]),
            query(&success, &[3.0, 0.0]),
            query(&crash, &[1.0, 0.0]),
        ];
        let expected = [(0.0, class == "SaysWhenItEnds"), (-1.0, false), (-1.0, false)]
            .map(|(reward, terminated)| GoalOutcome { reward, terminated });
        assert_eq!(spawn(&user_id(class)).judge_all(&queries).unwrap(), expected, "{class}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn users_goal_tasks_pass_the_checker() {
    for class in ["Single", "BatchOnly", "EndsOnSuccess", "SaysWhenItEnds", "Bits"] {
        assert_eq!(check_env(&mut started(class)), Ok(()), "{class}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn discrete_goals_reach_the_function_as_numbers_in_their_order() {
    let (second, third) = (&[0.0, 1.0, 0.0][..], &[0.0, 0.0, 1.0][..]);
    let mut env = spawn(&user_id("Floors"));
    for (achieved_goal, desired_goal, reward) in [(third, second, 3.0), (second, third, -1.0)] {
        let outcome = env.judge(GoalQuery { achieved_goal, desired_goal, info: &[] });
        assert_eq!(outcome.unwrap().reward, reward);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn infos_keep_their_types_and_say_what_they_could_not_keep() {
    let mut env = started("RichInfo");
    let step = env.step(Action::Continuous(&[0.0, 0.0])).unwrap();
    assert!(step.info.len() < 300, "{}", step.info.len());
    assert_eq!(env.judge(query(&step, &[1.0, 0.0])).unwrap().reward, 0.0);
    assert_fails(env.judge(query(&step, &[6.0, 0.0])), &["type Colour from `info`"]);
    assert_fails(env.judge(query(&step, &[-1.0, 0.0])), &["compute_reward gave NaN"]);
    assert_fails(env.judge(query(&step, &[1.0])), &["goals of 2 numbers, got 1"]);
}
