//! End-to-end tests through the public API. They are one program, since each links all of Burn.

mod backends;
mod backends_against_pytorch;
mod boundaries;
mod choices;
mod demonstrations;
mod evaluation;
mod experience;
mod exports;
mod faults;
mod fine_tuning;
mod formats;
mod goal_choice;
mod goal_rules;
mod lab;
mod learning;
mod own_agent;
mod own_parts;
mod resume;
mod row_blocks;
mod support;
mod units;
