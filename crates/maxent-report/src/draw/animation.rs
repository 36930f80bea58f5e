//! An episode as a film strip, which the style sheet moves on a frame at a time.

use maxent_core::{Paint, Shape};

use super::evenly_spaced;
use crate::run::is_finite_shape;

const MAX_FRAMES: usize = 250;
const FRAMES_PER_SECOND: f64 = 20.0;
/// The share of a loop in which the strip moves, as in the style sheet. The last frame then stays.
const MOVING_SHARE: f64 = 0.8;
/// The side of a frame, in the picture's units.
const SIDE: f32 = 200.0;

/// A looping animation of `frames`, if there are any.
pub fn episode_svg(frames: &[Vec<Shape>]) -> Option<String> {
    let frames: Vec<_> = evenly_spaced(frames, MAX_FRAMES).collect();
    let first = frames.first()?;
    // The shapes with which every frame begins are drawn once, behind the strip.
    let shared = |frame: &&Vec<Shape>| frame.iter().zip(*first).take_while(|(a, b)| a == b).count();
    let still = frames.iter().map(shared).min()?;

    let backdrop = shapes(&first[..still]);
    let mut strip = String::new();
    for (index, frame) in frames.iter().enumerate() {
        let (x, moving) = (index as f32 * SIDE, shapes(&frame[still..]));
        strip += &format!(r#"<svg x="{x}" width="{SIDE}" height="{SIDE}">{moving}</svg>"#);
    }
    let moves = frames.len() - 1;
    let seconds = (moves as f64 / FRAMES_PER_SECOND / MOVING_SHARE).max(1.5);
    let style = format!(
        "--end:-{}px;animation-duration:{seconds:.2}s;animation-timing-function:steps({})",
        moves as f32 * SIDE,
        moves.max(1)
    );
    Some(format!(
        r#"<svg class="scene" viewBox="0 0 {SIDE} {SIDE}" role="img" aria-label="An episode of the policy">{backdrop}<g class="strip" style="{style}">{strip}</g></svg>"#
    ))
}

fn shapes(shapes: &[Shape]) -> String {
    // Far outside the frame is as good as further, and cannot overflow.
    let scaled = |length: f32| SIDE * length.clamp(-100.0, 100.0);
    let place = |[x, y]: [f32; 2]| [scaled(x), scaled(1.0 - y)];
    let draw = |shape: &Shape| match *shape {
        Shape::Circle { centre, radius, paint } => {
            let ([x, y], radius, class) = (place(centre), scaled(radius.abs()), class(paint));
            format!(r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="{radius:.1}"/>"#)
        }
        Shape::Line { from, to, width, paint } => {
            let ([[x1, y1], [x2, y2]], width) = ([from, to].map(place), scaled(width.abs()));
            format!(
                r#"<path class="{}" d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke-width="{width:.1}"/>"#,
                class(paint)
            )
        }
    };
    shapes.iter().filter(|shape| is_finite_shape(shape)).map(draw).collect()
}

fn class(paint: Paint) -> &'static str {
    match paint {
        Paint::Agent => "agent",
        Paint::Object => "object",
        Paint::Goal => "goal",
        Paint::Scenery => "scenery",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn still_shapes_are_drawn_once_and_y_points_up() {
        let ball = |y, paint| Shape::Circle { centre: [0.25, y], radius: 0.1, paint };
        let frames = [0.0, 0.9].map(|y| vec![ball(0.5, Paint::Goal), ball(y, Paint::Agent)]);

        let svg = episode_svg(&frames).unwrap();

        assert_eq!((svg.matches("goal").count(), svg.matches("agent").count()), (1, 2));
        assert!(svg.contains(r#"cx="50.0" cy="20.0" r="20.0""#) && svg.contains("--end:-200px"));
        assert_eq!(episode_svg(&[]), None);
    }
}
