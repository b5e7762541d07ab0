//! The settings that brokers list, each with the layers from which it could come (`ConfigHelper`).

use super::changes::{foreign_to_brokers, is_dynamic};
use super::{Kafka, defaults};
use crate::admin::ConfigResource;
use crate::cluster::config::Config;
use crate::kafka_io::describe::{broker_defaults, broker_key, inherited};

/// `ConfigSource`, with its codes in Kafka's protocol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Topic = 1,
    Broker = 2,
    AllBrokers = 3,
    Static = 4,
    BuiltIn = 5,
}

pub(crate) struct Setting {
    pub key: String,
    /// A broker hides the value of a key that it does not know.
    pub value: Option<String>,
    /// Strongest first, each with the key there and its value.
    pub synonyms: Vec<(Origin, String, String)>,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::Topic => "DYNAMIC_TOPIC_CONFIG",
            Self::Broker => "DYNAMIC_BROKER_CONFIG",
            Self::AllBrokers => "DYNAMIC_DEFAULT_BROKER_CONFIG",
            Self::Static => "STATIC_BROKER_CONFIG",
            Self::BuiltIn => "DEFAULT_CONFIG",
        })
    }
}

impl Kafka<'_> {
    fn own_config(&self, resource: ConfigResource) -> Config {
        match resource {
            ConfigResource::Topic(topic) => {
                let topic = &self.cluster.topics[topic as usize];
                let mut config = topic.config.clone();
                self.live.settings_of(topic.partitions[0]).write_lists(&mut config);
                config
            }
            ConfigResource::Broker(broker) => self.cluster.broker(broker).config.clone(),
            ConfigResource::Cluster => broker_defaults(self.cluster),
        }
    }

    /// What is set on `resource` itself, and can be deleted. A cluster file does not say how a value was set, so
    /// one that could have been set while the brokers run counts.
    pub fn dynamic_config(&self, resource: ConfigResource) -> Config {
        let of_topic = matches!(resource, ConfigResource::Topic(_));
        self.own_config(resource).entries().filter(|(key, _)| of_topic || is_dynamic(key)).collect()
    }

    /// By key: the dynamic ones, or `all` that apply.
    pub fn settings(&self, resource: ConfigResource, all: bool) -> Vec<Setting> {
        let (own, shared) = (self.own_config(resource), broker_defaults(self.cluster));
        let (built_in, none) = (defaults::of_brokers(), Config::default());
        let layers = match resource {
            ConfigResource::Topic(_) => return self.topic_settings(&own, all),
            ConfigResource::Broker(_) => [&own, &shared, &built_in],
            ConfigResource::Cluster => [&none, &shared, &none],
        };
        let setting = |(key, value): (&str, &str)| {
            let or_static = |origin| if is_dynamic(key) { origin } else { Origin::Static };
            let origins = [or_static(Origin::Broker), or_static(Origin::AllBrokers), Origin::BuiltIn];
            let synonyms = origins.into_iter().zip(layers).filter_map(|(origin, config)| synonym(origin, config, key));
            let value = foreign_to_brokers(key).is_none().then(|| value.to_owned());
            Setting { key: key.to_owned(), value, synonyms: synonyms.collect() }
        };
        let listed = if all {
            layers.into_iter().rev().flat_map(Config::entries).collect()
        } else {
            self.dynamic_config(resource)
        };
        listed.entries().map(setting).collect()
    }

    /// The same for a topic with the settings `own`, which need not exist yet.
    pub fn topic_settings(&self, own: &Config, all: bool) -> Vec<Setting> {
        let (shared, built_in) = (broker_defaults(self.cluster), defaults::of_brokers());
        let beneath = [defaults::of_topics(self.cluster.release.version, &shared), inherited(&shared)];
        let listed: Config = beneath.iter().filter(|_| all).chain([own]).flat_map(Config::entries).collect();
        let setting = |(key, value): (&str, &str)| {
            let of_brokers = broker_key(key);
            let synonyms = [
                synonym(Origin::Topic, own, key),
                synonym(
                    if is_dynamic(&of_brokers) { Origin::AllBrokers } else { Origin::Static },
                    &shared,
                    &of_brokers,
                ),
                synonym(Origin::BuiltIn, &built_in, &of_brokers),
            ];
            Setting {
                key: key.to_owned(),
                value: Some(value.to_owned()),
                synonyms: synonyms.into_iter().flatten().collect(),
            }
        };
        listed.entries().map(setting).collect()
    }
}

fn synonym(origin: Origin, config: &Config, key: &str) -> Option<(Origin, String, String)> {
    Some((origin, key.to_owned(), config.get(key)?.to_owned()))
}
