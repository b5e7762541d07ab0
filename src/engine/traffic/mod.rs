//! Who sends what to whom, as sums that cost nothing while nothing changes.
//!
//! Replicas that keep up are only weights in sums, for each broker and each fetcher. Replicas that
//! are behind are members of lanes, and only lanes take part in sharing bandwidth.

mod gate;
mod head_start;
mod lanes;
mod limits;
mod meter;
mod sharing;
mod shortcuts;
mod starvation;

pub(super) use lanes::{LaggerId, NewLagger};
pub(crate) use limits::{Binding, Limit, Resource};
pub(crate) use meter::AT_LIMIT;
pub(super) use sharing::Solver;

use super::load::Reading;
use crate::cluster::{BrokerIndex, PartitionIndex};
use gate::Waiters;
use head_start::Window;
use lanes::{Lane, LaneId, Lanes};

pub(super) type FetcherId = u32;

/// Why a replica is being sent bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CopyKind {
    /// It is in the ISR.
    Steady,
    CatchUp,
    Reassignment,
    /// It is moving between two log directories of one broker.
    LogDir,
}

/// The throttle lists that a replica is on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Gates {
    pub leader: bool,
    pub follower: bool,
}

#[derive(Clone)]
pub(super) struct Traffic {
    pub brokers: Vec<BrokerTraffic>,
    pub fetchers: Vec<Fetcher>,
    pub lanes: Lanes,
    /// The brokers whose traffic may have changed since the last solve.
    touched: Vec<BrokerIndex>,
    /// The weight of all writes, and of all replication that keeps up.
    pub produced: f64,
    pub replicated: f64,
}

/// Weights, unless said otherwise: multiply by the load factor for bytes a second.
#[derive(Clone, Default)]
pub(super) struct BrokerTraffic {
    produced: f64,
    consumed: f64,
    served: f64,
    followed: f64,
    /// In-sync traffic that counts against the leader throttle, and the follower throttle.
    charged: [f64; 2],
    /// The fetchers that each of those throttles holds back.
    waiters: [Waiters; 2],
    windows: [Window; 2],
    /// What lanes put through each of them, in bytes a second.
    listed_copying: [f64; 2],
    /// What lanes put on the network in, the network out and the disk, in bytes a second.
    copying: [f64; 3],
    /// The part of that which no move's throttle would slow: catching up, and copies between directories.
    unthrottled: [[f64; 3]; 2],
    /// The part of `copying` which is written to disk.
    copying_to_disk: f64,
    limits_a_lane: bool,
    touched: bool,
    /// For each leader, this broker's first fetcher from it. Empty until it has any.
    fetcher_from: Vec<Option<FetcherId>>,
    incoming: Vec<FetcherId>,
    outgoing: Vec<FetcherId>,
}

/// One fetcher thread of `follower`. With `leader` the same, a thread that moves log directories.
#[derive(Clone)]
pub(super) struct Fetcher {
    pub leader: BrokerIndex,
    pub follower: BrokerIndex,
    thread: u16,
    /// The next thread between the same two brokers.
    sibling: Option<FetcherId>,
    /// How many replicas keep up through it, and their weight.
    in_step: u32,
    weight: f64,
    /// An upper bound on the weight of any one of those.
    heaviest: f64,
    /// One for each combination of [`Gates`].
    lanes: [Option<LaneId>; 4],
    /// Bytes carried for replicas that have since been detached, by [`CopyKind`].
    pub carried: [f64; 4],
}

/// What became of a lagger that was taken out of its lane.
pub(super) struct Departure {
    pub fetcher: FetcherId,
    pub kind: CopyKind,
    pub lag: f64,
}

/// A lagger that has caught up.
pub(super) struct Finished {
    pub partition: PartitionIndex,
    pub broker: BrokerIndex,
    pub fetcher: FetcherId,
    pub kind: CopyKind,
    /// Its fetcher carries on at the same rate, so no other lane is affected.
    pub leaves_shares_alone: bool,
    /// The rate of its lane, if that is now empty.
    pub freed: f64,
}

impl Gates {
    fn slot(self) -> usize {
        usize::from(self.leader) + 2 * usize::from(self.follower)
    }
}

impl Fetcher {
    fn lanes(&self) -> impl Iterator<Item = LaneId> + use<> {
        self.lanes.into_iter().flatten()
    }
}

impl Traffic {
    pub fn new(brokers: usize) -> Self {
        let brokers = vec![BrokerTraffic::default(); brokers];
        Self {
            brokers,
            fetchers: Vec::new(),
            lanes: Lanes::default(),
            touched: Vec::new(),
            produced: 0.0,
            replicated: 0.0,
        }
    }

    fn broker(&self, broker: BrokerIndex) -> &BrokerTraffic {
        &self.brokers[usize::from(broker)]
    }

    /// A broker's traffic, to change it.
    fn touch(&mut self, broker: BrokerIndex) -> &mut BrokerTraffic {
        let traffic = &mut self.brokers[usize::from(broker)];
        if !std::mem::replace(&mut traffic.touched, true) {
            self.touched.push(broker);
        }
        traffic
    }

