//! The `plan` command, and its runbook run against stand-ins for Kafka's tools.

use std::fs;
use std::process::Output;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::model::Model;

/// A folder with `cluster.json`, and `theirs.json`: a plan of two moves and a reorder.
struct Folder(TempDir);

impl Folder {
    fn new(kafka: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        let mut cluster = Model::new([0; 4]).topic("t", &[(&[0, 1], 1), (&[1, 2], 2), (&[2, 0], 3)]).json();
        cluster["kafka"] = kafka.into();
        folder.write("cluster.json", &cluster.to_string());
        folder.write("theirs.json", &plan(&[(0, [3, 1]), (1, [1, 3]), (2, [0, 2])]).to_string());
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn plan(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_brokersim"));
        command.current_dir(self.0.path()).args(["plan", "cluster.json"]).args(arguments).output().unwrap()
    }

    /// Standard error of a `plan` that must exit with `status`.
    #[track_caller]
    fn stderr(&self, arguments: &str, status: i32) -> String {
        let output = self.plan(&arguments.split(' ').collect::<Vec<_>>());
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{stderr}");
        assert!(status == 0 || output.stdout.is_empty());
        stderr
    }
}

fn plan(entries: &[(u32, [u32; 2])]) -> Value {
    let entry = |(partition, replicas): &(_, _)| json!({"topic": "t", "partition": partition, "replicas": replicas});
    json!({"version": 1, "partitions": Vec::from_iter(entries.iter().map(entry))})
}

#[test]
fn remove_defaults_to_drain_and_prints_only_json() {
    let output = Folder::new("4.1").plan(&["--remove", "0"]);
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["partitions"].as_array().unwrap().len(), 2);
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .contains("drain: the plan changes 2 partitions, with 2 replica moves.")
    );
}

#[test]
fn a_plan_file_gets_its_review_rollback_and_election() {
    let folder = Folder::new("4.1");
    let stderr =
        folder.stderr("--policy theirs.json -o plan.json --rollback back.json --election elect.json --seed 2", 0);
    // The disks hold 4, 3, 5 and 0 GB, and end with 3 each.
    assert!(
        stderr.contains("It copies 3 GB; the lower bound for exactly even disks and no rack violation is 3 GB"),
        "{stderr}"
    );
    assert!(stderr.lines().any(|line| line.split_whitespace().eq(["disk", "1.667", "1.000"])), "{stderr}");
    assert!(stderr.contains("--seed is ignored"), "{stderr}");
    assert_eq!(folder.json("plan.json"), folder.json("theirs.json"));
    assert_eq!(folder.json("back.json"), plan(&[(0, [0, 1]), (1, [1, 2]), (2, [2, 0])]));
    let elected = json!([{"topic": "t", "partition": 0}, {"topic": "t", "partition": 2}]);
    assert_eq!(folder.json("elect.json"), json!({"partitions": elected}));
}

#[test]
fn risks_are_warned_of() {
    let folder = Folder::new("4.1");
    assert!(folder.stderr("--replication-factor 1", 0).contains("min.insync.replicas"));
    let mut cluster = folder.json("cluster.json");
    cluster["brokers"][3] = json!({"id": 3, "disk": "2 GB", "state": "down"});
    folder.write("cluster.json", &cluster.to_string());
    let stderr = folder.stderr("--policy theirs.json", 0);
    for warning in ["broker 3's disk (2 GB) 150% full", "names a stopped broker", "without a rack (3)"] {
        assert!(stderr.contains(warning), "{stderr}");
    }
}

