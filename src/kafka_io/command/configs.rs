//! `kafka-configs`: its requests, and `--alter` (`ConfigCommand`).

use super::answer::{Answer, Refused, joined};
use super::flags::{Flags, items, number};
use crate::cluster::config::{self, Config, FOLLOWER_RATE, LEADER_RATE, LOG_DIR_RATE, Scope};
use crate::cluster::{BrokerId, BrokerIndex};
use crate::input::Problem;
use crate::kafka_io::capture::pattern;
use crate::scenario::Action;

/// Of the brokers' settings that the model reads, those that change without a restart.
const DYNAMIC: &[&str] = &[
    LEADER_RATE,
    FOLLOWER_RATE,
    LOG_DIR_RATE,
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

/// Whether `kafka-configs` can set `key` on a broker. Keys that the model does not read pass.
pub(super) fn is_dynamic(key: &str) -> bool {
    DYNAMIC.contains(&key) || config::scope_of(key).is_none()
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

/// An exception from the brokers, as the tool passes it on.
pub(super) fn exception(class: &str, message: &str, problem: Problem) -> Refused {
    Refused::new(
        format!("java.util.concurrent.ExecutionException: org.apache.kafka.common.errors.{class}: {message}"),
        problem,
    )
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

    pub(super) fn configured_topic(&self, name: &str) -> Result<u32, Refused> {
        let unknown = |problem| {
            exception("UnknownTopicOrPartitionException", &format!("Topic '{name}' does not exist."), problem)
        };
        self.cluster.find_topic(name).map_err(unknown)
    }

    /// A broker answers for its own settings, so it must be running unless ZooKeeper is asked.
    pub(super) fn configured_broker(&self, id: BrokerId) -> Result<BrokerIndex, Refused> {
        let found = if self.through_zookeeper { self.cluster.find_broker(id) } else { self.live_broker(id) };
        found.map_err(|problem| exception("TimeoutException", "Timed out waiting for a node assignment.", problem))
    }

    fn alter_configs(&mut self, entity: &Entity, changes: &Changes) -> Result<(), Refused> {
        let cluster = self.cluster;
        let (scope, current, action) = match entity {
            Entity::Topic(Some(name)) => (
                Scope::Topic,
                &cluster.topics[self.configured_topic(name)? as usize].config,
                changes.action(Some(name), None),
            ),
            Entity::Broker(Some(id)) => {
                let broker = self.configured_broker(*id)?;
                (Scope::Broker, &cluster.broker(broker).config, changes.action(None, Some(broker)))
            }
            _ => (Scope::Cluster, &cluster.config, changes.action(None, None)),
        };
        let is_set = |key: &str| current.get(key).is_some() && (scope == Scope::Topic || is_dynamic(key));
        let absent = joined(changes.delete.iter().filter(|key| !is_set(key)), ",");
        if !absent.is_empty() {
            let problem = Problem::new(format!("{absent} is not set there"), "--describe shows what can be deleted");
            return Err(Refused::new(format!("Invalid config(s): {absent}"), problem));
        }
        self.check_changes(changes, scope)?;
        self.line(self.completed(entity));
        self.act(action);
        Ok(())
    }

    /// Refuses what the brokers would, and notes the keys that have no effect here.
    pub(super) fn check_changes(&mut self, changes: &Changes, scope: Scope) -> Result<(), Refused> {
        for (key, value) in changes.set.entries() {
            let of_brokers = config::scope_of(key).is_some_and(|home| home != Scope::Topic);
            if scope == Scope::Topic && of_brokers {
                let problem =
                    Problem::new(format!("{key} is a setting of brokers"), "set it with --entity-type brokers");
                return Err(exception(
                    "InvalidConfigurationException",
                    &format!("Unknown topic config name: {key}"),
                    problem,
                ));
            }
            if scope != Scope::Topic && !is_dynamic(key) {
                let problem = match of_brokers {
                    true => Problem::new(
                        format!("brokers read {key} only from server.properties, when they start"),
                        format!("simulate that with `configure {key}={value}` in the shell, or a `configure` step"),
                    ),
                    false => Problem::new(format!("{key} is a setting of topics"), "set it with --entity-type topics"),
                };
                return Err(exception(
                    "InvalidRequestException",
                    &format!("Cannot update these configs dynamically: Set({key})"),
                    problem,
                ));
            }
            config::check(key, value).map_err(|fault| {
                let (cause, remedy) = fault.rsplit_once('\n').unwrap_or((&fault, ""));
                let message = match config::scope_of(key) {
                    Some(_) => format!("Invalid value {value} for configuration {key}"),
                    None => {
                        format!("Unknown {} config name: {key}", if scope == Scope::Topic { "topic" } else { "broker" })
                    }
                };
                exception("InvalidConfigurationException", &message, Problem::new(cause, remedy))
            })?;
        }
        let ignored = changes.set.ignored(scope, &self.cluster.rules);
        self.reply.notes.extend(ignored.map(|(key, reason)| format!("{key} is kept but ignored, as it is {reason}.")));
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
