//! The approximations that large runs take, against the same runs with `exact`.

use serde_json::{Value, json};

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
