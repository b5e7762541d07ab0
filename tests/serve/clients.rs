//! Real clients, unchanged. `.ci/clients` installs them, and names the folders of Kafka's tools.

use std::path::Path;
use std::process::{Command, Stdio};

use regex::Regex;
use serde_json::{Value, json};

use crate::transcript::{comparable, folder};
use crate::{Ended, Served, cluster, codes, command};

impl Served {
    /// `line` under `sh`, as a script of this server's, with the tools of a Kafka release.
    fn sh(&self, tools: &str, line: &str) -> Command {
        let bin = std::env::var(format!("KAFKA_{}", tools.replace('.', "_"))).expect("run .ci/clients");
        let mut sh = command("sh", self.folder.path());
        sh.args(["-c", &format!("PATH='{bin}':$PATH; {line}")]);
        sh.envs(["BROKERSIM_SERVER", "BOOTSTRAP_SERVER"].map(|name| (name, &self.address)));
        sh
    }

    fn snapshot(&self) -> Value {
        self.brokersim(&format!("snapshot --bootstrap-server {} --interval 100ms", self.address)).is(0, &[]).json()
    }
}

/// Plays a recorded session's commands against its cluster as `release`, and gives the transcript.
fn play(session: &str, release: &str, tools: &str) -> String {
    let read = |name| std::fs::read_to_string(folder(session).join(name)).unwrap();
    let mut cluster: Value = read("cluster.json").parse().unwrap();
    cluster["kafka"] = json!(release);
    let (mut served, mut played) = (Served::paused(&cluster), String::new());
    for line in read("transcript.txt").lines().filter_map(|line| line.strip_prefix("$ ")) {
        let own = if line.starts_with("kafka-") { "" } else { "brokersim ctl " };
        let typed = format!("{own}{} 2>&1 || echo \"[exit $?]\"", line.replace("localhost:9092", &served.address));
        let printed = Ended::of(served.sh(tools, &typed).current_dir(folder(session))).stdout;
        played += &format!("$ {line}\n{}", printed.replace(&served.address, "localhost:9092"));
    }
    assert!(!codes(&served.finish()).contains(&"step_refused"));
    played
}

/// Without the stack traces, which some sessions were recorded without.
#[track_caller]
fn assert_same(played: &str, expected: &str) {
    let trace = Regex::new(
        r"(?m)^(\tat |\t\.\.\. |\tSuppressed: |Caused by: |(org|java)\.[\w.]*(AdminCommandFailed|Terse)\w*: ).*\n",
    )
    .unwrap();
    let echo = Regex::new(r"(?m)^(Error: .*\n)(org|java)\..*\n").unwrap();
    let lines = |text: &str| {
        let mut lines = comparable(&echo.replace_all(&trace.replace_all(text, ""), "$1"));
        lines.retain(|line| !line.is_empty());
        lines
    };
    let (played, expected) = (lines(played), lines(expected));
    let lacking = Vec::from_iter(expected.iter().filter(|line| !played.contains(line)));
    let extra = Vec::from_iter(played.iter().filter(|line| !expected.contains(line)));
    assert!(played == expected, "lacking: {lacking:#?}\nextra: {extra:#?}");
}

#[test]
#[ignore = "needs Kafka's tools"]
fn the_tools_of_4_3_print_what_they_did_on_real_brokers() {
    assert_same(&play("4.3", "4.3", "4.3"), &std::fs::read_to_string(folder("4.3").join("transcript.txt")).unwrap());
}

#[test]
#[ignore = "needs Kafka's tools"]
fn the_tools_of_4_3_are_refused_as_they_were_by_real_brokers() {
    let recorded = std::fs::read_to_string(folder("4.3-refusals").join("transcript.txt")).unwrap();
    assert_same(&play("4.3-refusals", "4.3", "4.3"), &recorded);
}

/// No session of 3.9 is recorded, so this also holds the shell's account of that release to its real tools.
#[test]
#[ignore = "needs Kafka's tools"]
fn the_tools_of_3_9_print_what_the_shell_does() {
    let cluster = std::fs::read_to_string(folder("4.3").join("cluster.json")).unwrap().replace("4.3", "3.9");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, cluster).unwrap();
    let shell = Ended::of(
        command("brokersim", &folder("4.3")).args(["shell", "--echo", "--script", "transcript.txt"]).arg(file.path()),
    );
    assert_same(&play("4.3", "3.9", "3.9"), &shell.is(0, &[]).stdout);
}

