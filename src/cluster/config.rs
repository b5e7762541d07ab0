//! Kafka's configuration keys: which ones the model reads, where, and what values they take.
//!
//! A [`Config`] keeps every key it is given. Each one either has its effect or is named by
//! [`Config::ignored`].

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::release::{Controller, Rules};
use super::throttled_replicas::ThrottledReplicas;
use crate::input::{Problem, suggest};

pub(crate) const LEADER_RATE: &str = "leader.replication.throttled.rate";
pub(crate) const FOLLOWER_RATE: &str = "follower.replication.throttled.rate";
pub(crate) const LOG_DIR_RATE: &str = "replica.alter.log.dirs.io.max.bytes.per.second";
pub(crate) const CORDONED_DIRS: &str = "cordoned.log.dirs";
pub(crate) const REPLICA_SELECTOR: &str = "replica.selector.class";
pub(crate) const RACK_AWARE_SELECTOR: &str = "org.apache.kafka.common.replica.RackAwareReplicaSelector";
pub(crate) const LEADER_REPLICAS: &str = "leader.replication.throttled.replicas";
pub(crate) const FOLLOWER_REPLICAS: &str = "follower.replication.throttled.replicas";

/// Where a key is set. The cluster's config also supplies defaults for topics and brokers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Cluster,
    Broker,
    Topic,
}

#[derive(Clone, Copy)]
enum Kind {
    Flag,
    Number { min: i64, max: i64 },
    CleanupPolicy,
    ReplicaList,
    Path,
    Selector,
}

const fn at_least(min: i64) -> Kind {
    Kind::Number { min, max: i64::MAX }
}

const fn between(min: i64, max: i64) -> Kind {
    Kind::Number { min, max }
}

