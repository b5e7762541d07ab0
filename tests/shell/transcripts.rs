//! Sessions with real brokers, replayed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;

use super::{Desk, brokersim, shell};

fn folder(release: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/transcripts").join(release)
}

/// The lines without what cannot be the same: topic ids, Java's stack traces, the order of a
/// plan's entries, and which of the listed brokers a random plan picks.
fn comparable(transcript: &str) -> Vec<String> {
    let stack_trace = Regex::new(r"(?m)^org\.apache\.kafka\.tools\..*\n(\t.*\n)+\n").unwrap();
    let text = stack_trace.replace_all(transcript, "");
    let text = Regex::new(r"TopicId: [\w-]{22}").unwrap().replace_all(&text, "TopicId: ID");
    let lines: Vec<&str> = text.lines().collect();
    let line = |(at, line): (usize, &&str)| match line.starts_with(r#"{"version":1,"partitions""#) {
        true => plan_entries(line, lines[at - 1].starts_with("Proposed")),
        false => (*line).to_owned(),
    };
    lines.iter().enumerate().map(line).collect()
}

fn plan_entries(line: &str, is_random: bool) -> String {
    let plan: Value = serde_json::from_str(line).unwrap();
    let (mut entries, mut brokers) = (BTreeSet::new(), BTreeSet::new());
    for mut entry in plan["partitions"].as_array().unwrap().clone() {
        let replicas: BTreeSet<u64> = serde_json::from_value(entry["replicas"].clone()).unwrap();
        if is_random {
            entry["replicas"] = replicas.len().into();
        }
        brokers.extend(replicas);
        entries.insert(entry.to_string());
    }
    format!("{} bytes, on {brokers:?}: {entries:?}", line.len())
}

fn replay(release: &str) {
    let real = std::fs::read_to_string(folder(release).join("transcript.txt")).unwrap();
    let commands: String = real.lines().filter_map(|line| line.strip_prefix("$ ")).flat_map(|it| [it, "\n"]).collect();
    let run = brokersim(&folder(release), &["shell", "cluster.json", "--echo"], commands);
    let (real, simulated) = (comparable(&real), comparable(&run.exits(0).stdout));
    for (at, (real, simulated)) in real.iter().zip(&simulated).enumerate() {
        assert_eq!(simulated, real, "line {}", at + 1);
    }
    assert_eq!(simulated.len(), real.len());

    let pasted = brokersim(&folder(release), &["shell", "cluster.json", "--echo", "--script", "transcript.txt"], "");
    assert_eq!(pasted.exits(0).says("taken for output").stdout, run.stdout);
}

#[test]
fn kafka_2_3_prints_the_same() {
    replay("2.3");
}

#[test]
fn kafka_4_3_prints_the_same() {
    replay("4.3");
}

#[test]
fn the_tutorial_runs_with_the_files_that_example_writes_or_with_none() {
    let desk = Desk::new();
    desk.run(&["example", "tutorial"]).exits(0).says("test4_reassign.json");
    let run = desk.run(&["shell", "--script", "tutorial.sh", "--stop-at-failure"]);
    run.exits(0).prints(&[
        "Topic: test4 Partition: 1 Leader: 2 Replicas: 2,3 Isr: 2,3",
        "Topic: test4 Partition: 1 Leader: 3 Replicas: 2,3 Isr: 3,2",
        "Successfully started preferred replica election for partitions Set(test4-1)",
        "The inter-broker throttle limit was set to 1024 B/s",
        "Throttle was removed.",
        "Proposed partition reassignment configuration",
        "Successfully started reassignment of partitions.",
    ]);
    assert_eq!(shell(desk.read("tutorial.sh")).stdout, run.stdout);
}

#[test]
fn an_edited_tutorial_file_is_used_and_never_replaced() {
    let edited = r#"{"partitions": [{"topic": "test4", "partition": 2}]}"#;
    let desk = Desk::new().file("test4_election.json", edited);
    desk.run(&["example", "tutorial"]).exits(2).says("test4_election.json exists");
    assert_eq!((desk.read("test4_election.json").as_str(), desk.0.path().read_dir().unwrap().count()), (edited, 1));
    let elect = "kafka-preferred-replica-election.sh --path-to-json-file test4_election.json";
    brokersim(desk.0.path(), &["shell"], elect).prints(&["Set(test4-2)"]);
}
