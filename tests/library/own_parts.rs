//! Users' own modules train, resume and save like the built-in ones.

use burn::{
    module::Initializer,
    nn::{BatchNorm, BatchNormConfig, Linear, LinearConfig},
    prelude::*,
};
use maxent::{
    Checkpoint, Network, Observation, Policy, Rng, Trainer,
    nets::{InputScaling, download},
    replay::{Replay, ReplayConfig, Selection, Selector, Store},
    train::{Learner, NetworkShape, Networks, TensorBatch, TrainerBuilder},
};

use crate::support::*;

#[derive(Module, Debug)]
pub struct Mixed {
    frozen: Linear,
    norm: BatchNorm,
    last: Linear,
}

impl Mixed {
    pub fn new(shape: NetworkShape, device: &Device) -> Self {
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

/// The same layers as each other, declared in another order.
macro_rules! two_layers {
    ($name:ident { $first:ident, $second:ident }) => {
        #[derive(Module, Debug)]
        struct $name {
            $first: Linear,
            $second: Linear,
        }

        impl $name {
            fn new(shape: NetworkShape, device: &Device) -> Self {
                let linear = || LinearConfig::new(shape.inputs, shape.outputs).init(device);
                Self { $first: linear(), $second: linear() }
            }
        }

        impl Network for $name {
            fn forward(&self, input: Tensor<2>) -> Tensor<3> {
                (self.plain.forward(input.clone()) + self.bent.forward(input.sin())).unsqueeze()
            }
        }
    };
}

two_layers!(PlainFirst { plain, bent });
two_layers!(BentFirst { bent, plain });

#[test]
fn parameters_go_by_name_in_policies_and_checkpoints() {
    let builder = || Trainer::builder(built_in("multi-goal"), &cpu());
    let mut trainer =
        builder().policy(PlainFirst::new).start(tiny(&built_in("multi-goal"), "")).unwrap();
    step_to(&mut trainer, 40);
    let (dir, live) = (tempfile::tempdir().unwrap(), trainer.policy().unwrap());
    let path = dir.path().join("policy");
    live.save(&path).unwrap();

    let shape = NetworkShape::of_policy(trainer.config(), live.spec()).unwrap();
    let loaded = Policy::load_with(&path, BentFirst::new(shape, &cpu()), &cpu()).unwrap();
    let resumed = builder().policy(BentFirst::new).resume(checkpoint_of(&mut trainer)).unwrap();
    let observation = Observation::plain([0.3, -1.0]);
    for policy in [loaded, resumed.policy().unwrap()] {
        assert_eq!(policy.act(&observation).unwrap(), live.act(&observation).unwrap());
    }
    assert_names(
        Policy::load_with(&path, Mixed::new(shape, &cpu()), &cpu()),
        "`parameters.frozen.bias`",
    );
}

#[test]
fn the_parameters_of_format_1_still_go_by_their_place() {
    let (dir, task) = (fixture("format-1/own-network"), built_in("multi-goal"));
    let checkpoint = Checkpoint::open(dir.join("checkpoint.maxent")).unwrap();
    let shape = NetworkShape::of_policy(checkpoint.config(), task.spec()).unwrap();
    let loaded =
        Policy::load_with(dir.join("policy.safetensors"), PlainFirst::new(shape, &cpu()), &cpu());
    let resumed = Trainer::builder(task, &cpu()).policy(PlainFirst::new).resume(checkpoint);
    for policy in [loaded.unwrap(), resumed.unwrap().policy().unwrap()] {
        let outputs = download(policy.outputs(&[0.3, -1.0]).unwrap());
        assert_close(&outputs, &[0.476_041, -0.545_141, -2.159_228, 0.992_851], 1e-5, "outputs");
    }
}

/// Drops NaN from its output, as a GPU's fast arithmetic may.
#[derive(Module, Debug)]
struct HidesNan {
    layer: Linear,
}

impl Network for HidesNan {
    fn forward(&self, input: Tensor<2>) -> Tensor<3> {
        let output = self.layer.forward(input.detach());
        output.clone().mask_fill(output.is_nan(), 0.0).unsqueeze()
    }
}

#[test]
fn divergence_is_seen_even_where_no_nan_reaches_the_loss() {
    let critics = |shape: NetworkShape, device: &Device| {
        let nan = Initializer::Constant { value: f64::NAN };
        let layer =
            LinearConfig::new(shape.inputs, shape.outputs).with_initializer(nan).init(device);
        HidesNan { layer }
    };
    let config = tiny(&built_in("pendulum"), "steps = 5000");
    let mut trainer =
        Trainer::builder(built_in("pendulum"), &cpu()).critics(critics).start(config).unwrap();
    assert_names(trainer.train(), "a weight of the critics is not finite");
    assert_eq!(trainer.steps(), 1000);
}

#[test]
fn a_loop_of_ones_own_makes_the_trainers_update() {
    struct First;
    impl Selector for First {
        fn select(&mut self, store: &Store, count: usize, _: &mut Rng) -> Selection {
            (0..count).map(|index| store.pick(index)).collect()
        }
    }
    let task = || built_in("bit-flip-6");
    let changes = "her.strategy = 'none'\nnormalize = false\ntemperature.relative_floor = 0.5\ntime_limit = 6\nwarmup_steps = 24";
    let config = tiny(&task(), changes);
    assert!(config.clip_targets);
    let mut trainer =
        Trainer::builder(task(), &cpu()).selector(First).start(config.clone()).unwrap();
    step_to(&mut trainer, 25);

    let spec = task().spec().clone();
    let replay_config =
        ReplayConfig { gamma: config.gamma, her: config.her.clone(), ..Default::default() };
    let mut replay = Replay::new(replay_config, &spec, Box::new(First)).unwrap();
    trainer.replay().episodes().for_each(|episode| replay.insert(episode.clone()).unwrap());
    let batch = replay.sample(config.batch, None, &mut Rng::new(0)).unwrap();
    let batch =
        TensorBatch::new(&batch, &InputScaling::identity(&spec, true), &mut Rng::new(0), &cpu());
    let mut learner =
        Learner::new(&config, &spec, Networks::dense(&config, &spec, &cpu()), &cpu()).unwrap();
    learner.update(&batch);

    assert_close(&[learner.temperature()], &[0.5], 1e-5, "the floor of α");
    let [own, trainers] = [&learner, trainer.learner()].map(|learner| {
        Vec::from_iter(learner.tensors().into_values().map(|tensor| tensor.into_data()))
    });
    assert!(own == trainers);
}
