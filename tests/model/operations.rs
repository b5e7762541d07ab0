//! Moves, throttles and restarts as teams run them.

use serde_json::{Value, json};

use crate::case::{Case, FOLLOWER_PAUSE, GB, MB, plan, yields};
use crate::support::{Ran, assert_near, number};

/// When each of four moves ends: 1, 3, 2 and 4 GB from broker 1 to broker 2, at 100 MB/s.
fn paced(pace: Value) -> [f64; 4] {
    let case = [1.0, 3.0, 2.0, 4.0].iter().fold(Case::new(1..=2), |case, size| case.partition(&[1], size * GB, 0.0));
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[2_u64][..]; 4]), "pace": pace}}]));
    [0, 1, 2, 3].map(|partition| ran.last_change(partition).round())
}

#[test]
fn moves_that_start_together_share_their_fetcher() {
    assert_eq!(paced(json!({})), [40.0, 90.0, 70.0, 100.0]);
}

#[test]
fn a_batch_waits_for_its_slowest_move() {
    assert_eq!(paced(json!({"batch": 2})), [20.0, 40.0, 80.0, 100.0]);
}

#[test]
fn a_window_is_refilled_as_moves_end() {
    assert_eq!(paced(json!({"per_broker": 2})), [20.0, 60.0, 60.0, 100.0]);
}

#[test]
fn a_window_is_refilled_only_at_a_poll() {
    // They start at 0, 25, 75 and 100 s. The poll at 25 s is the first after the first move's end.
    assert_eq!(paced(json!({"per_broker": 1, "poll": 25})), [10.0, 55.0, 95.0, 140.0]);
}

#[test]
fn moves_can_be_ordered_by_size() {
    assert_eq!(paced(json!({"per_broker": 1, "order": "small_first"})), [10.0, 60.0, 30.0, 100.0]);
    assert_eq!(paced(json!({"per_broker": 1, "order": "large_first"})), [100.0, 70.0, 90.0, 40.0]);
}

#[test]
fn partitions_with_the_fewest_replicas_to_spare_can_go_first() {
    let case = Case::new(1..=4).down(3).partition(&[1, 2], GB, 0.0).partition(&[1, 3], GB, 0.0);
    let pace = json!({"per_broker": 1, "order": "at_risk_first"});
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[1, 4], &[1, 4]]), "pace": pace}}]));
    assert_eq!([0, 1].map(|partition| ran.last_change(partition).round()), [20.0, 10.0]);
    ran.says("pacing", &["2 rounds"]);
}

#[test]
fn one_replica_at_a_time_replaces_the_leader_last() {
    let pace = json!({"one_replica_at_a_time": true});
    let case = Case::new(1..=4).partition(&[1, 2], GB, 0.0);
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[3, 4]]), "pace": pace}}]));
    assert_eq!(ran.show(0, 5.0), "[1,3,2] L1 {1,2} A3 X2");
    assert_eq!(ran.show(0, 15.0), "[3,4,1] L1 {1,3} A4 X1");
    assert_eq!((ran.last(0).as_str(), ran.end().round()), ("[3,4] L3 {3,4}", 20.0));
}

#[test]
fn a_scheduled_throttle_changes_with_the_time_of_day() {
    let (day, night) = (yields(MB, FOLLOWER_PAUSE), yields(10.0 * MB, FOLLOWER_PAUSE));
    let case = Case::new(1..=2).scenario(json!({"start_time": "21:00"})).partition(&[1], 10.0 * GB, 0.0);
    let throttle = json!({"schedule": {"22:00": "10 MB/s", "06:00": "1 MB/s"}});
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[2]]), "throttle": throttle}}]));
    assert_near(ran.end(), 3600.0 + (10.0 * GB - day * 3600.0) / night);
    ran.says("pacing", &["between 1 MB/s and 10 MB/s"]);
}

#[test]
fn a_headroom_throttle_takes_its_part_of_what_each_broker_has_spare() {
    let case = Case::new(1..=2).partition(&[1], GB, 0.0).partition(&[2], 0.0, 60.0 * MB);
    let throttle = json!({"headroom": {"percent": 50, "every": "1h"}});
    let ran = case.run(json!([{"at": 1, "reassign": {"plan": plan(&[&[2]]), "throttle": throttle}}]));
    // Broker 2 receives 60 MB/s from producers, and half the rest is 20.
    assert_near(ran.end() - 1.0, GB / yields(20.0 * MB, FOLLOWER_PAUSE));
}

/// Brokers 2 and 3 follow at 50 MB/s, so each needs as long to catch up as it was down.
fn roll(options: Value) -> Ran {
    let case =
        Case::new(1..=3).min_isr(2).broker(1, json!({"network": "1 GB/s"})).partition(&[1, 2, 3], 0.0, 50.0 * MB);
    let mut roll = json!({"downtime": 60, "brokers": [2, 3]});
    roll.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
    case.run(json!([{"rolling_restart": roll}]))
}

