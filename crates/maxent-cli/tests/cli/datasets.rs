//! Recording Minari datasets, and learning from them.

use std::fs;

use maxent::{Lab, Request};

use crate::{Desk, TINY};

/// Collects three random episodes of Pendulum as `data/NAME-v0`, after `spoil` has seen each step.
fn collect(desk: &Desk, name: &str, format: &str, spoil: &str) {
    let script = format!(
        "
import os, sys, warnings, gymnasium, minari
os.environ['MINARI_DATASETS_PATH'] = os.path.abspath('data')
warnings.simplefilter('ignore')
class Spoil(minari.StepDataCallback):
    def __call__(self, *args, **kwargs):
        step = super().__call__(*args, **kwargs)
        if step['action'] is not None:
            {spoil}
        return step
env = minari.DataCollector(gymnasium.make('Pendulum-v1'), Spoil, data_format='{format}')
for seed in range(3):
    env.reset(seed=seed)
    while not env.step(env.action_space.sample())[3]: pass
env.create_dataset(sys.argv[1] + '-v0')"
    );
    desk.python(&script, name);
}

#[test]
#[ignore = "needs Python with Minari"]
fn datasets_of_minaris_collector_train_by_directory_or_id_and_resume_without_them() {
    for format in ["hdf5", "arrow"] {
        let (desk, train) = (Desk::new(), format!("train gym:Pendulum-v1 {TINY} --demos"));
        collect(&desk, "swings", format, "pass");
        desk.run(&format!("{train} data/swings-v0 --steps 300 --out whole"));
        let mut by_id = desk.command(&format!("{train} swings-v0 --steps 300 --out by-id"));
        assert!(by_id.env("MINARI_DATASETS_PATH", "data").output().unwrap().status.success());
        desk.assert_same_run("whole", "by-id");

        fs::remove_dir_all(desk.path("data")).unwrap();
        let lab = Lab::default();
        let mut run =
            lab.resume(desk.path("whole"), &Request::default().set("steps", 400)).unwrap();
        let kept = run.trainer().replay().demonstrations().iter().map(|episode| episode.len());
        assert_eq!(Vec::from_iter(kept), [200; 3]);
        run.train().unwrap();
    }
}

#[test]
#[ignore = "needs Python with Minari"]
fn a_dataset_that_does_not_suit_is_refused_before_anything_is_written() {
    let desk = Desk::new();
    let refuses = |task: &str, name: &str, cause: &str| {
        desk.assert_refused(&format!("train {task} --demos data/{name}-v0 --out run"), cause);
        assert!(!desk.path("run").exists());
    };
    collect(&desk, "nan", "hdf5", "step['reward'] = float('nan')");
    refuses("pendulum", "nan", "NaN");
    refuses("gym:MountainCarContinuous-v0", "nan", "its observations are Box(");
    refuses("pendulum --set capacity=500", "nan", "600 steps");
    collect(&desk, "wild", "arrow", "step['action'] = step['action'] + 4.1");
    refuses(
        "gym:Pendulum-v1",
        "wild",
        "demonstration 0 does not suit the task: at step 0, the action",
    );
    fs::remove_file(desk.path("data/nan-v0/data/main_data.hdf5")).unwrap();
    refuses("pendulum", "nan", "No data found");
    fs::remove_file(desk.path("data/wild-v0/data/metadata.json")).unwrap();
    refuses("pendulum", "wild", "metadata.json");
    refuses("pendulum", "absent", "it is no directory");
}

#[test]
#[ignore = "needs Python with Minari"]
fn recorded_episodes_are_the_evaluations_load_in_minari_and_train_again() {
    const MEAN_RETURN: &str = "
import minari, sys
dataset = minari.MinariDataset(sys.argv[1])
print(sum(episode.rewards.sum() for episode in dataset) / dataset.total_episodes)";
    for task in [
        "push",
        "cartpole",
        "gym:Blackjack-v1",
        "gym:shapes:Panel-v0",
        "gym:shapes:Sticks-v0",
        "gym:shapes:Closing-v0",
        "gym:unseen:Courier-v0",
        "gym:unseen:Warehouse-v0",
    ] {
        let (desk, train) = (Desk::new(), format!("train {task} {TINY} --steps 100"));
        desk.write("shapes.py", include_str!("shapes.py"));
        desk.write("unseen.py", include_str!("unseen.py"));
        desk.run(&format!("{train} --out first"));
        let result = desk.json("eval first --episodes 3 --record shown");
        let recorded: f64 = desk.python(MEAN_RETURN, "shown/data").parse().unwrap();
        assert!((recorded - result["mean_return"].as_f64().unwrap()).abs() < 1e-4, "{task}");
        desk.assert_refused("eval first --record shown", "shown exists");
        desk.run(&format!("{train} --demos shown --out second"));
        assert!(desk.read("first/policy.safetensors") != desk.read("second/policy.safetensors"));
    }
}
