//! What a run leaves behind for analysis: totals, peaks, series and incidents.
//!
//! Counts change on transitions and are integrated as the clock moves, so no peak is ever missed
//! and no partition is ever polled.

mod health;
mod incident;
mod timeline;

pub(crate) use health::{Health, Mark, Shortfall};
pub(crate) use incident::{Incident, MoveSummary};
pub(crate) use timeline::{Gauge, LimitTrack, Timeline};

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use super::{Binding, CopyKind, Limit, Simulation};
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::units::Time;

#[derive(Clone)]
pub(crate) struct Record {
    now: Time,
    /// The conditions that some partition has come into since the start.
    pub(super) arisen: Health,
    offline_since: BTreeMap<PartitionIndex, Time>,
    longest_offline: Time,
    /// The partitions in each condition now.
    members: [FixedBitSet; Health::COUNT],
    /// Those that have ever been in each, then had each [`Shortfall`], then each [`Mark`].
    history: [FixedBitSet; health::HISTORIES],
    counts: [usize; Health::COUNT],
    partition_seconds: [f64; Health::COUNT],
    shortfall_weights: [f64; 4],
    /// By [`Shortfall`].
    pub shortfall_bytes: [f64; 4],
    pub leader_changes: u64,
    pub lost_bytes: f64,
    pub last_change: Time,
    /// What adding replicas lack, how many they are, and the weight at which that grows.
    pub(super) bytes_to_move: f64,
    replicas_to_move: f64,
    weight_to_move: f64,
    /// The bytes of moves that a paced step has not started yet.
    pub(super) bytes_queued: f64,
    pub(super) skew_is_stale: bool,
    /// By count, and by bytes.
    pub skew: [f64; 2],
    pub starting_skew: [f64; 2],
    pub skew_seconds: [f64; 2],
    pub brokers: Vec<BrokerRecord>,
    /// For each broker, the share of its network and of its disk throughput that is in use.
    pub(super) shares: Vec<[f64; 2]>,
    /// The largest of each of those.
    pub(super) busiest: [f64; 2],
    /// The values of the three `FastestCopy` gauges.
    pub(super) fastest_copy: [f64; 3],
    pub timeline: Timeline,
    pub move_limits: LimitTrack,
    pub catch_up_limits: LimitTrack,
    /// The bytes of reassignments that passed in a throttle's first burst, by time.
    pub head_starts: Vec<(Time, f64)>,
    pub first_held_back: Option<(Time, Binding)>,
    pub first_starved: Option<(Time, Binding)>,
    /// Where in-sync traffic first fell short with no copy beside it that a move's throttle would not slow.
    pub first_short_by_moves: Option<Limit>,
    pub incidents: Vec<(Time, Incident)>,
    pub solves: u64,
}

#[derive(Clone, Default)]
pub(crate) struct BrokerRecord {
    /// How many partitions it leads, their write weight, and their starting size.
    led: [f64; 3],
    /// The number of leaders, at each change, and the last of those.
    pub leaders: Vec<(Time, u32)>,
    last_leaders: Option<u32>,
    /// Bytes a second on the network in, the network out and the disk.
    pub peak_rates: [f64; 3],
    /// The same as parts of the capacity then in force, without the copies that a move's throttle would not slow.
    pub peak_shares_with_moves: [f64; 3],
    /// For each of those three, if it has been at its limit while the broker served clients.
    pub saturation: [Option<Saturation>; 3],
    /// Bytes on disk; straight lines join the points.
    pub disk: Vec<(Time, f64)>,
    pub peak_disk: (Time, f64),
    /// The bytes in each directory: at the start, at the most, and at the last measurement.
    pub by_dir: Vec<[f64; 3]>,
    /// The bytes of the replicas that were taken from it.
    pub deleted_bytes: f64,
    /// When consumers first asked for more than its network, and how much.
    pub consumers_overload: Option<(Time, f64)>,
}

/// The time for which a network or disk has been at its limit.
#[derive(Clone, Copy)]
pub(crate) struct Saturation {
    /// Its numbers when that first began, and the kind of copy that then took most of it.
    pub binding: Binding,
    pub cause: CopyKind,
    /// 2 for a disk that copies both read and wrote, so that two throttles count against it; else 1.
    pub directions: f64,
    pub(super) since: Option<Time>,
    pub(super) earlier: Time,
}

