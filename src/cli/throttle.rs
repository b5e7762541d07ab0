//! `brokersim throttle`.

use super::output::Failure;
use super::study;
use crate::analysis::study::throttle::{Demands, ThrottleSearch};
use crate::units::Time;

/// Find the lowest throttle that finishes, and the highest that is safe
#[derive(clap::Args)]
#[command(after_help = "\
Each rate is tried on every step that moves replicas, in the place of that step's own throttle.

Examples:
  brokersim throttle scenario.json
  brokersim throttle scenario.json --deadline 6h --headroom 30")]
pub(super) struct Arguments {
    #[command(flatten)]
    study: study::Arguments,
    /// Also find the lowest throttle with which the scenario ends by this time, such as 6h
    #[arg(long, value_name = "TIME")]
    deadline: Option<Time>,
    /// How much of every network and of every disk's throughput must stay unused
    #[arg(long, value_name = "PERCENT", default_value = "20", value_parser = percentage)]
    headroom: f64,
    /// Use this seed in place of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).trim().parse().ok();
    number.filter(|number| (0.0..100.0).contains(number)).ok_or("give a percentage from 0 to under 100, such as 20")
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let subject = self.study.read_as_plain_steps(self.seed)?;
        let report = self.study.open::<ThrottleSearch>(&subject, None)?;
        let demands = Demands { deadline: self.deadline, headroom: self.headroom };
        let search = self.study.work(|progress| {
            ThrottleSearch::of(&subject.scenario, demands, progress).map_err(|problem| subject.locate(problem))
        })?;
        report.deliver(&search)
    }
}