#[test]
fn bad_input_writes_nothing() {
    let folder = Folder::new("4.1");
    folder.write("typo.json", &plan(&[(0, [9, 1])]).to_string());
    folder.write("topics.json", r#"{"topics": [{"topic": "u"}]}"#);
    for (arguments, message) in [
        ("--policy balance", "did you mean `balanced`?"),
        ("--policy typo.json", "unknown broker 9"),
        ("--topics-to-move-json-file topics.json", "topics.json:1"),
        ("--remove 0,1,2", "needs 2 replicas"),
        ("--max-bytes 10Gb", "bit"),
        ("--throttle 1MB/s", "--runbook"),
        ("--runbook book --throttle 0", "throttle of zero"),
        ("--runbook book --zookeeper zk.invalid:2181", "--bootstrap-server"),
        ("--rollback ./plan.json", "two outputs"),
        ("--election cluster.json", "one of the inputs"),
    ] {
        let stderr = folder.stderr(&format!("-o plan.json {arguments}"), 2);
        assert!(stderr.contains(message), "{stderr}");
        assert_eq!(fs::read_dir(folder.0.path()).unwrap().count(), 4, "{arguments}");
    }
    folder.stderr("-o missing/plan.json", 3);
}

#[test]
fn a_runbook_is_never_overwritten() {
    let folder = Folder::new("4.1");
    folder.stderr("--runbook book", 0);
    assert!(folder.stderr("--runbook book", 2).contains("holds a runbook already"));
}

#[test]
fn an_old_release_gets_its_own_tools() {
    let folder = Folder::new("2.3");
    folder.stderr("--policy theirs.json --runbook book --zookeeper zk.invalid:2181", 0);
    let script = folder.read("book/runbook.sh");
    assert!(script.contains("\nkafka-reassign-partitions.sh --zookeeper zk.invalid:2181 --execute"), "{script}");
    assert!(
        script.contains("\nkafka-preferred-replica-election.sh --bootstrap-server \"$BOOTSTRAP_SERVER\""),
        "{script}"
    );
}

#[cfg(unix)]
mod script {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    const COMPLETE: &str = "Reassignment of partition t-0 is completed.";

    /// Runs the runbook with tools that log their arguments and print `report`. Gives the log.
    fn run(folder: &Folder, report: &str) -> (bool, String) {
        folder.write("log", "");
        for tool in ["kafka-reassign-partitions.sh", "kafka-leader-election.sh"] {
            folder.write(tool, &format!("#!/bin/sh\nIFS='|'\nprintf '%s\\n' \"$*\" >>../log\necho '{report}'\n"));
            fs::set_permissions(folder.0.path().join(tool), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let path = format!("{}:/usr/bin:/bin", folder.0.path().display());
        let output =
            Command::new("sh").arg(folder.0.path().join("book/runbook.sh")).env_clear().env("PATH", path).output();
        (output.unwrap().status.success(), folder.read("log"))
    }

    #[test]
    fn it_throttles_the_batches_then_reorders_then_elects() {
        let folder = Folder::new("4.1");
        folder.stderr(
            "--policy theirs.json --runbook book --batch-moves 1 --throttle 50MB/s --bootstrap-server k.invalid:1",
            0,
        );
        let expected = [
            "--execute|--reassignment-json-file|batch-1.json|--throttle|50000000",
            "--verify|--reassignment-json-file|batch-1.json",
            "--execute|--reassignment-json-file|batch-2.json|--throttle|50000000",
            "--verify|--reassignment-json-file|batch-2.json",
            "--execute|--reassignment-json-file|no-copy.json",
            "--verify|--reassignment-json-file|no-copy.json",
            "--election-type|preferred|--path-to-json-file|election.json",
        ];
        assert_eq!(
            run(&folder, COMPLETE),
            (true, expected.map(|line| format!("--bootstrap-server|k.invalid:1|{line}\n")).concat())
        );
        assert_eq!(folder.json("book/batch-2.json"), plan(&[(1, [1, 3])]));
        assert_eq!(folder.json("book/batch-2-rollback.json"), plan(&[(1, [1, 2])]));
        assert_eq!(folder.json("book/no-copy.json"), plan(&[(2, [0, 2])]));

        let (succeeded, log) = run(&folder, "There is no active reassignment of partition t-0, but replica set is 0,1");
        assert_eq!((succeeded, log.lines().count()), (false, 2));
    }

    #[test]
    fn it_has_no_default_address() {
        let folder = Folder::new("4.1");
        folder.stderr("--policy theirs.json --runbook book", 0);
        assert_eq!(run(&folder, COMPLETE), (false, String::new()));
    }

    #[test]
    fn text_from_the_user_stays_text() {
        let (folder, config) = (Folder::new("4.1"), "Jo's $HOME; `date` files/client.properties");
        folder.plan(&["--runbook", "book", "--bootstrap-server", "k.invalid:1", "--command-config", config]);
        let (_, log) = run(&folder, COMPLETE);
        assert!(
            log.starts_with(&format!("--bootstrap-server|k.invalid:1|--command-config|{config}|--execute|")),
            "{log}"
        );
    }
}
