//! What the tools print and do, beyond the recorded sessions.

use serde_json::json;

use super::{Desk, REASSIGN, cluster, plan, shell, with_plan};

const DESCRIBE: &str = "kafka-topics.sh --describe";

fn desk(kafka: &str) -> Desk {
    Desk::with(&cluster(kafka, &[&[1, 2], &[2, 3]]), &plan(&[&[4, 2]]))
}

#[test]
fn each_filter_lists_only_its_partitions() {
    let mut file = cluster("3.9", &[&[1, 2, 3], &[1, 2], &[1], &[2, 3, 4]]);
    file["topics"][0]["config"] = json!({"min.insync.replicas": 2});
    let desk = Desk::with(&file, &json!(null));
    for (filter, partitions) in [
        ("--under-replicated-partitions", "01"),
        ("--unavailable-partitions", "2"),
        ("--under-min-isr-partitions", "12"),
        ("--at-min-isr-partitions", "0"),
        ("--at-min-isr-partitions --unavailable-partitions", "02"),
    ] {
        let run = desk.shell(&["stop 1; sleep 5", &format!("{DESCRIBE} {filter}")]);
        let listed: String = run.stdout.lines().map(|line| &line["\tTopic: t\tPartition: ".len()..][..1]).collect();
        assert_eq!(listed, partitions, "{filter}");
    }
    desk.shell(&[&format!("{DESCRIBE} --topics-with-overrides")]).prints(&["min.insync.replicas=2"]).omits("Leader");
}

#[test]
fn a_topic_is_a_pattern_and_an_unknown_one_is_refused() {
    let create = |name| format!("kafka-topics.sh --create --topic {name}");
    let run = desk("4.3").shell(&[&create("ta"), &create("xt"), "kafka-topics.sh --list --topic 't.*'"]);
    assert_eq!(run.stdout, "Created topic ta.\nCreated topic xt.\nt\nta\n");
    let run = desk("4.3").shell(&[&format!("{DESCRIBE} --topic u"), &create("t"), &create("t --if-not-exists")]);
    assert_eq!(
        run.exits(0).stdout,
        "Error while executing topic command : Topic 'u' does not exist as expected\n\
         Error while executing topic command : Topic 't' already exists.\n"
    );
}

#[test]
fn partitions_are_added_but_never_removed() {
    let alter = |flags| format!("kafka-topics.sh --alter --topic t --partitions {flags}");
    let run =
        desk("4.3").shell(&[&alter("1"), &alter("3"), &alter("4 --replica-assignment 1:2,1:2,1:2,4:3"), DESCRIBE]);
    run.prints(&[
        "has 2 partition(s); 1 would not be an increase.",
        "PartitionCount: 4",
        "Partition: 3 Leader: 4 Replicas: 4,3",
    ]);
    shell(
        "kafka-topics.sh --zookeeper z --alter --topic test4 --partitions 4 --config retention.ms=1; \
     kafka-topics --describe",
    )
    .prints(&[
        "Updated config for topic test4.",
        "Adding partitions succeeded!",
        "Count:4",
        "Configs:retention.ms=1",
    ]);
}

#[test]
fn the_old_tool_only_changes_the_throttle_of_a_running_plan() {
    let execute = |flags| with_plan(&format!("execute {flags}"));
    let run = desk("2.3").shell(&[
        &execute("--throttle 200000"),
        &execute(""),
        &execute("--throttle 90000000"),
        "sleep 3",
        &with_plan("verify"),
    ]);
    run.says("runs one plan at a time").prints(&[
        "There is an existing assignment running. There is an existing assignment running.",
        "was set to 90000000 B/s",
        "t-0 completed successfully Throttle was removed.",
    ]);
}

#[test]
fn the_old_tool_starts_no_second_plan_and_that_is_said() {
    let execute = with_plan("execute --throttle 200000");
    let other = format!("echo '{}' > plan.json", plan(&[&[3, 2]]));
    desk("2.3").shell(&[&execute, &other, &execute, DESCRIBE]).prints(&["Replicas: 4,2,1"]).says("nothing was started");
}

