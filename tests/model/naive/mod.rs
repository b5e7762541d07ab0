//! The engine against a deliberately simple model that steps through time and shares no code with it.

mod operator;
mod stories;
mod traffic;
mod world;

use rayon::prelude::*;
use serde_json::Value;

use crate::dice::Dice;
use crate::support::{items, number, run, states_before};
use operator::Task;
use stories::Story;
use world::{TICK, World};

const SEEDS: u64 = 3;

fn step_through(scenario: &Value, seconds: f64) -> (World, Vec<Task>) {
    let mut world = World::new(scenario);
    let mut tasks: Vec<Task> = items(&scenario["steps"]).iter().map(|step| Task::new(step, &world)).collect();
    for tick in 0..(seconds / TICK).round() as u64 {
        world.now = tick as f64 * TICK;
        world.run_controller();
        tasks.iter_mut().for_each(|task| task.advance(&mut world));
        world.run_controller();
        world.move_bytes();
        world.watch_disks();
        for at in 0..world.partitions.len() {
            let partition = &world.partitions[at];
            let conditions = [
                ("offline_partition_s", world.server(partition).is_none()),
                ("under_min_isr_partition_s", world.is_under_min_isr(partition)),
                (
                    "under_replicated_partition_s",
                    partition.state.isr.len() < partition.logs.len() - partition.state.adding.len(),
                ),
            ];
            conditions.into_iter().for_each(|(total, holds)| world.add(total, f64::from(holds) * TICK));
        }
    }
    (world, tasks)
}

/// Each figure may be off by 2%, and by what a few ticks of rounding add.
fn differences(scenario: Value) -> Vec<String> {
    let ran = run(scenario);
    // A little longer, so that a model which is still busy shows up.
    let mut longer = ran.scenario.clone();
    let until = ran.end().ceil() * 1.02 + 2.0;
    longer["steps"]
        .as_array_mut()
        .unwrap()
        .push(serde_json::json!({"at": until, "verify": {"preserve_throttles": true}}));
    longer["until"] = until.into();
    let (longer, (world, tasks)) = (run(longer), step_through(&ran.scenario, until));
    let mut figures = vec![(
        "the last change".to_owned(),
        ran.events.last().map_or(0.0, |event| number(&event["t"])),
        world.last_change,
        1.0,
    )];
    figures.retain(|_| ran.total("log_dir_bytes") == 0.0);
    for (step, task) in tasks.iter().enumerate().filter(|&(step, _)| ran.scenario["steps"][step].get("stop").is_none())
    {
        let end = longer.result["steps"][step]["end_s"].as_f64();
        figures.push((format!("step {step}'s end"), end.unwrap_or(until), task.ended.unwrap_or(until), 1.0));
    }
    for (&name, &naive) in &world.totals {
        let slack = if name.ends_with("bytes") {
            5e6
        } else if name.ends_with("_s") {
            3.0
        } else {
            0.0
        };
        figures.push((name.to_owned(), longer.total(name), naive, slack));
    }
    for id in 1..world.brokers.len() {
        figures.push((
            format!("broker {id}'s peak disk"),
            longer.broker(id as u64, "peak_disk_bytes"),
            world.brokers[id].peak_disk,
            5e6,
        ));
    }
    let off = figures.into_iter().filter(|(_, ours, naive, slack)| (ours - naive).abs() > 0.02 * naive + slack);
    let mut found: Vec<String> = off.map(|(name, ours, naive, _)| format!("{name}: {ours}, naively {naive}")).collect();
    let states = states_before(&ran.scenario, &longer.events, f64::INFINITY);
    for (ours, naive) in states.values().zip(&world.partitions).filter(|(ours, naive)| **ours != naive.state) {
        found.push(format!("{ours:?}, naively {:?}", naive.state));
    }
    found
}

fn assert_agreement(story: Story, shown: &str) {
    let seeds = std::env::var("NAIVE_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    let scenarios: Vec<Value> = (0..seeds).map(|seed| story(&mut Dice::new(seed))).collect();
    let shows = |scenario: &Value| {
        let ran = run(scenario.clone());
        ran.has(shown) || ran.result["totals"][shown].as_f64() > Some(0.0)
    };
    assert!(scenarios.iter().any(shows), "the story never shows {shown}");
    let report = |(seed, scenario): (usize, &Value)| {
        let found = differences(scenario.clone());
        (!found.is_empty()).then(|| format!("seed {seed}: {}\n{scenario}", found.join("; ")))
    };
    let failures: Vec<String> = scenarios.par_iter().enumerate().filter_map(report).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A test for each story, with the finding or total that shows it has had its effect.
macro_rules! agree_on {
    ($($story:ident: $shown:literal),* $(,)?) => {$(
        #[test]
        fn $story() {
            assert_agreement(stories::$story, $shown);
        }
    )*};
}

agree_on! {
    a_restart: "catch_up_bytes",
    a_crash_and_recovery: "log_recovery",
    an_unclean_election: "data_lost",
    a_roll: "refused_bytes",
    an_unthrottled_move: "reassignment_bytes",
    a_throttled_move: "throttle_left_in_place",
    a_varying_throttle: "throttle_left_in_place",
    a_paced_move: "pacing",
    a_move_under_changing_load: "load_changed",
    a_distant_move: "reassignment_bytes",
    a_rebuild_under_retention: "catch_up_bytes",
    a_disk_that_fills: "disk_full",
    log_directories: "log_dir_bytes",
    overload_with_acks_all: "held_back_bytes",
    overload_with_acks_1: "followers_starved",
}
