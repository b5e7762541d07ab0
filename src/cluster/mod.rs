//! A Kafka cluster at one instant: brokers, topics, partitions and their settings.
//!
//! Brokers are kept in id order and named by their position, so comparing two [`BrokerIndex`]
//! values compares the ids. Nothing here knows of time passing.

pub(crate) mod config;
pub(crate) mod load;
pub(crate) mod placement;
pub(crate) mod plan;
pub(crate) mod release;
pub(crate) mod settings;
pub(crate) mod space;
mod state;
pub(crate) mod throttled_replicas;
pub(crate) mod unknown;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::{Problem, suggest};
use crate::units::{Bytes, Rate, Time, counted, listed};
use config::Config;
use load::Load;
use release::{Release, Rules};
pub(crate) use state::{Brokers, PartitionState};
use unknown::Unknown;

/// A broker's `broker.id` or `node.id`.
pub type BrokerId = u32;

/// A broker's position in [`Cluster::brokers`].
pub(crate) type BrokerIndex = u16;

/// A partition's position in [`Cluster::partitions`].
pub(crate) type PartitionIndex = u32;

/// A log directory's position in [`Broker::log_dirs`].
pub(crate) type DirIndex = u8;

/// A Kafka cluster at one instant.
#[derive(Clone, Debug)]
pub struct Cluster {
    pub(crate) release: Release,
    pub(crate) rules: Rules,
    pub(crate) config: Config,
    pub(crate) load: Load,
    /// When brokers first look for segments to delete, if not after a whole interval.
    pub(crate) retention_check_in: Option<Time>,
    pub(crate) brokers: Vec<Broker>,
    pub(crate) topics: Vec<Topic>,
    pub(crate) topic_index: BTreeMap<String, u32>,
    pub(crate) partitions: Vec<Partition>,
    /// Sentences that name each value the file left out, and what was taken for it.
    pub(crate) assumed: Vec<(Assumed, String)>,
}

/// What a default of the cluster file stands in for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Assumed {
    Release,
    /// The time of day, or another part of how the run starts.
    Start,
    Acks,
    Consumers,
}

