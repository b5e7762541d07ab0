//! Decides whether a run is over: settled, stalled, or past the limit on work.
//!
//! At constant load a stall shows at once, since nothing is left that could change a rate. Under a
//! load curve or a varying throttle a copy may lose ground by day and gain it by night, so each
//! copy's lag is compared with its lag a day before.

use std::collections::BTreeMap;

use super::Simulation;
use super::queue::Event;
use super::record::Health;
use super::traffic::FetcherId;
use crate::cluster::PartitionIndex;
use crate::scenario::{MAX_TICKS, Outcome};
use crate::units::Time;

/// In units of about one lane shared or one replica visited: a few minutes of computing.
const WORK_LIMIT: u64 = 1_500_000_000;

#[derive(Clone, Default)]
pub(super) struct Progress {
    pub work: u64,
    ticks: u64,
    /// Whether a step or a broker has done anything since the last daily look.
    pub advanced: bool,
    /// Whether rates vary with the time of day, or of their own accord.
    varies: bool,
    lags_yesterday: BTreeMap<(PartitionIndex, FetcherId), f64>,
    lost_ground_all_day: bool,
}

impl Progress {
    pub fn note_event(&mut self, event: &Event) {
        self.work += 20;
        self.ticks += u64::from(matches!(event, Event::LoadStep | Event::AdjustThrottle));

        if event.prolongs_run() {
            (self.advanced, self.lost_ground_all_day) = (true, false);
        }
    }
}

impl Simulation {
    pub fn is_over_work_limit(&self) -> bool {
        self.progress.work > WORK_LIMIT || self.progress.ticks > MAX_TICKS
    }

    /// How the run has ended, if it has.
    pub(super) fn outcome(&mut self) -> Option<Outcome> {
        if self.queue.prolongs_run() {
            return None;
        }
        let copying = self.traffic.lanes.lagger_count() > 0;
        let changing =
            self.traffic.lanes.next_wake() < Time::NEVER || self.solver.due < Time::NEVER || !self.evictions.is_empty();
        if copying && (changing || self.progress.varies) && !self.progress.lost_ground_all_day
            || self.await_auto_rebalance()
        {
            return None;
        }
        let unfinished = copying || self.steps.any_unfinished() || self.record.count(Health::MOVING) > 0;
        Some(if unfinished { Outcome::Stalled } else { Outcome::Settled })
    }

    /// Starts the daily look at the copies, now that rates vary.
    pub(super) fn watch_ground(&mut self) {
        if !std::mem::replace(&mut self.progress.varies, true) {
            self.queue.push(self.now + Time::DAY, Event::CheckGround);
        }
    }

    pub(super) fn check_ground(&mut self) {
        self.queue.push(self.now + Time::DAY, Event::CheckGround);
        self.apply_retention_to_laggers(true);
        let (lanes, now) = (&self.traffic.lanes, self.load.reading(self.now));
        let lags_of = |&lane| {
            lanes.members(lane).map(move |(lagger, index)| ((index, lanes[lane].fetcher), lanes.lag(lagger, now)))
        };
        let lags: BTreeMap<_, f64> = lanes.open_lanes().iter().flat_map(lags_of).collect();
        let progress = &mut self.progress;
        let gains = |(copy, &before): (_, &f64)| lags.get(copy).is_none_or(|&lag| lag < before * (1.0 - 1e-9) - 1.0);
        let none_gains = !progress.lags_yesterday.is_empty() && !progress.lags_yesterday.iter().any(gains);
        progress.lost_ground_all_day = !std::mem::take(&mut progress.advanced) && none_gains;
        progress.work += lags.len() as u64;
        progress.lags_yesterday = lags;
    }
}
