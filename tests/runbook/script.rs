//! The script under `sh`, with `tool.sh` in place of Kafka's tools.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::{Value, json};

use crate::{Desk, assert_has, cluster, plan};

const TOOLS: [&str; 4] = ["reassign-partitions", "configs", "leader-election", "preferred-replica-election"];
const DESCRIBE: [&str; 2] = ["configs --describe --entity-type brokers", "configs --describe --entity-type topics"];
const RESTORE: &str =
    "configs --alter --entity-type brokers --entity-name 6 --add-config leader.replication.throttled.rate=777";

/// Two moves and a reorder. Broker 6 has a throttle.
fn desk(kafka: &str, change: impl FnOnce(&mut Value)) -> Desk {
    let mut cluster = cluster(&[(&[1, 2], 1, 0), (&[2, 3], 2, 0), (&[3, 4], 3, 0)]);
    cluster["kafka"] = kafka.into();
    cluster["brokers"][5]["config"] = json!({"leader.replication.throttled.rate": 777});
    change(&mut cluster);
    let desk = Desk::new(&cluster, &plan(&[&[5, 2], &[2, 5], &[4, 3]]));
    desk.plan("--batch-moves 1 --throttle 50MB/s", 0);
    desk.install(".sh");
    desk
}

fn reassign(action: &str, name: &str) -> String {
    format!("reassign-partitions --{action} --reassignment-json-file {name}.json")
}

fn execute(name: &str) -> String {
    reassign("execute", name) + " --throttle 50000000"
}

fn cancel() -> [String; 3] {
    [
        reassign("cancel --preserve-throttles", "batch-1"),
        "reassign-partitions --list".into(),
        reassign("cancel", "batch-1"),
    ]
}

/// How a script ended, what it said, and the commands that it ran, without their address.
struct Ran {
    status: Option<i32>,
    said: String,
    log: Vec<String>,
}

impl Desk {
    fn install(&self, ending: &str) {
        let _ = fs::remove_dir_all(self.path("bin"));
        fs::create_dir(self.path("bin")).unwrap();
        let stand_in = fs::canonicalize("tests/runbook/tool.sh").unwrap();
        assert_ne!(fs::metadata(&stand_in).unwrap().permissions().mode() & 0o100, 0);
        TOOLS.iter().for_each(|tool| symlink(&stand_in, self.path(&format!("bin/kafka-{tool}{ending}"))).unwrap());
    }

    /// The first batch goes on, and the script gets `signal` while it polls.
    fn interrupt(&self, signal: &str) {
        self.write("on-verify", format!("touch \"$DESK/moving\"; kill -s {signal} \"$SCRIPT\""));
    }

    fn sh(&self, script: &str) -> Ran {
        self.write("log", "");
        let output = Command::new("/bin/sh")
            .args(["-c", "export SCRIPT=$$; exec /bin/sh \"$0\""])
            .arg(self.path("book").join(script))
            .env_clear()
            .env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()))
            .env("DESK", self.0.path())
            .envs([("BOOTSTRAP_SERVER", "k.invalid:1"), ("ZOOKEEPER", "zk.invalid:1")])
            .output()
            .unwrap();
        let log =
            self.read("log").replace("|--bootstrap-server|k.invalid:1", "").replace("|--zookeeper|zk.invalid:1", "");
        let log = log.lines().map(|line| line.replace('|', " ")).collect();
        Ran { status: output.status.code(), said: String::from_utf8(output.stderr).unwrap(), log }
    }
}

#[test]
fn it_throttles_the_batches_then_reorders_elects_and_restores() {
    let expected = [
        DESCRIBE[0],
        DESCRIBE[1],
        &execute("batch-1"),
        &reassign("verify", "batch-1"),
        &execute("batch-2"),
        &reassign("verify", "batch-2"),
        &reassign("execute", "no-copy"),
        &reassign("verify", "no-copy"),
        "leader-election --election-type preferred --path-to-json-file election.json",
        RESTORE,
    ];
    let desk = desk("4.1", |_| {});
    for ending in [".sh", ""] {
        desk.install(ending);
        let ran = desk.sh("runbook.sh");
        assert_eq!((ran.status, ran.said.as_str()), (Some(0), ""));
        assert_eq!(ran.log, expected);
        assert!(!desk.path("book/throttles-before.txt").exists() && !desk.path("book/running.txt").exists());
    }
    let undo = desk.sh("undo.sh");
    let executed = Vec::from_iter(undo.log.iter().filter(|line| line.contains("--execute")).cloned());
    assert_eq!(
        executed,
        [reassign("execute", "no-copy-rollback"), execute("batch-2-rollback"), execute("batch-1-rollback")]
    );
    assert_eq!((undo.status, undo.log.last().unwrap().as_str()), (Some(0), RESTORE));
}

