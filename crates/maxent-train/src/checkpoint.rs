//! The checkpoint file: a mark and a format number, then a [`Header`], a [`Body`] and replay's
//! episodes as MessagePack with named fields, then a CRC-32C of all that. Numbers are little-endian.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fs::File,
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use crc32c::Crc32cWriter;
use maxent_core::{BoxedError, EnvSpec, Layout, floats::Floats, write_atomically};
use maxent_nets::{download, upload};
use serde::{Deserialize, Serialize};

use crate::{
    Change, Config, Learner, TrainError, Trainer,
    experience::{Lane, Tally},
    learner::{Seen, share_by_updates},
    trainer::Progress,
};

const MARK: &[u8; 12] = b"maxent run\r\n";
const FORMAT: u32 = 2;
const PREFIX_LEN: u64 = 16;
const CHECKSUM_LEN: u64 = 4;
const BUFFER: usize = 1 << 18;
/// Trained networks need only enough steps for a first batch or two.
const TRAINED_WARMUP: u64 = 250;

#[derive(Serialize, Deserialize)]
struct Header {
    task: String,
    #[serde(default)]
    options: String,
    spec: EnvSpec,
    #[serde(default)]
    layout: Option<Layout>,
    config: Config,
    steps: u64,
}

#[derive(Serialize, Deserialize)]
struct Body<'a> {
    progress: Standing,
    /// The [name](crate::Agent::name) of its agent. Format 1 had only the one that `algo` names.
    #[serde(default)]
    agent: Option<String>,
    updates: u64,
    tensors: BTreeMap<String, Floats>,
    lanes: Cow<'a, [Lane]>,
}

#[derive(Serialize, Deserialize)]
struct Standing {
    #[serde(flatten)]
    progress: Progress,
    #[serde(flatten)]
    tally: Tally,
    #[serde(flatten)]
    seen: Seen,
}

/// A saved run whose checksum has been verified, ready for [`Trainer::resume`].
pub struct Checkpoint {
    path: PathBuf,
    format: u32,
    header: Header,
    changes: Vec<Change>,
    reader: BufReader<File>,
}

