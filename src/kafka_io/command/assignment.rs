//! The assignments that `kafka-reassign-partitions` prints, and the log directories in a plan.

use std::collections::BTreeSet;

use super::answer::Answer;
use crate::cluster::plan::{Plan, Reassignment};
use crate::cluster::{BrokerId, BrokerIndex, PartitionIndex};

/// A plan on one line, with `any` where it names no log directory.
pub(super) fn json(entries: impl Iterator<Item = Reassignment>) -> String {
    let with_dirs = |mut entry: Reassignment| {
        entry.log_dirs.resize(entry.replicas.len(), "any".into());
        entry
    };
    serde_json::to_string(&Plan::new(entries.map(with_dirs).collect())).expect("a plan has only JSON's types")
}

/// A replica for which a plan names a log directory.
pub(super) struct DirTarget<'a> {
    pub entry: &'a Reassignment,
    pub broker: BrokerId,
    pub path: &'a str,
}

impl DirTarget<'_> {
    /// `orders-0-4`.
    pub fn name(&self) -> String {
        format!("{}-{}", entry_name(self.entry), self.broker)
    }
}

/// By broker, topic and partition.
pub(super) fn dir_targets(plan: &Plan) -> Vec<DirTarget<'_>> {
    let mut targets = Vec::new();
    for entry in &plan.partitions {
        let named = entry.replicas.iter().zip(&entry.log_dirs).filter(|(_, path)| *path != "any");
        targets.extend(named.map(|(&broker, path)| DirTarget { entry, broker, path }));
    }
    targets.sort_by_key(|target| (target.broker, &target.entry.topic, target.entry.partition));
    targets
}

pub(super) fn entry_name(entry: &Reassignment) -> String {
    format!("{}-{}", entry.topic, entry.partition)
}

/// By topic and partition.
pub(super) fn sorted_entries(plan: &Plan) -> Vec<&Reassignment> {
    let mut entries: Vec<&Reassignment> = plan.partitions.iter().collect();
    entries.sort_by_key(|entry| (&entry.topic, entry.partition));
    entries
}

impl Answer<'_> {
    pub(super) fn index_of(&self, entry: &Reassignment) -> Option<PartitionIndex> {
        self.cluster.find_partition(&entry.topic, entry.partition).ok()
    }

    /// The partitions of those of `topics` that exist, by name and number.
    pub(super) fn partitions_of<'t>(&self, topics: impl Iterator<Item = &'t String>) -> Vec<PartitionIndex> {
        let known = topics.collect::<BTreeSet<_>>().into_iter().filter_map(|name| self.cluster.topic_index.get(name));
        known.flat_map(|&topic| self.cluster.topics[topic as usize].partitions.iter().copied()).collect()
    }

    pub(super) fn current_assignment(&self, partitions: &[PartitionIndex]) -> String {
        json(partitions.iter().map(|&index| {
            let (partition, logs) = (self.cluster.partition(index), self.live.logs(index));
            let replicas = &partition.state.replicas;
            let path = |&broker: &BrokerIndex| {
                let is_shown = self.dialect.shows_current_dirs && self.live.is_listed(broker);
                let log = logs.iter().find(|log| log.broker == broker && !log.future && is_shown);
                log.map_or("any".into(), |log| self.path(broker, log.dir))
            };
            Reassignment {
                log_dirs: replicas.iter().map(path).collect(),
                ..Reassignment::new(&self.cluster.topic_of(index).name, partition.number, self.cluster.ids(replicas))
            }
        }))
    }
}