#[derive(Clone, Debug)]
pub(crate) struct Broker {
    pub id: BrokerId,
    pub rack: Option<String>,
    pub presence: Presence,
    /// Each direction's capacity. Use [`Broker::network`] for the value in force.
    pub stated_network: Option<Rate>,
    /// Reads and writes together, over all log directories.
    pub disk_throughput: Option<Rate>,
    pub rtt: Time,
    /// How fast one recovery thread reads a log after a crash.
    pub recovery_rate: Option<Rate>,
    /// What it takes such a thread to open a log, however small.
    pub recovery_per_log: Option<Time>,
    /// The memory that holds what was last written to its logs.
    pub page_cache: Option<Bytes>,
    /// Never empty.
    pub log_dirs: Vec<LogDir>,
    pub config: Config,
    pub unknown: Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Presence {
    #[default]
    Up,
    Down,
    /// A later step adds this broker. Until then the cluster has not heard of it.
    #[serde(skip)]
    Planned,
}

#[derive(Clone, Debug)]
pub(crate) struct LogDir {
    /// `None` for the sole directory of a broker whose file names none.
    pub path: Option<String>,
    pub capacity: Option<Bytes>,
    /// Where none is stated, it has an equal part of the broker's.
    pub throughput: Option<Rate>,
    pub failed: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Topic {
    pub name: String,
    pub config: Config,
    pub acks: Acks,
    pub consumer_groups: u32,
    /// The `client.rack` values of its consumers, if stated.
    pub consumer_racks: Option<Vec<String>>,
    pub unknown: Unknown,
    /// In order of partition number.
    pub partitions: Vec<PartitionIndex>,
}

/// Whose acknowledgement a topic's producers wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Acks {
    None,
    Leader,
    #[default]
    All,
}

#[derive(Clone, Debug)]
pub(crate) struct Partition {
    /// The topic's position in [`Cluster::topics`].
    pub topic: u32,
    pub number: u32,
    pub state: PartitionState,
    /// The bytes in the leader's local log.
    pub size: Bytes,
    pub write_rate: Rate,
    /// The bytes that replicas lack, where stated. See [`Partition::lag_of`].
    pub lag: Vec<(BrokerIndex, Bytes)>,
    /// The directory of each replica that has one stated.
    pub log_dirs: Vec<(BrokerIndex, DirIndex)>,
    pub oldest: Option<Box<Oldest>>,
    pub unknown: Unknown,
}

/// The oldest part of a log that was not written evenly over its retention period.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Oldest {
    /// The percentage of the log that is past its retention, and waits for the rest of its segment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expired: f64,
    /// Of the rest.
    pub percent: f64,
    /// They expire evenly over this time, and the others over the rest of the period.
    pub expire_in: Time,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Broker {
    pub const DEFAULT_NETWORK: Rate = Rate(10e9 / 8.0);
    pub const DEFAULT_RECOVERY_PER_LOG: Time = Time::from_millis(20);

    pub fn network(&self) -> Rate {
        self.stated_network.unwrap_or(Self::DEFAULT_NETWORK)
    }

    /// The space of all its log directories, if each has a stated size.
    pub fn disk(&self) -> Option<Bytes> {
        self.log_dirs.iter().try_fold(Bytes(0), |sum, dir| Some(Bytes(sum.0.saturating_add(dir.capacity?.0))))
    }

    /// Whether its log directories have limits on their throughput, besides the broker's.
    pub fn has_dir_limits(&self) -> bool {
        self.log_dirs.iter().any(|dir| dir.throughput.is_some())
            || self.log_dirs.len() > 1 && self.disk_throughput.is_some()
    }

    pub fn find_log_dir(&self, path: &str) -> Result<DirIndex, Problem> {
        let is_it =
            |dir: &LogDir| dir.path.as_ref().is_some_and(|own| own.trim_end_matches('/') == path.trim_end_matches('/'));
        self.log_dirs.iter().position(is_it).map(|dir| dir as DirIndex).ok_or_else(|| {
            let remedy = match listed(self.log_dirs.iter().filter_map(|dir| dir.path.as_ref())) {
                known if known.is_empty() => "list the broker's `log_dirs` in the cluster file".into(),
                known => format!("it has {known}"),
            };
            Problem::new(format!("broker {} has no log directory {path}", self.id), remedy)
        })
    }
}

impl Partition {
    /// The bytes that a replica lacks. Unless stated, one that is still being added is empty and
    /// any other lacks nothing.
    pub fn lag_of(&self, broker: BrokerIndex) -> Bytes {
        match self.lag.iter().find(|&&(lagging, _)| lagging == broker) {
            Some(&(_, lag)) => lag.min(self.size),
            None if self.state.adding.contains(&broker) && !self.state.isr.contains(&broker) => self.size,
            None => Bytes(0),
        }
    }
}

impl Cluster {
    pub(crate) fn broker(&self, index: BrokerIndex) -> &Broker {
        &self.brokers[usize::from(index)]
    }

    pub(crate) fn broker_indexes(&self) -> std::ops::Range<BrokerIndex> {
        0..self.brokers.len() as BrokerIndex
    }

    pub(crate) fn ids(&self, brokers: &[BrokerIndex]) -> Vec<BrokerId> {
        brokers.iter().map(|&broker| self.broker(broker).id).collect()
    }

    pub(crate) fn partition(&self, index: PartitionIndex) -> &Partition {
        &self.partitions[index as usize]
    }

    pub(crate) fn partition_indexes(&self) -> std::ops::Range<PartitionIndex> {
        0..self.partitions.len() as PartitionIndex
    }

    pub(crate) fn topic_of(&self, index: PartitionIndex) -> &Topic {
        &self.topics[self.partition(index).topic as usize]
    }

    /// `orders-3`, as Kafka names a partition.
    pub(crate) fn partition_name(&self, index: PartitionIndex) -> String {
        format!("{}-{}", self.topic_of(index).name, self.partition(index).number)
    }

