//! Evens leader counts by chains of handovers.
//!
//! A broker can hand a partition only to one of its followers, and those may all be full. A chain
//! passes the surplus on until it reaches a broker with room, as an augmenting path does in a
//! matching. If no chain exists, no reordering can relieve the broker.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::leadership::Leadership;
use crate::cluster::{BrokerIndex, PartitionIndex};

/// A partition, and the broker that is to lead it.
type Handover = (PartitionIndex, BrokerIndex);

impl Leadership<'_> {
    /// Brings each broker's number of leaders into its band, as far as `partitions` allow.
    pub fn level_counts(&mut self, partitions: &[PartitionIndex]) {
        for spare_topics in [true, false] {
            let allowed = |this: &Self, (partition, to): Handover| {
                !spare_topics || this.topic_room(this.layout.slot(partition).topic, to) > 0
            };
            let above = |bound: fn((f64, f64)) -> f64| {
                move |this: &Self, broker| {
                    let (count, band) = this.meter.count(broker);
                    (count - bound(band)) as i64
                }
            };
            let (floor, ceiling) = (above(|band| band.0), above(|band| band.1));
            // A handover that cures two brokers at once comes first.
            self.level(partitions, ceiling, floor, allowed);
            self.level(partitions, ceiling, ceiling, allowed);
            self.level(partitions, floor, floor, allowed);
        }
    }

    /// Relieves each broker that leads more than its limit of a topic.
    pub fn spread_topics(&mut self) {
        for (topic, _) in self.crowding().collect::<Vec<_>>() {
            let all = &self.layout.cluster.topics[topic as usize].partitions;
            let open: Vec<_> =
                all.iter().copied().filter(|partition| self.open.binary_search(partition).is_ok()).collect();
            let surplus = |this: &Self, broker| -this.topic_room(topic, broker);
            self.level(&open, surplus, surplus, |_, _| true);
        }
    }

    /// Passes leaders from brokers whose `surplus` is positive to brokers whose `fill` is negative.
    fn level(
        &mut self,
        partitions: &[PartitionIndex],
        surplus: impl Fn(&Self, BrokerIndex) -> i64,
        fill: impl Fn(&Self, BrokerIndex) -> i64,
        allowed: impl Fn(&Self, Handover) -> bool,
    ) {
        let members = &self.layout.members;
        if !members.iter().any(|&broker| surplus(self, broker) > 0)
            || !members.iter().any(|&broker| fill(self, broker) < 0)
        {
            return;
        }
        let mut led: BTreeMap<BrokerIndex, Vec<PartitionIndex>> = BTreeMap::new();
        for &partition in partitions {
            let from = self.leader(partition);
            if surplus(self, from) > 0 {
                let strain = |to| self.meter.strain(to, self.load(partition));
                let followers = self.layout.slot(partition).replicas.iter().copied();
                let takers = followers.filter(|&to| to != from && fill(self, to) < 0 && allowed(self, (partition, to)));
                if let Some(to) = takers.min_by(|&a, &b| strain(a).total_cmp(&strain(b))) {
                    self.hand_over(partition, to);
                }
            }
            led.entry(self.leader(partition)).or_default().push(partition);
        }
        let mut dead_ends = BTreeSet::new();
        for start in Vec::from_iter(led.keys().copied()) {
            while surplus(self, start) > 0 && !dead_ends.contains(&start) {
                let has_room = |broker| fill(self, broker) < 0;
                for (partition, to) in self.chain(start, &led, &mut dead_ends, has_room, |step| allowed(self, step)) {
                    led.entry(self.leader(partition)).or_default().retain(|&other| other != partition);
                    led.entry(to).or_default().push(partition);
                    self.hand_over(partition, to);
                }
            }
        }
    }

    /// The shortest chain from `start` to a broker with room. If there is none, the chain is empty
    /// and every broker on the way joins `dead_ends`.
    fn chain(
        &self,
        start: BrokerIndex,
        led: &BTreeMap<BrokerIndex, Vec<PartitionIndex>>,
        dead_ends: &mut BTreeSet<BrokerIndex>,
        has_room: impl Fn(BrokerIndex) -> bool,
        allowed: impl Fn(Handover) -> bool,
    ) -> Vec<Handover> {
        let mut reached_by: BTreeMap<BrokerIndex, PartitionIndex> = BTreeMap::new();
        let mut queue = VecDeque::from([start]);
        while let Some(from) = queue.pop_front() {
            for &partition in led.get(&from).into_iter().flatten() {
                for &to in &self.layout.slot(partition).replicas {
                    if to == start
                        || reached_by.contains_key(&to)
                        || dead_ends.contains(&to)
                        || !allowed((partition, to))
                    {
                        continue;
                    }
                    reached_by.insert(to, partition);
                    if has_room(to) {
                        let before = |&(partition, _): &Handover| {
                            let leader = self.leader(partition);
                            Some((*reached_by.get(&leader)?, leader))
                        };
                        return std::iter::successors(Some((partition, to)), before).collect();
                    }
                    queue.push_back(to);
                }
            }
        }
        dead_ends.extend(reached_by.into_keys().chain([start]));
        Vec::new()
    }
}
