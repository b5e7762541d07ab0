//! `brokersim snapshot`: reads a running cluster into a cluster file.

use std::path::PathBuf;
use std::time::Duration;

use super::import::{Supplied, deliver};
use super::output::{Failure, Output, note, warn};
use crate::input::Source;
use crate::kafka_io::live::{Address, Client, SnapshotError, snapshot};
use crate::units::Time;

/// Read a running cluster into a cluster file, with read-only requests
#[derive(clap::Args)]
#[command(
    after_help = "\
The release, the controller, disk space and consumer groups are read from the cluster. A flag overrides what is read.

Examples:
  brokersim snapshot --bootstrap-server broker1:9092 -o cluster.json
  brokersim snapshot --bootstrap-server broker1:9093 --command-config client.properties",
    mut_arg("kafka", |flag| flag.help("The release whose rules apply, such as 3.9")),
    mut_arg("controller", |flag| flag.help("The controller whose rules apply")),
    mut_arg("disk", |flag| flag.help("Each broker's disk space, such as \"4 TB\"")),
    mut_arg("consumer_groups", |flag| flag.help("How many consumer groups read each topic"))
)]
pub(super) struct Arguments {
    /// A broker to connect to, or several with commas between
    #[arg(long, value_name = "HOST:PORT")]
    bootstrap_server: String,
    /// Kafka's client properties, for TLS and SASL
    #[arg(long, value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Where to write the cluster file [default: standard output]
    #[arg(short, long, value_name = "CLUSTER")]
    output: Option<PathBuf>,
    /// How long to watch the logs for their write rates
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = wait)]
    interval: Duration,
    /// How long to wait for a broker's answer [default: request.timeout.ms, or 15s]
    #[arg(long, value_name = "TIME", value_parser = wait)]
    timeout: Option<Duration>,
    #[command(flatten)]
    supplied: Supplied,
}

fn wait(text: &str) -> Result<Duration, String> {
    match text.parse::<Time>() {
        Ok(time) if (Time::from_millis(100)..=Time::DAY).contains(&time) => Ok(Duration::from_secs_f64(time.seconds())),
        Ok(_) => Err("give a time from 100ms to 1d".into()),
        Err(error) => Err(error.to_string()),
    }
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let addresses = Address::list(&self.bootstrap_server)?;
        let properties = self.command_config.as_deref().map(Source::read).transpose()?;
        let (client, ignored) = Client::new(properties.as_ref(), self.timeout)?;
        // Before connecting, since a setting without effect may be why that fails.
        ignored.iter().for_each(|warning| warn(warning));
        let inputs = Vec::from_iter(self.command_config.into_iter().chain(client.files.clone()));
        let output = Output::open(self.output.as_deref(), &inputs)?;
        match snapshot(&addresses, client, self.interval, self.supplied.into(), note) {
            Ok(imported) => deliver(imported, output, self.output.as_deref()),
            Err(SnapshotError::Input(error)) => Err(Failure::Input(error)),
            Err(SnapshotError::Unreachable(error)) => Err(Failure::Unreachable(error)),
        }
    }
}
