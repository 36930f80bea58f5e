//! A pair of axes, with their grid and labels.

use super::axis::Axis;

const TOP: f64 = 10.0;
const RIGHT: f64 = 16.0;
const BOTTOM: f64 = 40.0;
/// The room that a character of a tick's label needs.
const CHARACTER: f64 = 7.5;

pub struct Plot {
    size: [f64; 2],
    x: Axis,
    y: Axis,
    /// The labels of the axes; the second may be empty.
    labels: [String; 2],
    left: f64,
}

impl Plot {
    pub fn new(size: [f64; 2], [x, y]: [Axis; 2], labels: [String; 2]) -> Self {
        let longest = y.ticks().iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
        let left =
            10.0 + CHARACTER * longest as f64 + if labels[1].is_empty() { 0.0 } else { 20.0 };
        Self { size, x, y, labels, left }
    }

    /// A data point's position in the picture.
    pub fn place(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        self.place_shares(self.x.share(x), self.y.share(y))
    }

    fn place_shares(&self, x: f64, y: f64) -> [f64; 2] {
        let [width, height] = self.size;
        [self.left + x * (width - self.left - RIGHT), TOP + (1.0 - y) * (height - TOP - BOTTOM)]
    }

    /// The value of a `points` attribute.
    pub fn path(&self, points: impl IntoIterator<Item = [f64; 2]>) -> String {
        let placed = points.into_iter().map(|point| self.place(point));
        placed.map(|[x, y]| format!("{x:.1},{y:.1} ")).collect()
    }

    /// The whole picture, with `marks` over the grid. `description` must be escaped.
    pub fn svg(&self, description: &str, marks: &str) -> String {
        let [width, height] = self.size;
        let ([left, bottom], [right, _]) =
            (self.place_shares(0.0, 0.0), self.place_shares(1.0, 1.0));
        let mut svg = format!(
            r#"<svg class="plot" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" aria-label="{description}">"#
        );
        for (share, label) in self.y.ticks() {
            let [_, y] = self.place_shares(0.0, share);
            svg += &format!(r#"<path class="grid" d="M{left} {y:.1}H{right}"/>"#);
            svg += &text([left - 7.0, y + 4.0], "end", &label);
        }
        for (share, label) in self.x.ticks() {
            let [x, _] = self.place_shares(share, 0.0);
            svg += &format!(r#"<path class="axis" d="M{x:.1} {bottom}v4"/>"#);
            svg += &text([x, bottom + 18.0], "middle", &label);
        }
        svg += &format!(r#"<path class="axis" d="M{left} {bottom}H{right}"/>"#);
        svg += &text([(left + right) / 2.0, height - 4.0], "middle", &self.labels[0]);
        let upright = text([-(TOP + bottom) / 2.0, 12.0], "middle", &self.labels[1]);
        svg + &format!(r#"<g transform="rotate(-90)">{upright}</g>{marks}</svg>"#)
    }
}

fn text([x, y]: [f64; 2], anchor: &str, label: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{label}</text>"#)
}
