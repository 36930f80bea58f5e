use maxent_core::{
    Action, ActionSpace, Env, EnvError, EnvSpec, GoalRule, Observation, Paint, Rng, Shape, Step,
};

use crate::{
    plane::{Area, Point, View, point},
    rules::{Clock, SparseReward},
};

/// From the top down. Cells have a side of 1, and the middle one lies at the origin.
const MAP: [&[u8; 11]; 11] = [
    b".....#....G",
    b".###.#.####",
    b".#.....#...",
    b".#.#####.#.",
    b".#.......#.",
    b".#######.#.",
    b"...#.....#.",
    b"##.#.#####.",
    b"...#...#...",
    b".#####.#.##",
    b"S......#...",
];
const MIDDLE: f64 = 5.0;
/// Less than a wall is thick, so that no move crosses one.
const MAX_MOVE: f64 = 0.5;
const TOLERANCE: f64 = 0.45;
/// How far from the middle of its cell a wall stops the point, and how far a start or a goal lies.
const ROOM: f64 = 0.4;
const SCATTER: f64 = 0.2;

/// Steer a point from one corner of an 11 × 11 maze to a goal in the far one, 28 cells' walk away.
///
/// The state and the achieved goal are the position, and the action is a move of up to half a cell
/// along each axis. Each of the 100 steps pays 0 within 0.45 of the goal, and −1 elsewhere.
#[derive(Clone, Debug)]
pub struct Labyrinth {
    position: Point,
    goal: Point,
    clock: Clock<100>,
    reward: SparseReward,
}

impl Labyrinth {
    fn from_seed(seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let [position, goal] = [-MIDDLE, MIDDLE]
            .map(|corner| point(corner, corner) + Area::square(SCATTER).sample(&mut rng, |_| true));
        let reward = SparseReward { tolerance: TOLERANCE as f32, ends_on_success: false };
        Self { position, goal, clock: Clock::default(), reward }
    }

    fn observe(&self) -> Observation {
        let position = self.position.to_f32();
        Observation::with_goals(position, position, self.goal.to_f32())
    }
}

fn is_wall(at: Point) -> bool {
    let [row, column] = [-at.y, at.x].map(|along| (along.round() + MIDDLE) as i64 as usize);
    MAP.get(row).and_then(|cells| cells.get(column)).is_none_or(|&cell| cell == b'#')
}

/// Where a move along one axis ends. `at` gives the point with that coordinate.
fn moved(from: f64, by: f64, at: impl Fn(f64) -> Point) -> f64 {
    let (cell, way) = (from.round(), by.signum());
    let is_stopped = is_wall(at(cell + way)) && (from + by - cell) * way > ROOM;
    if is_stopped { cell + way * ROOM } else { from + by }
}

impl Default for Labyrinth {
    fn default() -> Self {
        Self::from_seed(0)
    }
}

impl Env for Labyrinth {
    fn spec(&self) -> EnvSpec {
        self.clock.spec(2, 2, ActionSpace::unit_box(2))
    }

    fn set_time_limit(&mut self, steps: usize) -> Result<bool, EnvError> {
        self.clock.set_limit(steps)
    }

    fn reset(&mut self, seed: u64) -> Result<Observation, EnvError> {
        *self = Self { clock: self.clock.restarted(), ..Self::from_seed(seed) };
        Ok(self.observe())
    }

    fn step(&mut self, action: Action<'_>) -> Result<Step, EnvError> {
        let (from, by) = (self.position, Point::from_action(action)? * MAX_MOVE);
        // One axis at a time, so that the point slides along a wall.
        let x = moved(from.x, by.x, |x| point(x, from.y));
        self.position = point(x, moved(from.y, by.y, |y| point(x, y)));
        Ok(self.reward.step(self.observe(), self.clock.tick()))
    }

    fn goal_rule(&mut self) -> Option<&mut dyn GoalRule> {
        Some(&mut self.reward)
    }

    fn draw(&self) -> Vec<Shape> {
        let (view, half) = (View { half_side: MIDDLE + 1.5 }, point(0.5, 0.0));
        let sides = || (-1..=MAP.len() as i32).map(|index| f64::from(index) - MIDDLE);
        let mut shapes = Vec::new();
        for y in sides() {
            let row = Vec::from_iter(sides().map(|x| point(x, y)));
            for run in row.split(|&cell| !is_wall(cell)) {
                if let (Some(&first), Some(&last)) = (run.first(), run.last()) {
                    shapes.push(view.line(first - half, last + half, 1.0, Paint::Scenery));
                }
            }
        }
        shapes.push(view.circle(self.goal, TOLERANCE, Paint::Goal));
        shapes.push(view.circle(self.position, 0.2, Paint::Agent));
        shapes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortest_walk_is_28_cells_and_can_be_walked_in_time() {
        let (start, goal) = (point(-MIDDLE, -MIDDLE), point(MIDDLE, MIDDLE));
        let (mut walks, mut next) = (vec![vec![start]], 0);
        while walks[next].last() != Some(&goal) {
            let walk = walks[next].clone();
            for way in [point(1.0, 0.0), point(-1.0, 0.0), point(0.0, 1.0), point(0.0, -1.0)] {
                let cell = walk[walk.len() - 1] + way;
                if !is_wall(cell) && !walk.contains(&cell) {
                    walks.push([&walk[..], &[cell]].concat());
                }
            }
            next += 1;
        }
        assert_eq!(walks[next].len() - 1, 28);

        let (mut maze, mut last) = (Labyrinth::default(), Step::default());
        for cell in walks[next].iter().flat_map(|cell| [*cell; 3]) {
            let action = ((cell - maze.position) * MAX_MOVE.recip()).to_f32();
            last = maze.step(Action::Continuous(&action)).unwrap();
        }
        assert_eq!((last.success, last.truncated), (Some(true), false));
    }

    #[test]
    fn no_move_ends_in_a_wall() {
        let (mut maze, mut rng) = (Labyrinth::default(), Rng::new(0));
        for _ in 0..20_000 {
            let action = rng.normals(2);
            for _ in 0..3 {
                maze.step(Action::Continuous(&action)).unwrap();
                assert!(!is_wall(maze.position), "{:?}", maze.position);
            }
        }
    }
}
