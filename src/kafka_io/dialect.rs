//! How the words of Kafka's tools and brokers differ between releases. `command::tools` has the flags' dates.
//!
//! The words were compared with the tools of 2.3 and 4.3. A change between those is dated from
//! Kafka's history where that is known, and otherwise to the release in which it was seen.

use crate::cluster::release::{Controller, Release, Version};

pub(crate) const SERVER_ERROR: &str = "The server experienced an unexpected error when processing the request.";

/// The client's thread dies of this, and the tool then hangs (KAFKA-17993).
pub(crate) const TOO_LONG: &str = "java.lang.RuntimeException: 'value' field is too long to be serialized";

pub(crate) struct Dialect {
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
    knows_cordons: bool,
    /// `kafka-configs` as it was while it reached only brokers' settings through a broker.
    pub old_configs: bool,
    /// `kafka-log-dirs` writes its keys in the order of a Java hash table.
    pub log_dirs_in_hash_order: bool,
    /// `kafka-log-dirs` refuses an unknown broker, where it used to time out on it.
    pub log_dirs_checks_brokers: bool,
    pub calls_topic_name_illegal: bool,
    /// `--generate` is refused in the words of KRaft's placer.
    pub generates_stripes: bool,
    /// `kafka-configs` takes no offence at describing an unknown topic, or at deleting what is not set.
    pub forgiving_configs: bool,
    /// What a request that makes too many metadata records is answered.
    pub too_many_records: &'static str,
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
            log_dirs_checks_brokers: since(2, 8),
            calls_topic_name_illegal: !since(3, 5),
            generates_stripes: since(4, 1),
            forgiving_configs: since(4, 3),
            too_many_records: if since(3, 5) {
                "Unable to perform excessively large batch operation."
            } else {
                SERVER_ERROR
            },
        }
    }

    /// The line for an exception that ends `kafka-reassign-partitions`, and the exit status.
    pub fn reassign_failure(&self, message: &str) -> (String, u8) {
        match self.old_reassign {
            true => (format!("Partitions reassignment failed due to {message}"), 0),
            false => (format!("Error: {message}"), 1),
        }
    }

    /// Why `factor` replicas do not fit on so few `brokers`, from KRaft's placer or the classic one.
    pub fn too_few_brokers(&self, striped: bool, factor: usize, brokers: usize) -> String {
        let cordons = if self.knows_cordons { " or some brokers have all their log directories cordoned" } else { "" };
        match striped {
            true => format!(
                "The target replication factor of {factor} cannot be reached because only {brokers} broker(s) are \
                 registered{cordons}."
            ),
            false => format!("Replication factor: {factor} larger than available brokers: {brokers}."),
        }
    }
}
