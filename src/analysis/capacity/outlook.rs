//! The load to expect: its peak, its growth, and the disk space that it comes to take.

use super::placement::Placement;
use super::question::Question;
use crate::cluster::Partition;
use crate::cluster::load::{Growth, Load};
use crate::cluster::settings::Retention;
use crate::units::Time;

/// Factors are on the stated write rates.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    pub mean: f64,
    pub peak: Option<f64>,
    pub growth: Option<Growth>,
    pub horizon: Time,
}

/// How one topic's logs are sized: the part of the starting bytes that is left, and the seconds of
/// the stated write rate that have been added.
type Contents = (f64, f64);

impl Outlook {
    pub fn new(load: &Load, question: &Question) -> Self {
        let factors = load.daily_factors();
        let of_curve = load.daily.as_ref().map(|_| factors.iter().copied().fold(0.0, f64::max));
        Self {
            mean: factors.iter().sum::<f64>() / factors.len() as f64,
            peak: question.peak_factor.or(of_curve),
            growth: question.growth.or(load.growth).filter(|growth| growth.percent > 0.0),
            horizon: question.targets.horizon,
        }
    }

    /// The peak if it is known, else the stated load.
    pub fn highest(&self) -> f64 {
        self.peak.unwrap_or(1.0)
    }

    pub fn grown(&self, elapsed: Time) -> f64 {
        self.growth.map_or(1.0, |growth| growth.factor(elapsed))
    }

    /// Growth as a continuous rate, per second.
    fn growth_rate(&self) -> Option<f64> {
        self.growth.map(|growth| libm::log1p(growth.percent / 100.0) / growth.per.seconds())
    }

    /// When the load has grown by `factor`; `None` if it never does.
    pub fn time_to(&self, factor: f64) -> Option<Time> {
        if factor <= 1.0 {
            return Some(Time::ZERO);
        }
        self.growth_rate().map(|rate| Time::from_seconds(libm::log(factor) / rate))
    }

    /// A log that is kept for less than a day can be filled by the peak alone.
    fn factor_on(&self, retention: &Retention) -> f64 {
        if retention.time.is_some_and(|kept| kept < Time::DAY) { self.highest().max(self.mean) } else { self.mean }
    }

    /// Each broker's bytes after `elapsed`, as the starting bytes expire and the load grows.
    pub fn space_after(&self, placement: &Placement, elapsed: Time) -> Vec<f64> {
        let logs = logs(placement, |retention| {
            let kept = retention.time.unwrap_or(Time::NEVER);
            let (from, length) = (elapsed - kept, elapsed.min(kept).seconds());
            let written =
                self.growth_rate().map_or(length, |rate| self.grown(from) * libm::expm1(rate * length) / rate);
            let left = retention.time.map_or(1.0, |kept| 1.0 - length / kept.seconds());
            (left, written.min(1e6 * length) * self.factor_on(retention))
        });
        by_broker(placement, logs)
    }

    pub fn space_at_retention(&self, placement: &Placement, factor: f64) -> Vec<f64> {
        by_broker(placement, self.logs_at_retention(placement, factor))
    }

    /// Each partition's size once `factor` times the load has filled its retention. Logs that are
    /// kept for ever count as at the horizon.
    pub fn logs_at_retention(&self, placement: &Placement, factor: f64) -> impl Iterator<Item = f64> {
        logs(placement, move |retention| {
            let (left, seconds) = match retention.time {
                Some(kept) => (0.0, kept.seconds()),
                None if retention.is_for_ever() => (1.0, self.horizon.seconds()),
                None => (1.0, Time::NEVER.seconds()),
            };
            (left, seconds * factor * self.factor_on(retention))
        })
    }
}

fn logs(placement: &Placement, contents: impl Fn(&Retention) -> Contents) -> impl Iterator<Item = f64> {
    let contents: Vec<Contents> = placement.topics.iter().map(|topic| contents(&topic.retention)).collect();
    placement.cluster.partitions.iter().map(move |partition| {
        let topic = partition.topic as usize;
        log_size(partition, &placement.topics[topic].retention, contents[topic])
    })
}

fn by_broker(placement: &Placement, logs: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut space = vec![0.0; placement.steady.len()];
    for (partition, size) in placement.cluster.partitions.iter().zip(logs) {
        partition.state.replicas.iter().for_each(|&broker| space[usize::from(broker)] += size);
    }
    space
}

/// By the engine's rules: a log with no writes keeps its size, a compacted one does not outgrow
/// it, and one that is limited by bytes may stay up to a segment over.
fn log_size(partition: &Partition, retention: &Retention, (left, seconds): Contents) -> f64 {
    let (size, rate) = (partition.size.as_f64(), partition.write_rate.0);
    if rate == 0.0 {
        return size;
    }
    retention.size_limit(size).into_iter().fold(size * left + rate * seconds, f64::min)
}
