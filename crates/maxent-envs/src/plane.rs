//! Points in the plane, and drawing them.

use std::ops::{Add, Mul, Sub};

use maxent_core::{Action, EnvError, Paint, Rng, Shape};

use crate::rules::finite_values;

/// A position or a velocity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

pub const fn point(x: f64, y: f64) -> Point {
    Point { x, y }
}

impl Point {
    /// An action of two numbers, each clipped to ±1.
    pub fn from_action(action: Action<'_>) -> Result<Self, EnvError> {
        let [x, y] = finite_values(action)?;
        Ok(Area::square(1.0).nearest(point(x, y)))
    }

    pub fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y
    }

    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    pub fn to_f32(self) -> [f32; 2] {
        [self.x as f32, self.y as f32]
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        point(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        point(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        point(self.x * factor, self.y * factor)
    }
}

/// An upright rectangle.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub low: Point,
    pub high: Point,
}

impl Area {
    /// The square that reaches `half_side` from the origin each way.
    pub const fn square(half_side: f64) -> Self {
        Self { low: point(-half_side, -half_side), high: point(half_side, half_side) }
    }

    /// The point of this area that is nearest to `to`.
    pub fn nearest(self, to: Point) -> Point {
        point(to.x.clamp(self.low.x, self.high.x), to.y.clamp(self.low.y, self.high.y))
    }

    /// A uniformly random point among those that are `allowed`, which must not be rare.
    pub fn sample(self, rng: &mut Rng, allowed: impl Fn(Point) -> bool) -> Point {
        loop {
            let x = rng.between(self.low.x, self.high.x);
            let candidate = point(x, rng.between(self.low.y, self.high.y));
            if allowed(candidate) {
                return candidate;
            }
        }
    }
}

/// Draws the square that reaches `half_side` from the origin into the unit square.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub half_side: f64,
}

impl View {
    pub fn circle(self, centre: Point, radius: f64, paint: Paint) -> Shape {
        Shape::Circle { centre: self.place(centre), radius: self.scale(radius), paint }
    }

    pub fn line(self, from: Point, to: Point, width: f64, paint: Paint) -> Shape {
        Shape::Line { from: self.place(from), to: self.place(to), width: self.scale(width), paint }
    }

    /// Four walls that enclose the square of ±1.
    pub fn walls(self) -> Vec<Shape> {
        const WIDTH: f64 = 0.04;
        let (middle, end) = (1.0 + WIDTH / 2.0, 1.0 + WIDTH);
        [-middle, middle]
            .into_iter()
            .flat_map(|at| [[point(-end, at), point(end, at)], [point(at, -end), point(at, end)]])
            .map(|[from, to]| self.line(from, to, WIDTH, Paint::Scenery))
            .collect()
    }

    fn place(self, at: Point) -> [f32; 2] {
        [self.scale(at.x) + 0.5, self.scale(at.y) + 0.5]
    }

    fn scale(self, length: f64) -> f32 {
        (0.5 * length / self.half_side) as f32
    }
}