#[test]
fn an_old_release_gets_its_own_tools() {
    let desk = desk("2.3", |_| {});
    assert_eq!(desk.sh("runbook.sh").status, Some(0));
    for line in [
        "configs|--zookeeper|zk.invalid:1|--alter",
        "reassign-partitions|--zookeeper|zk.invalid:1|--execute",
        "preferred-replica-election|--bootstrap-server|k.invalid:1|--path",
    ] {
        assert_has(&desk.read("log"), line);
    }
}

#[test]
fn it_restores_the_throttles_that_the_cluster_shows_not_those_of_the_file() {
    let entry = |setting| format!("  {setting} sensitive=false synonyms={{DYNAMIC:{setting}, DEFAULT:a=b}}\n");
    let (rate, list) = ("follower.replication.throttled.rate=5", "leader.replication.throttled.replicas=0:1,0:2");
    let (other, all) = ("cleanup.policy=compact,delete", "follower.replication.throttled.replicas=*");
    let [new_rate, new_list, new_other, new_all] = [rate, list, other, all].map(entry);
    for (kafka, brokers, topics) in [
        (
            "4.1",
            format!(
                "Dynamic configs for broker 2 are:\n{new_rate}Dynamic configs for broker 6 are:\nDefault configs for brokers in the cluster are:\n{new_rate}"
            ),
            format!(
                "Dynamic configs for topic t are:\n{new_list}{new_other}{new_all}Dynamic configs for topic u are:\n{new_all}"
            ),
        ),
        (
            "2.3",
            format!(
                "Configs for brokers '2' are {rate}\nConfigs for brokers '6' are \nConfigs for brokers '<default>' are {rate}\n"
            ),
            format!("Configs for topic 't' are {list},{other},{all}\nConfigs for topic 'u' are {all}\n"),
        ),
    ] {
        let desk = desk(kafka, |_| {});
        desk.write("brokers", brokers);
        desk.write("topics", topics);
        let mut altered = desk.sh("runbook.sh").log;
        altered.retain(|line| line.contains("--alter"));
        let lists = format!("leader.replication.throttled.replicas=[0:1,0:2],{all}");
        let alter = |entity, set: &str| format!("configs --alter --entity-type {entity} --add-config {set}");
        assert_eq!(altered, [alter("brokers --entity-name 2", rate), alter("topics --entity-name t", &lists)]);
    }
}

#[test]
fn a_signal_cancels_the_batch_before_the_throttle_goes() {
    for (signal, status) in [("TERM", 143), ("HUP", 129), ("INT", 130)] {
        // A test that is run in the background cannot catch every signal.
        let probe =
            Command::new("/bin/sh").args(["-c", &format!("trap 'exit 9' {signal}; kill -s {signal} $$")]).status();
        if signal != "TERM" && probe.unwrap().success() {
            continue;
        }
        let desk = desk("4.1", |_| {});
        desk.interrupt(signal);
        let ran = desk.sh("runbook.sh");
        assert_eq!(ran.status, Some(status), "{}", ran.said);
        assert_eq!(ran.log[4..], [&cancel()[..], &[RESTORE.into()]].concat());
    }
}

#[test]
fn moves_that_cannot_be_cancelled_keep_their_throttle_until_a_second_run() {
    for kafka in ["2.3", "3.9"] {
        let desk = desk(kafka, |_| {});
        desk.write("stubborn", "");
        desk.interrupt("TERM");
        let first = desk.sh("runbook.sh");
        assert_has(&first.said, "The throttle of batch-1.json is KEPT");
        assert!(!first.log.iter().any(|line| line.contains("--alter") || *line == cancel()[2]), "{:?}", first.log);

        fs::remove_file(desk.path("moving")).unwrap();
        desk.write("brokers", "Configs for brokers '6' are leader.replication.throttled.rate=50000000\n");
        let second = desk.sh("runbook.sh");
        assert_eq!((second.status, &second.log[0]), (Some(0), &reassign("verify", "batch-1")));
        assert_eq!(second.log.last().unwrap(), RESTORE);
    }
}

