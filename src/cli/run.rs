//! `brokersim run`.

use std::path::{Path, PathBuf};

use super::folder::{Folder, command_line};
use super::output::{Failure, Output, note, print};
use super::programs::{self, Programs};
use super::what_if::WhatIf;
use crate::analysis::Run;
use crate::balance::Policies;
use crate::finding::Severity;
use crate::input::{InputError, Source};
use crate::report::{run as report, terminal};
use crate::scenario::{Scenario, folder_of};

/// Simulate a change: how long it takes, what it does to the cluster, and why
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim run cluster.json --retire 4 --throttle 50MB/s
  brokersim run cluster.json --plan plan.json --throttle 50MB/s --save-scenario tonight.json
  brokersim run cluster.json --rolling-restart --downtime 5m
  brokersim run scenario.json
  brokersim run scenario.json --out report
  brokersim run scenario.json --json --events events.jsonl

With `expect` in the scenario, or --fail-on, the exit status is 1 if a check fails or harm is found.")]
pub(super) struct Arguments {
    /// A scenario file, or a cluster file for the changes given as flags; - reads standard input
    #[arg(value_name = "SCENARIO_OR_CLUSTER")]
    scenario: PathBuf,
    #[command(flatten)]
    reporting: Reporting,
    /// Write each change to a partition to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Use this seed in place of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    programs: programs::Arguments,
    #[command(flatten)]
    what_if: WhatIf,
}

/// What becomes of a run's result.
#[derive(clap::Args)]
pub(super) struct Reporting {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Write a report to this folder: a page with charts, a summary for a ticket, JSON and CSV
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Exit with status 1 on a finding this grave that `expect` does not ask for [default: error, if there is an `expect`]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// List every step, broker and assumption
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum FailOn {
    Error,
    Warning,
}

impl From<FailOn> for Severity {
    fn from(fail_on: FailOn) -> Self {
        match fail_on {
            FailOn::Error => Self::Error,
            FailOn::Warning => Self::Warning,
        }
    }
}

/// Reads a scenario. Its `inputs` then include its own file.
pub(super) fn read_scenario(path: &Path, seed: Option<u64>) -> Result<Scenario, Failure> {
    Ok(scenario_in(&Source::read(path)?, path, seed, &Policies::default())?)
}

fn scenario_in(source: &Source, path: &Path, seed: Option<u64>, policies: &Policies) -> Result<Scenario, InputError> {
    let mut scenario = Scenario::from_source_with(source, folder_of(path), seed, policies)?;
    scenario.inputs.push(path.to_owned());
    Ok(scenario)
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let programs = self.programs.load()?;
        let saved = self.what_if.details.save_scenario.as_ref();
        if saved.is_some_and(|path| path == Path::new("-") || Some(path) == self.events.as_ref()) {
            let cause = "the scenario would be mixed with other output";
            return Err(InputError::new(cause, "give --save-scenario a file of its own").into());
        }
        let source = Source::read(&self.scenario)?;
        let mut scenario = if self.what_if.is_given()? {
            self.what_if.scenario(&source, &self.scenario, self.seed, &programs.policies)?
        } else {
            scenario_in(&source, &self.scenario, self.seed, &programs.policies)
                .map_err(|error| WhatIf::missing(&source).unwrap_or(error))?
        };
        drop(source);
        // No other output may replace it.
        scenario.inputs.extend(saved.cloned());
        let folder = self.reporting.open(&scenario.inputs)?;
        if let Some((folder, events)) = folder.as_ref().zip(self.events.as_ref()) {
            folder.check_apart(events)?;
        }
        let run = simulate(&scenario, self.events.as_deref(), &programs)?;
        // The process ends here, and freeing a large scenario piece by piece takes a noticeable time.
        std::mem::forget(scenario);
        self.reporting.conclude(run, folder, command_line())
    }
}

impl Reporting {
    pub fn open(&self, inputs: &[PathBuf]) -> Result<Option<Folder>, Failure> {
        Folder::open(self.out.as_deref(), &report::CSV_NAMES, inputs)
    }

    /// `command` makes the same report again.
    pub fn conclude(&self, run: Run, folder: Option<Folder>, command: String) -> Result<(), Failure> {
        let mut result = run.result();
        if let Some(fail_on) = self.fail_on {
            result.check(&run.scenario().expect.clone().unwrap_or_default(), fail_on.into());
        }
        print(&if self.json { result.to_json() } else { terminal::run(&result, self.all) })?;
        if let Some(folder) = folder {
            let series = run.series();
            let page = report::page(&result, &series, command);
            folder.save(&page, &result.to_json(), report::csv_files(&result, &series))?;
        }
        for check in result.checks.iter().filter(|check| !check.passed) {
            note(&format!("check failed: {}: {}", check.name, check.message));
        }
        std::mem::forget(run);
        if result.passed() { Ok(()) } else { Err(Failure::Expectations) }
    }
}

fn simulate(scenario: &Scenario, events: Option<&Path>, programs: &Programs) -> Result<Run, Failure> {
    let Some(path) = events else { return programs.vouch_for(Run::of(scenario, None)) };
    let mut file = Output::open(Some(path), &scenario.inputs)?;
    let run = Run::with_events(scenario, |event| {
        file.write(&(serde_json::to_string(event).expect("an event has only JSON's types") + "\n"));
    });
    let run = programs.vouch_for(run)?;
    file.finish()?;
    Ok(run)
}
