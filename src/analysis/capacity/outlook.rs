//! The load to expect: its peak, its growth, and the disk space that it comes to take.

use std::rc::Rc;

use super::placement::{Held, Placement};
use super::question::Question;
use crate::cluster::load::{Growth, Load};
use crate::cluster::settings::Retention;
use crate::cluster::space::Contents;
use crate::cluster::{Cluster, Partition};
use crate::finding::{Code, Finding, Severity};
use crate::units::{Rate, Time, listed};

/// A topic whose logs imply up to this many times its stated write rate is taken at its word.
const TOLERATED_EXCESS: f64 = 1.25;

/// Factors are on the stated write rates.
#[derive(Clone)]
pub(super) struct Outlook {
    pub mean: f64,
    pub peak: Option<f64>,
    pub growth: Option<Growth>,
    pub horizon: Time,
    /// The most that 0, 1, 2 and so on successive parts of the daily curve add up to. `None` if a
    /// peak factor stands in for the curve.
    busiest_parts: Option<Rc<[f64]>>,
}

impl Outlook {
    pub fn new(load: &Load, question: &Question) -> Self {
        let factors = load.daily_factors();
        let of_curve = load.daily.as_ref().map(|_| factors.iter().copied().fold(0.0, f64::max));
        Self {
            mean: load.mean_factor(),
            peak: question.peak_factor.or(of_curve),
            growth: question.growth.or(load.growth).filter(|growth| growth.percent > 0.0),
            horizon: question.targets.horizon,
            busiest_parts: question.peak_factor.is_none().then(|| busiest_parts(&factors)),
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

    /// The mean factor over the busiest retention period, since a log holds the most that is written
    /// in any one. With only a peak factor, a whole day's bytes may come at the peak.
    pub fn factor_on(&self, retention: &Retention) -> f64 {
        let Some(kept) = retention.time else { return self.mean };
        let days = kept.seconds() / Time::DAY.seconds();
        let in_last_day = match &self.busiest_parts {
            None => (days.fract() * self.highest().max(self.mean)).min(self.mean),
            Some(sums) => {
                let count = (sums.len() - 1) as f64;
                let parts = days.fract() * count;
                let (less, more) = (sums[parts.floor() as usize], sums[parts.ceil() as usize]);
                (less + (more - less) * parts.fract()) / count
            }
        };
        (days.floor() * self.mean + in_last_day) / days
    }

    /// `cluster` with the write rates that its logs imply, if those are well above the stated ones,
    /// as when rates are measured in a quiet hour. A log's oldest segment may be past its retention.
    pub fn as_logs_imply(&self, cluster: &Cluster) -> Option<(Cluster, Finding)> {
        let (mut busier, mut names, mut sums) = (None, Vec::new(), [0.0; 2]);
        for topic in &cluster.topics {
            let retention = cluster.topic_settings(topic).retention;
            let Some(seconds) = retention.time.map(|kept| kept.seconds() * self.factor_on(&retention)) else {
                continue;
            };
            let implied = |one: &Partition| (one.size.as_f64() - retention.segment.as_f64()).max(0.0) / seconds;
            let partitions = || topic.partitions.iter().map(|&at| cluster.partition(at));
            let stated: f64 = partitions().map(|one| one.write_rate.0).sum();
            if stated * seconds > 0.0 && partitions().map(implied).sum::<f64>() > TOLERATED_EXCESS * stated {
                for &at in &topic.partitions {
                    let one = &mut busier.get_or_insert_with(|| cluster.clone()).partitions[at as usize];
                    one.write_rate.0 = one.write_rate.0.max(implied(one));
                    sums[1] += one.write_rate.0;
                }
                sums[0] += stated;
                names.push(&topic.name);
            }
        }
        let [stated, implied] = sums.map(Rate);
        let message = format!(
            "The logs of {} hold what {implied} would write, not the stated {stated}, so the targets count the larger.",
            listed(names)
        );
        Some((busier?, Finding::new(Code::RatesUnderstated, Severity::Info, message)))
    }

    /// Each broker's bytes after `elapsed`, as the starting bytes expire and the load grows.
    pub fn space_after(&self, placement: &Placement, elapsed: Time) -> Vec<Held> {
        placement.held(logs(placement, |retention| {
            let kept = retention.time.unwrap_or(Time::NEVER);
            let length = elapsed.min(kept);
            let written = Load { daily: None, growth: self.growth }.grown_seconds(elapsed - kept, length);
            let periods = |seconds: f64| retention.time.map_or(0.0, |kept| seconds / kept.seconds());
            Contents {
                left: 1.0 - periods(length.seconds()),
                seconds: written * self.factor_on(retention),
                sizes: periods(written),
            }
        }))
    }

    pub fn space_at_retention(&self, placement: &Placement, factor: f64) -> Vec<Held> {
        placement.held(self.logs_at_retention(placement, factor))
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
            Contents { left, seconds: seconds * factor * self.factor_on(retention), sizes: (1.0 - left) * factor }
        })
    }
}

fn busiest_parts(factors: &[f64]) -> Rc<[f64]> {
    let mut sums = vec![0.0; factors.len()];
    let longer = (0..factors.len()).map(|length| {
        sums.iter_mut().zip(factors.iter().cycle().skip(length)).for_each(|(sum, factor)| *sum += factor);
        sums.iter().copied().fold(0.0, f64::max)
    });
    std::iter::once(0.0).chain(longer).collect()
}

fn logs(placement: &Placement, contents: impl Fn(&Retention) -> Contents) -> impl Iterator<Item = f64> {
    let contents: Vec<Contents> = placement.topics.iter().map(|topic| contents(&topic.retention)).collect();
    placement.cluster.partitions.iter().map(move |partition| {
        let topic = partition.topic as usize;
        placement.topics[topic].retention.size_with(partition, contents[topic])
    })
}
