use maxent_gym::{GymConfig, Outcome, transition_table};

use crate::{assert_fails, user_id};

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn toy_text_tasks_give_their_tables() {
    let table = |id| transition_table(id, &GymConfig::default());
    let lake = table("FrozenLake-v1").unwrap();
    assert_eq!((lake.outcomes.len(), lake.outcomes[0].len(), lake.grid), (16, 4, Some((4, 4))));
    assert_eq!(lake.initial.unwrap()[..2], [1.0, 0.0]);
    let into_goal =
        Outcome { probability: 1.0 / 3.0, next_state: 15, reward: 1.0, terminated: true };
    assert_eq!(lake.outcomes[14][2][1], into_goal);

    assert_eq!(table("CliffWalking-v1").unwrap().grid, Some((4, 12)));
    let taxi = table("Taxi-v4").unwrap();
    assert_eq!((taxi.outcomes.len(), taxi.grid), (500, None));
    assert_fails(table("CartPole-v1"), &["no transition table"]);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_table_that_real_steps_contradict_is_refused() {
    let table = |name| transition_table(&user_id(name), &GymConfig::default());
    assert_fails(table("PaidLake"), &["contradict its table", "reward -0.1"]);
    for name in ["StickyLake", "FickleTaxi"] {
        assert_fails(table(name), &["contradict its table", "solve a JSON file"]);
    }
    assert_eq!(table("WatchedLake").unwrap().outcomes.len(), 64);
}
