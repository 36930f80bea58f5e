use maxent_core::{ActionSpace, Env, EnvSpec, GoalRule, Rng, check_env};

use crate::{query, random_steps, relabelled, spawn};

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn fetch_reach_needs_no_module_and_stores_no_info() {
    let mut env = spawn("FetchReach-v4");
    let actions = ActionSpace::unit_box(4);
    assert_eq!(env.spec(), EnvSpec { state_dim: 10, goal_dim: 3, actions, max_steps: Some(50) });
    assert_eq!(check_env(&mut env), Ok(()));
    for step in random_steps(&mut env, 50) {
        assert_eq!((step.success, step.info.len()), (Some(step.reward == 0.0), 0));
    }
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn point_maze_pays_one_at_a_goal_and_goes_on() {
    let mut env = spawn("PointMaze_UMaze-v3");
    assert_eq!(check_env(&mut env), Ok(()));
    let step = &random_steps(&mut env, 1)[0];
    assert_eq!((step.reward, step.success), (0.0, Some(false)));
    let outcome = env.judge(query(step, &step.observation.achieved_goal)).unwrap();
    assert_eq!((outcome.reward, outcome.terminated), (1.0, false));
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn the_pens_faulty_batched_reward_is_never_used() {
    for id in ["HandManipulatePenRotate-v1", "HandManipulatePenFull-v1"] {
        let (mut env, mut rng) = (spawn(id), Rng::new(0));
        let steps = random_steps(&mut env, 30);
        for round in 0..12 {
            let mut queries = relabelled(&steps, 16, &mut rng);
            // Given a batch, the task sets row 2's rotation to its goal's. Hide that at first.
            if round < 6 {
                queries = queries
                    .iter()
                    .map(|_| query(&steps[0], &steps[0].observation.achieved_goal))
                    .collect();
            }
            let singly: Vec<_> = queries.iter().map(|query| env.judge(*query).unwrap()).collect();
            assert_eq!(env.judge_all(&queries).unwrap(), singly, "{id}");
        }
    }
}
