use maxent_core::{Action, Env, EnvError, EnvSpec, GoalRule, Observation, Paint, Rng, Shape, Step};

use crate::{
    goal_task::goal_task,
    maze::{Layout, Maze},
    plane::{Area, Point, View, point},
};

const MAX_MOVE: f64 = 0.15;
const TOLERANCE: f64 = 0.15;
const RADIUS: f64 = 0.05;
/// The wall runs along the x axis, from the left side to here.
const WALL_END: f64 = 0.3;
/// The wall is thicker than a move, so that no move crosses it.
const HALF_WALL: f64 = 0.2;
const STARTS: Area = Area { low: point(-0.8, -0.7), high: point(-0.6, -0.5) };
const GOALS: Area = Area::square(0.85);

/// Steer a point through a U-shaped corridor to a goal anywhere in it.
///
/// The state and the achieved goal are the position, which starts at one end of the U. The action
/// is a move. Each of the 50 steps pays 0 within 0.15 of the goal, and −1 elsewhere.
#[derive(Clone, Debug)]
pub struct PointMaze(Maze<50>);

goal_task!(PointMaze, Maze, LAYOUT);

const LAYOUT: Layout = Layout {
    tolerance: TOLERANCE,
    radius: RADIUS,
    view: View { half_side: 1.05 },
    place,
    steer,
    walls,
};

fn place(rng: &mut Rng) -> [Point; 2] {
    let start = STARTS.sample(rng, |_| true);
    let is_allowed =
        |goal| !is_near_wall(goal, TOLERANCE) && (goal - start).length() > 3.0 * TOLERANCE;
    [start, GOALS.sample(rng, is_allowed)]
}

fn steer(from: Point, action: Point) -> Point {
    let wanted = Area::square(1.0 - RADIUS).nearest(from + action * MAX_MOVE);
    // One axis at a time, so that the point slides along the wall.
    let blocked = is_near_wall(point(wanted.x, from.y), RADIUS);
    let x = if blocked { WALL_END + RADIUS } else { wanted.x };
    let blocked = is_near_wall(point(x, wanted.y), RADIUS);
    point(x, if blocked { (HALF_WALL + RADIUS).copysign(from.y) } else { wanted.y })
}

fn walls(view: View) -> Vec<Shape> {
    let mut walls = view.walls();
    walls.push(view.line(point(-1.0, 0.0), point(WALL_END, 0.0), 2.0 * HALF_WALL, Paint::Scenery));
    walls
}

fn is_near_wall(at: Point, margin: f64) -> bool {
    at.x < WALL_END + margin && at.y.abs() < HALF_WALL + margin
}