    /// `orders-3`, or `12 partitions (orders-0, orders-1, orders-2, ...)`.
    pub(crate) fn name_partitions(&self, partitions: &[PartitionIndex]) -> String {
        const SHOWN: usize = 3;
        let names = partitions.iter().take(SHOWN).map(|&index| self.partition_name(index));
        match partitions.len() {
            ..=SHOWN => listed(names),
            count => format!("{} ({}, ...)", counted(count, "partition"), names.collect::<Vec<_>>().join(", ")),
        }
    }

    pub(crate) fn find_broker(&self, id: BrokerId) -> Result<BrokerIndex, Problem> {
        let if_consecutive = id.wrapping_sub(self.brokers.first().map_or(0, |first| first.id));
        if self.brokers.get(if_consecutive as usize).is_some_and(|broker| broker.id == id) {
            return Ok(if_consecutive as BrokerIndex);
        }
        self.brokers.binary_search_by_key(&id, |broker| broker.id).map(|index| index as BrokerIndex).map_err(|_| {
            let known = listed(self.brokers.iter().map(|broker| broker.id));
            Problem::new(
                format!("unknown broker {id}"),
                format!("the cluster's brokers are {known}; correct the id, or add the broker to the cluster file"),
            )
        })
    }

    pub(crate) fn find_topic(&self, name: &str) -> Result<u32, Problem> {
        self.topic_index.get(name).copied().ok_or_else(|| {
            let remedy = match suggest(name, self.topic_index.keys().map(String::as_str)) {
                Some(near) => format!("did you mean `{near}`?"),
                None if self.topics.is_empty() => "the cluster has no topics; add this one to the cluster file".into(),
                None => format!("the cluster has {}", listed(self.topic_index.keys())),
            };
            Problem::new(format!("unknown topic `{name}`"), remedy)
        })
    }

    pub(crate) fn find_partition(&self, topic: &str, number: u32) -> Result<PartitionIndex, Problem> {
        let found = &self.topics[self.find_topic(topic)? as usize];
        self.partition_in(found, number).ok_or_else(|| {
            let known = listed(found.partitions.iter().map(|&index| self.partition(index).number));
            Problem::new(format!("unknown partition {topic}-{number}"), format!("the topic's partitions are {known}"))
        })
    }

    pub(crate) fn partition_in(&self, topic: &Topic, number: u32) -> Option<PartitionIndex> {
        let number_of = |&index: &PartitionIndex| self.partition(index).number;
        let if_no_gaps = topic.partitions.get(number as usize).filter(|&index| number_of(index) == number);
        if_no_gaps
            .or_else(|| topic.partitions.get(topic.partitions.binary_search_by_key(&number, number_of).ok()?))
            .copied()
    }

    /// `broker 2`, `brokers 1, 2 and 3`.
    pub(crate) fn name_brokers(&self, brokers: &[BrokerIndex]) -> String {
        format!("broker{} {}", if brokers.len() == 1 { "" } else { "s" }, listed(self.ids(brokers)))
    }

    /// The numbers of the partitions that bring a topic to `total`.
    pub(crate) fn new_partition_numbers(&self, topic: u32, total: u32) -> Result<std::ops::Range<u32>, Problem> {
        let topic = &self.topics[topic as usize];
        let count = topic.partitions.last().map_or(0, |&last| self.partition(last).number.saturating_add(1));
        if total <= count {
            let cause = format!("topic {} already has {}", topic.name, counted(count as usize, "partition"));
            return Err(Problem::new(cause, "give the new total; Kafka can only add partitions"));
        }
        Ok(count..total)
    }

    /// Adds a topic that has no partitions yet, and returns its position.
    pub(crate) fn push_topic(&mut self, topic: Topic) -> u32 {
        let index = self.topics.len() as u32;
        self.topic_index.insert(topic.name.clone(), index);
        self.topics.push(topic);
        index
    }

    /// Adds a partition whose number is above all that its topic has.
    pub(crate) fn push_partition(&mut self, partition: Partition) -> PartitionIndex {
        let index = self.partitions.len() as PartitionIndex;
        self.topics[partition.topic as usize].partitions.push(index);
        self.partitions.push(partition);
        index
    }
}
