//! The days after the first run: vary the task, keep the best, fine-tune, watch and deploy.

use std::{fs, process::Command};

use serde_json::Value;

use crate::{Desk, TINY, text};

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("shapes.py", include_str!("shapes.py"));
    desk
}

fn mean_return(result: &Value) -> f64 {
    result["mean_return"].as_f64().unwrap()
}

/// The codec and the number of frames.
fn probe(desk: &Desk, video: &str) -> String {
    let asked = "-v error -count_frames -show_entries stream=codec_name,nb_read_frames -of csv=p=0";
    let output = Command::new("ffprobe").args(asked.split(' ')).arg(desk.path(video)).output();
    text(&output.unwrap().stdout).trim().into()
}

#[test]
#[ignore = "needs Python with Gymnasium and ONNX Runtime, and ffmpeg"]
fn a_week_with_a_pendulum() {
    const PLAY: &str = "
import gymnasium, onnxruntime
model, env, total = onnxruntime.InferenceSession('heavy.onnx'), gymnasium.make('Pendulum-v1', g=14), 0
for seed in range(20):
    seen, _ = env.reset(seed=seed)
    for _ in range(200):
        seen, reward, *_ = env.step(model.run(['action'], {'observation': seen[None]})[0][0])
        total += reward / 20
print(total)";
    let (desk, often) = (desk(), "--set eval.every=1000");
    let light = desk.json(&format!(
        "train gym:Pendulum-v1 --set env.kwargs.g=3 --until-return -200 {often} --out light"
    ));
    assert!(mean_return(&light) >= -200.0 && light["steps"].as_u64() < Some(15_000), "{light}");
    assert_eq!(desk.json("eval light")["mean_return"], light["mean_return"]);
    let moved = desk.json("eval light --best --set env.kwargs.g=14");
    assert!(mean_return(&moved) < -700.0 && moved["same_task"] == false, "{moved}");

    let heavy =
        desk.json("train --from light --set env.kwargs.g=14 --until-return -300 --out heavy");
    assert!(mean_return(&heavy) >= -300.0, "{heavy}");
    desk.run("eval heavy --best --episodes 2 --video heavy.mp4");
    assert_eq!(probe(&desk, "heavy.mp4"), "h264,402");
    assert!(text(&desk.read("heavy/report.html")).contains(r#"src="data:video/mp4;base64,"#));
    desk.run("export heavy --best --onnx heavy.onnx");
    assert!(desk.python(PLAY, "").parse::<f64>().unwrap() > -400.0);
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_built_in_task_is_recorded_in_each_format() {
    let desk = desk();
    desk.run(&format!("train push {TINY} --steps 100 --out run"));
    for (file, found) in [("-a.WEBM", "vp9,102"), ("http:b.gif", "gif,102")] {
        desk.run(&format!("eval run --video={file}"));
        assert_eq!(probe(&desk, file), found);
    }
    desk.run("resume run --steps 150");
    assert!(text(&desk.read("run/report.html")).contains("The policy of step 100 on push"));
    let without = desk.command("eval run --video c.mp4").env("PATH", "").output().unwrap();
    assert!(text(&without.stderr).contains("needs ffmpeg") && !desk.path("c.mp4.tmp").exists());
}

#[test]
#[ignore = "needs Python with Gymnasium and ONNX Runtime"]
fn actions_of_any_shape_are_learned_and_exported() {
    const PLAY: &str = "
import sys, gymnasium, numpy, onnx, onnxruntime, shapes
onnx.checker.check_model('policy.onnx', full_check=True)
model, env = onnxruntime.InferenceSession('policy.onnx'), gymnasium.make(sys.argv[1], disable_env_checker=True)
def fill(space, name):
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: fill(part, f'{name}.{key}') for key, part in space.items()}
    if isinstance(space, gymnasium.spaces.Tuple):
        return tuple(fill(part, f'{name}.{key}') for key, part in enumerate(space))
    return model.run([name], feed)[0][0, ...]
total = 0
for seed in range(50):
    feed = {'observation': env.reset(seed=seed)[0][None]}
    if len(model.get_inputs()) > 1:
        feed['action_mask'] = numpy.float32([env.unwrapped.mask()])
    total += env.step(fill(env.action_space, 'action'))[1] / 50
print(total)";
    for task in ["Panel-v0", "Sticks-v0", "Closing-v0", "Closing-v0 --set env.kwargs.mask=info"] {
        let desk = desk();
        let result = desk.json(&format!(
            "train gym:shapes:{task} --hidden 32 --batch 64 --steps 3000 --out run"
        ));
        assert!(
            mean_return(&result) > -0.5 && result["info"]["error.mean"].as_f64() < Some(0.1),
            "{result}"
        );
        desk.run("export run --onnx policy.onnx --values --distribution");
        assert!(desk.python(PLAY, task.split(' ').next().unwrap()).parse::<f64>().unwrap() > -0.1);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn arguments_and_wrappers_are_read_however_they_are_typed_and_stay_with_the_run() {
    let (desk, train) = (desk(), format!("train gym:shapes:Closing-v0 {TINY} --steps 100"));
    let clean = "[env]\nkwargs = { mask = \"info\" }\nwrappers = [\"TimeAwareObservation\", { name = \"shapes.Bonus\", amount = 10, cap = inf }]\n";
    let saved = "\u{feff}env.kwargs.mask='info' \r\n\r\n\tenv.wrappers = [\r\n\"TimeAwareObservation\",\r\n  {name=\"shapes.Bonus\",cap=+inf,amount=10},\r\n]";
    for (name, file) in [("clean", clean), ("saved", saved)] {
        desk.write("task.toml", file);
        desk.run(&format!("{train} --config task.toml --out {name}"));
    }
    desk.assert_same_run("clean", "saved");
    fs::remove_file(desk.path("saved/config.toml")).unwrap();
    assert!(mean_return(&desk.json("resume saved --steps 150")) > 30.0);
    let unpaid = "env.wrappers=['TimeAwareObservation',{'shapes:Bonus'={amount=10,is_paid=false}}]";
    assert!(mean_return(&desk.json(&format!("eval saved --set {unpaid}"))) <= 0.0);
    let header = text(&desk.read("saved/metrics.csv"));
    assert!(header.contains("eval_info.error.mean") && !header.contains("label"));
    assert!(
        text(&desk.run("preset gym:FrozenLake-v1 --set env.kwargs.is_slippery=False").stdout)
            .contains("is_slippery = false")
    );
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_slip_gets_its_remedy_and_costs_nothing() {
    let desk = desk();
    desk.run(&format!("train gym:shapes:Closing-v0 {TINY} --steps 100 --out run"));
    desk.write("old.mp4", "an earlier video");
    let files = || {
        ["checkpoint.maxent", "config.toml", "report.html", "../old.mp4"]
            .map(|name| desk.read(&format!("run/{name}")))
    };
    let before = files();
    for (words, cause) in [
        ("train gym:Pendulum-v1 --set env.kwargs.gravity=5", "It takes: render_mode, g"),
        ("train gym:Pendulum-v1 --set env.kwarg.g=5", "give `env.kwargs.NAME` a value"),
        ("train pendulum --set env.kwargs.g=5", "those are for `gym:` tasks"),
        ("train gym:Pendulum-v1 --set env.wrappers=ClipActon", "did you mean `ClipAction`?"),
        ("train gym:Pendulum-v1 --set env.wrappers=os.system", "no subclass of gymnasium.Wrapper"),
        ("train gym:Pendulum-v1 --set env.wrappers=absent.Mine", "put it in the working directory"),
        (
            "train gym:Pendulum-v1 --set env.wrappers=shapes.Bonus",
            "which are: amount, is_paid, cap",
        ),
        ("train gym:shapes:Closing-v0 --set env.kwargs.mask=short", "needs 5 booleans"),
        (
            "train gym:shapes:Closing-v0 --set env.kwargs.mask=shut",
            "allow one, such as doing nothing",
        ),
        (
            "train cartpole --from run",
            "its state has 4 numbers, and had 6; undo that change, or train anew",
        ),
        ("train --from run --hidden 32", "cannot change `hidden`"),
        ("train --from run/policy.safetensors", "needs the directory of a run"),
        (
            "resume run --set env.kwargs.mask=info",
            "start a new run there with `maxent train --from",
        ),
        ("eval run --task gym:CartPole-v1", "is not the one that was trained on"),
        ("eval run --set lr=1", "no bearing on an evaluation"),
        ("eval run --video old.mp4", "let its constructor take `render_mode`"),
        ("eval run --video run/config.toml", "must end in .mp4"),
    ] {
        desk.assert_refused(words, cause);
    }
    assert!(files() == before && !desk.path("runs").exists() && !desk.path("old.mp4.tmp").exists());
}

#[test]
#[ignore = "needs Python with Gymnasium and ONNX Runtime, and ffmpeg"]
fn the_commands_of_the_first_page_work() {
    let (desk, page) = (Desk::new(), include_str!("../../../../docs/guide.md"));
    let blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let mut commands = 0;
    for (language, code) in blocks {
        match code.strip_prefix("# ").and_then(|code| code.split_once('\n')) {
            Some((file, _)) if language != "sh" => desk.write(file, code),
            _ if language == "python" => drop(desk.python(code, "")),
            // The tests' own Python stands in for the one that this would download.
            _ if code.contains("maxent setup") => {}
            _ => {
                let output = desk.shell(&format!("set -e\n{code}")).output().unwrap();
                assert!(output.status.success(), "{code}: {}", text(&output.stderr));
                commands += code.lines().count();
            }
        }
    }
    assert!(commands >= 8);
}
