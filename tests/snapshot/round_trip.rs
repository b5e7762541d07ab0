//! A snapshot of a served cluster is that cluster.

use serde_json::{Value, json};

use crate::served::Served;
use crate::{snapshot, snapshot_with};

/// `orders-0` moves from broker 3, which is down, to broker 2, too slowly to end.
pub fn cluster(kafka: &str, controller: &str) -> Value {
    let broker = |id: u32| {
        json!({"id": id, "rack": format!("r{id}"), "log_dirs": [{"path": "/a", "disk": 4e12 as u64}, {"path": "/b", "disk": 2e12 as u64}],
               "config": {"follower.replication.throttled.rate": id * 1_000_000}})
    };
    json!({
        "version": 1, "kafka": kafka, "controller": controller,
        "config": {"auto.leader.rebalance.enable": false, "log.retention.hours": 48},
        "brokers": [broker(1), broker(2), {"id": 3, "rack": "r3", "state": "down"}],
        "topics": [
            {"name": "idle", "config": {"min.insync.replicas": 1}, "consumer_groups": 0, "partitions": [
                {"partition": 0, "replicas": [2, 1], "leader": 1, "isr": [2, 1], "size": 700, "write_rate": 0, "log_dirs": {"1": "/b", "2": "/a"}},
            ]},
            {"name": "orders", "config": {"follower.replication.throttled.replicas": "0:2", "min.insync.replicas": 1}, "consumer_groups": 2, "partitions": [
                {"partition": 0, "replicas": [1, 2, 3], "leader": 1, "isr": [1], "adding": [2], "removing": [3],
                 "size": 1e12 as u64, "write_rate": 250_000, "log_dirs": {"1": "/a", "2": "/b"}},
            ]},
        ],
    })
}

#[test]
fn it_comes_back_whole_whatever_the_speed() {
    for (kafka, controller, speed) in
        [("4.3", "kraft", "60"), ("3.9", "kraft", "600"), ("3.9", "zookeeper", "1"), ("2.4", "zookeeper", "60")]
    {
        let mut given = cluster(kafka, controller);
        let served = Served::start(&given, &["--speed", speed]);
        let mut read = snapshot(&served.address).never_shows("PARTIAL").cluster();
        // The log has grown since, and so has the copy.
        for (key, tolerance) in [("write_rate", 1e-3), ("size", 0.1)] {
            let [given, read] =
                [&mut given, &mut read].map(|it| it["topics"][1]["partitions"][0][key].take().as_f64().unwrap());
            assert!((read / given - 1.0).abs() < tolerance, "{kafka}: {key} is {read}");
        }
        assert!(
            read["topics"][1]["partitions"][0].as_object_mut().unwrap().remove("lag").unwrap()["2"].as_f64()
                > Some(0.0)
        );
        // What Kafka itself adds, or does not show.
        if kafka == "4.3" {
            given["config"]["min.insync.replicas"] = json!(1);
        }
        for dir in (0..2).flat_map(|broker| [(broker, 0), (broker, 1)]).filter(|_| kafka == "2.4") {
            given["brokers"][dir.0]["log_dirs"][dir.1].as_object_mut().unwrap().remove("disk");
            given["brokers"][dir.0]["unknown"] = json!(["disk"]);
        }
        for cluster in [&mut given, &mut read] {
            assert_eq!(cluster["brokers"].as_array_mut().unwrap().pop().unwrap()["state"], "down");
        }
        assert_eq!(read, given, "{kafka}");
    }
}

#[test]
fn each_release_is_recognised() {
    let releases = ["3.3", "3.4", "3.5", "3.6", "3.7", "3.8", "4.0", "4.1", "4.2"].map(|it| (it, "kraft"));
    for (kafka, controller) in releases.into_iter().chain(["2.8", "3.5"].map(|it| (it, "zookeeper"))) {
        let served = Served::start(&json!({"kafka": kafka, "controller": controller, "brokers": {"count": 1}}), &[]);
        let read = snapshot(&served.address).cluster();
        assert_eq!([&read["kafka"], &read["controller"]], [kafka, controller]);
    }
}

#[test]
fn flags_override_what_is_read() {
    let flags = ["--kafka", "3.2", "--disk", "1 TB", "--consumer-groups", "7", "--network", "1 Gbit/s"];
    let cluster = snapshot_with(&Served::start(&cluster("4.1", "kraft"), &[]).address, "", &flags).cluster();
    assert_eq!((&cluster["kafka"], cluster.get("controller")), (&json!("3.2"), None));
    assert_eq!(cluster["broker_defaults"], json!({"network": 125_000_000, "disk": 1_000_000_000_000u64}));
    assert_eq!(cluster["brokers"][0]["log_dirs"], json!([{"path": "/a"}, {"path": "/b"}]));
    assert_eq!(cluster["topics"][0]["consumer_groups"], 7);
}

#[test]
fn an_old_cluster_is_recognised_and_its_moves_are_known_to_be_missing() {
    let run = snapshot(&Served::start(&cluster("2.3", "zookeeper"), &[]).address);
    let cluster = run.ends(0, &["PARTIAL: could not read the moves in progress", "marked broker 3 as down"]).cluster();
    assert_eq!([&cluster["kafka"], &cluster["controller"]], ["2.3", "zookeeper"]);
    assert_eq!(cluster["topics"][0]["partitions"][0]["size"], 700);
}

#[test]
fn consumers_that_the_file_does_not_know_stay_unknown() {
    let topic = json!({"name": "t", "partition_count": 1, "replication_factor": 1, "unknown": ["consumer_groups"]});
    let run = snapshot(&Served::start(&json!({"brokers": {"count": 1}, "topics": [topic]}), &[]).address);
    assert_eq!(run.ends(0, &["NO CONSUMERS"]).cluster()["topics"][0]["unknown"], json!(["consumer_groups"]));
}