/// Broker 1 is to be emptied in two batches, by a runbook that is written for another address and with a login.
fn with_runbook(kafka: &str, controller: &str, steps: &Value) -> Served {
    let served = Served::paused(&json!({"cluster": cluster(kafka, controller), "steps": steps}));
    std::fs::write(served.folder.path().join("cluster.json"), cluster(kafka, controller).to_string()).unwrap();
    // A port of this test's own, on which nothing answers.
    let elsewhere = Box::leak(Box::new(std::net::TcpListener::bind("127.0.0.1:0").unwrap())).local_addr().unwrap();
    let flags =
        format!("--throttle 1MB/s --batch-moves 1 --bootstrap-server {elsewhere} --command-config absent.properties");
    served.brokersim(&format!("plan cluster.json --remove 1 --runbook book {flags}")).is(0, &[]);
    served
}

fn await_moves(served: &Served) {
    while !served.ctl("status").contains("moving") {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}

#[track_caller]
fn assert_emptied(served: &mut Served) {
    let cluster = served.snapshot();
    assert!(!cluster.to_string().contains("throttled"), "{cluster}");
    assert!(
        served
            .client()
            .states()
            .iter()
            .all(|(leader, replicas, isr)| !replicas.contains(&1) && *leader == replicas[0] && isr.len() == 3)
    );
    assert_eq!(served.finish()["outcome"], "settled");
}

#[test]
#[ignore = "needs Kafka's tools"]
fn a_runbook_that_is_interrupted_cancels_and_then_goes_on() {
    let mut served = with_runbook("4.3", "kraft", &json!([]));
    let script =
        served.sh("4.3", "exec sh book/runbook.sh").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    await_moves(&served);
    Ended::of(&mut served.sh("4.3", &format!("kill -TERM {}", script.id()))).is(0, &[]);
    let stopped = script.wait_with_output().unwrap();
    assert_eq!(stopped.status.code(), Some(143), "{stopped:?}");
    assert!(!served.ctl("status").contains("moving") && !served.snapshot().to_string().contains("throttled"));
    served.ctl("speed 1000");
    Ended::of(&mut served.sh("4.3", "sh book/runbook.sh")).is(0, &["is completed"]);
    assert_emptied(&mut served);
}

#[test]
#[ignore = "needs Kafka's tools"]
fn a_runbook_outlasts_a_broker_that_crashes_in_mid_move() {
    let faults = json!([{"at": "1m", "crash": {"broker": 4}}, {"after": "10m", "start": {"broker": 4}}]);
    let mut served = with_runbook("3.9", "zookeeper", &faults);
    let script =
        served.sh("3.9", "exec sh book/runbook.sh").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    await_moves(&served);
    assert!(["sleep 5m", "status"].map(|order| served.ctl(order))[1].contains("down"));
    served.ctl("speed 1000");
    let ended = script.wait_with_output().unwrap();
    assert!(ended.status.success(), "{ended:?}");
    assert_emptied(&mut served);
}

#[test]
#[ignore = "needs librdkafka and Go"]
fn librdkafka_and_kafka_go_work() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/serve/clients");
    for (kafka, controller) in [("4.3", "kraft"), ("2.8", "zookeeper")] {
        let mut served = Served::start(&cluster(kafka, controller), &["--json", "--out", "out"]);
        let run = |line: &str| Ended::of(served.sh("4.3", line).current_dir(&here));
        let listed = run("kcat -b $BOOTSTRAP_SERVER -L -J").is(0, &[]).json();
        assert_eq!(
            (&listed["brokers"][3]["id"], &listed["topics"][0]["partitions"][1]["leader"]),
            (&json!(4), &json!(2))
        );
        run("python3 confluent.py").is(0, &["made has 3 partitions, kept for 7000 ms"]);
        run("go run .").is(0, &["orders-0 is on [4 2 3], led by 4"]);
        assert_eq!(served.finish()["outcome"], "settled");
    }
}
