//! Lanes: the replicas that are behind, grouped by fetcher and throttle lists.
//!
//! A fetcher serves its partitions in turn, so the members of a lane get equal rates, and one
//! counter, `served`, tracks them all: `lag = base + weight * load clock - served`. A change of
//! rate therefore touches no member.
//!
//! Each member has a *mark*, a value that `served` must reach before it can finish. Its log keeps
//! growing, so a mark is only a lower bound, and is renewed when it is looked at.

mod wakes;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Index;

use super::{CopyKind, Departure, Fetcher, FetcherId, Gates, Limit, Resource};
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::engine::load::Reading;
use crate::units::Time;

pub(in crate::engine) type LaneId = u32;
pub(in crate::engine) type LaggerId = u32;

#[derive(Clone, Default)]
pub(in crate::engine) struct Lanes {
    lanes: Vec<Lane>,
    open: Vec<LaneId>,
    free_lanes: Vec<LaneId>,
    laggers: Vec<Lagger>,
    free_laggers: Vec<LaggerId>,
    /// An entry counts only while its time is its lane's `wake`.
    wakes: BinaryHeap<Reverse<(Time, LaneId)>>,
    /// Lanes whose wake must be worked out again.
    unplanned: Vec<LaneId>,
    scratch: Vec<Mark>,
    /// Bytes a second over all lanes, by [`CopyKind`].
    rates: [f64; 4],
    /// Whether a lane has members and has never been given a rate for them.
    pub has_unserved: bool,
    /// When the youngest copy began. One that changes lanes keeps its age.
    pub last_started: Time,
}

#[derive(Clone)]
pub(in crate::engine) struct Lane {
    pub fetcher: FetcherId,
    pub leader: BrokerIndex,
    pub follower: BrokerIndex,
    pub gates: Gates,
    pub members: u32,
    pub by_kind: [u32; 4],
    /// For all members together, in bytes a second.
    pub rate: f64,
    pub limit: Option<Limit>,
    /// The sums of the members' `base` and `weight`.
    base: f64,
    pub weight: f64,
    /// Bytes served to each member, as of `since`.
    served: f64,
    since: Time,
    marks: BinaryHeap<Mark>,
    wake: Time,
    /// The member that `wake` was planned for, until the lane changes.
    next: Option<LaggerId>,
    planned: bool,
    /// The fastest that any member's log start moves, and the least time in which a log turns over.
    expiry: (f64, f64),
    retention_applied: Time,
    /// The lowest rate that a solve has given each member since then.
    lowest_share: f64,
}

/// The bits of a value of `served`, which order as it does, a lagger, and that lagger's version.
type Mark = Reverse<(u64, LaggerId, u32)>;

#[derive(Clone)]
struct Lagger {
    lane: LaneId,
    partition: PartitionIndex,
    topic: u32,
    kind: CopyKind,
    base: f64,
    weight: f64,
    /// The fastest that its log start moves, in bytes a second.
    expiry: f64,
    /// Bytes that retention deleted before they were copied.
    skipped: f64,
    finished: bool,
    /// Rises when it leaves, which voids its mark.
    version: u32,
}

pub(in crate::engine) struct NewLagger {
    pub partition: PartitionIndex,
    pub topic: u32,
    pub kind: CopyKind,
    pub lag: f64,
    pub weight: f64,
    /// As from `Log::expiry`.
    pub expiry: (f64, f64),
}

impl Lane {
    /// The throttles whose lists its members are on, whether or not they have a rate.
    pub fn throttles(&self) -> impl Iterator<Item = Limit> + use<> {
        let listed = [
            (self.gates.leader, Resource::LeaderThrottle.of(self.leader)),
            (self.gates.follower, Resource::FollowerThrottle.of(self.follower)),
            (self.leader == self.follower, Resource::LogDirThrottle.of(self.follower)),
        ];
        listed.into_iter().filter_map(|(listed, limit)| listed.then_some(limit))
    }

    /// Its leader as side 0 and its follower as side 1, where that one's throttle list has its members.
    pub fn listed_ends(&self) -> impl Iterator<Item = (usize, BrokerIndex)> + use<> {
        [self.gates.leader.then_some((0, self.leader)), self.gates.follower.then_some((1, self.follower))]
            .into_iter()
            .flatten()
    }

