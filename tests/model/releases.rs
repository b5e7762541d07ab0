//! Where Kafka's releases and controllers differ.

use serde_json::json;

use crate::case::{Case, GB, MB, plan};
use crate::support::assert_near;

#[test]
fn the_time_to_notice_a_crash_follows_the_session_timeout() {
    let case = || Case::new(1..=2).lists(&[&[1, 2]]);
    let noticed = |case: Case| case.run(json!([{"crash": {"broker": 1}}])).end();
    // The timeout, less half a heartbeat, plus half the period at which sessions are looked at.
    assert_eq!(noticed(case().zookeeper("2.3")), 6.0 - 1.0 + 1.0);
    assert_eq!(noticed(case().zookeeper("2.5")), 18.0 - 3.0 + 1.0);
    assert_eq!(noticed(case().kraft("3.3")), 9.0 - 1.0);
    assert_eq!(noticed(case().kraft("4.0")), 9.0 - 1.0 + 9.0 / 16.0);
    assert_eq!(noticed(case().kraft("3.9").config("broker.session.timeout.ms", 20_000)), 19.0);
}

#[test]
fn a_lagging_follower_is_dropped_sooner_before_2_5() {
    let dropped = |kafka| {
        let case = Case::new(1..=2).zookeeper(kafka).topic(json!({"acks": 1})).partition(&[1, 2], 0.0, 10.0 * MB);
        case.run(json!([{"slow": {"broker": 2, "network": "5 MB/s", "for": 100}}])).changes(0)[0]
    };
    assert_eq!((dropped("2.4"), dropped("2.5")), (15.0, 45.0));
}

#[test]
fn whether_a_move_waits_for_a_stopped_replica_that_stays_depends_on_the_release() {
    let case = || Case::new(1..=4).partition(&[1, 2, 3], GB, 0.0);
    let steps = json!([{"reassign": {"plan": plan(&[&[1, 2, 4]])}}, {"at": 1, "stop": {"broker": 2}}]);
    for (case, outcome) in [
        (case().zookeeper("3.7"), "stalled"),
        (case().kraft("3.7"), "settled"),
        (case().kraft("3.8"), "stalled"),
        (case().kraft("4.2"), "stalled"),
        (case().kraft("4.3"), "settled"),
    ] {
        let ran = case.run(steps.clone());
        assert_eq!((ran.outcome(), ran.has("release_rule")), (outcome, outcome == "stalled"));
    }
}

#[test]
fn zookeeper_rebalances_only_a_broker_that_is_over_the_threshold() {
    let displaced = |count: usize| {
        let entry = |at| json!({"replicas": [1, 2], "leader": if at < count { 2 } else { 1 }});
        (0..10).fold(Case::new(1..=2).auto_rebalance(), |case, at| case.entry(entry(at)))
    };
    let changes = |case: Case| case.run(json!([])).total("leader_changes");
    assert_eq!(changes(displaced(1).zookeeper("3.9")), 0.0);
    assert_eq!(changes(displaced(2).zookeeper("3.9")), 2.0);
    assert_eq!(changes(displaced(1).zookeeper("3.9").config("leader.imbalance.per.broker.percentage", 9)), 1.0);
    assert_eq!(changes(displaced(1).kraft("3.9")), 1.0);
    displaced(1).zookeeper("3.9").run(json!([])).says("leaders_not_preferred", &["10%"]);
    let kraft = displaced(1).kraft("3.9").config("leader.imbalance.per.broker.percentage", 50).run(json!([]));
    kraft.says("setting_ignored", &["leader.imbalance.per.broker.percentage"]);
}

#[test]
fn before_2_4_one_plan_runs_at_a_time_and_cannot_be_cancelled() {
    let case = |kafka| Case::new(1..=3).zookeeper(kafka).partition(&[1], GB, 0.0);
    for second in [json!({"at": 4, "reassign": {"plan": plan(&[&[3]])}}), json!({"at": 4, "cancel": {}})] {
        let steps = json!([{"reassign": {"plan": plan(&[&[2]])}}, second]);
        let old = case("2.3").run(steps.clone());
        assert_eq!((old.last(0).as_str(), old.step_end(1)), ("[2] L2 {2}", 4.0));
        old.says("step_refused", &["Step 2", "Kafka 2.3"]);
        let new = case("2.4").run(steps);
        assert!(!new.has("step_refused") && new.step_end(0) == 4.0);
    }
}

#[test]
fn an_adding_replica_counts_as_under_replicated_before_2_5() {
    let seconds = |kafka| {
        let case = Case::new(1..=2).zookeeper(kafka).partition(&[1], GB, 0.0);
        case.run(json!([{"reassign": {"plan": plan(&[&[2]])}}])).total("under_replicated_partition_s")
    };
    assert_near(seconds("2.4"), 10.0);
    assert_eq!(seconds("2.5"), 0.0);
}

#[test]
fn every_modelled_release_runs_a_restart_and_a_move() {
    let minors = |major: u8, range: std::ops::RangeInclusive<u8>| range.map(move |minor| format!("{major}.{minor}"));
    let case = || Case::new(1..=3).partition(&[1, 2], GB, 0.0);
    let zookeeper = minors(2, 3..=8).chain(minors(3, 0..=9)).map(|kafka| case().zookeeper(&kafka));
    for case in zookeeper.chain(minors(3, 3..=9).chain(minors(4, 0..=3)).map(|kafka| case().kraft(&kafka))) {
        let steps = json!([{"stop": {"broker": 1}}, {"at": 10, "reassign": {"plan": plan(&[&[3, 2]])}}]);
        let ran = case.run(steps);
        assert_eq!((ran.last(0).as_str(), ran.end().round()), ("[3,2] L2 {2,3}", 20.0));
    }
}
