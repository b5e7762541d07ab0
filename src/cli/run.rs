//! `brokersim run`.

use std::path::{Path, PathBuf};

use super::output::{Failure, Output, note, print};
use crate::input::Source;
use crate::report::terminal;
use crate::scenario::{Scenario, folder_of};

/// Simulate a scenario: how long it takes, what it does to the cluster, and why
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim run scenario.json
  brokersim run scenario.json --json --events events.jsonl

The exit status is 1 if the scenario's `expect` checks fail. A stall by itself is a result, not an error.")]
pub(super) struct Arguments {
    /// The scenario file; - reads standard input
    scenario: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Write each change to a partition to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Use this seed in place of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// List every step and broker, however many
    #[arg(long)]
    all: bool,
}

/// Reads a scenario. Its `inputs` then include its own file.
pub(super) fn read_scenario(path: &Path, seed: Option<u64>) -> Result<Scenario, Failure> {
    let mut scenario = Scenario::from_source(&Source::read(path)?, folder_of(path), seed)?;
    scenario.inputs.push(path.to_owned());
    Ok(scenario)
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let scenario = read_scenario(&self.scenario, self.seed)?;
        let result = match self.events {
            None => scenario.run(),
            Some(path) => {
                let mut events = Output::open(Some(&path), &scenario.inputs)?;
                let result = scenario.run_with_events(|event| {
                    events.write(&(serde_json::to_string(event).expect("an event has only JSON's types") + "\n"))
                });
                events.finish()?;
                result
            }
        };
        print(&if self.json { result.to_json() } else { terminal::run(&result, self.all) })?;
        for check in result.checks.iter().filter(|check| !check.passed) {
            note(&format!("check failed: {}: {}", check.name, check.message));
        }
        if result.passed() { Ok(()) } else { Err(Failure::Expectations) }
    }
}
