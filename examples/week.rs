//! A task of your own: vary it, keep the best, fine-tune, record a video with ffmpeg, and export.
use maxent::{Lab, Request, core::*};

#[derive(serde::Deserialize)]
struct Hover {
    wind: f32,
    #[serde(skip)]
    x: f32,
}

impl Env for Hover {
    fn spec(&self) -> EnvSpec {
        EnvSpec { state_dim: 1, goal_dim: 0, actions: ActionSpace::unit_box(1), max_steps: None }
    }
    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        self.x = Rng::new(seed).between(-1.0, 1.0) as f32;
        Ok(Observation::plain([self.x]))
    }
    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        self.x += 0.5 * (action.continuous(1)?[0] + self.wind);
        let reward = -self.x.abs();
        Ok(Step { observation: Observation::plain([self.x]), reward, ..Step::default() })
    }
    fn draw(&self) -> Vec<Shape> {
        vec![Shape::Circle { centre: [0.5 + 0.4 * self.x, 0.5], radius: 0.03, paint: Paint::Agent }]
    }
}

fn main() -> maxent::run::Result<()> {
    let lab = Lab::default().task_with("hover", |hover: Hover| hover);
    let wind = |speed| Request::task("hover").set("time_limit", 20).set("env.kwargs.wind", speed);
    let calm = lab.train("runs/calm", &wind(0.1).set("until_return", -1))?;
    println!("{:?}", lab.evaluate(calm.best(), &wind(-0.5))?);
    let windy = lab.train("runs/windy", &wind(-0.5).from_run(&calm.dir).set("until_return", -1))?;
    println!("{:?}", lab.record(windy.best(), &Request::default(), "runs/windy.mp4")?);
    println!("{}", lab.export(windy.best(), "runs/windy.onnx", Default::default())?);
    Ok(())
}