/// A key, its scope, its values, and whether a release honours it.
type Key = (&'static str, Scope, Kind, fn(&Rules) -> bool);

const ALWAYS: fn(&Rules) -> bool = |_| true;
const KRAFT: fn(&Rules) -> bool = |rules| rules.controller == Controller::Kraft;
const ZOOKEEPER: fn(&Rules) -> bool = |rules| rules.controller == Controller::Zookeeper;
const INT: i64 = i32::MAX as i64;

#[rustfmt::skip]
const KEYS: &[Key] = {
    use Kind::{CleanupPolicy, Flag, Path, ReplicaList, Selector};
    use Scope::{Broker, Cluster, Topic};
    &[
        ("auto.leader.rebalance.enable",            Cluster, Flag,             ALWAYS),
        ("leader.imbalance.check.interval.seconds", Cluster, at_least(1),      ALWAYS),
        ("leader.imbalance.per.broker.percentage",  Cluster, between(0, INT),  ZOOKEEPER),
        ("eligible.leader.replicas.version",        Cluster, between(0, 1),    |r| r.eligible_leaders.is_some()),
        ("unclean.leader.election.interval.ms",     Cluster, at_least(1),      |r| KRAFT(r) && r.automatic_unclean_election),
        ("log.retention.check.interval.ms",         Cluster, at_least(1),      ALWAYS),
        (REPLICA_SELECTOR,                          Cluster, Selector,         |r| r.fetch_from_follower),
        ("broker.session.timeout.ms",               Broker,  between(1, INT),  KRAFT),
        ("broker.heartbeat.interval.ms",            Broker,  between(1, INT),  KRAFT),
        ("zookeeper.session.timeout.ms",            Broker,  between(1, INT),  ZOOKEEPER),
        ("controlled.shutdown.enable",              Broker,  Flag,             ALWAYS),
        ("controlled.shutdown.max.retries",         Broker,  between(1, 1000), ZOOKEEPER),
        ("controlled.shutdown.retry.backoff.ms",    Broker,  at_least(0),      ZOOKEEPER),
        ("replica.lag.time.max.ms",                 Broker,  at_least(1),      ALWAYS),
        ("num.replica.fetchers",                    Broker,  between(1, 256),  ALWAYS),
        ("replica.fetch.max.bytes",                 Broker,  between(1, INT),  ALWAYS),
        ("replica.fetch.response.max.bytes",        Broker,  between(1, INT),  ALWAYS),
        ("fetch.max.bytes",                         Broker,  between(1, INT),  ALWAYS),
        ("replica.fetch.wait.max.ms",               Broker,  between(0, INT),  ALWAYS),
        ("replica.fetch.backoff.ms",                Broker,  between(0, INT),  ALWAYS),
        ("replica.socket.receive.buffer.bytes",     Broker,  between(-1, INT), ALWAYS),
        ("socket.send.buffer.bytes",                Broker,  between(-1, INT), ALWAYS),
        ("replication.quota.window.num",            Broker,  between(1, INT),  ALWAYS),
        ("replication.quota.window.size.seconds",   Broker,  between(1, INT),  ALWAYS),
        (LEADER_RATE,                               Broker,  at_least(0),      ALWAYS),
        (FOLLOWER_RATE,                             Broker,  at_least(0),      ALWAYS),
        (LOG_DIR_RATE,                              Broker,  at_least(0),      ALWAYS),
        ("num.replica.alter.log.dirs.threads",      Broker,  between(1, 256),  ALWAYS),
        ("num.recovery.threads.per.data.dir",       Broker,  between(1, INT),  ALWAYS),
        ("metadata.log.dir",                        Broker,  Path,             KRAFT),
        (CORDONED_DIRS,                             Broker,  Path,             |r| r.cordons),
        ("log.segment.delete.delay.ms",             Broker,  at_least(0),      ALWAYS),
        ("follower.fetch.last.tiered.offset.enable", Broker, Flag,             |r| r.last_tiered_offset),
        ("min.insync.replicas",                     Topic,   between(1, INT),  ALWAYS),
        ("unclean.leader.election.enable",          Topic,   Flag,             |r| r.automatic_unclean_election),
        ("cleanup.policy",                          Topic,   CleanupPolicy,    ALWAYS),
        ("retention.ms",                            Topic,   at_least(-1),     ALWAYS),
        ("retention.bytes",                         Topic,   at_least(i64::MIN), ALWAYS),
        ("segment.bytes",                           Topic,   at_least(1),      ALWAYS),
        ("segment.ms",                              Topic,   at_least(1),      ALWAYS),
        ("remote.storage.enable",                   Topic,   Flag,             ALWAYS),
        ("local.retention.ms",                      Topic,   at_least(-2),     ALWAYS),
        ("local.retention.bytes",                   Topic,   at_least(-2),     ALWAYS),
        (LEADER_REPLICAS,                           Topic,   ReplicaList,      ALWAYS),
        (FOLLOWER_REPLICAS,                         Topic,   ReplicaList,      ALWAYS),
        // The producers' setting.
        ("batch.size",                              Cluster, between(0, INT),  ALWAYS),
        // The names by which brokers set defaults for topics.
        ("log.cleanup.policy",                      Cluster, CleanupPolicy,    ALWAYS),
        ("log.retention.ms",                        Cluster, at_least(-1),     ALWAYS),
        ("log.retention.minutes",                   Cluster, between(-1, INT), ALWAYS),
        ("log.retention.hours",                     Cluster, between(-1, INT), ALWAYS),
        ("log.retention.bytes",                     Cluster, at_least(i64::MIN), ALWAYS),
        ("log.segment.bytes",                       Cluster, at_least(1),      ALWAYS),
        ("log.roll.ms",                             Cluster, at_least(1),      ALWAYS),
        ("log.roll.hours",                          Cluster, between(1, INT),  ALWAYS),
        ("log.local.retention.ms",                  Cluster, at_least(-2),     ALWAYS),
        ("log.local.retention.bytes",               Cluster, at_least(-2),     ALWAYS),
    ]
};

/// Keys that stored files may hold with any value or misspelling. Those are reported as ignored, not refused.
const LENIENT: &[&str] = &[
    CORDONED_DIRS,
    REPLICA_SELECTOR,
    "log.retention.check.interval.ms",
    "segment.ms",
    "log.roll.ms",
    "log.roll.hours",
];

/// Real keys that the model does not read, and that would pass for misspellings of ones it does.
const LOOKALIKES: &[&str] = &["replica.fetch.min.bytes", "fetch.min.bytes"];

/// The narrowest scope at which the model reads `key`; `None` if it does not read it.
pub(crate) fn scope_of(key: &str) -> Option<Scope> {
    find(key).map(|&(_, scope, ..)| scope)
}

/// Whether `key` may be a list with commas between its items. One that the model does not read may.
#[cfg(feature = "serve")]
pub(crate) fn takes_list(key: &str) -> bool {
    key == CORDONED_DIRS
        || find(key).is_none_or(|(_, _, kind, _)| matches!(kind, Kind::CleanupPolicy | Kind::ReplicaList))
}

/// The keys that the model reads.
pub(crate) fn modelled_keys() -> impl Iterator<Item = &'static str> {
    KEYS.iter().map(|&(name, ..)| name)
}

fn find(key: &str) -> Option<&'static Key> {
    KEYS.iter().find(|&&(name, ..)| name == key)
}

/// Refuses a misspelling of a key that the model reads. Kafka has hundreds more, which pass.
pub(crate) fn check_key(key: &str) -> Result<(), Problem> {
    match suggest(key, modelled_keys().filter(|known| !LENIENT.contains(known))) {
        Some(near) if find(key).is_none() && !LOOKALIKES.contains(&key) => {
            Err(Problem::new(format!("unknown Kafka setting `{key}`"), format!("did you mean `{near}`?")))
        }
        _ => Ok(()),
    }
}

