//! What brokers take and what they turn down, whether a simulated tool asks or a real one.
//!
//! Nothing here changes the cluster. [`super::command`] words these answers as the tools do, and `wire` encodes them.

mod changes;
mod defaults;
mod elections;
mod settings;
mod topics;

pub(super) use changes::Changes;
#[cfg(feature = "serve")]
pub(super) use settings::Origin;
pub(super) use settings::Setting;
pub(super) use topics::{INTERNAL_TOPICS, Lists, NewTopic};

use super::dialect::Dialect;
use crate::admin::View;
use crate::cluster::{BrokerId, BrokerIndex, Cluster, DirIndex, PartitionIndex};
use crate::input::Problem;

/// A cluster at one instant, as something to ask.
pub(crate) struct Kafka<'a> {
    pub live: &'a dyn View,
    pub cluster: &'a Cluster,
    pub dialect: Dialect,
    /// An old tool asks ZooKeeper, and does the brokers' checks itself.
    pub through_zookeeper: bool,
}

/// Kafka's exceptions, with their codes in its protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exception {
    UnknownTopicOrPartition = 3,
    Timeout = 7,
    InvalidTopic = 17,
    TopicExists = 36,
    InvalidPartitions = 37,
    InvalidReplicationFactor = 38,
    InvalidReplicaAssignment = 39,
    InvalidConfiguration = 40,
    InvalidRequest = 42,
    PolicyViolation = 44,
    ReassignmentInProgress = 60,
    PreferredLeaderNotAvailable = 80,
    EligibleLeadersNotAvailable = 83,
    ElectionNotNeeded = 84,
}

/// Why the brokers turn a request down: in Kafka's words, and in brokersim's.
pub(crate) struct Rejection {
    pub exception: Exception,
    pub message: String,
    pub problem: Problem,
}

impl Exception {
    pub(super) fn saying(self, message: impl Into<String>, problem: Problem) -> Rejection {
        Rejection { exception: self, message: message.into(), problem }
    }
}

/// As Java prints an exception.
impl std::fmt::Display for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "org.apache.kafka.common.errors.{:?}Exception: {}", self.exception, self.message)
    }
}

impl<'a> Kafka<'a> {
    pub fn new(live: &'a dyn View) -> Self {
        let cluster = live.cluster();
        Self { live, cluster, dialect: Dialect::of(cluster.release), through_zookeeper: false }
    }

    pub fn live_brokers(&self) -> Vec<BrokerIndex> {
        self.cluster.broker_indexes().filter(|&broker| self.live.is_listed(broker)).collect()
    }

    /// The broker with this id, if clients can see it.
    pub fn live_broker(&self, id: BrokerId) -> Result<BrokerIndex, Problem> {
        let broker = self.cluster.find_broker(id)?;
        if self.live.is_listed(broker) {
            return Ok(broker);
        }
        Err(Problem::new(format!("broker {id} is not running"), "start it first, or leave it out"))
    }

    /// Every partition, by topic name and number.
    pub fn sorted_partitions(&self) -> impl Iterator<Item = PartitionIndex> + use<'a> {
        let cluster = self.cluster;
        cluster.topic_index.values().flat_map(|&topic| cluster.topics[topic as usize].partitions.iter().copied())
    }

    /// A log directory's path. One that the cluster file does not name gets a made-up one.
    pub fn path(&self, broker: BrokerIndex, dir: DirIndex) -> String {
        let broker = self.cluster.broker(broker);
        broker.log_dirs[usize::from(dir)].path.clone().unwrap_or_else(|| format!("/var/lib/kafka/data{}", broker.id))
    }
}
