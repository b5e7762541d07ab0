//! The narration of a run.

use serde_json::{Value, json};

use super::{Desk, cluster, plan};

fn desk(kafka: &str, steps: Value) -> Desk {
    let scenario = json!({"cluster": cluster(kafka, &[&[1, 2], &[2, 3]]), "steps": steps, "config": {"auto.leader.rebalance.enable": true}});
    Desk::new().file("scenario.json", scenario)
}

#[test]
fn each_change_is_told_with_its_rule() {
    let steps = json!([{"at": 10, "crash": {"broker": 2}}, {"after": 20, "start": {"broker": 2}},
                       {"at": 400, "reassign": {"plan": plan(&[&[4, 1]]), "throttle": "1 MB/s"}}, {"after": 1, "command": "kafka-topics.sh --list"}]);
    desk("2.3", steps).run(&["explain", "scenario.json"]).exits(0).prints(&[
        "10s step 1: crash broker 2 broker 2 dies: it keeps its leaders and ISR seats until its session expires, in 6s",
        "16s broker 2 is given up by the controller",
        "broker 3 leads t-1: it is the first replica in [2,3] that is alive and in sync",
        "30s",
        "broker 2 joins the ISR of t-1, now [3,2]: it has caught up. It is the preferred leader",
        "5m broker 2 leads t-1: the automatic rebalance chose the first replica in [2,3]",
        "t-0 starts to move from [1,2] to [4,1]: broker 4 must join the ISR before the copy on broker 2 is dropped",
        "broker 4 copies t-0 from broker 1 at",
        "throttle of 1 MB/s",
        "t-0 is now on [4,1]",
        "broker 1 still leads t-0, though broker 4 is now preferred",
        "| t",
        "Finished after",
    ]);
}

#[test]
fn only_the_chosen_partitions_are_told() {
    let desk = desk("4.3", json!([{"stop": {"brokers": [2, 3]}}]));
    desk.run(&["explain", "scenario.json", "--partition", "t-0"])
        .prints(&["leaves the ISR of t-0"])
        .omits("ISR of t-1");
    desk.run(&["explain", "scenario.json", "--topic", "t"]).prints(&["of t-0", "t-1 has no leader"]);
    desk.run(&["explain", "scenario.json", "--partition", "t-7"]).exits(2).says("unknown partition t-7");
}

#[test]
fn every_leader_change_of_a_run_is_told() {
    let desk =
        desk("3.9", json!([{"rolling_restart": {"downtime": 30, "elect": true}}, {"decommission": {"brokers": [2]}}]));
    let (result, told) =
        (desk.run(&["run", "scenario.json", "--json"]).json(), desk.run(&["explain", "scenario.json"]));
    let elections =
        told.stdout.lines().filter(|line| line.contains(" leads ") && !line.contains("still leads")).count();
    assert!(elections > 4);
    assert_eq!(result["totals"]["leader_changes"], elections);
}

#[test]
fn the_page_is_the_same_each_time_and_keeps_text_as_text() {
    let desk = desk("4.3", json!([{"stop": {"broker": 2}, "note": "</script><img src=x>"}]));
    let plain = desk.run(&["explain", "scenario.json"]);
    assert_eq!(desk.run(&["explain", "scenario.json", "--out", "one"]).says("player.html").stdout, plain.stdout);
    desk.run(&["explain", "scenario.json", "--out", "two.html"]).exits(0);
    assert_eq!(desk.read("one/player.html"), desk.read("two.html"));
    assert!(desk.read("two.html").contains("img src=x") && !desk.read("two.html").contains("<img"));
}
