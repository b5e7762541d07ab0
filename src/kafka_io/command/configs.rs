//! `kafka-configs`: its requests, and `--alter` (`ConfigCommand`).

use super::answer::{Answer, Refused, joined};
use super::flags::{Flags, items, number};
use crate::cluster::config::{
    self, Config, FOLLOWER_RATE, FOLLOWER_REPLICAS, LEADER_RATE, LEADER_REPLICAS, LOG_DIR_RATE, Scope,
};
use crate::cluster::{BrokerId, BrokerIndex};
use crate::input::Problem;
use crate::kafka_io::capture::pattern;
use crate::scenario::Action;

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
    "log.segment.bytes",
    "log.segment.delete.delay.ms",
    "log.local.retention.ms",
    "log.local.retention.bytes",
];

/// Whether a broker's `key` can have been set by `kafka-configs`. Keys that the model does not read pass.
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

#[derive(Clone, Debug)]
pub(super) enum Request {
    Describe { entity: Entity, all: bool },
    Alter(Entity, Changes),
}

/// With no name, every topic or broker.
#[derive(Clone, Debug)]
pub(super) enum Entity {
    Topic(Option<String>),
    Broker(Option<BrokerId>),
    BrokerDefaults,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Changes {
    /// Not yet checked: the brokers do that, in their own words.
    pub set: Config,
    delete: Vec<String>,
}

impl Changes {
    pub fn parse<'a>(
        set: impl Iterator<Item = &'a str>,
        delete: impl Iterator<Item = &'a str>,
    ) -> Result<Self, Problem> {
        let mut changes = Self { set: Config::default(), delete: delete.flat_map(items).map(str::to_owned).collect() };
        for entry in set {
            let Some((key, value)) = entry.split_once('=').filter(|(key, _)| !key.trim().is_empty()) else {
                let remedy = "write KEY=VALUE, with square brackets around a value that has commas: KEY=[0:1,0:2]";
                return Err(Problem::new(format!("`{entry}` is not in the format \"key=val\""), remedy));
            };
            changes.set.set(key.trim(), value.trim().trim_start_matches('[').trim_end_matches(']').trim());
        }
        Ok(changes)
    }

    pub fn is_empty(&self) -> bool {
        self.set.is_empty() && self.delete.is_empty()
    }

    pub fn action(&self, topic: Option<&str>, broker: Option<BrokerIndex>) -> Action {
        Action::Configure {
            topic: topic.map(str::to_owned),
            broker,
            set: self.set.clone(),
            delete: self.delete.clone(),
        }
    }
}

pub(super) fn parse(flags: &Flags) -> Result<Request, Problem> {
    let entity = entity(flags)?;
    if flags.has("describe") {
        return Ok(Request::Describe { entity, all: flags.has("all") });
    }
    if matches!(entity, Entity::Topic(None) | Entity::Broker(None)) {
        let remedy = "add --entity-name, or --entity-default for all brokers";
        return Err(Problem::new("an entity name must be specified with --alter", remedy));
    }
    let added = pattern!(r"(\[[^\]]*\]|[^,])+").find_iter(flags.value("add-config").unwrap_or_default());
    let changes = Changes::parse(added.map(|entry| entry.as_str()), flags.values("delete-config"))?;
    if changes.is_empty() {
        return Err(Problem::new("--alter has nothing to change", "add --add-config or --delete-config"));
    }
    Ok(Request::Alter(entity, changes))
}

