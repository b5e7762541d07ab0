//! How long copies take, with and without throttles.

use serde_json::json;

use crate::case::{Case, FOLLOWER_PAUSE, GB, MB, USEFUL, leader_pause, plan, yields};
use crate::support::assert_near;

#[test]
fn a_log_grows_while_it_is_copied() {
    let ran =
        Case::new(1..=2).partition(&[1], 900.0 * MB, 10.0 * MB).run(json!([{"reassign": {"plan": plan(&[&[2]])}}]));
    // 900 MB at 100 - 10 MB/s, and the 100 MB written meanwhile are copied too.
    assert_near(ran.end(), 10.0);
    assert_near(ran.total("reassignment_bytes"), GB);
    assert_eq!(ran.last(0), "[2] L2 {2}");
    ran.says("move_speed", &["900 MB", "10s", "network of 100 MB/s"]);
}

#[test]
fn consumers_and_in_sync_followers_take_their_share_first() {
    let case = Case::new(1..=3).topic(json!({"consumer_groups": 3})).partition(&[1, 2], GB, 10.0 * MB);
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[1, 2, 3]])}}]));
    // The leader sends 30 to consumers and 10 to broker 2, so the copy gets 60 and gains 50.
    assert_near(ran.end(), 20.0);
    assert_near(ran.total("steady_replication_bytes"), 200.0 * MB);
    assert_near(ran.broker(1, "sent_bytes"), 1400.0 * MB);
}

#[test]
fn a_disk_carries_reads_and_writes_together() {
    let case = Case::new(1..=2).broker(1, json!({"disk_throughput": "40 MB/s"})).partition(&[1], GB, 10.0 * MB);
    // Producers write 10, which leaves 30 for reading, and the copy gains 20.
    assert_near(case.run(json!([{"reassign": {"plan": plan(&[&[2]])}}])).end(), 50.0);
}

#[test]
fn fetchers_share_a_link_equally_however_many_partitions_they_hold() {
    let case = Case::new(1..=3).partition(&[1], GB, 0.0).partition(&[2], GB, 0.0).partition(&[2], GB, 0.0);
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[3], &[3], &[3]])}}]));
    assert_near(ran.last_change(0), 20.0);
    assert_near(ran.last_change(1), 30.0);
}

#[test]
fn a_restarted_broker_fetches_what_it_missed() {
    let case = Case::new(1..=2).partition(&[1, 2], GB, 10.0 * MB);
    let ran = case.run(json!([{"stop": {"broker": 2}}, {"at": 60, "start": {"broker": 2, "startup": 30}}]));
    assert_near(ran.end(), 100.0);
    assert_near(ran.total("catch_up_bytes"), GB);
    assert_near(ran.total("under_replicated_partition_s"), 100.0);
}

#[test]
fn a_wiped_broker_copies_everything_back() {
    let case = Case::new(1..=2).partition(&[1, 2], 9.0 * GB, 10.0 * MB);
    let ran = case.run(json!([{"stop": {"broker": 2}}, {"start": {"broker": 2, "wipe": true}}]));
    assert_near(ran.end(), 100.0);
    assert_near(ran.total("catch_up_bytes"), 10.0 * GB);
}

#[test]
fn only_replication_between_racks_counts_as_cross_rack() {
    let racks = [(1, "a"), (2, "a"), (3, "b")];
    let case = racks.iter().fold(Case::new(1..=3), |case, &(id, rack)| case.broker(id, json!({"rack": rack})));
    let ran = case.partition(&[1, 2, 3], 0.0, MB).run(json!([{"at": 100, "wait": "in_sync"}]));
    assert_near(ran.total("steady_replication_bytes"), 200.0 * MB);
    assert_near(ran.total("cross_rack_bytes"), 100.0 * MB);
}

