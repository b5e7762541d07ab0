//! Prints a cluster as `kafka-topics --describe` of its release does (`TopicCommand`).

use crate::cluster::release::{Controller, Version};
use crate::cluster::{BrokerIndex, Cluster, PartitionIndex, Topic};

/// The first release whose topics have ids (KIP-516).
const FIRST_WITH_TOPIC_IDS: Version = Version(2, 8);

/// Every topic's header and rows.
pub(crate) fn render(cluster: &Cluster) -> String {
    let mut text = String::new();
    for topic in &cluster.topics {
        text += &header(cluster, topic);
        text.extend(topic.partitions.iter().map(|&index| row(cluster, index)));
    }
    text
}

/// A topic's first line, with its line end.
pub(crate) fn header(cluster: &Cluster, topic: &Topic) -> String {
    let (name, count) = (&topic.name, topic.partitions.len());
    let space = if cluster.rules.describe_spaces_header { " " } else { "" };
    let has_id = cluster.release.version >= FIRST_WITH_TOPIC_IDS;
    let id = if has_id { format!("\tTopicId: {}", topic_id(name)) } else { String::new() };
    let factor = topic.partitions.first().map_or(0, |&first| {
        let state = &cluster.partition(first).state;
        if cluster.rules.describe_shows_moves { state.original().len() } else { state.replicas.len() }
    });
    let mut entries: Vec<(&str, &str)> = topic.config.entries().collect();
    let buckets = (entries.len() * 4).div_ceil(3).next_power_of_two().max(CONFIG_BUCKETS);
    entries.sort_by_key(|(key, _)| java_hash(key) as usize % buckets);
    let configs: Vec<String> = entries.iter().map(|(key, value)| format!("{key}={value}")).collect();
    format!(
        "Topic:{space}{name}{id}\tPartitionCount:{space}{count}\tReplicationFactor:{space}{factor}\tConfigs:{space}{}\n",
        configs.join(",")
    )
}

/// A partition's line, with its line end.
pub(crate) fn row(cluster: &Cluster, index: PartitionIndex) -> String {
    let (partition, rules) = (cluster.partition(index), &cluster.rules);
    let state = &partition.state;
    let ids = |brokers: &[BrokerIndex]| cluster.ids(brokers).iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let leader = match state.leader {
        Some(leader) => ids(&[leader]),
        // The oldest layout is that of the tool as it was then used, with --zookeeper.
        None if !rules.describe_spaces_header => "-1".into(),
        None => "none".into(),
    };
    let mut line = format!(
        "\tTopic: {}\tPartition: {}\tLeader: {leader}\tReplicas: {}\tIsr: {}",
        cluster.topic_of(index).name,
        partition.number,
        ids(&state.replicas),
        ids(&state.isr)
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

/// The tool lists settings in the order of a Java hash table that holds all of a topic's keys.
const CONFIG_BUCKETS: usize = 64;

fn java_hash(key: &str) -> u32 {
    let hash = key.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    hash ^ (hash >> 16)
}

/// 22 characters of URL-safe base64 that depend on the name alone (its 128-bit FNV-1a hash).
fn topic_id(name: &str) -> String {
    const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    const BASIS: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    // Several passes spread a short name over all the bits.
    let hash = name.repeat(4).bytes().fold(BASIS, |hash, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME));
    // Kafka never issues an id that starts with a hyphen.
    let bits = hash >> 1;
    (0..22).map(|at| char::from(DIGITS[(bits << (6 * at) >> 122) as usize])).collect()
}
