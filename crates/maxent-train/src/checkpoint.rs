//! The checkpoint file: a mark and a format number, then a [`Header`], a [`Body`] and replay's
//! episodes as MessagePack with named fields, then a CRC-32C of all that. Numbers are little-endian.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use crc32c::Crc32cWriter;
use maxent_core::{BoxedError, EnvSpec, floats, write_atomically};
use maxent_nets::{download, upload};
use serde::{Deserialize, Serialize};

use crate::{Config, TrainError, Trainer, collector::Lane, trainer::Progress};

const MARK: &[u8; 12] = b"maxent run\r\n";
const FORMAT: u32 = 1;
const PREFIX_LEN: u64 = 16;
const CHECKSUM_LEN: u64 = 4;
const BUFFER: usize = 1 << 18;

#[derive(Serialize, Deserialize)]
struct Header {
    task: String,
    spec: EnvSpec,
    config: Config,
    steps: u64,
}

#[derive(Serialize, Deserialize)]
struct Body {
    progress: Progress,
    updates: u64,
    tensors: BTreeMap<String, Floats>,
    lanes: Vec<Lane>,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Floats(#[serde(with = "floats")] Vec<f32>);

/// A saved run whose checksum has been verified, ready for [`Trainer::resume`].
pub struct Checkpoint {
    path: PathBuf,
    header: Header,
    reader: BufReader<File>,
}

impl Checkpoint {
    /// Opens what [`Trainer::save`] wrote, and refuses a file that is cut off, damaged or newer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, TrainError> {
        let path = path.as_ref().to_owned();
        let verified = File::open(&path).and_then(|file| {
            let mut reader = BufReader::with_capacity(BUFFER, file);
            Ok(find_fault(&mut reader)?.map_or(Ok(reader), Err))
        });
        let mut reader = match verified {
            Ok(Ok(reader)) => reader,
            Ok(Err(reason)) => return Err(TrainError::Unreadable { path, reason }),
            Err(cause) => return Err(TrainError::Io { path, cause }),
        };
        let header = rmp_serde::from_read(&mut reader).map_err(|cause| unusable(&path, cause))?;
        Ok(Self { path, header, reader })
    }

    /// The name of the run's task.
    pub fn task(&self) -> &str {
        &self.header.task
    }

    /// The task's sizes and spaces.
    pub fn spec(&self) -> &EnvSpec {
        &self.header.spec
    }

    /// The run's settings.
    pub fn config(&self) -> &Config {
        &self.header.config
    }

    /// The environment steps taken when it was saved.
    pub fn steps(&self) -> u64 {
        self.header.steps
    }

    pub(crate) fn restore(mut self, trainer: &mut Trainer) -> Result<(), TrainError> {
        let Body { progress, updates, mut tensors, lanes } =
            rmp_serde::from_read(&mut self.reader).map_err(|cause| unusable(&self.path, cause))?;
        let other_networks = |name: &str| {
            unusable(&self.path, format!("it was saved with other networks (at `{name}`)"))
        };
        let mut learner = trainer.learner().clone();
        for (name, tensor) in learner.state() {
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
        learner.set_updates(updates);
        trainer.runner.replace(learner);
        trainer.progress = progress;
        trainer.replay.restore(&mut self.reader).map_err(|cause| unusable(&self.path, cause))?;

        let cut_short = trainer.collector.restore(lanes)?;
        trainer.observed.inexact_resumes = cut_short.len();
        cut_short
            .into_iter()
            .filter(|episode| !episode.is_empty())
            .try_for_each(|episode| trainer.store(episode))
    }
}

fn unusable(path: &Path, cause: impl std::fmt::Display) -> TrainError {
    TrainError::Unreadable { path: path.into(), reason: format!("cannot be resumed: {cause}") }
}

/// Says what is wrong with the file, or leaves `reader` at its header.
fn find_fault(reader: &mut BufReader<File>) -> io::Result<Option<String>> {
    let len = reader.get_ref().metadata()?.len();
    let mut prefix = Vec::new();
    reader.take(PREFIX_LEN).read_to_end(&mut prefix)?;
    if prefix.iter().zip(MARK).any(|(found, expected)| found != expected) {
        return Ok(Some("is not a maxent checkpoint".into()));
    }
    let Some(format) = prefix.last_chunk().filter(|_| len >= PREFIX_LEN + CHECKSUM_LEN) else {
        return Ok(Some("is cut off".into()));
    };
    let format = u32::from_le_bytes(*format);
    if format > FORMAT {
        return Ok(Some(format!(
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
    Ok((!intact).then(|| "is cut off or damaged: its checksum does not match".into()))
}

pub fn write(trainer: &mut Trainer, path: &Path) -> Result<(), TrainError> {
    let mut learner = trainer.learner().clone();
    let tensors =
        learner.state().into_iter().map(|(name, tensor)| (name, Floats(download(tensor.clone()))));
    let tensors: BTreeMap<_, _> = tensors.collect();
    if tensors.values().flat_map(|values| &values.0).any(|value| !value.is_finite()) {
        return Err(trainer.diverged("a weight or its gradient"));
    }
    let header = Header {
        task: trainer.task.name().into(),
        spec: trainer.task.spec().clone(),
        config: trainer.config.clone(),
        steps: trainer.progress.steps,
    };
    let (progress, lanes) = (trainer.progress.clone(), trainer.collector.lanes().to_vec());
    let body = Body { progress, updates: learner.updates(), tensors, lanes };

    let written = write_atomically(path, |file| -> Result<(), BoxedError> {
        let mut writer = BufWriter::with_capacity(BUFFER, Crc32cWriter::new(&mut *file));
        writer.write_all(MARK)?;
        writer.write_all(&FORMAT.to_le_bytes())?;
        rmp_serde::encode::write_named(&mut writer, &header)?;
        rmp_serde::encode::write_named(&mut writer, &body)?;
        trainer.replay.save(&mut writer)?;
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
