//! The commands that look at a task or a run without training.

use anyhow::{Result, ensure};
use maxent::{
    Adapter, GYM_PREFIX, Lab, Request, check_env, envs,
    nets::OnnxOptions,
    run::{
        self, Report, Trial,
        text::{method, number, score},
    },
};

use crate::{
    args::{EvalArgs, ExportArgs, ReportArgs, SettingsArgs},
    output::{note, print},
    requests::with_changes,
};

pub fn eval(args: EvalArgs, lab: &Lab) -> Result<()> {
    let (path, request) = (args.policy.path()?, args.request()?);
    if let Some(dataset) = &args.record {
        let recorded = lab.record_dataset(&path, &request, dataset)?;
        note(format_args!("Wrote {}: {}", dataset.display(), method(&recorded)));
    }
    if let Some(video) = &args.video {
        let shown = lab.record(&path, &request, video)?;
        note(format_args!("Wrote {}: {}", video.display(), method(&shown)));
    }
    let Trial { evaluation, same_task, .. } = lab.evaluate(path, &request)?;
    if args.json {
        let mut result = serde_json::to_value(&evaluation)?;
        result["same_task"] = same_task.into();
        return print(result);
    }
    let spread = number(evaluation.std_return);
    print(format_args!("{} ± {spread} over {}", score(&evaluation), method(&evaluation)))
}

pub fn export(args: ExportArgs, lab: &Lab) -> Result<()> {
    let mut options = OnnxOptions::default();
    (options.named_inputs, options.stochastic) = (args.named_inputs, args.stochastic);
    (options.distribution, options.values) = (args.distribution, args.values);
    let description = lab.export(args.policy.path()?, &args.onnx, options)?;
    note(format_args!("Wrote {}: {description}", args.onnx.display()));
    Ok(())
}

pub fn report(args: ReportArgs) -> Result<()> {
    show_report(run::report(&args.dirs, args.out, args.success_rate)?)
}

pub fn show_report(Report { page, summary, .. }: Report) -> Result<()> {
    let line = format!("report: {}", page.display());
    let Some(summary) = summary else { return print(line) };
    note(line);
    print(summary)
}

pub fn check(name: &str, changes: &[String], lab: &Lab) -> Result<()> {
    let mut task = lab.open_task(&with_changes(Request::task(name), changes)?)?;
    check_env(&mut *task.envs(1)?[0])?;
    print(format_args!("{name}: no mistakes found"))
}

pub fn setup() -> Result<()> {
    let python = maxent::gym::set_up_python()?;
    let used = maxent::gym::GymConfig::default().python;
    if used != python {
        note(format_args!(
            "note: MAXENT_PYTHON or an active environment comes first, so for now tasks run in {}",
            used.display()
        ));
    }
    print(format_args!(
        "Gymnasium is ready. Add your own packages with: {} -m pip install NAME",
        run::text::quoted(&python)
    ))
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

pub fn preset(args: SettingsArgs, lab: &Lab) -> Result<()> {
    print(lab.settings(&args.request()?)?.to_toml().trim_end())
}
