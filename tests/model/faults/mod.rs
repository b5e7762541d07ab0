//! Seeded fault schedules over every feature: break things, heal them, and demand that all is well.
//!
//! For many more seeds: `SEEDS=0..100000 cargo test --release --test model many_fault -- --ignored`

pub mod checker;
pub mod schedule;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::{Ran, audit, items, number, run, seeds_asked_for};
use checker::{Checked, require};

/// Short retention frees nothing of a log that is not written to, so such logs can keep a directory full.
fn cannot_be_healed(ran: &Ran) -> bool {
    let cluster = ran.cluster_at(ran.end());
    let partitions = || items(&cluster["topics"]).iter().flat_map(|topic| items(&topic["partitions"]));
    let dirs = items(&ran.scenario["cluster"]["broker_defaults"]["log_dirs"]).len().max(1) as f64;
    let is_overfull = |broker: &Value| {
        let mut kept = BTreeMap::<_, f64>::new();
        for entry in partitions().filter(|entry| items(&entry["replicas"]).contains(&broker["id"])) {
            *kept.entry(entry["log_dirs"][broker["id"].to_string()].as_str()).or_default() += number(&entry["size"]);
        }
        broker["disk_capacity"].as_f64().is_some_and(|space| kept.values().any(|&bytes| bytes > space / dirs))
    };
    ran.has("disk_full") && items(&ran.result["brokers"]).iter().any(is_overfull)
}

/// Once healed, every replica is in sync and every partition is led by its preferred leader.
fn has_settled(ran: &Ran) -> Checked {
    if ran.outcome() == "stalled" && cannot_be_healed(ran) {
        return Ok(());
    }
    require!(ran.outcome() == "settled", "{}", ran.result["verdict"]);
    for (key, state) in checker::states_of(&ran.cluster_at(ran.end())) {
        let whole = state.isr.len() == state.replicas.len() && state.adding.is_empty() && state.removing.is_empty();
        require!(whole && state.leader == Some(state.replicas[0]), "{key:?} ends as {state:?}");
    }
    Ok(())
}

fn try_seed(seed: u64) -> Checked {
    let attempt = || {
        let ran = run(schedule::scenario(seed));
        checker::check(&ran, (seed * 37 % 700) as f64).and_then(|()| has_settled(&ran))
    };
    std::panic::catch_unwind(attempt).unwrap_or(Err("it panics".into()))
}

fn try_large_seed(seed: u64) -> Checked {
    let attempt = || audit(&schedule::large_scenario(seed));
    std::panic::catch_unwind(attempt).unwrap_or(Err("it panics".into()))
}

fn assert_all_pass(seeds: std::ops::Range<u64>) {
    let failures: Vec<(u64, String)> =
        seeds.into_par_iter().filter_map(|seed| Some((seed, try_seed(seed).err()?))).collect();
    let told: Vec<String> = failures.iter().take(30).map(|(seed, why)| format!("seed {seed}: {why}")).collect();
    if let Some(&(seed, _)) = failures.first() {
        panic!("{} fail:\n{}\nThe first is:\n{}", failures.len(), told.join("\n"), schedule::scenario(seed));
    }
}

#[test]
fn fault_schedules_keep_the_invariants_and_settle_once_healed() {
    assert_all_pass(0..150);
}

#[test]
fn a_directory_that_filled_while_idle_fails_when_writes_resume() {
    assert_eq!(try_seed(6857), Ok(()));
}

#[test]
fn an_unlimited_copy_between_directories_stops_at_a_full_one() {
    assert_eq!(try_seed(6634), Ok(()));
}

#[test]
fn a_follower_at_the_edge_of_starving_does_not_flap() {
    assert!(number(&run(schedule::scenario(16958)).result["solves"]) < 10_000.0);
}

#[test]
fn a_starved_follower_stays_so_when_its_lag_rounds_to_nothing() {
    assert_eq!([26985, 36347, 93709].map(try_seed), [Ok(()), Ok(()), Ok(())]);
}

#[test]
fn logs_without_writes_can_keep_a_directory_full() {
    let partitions = [1, 2].map(|id| json!({"partition": id, "replicas": [id], "size": "2 GB"}));
    let plan = json!({"version": 1, "partitions": [{"topic": "t", "partition": 1, "replicas": [2]}]});
    let ran = run(json!({
        "cluster": {"broker_defaults": {"disk": "3 GB"}, "brokers": {"count": 2},
                    "topics": [{"name": "t", "partitions": partitions}]},
        "steps": [{"reassign": {"plan": plan}}, {"at": "1m", "start": {"broker": 2}}, {"wait": "in_sync"}]
    }));
    assert!(ran.outcome() == "stalled" && cannot_be_healed(&ran));
}

#[test]
#[ignore = "slow: set SEEDS=FROM..TO"]
fn many_fault_schedules() {
    assert_all_pass(seeds_asked_for(0..10_000));
}

#[test]
fn a_large_schedule_takes_the_shortcuts_and_passes_the_audit() {
    let mut scenario = schedule::large_scenario(22);
    let partitions: usize = items(&scenario["cluster"]["topics"]).iter().map(|it| items(&it["partitions"]).len()).sum();
    let solves = [false, true].map(|exact| {
        scenario["exact"] = exact.into();
        number(&run(scenario.clone()).result["solves"])
    });
    assert!(partitions > 1000 && solves[0] < solves[1], "{partitions} partitions, {solves:?} solves");
    assert_eq!(try_large_seed(22), Ok(()));
}

#[test]
#[ignore = "slow: set SEEDS=FROM..TO"]
fn many_large_schedules() {
    let seeds = seeds_asked_for(0..100).into_par_iter();
    let failures: Vec<_> = seeds.filter_map(|seed| Some((seed, try_large_seed(seed).err()?))).collect();
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn the_schedules_reach_every_kind_of_trouble() {
    let results: Vec<Ran> = (0..150).into_par_iter().map(|seed| run(schedule::scenario(seed))).collect();
    let codes = "step_refused partitions_offline data_lost disk_full log_dir_failed writes_refused writes_stalled \
        producers_held_back followers_starved retention_effect log_recovery pacing auto_rebalance release_rule \
        cluster_grew random_failures move_speed";
    for code in codes.split_whitespace() {
        assert!(results.iter().any(|ran| ran.has(code)), "no schedule gives {code}");
    }
    assert!(results.iter().any(|ran| ran.total("log_dir_bytes") > 0.0));
}

#[test]
fn two_runs_give_the_same_bytes() {
    for seed in 0..20 {
        let [first, second] = [(); 2].map(|()| run(schedule::scenario(seed)));
        assert_eq!((first.result.to_string(), first.events), (second.result.to_string(), second.events));
    }
}

#[test]
fn the_checker_notices_a_falsified_run() {
    let honest = || run(schedule::scenario(3));
    assert!(checker::check(&honest(), 0.0).is_ok() && !items(&honest().events[0]["isr"]).is_empty());
    let forgeries: [fn(&mut Ran); 4] = [
        |ran| ran.events[0]["leader"] = 99.into(),
        |ran| drop(ran.events.pop()),
        |ran| ran.result["totals"]["leader_changes"] = 0.into(),
        |ran| ran.result["totals"]["catch_up_bytes"] = 1e15.into(),
    ];
    for forge in forgeries {
        let mut ran = honest();
        forge(&mut ran);
        assert!(checker::check(&ran, 0.0).is_err());
    }
}
