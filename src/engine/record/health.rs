//! The condition of each partition, now and at any time in the run.

use std::ops::BitOr;

use fixedbitset::FixedBitSet;

use super::Record;
use crate::cluster::PartitionIndex;
use crate::units::Time;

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
    /// Its preferred leader is in the ISR, and does not lead.
    pub const PREFERRED_IS_READY: Self = Self(1 << 6);
    /// The controller knows of no leader.
    pub const LEADERLESS: Self = Self(1 << 7);
    pub(super) const COUNT: usize = 8;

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

const FIRST_SHORTFALL: usize = Health::COUNT;
const FIRST_MARK: usize = FIRST_SHORTFALL + 4;
pub(super) const HISTORIES: usize = FIRST_MARK + 4;

fn listed(set: &FixedBitSet) -> Vec<PartitionIndex> {
    set.ones().map(|index| index as PartitionIndex).collect()
}

impl Record {
    /// Changes a partition's health, which is kept in `current`.
    pub(in crate::engine) fn set_health(&mut self, index: PartitionIndex, current: &mut Health, health: Health) {
        let mut changed = std::mem::replace(current, health).0 ^ health.0;
        while changed != 0 {
            let slot = Health(changed).slot();
            changed &= changed - 1;
            if health.0 >> slot & 1 == 1 {
                self.counts[slot] += 1;
                self.members[slot].grow_and_insert(index as usize);
                self.history[slot].grow_and_insert(index as usize);
                self.arisen.0 |= 1 << slot;
                if slot == Health::OFFLINE.slot() {
                    self.offline_since.insert(index, self.now);
                }
            } else {
                if slot == Health::OFFLINE.slot() {
                    let since = self.offline_since.remove(&index).unwrap_or(self.now);
                    self.longest_offline = self.longest_offline.max(self.now - since);
                }
                self.counts[slot] -= 1;
                self.members[slot].remove(index as usize);
            }
        }
    }

    pub(in crate::engine) fn count_shortfall(&mut self, index: PartitionIndex, shortfall: Shortfall, weight: f64) {
        self.shortfall_weights[shortfall as usize] += weight;
        self.history[FIRST_SHORTFALL + shortfall as usize].grow_and_insert(index as usize);
    }

    pub(in crate::engine) fn mark(&mut self, index: PartitionIndex, mark: Mark) {
        self.history[FIRST_MARK + mark as usize].grow_and_insert(index as usize);
    }

    /// Whether any partition has come into this condition since the start.
    pub fn has_arisen(&self, condition: Health) -> bool {
        self.arisen.0 & condition.0 != 0
    }

    /// The longest time for which one partition has been offline at a stretch.
    pub fn longest_offline(&self) -> Time {
        self.offline_since.values().map(|&since| self.now - since).fold(self.longest_offline, Time::max)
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
        let mut any = FixedBitSet::new();
        let slots = (0..Health::COUNT).filter(|&slot| conditions.0 >> slot & 1 == 1 && self.counts[slot] > 0);
        slots.for_each(|slot| any.union_with(&self.members[slot]));
        listed(&any)
    }

    pub fn ever_in(&self, condition: Health) -> Vec<PartitionIndex> {
        listed(&self.history[condition.slot()])
    }

    pub fn ever_short(&self, shortfall: Shortfall) -> Vec<PartitionIndex> {
        listed(&self.history[FIRST_SHORTFALL + shortfall as usize])
    }

    pub fn marked(&self, mark: Mark) -> Vec<PartitionIndex> {
        listed(&self.history[FIRST_MARK + mark as usize])
    }
}