    /// Each member's rate.
    pub fn share(&self) -> f64 {
        self.rate / f64::from(self.members.max(1))
    }

    fn served_at(&self, now: Time) -> f64 {
        self.served + self.share() * (now - self.since).seconds()
    }

    /// The bytes that the members lack, together.
    pub fn backlog(&self, now: Reading) -> f64 {
        self.base + self.weight * now.integral - self.served_at(now.time) * f64::from(self.members)
    }
}

impl Lagger {
    /// The value of `served` at which it would lack nothing, if its log grew no more.
    fn target(&self, now: Reading) -> f64 {
        (self.base + self.weight * now.integral).max(0.0)
    }

    fn mark(&self, id: LaggerId, now: Reading) -> Mark {
        Reverse((self.target(now).to_bits(), id, self.version))
    }
}

impl Index<LaneId> for Lanes {
    type Output = Lane;

    fn index(&self, id: LaneId) -> &Lane {
        &self.lanes[id as usize]
    }
}

/// Stores `item` in a freed place if there is one.
fn store<T>(items: &mut Vec<T>, free: Option<u32>, item: T) -> u32 {
    match free {
        Some(id) => items[id as usize] = item,
        None => items.push(item),
    }
    free.unwrap_or(items.len() as u32 - 1)
}

impl Lanes {
    pub fn open_lanes(&self) -> &[LaneId] {
        &self.open
    }

    pub fn lagger_count(&self) -> usize {
        self.laggers.len() - self.free_laggers.len()
    }

    pub fn rate(&self, kind: CopyKind) -> f64 {
        self.rates[kind as usize].max(0.0)
    }

    pub fn lag(&self, id: LaggerId, now: Reading) -> f64 {
        let lagger = &self.laggers[id as usize];
        if lagger.finished { 0.0 } else { (lagger.target(now) - self[lagger.lane].served_at(now.time)).max(0.0) }
    }

    pub fn rate_of(&self, id: LaggerId) -> f64 {
        self[self.laggers[id as usize].lane].share()
    }

    pub fn members(&self, lane: LaneId) -> impl Iterator<Item = (LaggerId, PartitionIndex)> {
        self[lane].marks.iter().filter_map(|&Reverse((_, id, version))| {
            let lagger = &self.laggers[id as usize];
            (lagger.version == version).then_some((id, lagger.partition))
        })
    }

    pub(super) fn open(&mut self, fetcher: FetcherId, ends: &Fetcher, gates: Gates, now: Time) -> LaneId {
        let lane = Lane {
            fetcher,
            leader: ends.leader,
            follower: ends.follower,
            gates,
            members: 0,
            by_kind: [0; 4],
            rate: 0.0,
            limit: None,
            base: 0.0,
            weight: 0.0,
            served: 0.0,
            since: now,
            marks: BinaryHeap::new(),
            wake: Time::NEVER,
            next: None,
            planned: true,
            expiry: (0.0, f64::INFINITY),
            retention_applied: now,
            lowest_share: f64::INFINITY,
        };
        let id = store(&mut self.lanes, self.free_lanes.pop(), lane);
        self.open.push(id);
        id
    }

    /// Closes the lanes that have no members, and says whose they were.
    pub(super) fn close_drained(&mut self) -> Vec<(FetcherId, Gates)> {
        let first = self.free_lanes.len();
        self.free_lanes.extend(self.open.extract_if(.., |&mut id| self.lanes[id as usize].members == 0));
        self.free_lanes[first..].iter().map(|&id| (self[id].fetcher, self[id].gates)).collect()
    }

    /// Changes a lane's rate or members, keeping `served` and the totals true.
    fn edit(&mut self, id: LaneId, now: Time, change: impl FnOnce(&mut Lane)) {
        let lane = &mut self.lanes[id as usize];
        (lane.served, lane.since) = (lane.served_at(now), now);
        let (share, by_kind) = (lane.share(), lane.by_kind);
        change(lane);
        lane.next = None;
        for (kind, rate) in self.rates.iter_mut().enumerate() {
            *rate += lane.share() * f64::from(lane.by_kind[kind]) - share * f64::from(by_kind[kind]);
        }
        if std::mem::take(&mut lane.planned) {
            self.unplanned.push(id);
        }
    }

