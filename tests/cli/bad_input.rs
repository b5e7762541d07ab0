//! Each fault gets its file, line, cause and remedy, and status 2.

use crate::{CLUSTER, Folder, PLAN, SCENARIO};

#[track_caller]
fn refused(file: &str, right: &str, wrong: &str, phrases: &[&str]) {
    let text = [("cluster.json", CLUSTER), ("plan.json", PLAN), ("scenario.json", SCENARIO)];
    let (_, text) = text.into_iter().find(|&(name, _)| name == file).unwrap();
    assert!(text.contains(right));
    Folder::new().with(file, text.replace(right, wrong)).run("run scenario.json").fails(2, phrases);
}

#[test]
fn a_mistyped_key() {
    refused("scenario.json", "\"throttle\"", "\"throtle\"", &["scenario.json:4", "did you mean `throttle`"]);
    refused("cluster.json", "write_rate", "writeRate", &["cluster.json:4", "did you mean `write_rate`"]);
    let setting = r#""config": {"min.insync.replica": 2}, "brokers""#;
    refused("cluster.json", "\"brokers\"", setting, &["cluster.json:2", "`min.insync.replicas`"]);
}

#[test]
fn an_unknown_broker_or_partition() {
    refused("plan.json", "[3,2]", "[9,2]", &["plan.json:1", "broker 9"]);
    refused("plan.json", "\"partition\":0", "\"partition\":5", &["plan.json:1", "orders"]);
    refused("scenario.json", r#""verify": {}"#, r#""stop": {"broker": 7}"#, &["scenario.json:5", "broker 7"]);
}

#[test]
fn an_impossible_plan() {
    refused("plan.json", "[3,2]", "[3,3]", &["plan.json:1", "twice"]);
    let too_many = r#""decommission": {"brokers": [1, 2, 3]}"#;
    let scenario = format!(r#"{{"cluster": "cluster.json", "steps": [{{{too_many}}}]}}"#);
    Folder::new().with("s.json", scenario).run("run s.json").fails(2, &["s.json:1", "needs 2 replicas"]);
}

#[test]
fn an_ambiguous_unit() {
    refused("scenario.json", "50 MB/s", "50mb/s", &["scenario.json:4", "MB/s", "Mbit/s"]);
    refused("cluster.json", "1 GB", "1,500 GB", &["cluster.json:4", "thousands"]);
}

#[test]
fn broken_json() {
    refused("scenario.json", "{}}", "{}},", &["scenario.json:6", "trailing comma"]);
    refused("cluster.json", "]}]\n}", "", &["cluster.json", "cut off"]);
    refused("scenario.json", "plan.json", "plans.json", &["scenario.json:4", "cannot read"]);
    let trailing_comma = Folder::new().with("cluster.json", CLUSTER.replace("]}]", "]}],"));
    trailing_comma.run("describe cluster.json").fails(2, &["cluster.json:6", "trailing comma"]);
    Folder::new().run("run cluster.json").fails(2, &["a cluster file, not a scenario"]);
}

#[test]
fn input_past_a_limit() {
    let huge = r#"{"name": "t", "partition_count": 4000000000, "replication_factor": 3}, {"name""#;
    refused("cluster.json", "{\"name\"", huge, &["cluster.json:3", "5,000,000 partitions"]);
    refused("cluster.json", "\"count\": 4", "\"count\": 4000000000", &["5,000 brokers"]);
    refused("cluster.json", "\"1 GB\"", "1e300", &["beyond the limit"]);
    refused("scenario.json", "10s", "99999d", &["beyond the limit"]);
    let curve = r#""load": {"daily": {"peak": 2, "peak_at": "12:00"}}, "steps": [{"at": "30000d", "verify": {}},"#;
    refused("scenario.json", r#""steps": ["#, curve, &["scenario.json:3", "2,000,000 times"]);
    let failures = r#""random_failures": {"for": "3650d", "every": "1ms", "downtime": 1}"#;
    refused("scenario.json", r#""verify": {}"#, failures, &["scenario.json:5", "over the limit"]);
}
