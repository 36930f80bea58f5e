//! Evaluating, recording and exporting a saved policy.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use maxent_core::EnvError;
use maxent_nets::{OnnxOptions, Policy};
use maxent_report::{RECORD_FILE, Video, read_rows};
use maxent_train::{Checkpoint, Evaluation, Evaluator, Task, Warning};

use crate::{
    BEST_FILE, Backend, CHECKPOINT_FILE, CONFIG_FILE, Lab, POLICY_FILE, Request, Settings, Setup,
    check_kind,
    files::read_toml,
    report::write_run_page,
    text::{describe, method, quoted, score},
    video::Encoder,
};

/// A larger video would make the page slow to open.
const LARGEST_SHOWN_VIDEO: u64 = 32 << 20;

/// How a saved policy did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// Its result.
    pub evaluation: Evaluation,
    /// Whether the task behaved as it did in training.
    pub same_task: bool,
}

/// A saved policy in copies of a task.
struct Bench {
    policy: Policy,
    setup: Setup,
    task: Task,
    evaluator: Evaluator,
    /// Whether another task than the run's was asked for.
    is_changed: bool,
}

impl Lab {
    /// Evaluates the policy at `path`, which is its file or its run's directory. By default that repeats
    /// the run's own evaluation; `changes` may name another task, `env.*`, `time_limit`, `eval.*` and `seed`.
    pub fn evaluate(&self, path: impl AsRef<Path>, changes: &Request) -> Result<Trial> {
        let (file, dir) = locate(path.as_ref())?;
        let Bench { policy, task, mut evaluator, is_changed, .. } =
            self.bench(&file, &dir, changes, false)?;
        let same_task =
            !is_changed && evaluator.repeats_training_of(&policy)? && task.objection().is_none();
        if !same_task && !is_changed {
            self.note(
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
            self.note(format_args!("note: {}", Warning::SamplingDoesBetter));
        }
        Ok(Trial { evaluation, same_task })
    }

    /// Writes a `video` of the first episodes of that [evaluation](Self::evaluate), or of all if `changes`
    /// set `eval.episodes`, and shows it in the run's report. Says how those episodes went.
    pub fn record(
        &self,
        path: impl AsRef<Path>,
        changes: &Request,
        video: impl AsRef<Path>,
    ) -> Result<Evaluation> {
        let ((file, dir), video) = (locate(path.as_ref())?, video.as_ref());
        let mut encoder = Encoder::new(video)?;
        let Bench { policy, task, mut evaluator, .. } = self.bench(&file, &dir, changes, true)?;
        let episodes = changes.sets("eval.episodes").then_some(usize::MAX);
        let add = |frame| encoder.add(&frame).map_err(|error| EnvError::new(describe(&error)));
        let shown = evaluator.record(&policy, episodes, add)?;
        let media_type = encoder.media_type;
        encoder.finish()?;

        let steps =
            policy.origin().map_or(String::new(), |origin| format!(" of step {}", origin.steps));
        let task = format!("{} {}", task.name(), task.options());
        let caption = format!(
            "The policy{steps} on {}: {} over {}.",
            task.trim(),
            score(&shown),
            method(&shown)
        );
        let show = || {
            ensure!(fs::metadata(video)?.len() <= LARGEST_SHOWN_VIDEO, "it has over 32 MiB");
            Video::new(caption, media_type, &fs::read(video)?).save(&dir)?;
            write_run_page(&dir, None)
        };
        if dir.join(RECORD_FILE).exists()
            && let Err(error) = show()
        {
            self.note(format_args!("note: the video is not in the report: {}", describe(&error)));
        }
        Ok(shown)
    }

    /// Writes the episodes of that [evaluation](Self::evaluate) as a Minari dataset, in a `directory` that
    /// is new or empty. Says how they went.
    pub fn record_dataset(
        &self,
        path: impl AsRef<Path>,
        changes: &Request,
        directory: impl AsRef<Path>,
    ) -> Result<Evaluation> {
        let ((file, dir), directory) = (locate(path.as_ref())?, directory.as_ref());
        let is_empty = fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_none());
        ensure!(
            is_empty || !directory.exists(),
            "{} exists; give the dataset a new directory",
            directory.display()
        );
        let Bench { policy, setup, task, mut evaluator, .. } =
            self.bench(&file, &dir, changes, false)?;
        ensure!(
            !task.is_reordered(),
            "the task's observations are laid out otherwise than in training, and cannot be recorded"
        );
        let mut datasets = self.datasets(&setup, &task)?;
        let (evaluation, episodes) = evaluator.demonstrate(&policy)?;
        datasets.write(directory, &episodes)?;
        Ok(evaluation)
    }

