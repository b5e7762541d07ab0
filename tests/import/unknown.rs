//! What the sources do not show is marked in the cluster file, and never taken for zero.

use serde_json::json;

use super::*;

const LISTING: &str = "Topic: t PartitionCount: 2 ReplicationFactor: 2 Configs:\n\
    Topic: t Partition: 0 Leader: 1 Replicas: 1,2 Isr: 1,2\nTopic: t Partition: 1 Leader: 3 Replicas: 3,2 Isr: 3\n";

/// The output of `kafka-log-dirs` for these brokers, each with its logs of `t` and their sizes.
fn log_dirs(brokers: &[(u32, &[(u32, u64)])]) -> String {
    let log = |&(partition, size): &(u32, u64)| json!({"partition": format!("t-{partition}"), "size": size});
    let broker = |&(id, logs): &(u32, &[_])| json!({"broker": id, "logDirs": [{"logDir": "/d", "partitions": Vec::from_iter(logs.iter().map(log))}]});
    json!({"brokers": Vec::from_iter(brokers.iter().map(broker))}).to_string()
}

/// The file as the simulator understands it.
fn described(cluster: &Value) -> Value {
    serde_json::from_str(&brokersim::Cluster::from_json(&cluster.to_string()).unwrap().to_json()).unwrap()
}

fn marks(entries: &Value) -> Value {
    items(entries).iter().map(|entry| json!(items(&entry["unknown"]))).collect()
}

#[test]
fn a_bare_listing_knows_no_rack_size_rate_or_consumer_until_they_are_added() {
    let run = import(&[LISTING]);
    run.says("kafka-broker-api-versions")
        .says("kafka-log-dirs")
        .says("write_rate")
        .says("--consumer-groups")
        .says("--disk");
    let mut cluster = run.says("an unknown size in one copy, written at an unknown rate").cluster();
    assert_eq!(marks(&cluster["brokers"]), json!([["rack", "disk"], ["rack", "disk"], ["rack", "disk"]]));
    assert_eq!(marks(&cluster["topics"]), json!([["size", "write_rate", "consumer_groups"]]));

    let written_out = described(&cluster);
    assert_eq!(marks(&written_out["brokers"]), marks(&cluster["brokers"]));
    assert_eq!(marks(&written_out["topics"]), json!([["consumer_groups"]]));
    assert_eq!(written_out["topics"][0]["partitions"][1]["unknown"], json!(["size", "write_rate"]));
    assert_eq!(described(&written_out), written_out);

    (0..3).for_each(|at| cluster["brokers"][at]["rack"] = json!("a"));
    cluster["broker_defaults"] = json!({"disk": "1 TB"});
    ["size", "write_rate", "consumer_groups"].into_iter().for_each(|key| cluster["topics"][0][key] = json!(0));
    assert!(!described(&cluster).to_string().contains("unknown"));
}

#[test]
fn a_broker_listed_with_no_rack_has_none_and_an_unlisted_one_is_unknown() {
    let brokers = "k1:9092 (id: 1 rack: null) -> (\nk3:9092 (id: 3 rack: null) -> (\n";
    let cluster = import_with(&[LISTING, brokers], &["--disk", "1TB"]).says("NO RACK is known for broker 2").cluster();
    assert_eq!(marks(&cluster["brokers"]), json!([[], ["rack"], []]));
}

#[test]
fn a_broker_that_did_not_answer_leaves_its_directories_and_sizes_unknown() {
    let racks = (1..=3).map(|id| format!("k:9092 (id: {id} rack: a) -> (\n")).collect::<String>();
    let run = import(&[LISTING, &racks, &log_dirs(&[(1, &[(0, 900)])]), "topic,write_rate\nt,10\n"]);
    let cluster = run.says("NO LOG DIRECTORIES for brokers 2 and 3").cluster();
    assert_eq!(marks(&cluster["brokers"]), json!([["disk"], ["log_dirs", "disk"], ["log_dirs", "disk"]]));
    assert_eq!(marks(&described(&cluster)["topics"][0]["partitions"]), json!([[], ["size"]]));
    assert_eq!(run.partition("t", 1)["write_rate"], 5, "a partition of unknown size is not an idle one");

    let behind = import(&[LISTING, &log_dirs(&[(1, &[(0, 900)]), (2, &[(0, 900), (1, 40)])])]).partition("t", 1);
    assert_eq!((&behind["size"], &behind["unknown"]), (&json!(40), &json!(["size"])));
}

#[test]
fn brokers_that_hold_more_than_a_listing_shows_are_marked() {
    let marked = |inputs: &[&str]| {
        let brokers = described(&import(inputs).cluster())["brokers"].take();
        Vec::from_iter(items(&brokers).iter().map(|broker| items(&broker["unknown"]).contains(&json!("replicas"))))
    };
    assert_eq!(marked(&[LISTING, &log_dirs(&[(1, &[(0, 9)]), (2, &[(0, 9), (7, 9)])])]), [false, true, false]);
    assert_eq!(marked(&[&LISTING.replace("Count: 2", "Count: 3")]), [true; 3]);
    assert_eq!(marked(&[&format!("$ kafka-topics.sh --describe --topic t\n{LISTING}")]), [true; 3]);
}

#[test]
fn a_rate_that_is_not_listed_is_unknown_unless_the_log_is_empty() {
    let sizes = log_dirs(&[(1, &[(0, 900)]), (3, &[(1, 0)])]);
    let rates = |table: &str| {
        let cluster = import(&[LISTING, &sizes, table]).cluster();
        marks(&described(&cluster)["topics"][0]["partitions"])
    };
    assert_eq!(rates("topic,write_rate\nother,5\n"), json!([["write_rate"], []]));
    assert_eq!(rates("topic,write_rate\nother,5\nt,\n"), json!([["write_rate"], []]));
    assert_eq!(rates("topic,write_rate\nt,0\n"), json!([[], []]));
}

#[test]
fn files_from_before_the_marks_mean_what_they_meant() {
    let released = |name| serde_json::from_str::<Value>(&text(&format!("import/released/{name}.json"))).unwrap();
    let written_out = released("described");
    assert_eq!(described(&released("some-rates")), written_out);
    assert_eq!(described(&written_out), written_out);
    // It had no size or rate at all, and said so at every run.
    let bare = described(&released("listing-only"));
    assert_eq!(bare["topics"][0]["partitions"][0]["unknown"], json!(["size", "write_rate"]));
    assert_eq!((&bare["topics"][0]["consumer_groups"], bare["brokers"][0].get("unknown")), (&json!(0), None));
}