#[test]
fn what_a_release_lacks_still_runs_with_a_note() {
    let run = desk("2.3")
        .file("other.json", json!({"partitions": [{"topic": "t", "partition": 1, "replicas": [2, 1]}]}))
        .shell(&[
            &with_plan("execute --throttle 200000"),
            &format!("{REASSIGN} --execute --additional --reassignment-json-file other.json; sleep 1"),
            &format!("{REASSIGN} --list"),
            &with_plan("cancel"),
            "stop 2; start 2; kafka-leader-election.sh --election-type PREFERRED --all-topic-partitions",
            DESCRIBE,
        ]);
    run.says("Kafka 2.3 has no kafka-leader-election")
        .says("has no kafka-reassign-partitions --cancel")
        .says("came with Kafka 2.6");
    run.prints(&[
        "t-0: replicas: 4,2,1. adding: 4. removing: 1. Successfully cancelled",
        "(PREFERRED) for partitions t-0, t-1",
    ]);
    run.prints(&["Partition: 0 Leader: 2 Replicas: 2,1", "Partition: 1 Leader: 2 Replicas: 2,1"]);
    let run = desk("4.3").shell(&["kafka-topics.sh --zookeeper z:2181 --list --command-config c.properties"]);
    run.prints(&["t"]).says("removed in Kafka 3.0").says("--command-config is ignored");
}

#[test]
fn preserved_throttles_stay_until_they_are_deleted() {
    let rates = "kafka-configs.sh --describe --entity-type brokers --entity-name 4";
    let delete = "kafka-configs.sh --alter --broker 4 --delete-config leader.replication.throttled.rate";
    let lines = [
        &with_plan("execute --throttle 9000000"),
        "wait",
        &with_plan("verify --preserve-throttles"),
        delete,
        delete,
        rates,
    ];
    let run = desk("3.0").shell(&lines);
    run.omits("Clearing").omits("leader.replication.throttled.rate=").prints(&[
        "t-0 is complete.",
        "Completed updating config for broker 4. Invalid config(s): leader.replication.throttled.rate",
        "follower.replication.throttled.rate=9000000",
    ]);
}

#[test]
fn a_throttle_set_by_hand_slows_a_move() {
    let list =
        "kafka-configs.sh --alter --topic t --add-config 'leader.replication.throttled.replicas=[0:1,0:2],a.b=c'";
    let rate = "kafka-configs.sh --alter --broker 1 --add-config leader.replication.throttled.rate=1000000";
    let lines = [list, rate, &with_plan("execute"), "sleep 90", &with_plan("verify"), "sleep 20", &with_plan("verify")];
    desk("4.3").shell(&lines).prints(&["still in progress", "is completed"]).says("a.b is kept but ignored");
}

#[test]
fn brokers_refuse_settings_as_real_ones_do() {
    for (flags, printed, remedy) in [
        (
            "--broker-defaults --add-config auto.leader.rebalance.enable=true",
            "Cannot update these configs dynamically",
            "`configure ",
        ),
        ("--topic t --add-config retention.ms=1h", "Invalid value 1h for configuration retention.ms", "whole number"),
        ("--topic t --add-config min.insync.replica=2", "Unknown topic config name", "`min.insync.replicas`"),
        ("--topic t --add-config leader.replication.throttled.rate=1", "Unknown topic config name", "type brokers"),
        ("--broker 3 --add-config num.replica.fetchers=2", "TimeoutException", "broker 3 is not running"),
    ] {
        let run = desk("4.3").shell(&["stop 3; sleep 5", &format!("kafka-configs.sh --alter {flags} || {DESCRIBE}")]);
        run.prints(&[printed, "Configs: min.insync.replicas=1 Topic"]).says(remedy);
    }
}

