//! Prints a cluster as `kafka-topics --describe` of its release does (`TopicCommand`).

use crate::cluster::config::{Config, Scope, modelled_keys, scope_of};
use crate::cluster::release::{Controller, Version};
use crate::cluster::{BrokerIndex, Cluster, PartitionIndex, Topic};

/// The first release whose topics have ids (KIP-516).
const FIRST_WITH_TOPIC_IDS: Version = Version(2, 8);

/// Every topic's header and rows.
pub(crate) fn render(cluster: &Cluster) -> String {
    let (listing, mut text) = (Listing::of(cluster), String::new());
    for topic in &cluster.topics {
        text += &listing.header(topic);
        text.extend(topic.partitions.iter().map(|&index| listing.row(index)));
    }
    text
}

pub(crate) struct Listing<'a> {
    pub cluster: &'a Cluster,
    /// ZooKeeper knows only a topic's own settings, and stores no leader as -1.
    pub through_zookeeper: bool,
}

impl<'a> Listing<'a> {
    /// The oldest layout is that of the tool as it was then used, with `--zookeeper`.
    pub fn of(cluster: &'a Cluster) -> Self {
        Self { cluster, through_zookeeper: !cluster.rules.describe_spaces_header }
    }

    /// A topic's first line, with its line end.
    pub fn header(&self, topic: &Topic) -> String {
        let (cluster, name, count) = (self.cluster, &topic.name, topic.partitions.len());
        let space = if cluster.rules.describe_spaces_header { " " } else { "" };
        let has_id = cluster.release.version >= FIRST_WITH_TOPIC_IDS;
        let id = if has_id { format!("\tTopicId: {}", topic_id(name)) } else { String::new() };
        let factor = topic.partitions.first().map_or(0, |&first| self.replication_factor(first));
        let configs = self.configs(topic);
        format!(
            "Topic:{space}{name}{id}\tPartitionCount:{space}{count}\
             \tReplicationFactor:{space}{factor}\tConfigs:{space}{configs}\n"
        )
    }

    pub fn replication_factor(&self, index: PartitionIndex) -> usize {
        let state = &self.cluster.partition(index).state;
        if self.cluster.rules.describe_shows_moves { state.original().len() } else { state.replicas.len() }
    }

    /// The settings that are not Kafka's built-in defaults, as `key=value` between commas.
    pub fn configs(&self, topic: &Topic) -> String {
        let mut config =
            if self.through_zookeeper { Config::default() } else { inherited(&broker_defaults(self.cluster)) };
        config.overlay(&topic.config);
        let mut entries: Vec<(&str, &str)> = config.entries().collect();
        let buckets = (entries.len() * 4).div_ceil(3).next_power_of_two().max(CONFIG_BUCKETS);
        entries.sort_by_key(|(key, _)| java_hash(key) as usize % buckets);
        entries.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
    }

    /// A partition's line, with its line end.
    pub fn row(&self, index: PartitionIndex) -> String {
        let cluster = self.cluster;
        let (partition, rules) = (cluster.partition(index), &cluster.rules);
        let state = &partition.state;
        let ids =
            |brokers: &[BrokerIndex]| cluster.ids(brokers).iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let leader = match state.leader {
            Some(leader) => ids(&[leader]),
            None if self.through_zookeeper => "-1".into(),
            None => "none".into(),
        };
        // The oldest brokers send no ISR with a partition that has no leader.
        let hides_isr = state.leader.is_none() && !self.through_zookeeper && !rules.describe_spaces_header;
        let mut line = format!(
            "\tTopic: {}\tPartition: {}\tLeader: {leader}\tReplicas: {}\tIsr: {}",
            cluster.topic_of(index).name,
            partition.number,
            ids(&state.replicas),
            ids(if hides_isr { &[] } else { &state.isr })
        );
        if rules.describe_shows_moves && state.moving {
            line += &format!("\tAdding Replicas: {}\tRemoving Replicas: {}", ids(&state.adding), ids(&state.removing));
        }
        if rules.describe_shows_elr {
            line += &match rules.controller {
                Controller::Zookeeper => "\tElr: N/A\tLastKnownElr: N/A".into(),
                Controller::Kraft => {
                    format!("\tElr: {}\tLastKnownElr: {}", ids(&state.elr), ids(state.last_known_leader.as_slice()))
                }
            };
        }
        line + "\n"
    }
}

/// The settings of all brokers, by their own keys. With eligible leaders on, the controller writes one itself.
pub(crate) fn broker_defaults(cluster: &Cluster) -> Config {
    let mut config = Config::default();
    if cluster.controller_settings().eligible_leaders {
        config.set("min.insync.replicas", 1);
    }
    config.overlay(&cluster.config);
    for (key, value) in cluster.config.entries().filter(|(key, _)| scope_of(key) == Some(Scope::Topic)) {
        config.remove(key);
        config.set(&broker_key(key), value);
    }
    config
}

