use std::fmt::{self, Display, Formatter};

use super::Precision;
use crate::{
    Grid, Solution,
    soft::{maximum, norm},
};

/// A longer table shows only its first and last `EDGE_STATES`.
const MAX_STATES: usize = 64;
const EDGE_STATES: usize = 10;

/// With more actions, the table shows only the likeliest.
const MAX_ACTIONS: usize = 6;

/// A grid with a longer side gets no map.
const MAX_MAP_SIDE: usize = 40;

/// By heading: clockwise from the right.
const ARROWS: [char; 8] = ['→', '↘', '↓', '↙', '←', '↖', '↑', '↗'];

/// A summary, a map of a small grid, and a table of states that is shortened for a large MDP.
impl Display for Solution<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.write_summary(out)?;
        let mut labels: Vec<String> = (0..self.mdp.actions()).map(|a| a.to_string()).collect();
        if let Some(grid) = self.mdp.grid().filter(|g| g.rows.max(g.columns) <= MAX_MAP_SIDE) {
            let headings = grid.headings(self.mdp).into_iter();
            let arrows: Vec<char> =
                headings.map(|turn| turn.map_or('•', |turn| ARROWS[turn])).collect();
            self.write_map(grid, &arrows, out)?;
            labels.iter_mut().zip(arrows).for_each(|(label, arrow)| label.push(arrow));
        }
        self.write_states(&labels, out)
    }
}

impl Solution<'_> {
    fn write_summary(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (mdp, values, objective) = (self.mdp, &self.values, &self.objective);
        let in_rewards = Precision::new(8, norm(&[objective.total, objective.expected_return]));
        let entropy = match objective.entropy {
            f64::INFINITY => "infinite".to_owned(),
            nats if nats.is_nan() => "unknown: the policy wanders too long to sum it".to_owned(),
            nats => format!("{} nats", Precision::new(8, nats.max(1.0)).show(nats)),
        };
        writeln!(out, "{} states, {} actions; {}", mdp.states(), mdp.actions(), self.caption())?;
        writeln!(out, "objective    {}", in_rewards.show(objective.total))?;
        writeln!(out, "return       {}", in_rewards.show(objective.expected_return))?;
        writeln!(out, "entropy      {entropy}")?;
        writeln!(
            out,
            "error bound  {:.1e} after {} iterations\n",
            values.error_bound, values.iterations
        )
    }

    fn write_map(&self, grid: Grid, arrows: &[char], out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "Likeliest action (■ terminal):")?;
        for state in 0..self.mdp.states() {
            let mark =
                if self.mdp.is_terminal(state) { '■' } else { arrows[self.likeliest(state)] };
            let ends_row = grid.cell(state).1 + 1 == grid.columns;
            write!(out, " {mark}{}", if ends_row { "\n" } else { "" })?;
        }
        writeln!(out)
    }

    fn write_states(&self, labels: &[String], out: &mut Formatter<'_>) -> fmt::Result {
        let states = self.mdp.states();
        let all_actions = labels.len() <= MAX_ACTIONS;
        let mut header = vec!["state".to_owned(), "v".to_owned()];
        if all_actions {
            for name in ["q", "π"] {
                header.extend(labels.iter().map(|label| format!("{name}({label})")));
            }
        } else {
            header.extend(["likeliest", "its q", "its π"].map(String::from));
        }

        let precision = Precision::new(6, norm(&self.values.v[..states]));
        let row = |state: usize| {
            let mut cells = vec![state.to_string()];
            if self.mdp.is_terminal(state) {
                cells.push("terminal".to_owned());
                return cells;
            }
            cells.push(precision.show(self.values.v[state]));
            let mut shown = 0..labels.len();
            if !all_actions {
                let action = self.likeliest(state);
                cells.push(labels[action].clone());
                shown = action..action + 1;
            }
            cells.extend(self.q(state)[shown.clone()].iter().map(|&q| precision.show(q)));
            cells.extend(self.policy(state)[shown].iter().map(|p| format!("{p:.4}")));
            cells
        };

        let mut rows = vec![header];
        if states <= MAX_STATES {
            rows.extend((0..states).map(row));
            return write_aligned(&rows, out);
        }
        rows.extend((0..EDGE_STATES).map(row));
        rows.push(vec!["…".to_owned()]);
        rows.extend((states - EDGE_STATES..states).map(row));
        write_aligned(&rows, out)?;
        writeln!(out, "{} states are left out; the JSON has them all.", states - 2 * EDGE_STATES)
    }

    fn likeliest(&self, state: usize) -> usize {
        let policy = self.policy(state);
        let highest = maximum(policy);
        policy.iter().position(|&probability| probability == highest).unwrap_or(0)
    }
}

/// Right-aligns each column. The first row is the longest.
fn write_aligned(rows: &[Vec<String>], out: &mut Formatter<'_>) -> fmt::Result {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<usize> = (0..rows[0].len()).filter_map(width).collect();
    for row in rows {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}"));
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  "))?;
    }
    Ok(())
}
