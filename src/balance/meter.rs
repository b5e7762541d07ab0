//! Each broker's loads beside its fair shares, and what a departure from them costs.

use std::array;

use crate::cluster::BrokerIndex;

/// A count and two amounts: for replicas, size and write rate; for leaders, bytes led and bytes sent.
pub(super) type Load = [f64; 3];

/// A load within this fraction of its share is even. It is a hair under 2%, so that rounding
/// cannot show a skew above 1.02.
const TOLERANCE: f64 = 0.0199;

/// A load that is out of tolerance is steered to this fraction, so that the last step has something to gain.
const AIM: f64 = 0.015;

/// The least part of its share that [`Goal::Under`] tolerates.
const STANDING_BY: f64 = 0.75;

const COUNT_PRIORITY: f64 = 3.0;
const STEEPNESS: f64 = 20.0;

/// How closely one load is to be evened.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    Ignore,
    /// To within the tolerance.
    Near,
    /// As `Near`, but a broker may stay well under its share, to have room for a hot partition that it would inherit.
    Under,
    /// A count, to its share rounded up or down.
    Exact,
}

#[derive(Clone, Copy, Default)]
struct Gauge {
    load: f64,
    share: f64,
    /// Makes loads comparable: the inverse of the share, or zero for a load that does not matter.
    scale: f64,
    /// How much more this load's penalty counts than another's.
    priority: f64,
    aim: (f64, f64),
    tolerated: (f64, f64),
}

impl Gauge {
    fn new(goal: Goal, is_count: bool, share: f64, mean: f64) -> Self {
        if goal == Goal::Ignore || mean == 0.0 {
            return Self { tolerated: (f64::MIN, f64::MAX), ..Self::default() };
        }
        let band = |width: f64| {
            let width = if goal == Goal::Exact { 0.0 } else { width };
            let (low, high) = (share * (1.0 - width), share * (1.0 + width));
            if is_count {
                (round_up(low).min(round_down(share)), round_down(high).max(round_up(share)))
            } else {
                (low, high)
            }
        };
        // The floor keeps a broker whose share is next to nothing from outweighing all others.
        let scale = 1.0 / share.max(mean / 16.0);
        let priority = if is_count { COUNT_PRIORITY } else { 1.0 };
        let (least, most) = band(TOLERANCE);
        let least = if goal == Goal::Under { STANDING_BY * share } else { least };
        Self { load: 0.0, share, scale, priority, aim: band(AIM), tolerated: (least, most) }
    }

    /// How far `load` is above the aim, or below it if negative, as a fraction of the share.
    fn excess(&self, load: f64) -> f64 {
        // This is the search's innermost step, and `f64::max` would also test for NaN.
        let inside = if load > self.aim.1 { self.aim.1 } else { load };
        (load - if inside < self.aim.0 { self.aim.0 } else { inside }) * self.scale
    }

    /// The linear term makes the last step into the band worth taking; the square makes the worst
    /// broker matter most.
    fn penalty(&self, change: f64) -> f64 {
        let excess = self.excess(self.load + change).abs();
        excess * (self.priority + STEEPNESS * excess)
    }

    fn is_even(&self) -> bool {
        (self.tolerated.0..=self.tolerated.1).contains(&self.load)
    }
}

/// Shares come from bisection, so a whole number can be off in its last digits.
const NOISE: f64 = 1e-6;

pub(super) fn round_up(share: f64) -> f64 {
    // `ceil` is a call on x86-64, and this is asked for each offer.
    let whole = (share - NOISE) as i64 as f64;
    whole + f64::from(whole < share - NOISE)
}

fn round_down(share: f64) -> f64 {
    (share + NOISE).floor()
}

#[derive(Clone)]
pub(super) struct Meter(Vec<[Gauge; 3]>);

