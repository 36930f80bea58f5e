//! A run directory's files, written, cut off and read back.

use std::fs;
use std::path::Path;
use std::process::Command;

use maxent_core::{Paint, Shape};
use maxent_report::{
    EVENTS_FILE, GoalPoint, METRICS_FILE, RECORD_FILE, Row, Run, RunLog, RunRecord, read_rows,
};
use tempfile::tempdir;

fn row(steps: u64, success_rate: f64) -> Row {
    Row {
        steps,
        updates: steps / 2,
        seconds: steps as f64 / 3.0,
        success_rate: Some(success_rate),
        failed_density_refits: Some(12.0),
        ..Row::default()
    }
}

fn log(dir: &Path, keep_up_to_steps: u64, rows: &[Row]) {
    let mut log = RunLog::open(dir, keep_up_to_steps).unwrap();
    rows.iter().for_each(|row| log.append(row).unwrap());
    log.sync().unwrap();
}

#[test]
fn a_log_cut_anywhere_after_the_checkpoint_resumes_as_if_never_stopped() {
    let rows = [row(100, 0.0), row(200, 0.1), row(3000, 0.7)];
    let dir = tempdir().unwrap();
    let (table, events) = (dir.path().join(METRICS_FILE), dir.path().join(EVENTS_FILE));
    log(dir.path(), 0, &rows[..2]);
    let at_checkpoint = fs::read(&table).unwrap().len();
    log(dir.path(), 200, &rows[2..]);
    let (whole, events_length) = (fs::read(&table).unwrap(), fs::read(&events).unwrap().len());

    for cut in at_checkpoint..=whole.len() {
        fs::write(&table, &whole[..cut]).unwrap();
        assert_eq!(read_rows(dir.path()).unwrap()[..2], rows[..2]);
        log(dir.path(), 200, &rows[2..]);
        assert_eq!(fs::read(&table).unwrap(), whole);
        assert_eq!(fs::read(&events).unwrap().len(), events_length);
    }
    assert_eq!(read_rows(dir.path()).unwrap(), rows);
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 2);
}

#[test]
fn a_table_that_cannot_be_kept_whole_is_left_alone() {
    let dir = tempdir().unwrap();
    let table = dir.path().join(METRICS_FILE);
    for (text, cause) in [
        (&b"steps,updates,episodes,seconds,note\n1,1,1,1,mine\n"[..], "added column \"note\""),
        (b"steps,updates,episodes,seconds\n1,1,1,soon\n", "line 2: `seconds`"),
        (b"\xff\xfes\0t\0", "UTF-8"),
    ] {
        fs::write(&table, text).unwrap();
        let message = RunLog::open(dir.path(), 10).unwrap_err().to_string();
        assert!(message.contains(METRICS_FILE) && message.contains(cause), "{message}");
        assert_eq!(fs::read(&table).unwrap(), text);
    }
}

#[test]
fn a_diverged_run_can_be_read_back() {
    let dir = tempdir().unwrap();
    let goal =
        |value| GoalPoint { achieved_goal: vec![value], priority: 1.5, pursued_goal: vec![] };
    let ball = |x| Shape::Circle { centre: [x, 0.5], radius: 0.1, paint: Paint::Agent };
    let record = |goals, frame| RunRecord {
        task: "push".into(),
        goals,
        animation: vec![vec![frame]],
        ..RunRecord::default()
    };
    record(vec![goal(f32::NAN), goal(0.1)], vec![ball(0.2), ball(f32::NAN)]).save(&dir).unwrap();
    log(dir.path(), 0, &[row(1, f64::NAN), row(2, f64::NEG_INFINITY)]);

    let run = Run::load(&dir).unwrap();

    assert_eq!(run.record, record(vec![goal(0.1)], vec![ball(0.2)]));
    assert!(run.rows[0].success_rate.unwrap().is_nan());
    assert_eq!(run.rows[1].success_rate, Some(f64::NEG_INFINITY));
}

#[test]
fn a_record_may_have_a_byte_order_mark_and_a_broken_one_is_named() {
    let dir = tempdir().unwrap();
    let path = dir.path().join(RECORD_FILE);
    let text =
        "\u{feff}{\"task\": \"push\",\r\n\"variant\": \"a\", \"seed\": 4, \"finished\": true}";
    fs::write(&path, text).unwrap();
    assert_eq!(RunRecord::load(&dir).unwrap().seed, 4);

    fs::write(&path, &text[..30]).unwrap();
    assert!(RunRecord::load(&dir).unwrap_err().to_string().contains("run.json: EOF"));
}

#[test]
#[ignore = "needs Python with TensorBoard"]
fn tensorboard_shows_each_point_of_a_resumed_run_once() {
    const READER: &str = "
import sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator(sys.argv[1], purge_orphaned_data=False).Reload()
print(*sorted(events.Tags()['scalars']))
print([(point.step, point.value) for point in events.Scalars('eval/success_rate')])
";
    let dir = tempdir().unwrap();
    log(dir.path(), 0, &[row(100, 0.0), row(200, 0.25), row(300, 0.125), row(400, 0.125)]);
    log(dir.path(), 200, &[row(300, 0.5)]);

    let python = std::env::var_os("MAXENT_PYTHON").unwrap_or("python3".into());
    let output = Command::new(python).args(["-c", READER]).arg(dir.path()).output().unwrap();

    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(
        String::from_utf8(output.stdout).unwrap().lines().collect::<Vec<_>>(),
        [
            "eval/success_rate replay/failed_density_refits time/episodes time/fps \
             time/time_elapsed train/n_updates",
            "[(100, 0.0), (200, 0.25), (300, 0.5)]"
        ]
    );
}
