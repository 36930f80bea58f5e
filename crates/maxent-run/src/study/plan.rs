//! A study's file, and the runs that it asks for.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use maxent_core::{EnvSpec, require_within};
use maxent_train::EvalConfig;
use serde::Deserialize;
use toml::Table;

use super::grid::Grid;
use crate::{
    Base, DEFAULT_SUCCESS_RATE, Lab, Request, Settings, files::read_toml, opened::Opened, run::slug,
};

const MOST_RUNS: usize = 100_000;
/// In bytes, as file systems have it.
const LONGEST_NAME: usize = 255;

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
    #[serde(default = "one_without_a_name")]
    variants: Vec<Variant>,
    #[serde(default)]
    grid: Table,
}

fn one_without_a_name() -> Vec<Variant> {
    vec![Variant::default()]
}

#[derive(Default, Deserialize)]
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
    pub fn read(path: &Path, lab: &Lab) -> Result<Self> {
        Self::of(read_toml(path)?, lab).with_context(|| path.display().to_string())
    }

    fn of(file: File, lab: &Lab) -> Result<Self> {
        let success_rate = file.success_rate.unwrap_or(DEFAULT_SUCCESS_RATE);
        require_within("success_rate", success_rate, 0.0..=1.0)?;
        let grid = Grid::of(&file.grid)?;
        let sizes = [file.tasks.len(), file.variants.len(), grid.size(), file.seeds.len()];
        let count = sizes.into_iter().fold(1, usize::saturating_mul);
        require_within("tasks × variants × seeds", count, 1..=MOST_RUNS)?;
        if let Some(stray) = file.task_settings.keys().find(|task| !file.tasks.contains(task)) {
            bail!("`task_settings` names `{stray}`, which is not among `tasks`");
        }

        let (mut cells, mut opened) = (Vec::new(), Opened::default());
        for task_name in &file.tasks {
            for (variant, index) in
                file.variants.iter().flat_map(|one| (0..grid.size()).map(move |index| (one, index)))
            {
                let (crossed, values) = grid.combination(index);
                let (name, folder) = names(&variant.name, values)?;
                let mut request =
                    Request::task(task_name).base(Base::of(variant.paper, variant.textbook)?);
                let layers = [
                    Some(&file.settings),
                    file.task_settings.get(task_name),
                    Some(&variant.settings),
                    Some(&crossed),
                ];
                for layer in layers.into_iter().flatten() {
                    ensure!(
                        !layer.contains_key("seed"),
                        "list seeds under `seeds`, not as a setting"
                    );
                    request = request.table(layer.clone());
                }
                let settled = lab.settle(&request, &mut opened);
                let mut settings =
                    settled.with_context(|| format!("variant `{name}` on {task_name}"))?;
                // A comparison needs whole evaluations, at the same steps in every run.
                if settings.config.eval.every == EvalConfig::AUTO_EVERY {
                    settings.config.eval.every = EvalConfig::USUAL_INTERVAL;
                }
                let (_, task) = opened.task.as_ref().expect("it is open once it is settled");
                cells.push((settings, Arc::new(task.spec().clone()), name, folder));
            }
        }

        let (mut runs, mut paths) = (Vec::new(), HashMap::new());
        for &seed in &file.seeds {
            for (settings, spec, variant, folder) in &cells {
                let path = PathBuf::from_iter([
                    slug(&settings.setup.task),
                    folder.clone(),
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
                    variant: variant.clone(),
                    path,
                });
            }
        }
        Ok(Self { runs, success_rate })
    }
}

/// What a variant with these `key=value`s of the grid is called, and its folder.
fn names(own: &str, values: Vec<String>) -> Result<(String, String)> {
    ensure!(own.is_empty() || !slug(own).is_empty(), "a variant's name needs a letter or a digit");
    let own = if own.is_empty() && values.is_empty() { "defaults" } else { own };
    let signed =
        values.join(" ").replace("=-", "=minus ").replace("[-", "[minus ").replace(" -", " minus ");
    let folder = slug(&format!("{own} {signed}"));
    let parts: Vec<_> =
        [own.into()].into_iter().chain(values).filter(|part| !part.is_empty()).collect();
    ensure!(
        folder.len() <= LONGEST_NAME,
        "`{folder}` is too long for a folder; give such settings a named variant"
    );
    Ok((parts.join(", "), folder))
}
