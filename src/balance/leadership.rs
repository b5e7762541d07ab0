//! The load that preferred leaders put on brokers, kept up to date as leadership is handed over.

use super::layout::{Layout, Role};
use super::measure::{leader_bytes, network_weights};
use super::meter::{Goal, Load, Meter, negated, round_up};
use super::shares::{Vessel, pour};
use super::tally::Tally;
use crate::cluster::{BrokerIndex, PartitionIndex};

/// What a policy wants of the preferred leaders.
#[derive(Clone, Copy)]
pub(super) struct LeaderGoals {
    /// For count, bytes led and bytes sent.
    pub loads: [Goal; 3],
    /// How many of one topic's partitions a broker may lead above its share, rounded up.
    pub topic_slack: u32,
    /// Reorder only the lists that the plan changes anyway.
    pub only_changed: bool,
}

pub(super) struct Leadership<'a> {
    pub layout: &'a Layout<'a>,
    pub meter: Meter,
    /// Each partition's preferred leader.
    pub leaders: Vec<BrokerIndex>,
    /// The partitions whose leader may change.
    pub open: Vec<PartitionIndex>,
    loads: Vec<Load>,
    tally: Tally,
    /// The fraction of all leaders that falls to each broker.
    fractions: Vec<f64>,
    topic_slack: u32,
}

impl<'a> Leadership<'a> {
    pub fn new(layout: &'a Layout<'a>, goals: LeaderGoals) -> Self {
        let cluster = layout.cluster;
        let bytes = leader_bytes(cluster);
        let loads: Vec<Load> = (cluster.partitions.iter().zip(&layout.slots))
            .map(|(partition, slot)| {
                let readers = slot.factor as f64 - 1.0 + f64::from(cluster.topics[slot.topic as usize].consumer_groups);
                [1.0, bytes(partition), slot.write_rate * readers]
            })
            .collect();
        let is_open = |&partition: &PartitionIndex| {
            let slot = layout.slot(partition);
            slot.free && !(goals.only_changed && slot.replicas == slot.origin)
        };
        let open: Vec<PartitionIndex> = cluster.partition_indexes().filter(is_open).collect();
        let [counts, led, sent] = [0, 1, 2].map(|at| shares(layout, &open, |partition| loads[partition][at]));
        let mut meter = Meter::new(goals.loads, [&counts, &led, &sent], &layout.members);
        let mut tally = Tally::new(cluster.topics.len());
        for (slot, load) in layout.slots.iter().zip(&loads) {
            meter.add(slot.replicas[0], *load);
            tally.change(slot.topic, slot.replicas[0], 1);
        }
        let total = counts.iter().sum::<f64>().max(1.0);
        Self {
            layout,
            meter,
            leaders: layout.slots.iter().map(|slot| slot.replicas[0]).collect(),
            open,
            loads,
            tally,
            fractions: counts.iter().map(|count| count / total).collect(),
            topic_slack: goals.topic_slack,
        }
    }

    pub fn leader(&self, partition: PartitionIndex) -> BrokerIndex {
        self.leaders[partition as usize]
    }

    pub fn load(&self, partition: PartitionIndex) -> Load {
        self.loads[partition as usize]
    }

    pub fn hand_over(&mut self, partition: PartitionIndex, to: BrokerIndex) {
        let from = std::mem::replace(&mut self.leaders[partition as usize], to);
        let (topic, load) = (self.layout.slot(partition).topic, self.load(partition));
        self.meter.add(from, negated(load));
        self.meter.add(to, load);
        self.tally.change(topic, from, -1);
        self.tally.change(topic, to, 1);
    }

    /// How many more of the topic's partitions the broker may lead. Negative if it leads too many.
    pub fn topic_room(&self, topic: u32, broker: BrokerIndex) -> i64 {
        let partitions = self.layout.cluster.topics[topic as usize].partitions.len() as f64;
        let limit = round_up(partitions * self.fractions[usize::from(broker)]) as u32 + self.topic_slack;
        i64::from(limit) - i64::from(self.tally.get(topic, broker))
    }
}

/// Each broker's fair share of a load, given that it can lead only what it holds.
fn shares(layout: &Layout, open: &[PartitionIndex], load: impl Fn(usize) -> f64) -> Vec<f64> {
    let vessel = |weight| Vessel { weight, base: 0.0, least: 0.0, most: 0.0 };
    let mut vessels: Vec<Vessel> = network_weights(layout.cluster).into_iter().map(vessel).collect();
    let mut open = open.iter().peekable();
    let mut total = 0.0;
    for (partition, slot) in layout.slots.iter().enumerate() {
        if open.next_if(|&&next| next as usize == partition).is_some() {
            total += load(partition);
            slot.replicas.iter().for_each(|&broker| vessels[usize::from(broker)].most += load(partition));
        } else if layout.site(slot.replicas[0]).role == Role::Member {
            vessels[usize::from(slot.replicas[0])].base += load(partition);
        }
    }
    pour(total, &vessels).iter().zip(&vessels).map(|(part, vessel)| vessel.base + part).collect()
}

impl Layout<'_> {
    /// Moves each partition's leader to the front of its list.
    pub fn prefer(&mut self, leaders: &[BrokerIndex]) {
        for (slot, leader) in self.slots.iter_mut().zip(leaders) {
            let at = slot.replicas.iter().position(|broker| broker == leader).expect("a leader is a replica");
            slot.replicas[..=at].rotate_right(1);
        }
    }
}
