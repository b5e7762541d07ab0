//! `brokersim sweep`.

use serde_json::{Value, json};

use crate::support::{Desk, assert_all_near, cluster, column, plan, retirement};

/// 10 GB goes over a network of 100 MB/s, starting at 0 s.
fn one_move() -> Desk {
    let steps = json!([{"after": 0, "reassign": {"plan": plan(&[&[2]])}}]);
    Desk::new(&json!({"cluster": "cluster.json", "steps": steps})).with("cluster.json", &cluster(2, &[(&[1], 10.0)]))
}

#[test]
fn every_combination_is_run_in_order() {
    let sweep = one_move()
        .json("sweep scenario.json --vary after=0,1m --vary cluster/broker_defaults/network=100MB/s,50MB/s,1e9");
    assert_eq!(sweep["cases"][4]["values"], json!(["1m", "50MB/s"]));
    assert_all_near(&column(&sweep["cases"], "/runs/0/metrics/end_s"), &[100.0, 200.0, 10.0, 160.0, 260.0, 70.0]);
    assert!(sweep["verdict"].as_str().unwrap().starts_with("6 of 6 runs finished, in 10s (after=0, "));
}

#[test]
fn values_may_be_ranges_json_or_keys_that_the_file_lacks() {
    let ends = |vary: &str| {
        column(&one_move().json(&format!("sweep scenario.json --vary {vary}"))["cases"], "/runs/0/metrics/end_s")
    };
    assert_all_near(&ends("steps/0/after=10..12"), &[110.0, 111.0, 112.0]);
    assert_all_near(&ends("steps/0/reassign/pace/poll=45s,null"), &[135.0, 100.0]);
    assert_all_near(&ends(r#"steps/0/reassign/pace={"batch":1,"poll":"3m"},{}"#), &[180.0, 100.0]);
    assert_eq!(ends("until=50s"), json!([null]));
}

#[test]
fn percentiles_are_by_nearest_rank_over_the_runs_of_each_seed() {
    let desk = Desk::new(&retirement());
    let case = &desk.json("sweep scenario.json --seeds 10")["cases"][0];
    assert_eq!(column(&case["runs"], "/seed"), json!([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]));
    assert_eq!(case["runs"][6]["metrics"]["end_s"], desk.json("run scenario.json --seed 7")["end_s"]);
    let mut ends: Vec<f64> = serde_json::from_value(column(&case["runs"], "/metrics/end_s")).unwrap();
    ends.sort_by(f64::total_cmp);
    assert!(ends[4] < ends[5] && ends[8] < ends[9], "the seeds must tell the ranks apart");
    let found = ["min", "p50", "p90", "p99", "max"].map(|rank| case["percentiles"][rank]["end_s"].as_f64().unwrap());
    assert_eq!(found, [ends[0], ends[4], ends[8], ends[9], ends[9]]);
}

#[test]
fn a_stall_has_no_duration_and_names_its_cause() {
    let sweep = Desk::new(&retirement()).json("sweep scenario.json --vary throttle=1kB/s,50MB/s --seeds 3,8");
    assert_eq!(column(&sweep["cases"], "/complete"), json!([0, 2]));
    assert_eq!(sweep["cases"][0]["percentiles"]["min"]["end_s"], Value::Null);
    assert_eq!(sweep["cases"][0]["runs"][1]["errors"], json!(["throttle_too_low"]));
}

#[test]
fn what_makes_no_difference_is_said_to() {
    let notes = &one_move().json("sweep scenario.json --vary config/num.io.threads=4,8 --seeds 2")["notes"];
    assert_eq!(
        notes.as_array().unwrap()[..2],
        ["The seed changed no figure.", "The values that were varied changed no figure."]
    );
}

#[test]
fn bad_keys_and_values_are_refused_before_any_run() {
    let desk = one_move().with(
        "two.json",
        &json!({"cluster": "cluster.json", "steps": [{"after": 1, "verify": {}}, {"after": 1, "verify": {}}]}),
    );
    for (flags, cause) in [
        ("--vary afer=1", "did you mean `after`?"),
        ("--vary after", "write a key and its values"),
        ("--vary after=1,,2", "a value is empty"),
        ("--vary after=1,soon", "with after=soon"),
        ("--vary after=1 --vary steps/0=2", "vary the same value"),
        ("--vary steps/1/after=1", "there is no `steps/1`"),
        ("--vary steps/0/after/x=1", "is a single value"),
        ("--vary steps/0/reassign/throtle=1", "did you mean `throttle`?"),
        ("--vary seed=1,2", "use --seeds"),
        ("--seeds 0", "is empty"),
        ("--seeds a", "whole numbers"),
        ("--seeds 0..18446744073709551615", "limit of 100,000 runs"),
        ("--vary after=1..1000 --seeds 101", "limit of 100,000 runs"),
    ] {
        desk.refuses(&format!("sweep scenario.json {flags}"), cause);
    }
    desk.refuses("sweep two.json --vary after=1", "steps/0/after and steps/1/after");
}
