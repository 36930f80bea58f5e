//! Actions of several parts, and masks.

use maxent::{
    Action, ActionSpace, Config, Env, EnvError, EnvSpec, Observation, Step, Task, Trainer,
    burn::tensor::Tensor, check_env, nets::download,
};

use crate::support::*;

#[test]
fn the_defaults_learn_parts_that_depend_on_each_other_and_on_a_mask() {
    let counts = [4, 4, 3];
    let mut config = Config::for_spec(Locks::task(&counts).spec());
    config.steps = 5000;
    let mut trainer = Trainer::new(Locks::task(&counts), config, &cpu()).unwrap();
    trainer.train().unwrap();

    let (policy, mut env, mut earned, mut possible) =
        (trainer.policy().unwrap(), Locks::new(&counts), 0.0, 0.0);
    for seed in 0..500 {
        let decision = policy.act(&env.reset(seed).unwrap()).unwrap();
        possible += env.best_reward();
        earned += env.step(decision.action()).unwrap().reward;
    }
    assert!(earned > 0.95 * possible, "{earned} of {possible}");
}

#[test]
fn no_way_to_act_takes_a_masked_choice_and_a_resume_is_exact() {
    check_env(&mut Locks::new(&[3, 2])).unwrap();
    let random = "envs = 3\nn_step = 2\nexploration = { random_share = 0.3, persistence = 0.9 }";
    for (task, changes) in
        [("lock", "algo = 'soft-q'"), ("lock", MODERN), ("locks", ""), ("locks", MODERN)]
    {
        let mut whole = start(
            named(task),
            &format!("{changes}\n{random}\nsteps = 300\neval.stochastic = true"),
        );
        step_to(&mut whole, 100);
        let mut resumed = reopened(&mut whole, named(task));
        assert_eq!(resumed.train().unwrap(), whole.train().unwrap());
        assert!(
            checkpoint_bytes(&mut resumed) == checkpoint_bytes(&mut whole),
            "{task}, {changes}"
        );
    }
}

/// One state with one mask, which pays the sum of the choices.
#[derive(Clone)]
struct Still(Vec<usize>, Vec<f32>);

impl Env for Still {
    fn spec(&self) -> EnvSpec {
        let actions = ActionSpace::MultiDiscrete(self.0.clone()).masked();
        EnvSpec { state_dim: actions.choices(), goal_dim: 0, actions, max_steps: Some(10) }
    }

    fn reset(&mut self, _: u64) -> Result<Observation, EnvError> {
        Ok(Observation::plain(self.1.clone()))
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let reward = action.multi_discrete(&self.0)?.iter().sum::<u32>() as f32;
        Ok(Step { observation: self.reset(0)?, reward, ..Step::default() })
    }
}

fn still(counts: &[usize], mask: &[f32]) -> Task {
    let still = Still(counts.into(), mask.into());
    Task::new("still", move || still.clone()).unwrap()
}

#[test]
fn values_are_the_soft_values_of_the_allowed_choices() {
    // Choice c pays c. With α = 1 and γ = ½, the first choices are worth the sum of ln Σ exp(c).
    let soft = |choices: &[f32]| choices.iter().map(|choice| choice.exp()).sum::<f32>().ln();
    let (first, second) = (soft(&[0.0, 1.0]), soft(&[0.0, 2.0]));
    for (counts, mask, algo, others, expected) in [
        (&[3][..], &[1.0, 1.0, 0.0][..], "soft-q", &[][..], first),
        (&[3], &[1.0, 1.0, 0.0], "sac", &[], first),
        (
            &[3, 4],
            &[1., 1., 0., 1., 0., 1., 0.],
            "sac",
            &[0., 0., 0., 1., 0., 0., 0.],
            first + second,
        ),
    ] {
        let fixed = "gamma = 0.5\nbatch = 128\nlr = 3e-3\nlr_falls_to = 0\nsteps = 2500\ntemperature = { initial = 1, tuned = false }";
        let mut trainer = start(still(counts, mask), &format!("{fixed}\nalgo = '{algo}'"));
        trainer.train().unwrap();
        let input = Tensor::<1>::from_data(&[mask, others].concat()[..], &cpu()).unsqueeze();
        let values = download(trainer.learner().critics().forward(input));
        assert_close(
            &values[..2],
            &[expected, expected + 1.0],
            0.05,
            format_args!("{algo}, {counts:?}"),
        );
    }
}

#[test]
fn the_entropy_target_goes_by_the_choices_that_are_left() {
    let mask = [vec![1.0; 2], vec![0.0; 14]].concat();
    let mut trainer = start(still(&[16], &mask), "batch = 32\nlr = 1e-2\ngamma = 0.5");
    step_to(&mut trainer, 3000);
    let entropy = trainer.metrics().losses.unwrap().entropy.unwrap();
    assert!((entropy - 0.5 * 2f64.ln()).abs() < 0.05, "{entropy}");
}

#[test]
fn what_cannot_be_chosen_from_is_refused_by_name() {
    let start = |task: Task, changes| {
        let config = tiny(&task, changes);
        Trainer::new(task, config, &cpu())
    };
    assert_names(start(still(&[2, 2], &[1.0, 0.0, 0.0, 0.0]), ""), "no choice in part 1");
    assert_names(start(still(&[2], &[1.0, -1e8]), ""), "give 1 for each allowed choice");
    assert_names(start(named("locks"), "algo = 'soft-q'"), "sac for an action of several parts");
    let with = |actions| {
        Task::new("odd", move || Counter {
            actions: ActionSpace::clone(&actions),
            ..Counter::new(1)
        })
    };
    assert_names(with(ActionSpace::unit_box(1).masked()), "only choices can be masked");
    assert_names(with(ActionSpace::Discrete(2).masked()), "must end in the action mask");
}
