use std::fs;

use serde_json::{Value, json};

use crate::{CLUSTER, Folder, PLAN, SCENARIO};

#[test]
fn the_summary_answers_first_and_says_what_was_assumed() {
    let text = Folder::new().run("run scenario.json").text();
    // From 10 s, 1.01 GB at the 45.7 MB/s that the throttle yields, less the 1 MB/s being written.
    assert!(text.starts_with("Safe, as simulated: ") && text.contains("after 32.6s."), "{text}");
    let places = ["Findings", "Totals", "Leader skew", "Brokers", "Assumed"].map(|heading| text.find(heading).unwrap());
    assert!(places.is_sorted() && text.contains("Disk space is unlimited"), "{text}");
}

#[test]
fn what_the_tools_printed_for_a_real_cluster_imports_and_predicts_its_decommission() {
    let recorded = |name: &str| -> Value {
        serde_json::from_slice(&fs::read(format!("tests/data/recordings/decommission/{name}.json")).unwrap()).unwrap()
    };
    let mut scenario = recorded("scenario");
    let mut rates = "topic,partition,write_rate\n".to_owned();
    for topic in scenario["cluster"]["topics"].as_array().unwrap() {
        for entry in topic["partitions"].as_array().unwrap() {
            let rate = entry["write_rate"].as_f64().unwrap_or(0.0);
            rates += &format!("{},{},{rate}\n", topic["name"].as_str().unwrap(), entry["partition"]);
        }
    }
    scenario["cluster"] = "real.json".into();
    let printed = |name: &str| fs::read(format!("tests/data/import/decommission/{name}")).unwrap();
    let folder = Folder::new().with("describe.txt", printed("describe.txt")).with("dirs.txt", printed("log-dirs.txt"));
    let folder = folder.with("rates.csv", rates).with("scenario.json", scenario.to_string());
    folder.run("import describe.txt dirs.txt rates.csv -o real.json").text();
    let step = &folder.run("run scenario.json --json").json()["steps"][0];
    let took = step["end_s"].as_f64().unwrap() - step["start_s"].as_f64().unwrap();
    let really = recorded("observed")["phases"][0]["took_s"].as_f64().unwrap();
    assert!((took / really - 1.0).abs() < 0.1, "{took} s, really {really}");
}

#[test]
fn failed_checks_give_status_1_and_a_stall_does_not() {
    let with = |more: &str| Folder::new().with("scenario.json", SCENARIO.replacen('{', &format!("{{{more},"), 1));
    with(r#""expect": {"max_end_s": "1m"}"#).run("run scenario.json").text();
    with(r#""expect": {"max_end_s": "30s"}"#).run("run scenario.json").fails(1, &["max_end_s"]);
    let slow = SCENARIO.replace("50 MB/s", "1 MB/s");
    assert!(
        Folder::new()
            .with("slow.json", &slow)
            .run("run slow.json")
            .text()
            .starts_with("Not safe: a copy does not gain on its writes. Never finishes")
    );
    let expecting = slow.replacen('{', r#"{"expect": {},"#, 1);
    Folder::new().with("slow.json", expecting).run("run slow.json").fails(1, &["stalled"]);
}

#[test]
fn events_are_json_lines_in_time_order() {
    let folder = Folder::new();
    folder.run("run scenario.json --events events.jsonl").text();
    let events: Vec<Value> = folder.read("events.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    let started = json!({"t": 10.0, "topic": "orders", "partition": 0, "leader": 1, "replicas": [3, 2, 1],
        "isr": [1, 2], "adding": [3], "removing": [1]});
    assert_eq!((&events[0], &events[1]["leader"], events.len()), (&started, &json!(3), 2));
}

#[test]
fn describe_shows_any_moment_and_its_json_can_be_run_on() {
    let folder = Folder::new();
    let moving = folder.run("describe scenario.json --at 20s").text();
    assert!(moving.contains("Replicas: 3,2,1") && moving.contains("Adding Replicas: 3"), "{moving}");
    assert!(folder.run("describe scenario.json").text().contains("Leader: 3\tReplicas: 3,2"));
    let midway = folder.run("describe scenario.json --at 20s --json").text();
    let folder = folder.with("midway.json", midway).with("rest.json", r#"{"cluster": "midway.json"}"#);
    let end = |file: &str| folder.run(&format!("run {file} --json")).json()["end_s"].as_f64().unwrap();
    assert!((20.0 + end("rest.json") - end("scenario.json")).abs() < 0.01);
}

#[test]
fn studies_see_a_command_line_as_the_step_that_it_stands_for() {
    let line = "kafka-reassign-partitions.sh --execute --reassignment-json-file plan.json --throttle 50000000";
    let typed = json!({"cluster": "cluster.json", "steps": [{"at": 10, "command": line}]});
    let folder = Folder::new().with("typed.json", typed.to_string());
    let lowest = |file: &str| folder.run(&format!("throttle {file} --json")).json()["lowest_converging"].as_f64();
    assert_eq!(lowest("typed.json").unwrap(), lowest("scenario.json").unwrap());
    folder.run("risk typed.json --moments 3 --replay worst.json").text();
    Folder::new().with("plan.json", "").with("worst.json", folder.read("worst.json")).run("run worst.json").text();
}

#[test]
fn the_seed_decides_generated_topics() {
    let generated = r#"{"cluster": {"brokers": {"count": 5}, "topics": [
        {"name": "t", "partition_count": 7, "replication_factor": 2, "size": "7 GB", "skew": 1}]}}"#;
    let folder = Folder::new().with("generated.json", generated);
    let brokers = |seed: u32| folder.run(&format!("run generated.json --json --seed {seed}")).json()["brokers"].clone();
    assert!(brokers(7) == brokers(7) && brokers(7) != brokers(8));
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let clean = Folder::new().run("run scenario.json --json").text();
    let utf8 = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    let utf16 = |text: &str| format!("\u{feff}{text}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for save in [utf8, utf16] {
        let folder = Folder::new().with("cluster.json", save(CLUSTER)).with("plan.json", save(PLAN));
        assert_eq!(folder.with("scenario.json", save(SCENARIO)).run("run scenario.json --json").text(), clean);
    }
}
