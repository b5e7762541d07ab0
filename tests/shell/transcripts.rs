//! Sessions with real brokers, replayed.

use super::comparable::{comparable, folder};
use super::{Desk, brokersim, shell};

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
fn kafka_2_3_refuses_in_the_same_words() {
    replay("2.3-refusals");
}

#[test]
fn kafka_4_3_refuses_in_the_same_words() {
    replay("4.3-refusals");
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
