//! The changes of settings that brokers take (`ControllerConfigurationValidator`, `DynamicBrokerConfig`).

use super::{Exception, Kafka, Rejection};
use crate::admin::ConfigResource;
use crate::cluster::config::{
    self, Config, FOLLOWER_RATE, FOLLOWER_REPLICAS, LEADER_RATE, LEADER_REPLICAS, LOG_DIR_RATE, Scope,
};
use crate::cluster::{BrokerId, BrokerIndex};
use crate::input::Problem;
use crate::kafka_io::describe::broker_key;
use crate::kafka_io::dialect::TOO_LONG;
use crate::units::listed;

/// Of the brokers' settings that the model reads, those that change without a restart.
const DYNAMIC: &[&str] = &[
    LEADER_RATE,
    FOLLOWER_RATE,
    LOG_DIR_RATE,
    config::CORDONED_DIRS,
    "num.replica.fetchers",
    "num.recovery.threads.per.data.dir",
    "follower.fetch.last.tiered.offset.enable",
    "min.insync.replicas",
    "unclean.leader.election.enable",
    "log.cleanup.policy",
    "log.retention.ms",
    "log.retention.bytes",
    "log.roll.ms",
    "log.segment.bytes",
    "log.segment.delete.delay.ms",
    "log.local.retention.ms",
    "log.local.retention.bytes",
];

/// Whether a broker's `key` can have been set while it runs. Keys that the model does not read pass.
pub(super) fn is_dynamic(key: &str) -> bool {
    DYNAMIC.contains(&key) || config::scope_of(key).is_none() || [LEADER_REPLICAS, FOLLOWER_REPLICAS].contains(&key)
}

/// Why `key` is no setting of brokers, if it is none. They store such a key and never read it:
/// `DynamicBrokerConfig.validateConfigs` refuses only their own settings that need a restart.
pub(super) fn foreign_to_brokers(key: &str) -> Option<String> {
    match config::scope_of(key) {
        Some(Scope::Topic) if !DYNAMIC.contains(&key) => Some("set it with --entity-type topics".into()),
        _ if key == "batch.size" => Some("set it on the producers".into()),
        _ => config::check_key(key).err().map(|problem| problem.remedy),
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    pub set: Config,
    pub delete: Vec<String>,
}

/// What comes of changes that the brokers take.
pub(crate) struct Taken {
    pub changes: Changes,
    /// Keys that brokers store and never read.
    pub foreign: Option<Problem>,
    /// A sentence for each other key that has no effect here.
    pub ignored: Vec<String>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.set.is_empty() && self.delete.is_empty()
    }
}

