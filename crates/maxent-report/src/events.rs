//! TensorBoard's event file: protocol buffers in length-prefixed, checksummed records.

use std::io::{self, Write};

use prost::Message;

use crate::{EVAL_INFO, Row, TRAIN_INFO};

/// The name of the event file in a run directory. TensorBoard reads every file with `tfevents` in
/// its name.
pub const EVENTS_FILE: &str = "events.out.tfevents.maxent";

// The fields that scalars need, numbered as in TensorBoard's `event.proto` and `summary.proto`.
#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    // Optional, or a zero would be left out and the reader would see no scalar at all.
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

/// A row's values under their tags, which are Stable-Baselines3's where it has one.
fn tagged(row: &Row) -> [(&'static str, Option<f64>); 21] {
    [
        ("rollout/ep_rew_mean", row.train_return),
        ("rollout/success_rate", row.train_success_rate),
        ("rollout/ep_len_mean", row.train_length),
        ("eval/mean_ep_length", row.mean_length),
        ("eval/mean_reward", row.mean_return),
        ("eval/success_rate", row.success_rate),
        ("eval/any_success_rate", row.any_success_rate),
        ("train/critic_loss", row.critic_loss),
        ("train/actor_loss", row.actor_loss),
        ("train/mean_q", row.mean_q),
        ("train/ent_coef", row.temperature),
        ("train/entropy", row.entropy),
        ("train/n_updates", Some(row.updates as f64)),
        ("replay/goal_entropy", row.replayed_goal_entropy),
        ("rollout/pursuits", row.pursuits),
        ("replay/rank_power", row.rank_power),
        ("replay/density_refits", row.density_refits),
        ("replay/failed_density_refits", row.failed_density_refits),
        ("time/episodes", Some(row.episodes as f64)),
        ("time/time_elapsed", Some(row.seconds)),
        ("time/fps", (row.seconds > 0.0).then(|| row.steps as f64 / row.seconds)),
    ]
}

/// Writes the record that opens a file. `origin` is the Unix time of a run's second 0.
pub(crate) fn write_header(out: &mut impl Write, origin: f64) -> io::Result<()> {
    let file_version = Some("brain.Event:2".into());
    write_record(out, &Event { wall_time: origin, file_version, ..Event::default() })
}

pub(crate) fn write_row(out: &mut impl Write, origin: f64, row: &Row) -> io::Result<()> {
    let fixed = tagged(row).into_iter().filter_map(|(tag, value)| Some((tag.into(), value?)));
    let info = row.info.iter().filter_map(|(column, value)| {
        let under = |start, tag| Some(format!("{tag}/info/{}", column.strip_prefix(start)?));
        Some((under(TRAIN_INFO, "rollout").or_else(|| under(EVAL_INFO, "eval"))?, *value))
    });
    let scalar = |(tag, value): (String, f64)| Scalar { tag, simple_value: Some(value as f32) };
    let values = fixed.chain(info).map(scalar).collect();
    let event = Event {
        wall_time: origin + row.seconds,
        step: i64::try_from(row.steps).unwrap_or(i64::MAX),
        file_version: None,
        summary: Some(Summary { values }),
    };
    write_record(out, &event)
}

fn write_record(out: &mut impl Write, event: &Event) -> io::Result<()> {
    let body = event.encode_to_vec();
    for part in [&(body.len() as u64).to_le_bytes()[..], &body] {
        let masked_checksum = crc32c::crc32c(part).rotate_right(15).wrapping_add(0xa282_ead8);
        out.write_all(part)?;
        out.write_all(&masked_checksum.to_le_bytes())?;
    }
    Ok(())
}
