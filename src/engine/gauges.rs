//! How full each disk is, and when a directory fills.
//!
//! Measuring a disk means visiting all its replicas, so it is done only when needed. The bytes
//! written since the last measurement bound the growth, and a *budget* of them brings the next
//! one: before any directory could fill, and often enough to draw the curve. In between, a large
//! cluster's curves and peaks are estimated from what is written, erased and expiring.

use super::books::Books;
use super::queue::{Event, Queue, Ticket};
use super::replicas::{Feed, Replicas};
use super::world::World;
use crate::cluster::space::DISK_CEILING;
use crate::cluster::{BrokerIndex, DirIndex, LogDir, PartitionIndex};
use crate::units::Time;

/// Up to this many partitions, a disk is also measured at every bend and peak of its curve.
const FEW_PARTITIONS: usize = 1000;

/// Of a disk with over four times as many logs, only so many are asked when their next segment goes.
const SAMPLE: usize = 100;

#[derive(Clone)]
pub(super) struct Gauges {
    gauges: Vec<Gauge>,
    exact: bool,
    /// Whether nobody will read the curves, or a peak that stays under the ceiling.
    skips_low_peaks: bool,
    /// In a large cluster, the mean bytes on a broker when all were last measured.
    typical: f64,
}

/// What a measurement reads.
#[derive(Clone, Copy)]
pub(super) struct Logs<'a>(pub &'a World, pub &'a Replicas);

/// What is known of one broker's disk use, as of `since`.
#[derive(Clone, Default)]
struct Gauge {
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
    /// Whether the budget runs up to the ceiling, with no look at the peaks on the way.
    is_unwatched: bool,
    check: Option<Ticket>,
    /// Retention's first check that may take much at once, and a look just before one that it may be fuller than ever.
    next_drop: Time,
    before_deletion: Option<Ticket>,
}

/// The bytes in a directory, and whether anything is being written to it.
type DirUse = (f64, bool);

/// What a measurement finds on one disk.
struct Contents {
    dirs: Vec<DirUse>,
    /// One log in every `stride` is asked for its next deletion; with 0, none.
    stride: usize,
    to_skip: usize,
    deletions: Vec<Deletion>,
}

/// The check at which a log next loses a segment.
#[derive(Clone, Copy)]
struct Deletion {
    time: Time,
    bytes: f64,
    write_rate: f64,
}

impl Gauge {
    fn add(&mut self, bytes: f64) {
        (self.bound, self.churn, self.budget) = (self.bound + bytes, self.churn + bytes, self.budget - bytes);
    }

    fn advance(&mut self, now: Time) -> &mut Self {
        self.add(self.inflow * (now - self.since).seconds());
        self.since = now;
        self
    }

    fn estimate(&self) -> f64 {
        self.bound - self.expiry.unwrap_or(0.0) * (self.since - self.measured_at).seconds()
    }

    fn has_changed_visibly(&self) -> bool {
        self.churn > self.bound / 100.0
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
        (self.has_idle_full_dir, self.least_free) = (false, None);
    }

    fn plan_check(&mut self, broker: BrokerIndex, queue: &mut Queue) {
        if self.inflow <= 0.0 || self.budget == f64::INFINITY {
            return;
        }
        // A disk that retention holds just short of full would otherwise be measured without end.
        // A fast copy could overfill it by much in that time.
        let in_copy = self.copying.then(|| Time::just_after(self.bound / 1000.0 / self.inflow));
        let least = self.since.divided_by(10_000).min(in_copy.unwrap_or(Time::NEVER));
        let due = self.since + Time::just_after(self.budget / self.inflow).max(least);
        if self.check.is_none_or(|check| due < check.time) {
            queue.cancel(self.check);
            self.check = Some(queue.push(due, Event::CheckDisk(broker)));
        }
    }
}

impl Contents {
    fn add(&mut self, dir: DirIndex, (bytes, written): DirUse, deletion: impl FnOnce() -> Deletion) {
        let dir = &mut self.dirs[usize::from(dir)];
        *dir = (dir.0 + bytes, dir.1 || written);
        if self.stride > 0 {
            self.deletions.extend((self.to_skip == 0).then(deletion));
            self.to_skip = self.to_skip.checked_sub(1).unwrap_or(self.stride - 1);
        }
    }

    fn used(&self) -> f64 {
        self.dirs.iter().map(|&(used, _)| used).sum()
    }

