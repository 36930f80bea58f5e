use maxent_core::{Action, Env, EnvError, EnvSpec, GoalRule, Observation, Shape, Step};

use crate::{
    goal_task::goal_task,
    plane::{Area, Point, point},
    table::{Layout, PUSHER_RADIUS, Placement, Table},
};

const WHOLE_TABLE: Area = Area::square(1.0 - PUSHER_RADIUS);

const PUSH: Layout = Layout {
    reach: WHOLE_TABLE,
    friction: 0.2,
    grip: 0.3,
    tolerance: 0.12,
    place: |rng| {
        let middle = Area::square(0.56);
        // Objects both near and far: the near ones teach the first pushes.
        let object = middle.sample(rng, |object| object.length() > 0.35);
        let goal = middle.sample(rng, |goal| (0.2..0.45).contains(&(goal - object).length()));
        Placement { pusher: Point::default(), object, goal }
    },
};

const SLIDE: Layout = Layout {
    reach: Area { high: point(-0.45, WHOLE_TABLE.high.y), ..WHOLE_TABLE },
    friction: 0.002,
    grip: 1.0,
    tolerance: 0.15,
    place: |rng| {
        let objects = Area { low: point(-0.5, -0.2), high: point(-0.4, 0.2) };
        let goals = Area { low: point(0.05, -0.35), high: point(0.5, 0.35) };
        let (object, goal) = (objects.sample(rng, |_| true), goals.sample(rng, |_| true));
        Placement { pusher: point(-0.85, 0.0), object, goal }
    },
};

/// Push a disc across a table to a goal: FetchPush in the plane.
///
/// The state holds five pairs: the pusher's position, the object's, the second minus the first, and
/// the two velocities. The action is the pusher's velocity, and the goal is the object's position.
/// Each of the 50 steps pays 0 within 0.12 of the goal, and −1 elsewhere.
#[derive(Clone, Debug)]
pub struct Push(Table);

/// Strike a puck so that it glides to a goal beyond the pusher's reach: FetchSlide in the plane.
///
/// State, action and goal are those of [`Push`]. Each of the 50 steps pays 0 within 0.15 of the
/// goal, and −1 elsewhere.
#[derive(Clone, Debug)]
pub struct Slide(Table);

goal_task!(Push, Table, PUSH);
goal_task!(Slide, Table, SLIDE);
