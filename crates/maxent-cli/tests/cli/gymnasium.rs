//! Tasks as people write them, from `habits.py` and `unseen.py`.

use crate::{
    Desk, TINY,
    signals::{spawn, wait_for},
};

const SMALL: &str = "--hidden 32,32 --batch 64";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("habits.py", include_str!("habits.py"));
    desk
}

fn number(result: &serde_json::Value, key: &str) -> f64 {
    result[key].as_f64().unwrap()
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_task_learns_within_its_first_episode() {
    let result = desk().json(&format!("train gym:habits:Endless-v0 {SMALL} --steps 4000"));
    assert!(
        result["episodes"] == 0 && number(&result, "mean_return") / 20_000.0 > -0.05,
        "{result}"
    );
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn time_limits_are_set_or_supplied() {
    let desk = desk();
    let longer =
        desk.json(&format!("train gym:Pendulum-v1 {TINY} --steps 600 --set time_limit=500"));
    assert_eq!((number(&longer, "mean_length"), number(&longer, "episodes")), (500.0, 1.0));
    assert_eq!(desk.json("eval runs/gym-Pendulum-v1")["mean_length"], 500.0);
    let notes = desk
        .notes(&format!("train gym:habits:Unlimited-v0 {TINY} --steps 10100 --set capacity=500"));
    assert!(notes.contains("cut at 10000 steps"), "{notes}");
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_cost_that_compute_reward_does_not_know_is_learned() {
    let result = desk().json(&format!("train gym:habits:Overflow-v0 {SMALL} --steps 8000"));
    assert!(
        number(&result, "success_rate") >= 0.95 && number(&result, "mean_length") > 14.5,
        "{result}"
    );
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn what_cannot_be_learned_rightly_is_refused_with_the_remedy() {
    let desk = desk();
    for (task, cause) in [
        ("TenfoldFetch", "paid -10 where the rule pays -1"),
        ("Kitchen", "reads `self.tasks_to_complete`"),
        ("Aimless", "train with `--her none`"),
        ("Standardised", "NormalizeObservation scales observations"),
    ] {
        desk.assert_refused(&format!("train gym:habits:{task}-v0 {SMALL} --steps 6000"), cause);
    }
    desk.run(&format!("train gym:habits:Aimless-v0 {TINY} --steps 200 --her none"));
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn odd_tasks_pass_the_audit_and_broken_ones_are_refused() {
    let desk = Desk::new();
    desk.write("unseen.py", include_str!("unseen.py"));
    let train = |task, steps| format!("train gym:unseen:{task}-v0 {TINY} --steps {steps}");
    for task in ["Gantry", "Courier", "Plotter", "Warehouse", "Drone", "Shower", "Tanks", "Puck"] {
        assert!(!desk.notes(&train(task, 1500)).contains("did not repeat"), "{task}");
    }
    desk.assert_refused(&train("Ferry", 9000), "`step` probably forgets to update it");
    desk.assert_refused(&train("Kiln", 1500), "something outlives `reset`");
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn one_seed_gives_one_task_and_one_result() {
    let desk = desk();
    let results = ["one", "other"].map(|out| {
        desk.json(&format!("train gym:habits:Plumbed-v0 {TINY} --steps 200 --out {out}"))
    });
    desk.assert_same_run("one", "other");
    let later = desk.json("eval one");
    assert_eq!(
        (&later["mean_return"], &later["same_task"]),
        (&results[0]["mean_return"], &true.into())
    );
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_later_evaluation_says_when_it_lacks_the_state_of_training() {
    let desk = desk();
    let result = desk.json(&format!("train gym:habits:Ageing-v0 {TINY} --steps 400 --out run"));
    assert_eq!(result["mean_return"], 15.0 * 20.0);
    assert!(desk.notes("eval run").contains("does not behave as it did in training"));
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_task_with_one_instance_takes_every_command() {
    let desk = desk();
    desk.run("check gym:habits:Exclusive-v0");
    let result = desk.json(&format!(
        "train gym:habits:Exclusive-v0 {TINY} --steps 200 --set eval.every=70 --out run"
    ));
    assert_eq!(desk.json("eval run")["mean_return"], result["mean_return"]);
    assert!(!desk.notes("resume run --steps 300").contains("not exact"));
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_policy_that_needs_its_randomness_is_pointed_out() {
    let desk = desk();
    assert!(
        desk.notes(&format!("train gym:habits:Door-v0 {SMALL} --steps 5000 --out run"))
            .contains("--stochastic")
    );
    assert!(desk.notes("eval run").contains("--stochastic"));
    assert_eq!(desk.json("eval run --episodes 20")["success_rate"], 0.0);
    assert!(number(&desk.json("eval run --episodes 20 --stochastic"), "success_rate") >= 0.9);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_run_whose_task_fails_now_and_then_gets_to_its_end() {
    let desk = desk();
    desk.assert_refused(
        &format!("train gym:habits:Leaky-v0 {TINY} --steps 900 --out run"),
        "`maxent resume run` goes on",
    );
    assert!((0..15).any(|_| desk.command("resume run").output().unwrap().status.success()));
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_run_that_diverged_goes_on_with_other_settings() {
    let desk = desk();
    let train = format!("train gym:habits:Brittle-v0 {TINY} --steps 300 --lr 1 --out run");
    desk.assert_refused(&train, "maxent resume run --set lr=1e-1");
    assert_eq!(desk.json("resume run --set lr=1e-4")["steps"], 300);
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn a_slow_step_meets_its_timeout_or_a_signal_and_the_run_is_saved() {
    let desk = desk();
    let train = format!("train gym:habits:Stalls-v0 {TINY}");
    let running = spawn(&desk, &format!("{train} --out signalled"));
    wait_for(&desk, "stalled");
    running.terminate();
    desk.assert_refused(&format!("{train} --out timed --step-timeout 1"), "raise `--step-timeout`");
    for run in ["signalled", "timed"] {
        assert_eq!(
            maxent::Checkpoint::open(desk.path(run).join("checkpoint.maxent")).unwrap().steps(),
            39
        );
    }
}

#[test]
#[ignore = "needs Python with Gymnasium-Robotics"]
fn an_export_takes_fields_by_name_and_gives_what_step_takes() {
    // Plays the policy's own episode. Each task asserts that its space holds the action.
    const PLAY: &str = "
import sys, gymnasium, habits, numpy, onnx, onnxruntime
onnx.checker.check_model('named.onnx', full_check=True)
named, flat = map(onnxruntime.InferenceSession, ['named.onnx', 'flat.onnx'])
env, total = gymnasium.make(sys.argv[1], disable_env_checker=True), 0
for seed in range(50):
    seen, _ = env.reset(seed=seed)
    for _ in range(15):
        kinds = {key: numpy.int64 if key in ('side', 'dials') else numpy.float32 for key in seen}
        feed = {key: numpy.array([seen[key]], kinds[key]) for key in seen}
        feed['observation.action'] = feed.pop('action')
        [[action]] = named.run(['action'], feed)
        row = gymnasium.spaces.flatten(env.observation_space, seen).astype(numpy.float32)
        assert numpy.array_equal(flat.run(['action'], {'observation': row[None]})[0][0], action)
        seen, reward, *_ = env.step(action)
        total += reward / 50
print(total)";
    for task in ["Lever", "Notches"] {
        let desk = desk();
        desk.write("gauges", "side level dials action");
        let result =
            desk.json(&format!("train gym:habits:{task}-v0 {SMALL} --steps 3000 --out run"));
        desk.run("export run --onnx named.onnx --named-inputs");
        assert!(
            desk.notes("export run --onnx flat.onnx").contains("side 0..3 (one-hot), level 3..4")
        );
        let total = desk.python(PLAY, &format!("{task}-v0"));
        assert!(total.parse::<f64>().unwrap() > -3.0, "{total}");

        desk.write("gauges", "action dials level side");
        assert_eq!(desk.json("eval run")["mean_return"], result["mean_return"]);
        desk.write("gauges", "side Level dials action");
        for command in ["eval run", "resume run --steps 3100"] {
            desk.assert_refused(command, "no field `level`");
        }
    }
}
