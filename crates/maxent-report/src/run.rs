//! `run.json`, and a run as the reports see it.

use std::io::{self, Write};
use std::path::Path;

use maxent_core::{Shape, write_atomically};
use serde::{Deserialize, Serialize};

use crate::error::{ReportError, Result, read_text};
use crate::{Row, Video, read_rows};

/// The name of the [`RunRecord`] in a run directory.
pub const RECORD_FILE: &str = "run.json";

/// What a report needs to know of a run besides its rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    /// The task's name.
    pub task: String,
    /// The method, such as `sac + her + mep`. Comparisons group runs by task and variant.
    pub variant: String,
    /// The run's seed.
    pub seed: u64,
    /// The device that it trained on.
    #[serde(default)]
    pub device: String,
    /// The resolved settings, as TOML.
    #[serde(default)]
    pub settings: String,
    /// Whether it used its budget or reached its target, rather than being interrupted.
    pub finished: bool,
    /// The steps at which it was last saved.
    #[serde(default)]
    pub saved_steps: u64,
    /// A sample of the goals that stored episodes achieved, from the oldest on.
    #[serde(default)]
    pub goals: Vec<GoalPoint>,
    /// Episodes of the policy; each is a list of frames, and each frame a list of shapes.
    #[serde(default)]
    pub animation: Vec<Vec<Vec<Shape>>>,
}

/// A goal that a stored episode achieved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GoalPoint {
    /// The goal, in the task's units.
    pub achieved_goal: Vec<f32>,
    /// The episode's chance of replay, relative to uniform replay.
    pub priority: f64,
    /// The goal that it pursued; empty if that was the task's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pursued_goal: Vec<f32>,
}

impl GoalPoint {
    pub(crate) fn is_finite(&self) -> bool {
        let mut numbers = self.achieved_goal.iter().chain(&self.pursued_goal);
        self.priority.is_finite() && numbers.all(|value| value.is_finite())
    }
}

pub(crate) fn is_finite_shape(shape: &Shape) -> bool {
    let (points, size) = match *shape {
        Shape::Circle { centre, radius, .. } => ([centre, centre], radius),
        Shape::Line { from, to, width, .. } => ([from, to], width),
    };
    size.is_finite() && points.as_flattened().iter().all(|value| value.is_finite())
}

impl RunRecord {
    /// Replaces the `run.json` in `dir` atomically. Goals and shapes that are not finite are left
    /// out, since JSON cannot hold them.
    pub fn save(&self, dir: impl AsRef<Path>) -> Result<()> {
        let mut record = self.clone();
        record.goals.retain(GoalPoint::is_finite);
        record.animation.iter_mut().flatten().for_each(|frame| frame.retain(is_finite_shape));

        let path = dir.as_ref().join(RECORD_FILE);
        write_atomically(&path, |out| {
            serde_json::to_writer(&mut *out, &record).map_err(io::Error::from)?;
            writeln!(out)
        })
        .map_err(ReportError::writing(&path))
    }

    /// Reads the `run.json` in `dir`.
    pub fn load(dir: impl AsRef<Path>) -> Result<Self> {
        let path = dir.as_ref().join(RECORD_FILE);
        serde_json::from_str(&read_text(&path)?)
            .map_err(|error| ReportError::contents(&path, error))
    }
}

/// Picks one column from a row.
pub(crate) type Metric = fn(&Row) -> Option<f64>;

/// A run directory, read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// Its `run.json`.
    pub record: RunRecord,
    /// Its `metrics.csv`, in order of steps.
    pub rows: Vec<Row>,
    /// The last video that was made of it.
    pub video: Option<Video>,
}

impl Run {
    /// Reads the run in `dir`, which may still be going on.
    pub fn load(dir: impl AsRef<Path>) -> Result<Self> {
        let dir = dir.as_ref();
        Ok(Self { record: RunRecord::load(dir)?, rows: read_rows(dir)?, video: Video::load(dir)? })
    }

    /// Each setting's dotted name, and its value as written.
    pub fn settings(&self) -> impl Iterator<Item = (String, &str)> {
        let mut section = String::new();
        self.record.settings.lines().filter_map(move |line| {
            if let Some(name) = line.strip_prefix('[') {
                section = name.replace(']', ".");
            }
            let (key, value) = line.split_once(" = ")?;
            Some((format!("{section}{key}"), value))
        })
    }

    /// The rows in which `metric` is finite, each with its value.
    pub(crate) fn measured(
        &self,
        metric: impl Fn(&Row) -> Option<f64>,
    ) -> impl DoubleEndedIterator<Item = (&Row, f64)> {
        let measured = self.rows.iter().filter_map(move |row| Some((row, metric(row)?)));
        measured.filter(|(_, value)| value.is_finite())
    }

    /// The latest finite value of `metric`.
    pub(crate) fn last(&self, metric: Metric) -> Option<f64> {
        self.measured(metric).next_back().map(|(_, value)| value)
    }

    /// The finite values of `metric`, as `[steps, value]`.
    pub(crate) fn points(&self, metric: impl Fn(&Row) -> Option<f64>) -> Vec<[f64; 2]> {
        self.measured(metric).map(|(row, value)| [row.steps as f64, value]).collect()
    }
}
