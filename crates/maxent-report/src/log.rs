//! Writing a run's metrics as it goes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use maxent_core::{sync_if_supported, write_atomically};

use crate::error::{ReportError, Result};
use crate::metrics::{self, Table};
use crate::{EVENTS_FILE, METRICS_FILE, Row, events};

/// The numbers of a task beyond so many columns are not logged.
const MOST_INFO_COLUMNS: usize = 256;

/// Appends [`Row`]s to a run directory's `metrics.csv` and TensorBoard event file.
///
/// The table is the record; the event file is made anew from it by every [`open`](Self::open).
#[derive(Debug)]
pub struct RunLog {
    table: Appender,
    /// Its columns after the fixed ones.
    info: Vec<String>,
    events: Appender,
    /// The Unix time at which the run would have begun, had it never been stopped.
    origin: f64,
    last_row: Option<Row>,
}

impl RunLog {
    /// Opens the log in `dir`, which must exist, keeping the rows of at most `keep_up_to_steps`.
    ///
    /// Pass the steps of the checkpoint that a run resumes from: the later rows will be written
    /// again. A kill or a full disk during the call loses no row.
    pub fn open(dir: impl AsRef<Path>, keep_up_to_steps: u64) -> Result<Self> {
        let dir = dir.as_ref();
        let table_path = dir.join(METRICS_FILE);
        let mut rows = existing_rows(&table_path)?;
        rows.retain(|row| row.steps <= keep_up_to_steps);
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let origin = now - rows.last().map_or(0.0, |row| row.seconds);

        let mut info = Vec::new();
        rows.iter().for_each(|row| add_columns(&mut info, row));
        let table = write_table(table_path, &rows, &info)?;

        // TensorBoard would read a temporary file named after the event file, and show points twice.
        let (staged, events_path) = (dir.join("events.new"), dir.join(EVENTS_FILE));
        write_atomically(&staged, |out| {
            events::write_header(out, origin)?;
            rows.iter().try_for_each(|row| events::write_row(out, origin, row))
        })
        .and_then(|()| fs::rename(&staged, &events_path))
        .map_err(ReportError::writing(&events_path))?;

        Ok(Self { table, info, events: Appender::open(events_path)?, origin, last_row: rows.pop() })
    }

    /// Adds a row to both files, where other processes see it at once.
    pub fn append(&mut self, row: &Row) -> Result<()> {
        // A name must read back as it was written, from one line.
        let plain = |(column, value): (&String, &f64)| {
            (column.replace(char::is_control, " ").trim().into(), *value)
        };
        let row = Row { info: row.info.iter().map(plain).collect(), ..row.clone() };
        let mut info = self.info.clone();
        add_columns(&mut info, &row);
        if info != self.info {
            let path = self.table.path.clone();
            (self.table, self.info) =
                (write_table(path.clone(), &existing_rows(&path)?, &info)?, info);
        }
        self.table
            .append(|out| metrics::write_rows(out, std::slice::from_ref(&row), &self.info))?;
        let row = self.last_row.insert(row);
        self.events.append(|out| events::write_row(out, self.origin, row))
    }

    /// The last row of the table, kept or appended.
    pub fn last_row(&self) -> Option<&Row> {
        self.last_row.as_ref()
    }

    /// Waits until the rows so far would survive a power cut. Call it before saving a checkpoint.
    pub fn sync(&self) -> Result<()> {
        sync_if_supported(&self.table.file)
            .map(drop)
            .map_err(ReportError::writing(&self.table.path))
    }
}

fn add_columns(info: &mut Vec<String>, row: &Row) {
    for column in row.info.keys() {
        if info.len() < MOST_INFO_COLUMNS && !info.contains(column) {
            info.push(column.clone());
        }
    }
}

fn write_table(path: PathBuf, rows: &[Row], info: &[String]) -> Result<Appender> {
    write_atomically(&path, |out| {
        metrics::write_header(out, info)?;
        metrics::write_rows(out, rows, info)
    })
    .map_err(ReportError::writing(&path))?;
    Appender::open(path)
}

fn existing_rows(path: &Path) -> Result<Vec<Row>> {
    match Table::read(path) {
        Ok(Table { rows, unknown_column: None }) => Ok(rows),
        Ok(Table { unknown_column: Some(name), .. }) => Err(ReportError::contents(
            path,
            format!("going on would lose the added column {name:?}; move it to another file"),
        )),
        Err(ReportError::Read { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {
            Ok(Vec::new())
        }
        Err(error) => Err(error),
    }
}

/// A file that grows by whole entries.
#[derive(Debug)]
struct Appender {
    file: File,
    path: PathBuf,
}

impl Appender {
    fn open(path: PathBuf) -> Result<Self> {
        let file = File::options().append(true).open(&path).map_err(ReportError::writing(&path))?;
        Ok(Self { file, path })
    }

    fn append(&mut self, encode: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<()> {
        let mut entry = Vec::new();
        encode(&mut entry)
            .and_then(|()| {
                let length = self.file.metadata()?.len();
                // Half an entry, left by a full disk, would spoil the next one.
                self.file.write_all(&entry).inspect_err(|_| drop(self.file.set_len(length)))
            })
            .map_err(ReportError::writing(&self.path))
    }
}
