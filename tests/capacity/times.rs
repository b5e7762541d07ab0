//! How long a restart, a rebuild and a rolling restart take.

use serde_json::json;

use crate::{MB, assert_near, assert_within, plan, three_brokers};

/// Only the networks limit, and nobody reads, so a returning broker takes in 100 MB/s and gains 86.
fn durations(flags: &str) -> serde_json::Value {
    let mut cluster = three_brokers();
    cluster["broker_defaults"] = json!({"network": 100.0 * MB});
    cluster["topics"][0]["consumer_groups"] = json!(0);
    cluster["topics"][0]["config"]["retention.ms"] = json!(-1);
    // One partition, so that one leader serves the whole copy. It sends 14 MB/s to the other follower.
    cluster["topics"][0]["partitions"] =
        json!([{"partition": 0, "replicas": [2, 3, 1], "write_rate": 14.0 * MB, "size": 72e9}]);
    plan(&cluster, flags)["durations"].take()
}

#[test]
fn a_restart_copies_what_was_missed_at_the_spare_rate() {
    let times = durations("--downtime 360s");
    // The leader has 86 MB/s for the copy, which gains 72 on the writes.
    assert_within(&times["restart"]["duration_s"], 360.0 + 360.0 * 14.0 / 72.0, 0.001);
    assert_within(&times["restart"]["copied_bytes"], 430.0 * 14.0 * MB, 0.001);
    assert_eq!(times["restart"]["limited_by"], "network_out");
    // The rule of thumb sees only the receiver, which gains 86.
    assert_near(&times["restart"]["even_load_s"], 360.0 + 360.0 * 14.0 / 86.0);
    // A leader's shutdown also takes a heartbeat.
    assert_within(&times["rolling_restart"]["duration_s"], 3.0 * 430.0, 0.01);
}

#[test]
fn a_rebuild_copies_the_whole_disk() {
    let times = durations("--downtime 0");
    assert_within(&times["rebuild"]["duration_s"], 72e9 / (72.0 * MB), 0.001);
    assert_near(&times["rebuild"]["even_load_s"], 72e9 / (86.0 * MB));
}

#[test]
fn at_peak_it_takes_longer_or_does_not_end() {
    assert_within(&durations("--downtime 0 --peak-factor 2")["rebuild"]["duration_s"], 72e9 / (44.0 * MB), 0.001);
    let overloaded = durations("--peak-factor 4");
    assert!(overloaded["rebuild"]["duration_s"].is_null());
    assert!(!overloaded["rebuild"]["findings"].as_array().unwrap().is_empty());
}
