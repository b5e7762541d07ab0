//! Ways to solve less often when there are many lanes. A scenario with `exact` takes none of them.
//!
//! What a finished copy frees, or an automatic election shifts, is shared out after a wait, together
//! with others like it. The new rates are backdated to their mean time, so the wait loses no bytes.

use smallvec::SmallVec;

use super::{Finished, Gates, Resource, Solver};
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::engine::partition::Replica;
use crate::engine::replication::Feed;
use crate::engine::{CopyKind, Simulation};
use crate::units::Time;

/// Up to this many lanes a solve is cheap, and is never put off.
pub(super) const FEW_LANES: usize = 32;

/// The bytes that wait at one broker are at most this part of what it copies in the youngest copy's age.
const WAITING_PARTS: f64 = 200.0;

/// The longest wait is this part of that age.
const LEAST_PARTS: f64 = 8.0;

/// Without a solve, a lane's rate may rise by this part of the mean. Peaks are read only at solves.
const RISE_PARTS: f64 = 4.0;

/// Bytes a second that a change frees or moves, by broker.
type Shifted = SmallVec<[(BrokerIndex, f64); 8]>;

/// What has happened since bandwidth was last shared. Each kind includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Changes {
    /// At most, followers have caught up.
    CaughtUp,
    MayWait,
    Any,
}

/// The changes that wait for a solve.
#[derive(Clone)]
pub(in crate::engine) struct Waiting {
    /// By broker, the bytes a second that they have freed or shifted.
    shifted: Vec<f64>,
    count: u64,
    first: Time,
    /// The sum of their times, from `first`.
    later: Time,
}

impl Waiting {
    pub(super) fn new(brokers: usize) -> Self {
        Self { shifted: vec![0.0; brokers], count: 0, first: Time::ZERO, later: Time::ZERO }
    }

    /// Ends the wait, and gives its mean length in seconds.
    pub(super) fn end(&mut self, now: Time) -> f64 {
        if self.count == 0 {
            return 0.0;
        }
        self.shifted.fill(0.0);
        let mean = self.first + std::mem::take(&mut self.later).divided_by(std::mem::take(&mut self.count));
        (now - mean).seconds()
    }
}

impl Simulation {
    /// Applies `change` to a partition, and shares bandwidth again only as soon as its effect
    /// demands. `done` is the copy whose finish is the change, if any.
    pub(in crate::engine) fn change_without_haste(
        &mut self,
        index: PartitionIndex,
        done: Option<&Finished>,
        change: impl FnOnce(&mut Self),
    ) {
        let Solver { due, since_solve, .. } = self.solver;
        let state = &self.cluster.partition(index).state;
        let caught_up = done.filter(|done| done.kind == CopyKind::CatchUp && !state.moving);
        let mut shifted = if caught_up.is_some() { Shifted::new() } else { self.traffic_of(index) };
        change(self);
        self.solver.due = due;
        self.solver.since_solve =
            since_solve.max(if caught_up.is_some() { Changes::CaughtUp } else { Changes::MayWait });
        if caught_up.is_some_and(|done| self.changes_no_rate(done)) {
            return;
        }
        if let Some(done) = done {
            let fetcher = &self.traffic.fetchers[done.fetcher as usize];
            shifted.extend([(fetcher.leader, done.freed), (fetcher.follower, done.freed)]);
        }
        self.solver.due = due.min(if self.may_wait() { self.wait_for(&shifted) } else { self.now });
    }

    /// The most that a change to a partition can shift on each of its brokers.
    fn traffic_of(&self, index: PartitionIndex) -> Shifted {
        let run = &self.partitions[index as usize];
        let of = |replica: &Replica| match replica.feed {
            Feed::Behind(lagger) => self.traffic.lanes.rate_of(lagger),
            _ => run.account.weight * self.load.factor,
        };
        let most = run.replicas.iter().map(of).fold(0.0, f64::max);
        run.replicas.iter().map(|replica| (replica.broker, most)).collect()
    }

    /// A follower that has caught up stops reading from its leader's disk, and shrinks responses.
    fn changes_no_rate(&self, done: &Finished) -> bool {
        let fetcher = &self.traffic.fetchers[done.fetcher as usize];
        done.leaves_shares_alone
            && !self.traffic.lanes.has_unserved
            && self.broker(fetcher.leader).disk_throughput.is_none()
            && self.fetcher_capacity(fetcher, 1).is_none()
    }

