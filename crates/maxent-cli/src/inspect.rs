//! The commands that look at a task or a run without training.

use std::path::Path;

use anyhow::Result;
use maxent::{Backend, GYM_PREFIX, Policy, check_env, envs, train::Evaluator};

use crate::{
    args::{EvalArgs, ExportArgs, SettingsArgs},
    output::{check_kind, note, print, score},
    run::{CONFIG_FILE, POLICY_FILE},
    settings::Settings,
};

pub fn eval(args: EvalArgs) -> Result<()> {
    let policy = load_policy(&args.dir)?;
    let (mut task, Settings { mut config, .. }) = Settings::load(&args.dir.join(CONFIG_FILE))?;
    config.eval.episodes = args.episodes.unwrap_or(config.eval.episodes);
    let seed = args.seed.unwrap_or(config.seed);
    let evaluation =
        Evaluator::new(&mut task, &config.eval, config.time_limit, seed)?.evaluate(&policy)?;
    if args.json {
        return print(serde_json::to_string(&evaluation)?);
    }
    let (spread, episodes) = (evaluation.std_return, evaluation.episodes);
    print(format_args!("{} ± {spread:.1} over {episodes} episodes", score(&evaluation)))
}

pub fn export(args: ExportArgs) -> Result<()> {
    check_kind(&args.onnx, "onnx")?;
    let policy = load_policy(&args.dir)?;
    policy.export_onnx(&args.onnx)?;
    let (path, inputs) = (args.onnx.display(), policy.spec().input_dim());
    note(format_args!("Wrote {path}: `observation` [batch, {inputs}] in, `action` out"));
    Ok(())
}

fn load_policy(dir: &Path) -> Result<Policy> {
    Ok(Policy::load(dir.join(POLICY_FILE), &Backend::Cpu.device()?)?)
}

pub fn check(name: &str) -> Result<()> {
    check_env(&mut *maxent::task(name)?.envs(1)?[0])?;
    print(format_args!("{name}: no mistakes found"))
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

pub fn preset(args: SettingsArgs) -> Result<()> {
    print(Settings::resolve(&args)?.1.to_toml().trim_end())
}
