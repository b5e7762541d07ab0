//! `kafka-configs --describe`: each setting, with its synonyms.

use super::answer::{Answer, Refused, joined};
use super::configs::{Entity, zookeeper_name};
use crate::kafka_io::brokers::Setting;

const NOT_ALL: &str = "--all lists what is set, and the common defaults. The real tool lists more.";

impl Answer<'_> {
    pub(super) fn describe_configs(&mut self, entity: &Entity, all: bool) -> Result<(), Refused> {
        let cluster = self.cluster;
        let name = match entity {
            Entity::Topic(None) => {
                let each = |name: &String| Entity::Topic(Some(name.clone()));
                return cluster.topic_index.keys().map(each).try_for_each(|one| self.describe_configs(&one, all));
            }
            Entity::Broker(None) => {
                let each = cluster.ids(&self.live_brokers()).into_iter().map(|id| Entity::Broker(Some(id)));
                return each.chain([Entity::BrokerDefaults]).try_for_each(|one| self.describe_configs(&one, all));
            }
            Entity::Topic(Some(name)) if self.passes_over_topic(entity, name) => return Ok(()),
            Entity::Topic(Some(name)) => format!("topic {name}"),
            Entity::Broker(Some(id)) => format!("broker {id}"),
            Entity::BrokerDefaults => String::new(),
        };
        let resource = self.resource(entity)?;
        if self.through_zookeeper {
            let own = self.dynamic_config(resource);
            let entries = joined(own.entries().map(|(key, value)| format!("{key}={value}")), ",");
            self.line(format!("Configs for {} are {entries}", zookeeper_name(entity)));
            return Ok(());
        }
        self.line(match (entity, self.dialect.old_configs) {
            (Entity::BrokerDefaults, true) => "Default config for brokers in the cluster are:".into(),
            (Entity::BrokerDefaults, false) => "Default configs for brokers in the cluster are:".into(),
            (_, true) => format!("Configs for {name} are:"),
            (_, false) => format!("{} configs for {name} are:", if all { "All" } else { "Dynamic" }),
        });
        if all && !self.reply.notes.iter().any(|said| said == NOT_ALL) {
            self.reply.notes.push(NOT_ALL.into());
        }
        for Setting { key, value, synonyms } in self.settings(resource, all) {
            let is_hidden = value.is_none();
            let synonym = |(origin, key, value): &(_, String, String)| {
                format!("{origin}:{key}={}", if is_hidden { "null" } else { value })
            };
            let (value, synonyms) = (value.as_deref().unwrap_or("null"), joined(synonyms.iter().map(synonym), ", "));
            self.line(format!("  {key}={value} sensitive={is_hidden} synonyms={{{synonyms}}}"));
        }
        Ok(())
    }

    /// Says what some releases do of a topic that does not exist, and whether this is such a case.
    fn passes_over_topic(&mut self, entity: &Entity, name: &str) -> bool {
        let Err(problem) = self.cluster.find_topic(name) else { return false };
        match (self.through_zookeeper, self.dialect.forgiving_configs) {
            (true, _) => self.line(format!("Configs for {} are ", zookeeper_name(entity))),
            (_, true) => self.line(format!("The topic '{name}' doesn't exist and doesn't have dynamic config.")),
            _ => return false,
        }
        self.reply.refusal = Some(problem);
        true
    }
}
