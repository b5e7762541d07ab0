//! The space that a plan may use in each log directory, and the directory of each new replica.
//!
//! A log counts at the size that retention lets it reach. Space that a move frees is never counted
//! on, so the ceiling holds in whatever order the moves are made, and a directory that starts above
//! it receives nothing.

use std::collections::BTreeMap;

use crate::cluster::space::Dirs;
use crate::cluster::{Broker, BrokerIndex, Cluster, DirIndex, LogDir, PartitionIndex};
use crate::units::Bytes;

/// The size of a directory that has none stated. No sum of logs comes near it.
const UNLIMITED: i128 = 1 << 100;

#[derive(Clone)]
struct Dir {
    /// What it may hold. `None` if it has failed or is cordoned.
    limit: Option<i128>,
    /// What it holds without the plan, and what the plan adds.
    held: i128,
    added: i128,
}

impl Dir {
    fn room(&self) -> Option<i128> {
        Some(self.limit? - self.held - self.added)
    }
}

#[derive(Clone)]
pub(super) struct Disks {
    dirs: Vec<Vec<Dir>>,
    /// For each broker, the room of its roomiest directory: a replica cannot be split.
    largest_room: Vec<Option<i128>>,
    /// The directory of each new replica, on brokers that have several.
    chosen: BTreeMap<(PartitionIndex, BrokerIndex), DirIndex>,
}

impl Broker {
    /// The space of the log directories that have not failed, if each has a stated size.
    pub(super) fn working_disk(&self) -> Option<Bytes> {
        let mut working = self.log_dirs.iter().filter(|dir| !dir.failed);
        working.try_fold(Bytes(0), |sum, dir| Some(Bytes(sum.0.saturating_add(dir.capacity?.0))))
    }
}

/// The size that each partition's log can reach, at the day's mean write rate.
pub(super) fn grown_sizes(cluster: &Cluster) -> Vec<u64> {
    let factors = cluster.load.daily_factors();
    let mean = factors.iter().sum::<f64>() / factors.len() as f64;
    let retentions: Vec<_> = cluster.topics.iter().map(|topic| cluster.topic_settings(topic).retention).collect();
    let sizes = cluster.partitions.iter().map(|partition| {
        retentions[partition.topic as usize].grown_size(partition.size.as_f64(), partition.write_rate.0 * mean)
    });
    sizes.map(|size| size as u64).collect()
}

impl Disks {
    /// `places` has the directories of each partition's replicas, and `sizes` its grown size.
    pub fn new(cluster: &Cluster, ceiling: f64, places: &[Dirs], sizes: &[u64]) -> Self {
        // A directory with not one byte free has failed, whatever the ceiling.
        let limit = |capacity: Bytes| ((capacity.as_f64() * ceiling).round() as i128).min(i128::from(capacity.0) - 1);
        let of_broker = |broker: &Broker| {
            let cordoned = cluster.cordoned_dirs(broker);
            let dir = |(at, dir): (DirIndex, &LogDir)| {
                let is_open = !dir.failed && !cordoned.has(at);
                Dir { limit: is_open.then(|| dir.capacity.map_or(UNLIMITED, limit)), held: 0, added: 0 }
            };
            (0..).zip(&broker.log_dirs).map(dir).collect()
        };
        let mut dirs: Vec<Vec<Dir>> = cluster.brokers.iter().map(of_broker).collect();
        for ((partition, places), &size) in cluster.partitions.iter().zip(places).zip(sizes) {
            for (&broker, &dir) in partition.state.replicas.iter().zip(places) {
                dirs[usize::from(broker)][usize::from(dir)].held += i128::from(size);
            }
        }
        let largest_room = dirs.iter().map(|dirs| dirs.iter().filter_map(Dir::room).max()).collect();
        Self { dirs, largest_room, chosen: BTreeMap::new() }
    }

    /// The largest replica that the broker can still take. Negative above the ceiling, and `None`
    /// if every directory has failed or is cordoned.
    pub fn largest_room(&self, broker: BrokerIndex) -> Option<i128> {
        self.largest_room[usize::from(broker)]
    }

    /// What each directory of the broker that is open to new replicas can still take.
    pub fn rooms(&self, broker: BrokerIndex) -> impl Iterator<Item = i128> {
        self.dirs[usize::from(broker)].iter().filter_map(Dir::room)
    }

    /// Puts a new replica that fits in the directory that it leaves least full.
    pub fn take(&mut self, partition: PartitionIndex, broker: BrokerIndex, size: u64) {
        let (dirs, size) = (&self.dirs[usize::from(broker)], i128::from(size));
        let mut at = 0;
        if dirs.len() > 1 {
            let fill = |dir: &Dir| Some((dir.held + dir.added + size) as f64 / dir.limit? as f64);
            let fills = (0..).zip(dirs).filter(|(_, dir)| dir.room() >= Some(size)).map(|(at, dir)| (at, fill(dir)));
            let emptiest = fills.reduce(|best, other| if other.1 < best.1 { other } else { best });
            at = emptiest.expect("the broker accepts the replica").0;
            self.chosen.insert((partition, broker), at);
        }
        self.change(broker, at, size);
    }

    /// Undoes [`Disks::take`].
    pub fn give_back(&mut self, partition: PartitionIndex, broker: BrokerIndex, size: u64) {
        let at = self.chosen.remove(&(partition, broker)).unwrap_or(0);
        self.change(broker, at, -i128::from(size));
    }

    fn change(&mut self, broker: BrokerIndex, at: DirIndex, bytes: i128) {
        self.dirs[usize::from(broker)][usize::from(at)].added += bytes;
        self.largest_room[usize::from(broker)] = self.rooms(broker).max();
    }

    /// The directory of a new replica.
    pub fn dir_of(&self, partition: PartitionIndex, broker: BrokerIndex) -> Option<DirIndex> {
        self.chosen.get(&(partition, broker)).copied()
    }

    /// Whether the broker may choose directories itself. It goes by the number of logs at that
    /// moment, which depends on the pace of the moves, so any one directory must have room for all.
    pub fn is_safe_to_leave_to(&self, broker: BrokerIndex) -> bool {
        let dirs = &self.dirs[usize::from(broker)];
        let added: i128 = dirs.iter().map(|dir| dir.added).sum();
        dirs.iter().all(|dir| dir.limit.is_some_and(|limit| dir.held + added <= limit))
    }
}