impl Saturation {
    pub fn length(&self, now: Time) -> Time {
        self.earlier + (now - self.since.unwrap_or(now))
    }
}

impl Record {
    pub(super) fn new(brokers: usize) -> Self {
        Self {
            now: Time::ZERO,
            arisen: Health::default(),
            offline_since: BTreeMap::new(),
            longest_offline: Time::ZERO,
            members: Default::default(),
            history: Default::default(),
            counts: [0; Health::COUNT],
            partition_seconds: [0.0; Health::COUNT],
            shortfall_weights: [0.0; 4],
            shortfall_bytes: [0.0; 4],
            leader_changes: 0,
            lost_bytes: 0.0,
            last_change: Time::ZERO,
            bytes_to_move: 0.0,
            replicas_to_move: 0.0,
            weight_to_move: 0.0,
            bytes_queued: 0.0,
            skew_is_stale: true,
            skew: [1.0; 2],
            starting_skew: [1.0; 2],
            skew_seconds: [0.0; 2],
            brokers: vec![BrokerRecord::default(); brokers],
            shares: vec![[0.0; 2]; brokers],
            busiest: [0.0; 2],
            fastest_copy: [0.0; 3],
            timeline: Timeline::default(),
            move_limits: LimitTrack::default(),
            catch_up_limits: LimitTrack::default(),
            head_starts: Vec::new(),
            first_held_back: None,
            first_starved: None,
            first_short_by_moves: None,
            incidents: Vec::new(),
            solves: 0,
        }
    }

    /// Integrates over a stretch in which nothing changed. `load` is its length on the load clock.
    pub(super) fn advance(&mut self, elapsed: Time, load: f64, move_rate: f64) {
        self.now = self.now + elapsed;
        let seconds = elapsed.seconds();
        self.partition_seconds.iter_mut().zip(self.counts).for_each(|(sum, count)| *sum += count as f64 * seconds);
        self.shortfall_bytes.iter_mut().zip(self.shortfall_weights).for_each(|(sum, weight)| *sum += weight * load);
        self.skew_seconds.iter_mut().zip(self.skew).for_each(|(sum, skew)| *sum += skew * seconds);
        self.bytes_to_move += self.weight_to_move * load - move_rate * seconds;
    }

    pub(super) fn note(&mut self, now: Time, incident: Incident) {
        self.incidents.push((now, incident));
    }

    pub(super) fn count_leader(&mut self, leader: BrokerIndex, sign: f64, weight: f64, size: f64) {
        let led = &mut self.brokers[usize::from(leader)].led;
        led.iter_mut().zip([1.0, weight, size]).for_each(|(sum, amount)| *sum += sign * amount);
    }

    pub fn leaders_on(&self, broker: BrokerIndex) -> u32 {
        self.brokers[usize::from(broker)].led[0] as u32
    }

    pub(super) fn count_to_move(&mut self, sign: f64, lag: f64, weight: f64) {
        self.replicas_to_move += sign;
        self.weight_to_move += sign * weight;
        self.bytes_to_move = if self.replicas_to_move > 0.0 { self.bytes_to_move + sign * lag } else { 0.0 };
    }

    pub(super) fn note_head_start(&mut self, now: Time, bytes: f64) {
        self.bytes_to_move -= bytes;
        match self.head_starts.last_mut() {
            _ if bytes <= 0.0 => {}
            Some((time, sum)) if *time == now => *sum += bytes,
            _ => self.head_starts.push((now, bytes)),
        }
    }

    pub fn bytes_left_to_move(&self) -> f64 {
        self.bytes_to_move.max(0.0) + self.bytes_queued
    }

    pub(super) fn note_usage(
        &mut self,
        now: Time,
        broker: BrokerIndex,
        rates: [f64; 3],
        consumers_overload: Option<f64>,
    ) {
        let record = &mut self.brokers[usize::from(broker)];
        record.peak_rates.iter_mut().zip(rates).for_each(|(peak, rate)| *peak = peak.max(rate));
        record.consumers_overload = record.consumers_overload.or(consumers_overload.map(|asked| (now, asked)));
    }

