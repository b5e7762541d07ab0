//! Shares bandwidth among the lanes.
//!
//! Throttles and links share by different rules, so there are two passes. A throttle is shared
//! equally by the fetchers that wait on it, whatever else they carry. If no link is then full,
//! that is the answer. Otherwise the links are shared equally among fetchers, counting their
//! in-sync traffic too, with each throttled lane capped by the first pass.

use smallvec::SmallVec;

use super::lanes::LaneId;
use super::shortcuts::{Changes, FEW_LANES, Waiting};
use super::starvation::{Contender, Reprieves};
use super::{FetcherId, Limit, Resource};
use crate::bandwidth::{FlowId, ResourceId, Sharing, Stop};
use crate::cluster::{Broker, BrokerIndex, PartitionIndex};
use crate::engine::Simulation;
use crate::units::Time;

/// The rate of a copy between directories that nothing limits. It is low enough that a disk
/// does not fill much within the clock's microsecond.
const UNLIMITED: f64 = 1e12;

#[derive(Clone)]
pub(in crate::engine) struct Solver {
    /// When bandwidth is next shared.
    pub due: Time,
    pub(super) since_solve: Changes,
    pub(super) waiting: Waiting,
    /// How much more each lane may be handed without a solve. See [`Simulation::hand_on_freed_bandwidth`].
    pub(super) room: f64,
    /// Whether any fetcher can have a limit of its own.
    pub(super) has_round_trips: bool,
    pub(super) sharing: Sharing,
    /// Each broker's resources in the problem being built, by [`Resource`].
    ids: Vec<[Option<ResourceId>; 6]>,
    /// What each resource of the problem is.
    pub(super) limits: Vec<Limit>,
    /// The problem's lanes, fetcher by fetcher.
    pub(super) lanes: Vec<(LaneId, FlowId)>,
    /// By lane: its members' rate, or before the second pass its cap, and what sets that.
    pub(super) shares: Vec<(f64, Limit)>,
    /// In-sync traffic that has been made to compete, in order of fetcher.
    pub(super) contenders: Vec<Contender>,
    pub reprieves: Reprieves,
    /// The partitions whose producers are held back.
    pub(super) held: Vec<PartitionIndex>,
    /// The limits on which in-sync traffic fell short in this solve.
    pub(super) short: Vec<Limit>,
}

pub(super) type Uses = SmallVec<[(ResourceId, f64); 8]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    Throttles,
    Links,
}

impl Solver {
    pub fn new(brokers: &[Broker]) -> Self {
        Self {
            due: Time::ZERO,
            since_solve: Changes::Any,
            waiting: Waiting::new(brokers.len()),
            room: 0.0,
            has_round_trips: brokers.iter().any(|broker| broker.rtt > Time::ZERO),
            sharing: Sharing::default(),
            ids: vec![[None; 6]; brokers.len()],
            limits: Vec::new(),
            lanes: Vec::new(),
            shares: Vec::new(),
            contenders: Vec::new(),
            reprieves: Reprieves::default(),
            held: Vec::new(),
            short: Vec::new(),
        }
    }

    /// Has bandwidth shared afresh before the instant ends.
    pub fn invalidate(&mut self, now: Time) {
        (self.due, self.since_solve) = (now, Changes::Any);
    }

    fn clear(&mut self) {
        for limit in self.limits.drain(..) {
            self.ids[usize::from(limit.broker)] = [None; 6];
        }
        self.sharing.clear();
        self.lanes.clear();
    }

    pub(super) fn id_of(&self, limit: Limit) -> Option<ResourceId> {
        *self.ids[usize::from(limit.broker)].get(limit.resource as usize)?
    }
}

impl Simulation {
    /// Takes account of a change to a broker's capacities or throttle rates, or to the load factor.
    pub(in crate::engine) fn capacity_changed(&mut self, broker: BrokerIndex) {
        self.traffic.touch(broker);
        self.solver.invalidate(self.now);
    }

