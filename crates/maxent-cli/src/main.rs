//! The `maxent` command line.

mod args;
mod inspect;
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

fn main() -> ExitCode {
    let Cli { command, threads } = Cli::parse();
    if let Some(threads) = threads {
        maxent::ops::limit_threads(threads);
    }
    let done = |()| ExitCode::SUCCESS;
    let outcome = match command {
        Command::Train(args) => train::train(args),
        Command::Resume(args) => train::resume(args),
        Command::Eval(args) => inspect::eval(args).map(done),
        Command::Export(args) => inspect::export(args).map(done),
        Command::Solve(args) => solve::solve(args).map(done),
        Command::Check { task } => inspect::check(&task).map(done),
        Command::Study(args) => study::study(args, threads),
        Command::Report(args) => report::report(args).map(done),
        Command::Tasks => inspect::tasks().map(done),
        Command::Preset(args) => inspect::preset(args).map(done),
    };
    outcome.unwrap_or_else(|error| {
        if !output::is_closed_pipe(&error) {
            output::note(format_args!("error: {}", output::describe(&error)));
        }
        ExitCode::FAILURE
    })
}