impl Meter {
    /// A meter with no load yet. Only `members` are judged.
    pub fn new(goals: [Goal; 3], shares: [&[f64]; 3], members: &[BrokerIndex]) -> Self {
        let means = shares.map(|shares| shares.iter().sum::<f64>() / members.len() as f64);
        let mut rows = vec![[Gauge::new(Goal::Ignore, false, 0.0, 0.0); 3]; shares[0].len()];
        for broker in members.iter().copied().map(usize::from) {
            rows[broker] = array::from_fn(|at| Gauge::new(goals[at], at == 0, shares[at][broker], means[at]));
        }
        Self(rows)
    }

    fn row(&self, broker: BrokerIndex) -> &[Gauge; 3] {
        &self.0[usize::from(broker)]
    }

    pub fn add(&mut self, broker: BrokerIndex, load: Load) {
        for (gauge, amount) in self.0[usize::from(broker)].iter_mut().zip(load) {
            gauge.load += amount;
        }
    }

    /// The broker's count, and the least and most that it should be.
    pub fn count(&self, broker: BrokerIndex) -> (f64, (f64, f64)) {
        let gauge = &self.row(broker)[0];
        (gauge.load, gauge.aim)
    }

    /// What the broker's distance from its aims would cost after `change`.
    pub fn penalty(&self, broker: BrokerIndex, change: Load) -> f64 {
        let [count, first, second] = self.row(broker);
        count.penalty(change[0]) + first.penalty(change[1]) + second.penalty(change[2])
    }

    /// The part of [`Meter::penalty`] that is for the count.
    pub fn count_penalty(&self, broker: BrokerIndex, change: f64) -> f64 {
        self.row(broker)[0].penalty(change)
    }

    /// The broker's penalty, or zero if all its loads are within tolerance.
    pub fn unevenness(&self, broker: BrokerIndex) -> f64 {
        if self.row(broker).iter().all(Gauge::is_even) { 0.0 } else { self.penalty(broker, [0.0; 3]) }
    }

    /// Whether `change` takes none of the broker's loads out of tolerance, or further out.
    pub fn allows(&self, broker: BrokerIndex, change: Load) -> bool {
        self.row(broker).iter().zip(change).all(|(&Gauge { load, tolerated: (least, most), .. }, change)| {
            (change <= 0.0 || load + change <= most) && (change >= 0.0 || load + change >= least)
        })
    }

    pub fn total_unevenness(&self) -> f64 {
        (0..self.0.len() as BrokerIndex).map(|broker| self.unevenness(broker)).sum()
    }

    /// How far each load is above its aim, or below it if negative, as a fraction of the share.
    pub fn excess(&self, broker: BrokerIndex) -> Load {
        self.row(broker).each_ref().map(|gauge| gauge.excess(gauge.load))
    }

    /// How far the broker departs from its shares in the same way as `excess`.
    pub fn likeness(&self, broker: BrokerIndex, excess: Load) -> f64 {
        self.row(broker)
            .iter()
            .zip(excess)
            .map(|(gauge, excess)| (gauge.load - gauge.share) * gauge.scale * excess)
            .sum()
    }

    /// How much `change` in one of its loads would add to what the broker has above its share.
    /// `None` for a load that does not matter.
    pub fn added_surplus(&self, broker: BrokerIndex, at: usize, change: f64) -> Option<f64> {
        let Gauge { load, share, scale, .. } = self.row(broker)[at];
        (scale > 0.0).then(|| (load + change - share).max(0.0) - (load - share).max(0.0))
    }

    /// How much `change` would add to the broker's squared distance from its shares.
    pub fn strain(&self, broker: BrokerIndex, change: Load) -> f64 {
        let one = |(gauge, change): (&Gauge, f64)| {
            (2.0 * (gauge.load - gauge.share) + change) * change * gauge.scale * gauge.scale
        };
        self.row(broker).iter().zip(change).map(one).sum()
    }
}

pub(super) fn negated(load: Load) -> Load {
    load.map(|amount| -amount)
}
