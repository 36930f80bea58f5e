//! Two ways to decide what is replayed: a density of your own under MEP, or a whole selector.

use maxent::{
    Backend, Rng, Trainer,
    core::{BoxedError, Density, Episode},
    replay::{Selection, Selector, Store},
};

/// Calls an episode rare when its goal travelled far: an exponential distribution of distances.
struct Travel;

fn distance(episode: &Episode) -> f64 {
    let ends = episode.achieved_goal(0).iter().zip(episode.achieved_goal(episode.len()));
    ends.map(|(start, end)| f64::from(end - start).powi(2)).sum::<f64>().sqrt()
}

impl Density for Travel {
    fn fit(&self, episodes: &[&Episode], _: &mut Rng) -> Result<Vec<f64>, BoxedError> {
        let total: f64 = episodes.iter().map(|episode| distance(episode)).sum();
        Ok(vec![episodes.len() as f64 / total.max(1e-9)])
    }

    fn log_densities(&self, parameters: &[f64], episodes: &[&Episode]) -> Vec<f64> {
        let rate = parameters[0];
        episodes.iter().map(|episode| rate.ln() - rate * distance(episode)).collect()
    }
}

/// Replays the later of two random steps, which favours recent experience.
struct Recent;

impl Selector for Recent {
    fn select(&mut self, store: &Store, count: usize, rng: &mut Rng) -> Selection {
        (0..count).map(|_| store.pick(rng.below(store.len()).max(rng.below(store.len())))).collect()
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Backend::Cpu.device()?;
    let mut config = maxent::preset(&maxent::task("point-maze")?);
    config.until_success = Some(0.9);
    let builder = || maxent::task("point-maze").map(|task| Trainer::builder(task, &device));
    for (name, builder) in
        [("density", builder()?.density(Travel)), ("selector", builder()?.selector(Recent))]
    {
        let mut trainer = builder.start(config.clone())?;
        let evaluation = trainer.train()?;
        println!(
            "own {name}: success rate {:?} after {} steps",
            evaluation.success_rate,
            trainer.steps()
        );
    }
    Ok(())
}
