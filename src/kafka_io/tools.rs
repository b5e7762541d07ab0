//! How Kafka's command-line tools differ between releases.

use crate::cluster::release::{Release, Version};

pub(crate) struct Tools {
    /// `kafka-reassign-partitions` connects to a broker, where earlier ones need ZooKeeper.
    pub reassigns_through_broker: bool,
    /// `kafka-reassign-partitions` has `--cancel`.
    pub cancels: bool,
    /// `kafka-leader-election` exists, beside or in place of `kafka-preferred-replica-election`.
    pub has_leader_election: bool,
    /// `--generate` uses the striped placer (KAFKA-18798).
    pub generates_stripes: bool,
}

impl Release {
    pub(crate) fn tools(self) -> Tools {
        Tools {
            reassigns_through_broker: self.version >= Version(2, 6),
            cancels: self.version >= Version(2, 6),
            has_leader_election: self.version >= Version(2, 4),
            generates_stripes: self.version >= Version(4, 1),
        }
    }
}