impl Kafka<'_> {
    pub fn configured_topic(&self, name: &str) -> Result<u32, Rejection> {
        let topic = if self.through_zookeeper { format!("Topic \"{name}\"") } else { format!("The topic '{name}'") };
        let unknown = |problem| Exception::UnknownTopicOrPartition.saying(topic + " does not exist.", problem);
        self.cluster.find_topic(name).map_err(unknown)
    }

    /// A broker answers for its own settings, so it must be running unless ZooKeeper is asked.
    pub fn configured_broker(&self, id: BrokerId) -> Result<BrokerIndex, Rejection> {
        let found = if self.through_zookeeper { self.cluster.find_broker(id) } else { self.live_broker(id) };
        found.map_err(|problem| Exception::Timeout.saying("Timed out waiting for a node assignment.", problem))
    }

    /// The deletion of what is not set is dropped.
    pub fn check_changes(&self, resource: ConfigResource, changes: &Changes) -> Result<Taken, Rejection> {
        let mut taken = match resource {
            ConfigResource::Topic(_) => self.check_topic_settings(&changes.set)?,
            ConfigResource::Broker(broker) => self.check_settings(&changes.set, Scope::Broker, Some(broker))?,
            ConfigResource::Cluster => self.check_settings(&changes.set, Scope::Cluster, None)?,
        };
        let own = self.dynamic_config(resource);
        taken.changes.delete.extend(changes.delete.iter().filter(|key| own.get(key).is_some()).cloned());
        if let ConfigResource::Cluster = resource {
            // A cluster file may give a default under the topics' own key, which would hide the brokers'.
            let is_changed = |key: &String| changes.set.get(key).is_some() || changes.delete.contains(key);
            let keys = self.cluster.config.entries().map(|(key, _)| (key, broker_key(key)));
            let hiding = keys.filter(|(key, of_brokers)| key != of_brokers && is_changed(of_brokers));
            taken.changes.delete.extend(hiding.map(|(key, _)| key.to_owned()));
        }
        Ok(taken)
    }

    pub(super) fn check_topic_settings(&self, set: &Config) -> Result<Taken, Rejection> {
        self.check_settings(set, Scope::Topic, None)
    }

    fn check_settings(&self, set: &Config, scope: Scope, broker: Option<BrokerIndex>) -> Result<Taken, Rejection> {
        self.cluster.check_lengths(set).map_err(|problem| Exception::InvalidConfiguration.saying(TOO_LONG, problem))?;
        let (mut kept, mut foreign) = (set.clone(), Vec::new());
        for (key, value) in set.entries() {
            if let Some(remedy) = foreign_to_brokers(key).filter(|_| scope != Scope::Topic) {
                // In the cluster's config most of them would be taken for the topics' defaults.
                if !is_dynamic(key) || config::check(key, value).is_err() {
                    kept.remove(key);
                }
                foreign.push((key, remedy));
                continue;
            }
            if scope == Scope::Topic && config::scope_of(key).is_some_and(|home| home != Scope::Topic) {
                let problem =
                    Problem::new(format!("{key} is a setting of brokers"), "set it with --entity-type brokers");
                return Err(unknown_key(key, problem));
            }
            if scope != Scope::Topic && !is_dynamic(key) {
                return Err(self.not_dynamic(key, value, broker));
            }
            config::check(key, value).map_err(|fault| invalid(key, value, &fault))?;
        }
        let is_foreign = |key: &str| foreign.iter().any(|(told, _)| *told == key);
        let ignored = kept.ignored(scope, &self.cluster.rules).filter(|(key, _)| !is_foreign(key));
        let ignored = ignored.map(|(key, reason)| format!("{key} is kept but ignored, as it is {reason}.")).collect();
        let keys = listed(foreign.iter().map(|(key, _)| key));
        let foreign = foreign
            .first()
            .map(|(_, remedy)| Problem::new(format!("Kafka accepts {keys} on brokers, where it is ignored"), remedy));
        Ok(Taken { changes: Changes { set: kept, delete: Vec::new() }, foreign, ignored })
    }

    fn not_dynamic(&self, key: &str, value: &str, broker: Option<BrokerIndex>) -> Rejection {
        let problem = Problem::new(
            format!("brokers read {key} only from server.properties, when they start"),
            format!("simulate that with `configure {key}={value}` in the shell, or a `configure` step"),
        );
        let keys = if self.dialect.forgiving_configs { format!("[{key}]") } else { format!("Set({key})") };
        let resource = format!(
            "Invalid config value for resource ConfigResource(type=BROKER, name='{}'): ",
            broker.map(|broker| self.cluster.broker(broker).id.to_string()).unwrap_or_default()
        );
        let opening = if self.dialect.old_configs { resource.as_str() } else { "" };
        Exception::InvalidRequest.saying(format!("{opening}Cannot update these configs dynamically: {keys}"), problem)
    }
}

fn unknown_key(key: &str, problem: Problem) -> Rejection {
    Exception::InvalidConfiguration.saying(format!("Unknown topic config name: {key}"), problem)
}

/// A value that the model's own check refuses with `fault`.
fn invalid(key: &str, value: &str, fault: &str) -> Rejection {
    let (cause, remedy) = fault.rsplit_once('\n').unwrap_or((fault, ""));
    let problem = Problem::new(cause, remedy);
    if config::scope_of(key).is_none() {
        return unknown_key(key, problem);
    }
    let is_int = key.starts_with("num.") || key.ends_with("segment.bytes") || key == "min.insync.replicas";
    let reason = match config::check(key, "1") {
        Ok(()) if value.parse::<i64>().is_err() => {
            format!(": Not a number of type {}", if is_int { "INT" } else { "LONG" })
        }
        Err(_) if config::check(key, "true").is_ok() => ": Expected value to be either true or false".into(),
        _ => String::new(),
    };
    Exception::InvalidConfiguration.saying(format!("Invalid value {value} for configuration {key}{reason}"), problem)
}