/// Checks one entry. The error is the cause and the remedy, a line each.
pub(crate) fn check(key: &str, value: &str) -> Result<(), String> {
    match find(key).map(|&(_, _, kind, _)| kind.expected_instead_of(value)) {
        None => check_key(key).map_err(|problem| format!("{}\n{}", problem.cause, problem.remedy)),
        Some(Some(expected)) if !LENIENT.contains(&key) => {
            Err(format!("`{value}` is not a value for {key}\nas in Kafka, it takes {expected}"))
        }
        Some(_) => Ok(()),
    }
}

impl Kind {
    /// What a key of this kind takes, if `value` is not that.
    fn expected_instead_of(self, value: &str) -> Option<String> {
        Some(match self {
            Self::Flag if !["true", "false"].contains(&value.to_ascii_lowercase().as_str()) => "true or false".into(),
            Self::Number { min, max } if !value.parse().is_ok_and(|number| (min..=max).contains(&number)) => {
                match (min, max) {
                    (i64::MIN, _) => "a whole number, with no unit".into(),
                    (_, INT..) => format!("a whole number from {min} up, with no unit"),
                    _ => format!("a whole number from {min} to {max}"),
                }
            }
            Self::CleanupPolicy if !value.split(',').all(|part| ["delete", "compact", ""].contains(&part.trim())) => {
                "delete, compact, or both with a comma between".into()
            }
            Self::ReplicaList if ThrottledReplicas::parse(value).is_none() => {
                "* or partition:broker pairs, such as 0:1,0:2".into()
            }
            Self::Selector if ![RACK_AWARE_SELECTOR, "", "null"].contains(&value) => RACK_AWARE_SELECTOR.into(),
            _ => return None,
        })
    }
}

/// Kafka settings by their own names. The values of keys that the model reads are valid, but for the lenient ones.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Config(BTreeMap<String, String>);

impl Config {
    /// Sets a value that passes [`check`].
    pub fn set(&mut self, key: &str, value: impl ToString) {
        self.0.insert(key.to_owned(), value.to_string());
    }

    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }

    /// Takes every entry of `other`, in place of any with the same key.
    pub fn overlay(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        self.get(key)?.parse().ok()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key).map(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The keys that have no effect when this config is set at `scope`, each with the reason.
    pub fn ignored(&self, scope: Scope, rules: &Rules) -> impl Iterator<Item = (&str, &'static str)> {
        self.0.iter().filter_map(move |(key, value)| {
            let is_rate = [LEADER_RATE, FOLLOWER_RATE, LOG_DIR_RATE].contains(&key.as_str());
            let reason = match find(key) {
                None => "not modelled",
                Some((_, _, kind, _)) if kind.expected_instead_of(value).is_some() => "not a value that is modelled",
                Some((.., honoured)) if !honoured(rules) => "without effect in this release and controller",
                Some(_) if is_rate && scope == Scope::Cluster && !rules.cluster_wide_throttle => {
                    "read only from each broker's own config in this release"
                }
                Some((_, _, Kind::ReplicaList, _)) if scope != Scope::Topic => "read only from a topic's config",
                Some(&(_, home, ..)) if scope == Scope::Cluster || scope == home => return None,
                Some(_) if scope == Scope::Broker => "read from the cluster's config, not a broker's",
                Some(_) => "read from the cluster's config, not a topic's",
            };
            Some((key.as_str(), reason))
        })
    }
}

/// Of two entries with one key, the later wins.
impl<'a> FromIterator<(&'a str, &'a str)> for Config {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }
}

impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Config;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object of Kafka settings")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Config, A::Error> {
                let mut config = Config::default();
                while let Some((key, value)) = map.next_entry::<String, Value>()? {
                    let value = match value {
                        Value::String(text) => text.trim().to_owned(),
                        // Scripts write 3600000.0 or 3.6e6 for a whole number.
                        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
                        other => other.to_string(),
                    };
                    check(&key, &value).map_err(de::Error::custom)?;
                    if config.get(&key).is_some() {
                        return Err(de::Error::custom(format!("duplicate field `{key}`")));
                    }
                    config.set(&key, value);
                }
                Ok(config)
            }
        }

        deserializer.deserialize_map(Visitor)
    }
}

impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Larger numbers stay text: tools that read JSON as doubles would round them.
        const EXACT: u64 = 1 << 53;
        serializer.collect_map(self.entries().map(|(key, text)| {
            let value = match (text.parse::<i64>(), text.parse::<bool>()) {
                (Ok(number), _) if number.unsigned_abs() < EXACT && number.to_string() == text => number.into(),
                (_, Ok(flag)) => flag.into(),
                _ => Value::from(text),
            };
            (key, value)
        }))
    }
}