fn entity(flags: &Flags) -> Result<Entity, Problem> {
    let given = |names: &[&str]| names.iter().filter(|name| flags.has(name)).count();
    let shorthands = ["topic", "broker", "broker-defaults"];
    if given(&["entity-type"]) + given(&shorthands) != 1
        || given(&["entity-name", "entity-default"]) + given(&shorthands) > 1
    {
        let remedy = "give --entity-type topics or brokers, and at most one of --entity-name and --entity-default";
        return Err(Problem::new("the command must name one entity", remedy));
    }
    let name = flags.value("entity-name").or(flags.value("topic")).or(flags.value("broker"));
    let defaults = given(&["entity-default", "broker-defaults"]) > 0;
    match flags.value("entity-type").unwrap_or(if flags.has("topic") { "topics" } else { "brokers" }) {
        "topics" if defaults => Err(Problem::new("topics have no default entity", "set the default on the brokers")),
        "topics" => Ok(Entity::Topic(name.map(str::to_owned))),
        "brokers" if defaults => Ok(Entity::BrokerDefaults),
        "brokers" => Ok(Entity::Broker(name.map(|id| number("entity-name", id)).transpose()?)),
        other => Err(Problem::new(format!("the entity type `{other}` is not simulated"), "write topics or brokers")),
    }
}

impl Answer<'_> {
    pub(super) fn configs(&mut self, request: &Request) -> Result<(), Refused> {
        if self.through_zookeeper && !self.dialect.old_configs {
            self.warn_of_zookeeper();
        }
        match request {
            Request::Describe { entity, all } => self.describe_configs(entity, *all),
            Request::Alter(entity, changes) => self.alter_configs(entity, changes),
        }
    }

    fn alter_configs(&mut self, entity: &Entity, changes: &Changes) -> Result<(), Refused> {
        let cluster = self.cluster;
        let (topic, broker) = match entity {
            Entity::Topic(name) => (name.as_deref(), None),
            Entity::Broker(id) => (None, id.map(|id| self.configured_broker(id)).transpose()?),
            Entity::BrokerDefaults => (None, None),
        };
        let (scope, current) = match (topic, broker) {
            (Some(name), _) => (Scope::Topic, &cluster.topics[self.configured_topic(name)? as usize].config),
            (_, Some(broker)) => (Scope::Broker, &cluster.broker(broker).config),
            _ => (Scope::Cluster, &cluster.config),
        };
        let is_set = |key: &str| current.get(key).is_some() && (scope == Scope::Topic || is_dynamic(key));
        let absent = joined(changes.delete.iter().filter(|key| !is_set(key)), ",");
        if !absent.is_empty() {
            let problem = Problem::new(format!("{absent} is not set there"), "--describe shows what can be deleted");
            if !self.dialect.forgiving_configs {
                return Err(Refused::new(format!("Invalid config(s): {absent}"), problem));
            }
            self.reply.notes.push(format!("{absent} was not set there, so nothing was deleted for it."));
        }
        let set = self.check_changes(changes, scope, broker).map_err(|rejection| self.rejected(rejection))?;
        let delete = changes.delete.iter().filter(|key| is_set(key)).cloned().collect();
        self.line(self.completed(entity));
        self.act(Changes { set, delete }.action(topic, broker));
        Ok(())
    }

    fn completed(&self, entity: &Entity) -> String {
        match (entity, self.dialect.old_configs) {
            (_, old) if self.through_zookeeper => {
                format!(
                    "Completed {}pdating config for entity: {}.",
                    if old { "U" } else { "u" },
                    zookeeper_name(entity)
                )
            }
            (Entity::Topic(Some(name)), _) => format!("Completed updating config for topic {name}."),
            (Entity::Broker(Some(id)), true) => format!("Completed updating config for broker: {id}."),
            (Entity::Broker(Some(id)), false) => format!("Completed updating config for broker {id}."),
            (_, true) => "Completed updating default config for brokers in the cluster,".into(),
            (_, false) => "Completed updating default config for brokers in the cluster.".into(),
        }
    }
}

/// An entity as the tool names it when it talks to ZooKeeper.
pub(super) fn zookeeper_name(entity: &Entity) -> String {
    match entity {
        Entity::Topic(Some(name)) => format!("topic '{name}'"),
        Entity::Broker(Some(id)) => format!("brokers '{id}'"),
        _ => "default brokers".into(),
    }
}
