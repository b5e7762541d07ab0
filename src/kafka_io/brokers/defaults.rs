//! The built-in defaults that brokers list (`LogConfig`, `KafkaConfig`). Real ones list hundreds more of their own.

use crate::cluster::config::{Config, FOLLOWER_REPLICAS, LEADER_REPLICAS};
use crate::cluster::release::Version;

const LONGEST: &str = "9223372036854775807";

/// By the names that brokers use. No release has changed these.
const OF_BROKERS: &[(&str, &str)] = &[
    ("auto.leader.rebalance.enable", "true"),
    ("default.replication.factor", "1"),
    ("leader.imbalance.check.interval.seconds", "300"),
    ("log.cleanup.policy", "delete"),
    ("log.retention.bytes", "-1"),
    ("log.retention.hours", "168"),
    ("log.segment.bytes", "1073741824"),
    ("min.insync.replicas", "1"),
    ("num.partitions", "1"),
    ("num.replica.fetchers", "1"),
    ("replica.fetch.max.bytes", "1048576"),
    ("replica.fetch.response.max.bytes", "10485760"),
    ("unclean.leader.election.enable", "false"),
];

const OF_TOPICS: &[(&str, &str)] = &[
    ("cleanup.policy", "delete"),
    ("compression.type", "producer"),
    ("delete.retention.ms", "86400000"),
    ("file.delete.delay.ms", "60000"),
    ("flush.messages", LONGEST),
    ("flush.ms", LONGEST),
    (FOLLOWER_REPLICAS, ""),
    ("index.interval.bytes", "4096"),
    (LEADER_REPLICAS, ""),
    ("max.compaction.lag.ms", LONGEST),
    ("message.timestamp.type", "CreateTime"),
    ("min.cleanable.dirty.ratio", "0.5"),
    ("min.compaction.lag.ms", "0"),
    ("min.insync.replicas", "1"),
    ("preallocate", "false"),
    ("retention.bytes", "-1"),
    ("retention.ms", "604800000"),
    ("segment.bytes", "1073741824"),
    ("segment.index.bytes", "10485760"),
    ("segment.jitter.ms", "0"),
    ("segment.ms", "604800000"),
    ("unclean.leader.election.enable", "false"),
];

/// Those of topics that only the releases from one and before another have.
const DATED: &[(&str, &str, Version, Version)] = &[
    ("max.message.bytes", "1000012", Version::OLDEST, Version(2, 5)),
    ("max.message.bytes", "1048588", Version(2, 5), Version(5, 0)),
    ("message.downconversion.enable", "true", Version::OLDEST, Version(4, 0)),
    ("message.timestamp.difference.max.ms", LONGEST, Version::OLDEST, Version(4, 0)),
    ("local.retention.bytes", "-2", Version(3, 6), Version(5, 0)),
    ("local.retention.ms", "-2", Version(3, 6), Version(5, 0)),
    ("remote.storage.enable", "false", Version(3, 6), Version(5, 0)),
];

pub(super) fn of_brokers() -> Config {
    OF_BROKERS.iter().copied().collect()
}

/// `shared` is the brokers' settings. A default that they give in minutes or hours passes for a built-in one.
pub(super) fn of_topics(version: Version, shared: &Config) -> Config {
    let dated = DATED.iter().filter(|&&(.., from, before)| (from..before).contains(&version));
    let mut config: Config = OF_TOPICS.iter().copied().chain(dated.map(|&(key, value, ..)| (key, value))).collect();
    for (key, of_brokers, unit) in [
        ("retention.ms", "log.retention.hours", 3_600_000),
        ("retention.ms", "log.retention.minutes", 60_000),
        ("segment.ms", "log.roll.hours", 3_600_000),
    ] {
        shared.number(of_brokers).inspect(|count| config.set(key, count.saturating_mul(unit).max(-1)));
    }
    config
}