    fn may_wait(&self) -> bool {
        let lanes = &self.traffic.lanes;
        let many = lanes.open_lanes().len() + self.solver.held.len() > FEW_LANES
            || lanes.lagger_count() > FEW_LANES * FEW_LANES;
        // A member of the ISR that waited for a rate could lose its seat meanwhile.
        let is_urgent = lanes.has_unserved && !self.evictions.is_empty();
        many && !self.exact && lanes.lagger_count() > 0 && !is_urgent
    }

    /// Adds a change to those that wait, and says until when they may.
    fn wait_for(&mut self, shifted: &[(BrokerIndex, f64)]) -> Time {
        let waiting = &mut self.solver.waiting;
        if waiting.count == 0 {
            waiting.first = self.now;
        }
        (waiting.count, waiting.later) = (waiting.count + 1, waiting.later + (self.now - waiting.first));
        let mut parts = LEAST_PARTS;
        for &(broker, rate) in shifted {
            let (sum, traffic) = (&mut waiting.shifted[usize::from(broker)], self.traffic.broker(broker));
            *sum += rate;
            if traffic.limits_a_lane {
                parts = parts.max(WAITING_PARTS * (*sum / traffic.copying[Resource::Disk as usize]).min(1.0));
            }
        }
        let age = (waiting.first - self.traffic.lanes.last_started).seconds();
        self.now.max(waiting.first + Time::from_seconds(age / parts))
    }

    /// Shares out what waits, before a timer changes the rates too. Those changes cannot be backdated.
    pub(in crate::engine) fn end_wait(&mut self) {
        if self.solver.waiting.count > 0 && self.solver.since_solve != Changes::Any {
            self.solver.due = self.now;
            self.share_bandwidth_if_due();
        }
    }

    /// While one follower's own network or disk limits every lane, what a drained lane frees goes
    /// to the others in equal parts, as a solve would find. Says whether that was so.
    pub(super) fn hand_on_freed_bandwidth(&mut self, backdate: f64) -> bool {
        if self.solver.since_solve != Changes::CaughtUp || self.solver.room <= 0.0 || self.traffic.lanes.has_unserved {
            return false;
        }
        let lanes = &self.traffic.lanes;
        let drained = lanes.open_lanes().iter().map(|&id| &lanes[id]).filter(|lane| lane.members == 0);
        let (count, freed) = drained.fold((0, 0.0), |(count, freed), lane| (count + 1, freed + lane.rate));
        let left = lanes.open_lanes().len() - count;
        let each = freed / left as f64;
        if left <= FEW_LANES || each > self.solver.room {
            return false;
        }
        self.solver.room -= each;
        self.progress.work += left as u64 / 8;
        self.traffic.close_drained_lanes();
        self.traffic.lanes.set_rates(self.now, backdate, false, |_, lane| {
            ((lane.rate + each) / f64::from(lane.members), lane.limit.expect("a lane with members has been served"))
        });
        true
    }

    /// How much each lane can gain in that way before a leader's network or disk might fill.
    pub(super) fn room_to_hand_on(&self) -> f64 {
        let (lanes, solver) = (&self.traffic.lanes, &self.solver);
        let open = lanes.open_lanes();
        let applies = open.len() > FEW_LANES && !self.exact && !solver.has_round_trips && solver.held.is_empty();
        let Some(limit) = open.first().filter(|_| applies).and_then(|&first| lanes[first].limit) else { return 0.0 };
        let is_plain = |&id| {
            let (lane, fetcher) = (&lanes[id], &self.traffic.fetchers[lanes[id].fetcher as usize]);
            (lane.limit, fetcher.follower, lane.gates) == (Some(limit), limit.broker, Gates::default())
                && lane.by_kind[CopyKind::CatchUp as usize] == lane.members
        };
        if !matches!(limit.resource, Resource::NetworkIn | Resource::Disk) || !open.iter().all(is_plain) {
            return 0.0;
        }
        let leaders = solver.limits.iter().enumerate().filter(|(_, other)| other.broker != limit.broker);
        let spare = leaders.map(|(id, _)| solver.sharing.spare(id)).fold(f64::INFINITY, f64::min);
        let mean = lanes.rate(CopyKind::CatchUp) / open.len() as f64;
        (spare / f64::from(self.broker(limit.broker).settings.replica_fetchers)).min(mean / RISE_PARTS)
    }
}
