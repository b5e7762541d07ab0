//! What `throttle`, `compare` and `risk` recommend passes the judge.

use serde_json::{Value, json};

use crate::{Desk, reassign, sound_cluster, sound_move};

#[test]
fn no_recommended_throttle_fills_a_disk() {
    // Broker 3 has 20 GB left and gains 1 MB/s, so the move must end within 20,000 s.
    let partition = json!({"partition": 0, "replicas": [1, 3], "size": "80 GB", "write_rate": "1 MB/s"});
    let cluster = json!({
        "broker_defaults": {"network": "100 MB/s"},
        "brokers": [{"id": 1}, {"id": 2}, {"id": 3, "disk": "100 GB"}],
        "topics": [{"name": "t", "config": {"retention.ms": -1}, "partitions": [partition]}],
    });
    let at =
        |rate: &Value| json!([{"reassign": {"plan": crate::plan("t", &[&[1, 2]]), "throttle": rate}}, {"verify": {}}]);
    let search = Desk::of(&cluster, at(&json!(1e7))).json("throttle scenario.json --deadline 24h");
    for answer in ["lowest_converging", "lowest_for_deadline", "highest_safe"] {
        assert_ne!(Desk::of(&cluster, at(&search[answer])).result()["safety"], "not_safe", "{answer}");
    }
    assert!((5e6..7e6).contains(&search["lowest_for_deadline"].as_f64().unwrap()), "{}", search["verdict"]);
    assert_eq!(search["answers"]["lowest_for_deadline"]["reason"], "Any lower, and a disk fills up.");
}

#[test]
fn a_plan_that_overfills_a_disk_gets_no_throttle() {
    let mut cluster = sound_cluster();
    cluster["brokers"][5]["disk"] = json!("80 GB");
    let search = Desk::of(&cluster, sound_move()).json("throttle scenario.json");
    assert_eq!([&search["lowest_converging"], &search["highest_safe"]], [&Value::Null; 2]);
    assert!(search["verdict"].as_str().unwrap().starts_with("Not safe: a disk fills up"), "{}", search["verdict"]);
}

#[test]
fn a_restart_meanwhile_does_not_hide_the_safe_throttle() {
    let alone = Desk::of(&sound_cluster(), sound_move()).json("throttle scenario.json");
    let mut steps = sound_move();
    let restart = [json!({"at": "1m", "stop": {"broker": 2}}), json!({"after": "5m", "start": {"broker": 2}})];
    steps.as_array_mut().unwrap().extend(restart);
    let beside = Desk::of(&sound_cluster(), steps).json("throttle scenario.json");
    let [alone, beside] = [alone, beside].map(|search| search["highest_safe"].as_f64().unwrap());
    assert!((beside / alone - 1.0).abs() < 0.1, "{beside} against {alone}");
}

#[test]
fn compare_stars_no_option_that_does_harm() {
    let mut cluster = sound_cluster();
    cluster["brokers"][3]["disk"] = json!("90 GB");
    let desk = Desk::of(&cluster, json!([reassign("t", &[&[1, 2, 6]], Some("50 MB/s")), {"verify": {}}]))
        .with("sound.json", &crate::plan("t", &[&[1, 2, 6], &[5, 3, 1]]))
        .with("crowds.json", &crate::plan("t", &[&[4, 2, 3]]));
    let comparison =
        desk.json("compare scenario.json --policies sound.json,crowds.json --executions throttle=50MB/s,throttle=none");
    let runs = comparison["runs"].as_array().unwrap();
    let verdicts =
        Vec::from_iter(runs.iter().map(|run| (run["result"]["safety"].as_str().unwrap(), run["best"] != json!([]))));
    assert_eq!(verdicts, [("safe", true), ("risky", false), ("risky", false), ("risky", false)]);
    assert!(!runs[0]["best"].as_array().unwrap().contains(&json!("end_s")), "it is the slowest");
    assert!((runs[2]["metrics"]["peak_disk_share"].as_f64().unwrap() - 0.97).abs() < 0.005);
    desk.run("compare scenario.json --policies sound.json,crowds.json")
        .says(0, &["disk use", "97%", "Risky with `crowds.json`"]);
}

#[test]
fn a_loss_during_a_roll_pauses_it() {
    let desk = Desk::of(&sound_cluster(), json!([{"rolling_restart": {"downtime": "1m"}}]));
    let ran = desk.run("risk scenario.json");
    ran.says(0, &["waits for its return"]);
    assert!(!ran.text.to_lowercase().contains("never finishes"), "{}", ran.text);
}

#[test]
fn compare_and_sweep_say_which_runs_are_safe() {
    let mut cluster = sound_cluster();
    cluster["brokers"][3]["disk"] = json!("50 GB");
    let desk = Desk::of(&cluster, sound_move())
        .with("sound.json", &crate::plan("t", &[&[1, 2, 6]]))
        .with("fills.json", &crate::plan("t", &[&[4, 2, 3]]));
    let comparison = desk.json("compare scenario.json --policies fills.json,sound.json");
    let verdict = comparison["verdict"].as_str().unwrap();
    assert!(verdict.starts_with("Safe, as simulated with `sound.json`"), "{verdict}");
    assert!(verdict.contains("Not safe with `fills.json`: a disk fills up"), "{verdict}");
    desk.run("sweep scenario.json --vary throttle=500kB/s,50MB/s,1GB/s")
        .says(0, &["500kB/s not safe", "50MB/s safe", "1GB/s risky"]);
}

#[test]
fn compare_says_once_what_is_wrong_with_every_run() {
    let mut cluster = sound_cluster();
    cluster["brokers"][3]["disk"] = json!("50 GB");
    let mut steps = sound_move();
    steps.as_array_mut().unwrap().push(json!({"at": "1s", "crash": {"brokers": [1, 2, 3]}}));
    steps.as_array_mut().unwrap().push(json!({"at": "5m", "start": {"brokers": [1, 2, 3]}}));
    let desk = Desk::of(&cluster, steps)
        .with("sound.json", &crate::plan("t", &[&[1, 2, 6]]))
        .with("fills.json", &crate::plan("t", &[&[4, 2, 3]]));
    let comparison = desk.json("compare scenario.json --policies fills.json,sound.json");
    let verdict = comparison["verdict"].as_str().unwrap();
    assert!(verdict.starts_with("Not safe with each of them: "), "{verdict}");
    assert!(verdict.contains("Besides, with `fills.json`: a disk fills up"), "{verdict}");
    assert!(!verdict.contains("with `sound.json`"), "{verdict}");
}

#[test]
fn a_fast_throttle_says_that_it_rests_on_unknown_disks() {
    let mut cluster = sound_cluster();
    cluster["broker_defaults"]["network"] = json!("1 GB/s");
    let says_so = |cluster: &Value| {
        Desk::of(cluster, sound_move()).run("throttle scenario.json").text.contains("disks of unlimited throughput")
    };
    assert!(says_so(&cluster));
    cluster["broker_defaults"]["disk_throughput"] = json!("500 MB/s");
    assert!(!says_so(&cluster));
}
