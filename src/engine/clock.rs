//! The time, and the load clock: time weighted by the factor on every write rate.
//!
//! A partition of weight `w` gains `w` bytes for each unit of the load clock, so a change of load
//! touches no partition. The factor is constant within each slot of the day.

use crate::cluster::load::Load;
use crate::units::{Time, TimeOfDay};

#[derive(Clone)]
pub(super) struct Clock {
    load: Load,
    daily: Vec<f64>,
    start_time: Time,
    /// The reading at the start of each slot so far.
    slots: Vec<Reading>,
    now: Reading,
    highest_factor: f64,
}

/// The clock at one instant.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub time: Time,
    pub integral: f64,
    pub factor: f64,
}

impl Reading {
    fn integral_at(self, time: Time) -> f64 {
        self.integral + self.factor * (time - self.time).seconds()
    }
}

impl Clock {
    pub fn new(load: &Load, TimeOfDay(start_time): TimeOfDay) -> Self {
        let (slots, now, highest_factor) = Default::default();
        let mut clock =
            Self { load: load.clone(), daily: load.daily_factors(), start_time, slots, now, highest_factor };
        clock.begin_slot();
        clock
    }

    pub fn now(&self) -> Reading {
        self.now
    }

    pub fn highest_factor(&self) -> f64 {
        self.highest_factor
    }

    /// The mean factor over a day, at the growth reached by now.
    pub fn mean_factor(&self) -> f64 {
        self.load.mean_factor() * self.load.grown(self.now.time)
    }

    /// `time` is within the present slot.
    pub fn advance(&mut self, time: Time) {
        self.now = Reading { time, integral: self.slots[self.slots.len() - 1].integral_at(time), ..self.now };
    }

    /// The load clock's value at a time that has passed.
    pub fn integral_at(&self, time: Time) -> f64 {
        self.slots[self.slots.partition_point(|slot| slot.time <= time) - 1].integral_at(time)
    }

    fn slot_length(&self) -> Time {
        Time::DAY.divided_by(self.daily.len() as u64)
    }

    pub fn begin_slot(&mut self) {
        let slot = (self.now.time + self.start_time).periods(self.slot_length()) % self.daily.len() as u64;
        self.now.factor = self.daily[slot as usize] * self.load.grown(self.now.time);
        self.highest_factor = self.highest_factor.max(self.now.factor);
        self.slots.push(self.now);
    }

    /// When the factor next changes, if it ever does.
    pub fn next_slot(&self) -> Option<Time> {
        let next = (self.now.time + self.start_time).next_tick(Time::ZERO, self.slot_length()) - self.start_time;
        (!self.load.is_constant()).then_some(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::ListOr;

    #[test]
    fn the_load_clock_runs_at_each_slots_factor() {
        let load = Load { daily: Some(ListOr::List((1..=24).map(f64::from).collect())), growth: None };
        let mut clock = Clock::new(&load, TimeOfDay(Time::from_seconds(5400.0)));
        assert_eq!((clock.now().factor, clock.next_slot()), (2.0, Some(Time::from_seconds(1800.0))));
        clock.advance(Time::from_seconds(1800.0));
        clock.begin_slot();
        clock.advance(Time::from_seconds(1900.0));
        assert_eq!((clock.now().integral, clock.integral_at(Time::from_seconds(100.0))), (3900.0, 200.0));
    }
}
