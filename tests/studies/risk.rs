//! `brokersim risk`.

use serde_json::{Value, json};

use crate::support::{Desk, assert_near, cluster, column, plan};

/// Offline, under min ISR and stuck, at the target's worst moment.
fn damage(risk: &Value, kind: &str, target: impl Into<Value>) -> [u64; 3] {
    let target = target.into();
    let loss = risk["losses"].as_array().unwrap().iter().find(|loss| loss[kind] == target).unwrap();
    ["offline_partitions", "under_min_isr_partitions", "stuck_moves"].map(|key| loss[key].as_u64().unwrap())
}

#[test]
fn a_failover_is_no_damage_and_a_last_replica_is() {
    let mut cluster = cluster(4, &[(&[1, 2], 1.0), (&[1, 3], 1.0), (&[4], 1.0)]);
    for (at, rack) in ["a", "a", "b", "b"].into_iter().enumerate() {
        cluster["brokers"][at]["rack"] = rack.into();
    }
    let desk = Desk::new(&json!({"cluster": cluster}));
    let risk = desk.json("risk scenario.json");
    assert_eq!([1, 2, 3, 4].map(|id| damage(&risk, "broker", id)[0]), [0, 0, 0, 1]);
    assert_eq!(["a", "b"].map(|rack| damage(&risk, "rack", rack)[0]), [1, 1]);
    assert_eq!((&risk["trials"], &risk["moments_s"]), (&json!(6), &json!([0.0])));
    assert!(
        desk.text("risk scenario.json")
            .starts_with("Not safe: the loss of a broker does harm. The worst broker to lose is broker 4, at 0s")
    );
    assert_eq!(desk.json("risk scenario.json --brokers 2 --racks b")["trials"], 2);
}

#[test]
fn a_loss_hurts_until_the_move_that_it_touches_has_ended() {
    // The only replica goes from broker 1 to broker 2 in 100 s.
    let scenario = json!({"cluster": cluster(3, &[(&[1], 10.0)]), "steps": [
        {"reassign": {"plan": plan(&[&[2]])}}, {"at": 400, "verify": {}},
    ]});
    let desk = Desk::new(&scenario);
    let over_time = |broker: u32| {
        let risk = desk.json(&format!("risk scenario.json --brokers {broker} --moments 9"));
        assert_eq!(risk["moments_s"], json!([0.0, 50.0, 100.0, 150.0, 200.0, 250.0, 300.0, 350.0, 400.0]));
        ["offline_partitions", "stuck_moves"].map(|key| column(&risk["by_moment"], &format!("/broker/{key}")))
    };
    // At 100 s the copy lacks its last byte.
    assert_eq!(over_time(1), [json!([1, 1, 1, 0, 0, 0, 0, 0, 0]), json!([1, 1, 1, 0, 0, 0, 0, 0, 0])]);
    assert_eq!(over_time(2), [json!([0, 0, 0, 1, 1, 1, 1, 1, 1]), json!([1, 1, 1, 0, 0, 0, 0, 0, 0])]);
    let risk = desk.json("risk scenario.json --brokers 2 --moments 9");
    assert_eq!([&risk["most_stuck"]["at_s"], &risk["most_offline"]["at_s"]], [0.0, 150.0]);
    assert_eq!(over_time(3), [json!(vec![0; 9]), json!(vec![0; 9])]);
}

#[test]
fn a_short_weak_spot_in_a_long_scenario_is_found() {
    // Broker 1 is away for one minute of ten hours, and the scenario's gate keeps it up after an earlier loss.
    let mut cluster = cluster(3, &[(&[1, 2, 3], 1.0), (&[2, 3, 1], 1.0)]);
    cluster["config"]["min.insync.replicas"] = 2.into();
    let scenario = json!({"cluster": cluster, "steps": [
        {"at": 10_000, "wait": "in_sync"}, {"rolling_restart": {"brokers": [1], "downtime": 60}}, {"at": 36_000, "verify": {}},
    ]});
    let risk = Desk::new(&scenario).json("risk scenario.json --moments 3");
    assert_eq!([1, 2, 3].map(|id| damage(&risk, "broker", id)[1]), [0, 2, 2]);
    assert_near(&risk["losses"][0]["at_s"], 10_030.0);
    assert_eq!(risk["without_loss"]["under_min_isr_partitions"], 0);
}

#[test]
fn harm_that_needs_no_loss_is_told_apart() {
    let scenario = json!({"cluster": cluster(3, &[(&[1], 1.0), (&[2, 3], 1.0)]), "steps": [{"stop": {"broker": 1}}]});
    let risk = Desk::new(&scenario).json("risk scenario.json");
    assert!(risk["verdict"].as_str().unwrap().contains("Even with no loss, 1 partition is offline."));
}

#[test]
fn the_replay_runs_from_any_folder_and_gives_the_worst_run() {
    let scenario = json!({"name": "Move", "cluster": "files/cluster.json", "expect": {"max_end_s": 1000}, "steps": [
        {"reassign": {"plan": "files/plan.json"}},
        {"verify": {"plan": "files/plan.json"}},
        {"elect": {"type": "preferred", "partitions": "files/election.json"}},
        {"rebalance": {"policy": "files/plan.json"}},
    ]});
    let desk = Desk::new(&scenario)
        .with("files/cluster.json", &cluster(3, &[(&[1], 10.0)]))
        .with("files/plan.json", &plan(&[&[2]]))
        .with("files/election.json", &json!({"partitions": [{"topic": "t", "partition": 0}]}));
    let mut risk = desk.json("risk scenario.json --seed 5 --replay files/worst.json");
    assert_eq!(desk.text("risk scenario.json --seed 5 --replay -"), desk.read("files/worst.json"));
    let replayed = desk.json("run files/worst.json");
    assert_eq!((&replayed["outcome"], &replayed["name"]), (&json!("stalled"), &json!("Move (broker 1 is lost at 0s)")));
    risk["worst_run"]["name"] = replayed["name"].clone();
    assert_eq!(risk["worst_run"], replayed);
}

#[test]
fn bad_requests_are_refused() {
    let mut cluster = cluster(2, &[(&[1], 1.0)]);
    cluster["brokers"][1]["state"] = "down".into();
    let desk = Desk::new(&json!({"cluster": cluster}));
    desk.refuses("risk scenario.json --brokers 7 --replay worst.json", "unknown broker 7");
    desk.refuses("risk scenario.json --racks a", "unknown rack `a`");
    desk.refuses("risk scenario.json --brokers 2", "none of these brokers runs");
    desk.refuses("risk scenario.json --moments 50001", "limit of 100,000 runs");
    desk.refuses("risk scenario.json --replay scenario.json", "is one of the inputs");
}
