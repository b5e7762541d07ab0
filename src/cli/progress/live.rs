//! `brokersim progress` on a running cluster.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use crate::analysis::progress::measured::{Earlier, are_comparable};
use crate::analysis::progress::{Progress, Question, State};
use crate::cli::output::{Failure, note, print, warn};
use crate::cli::snapshot::{client, wait};
use crate::cluster::Cluster;
use crate::cluster_file::BrokerEntry;
use crate::input::InputError;
use crate::kafka_io::import::Options;
use crate::kafka_io::live::{Address, Observer};
use crate::report;
use crate::units::{Rate, Time};

/// A single answer waits for at most this many intervals, while the measurement is in doubt.
const MOST_INTERVALS: usize = 4;
/// The measurement spans about this many intervals, so that it follows a change of pace.
const MEMORY: usize = 24;
/// Every so many looks one is kept, since each holds the whole cluster.
const KEPT_EVERY: usize = 6;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
#[command(next_help_heading = "A running cluster")]
#[group(id = "live", conflicts_with = "cluster")]
pub(super) struct Arguments {
    /// A broker to connect to, or several with commas between
    #[arg(long, value_name = "HOST:PORT")]
    pub bootstrap_server: Option<String>,
    /// Kafka's client properties, for TLS and SASL
    #[arg(long, value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Look again after each interval, until no move is left
    #[arg(long)]
    watch: bool,
    /// How long to measure for. The default is the time between a throttle's bursts
    #[arg(long, value_name = "TIME", default_value = "12s", value_parser = wait)]
    interval: Duration,
    /// How long to wait for a broker's answer [default: request.timeout.ms, or 15s]
    #[arg(long, value_name = "TIME", value_parser = wait)]
    timeout: Option<Duration>,
    /// Each broker's network capacity in each direction [default: 10 Gbit/s]
    #[arg(long, value_name = "RATE")]
    network: Option<Rate>,
    /// Each broker's disk reads and writes together [default: unlimited]
    #[arg(long, value_name = "RATE")]
    disk_throughput: Option<Rate>,
}

struct Look {
    cluster: Cluster,
    at: Time,
    warnings: Vec<String>,
}

impl Look {
    fn take(observer: &mut Observer, interval: Duration) -> Result<Self, Failure> {
        let seen = observer.look(interval, |_| {})?;
        if !seen.shows_moves {
            let gaps = seen.imported.warnings.iter().filter(|warning| warning.contains("the moves in progress"));
            gaps.for_each(|warning| warn(warning));
            return Err(Failure::Unreachable(InputError::new(
                "the cluster does not list its moves in progress",
                "that takes Kafka 2.4 or later, a running controller, and Describe on the cluster",
            )));
        }
        Ok(Self { cluster: seen.imported.cluster, at: seen.at, warnings: seen.imported.warnings })
    }
}

impl Arguments {
    pub(super) fn run(self, question: &Question, json: bool, all: bool) -> Result<(), Failure> {
        let addresses = Address::list(self.bootstrap_server.as_deref().unwrap_or_default())?;
        let client = client(self.command_config.as_deref(), self.timeout)?;
        let (network, disk_throughput) = (self.network, self.disk_throughput);
        let broker_defaults = BrokerEntry { network, disk_throughput, ..BrokerEntry::default() };
        let mut observer = Observer::connect(&addresses, client, Options { broker_defaults, ..Options::default() })?;

        let first = Look::take(&mut observer, Duration::ZERO)?;
        let mut told = BTreeSet::new();
        if !first.cluster.partitions.iter().any(|partition| partition.state.moving) {
            tell_gaps(&first, &mut told);
            return self.show(&Progress::of(first.cluster, question), json, all).map(drop);
        }
        note(&format!("Measuring the moves for {}.", Time::from_seconds(self.interval.as_secs_f64())));
        let mut history = VecDeque::from([first]);
        for count in 1.. {
            let look = match Look::take(&mut observer, self.interval) {
                Err(Failure::Unreachable(error)) if self.watch => {
                    warn(&format!("{}. Trying again.", error.cause()));
                    std::thread::sleep(self.interval);
                    continue;
                }
                look => look?,
            };
            history.retain(|earlier| earlier.at < look.at && are_comparable(&earlier.cluster, &look.cluster));
            let progress = match history.front() {
                Some(Look { cluster, at, .. }) => {
                    let earlier = Earlier { cluster, ago: look.at - *at };
                    Progress::measured(look.cluster.clone(), &earlier, question)
                }
                None => Progress::of(look.cluster.clone(), question),
            };
            let is_doubtful = progress.state == State::Moving
                && progress.measured.as_ref().is_some_and(|measured| measured.is_doubtful());
            if !self.watch && is_doubtful && count < MOST_INTERVALS {
                note("The rate is far from the predicted one, which may be a throttle's bursts. Measuring for longer.");
                continue;
            }
            let is_read = self.show(&progress, json, all)?;
            if self.redraws(json) {
                told.clear();
            }
            tell_gaps(&look, &mut told);
            if !self.watch || !is_read || progress.state == State::Done {
                break;
            }
            if history.is_empty() || count % KEPT_EVERY == 0 {
                history.push_back(look);
            }
            if history.len() > MEMORY / KEPT_EVERY {
                history.pop_front();
            }
        }
        Ok(())
    }

    fn redraws(&self, json: bool) -> bool {
        self.watch && !json && io::stdout().is_terminal()
    }

    /// False once nobody reads the output any more.
    fn show(&self, progress: &Progress, json: bool, all: bool) -> Result<bool, Failure> {
        let text = match (json, self.watch) {
            (true, false) => progress.to_json(),
            (true, true) => serde_json::to_string(progress).expect("it has only JSON's types"),
            (false, _) if self.redraws(json) => format!("{CLEAR_SCREEN}{}", report::progress::text(progress, all)),
            (false, _) => report::progress::text(progress, all),
        };
        print(&text)?;
        Ok(!self.watch || writeln!(io::stdout()).is_ok())
    }
}

/// Of a snapshot's warnings, only those about what could not be read bear on the answer and are not findings too.
fn tell_gaps(look: &Look, told: &mut BTreeSet<String>) {
    let signs = ["PARTIAL", "could not reach", "Kafka hides", "between log directories"];
    for warning in look.warnings.iter().filter(|warning| signs.iter().any(|sign| warning.contains(sign))) {
        if told.insert(warning.clone()) {
            warn(warning);
        }
    }
}
