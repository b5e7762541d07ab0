//! One partition's log, as byte offsets: where it ends, and where retention has moved its start.
//!
//! The starting bytes count as written evenly over the retention period before time 0. The end is
//! a piecewise linear function of the load clock, with a bend wherever the write rate changed.

use smallvec::{SmallVec, smallvec};

use super::load::LoadClock;
use crate::cluster::settings::Retention;
use crate::units::Time;

/// Beyond this many bends, ones that are close together are merged.
const EXACT_BENDS: usize = 64;

#[derive(Clone)]
pub(super) struct Log {
    starting_size: f64,
    /// The seconds before time 0 over which the starting bytes were written.
    starting_span: f64,
    /// Whether it has a write rate. A log with none keeps its size.
    written: bool,
    /// The start never falls below this, whatever happens to the end or the settings.
    lowest_start: f64,
    /// Never empty.
    bends: SmallVec<[Bend; 1]>,
}

#[derive(Clone, Copy)]
struct Bend {
    clock: f64,
    end: f64,
    weight: f64,
}

impl Bend {
    fn end_at(self, clock: f64) -> f64 {
        self.end + self.weight * (clock - self.clock).max(0.0)
    }
}

impl Log {
    pub fn new(size: f64, write_rate: f64, retention: &Retention, clock: f64) -> Self {
        Self {
            starting_size: size,
            starting_span: retention.time.map_or(size / write_rate, Time::seconds),
            written: write_rate > 0.0,
            lowest_start: 0.0,
            bends: smallvec![Bend { clock, end: size, weight: 0.0 }],
        }
    }

    fn last(&self) -> Bend {
        self.bends[self.bends.len() - 1]
    }

    pub fn starting_size(&self) -> f64 {
        self.starting_size
    }

    pub fn end(&self, clock: f64) -> f64 {
        self.last().end_at(clock)
    }

    /// The first offset that the leader still has.
    pub fn start(&self, now: Time, load: &LoadClock, retention: &Retention) -> f64 {
        if !self.written {
            return self.lowest_start;
        }
        let by_time = retention.time.map_or(0.0, |kept| {
            if now < kept {
                let expired = 1.0 - (kept - now).seconds() / self.starting_span;
                return (self.starting_size * expired.max(0.0)).min(self.bends[0].end);
            }
            let clock = load.integral_at(now - kept);
            self.bends[self.bends.partition_point(|bend| bend.clock <= clock).max(1) - 1].end_at(clock)
        });
        let by_size = retention.size_limit(self.starting_size).map_or(0.0, |limit| self.end(load.integral) - limit);
        by_time.max(by_size).max(self.lowest_start)
    }

    /// How fast the start can move, in bytes a second, and how many seconds it takes to replace
    /// the whole log, given the highest write rate so far.
    pub fn expiry(&self, write_rate: f64, retention: &Retention) -> (f64, f64) {
        let by_time =
            retention.time.map(|kept| (write_rate.max(self.starting_size / self.starting_span), kept.seconds()));
        let by_size = retention.size_limit(self.starting_size).map(|limit| (write_rate, limit / write_rate));
        let limits = by_time.into_iter().chain(by_size).filter(|_| self.written);
        limits.fold((0.0, f64::INFINITY), |(rate, seconds), limit| (limit.0.max(rate), limit.1.min(seconds)))
    }

    pub fn set_weight(&mut self, clock: f64, weight: f64) {
        if self.last().weight == weight {
            return;
        }
        let (end, count) = (self.end(clock), self.bends.len());
        if self.last().clock == clock {
            self.bends.pop();
        } else if count > EXACT_BENDS && clock - self.bends[count - 2].clock < clock / 1000.0 {
            self.bends.pop();
            let before = &mut self.bends[count - 2];
            before.weight = (end - before.end) / (clock - before.clock);
        }
        self.bends.push(Bend { clock, end, weight });
    }

    /// Keeps what has been deleted so far deleted.
    pub fn pin_start(&mut self, start: f64) {
        self.lowest_start = start;
    }

    /// Cuts the log back to `end`, as if nothing after that had been written.
    pub fn truncate(&mut self, end: f64) {
        let kept = self.bends.partition_point(|bend| bend.end < end);
        let clock = match kept.checked_sub(1).map(|last| self.bends[last]) {
            Some(bend) if bend.weight > 0.0 => bend.clock + (end - bend.end) / bend.weight,
            Some(bend) => bend.clock,
            None => self.bends[0].clock,
        };
        self.bends.truncate(kept);
        self.bends.push(Bend { clock, end, weight: 0.0 });
    }
}
