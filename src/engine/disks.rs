//! Disk space: where logs go, how much they take, and when a directory is full.
//!
//! Measuring a disk means visiting all its replicas, so it is done only when needed. The bytes
//! written since the last measurement bound the growth, and a *budget* of them brings the next
//! one: before any directory could fill, and often enough to draw the curve.

use std::collections::VecDeque;

use super::Simulation;
use super::brokers::Process;
use super::queue::{Event, Ticket};
use super::record::Incident;
use super::replication::Feed;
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
    /// An upper bound on the bytes in use at `since`, exact after a measurement.
    bound: f64,
    /// Bytes written and erased since the last measurement, as of `since`.
    churn: f64,
    /// Bytes that may still be written before the next measurement, as of `since`.
    budget: f64,
    inflow: f64,
    since: Time,
    copying: bool,
    check: Option<Ticket>,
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
            bound: 0.0,
            churn: 0.0,
            budget: 0.0,
            inflow: 0.0,
            since: Time::ZERO,
            copying: false,
            check: None,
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

    fn advance(&mut self, now: Time) {
        let written = self.inflow * (now - self.since).seconds();
        self.bound += written;
        self.churn += written;
        self.budget -= written;
        self.since = now;
    }

    fn has_changed_visibly(&self) -> bool {
        self.churn > self.bound / 100.0
    }
}

impl Simulation {
    /// The bytes in each directory, and whether anything is being written to it.
    pub(super) fn disk_use(&self, broker: BrokerIndex) -> Vec<(f64, bool)> {
        let host = self.broker(broker);
        let mut dirs: Vec<(f64, bool)> = host.disk.dirs.iter().map(|dir| (dir.orphaned, false)).collect();
        for &index in &host.partitions {
            let run = &self.partitions[index as usize];
            for replica in run.replicas.iter().filter(|replica| replica.broker == broker) {
                let (used, written) = &mut dirs[usize::from(replica.dir)];
                *used += self.bytes_held(index, replica);
                *written |=
                    matches!(replica.feed, Feed::Behind(_)) || (replica.feed != Feed::Idle && run.account.weight > 0.0);
            }
        }
        dirs
    }

    /// Measures a disk and renews its budget. Gives a directory that is full and being written to.
    pub(super) fn measure_disk(&mut self, broker: BrokerIndex) -> Option<DirIndex> {
        let (dirs, now) = (self.disk_use(broker), self.now);
        self.progress.work += self.broker(broker).partitions.len() as u64 / 3;
        self.record.note_disk(now, broker, dirs.iter().map(|&(used, _)| used));
        let disk = &mut self.broker_mut(broker).disk;
        (disk.bound, disk.churn, disk.since) = (dirs.iter().map(|&(used, _)| used).sum(), 0.0, now);
        disk.budget = (disk.bound / 10.0).max(disk.inflow * now.seconds() / 50.0).max(1e6);
        let mut full = None;
        for ((at, dir), &(used, written)) in (0..).zip(&disk.dirs).zip(&dirs) {
            let Some(free) = dir.capacity.map(|capacity| capacity - used).filter(|_| disk.is_online(at)) else {
                continue;
            };
            if free >= 1.0 || written {
                disk.budget = disk.budget.min(free);
                full = full.or((free < 1.0).then_some(at));
            }
        }
        self.queue.cancel(self.brokers[usize::from(broker)].disk.check.take());
        self.plan_disk_check(broker);
        full
    }

    pub(super) fn set_disk_inflow(&mut self, broker: BrokerIndex, inflow: f64, copying: bool) {
        let disk = &mut self.brokers[usize::from(broker)].disk;
        if disk.inflow == inflow {
            return;
        }
        disk.advance(self.now);
        // The curve bends where writing or copying starts or stops.
        let bends = disk.copying != copying || disk.inflow == 0.0 || inflow == 0.0;
        (disk.inflow, disk.copying) = (inflow, copying);
        if bends
            && (disk.has_changed_visibly()
                || disk.dirs.iter().any(|dir| dir.capacity.is_some_and(|capacity| disk.bound >= capacity)))
        {
            self.measure_disk(broker);
        } else if bends {
            self.record.note_disk_estimate(self.now, broker, disk.bound);
        }
        self.plan_disk_check(broker);
    }

    fn plan_disk_check(&mut self, broker: BrokerIndex) {
        let disk = &mut self.brokers[usize::from(broker)].disk;
        if disk.inflow <= 0.0 {
            return;
        }
        // A disk that retention holds just short of full would otherwise be measured without end.
        let wait = Time::just_after(disk.budget / disk.inflow).max(self.now.divided_by(10_000));
        if disk.check.is_none_or(|check| self.now + wait < check.time) {
            self.queue.cancel(disk.check);
            disk.check = Some(self.queue.push(self.now + wait, Event::CheckDisk(broker)));
        }
    }

    pub(super) fn check_disk(&mut self, broker: BrokerIndex) {
        let disk = &mut self.brokers[usize::from(broker)].disk;
        disk.check = None;
        disk.advance(self.now);
        if disk.budget > 0.0 {
            self.plan_disk_check(broker);
        } else if let Some(dir) = self.measure_disk(broker) {
            self.fail_log_dir(broker, dir, true);
        }
    }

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
        self.broker_mut(broker).disk.advance(now);
        // Use peaks just before an erasure.
        let disk = &self.broker(broker).disk;
        if disk.bound > self.record.disk_peak(broker) * 1.001 || disk.has_changed_visibly() {
            self.measure_disk(broker);
        }
        let disk = &mut self.brokers[usize::from(broker)].disk;
        while let Some(&(_, dir, bytes)) = disk.deleted.front().filter(|&&(due, ..)| due <= now) {
            disk.deleted.pop_front();
            disk.dirs[usize::from(dir)].orphaned -= bytes;
            disk.bound -= bytes;
            disk.churn += bytes;
        }
        if disk.has_changed_visibly() {
            self.record.note_disk_estimate(now, broker, disk.bound);
        }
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
