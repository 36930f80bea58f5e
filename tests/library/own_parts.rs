//! Users' own modules train, resume and save like the built-in ones.

use burn::{
    module::Initializer,
    nn::{BatchNorm, BatchNormConfig, Linear, LinearConfig},
    prelude::*,
};
use maxent::{
    Checkpoint, Network, Observation, Policy, Trainer,
    nets::download,
    train::{NetworkShape, TrainerBuilder},
};

use crate::support::*;

#[derive(Module, Debug)]
struct Mixed {
    frozen: Linear,
    norm: BatchNorm,
    last: Linear,
}

impl Mixed {
    fn new(shape: NetworkShape, device: &Device) -> Self {
        Self::with_width(4, shape, device)
    }

    fn with_width(width: usize, shape: NetworkShape, device: &Device) -> Self {
        let constant = Initializer::Constant { value: 0.1 };
        let linear = |inputs, outputs| {
            LinearConfig::new(inputs, outputs).with_initializer(constant.clone()).init(device)
        };
        Self {
            frozen: linear(shape.inputs, width).no_grad(),
            norm: BatchNormConfig::new(width).init(device),
            last: linear(width, shape.outputs),
        }
    }
}

impl Network for Mixed {
    fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        self.last.forward(self.norm.forward(self.frozen.forward(input)).tanh()).unsqueeze()
    }
}

fn builder() -> TrainerBuilder {
    let twins = |shape, device: &Device| vec![Mixed::new(shape, device), Mixed::new(shape, device)];
    Trainer::builder(built_in("multi-goal"), &cpu()).policy(Mixed::new).critics(twins)
}

fn trained(steps: u64) -> Trainer {
    let mut trainer = builder().start(tiny(&built_in("multi-goal"), "")).unwrap();
    step_to(&mut trainer, steps);
    trainer
}

#[test]
fn weights_and_running_statistics_move_and_frozen_layers_do_not() {
    let policy = trained(80).policy().unwrap();
    let network: &Mixed = policy.network().downcast().unwrap();
    assert_eq!(download(network.frozen.weight.val()), [0.1; 8]);
    assert_ne!(download(network.last.weight.val()), [0.1; 16]);
    assert_ne!(download(network.norm.running_mean.value()), [0.0; 4]);
}

#[test]
fn they_resume_exactly_and_only_with_the_same_networks() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("saved");
    trained(50).save(&path).unwrap();
    let mut resumed = builder().resume(Checkpoint::open(&path).unwrap()).unwrap();
    step_to(&mut resumed, 80);
    assert!(checkpoint_bytes(&mut resumed) == checkpoint_bytes(&mut trained(80)));

    let refused = Trainer::resume(built_in("multi-goal"), Checkpoint::open(&path).unwrap(), &cpu());
    assert!(refused.err().unwrap().to_string().contains("other networks"));
}

#[test]
fn ones_large_enough_for_the_layer_pool_resume_exactly() {
    let wide = |shape, device: &Device| Mixed::with_width(2048, shape, device);
    let builder = || Trainer::builder(built_in("multi-goal"), &cpu()).policy(wide);
    let config = tiny(&built_in("multi-goal"), "batch = 1024\nwarmup_steps = 40");
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("saved");
    let mut whole = builder().start(config).unwrap();
    step_to(&mut whole, 42);
    whole.save(&path).unwrap();
    let mut resumed = builder().resume(Checkpoint::open(&path).unwrap()).unwrap();
    let [whole, resumed] = [&mut whole, &mut resumed].map(|trainer| {
        step_to(trainer, 44);
        let network = trainer.learner().policy_network();
        assert_ne!(
            download(network.downcast::<Mixed>().unwrap().norm.running_mean.value())[0],
            0.0
        );
        checkpoint_bytes(trainer)
    });
    assert!(whole == resumed);
}

#[test]
fn their_policy_loads_into_a_fresh_module() {
    let dir = tempfile::tempdir().unwrap();
    let (path, trainer) = (dir.path().join("policy"), trained(80));
    let live = trainer.policy().unwrap();
    live.save(&path).unwrap();
    let shape = NetworkShape::of_policy(trainer.config(), live.spec()).unwrap();
    let loaded = Policy::load_with(&path, Mixed::new(shape, &cpu()), &cpu()).unwrap();
    let observation = Observation::plain([0.3, -1.0]);
    assert_eq!(loaded.act(&observation).unwrap(), live.act(&observation).unwrap());
    assert!(Policy::load(&path, &cpu()).unwrap_err().to_string().contains("load_with"));
}

#[test]
fn a_module_of_the_wrong_shape_is_refused() {
    let twins = |shape, device: &Device| vec![Mixed::new(shape, device), Mixed::new(shape, device)];
    let refused = builder().policy(twins).start(tiny(&built_in("multi-goal"), ""));
    assert!(refused.err().unwrap().to_string().contains("[1, 3, 4], not [2, 3, 4]"));
}
