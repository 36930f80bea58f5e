//! The rows of `metrics.csv`, and reading and writing them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use csv::{ErrorKind, ReaderBuilder, StringRecord, WriterBuilder};
use serde::{Deserialize, Serialize};

use crate::error::{ReportError, Result, read_text};

/// The name of the table of metrics in a run directory.
pub const METRICS_FILE: &str = "metrics.csv";

/// The state of a run at one moment. `None` is a value that was not measured: an empty cell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// Environment steps so far.
    pub steps: u64,
    /// Gradient updates so far.
    pub updates: u64,
    /// Training episodes finished so far.
    pub episodes: u64,
    /// Seconds of training so far, summed over resumes.
    pub seconds: f64,
    /// The mean return of recent training episodes.
    pub train_return: Option<f64>,
    /// The share of recent training episodes that succeeded.
    pub train_success_rate: Option<f64>,
    /// The mean return of an evaluation.
    pub mean_return: Option<f64>,
    /// The share of an evaluation's episodes whose last step was a success.
    pub success_rate: Option<f64>,
    /// The critics' loss.
    pub critic_loss: Option<f64>,
    /// The policy's loss.
    pub actor_loss: Option<f64>,
    /// The mean action value of replayed transitions.
    pub mean_q: Option<f64>,
    /// The temperature α.
    pub temperature: Option<f64>,
    /// The policy's entropy, in nats.
    pub entropy: Option<f64>,
    /// The [`goal_entropy`](crate::goal_entropy) of replayed goals.
    pub replayed_goal_entropy: Option<f64>,
    /// Fits of the trajectory density so far.
    pub density_refits: Option<f64>,
    /// Fits that failed and kept the previous density, so far.
    pub failed_density_refits: Option<f64>,
    /// The share of an evaluation's episodes that had a success at any step.
    pub any_success_rate: Option<f64>,
    /// The mean steps of recent training episodes.
    pub train_length: Option<f64>,
    /// The mean steps of an evaluation's episodes.
    pub mean_length: Option<f64>,
    /// The power of MEP's ranks.
    pub rank_power: Option<f64>,
    /// Training episodes so far that pursued a goal of their own in place of the task's.
    pub pursuits: Option<f64>,
    /// The task's own numbers, by their columns: [`TRAIN_INFO`] or [`EVAL_INFO`], and then a name.
    #[serde(skip)]
    pub info: BTreeMap<String, f64>,
}

/// What starts the column of a number from recent training episodes.
pub const TRAIN_INFO: &str = "train_info.";
/// What starts the column of a number from an evaluation's episodes.
pub const EVAL_INFO: &str = "eval_info.";

/// The fields of [`Row`], in order.
const COLUMNS: [&str; 21] = [
    "steps",
    "updates",
    "episodes",
    "seconds",
    "train_return",
    "train_success_rate",
    "mean_return",
    "success_rate",
    "critic_loss",
    "actor_loss",
    "mean_q",
    "temperature",
    "entropy",
    "replayed_goal_entropy",
    "density_refits",
    "failed_density_refits",
    "any_success_rate",
    "train_length",
    "mean_length",
    "rank_power",
    "pursuits",
];
const REQUIRED_COLUMNS: &[&str] = COLUMNS.split_at(4).0;

/// The rows of the `metrics.csv` in `dir`, in order of steps.
///
/// Columns may come in any order and letter case, and unknown ones are ignored. A last line that a
/// killed process left unfinished is skipped.
pub fn read_rows(dir: impl AsRef<Path>) -> Result<Vec<Row>> {
    Ok(Table::read(&dir.as_ref().join(METRICS_FILE))?.rows)
}

/// `info` names the columns that follow the fixed ones.
pub(crate) fn write_header(out: &mut impl Write, info: &[String]) -> io::Result<()> {
    let mut writer = WriterBuilder::new().from_writer(out);
    writer.write_record(COLUMNS.into_iter().chain(info.iter().map(String::as_str)))?;
    writer.flush()
}

pub(crate) fn write_rows(out: &mut impl Write, rows: &[Row], info: &[String]) -> io::Result<()> {
    let mut writer = WriterBuilder::new().has_headers(false).from_writer(out);
    for row in rows {
        writer.serialize((row, Vec::from_iter(info.iter().map(|column| row.info.get(column)))))?;
    }
    writer.flush()
}

/// A column's name as we write it. The task's part of it keeps its letters.
fn column_name(written: &str) -> String {
    let (ours, theirs) = written.split_at(written.find('.').map_or(written.len(), |dot| dot + 1));
    ours.to_lowercase().replace([' ', '-'], "_") + theirs
}

fn is_info(column: &str) -> bool {
    column.starts_with(TRAIN_INFO) || column.starts_with(EVAL_INFO)
}

/// What a `metrics.csv` holds.
#[derive(Default)]
pub(crate) struct Table {
    pub rows: Vec<Row>,
    /// A column that someone else added.
    pub unknown_column: Option<String>,
}

