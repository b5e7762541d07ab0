//! What each broker leads, and the skew: the most on one broker, over the mean of the usable
//! brokers that hold a replica.

use crate::cluster::BrokerIndex;
use crate::engine::maxima::Maxima;
use crate::units::Time;

/// How many partitions, their write weight, and their starting size.
type Led = [f64; 3];

#[derive(Clone, Default)]
pub(crate) struct Leaders {
    brokers: Vec<Leader>,
    /// The brokers whose figures have changed since the skew was measured.
    changed: Vec<BrokerIndex>,
    most: [Maxima; 3],
    totals: Led,
    holders: usize,
    /// By count, and by bytes: at the start, now, and summed over time.
    starting_skew: [f64; 2],
    skew: [f64; 2],
    skew_seconds: [f64; 2],
}

#[derive(Clone, Default)]
struct Leader {
    led: Led,
    is_holder: bool,
    is_changed: bool,
    /// The number of leaders, at each change.
    series: Vec<(Time, u32)>,
}

impl Leaders {
    pub(super) fn new(brokers: usize) -> Self {
        let leader = Leader { is_changed: true, ..Leader::default() };
        Self { brokers: vec![leader; brokers], changed: (0..brokers as BrokerIndex).collect(), ..Self::default() }
    }

    fn touch(&mut self, broker: BrokerIndex) -> &mut Leader {
        let leader = &mut self.brokers[usize::from(broker)];
        if !std::mem::replace(&mut leader.is_changed, true) {
            self.changed.push(broker);
        }
        leader
    }

    pub(in crate::engine) fn count(&mut self, leader: BrokerIndex, sign: f64, weight: f64, size: f64) {
        let more = [sign, sign * weight, sign * size];
        self.touch(leader).led.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        self.totals.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
    }

    /// Has the next measurement ask again whether a broker is usable and holds a replica.
    pub(in crate::engine) fn recheck(&mut self, broker: BrokerIndex) {
        self.touch(broker);
    }

    pub(in crate::engine) fn measure(&mut self, now: Time, is_holder: impl Fn(BrokerIndex) -> bool) {
        if self.changed.is_empty() {
            return;
        }
        for broker in self.changed.drain(..) {
            let (at, holds) = (usize::from(broker), is_holder(broker));
            let leader = &mut self.brokers[at];
            self.holders = self.holders + usize::from(holds) - usize::from(leader.is_holder);
            (leader.is_holder, leader.is_changed) = (holds, false);
            if self.most[0].get(at) != leader.led[0] {
                leader.series.push((now, leader.led[0] as u32));
            }
            self.most.iter_mut().zip(leader.led).for_each(|(most, led)| most.set(at, led));
        }
        // Bytes are those written, or in a cluster with no writes those held.
        let skew = [0, if self.totals[1] > 0.0 { 1 } else { 2 }].map(|measure| {
            let most = self.most[measure].max().map_or(0.0, |(most, _)| most);
            if self.totals[measure] > 0.0 { (most * self.holders as f64 / self.totals[measure]).max(1.0) } else { 1.0 }
        });
        self.starting_skew = if self.skew[0] == 0.0 { skew } else { self.starting_skew };
        self.skew = skew;
    }

    pub(super) fn advance(&mut self, seconds: f64) {
        self.skew_seconds.iter_mut().zip(self.skew).for_each(|(sum, skew)| *sum += skew * seconds);
    }

    pub fn on(&self, broker: BrokerIndex) -> u32 {
        self.led_by(broker)[0] as u32
    }

    pub(in crate::engine) fn led_by(&self, broker: BrokerIndex) -> Led {
        self.brokers[usize::from(broker)].led
    }

    pub fn series(&self, broker: BrokerIndex) -> &[(Time, u32)] {
        &self.brokers[usize::from(broker)].series
    }

    /// By count, and by bytes.
    pub fn skew(&self) -> [f64; 2] {
        self.skew
    }

    /// One of the two at the start, and summed over time.
    pub fn history(&self, measure: usize) -> (f64, f64) {
        (self.starting_skew[measure], self.skew_seconds[measure])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::audit::tests::catches;

    #[test]
    fn a_broker_that_holds_nothing_is_not_in_the_mean() {
        let mut leaders = Leaders::new(3);
        [(0, 1.0), (0, 1.0), (0, 1.0), (1, 9.0)]
            .into_iter()
            .for_each(|(broker, weight)| leaders.count(broker, 1.0, weight, 0.0));
        leaders.measure(Time::ZERO, |broker| broker < 2);
        assert_eq!(leaders.skew(), [1.5, 1.5]);
        leaders.recheck(2);
        leaders.measure(Time::SECOND, |_| true);
        assert_eq!((leaders.skew()[0], leaders.history(0).0, leaders.series(2)), (2.25, 1.5, &[(Time::ZERO, 0)][..]));
    }

    #[test]
    fn the_audit_catches_a_wrong_sum() {
        catches("what is led by", |engine| engine.books.record.leaders.brokers[0].led[1] += 1.0);
        catches("the leader skew", |engine| engine.books.record.leaders.skew[0] += 0.01);
    }
}
