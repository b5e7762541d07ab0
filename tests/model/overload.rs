//! Full links, slow brokers and the limits of one fetcher.

use serde_json::json;

use crate::case::{Case, GB, MB, plan};
use crate::support::{Ran, assert_near};

/// Broker 1 sends 60 MB/s of a busy topic to broker 2, and copies 4 GB of `t` to broker 3.
fn beside_a_busy_topic(acks: &str, throttle: Option<&str>) -> Ran {
    let partitions = json!([{"partition": 7, "replicas": [1, 2], "write_rate": "60 MB/s"}]);
    let case = Case::new(1..=3).another_topic(json!({"name": "busy", "acks": acks, "partitions": partitions}));
    case.partition(&[1], 4.0 * GB, 0.0).run(json!([{"reassign": {"plan": plan(&[&[3]]), "throttle": throttle}}]))
}

#[test]
fn with_acks_all_a_starved_follower_holds_the_producers_back() {
    let ran = beside_a_busy_topic("all", None);
    // Two fetchers get 50 MB/s each, for 80 s.
    assert_near(ran.end(), 80.0);
    assert_near(ran.total("held_back_bytes"), 80.0 * 10.0 * MB);
    assert!(ran.changes(7).is_empty());
    ran.says("producers_held_back", &["busy-7", "800 MB", "broker 1's outgoing network", "40 MB/s"]);
}

#[test]
fn with_acks_1_a_starved_follower_leaves_the_isr_and_rejoins() {
    let ran = beside_a_busy_topic("1", None);
    // The first check that finds it behind for over 30 s is at 45 s. Its 800 MB then go at 100 - 60 MB/s.
    assert_eq!(ran.changes(7).len(), 2);
    assert_near(ran.changes(7)[0], 45.0);
    assert_near(ran.changes(7)[1], 100.0);
    assert_eq!(ran.total("held_back_bytes"), 0.0);
    ran.says("followers_starved", &["busy-7", "left the ISR"]);
}

#[test]
fn a_throttle_below_the_spare_capacity_harms_nobody() {
    for acks in ["all", "1"] {
        let ran = beside_a_busy_topic(acks, Some("40 MB/s"));
        assert_eq!((ran.total("held_back_bytes"), ran.total("starved_partitions")), (0.0, 0.0));
    }
}

#[test]
fn producers_alone_can_overfill_a_broker() {
    let ran = Case::new([1]).partition(&[1], 0.0, 125.0 * MB).run(json!([{"at": 10, "verify": {}}]));
    assert_near(ran.total("held_back_bytes"), 250.0 * MB);
}

#[test]
fn a_slow_follower_sets_the_pace_of_acks_all_writes_while_it_lasts() {
    let case = Case::new(1..=2).partition(&[1, 2], 0.0, 10.0 * MB);
    let ran = case.run(json!([
        {"at": 10, "slow": {"broker": 2, "disk_throughput": "4 MB/s", "for": 50}}, {"after": 40, "verify": {}},
    ]));
    assert_near(ran.total("held_back_bytes"), 50.0 * 6.0 * MB);
    assert_near(ran.total("steady_replication_bytes"), 700.0 * MB);
    ran.says("producers_held_back", &["broker 2's disk throughput"]);
}

#[test]
fn a_round_trip_caps_each_fetcher() {
    let far = Case::new(1..=2).broker(2, json!({"rtt": "100ms"})).config("replica.fetch.max.bytes", 1_000_000);
    let tuned = far.clone().config("socket.send.buffer.bytes", -1).config("replica.socket.receive.buffer.bytes", -1);
    let copy = |case: Case| {
        case.partition(&[1], GB, 0.0).partition(&[1], GB, 0.0).run(json!([{"reassign": {"plan": plan(&[&[2], &[2]])}}]))
    };
    // One response of 1 MB a partition in each round trip, up to replica.fetch.response.max.bytes.
    assert_near(copy(tuned.clone()).end(), 100.0);
    let small = tuned.config("replica.fetch.response.max.bytes", 1_000_000);
    assert_near(copy(small.clone()).end(), 200.0);
    assert_near(copy(small.config("num.replica.fetchers", 2)).end(), 100.0);
    // Each 64 KiB of a response costs one more round trip.
    let buffered = copy(far);
    assert_near(buffered.end(), 100.0 * (1.0 + 2e6 / 65_536.0));
    buffered.says("move_speed", &["per-fetcher limit", "num.replica.fetchers"]);
}

#[test]
fn a_copy_that_a_link_can_never_finish_is_a_stall() {
    let case = Case::new(1..=2).broker(2, json!({"network": "5 MB/s"})).partition(&[1], GB, 6.0 * MB);
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[2]])}}]));
    assert_eq!(ran.outcome(), "stalled");
    ran.says("capacity_too_low", &["broker 2's incoming network of 5 MB/s", "6 MB/s"]);
}
