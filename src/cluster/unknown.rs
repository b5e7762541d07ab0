//! What a cluster's sources did not show. Such a value has its default in a simulation, but no
//! answer may rest on it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BrokerIndex, Cluster, PartitionIndex};
use crate::units::listed;

/// A value that may be unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fact {
    /// Of a broker.
    Rack,
    /// Of a broker that did not answer: its directories, and how far its replicas lag.
    LogDirs,
    /// Of a broker: the size of its directories.
    Disk,
    /// Of a partition.
    Size,
    /// Of a partition.
    WriteRate,
    /// Of a topic.
    ConsumerGroups,
    /// Of a broker that holds more of them than the listing of partitions showed.
    Replicas,
}

/// The facts that are unknown about one broker, topic or partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Unknown(u8);

impl Fact {
    pub const ALL: [Self; 7] =
        [Self::Rack, Self::LogDirs, Self::Disk, Self::Size, Self::WriteRate, Self::ConsumerGroups, Self::Replicas];

    /// How to learn it, as a clause.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Rack => "import the output of kafka-broker-api-versions too, or give each broker its `rack`",
            Self::LogDirs => "save kafka-log-dirs again while every broker answers, and import that",
            Self::Disk => "import with --disk, or give each broker its `disk`",
            Self::Size => "import the output of kafka-log-dirs too, or give `size`",
            Self::WriteRate => "import a table or a Prometheus query of write rates too, or give `write_rate`",
            Self::ConsumerGroups => "import with --consumer-groups, or give each topic its `consumer_groups`",
            Self::Replicas => "import kafka-topics --describe with no filter, as a user who may describe every topic",
        }
    }
}

impl std::fmt::Display for Fact {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Unknown {
    pub fn has(self, fact: Fact) -> bool {
        self.0 >> fact as u8 & 1 == 1
    }

    pub fn add(&mut self, fact: Fact) {
        self.0 |= 1 << fact as u8;
    }

    pub fn remove(&mut self, fact: Fact) {
        self.0 &= !(1 << fact as u8);
    }

    pub fn to_vec(self) -> Vec<Fact> {
        Fact::ALL.into_iter().filter(|&fact| self.has(fact)).collect()
    }
}

impl FromIterator<Fact> for Unknown {
    fn from_iter<Facts: IntoIterator<Item = Fact>>(facts: Facts) -> Self {
        Self(facts.into_iter().fold(0, |set, fact| set | 1 << fact as u8))
    }
}

impl Cluster {
    /// What is unknown of `fact` anywhere in the cluster. See [`Cluster::unknown_among`].
    pub(crate) fn unknown(&self, fact: Fact) -> Option<String> {
        self.unknown_among(fact, self.partition_indexes())
    }

    /// What is unknown of `fact` about these partitions, as a noun phrase: `the racks of brokers 1
    /// and 2`. Racks, directories and unlisted replicas are asked of all brokers.
    pub(crate) fn unknown_among(&self, fact: Fact, among: impl Iterator<Item = PartitionIndex>) -> Option<String> {
        let of_brokers = |noun: &str| {
            let such: Vec<BrokerIndex> =
                self.broker_indexes().filter(|&at| self.broker(at).unknown.has(fact)).collect();
            let named = if such.len() == self.brokers.len() { "every broker".into() } else { self.name_brokers(&such) };
            (!such.is_empty()).then(|| format!("the {noun} of {named}"))
        };
        let lacks = |&at: &PartitionIndex| self.partition(at).unknown.has(fact) || self.topic_of(at).unknown.has(fact);
        let noun = match fact {
            Fact::Rack => return of_brokers("rack"),
            Fact::LogDirs => return of_brokers("log directories"),
            Fact::Replicas => return of_brokers("unlisted replicas"),
            Fact::Disk => return of_brokers("disk size"),
            Fact::Size => "size",
            Fact::WriteRate => "write rate",
            Fact::ConsumerGroups => "consumers",
        };
        let such: Vec<PartitionIndex> = among.filter(lacks).collect();
        let named = match fact {
            _ if such.is_empty() => return None,
            Fact::ConsumerGroups if such.len() == self.partitions.len() => "every topic".into(),
            _ if such.len() == self.partitions.len() => "every partition".into(),
            Fact::ConsumerGroups => {
                listed(such.iter().map(|&at| &self.topic_of(at).name).collect::<std::collections::BTreeSet<_>>())
            }
            _ => self.name_partitions(&such),
        };
        Some(format!("the {noun} of {named}"))
    }
}
