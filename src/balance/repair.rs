//! Moves that mend a fault in one partition or topic, whatever they do to the brokers' loads.

use std::cmp::Reverse;

use super::layout::Layout;
use super::meter::negated;
use super::storage::Storage;
use crate::cluster::{BrokerIndex, PartitionIndex};

impl Layout<'_> {
    /// The partitions that may move and could span more racks.
    pub fn rack_violations(&self) -> impl Iterator<Item = PartitionIndex> {
        self.cluster.partition_indexes().filter(|&partition| {
            self.slot(partition).free
                && self.doubled(partition).next().is_some()
                && self.unused_racks(partition).next().is_some()
        })
    }
}

impl Storage<'_, '_> {
    /// Moves replicas that share a rack to racks that their partition lacks.
    pub fn repair_racks(&mut self) {
        let mut violations: Vec<_> = self.layout.rack_violations().collect();
        // A budget mends the most partitions if it goes to the smallest.
        if self.layout.has_budget() {
            violations.sort_by_key(|&partition| self.layout.slot(partition).size);
        } else {
            self.goals.sort(self.layout, &mut violations);
        }
        for partition in violations {
            while let Some((from, to)) = self.rack_repair(partition) {
                self.shift(partition, from, to);
            }
        }
    }

    fn rack_repair(&self, partition: PartitionIndex) -> Option<(BrokerIndex, BrokerIndex)> {
        let layout = &self.layout;
        let sharing = |broker| Reverse(layout.in_rack(partition, layout.site(broker).rack));
        let relief = |broker| self.meter.strain(broker, negated(self.load(partition)));
        let from = layout
            .doubled(partition)
            .min_by(|&a, &b| sharing(a).cmp(&sharing(b)).then(relief(a).total_cmp(&relief(b))))?;
        let to = self.best_receiver(partition, layout.unused_racks(partition))?;
        layout.affords(layout.copies(partition, from, to)).then_some((from, to))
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
