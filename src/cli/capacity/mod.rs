//! `brokersim capacity`.

mod values;

use std::path::{Path, PathBuf};

use super::folder::{Folder, command_line};
use super::output::{Failure, print, warn};
use crate::analysis::capacity::{BrokerType, Capacity, OWN_TYPES, Question, Survive, Targets, Workload};
use crate::cluster::load::Growth;
use crate::cluster::unknown::Fact;
use crate::cluster::{Broker, Cluster};
use crate::input::{InputError, Problem, Source};
use crate::report::capacity as report;
use crate::scenario::{Scenario, folder_of};
use crate::units::{Bytes, Rate, Time};

const WORKLOAD: &str = "With no cluster yet";
const BROKERS: &str = "Brokers";
const TARGETS: &str = "Load and targets";
const PRICES: &str = "Cost and time";

/// Show how full a cluster is, how much more it takes, and how many brokers it needs
#[derive(clap::Args)]
#[command(
    override_usage = "brokersim capacity [OPTIONS] <CLUSTER>\n       brokersim capacity [OPTIONS] --write-rate <RATE>",
    after_help = "\
Examples:
  brokersim capacity cluster.json --peak-factor 1.5 --out plan
  brokersim capacity cluster.json --growth 5%/30d --horizon 1y --survive rack --price 700 \\
      --broker-type large,network=25Gbit/s,disk=16TB,disk-throughput=1GB/s,price=1300
  brokersim capacity --write-rate 200MB/s --retention 3d --consumer-groups 4 --disk 8TB

CPU, memory and request rate are not modelled."
)]
pub(super) struct Arguments {
    /// The cluster file; - reads standard input
    #[arg(required_unless_present = "write_rate", conflicts_with = "Traffic")]
    cluster: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Write a report to this folder: a page with charts, a summary for a ticket, JSON and CSV
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// List every broker and loss, however many
    #[arg(long)]
    all: bool,
    #[command(flatten, next_help_heading = TARGETS)]
    goals: Goals,
    #[command(flatten, next_help_heading = BROKERS)]
    hardware: Hardware,
    #[command(flatten, next_help_heading = PRICES)]
    operations: Operations,
    #[command(flatten, next_help_heading = WORKLOAD)]
    traffic: Traffic,
}

#[derive(clap::Args)]
struct Goals {
    /// Peak load over the stated write rates [default: the daily curve's peak, if there is one]
    #[arg(long, value_name = "FACTOR", value_parser = values::peak_factor)]
    peak_factor: Option<f64>,
    /// Compound growth of all traffic, such as 5%/30d [default: the cluster's]
    #[arg(long, value_name = "PERCENT/TIME", value_parser = values::growth)]
    growth: Option<Growth>,
    /// For how long the targets must hold, such as 6mo or 1y
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = values::period)]
    horizon: Time,
    /// The most of any broker's network or disk that may be used
    #[arg(long, alias = "utilization", value_name = "PERCENT", default_value = "80", value_parser = values::utilisation)]
    utilisation: f64,
    /// The loss after which the targets must still hold
    #[arg(long, value_name = "LOSS", default_value = "broker")]
    survive: Survive,
}

#[derive(clap::Args)]
struct Hardware {
    /// Every broker's network in each direction, in place of the file's
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    network: Option<Rate>,
    /// Every broker's disk space, in place of the file's
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    disk: Option<Bytes>,
    /// Every broker's disk reads and writes together, in place of the file's
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    disk_throughput: Option<Rate>,
    /// The most replicas that a broker should hold
    #[arg(long, value_name = "N", value_parser = values::count)]
    max_replicas: Option<u32>,
    /// Another type to size: a name, then any of network, disk, disk-throughput, max-replicas and price. Repeatable
    #[arg(long, value_name = "NAME,KEY=VALUE,...", value_parser = values::broker_type)]
    broker_type: Vec<BrokerType>,
}

#[derive(clap::Args)]
struct Operations {
    /// What one broker costs in a month
    #[arg(long, value_name = "AMOUNT", value_parser = values::price)]
    price: Option<f64>,
    /// What one GB costs between racks, both ends together
    #[arg(long, value_name = "AMOUNT", value_parser = values::price)]
    cross_rack_price: Option<f64>,
    /// For cost: consumers read from a replica in their own rack
    #[arg(long)]
    fetch_from_follower: bool,
    /// From a broker's stop until it is usable again
    #[arg(long, value_name = "TIME", default_value = "2m")]
    downtime: Time,
    /// For the moves to another number or type of brokers [default: what the busiest network or disk has to spare]
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    throttle: Option<Rate>,
}

