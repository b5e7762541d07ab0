//! One broker's use of its network, its disk's throughput and its disk space over a run.

use crate::admin::{AT_LIMIT, Binding, Resource};
use crate::cluster::BrokerIndex;
use crate::engine::traffic::{CopyKind, Copying};
use crate::units::{Rate, Time};

/// Each array of three is in the order of [`Resource::PHYSICAL`].
#[derive(Clone, Default)]
pub(crate) struct BrokerRecord {
    /// In bytes a second.
    pub peak_rates: [f64; 3],
    /// As parts of the capacity then in force, without the copies that a move's throttle would not slow.
    pub peak_shares_with_moves: [f64; 3],
    /// If it has been at its limit while the broker served clients.
    pub saturation: [Option<Saturation>; 3],
    /// When consumers first asked for more than its network, and how much.
    pub consumers_overload: Option<(Time, f64)>,
    /// Bytes on disk; straight lines join the points.
    pub disk: Vec<(Time, f64)>,
    pub peak_disk: (Time, f64),
    /// The bytes in each directory: at the start, at the most, and at the last measurement.
    pub by_dir: Vec<[f64; 3]>,
    /// The bytes of the replicas that were taken from it.
    pub deleted_bytes: f64,
}

/// What is asked of a broker now, in bytes a second.
pub(in crate::engine) struct Usage {
    pub broker: BrokerIndex,
    /// Infinite where there is no limit.
    pub capacity: [f64; 3],
    /// By clients and replicas that keep up.
    pub steady: [f64; 3],
    pub produced: f64,
    pub consumed: f64,
    pub copying: Copying,
}

/// The time for which a network or disk has been at its limit.
#[derive(Clone, Copy)]
pub(crate) struct Saturation {
    /// Its numbers when that first began, and the kind of copy that then took most of it.
    pub binding: Binding,
    pub cause: CopyKind,
    /// 2 for a disk that copies both read and wrote, so that two throttles count against it; else 1.
    pub directions: f64,
    since: Option<Time>,
    earlier: Time,
}

impl Saturation {
    pub fn length(&self, now: Time) -> Time {
        self.earlier + (now - self.since.unwrap_or(now))
    }
}

impl Usage {
    fn copied(&self) -> [f64; 3] {
        [self.copying.network[1], self.copying.network[0], self.copying.on_disk()]
    }

    /// The part of the copies that catches up unthrottled, and the part that moves between directories.
    pub fn beside_moves(&self) -> [[f64; 2]; 3] {
        let [sent, fetched] = self.copying.catching_up;
        [[fetched, 0.0], [sent, 0.0], [sent + fetched, 2.0 * self.copying.between_dirs]]
    }

    pub fn in_use(&self) -> [f64; 3] {
        let copied = self.copied();
        [0, 1, 2].map(|at| (self.steady[at] + copied[at]).min(self.capacity[at]))
    }

    fn saturation(&self, at: usize) -> Saturation {
        let (capacity, steady, copied) = (self.capacity[at], self.steady[at], self.copied()[at]);
        let cause = match self.beside_moves()[at] {
            [catching_up, _] if catching_up > copied / 2.0 => CopyKind::CatchUp,
            [_, between_dirs] if between_dirs > copied / 2.0 => CopyKind::LogDir,
            _ => CopyKind::Reassignment,
        };
        let limit = Resource::PHYSICAL[at].of(self.broker);
        let one_way = limit.resource != Resource::Disk || self.copying.network.contains(&copied);
        let available = Rate((capacity - steady).max(0.0));
        let binding = Binding { limit, capacity: Rate(capacity), steady: Rate(steady), available, rewritten: 0.0 };
        Saturation { binding, cause, directions: if one_way { 1.0 } else { 2.0 }, since: None, earlier: Time::ZERO }
    }
}

impl BrokerRecord {
    pub(super) fn note_usage(&mut self, now: Time, usage: &Usage) {
        let (copied, beside_moves) = (usage.copied(), usage.beside_moves());
        for (at, used) in usage.in_use().into_iter().enumerate() {
            let with_moves = used.min(usage.steady[at] + copied[at] - beside_moves[at][0] - beside_moves[at][1]);
            self.peak_rates[at] = self.peak_rates[at].max(used);
            self.peak_shares_with_moves[at] = self.peak_shares_with_moves[at].max(with_moves / usage.capacity[at]);
            let is_saturated = used >= AT_LIMIT * usage.capacity[at] && usage.produced > 0.0;
            if is_saturated || self.saturation[at].is_some() {
                let saturation = self.saturation[at].get_or_insert_with(|| usage.saturation(at));
                (saturation.earlier, saturation.since) = (saturation.length(now), is_saturated.then_some(now));
            }
        }
        let overload = (usage.consumed > usage.capacity[1]).then_some((now, usage.consumed));
        self.consumers_overload = self.consumers_overload.or(overload);
    }

    pub(in crate::engine) fn note_disk(&mut self, now: Time, by_dir: impl Iterator<Item = f64> + Clone) {
        let used = by_dir.clone().sum();
        self.by_dir.extend(by_dir.clone().skip(self.by_dir.len()).map(|used| [used; 3]));
        self.by_dir.iter_mut().zip(by_dir).for_each(|([_, peak, last], used)| (*peak, *last) = (peak.max(used), used));
        if used > self.peak_disk.1 {
            self.peak_disk = (now, used);
        }
        self.disk.push((now, used));
    }

    /// Adds a point to the disk's curve, if it differs from the last by a hundredth.
    pub(in crate::engine) fn note_disk_estimate(&mut self, now: Time, used: f64) {
        let differs =
            |&(then, before): &(Time, f64)| (used - before).abs() > before / 100.0 || now - then > now.divided_by(100);
        if self.disk.last().is_some_and(differs) {
            self.disk.push((now, used.max(0.0)));
        }
    }

    pub(in crate::engine) fn note_estimated_peak(&mut self, now: Time, used: f64) {
        if used > self.peak_disk.1 {
            self.peak_disk = (now, used);
            if let [[_, peak, _]] = &mut self.by_dir[..] {
                *peak = used;
            }
        }
        self.note_disk_estimate(now, used);
    }
}
