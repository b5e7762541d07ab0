//! The runbook's own run: its duration, its throttle, and what is refused.

use serde_json::{Value, json};

use crate::{Desk, assert_has, cluster, plan, word_after};

/// 100 GB that are written at 20 MB/s go from broker 1 to broker 2.
fn one_busy_move(broker_defaults: Value) -> Desk {
    let mut cluster = cluster(&[(&[1], 100, 20)]);
    cluster["broker_defaults"] = broker_defaults;
    Desk::new(&cluster, &plan(&[&[2]]))
}

fn throttle_of(desk: &Desk, script: &str) -> f64 {
    word_after(&desk.read(script), "--throttle ").parse().unwrap()
}

#[test]
fn the_scenario_and_the_script_do_the_same() {
    for kafka in ["2.3", "4.3"] {
        let mut cluster = cluster(&[(&[1, 2], 7, 1), (&[2, 1], 3, 2), (&[1, 3], 5, 0), (&[3, 2], 1, 1)]);
        cluster["kafka"] = kafka.into();
        cluster["brokers"][5]["config"] = json!({"leader.replication.throttled.rate": 777});
        cluster["topics"][0]["config"]["follower.replication.throttled.replicas"] = "0:6,1:6".into();
        let desk = Desk::new(&cluster, &plan(&[&[4, 2], &[2, 5], &[4, 3], &[2, 3]]));
        let said = desk.plan("--batch-moves 2 --throttle 20MB/s", 0);
        let end = desk.ask("run")["end_s"].as_f64().unwrap();
        assert_has(&said, &format!("The runbook takes {}:", brokersim::Time::from_seconds(end)));

        desk.write("book/runbook.sh", desk.read("book/runbook.sh") + "save ../session.json\n");
        desk.run(&["shell", "cluster.json", "--script", "book/runbook.sh"], 0);
        assert_eq!(desk.read("session.json").parse::<Value>().unwrap()["until"], end);
        let [by_script, by_scenario] =
            ["session.json", "book/runbook.json"].map(|name| desk.run(&["describe", name, "--json"], 0).0);
        assert_eq!(by_script, by_scenario);
        assert_has(&by_scenario, r#""leader.replication.throttled.rate":777"#);
        assert_has(&by_scenario, r#""follower.replication.throttled.replicas":"0:6,1:6""#);
        assert_eq!(by_scenario.matches("throttled").count(), 2);
    }
}

#[test]
fn the_studies_take_the_scenario() {
    let desk = one_busy_move(json!({}));
    desk.plan("", 0);
    // The follower's throttle must yield the 20 MB/s that are written.
    let lowest = desk.ask("throttle")["lowest_converging"].as_f64().unwrap();
    assert!((20e6..25e6).contains(&lowest), "{lowest}");
    desk.ask("risk");
}

#[test]
fn one_that_never_ends_is_refused_with_a_throttle_that_does() {
    let desk = one_busy_move(json!({}));
    let said = desk.plan("--throttle 10MB/s", 2);
    assert_has(&said, "at 10 MB/s it would never end");
    desk.plan(&format!("--throttle {}", word_after(&said, "use --throttle ")), 0);
    assert_eq!(desk.ask("run")["outcome"], "settled");
}

#[test]
fn one_that_fills_a_disk_is_refused_even_if_the_cluster_is_damaged() {
    for state in ["up", "down"] {
        let mut cluster = cluster(&[(&[1], 100, 1), (&[3], 1, 1)]);
        cluster["brokers"][1]["disk"] = "50 GB".into();
        cluster["brokers"][2]["state"] = state.into();
        assert_has(&Desk::new(&cluster, &plan(&[&[2]])).plan("", 2), "no throttle that was tried mends that");
    }
}

#[test]
fn one_that_repairs_is_not_refused_for_the_damage() {
    let mut cluster = cluster(&[(&[1, 2], 10, 1), (&[2], 1, 1)]);
    cluster["brokers"][1]["state"] = "down".into();
    cluster["topics"][0]["config"]["min.insync.replicas"] = 2.into();
    let said = Desk::new(&cluster, &plan(&[&[1, 3]])).plan("", 0);
    assert_has(&said, "Not safe");
    assert_has(&said, "do not count on undo.sh");
}

/// The disk is full after 1,000 s, and at 100 MB/s the copy takes longer.
#[test]
fn a_throttle_too_slow_to_save_a_filling_disk_is_refused() {
    let mut cluster = cluster(&[(&[1], 100, 20)]);
    cluster["topics"][0]["config"] = json!({"retention.ms": 20_000_000});
    cluster["brokers"][0]["disk"] = "115 GB".into();
    let desk = Desk::new(&cluster, &plan(&[&[2]]));
    assert_has(&desk.plan("--throttle 100MB/s", 2), "use --throttle");
    desk.plan("", 0);
    assert!(!desk.ask("run")["findings"].to_string().contains("disk_full"));
}

#[test]
fn the_default_throttle_covers_the_writes_and_leaves_headroom() {
    for (hardware, expected) in [
        (json!({}), 20e6 + 125e6),
        (json!({"network": "100 MB/s"}), 20e6 + 20e6),
        // Twice the writes would take 82% of this link.
        (json!({"network": "45 MB/s"}), 20e6 + 10e6),
        (json!({"disk_throughput": "500 MB/s"}), 20e6 + 50e6),
    ] {
        let desk = one_busy_move(hardware);
        assert_has(&desk.plan("", 0), &format!("at {} MB/s", expected / 1e6));
        assert_eq!(throttle_of(&desk, "book/runbook.sh"), expected);
    }
    assert_has(&one_busy_move(json!({"network": "25 MB/s"})).plan("", 0), "leaves 20% headroom");
}

#[test]
fn full_speed_must_be_asked_for() {
    let desk = Desk::new(&cluster(&[(&[1], 1, 0)]), &plan(&[&[2]]));
    desk.plan("--unthrottled --throttle 5MB/s", 2);
    assert_has(&desk.plan("--unthrottled", 0), "at full speed");
    assert!(!desk.read("book/runbook.sh").contains(" --throttle "));
    assert_has(&desk.plan("", 2), "holds a runbook already");
}

#[test]
fn the_undo_has_the_throttle_or_one_that_ends() {
    let desk = one_busy_move(json!({}));
    desk.plan("--throttle 50MB/s", 0);
    assert_has(&desk.read("book/runbook.sh"), "batch-1-rollback.json --throttle 50000000");
    assert_eq!(throttle_of(&desk, "book/undo.sh"), 50e6);

    // Three brokers each take 20 MB/s of writes from broker 1, which on the way back would get all 60.
    let cluster = cluster(&[(&[2, 1], 100, 20), (&[3, 1], 100, 20), (&[4, 1], 100, 20)]);
    let desk = Desk::new(&cluster, &plan(&[&[2, 3], &[3, 4], &[4, 2]]));
    assert_has(&desk.plan("--throttle 55MB/s", 0), "undo.sh copies at");
    assert!(throttle_of(&desk, "book/undo.sh") > 120e6);
}

#[test]
fn moves_between_directories_are_throttled() {
    let mut cluster = cluster(&[(&[1], 10, 0), (&[1], 1, 0)]);
    cluster["broker_defaults"] = json!({"log_dirs": [{"path": "/a"}, {"path": "/b"}]});
    let mut plan = plan(&[&[1], &[2]]);
    for at in 0..2 {
        cluster["topics"][0]["partitions"][at]["log_dirs"] = json!({"1": "/a"});
        plan["partitions"][at]["log_dirs"] = json!(["/b"]);
    }
    let desk = Desk::new(&cluster, &plan);
    desk.plan("--throttle 10MB/s", 0);
    let (script, flags) = (desk.read("book/runbook.sh"), "--replica-alter-log-dirs-throttle 10000000 --timeout 120000");
    assert_has(&script, &format!("file batch-1.json {flags}\n"));
    assert_has(&script, &format!("file batch-2.json --throttle 10000000 {flags}\n"));
    assert_has(&desk.read("book/undo.sh"), &format!("file batch-1-rollback.json {flags}\n"));
    let first = desk.ask("run")["steps"][0]["end_s"].as_f64().unwrap();
    assert!((1000.0..1120.0).contains(&first), "{first}");
}

#[test]
fn moves_under_way_end_first() {
    let mut cluster = cluster(&[(&[1], 1, 0), (&[3, 4], 125, 0)]);
    let moving = &mut cluster["topics"][0]["partitions"][1];
    (moving["adding"], moving["removing"], moving["isr"], moving["leader"]) =
        (json!([3]), json!([4]), json!([4]), json!(4));
    let desk = Desk::new(&cluster, &plan(&[&[2]]));
    desk.plan("", 0);
    assert_eq!(desk.ask("run")["steps"][2]["start_s"].as_f64().unwrap().round(), 100.0);
    desk.run(&["shell", "cluster.json", "--script", "book/runbook.sh"], 0);
}

#[test]
fn the_undo_returns_a_replica_to_its_directory() {
    let mut cluster = cluster(&[(&[1, 3], 10, 0)]);
    cluster["broker_defaults"] = json!({"log_dirs": [{"path": "/a", "disk": "5 GB"}, {"path": "/b", "disk": "50 GB"}]});
    cluster["brokers"][1]["log_dirs"] = json!([{"path": "/a"}]);
    cluster["topics"][0]["partitions"][0]["log_dirs"] = json!({"1": "/b", "3": "/b"});
    let desk = Desk::new(&cluster, &plan(&[&[2, 3]]));
    assert!(!desk.plan("", 0).contains("undo.sh"));
    assert_has(&desk.read("book/batch-1-rollback.json"), r#""log_dirs":["/b","any"]"#);
}

/// Only a run shows that copying at full speed fills the link.
#[test]
fn the_gate_takes_the_verdict_of_the_run() {
    one_busy_move(json!({})).plan("--fail-on warning", 0);
    let line = "plan cluster.json --remove 1 --runbook book --unthrottled --fail-on warning";
    one_busy_move(json!({})).run(&Vec::from_iter(line.split(' ')), 1);
}
