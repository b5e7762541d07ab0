//! A `Simulation` that is stepped and forked, against the same scenario run in one go.

use brokersim::{Code, Outcome, Scenario, Simulation, Time};
use serde_json::{Value, json};

use crate::faults::schedule;
use crate::support::assert_near;

fn scenario(steps: Value) -> Scenario {
    let topic =
        json!({"name": "t", "partition_count": 8, "replication_factor": 2, "size": "8 GB", "write_rate": "1 MB/s"});
    let cluster = json!({"brokers": {"count": 4}, "topics": [topic]});
    Scenario::from_json(&json!({"cluster": cluster, "steps": steps}).to_string()).unwrap()
}

fn seconds(count: f64) -> Time {
    Time::from_seconds(count)
}

#[test]
fn stopping_to_look_changes_nothing() {
    for seed in 0..25 {
        let scenario = Scenario::from_json(&schedule::scenario(seed).to_string()).unwrap();
        let mut simulation = Simulation::new(&scenario);
        for time in [0.0, 77.7, 300.0, 601.0] {
            simulation.advance_to(seconds(time));
            simulation.snapshot();
            simulation.advance_to_next_change();
        }
        let (driven, whole) = (simulation.finish(), scenario.run());
        assert_eq!(
            (driven.outcome, driven.totals.leader_changes),
            (whole.outcome, whole.totals.leader_changes),
            "seed {seed}"
        );
        assert_near(driven.end.seconds(), whole.end.seconds());
        assert_near(driven.totals.catch_up_bytes.0 as f64, whole.totals.catch_up_bytes.0 as f64);
    }
}

#[test]
fn steps_that_are_applied_do_what_they_would_in_the_file() {
    let (drain, faster) = (json!({"decommission": {"brokers": [4], "throttle": "5 MB/s"}}), json!({"rate": "20 MB/s"}));
    let mut simulation = Simulation::new(&scenario(json!([])));
    simulation.apply(&drain.to_string()).unwrap();
    simulation.advance_to(seconds(100.0));
    assert!(simulation.status().moving > 0 && simulation.status().unfinished_steps == 1);

    let mut fork = simulation.clone();
    fork.apply(&json!({"after": 20, "throttle": faster}).to_string()).unwrap();

    let ends = [json!([drain]), json!([drain, {"at": 120, "throttle": faster}])].map(|steps| scenario(steps).run().end);
    assert_near(simulation.finish().end.seconds(), ends[0].seconds());
    assert_near(fork.finish().end.seconds(), ends[1].seconds());
    assert!(ends[1] < ends[0]);
}

#[test]
fn the_next_change_is_none_once_the_run_is_over() {
    let mut simulation = Simulation::new(&scenario(json!([{"at": 50, "stop": {"broker": 1}}])));
    assert!(simulation.advance_to_next_change());
    assert!(simulation.now() == seconds(50.0) && simulation.status().under_replicated > 0);
    assert!((0..10).any(|_| !simulation.advance_to_next_change()));
    assert_eq!(simulation.finish().outcome, Outcome::Settled);
}

#[test]
fn a_step_that_cannot_be_taken_says_why_and_changes_nothing() {
    let mut simulation = Simulation::new(&scenario(json!([])));
    simulation.advance_to(seconds(60.0));
    for (step, cause) in [
        (r#"{"at": 10, "stop": {"broker": 1}}"#, "the clock is at 1m already"),
        (r#"{"stop": {"broker": 9}}"#, "9"),
        (r#"{"add_brokers": [{"id": 5}]}"#, "no place for another broker"),
    ] {
        let error = simulation.apply(step).unwrap_err();
        assert!(error.cause().contains(cause), "{error}");
    }
    assert!(simulation.finish().steps.is_empty());

    simulation.apply(r#"{"start": {"broker": 1}}"#).unwrap();
    assert!(simulation.finish().findings.iter().any(|finding| finding.code == Code::StepRefused));
}