impl Checkpoint {
    /// Opens what [`Trainer::save`] wrote, and refuses a file that is cut off, damaged or newer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, TrainError> {
        let path = path.as_ref().to_owned();
        let verified = File::open(&path).and_then(|file| {
            let mut reader = BufReader::with_capacity(BUFFER, file);
            Ok(verify(&mut reader)?.map(|format| (format, reader)))
        });
        let (format, mut reader) = match verified {
            Ok(Ok(opened)) => opened,
            Ok(Err(reason)) => return Err(TrainError::Unreadable { path, reason }),
            Err(cause) => return Err(TrainError::Io { path, cause }),
        };
        let mut header: Header =
            rmp_serde::from_read(&mut reader).map_err(|cause| unusable(&path, cause))?;
        if format == 1
            && let Some(own) = header.spec.max_steps
        {
            // A longer limit had no effect then.
            header.config.time_limit = header.config.time_limit.min(own);
        }
        Ok(Self { path, format, header, changes: Vec::new(), reader })
    }

    /// Makes the run go on with `config`, and says what that changes. It refuses, by name, a change
    /// to a setting that the saved state depends on, such as the networks' sizes.
    pub fn reconfigure(&mut self, config: Config) -> Result<Vec<Change>, TrainError> {
        config.check(self.spec())?;
        let changes = config.changes_from(self.config());
        changes.iter().try_for_each(Change::check_on_resume).map_err(TrainError::Mismatch)?;
        let (wanted, taken) = (config.steps, self.steps());
        if wanted != self.config().steps && wanted + config.envs as u64 <= taken {
            return Err(TrainError::Mismatch(format!(
                "`steps` is {wanted}, which is a total, and the run has already taken {taken}"
            )));
        }
        self.header.config = config;
        self.changes.extend(changes.iter().cloned());
        Ok(changes)
    }

    /// The names of the task's observations, if it gave them. Format 1 has none.
    pub fn layout(&self) -> Option<&Layout> {
        self.header.layout.as_ref()
    }

    /// The name of the run's task.
    pub fn task(&self) -> &str {
        &self.header.task
    }

    /// The task's [options](crate::Task::with_options).
    pub fn options(&self) -> &str {
        &self.header.options
    }

    /// The task's sizes and spaces.
    pub fn spec(&self) -> &EnvSpec {
        &self.header.spec
    }

    /// The run's settings.
    pub fn config(&self) -> &Config {
        &self.header.config
    }

    /// Those settings for a run that [starts from](crate::TrainerBuilder::start_from) this one: with
    /// no aim, a short warm-up, and a rate that has fallen as far as `lr_falls_after` had taken it.
    pub fn config_to_start_from(&self) -> Config {
        let mut config = self.config().clone();
        let updates = Config { steps: self.steps(), ..config.clone() }.planned_updates() as u64;
        if (1..updates).contains(&config.lr_falls_after) {
            let lr = config.lr * f64::from(share_by_updates(config.lr_falls_after, updates));
            (config.lr, config.lr_falls_after) =
                (format!("{lr:.1e}").parse().unwrap_or(lr), updates);
        }
        config.warmup_steps = config.warmup_steps.min(TRAINED_WARMUP);
        config.drop_aims();
        config
    }

    /// The environment steps taken when it was saved.
    pub fn steps(&self) -> u64 {
        self.header.steps
    }

    /// Gives a new run the networks, the statistics that those go by, and some of replay.
    pub(crate) fn hand_down(mut self, trainer: &mut Trainer) -> Result<(), TrainError> {
        let (mut learner, body) = self.read_learner(trainer)?;
        learner.units.seen.rewards = body.progress.seen.rewards;
        trainer.runner.replace(learner);
        trainer.experience.tally.normalizer = body.progress.tally.normalizer;
        trainer.progress.is_pretrained = true;
        let inherited =
            trainer.experience.replay.inherit(&mut self.reader, trainer.config.inheritance);
        inherited.map_err(|cause| unusable(&self.path, cause))
    }

    /// The trainer's learner with the saved tensors, and the rest of the body.
    fn read_learner(&mut self, trainer: &Trainer) -> Result<(Learner, Body<'static>), TrainError> {
        let mut body: Body =
            rmp_serde::from_read(&mut self.reader).map_err(|cause| unusable(&self.path, cause))?;
        let (agent, mut tensors) = (body.agent.take(), std::mem::take(&mut body.tensors));
        let other_networks = |name: &str| {
            unusable(&self.path, format!("it was saved with other networks (at `{name}`)"))
        };
        let mut learner = trainer.learner().clone();
        if let Some(saved) = agent.filter(|saved| saved != learner.agent.name()) {
            let cause = format!("its agent is `{saved}`, so give that to `TrainerBuilder::agent`");
            return Err(unusable(&self.path, cause));
        }
        if self.format == 1 {
            tensors = by_name(tensors, &learner);
        }
        for (name, tensor) in learner.agent.state() {
            let saved = tensors.remove(&name).filter(|saved| [saved.0.len()] == tensor.dims());
            *tensor = upload(
                saved.ok_or_else(|| other_networks(&name))?.0,
                tensor.dims(),
                &trainer.device,
            );
        }
        if let Some(name) = tensors.keys().next() {
            return Err(other_networks(name));
        }
        Ok((learner, body))
    }

    pub(crate) fn restore(mut self, trainer: &mut Trainer) -> Result<(), TrainError> {
        let (mut learner, Body { progress, updates, lanes, .. }) = self.read_learner(trainer)?;
        let Standing { mut progress, mut tally, seen } = progress;
        learner.schedule.updates = updates;
        learner.units.restore(seen, learner.agent.alpha().map_or(0.0, |alpha| download(alpha)[0]));
        trainer.runner.replace(learner);
        for Change { key, .. } in &self.changes {
            progress.reached_aim &= !(key.starts_with("until_") || key == "eval.success");
            if key.starts_with("eval.") || key == "time_limit" {
                progress.evaluation = None;
                progress.best.iter_mut().for_each(|best| best.evaluation = None);
            }
            tally.witness.take_if(|_| key == "time_limit");
        }
        trainer.progress = progress;

        let experience = &mut trainer.experience;
        experience.replay.restore(&mut self.reader).map_err(|cause| unusable(&self.path, cause))?;
        if lanes.len() != trainer.config.envs {
            return Err(unusable(&self.path, "it does not hold an episode for each environment"));
        }
        trainer.unsaved.inexact_resumes = experience.restore(lanes.into_owned(), tally)?;
        Ok(())
    }
}

