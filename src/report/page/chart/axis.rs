//! Units, and axes with round ticks.

use crate::units::{Bytes, Rate, Time, grouped};

/// An axis has at most this many intervals.
const INTERVALS: f64 = 6.0;

/// What the numbers on an axis are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Count,
    /// A skew: its axis starts at 1.
    Skew,
    /// A part of a whole, shown in percent.
    Share,
    Bytes,
    /// Bytes a second.
    Rate,
    Seconds,
}

#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub unit: Unit,
    pub low: f64,
    pub high: f64,
    step: f64,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        let trimmed = |text: String| text.trim_end_matches('0').trim_end_matches('.').to_owned();
        match self {
            Self::Count if value < 100.0 => trimmed(format!("{value:.2}")),
            Self::Count => grouped(value.round() as usize),
            Self::Skew => format!("{value:.2}"),
            Self::Share if value < 0.00995 => trimmed(format!("{:.2}", 100.0 * value)) + "%",
            Self::Share if value < 0.0995 => trimmed(format!("{:.1}", 100.0 * value)) + "%",
            Self::Share => grouped((100.0 * value).round() as usize) + "%",
            Self::Bytes => Bytes::nearest(value).to_string(),
            Self::Rate => Rate(value).to_string(),
            Self::Seconds => Time::from_seconds(value).to_string(),
        }
    }

    /// The first round step that is no smaller than `least`.
    fn step(self, least: f64) -> f64 {
        const CLOCK: [f64; 13] =
            [10.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 900.0, 1800.0, 3600.0, 7200.0, 21_600.0, 43_200.0];
        let day = Time::DAY.seconds();
        match self {
            Self::Seconds if least > 5.0 => {
                CLOCK.into_iter().find(|&step| step >= least).unwrap_or_else(|| day * round_up((least / day).max(1.0)))
            }
            Self::Count | Self::Bytes | Self::Rate => round_up(least.max(1.0)),
            Self::Skew | Self::Seconds => round_up(least.max(0.01)),
            Self::Share => round_up(least.max(0.0001)),
        }
    }
}

/// The next of 1, 2, 5, 10, 20 and so on.
fn round_up(least: f64) -> f64 {
    let decade = libm::pow(10.0, libm::log10(least).floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * decade).find(|&step| step >= least * 0.999).unwrap_or(10.0 * decade)
}

impl Axis {
    /// An axis that ends at the first tick that `values` do not pass.
    pub fn covering(unit: Unit, values: impl IntoIterator<Item = f64>) -> Self {
        let highest = values.into_iter().filter(|value| value.is_finite()).fold(0.0, f64::max);
        let axis = Self::ending_at(unit, if unit == Unit::Skew { highest.max(1.05) } else { highest });
        Self { high: axis.low + ((axis.high - axis.low) / axis.step - 1e-6).ceil().max(1.0) * axis.step, ..axis }
    }

    pub fn ending_at(unit: Unit, end: f64) -> Self {
        let low = if unit == Unit::Skew { 1.0 } else { 0.0 };
        let high = if end > low { end } else { low + 1.0 };
        Self { unit, low, high, step: unit.step((high - low) / INTERVALS) }
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn part(&self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// The value that lies `part` of the way along.
    pub fn value(&self, part: f64) -> f64 {
        self.low + part * (self.high - self.low)
    }

    /// How far along each tick lies, and its label.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let count = ((self.high - self.low) / self.step + 1e-6) as u32;
        let values = (0..=count).map(|tick| self.low + f64::from(tick) * self.step);
        values.map(|value| (self.part(value), if value == 0.0 { "0".into() } else { self.unit.show(value) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> String {
        axis.ticks().map(|(_, label)| label).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn ticks_are_round_in_their_own_unit() {
        assert_eq!(labels(Axis::ending_at(Unit::Seconds, 6000.0)), "0, 30m, 1h, 1h 30m");
        assert_eq!(labels(Axis::covering(Unit::Rate, [130e6])), "0, 50 MB/s, 100 MB/s, 150 MB/s");
        assert_eq!(labels(Axis::covering(Unit::Skew, [1.25])), "1.00, 1.05, 1.10, 1.15, 1.20, 1.25");
        assert_eq!(labels(Axis::covering(Unit::Count, [2.0, f64::INFINITY])), "0, 1, 2");
    }
}