#[test]
fn a_roll_that_waits_for_the_isr_never_goes_under_min_isr() {
    let ran = roll(json!({}));
    assert_near(ran.end(), 240.0);
    ran.says("pacing", &["2 times", "2m"]);
    assert_eq!(ran.total("under_min_isr_partition_s"), 0.0);
}

#[test]
fn a_roll_with_too_short_a_delay_goes_under_min_isr() {
    let ran = roll(json!({"gate": 20}));
    // At 80 s broker 2 lacks 2 GB. Writes are then refused, so it catches up at the full 100 MB/s.
    assert_near(ran.total("under_min_isr_partition_s"), 20.0);
    assert_near(ran.total("refused_bytes"), GB);
}

#[test]
fn the_min_isr_gate_waits_only_where_it_must() {
    let ran = roll(json!({"gate": "min_isr"}));
    assert_near(ran.step_end(0), 180.0);
    ran.says("pacing", &["once", "1m"]);
    let spare = Case::new(1..=3).broker(1, json!({"network": "1 GB/s"})).partition(&[1, 2, 3], 0.0, 50.0 * MB);
    let steps = json!([{"rolling_restart": {"downtime": 60, "brokers": [2, 3], "gate": "min_isr"}}]);
    assert_near(spare.run(steps).step_end(0), 120.0);
}

#[test]
fn a_roll_by_rack_stops_a_rack_s_brokers_together() {
    let case = Case::new(1..=4).zookeeper("3.9").lists(&[&[1, 2], &[3, 4]]);
    let case = (1..=4).fold(case, |case, id| case.broker(id, json!({"rack": format!("r{}", id % 2)})));
    let ran = case.run(json!([{"rolling_restart": {"downtime": 60, "by_rack": true}}]));
    assert_eq!([0, 1].map(|partition| ran.show(partition, 30.0)), ["[1,2] L2 {2}", "[3,4] L4 {4}"]);
    assert_eq!((ran.end(), ran.total("offline_partition_s")), (120.0, 0.0));
}

#[test]
fn a_demoted_broker_leads_nothing_even_after_an_automatic_rebalance() {
    let case = Case::new(1..=3).auto_rebalance().lists(&[&[1, 2, 3]]);
    assert_eq!(case.run(json!([{"demote": {"broker": 1}}])).show(0, 1000.0), "[2,3,1] L2 {1,2,3}");
    let ran = case.run(json!([{"rolling_restart": {"downtime": 60, "brokers": [1], "demote": true, "elect": true}}]));
    assert_eq!([ran.show(0, 30.0), ran.last(0)], ["[2,3,1] L2 {2,3}", "[1,2,3] L1 {1,2,3}"]);
    ran.says("demoted", &["1 replica list"]);
}

#[test]
fn elections_after_a_restart_can_be_paced() {
    let case = Case::new(1..=2).zookeeper("3.9").lists(&[&[1_u64, 2][..]; 5]);
    let roll = json!({"downtime": 60, "brokers": [1], "elect": true, "elect_pace": {"batch": 2, "every": 10}});
    let ran = case.run(json!([{"rolling_restart": roll}]));
    assert_eq!([0, 1, 2, 3, 4].map(|partition| ran.last_change(partition)), [60.0, 60.0, 70.0, 70.0, 80.0]);
}

#[test]
fn a_decommission_moves_verifies_elects_and_stops() {
    let case = Case::new(1..=3).partition(&[3, 1], GB, 0.0).partition(&[1, 2], GB, 0.0);
    let ran = case.run(json!([{"decommission": {"brokers": [3], "throttle": "10 MB/s"}}]));
    assert_near(ran.end(), GB / yields(10.0 * MB, FOLLOWER_PAUSE));
    assert_eq!([ran.last(0), ran.last(1)], ["[2,1] L2 {1,2}", "[1,2] L1 {1,2}"]);
    assert_eq!(ran.result["brokers"][2]["running"], false);
    assert!(!ran.has("throttle_left_in_place"));
}

#[test]
fn leader_skew_is_the_most_over_the_mean_by_count_and_by_bytes() {
    let case =
        Case::new(1..=3).partition(&[1, 2], 0.0, MB).partition(&[2, 3], 0.0, 4.0 * MB).partition(&[3, 1], 0.0, MB);
    let ran = case.run(json!([{"stop": {"broker": 1}}, {"at": 10, "start": {"broker": 1}}]));
    let skew = |measure: &str, when: &str| number(&ran.result[measure][when]);
    assert_eq!((skew("leader_skew", "start"), skew("leader_skew", "final")), (1.0, 2.0));
    assert_eq!((skew("leader_bytes_skew", "start"), skew("leader_bytes_skew", "final")), (2.0, 2.5));
    ran.says("leaders_not_preferred", &["t-0", "preferred election"]);
}
