//! The `maxent` command line: arguments, progress and printing. `maxent-run` does the work.

mod args;
mod inspect;
mod output;
mod progress;
mod requests;
mod signals;
mod solve;
mod train;

use std::process::ExitCode;

use args::{Cli, Command, MachineArgs};
use clap::Parser;
use maxent::{Lab, run::text::describe};

fn main() -> ExitCode {
    let Cli { command, machine } = Cli::parse();
    let lab = lab_on(machine);
    let done = |()| ExitCode::SUCCESS;
    let outcome = match command {
        Command::Train(args) => train::train(args, lab),
        Command::Resume(args) => train::resume(args, lab),
        Command::Eval(args) => inspect::eval(args, &lab).map(done),
        Command::Export(args) => inspect::export(args, &lab).map(done),
        Command::Solve(args) => solve::solve(args, &lab).map(done),
        Command::Check { task, set } => inspect::check(&task, &set, &lab).map(done),
        Command::Setup => inspect::setup().map(done),
        Command::Study(args) => train::study(args, &lab),
        Command::Report(args) => inspect::report(args).map(done),
        Command::Tasks => inspect::tasks().map(done),
        Command::Adapters => inspect::adapters().map(done),
        Command::Preset(args) => inspect::preset(args, &lab).map(done),
    };
    outcome.unwrap_or_else(|error| {
        if !output::is_closed_pipe(&error) {
            output::note(format_args!("error: {}", describe(&error)));
        }
        ExitCode::FAILURE
    })
}

fn lab_on(MachineArgs { threads, step_timeout, adapter }: MachineArgs) -> Lab {
    threads.into_iter().for_each(maxent::ops::limit_threads);
    let mut lab = Lab::default().notes(|text| output::note(text));
    (lab.threads, lab.adapter) = (threads, adapter);
    lab.gym.step_timeout = step_timeout.unwrap_or(lab.gym.step_timeout);
    lab.gym.start_timeout = lab.gym.start_timeout.max(lab.gym.step_timeout);
    lab
}
