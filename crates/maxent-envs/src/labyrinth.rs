use maxent_core::{Action, Env, EnvError, EnvSpec, GoalRule, Observation, Paint, Rng, Shape, Step};

use crate::{
    goal_task::goal_task,
    maze::{Layout, Maze},
    plane::{Area, Point, View, point},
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
/// How far from the middle of its cell a wall stops the point, and how far a start or a goal lies.
const ROOM: f64 = 0.4;
const SCATTER: f64 = 0.2;

/// Steer a point from one corner of an 11 × 11 maze to a goal in the far one, 28 cells' walk away.
///
/// The state and the achieved goal are the position, and the action is a move of up to half a cell
/// along each axis. Each of the 100 steps pays 0 within 0.45 of the goal, and −1 elsewhere.
#[derive(Clone, Debug)]
pub struct Labyrinth(Maze<100>);

goal_task!(Labyrinth, Maze, LAYOUT);

const LAYOUT: Layout = Layout {
    tolerance: 0.45,
    radius: 0.2,
    view: View { half_side: MIDDLE + 1.5 },
    place,
    steer,
    walls,
};

fn place(rng: &mut Rng) -> [Point; 2] {
    [-MIDDLE, MIDDLE].map(|at| point(at, at) + Area::square(SCATTER).sample(rng, |_| true))
}

/// One axis at a time, so that the point slides along a wall.
fn steer(from: Point, action: Point) -> Point {
    let x = moved(from.x, action.x * MAX_MOVE, |x| point(x, from.y));
    point(x, moved(from.y, action.y * MAX_MOVE, |y| point(x, y)))
}

fn walls(view: View) -> Vec<Shape> {
    let sides = || (-1..=MAP.len() as i32).map(|index| f64::from(index) - MIDDLE);
    let (mut walls, half) = (Vec::new(), point(0.5, 0.0));
    for y in sides() {
        let row = Vec::from_iter(sides().map(|x| point(x, y)));
        for run in row.split(|&cell| !is_wall(cell)) {
            if let (Some(&first), Some(&last)) = (run.first(), run.last()) {
                walls.push(view.line(first - half, last + half, 1.0, Paint::Scenery));
            }
        }
    }
    walls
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
            let action = ((cell - maze.0.position) * MAX_MOVE.recip()).to_f32();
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
                assert!(!is_wall(maze.0.position), "{:?}", maze.0.position);
            }
        }
    }
}
