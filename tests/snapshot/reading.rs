//! What gets into the cluster file, and what is said of the rest.

use kafka_protocol::messages::ApiKey;
use serde_json::json;

use crate::broker::{Quirks, VOLUME, start};
use crate::{secret, snapshot, snapshot_with};

#[test]
fn a_secret_a_race_and_a_crowded_volume_are_seen_through() {
    let exposed = secret();
    let run = snapshot(&start(Quirks { exposed: exposed.clone(), ..Quirks::default() }));
    let mut cluster = run.never_shows(&exposed).never_shows("PARTIAL").cluster();
    let rate = cluster["topics"][0]["partitions"][1]["write_rate"].take();
    // Two thousand bytes in no less than the interval.
    assert!((1.0..=20_000.0).contains(&rate.as_f64().unwrap()), "{rate}");
    let broker = |id: u32| {
        json!({"id": id, "rack": format!("r{id}"), "log_dirs": [{"path": "/data", "disk": VOLUME}],
               "config": {"leader.replication.throttled.rate": id * 1000}})
    };
    let expected = json!({
        "version": 1, "kafka": "4.1", "controller": "kraft", "config": {"log.retention.hours": 48},
        "brokers": [broker(1), broker(2), {"id": 3, "rack": "r3", "state": "down", "unknown": ["log_dirs", "disk"]}],
        "topics": [{
            "name": "orders", "config": {"leader.replication.throttled.replicas": "0:1"}, "consumer_groups": 2,
            "partitions": [
                {"partition": 0, "replicas": [1, 2, 3], "leader": 1, "isr": [1], "adding": [2], "removing": [3],
                 "size": 9000, "write_rate": 0, "lag": {"2": 7000}},
                {"partition": 1, "replicas": [2, 3], "leader": 2, "isr": [2], "elr": [3],
                 "size": 2500, "write_rate": null},
            ],
        }],
    });
    assert_eq!(cluster, expected);
    run.ends(0, &["a replication throttle is in place on `orders`", "volumes (2 MB beside /data on broker 2)"]);
}

#[test]
fn a_silent_broker_leaves_a_partial_snapshot() {
    let address = start(Quirks { unanswered: Some((2, ApiKey::DescribeLogDirs)), ..Quirks::default() });
    let run = snapshot_with(&address, "", &["--timeout", "5s"]);
    let missing =
        ["log sizes from broker 2: no answer within", "NO SIZE for 1 partition (orders-1)", "broker 2 at 127.0.0.1:"];
    let cluster = run.ends(0, &missing).never_shows("kafka-log-dirs").cluster();
    assert_eq!(cluster["topics"][0]["partitions"][0]["size"], 9000);
    assert_eq!(
        cluster["brokers"][1],
        json!({"id": 2, "rack": "r2", "unknown": ["log_dirs", "disk"], "config": {"leader.replication.throttled.rate": 2000}})
    );
    assert_eq!(cluster["topics"][0]["unknown"], json!(["size", "write_rate"]));
}

#[test]
fn consumers_are_unknown_unless_every_group_is_read() {
    for request in [ApiKey::ListGroups, ApiKey::OffsetFetch] {
        let address = start(Quirks { unanswered: Some((2, request)), ..Quirks::default() });
        let topic =
            &snapshot_with(&address, "", &["--timeout", "2s"]).ends(0, &["NO CONSUMERS"]).cluster()["topics"][0];
        assert!(topic["consumer_groups"].is_null() && topic["unknown"].to_string().contains("consumer_groups"));
    }
}

#[test]
fn a_controller_that_is_down_costs_only_the_moves() {
    let address = start(Quirks { unanswered: Some((1, ApiKey::ListPartitionReassignments)), ..Quirks::default() });
    let run = snapshot_with(&address, "", &["--timeout", "5s"]);
    let cluster = run.ends(0, &["could not read the moves in progress: no answer within"]).cluster();
    assert_eq!(cluster["topics"][0]["partitions"][0]["size"], 9000);
}

#[test]
fn denied_requests_leave_a_partial_snapshot_that_names_the_rights_to_give() {
    let denied = vec![ApiKey::DescribeLogDirs, ApiKey::DescribeConfigs, ApiKey::ListPartitionReassignments];
    let run = snapshot(&start(Quirks { denied, ..Quirks::default() }));
    let missing =
        ["log sizes", "settings", "the moves in progress", "DescribeConfigs on", "NO SIZES", "NO WRITE RATES"];
    let cluster = run.ends(0, &missing).cluster();
    assert_eq!(
        cluster["topics"][0]["partitions"][0],
        json!({"partition": 0, "replicas": [1, 2, 3], "leader": 1, "isr": [1]})
    );
    assert_eq!(run.stderr.matches("PARTIAL").count(), 1);
}

#[test]
fn topics_that_are_hidden_from_the_user_are_given_away_by_their_logs() {
    let run = snapshot(&start(Quirks { hides_topics: true, ..Quirks::default() }));
    assert_eq!(run.ends(0, &["PARTIAL: the brokers hold logs of `orders`"]).cluster()["topics"], json!([]));
    assert_eq!(run.cluster()["brokers"][0]["unknown"], json!(["replicas"]));
}

#[test]
fn a_connection_that_a_broker_closes_is_opened_again() {
    let address = start(Quirks { hangs_up_after: vec![ApiKey::DescribeLogDirs], ..Quirks::default() });
    assert_eq!(snapshot(&address).never_shows("PARTIAL").cluster()["topics"][0]["partitions"][1]["size"], 2500);
}
