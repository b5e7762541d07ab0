//! The cluster file: its JSON form, and the conversions to and from a [`Cluster`].

mod brokers;
mod topics;
mod write;

pub(crate) use topics::check_scale;

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::cluster::config::Config;
use crate::cluster::load::Load;
use crate::cluster::release::{Controller, Release, Version};
use crate::cluster::unknown::Fact;
use crate::cluster::{Acks, Assumed, BrokerId, Cluster, Oldest, Presence, is_default};
use crate::input::{InputError, ListOr, Problem, Source};
use crate::random::DEFAULT_SEED;
use crate::units::{Bytes, Rate, Time};

/// The version of every file format that brokersim defines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FormatVersion;

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClusterFile {
    /// For editors.
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,

    #[serde(default)]
    pub version: FormatVersion,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<Controller>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub config: Config,
    #[serde(default, skip_serializing_if = "is_default")]
    pub load: Load,
    /// When brokers next look for segments to delete. By default after a whole `log.retention.check.interval.ms`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention_check_in: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub broker_defaults: BrokerEntry,
    pub brokers: ListOr<BrokerEntry, BrokerCount>,
    #[serde(default)]
    pub topics: Vec<TopicEntry>,
}

/// One broker, or without an `id` the defaults for all.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BrokerEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<BrokerId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rack: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Presence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<Rate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk_throughput: Option<Rate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rtt: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovery_rate: Option<Rate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovery_per_log: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_cache: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_dirs: Option<Vec<LogDirEntry>>,
    /// `rack`, `log_dirs` and `disk`, if no source showed them; a value that is given prevails.
    /// `replicas`, if it holds some that `topics` lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Fact>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub config: Config,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields, expecting = "a log directory, like {\"path\": \"/data/1\", \"disk\": \"2 TB\"}")]
pub(crate) struct LogDirEntry {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<Bytes>,
    /// By default an equal part of the broker's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk_throughput: Option<Rate>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed: bool,
}

/// Brokers with ids from 1, and racks in turn.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BrokerCount {
    pub count: u32,
    #[serde(default)]
    pub racks: u32,
}

/// A topic that either lists its `partitions` or has them generated from a `partition_count`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TopicEntry {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub config: Config,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acks: Option<Acks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consumer_groups: Option<u32>,
    /// The `client.rack` values of its consumers. With a rack-aware `replica.selector.class`, by default all racks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consumer_racks: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition_count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replication_factor: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_rate: Option<Rate>,
    /// The sigma of the lognormal weights by which `size` and `write_rate` are split.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skew: Option<f64>,
    /// The same for `write_rate` alone, drawn independently of the sizes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_skew: Option<f64>,
    /// `size`, `write_rate` and `consumer_groups`, if no source showed them. A value that is given
    /// prevails, here or on a partition.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Fact>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<Vec<PartitionEntry>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PartitionEntry {
    pub partition: u32,
    pub replicas: Vec<BrokerId>,
    /// `null` if the partition has no leader.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub leader: Option<Option<BrokerId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub isr: Option<Vec<BrokerId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adding: Option<Vec<BrokerId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removing: Option<Vec<BrokerId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elr: Option<Vec<BrokerId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_known_leader: Option<BrokerId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_rate: Option<Rate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag: Option<BTreeMap<BrokerId, Bytes>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_dirs: Option<BTreeMap<BrokerId, String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oldest: Option<Box<Oldest>>,
    /// `size` and `write_rate`, if the figures given here are only the least that they can be.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<Fact>,
}

/// Refuses a fact that is not one of `noun`'s.
fn check_unknown(listed: &[Fact], allowed: &[Fact], noun: &str) -> Result<(), Problem> {
    let Some(at) = listed.iter().position(|fact| !allowed.contains(fact)) else { return Ok(()) };
    let remedy = format!("{noun} may list {}", crate::units::listed(allowed.iter().map(|fact| format!("`{fact}`"))));
    Err(Problem::new(format!("{noun} has no `{}`", listed[at]), remedy).under(format!("unknown/{at}")))
}

/// Tells a `null` from a key that is left out.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl ClusterFile {
    /// Checks the file, and generates what it describes only by counts.
    pub fn build(&self, seed: u64) -> Result<Cluster, Problem> {
        let mut cluster = self.without_topics()?;
        self.add_topics(&mut cluster, seed)?;
        Ok(cluster)
    }

    /// The first half of [`ClusterFile::build`]. More brokers may be added to the result.
    pub fn without_topics(&self) -> Result<Cluster, Problem> {
        let release = Release::new(self.kafka, self.controller).map_err(|problem| problem.under("controller"))?;
        self.load.check().map_err(|problem| problem.under("load"))?;
        let mut assumed = Vec::new();
        if self.kafka.is_none() || self.controller.is_none() {
            let keys = [("`kafka`", self.kafka.is_none()), ("`controller`", self.controller.is_none())];
            let keys = crate::units::listed(keys.iter().filter(|key| key.1).map(|key| key.0));
            assumed.push(format!("The cluster runs {release} (set {keys})."));
        }
        if release.version > Version::NEWEST {
            assumed.push(format!(
                "Kafka {} behaves as {}, the newest release modelled.",
                release.version,
                Version::NEWEST
            ));
        }
        let mut cluster = Cluster {
            release,
            rules: release.rules(),
            config: self.config.clone(),
            load: self.load.clone(),
            retention_check_in: self.retention_check_in,
            brokers: Vec::new(),
            topics: Vec::new(),
            topic_index: BTreeMap::new(),
            partitions: Vec::new(),
            assumed: assumed.into_iter().map(|text| (Assumed::Release, text)).collect(),
        };
        self.add_brokers(&mut cluster)?;
        Ok(cluster)
    }
}

impl Cluster {
    /// Reads a cluster file. Generated topics are placed with the default seed.
    ///
    /// # Errors
    /// If the file cannot be read, or does not describe a cluster.
    #[cfg(feature = "fs")]
    pub fn read(path: impl AsRef<Path>) -> Result<Self, InputError> {
        Self::from_source(&Source::read(path.as_ref())?)
    }

    /// Parses the text of a cluster file.
    ///
    /// # Errors
    /// If the text does not describe a cluster.
    pub fn from_json(text: &str) -> Result<Self, InputError> {
        Self::from_source(&Source::new("cluster", text))
    }

    pub(crate) fn from_source(source: &Source) -> Result<Self, InputError> {
        source.json::<ClusterFile>()?.build(DEFAULT_SEED).map_err(|problem| source.locate(problem))
    }
}

impl<'de> Deserialize<'de> for FormatVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            1 => Ok(Self),
            other => Err(de::Error::custom(format!(
                "file format version {other} is not known\nthis release reads version 1; a later one may need a newer brokersim"
            ))),
        }
    }
}

impl Serialize for FormatVersion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(1)
    }
}

impl<'de> Deserialize<'de> for Acks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)?.to_string().trim_matches('"') {
            "0" => Ok(Self::None),
            "1" => Ok(Self::Leader),
            "all" | "-1" => Ok(Self::All),
            other => Err(de::Error::custom(format!("`{other}` is not a value for acks\nwrite 0, 1 or \"all\""))),
        }
    }
}

impl Serialize for Acks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::None => serializer.serialize_u8(0),
            Self::Leader => serializer.serialize_u8(1),
            Self::All => serializer.serialize_str("all"),
        }
    }
}
