//! Logs, statistics and HTML reports of maxent runs. It does not depend on Burn.

mod entropy;
mod error;
mod events;
mod log;
mod metrics;
mod run;

pub use entropy::goal_entropy;
pub use error::{ReportError, Result};
pub use events::EVENTS_FILE;
pub use log::RunLog;
pub use metrics::{METRICS_FILE, Row, read_rows};
pub use run::{GoalPoint, RECORD_FILE, Run, RunRecord};
