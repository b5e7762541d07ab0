//! `kafka-configs --describe`: each setting, with the layers from which it could come.

use std::collections::BTreeSet;

use super::answer::{Answer, Refused, joined};
use super::configs::{Entity, foreign_to_brokers, is_dynamic, zookeeper_name};
use crate::cluster::config::Config;
use crate::kafka_io::describe::{broker_defaults, broker_key, inherited};

/// The defaults that no release has changed, by the names that brokers use.
const DEFAULTS: &[(&str, &str)] = &[
    ("auto.leader.rebalance.enable", "true"),
    ("leader.imbalance.check.interval.seconds", "300"),
    ("log.cleanup.policy", "delete"),
    ("log.retention.bytes", "-1"),
    ("log.segment.bytes", "1073741824"),
    ("min.insync.replicas", "1"),
    ("num.replica.fetchers", "1"),
    ("replica.fetch.max.bytes", "1048576"),
    ("replica.fetch.response.max.bytes", "10485760"),
    ("unclean.leader.election.enable", "false"),
];

/// Where a value comes from, its key there, and the value.
type Synonym = (&'static str, String, String);

fn default_config() -> Config {
    let mut config = Config::default();
    DEFAULTS.iter().for_each(|(key, value)| config.set(key, value));
    config
}

impl Answer<'_> {
    pub(super) fn describe_configs(&mut self, entity: &Entity, all: bool) -> Result<(), Refused> {
        let cluster = self.cluster;
        let (own, name) = match entity {
            Entity::Topic(None) => {
                let each = |name: &String| Entity::Topic(Some(name.clone()));
                return cluster.topic_index.keys().map(each).try_for_each(|one| self.describe_configs(&one, all));
            }
            Entity::Broker(None) => {
                let each = cluster.ids(&self.live_brokers()).into_iter().map(|id| Entity::Broker(Some(id)));
                return each.chain([Entity::BrokerDefaults]).try_for_each(|one| self.describe_configs(&one, all));
            }
            Entity::Topic(Some(name)) if self.passes_over_topic(entity, name) => return Ok(()),
            Entity::Topic(Some(name)) => {
                (&cluster.topics[self.configured_topic(name)? as usize].config, format!("topic {name}"))
            }
            Entity::Broker(Some(id)) => (&cluster.broker(self.configured_broker(*id)?).config, format!("broker {id}")),
            Entity::BrokerDefaults => (&broker_defaults(cluster), String::new()),
        };
        let of_topic = matches!(entity, Entity::Topic(_));
        let dynamic = own.entries().filter(|(key, _)| of_topic || is_dynamic(key));
        if self.through_zookeeper {
            let entries = joined(dynamic.map(|(key, value)| format!("{key}={value}")), ",");
            self.line(format!("Configs for {} are {entries}", zookeeper_name(entity)));
            return Ok(());
        }
        self.line(match (entity, self.dialect.old_configs) {
            (Entity::BrokerDefaults, true) => "Default config for brokers in the cluster are:".into(),
            (Entity::BrokerDefaults, false) => "Default configs for brokers in the cluster are:".into(),
            (_, true) => format!("Configs for {name} are:"),
            (_, false) => format!("{} configs for {name} are:", if all { "All" } else { "Dynamic" }),
        });
        let mut keys: BTreeSet<String> = dynamic.map(|(key, _)| key.to_owned()).collect();
        if all {
            keys.extend(self.every_key(own, of_topic));
        }
        for key in keys {
            let mut synonyms = self.synonyms(entity, own, &key);
            // A broker hides the value of a key that it does not know.
            let hidden = !of_topic && foreign_to_brokers(&key).is_some();
            synonyms.iter_mut().filter(|_| hidden).for_each(|(.., value)| *value = "null".into());
            let value = synonyms.first().map_or("null", |(.., value)| value);
            let sources = joined(synonyms.iter().map(|(source, key, value)| format!("{source}:{key}={value}")), ", ");
            self.line(format!("  {key}={value} sensitive={hidden} synonyms={{{sources}}}"));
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

    fn every_key(&mut self, own: &Config, of_topic: bool) -> Vec<String> {
        let note = "--all lists what is set, and a few defaults. The real tool lists hundreds.";
        if !self.reply.notes.iter().any(|said| said == note) {
            self.reply.notes.push(note.into());
        }
        let mut all = default_config();
        all.overlay(&broker_defaults(self.cluster));
        if of_topic {
            all = inherited(&all);
        }
        all.overlay(own);
        all.entries().map(|(key, _)| key.to_owned()).collect()
    }

    /// Strongest first. A cluster file does not say how a value was set, so one that could have
    /// been set while the brokers run counts as dynamic.
    fn synonyms(&self, entity: &Entity, own: &Config, key: &str) -> Vec<Synonym> {
        let shared_key = if matches!(entity, Entity::Topic(_)) { broker_key(key) } else { key.to_owned() };
        let or_static = |source| if is_dynamic(&shared_key) { source } else { "STATIC_BROKER_CONFIG" };
        let own_source = match entity {
            Entity::Topic(_) => Some("DYNAMIC_TOPIC_CONFIG"),
            Entity::Broker(_) => Some(or_static("DYNAMIC_BROKER_CONFIG")),
            Entity::BrokerDefaults => None,
        };
        let layer = |source, config: &Config, key: &str| Some((source, key.to_owned(), config.get(key)?.to_owned()));
        let layers = [
            own_source.and_then(|source| layer(source, own, key)),
            layer(or_static("DYNAMIC_DEFAULT_BROKER_CONFIG"), &broker_defaults(self.cluster), &shared_key),
            layer("DEFAULT_CONFIG", &default_config(), &shared_key).filter(|_| own_source.is_some()),
        ];
        layers.into_iter().flatten().collect()
    }
}