/// The key by which brokers set the default for a topic's `key`.
pub(crate) fn broker_key(key: &str) -> String {
    let with_log = if key == "segment.ms" { "log.roll.ms".into() } else { format!("log.{key}") };
    if scope_of(&with_log).is_some() { with_log } else { key.to_owned() }
}

/// What topics take from [`broker_defaults`], by the topics' own keys.
pub(crate) fn inherited(of_brokers: &Config) -> Config {
    let keys =
        modelled_keys().filter(|key| scope_of(key) == Some(Scope::Topic) && !key.ends_with("throttled.replicas"));
    keys.filter_map(|key| Some((key, of_brokers.get(&broker_key(key))?))).collect()
}

/// The tool lists settings in the order of a Java hash table that holds all of a topic's keys.
const CONFIG_BUCKETS: usize = 64;

fn java_hash(key: &str) -> u32 {
    let hash = key.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    hash ^ (hash >> 16)
}

/// A topic's id, which depends on the name alone (its 128-bit FNV-1a hash).
pub(crate) fn topic_uuid(name: &str) -> u128 {
    const BASIS: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    // Several passes spread a short name over all the bits.
    let hash = name.repeat(4).bytes().fold(BASIS, |hash, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME));
    // Kafka never issues an id that starts with a hyphen.
    hash >> 1
}

/// As Kafka prints it: 22 characters of URL-safe base64.
pub(crate) fn topic_id(name: &str) -> String {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let bits = topic_uuid(name);
    (0..22).map(|at| char::from(DIGITS[(bits << (6 * at) >> 122) as usize])).collect()
}

#[cfg(all(test, feature = "cli"))]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::input::Source;
    use crate::kafka_io::import::{Options, import};

    fn cluster(kafka: &str, controller: &str) -> Cluster {
        let config = json!({
            "follower.replication.throttled.replicas": "0:4",
            "leader.replication.throttled.replicas": "0:1,0:2,0:3",
            "min.insync.replicas": 2
        });
        let elr = if kafka == "4.3" { vec![5] } else { Vec::new() };
        let partitions = json!([
            {"partition": 0, "replicas": [4, 2, 3, 1], "leader": 1, "isr": [1, 2, 3], "adding": [4], "removing": [1]},
            {"partition": 1, "replicas": [5], "leader": null, "isr": [], "elr": elr, "last_known_leader": elr.first()}
        ]);
        let topics = json!([{"name": "orders", "config": config, "partitions": partitions}]);
        let file = json!({"kafka": kafka, "controller": controller, "brokers": {"count": 5}, "topics": topics});
        Cluster::from_json(&file.to_string()).unwrap()
    }

    #[test]
    fn the_newest_layout_matches_a_real_brokers() {
        let id = topic_id("orders");
        assert!(id.len() == 22 && id != topic_id("orderz"));
        assert_eq!(
            render(&cluster("4.3", "kraft")).replace(&id, "ID"),
            "Topic: orders\tTopicId: ID\tPartitionCount: 2\tReplicationFactor: 3\tConfigs: \
             leader.replication.throttled.replicas=0:1,0:2,0:3,min.insync.replicas=2,\
             follower.replication.throttled.replicas=0:4\n\
             \tTopic: orders\tPartition: 0\tLeader: 1\tReplicas: 4,2,3,1\tIsr: 1,2,3\
             \tAdding Replicas: 4\tRemoving Replicas: 1\tElr: \tLastKnownElr: \n\
             \tTopic: orders\tPartition: 1\tLeader: none\tReplicas: 5\tIsr: \tElr: 5\tLastKnownElr: 5\n"
        );
    }

    #[test]
    fn the_oldest_layout_is_tight_and_hides_moves() {
        let text = render(&cluster("2.3", "zookeeper"));
        assert!(text.starts_with("Topic:orders\tPartitionCount:2\tReplicationFactor:4\tConfigs:leader."));
        assert!(text.ends_with("\tIsr: 1,2,3\n\tTopic: orders\tPartition: 1\tLeader: -1\tReplicas: 5\tIsr: \n"));
    }

    #[test]
    fn what_is_printed_imports_to_the_same_state() {
        for (kafka, controller) in [("2.6", "zookeeper"), ("3.5", "kraft"), ("3.9", "zookeeper"), ("4.3", "kraft")] {
            let original = cluster(kafka, controller);
            let sources = [Source::new("describe", render(&original))];
            let copy = import(&sources, &Options::default()).unwrap().file.build(0).unwrap();
            assert_eq!(copy.topics[0].config, original.topics[0].config);
            assert_eq!([0, 1].map(|at| &copy.partition(at).state), [0, 1].map(|at| &original.partition(at).state));
        }
    }
}