    /// The first check from which deletions outrun the writes by a hundredth of the bytes on a broker. That takes
    /// logs that roll together, as those of one size and write rate do. If none was asked, it may be any check.
    fn next_drop(&mut self, now: Time) -> Time {
        if self.stride == 0 {
            return Time::ZERO;
        }
        let (used, written) = (self.used(), self.deletions.iter().map(|log| log.write_rate).sum::<f64>());
        self.deletions.sort_unstable_by_key(|log| log.time);
        let (mut first, mut last, mut excess, mut squares) = (Time::NEVER, now, 0.0, 0.0);
        for &Deletion { time, bytes, .. } in &self.deletions {
            excess -= written * (time - last).seconds();
            if excess <= 0.0 {
                (first, excess, squares) = (time, 0.0, 0.0);
            }
            (last, excess, squares) = (time, excess + bytes, squares + bytes * bytes);
            // A sample has runs by chance.
            let chance = if self.stride > 1 { 3.0 * squares.sqrt() } else { 0.0 };
            if (excess - chance) * self.stride as f64 > used / 100.0 {
                return first;
            }
        }
        Time::NEVER
    }
}

impl Logs<'_> {
    /// Adds each replica of a partition to the contents of its disk, which `position` finds among `disks`.
    fn visit(
        self,
        index: PartitionIndex,
        books: &Books,
        disks: &mut [Contents],
        position: impl Fn(BrokerIndex) -> Option<usize>,
    ) {
        let (run, of, now, mut known) = (&self.1[index], self.0.subject(index), self.0.now(), None);
        let (range, write_rate) = (run.range(of), run.account().weight * now.factor);
        let deletion = || Deletion {
            time: self.0.clock.check_due(run.deletion_of(range.0, of)),
            bytes: run.swing(of),
            write_rate,
        };
        for replica in run.replicas() {
            let Some(at) = position(replica.broker) else { continue };
            let written = match replica.feed {
                Feed::Idle { .. } => false,
                feed => matches!(feed, Feed::Behind { .. }) || run.account().weight > 0.0,
            };
            let bytes = replica.bytes(range, &books.traffic, now);
            disks[at].add(replica.dir, (bytes, written), || *known.get_or_insert_with(deletion));
        }
    }
}

impl Gauges {
    pub fn new(brokers: usize, exact: bool) -> Self {
        Self { gauges: vec![Gauge::default(); brokers], exact, skips_low_peaks: false, typical: 0.0 }
    }

    /// From now on, a large cluster's disks are measured only before a directory could pass the ceiling, and beyond it.
    pub fn skip_low_peaks(&mut self) {
        self.skips_low_peaks = true;
    }

    /// What a measurement starts from: the deleted logs that are not yet erased.
    fn orphaned(&self, broker: BrokerIndex, Logs(world, replicas): Logs, books: &Books) -> Contents {
        let asks = !self.measures_often(world) && !self.gauges[usize::from(broker)].is_unwatched;
        let stride = Some(replicas.on(broker).len() / SAMPLE).filter(|&stride| stride > 3).unwrap_or(1);
        let dirs = books.disks.orphaned(broker).iter().map(|&bytes| (bytes, false)).collect();
        Contents { dirs, stride: if asks { stride } else { 0 }, to_skip: 0, deletions: Vec::new() }
    }

    fn measures_often(&self, world: &World) -> bool {
        self.exact || world.cluster.partitions.len() <= FEW_PARTITIONS
    }

    fn of(&mut self, broker: BrokerIndex, now: Time) -> &mut Gauge {
        self.gauges[usize::from(broker)].advance(now)
    }

    /// Measures a disk and renews its budget. Gives a directory that is full and being written to.
    pub fn measure(&mut self, broker: BrokerIndex, logs: Logs, books: &mut Books) -> Option<DirIndex> {
        let (mut disk, all) = ([self.orphaned(broker, logs, books)], Vec::from_iter(logs.1.on(broker).iter().copied()));
        for (at, &index) in all.iter().enumerate() {
            logs.1.prefetch_around(|ahead| all.get(at + ahead).copied(), logs.0, books);
            logs.visit(index, books, &mut disk, |on| (on == broker).then_some(0));
        }
        books.record.work += all.len() as u64 / 3;
        self.take_measurement(broker, &mut disk[0], logs.0, books)
    }

    /// The same for every disk, in one pass through memory.
    pub fn measure_all(&mut self, logs: Logs, books: &mut Books) -> Vec<Option<DirIndex>> {
        let cluster = &logs.0.cluster;
        let mut disks = Vec::from_iter(cluster.broker_indexes().map(|broker| self.orphaned(broker, logs, books)));
        for index in cluster.partition_indexes() {
            logs.visit(index, books, &mut disks, |on| Some(usize::from(on)));
        }
        books.record.work += cluster.partitions.len() as u64 / 4;
        if !self.measures_often(logs.0) {
            self.typical = disks.iter().map(Contents::used).sum::<f64>() / disks.len() as f64;
        }
        (0..).zip(&mut disks).map(|(broker, disk)| self.take_measurement(broker, disk, logs.0, books)).collect()
    }