#[test]
fn settings_are_listed_in_the_form_of_their_release() {
    let script = "kafka-configs.sh --zookeeper z --entity-type topics --entity-name test4 --alter \
     --add-config retention.ms=5\n\
                  kafka-configs.sh --zookeeper z --entity-type topics --describe";
    assert_eq!(
        shell(script).stdout,
        "Completed Updating config for entity: topic 'test4'.\nConfigs for topic 'test4' are retention.ms=5\n"
    );
    let set = "kafka-configs.sh --alter --entity-type brokers --entity-default --add-config log.cleanup.policy=compact";
    desk("3.9").shell(&[set, "kafka-configs.sh --describe --topic t --all", DESCRIBE]).prints(&[
        "All configs for topic t are: cleanup.policy=compact sensitive=false \
         synonyms={DYNAMIC_DEFAULT_BROKER_CONFIG:log.cleanup.policy=compact, DEFAULT_CONFIG:log.cleanup.policy=delete}",
        "Configs: cleanup.policy=compact",
    ]);
}

#[test]
fn a_move_between_log_directories_shows_its_future_copy() {
    let mut file = cluster("3.9", &[&[1]]);
    file["broker_defaults"] = json!({"log_dirs": [{"path": "/a"}, {"path": "/b"}]});
    let desk = Desk::with(
        &file,
        &json!({"partitions": [{"topic": "t", "partition": 0, "replicas": [1], "log_dirs": ["/b"]}]}),
    );
    let execute = with_plan("execute --replica-alter-log-dirs-throttle 1000000");
    let lines = [
        &execute,
        "sleep 10; kafka-log-dirs.sh --describe --broker-list 1",
        &with_plan("verify"),
        "wait reassigned",
        &with_plan("verify"),
    ];
    desk.shell(&lines).prints(&[
        "moving log directory to /b for replica t-0 with broker 1",
        // 10 s of (1 MB/s + 1 MiB / 23 s) / (1 + 1 / 11.5) * 127 / 128, which is what the throttle yields.
        r#""size":9544279,"offsetLag":0,"isFuture":true}],"error":null,"logDir":"/b""#,
        "Reassignment of replica t-0-1 is still in progress.",
        "Reassignment of replica t-0-1 completed successfully. Clearing",
    ]);
}

#[test]
fn a_change_of_replication_factor_is_refused_for_that_partition_alone() {
    let desk = desk("4.3").file("plan.json", plan(&[&[1, 2, 3], &[3, 2]]));
    desk.shell(&[&with_plan("execute --disallow-replication-factor-change"), DESCRIBE]).prints(&[
        "Error reassigning partition(s): t-0: The replication factor is changed from 2 to 3",
        "Replicas: 1,2 Isr",
        "Replicas: 3,2 Isr",
    ]);
}

#[test]
fn a_faulty_plan_gets_kafkas_words_and_its_place() {
    let run = desk("4.3").file("plan.json", plan(&[&[3, 3]])).shell(&[&with_plan("execute")]);
    run.exits(0)
        .prints(&["may not contain duplicate entries: t-0 contains multiple entries for 3"])
        .says("plan.json:1:");
}

#[test]
fn what_the_tools_print_can_be_imported() {
    let desk = desk("4.3");
    let lines = [
        &with_plan("execute --throttle 1000000 > /dev/null; sleep 20"),
        DESCRIBE,
        "kafka-log-dirs.sh --describe",
        "kafka-configs.sh --describe --entity-type brokers",
    ];
    let printed = desk.shell(&lines).stdout;
    let imported = desk.file("printed.txt", printed).run(&["import", "printed.txt"]).json();
    let moving = &imported["topics"][0]["partitions"][0];
    assert_eq!((&moving["adding"], &moving["size"]), (&json!([4]), &json!(100_000_000)));
    assert!((79e6..81e6).contains(&moving["lag"]["4"].as_f64().unwrap()), "{moving}");
}
