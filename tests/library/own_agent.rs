//! An agent from outside gets all that the built-in ones have.

#[path = "../../examples/own_agent.rs"]
#[expect(dead_code, reason = "its `main` is the example's")]
pub mod example;

use example::Td3;
use maxent::Trainer;

use crate::support::*;

const TD3: &str = "algo = 'ddpg'\ncritic_mix = 'min'\npolicy_every = 2\ntarget_every = 2";

#[test]
fn td3_learns_with_hindsight_and_resumes_exactly() {
    let builder = || Trainer::builder(built_in("point-maze"), &cpu()).agent(Td3::new);
    let mut config = maxent::preset(&built_in("point-maze"));
    config.apply_toml(&format!("{TD3}\nuntil_success = 0.9")).unwrap();
    let mut whole = builder().start(config).unwrap();
    step_to(&mut whole, 1201);
    let mut resumed = builder().resume(checkpoint_of(&mut whole)).unwrap();
    assert_names(
        Trainer::resume(built_in("point-maze"), checkpoint_of(&mut whole), &cpu()),
        "`td3`",
    );

    assert!(whole.train().unwrap().success_rate.unwrap() >= 0.9);
    resumed.train().unwrap();
    assert!(checkpoint_bytes(&mut resumed) == checkpoint_bytes(&mut whole));
}
