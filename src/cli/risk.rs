//! `brokersim risk`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::output::{Failure, Output};
use super::study;
use crate::analysis::study::risk::{Risk, Scope};
use crate::cluster::BrokerId;
use crate::report::study::risk::REPLAY_NAME;

/// Find the worst moment in a scenario to lose a broker or a rack
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim risk scenario.json --replay worst.json
  brokersim risk scenario.json --brokers 1,2 --moments 100")]
pub(super) struct Arguments {
    #[command(flatten)]
    study: study::Arguments,
    /// Try only these brokers, and the racks of --racks [default: every broker and rack]
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    brokers: Vec<BrokerId>,
    /// Try only these racks, and the brokers of --brokers
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    racks: Vec<String>,
    /// How many moments to try [default: 20; fewer, down to 3, with over 100 brokers and racks]
    #[arg(long, value_name = "N")]
    moments: Option<NonZeroUsize>,
    /// Write a scenario file that replays the worst loss; - prints it in place of the result
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// Use this seed in place of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let subject = self.study.read(self.seed)?;
        let scenario = &subject.scenario;
        let report = self.study.open::<Risk>(&subject, self.replay.as_deref())?;
        let replays = self.replay.into_iter().chain(self.study.out.as_ref().map(|folder| folder.join(REPLAY_NAME)));
        let replays: Vec<Output> =
            replays.map(|path| Output::open(Some(&path), &scenario.inputs)).collect::<Result<_, _>>()?;
        let scope = Scope { brokers: self.brokers, racks: self.racks, moments: self.moments.map(NonZeroUsize::get) };
        let risk = self
            .study
            .work(|progress| Risk::of(scenario, &scope, progress).map_err(|problem| subject.locate(problem)))?;
        for file in replays {
            file.save(&risk.losses[0].replay(scenario, &subject.source, subject.folder)?)?;
        }
        report.deliver(&risk)
    }
}
