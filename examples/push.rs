//! The main job through the library: learn to push an object to a goal from sparse rewards, with
//! SAC, hindsight replay, and MEP with PER.
//!
//! ```sh
//! cargo run --release --example push
//! cargo run --release --example push --features ndarray -- ndarray
//! cargo run --release --example push --features wgpu -- wgpu
//! ```

use maxent::{Backend, Trainer};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let backend: Backend = std::env::args().nth(1).as_deref().unwrap_or("cpu").parse()?;
    let task = maxent::task("push")?;
    let mut config = maxent::preset(&task);
    config.until_success = Some(0.9);

    let mut trainer = Trainer::new(task, config, &backend.device()?)?;
    while !trainer.is_finished() {
        if let Some(evaluation) = trainer.step()? {
            let percent = 100.0 * evaluation.success_rate.unwrap_or_default();
            println!("{:>7} steps: {percent:.0}% success", trainer.steps());
        }
    }
    Ok(())
}
