//! A plan, when simulated, ends in the state that the planner promised.

use brokersim::balance::Request;
use brokersim::{Outcome, RunResult, Scenario, Severity};
use rand::RngExt;
use serde_json::{Value, json};

use crate::model::{GB, Model, random};
use crate::properties::for_each_case;

const SEEDS: u64 = 12;

/// Runs the steps, which must go through and leave each partition on its `promised` replicas, all
/// in sync and led by the first.
fn assert_ends_as(promised: &Model, start: &Model, seed: u64, steps: &Value) -> RunResult {
    let scenario =
        Scenario::from_json(&json!({"seed": seed, "cluster": start.json(), "steps": steps}).to_string()).unwrap();
    let result = scenario.run();
    assert_eq!(result.outcome, Outcome::Settled, "{}", result.verdict);
    assert!(result.findings.iter().all(|finding| finding.severity != Severity::Error), "{:?}", result.findings);
    let end = scenario.cluster_at(None).unwrap();
    for (found, promised) in end.partitions().zip(&promised.partitions) {
        assert_eq!(found.replicas, promised.replicas, "{found:?}");
        assert_eq!(
            (found.leader, found.isr.len(), found.moving),
            (Some(found.replicas[0]), found.replicas.len(), false)
        );
    }
    result
}

#[test]
fn the_plan_file_does_what_it_says_within_the_disks() {
    let mut simulated = 0;
    for_each_case(SEEDS, |mut model, policy, request, seed| {
        // With no writes nothing grows, so the planner's sums of bytes must hold exactly.
        model.partitions.iter_mut().for_each(|partition| partition.write_rate = 0);
        let (random, used) = (&mut random(seed), model.sums(|partition| partition.size));
        for (broker, used) in model.brokers.iter_mut().zip(used) {
            broker.disk = Some(used + random.random_range(10 * GB..150 * GB));
        }
        // Like Kafka's tool, the step refuses an empty plan.
        let Some(plan) = model.plan(policy, &request).ok().filter(|plan| !plan.partitions.is_empty()) else { return };
        let promised = model.after(&plan);
        let steps = json!([{"reassign": {"plan": plan}}, {"elect": {"type": "preferred"}}]);
        let result = assert_ends_as(&promised, &model, seed, &steps);
        let copied = model.copied(&promised, |partition| partition.size);
        assert!(result.totals.reassignment_bytes.0.abs_diff(copied) <= 1000, "{:?}, not {copied}", result.totals);
        assert!(result.brokers.iter().all(|broker| Some(broker.peak_disk_bytes) <= broker.disk_capacity));
        simulated += 1;
    });
    assert!(simulated > 3 * SEEDS, "only {simulated} requests gave a plan");
}

#[test]
fn the_rebalance_and_decommission_steps_carry_out_the_same_plan_under_load() {
    for_each_case(SEEDS, |model, policy, request, seed| {
        let Request { remove, replication_factor, exclude_topics, .. } = &request;
        let mut step = json!({"policy": policy, "replication_factor": replication_factor,
                              "exclude_topics": exclude_topics, "throttle": "200 MB/s"});
        if !remove.is_empty() {
            step["brokers"] = json!(remove);
        }
        let steps = json!([{if remove.is_empty() { "rebalance" } else { "decommission" }: step}]);
        assert_ends_as(&model.planned(policy, &request), &model, seed, &steps);
    });
}
