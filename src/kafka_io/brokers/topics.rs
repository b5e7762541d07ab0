//! The new topics and partitions that the controller takes (`ReplicationControlManager`, `ZkAdminManager`).

use super::{Exception, Kafka, Rejection};
use crate::cluster::config::Config;
use crate::cluster::{BrokerId, BrokerIndex, Cluster, Presence};
use crate::cluster_file::{PartitionEntry, TopicEntry, check_scale};
use crate::input::Problem;
use crate::kafka_io::capture::pattern;

pub(crate) const INTERNAL_TOPICS: [&str; 3] = ["__consumer_offsets", "__transaction_state", "__share_group_state"];

const LEGAL: &str = "ASCII alphanumerics, '.', '_' and '-'";

/// The replicas of each partition in turn.
pub(crate) type Lists = Vec<Vec<BrokerId>>;

/// What is left out is the brokers' default.
#[derive(Clone, Debug)]
pub(crate) struct NewTopic {
    pub name: String,
    pub partitions: Option<u32>,
    pub factor: Option<u16>,
    /// In place of those two. Never empty.
    pub lists: Option<Lists>,
    pub config: Config,
}

impl NewTopic {
    /// The number of partitions and the replication factor.
    pub fn shape(&self, cluster: &Cluster) -> (u64, usize) {
        let default = |key| cluster.config.number(key).unwrap_or(1).max(0) as u64;
        match &self.lists {
            Some(lists) => (lists.len() as u64, lists[0].len()),
            None => (
                self.partitions.map_or_else(|| default("num.partitions"), u64::from),
                self.factor.map_or_else(|| default("default.replication.factor") as usize, usize::from),
            ),
        }
    }

    pub fn entry(&self, cluster: &Cluster) -> TopicEntry {
        let (count, factor) = self.shape(cluster);
        let entry = |(partition, replicas): (u32, &Vec<BrokerId>)| PartitionEntry {
            partition,
            replicas: replicas.clone(),
            ..PartitionEntry::default()
        };
        TopicEntry {
            name: self.name.clone(),
            config: self.config.clone(),
            partition_count: Some(count),
            replication_factor: Some(factor),
            partitions: self.lists.as_ref().map(|lists| (0..).zip(lists).map(entry).collect()),
            ..TopicEntry::default()
        }
    }
}

fn reject(exception: Exception, message: String, cause: String, remedy: &str) -> Result<(), Rejection> {
    Err(exception.saying(message, Problem::new(cause, remedy)))
}