/// Format 1 named parameters by their place, and kept a temperature for DDPG too.
fn by_name(tensors: BTreeMap<String, Floats>, learner: &Learner) -> BTreeMap<String, Floats> {
    let [actor, critics] =
        [learner.policy_network(), learner.critics()].map(|network| network.parameter_names());
    let renamed = |key: &str| {
        let (network, rest) = key.split_once('.')?;
        let (place, part) = rest.split_once('.')?;
        let names = if network == "actor" { &actor } else { &critics };
        Some(format!("{network}.{}.{part}", names.get(place.parse::<usize>().ok()?)?))
    };
    let has_temperature = learner.agent.alpha().is_some();
    let kept =
        tensors.into_iter().filter(|(key, _)| has_temperature || !key.starts_with("log_alpha"));
    kept.map(|(key, values)| (renamed(&key).unwrap_or(key), values)).collect()
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> TrainError {
    TrainError::Unreadable { path: path.into(), reason: format!("cannot be resumed: {cause}") }
}

/// Gives the file's format and leaves `reader` at its header, or says what is wrong with it.
fn verify(reader: &mut BufReader<File>) -> io::Result<Result<u32, String>> {
    let len = reader.get_ref().metadata()?.len();
    let mut prefix = Vec::new();
    reader.take(PREFIX_LEN).read_to_end(&mut prefix)?;
    if prefix.iter().zip(MARK).any(|(found, expected)| found != expected) {
        return Ok(Err("is not a maxent checkpoint".into()));
    }
    let Some(format) = prefix.last_chunk().filter(|_| len >= PREFIX_LEN + CHECKSUM_LEN) else {
        return Ok(Err("is cut off".into()));
    };
    let format = u32::from_le_bytes(*format);
    if format > FORMAT {
        return Ok(Err(format!(
            "has format {format}, newer than this version's {FORMAT}; upgrade maxent"
        )));
    }
    reader.rewind()?;
    let mut summed = Crc32cWriter::new(io::sink());
    io::copy(&mut reader.take(len - CHECKSUM_LEN), &mut summed)?;
    let mut stored = [0; CHECKSUM_LEN as usize];
    reader.read_exact(&mut stored)?;
    reader.seek(SeekFrom::Start(PREFIX_LEN))?;
    let intact = summed.crc32c() == u32::from_le_bytes(stored);
    Ok(if intact {
        Ok(format)
    } else {
        Err("is cut off or damaged: its checksum does not match".into())
    })
}

impl Trainer {
    /// Writes everything needed to go on to `path`, replacing any file there all at once.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<(), TrainError> {
        self.check_saveable()?;
        self.read_back(Vec::new())?;
        write(self, path.as_ref())
    }
}

fn write(trainer: &mut Trainer, path: &Path) -> Result<(), TrainError> {
    let learner = trainer.runner.learner();
    let tensors =
        learner.tensors().into_iter().map(|(name, tensor)| (name, Floats(download(tensor))));
    let tensors: BTreeMap<_, _> = tensors.collect();
    if tensors.values().flat_map(|values| &values.0).any(|value| !value.is_finite()) {
        return Err(trainer.diverged("a weight or its gradient"));
    }
    let header = Header {
        task: trainer.task.name().into(),
        options: trainer.task.options().into(),
        spec: trainer.task.spec().clone(),
        layout: trainer.task.layout().cloned(),
        config: trainer.config.clone(),
        steps: trainer.steps(),
    };
    let experience = &mut trainer.experience;
    let progress = Standing {
        progress: trainer.progress.clone(),
        tally: experience.tally.clone(),
        seen: learner.units.seen.clone(),
    };
    let lanes = Cow::Borrowed(&experience.lanes[..]);
    let agent = Some(learner.agent.name().into());
    let body = Body { progress, agent, updates: learner.updates(), tensors, lanes };

    let written = write_atomically(path, |file| -> Result<(), BoxedError> {
        let mut writer = BufWriter::with_capacity(BUFFER, Crc32cWriter::new(&mut *file));
        writer.write_all(MARK)?;
        writer.write_all(&FORMAT.to_le_bytes())?;
        rmp_serde::encode::write_named(&mut writer, &header)?;
        rmp_serde::encode::write_named(&mut writer, &body)?;
        experience.replay.save(&mut writer)?;
        let checksum = writer.into_inner().map_err(io::IntoInnerError::into_error)?.crc32c();
        Ok(file.write_all(&checksum.to_le_bytes())?)
    });
    written.map_err(|error| TrainError::Io { path: path.into(), cause: root_cause(error) })
}

/// The system's own error, such as a full disk, from under the encoder's.
fn root_cause(error: BoxedError) -> io::Error {
    let causes =
        std::iter::successors(Some(&*error as &dyn std::error::Error), |error| error.source());
    io::Error::other(causes.last().map(ToString::to_string).unwrap_or_default())
}
