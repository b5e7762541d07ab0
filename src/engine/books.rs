//! Everything that follows from the partitions, and that each keeps true as it changes.

use std::collections::VecDeque;

use super::dir_moves::DirMoves;
use super::disks::Disks;
use super::evictions::Evictions;
use super::queue::Queue;
use super::record::Record;
use super::traffic::Traffic;
use crate::cluster::{Broker, BrokerIndex, PartitionIndex};

/// A partition, and a broker that has a replica of it.
pub(super) type ReplicaId = (PartitionIndex, BrokerIndex);

#[derive(Clone)]
pub(super) struct Books {
    pub traffic: Traffic,
    pub disks: Disks,
    pub record: Record,
    pub queue: Queue,
    pub evictions: Evictions,
    pub dir_moves: DirMoves,
    /// Followers that lack nothing and may not be in the ISR yet, to look at before the instant ends.
    pub caught_up: VecDeque<ReplicaId>,
}

impl Books {
    pub fn new(brokers: &[Broker]) -> Self {
        let (queue, evictions, dir_moves, caught_up) = Default::default();
        let (traffic, record) = (Traffic::new(brokers.len()), Record::new(brokers.len()));
        Self { traffic, disks: Disks::new(brokers), record, queue, evictions, dir_moves, caught_up }
    }
}
