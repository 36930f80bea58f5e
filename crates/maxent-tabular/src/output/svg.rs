use std::fmt::{self, Display, Formatter};

use super::Precision;
use crate::{Error, Grid, Result, Solution, error::ensure};

/// The most cells that are drawn.
const MAX_CELLS: usize = 65_536;

// Lengths, in pixels.
const CELL: usize = 80;
const MARGIN: usize = 16;
const HEADER: usize = 56;
const FOOTER: usize = 64;
const MIN_WIDTH: usize = 480;
const MAX_SHOWN_WIDTH: usize = 1600;
const LONGEST_ARROW: f64 = 27.0;

/// The colours of the lowest, the middle and the highest value. Dark ink reads well on all.
const RAMP: [[f64; 3]; 3] = [[255.0, 250.0, 222.0], [170.0, 222.0, 190.0], [96.0, 168.0, 222.0]];
const INK: &str = "#16202a";
const TERMINAL: &str = "#46505a";
const UNREACHABLE: &str = "#e4e4e4";
const START: &str = "#d9480f";

impl Solution<'_> {
    /// An SVG picture of a grid's values and policy, at the first step under a horizon.
    ///
    /// Refuses an MDP without a [`Grid`], or with more than 65,536 cells.
    pub fn svg(&self) -> Result<String> {
        let mdp = self.mdp;
        let grid = mdp.grid().ok_or_else(|| {
            Error::Invalid("only a grid can be drawn; a file declares one as `grid`".to_owned())
        })?;
        let cells = mdp.states();
        ensure!(
            cells <= MAX_CELLS,
            "the grid has {cells} cells, but at most {MAX_CELLS} are drawn"
        );
        let reached = mdp.reached_by(|_| true);
        let shown = || (0..cells).filter(|&state| reached[state]).map(|state| self.values.v[state]);
        let (low, high) = (shown().fold(f64::MAX, f64::min), shown().fold(f64::MIN, f64::max));
        let picture = Picture {
            solution: self,
            grid,
            headings: grid.headings(mdp),
            precision: Precision::new(4, low.abs().max(high.abs())),
            marks_starts: mdp.starts().count() < shown().count(),
            reached,
            low,
            high,
        };
        Ok(picture.to_string())
    }
}

struct Picture<'a> {
    solution: &'a Solution<'a>,
    grid: Grid,
    headings: Vec<Option<usize>>,
    precision: Precision,
    /// False if episodes start everywhere.
    marks_starts: bool,
    reached: Vec<bool>,
    /// The range of the values of reachable states.
    low: f64,
    high: f64,
}

impl Display for Picture<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let width = (self.grid.columns * CELL + 2 * MARGIN).max(MIN_WIDTH);
        let height = HEADER + self.grid.rows * CELL + FOOTER;
        let shown_width = width.min(MAX_SHOWN_WIDTH);
        let shown_height = (height * shown_width).div_ceil(width);
        let caption = self.solution.caption();
        writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{shown_width}" height="{shown_height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">
<rect width="{width}" height="{height}" fill="white"/>
<text x="{MARGIN}" y="26" font-size="16" font-weight="bold">Optimal soft values and policy</text>
<text x="{MARGIN}" y="44">{caption}</text>"#
        )?;
        (0..self.reached.len()).try_for_each(|state| self.write_cell(state, out))?;
        self.write_legend(height - FOOTER + MARGIN, out)?;
        writeln!(out, "</svg>")
    }
}

impl Picture<'_> {
    /// Draws around the point where the arrows meet, which is above the cell's number.
    fn write_cell(&self, state: usize, out: &mut Formatter<'_>) -> fmt::Result {
        let (mdp, value) = (self.solution.mdp, self.solution.values.v[state]);
        let (row, column) = self.grid.cell(state);
        let (x, y) = (MARGIN + column * CELL + CELL / 2, HEADER + row * CELL + 32);
        let fill = match (mdp.is_terminal(state), self.reached[state]) {
            (true, _) => TERMINAL.to_owned(),
            (_, false) => UNREACHABLE.to_owned(),
            // A range within the error bound is noise.
            _ if self.high - self.low <= 2.0 * self.solution.values.error_bound => colour(0.5),
            _ => colour((value - self.low) / (self.high - self.low)),
        };
        write!(
            out,
            r#"<g transform="translate({x} {y})" text-anchor="middle"><title>state {state}: v = {value:?}</title><rect x="-39" y="-31" width="78" height="78" rx="4" fill="{fill}"/>"#
        )?;
        if mdp.is_terminal(state) {
            write!(out, r#"<text y="12" fill="white">terminal</text>"#)?;
        } else if self.reached[state] {
            if self.marks_starts && mdp.initial()[state] > 0.0 {
                write!(out, r#"<circle cx="-30" cy="-22" r="5" fill="{START}"/>"#)?;
            }
            self.write_arrows(state, out)?;
            write!(out, r#"<text y="42">{}</text>"#, self.precision.show(value))?;
        }
        writeln!(out, "</g>")
    }

    /// One shape for each heading, whose area is its probability. Staying put is a ring.
    fn write_arrows(&self, state: usize, out: &mut Formatter<'_>) -> fmt::Result {
        const STAYS: usize = 8;
        let mut shares = [0.0; STAYS + 1];
        for (heading, probability) in self.headings.iter().zip(self.solution.policy(state)) {
            shares[heading.unwrap_or(STAYS)] += probability;
        }
        for (heading, share) in shares.into_iter().enumerate().filter(|(_, share)| *share >= 0.01) {
            let size = LONGEST_ARROW * f64::sqrt(share);
            if heading == STAYS {
                let radius = 0.4 * size;
                write!(
                    out,
                    r#"<circle r="{radius:.1}" fill="none" stroke="{INK}" stroke-width="2"/>"#
                )?;
            } else {
                write!(
                    out,
                    r#"<path transform="rotate({}) scale({size:.1})" d="M0-.07H.6V-.24L1 0 .6.24V.07H0Z"/>"#,
                    45 * heading
                )?;
            }
        }
        Ok(())
    }

    fn write_legend(&self, top: usize, out: &mut Formatter<'_>) -> fmt::Result {
        let [first, middle, last] = [0.0, 0.5, 1.0].map(colour);
        let (low, high) = (self.precision.show(self.low), self.precision.show(self.high));
        writeln!(
            out,
            r#"<linearGradient id="ramp"><stop stop-color="{first}"/><stop offset=".5" stop-color="{middle}"/><stop offset="1" stop-color="{last}"/></linearGradient>
<g transform="translate({MARGIN} {top})">
<rect width="180" height="12" fill="url(#ramp)"/>
<text y="28">{low}</text><text x="90" y="28" text-anchor="middle">v</text><text x="180" y="28" text-anchor="end">{high}</text>
<circle cx="216" cy="6" r="5" fill="{START}"/><text x="227" y="10">start</text>
<rect x="276" width="12" height="12" fill="{UNREACHABLE}"/><text x="294" y="10">never reached</text>
<text x="210" y="28">An arrow's area is its probability.</text>
</g>"#
        )
    }
}

/// The colour at a position from 0 to 1 along the ramp.
fn colour(position: f64) -> String {
    let (from, to, along) = if position < 0.5 {
        (RAMP[0], RAMP[1], 2.0 * position)
    } else {
        (RAMP[1], RAMP[2], 2.0 * position - 1.0)
    };
    let [red, green, blue] = [0, 1, 2].map(|i| (from[i] + along * (to[i] - from[i])).round() as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