impl Kafka<'_> {
    /// Gives a sentence for each of its settings that has no effect here.
    pub fn check_topic(&self, topic: &NewTopic) -> Result<Vec<String>, Rejection> {
        self.check_unused(&topic.name)?;
        self.check_name(&topic.name)?;
        let ignored = self.check_topic_settings(&topic.config)?.ignored;
        match (&topic.lists, topic.shape(self.cluster)) {
            (Some(lists), (_, factor)) => self.check_lists(lists, 0, factor)?,
            (None, (count @ 1.., factor @ 1..)) => self.check_room(count, factor)?,
            (None, (count, _)) => return Err(self.shapeless(count == 0)),
        }
        self.cluster.check_new_topic(&topic.entry(self.cluster)).map_err(|problem| self.too_many_records(problem))?;
        Ok(ignored)
    }

    fn check_unused(&self, name: &str) -> Result<(), Rejection> {
        let in_metrics = |letter| if letter == b'.' { b'_' } else { letter };
        let collides = |other: &&String| other.bytes().map(in_metrics).eq(name.bytes().map(in_metrics));
        let (exception, message, cause) = match self.cluster.topic_index.keys().find(collides) {
            None => return Ok(()),
            Some(_) if self.cluster.topic_index.contains_key(name) => {
                (Exception::TopicExists, format!("Topic '{name}' already exists."), format!("topic {name} exists"))
            }
            Some(other) => (
                Exception::InvalidTopic,
                format!(
                    "Topic '{name}' collides with existing topic{}: {other}",
                    if self.dialect.kraft { "" } else { "s" }
                ),
                format!("{name} and {other} would have the same metrics"),
            ),
        };
        reject(exception, message, cause, "choose another name")
    }

    pub fn check_name(&self, name: &str) -> Result<(), Rejection> {
        if pattern!(r"^[A-Za-z0-9._-]{1,249}$").is_match(name) && name != "." && name != ".." {
            return Ok(());
        }
        let message = match self.dialect.calls_topic_name_illegal {
            true => format!("Topic name \"{name}\" is illegal, it contains a character other than {LEGAL}"),
            false => format!("Topic name is invalid: '{name}' contains one or more characters other than {LEGAL}"),
        };
        let remedy = "use 1 to 249 letters, digits, dots, underscores and hyphens";
        reject(Exception::InvalidTopic, message, format!("`{name}` is not a topic name"), remedy)
    }

    fn shapeless(&self, lacks_partitions: bool) -> Rejection {
        let message = match (lacks_partitions, self.dialect.kraft) {
            (true, true) => "Number of partitions was set to an invalid non-positive value.",
            (true, false) => "Number of partitions must be larger than 0.",
            (false, true) => "Replication factor must be larger than 0, or -1 to use the default value.",
            (false, false) => "Replication factor must be larger than 0.",
        };
        let exception =
            if lacks_partitions { Exception::InvalidPartitions } else { Exception::InvalidReplicationFactor };
        exception.saying(message, Problem::new("a topic needs a partition and a replica", "give 1 or more"))
    }

    /// Whether so many more can be simulated.
    pub fn check_scale(&self, partitions: u64, replicas: u64) -> Result<(), Rejection> {
        check_scale(partitions.saturating_add(self.cluster.partitions.len() as u64), replicas)
            .map_err(|it| Exception::PolicyViolation.saying("Excessively large number of partitions per request.", it))
    }

    /// Whether `count` more partitions of `factor` replicas can be placed.
    fn check_room(&self, count: u64, factor: usize) -> Result<(), Rejection> {
        self.check_scale(count, count.saturating_mul(factor as u64))?;
        let (kraft, running) = (self.dialect.kraft, self.live_brokers().len());
        let registered = self.cluster.brokers.iter().filter(|broker| broker.presence != Presence::Planned);
        let brokers = if kraft { registered.count() } else { running };
        if factor <= brokers && running > 0 {
            return Ok(());
        }
        let why = match kraft && running == 0 {
            true => "All brokers are currently fenced.".into(),
            false => self.dialect.too_few_brokers(kraft, factor, brokers),
        };
        reject(
            Exception::InvalidReplicationFactor,
            if kraft { format!("Unable to replicate the partition {factor} time(s): {why}") } else { why },
            format!("each of the {factor} replicas needs a broker of its own"),
            "lower the replication factor, or start more brokers",
        )
    }

    /// One partition's replicas (`validateManualPartitionAssignment`).
    pub fn check_list(&self, replicas: &[BrokerId]) -> Result<Vec<BrokerIndex>, Rejection> {
        let invalid = |includes: String, problem| {
            let message = format!("The manual partition assignment includes {includes}.");
            Exception::InvalidReplicaAssignment.saying(message, problem)
        };
        let mut brokers = Vec::new();
        for &id in replicas {
            let unknown = |problem| invalid(format!("broker {id}, but no such broker is registered"), problem);
            let broker = self.cluster.find_broker(id).map_err(unknown)?;
            if self.cluster.broker(broker).presence == Presence::Planned {
                return Err(unknown(Problem::new(format!("broker {id} has not been added yet"), "add it first")));
            }
            if brokers.contains(&broker) {
                let problem = Problem::new(format!("broker {id} is listed twice"), "list each broker once");
                return Err(invalid(format!("the broker {id} more than once"), problem));
            }
            brokers.push(broker);
        }
        if brokers.is_empty() {
            return Err(invalid("an empty replica list".into(), Problem::new("a list is empty", "name a broker")));
        }
        Ok(brokers)
    }

    /// The lists of new partitions, from the number `first` on.
    fn check_lists(&self, lists: &[Vec<BrokerId>], first: u32, factor: usize) -> Result<(), Rejection> {
        self.check_scale(lists.len() as u64, (lists.len() * factor) as u64)?;
        for (partition, replicas) in (first..).zip(lists) {
            let (brokers, invalid) = (self.check_list(replicas)?, Exception::InvalidReplicaAssignment);
            if brokers.len() != factor {
                let message = format!(
                    "The manual partition assignment includes a partition with {} replica(s), but this is not \
                     consistent with previous partitions, which have {factor} replica(s).",
                    brokers.len()
                );
                let cause = format!("partition {partition} has a different replication factor");
                return reject(invalid, message, cause, "give each partition as many replicas");
            }
            if !brokers.iter().any(|&broker| self.live.is_listed(broker)) {
                let message = format!(
                    "All brokers specified in the manual partition assignment for partition {partition} are fenced or \
                     in controlled shutdown."
                );
                return reject(
                    invalid,
                    message,
                    format!("no broker of partition {partition} is running"),
                    "start one first",
                );
            }
        }
        Ok(())
    }

    /// `lists` are those of the new partitions alone.
    pub fn check_growth(&self, topic: u32, total: u32, lists: Option<&[Vec<BrokerId>]>) -> Result<(), Rejection> {
        let (cluster, spec) = (self.cluster, &self.cluster.topics[topic as usize]);
        let no_increase = |problem| Exception::InvalidPartitions.saying(self.no_increase(topic, total), problem);
        let (name, numbers) = (&spec.name, cluster.new_partition_numbers(topic, total).map_err(no_increase)?);
        if !self.dialect.kraft && spec.partitions.iter().any(|&index| cluster.partition(index).state.moving) {
            let message = format!("A partition reassignment is in progress for the topic '{name}'.");
            let cause = format!("{name} is being reassigned");
            return reject(Exception::ReassignmentInProgress, message, cause, "wait for the moves to end");
        }
        let factor = cluster.partition(spec.partitions[0]).state.target().len();
        match lists {
            None => self.check_room(numbers.len() as u64, factor)?,
            Some(lists) if lists.len() == numbers.len() => self.check_lists(lists, numbers.start, factor)?,
            Some(lists) => reject(
                Exception::InvalidReplicaAssignment,
                format!(
                    "Attempted to add {} additional partition(s), but only {} assignment(s) were specified.",
                    numbers.len(),
                    lists.len()
                ),
                "the assignment does not cover every partition".into(),
                "list the replicas of the old partitions too, then of the new ones",
            )?,
        }
        cluster.check_new_partitions(topic, total).map_err(|problem| self.too_many_records(problem))
    }

    fn no_increase(&self, topic: u32, total: u32) -> String {
        let topic = &self.cluster.topics[topic as usize];
        let (name, count) = (&topic.name, topic.partitions.len());
        match (self.through_zookeeper, self.dialect.kraft, total as usize == count) {
            (true, ..) => format!(
                "The number of partitions for a topic can only be increased. Topic {name} currently has {count} \
                 partitions, {total} would not be an increase."
            ),
            (_, true, true) => format!("Topic already has {count} partition(s)."),
            (_, true, false) => {
                format!("The topic {name} currently has {count} partition(s); {total} would not be an increase.")
            }
            (_, false, true) => format!("Topic already has {count} partitions."),
            (_, false, false) => {
                format!("Topic currently has {count} partitions, which is higher than the requested {total}.")
            }
        }
    }
}