#[derive(clap::Args)]
struct Traffic {
    /// What producers write, after compression and before replication
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    write_rate: Option<Rate>,
    /// How long it is kept [default: 7d]
    #[arg(long, value_name = "TIME", value_parser = values::retention)]
    retention: Option<Time>,
    /// Copies of each partition [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=20))]
    replication_factor: Option<u8>,
    /// min.insync.replicas [default: 2 with three or more copies, else 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=20))]
    min_isr: Option<u8>,
    /// How many groups read all of it [default: 1]
    #[arg(long, alias = "consumers", value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    consumer_groups: Option<u32>,
    /// Racks or zones; 0 is none [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100))]
    racks: Option<u32>,
    /// How many partitions it has [default: 60 for each broker]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    partitions: Option<u32>,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let question = self.question()?;
        let open = |inputs: &[PathBuf]| Folder::open(self.out.as_deref(), &report::CSV_NAMES, inputs);
        let (folder, capacity) = match &self.cluster {
            Some(path) => {
                let cluster = read_cluster(path)?;
                let may_have_rack = |broker: &Broker| broker.rack.is_some() || broker.unknown.has(Fact::Rack);
                check_racks(cluster.brokers.iter().any(may_have_rack), &question)?;
                (open(std::slice::from_ref(path))?, Capacity::of_cluster(cluster, &question))
            }
            None => {
                let workload = self.traffic.workload(&question)?;
                let refuse = |problem: Problem| InputError::new(problem.cause, problem.remedy);
                (open(&[])?, Capacity::of_workload(&workload, &question).map_err(refuse)?)
            }
        };
        if question.throttle.is_some() && capacity.sizing.iter().all(|sizing| sizing.migration().is_none()) {
            warn("--throttle is ignored, since nothing has to move");
        }
        print(&if self.json { capacity.to_json() } else { report::page(&capacity, self.all, String::new()).text() })?;
        folder.map_or(Ok(()), |folder| {
            let page = report::page(&capacity, false, command_line());
            folder.save(&page, &capacity.to_json(), report::csv_files(&capacity))
        })
    }

    fn question(&self) -> Result<Question, InputError> {
        let Goals { peak_factor, growth, horizon, utilisation, survive } = self.goals;
        let Hardware { network, disk, disk_throughput, max_replicas, broker_type: ref others } = self.hardware;
        let Operations { price, cross_rack_price, fetch_from_follower, downtime, throttle } = self.operations;
        let is_taken = |at: usize| {
            OWN_TYPES.contains(&others[at].name.as_str()) || others[..at].iter().any(|one| one.name == others[at].name)
        };
        if let Some(at) = (0..others.len()).find(|&at| is_taken(at)) {
            let cause = format!("there is already a broker type called `{}`", others[at].name);
            return Err(InputError::new(cause, "give each --broker-type its own name"));
        }
        let name = OWN_TYPES[usize::from(self.cluster.is_none())].into();
        Ok(Question {
            peak_factor,
            growth,
            targets: Targets { utilisation, survive, horizon },
            present: BrokerType { name, network, disk, disk_throughput, max_replicas, price },
            other_types: others.clone(),
            cross_rack_price,
            fetch_from_follower,
            downtime,
            throttle,
        })
    }
}

impl Traffic {
    fn workload(&self, question: &Question) -> Result<Workload, InputError> {
        let replication_factor = self.replication_factor.unwrap_or(3).into();
        let workload = Workload {
            write_rate: self.write_rate.expect("it is required where there is no cluster"),
            retention: self.retention.unwrap_or(Time::DAY.times(7)),
            replication_factor,
            min_isr: self.min_isr.map_or(if replication_factor >= 3 { 2 } else { 1 }, usize::from),
            consumer_groups: self.consumer_groups.unwrap_or(1),
            racks: self.racks.unwrap_or(3),
            partitions: self.partitions,
        };
        if workload.min_isr > replication_factor {
            let cause = format!("{replication_factor} replicas cannot give a min ISR of {}", workload.min_isr);
            return Err(InputError::new(cause, "lower --min-isr, or raise --replication-factor"));
        }
        check_racks(workload.racks > 0, question)?;
        if question.present.price.is_some() && !question.sizes_own_type() {
            warn("--price is ignored, since each --broker-type has its own price");
        }
        Ok(workload)
    }
}

fn read_cluster(path: &Path) -> Result<Cluster, InputError> {
    let source = Source::read(path)?;
    if !Scenario::is_cluster_file(&source) && Scenario::from_source(&source, folder_of(path), None).is_ok() {
        let remedy = "save its cluster with `brokersim describe SCENARIO --at 0 --json`, and give that";
        return Err(source.error("this is a scenario, not a cluster file", remedy));
    }
    Cluster::from_source(&source)
}

fn check_racks(has_racks: bool, question: &Question) -> Result<(), InputError> {
    if !has_racks && question.targets.survive == Survive::Rack {
        return Err(InputError::new("no broker has a rack to lose", "give the brokers racks, or use --survive broker"));
    }
    if !has_racks && (question.cross_rack_price.is_some() || question.fetch_from_follower) {
        warn("--cross-rack-price and --fetch-from-follower are ignored, since no broker has a rack");
    }
    Ok(())
}
