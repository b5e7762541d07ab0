//! The replicas that a plan cannot rely on.

use std::collections::BTreeMap;

use crate::cluster::space::Dirs;
use crate::cluster::{BrokerIndex, Cluster, PartitionIndex, Presence};

/// What ails a replica, from the mildest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ailment {
    /// It runs, outside the ISR.
    Lagging,
    /// Its broker is down. Kafka's tool refuses a list that names it.
    Stopped,
    /// Its broker runs, but its log directory has failed. A move that keeps it may never complete.
    Offline,
}

#[derive(Clone)]
pub(super) struct Ailments(BTreeMap<(PartitionIndex, BrokerIndex), Ailment>);

impl Ailments {
    /// `places` has the directories of each partition's replicas.
    pub fn new(cluster: &Cluster, places: &[Dirs]) -> Self {
        let mut found = BTreeMap::new();
        for (index, (partition, places)) in (0..).zip(cluster.partitions.iter().zip(places)) {
            for (&holder, &dir) in partition.state.replicas.iter().zip(places) {
                let broker = cluster.broker(holder);
                let ailment = if broker.presence != Presence::Up {
                    Ailment::Stopped
                } else if broker.log_dirs[usize::from(dir)].failed {
                    Ailment::Offline
                } else if !partition.state.in_isr(holder) {
                    Ailment::Lagging
                } else {
                    continue;
                };
                found.insert((index, holder), ailment);
            }
        }
        Self(found)
    }

    /// `None` for a sound replica, and for a broker that held none before the plan.
    pub fn of(&self, partition: PartitionIndex, broker: BrokerIndex) -> Option<Ailment> {
        if self.0.is_empty() { None } else { self.0.get(&(partition, broker)).copied() }
    }

    /// Whether the replica is stopped or offline.
    pub fn is_lost(&self, partition: PartitionIndex, broker: BrokerIndex) -> bool {
        self.of(partition, broker) > Some(Ailment::Lagging)
    }

    /// In order of partition.
    pub fn all(&self) -> impl Iterator<Item = (PartitionIndex, BrokerIndex, Ailment)> {
        self.0.iter().map(|(&(partition, broker), &ailment)| (partition, broker, ailment))
    }
}
