//! Load that changes with time, and clusters that grow.

use serde_json::json;

use crate::case::{Case, GB, MB, plan};
use crate::support::{assert_near, ids, items, number};

const HOUR: f64 = 3600.0;

/// Broker 2 takes 10 MB/s. The partition is written at `day` MB/s until noon, and at 4 MB/s after.
fn day_and_night(day: f64, size: f64) -> Case {
    let daily: Vec<f64> = (0..24).map(|hour| if hour < 12 { day } else { 4.0 }).collect();
    let case = Case::new(1..=2).broker(2, json!({"network": "10 MB/s"})).scenario(json!({"load": {"daily": daily}}));
    case.partition(&[1], size, MB)
}

#[test]
fn a_move_that_loses_by_day_and_gains_by_night_is_no_stall() {
    // Each day loses 2 MB/s for 12 hours and gains 6 for 12. After two days 12 MB-hours are left.
    let ran = day_and_night(12.0, 108.0 * MB * HOUR).run(json!([{"reassign": {"plan": plan(&[&[2]])}}]));
    assert_eq!(ran.outcome(), "settled");
    assert_near(ran.end(), (48.0 + 12.0 + (12.0 + 24.0) / 6.0) * HOUR);
    ran.says("load_changed", &["12 MB/s"]);
}

#[test]
fn a_move_that_gains_nothing_in_a_day_is_a_stall() {
    let ran = day_and_night(17.0, GB).run(json!([{"reassign": {"plan": plan(&[&[2]])}}]));
    assert_eq!(ran.outcome(), "stalled");
    ran.says("capacity_too_low", &["a whole day", "10.5 MB/s"]);
}

#[test]
fn start_time_places_the_run_in_the_day() {
    let case = day_and_night(17.0, 6.0 * GB).scenario(json!({"start_time": "13:00"}));
    assert_near(case.run(json!([{"reassign": {"plan": plan(&[&[2]])}}])).end(), 1000.0);
}

#[test]
fn the_built_in_curve_has_the_stated_peak_and_keeps_the_mean() {
    let case = Case::new(1..=2).scenario(json!({"load": {"daily": {"peak": 1.5, "peak_at": "14:00"}}}));
    let ran = case.partition(&[1, 2], 0.0, 2.0 * MB).run(json!([{"at": "1d", "verify": {}}]));
    assert_near(ran.total("steady_replication_bytes"), 2.0 * MB * 24.0 * HOUR);
    ran.says("load_changed", &["3 MB/s, at 14h"]);
}

#[test]
fn growth_compounds() {
    let case = Case::new([1]).scenario(json!({"load": {"growth": {"percent": 100, "per": "10d"}}}));
    let ran = case.partition(&[1], 0.0, MB).run(json!([{"at": "30d", "verify": {}}]));
    assert_near(ran.broker(1, "peak_network_in"), 8.0 * MB);
}

#[test]
fn a_burst_multiplies_the_chosen_topics_for_a_while() {
    let other = json!({"name": "calm", "partitions": [{"partition": 0, "replicas": [1, 2], "write_rate": "1 MB/s"}]});
    let case = Case::new(1..=2).another_topic(other).partition(&[1, 2], 0.0, MB);
    let ran = case.run(json!([{"burst": {"topics": ["t"], "factor": 5, "for": 10}}, {"at": 100, "verify": {}}]));
    assert_near(ran.total("steady_replication_bytes"), 200.0 * MB + 40.0 * MB);
}

#[test]
fn a_topic_created_mid_run_is_written_from_then_on_and_avoids_stopped_brokers() {
    let topic = json!({"name": "new", "partition_count": 4, "replication_factor": 2, "write_rate": "4 MB/s"});
    let case = Case::new(1..=3).down(3).lists(&[&[1]]);
    let ran = case.run(json!([{"at": 60, "create_topic": topic}, {"at": 100, "verify": {}}]));
    assert_near(ran.total("steady_replication_bytes"), 160.0 * MB);
    assert_eq!([1, 2, 3].map(|id| ran.broker(id, "replicas")), [5.0, 4.0, 0.0]);
}

#[test]
fn added_partitions_share_the_topic_s_writes() {
    let case = Case::new(1..=3).partition(&[1, 2], GB, 4.0 * MB);
    let ran = case.run(json!([{"at": 10, "add_partitions": {"topic": "t", "total": 4}}]));
    let cluster = ran.cluster_at(20.0);
    let partitions = items(&cluster["topics"][0]["partitions"]);
    let sizes: Vec<f64> = partitions.iter().map(|partition| number(&partition["size"])).collect();
    assert_eq!(sizes, [GB + 50.0 * MB, 10.0 * MB, 10.0 * MB, 10.0 * MB]);
    assert!(partitions.iter().all(|partition| ids(&partition["replicas"]).len() == 2));
}

#[test]
fn an_added_broker_stays_empty_until_a_rebalance() {
    let case = Case::new([1]).partition(&[1], GB, 0.0).partition(&[1], GB, 0.0);
    let added = case.run(json!([{"add_brokers": [{"id": 2}]}]));
    assert_eq!(added.broker(2, "replicas"), 0.0);
    added.says("cluster_grew", &["rebalance"]);
    let evened = case.run(json!([{"add_brokers": [{"id": 2, "network": "50 MB/s"}]}, {"rebalance": {}}]));
    assert_eq!(evened.broker(2, "replicas"), 1.0);
    assert_near(evened.end(), 20.0);
}
