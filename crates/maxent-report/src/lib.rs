//! Logs, statistics and HTML reports of maxent runs. It does not depend on Burn.
//!
//! A run writes [`Row`]s to a [`RunLog`] and saves a [`RunRecord`]. [`Run::load`] reads both back
//! for [`run_page`], or, with other runs, for [`comparison_page`], [`comparison_summary`] and
//! [`learning_curves_svg`].
//!
//! ```
//! use maxent_report::{Row, Run, RunLog, RunRecord, run_page};
//!
//! let dir = tempfile::tempdir()?;
//! RunRecord { task: "push".into(), ..RunRecord::default() }.save(&dir)?;
//! let mut log = RunLog::open(&dir, 0)?;
//! log.append(&Row { steps: 1000, success_rate: Some(0.25), ..Row::default() })?;
//!
//! assert!(run_page(&Run::load(&dir)?).contains("25%"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
#![doc = include_str!("../reference.md")]

mod compare;
mod draw;
mod entropy;
mod error;
mod events;
mod format;
mod log;
mod metrics;
mod page;
mod run;
mod video;

pub use compare::{
    Estimate, Rank, Reach, RunSummary, Score, Summary, TaskSummary, VariantSummary,
    comparison_summary,
};
pub use entropy::goal_entropy;
pub use error::{ReportError, Result};
pub use events::EVENTS_FILE;
pub use log::RunLog;
pub use metrics::{EVAL_INFO, METRICS_FILE, Row, TRAIN_INFO, read_rows};
pub use page::{comparison_page, learning_curves_svg, run_page};
pub use run::{GoalPoint, RECORD_FILE, Run, RunRecord};
pub use video::{VIDEO_FILE, Video};
