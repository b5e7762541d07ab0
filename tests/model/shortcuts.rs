//! The approximations that large runs take, against the same runs with `exact`.

use serde_json::{Value, json};

use crate::faults::checker::bytes_balance_and_fit;
use crate::support::{Ran, items, number, run};

fn both_ways(brokers: u64, steps: Value) -> [Ran; 2] {
    let topic = json!({"name": "t", "partition_count": 1500, "replication_factor": 3, "size": "1 TB",
        "write_rate": "200 MB/s", "skew": 1, "config": {"retention.ms": 4_000_000}});
    let cluster = json!({"brokers": {"count": brokers}, "broker_defaults": {"network": "1 Gbit/s"}, "topics": [topic]});
    [false, true].map(|exact| run(json!({"cluster": cluster, "steps": steps, "exact": exact})))
}

#[track_caller]
fn assert_within_bounds([fast, exact]: &[Ran; 2], step: usize) {
    let took = |ran: &Ran| ran.step_end(step) - number(&ran.result["steps"][step]["start_s"]);
    assert!((took(fast) / took(exact) - 1.0).abs() < 0.01, "{} s, exactly {} s", took(fast), took(exact));
    assert!(number(&fast.result["solves"]) < number(&exact.result["solves"]));
    let copied = |ran: &Ran| ran.total("reassignment_bytes") + ran.total("catch_up_bytes");
    assert!((copied(fast) / copied(exact) - 1.0).abs() < 0.01, "{} B, exactly {} B", copied(fast), copied(exact));
    assert_eq!(bytes_balance_and_fit(fast), Ok(()));
    for (fast, exact) in items(&fast.result["brokers"]).iter().zip(items(&exact.result["brokers"])) {
        let off = |field: &str| (number(&fast[field]) - number(&exact[field])).abs();
        assert!(off("peak_disk_bytes") < 0.02 * number(&exact["peak_disk_bytes"]), "{fast}, exactly {exact}");
    }
}

#[test]
fn a_rebuild_from_many_leaders_is_within_a_hundredth() {
    let steps = json!([{"stop": {"broker": 1}}, {"start": {"broker": 1, "wipe": true}}, {"wait": "in_sync"}]);
    assert_within_bounds(&both_ways(45, steps), 2);
}

#[test]
fn many_moves_at_once_are_within_a_hundredth() {
    let steps = json!([{"decommission": {"brokers": [1, 2, 3], "throttle": "100 MB/s"}}]);
    assert_within_bounds(&both_ways(20, steps), 0);
}

#[test]
fn moves_on_full_links_are_within_a_hundredth() {
    let runs = both_ways(20, json!([{"decommission": {"brokers": [1, 2, 3, 4, 5, 6]}}]));
    assert_within_bounds(&runs, 0);
}

#[test]
fn a_restart_during_moves_is_within_a_hundredth() {
    let steps = json!([{"decommission": {"brokers": [1, 2, 3], "throttle": "60 MB/s"}},
        {"at": "1m", "stop": {"broker": 9}}, {"after": "5m", "start": {"broker": 9}}, {"wait": "in_sync"}]);
    let runs = both_ways(20, steps);
    assert_within_bounds(&runs, 0);
    assert_within_bounds(&runs, 3);
}

#[test]
fn timers_that_change_rates_and_leaders_neither_slow_moves_nor_force_solves() {
    let often = json!({"leader.imbalance.check.interval.seconds": 20});
    let throttle = json!({"schedule": {"00:00": "80 MB/s", "00:10": "100 MB/s", "00:20": "70 MB/s"}});
    let steps = json!([{"configure": {"set": often}},
        {"rebalance": {"policy": "kafka-generate", "throttle": throttle}}]);
    let runs = both_ways(20, steps);
    assert_within_bounds(&runs, 1);
    assert!(number(&runs[0].result["solves"]) < number(&runs[1].result["solves"]) / 2.0);
}