    fn take_measurement(
        &mut self,
        broker: BrokerIndex,
        disk: &mut Contents,
        world: &World,
        books: &mut Books,
    ) -> Option<DirIndex> {
        let (dirs, skips) =
            (&world.cluster.broker(broker).log_dirs, self.skips_low_peaks && !self.measures_often(world));
        books.record.brokers[usize::from(broker)].note_disk(world.time(), disk.dirs.iter().map(|&(used, _)| used));
        let (gauge, mut full) = (&mut self.gauges[usize::from(broker)], None);
        gauge.reset(world.time(), disk.used(), self.typical);
        let room = |(dir, &(used, _)): (&LogDir, &DirUse)| Some(DISK_CEILING * dir.capacity?.as_f64() - used);
        let room = dirs.iter().zip(&disk.dirs).filter_map(room).fold(f64::INFINITY, f64::min);
        gauge.is_unwatched = skips && room > gauge.budget;
        (gauge.budget, gauge.next_drop) =
            if gauge.is_unwatched { (room, Time::NEVER) } else { (gauge.budget, disk.next_drop(world.time())) };
        for ((at, dir), &(used, written)) in (0..).zip(dirs).zip(&disk.dirs) {
            let Some(capacity) = dir.capacity.filter(|_| world.hosts[broker].is_online(at)) else { continue };
            let free = capacity.as_f64() - used;
            gauge.least_free = Some(gauge.least_free.map_or(free, |least| least.min(free)));
            if free >= 1.0 || written {
                gauge.budget = gauge.budget.min(free);
                full = full.or((free < 1.0).then_some(at));
            } else {
                gauge.has_idle_full_dir = true;
            }
        }
        books.queue.cancel(gauge.check.take());
        gauge.plan_check(broker, &mut books.queue);
        self.watch_for_peak(broker, world, books);
        full
    }

    /// Segments go all at once, so use peaks just before one of retention's checks.
    fn watch_for_peak(&mut self, broker: BrokerIndex, world: &World, books: &mut Books) {
        let (now, peak) = (world.time(), books.record.brokers[usize::from(broker)].peak_disk.1);
        let gauge = self.of(broker, now);
        let passes = Time::from_seconds((1.01 * peak + 1.0 - gauge.bound) / gauge.inflow);
        let due =
            world.clock.check_from((now + passes.max(now.divided_by(200)) + Time::TICK.times(2)).max(gauge.next_drop));
        if gauge.before_deletion.map_or(Time::NEVER, |ticket| ticket.time + Time::TICK) != due {
            books.queue.cancel(gauge.before_deletion.take());
            gauge.before_deletion =
                (due < Time::NEVER).then(|| books.queue.push(due - Time::TICK, Event::MeasureDisk(broker)));
        }
    }

    pub fn inflow(&self, broker: BrokerIndex) -> f64 {
        self.gauges[usize::from(broker)].inflow
    }

    pub fn set_inflow(&mut self, broker: BrokerIndex, inflow: f64, copying: bool, logs: Logs, books: &mut Books) {
        if self.inflow(broker) == inflow {
            return;
        }
        let (now, often) = (logs.0.time(), self.measures_often(logs.0));
        let gauge = self.of(broker, now);
        // The curve bends where writing or copying starts or stops.
        let bends = gauge.copying != copying || gauge.inflow == 0.0 || inflow == 0.0;
        (gauge.inflow, gauge.copying) = (inflow, copying);
        let mut capacities = logs.0.cluster.broker(broker).log_dirs.iter().filter_map(|dir| dir.capacity);
        if gauge.has_idle_full_dir
            || bends && (often && gauge.has_changed_visibly() || capacities.any(|size| gauge.bound >= size.as_f64()))
        {
            self.measure(broker, logs, books);
        } else {
            bends.then(|| books.record.brokers[usize::from(broker)].note_disk_estimate(now, gauge.estimate()));
            gauge.plan_check(broker, &mut books.queue);
            self.watch_for_peak(broker, logs.0, books);
        }
    }

    /// Takes as much of a burst as is sure to fit, whichever directory it goes to, and says how much that is.
    pub fn take_burst(&mut self, broker: BrokerIndex, bytes: f64, now: Time, queue: &mut Queue) -> f64 {
        let gauge = self.of(broker, now);
        let taken = bytes.min(gauge.least_free.map_or(f64::INFINITY, |free| (free - gauge.churn).max(0.0)));
        gauge.add(taken.max(0.0));
        gauge.plan_check(broker, queue);
        taken
    }

