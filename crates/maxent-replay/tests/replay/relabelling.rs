use maxent_core::{EnvError, GoalOutcome, GoalQuery, GoalRule, Rng};
use maxent_replay::{HerStrategy, Replay};

use crate::line::*;

#[test]
fn goals_are_achieved_after_a_step_and_stand_in_both_inputs() {
    for (strategy, first, last) in [
        (HerStrategy::Final, &[3.0][..], &[3.0][..]),
        (HerStrategy::Future, &[1.0, 2.0, 3.0], &[3.0]),
        (HerStrategy::Episode, &[1.0, 2.0, 3.0], &[1.0, 2.0, 3.0]),
        (HerStrategy::None, &[1000.0], &[1000.0]),
    ] {
        let mut replay = uniform(config(9, 1, strategy), [counting(0, 3)]);
        let all = samples(&mut replay, &mut Reach::default());
        assert_eq!(seen(&all, 0, 0, |sample| sample.goal), first, "{strategy:?}");
        assert_eq!(seen(&all, 0, 2, |sample| sample.goal), last, "{strategy:?}");
        assert!(all.iter().all(|s| s.next == [0.0, s.t as f32 + 1.0, s.t as f32 + 1.0, s.goal]));
    }
}

#[test]
fn termination_is_judged_afresh_but_a_crash_stays_one() {
    let ending_in = |tag, success| {
        edited(tag, &[0.0, 5.0, 2.0], |t, step| {
            (step.terminated, step.success) = (t == 1, Some(success && t == 1));
        })
    };
    let episodes = [ending_in(0, true), ending_in(1, false)];
    let outcome = |sample: &Sample| (sample.goal, sample.discount);

    let mut replay = uniform(config(9, 1, HerStrategy::Episode), episodes.clone());
    let all = samples(&mut replay, &mut Reach::ending());
    assert_eq!(seen(&all, 0, 0, outcome), [(2.0, 0.0), (5.0, 0.0)]);
    assert_eq!(
        seen(&all, 0, 1, outcome),
        [(2.0, 0.0), (5.0, 0.9)],
        "a success, under an unmet goal"
    );
    assert_eq!(seen(&all, 1, 1, outcome), [(2.0, 0.0), (5.0, 0.0)], "a crash");

    let mut replay = uniform(config(9, 1, HerStrategy::None), episodes);
    let all = samples(&mut replay, &mut Reach::ending());
    assert!(all.iter().all(|sample| sample.discount == [0.9, 0.0][sample.t]));
}

#[test]
fn relabelling_ends_nothing_in_a_task_of_fixed_horizon() {
    let mut replay = uniform(config(9, 1, HerStrategy::Future), [counting(0, 3)]);
    let all = samples(&mut replay, &mut Reach::default());
    assert!(all.iter().any(|sample| sample.sum == 0.0));
    assert!(all.iter().all(|sample| sample.discount == 0.9));
}

#[test]
fn the_rule_sees_achieved_and_desired_the_right_way_round() {
    let mut replay = uniform(config(9, 1, HerStrategy::Episode), [through(0, &[0.0, 3.0, 2.0])]);
    let all = samples(&mut replay, &mut Reach::default());
    assert_eq!(seen(&all, 0, 0, |s| (s.goal, s.sum)), [(2.0, 0.0), (3.0, 0.0)]);
    assert_eq!(seen(&all, 0, 1, |s| (s.goal, s.sum)), [(2.0, 0.0), (3.0, -1.0)]);
}

#[test]
fn a_relabelled_success_still_pays_its_own_steps_collision() {
    let episode = edited(0, &[700.0; 4], |t, step| step.info = vec![u8::from(t == 1)]);
    let mut replay = uniform(config(9, 1, HerStrategy::Final), [episode]);
    let all = samples(&mut replay, &mut Reach::default());
    assert!(
        all.iter().all(|sample| (sample.goal, sample.sum) == (700.0, [0.0, -0.5, 0.0][sample.t]))
    );
}

