//! The load clock: time, weighted by the factor on every write rate.
//!
//! A partition of weight `w` gains `w` bytes for each unit of this clock, so a change of load
//! touches no partition. The factor is constant within each slot of the day.

use super::Simulation;
use super::queue::Event;
use crate::cluster::load::{Growth, Load};
use crate::units::{Time, TimeOfDay};

#[derive(Clone)]
pub(super) struct LoadClock {
    daily: Vec<f64>,
    growth: Option<Growth>,
    start_time: Time,
    /// The reading at the start of each slot so far.
    slots: Vec<Reading>,
    pub factor: f64,
    pub highest_factor: f64,
    pub integral: f64,
}

/// The clock at one instant.
#[derive(Clone, Copy)]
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

impl LoadClock {
    pub fn new(load: &Load, start_time: TimeOfDay) -> Self {
        let (daily, growth) = (load.daily_factors(), load.growth);
        let mut clock = Self {
            daily,
            growth,
            start_time: start_time.0,
            slots: Vec::new(),
            factor: 0.0,
            highest_factor: 0.0,
            integral: 0.0,
        };
        clock.begin_slot(Time::ZERO);
        clock
    }

    pub fn reading(&self, now: Time) -> Reading {
        Reading { time: now, integral: self.integral, factor: self.factor }
    }

    pub fn advance(&mut self, now: Time) {
        self.integral = self.slots[self.slots.len() - 1].integral_at(now);
    }

    /// The clock's value at a time that has passed.
    pub fn integral_at(&self, time: Time) -> f64 {
        self.slots[self.slots.partition_point(|slot| slot.time <= time) - 1].integral_at(time)
    }

    /// The mean factor over a day, at the growth reached by `now`.
    pub fn mean_factor(&self, now: Time) -> f64 {
        self.daily.iter().sum::<f64>() / self.daily.len() as f64 * self.grown(now)
    }

    fn grown(&self, now: Time) -> f64 {
        self.growth.map_or(1.0, |growth| growth.factor(now))
    }

    fn slot_length(&self) -> Time {
        Time::DAY.divided_by(self.daily.len() as u64)
    }

    fn begin_slot(&mut self, now: Time) {
        let slot = (now + self.start_time).periods(self.slot_length()) % self.daily.len() as u64;
        self.factor = self.daily[slot as usize] * self.grown(now);
        self.highest_factor = self.highest_factor.max(self.factor);
        self.slots.push(self.reading(now));
    }

    fn next_slot(&self, now: Time) -> Time {
        (now + self.start_time).next_tick(Time::ZERO, self.slot_length()) - self.start_time
    }
}

impl Simulation {
    pub(super) fn begin_load_curve(&mut self) {
        if !self.cluster.load.is_constant() {
            self.queue.push(self.load.next_slot(self.now), Event::LoadStep);
            self.watch_ground();
        }
    }

    pub(super) fn step_load_curve(&mut self) {
        self.load.begin_slot(self.now);
        self.queue.push(self.load.next_slot(self.now), Event::LoadStep);
        for broker in self.cluster.broker_indexes() {
            self.capacity_changed(broker);
        }
    }
}
