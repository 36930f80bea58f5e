//! Steps a second through the bridge and in a bare Python loop, as one JSON object.
//!
//! `cargo bench -p maxent-gym -- [ID [STEPS]]`; the defaults are FetchPush-v4 and 5,000.

use std::{process::Command, time::Instant};

use maxent_core::{BoxedError, Env, GoalQuery, Rng, Step};
use maxent_gym::{GymConfig, GymEnv};

/// The two take turns, and the medians count, so that a noisy moment favours neither.
const ROUNDS: usize = 3;
const JUDGED_ROWS: usize = 200;

fn main() -> Result<(), BoxedError> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let id = arguments.next().unwrap_or("FetchPush-v4".into());
    let steps: usize = arguments.next().map_or(Ok(5000), |text| text.parse())?;
    let config = GymConfig::default();
    let started = Instant::now();
    let mut env = GymEnv::spawn(&id, &config)?;
    let start_seconds = started.elapsed().as_secs_f64();

    let (mut bridge, mut bare, mut taken) = ([0.0; ROUNDS], [0.0; ROUNDS], Vec::new());
    for round in 0..ROUNDS {
        let started = Instant::now();
        taken = play(&mut env, steps)?;
        bridge[round] = steps as f64 / started.elapsed().as_secs_f64();
        bare[round] = bare_rate(&config, &id, steps)?;
    }
    let [bridge, bare] = [bridge, bare].map(|mut rates| {
        rates.sort_by(f64::total_cmp);
        rates[ROUNDS / 2]
    });
    let report = serde_json::json!({
        "task": id,
        "steps": steps,
        "start_seconds": start_seconds,
        "bridge_steps_per_second": bridge,
        "python_steps_per_second": bare,
        "ratio": bridge / bare,
        "judge_200_rows_microseconds": judging_time(&mut env, &taken)?,
    });
    println!("{report}");
    Ok(())
}

fn play(env: &mut GymEnv, steps: usize) -> Result<Vec<Step>, BoxedError> {
    let (space, mut rng, mut scaled) = (env.spec().actions, Rng::new(0), Vec::new());
    let mut action = vec![0.0; space.dim()];
    let mut taken: Vec<Step> = Vec::new();
    for index in 0..steps {
        if taken.last().is_none_or(Step::ends_episode) {
            env.reset(index as u64)?;
        }
        space.sample(&mut rng, &mut action);
        taken.push(env.step(space.to_task_units(&action, &mut scaled))?);
    }
    Ok(taken)
}

fn bare_rate(config: &GymConfig, id: &str, steps: usize) -> Result<f64, BoxedError> {
    let output = Command::new(&config.python)
        .args(["-c", include_str!("bare_loop.py"), id, &steps.to_string()])
        .env("OMP_NUM_THREADS", "1")
        .output()?;
    let rate = String::from_utf8(output.stdout)?.trim().parse();
    rate.map_err(|_| String::from_utf8_lossy(&output.stderr).into())
}

/// Microseconds for one batch of relabelled steps, once the worker has settled how to call it.
fn judging_time(env: &mut GymEnv, taken: &[Step]) -> Result<Option<f64>, BoxedError> {
    const CALLS: u32 = 200;
    let Some(rule) = env.goal_rule() else { return Ok(None) };
    let queries: Vec<_> = (taken.iter().cycle().zip(taken.iter().cycle().skip(5)))
        .take(JUDGED_ROWS)
        .map(|(step, later)| GoalQuery {
            achieved_goal: &step.observation.achieved_goal,
            desired_goal: &later.observation.achieved_goal,
            info: &step.info,
        })
        .collect();
    let mut repeat = || (0..CALLS).try_for_each(|_| rule.judge_all(&queries).map(drop));
    repeat()?;
    let started = Instant::now();
    repeat()?;
    Ok(Some((started.elapsed() / CALLS).as_secs_f64() * 1e6))
}
