//! The verdict of every command: no harmful change is called safe, and none is recommended.

mod gates;
mod plans;
mod recommendations;
mod runs;
mod stored;
mod unknown;

use std::fs;
use std::path::Path;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder in which the program is run.
struct Desk(TempDir);

struct Ran {
    status: Option<i32>,
    /// Standard output and error, each run of white space as one space.
    text: String,
    stdout: Vec<u8>,
}

impl Desk {
    /// With the files of one of `tests/data/judge`.
    fn case(name: &str) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        for file in Path::new("tests/data/judge").join(name).read_dir().unwrap().map(Result::unwrap) {
            fs::copy(file.path(), desk.0.path().join(file.file_name())).unwrap();
        }
        desk
    }

    /// With `cluster.json`, and a `scenario.json` that takes these steps on it.
    fn of(cluster: &Value, steps: Value) -> Self {
        Self(tempfile::tempdir().unwrap()).with("cluster.json", cluster).with_steps(steps)
    }

    fn with_steps(self, steps: Value) -> Self {
        self.with("scenario.json", &json!({"cluster": "cluster.json", "steps": steps}))
    }

    fn with(self, name: &str, content: &Value) -> Self {
        fs::write(self.0.path().join(name), content.to_string()).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn edit(self, name: &str, change: impl FnOnce(&mut Value)) -> Self {
        let mut content = serde_json::from_str(&self.read(name)).unwrap();
        change(&mut content);
        self.with(name, &content)
    }

    fn run(&self, line: &str) -> Ran {
        let output = cargo_bin_cmd!("brokersim").current_dir(&self.0).args(line.split(' ')).output().unwrap();
        let text = String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap();
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        Ran { status: output.status.code(), text, stdout: output.stdout }
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        let ran = self.run(&format!("{line} --json"));
        serde_json::from_slice(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.text))
    }

    #[track_caller]
    fn result(&self) -> Value {
        self.json("run scenario.json")
    }
}

impl Ran {
    #[track_caller]
    fn says(&self, status: i32, phrases: &[&str]) {
        assert_eq!(self.status, Some(status), "{}", self.text);
        assert!(phrases.iter().all(|phrase| self.text.contains(phrase)), "{phrases:?} in:\n{}", self.text);
    }
}

/// The verdict, and the findings that are not mere explanations: `not_safe: error disk_full`.
fn judged(result: &Value) -> String {
    let findings = result["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "info");
    let findings: Vec<String> =
        findings.map(|finding| format!("{} {}", finding["severity"], finding["code"])).collect();
    format!("{}: {}", result["safety"], findings.join(", ")).replace('"', "")
}

/// A step that gives the partitions of `topic`, from 0, these replicas.
fn reassign(topic: &str, lists: &[&[u32]], throttle: Option<&str>) -> Value {
    json!({"reassign": {"plan": plan(topic, lists), "throttle": throttle}})
}

fn plan(topic: &str, lists: &[&[u32]]) -> Value {
    let entry = |(number, replicas)| json!({"topic": topic, "partition": number, "replicas": replicas});
    json!({"version": 1, "partitions": Vec::from_iter((0..).zip(lists).map(entry))})
}

/// Six brokers in three racks, everything stated, with a topic `t` whose logs keep their size.
fn sound_cluster() -> Value {
    let partition = |(number, replicas)| json!({"partition": number, "replicas": replicas, "size": "86.4 GB", "write_rate": "1 MB/s"});
    json!({
        "broker_defaults": {"network": "100 MB/s", "disk": "1 TB"},
        "brokers": Vec::from_iter((1..=6).map(|id| json!({"id": id, "rack": (["c", "a", "b"][id % 3])}))),
        "topics": [{
            "name": "t",
            "config": {"retention.ms": 86_400_000, "min.insync.replicas": 2},
            "consumer_groups": 1,
            "partitions": Vec::from_iter((0..).zip([[1, 2, 3], [2, 3, 1]]).map(partition)),
        }],
    })
}

/// Moves `t-0` of [`sound_cluster`] within its racks, and tidies up.
fn sound_move() -> Value {
    json!([reassign("t", &[&[1, 2, 6]], Some("50 MB/s")), {"verify": {}}])
}
