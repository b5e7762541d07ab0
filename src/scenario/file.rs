//! The JSON form of a scenario file.

use std::fmt;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, de};

use super::service::Budget;
use super::{ElectionKind, ElectionPace, Expect, Gate, Pace, Throttle};
use crate::balance::Measure;
use crate::cluster::BrokerId;
use crate::cluster::config::Config;
use crate::cluster::load::Load;
use crate::cluster_file::{BrokerEntry, ClusterFile, FormatVersion, TopicEntry};
use crate::input::{ListOr, TextOr};
use crate::kafka_io::plan::{ElectionEntry, ElectionFile, PlanFile};
use crate::units::{Bytes, Rate, Time, TimeOfDay};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ScenarioFile {
    /// For editors.
    #[serde(rename = "$schema")]
    pub _schema: Option<String>,

    #[serde(default, rename = "version")]
    pub _version: FormatVersion,
    pub name: Option<String>,
    pub seed: Option<u64>,
    pub cluster: TextOr<ClusterFile>,
    /// Laid over the cluster's own config.
    #[serde(default)]
    pub config: Config,
    /// In place of the cluster's own.
    pub load: Option<Load>,
    pub start_time: Option<TimeOfDay>,
    #[serde(default)]
    pub steps: Vec<StepEntry>,
    pub until: Option<Time>,
    pub expect: Option<Expect>,
    #[serde(default)]
    pub exact: bool,
}

/// Defines a step as its timing and one optional key for each kind of action. An enum flattened
/// into the struct would read the same JSON, but its errors would lose their place.
macro_rules! step_entry {
    ($($key:ident: $variant:ident($entry:ty)),* $(,)?) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct StepEntry {
            pub at: Option<Time>,
            pub after: Option<Time>,
            pub note: Option<String>,
            $(pub $key: Option<Box<$entry>>,)*
        }

        pub(super) enum ActionEntry {
            $($variant(Box<$entry>),)*
        }

        impl StepEntry {
            pub const ACTIONS: &[&str] = &[$(stringify!($key)),*];

            /// The actions that are given, each with its key.
            pub fn into_actions(self) -> Vec<(&'static str, ActionEntry)> {
                [$(self.$key.map(|entry| (stringify!($key), ActionEntry::$variant(entry)))),*].into_iter().flatten().collect()
            }
        }
    };
}

step_entry! {
    stop: Stop(Which),
    crash: Crash(Which),
    start: Start(StartEntry),
    elect: Elect(ElectEntry),
    demote: Demote(Which),
    reassign: Reassign(ReassignEntry),
    throttle: Throttle(ThrottleEntry),
    cancel: Cancel(PlanEntry),
    cancel_moves: CancelMoves(Partitions),
    move_log_dirs: MoveLogDirs(MoveLogDirsEntry),
    verify: Verify(PlanEntry),
    wait: Wait(Wait),
    rebalance: Rebalance(RebalanceEntry),
    decommission: Decommission(RebalanceEntry),
    balancer: Balancer(BalancerEntry),
    rolling_restart: RollingRestart(RollEntry),
    fail_log_dir: FailLogDir(FailLogDirEntry),
    random_failures: RandomFailures(FailuresEntry),
    slow: Slow(SlowEntry),
    burst: Burst(BurstEntry),
    create_topic: CreateTopic(TopicEntry),
    add_partitions: AddPartitions(AddPartitionsEntry),
    add_brokers: AddBrokers(Vec<BrokerEntry>),
    configure: Configure(ListOr<ConfigureEntry, ConfigureEntry>),
    command: Command(TextOr<CommandEntry>),
}

/// Brokers, named in exactly one of three ways.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"broker\": 2}")]
pub(super) struct Which {
    pub broker: Option<BrokerId>,
    pub brokers: Option<Vec<BrokerId>>,
    pub rack: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"broker\": 2}")]
pub(super) struct StartEntry {
    pub broker: Option<BrokerId>,
    pub brokers: Option<Vec<BrokerId>>,
    pub rack: Option<String>,
    #[serde(default)]
    pub wipe: bool,
    #[serde(default)]
    pub startup: Time,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"type\": \"preferred\"}")]
pub(super) struct ElectEntry {
    #[serde(rename = "type")]
    pub kind: ElectionKind,
    pub partitions: Option<Partitions>,
    pub pace: Option<ElectionPace>,
}

