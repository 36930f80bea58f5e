use crate::{Paint, Shape};

/// The side of a drawn frame, in pixels.
const SIDE: usize = 480;
const DRAWN_PER_SECOND: f64 = 20.0;
const BACKGROUND: [u8; 3] = [0xf5, 0xf6, 0xf8];

/// One picture of a video.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Its width in pixels.
    pub width: usize,
    /// Its height.
    pub height: usize,
    /// Red, green and blue for each pixel, in rows from the top.
    pub rgb: Vec<u8>,
    /// How many frames make a second.
    pub per_second: f64,
}

impl Frame {
    /// A picture of `shapes`, in the colours of the report.
    pub fn of_shapes(shapes: &[Shape]) -> Self {
        let mut pixels = vec![BACKGROUND; SIDE * SIDE];
        shapes.iter().for_each(|shape| fill(shape, &mut pixels));
        let rgb = pixels.into_flattened();
        Self { width: SIDE, height: SIDE, rgb, per_second: DRAWN_PER_SECOND }
    }
}

fn fill(shape: &Shape, pixels: &mut [[u8; 3]]) {
    let (ends, reach, paint) = match *shape {
        Shape::Circle { centre, radius, paint } => ([centre; 2], radius, paint),
        Shape::Line { from, to, width, paint } => ([from, to], 0.5 * width, paint),
    };
    let [[x0, y0], [x1, y1]] = ends.map(|[x, y]| [x, 1.0 - y].map(|at| at * SIDE as f32));
    let (reach, length) = (reach.abs() * SIDE as f32, (x1 - x0).hypot(y1 - y0));
    let depth = |x: f32, y: f32| {
        if length == 0.0 {
            return reach - x.hypot(y);
        }
        let along = (x * (x1 - x0) + y * (y1 - y0)) / length;
        let across = (y * (x1 - x0) - x * (y1 - y0)) / length;
        (reach - across.abs()).min(along).min(length - along)
    };
    let (colour, opacity) = match paint {
        Paint::Agent => ([0x1f, 0x6f, 0xd6], 1.0),
        Paint::Object => ([0xe0, 0x60, 0x0f], 1.0),
        Paint::Goal => ([0x14, 0x93, 0x5c], 0.55),
        Paint::Scenery => ([0xa5, 0xac, 0xb9], 1.0),
    };
    let span = |one: f32, other: f32| {
        (one.min(other) - reach - 1.0) as usize..SIDE.min((one.max(other) + reach + 2.0) as usize)
    };
    for row in span(y0, y1) {
        for column in span(x0, x1) {
            let inside = depth(column as f32 + 0.5 - x0, row as f32 + 0.5 - y0) + 0.5;
            // NaN is not inside.
            let cover = if inside > 0.0 { opacity * inside.min(1.0) } else { 0.0 };
            for (old, new) in pixels[row * SIDE + column].iter_mut().zip::<[u8; 3]>(colour) {
                *old = (f32::from(*old) * (1.0 - cover) + f32::from(new) * cover).round() as u8;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_cover_their_area_and_y_points_up() {
        let ball = Shape::Circle { centre: [0.5, 0.8], radius: 0.1, paint: Paint::Agent };
        let bar =
            Shape::Line { from: [0.2, 0.1], to: [0.6, 0.4], width: 0.1, paint: Paint::Object };
        let frame = Frame::of_shapes(&[ball, bar]);
        let (upper, lower) = frame.rgb.as_chunks::<3>().0.split_at(SIDE * SIDE / 2);
        for (half, area) in [(upper, 0.0314), (lower, 0.05)] {
            let painted = half.iter().filter(|pixel| pixel[1] < 0xb0).count();
            assert!((painted as f64 / (SIDE * SIDE) as f64 - area).abs() < 5e-4, "{painted}");
        }
    }
}
