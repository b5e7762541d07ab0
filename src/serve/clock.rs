//! The simulated time that belongs to each real moment.

use std::str::FromStr;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::units::Time;

const FASTEST: f64 = 1e6;

/// Simulated seconds for each real one.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(try_from = "f64")]
pub(crate) struct Speed(pub f64);

impl TryFrom<f64> for Speed {
    type Error = &'static str;

    fn try_from(factor: f64) -> Result<Self, Self::Error> {
        let is_valid = (0.0..=FASTEST).contains(&factor);
        is_valid.then_some(Self(factor)).ok_or("give a number from 0, which stops the clock, to 1000000")
    }
}

impl FromStr for Speed {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim_end_matches(['x', 'X']).parse().unwrap_or(f64::NAN).try_into()
    }
}

pub(super) struct Clock {
    pub speed: Speed,
    /// A real moment, and the simulated time at it.
    mark: (Instant, Time),
    /// A script has given an order, and no client has looked since. If the next thing is another order, it paused
    /// blindly, and would pause no longer on a real cluster. So until someone looks, the clock is not sped up.
    pub is_unwatched: bool,
}

impl Clock {
    pub fn new(speed: Speed, now: Instant) -> Self {
        Self { speed, mark: (now, Time::ZERO), is_unwatched: false }
    }

    /// In whole milliseconds.
    pub fn at(&self, now: Instant) -> Time {
        let speed = if self.is_unwatched { self.speed.0.min(1.0) } else { self.speed.0 };
        let seconds = self.mark.1.seconds() + (now - self.mark.0).as_secs_f64() * speed;
        Time::from_millis((seconds * 1e3).round() as u64)
    }

    pub fn set(&mut self, now: Instant, time: Time) {
        self.mark = (now, time);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_pause_is_sped_up_only_if_someone_looks_at_its_end() {
        let start = Instant::now();
        let (mut clock, after) = (Clock::new(Speed(60.0), start), |seconds| start + Duration::from_secs(seconds));
        assert_eq!(clock.at(after(2)).seconds(), 120.0);
        clock.set(after(2), Time::from_seconds(500.0));
        clock.is_unwatched = true;
        assert_eq!(clock.at(after(12)).seconds(), 510.0);
        clock.is_unwatched = false;
        assert_eq!(clock.at(after(12)).seconds(), 1100.0);
    }
}
