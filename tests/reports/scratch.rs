//! A folder to write reports in, and the inputs that the tests of reports share.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};

/// Markup and a formula, for wherever a user may write what they like.
pub const HOSTILE: &str = "=1+1</style></title><script>alert(\"x\")</script><img src=x>[a](http://b)|\n# `c`";

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// A folder with `input.json`.
    pub fn with(input: &Value) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        std::fs::write(scratch.path("input.json"), input.to_string()).unwrap();
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn brokersim(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_brokersim"));
        command.current_dir(self.0.path()).args(arguments.split(' ')).output().unwrap()
    }

    /// Runs a command with `input.json` as its input and `out` as its report.
    pub fn report(input: &Value, command: &str) -> Self {
        let scratch = Self::with(input);
        let output = scratch.brokersim(&format!("{command} input.json --out out"));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        scratch
    }
}

/// Three racks, with about `partitions` partitions for each broker.
pub fn cluster(brokers: u32, partitions: u32) -> Value {
    let count = f64::from(brokers);
    json!({
        "broker_defaults": {"network": "1 Gbit/s", "disk": "1 TB", "disk_throughput": "200 MB/s"},
        "brokers": {"count": brokers, "racks": 3},
        "topics": [{
            "name": "t", "partition_count": brokers * partitions, "replication_factor": 2, "consumer_groups": 2,
            "size": count * 100e9, "write_rate": count * 1e6, "skew": 0.3, "config": {"retention.ms": 100_000_000},
        }],
    })
}

/// A crash and a throttled decommission, so that every chart has something to show.
pub fn eventful(brokers: u32, partitions: u32) -> Value {
    json!({
        "cluster": cluster(brokers, partitions),
        "steps": [
            {"at": "5m", "crash": {"broker": 1}},
            {"after": "20m", "start": {"broker": 1}},
            {"wait": "in_sync"},
            {"after": "10m", "decommission": {"brokers": [brokers], "throttle": "30 MB/s"}},
        ],
    })
}

/// [`eventful`] on three brokers, with [`HOSTILE`] as its name, a note and a rack.
pub fn hostile() -> Value {
    let mut scenario = eventful(3, 2);
    scenario["name"] = HOSTILE.into();
    scenario["steps"][0]["note"] = HOSTILE.into();
    scenario["cluster"]["brokers"] =
        json!([{"id": 1, "rack": HOSTILE}, {"id": 2, "rack": "b"}, {"id": 3, "rack": "c"}]);
    scenario
}