    /// Finds a fetcher, or starts it.
    pub fn fetcher(&mut self, leader: BrokerIndex, follower: BrokerIndex, thread: u16) -> FetcherId {
        let count = self.brokers.len();
        let row = &mut self.brokers[usize::from(follower)].fetcher_from;
        row.resize(count, None);
        let first = row[usize::from(leader)];
        let mut threads = std::iter::successors(first, |&id| self.fetchers[id as usize].sibling);
        if let Some(found) = threads.find(|&id| self.fetchers[id as usize].thread == thread) {
            return found;
        }
        let id = self.fetchers.len() as FetcherId;
        row[usize::from(leader)] = Some(id);
        self.fetchers.push(Fetcher {
            leader,
            follower,
            thread,
            sibling: first,
            in_step: 0,
            weight: 0.0,
            heaviest: 0.0,
            lanes: [None; 4],
            carried: [0.0; 4],
        });
        self.brokers[usize::from(follower)].incoming.push(id);
        self.brokers[usize::from(leader)].outgoing.push(id);
        id
    }

    pub fn add_clients(&mut self, leader: BrokerIndex, weight: f64, consumer_groups: u32) {
        self.produced += weight;
        let traffic = self.touch(leader);
        traffic.produced += weight;
        traffic.consumed += weight * f64::from(consumer_groups);
    }

    pub fn join_step(&mut self, id: FetcherId, weight: f64) {
        self.fetchers[id as usize].in_step += 1;
        self.add_replication(id, weight);
    }

    pub fn leave_step(&mut self, id: FetcherId, weight: f64, received: f64) {
        self.add_replication(id, -weight);
        let fetcher = &mut self.fetchers[id as usize];
        fetcher.in_step -= 1;
        fetcher.heaviest = fetcher.heaviest.min(fetcher.weight);
        fetcher.carried[CopyKind::Steady as usize] += received;
    }

    fn add_replication(&mut self, id: FetcherId, weight: f64) {
        let fetcher = &mut self.fetchers[id as usize];
        fetcher.weight += weight;
        fetcher.heaviest = fetcher.heaviest.max(weight);
        let (leader, follower) = (fetcher.leader, fetcher.follower);
        self.replicated += weight;
        self.touch(leader).served += weight;
        self.touch(follower).followed += weight;
    }

    /// Counts in-sync traffic against the throttles whose lists it is on.
    pub fn charge(&mut self, id: FetcherId, gates: Gates, weight: f64) {
        if gates.leader {
            self.touch(self.fetchers[id as usize].leader).charged[0] += weight;
        }
        if gates.follower {
            self.touch(self.fetchers[id as usize].follower).charged[1] += weight;
        }
    }

    pub fn join_lane(&mut self, id: FetcherId, gates: Gates, lagger: &NewLagger, now: Reading) -> LaggerId {
        let fetcher = &mut self.fetchers[id as usize];
        let lane = fetcher.lanes[gates.slot()].unwrap_or_else(|| self.lanes.open(id, fetcher, gates, now.time));
        fetcher.lanes[gates.slot()] = Some(lane);
        self.lanes.join(lane, lagger, now)
    }

    /// Takes a lagger out. `needed` is all that it would have received to be level with the leader.
    pub fn leave_lane(&mut self, lagger: LaggerId, needed: f64, now: Reading) -> Departure {
        let (departure, skipped) = self.lanes.leave(lagger, now);
        self.fetchers[departure.fetcher as usize].carried[departure.kind as usize] +=
            (needed - departure.lag - skipped).max(0.0);
        departure
    }

    /// The next lagger that has caught up by now. The caller must detach its partition.
    pub fn next_finished(&mut self, now: Reading) -> Option<Finished> {
        let (lane, partition, kind) = self.lanes.next_finished(now)?;
        let lane = &self.lanes[lane];
        let fetcher = &self.fetchers[lane.fetcher as usize];
        let leaves_shares_alone = lane.members > 1 && lane.gates == Gates::default() && fetcher.lanes().count() == 1;
        let freed = if lane.members == 1 { lane.rate } else { 0.0 };
        Some(Finished { partition, broker: fetcher.follower, fetcher: lane.fetcher, kind, leaves_shares_alone, freed })
    }

    fn close_drained_lanes(&mut self) {
        for (id, gates) in self.lanes.close_drained() {
            let Fetcher { leader, follower, ref mut lanes, .. } = self.fetchers[id as usize];
            lanes[gates.slot()] = None;
            self.touch_ends(leader, follower);
        }
    }

    /// Marks the brokers of every lane as touched.
    fn touch_lanes(&mut self) {
        for at in 0..self.lanes.open_lanes().len() {
            let Lane { leader, follower, .. } = self.lanes[self.lanes.open_lanes()[at]];
            self.touch_ends(leader, follower);
        }
    }

    fn touch_ends(&mut self, leader: BrokerIndex, follower: BrokerIndex) {
        self.touch(leader);
        self.touch(follower);
    }
}