#[test]
fn goals_are_mixed_by_their_shares_and_only_new_ones_are_judged_in_one_call() {
    let mut config = config(99, 1, HerStrategy::Future);
    (config.her.hindsight_share, config.her.task_goal_share) = (0.5, 0.3);
    let mut rule = Reach::default();
    let all = samples(&mut uniform(config, (0..3).map(|tag| counting(tag, 4))), &mut rule);

    let (real, new): (Vec<_>, Vec<_>) = all.iter().partition(|s| s.goal == 1000.0 + s.tag as f32);
    assert_share(real.len(), all.len(), 0.2);
    assert_share(new.iter().filter(|sample| sample.goal >= 1000.0).count(), all.len(), 0.3);
    assert!(real.iter().all(|sample| sample.sum == sample.t as f32 + 1.0));
    assert!(new.iter().all(|sample| sample.sum <= 0.0));
    assert_eq!(seen(&all, 1, 3, |sample| sample.goal), [104.0, 1000.0, 1001.0, 1002.0]);
    assert_eq!(rule.calls, [new.len()]);
}

#[test]
fn a_lone_episode_borrows_its_own_task_goal_and_no_strategy_borrows_none() {
    for (strategy, count, calls) in [(HerStrategy::Future, 1, 1), (HerStrategy::None, 3, 0)] {
        let mut config = config(99, 1, strategy);
        (config.her.hindsight_share, config.her.task_goal_share) = (0.0, 1.0);
        let mut rule = Reach::default();
        let all = samples(&mut uniform(config, (0..count).map(|tag| counting(tag, 4))), &mut rule);
        assert!(all.iter().all(|sample| sample.goal == 1000.0 + sample.tag as f32));
        assert_eq!(rule.calls.len(), calls);
    }
}

#[test]
fn a_real_goal_that_changes_is_the_one_of_each_observation() {
    let episode = edited(0, &[0.0; 4], |t, step| step.observation.desired_goal[0] += t as f32);
    let mut replay = uniform(config(9, 2, HerStrategy::None), [episode]);
    let all = samples(&mut replay, &mut Reach::default());
    let goals = |t| seen(&all, 0, t, |sample| (sample.goal - 1000.0, sample.next[3] - 1000.0));
    assert_eq!([0, 1, 2].map(goals), [[(0.0, 1.0)], [(0.0, 2.0)], [(1.0, 2.0)]]);
}

#[test]
fn a_rule_that_cannot_tell_terminations_gets_them_from_real_successes() {
    struct Silent;
    impl GoalRule for Silent {
        fn judge(&mut self, query: GoalQuery<'_>) -> Result<GoalOutcome, EnvError> {
            Reach::default().judge(query)
        }

        fn knows_terminations(&self) -> bool {
            false
        }
    }
    let succeeding = edited(0, &[0.0, 1.0, 2.0, 3.0], |t, step| {
        (step.terminated, step.success) = (t == 2, Some(t == 2));
        step.reward = if t == 2 { 0.0 } else { -1.0 };
    });
    let mut replay = uniform(config(100, 1, HerStrategy::Future), [succeeding]);
    let batch = replay.sample(64, Some(&mut Silent), &mut Rng::new(0)).unwrap();
    let mut samples = batch.returns.iter().zip(&batch.discounts);
    assert!(samples.all(|sample| sample == (&0.0, &0.0) || sample == (&-1.0, &0.9)));
    let fixed_horizon = replay.sample(64, Some(&mut Reach::default()), &mut Rng::new(0)).unwrap();
    assert_eq!(fixed_horizon.discounts, [0.9; 64]);
}

#[test]
fn demonstrations_are_relabelled_and_fade_from_half_of_a_batch() {
    let mut replay = uniform(config(9, 1, HerStrategy::Final), [counting(0, 3)]);
    replay.set_demonstrations(vec![counting(1, 5)], 3.0).unwrap();
    let demonstrated_goals = |replay: &mut Replay| {
        let inputs = draw(replay, 100).inputs;
        Vec::from_iter(inputs.chunks(4).filter(|input| input[0] == 1.0).map(|input| input[3]))
    };
    assert_eq!(demonstrated_goals(&mut replay), [105.0; 50]);
    (0..14).for_each(|_| replay.insert(counting(0, 3)).unwrap());
    assert_eq!(demonstrated_goals(&mut replay), [105.0; 25]);
}
