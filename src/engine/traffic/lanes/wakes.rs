//! When each lane next has a member finish.

use std::cmp::Reverse;

use super::{LaggerId, Lane, LaneId, Lanes};
use crate::cluster::PartitionIndex;
use crate::engine::load::Reading;
use crate::engine::{CopyKind, Limit};
use crate::units::Time;

impl Lanes {
    /// Gives every open lane its rate and limit, as from `backdate` seconds ago, and says how many
    /// bytes of reassignments that moves at once. Unless `exactly`, each lane will first wake at its
    /// lowest mark, which needs no look at any member.
    pub fn set_rates(
        &mut self,
        now: Time,
        backdate: f64,
        exactly: bool,
        rate_of: impl Fn(LaneId, &Lane) -> (f64, Limit),
    ) -> f64 {
        let mut moved = 0.0;
        let mut wakes = std::mem::take(&mut self.wakes).into_vec();
        wakes.clear();
        self.unplanned.clear();
        (self.rates, self.has_unserved) = ([0.0; 4], false);
        for &id in &self.open {
            let lane = &mut self.lanes[id as usize];
            let (share, limit) = rate_of(id, lane);
            let credit = (share - lane.share()) * backdate;
            (lane.served, lane.since) = ((lane.served_at(now) + credit).max(0.0), now);
            moved += credit * f64::from(lane.by_kind[CopyKind::Reassignment as usize]);
            (lane.rate, lane.limit) = (share * f64::from(lane.members), Some(limit));
            (lane.planned, lane.wake, lane.next) = (!exactly, Time::NEVER, None);
            lane.lowest_share = lane.lowest_share.min(share);
            self.rates.iter_mut().zip(lane.by_kind).for_each(|(rate, members)| *rate += share * f64::from(members));
            if exactly {
                self.unplanned.push(id);
            } else if let Some(&Reverse((lowest, ..))) = lane.marks.peek().filter(|_| share > 0.0) {
                lane.wake = now + Time::just_after((f64::from_bits(lowest) - lane.served) / share);
                wakes.push(Reverse((lane.wake, id)));
            }
        }
        self.wakes = wakes.into();
        moved
    }

    pub fn next_wake(&mut self) -> Time {
        while let Some(&Reverse((time, id))) = self.wakes.peek() {
            if self[id].wake == time {
                return time;
            }
            self.wakes.pop();
        }
        Time::NEVER
    }

    /// Finds a lagger that lacks nothing now, in a lane that is due to wake, and flags it.
    pub fn next_finished(&mut self, now: Reading) -> Option<(LaneId, PartitionIndex, CopyKind)> {
        while self.next_wake() <= now.time {
            let Reverse((_, lane)) = *self.wakes.peek()?;
            let planned = self[lane].next.filter(|&id| self.lag(id, now) == 0.0);
            if let Some(id) = planned.or_else(|| Some(self.soonest(lane, now, 0.0)?.1)) {
                let lagger = &mut self.laggers[id as usize];
                lagger.finished = true;
                return Some((lane, lagger.partition, lagger.kind));
            }
            self.edit(lane, now.time, |lane| lane.wake = Time::NEVER);
        }
        None
    }

    /// Works out when each lane that has changed will next have a member finish, and tells `expect`
    /// that member's partition and topic.
    pub fn plan_wakes(&mut self, now: Reading, mut expect: impl FnMut(PartitionIndex, u32)) {
        while let Some(id) = self.unplanned.pop() {
            let (mut wake, soonest) = (Time::NEVER, self.soonest(id, now, f64::INFINITY));
            if let Some((seconds, next)) = soonest {
                wake = now.time + Time::just_after(seconds);
                self.wakes.push(Reverse((wake, id)));
                expect(self.laggers[next as usize].partition, self.laggers[next as usize].topic);
            }
            let lane = &mut self.lanes[id as usize];
            (lane.wake, lane.next, lane.planned) = (wake, soonest.map(|(_, next)| next), true);
        }
    }

    /// The member that finishes first at present rates, if one does within `seconds`, and when.
    /// Only members whose marks come early enough are looked at.
    fn soonest(&mut self, id: LaneId, now: Reading, mut seconds: f64) -> Option<(f64, LaggerId)> {
        let lane = &mut self.lanes[id as usize];
        let (share, served) = (lane.share(), lane.served_at(now.time));
        let mut first = None;
        while let Some(&Reverse((mark, id, version))) = lane.marks.peek() {
            if share <= 0.0 || f64::from_bits(mark) > served + share * seconds || (first.is_some() && seconds == 0.0) {
                break;
            }
            lane.marks.pop();
            let lagger = &self.laggers[id as usize];
            if lagger.version != version {
                continue;
            }
            self.scratch.push(lagger.mark(id, now));
            let gain = share - lagger.weight * now.factor;
            let needs = (lagger.target(now) - served).max(0.0) / gain;
            // A gain within rounding error of zero is none.
            if gain > share * 1e-9 && needs <= seconds {
                (seconds, first) = (needs, Some(id));
            }
        }
        if let Some(&Reverse((_, after, _))) = lane.marks.peek() {
            prefetch_index::prefetch_index(&self.laggers, after as usize);
        }
        self.scratch.drain(..).for_each(|mark| lane.marks.push(mark));
        first.map(|id| (seconds, id))
    }
}