    /// Looks at a disk whose check is due. Gives a directory that is full and being written to.
    pub fn check(&mut self, broker: BrokerIndex, logs: Logs, books: &mut Books) -> Option<DirIndex> {
        let now = logs.0.time();
        let gauge = self.of(broker, now);
        gauge.check = None;
        if gauge.budget > 0.0 {
            gauge.plan_check(broker, &mut books.queue);
            return None;
        }
        let has_spent_half =
            |gauge: &&Gauge| gauge.check.is_some_and(|check| check.time - now < now - gauge.measured_at);
        match !self.measures_often(logs.0) && self.gauges.iter().filter(has_spent_half).count() > self.gauges.len() / 4
        {
            true => self.measure_all(logs, books)[usize::from(broker)],
            false => self.measure(broker, logs, books),
        }
    }

    /// Erases the deleted logs that are due. Use peaks just before that.
    pub fn erase(&mut self, broker: BrokerIndex, logs: Logs, books: &mut Books) {
        let (now, often, typical, at) = (logs.0.time(), self.measures_often(logs.0), self.typical, usize::from(broker));
        if !books.disks.has_erasure_due(broker, now) {
            return;
        }
        let gauge = self.of(broker, now);
        let may_peak = gauge.bound > books.record.brokers[at].peak_disk.1 * 1.001 || gauge.has_changed_visibly();
        let may_have_dropped =
            gauge.next_drop <= now && gauge.estimate() > 1.005 * books.record.brokers[at].peak_disk.1;
        let is_stale = gauge.churn > gauge.bound.max(typical) / 5.0 && gauge.budget < f64::INFINITY;
        if often && may_peak || may_have_dropped || is_stale {
            self.measure(broker, logs, books);
        } else if !often {
            books.record.brokers[at].note_estimated_peak(now, gauge.estimate());
        }
        let (gauge, bytes) = (&mut self.gauges[at], books.disks.erase(broker, now));
        (gauge.bound, gauge.churn) = (gauge.bound - bytes, gauge.churn + bytes);
        if gauge.has_changed_visibly() {
            books.record.brokers[at].note_disk_estimate(now, gauge.estimate());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Run;
    use crate::engine::audit::tests::catches;
    use crate::finding::{Code, Severity};
    use crate::{Scenario, Simulation};

    #[test]
    fn the_next_look_comes_when_the_budget_is_written() {
        let (mut gauge, mut queue) = (Gauge { inflow: 1e6, ..Gauge::default() }, Queue::default());
        gauge.reset(Time::ZERO, 1e9, 0.0);
        gauge.plan_check(0, &mut queue);
        assert_eq!(queue.next_time(), Time::just_after(10.0));
        // Half of what was written has expired meanwhile.
        gauge.reset(Time::SECOND.times(10), 1.005e9, 0.0);
        assert_eq!(gauge.advance(Time::SECOND.times(20)).estimate(), 1.01e9);
    }

    #[test]
    fn skipping_low_peaks_finds_the_same_harm() {
        let harm = |disk: &str, is_uncharted: bool| {
            let text = format!(
                r#"{{"cluster": {{"brokers": {{"count": 6}}, "broker_defaults": {{"disk": "{disk}"}},
                    "config": {{"retention.ms": 10000000, "segment.bytes": 100000000}},
                    "topics": [{{"name": "t", "partition_count": 1200, "replication_factor": 2,
                                "size": "1200 GB", "write_rate": "120 MB/s"}}]}},
                    "steps": [{{"decommission": {{"brokers": [6], "policy": "kafka-generate"}}}}], "until": "1d"}}"#
            );
            let scenario = Scenario::from_json(&text).unwrap();
            let start = || Simulation::new(&scenario);
            let run = Run::from(|| if is_uncharted { start().uncharted() } else { start() }, None);
            let is_of_space = |code: &Code| matches!(code, Code::DiskFull | Code::DiskNearlyFull);
            let grave = run.findings().into_iter().filter(|finding| finding.severity != Severity::Info);
            (grave.map(|finding| finding.code).find(is_of_space), run.simulation.record().work)
        };
        for (disk, found) in [("2 TB", None), ("860 GB", Some(Code::DiskNearlyFull)), ("700 GB", Some(Code::DiskFull))]
        {
            assert_eq!([harm(disk, false).0, harm(disk, true).0], [found; 2], "{disk}");
        }
        assert!(harm("2 TB", true).1 < harm("2 TB", false).1);
    }

    #[test]
    fn the_audit_catches_a_wrong_inflow_and_a_disk_that_nobody_looks_at() {
        catches("what is written to the disk", |engine| engine.gauges.gauges[0].inflow *= 2.0);
        catches("no look at its disk", |engine| _ = engine.books.queue.cancel(engine.gauges.gauges[0].check));
    }
}