    pub(super) fn note_disk(
        &mut self,
        now: Time,
        broker: BrokerIndex,
        by_dir: impl ExactSizeIterator<Item = f64> + Clone,
    ) {
        let (record, used) = (&mut self.brokers[usize::from(broker)], by_dir.clone().sum());
        record.by_dir.extend(by_dir.clone().skip(record.by_dir.len()).map(|used| [used; 3]));
        record
            .by_dir
            .iter_mut()
            .zip(by_dir)
            .for_each(|([_, peak, last], used)| (*peak, *last) = (peak.max(used), used));
        if used > record.peak_disk.1 {
            record.peak_disk = (now, used);
        }
        record.disk.push((now, used));
    }

    /// Adds a point to a disk's curve, if it differs from the last by a hundredth.
    pub(super) fn note_disk_estimate(&mut self, now: Time, broker: BrokerIndex, used: f64) {
        let curve = &mut self.brokers[usize::from(broker)].disk;
        if curve
            .last()
            .is_some_and(|&(then, before)| (used - before).abs() > before / 100.0 || now - then > now.divided_by(100))
        {
            curve.push((now, used.max(0.0)));
        }
    }

    pub(super) fn note_estimated_peak(&mut self, now: Time, broker: BrokerIndex, used: f64) {
        let record = &mut self.brokers[usize::from(broker)];
        if used > record.peak_disk.1 {
            record.peak_disk = (now, used);
            if let [[_, peak, _]] = &mut record.by_dir[..] {
                *peak = used;
            }
        }
        self.note_disk_estimate(now, broker, used);
    }

    pub(super) fn disk_peak(&self, broker: BrokerIndex) -> f64 {
        self.brokers[usize::from(broker)].peak_disk.1
    }
}

impl Simulation {
    /// Records the state in which an instant has left the cluster.
    pub(super) fn observe(&mut self) {
        self.progress.work += 1;
        if std::mem::take(&mut self.record.skew_is_stale) {
            self.measure_skew();
        }
        let (record, lanes) = (&self.record, &self.traffic.lanes);
        let mut values = [0.0; Gauge::ALL.len()];
        let mut set = |gauge: Gauge, value: f64| values[gauge as usize] = value;
        set(Gauge::Offline, record.count(Health::OFFLINE) as f64);
        set(Gauge::UnderMinIsr, record.count(Health::UNDER_MIN_ISR) as f64);
        set(Gauge::UnderReplicated, record.count(Health::UNDER_REPLICATED) as f64);
        set(Gauge::LeaderSkew, record.skew[0]);
        set(Gauge::LeaderBytesSkew, record.skew[1]);
        set(Gauge::WriteRate, self.traffic.produced * self.load.factor);
        set(Gauge::SteadyRate, self.traffic.replicated * self.load.factor + lanes.rate(CopyKind::Steady));
        set(Gauge::CatchUpRate, lanes.rate(CopyKind::CatchUp));
        set(Gauge::ReassignmentRate, lanes.rate(CopyKind::Reassignment));
        set(Gauge::BytesToMove, record.bytes_left_to_move());
        set(Gauge::MoveGrowthRate, record.weight_to_move * self.load.factor);
        set(Gauge::BusiestNetwork, record.busiest[0]);
        set(Gauge::BusiestDisk, record.busiest[1]);
        set(Gauge::FastestCopyRate, record.fastest_copy[0]);
        set(Gauge::FastestCopyThrottle, record.fastest_copy[1]);
        set(Gauge::FastestCopyCharge, record.fastest_copy[2]);
        self.record.timeline.observe(self.now, values);
    }

    /// The most on one broker, over the mean of the usable brokers that hold a replica.
    pub(super) fn measure_skew(&mut self) {
        let holders = self.brokers.iter().filter(|broker| broker.usable && !broker.partitions.is_empty()).count();
        let (mut most, mut total) = ([0.0_f64; 3], [0.0; 3]);
        for broker in &mut self.record.brokers {
            for (measure, led) in broker.led.into_iter().enumerate() {
                most[measure] = if led > most[measure] { led } else { most[measure] };
                total[measure] += led;
            }
            let count = broker.led[0] as u32;
            if broker.last_leaders.replace(count) != Some(count) {
                broker.leaders.push((self.now, count));
            }
        }
        let skew = |measure: usize| {
            if total[measure] > 0.0 { (most[measure] * holders as f64 / total[measure]).max(1.0) } else { 1.0 }
        };
        // Bytes are those written, or in a cluster with no writes those held.
        self.record.skew = [skew(0), skew(if total[1] > 0.0 { 1 } else { 2 })];
    }
}
