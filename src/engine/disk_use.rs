//! How full each disk is, and when a directory fills.
//!
//! Measuring a disk means visiting all its replicas, so it is done only when needed. The bytes
//! written since the last measurement bound the growth, and a *budget* of them brings the next
//! one: before any directory could fill, and often enough to draw the curve. In between, a large
//! cluster's curves and peaks are estimated from what is written, erased and expiring.

use super::partition::Replica;
use super::queue::{Event, Ticket};
use super::replication::Feed;
use super::{Simulation, TopicRun, prefetch};
use crate::cluster::{BrokerIndex, DirIndex, PartitionIndex};
use crate::units::Time;

/// Up to this many partitions, a disk is also measured at every bend and peak of its curve.
const FEW_PARTITIONS: usize = 1000;

/// What is known of one broker's disk use, as of `since`.
#[derive(Clone, Default)]
pub(super) struct Gauge {
    since: Time,
    measured_at: Time,
    /// An upper bound on the bytes in use, exact after a measurement.
    bound: f64,
    /// Bytes written and erased since the last measurement.
    churn: f64,
    /// Bytes that may still be written before the next measurement.
    budget: f64,
    /// The least free space in a directory at the last measurement, if any has a limit.
    least_free: Option<f64>,
    inflow: f64,
    /// The bytes a second that retention took between the last two measurements.
    expiry: Option<f64>,
    copying: bool,
    /// Whether a directory was full, but was not being written to. The budget does not cover that one.
    has_idle_full_dir: bool,
    check: Option<Ticket>,
}

/// The bytes in a directory, and whether anything is being written to it.
type DirUse = (f64, bool);

impl Gauge {
    fn advance(&mut self, now: Time) {
        let written = self.inflow * (now - self.since).seconds();
        self.bound += written;
        self.churn += written;
        self.budget -= written;
        self.since = now;
    }

    fn estimate(&self) -> f64 {
        self.bound - self.expiry.unwrap_or(0.0) * (self.since - self.measured_at).seconds()
    }

    fn has_changed_visibly(&self) -> bool {
        self.churn > self.bound / 100.0
    }

    fn has_spent_half(&self, now: Time) -> bool {
        self.check.is_some_and(|check| check.time - now < now - self.measured_at)
    }

    /// The budget is a part of `used`, or of `typical` if that is more. The first is small, so that
    /// the pace of expiry is learnt early.
    fn reset(&mut self, now: Time, used: f64, typical: f64) {
        self.advance(now);
        if now > self.measured_at {
            self.expiry = Some((self.bound - used).max(0.0) / (now - self.measured_at).seconds());
        }
        (self.bound, self.churn, self.measured_at) = (used, 0.0, now);
        let parts = if self.expiry.is_some() { 10.0 } else { 100.0 };
        self.budget = (used.max(typical) / parts).max(self.inflow * now.seconds() / 50.0).max(1e6);
    }
}

impl Simulation {
    fn measures_often(&self) -> bool {
        self.exact || self.partitions.len() <= FEW_PARTITIONS
    }

    fn orphaned_on(&self, broker: BrokerIndex) -> Vec<DirUse> {
        self.broker(broker).disk.dirs.iter().map(|dir| (dir.orphaned, false)).collect()
    }

