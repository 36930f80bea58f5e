//! Pictures, as SVG. Their colours come from the classes in `style.css`.

mod animation;
mod axis;
mod exploration;
mod goals;
mod lines;
mod plot;

pub use animation::episode_svg;
pub use axis::Scale;
pub use exploration::exploration_svgs;
pub use goals::GoalScatter;
pub use lines::{Line, LineChart, colour_class};

/// The colours, light and dark, and the look of every picture.
pub const STYLE: &str = include_str!("style.css");

/// At most `limit` of `items`, evenly spaced, with the first and the last among them.
fn evenly_spaced<T>(items: &[T], limit: usize) -> impl Iterator<Item = &T> {
    let count = items.len().min(limit);
    (0..count).map(move |index| &items[index * (items.len() - 1) / (count - 1).max(1)])
}
