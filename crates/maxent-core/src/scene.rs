use serde::{Deserialize, Serialize};

/// Part of a task's picture. Points are `[x, y]` in the unit square, with y upwards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "shape", rename_all = "snake_case")]
pub enum Shape {
    /// A filled circle.
    Circle {
        /// Its centre.
        centre: [f32; 2],
        /// Its radius.
        radius: f32,
        /// What it stands for.
        paint: Paint,
    },
    /// A straight bar with square ends.
    Line {
        /// One end.
        from: [f32; 2],
        /// The other end.
        to: [f32; 2],
        /// Its thickness.
        width: f32,
        /// What it stands for.
        paint: Paint,
    },
}

/// What a shape stands for; the report picks the colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Paint {
    /// What the policy moves.
    Agent,
    /// What the agent acts on.
    Object,
    /// Where to get to.
    Goal,
    /// Walls and ground.
    Scenery,
}
