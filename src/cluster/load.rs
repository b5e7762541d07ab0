//! How the write load varies: a daily curve and growth, as a factor on every `write_rate`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::{ListOr, Problem};
use crate::units::{Time, TimeOfDay};

/// The built-in curve changes every five minutes.
const WAVE_POINTS: u64 = 288;
const MAX_POINTS: usize = 1440;
const MAX_FACTOR: f64 = 1000.0;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Load {
    /// Factors for equal parts of the day from midnight, or a wave that generates them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daily: Option<ListOr<f64, Wave>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growth: Option<Growth>,
}

/// A cosine with mean 1.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Wave {
    pub peak: f64,
    pub peak_at: TimeOfDay,
}

/// Compound growth.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Growth {
    pub percent: f64,
    pub per: Time,
}

impl Growth {
    /// The factor after `elapsed`. It levels off far above any real load, so that sums stay finite.
    pub fn factor(self, elapsed: Time) -> f64 {
        libm::pow(1.0 + self.percent / 100.0, elapsed.seconds() / self.per.seconds()).min(1e6)
    }
}

impl Load {
    pub fn is_constant(&self) -> bool {
        self.daily.is_none() && self.growth.is_none()
    }

    /// The mean of the daily curve.
    pub fn mean_factor(&self) -> f64 {
        let factors = self.daily_factors();
        factors.iter().sum::<f64>() / factors.len() as f64
    }

    /// The highest point of the daily curve.
    pub fn peak_factor(&self) -> f64 {
        self.daily_factors().into_iter().fold(0.0, f64::max)
    }

    /// The factor that growth has reached after `elapsed`.
    pub fn grown(&self, elapsed: Time) -> f64 {
        self.growth.map_or(1.0, |growth| growth.factor(elapsed))
    }

    /// The seconds of the stated write rates that growth makes of a stretch of time.
    pub fn grown_seconds(&self, from: Time, length: Time) -> f64 {
        let Some(growth) = self.growth.filter(|growth| growth.percent > 0.0) else { return length.seconds() };
        let rate = libm::log1p(growth.percent / 100.0) / growth.per.seconds();
        (growth.factor(from) * libm::expm1(rate * length.seconds()) / rate).min(1e6 * length.seconds())
    }

    /// The factor in each equal part of the day, from midnight. Without a curve, hours of 1.
    pub fn daily_factors(&self) -> Vec<f64> {
        match &self.daily {
            None => vec![1.0; 24],
            Some(ListOr::List(points)) => points.clone(),
            Some(ListOr::Object(wave)) => (0..WAVE_POINTS)
                .map(|point| {
                    let turns = point as f64 / WAVE_POINTS as f64 - wave.peak_at.0.seconds() / Time::DAY.seconds();
                    1.0 + (wave.peak - 1.0) * libm::cos(std::f64::consts::TAU * turns)
                })
                .collect(),
        }
    }

    pub fn check(&self) -> Result<(), Problem> {
        match &self.daily {
            Some(ListOr::List(points)) if !(24..=MAX_POINTS).contains(&points.len()) => {
                let cause = format!("a daily curve has 24 to {MAX_POINTS} points, not {}", points.len());
                return Err(
                    Problem::new(cause, "give one factor for each equal part of the day, from midnight").under("daily")
                );
            }
            Some(ListOr::List(points)) => {
                if let Some(at) = points.iter().position(|factor| !(0.0..=MAX_FACTOR).contains(factor)) {
                    let remedy = format!("give what `write_rate` is multiplied by, from 0 to {MAX_FACTOR}");
                    return Err(Problem::new(format!("{} is not a load factor", points[at]), remedy)
                        .under(format!("daily/{at}")));
                }
            }
            Some(ListOr::Object(wave)) if !(1.0..=2.0).contains(&wave.peak) => {
                let remedy = "give the peak over the mean, from 1 to 2; for a sharper day, list 24 or more factors";
                return Err(Problem::new(format!("a wave cannot peak at {} times its mean", wave.peak), remedy)
                    .under("daily/peak"));
            }
            _ => {}
        }
        match self.growth {
            Some(growth) if growth.percent < 0.0 || growth.per == Time::ZERO => Err(Problem::new(
                "growth needs a percentage of 0 or more, and a period above 0",
                r#"write {"percent": 5, "per": "30d"}"#,
            )
            .under("growth")),
            _ => Ok(()),
        }
    }
}
