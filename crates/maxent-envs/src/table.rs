//! A round pusher and a round object on a walled table of ±1. Time is counted in steps.

use maxent_core::{Action, ActionSpace, EnvError, EnvSpec, Observation, Paint, Rng, Shape, Step};

use crate::{
    plane::{Area, Point, View, point},
    rules::{Clock, SparseReward},
};

pub const PUSHER_RADIUS: f64 = 0.08;
const OBJECT_RADIUS: f64 = 0.12;
/// The distance between the centres when the two touch.
const CONTACT: f64 = PUSHER_RADIUS + OBJECT_RADIUS;
/// How far the pusher moves along an axis in a step, at most.
const MAX_SPEED: f64 = 0.065;
const SUBSTEPS: u8 = 8;
const SUBSTEP: f64 = 1.0 / SUBSTEPS as f64;

/// What tells one task on the table from another.
#[derive(Debug)]
pub struct Layout {
    /// Where the pusher's centre can go.
    pub reach: Area,
    /// The speed that the object loses to the table in a step.
    pub friction: f64,
    /// The friction between the two. At 1, a push within 45° of head-on does not slip.
    pub grip: f64,
    /// How near the object's centre must come to the goal.
    pub tolerance: f64,
    pub place: fn(&mut Rng) -> Placement,
}

/// Where things are at the start of an episode.
pub struct Placement {
    pub pusher: Point,
    pub object: Point,
    pub goal: Point,
}

#[derive(Clone, Debug)]
pub struct Table {
    layout: &'static Layout,
    pusher: Body,
    object: Body,
    goal: Point,
    pub clock: Clock<50>,
    pub reward: SparseReward,
}

#[derive(Clone, Copy, Debug)]
struct Body {
    position: Point,
    velocity: Point,
}

impl Body {
    fn resting_at(position: Point) -> Self {
        Self { position, velocity: Point::default() }
    }

    /// Moves for one substep, losing any speed that leads out of `area`.
    fn advance_within(&mut self, area: Area) {
        let next = area.nearest(self.position + self.velocity * SUBSTEP);
        self.velocity = (next - self.position) * f64::from(SUBSTEPS);
        self.position = next;
    }
}

impl Table {
    pub fn new(layout: &'static Layout, seed: u64) -> Self {
        let Placement { pusher, object, goal } = (layout.place)(&mut Rng::new(seed));
        Self {
            layout,
            pusher: Body::resting_at(pusher),
            object: Body::resting_at(object),
            goal,
            clock: Clock::default(),
            reward: SparseReward { tolerance: layout.tolerance as f32, ends_on_success: false },
        }
    }

    pub fn spec(&self) -> EnvSpec {
        self.clock.spec(10, 2, ActionSpace::unit_box(2))
    }

    pub fn observe(&self) -> Observation {
        let Self { pusher, object, .. } = self;
        let state = [
            pusher.position,
            object.position,
            object.position - pusher.position,
            pusher.velocity * MAX_SPEED.recip(),
            object.velocity * MAX_SPEED.recip(),
        ]
        .map(Point::to_f32);
        Observation::with_goals(state.as_flattened(), object.position.to_f32(), self.goal.to_f32())
    }

    pub fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let velocity = Point::from_action(action)? * MAX_SPEED;
        for _ in 0..SUBSTEPS {
            let offset = self.object.position - self.pusher.position;
            self.pusher.velocity = velocity;
            self.pusher.advance_within(self.layout.reach);
            self.slow_object();
            self.push_object(offset);
            self.object.advance_within(Area::square(1.0 - OBJECT_RADIUS));
            self.stop_pusher_at_object();
        }
        Ok(self.reward.step(self.observe(), self.clock.tick()))
    }

    fn slow_object(&mut self) {
        let (speed, loss) = (self.object.velocity.length(), self.layout.friction * SUBSTEP);
        let kept = if speed > loss { 1.0 - loss / speed } else { 0.0 };
        self.object.velocity = self.object.velocity * kept;
    }

    /// Gives the object just the speed that keeps it clear of the pusher through this substep, so
    /// neither passes into the other, and drags it sideways as far as the grip allows.
    fn push_object(&mut self, offset: Point) {
        let distance = offset.length();
        let normal = offset * distance.recip();
        let relative = self.pusher.velocity - self.object.velocity;
        let shove = relative.dot(normal) - (distance - CONTACT) / SUBSTEP;
        if shove > 0.0 {
            let tangent = point(-normal.y, normal.x);
            let most = self.layout.grip * shove;
            let drag = relative.dot(tangent).clamp(-most, most);
            self.object.velocity = self.object.velocity + normal * shove + tangent * drag;
        }
    }

    /// An object against a wall cannot give way, so the pusher must.
    fn stop_pusher_at_object(&mut self) {
        let offset = self.object.position - self.pusher.position;
        let distance = offset.length();
        if distance < CONTACT {
            let clear = self.object.position - offset * (CONTACT / distance);
            self.pusher.position = self.layout.reach.nearest(clear);
        }
    }

    pub fn draw(&self) -> Vec<Shape> {
        let view = View { half_side: 1.05 };
        let mut shapes = view.walls();
        let edge = self.layout.reach.high.x + PUSHER_RADIUS;
        if edge < 1.0 - PUSHER_RADIUS {
            shapes.push(view.line(point(edge, -1.0), point(edge, 1.0), 0.01, Paint::Scenery));
        }
        // The object lies wholly inside the drawn goal exactly when the task is solved.
        shapes.extend([
            view.circle(self.goal, OBJECT_RADIUS + self.layout.tolerance, Paint::Goal),
            view.circle(self.object.position, OBJECT_RADIUS, Paint::Object),
            view.circle(self.pusher.position, PUSHER_RADIUS, Paint::Agent),
        ]);
        shapes
    }
}