    /// Each replica of a partition, with its part of its directory's use.
    fn uses_of(&self, index: PartitionIndex, topic: &TopicRun) -> impl Iterator<Item = (&Replica, DirUse)> + use<'_> {
        let run = &self.partitions[index as usize];
        let start = run.log.start(self.now, &self.load, &topic.settings.retention);
        let end = run.log.end(self.load.integral);
        run.replicas.iter().map(move |replica| {
            let written =
                matches!(replica.feed, Feed::Behind(_)) || (replica.feed != Feed::Idle && run.account.weight > 0.0);
            (replica, ((self.position_of(replica, end) - start).max(0.0), written))
        })
    }

    /// Measures a disk and renews its budget. Gives a directory that is full and being written to.
    pub(super) fn measure_disk(&mut self, broker: BrokerIndex) -> Option<DirIndex> {
        let mut dirs = self.orphaned_on(broker);
        self.for_each_on(broker, |this, index| {
            let uses = this.uses_of(index, this.topic_of(index)).filter(|(replica, _)| replica.broker == broker);
            uses.for_each(|(replica, part)| add(&mut dirs, replica, part));
        });
        self.progress.work += self.broker(broker).partitions.len() as u64 / 3;
        self.take_measurement(broker, &dirs)
    }

    /// The same for every disk, in one pass through memory. Gives each one's full directory.
    pub(super) fn measure_all_disks(&mut self) -> Vec<Option<DirIndex>> {
        let mut disks: Vec<Vec<DirUse>> =
            self.cluster.broker_indexes().map(|broker| self.orphaned_on(broker)).collect();
        for (spec, topic) in self.cluster.topics.iter().zip(&self.topics) {
            for &index in &spec.partitions {
                self.partitions.get(index as usize + prefetch::AHEAD).inspect(|later| prefetch::run(later));
                for (replica, part) in self.uses_of(index, topic) {
                    add(&mut disks[usize::from(replica.broker)], replica, part);
                }
            }
        }
        self.progress.work += self.partitions.len() as u64 / 4;
        if !self.measures_often() {
            self.typical_disk_use = disks.iter().flatten().map(|&(used, _)| used).sum::<f64>() / disks.len() as f64;
        }
        (0..).zip(&disks).map(|(broker, dirs)| self.take_measurement(broker, dirs)).collect()
    }

    fn take_measurement(&mut self, broker: BrokerIndex, dirs: &[DirUse]) -> Option<DirIndex> {
        self.record.note_disk(self.now, broker, dirs.iter().map(|&(used, _)| used));
        let disk = &mut self.brokers[usize::from(broker)].disk;
        disk.gauge.reset(self.now, dirs.iter().map(|&(used, _)| used).sum(), self.typical_disk_use);
        (disk.gauge.has_idle_full_dir, disk.gauge.least_free) = (false, None);
        let mut full = None;
        for ((at, dir), &(used, written)) in (0..).zip(&disk.dirs).zip(dirs) {
            let Some(free) = dir.capacity.map(|capacity| capacity - used).filter(|_| disk.is_online(at)) else {
                continue;
            };
            disk.gauge.least_free = Some(disk.gauge.least_free.map_or(free, |least| least.min(free)));
            if free >= 1.0 || written {
                disk.gauge.budget = disk.gauge.budget.min(free);
                full = full.or((free < 1.0).then_some(at));
            } else {
                disk.gauge.has_idle_full_dir = true;
            }
        }
        self.queue.cancel(disk.gauge.check.take());
        self.plan_disk_check(broker);
        full
    }

    pub(super) fn set_disk_inflow(&mut self, broker: BrokerIndex, inflow: f64, copying: bool) {
        let often = self.measures_often();
        let disk = &mut self.brokers[usize::from(broker)].disk;
        let gauge = &mut disk.gauge;
        if gauge.inflow == inflow {
            return;
        }
        gauge.advance(self.now);
        // The curve bends where writing or copying starts or stops.
        let bends = gauge.copying != copying || gauge.inflow == 0.0 || inflow == 0.0;
        (gauge.inflow, gauge.copying) = (inflow, copying);
        let may_be_full = || disk.dirs.iter().any(|dir| dir.capacity.is_some_and(|capacity| gauge.bound >= capacity));
        if gauge.has_idle_full_dir || bends && (often && gauge.has_changed_visibly() || may_be_full()) {
            self.measure_disk(broker);
        } else if bends {
            self.record.note_disk_estimate(self.now, broker, gauge.estimate());
        }
        self.plan_disk_check(broker);
    }

    /// The bytes that are sure to fit, whichever directory they go to.
    pub(super) fn room_on_disk(&mut self, broker: BrokerIndex) -> f64 {
        let gauge = &mut self.brokers[usize::from(broker)].disk.gauge;
        gauge.advance(self.now);
        gauge.least_free.map_or(f64::INFINITY, |free| (free - gauge.churn).max(0.0))
    }

    /// Bytes that arrive at once, and so are not in the inflow.
    pub(super) fn note_burst_on_disk(&mut self, broker: BrokerIndex, bytes: f64) {
        let gauge = &mut self.brokers[usize::from(broker)].disk.gauge;
        (gauge.bound, gauge.churn, gauge.budget) = (gauge.bound + bytes, gauge.churn + bytes, gauge.budget - bytes);
        self.plan_disk_check(broker);
    }

    fn plan_disk_check(&mut self, broker: BrokerIndex) {
        let gauge = &mut self.brokers[usize::from(broker)].disk.gauge;
        if gauge.inflow <= 0.0 {
            return;
        }
        // A disk that retention holds just short of full would otherwise be measured without end.
        // A fast copy could overfill it by much in that time.
        let in_copy = gauge.copying.then(|| Time::just_after(gauge.bound / 1000.0 / gauge.inflow));
        let least = self.now.divided_by(10_000).min(in_copy.unwrap_or(Time::NEVER));
        let wait = Time::just_after(gauge.budget / gauge.inflow).max(least);
        if gauge.check.is_none_or(|check| self.now + wait < check.time) {
            self.queue.cancel(gauge.check);
            gauge.check = Some(self.queue.push(self.now + wait, Event::CheckDisk(broker)));
        }
    }

    pub(super) fn check_disk(&mut self, broker: BrokerIndex) {
        let gauge = &mut self.brokers[usize::from(broker)].disk.gauge;
        gauge.check = None;
        gauge.advance(self.now);
        if gauge.budget > 0.0 {
            return self.plan_disk_check(broker);
        }
        let due_soon = || self.brokers.iter().filter(|run| run.disk.gauge.has_spent_half(self.now)).count();
        let full = match !self.measures_often() && due_soon() > self.brokers.len() / 4 {
            true => self.measure_all_disks()[usize::from(broker)],
            false => self.measure_disk(broker),
        };
        if let Some(dir) = full {
            self.fail_log_dir(broker, dir, true);
        }
    }

    /// Use peaks just before an erasure.
    pub(super) fn note_disk_before_erasure(&mut self, broker: BrokerIndex) {
        let often = self.measures_often();
        let gauge = &mut self.brokers[usize::from(broker)].disk.gauge;
        gauge.advance(self.now);
        let may_peak = gauge.bound > self.record.disk_peak(broker) * 1.001 || gauge.has_changed_visibly();
        if often && may_peak || gauge.churn > gauge.bound.max(self.typical_disk_use) / 5.0 {
            self.measure_disk(broker);
        } else if !often {
            self.record.note_estimated_peak(self.now, broker, gauge.estimate());
        }
    }

    pub(super) fn note_erasure(&mut self, broker: BrokerIndex, bytes: f64) {
        let gauge = &mut self.brokers[usize::from(broker)].disk.gauge;
        gauge.bound -= bytes;
        gauge.churn += bytes;
        if gauge.has_changed_visibly() {
            self.record.note_disk_estimate(self.now, broker, gauge.estimate());
        }
    }
}

fn add(dirs: &mut [DirUse], replica: &Replica, (bytes, written): DirUse) {
    let dir = &mut dirs[usize::from(replica.dir)];
    *dir = (dir.0 + bytes, dir.1 || written);
}
