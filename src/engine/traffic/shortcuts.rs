//! Ways to solve less often when there are many lanes. A scenario with `exact` takes none of them.

use super::{FetcherId, Gates, Resource};
use crate::engine::{CopyKind, Simulation};
use crate::units::Time;

/// Up to this many lanes a solve is cheap, and is never put off.
pub(super) const FEW_LANES: usize = 32;

/// Bandwidth that a finished copy frees may idle for this part of the youngest lane's age.
const IDLE_PARTS: u64 = 200;

/// Without a solve, a lane's rate may rise by this part of the mean. Peaks are read only at solves.
const RISE_PARTS: f64 = 4.0;

impl Simulation {
    /// How soon bandwidth must be shared again, now that a copy through `fetcher` has finished.
    /// A `routine` finish changed nothing outside its lane.
    pub(in crate::engine) fn solve_after_finish(&self, fetcher: FetcherId, routine: bool) -> Time {
        let (lanes, fetcher) = (&self.traffic.lanes, &self.traffic.fetchers[fetcher as usize]);
        if lanes.has_unserved {
            return self.now;
        }
        // A follower that has caught up stops reading from its leader's disk, and shrinks responses.
        if routine
            && self.broker(fetcher.leader).disk_throughput.is_none()
            && self.fetcher_capacity(fetcher, 1).is_none()
        {
            return Time::NEVER;
        }
        let few = lanes.open_lanes().len() + self.solver.held.len() <= FEW_LANES
            && lanes.lagger_count() <= FEW_LANES * FEW_LANES;
        if few || self.exact || lanes.lagger_count() == 0 {
            return self.now;
        }
        self.now + (self.now - lanes.last_opened).divided_by(IDLE_PARTS)
    }

    /// While one follower's own network or disk limits every lane, what a drained lane frees goes
    /// to the others in equal parts, as a solve would find. Says whether that was so.
    pub(super) fn hand_on_freed_bandwidth(&mut self) -> bool {
        if !self.solver.only_drained || self.solver.room <= 0.0 {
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
        self.traffic.lanes.set_rates(self.now, false, |_, lane| {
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
