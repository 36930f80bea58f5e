//! A study's file, and the runs that it asks for.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use maxent::{EnvSpec, core::require_within, train::EvalConfig};
use serde::Deserialize;
use toml::Table;

use crate::{
    args::DEFAULT_SUCCESS_RATE,
    machine::Machine,
    run::slug,
    settings::{Settings, base, read_toml},
};

const MOST_RUNS: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    tasks: Vec<String>,
    seeds: Vec<u64>,
    success_rate: Option<f64>,
    #[serde(default)]
    settings: Table,
    #[serde(default)]
    task_settings: BTreeMap<String, Table>,
    variants: Vec<Variant>,
}

#[derive(Deserialize)]
struct Variant {
    name: String,
    #[serde(default)]
    paper: bool,
    #[serde(default)]
    textbook: bool,
    #[serde(flatten)]
    settings: Table,
}

pub struct Plan {
    /// Seed by seed, so that a study cut short has sampled every variant.
    pub runs: Vec<PlannedRun>,
    pub success_rate: f64,
}

pub struct PlannedRun {
    pub settings: Settings,
    pub spec: Arc<EnvSpec>,
    pub variant: String,
    /// Within the study's directory.
    pub path: PathBuf,
}

impl Plan {
    /// Reads the file and checks every run's settings, so that a slip shows before hours of work.
    pub fn read(path: &Path, machine: &Machine) -> Result<Self> {
        Self::of(read_toml(path)?, machine).with_context(|| path.display().to_string())
    }

    fn of(file: File, machine: &Machine) -> Result<Self> {
        let success_rate = file.success_rate.unwrap_or(DEFAULT_SUCCESS_RATE);
        require_within("success_rate", success_rate, 0.0..=1.0)?;
        let count =
            file.tasks.len().saturating_mul(file.variants.len()).saturating_mul(file.seeds.len());
        require_within("tasks × variants × seeds", count, 1..=MOST_RUNS)?;
        if let Some(stray) = file.task_settings.keys().find(|task| !file.tasks.contains(task)) {
            bail!("`task_settings` names `{stray}`, which is not among `tasks`");
        }

        let mut cells = Vec::new();
        for name in &file.tasks {
            let mut task = machine.task(name)?;
            let own_limit = maxent::preset(&task).time_limit;
            for variant in &file.variants {
                ensure!(
                    !slug(&variant.name).is_empty(),
                    "a variant's name needs a letter or a digit"
                );
                let layers =
                    [Some(&file.settings), file.task_settings.get(name), Some(&variant.settings)];
                task.set_time_limit(own_limit);
                let settings = Settings::settle(
                    &mut task,
                    base(variant.paper, variant.textbook)?,
                    |settings| {
                        // A comparison needs whole evaluations, at the same steps in every run.
                        if settings.config.eval.every == EvalConfig::AUTO_EVERY {
                            settings.config.eval.every = EvalConfig::USUAL_INTERVAL;
                        }
                        layers.into_iter().flatten().try_for_each(|layer| {
                            ensure!(
                                !layer.contains_key("seed"),
                                "list seeds under `seeds`, not as a setting"
                            );
                            settings.apply(layer.clone())
                        })
                    },
                );
                let settings =
                    settings.with_context(|| format!("variant `{}` on {name}", variant.name))?;
                cells.push((settings, Arc::new(task.spec().clone()), &variant.name));
            }
        }

        let (mut runs, mut paths) = (Vec::new(), HashMap::new());
        for &seed in &file.seeds {
            for (settings, spec, variant) in &cells {
                let path = PathBuf::from_iter([
                    slug(&settings.task),
                    slug(variant),
                    format!("seed-{seed}"),
                ]);
                if let Some(other) = paths.insert(path.to_string_lossy().to_lowercase(), variant) {
                    bail!(
                        "runs of the variants `{other}` and `{variant}` would share {}. Tasks, seeds \
                         and variants must differ, and names in their letters or digits; rename one",
                        path.display()
                    );
                }
                let mut settings = settings.clone();
                settings.config.seed = seed;
                runs.push(PlannedRun {
                    settings,
                    spec: spec.clone(),
                    variant: (*variant).clone(),
                    path,
                });
            }
        }
        Ok(Self { runs, success_rate })
    }
}
