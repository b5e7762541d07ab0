//! Moves that mend a fault in one partition or topic, whatever they do to the brokers' loads.

use std::cmp::Reverse;

use super::meter::negated;
use super::storage::Storage;
use crate::cluster::{BrokerIndex, Brokers, PartitionIndex};

impl Storage<'_, '_> {
    /// Moves replicas from the racks that have the most of their partition to those with the fewest.
    pub fn repair_racks(&mut self) {
        let mut violations: Vec<_> = self.layout.rack_violations().collect();
        // A budget mends the most partitions if it goes to the smallest.
        if self.layout.has_budget() {
            violations.sort_by_key(|&partition| self.layout.slot(partition).size);
        } else {
            violations.sort_by_key(|&partition| self.goals.order(self.layout, partition));
        }
        for partition in violations {
            while let Some((from, to)) = self.rack_repair(partition) {
                self.shift(partition, from, to);
            }
        }
    }

    /// A move that evens the partition's split over racks, if space and the budget allow one.
    pub fn rack_repair(&self, partition: PartitionIndex) -> Option<(BrokerIndex, BrokerIndex)> {
        let layout = &self.layout;
        let fewest = layout.thinner_racks(partition).map(|rack| layout.in_rack(partition, rack)).min()?;
        let thinnest = layout.thinner_racks(partition).filter(|&rack| layout.in_rack(partition, rack) == fewest);
        let to = self.best_receiver(partition, thinnest);
        let to = to.or_else(|| self.best_receiver(partition, layout.thinner_racks(partition)))?;
        let from = self.most_dispensable(partition, layout.most_crowded(partition));
        layout.affords(layout.copies(partition, from, to)).then_some((from, to))
    }

    /// The replica to give up: one that lags, then one that shares its rack, then the busiest broker's.
    pub fn most_dispensable(&self, partition: PartitionIndex, among: Brokers) -> BrokerIndex {
        let layout = &self.layout;
        let rank = |broker| {
            Reverse((layout.ailments.of(partition, broker), layout.in_rack(partition, layout.site(broker).rack)))
        };
        let relief = |broker| self.meter.strain(broker, negated(self.load(partition)));
        // Reversed, so that a tie spares the preferred leader.
        let replicas = among.into_iter().rev();
        replicas
            .min_by(|&a, &b| rank(a).cmp(&rank(b)).then(relief(a).total_cmp(&relief(b))))
            .expect("there is one to spare")
    }

    /// Moves a topic's smallest replicas off each broker that holds more than its limit of them.
    pub fn spread_topics(&mut self) {
        for (topic, _) in self.crowding().collect::<Vec<_>>() {
            let mut partitions = self.layout.cluster.topics[topic as usize].partitions.clone();
            partitions.retain(|&partition| self.layout.slot(partition).free);
            partitions.sort_by_key(|&partition| self.layout.slot(partition).size);
            for partition in partitions {
                let mut replicas = self.layout.slot(partition).replicas.clone();
                replicas.sort_unstable();
                for from in replicas {
                    if let Some(to) = self.topic_repair(partition, from) {
                        self.shift(partition, from, to);
                    }
                }
            }
        }
    }

    fn topic_repair(&self, partition: PartitionIndex, from: BrokerIndex) -> Option<BrokerIndex> {
        let (layout, topic) = (&self.layout, self.layout.slot(partition).topic);
        if self.topic_room(topic, from) >= 0 {
            return None;
        }
        let racks =
            (0..layout.racks.len()).filter(|&rack| layout.keeps_spread(partition, layout.site(from).rack, rack));
        let to = self.best_receiver(partition, racks)?;
        (self.topic_room(topic, to) > 0 && layout.affords(layout.copies(partition, from, to))).then_some(to)
    }
}