impl Table {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?).map_err(|problem| ReportError::contents(path, problem))
    }

    fn parse(text: &str) -> Result<Self, String> {
        // No column's name holds one of these, so the first is the header's separator.
        let separator = text.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
        let mut reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let mut records = reader
            .records()
            .map(|record| {
                let mut record = record.map_err(|error| error.to_string())?;
                record.trim();
                Ok::<_, String>(record)
            })
            .filter(|record| !record.as_ref().is_ok_and(|record| record.as_slice().is_empty()))
            .peekable();
        let Some(header) = records.next().transpose()? else { return Ok(Self::default()) };
        let header = column_names(&header)?;

        let mut rows = Vec::new();
        while let Some(record) = records.next().transpose()? {
            let unfinished = records.peek().is_none() && !text.ends_with(['\n', '\r']);
            if unfinished && record.len() < header.len() {
                break;
            }
            let row = parse_row(&record, &header);
            rows.push(row.map_err(|problem| format!("line {}: {problem}", line(&record, text)))?);
        }
        rows.sort_by_key(|row| row.steps);
        let unknown = header
            .iter()
            .find(|name| !(name.is_empty() || COLUMNS.contains(name) || is_info(name)));
        Ok(Self { rows, unknown_column: unknown.map(String::from) })
    }
}

fn column_names(header: &StringRecord) -> Result<StringRecord, String> {
    let names: StringRecord = header.iter().map(column_name).collect();
    for column in COLUMNS {
        match names.iter().filter(|name| *name == column).count() {
            0 if REQUIRED_COLUMNS.contains(&column) => {
                let first: String = header[0].chars().take(40).collect();
                return Err(format!(
                    "there is no `{column}` column: the first line must name the columns, \
                     and it begins with {first:?}"
                ));
            }
            0 | 1 => {}
            _ => return Err(format!("there is more than one `{column}` column")),
        }
    }
    Ok(names)
}

fn parse_row(record: &StringRecord, header: &StringRecord) -> Result<Row, String> {
    if record.len() != header.len() {
        return Err(format!("{} cells under {} columns", record.len(), header.len()));
    }
    // pandas writes a count as `1000.0` once its column has held a gap.
    let cells = record.iter().map(|cell| {
        cell.strip_suffix(".0")
            .filter(|whole| whole.ends_with(|last: char| last.is_ascii_digit()))
            .unwrap_or(cell)
    });
    let record: StringRecord = cells.collect();
    let not_a_number = |column: &str, value: &str| {
        let wanted = match column {
            "steps" | "updates" | "episodes" => "a whole number such as 12000",
            _ => "a number such as -1234.5",
        };
        format!("`{column}` is {value:?}, but must be {wanted}")
    };
    let mut row: Row = record.deserialize(Some(header)).map_err(|error| {
        let cell = match error.kind() {
            ErrorKind::Deserialize { err, .. } => err.field(),
            _ => None,
        };
        cell.map_or(error.to_string(), |cell| {
            not_a_number(&header[cell as usize], &record[cell as usize])
        })
    })?;
    for (column, cell) in
        header.iter().zip(&record).filter(|(column, cell)| is_info(column) && !cell.is_empty())
    {
        row.info.insert(column.into(), cell.parse().map_err(|_| not_a_number(column, cell))?);
    }
    Ok(row)
}

/// The line on which a record starts. The reader's own count stops before any blank lines, and
/// before the second half of a CRLF.
fn line(record: &StringRecord, text: &str) -> u64 {
    record.position().map_or(0, |position| {
        let rest = text.bytes().skip(position.byte() as usize);
        let breaks = rest.take_while(|byte| b"\r\n".contains(byte));
        position.line() + breaks.filter(|byte| *byte == b'\n').count() as u64
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "steps,updates,episodes,seconds,mean_q\n10,1,2,0.5,\n20,3,4,1.5,-7.25\n";

    #[test]
    fn the_header_lists_the_fields_of_a_row() {
        let (mut ours, mut derived) = (Vec::new(), csv::Writer::from_writer(Vec::new()));
        write_header(&mut ours, &[]).unwrap();
        derived.serialize(Row::default()).unwrap();
        assert!(derived.into_inner().unwrap().starts_with(&ours));
    }

    #[test]
    fn a_resaved_table_reads_the_same() {
        let clean = Table::parse(CLEAN).unwrap().rows;
        assert_eq!(clean.iter().map(|row| row.mean_q).collect::<Vec<_>>(), [None, Some(-7.25)]);
        for resaved in [
            CLEAN.replace('\n', "\r\n"),
            CLEAN.replace(',', " , "),
            CLEAN.replace('\n', ",\n,,,,,\n\n"),
            CLEAN.replace(',', ";"),
            CLEAN.replace(',', "\t"),
            CLEAN.trim_end().into(),
            CLEAN.replace("10,1,2,", "10.0,1.0,2.0,"),
            "\"Mean Q\",STEPS,updates,episodes,seconds,note\n-7.25,20,3,4,1.5,hi\n,10,1,2,.5,\n"
                .into(),
        ] {
            assert_eq!(Table::parse(&resaved).unwrap().rows, clean, "{resaved:?}");
        }
    }

    #[test]
    fn an_unreadable_table_names_the_cause() {
        let problem = |text: String| Table::parse(&text).err().unwrap();
        assert!(problem(format!("My run\n{CLEAN}")).contains("begins with \"My run\""));
        assert!(problem(CLEAN.replace("mean_q", "Steps")).contains("more than one `steps`"));
        assert_eq!(problem(CLEAN.replace("0.5,", "0.5")), "line 2: 4 cells under 5 columns");
        assert_eq!(
            problem(CLEAN.replace("-7.25", "\"-7,25\"").replace('\n', "\r\n")),
            "line 3: `mean_q` is \"-7,25\", but must be a number such as -1234.5"
        );
    }
}
