//! Command lines as the steps of a scenario.

use serde_json::{Value, json};

use super::{Desk, Run, cluster, plan, with_plan};

fn run(kafka: &str, steps: Value) -> Run {
    let desk = Desk::with(&cluster(kafka, &[&[1, 2], &[2, 3]]), &plan(&[&[4, 2]]));
    desk.file("scenario.json", json!({"cluster": "cluster.json", "steps": steps})).run(&[
        "run",
        "scenario.json",
        "--json",
    ])
}

fn codes(result: &Value) -> Vec<&str> {
    result["findings"].as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

#[test]
fn commands_give_the_same_result_as_the_steps_that_they_stand_for() {
    let (stop, start) = (json!({"stop": {"broker": 2}}), json!({"start": {"broker": 2}}));
    let elect = "kafka-leader-election.sh --election-type preferred --all-topic-partitions";
    let commands = json!([{"command": with_plan("execute --throttle 1000000")}, {"command": with_plan("verify")},
                          stop, start, {"command": elect}]);
    let plain = json!([{"reassign": {"plan": "plan.json", "throttle": 1e6}}, {"verify": {}},
                       stop, start, {"elect": {"type": "preferred"}}]);
    let (commands, plain) = (run("4.3", commands).json(), run("4.3", plain).json());
    assert!(commands["end_s"].as_f64() > Some(90.0));
    for key in ["end_s", "totals", "brokers", "leader_skew"] {
        assert_eq!(commands[key], plain[key], "{key}");
    }
    assert_eq!(codes(&commands), codes(&plain));
}

#[test]
fn a_refusal_and_a_missing_tool_are_findings() {
    let execute = json!({"at": 1, "command": with_plan("execute --throttle 1000000")});
    let result = run(
        "4.3",
        json!([execute, execute, {"wait": "reassigned"}, {"command": "kafka-preferred-replica-election.sh"}]),
    )
    .json();
    assert!(
        ["step_refused", "release_rule", "throttle_left_in_place"].iter().all(|code| codes(&result).contains(code)),
        "{result}"
    );
    assert_eq!(
        (&result["steps"][1]["end_s"], &result["steps"][2]["end_s"]),
        (&json!(1.0), &result["steps"][0]["end_s"])
    );
}

#[test]
fn later_steps_may_name_a_topic_that_a_command_creates() {
    let plan = json!({"partitions": [{"topic": "new", "partition": 1, "replicas": [4]}]});
    let steps = json!([{"command": "kafka-topics.sh --create --topic new --replica-assignment 1"},
                       {"command": "kafka-topics.sh --alter --topic new --partitions 2"},
                       {"reassign": {"plan": plan}}]);
    assert_eq!(run("4.3", steps).json()["brokers"][3]["replicas"], 1);
}

#[test]
fn a_mistake_is_refused_before_the_run_with_its_place() {
    for (command, words) in [
        (json!("kafka-topics.sh--list"), "did you mean: kafka-topics.sh --list"),
        (json!("stop 2"), "not one of the simulated tools"),
        (json!(with_plan("verify").replace("plan.json", "gone.json")), "cannot read gone.json"),
        (json!({"line": with_plan("verify"), "files": {"plans.json": {}}}), "does not read plans.json"),
    ] {
        run("4.3", json!([{"command": command}])).exits(2).says("scenario.json:1:").says(words);
    }
}

/// KAFKA-7983. 100 MB take 1 s at the network's rate, and would take 100 s under the throttle.
#[test]
fn brokers_accept_and_ignore_keys_that_are_not_theirs() {
    let list = "leader.replication.throttled.rate=1000000,leader.replication.throttled.replicas=*";
    for (entity, setting) in [
        ("--broker 1", list),
        ("--broker-defaults", list),
        ("--broker-defaults", "retention.bytes=1"),
        ("--broker 1", "leader.replication.throttle.rate=1000000"),
    ] {
        let mut cluster = cluster("4.3", &[&[1, 2]]);
        cluster["broker_defaults"] = json!({"network": "100 MB/s"});
        let alter = format!("kafka-configs.sh --alter {entity} --add-config {setting}");
        let steps = json!([{"command": alter}, {"reassign": {"plan": plan(&[&[1, 3]])}}]);
        let desk = Desk::with(&cluster, &json!({"cluster": "cluster.json", "steps": steps}));
        let result = desk.run(&["run", "plan.json", "--json"]).json();
        let findings = result["findings"].to_string();
        assert!(findings.contains("where it is ignored") && !findings.contains("step_refused"), "{findings}");
        assert_eq!(result["end_s"].as_f64().unwrap().round(), 1.0, "{alter}");
        let run = desk.shell(&["set -e", &alter, &format!("kafka-configs.sh --describe {entity}")]);
        run.exits(0).says("where it is ignored").omits("retention.bytes");
        assert_eq!(run.stdout.contains("throttled.replicas=null sensitive=true"), setting == list, "{}", run.stdout);
    }
}
