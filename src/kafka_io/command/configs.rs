//! `kafka-configs`: its requests, and `--alter` (`ConfigCommand`).

use super::answer::{Answer, Refused, joined};
use super::flags::{Flags, items, number};
use crate::admin::ConfigResource;
use crate::cluster::BrokerId;
use crate::cluster::config::Config;
use crate::input::Problem;
use crate::kafka_io::brokers::{Changes, Exception, Rejection};
use crate::kafka_io::capture::pattern;
use crate::scenario::{Action, Configure};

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

/// The values are not checked: the brokers do that, in their own words.
pub(super) fn changes_in<'a>(
    set: impl Iterator<Item = &'a str>,
    delete: impl Iterator<Item = &'a str>,
) -> Result<Changes, Problem> {
    let mut changes = Changes { set: Config::default(), delete: delete.flat_map(items).map(str::to_owned).collect() };
    for entry in set {
        let Some((key, value)) = entry.split_once('=').filter(|(key, _)| !key.trim().is_empty()) else {
            let remedy = "write KEY=VALUE, with square brackets around a value that has commas: KEY=[0:1,0:2]";
            return Err(Problem::new(format!("`{entry}` is not in the format \"key=val\""), remedy));
        };
        changes.set.set(key.trim(), value.trim().trim_start_matches('[').trim_end_matches(']').trim());
    }
    Ok(changes)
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
    let changes = changes_in(added.map(|entry| entry.as_str()), flags.values("delete-config"))?;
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

    /// `entity` has a name, or is the brokers' defaults.
    pub(super) fn resource(&self, entity: &Entity) -> Result<ConfigResource, Refused> {
        let found = match entity {
            Entity::Topic(Some(name)) => self.configured_topic(name).map(ConfigResource::Topic),
            Entity::Broker(Some(id)) => self.configured_broker(*id).map(ConfigResource::Broker),
            _ => Ok(ConfigResource::Cluster),
        };
        found.map_err(|rejection| self.rejected(rejection))
    }

    fn alter_configs(&mut self, entity: &Entity, changes: &Changes) -> Result<(), Refused> {
        let resource = self.resource(entity)?;
        let current = self.dynamic_config(resource);
        let absent = joined(changes.delete.iter().filter(|key| current.get(key).is_none()), ",");
        if !absent.is_empty() {
            let problem = Problem::new(format!("{absent} is not set there"), "--describe shows what can be deleted");
            if !self.dialect.forgiving_configs {
                return Err(Refused::new(format!("Invalid config(s): {absent}"), problem));
            }
            self.reply.notes.push(format!("{absent} was not set there, so nothing was deleted for it."));
        }
        self.change(resource, changes).map_err(|rejection| self.rejected(rejection))?;
        self.line(self.completed(entity));
        Ok(())
    }

    /// Makes the changes if the brokers take them, and notes the keys that have no effect.
    pub(super) fn change(&mut self, resource: ConfigResource, changes: &Changes) -> Result<(), Rejection> {
        let taken = self.check_changes(resource, changes)?;
        let (topic, broker) = match resource {
            ConfigResource::Topic(topic) => (Some(self.cluster.topics[topic as usize].name.clone()), None),
            ConfigResource::Broker(broker) => (None, Some(broker)),
            ConfigResource::Cluster => (None, None),
        };
        let Changes { set, delete } = taken.changes;
        self.act(Action::Configure(vec![Configure { topic, broker, set, delete }]));
        self.reply.notes.extend(taken.ignored);
        self.reply.refusal = taken.foreign;
        Ok(())
    }

    /// What comes from a broker is wrapped in the client's exception.
    fn rejected(&self, rejection: Rejection) -> Refused {
        let (heading, message) =
            (format!("Error while executing config command with args '{}'", self.arguments), &rejection.message);
        let printed = match rejection.exception {
            _ if !self.through_zookeeper => format!("{heading}\njava.util.concurrent.ExecutionException: {rejection}"),
            Exception::UnknownTopicOrPartition => format!("{heading}\nkafka.admin.AdminOperationException: {message}"),
            Exception::InvalidConfiguration if message.starts_with("Invalid value") => {
                format!("{heading}\norg.apache.kafka.common.config.ConfigException: {message}")
            }
            Exception::InvalidConfiguration => message.clone(),
            _ => format!("{heading}\n{rejection}"),
        };
        Refused::new(printed, rejection.problem)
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