#[test]
fn a_throttle_yields_less_than_its_rate() {
    let steps = json!([{"reassign": {"plan": plan(&[&[2]]), "throttle": "10 MB/s"}}]);
    let ran = Case::new(1..=2).partition(&[1], GB, 0.0).run(steps);
    assert_near(ran.end(), GB / yields(10.0 * MB, FOLLOWER_PAUSE));
    ran.says("move_speed", &["size / throttle gives 1m 40s", "broker 2's follower throttle"]);
    ran.says("throttle_left_in_place", &["verify"]);
}

#[test]
fn a_tiny_throttle_leaks_one_response_in_each_window() {
    let steps = json!([{"reassign": {"plan": plan(&[&[2]]), "throttle": 1024}}]);
    let ran = Case::new(1..=2).partition(&[1], 10.0 * 1_048_576.0, 0.0).run(steps);
    assert_near(ran.end(), 115.0 / USEFUL);
    assert!(ran.has("throttle_leaks"));
}

#[test]
fn in_sync_traffic_counts_against_a_throttle_and_is_not_held_back() {
    let steps = json!([{"reassign": {"plan": plan(&[&[1, 2, 3]]), "throttle": "10 MB/s"}}]);
    let [small, large] =
        [GB, 2.0 * GB].map(|size| Case::new(1..=3).partition(&[1, 2], size, 4.0 * MB).run(steps.clone()));
    // Both have the same head start.
    assert_near(large.end() - small.end(), GB / (yields(6.0 * MB, leader_pause(4.0 * MB)) - 4.0 * MB));
    assert_near(small.total("steady_replication_bytes"), 4.0 * MB * small.end());
}

#[test]
fn a_narrow_margin_is_told_with_what_a_change_in_writes_does() {
    let steps = json!([{"reassign": {"plan": plan(&[&[1, 2, 3]]), "throttle": "10 MB/s"}}]);
    let at = |write_rate: f64| Case::new(1..=3).partition(&[1, 2], 10.0 * GB, write_rate).run(steps.clone());
    at(4.0 * MB).says("narrow_margin", &["take 67%", "by about 4%"]);
    assert_eq!((100.0 * (at(4.04 * MB).end() / at(4.0 * MB).end() - 1.0)).round(), 4.0);
    assert!(!at(3.0 * MB).has("narrow_margin") && !at(6.0 * MB).has("narrow_margin"));
}

#[test]
fn a_head_start_is_told_and_cannot_overfill_a_disk() {
    let case = Case::new(1..=3).partition(&[1, 2], 200.0 * MB, 2.0 * MB);
    let steps = json!([{"reassign": {"plan": plan(&[&[1, 2, 3]]), "throttle": "5 MB/s"}}]);
    case.run(steps.clone()).says("move_speed", &["an unused one passed"]);
    for space in [2.0 * MB, 50.0 * MB] {
        let ran = case.clone().broker(3, json!({"disk": space})).run(steps.clone());
        assert!(ran.has("disk_full") && ran.broker(3, "peak_disk_bytes") < 1.002 * space, "{}", ran.result);
    }
}

#[test]
fn a_stall_names_the_throttle_that_ends_it() {
    let case = Case::new(1..=3).partition(&[1, 2], 100.0 * MB, 6.0 * MB);
    let at = |rate: &str| case.run(json!([{"reassign": {"plan": plan(&[&[1, 2, 3]]), "throttle": rate}}]));
    // 6 for broker 2, and 6 for the copy besides the batches that are cut: 6 + 6 / 0.992.
    at("10 MB/s").says("throttle_too_low", &["broker 1's leader throttle of 10 MB/s", "above 12.1 MB/s"]);
    assert_eq!(at("12 MB/s").outcome(), "stalled");
    assert_eq!(at("12.1 MB/s").outcome(), "settled");
}

