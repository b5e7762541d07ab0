//! How the words that Kafka's tools print differ between releases. `tools` has the flags' dates.

use crate::cluster::release::{Controller, Release, Version};

pub(super) struct Dialect {
    pub kraft: bool,
    /// `kafka-reassign-partitions` as it was while it wrote to ZooKeeper.
    pub old_reassign: bool,
    pub partition_is_complete: &'static str,
    /// `--execute` prints a line for each move between log directories, not one for all.
    pub lists_each_dir_move: bool,
    /// The current assignment names real log directories, where it used to say `any`.
    pub shows_current_dirs: bool,
    /// `kafka-topics --create` is silent unless it goes through ZooKeeper, and has no defaults.
    pub old_create: bool,
    /// A refused replication factor mentions cordoned log directories (KIP-1066).
    pub knows_cordons: bool,
    /// `kafka-configs` as it was while it reached only brokers' settings through a broker.
    pub old_configs: bool,
    /// `kafka-log-dirs` writes its keys in the order of a Java hash table.
    pub log_dirs_in_hash_order: bool,
}

impl Dialect {
    pub fn of(release: Release) -> Self {
        let since = |major, minor| release.version >= Version(major, minor);
        Self {
            kraft: release.controller == Controller::Kraft,
            old_reassign: !since(2, 6),
            partition_is_complete: if since(3, 3) { "is completed." } else { "is complete." },
            lists_each_dir_move: since(3, 8),
            shows_current_dirs: since(4, 3),
            old_create: !since(2, 4),
            knows_cordons: since(4, 3),
            old_configs: !since(2, 5),
            log_dirs_in_hash_order: since(3, 6),
        }
    }
}
