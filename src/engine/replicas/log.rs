//! One partition's log, as byte offsets: where it ends, and where retention has moved its start.
//!
//! The starting bytes count as written evenly over the retention period before time 0. The end is
//! a piecewise linear function of the load clock, with a bend wherever the write rate changed.

use smallvec::{SmallVec, smallvec};

use crate::cluster::Oldest;
use crate::cluster::settings::Retention;
use crate::engine::clock::Clock;
use crate::units::Time;

/// Beyond this many bends, ones that are close together are merged.
const EXACT_BENDS: usize = 64;

#[derive(Clone)]
pub(super) struct Log {
    starting_size: f64,
    /// The seconds before time 0 over which the starting bytes were written.
    starting_span: f64,
    /// The parts of that span and of those bytes at which the pace of writing changed.
    turn: [f32; 2],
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
    pub fn new(size: f64, write_rate: f64, oldest: Option<&Oldest>, retention: &Retention, clock: f64) -> Self {
        let turn = oldest.zip(retention.time).filter(|&(oldest, kept)| oldest.expire_in < kept);
        Self {
            starting_size: size,
            starting_span: retention.time.map_or(size / write_rate, Time::seconds),
            turn: turn.map_or([0.0; 2], |(it, kept)| {
                [it.expire_in.seconds() / kept.seconds(), it.percent / 100.0].map(|part| part as f32)
            }),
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

    /// The starting bytes that had been written so many seconds before time 0.
    fn written_by(&self, seconds: f64) -> f64 {
        let (past, [span, bytes]) = ((1.0 - seconds / self.starting_span).max(0.0), self.turn.map(f64::from));
        let part = match () {
            () if span == 0.0 => past,
            () if past < span => bytes * past / span,
            () => bytes + (1.0 - bytes) * (past - span) / (1.0 - span),
        };
        self.starting_size * part
    }

    /// The bytes that expire before the pace of that next changes, unless the whole log expires at about that pace.
    pub fn oldest(&self, load: &Clock, retention: &Retention) -> Option<Oldest> {
        let (now, start) = (load.now(), self.start(load, retention));
        let kept = retention.time.filter(|&kept| self.written && now.time < kept)?;
        let turn = ((1.0 - f64::from(self.turn[0])) * self.starting_span * 10.0).round() / 10.0;
        let (left, turn) = (kept - now.time, Time::from_seconds(turn));
        let expire_in = if turn + Time::SECOND < left { left - turn } else { left };
        let end = self.written_by((left - expire_in).seconds()).min(self.bends[0].end);
        let percent = (1e6 * (end - start).max(0.0) / (self.end(now.integral) - start)).round() / 1e4;
        ((percent - 100.0 * expire_in.seconds() / kept.seconds()).abs() > 0.1).then_some(Oldest { percent, expire_in })
    }

    /// The first offset that the leader still has.
    pub fn start(&self, load: &Clock, retention: &Retention) -> f64 {
        let now = load.now().time;
        if !self.written {
            return self.lowest_start;
        }
        let by_time = retention.time.map_or(0.0, |kept| {
            if now < kept {
                return self.written_by((kept - now).seconds()).min(self.bends[0].end);
            }
            let clock = load.integral_at(now - kept);
            self.bends[self.bends.partition_point(|bend| bend.clock <= clock).max(1) - 1].end_at(clock)
        });
        let by_size =
            retention.size_limit(self.starting_size).map_or(0.0, |limit| self.end(load.now().integral) - limit);
        by_time.max(by_size).max(self.lowest_start)
    }

    /// How fast the start can move, in bytes a second, and how many seconds it takes to replace
    /// the whole log, given the highest write rate so far. It holds until the starting bytes have expired.
    pub fn expiry(&self, write_rate: f64, now: Time, retention: &Retention) -> (f64, f64) {
        let [span, bytes] = self.turn.map(f64::from);
        let steepest = if span == 0.0 { 1.0 } else { (bytes / span).max((1.0 - bytes) / (1.0 - span)) };
        let at_start = steepest * self.starting_size / self.starting_span;
        let by_time = retention.time.map(|kept| (if now < kept { at_start } else { write_rate }, kept.seconds()));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::{Bytes, TimeOfDay};

    /// 500 bytes at the start, and 2 more each second, kept for 100 seconds.
    fn written() -> (Log, Clock, Retention) {
        let retention =
            Retention { time: Some(Time::SECOND.times(100)), bytes: None, compacted: false, segment: Bytes(1) };
        let mut log = Log::new(500.0, 2.0, None, &retention, 0.0);
        log.set_weight(0.0, 2.0);
        (log, Clock::new(&Default::default(), TimeOfDay::default()), retention)
    }

    #[test]
    fn the_starting_bytes_expire_evenly_and_the_rest_as_written() {
        let (mut log, mut clock, retention) = written();
        for (seconds, start) in [(20, 100.0), (130, 560.0)] {
            clock.advance(Time::SECOND.times(seconds));
            assert!((log.start(&clock, &retention) - start).abs() < 1e-9);
        }
        log.truncate(600.0);
        assert_eq!(log.end(200.0), 600.0);
    }

    #[test]
    fn a_log_that_is_described_and_read_again_expires_as_before() {
        let (log, mut clock, retention) = written();
        clock.advance(Time::SECOND.times(50));
        let resumed = Log::new(350.0, 2.0, log.oldest(&clock, &retention).as_ref(), &retention, 0.0);
        for (seconds, start) in [(10, 50.0), (50, 250.0), (75, 300.0)] {
            clock.advance(Time::SECOND.times(seconds));
            assert!((resumed.start(&clock, &retention) - start).abs() < 1e-3);
        }
    }
}
