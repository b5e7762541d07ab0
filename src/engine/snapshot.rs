//! Reads the state of a run out: as a cluster, and as totals.

use super::brokers::Process;
use super::record::Record;
use super::replication::Feed;
use super::{CopyKind, Simulation};
use crate::cluster::config::{FOLLOWER_REPLICAS, LEADER_REPLICAS};
use crate::cluster::{BrokerIndex, Cluster, PartitionIndex, Presence};
use crate::units::Bytes;

/// The bytes that one broker has replicated to another, by [`CopyKind`].
pub(crate) struct Transfer {
    pub leader: BrokerIndex,
    pub follower: BrokerIndex,
    pub bytes: [f64; 4],
}

impl Transfer {
    pub fn of(&self, kind: CopyKind) -> f64 {
        self.bytes[kind as usize]
    }
}

impl Simulation {
    /// The cluster as of the last [`Simulation::snapshot`], with current partition states.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The cluster as it is now: sizes, lags, directories and throttles included.
    pub fn snapshot(&mut self) -> &Cluster {
        self.update_presence();
        self.write_throttle_lists();
        for (run, spec) in self.brokers.iter().zip(&mut self.cluster.brokers) {
            (0..).zip(&mut spec.log_dirs).for_each(|(at, dir)| dir.failed = !run.disk.is_online(at));
        }
        for index in self.cluster.partition_indexes() {
            self.update_partition(index);
        }
        &self.cluster
    }

    fn update_partition(&mut self, index: PartitionIndex) {
        let (size, state) = (self.log_size(index), &self.cluster.partition(index).state);
        let replicas = || state.replicas.iter().filter_map(|&broker| self.partitions[index as usize].replica(broker));
        let lag = replicas()
            .filter(|replica| {
                matches!(replica.feed, Feed::Idle | Feed::Behind(_)) && state.leader != Some(replica.broker)
            })
            .map(|replica| (replica.broker, Bytes::nearest(size - self.bytes_held(index, replica))))
            .filter(|(broker, lag)| lag.0 > 0 || state.adding.contains(broker))
            .collect();
        let has_choice = |broker| self.cluster.broker(broker).log_dirs.len() > 1;
        let log_dirs = replicas()
            .filter(|replica| has_choice(replica.broker))
            .map(|replica| (replica.broker, replica.dir))
            .collect();
        let partition = &mut self.cluster.partitions[index as usize];
        (partition.size, partition.lag, partition.log_dirs) = (Bytes::nearest(size), lag, log_dirs);
    }

    pub(super) fn update_presence(&mut self) {
        for (run, spec) in
            self.brokers.iter().zip(&mut self.cluster.brokers).filter(|(_, spec)| spec.presence != Presence::Planned)
        {
            spec.presence = if run.process == Process::Running { Presence::Up } else { Presence::Down };
        }
    }

    pub(super) fn write_throttle_lists(&mut self) {
        for (run, spec) in self.topics.iter().zip(&mut self.cluster.topics) {
            for (key, list) in [
                (LEADER_REPLICAS, &run.settings.leader_throttled),
                (FOLLOWER_REPLICAS, &run.settings.follower_throttled),
            ] {
                if list.is_empty() { spec.config.remove(key) } else { spec.config.set(key, list) }
            }
        }
    }

    /// Brings every total, and the snapshot, up to now.
    pub fn close_books(&mut self) {
        self.apply_retention_to_laggers(true);
        let solve_due = self.solver.due;
        self.for_each_of(&Vec::from_iter(self.cluster.partition_indexes()), Self::settle_account);
        self.solver.due = solve_due;
        self.measure_all_disks();
        self.observe();
        self.snapshot();
    }

    /// What each fetcher had carried at the last [`Simulation::close_books`].
    pub fn transfers(&self) -> impl Iterator<Item = Transfer> {
        self.traffic.fetchers.iter().map(|fetcher| Transfer {
            leader: fetcher.leader,
            follower: fetcher.follower,
            bytes: fetcher.carried,
        })
    }

    pub fn replicas_on(&self, broker: BrokerIndex) -> usize {
        self.broker(broker).partitions.len()
    }

    /// The bytes on a broker once its deleted logs are erased, as last measured.
    pub fn bytes_kept_on(&self, broker: BrokerIndex) -> f64 {
        let used = self.record.brokers[usize::from(broker)].disk.last().map_or(0.0, |&(_, used)| used);
        (used - self.bytes_awaiting_erasure(broker)).max(0.0)
    }
}
