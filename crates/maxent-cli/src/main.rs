//! The `maxent` command line.

mod args;
mod inspect;
mod machine;
mod output;
mod report;
mod run;
mod settings;
mod solve;
mod study;
mod train;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::Parser;
use machine::Machine;

fn main() -> ExitCode {
    let Cli { command, machine } = Cli::parse();
    let machine = &Machine::new(machine);
    let done = |()| ExitCode::SUCCESS;
    let outcome = match command {
        Command::Train(args) => train::train(args, machine),
        Command::Resume(args) => train::resume(args, machine),
        Command::Eval(args) => inspect::eval(args, machine).map(done),
        Command::Export(args) => inspect::export(args).map(done),
        Command::Solve(args) => solve::solve(args, machine).map(done),
        Command::Check { task } => inspect::check(&task, machine).map(done),
        Command::Study(args) => study::study(args, machine),
        Command::Report(args) => report::report(args).map(done),
        Command::Tasks => inspect::tasks().map(done),
        Command::Adapters => inspect::adapters().map(done),
        Command::Preset(args) => inspect::preset(args, machine).map(done),
    };
    outcome.unwrap_or_else(|error| {
        if !output::is_closed_pipe(&error) {
            output::note(format_args!("error: {}", output::describe(&error)));
        }
        ExitCode::FAILURE
    })
}
