//! An answer that rests on what the cluster file does not know.

use serde_json::{Value, json};

use crate::{entry, plan, text, three_brokers};

#[track_caller]
fn assert_cannot_tell(cluster: &Value, flags: &str, resources: &[&str], remedy: &str) {
    let plan = plan(cluster, &format!("--max-replicas 9 {flags}"));
    assert_eq!([&plan["safety"], &plan["answer"]], ["cannot_tell", "unknown"]);
    assert_eq!(plan["unknown"], json!(resources));
    assert!(entry(&plan["findings"], "code", "missing_input")["message"].as_str().unwrap().contains(remedy));
    assert!(text(cluster, flags).starts_with("Cannot tell. The input does not show"));
}

/// With `key` of the topic's second partition marked as unknown.
fn without(key: &str) -> Value {
    let mut cluster = three_brokers();
    cluster["topics"][0]["partitions"][1].as_object_mut().unwrap().remove(key);
    cluster["topics"][0]["unknown"] = json!([key]);
    cluster
}

#[test]
fn each_fact_leaves_unknown_what_is_worked_out_from_it() {
    assert_cannot_tell(&without("size"), "", &["disk_space"], "kafka-log-dirs");
    let all = ["network_in", "network_out", "disk_throughput", "disk_space"];
    assert_cannot_tell(&without("write_rate"), "", &all, "write_rate");

    let mut cluster = three_brokers();
    cluster["broker_defaults"]["unknown"] = json!(["replicas"]);
    assert_cannot_tell(&cluster, "", &[&all[..], &["replicas"]].concat(), "with no filter");

    let mut cluster = three_brokers();
    cluster["topics"][0].as_object_mut().unwrap().remove("consumer_groups");
    assert_eq!(plan(&cluster, "")["safety"], "safe", "with no mark, nobody reads");
    cluster["topics"][0]["unknown"] = json!(["consumer_groups"]);
    assert_cannot_tell(&cluster, "", &["network_out"], "--consumer-groups");
    assert!(plan(&cluster, "--cross-rack-price 1")["monthly_cost"]["cross_rack"].is_null());
    assert_eq!(plan(&cluster, "--peak-factor 6")["safety"], "not_safe", "what is known is too much already");
}

#[test]
fn unknown_racks_matter_only_to_the_loss_of_one() {
    let mut cluster = three_brokers();
    cluster["brokers"] = json!([{"id": 1, "rack": "a"}, {"id": 2, "rack": "b"}, {"id": 3, "unknown": ["rack"]}]);
    assert_cannot_tell(&cluster, "--survive rack", &[], "kafka-broker-api-versions");
    let plan = plan(&cluster, "");
    assert_eq!((&plan["safety"], &plan["losses"]["racks"]), (&json!("safe"), &Value::Null));
    cluster["brokers"] = json!({"count": 3});
    cluster["broker_defaults"]["unknown"] = json!(["rack"]);
    assert_cannot_tell(&cluster, "--survive rack", &[], "kafka-broker-api-versions");
}
