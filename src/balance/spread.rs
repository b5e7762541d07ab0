//! How a partition's replicas are split over racks.
//!
//! The split is even when no rack has two more than another that could take one, which is how Kafka
//! places a new partition (KIP-36).

use smallvec::SmallVec;

use super::layout::Layout;
use crate::cluster::{BrokerIndex, Brokers, PartitionIndex};

impl Layout<'_> {
    /// How many of a partition's replicas are in `rack`.
    pub fn in_rack(&self, partition: PartitionIndex, rack: usize) -> usize {
        self.slot(partition).replicas.iter().filter(|&&broker| self.site(broker).rack == rack).count()
    }

    /// The number of racks that these brokers are in.
    pub fn racks_of(&self, brokers: &[BrokerIndex]) -> usize {
        let rack = |at: usize| self.site(brokers[at]).rack;
        (0..brokers.len()).filter(|&at| (0..at).all(|earlier| rack(earlier) != rack(at))).count()
    }

    /// The racks that have members and no replica of the partition.
    pub fn unused_racks(&self, partition: PartitionIndex) -> impl Iterator<Item = usize> {
        (0..self.racks.len()).filter(move |&rack| !self.racks[rack].is_empty() && self.in_rack(partition, rack) == 0)
    }

    /// Whether a replica can go from a broker in one rack to a broker in another and leave the
    /// partition spread at least as evenly.
    pub fn keeps_spread(&self, partition: PartitionIndex, from_rack: usize, to_rack: usize) -> bool {
        from_rack == to_rack || self.in_rack(partition, to_rack) < self.in_rack(partition, from_rack)
    }

    /// The most replicas of the partition that one rack has.
    fn depth(&self, partition: PartitionIndex) -> usize {
        let replicas = self.slot(partition).replicas.iter();
        replicas.map(|&broker| self.in_rack(partition, self.site(broker).rack)).max().unwrap_or(0)
    }

    /// The partition's replicas in the racks that have the most.
    pub fn most_crowded(&self, partition: PartitionIndex) -> Brokers {
        let (replicas, depth) = (self.slot(partition).replicas.iter().copied(), self.depth(partition));
        replicas.filter(|&broker| self.in_rack(partition, self.site(broker).rack) == depth).collect()
    }

    /// Whether some broker in `rack` could take a replica, space aside.
    fn is_open_to(&self, partition: PartitionIndex, rack: usize) -> bool {
        self.racks[rack].iter().any(|&broker| self.may_hold(partition, broker))
    }

    /// Of the racks that could take a replica, those with the fewest.
    pub fn thinnest_racks(&self, partition: PartitionIndex) -> SmallVec<[usize; 8]> {
        let mut racks: SmallVec<_> = (0..self.racks.len()).filter(|&rack| self.is_open_to(partition, rack)).collect();
        let fewest = racks.iter().map(|&rack| self.in_rack(partition, rack)).min();
        racks.retain(|rack| Some(self.in_rack(partition, *rack)) == fewest);
        racks
    }

    /// The racks that have at least two replicas fewer than another.
    fn short_racks(&self, partition: PartitionIndex) -> impl Iterator<Item = usize> {
        let depth = self.depth(partition);
        (0..if depth > 1 { self.racks.len() } else { 0 })
            .filter(move |&rack| self.in_rack(partition, rack) + 2 <= depth)
    }

    /// The racks to which a move would make the split more even.
    pub fn thinner_racks(&self, partition: PartitionIndex) -> impl Iterator<Item = usize> {
        self.short_racks(partition).filter(move |&rack| self.is_open_to(partition, rack))
    }

    /// Whether the racks have the members for a more even split, even if none can take a replica now.
    pub fn is_lopsided(&self, partition: PartitionIndex) -> bool {
        self.short_racks(partition).any(|rack| self.in_rack(partition, rack) < self.racks[rack].len())
    }

    /// The partitions that may move and are lopsided.
    pub fn rack_violations(&self) -> impl Iterator<Item = PartitionIndex> {
        self.cluster.partition_indexes().filter(|&partition| self.slot(partition).free && self.is_lopsided(partition))
    }
}
