//! The pages of runs and of their comparisons.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use maxent_core::require_within;
use maxent_report::{
    RECORD_FILE, Run, Summary, comparison_page, comparison_summary, learning_curves_svg, run_page,
};

use crate::{REPORT_FILE, check_kind, write_file};

/// The success rate to which a comparison usually counts steps and time.
pub const DEFAULT_SUCCESS_RATE: f64 = 0.9;

/// A page that has been written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Its file.
    pub page: PathBuf,
    /// Its figures, if it compares runs.
    pub summary: Option<Summary>,
}

/// Writes the page of the one run in or under `places`, or a comparison of several. Without `out` it
/// goes in a single place, or else in `comparison.html`.
pub fn report(places: &[PathBuf], out: Option<PathBuf>, success_rate: f64) -> Result<Report> {
    require_within("--success-rate", success_rate, 0.0..=1.0)?;
    out.iter().try_for_each(|out| check_kind(out, "html"))?;
    let mut dirs = Vec::new();
    for dir in places {
        let before = dirs.len();
        find_runs(dir, &mut dirs).with_context(|| format!("cannot read {}", dir.display()))?;
        ensure!(dirs.len() > before, "{} holds no run", dir.display());
    }
    let mut seen = HashSet::new();
    dirs.retain(|dir| seen.insert(dir.canonicalize().ok()));

    if let [dir] = &dirs[..] {
        return Ok(Report { page: write_run_page(dir, out)?, summary: None });
    }
    let out = out.unwrap_or_else(|| match places {
        [dir] => dir.join(REPORT_FILE),
        _ => "comparison.html".into(),
    });
    write_comparison(&dirs, success_rate, &out)
}

pub fn write_run_page(dir: &Path, out: Option<PathBuf>) -> Result<PathBuf> {
    let out = out.unwrap_or_else(|| dir.join(REPORT_FILE));
    write_file(&out, run_page(&Run::load(dir)?))?;
    Ok(out)
}

/// Writes the page at `out`, with its curves and its table beside it.
pub fn write_comparison(dirs: &[PathBuf], success_rate: f64, out: &Path) -> Result<Report> {
    let mut runs = dirs.iter().map(Run::load).collect::<Result<Vec<_>, _>>()?;
    runs.iter_mut().for_each(count_chosen_success);
    tell_apart(&mut runs);
    let summary = comparison_summary(&runs, success_rate);
    write_file(out, comparison_page(&runs, success_rate))?;
    write_file(&out.with_extension("curves.svg"), learning_curves_svg(&runs))?;
    write_file(&out.with_extension("table.md"), summary.to_markdown())?;
    write_file(&out.with_extension("table.json"), &serde_json::to_string_pretty(&summary)?)?;
    Ok(Report { page: out.into(), summary: Some(summary) })
}

/// Runs that share a label but not their settings are not seeds of one experiment. This adds the
/// settings that differ to their labels, so that they are not pooled.
fn tell_apart(runs: &mut [Run]) {
    const FREE: [&str; 5] = ["seed", "device", "steps", "until_success", "until_return"];
    let settings: Vec<_> = runs
        .iter()
        .map(|run| Vec::from_iter(run.settings().map(|(key, value)| (key, value.to_owned()))))
        .collect();
    let label = |run: &Run| (run.record.task.clone(), run.record.variant.clone());
    // For each label, its runs and how many of them give each value of each setting.
    let mut labels = HashMap::<_, (usize, HashMap<_, usize>)>::new();
    for (run, settings) in runs.iter().zip(&settings) {
        let (runs, givers) = labels.entry(label(run)).or_default();
        *runs += 1;
        settings.iter().for_each(|setting| *givers.entry(setting).or_default() += 1);
    }
    for (run, settings) in runs.iter_mut().zip(&settings) {
        let (runs, givers) = &labels[&label(run)];
        for setting @ (key, value) in settings {
            if givers[setting] < *runs && !FREE.contains(&&**key) {
                run.record.variant += &format!(", {key}={value}");
            }
        }
    }
}

/// A comparison goes by the rate of success that the run itself went by.
fn count_chosen_success(run: &mut Run) {
    if run.settings().any(|(key, value)| key == "eval.success" && value == "\"any\"") {
        run.rows.iter_mut().for_each(|row| row.success_rate = row.any_success_rate);
    }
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
