//! The commands that look at a task or a run without training.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use maxent::{
    Adapter, Backend, Checkpoint, GYM_PREFIX, Policy, Task, check_env, envs,
    nets::OnnxOptions,
    train::{Evaluator, Warning},
};
use maxent_report::read_rows;

use crate::{
    args::{EvalArgs, ExportArgs, SettingsArgs},
    machine::Machine,
    output::{check_kind, method, note, number, print, quoted, score},
    run::{CHECKPOINT_FILE, CONFIG_FILE, POLICY_FILE},
    settings::{Settings, SettingsFile},
};

pub fn eval(args: EvalArgs, machine: &Machine) -> Result<()> {
    let (policy, dir) = load_policy(&args.dir)?;
    let (mut task, Settings { mut config, .. }) = task_of_run(&dir, machine)?;
    task.conform_to(policy.spec(), policy.layout())?;
    config.eval.episodes = args.episodes.unwrap_or(config.eval.episodes);
    config.eval.stochastic |= args.stochastic;
    let seed = args.seed.or(policy.origin().map(|origin| origin.evaluation_seed));
    let mut evaluator =
        Evaluator::new(&mut task, &config.eval, config.time_limit, seed.unwrap_or(config.seed))?;

    let same_task = evaluator.repeats_training_of(&policy)? && task.objection().is_none();
    if !same_task {
        note(
            "note: this fresh copy of the task does not behave as it did in training, so the result \
             may differ from the run's own. State such as a curriculum's level or a wrapper's \
             statistics cannot be restored; a change to the task, a task that ignores its seed or \
             another machine's rounding would also show so",
        );
    }
    let evaluation = evaluator.evaluate(&policy)?;
    let training = read_rows(&dir).unwrap_or_default().pop().unwrap_or_default();
    if same_task
        && task.spec().max_steps == policy.spec().max_steps
        && training.updates > 0
        && let Some(train_return) = training.train_return
        && evaluation.falls_short_of(train_return, training.train_success_rate)
    {
        note(format_args!("note: {}", Warning::SamplingDoesBetter));
    }
    if args.json {
        let mut result = serde_json::to_value(&evaluation)?;
        result["same_task"] = same_task.into();
        return print(result);
    }
    let spread = number(evaluation.std_return);
    print(format_args!("{} ± {spread} over {}", score(&evaluation), method(&evaluation)))
}

fn task_of_run(dir: &Path, machine: &Machine) -> Result<(Task, Settings)> {
    if dir.join(CONFIG_FILE).exists() {
        return SettingsFile::read(&dir.join(CONFIG_FILE))?.start(machine, |_| Ok(()));
    }
    ensure!(
        dir.join(CHECKPOINT_FILE).exists(),
        "the policy's task is unknown: put its run's {CONFIG_FILE} beside it"
    );
    let settings = Settings::of_checkpoint(&Checkpoint::open(dir.join(CHECKPOINT_FILE))?);
    Ok((machine.task(&settings.task)?, settings))
}

pub fn export(args: ExportArgs) -> Result<()> {
    check_kind(&args.onnx, "onnx")?;
    let (policy, dir) = load_policy(&args.dir)?;
    let mut options = OnnxOptions::default();
    (options.named_inputs, options.stochastic) = (args.named_inputs, args.stochastic);
    policy.export_onnx_with(&args.onnx, options)?;

    let layout = policy.layout_or_unnamed();
    let inputs = if args.named_inputs {
        layout.fields.iter().map(|field| format!("`{}`", field.name)).collect::<Vec<_>>().join(", ")
    } else {
        format!("`observation` [batch, {}], whose columns are {layout},", policy.spec().input_dim())
    };
    note(format_args!("Wrote {}: {inputs} in, and `action` out", args.onnx.display()));
    if policy.origin().is_none() {
        note(format_args!(
            "note: this policy has format 1, which knows neither the names of a Gymnasium task's \
             fields nor the form of its actions; `maxent resume {}` saves it with them",
            quoted(&dir)
        ));
    }
    Ok(())
}

/// The policy at `path`, which is its file or its run's directory, and that directory.
fn load_policy(path: &Path) -> Result<(Policy, PathBuf)> {
    let (file, dir) = match path.parent() {
        Some(dir) if path.is_file() => {
            (path.into(), if dir.as_os_str().is_empty() { ".".as_ref() } else { dir })
        }
        _ => (path.join(POLICY_FILE), path),
    };
    if !file.exists() && dir.join(CHECKPOINT_FILE).exists() {
        bail!("{} is missing; `maxent resume {}` writes it again", file.display(), quoted(dir));
    }
    Ok((Policy::load(file, &Backend::Cpu.device()?)?, dir.into()))
}

pub fn check(name: &str, machine: &Machine) -> Result<()> {
    check_env(&mut *machine.task(name)?.envs(1)?[0])?;
    print(format_args!("{name}: no mistakes found"))
}

pub fn adapters() -> Result<()> {
    let adapters = Adapter::all()?;
    ensure!(
        !adapters.is_empty(),
        "no GPU was found; install its Vulkan driver, or use --device cpu"
    );
    (0..).zip(adapters).try_for_each(|(number, adapter)| print(format_args!("{number}: {adapter}")))
}

pub fn tasks() -> Result<()> {
    print("Built in:")?;
    for name in envs::NAMES {
        print(format_args!("  {name:<14}{}", envs::summary(name).unwrap_or_default()))?;
    }
    print("\nAny Gymnasium task runs as gym:ID or gym:module:ID. These have presets:")?;
    let mut gym = maxent::preset_names().filter(|name| name.starts_with(GYM_PREFIX));
    gym.try_for_each(|name| print(format_args!("  {name}")))
}

pub fn preset(args: SettingsArgs, machine: &Machine) -> Result<()> {
    print(Settings::resolve(&args, machine)?.1.to_toml().trim_end())
}
