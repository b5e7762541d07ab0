//! `brokersim import`: turns what Kafka's tools print into a cluster file.

use std::path::{Path, PathBuf};

use super::output::{Failure, Output, note, warn};
use crate::cluster::release::{Controller, Version};
use crate::cluster_file::BrokerEntry;
use crate::input::{InputError, Source};
use crate::kafka_io::import::{Imported, Options, import};
use crate::units::{Bytes, Rate};

/// Turn the saved output of Kafka's tools into a cluster file
#[derive(clap::Args)]
#[command(after_help = "\
Save the inputs with:
  kafka-topics.sh --bootstrap-server HOST:9092 --describe > describe.txt
  kafka-log-dirs.sh --bootstrap-server HOST:9092 --describe > log-dirs.txt
  kafka-broker-api-versions.sh --bootstrap-server HOST:9092 > brokers.txt
  kafka-configs.sh --bootstrap-server HOST:9092 --describe --entity-type brokers --all > configs.txt

Also read: kcat -L [-J], kafka-cluster list-endpoints and kafka-reassign-partitions --list.
Write rates come from a CSV with the columns topic and write_rate, or a Prometheus instant query.

Examples:
  brokersim import describe.txt log-dirs.txt brokers.txt rates.csv --disk 4TB -o cluster.json
  brokersim import describe.txt log-dirs.txt brokers.txt --kafka 3.9 -o cluster.json")]
pub(super) struct Arguments {
    /// Saved output and write rates, in any order; each is recognised by its content. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where to write the cluster file [default: standard output]
    #[arg(short, long, value_name = "CLUSTER")]
    output: Option<PathBuf>,
    #[command(flatten)]
    supplied: Supplied,
}

/// What Kafka's tools do not print.
#[derive(clap::Args)]
pub(super) struct Supplied {
    /// The brokers' release, such as 3.9 [default: the newest modelled]
    #[arg(long, value_name = "RELEASE")]
    kafka: Option<Version>,
    /// The cluster's controller [default: kraft, or zookeeper before 3.3]
    #[arg(long)]
    controller: Option<Controller>,
    /// Each broker's network capacity in each direction, such as "25 Gbit/s" [default: 10 Gbit/s]
    #[arg(long, value_name = "RATE")]
    network: Option<Rate>,
    /// Each broker's disk space, such as "4 TB" [default: unknown]
    #[arg(long, value_name = "SIZE")]
    disk: Option<Bytes>,
    /// Each broker's disk reads and writes together, such as "500 MB/s" [default: unlimited]
    #[arg(long, value_name = "RATE")]
    disk_throughput: Option<Rate>,
    /// How many consumer groups read each topic [default: unknown]
    #[arg(long, value_name = "COUNT")]
    consumer_groups: Option<u32>,
}

impl From<Supplied> for Options {
    fn from(Supplied { kafka, controller, network, disk, disk_throughput, consumer_groups }: Supplied) -> Self {
        let broker_defaults = BrokerEntry { network, disk, disk_throughput, ..BrokerEntry::default() };
        Self { kafka, controller, broker_defaults, consumer_groups }
    }
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let is_stream = |path: &&PathBuf| *path == Path::new("-");
        if self.files.iter().filter(is_stream).count() > 1 {
            return Err(InputError::new("standard input can be read only once", "give `-` once").into());
        }
        let output = Output::open(self.output.as_deref(), &self.files)?;
        let sources = self.files.iter().map(|path| Source::read(path)).collect::<Result<Vec<_>, _>>()?;
        deliver(import(&sources, &self.supplied.into())?, output, self.output.as_deref())
    }
}

/// Writes the cluster file to `output`, which was opened for `path`, and says what is in it.
pub(super) fn deliver(imported: Imported, output: Output, path: Option<&Path>) -> Result<(), Failure> {
    output.save(&imported.file.into_json())?;
    imported.warnings.iter().for_each(|warning| warn(warning));
    imported.summary.iter().for_each(|line| note(line));
    note(&next_step(path.filter(|path| *path != Path::new("-"))));
    Ok(())
}

fn next_step(saved: Option<&Path>) -> String {
    match saved.map(|path| path.display()) {
        Some(path) => format!(
            "Next: check it with `brokersim describe {path}`, then name it as the `cluster` of a scenario \
             (`brokersim example` lists some) and `brokersim run` that."
        ),
        None => "Next: save it with `-o cluster.json`, name that as the `cluster` of a scenario \
                 (`brokersim example` lists some) and `brokersim run` it."
            .into(),
    }
}