    /// Writes the policy at `path` as an ONNX model, and describes its inputs and outputs.
    pub fn export(
        &self,
        path: impl AsRef<Path>,
        onnx: impl AsRef<Path>,
        options: OnnxOptions,
    ) -> Result<String> {
        check_kind(onnx.as_ref(), "onnx")?;
        let (file, dir) = locate(path.as_ref())?;
        let policy = Policy::load(file, &Backend::Cpu.device()?)?;
        if policy.origin().is_none() {
            self.note(format_args!(
                "note: this policy has format 1, which knows neither the names of a Gymnasium task's \
                 fields nor the form of its actions; `maxent resume {}` saves it with them",
                quoted(&dir)
            ));
        }
        Ok(policy.export_onnx_with(onnx, options)?)
    }

    fn bench(&self, file: &Path, dir: &Path, changes: &Request, renders: bool) -> Result<Bench> {
        let bears = |key: &str| {
            ["env", "eval", "time_limit", "seed"].contains(&key.split('.').next().unwrap_or(key))
        };
        if let Some(key) = changes.keys().find(|key| !bears(key)) {
            bail!(
                "`{key}` has no bearing on an evaluation; these have: env.*, time_limit, eval.*, seed"
            );
        }
        let (own, source) = match [CONFIG_FILE, CHECKPOINT_FILE].map(|name| dir.join(name)) {
            [config, _] if config.exists() => (read_toml(&config)?, Some(config)),
            [_, saved] if saved.exists() => {
                (Settings::of_checkpoint(&Checkpoint::open(saved)?)?.to_table(), None)
            }
            _ => bail!("the policy's task is unknown: put its run's {CONFIG_FILE} beside it"),
        };
        let (request, trained_in) = changes.after(own, source)?;
        let setup = request.setup()?;
        let mut task = self.make_task(&setup, renders)?;
        let mut config = request.config(&mut task)?;
        let (policy, mut task) = self.builder(task, Backend::Cpu)?.load_policy(file, &config)?;
        config.eval.envs = if renders { 1 } else { config.eval.envs };
        let origin = policy.origin().filter(|_| !changes.sets("seed"));
        let seed = origin.map_or(config.seed, |origin| origin.evaluation_seed);
        let evaluator = Evaluator::new(&mut task, &config.eval, config.time_limit, seed)?;
        let is_changed = changes.sets("time_limit") || setup.check_same_task(&trained_in).is_err();
        Ok(Bench { policy, setup, task, evaluator, is_changed })
    }
}

/// The file of the best policy of the run in `dir`.
pub fn best_policy_file(dir: &Path) -> Result<PathBuf> {
    let file = dir.join(BEST_FILE);
    ensure!(
        dir.is_dir(),
        "the best policy is that of a run's directory, and {} is none",
        dir.display()
    );
    ensure!(
        file.exists(),
        "{} is missing. A run keeps it from its first evaluation on, and `maxent resume {}` writes it again",
        file.display(),
        quoted(dir)
    );
    Ok(file)
}

/// The policy's file and its run's directory, from either.
fn locate(path: &Path) -> Result<(PathBuf, PathBuf)> {
    let (file, dir) = match path.parent() {
        Some(dir) if path.is_file() => {
            (path.into(), if dir.as_os_str().is_empty() { ".".as_ref() } else { dir })
        }
        _ => (path.join(POLICY_FILE), path),
    };
    if !file.exists() && dir.join(CHECKPOINT_FILE).exists() {
        bail!("{} is missing; `maxent resume {}` writes it again", file.display(), quoted(dir));
    }
    ensure!(
        file.exists(),
        "there is no policy at {}; give a run's directory or a policy file",
        file.display()
    );
    Ok((file, dir.into()))
}
