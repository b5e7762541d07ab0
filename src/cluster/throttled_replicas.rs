//! The value of `leader.replication.throttled.replicas` or its follower twin.

use std::collections::BTreeSet;
use std::fmt;

use super::BrokerId;

/// Which replicas of one topic a throttle meters (`ThrottledReplicaListValidator`).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ThrottledReplicas {
    /// The wildcard `*`: every replica, present and future.
    all: bool,
    pairs: BTreeSet<(u32, BrokerId)>,
}

impl ThrottledReplicas {
    /// Reads `*`, or `partition:broker` pairs between commas.
    pub fn parse(text: &str) -> Option<Self> {
        if text.trim() == "*" {
            return Some(Self { all: true, pairs: BTreeSet::new() });
        }
        let pair = |entry: &str| {
            let (partition, broker) = entry.split_once(':')?;
            Some((partition.parse().ok()?, broker.parse().ok()?))
        };
        text.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(pair).collect()
    }

    pub fn contains(&self, partition: u32, broker: BrokerId) -> bool {
        self.all || self.pairs.contains(&(partition, broker))
    }

    pub fn is_empty(&self) -> bool {
        !self.all && self.pairs.is_empty()
    }

    /// The partitions that the two lists treat differently; `None` if that may be any.
    pub fn differing_partitions(&self, other: &Self) -> Option<BTreeSet<u32>> {
        let differing = self.pairs.symmetric_difference(&other.pairs).map(|&(partition, _)| partition);
        (self.all == other.all).then(|| differing.collect())
    }

    pub fn insert(&mut self, partition: u32, broker: BrokerId) {
        self.pairs.insert((partition, broker));
    }

    /// Makes these the entries of one partition.
    pub fn set(&mut self, partition: u32, brokers: impl Iterator<Item = BrokerId>) {
        while let Some(&pair) = self.pairs.range((partition, 0)..=(partition, BrokerId::MAX)).next() {
            self.pairs.remove(&pair);
        }
        self.pairs.extend(brokers.map(|broker| (partition, broker)));
    }
}

impl FromIterator<(u32, BrokerId)> for ThrottledReplicas {
    fn from_iter<I: IntoIterator<Item = (u32, BrokerId)>>(pairs: I) -> Self {
        Self { all: false, pairs: pairs.into_iter().collect() }
    }
}

impl fmt::Display for ThrottledReplicas {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.all {
            return f.write_str("*");
        }
        let pairs: Vec<String> = self.pairs.iter().map(|(partition, broker)| format!("{partition}:{broker}")).collect();
        f.write_str(&pairs.join(","))
    }
}