    pub(in crate::engine) fn share_bandwidth_if_due(&mut self) -> bool {
        if self.solver.due > self.now {
            return false;
        }
        let waited = self.solver.waiting.end(self.now).min((self.now - self.traffic.lanes.last_started).seconds());
        let backdate = if self.solver.since_solve == Changes::Any { 0.0 } else { waited };
        if !self.hand_on_freed_bandwidth(backdate) {
            self.share_bandwidth(backdate);
        }
        (self.solver.due, self.solver.since_solve) = (Time::NEVER, Changes::CaughtUp);
        true
    }

    fn share_bandwidth(&mut self, backdate: f64) {
        self.apply_retention_to_laggers(false);
        // Each round turns more starved followers into laggers, so the rounds come to an end.
        loop {
            self.admit_producers();
            self.traffic.close_drained_lanes();
            self.traffic.touch_lanes();
            if self.share_throttles() {
                self.share_links();
            }
            if !self.settle_contenders() || self.is_over_work_limit() {
                break;
            }
        }
        let (shares, lanes) = (&self.solver.shares, &mut self.traffic.lanes);
        let exactly = lanes.open_lanes().len() <= FEW_LANES;
        self.record.bytes_to_move -= lanes.set_rates(self.now, backdate, exactly, |lane, _| shares[lane as usize]);
        self.solver.room = self.room_to_hand_on();
        self.meter();
    }

    /// The first pass. Says whether the second is needed, and if so leaves the caps for it.
    fn share_throttles(&mut self) -> bool {
        self.lift_caps();
        if !self.count_waiters() {
            return true;
        }
        self.solve_pass(Pass::Throttles);
        let solver = &self.solver;
        // Lanes that a link holds back may, if it gives way, split what their throttles have spare.
        let mut claims = vec![0.0; solver.limits.len()];
        let throttles =
            |lane: LaneId| self.traffic.lanes[lane].throttles().filter_map(|limit| Some((solver.id_of(limit)?, limit)));
        let on_links: Vec<LaneId> = (solver.lanes.iter().map(|&(lane, _)| lane))
            .filter(|&lane| !solver.shares[lane as usize].1.resource.is_throttle())
            .collect();
        for &lane in &on_links {
            throttles(lane).for_each(|(id, _)| claims[id] += f64::from(self.traffic.lanes[lane].members));
        }
        let cap_of = |&lane: &LaneId| {
            let (share, limit) = solver.shares[lane as usize];
            let caps = throttles(lane).map(|(id, limit)| (share + solver.sharing.spare(id) / claims[id], limit));
            caps.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((f64::INFINITY, limit))
        };
        let caps: Vec<(f64, Limit)> = on_links.iter().map(cap_of).collect();
        for (&lane, cap) in on_links.iter().zip(caps) {
            self.solver.shares[lane as usize] = cap;
        }
        !on_links.is_empty() || !self.overloads().is_empty()
    }

    fn lift_caps(&mut self) {
        for &id in self.traffic.lanes.open_lanes() {
            let uncapped = (f64::INFINITY, Resource::Disk.of(self.traffic.lanes[id].follower));
            self.solver.shares.resize(self.solver.shares.len().max(id as usize + 1), uncapped);
            self.solver.shares[id as usize] = uncapped;
        }
    }

    /// Builds and solves one problem. The first pass also stores its rates in `shares`.
    pub(super) fn solve_pass(&mut self, pass: Pass) {
        self.solver.clear();
        for at in 0..self.traffic.lanes.open_lanes().len() {
            let lane = self.traffic.lanes.open_lanes()[at];
            let fetcher = self.traffic.lanes[lane].fetcher;
            if self.traffic.fetchers[fetcher as usize].lanes().next() == Some(lane) {
                self.add_fetcher(fetcher, pass);
            }
        }
        for at in 0..self.solver.contenders.len() {
            let Contender { fetcher, .. } = self.solver.contenders[at];
            let is_first = at == 0 || self.solver.contenders[at - 1].fetcher != fetcher;
            if is_first && self.traffic.fetchers[fetcher as usize].lanes().next().is_none() {
                self.add_fetcher(fetcher, pass);
            }
        }
        self.solver.sharing.solve();
        self.progress.work += (self.solver.lanes.len() + 2 * self.solver.contenders.len()) as u64;
        self.record.solves += 1;
        if pass == Pass::Throttles {
            self.store_shares();
        }
    }

