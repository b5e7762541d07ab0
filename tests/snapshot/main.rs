//! Runs `brokersim snapshot` against `brokersim serve`, and against stand-ins for the brokers that want a login or
//! misbehave. `lab/lab check` uses real ones.

mod broker;
mod connecting;
mod logins;
mod progress;
mod properties;
mod reading;
mod round_trip;
#[allow(dead_code, reason = "the tests of `serve` use the rest")]
#[path = "../serve/served.rs"]
mod served;

use std::fs;
use std::time::Duration;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::Value;

struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
    /// The names of the files in its folder afterwards.
    files: Vec<String>,
}

/// Runs in a folder that holds `properties` as `client.properties`, unless they are empty.
fn snapshot_with(address: &str, properties: impl AsRef<[u8]>, flags: &[&str]) -> Run {
    snapshot_in(&[], address, properties, flags)
}

/// It sees nothing of the tester's own environment or home, where real keys may be.
fn snapshot_in(environment: &[(&str, &str)], address: &str, properties: impl AsRef<[u8]>, flags: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let mut command = cargo_bin_cmd!("brokersim");
    command.current_dir(&folder).timeout(Duration::from_secs(300));
    command.env_clear().env("HOME", folder.path()).env("USERPROFILE", folder.path());
    command.envs(std::env::vars().filter(|(name, _)| name == "SYSTEMROOT")).envs(environment.iter().copied());
    command.args(["snapshot", "--bootstrap-server", address, "--interval", "100ms"]).args(flags);
    if !properties.as_ref().is_empty() {
        fs::write(folder.path().join("client.properties"), properties).unwrap();
        command.args(["--command-config", "client.properties"]);
    }
    let output = command.output().unwrap();
    let files = folder.path().read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { status: output.status.code(), stdout, stderr, files: files.collect() }
}

fn snapshot(address: &str) -> Run {
    snapshot_with(address, "", &[])
}

impl Run {
    #[track_caller]
    fn cluster(&self) -> Value {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        brokersim::Cluster::from_json(&self.stdout).unwrap();
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Asserts the exit status, and that standard error has each of `phrases`.
    #[track_caller]
    fn ends(&self, status: i32, phrases: &[&str]) -> &Self {
        let lacking: Vec<_> = phrases.iter().filter(|&&phrase| !self.stderr.contains(phrase)).collect();
        assert_eq!((self.status, lacking), (Some(status), vec![]), "{}", self.stderr);
        assert_eq!(self.stdout.is_empty(), status != 0);
        self
    }

    #[track_caller]
    fn never_shows(&self, text: &str) -> &Self {
        assert!(![&self.stdout, &self.stderr].iter().any(|printed| printed.contains(text)), "{}", self.stderr);
        self
    }
}

/// A password that is made for this run.
fn secret() -> String {
    use std::hash::{BuildHasher, RandomState};
    // As a stray key it is listed in order, so its first letter must decide its place.
    format!("q{:x}", RandomState::new().hash_one(0))
}
