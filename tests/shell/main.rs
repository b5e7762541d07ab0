//! Runs `brokersim shell`, `explain` and `learn`, and scenarios whose steps are command lines.

mod comparable;
mod explain;
mod field_cases;
mod lessons;
mod scripts;
mod steps;
mod tools;
mod transcripts;
mod verbs;

use std::fs;
use std::path::Path;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};
use tempfile::TempDir;

const REASSIGN: &str = "kafka-reassign-partitions.sh";

struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

/// A folder to run brokersim in.
struct Desk(TempDir);

fn brokersim(folder: &Path, arguments: &[&str], input: impl Into<Vec<u8>>) -> Run {
    let output = cargo_bin_cmd!("brokersim").current_dir(folder).args(arguments).write_stdin(input).output().unwrap();
    let decode = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code(), stdout: decode(output.stdout), stderr: decode(output.stderr) }
}

/// A script in the default shell.
fn shell(script: impl Into<Vec<u8>>) -> Run {
    brokersim(Desk::new().0.path(), &["shell"], script)
}

/// Four brokers, and one topic `t` whose partitions have these replicas and hold 100 MB each.
fn cluster(kafka: &str, lists: &[&[u32]]) -> Value {
    let partition = |(number, replicas)| json!({"partition": number, "replicas": replicas, "size": "100 MB"});
    let partitions: Vec<Value> = lists.iter().enumerate().map(partition).collect();
    json!({"kafka": kafka, "config": {"auto.leader.rebalance.enable": false}, "brokers": {"count": 4},
           "topics": [{"name": "t", "partitions": partitions}]})
}

/// A plan for the partitions of `t`, from 0 on.
fn plan(lists: &[&[u32]]) -> Value {
    let entry = |(number, replicas)| json!({"topic": "t", "partition": number, "replicas": replicas});
    json!({"version": 1, "partitions": lists.iter().enumerate().map(entry).collect::<Vec<Value>>()})
}

/// `--execute`, `--verify` or `--cancel` on `plan.json`, with any further flags.
fn with_plan(action: &str) -> String {
    format!("{REASSIGN} --reassignment-json-file plan.json --{action}")
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(cluster: &Value, plan: &Value) -> Self {
        Self::new().file("cluster.json", cluster).file("plan.json", plan)
    }

    fn file(self, name: &str, text: impl ToString) -> Self {
        fs::write(self.0.path().join(name), text.to_string()).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, arguments: &[&str]) -> Run {
        brokersim(self.0.path(), arguments, "")
    }

    /// Runs these lines on `cluster.json`.
    fn shell(&self, lines: &[&str]) -> Run {
        brokersim(self.0.path(), &["shell", "cluster.json"], lines.join("\n"))
    }
}

/// With runs of white space made single, so that neither wrapping nor tabs matter.
fn flat(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Run {
    #[track_caller]
    fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Standard output has these parts, in this order.
    #[track_caller]
    fn prints(&self, parts: &[&str]) -> &Self {
        let text = flat(&self.stdout);
        let mut rest = text.as_str();
        for part in parts {
            let found = rest.split_once(&flat(part));
            rest = found.unwrap_or_else(|| panic!("no `{part}` in turn in:\n{}\n{}", self.stdout, self.stderr)).1;
        }
        self
    }

    #[track_caller]
    fn omits(&self, words: &str) -> &Self {
        assert!(!flat(&self.stdout).contains(words), "`{words}` is in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(flat(&self.stderr).contains(words), "no `{words}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.exits(0).stdout).unwrap()
    }
}
