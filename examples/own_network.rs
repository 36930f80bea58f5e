//! Burn modules of your own as the policy and the critics.

use burn::{
    nn::{Linear, LinearConfig},
    prelude::*,
    tensor::activation::silu,
};
use maxent::{Backend, Network, Trainer, train::NetworkShape};

/// A residual network. Any module will do.
#[derive(Module, Debug)]
struct Residual {
    first: Linear,
    middle: Linear,
    last: Linear,
}

impl Residual {
    fn new(shape: NetworkShape, device: &Device) -> Self {
        let linear = |inputs, outputs| LinearConfig::new(inputs, outputs).init(device);
        Self {
            first: linear(shape.inputs, 64),
            middle: linear(64, 64),
            last: linear(64, shape.outputs),
        }
    }
}

impl Network for Residual {
    fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        let hidden = silu(self.first.forward(input));
        let hidden = hidden.clone() + silu(self.middle.forward(hidden));
        self.last.forward(hidden).unsqueeze()
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Backend::Cpu.device()?;
    // Burn's own layers draw their first weights from Burn's generator, not from the config's seed.
    device.seed(0);

    let task = maxent::task("pendulum")?;
    let config = maxent::preset(&task);
    let mut trainer = Trainer::builder(task, &device)
        .policy(Residual::new)
        .critics(|shape, device| vec![Residual::new(shape, device), Residual::new(shape, device)])
        .start(config)?;
    println!("{:?}", trainer.train()?);

    let policy = trainer.policy()?;
    let trained: &Residual = policy.network().downcast().expect("the policy is a `Residual`");
    println!("{trained}");
    Ok(())
}
