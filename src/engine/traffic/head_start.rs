//! What a throttle's window holds when it begins to limit copies, or when its rate changes.
//!
//! The quota is a mean over the last window. What a leader left unused of it passes in one burst, and
//! the bursts that follow keep that lead over a steady flow. After a cut, the bytes already in the
//! window keep the gate shut for a while. Each is settled once, in bytes, and changes no rate.

use super::lanes::Lane;
use super::{Limit, Resource};
use crate::engine::Simulation;
use crate::units::Time;

/// A window whose mean is off by less than this part of what copies get is taken to be full.
const NEAR_FULL: f64 = 0.05;

const SIDES: [Resource; 2] = [Resource::LeaderThrottle, Resource::FollowerThrottle];

/// What one throttle has counted, in bytes a second.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    /// All listed traffic: over the last window, and as of `since`.
    mean: f64,
    rate: f64,
    since: Time,
    /// The part of `rate` that is copies.
    copies: f64,
}

impl Window {
    /// The allowance that the window has left, as a part of what copies get. Negative if it is overdrawn.
    fn unused(&self) -> Option<f64> {
        Some((self.rate - self.mean) / self.copies).filter(|unused| unused.is_finite() && unused.abs() > NEAR_FULL)
    }
}

impl Simulation {
    /// Follows a solve, once the lanes' rates are summed by broker.
    pub(super) fn settle_windows(&mut self) {
        self.advance_windows();
        let (lanes, mut settled) = (&self.traffic.lanes, Vec::new());
        for &id in lanes.open_lanes() {
            let side = |limit: Limit| Some((limit.broker, SIDES.iter().position(|&side| side == limit.resource)?));
            let Some((broker, side)) = lanes[id].limit.and_then(side) else { continue };
            let Some(unused) = self.traffic.broker(broker).windows[side].unused() else { continue };
            let (lane, window) = (&lanes[id], self.quota_window(broker));
            let share = lane.share();
            let lead = if unused < 0.0 {
                // No copy can owe for a time before it began.
                let shut = window * unused / (unused - 1.0);
                -share * (shut / 2.0).min((self.now - lanes.last_started).seconds())
            } else if SIDES[side] == Resource::LeaderThrottle {
                let now = self.load.reading(self.now);
                let least_lag = lanes.members(id).map(|(lagger, _)| lanes.lag(lagger, now)).fold(f64::MAX, f64::min);
                let open = self.time_open(lane);
                (1.0 - open) * least_lag.min(share * window * unused.min(1.0) * self.crest(lane, open))
            } else {
                // A follower's meter has no samples while it is idle, so its window starts from nothing.
                0.0
            };
            settled.push((id, lead, usize::from(broker), side));
        }
        for (id, lead, broker, side) in settled {
            let window = &mut self.traffic.brokers[broker].windows[side];
            window.mean = window.rate;
            let (follower, members) = (self.traffic.lanes[id].follower, f64::from(self.traffic.lanes[id].members));
            let lead = lead.min(self.room_on_disk(follower) / members);
            self.note_burst_on_disk(follower, lead.max(0.0) * members);
            let moved = self.traffic.lanes.credit(id, lead, self.now);
            self.record.note_head_start(self.now, moved);
        }
    }

    fn advance_windows(&mut self) {
        for &broker in &self.traffic.touched {
            let length = self.quota_window(broker);
            let traffic = &mut self.traffic.brokers[usize::from(broker)];
            for ((window, charged), copies) in
                traffic.windows.iter_mut().zip(traffic.charged).zip(traffic.listed_copying)
            {
                let renewed = ((self.now - window.since).seconds() / length).min(1.0);
                let mean = window.mean + renewed * (window.rate - window.mean);
                *window = Window { mean, rate: copies + charged * self.load.factor, since: self.now, copies };
            }
        }
    }

    /// The part of the time for which a lane's leader throttle is open. A burst goes at the pace of the
    /// next tightest limit, so this is the part of that limit which copies use.
    fn time_open(&self, lane: &Lane) -> f64 {
        let (leader, follower) = (self.traffic.broker(lane.leader), self.traffic.broker(lane.follower));
        let gated = if lane.gates.follower { follower.listed_copying[1] } else { 0.0 };
        let uses = [
            (leader.copying[Resource::NetworkOut as usize], Resource::NetworkOut.of(lane.leader)),
            (leader.copying[Resource::Disk as usize], Resource::Disk.of(lane.leader)),
            (follower.copying[Resource::NetworkIn as usize], Resource::NetworkIn.of(lane.follower)),
            (follower.copying[Resource::Disk as usize], Resource::Disk.of(lane.follower)),
            (gated, Resource::FollowerThrottle.of(lane.follower)),
        ];
        let connection = self.fetcher_capacity(&self.traffic.fetchers[lane.fetcher as usize], lane.members);
        let uses = uses.into_iter().map(|(used, limit)| (used, self.available(limit))).chain([(lane.rate, connection)]);
        let part =
            |(used, available): (f64, Option<f64>)| Some(if used > 0.0 { used / available?.max(used) } else { 0.0 });
        uses.filter_map(part).fold(0.0, f64::max)
    }

    /// How much of a burst's lead counts, from a half to all. A replica joins the ISR when a burst first
    /// takes it level. For an idle log that is on average half way through the last one. For one that
    /// barely gains on its writes it is at the very end, where the lead is greatest.
    fn crest(&self, lane: &Lane, open: f64) -> f64 {
        let written = lane.weight * self.load.factor;
        if written < lane.rate { 1.0 - (lane.rate - written) / (lane.rate - open * written) / 2.0 } else { 1.0 }
    }
}
