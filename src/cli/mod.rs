//! The command line: one small file for each command.

mod capacity;
mod compare;
mod completions;
#[cfg(feature = "serve")]
mod ctl;
mod describe;
mod disks;
mod drafts;
mod example;
mod explain;
mod folder;
mod import;
mod learn;
mod output;
mod plan;
mod programs;
mod progress;
mod risk;
mod run;
mod schema;
#[cfg(feature = "serve")]
mod serve;
mod shell;
#[cfg(feature = "snapshot")]
mod snapshot;
mod studio;
mod study;
mod sweep;
mod throttle;
mod what_if;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Simulates restarts, decommissions and throttled reassignments on an Apache Kafka cluster.
#[derive(Parser)]
#[command(
    name = "brokersim",
    version,
    after_help = "\
Start with:
  brokersim studio
  brokersim example retire-broker -o scenario.json
  brokersim run scenario.json

Exit status: 0 done, 1 a scenario's checks failed, 2 bad input,
3 a cluster cannot be reached or output cannot be written."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "a process makes one")]
enum Command {
    Run(run::Arguments),
    Describe(describe::Arguments),
    Import(import::Arguments),
    #[cfg(feature = "snapshot")]
    Snapshot(snapshot::Arguments),
    Progress(progress::Arguments),
    Plan(plan::Arguments),
    Compare(compare::Arguments),
    Sweep(sweep::Arguments),
    Throttle(throttle::Arguments),
    Risk(risk::Arguments),
    Capacity(capacity::Arguments),
    Disks(disks::Arguments),
    Studio(studio::Arguments),
    #[cfg(feature = "serve")]
    Serve(serve::Arguments),
    #[cfg(feature = "serve")]
    Ctl(ctl::Arguments),
    Explain(explain::Arguments),
    Shell(shell::Arguments),
    Learn(learn::Arguments),
    Example(example::Arguments),
    Schema(schema::Arguments),
    Completions(completions::Arguments),
}

/// Runs the `brokersim` program with the arguments of this process.
pub fn main() -> ExitCode {
    let done: Result<(), output::Failure> = match Arguments::parse().command {
        Command::Run(arguments) => arguments.run(),
        Command::Describe(arguments) => arguments.run(),
        Command::Import(arguments) => arguments.run(),
        #[cfg(feature = "snapshot")]
        Command::Snapshot(arguments) => arguments.run(),
        Command::Progress(arguments) => arguments.run(),
        Command::Plan(arguments) => arguments.run(),
        Command::Compare(arguments) => arguments.run(),
        Command::Sweep(arguments) => arguments.run(),
        Command::Throttle(arguments) => arguments.run(),
        Command::Risk(arguments) => arguments.run(),
        Command::Capacity(arguments) => arguments.run(),
        Command::Disks(arguments) => arguments.run(),
        Command::Studio(arguments) => arguments.run(),
        #[cfg(feature = "serve")]
        Command::Serve(arguments) => arguments.run(),
        #[cfg(feature = "serve")]
        Command::Ctl(arguments) => arguments.run(),
        Command::Explain(arguments) => arguments.run(),
        Command::Shell(arguments) => arguments.run(),
        Command::Learn(arguments) => arguments.run(),
        Command::Example(arguments) => arguments.run(),
        Command::Schema(arguments) => arguments.run(),
        Command::Completions(arguments) => arguments.run(Arguments::command()),
    };
    done.map_or_else(output::Failure::report, |()| ExitCode::SUCCESS)
}
