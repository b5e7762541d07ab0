//! Asks for memory before it is needed. A broker's partitions lie scattered, so a large run would
//! otherwise spend most of its time waiting for them. Nothing here changes a result.

use super::partition::PartitionRun;
use super::replication::Feed;
use super::{Simulation, TopicRun};
use crate::cluster::{BrokerIndex, Partition, PartitionIndex};

/// How many visits ahead a partition is asked for. What it points to is asked for at half of that.
pub(super) const AHEAD: usize = 6;

macro_rules! prefetch {
    ($($place:expr),+) => { $(prefetch_index::prefetch_index(std::slice::from_ref(&$place), 0);)+ };
}

pub(super) fn partition(spec: &Partition, run: &PartitionRun) {
    prefetch!(spec.topic, spec.write_rate, spec.state.leader, spec.state.replicas, spec.state.adding, spec.state.elr);
    self::run(run);
}

pub(super) fn run(run: &PartitionRun) {
    prefetch!(run.log, run.replicas, run.account, run.held_to, run.acknowledged, run.health);
}

pub(super) fn topic(run: &TopicRun) {
    prefetch!(run.bursts, run.acks, run.settings.min_isr, run.settings.retention);
    prefetch!(run.settings.leader_throttled, run.settings.follower_throttled);
}

impl Simulation {
    /// Visits the partitions that have a replica on `broker`.
    pub(super) fn for_each_on(&mut self, broker: BrokerIndex, visit: impl FnMut(&mut Self, PartitionIndex)) {
        self.for_each_of(&self.partitions_on(broker), visit);
    }

    pub(super) fn for_each_of(&mut self, all: &[PartitionIndex], mut visit: impl FnMut(&mut Self, PartitionIndex)) {
        for (at, &index) in all.iter().enumerate() {
            if let Some(&later) = all.get(at + AHEAD) {
                partition(self.cluster.partition(later), &self.partitions[later as usize]);
            }
            if let Some(&sooner) = all.get(at + AHEAD / 2) {
                topic(self.topic_of(sooner));
                self.prefetch_fetchers(sooner);
            }
            visit(self, index);
        }
    }

    fn prefetch_fetchers(&self, index: PartitionIndex) {
        for replica in &self.partitions[index as usize].replicas {
            if let Feed::InStep(id) = replica.feed {
                let fetcher = &self.traffic.fetchers[id as usize];
                prefetch!(*fetcher, fetcher.carried, fetcher.leader);
            }
        }
    }
}
