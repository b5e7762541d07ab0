//! `brokersim progress` on a running cluster. `lab/lab progress` holds its estimates to real moves.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use kafka_protocol::messages::ApiKey;
use serde_json::{Value, json};

use crate::broker::{Quirks, start};
use crate::round_trip::cluster;
use crate::served::Served;

fn progress(address: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_brokersim"));
    command.args(["progress", "--json", "--interval", "100ms", "--bootstrap-server", address]);
    command
}

#[test]
fn watching_gives_a_line_for_each_look_until_nobody_reads() {
    let served = Served::start(&cluster("4.3", "kraft"), &[]);
    let mut child =
        progress(&served.address).arg("--watch").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().take(2);
    let looks: Vec<Value> = lines.map(|line| line.unwrap().parse().unwrap()).collect();
    assert!(child.wait().unwrap().success());
    assert_eq!([&looks[0]["moves"], &looks[1]["copies"][0]["to"]], [&json!(1), &json!(2)]);
    assert!(looks[1]["measured"]["over_s"].as_f64() > looks[0]["measured"]["over_s"].as_f64(), "{looks:?}");
}

#[test]
fn a_served_move_is_measured_by_the_simulated_clock() {
    let served = Served::start(&cluster("4.3", "kraft"), &["--speed", "600"]);
    let look: Value = serde_json::from_slice(&progress(&served.address).output().unwrap().stdout).unwrap();
    let net_rate = look["bytes_left"].as_f64().unwrap() / look["eta_s"].as_f64().unwrap();
    assert!((net_rate / (2e6 - 250e3) - 1.0).abs() < 0.1, "{look}");
}

#[test]
fn a_cluster_that_hides_its_moves_is_not_said_to_have_none() {
    let denied = Quirks { denied: vec![ApiKey::ListPartitionReassignments], ..Quirks::default() };
    let old = Served::start(&cluster("2.3", "zookeeper"), &[]);
    for address in [&start(denied), &old.address] {
        let output = progress(address).output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(3), 0));
        assert!(String::from_utf8_lossy(&output.stderr).contains("does not list its moves"));
    }
}
