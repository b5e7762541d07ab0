//! `brokersim serve` and `brokersim ctl`. The tests with real clients are ignored here, and `.ci/clients` runs them.
#![cfg(unix)]

mod client;
mod clients;
mod protocol;
mod requests;
mod served;
mod session;
#[path = "../shell/comparable.rs"]
mod transcript;

use std::io::Read;
use std::process::Command;

use serde_json::{Value, json};

use served::{Served, command};

/// What a program printed, and its exit status.
struct Ended {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Ended {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }

    /// Asserts the status, and that one of the two streams has each of `phrases`, however it is wrapped.
    #[track_caller]
    fn is(&self, status: i32, phrases: &[&str]) -> &Self {
        let all = Vec::from_iter(self.stdout.split_whitespace().chain(self.stderr.split_whitespace())).join(" ");
        let lacking = Vec::from_iter(phrases.iter().filter(|&&phrase| !all.contains(phrase)));
        assert_eq!((self.status, lacking), (Some(status), vec![]), "{}\n{}", self.stdout, self.stderr);
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}\n{}", self.stdout, self.stderr))
    }
}

/// Four brokers with two directories each. `orders` has two partitions of 1 GB on the first three.
fn cluster(kafka: &str, controller: &str) -> Value {
    let broker = |id| json!({"id": id, "rack": format!("r{id}"), "log_dirs": [{"path": "/a", "disk": "1 TB"}, {"path": "/b", "disk": "1 TB"}]});
    let partition = |number, replicas: [u32; 3]| {
        let dirs = serde_json::Map::from_iter(replicas.map(|id| (id.to_string(), json!("/a"))));
        json!({"partition": number, "replicas": replicas, "size": "1 GB", "write_rate": "1 kB/s", "log_dirs": dirs})
    };
    json!({
        "kafka": kafka, "controller": controller, "config": {"auto.leader.rebalance.enable": false},
        "brokers": Vec::from_iter((1..=4).map(broker)),
        "topics": [{"name": "orders", "config": {"min.insync.replicas": 2}, "consumer_groups": 1,
                    "partitions": [partition(0, [1, 2, 3]), partition(1, [2, 3, 1])]}],
    })
}

impl Served {
    /// Only orders move its clock.
    fn paused(input: &Value) -> Self {
        Self::start(input, &["--speed", "0", "--json", "--out", "out"])
    }

    fn brokersim(&self, line: &str) -> Ended {
        let mut command = command("brokersim", self.folder.path());
        Ended::of(command.env("BROKERSIM_SERVER", &self.address).args(line.split(' ')))
    }

    #[track_caller]
    fn ctl(&self, order: &str) -> String {
        self.brokersim(&format!("ctl {order}")).is(0, &[]).stdout.clone()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn interrupt(&self) {
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", self.child.id())]).status().unwrap().success());
    }

    fn wait(&mut self) -> Ended {
        let mut stdout = String::new();
        self.stdout.read_to_string(&mut stdout).unwrap();
        Ended { status: self.child.wait().unwrap().code(), stdout, stderr: self.read("stderr.txt") }
    }

    /// Ends a server that has `--json` and `--out out`, and gives the result, which its scenario must give again.
    #[track_caller]
    fn finish(&mut self) -> Value {
        self.interrupt();
        let ended = self.wait();
        assert_eq!(self.brokersim("run out/scenario.json --json").stdout, ended.is(0, &[]).stdout);
        assert_eq!(self.read("out/result.json"), ended.stdout);
        ended.json()
    }
}

fn codes(result: &Value) -> Vec<&str> {
    result["findings"].as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}