/// An election file's list, the whole of such a file, or its path.
pub(super) enum Partitions {
    List(Vec<ElectionEntry>),
    Inline(ElectionFile),
    Path(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReassignEntry {
    pub plan: TextOr<PlanFile>,
    pub throttle: Option<Throttle>,
    pub log_dir_throttle: Option<Rate>,
    /// Limits, or "cruise-control".
    pub pace: Option<TextOr<Pace>>,
    /// As a request of the Admin API, without the checks of kafka-reassign-partitions.
    #[serde(default)]
    pub direct: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MoveLogDirsEntry {
    pub broker: BrokerId,
    pub partitions: Vec<LogDirMove>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LogDirMove {
    pub topic: String,
    pub partition: u32,
    pub path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object such as {\"rate\": \"50 MB/s\"}")]
pub(super) struct ThrottleEntry {
    pub rate: Throttle,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PlanEntry {
    pub plan: Option<TextOr<PlanFile>>,
    #[serde(default)]
    pub preserve_throttles: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Wait {
    InSync,
    Reassigned,
}

/// The keys of every step that plans for itself.
pub(super) struct Planning {
    pub policy: Option<String>,
    pub replication_factor: Option<usize>,
    pub exclude_topics: Vec<String>,
    pub max_bytes: Option<Bytes>,
    pub max_moves: Option<usize>,
    pub disk_ceiling: Option<f64>,
    pub disable_rack_aware: bool,
    pub throttle: Option<Throttle>,
    pub log_dir_throttle: Option<Rate>,
    pub pace: Option<TextOr<Pace>>,
}

/// Defines such a step with its own keys. With [`Planning`] flattened into it, an unknown key would pass.
macro_rules! planning_entry {
    ($name:ident { $($own:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $($own)*
            policy: Option<String>,
            replication_factor: Option<usize>,
            #[serde(default)]
            exclude_topics: Vec<String>,
            max_bytes: Option<Bytes>,
            max_moves: Option<usize>,
            /// The percentage of a log directory that the plan may fill. By default 85.
            disk_ceiling: Option<f64>,
            #[serde(default)]
            disable_rack_aware: bool,
            throttle: Option<Throttle>,
            /// By default the `throttle`, if that is one rate.
            log_dir_throttle: Option<Rate>,
            /// Limits, or "cruise-control".
            pace: Option<TextOr<Pace>>,
        }

        impl From<$name> for Planning {
            fn from(entry: $name) -> Self {
                Self {
                    policy: entry.policy,
                    replication_factor: entry.replication_factor,
                    exclude_topics: entry.exclude_topics,
                    max_bytes: entry.max_bytes,
                    max_moves: entry.max_moves,
                    disk_ceiling: entry.disk_ceiling,
                    disable_rack_aware: entry.disable_rack_aware,
                    throttle: entry.throttle,
                    log_dir_throttle: entry.log_dir_throttle,
                    pace: entry.pace,
                }
            }
        }
    };
}

planning_entry!(RebalanceEntry {
    pub brokers: Option<Vec<BrokerId>>,
});

planning_entry!(BalancerEntry {
    pub every: Time,
    #[serde(rename = "for")]
    pub duration: Time,
    /// Plan only while some skew is above this, such as 1.1.
    pub threshold: Option<f64>,
    /// The same for single loads, in place of `threshold` for those.
    #[serde(default)]
    pub thresholds: std::collections::BTreeMap<Measure, f64>,
    pub budget: Option<Budget>,
    /// How long to wait for a broker that is down. By default 30m.
    pub grace: Option<Time>,
    /// Whether to empty a broker that is down for longer.
    #[serde(default)]
    pub heal: bool,
});

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RollEntry {
    pub downtime: Time,
    pub brokers: Option<Vec<BrokerId>>,
    #[serde(default)]
    pub gate: Gate,
    #[serde(default)]
    pub by_rack: bool,
    #[serde(default)]
    pub demote: bool,
    #[serde(default)]
    pub elect: bool,
    pub elect_pace: Option<ElectionPace>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FailLogDirEntry {
    pub broker: BrokerId,
    pub path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FailuresEntry {
    pub brokers: Option<Vec<BrokerId>>,
    #[serde(rename = "for")]
    pub duration: Time,
    pub every: Time,
    pub downtime: Time,
    #[serde(default)]
    pub wipe_chance: f64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SlowEntry {
    pub broker: BrokerId,
    pub network: Option<Rate>,
    pub disk_throughput: Option<Rate>,
    #[serde(rename = "for")]
    pub duration: Time,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BurstEntry {
    pub topics: Vec<String>,
    pub factor: f64,
    #[serde(rename = "for")]
    pub duration: Time,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AddPartitionsEntry {
    pub topic: String,
    pub total: u32,
    /// The replica list of each new partition. By default the controller places them.
    pub replicas: Option<Vec<Vec<BrokerId>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ConfigureEntry {
    pub topic: Option<String>,
    pub broker: Option<BrokerId>,
    #[serde(default)]
    pub set: Config,
    #[serde(default)]
    pub delete: Vec<String>,
}

/// A command line, with files that it names and that are not on disk.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CommandEntry {
    pub line: String,
    /// Each is the file's JSON, or a string of its text.
    #[serde(default)]
    pub files: std::collections::BTreeMap<String, serde_json::Value>,
}

impl<'de> Deserialize<'de> for Gate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        match value.as_str() {
            Some("in_sync") => Ok(Self::InSync),
            Some("min_isr") => Ok(Self::MinIsr),
            Some(word) if word.starts_with(char::is_alphabetic) => {
                Err(de::Error::unknown_variant(word, &["in_sync", "min_isr", "a delay such as 2m"]))
            }
            _ => Time::deserialize(value.into_deserializer()).map(Self::Delay).map_err(de::Error::custom),
        }
    }
}

impl<'de> Deserialize<'de> for Partitions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Partitions;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list of partitions, or the path of an election file")
            }

            fn visit_str<E>(self, path: &str) -> Result<Partitions, E> {
                Ok(Partitions::Path(path.to_owned()))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Partitions, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items)).map(Partitions::List)
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Partitions, A::Error> {
                ElectionFile::deserialize(MapAccessDeserializer::new(map)).map(Partitions::Inline)
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
