//! Disk space: where logs go, and what becomes of deleted ones.

use std::collections::VecDeque;

use super::Simulation;
use super::brokers::Process;
use super::disk_use::Gauge;
use super::queue::Event;
use super::record::Incident;
use crate::cluster::{BrokerIndex, DirIndex, LogDir, PartitionIndex};
use crate::units::Time;

#[derive(Clone)]
pub(super) struct Disk {
    pub dirs: Vec<Dir>,
    /// One bit for each directory that is offline.
    offline: u128,
    /// The directory whose failure halted the broker before it could tell the controller.
    pub unreported: Option<DirIndex>,
    /// Deleted logs that still take space: when each is erased, where, and its bytes.
    deleted: VecDeque<(Time, DirIndex, f64)>,
    pub gauge: Gauge,
}

#[derive(Clone)]
pub(super) struct Dir {
    pub capacity: Option<f64>,
    pub logs: u32,
    /// The bytes of logs that no partition owns: deleted ones, and strays that are never erased.
    pub orphaned: f64,
    /// Its contents are lost. A directory that only filled up is offline, but not broken.
    pub broken: bool,
}

impl Disk {
    pub fn new(log_dirs: &[LogDir]) -> Self {
        let dir = |dir: &LogDir| Dir {
            capacity: dir.capacity.map(|bytes| bytes.as_f64()),
            logs: 0,
            orphaned: 0.0,
            broken: dir.failed,
        };
        Self {
            dirs: log_dirs.iter().map(dir).collect(),
            offline: log_dirs.iter().enumerate().map(|(at, dir)| u128::from(dir.failed) << at).sum(),
            unreported: None,
            deleted: VecDeque::new(),
            gauge: Gauge::default(),
        }
    }

    pub fn is_online(&self, dir: DirIndex) -> bool {
        self.offline >> dir & 1 == 0
    }

    /// Whether the controller takes a directory to be online.
    pub fn seems_online(&self, dir: DirIndex) -> bool {
        self.is_online(dir) || self.unreported == Some(dir)
    }

    pub fn first_failed_dir(&self) -> Option<DirIndex> {
        (self.offline != 0).then_some(self.offline.trailing_zeros() as DirIndex)
    }

    /// Takes a directory offline, and says whether any is left.
    pub fn take_offline(&mut self, dir: DirIndex) -> bool {
        self.offline |= 1 << dir;
        (self.offline.count_ones() as usize) < self.dirs.len()
    }

    /// Brings every directory online, and empties those for which `replaced` holds.
    pub fn remount(&mut self, replaced: impl Fn(DirIndex) -> bool) {
        (self.offline, self.unreported) = (0, None);
        self.deleted.retain(|&(_, dir, _)| !replaced(dir));
        for (_, dir) in (0..).zip(&mut self.dirs).filter(|&(at, _)| replaced(at)) {
            (dir.logs, dir.orphaned, dir.broken) = (0, 0.0, false);
        }
    }

    /// A new log goes to the directory that is asked for, or else to the online one with the
    /// fewest logs, however full that is (`LogManager.nextLogDirs`).
    pub fn place_log(&mut self, wanted: Option<DirIndex>) -> DirIndex {
        let emptiest = || {
            (0..self.dirs.len() as DirIndex).min_by_key(|&dir| (!self.is_online(dir), self.dirs[usize::from(dir)].logs))
        };
        let dir = wanted.or_else(emptiest).unwrap_or(0);
        self.dirs[usize::from(dir)].logs += 1;
        dir
    }
}

impl Simulation {
    /// Deletes a replica, or a future copy, of a detached partition. A running broker erases the
    /// files after a delay. One that is down never does.
    pub(super) fn delete_log(&mut self, index: PartitionIndex, broker: BrokerIndex, future: bool) {
        let replicas = &mut self.partitions[index as usize].replicas;
        let Some(slot) = replicas.iter().position(|replica| replica.broker == broker && replica.future == future)
        else {
            return;
        };
        let replica = replicas.swap_remove(slot);
        self.evictions.remove(&(replica.evict_at, index, broker));
        let bytes = self.bytes_held(index, &replica);
        self.record.brokers[usize::from(broker)].deleted_bytes += bytes;
        let host = &mut self.brokers[usize::from(broker)];
        let dir = &mut host.disk.dirs[usize::from(replica.dir)];
        dir.logs -= 1;
        dir.orphaned += bytes;
        if matches!(host.process, Process::Running | Process::Stopping) {
            let due = self.now + host.settings.delete_delay;
            host.disk.deleted.push_back((due, replica.dir, bytes));
            self.queue.push(due, Event::Erase(broker));
        } else if bytes >= 1.0 {
            self.record.note(self.now, Incident::Stray { broker, bytes });
        }
    }

    pub(super) fn erase_deleted_logs(&mut self, broker: BrokerIndex) {
        let now = self.now;
        if self.broker(broker).disk.deleted.front().is_none_or(|&(due, ..)| due > now) {
            return;
        }
        self.note_disk_before_erasure(broker);
        let (disk, mut erased) = (&mut self.brokers[usize::from(broker)].disk, 0.0);
        while let Some(&(_, dir, bytes)) = disk.deleted.front().filter(|&&(due, ..)| due <= now) {
            disk.deleted.pop_front();
            disk.dirs[usize::from(dir)].orphaned -= bytes;
            erased += bytes;
        }
        self.note_erasure(broker, erased);
    }

    /// The bytes that a broker has deleted and is about to erase.
    pub(super) fn bytes_awaiting_erasure(&self, broker: BrokerIndex) -> f64 {
        self.broker(broker).disk.deleted.iter().map(|&(.., bytes)| bytes).sum()
    }

    /// Schedules a look at the laggers for when each topic's starting bytes have all expired.
    pub(super) fn watch_retention(&mut self) {
        let periods = self.topics.iter().filter_map(|topic| topic.settings.retention.time);
        for due in periods.filter(|&due| due > self.now).collect::<std::collections::BTreeSet<Time>>() {
            self.queue.push(due, Event::RetentionTurns);
        }
    }
}
