//! Throttles as `kafka-reassign-partitions` sets and clears them.
//!
//! A throttle is a rate on a broker and a list of replicas on a topic. Brokers never remove either.

use std::collections::{BTreeMap, BTreeSet};

use super::queue::Event;
use super::record::Health;
use super::{Resource, Simulation};
use crate::cluster::config::{FOLLOWER_RATE, LEADER_RATE, LOG_DIR_RATE};
use crate::cluster::throttled_replicas::ThrottledReplicas;
use crate::cluster::{BrokerIndex, Brokers, PartitionIndex};
use crate::scenario::{Headroom, Throttle};
use crate::units::{Rate, Time, TimeOfDay};

/// A topic's leader list and follower list.
pub(super) type Lists = [ThrottledReplicas; 2];

/// A partition, and the replicas that a plan wants it on.
pub(super) type Target = (PartitionIndex, Brokers);

impl Simulation {
    pub(super) fn moves_in_progress(&self) -> impl Iterator<Item = Target> + use<'_> {
        self.record
            .partitions_with(Health::MOVING)
            .into_iter()
            .map(|index| (index, self.cluster.partition(index).state.target()))
    }

    /// Adds moves to their topics' lists, and gives the brokers concerned. Every source goes on
    /// the leader list, even of a partition that gains no replica, and each destination on the
    /// follower list (`ReassignPartitionsCommand.calculateLeaderThrottles`).
    pub(super) fn list_moves(
        &self,
        moves: impl Iterator<Item = Target>,
        lists: &mut BTreeMap<u32, Lists>,
    ) -> BTreeSet<BrokerIndex> {
        let mut brokers = BTreeSet::new();
        for (index, target) in moves {
            let partition = self.cluster.partition(index);
            let sources = partition.state.original();
            let destinations: Brokers = target.into_iter().filter(|broker| !sources.contains(broker)).collect();
            brokers.extend(sources.iter().chain(&destinations));
            if !destinations.is_empty() || self.cluster.rules.tool_throttles_unmoved {
                for (list, members) in lists.entry(partition.topic).or_default().iter_mut().zip([sources, destinations])
                {
                    members
                        .into_iter()
                        .for_each(|broker| list.insert(partition.number, self.cluster.broker(broker).id));
                }
            }
        }
        brokers
    }

    pub(super) fn lists_of(&self, topic: u32) -> Lists {
        let settings = &self.topics[topic as usize].settings;
        [settings.leader_throttled.clone(), settings.follower_throttled.clone()]
    }

    pub(super) fn set_lists(&mut self, topic: u32, [leader, follower]: Lists) {
        let settings = &mut self.topics[topic as usize].settings;
        let differing = settings
            .leader_throttled
            .differing_partitions(&leader)
            .zip(settings.follower_throttled.differing_partitions(&follower));
        (settings.leader_throttled, settings.follower_throttled) = (leader, follower);
        let topic = &self.cluster.topics[topic as usize];
        let affected = match differing {
            Some((one, other)) => {
                one.union(&other).filter_map(|&number| self.cluster.partition_in(topic, number)).collect()
            }
            None => topic.partitions.clone(),
        };
        self.for_each_of(&affected, Self::refresh);
    }

    /// Sets or deletes one of a broker's three rates.
    pub(super) fn set_rate(&mut self, broker: BrokerIndex, key: &str, rate: Option<Rate>) {
        let config = &mut self.cluster.brokers[usize::from(broker)].config;
        let rate = rate.map(|rate| rate.0.round() as i64);
        match rate {
            _ if config.number(key) == rate => return,
            Some(rate) => config.set(key, rate),
            None => config.remove(key),
        }
        self.broker_mut(broker).settings = self.cluster.broker_settings(self.cluster.broker(broker));
        self.capacity_changed(broker);
    }

    /// Puts `throttle` on `brokers`. One that varies goes on being adjusted until it is replaced.
    pub(super) fn apply_throttle(&mut self, throttle: &Throttle, brokers: BTreeSet<BrokerIndex>) {
        let control = &mut self.steps.throttle;
        if control.throttle.as_ref() != Some(throttle) {
            self.queue.cancel(control.timer.take());
            *control = ThrottleControl { throttle: Some(throttle.clone()), ..ThrottleControl::default() };
        }
        let is_new =
            |broker: &BrokerIndex| !matches!(throttle, Throttle::Headroom(_)) || !control.brokers.contains(broker);
        let new: Vec<BrokerIndex> = brokers.into_iter().filter(is_new).collect();
        control.brokers.extend(&new);
        self.set_rates(&new, true);
    }

    pub(super) fn adjust_throttle(&mut self) {
        self.steps.throttle.timer = None;
        if self.record.count(Health::MOVING) > 0 {
            self.set_rates(&Vec::from_iter(self.steps.throttle.brokers.iter().copied()), false);
        }
    }

    fn set_rates(&mut self, brokers: &[BrokerIndex], first: bool) {
        let Some(throttle) = self.steps.throttle.throttle.clone() else { return };
        let (rate, holds_for) = match &throttle {
            Throttle::Fixed(rate) => (*rate, None),
            Throttle::Schedule(schedule) => {
                let (rate, holds_for) =
                    Throttle::scheduled(schedule, TimeOfDay((self.start_time.0 + self.now).modulo(Time::DAY)));
                (rate, Some(holds_for))
            }
            Throttle::Headroom(headroom) => (headroom.min_rate, Some(headroom.every)),
        };
        for &broker in brokers {
            for (key, direction) in [(LEADER_RATE, Resource::NetworkOut), (FOLLOWER_RATE, Resource::NetworkIn)] {
                let rate = match &throttle {
                    Throttle::Headroom(headroom) => self.rate_from_headroom(headroom, broker, key, direction, first),
                    _ => rate,
                };
                self.set_rate(broker, key, Some(rate));
            }
        }
        if let Some(holds_for) = holds_for.filter(|_| self.steps.throttle.timer.is_none()) {
            self.steps.throttle.timer = Some(self.queue.push(self.now + holds_for, Event::AdjustThrottle));
            self.watch_ground();
        }
    }

    /// The tool sees only the network's total, and takes the last throttle to have been fully used.
    /// It skips changes of under a tenth.
    fn rate_from_headroom(
        &self,
        headroom: &Headroom,
        broker: BrokerIndex,
        key: &str,
        direction: Resource,
        first: bool,
    ) -> Rate {
        let previous =
            self.cluster.broker(broker).config.number(key).filter(|_| !first).map_or(0.0, |rate| rate as f64);
        let other_traffic = (self.in_use(direction, broker) - previous).max(0.0);
        let rate = ((self.cluster.broker(broker).network().0 - other_traffic) * headroom.percent / 100.0)
            .max(headroom.min_rate.0);
        Rate(if (rate - previous).abs() < previous / 10.0 { previous } else { rate })
    }

    /// Deletes all three rates on every broker, and both lists on `topics`.
    pub(super) fn clear_throttles(&mut self, topics: &BTreeSet<u32>) {
        self.queue.cancel(std::mem::take(&mut self.steps.throttle).timer);
        for broker in self.cluster.broker_indexes() {
            for key in [LEADER_RATE, FOLLOWER_RATE, LOG_DIR_RATE] {
                self.set_rate(broker, key, None);
            }
        }
        for &topic in topics {
            self.set_lists(topic, Lists::default());
        }
    }
}

/// The throttle that was set last, and the brokers that it has been set on.
#[derive(Clone, Default)]
pub(super) struct ThrottleControl {
    throttle: Option<Throttle>,
    brokers: BTreeSet<BrokerIndex>,
    timer: Option<super::queue::Ticket>,
}
