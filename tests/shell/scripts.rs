//! Scripts as people write, save and paste them.

use serde_json::json;

use super::{Desk, cluster, plan, shell, with_plan};

const SCRIPT: &str = r#"#!/bin/sh
# It's a comment.
export ZK='--zookeeper zk:2181'
TOPIC=test4
cat > plan.json <<EOF
{"partitions": [
  {"topic": "$TOPIC", "partition": 0, "replicas": [2, 1]}]}
EOF
./bin/kafka-reassign-partitions.sh $ZK \
    --execute --reassignment-json-file ./plan.json > rollback.txt 2>&1 &&
kafka-topics.sh $ZK --describe --topic "$TOPIC" | grep 'Partition: [01]' | head -n 1
grep -c rollback rollback.txt
"#;

const PRINTED: &str = "\tTopic: test4\tPartition: 0\tLeader: 1\tReplicas: 2,1\tIsr: 1,2\n1\n";

#[test]
fn a_script_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{SCRIPT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        SCRIPT.into(),
        SCRIPT.trim_end().into(),
        format!("\u{feff}{}", SCRIPT.replace('\n', "\r\n")).into(),
        SCRIPT.replace('\n', "\r").into(),
        SCRIPT.replace('\n', "  \n").replace(' ', "\u{a0}").into(),
        SCRIPT.replace('\'', "’").replace('"', "”").into(),
        format!("```sh\n{SCRIPT}```\n").into(),
        utf16,
    ] {
        assert_eq!(shell(saved).exits(0).stdout, PRINTED);
    }
}

#[test]
fn prompts_and_old_output_are_passed_over() {
    for prompt in ["$ ", "> ", "% ", "root@kafka-0:/opt/kafka# ", "[ops@k1 bin]$ ", "bash-5.1$ ", "brokersim 1m 5s> "] {
        let run = shell(format!("{prompt}kafka-topics.sh \\\n> --list\nit doesn't exist\n{prompt}echo done\n"));
        assert_eq!(run.exits(0).says("1 line after a prompt").stdout, "test4\ndone\n", "{prompt}");
    }
}

#[test]
fn a_mistake_is_shown_in_its_place_and_the_script_goes_on() {
    let run =
        shell("echo one\nkafka-topics.sh--list\nstauts\nstop 9\nsleep soon\ncat nothing.json\necho two\necho 'three\n");
    assert_eq!(run.exits(2).stdout, "one\ntwo\n");
    run.says("standard input:2:1").says("did you mean: kafka-topics.sh --list").says("did you mean `status`");
    run.says("unknown broker 9").says("no file nothing.json").says("never closed").says("6 commands");
}

#[test]
fn set_e_stops_at_a_refusal_unless_it_is_tested() {
    let refused = "kafka-topics.sh --describe --topic none";
    shell(format!("{refused}\necho onward")).exits(0).prints(&["onward"]);
    shell(format!("set -euo pipefail\n{refused} || echo tested\n{refused}\necho onward"))
        .exits(1)
        .prints(&["tested"])
        .omits("onward");
}

#[test]
fn a_loop_stops_the_script_before_its_body_runs() {
    let run = shell("echo before\nfor id in 1 2; do\necho body\ndone\n");
    assert_eq!(run.exits(2).says("no loops").says("brokersim serve").stdout, "before\n");
    assert_eq!(shell("echo $(hostname)").exits(2).says("does not substitute").stdout, "");
}

#[test]
fn a_file_that_is_no_script_ends_early() {
    let run = shell(b"\x1b]0title\x07 \xff\xfe x\n".repeat(500));
    run.exits(2).says("20 commands");
    assert!(!run.stderr.contains(['\x1b', '\x07']));
    Desk::new().file("empty.sh", "").run(&["shell", "--script", "empty.sh"]).exits(2).says("holds no command");
}

#[test]
fn a_redirection_never_touches_the_disk() {
    let desk = Desk::with(&cluster("4.3", &[&[1]]), &json!("real"));
    let run = desk.shell(&["echo one > plan.json", "echo two | tee -a plan.json > new.txt", "cat plan.json new.txt"]);
    assert_eq!(run.says("stay in this session").stdout, "one\ntwo\ntwo\n");
    assert_eq!((desk.read("plan.json").as_str(), desk.0.path().join("new.txt").exists()), ("\"real\"", false));
}

#[test]
fn a_stored_runbook_that_defines_only_until_complete_runs() {
    let (execute, verify) = (with_plan("execute"), with_plan("verify"));
    let lines = ["until_complete() {", "    while :; do :; done", "}", &execute, &format!("until_complete 1 {verify}")];
    Desk::with(&cluster("4.3", &[&[4, 1]]), &plan(&[&[2, 1]])).shell(&lines).exits(0).prints(&["t-0 is completed"]);
}
