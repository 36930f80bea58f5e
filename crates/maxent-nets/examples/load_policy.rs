//! Loads a trained policy and acts with it. It needs only `maxent-nets`, which has no training code.
//!
//! ```sh
//! cargo run --release -- train pendulum --out runs/pendulum
//! cargo run --release -p maxent-nets --example load_policy -- runs/pendulum/policy.safetensors
//! ```

use maxent_nets::{Device, Observation, Policy};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give the path of a pendulum's policy.safetensors")?;
    let policy = Policy::load(path, &Device::flex())?;
    for angle in [-0.2_f32, 0.0, 0.2] {
        let decision = policy.act(&Observation::plain([angle.cos(), angle.sin(), 0.0]))?;
        println!("at rest, {angle:+.1} rad from upright: {decision:?}");
    }
    Ok(())
}