#[test]
fn a_listed_partition_that_copies_nothing_uses_up_quota() {
    let [ran, larger] = [GB, 2.0 * GB].map(|size| {
        let case = Case::new(1..=3).partition(&[1], size, 0.0).partition(&[1, 2], GB, 5.0 * MB);
        case.run(json!([{"reassign": {"plan": plan(&[&[3], &[1, 2]]), "throttle": "10 MB/s"}}]))
    });
    assert_near(larger.end() - ran.end(), GB / yields(5.0 * MB, leader_pause(0.0)));
    ran.says("quota_used_by_unmoved", &["t-1", "5 MB/s", "broker 1"]);
}

#[test]
fn a_forgotten_throttle_slows_a_later_rebuild_until_it_is_verified() {
    let rebuild = |verify: bool| {
        let ran = Case::new(1..=2).partition(&[1], GB, 0.0).run(json!([
            {"reassign": {"plan": plan(&[&[1, 2]]), "throttle": "10 MB/s"}},
            {"verify": {"preserve_throttles": !verify}},
            {"at": 200, "stop": {"broker": 2}},
            {"start": {"broker": 2, "wipe": true}},
        ]));
        assert_eq!(ran.has("catch_up_throttled"), !verify);
        ran.end() - 200.0
    };
    assert_near(rebuild(false), GB / yields(10.0 * MB, FOLLOWER_PAUSE));
    assert_near(rebuild(true), 10.0);
}

#[test]
fn a_copy_keeps_its_bytes_when_its_source_stops() {
    let case = Case::new(1..=3).broker(2, json!({"network": "50 MB/s"})).partition(&[1, 2], GB, 0.0);
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[2, 3]])}}, {"at": 4, "stop": {"broker": 1}}]));
    // 400 MB from broker 1, then 600 MB from broker 2.
    assert_near(ran.end(), 16.0);
    assert_near(ran.total("reassignment_bytes"), GB);
}

#[test]
fn a_move_to_a_broker_that_dies_waits_for_it() {
    let case = Case::new(1..=2).partition(&[1], GB, 0.0);
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[2]])}}, {"at": 4, "crash": {"broker": 2}}]));
    assert_eq!(ran.outcome(), "stalled");
    assert_near(ran.total("bytes_left_to_move"), 600.0 * MB);
    ran.says("waiting_for_broker", &["broker 2", "t-0"]);
}

#[test]
fn a_cluster_caught_mid_move_goes_on_from_its_lag() {
    let moving = json!({"replicas": [2, 1], "leader": 1, "isr": [1], "adding": [2], "removing": [1],
        "size": GB, "lag": {"2": "300 MB"}});
    let ran = Case::new(1..=2).entry(moving).run(json!([]));
    assert_near(ran.end(), 3.0);
    assert_eq!(ran.last(0), "[2] L2 {2}");
}

#[test]
fn until_cuts_a_run_short() {
    let case = Case::new(1..=2).scenario(json!({"until": 4})).partition(&[1], GB, 0.0);
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[2]])}}, {"verify": {}}]));
    assert_eq!((ran.outcome(), ran.end()), ("time_limit", 4.0));
    assert_near(ran.total("reassignment_bytes"), 400.0 * MB);
    assert!(ran.result["steps"][0]["end_s"].is_null() && ran.result["steps"][1]["start_s"].is_null());
}

#[test]
fn a_step_is_not_told_the_limit_of_a_slower_one_beside_it() {
    let slow = json!({"network": "10 MB/s"});
    let case = Case::new(1..=4).broker(2, slow).partition(&[1], GB, 0.0).partition(&[3], GB, 0.0);
    let to = |partition: u32, broker: u32| {
        let entry = json!({"topic": "t", "partition": partition, "replicas": [broker]});
        json!({"at": 0, "reassign": {"plan": {"version": 1, "partitions": [entry]}}})
    };
    let ran = case.run(json!([to(0, 2), to(1, 4)]));
    let findings = ran.result["findings"].as_array().unwrap().iter();
    let told = Vec::from_iter(findings.filter(|it| it["code"] == "move_speed").map(|it| it["message"].to_string()));
    assert!(matches!(&told[..], [only] if only.contains("Step 1") && only.contains("broker 2's")), "{told:?}");
}
