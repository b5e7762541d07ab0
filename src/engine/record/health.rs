//! The condition of each partition, now and at any time in the run.

use std::ops::BitOr;

use super::Record;
use crate::cluster::PartitionIndex;

/// A set of conditions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Health(u8);

/// Something that has happened to a partition at least once.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mark {
    Starved,
    /// A running follower was dropped from the ISR for lagging.
    Evicted,
    /// Retention deleted bytes before a follower had copied them.
    Overtaken,
    /// Its new replicas were in sync, and the move still did not complete.
    WaitedForKeptReplica,
}

/// Why producers do not get all their writes acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortfall {
    Offline,
    /// Under `min.insync.replicas`.
    Refused,
    /// Waiting for a dead follower to leave the ISR.
    Stalled,
    HeldBack,
}

impl Health {
    /// It has no leader whose process is running.
    pub const OFFLINE: Self = Self(1);
    pub const UNDER_MIN_ISR: Self = Self(1 << 1);
    pub const UNDER_REPLICATED: Self = Self(1 << 2);
    /// It is offline, or a replica that is not being added is stopped or outside the ISR.
    pub const OUT_OF_SYNC: Self = Self(1 << 3);
    pub const MOVING: Self = Self(1 << 4);
    pub const NOT_PREFERRED: Self = Self(1 << 5);
    pub(super) const COUNT: usize = 6;

    pub fn of(conditions: [(Self, bool); Self::COUNT]) -> Self {
        Self(conditions.iter().map(|&(condition, holds)| condition.0 * u8::from(holds)).sum())
    }

    fn slot(self) -> usize {
        self.0.trailing_zeros() as usize
    }
}

impl BitOr for Health {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

const FIRST_SHORTFALL_BIT: u32 = 8;
const FIRST_MARK_BIT: u32 = 16;

impl Record {
    pub(in crate::engine) fn add_partition(&mut self) {
        self.health.push(Health::default());
        self.history.push(0);
        self.skew_is_stale = true;
    }

    pub(in crate::engine) fn set_health(&mut self, index: PartitionIndex, health: Health) {
        let before = std::mem::replace(&mut self.health[index as usize], health);
        for (bit, count) in self.counts.iter_mut().enumerate() {
            *count = *count + usize::from(health.0 >> bit & 1) - usize::from(before.0 >> bit & 1);
        }
        self.history[index as usize] |= u32::from(health.0);
    }

    pub(in crate::engine) fn count_shortfall(&mut self, index: PartitionIndex, shortfall: Shortfall, weight: f64) {
        self.shortfall_weights[shortfall as usize] += weight;
        self.history[index as usize] |= 1 << (FIRST_SHORTFALL_BIT + shortfall as u32);
    }

    pub(in crate::engine) fn mark(&mut self, index: PartitionIndex, mark: Mark) {
        self.history[index as usize] |= 1 << (FIRST_MARK_BIT + mark as u32);
    }

    /// How many partitions are in one condition now.
    pub fn count(&self, condition: Health) -> usize {
        self.counts[condition.slot()]
    }

    pub fn partition_seconds(&self, condition: Health) -> f64 {
        self.partition_seconds[condition.slot()]
    }

    /// The weight of the writes that fall short now.
    pub fn shortfall_weight(&self, shortfall: Shortfall) -> f64 {
        self.shortfall_weights[shortfall as usize]
    }

    /// The partitions that are in any of `conditions` now.
    pub fn partitions_with(&self, conditions: Health) -> Vec<PartitionIndex> {
        if (0..Health::COUNT).all(|bit| conditions.0 >> bit & 1 == 0 || self.counts[bit] == 0) {
            return Vec::new();
        }
        (0..).zip(&self.health).filter(|(_, health)| health.0 & conditions.0 != 0).map(|(index, _)| index).collect()
    }

    pub fn ever_in(&self, condition: Health) -> Vec<PartitionIndex> {
        self.with_history(condition.0.into())
    }

    pub fn ever_short(&self, shortfall: Shortfall) -> Vec<PartitionIndex> {
        self.with_history(1 << (FIRST_SHORTFALL_BIT + shortfall as u32))
    }

    pub fn marked(&self, mark: Mark) -> Vec<PartitionIndex> {
        self.with_history(1 << (FIRST_MARK_BIT + mark as u32))
    }

    fn with_history(&self, bits: u32) -> Vec<PartitionIndex> {
        (0..).zip(&self.history).filter(|&(_, history)| history & bits != 0).map(|(index, _)| index).collect()
    }
}
