//! A reassignment plan: the replica list that each named partition should end with.

use serde::Serialize;

use super::{BrokerId, BrokerIndex, Brokers, Cluster, DirIndex, PartitionIndex};
use crate::input::Problem;

/// A reassignment. It serialises to the JSON that `kafka-reassign-partitions` takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Plan {
    version: u32,
    /// One entry for each partition that the plan names.
    pub partitions: Vec<Reassignment>,
    /// The replicas that each entry was planned from. Only Cruise Control's proposals say.
    #[serde(skip)]
    pub(crate) old_replicas: Vec<Vec<BrokerId>>,
}

impl Plan {
    /// A plan with these entries.
    pub fn new(partitions: Vec<Reassignment>) -> Self {
        Self { version: 1, partitions, old_replicas: Vec::new() }
    }
}

/// One partition's entry in a [`Plan`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reassignment {
    /// The topic's name.
    pub topic: String,
    /// The partition's number.
    pub partition: u32,
    /// The whole target list. The first is the preferred leader.
    pub replicas: Vec<BrokerId>,
    /// For each replica, a log directory's path or `"any"`. Empty if the plan names none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub log_dirs: Vec<String>,
}

impl Reassignment {
    /// An entry that leaves the choice of log directories to the brokers.
    pub fn new(topic: impl Into<String>, partition: u32, replicas: Vec<BrokerId>) -> Self {
        Self { topic: topic.into(), partition, replicas, log_dirs: Vec::new() }
    }
}

/// A partition by name, as election files list them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct TopicPartition {
    pub topic: String,
    pub partition: u32,
}

impl std::fmt::Display for TopicPartition {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}-{}", self.topic, self.partition)
    }
}

/// A [`Reassignment`] with its names resolved.
#[derive(Clone, Debug)]
pub(crate) struct Move {
    pub partition: PartitionIndex,
    pub target: Brokers,
    /// The log directories that the plan asks for.
    pub log_dirs: Vec<(BrokerIndex, DirIndex)>,
}

impl Cluster {
    pub(crate) fn topic_partition(&self, index: PartitionIndex) -> TopicPartition {
        TopicPartition { topic: self.topic_of(index).name.clone(), partition: self.partition(index).number }
    }

    /// The brokers that a move must copy its partition to.
    pub(crate) fn new_replicas(&self, one: &Move) -> Brokers {
        let state = &self.partition(one.partition).state;
        one.target
            .iter()
            .copied()
            .filter(|&broker| !state.replicas.contains(&broker) || state.is_adding(broker))
            .collect()
    }

    pub(crate) fn resolve_move(&self, entry: &Reassignment) -> Result<Move, Problem> {
        let partition = self.find_partition(&entry.topic, entry.partition)?;
        let find = |(at, &id)| self.find_broker(id).map_err(|problem| problem.under(format!("replicas/{at}")));
        let target: Brokers = entry.replicas.iter().enumerate().map(find).collect::<Result<_, _>>()?;
        let mut log_dirs = Vec::new();
        for (at, (&broker, path)) in target.iter().zip(&entry.log_dirs).enumerate() {
            // A broker whose directories are not named has one, and any path is that one.
            if path != "any" && self.broker(broker).log_dirs[0].path.is_some() {
                let dir = self.broker(broker).find_log_dir(path);
                log_dirs.push((broker, dir.map_err(|problem| problem.under(format!("log_dirs/{at}")))?));
            }
        }
        Ok(Move { partition, target, log_dirs })
    }
}