#[test]
fn a_failure_stops_it_and_leaves_no_throttle() {
    for (action, failure) in [
        ("execute", "echo 'Error reassigning partition(s):'; exit 1"),
        ("verify", "echo 'There is no active reassignment of partition t-0, but replica set is 1,2'; exit 0"),
        ("verify", "echo 'Partition t-0 on broker 5 is not being moved from log dir /a to /b.'"),
    ] {
        let desk = desk("4.1", |_| {});
        desk.write(&format!("on-{action}"), failure);
        let ran = desk.sh("runbook.sh");
        assert_eq!(ran.status, Some(1));
        assert!(ran.log.ends_with(&[&cancel()[..], &[RESTORE.into()]].concat()), "{:?}", ran.log);
    }
    // The old tool exits with 0, and its --verify removes no throttle after a failure.
    let desk = desk("2.3", |_| {});
    let listed = "Configs for topic 't' are leader.replication.throttled.replicas=0:1,0:2,follower.replication.throttled.replicas=0:5";
    desk.write(
        "on-verify",
        format!("echo \"{listed}\" >\"$DESK/topics\"; echo 'Reassignment of partition t-0 failed'; exit 0"),
    );
    let delete = "configs --alter --entity-type topics --entity-name t --delete-config \
                  leader.replication.throttled.replicas,follower.replication.throttled.replicas";
    let ran = desk.sh("runbook.sh");
    assert!(ran.status == Some(1) && ran.log.ends_with(&[delete.into(), RESTORE.into()]), "{:?}", ran.log);
}

#[test]
fn one_failed_poll_does_not_cancel_a_batch() {
    let desk = desk("4.1", |_| {});
    desk.write("on-verify", "exit 1");
    assert_eq!(desk.sh("runbook.sh").status, Some(0));
}

#[test]
fn the_moves_of_somebody_else_are_left_alone() {
    let desk = desk("4.1", |_| {});
    desk.write("on-execute", "echo 'Cannot execute because there is an existing partition assignment.'; exit 1");
    let ran = desk.sh("runbook.sh");
    assert_eq!((ran.status, ran.log.last()), (Some(1), Some(&execute("batch-1"))));
    assert!(!desk.path("book/throttles-before.txt").exists());
    desk.write("others", "");
    assert_has(&desk.sh("runbook.sh").said, "Kafka keeps the throttle while other moves run");
}

#[test]
fn where_the_tool_times_out_on_a_stopped_source_the_others_are_throttled() {
    let desk = desk("4.1", |cluster| cluster["brokers"][0]["state"] = "down".into());
    desk.write("on-execute", "echo 'Error: org.apache.kafka.common.errors.TimeoutException: Timed out'; exit 1");
    let alter = |entity, set| format!("configs --alter --entity-type {entity} --add-config {set}");
    let rates = "follower.replication.throttled.rate=50000000,leader.replication.throttled.rate=50000000";
    let lists = "follower.replication.throttled.replicas=0:5,leader.replication.throttled.replicas=[0:1,0:2]";
    let expected = [
        alter("brokers --entity-name 2", rates),
        alter("brokers --entity-name 5", rates),
        alter("topics --entity-name t", lists),
        reassign("execute", "batch-1"),
    ];
    let ran = desk.sh("runbook.sh");
    assert_eq!((ran.status, &ran.log[3..7]), (Some(0), &expected[..]));
}

#[test]
fn it_starts_nothing_without_an_address_or_a_tool() {
    let desk = desk("4.1", |_| {});
    let unset =
        Command::new("/bin/sh").arg(desk.path("book/runbook.sh")).env_remove("BOOTSTRAP_SERVER").output().unwrap();
    assert_has(str::from_utf8(&unset.stderr).unwrap(), "set it to HOST:PORT");
    fs::remove_file(desk.path("bin/kafka-leader-election.sh")).unwrap();
    let ran = desk.sh("runbook.sh");
    assert_has(&ran.said, "Neither kafka-leader-election.sh nor kafka-leader-election is on PATH");
    assert_eq!((ran.status, ran.log.len()), (Some(1), 0));
}

#[test]
fn text_from_the_user_stays_text() {
    let config = "Jo's $HOME; `date` files/client.properties";
    let desk = Desk::new(&cluster(&[(&[1], 1, 0)]), &plan(&[&[2]]));
    desk.run(&["plan", "cluster.json", "--policy", "theirs.json", "--runbook", "book", "--command-config", config], 0);
    desk.install("");
    desk.interrupt("TERM");
    desk.sh("runbook.sh");
    let log = desk.read("log");
    assert!(
        log.contains("--cancel") && log.lines().all(|line| line.contains(&format!("|--command-config|{config}|"))),
        "{log}"
    );
}