    pub(super) fn store_shares(&mut self) {
        for &(lane, flow) in &self.solver.lanes {
            let (share, stop) = self.solver.sharing.rate(flow);
            let (cap, capped_by) = self.solver.shares[lane as usize];
            let ends = &self.traffic.lanes[lane];
            let limit = match stop {
                Stop::Resource(id) => self.solver.limits[id],
                Stop::Cap if share < cap && ends.leader != ends.follower => Resource::Fetcher.of(ends.follower),
                Stop::Cap => capped_by,
            };
            self.solver.shares[lane as usize] = (share.max(0.0), limit);
        }
    }

    /// Adds a fetcher as one group: its lanes, and any in-sync traffic that competes with them.
    fn add_fetcher(&mut self, id: FetcherId, pass: Pass) {
        let fetcher = self.traffic.fetchers[id as usize].clone();
        let (leader, follower, in_step) = (fetcher.leader, fetcher.follower, fetcher.weight * self.load.factor);
        let laggers = self.laggers_of(&fetcher);
        self.solver.sharing.add_group(if pass == Pass::Links { in_step } else { 0.0 });
        let connection = self.fetcher_capacity(&fetcher, laggers + fetcher.in_step).map(|capacity| {
            self.solver.limits.push(Resource::Fetcher.of(follower));
            (self.solver.sharing.add_resource(capacity - in_step), 1.0)
        });
        let unlimited = if leader == follower { UNLIMITED } else { f64::INFINITY };
        let per_lagger =
            self.fetcher_capacity(&fetcher, laggers).map_or(unlimited, |capacity| capacity / f64::from(laggers));
        for lane in fetcher.lanes() {
            let mut uses = Uses::from_slice(connection.as_slice());
            if leader != follower {
                self.add_use(&mut uses, Resource::NetworkOut.of(leader), 1.0);
                self.add_use(&mut uses, Resource::NetworkIn.of(follower), 1.0);
            }
            for broker in [leader, follower] {
                if self.broker(broker).disk_throughput.is_some() {
                    self.add_use(&mut uses, Resource::Disk.of(broker), 1.0);
                }
            }
            if pass == Pass::Throttles {
                for throttle in self.traffic.lanes[lane].throttles() {
                    self.add_use(&mut uses, throttle, 1.0);
                }
            }
            let cap = per_lagger.min(self.solver.shares[lane as usize].0);
            let flow = self.solver.sharing.add_flow(self.traffic.lanes[lane].members as usize, cap, &uses);
            self.solver.lanes.push((lane, flow));
        }
        self.add_contenders(id, connection);
    }

    /// Has a flow take `multiple` times its rate from `limit`, if that is limited at all.
    pub(super) fn add_use(&mut self, uses: &mut Uses, limit: Limit, multiple: f64) {
        let id = self.solver.id_of(limit).or_else(|| {
            let id = self.solver.sharing.add_resource(self.available(limit)?);
            self.solver.limits.push(limit);
            self.solver.ids[usize::from(limit.broker)][limit.resource as usize] = Some(id);
            Some(id)
        });
        if let Some(id) = id {
            uses.push((id, multiple));
        }
    }

    /// A follower that retention overtakes starts again from the leader's log start, so it never
    /// lacks more than the log holds.
    pub(in crate::engine) fn apply_retention_to_laggers(&mut self, however_little: bool) {
        let now = self.load.reading(self.now);
        for at in 0..self.traffic.lanes.open_lanes().len() {
            let lane = self.traffic.lanes.open_lanes()[at];
            if !self.traffic.lanes.may_be_overtaken(lane, self.now, however_little) {
                continue;
            }
            let mut skipped = false;
            for (lagger, index) in self.traffic.lanes.outrun_members(lane, self.now) {
                let gone = self.traffic.lanes.lag(lagger, now) - self.log_size(index);
                if gone > 0.0 {
                    self.traffic.lanes.skip(lagger, gone);
                    self.note_overtaken(index, lagger, gone);
                    skipped = true;
                }
            }
            self.progress.work += u64::from(self.traffic.lanes[lane].members);
            if skipped {
                self.traffic.lanes.renew_marks(lane, now);
            }
        }
    }
}
