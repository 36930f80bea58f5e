//! `maxent report`.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use maxent::core::require_within;
use maxent_report::{
    RECORD_FILE, Run, comparison_page, comparison_summary, learning_curves_svg, run_page,
};

use crate::{
    args::ReportArgs,
    output::{check_kind, note, print, write_file},
};

pub const REPORT_FILE: &str = "report.html";

pub fn report(args: ReportArgs) -> Result<()> {
    require_within("--success-rate", args.success_rate, 0.0..=1.0)?;
    args.out.iter().try_for_each(|out| check_kind(out, "html"))?;
    let mut dirs = Vec::new();
    for dir in &args.dirs {
        let before = dirs.len();
        find_runs(dir, &mut dirs).with_context(|| format!("cannot read {}", dir.display()))?;
        ensure!(dirs.len() > before, "{} holds no run", dir.display());
    }
    let mut seen = HashSet::new();
    dirs.retain(|dir| seen.insert(dir.canonicalize().ok()));

    if let [dir] = &dirs[..] {
        return print(format_args!("report: {}", write_run_page(dir, args.out)?.display()));
    }
    let out = args.out.unwrap_or_else(|| match &args.dirs[..] {
        [dir] => dir.join(REPORT_FILE),
        _ => "comparison.html".into(),
    });
    write_comparison(&dirs, args.success_rate, &out)
}

pub fn write_run_page(dir: &Path, out: Option<PathBuf>) -> Result<PathBuf> {
    let out = out.unwrap_or_else(|| dir.join(REPORT_FILE));
    write_file(&out, &run_page(&Run::load(dir)?))?;
    Ok(out)
}

/// Writes the page at `out`, with its curves and its table beside it, and prints the table.
pub fn write_comparison(dirs: &[PathBuf], success_rate: f64, out: &Path) -> Result<()> {
    let mut runs = dirs.iter().map(Run::load).collect::<Result<Vec<_>, _>>()?;
    runs.iter_mut().for_each(count_chosen_success);
    tell_apart(&mut runs);
    let summary = comparison_summary(&runs, success_rate);
    write_file(out, &comparison_page(&runs, success_rate))?;
    write_file(&out.with_extension("curves.svg"), &learning_curves_svg(&runs))?;
    write_file(&out.with_extension("table.md"), &summary.to_markdown())?;
    write_file(&out.with_extension("table.json"), &serde_json::to_string_pretty(&summary)?)?;
    note(format_args!("report: {}", out.display()));
    print(summary)
}

/// Runs that share a label but not their settings are not seeds of one experiment. This adds the
/// settings that differ to their labels, so that they are not pooled.
fn tell_apart(runs: &mut [Run]) {
    const FREE: [&str; 5] = ["seed", "device", "steps", "until_success", "until_return"];
    let settings: Vec<_> = runs.iter().map(|run| settings_of(run).collect::<Vec<_>>()).collect();
    let label = |run: &Run| (run.record.task.clone(), run.record.variant.clone());
    let mut values = HashMap::<_, HashMap<_, HashSet<_>>>::new();
    for (run, settings) in runs.iter().zip(&settings) {
        let of_label = values.entry(label(run)).or_default();
        for (key, value) in settings.iter().filter(|(key, _)| !FREE.contains(&&**key)) {
            of_label.entry(key).or_default().insert(value);
        }
    }
    for (run, settings) in runs.iter_mut().zip(&settings) {
        let of_label = &values[&label(run)];
        for (key, value) in settings {
            if of_label.get(key).is_some_and(|values| values.len() > 1) {
                run.record.variant += &format!(", {key}={value}");
            }
        }
    }
}

/// A comparison goes by the rate of success that the run itself went by.
fn count_chosen_success(run: &mut Run) {
    if settings_of(run).any(|(key, value)| key == "eval.success" && value == "\"any\"") {
        run.rows.iter_mut().for_each(|row| row.success_rate = row.any_success_rate);
    }
}

/// Each setting's dotted name, and its value as written.
fn settings_of(run: &Run) -> impl Iterator<Item = (String, String)> {
    let mut section = String::new();
    run.record.settings.lines().filter_map(move |line| {
        if let Some(name) = line.strip_prefix('[') {
            section = name.replace(']', ".");
        }
        let (key, value) = line.split_once(" = ")?;
        Some((format!("{section}{key}"), value.into()))
    })
}

fn find_runs(dir: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    if dir.join(RECORD_FILE).exists() {
        found.push(dir.into());
        return Ok(());
    }
    let mut entries = fs::read_dir(dir)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        if entry.file_type()?.is_dir() {
            find_runs(&entry.path(), found)?;
        }
    }
    Ok(())
}
