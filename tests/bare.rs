//! The library without the feature `fs`: `cargo test --no-default-features --test bare`.

#![cfg(not(feature = "fs"))]

use brokersim::{InputError, Outcome, Scenario};
use serde_json::{Value, json};

/// A file that is there, so that only the build can be why it is not read.
const PATH: &str = "Cargo.toml";

fn with_step(step: Value) -> Result<Scenario, InputError> {
    let topic = json!({"name": "t", "partition_count": 6, "replication_factor": 2, "size": "6 GB"});
    Scenario::from_json(&json!({"cluster": {"brokers": {"count": 3}, "topics": [topic]}, "steps": [step]}).to_string())
}

#[test]
fn a_scenario_that_names_no_file_runs() {
    let result = with_step(json!({"decommission": {"brokers": [3], "throttle": "50 MB/s"}})).unwrap().run();
    assert_eq!(result.outcome, Outcome::Settled);
    assert!(result.totals.reassignment_bytes.0 > 0);
}

#[test]
fn every_kind_of_path_is_refused_with_the_reason() {
    let command =
        format!("kafka-reassign-partitions --bootstrap-server b:9092 --execute --reassignment-json-file {PATH}");
    let attempts = [
        Scenario::from_json(&json!({"cluster": PATH, "steps": []}).to_string()),
        with_step(json!({"reassign": {"plan": PATH}})),
        with_step(json!({"rebalance": {"policy": PATH}})),
        with_step(json!({"command": command})),
    ];
    for error in attempts.map(Result::unwrap_err) {
        assert_eq!(error.cause(), format!("cannot read {PATH}: this build reads no files"));
        assert!(error.remedy().contains("feature `fs`") && error.location().is_some(), "{error}");
    }
}

#[test]
fn a_mistyped_policy_is_not_taken_for_a_path() {
    assert_eq!(
        with_step(json!({"rebalance": {"policy": "balancd"}})).unwrap_err().remedy(),
        "did you mean `balanced`?"
    );
}