    pub(super) fn join(&mut self, lane_id: LaneId, new: &NewLagger, now: Reading) -> LaggerId {
        let free = self.free_laggers.pop();
        let version = free.map_or(0, |id| self.laggers[id as usize].version);
        let base = new.lag + self[lane_id].served_at(now.time) - new.weight * now.integral;
        let lagger = Lagger {
            lane: lane_id,
            partition: new.partition,
            topic: new.topic,
            kind: new.kind,
            base,
            weight: new.weight,
            expiry: new.expiry.0,
            skipped: 0.0,
            finished: false,
            version,
        };
        let id = store(&mut self.laggers, free, lagger);
        let mark = self.laggers[id as usize].mark(id, now);
        self.has_unserved |= self[lane_id].limit.is_none();
        self.edit(lane_id, now.time, |lane| {
            lane.members += 1;
            lane.by_kind[new.kind as usize] += 1;
            lane.base += base;
            lane.weight += new.weight;
            lane.expiry = (lane.expiry.0.max(new.expiry.0), lane.expiry.1.min(new.expiry.1));
            lane.marks.push(mark);
        });
        id
    }

    /// Takes a lagger out. Also gives the bytes that retention spared it.
    pub(super) fn leave(&mut self, id: LaggerId, now: Reading) -> (Departure, f64) {
        let lag = self.lag(id, now);
        self.laggers[id as usize].version = self.laggers[id as usize].version.wrapping_add(1);
        self.free_laggers.push(id);
        let lagger = self.laggers[id as usize].clone();
        self.edit(lagger.lane, now.time, |lane| {
            lane.members -= 1;
            lane.by_kind[lagger.kind as usize] -= 1;
            lane.base -= lagger.base;
            lane.weight -= lagger.weight;
            // It goes on taking its write rate through the same fetcher; the rest share what is left.
            if lagger.finished {
                lane.rate = (lane.rate - lagger.weight * now.factor).max(0.0);
                lane.limit = lane.limit.filter(|_| lane.members > 0);
            }
        });
        let lane = &mut self.lanes[lagger.lane as usize];
        if lane.marks.len() > 2 * lane.members as usize + 8 {
            lane.marks.retain(|&Reverse((_, id, version))| self.laggers[id as usize].version == version);
        }
        (Departure { fetcher: lane.fetcher, kind: lagger.kind, lag }, lagger.skipped)
    }

    /// Serves each member `bytes` at once, or takes them back. Says how many bytes of reassignments that moves.
    pub(super) fn credit(&mut self, id: LaneId, bytes: f64, now: Time) -> f64 {
        let bytes = bytes.max(-self[id].served_at(now));
        if bytes != 0.0 {
            self.edit(id, now, |lane| lane.served += bytes);
        }
        bytes * f64::from(self[id].by_kind[CopyKind::Reassignment as usize])
    }

    /// Whether retention may have overtaken a member, by enough to matter: a thousandth of its log.
    pub fn may_be_overtaken(&self, id: LaneId, now: Time, however_little: bool) -> bool {
        let lane = &self[id];
        lane.share() < lane.expiry.0
            && (however_little || (now - lane.retention_applied).seconds() > lane.expiry.1 / 1000.0)
    }

    /// The members whose log start moves faster than they copy. Retention counts as applied to all.
    pub fn outrun_members(&mut self, id: LaneId, now: Time) -> Vec<(LaggerId, PartitionIndex)> {
        let lane = &mut self.lanes[id as usize];
        let slowest = std::mem::replace(&mut lane.lowest_share, f64::INFINITY).min(lane.share());
        lane.retention_applied = now;
        self.members(id).filter(|&(lagger, _)| slowest < self.laggers[lagger as usize].expiry).collect()
    }

    /// Lowers a lagger's lag by `bytes` that no longer exist.
    pub fn skip(&mut self, id: LaggerId, bytes: f64) {
        let lagger = &mut self.laggers[id as usize];
        lagger.base -= bytes;
        lagger.skipped += bytes;
        self.lanes[lagger.lane as usize].base -= bytes;
    }

    /// Renews every mark of a lane, as is needed after [`Lanes::skip`].
    pub fn renew_marks(&mut self, id: LaneId, now: Reading) {
        let marks = self.members(id).map(|(lagger, _)| self.laggers[lagger as usize].mark(lagger, now)).collect();
        self.edit(id, now.time, |lane| lane.marks = marks);
    }
}
