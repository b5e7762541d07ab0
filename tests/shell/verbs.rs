//! The shell's own verbs.

use serde_json::{Value, json};

use super::{Desk, REASSIGN, cluster, plan, shell, with_plan};

/// `t` with writes of 1 MB/s to each partition.
fn busy(kafka: &str, lists: &[&[u32]]) -> Value {
    let mut file = cluster(kafka, lists);
    file["topics"][0]["write_rate"] = json!(1e6 * lists.len() as f64);
    file
}

#[test]
fn why_gives_the_rule_that_chose_the_leader_and_what_would_undo_it() {
    shell("sleep 10; stop 2; why test4-1; start 2; why test4-1").prints(&[
        "Since 10s, broker 3 leads test4-1: it is the first replica in [2,3] that is alive and in sync.",
        "cannot be elected until it is running and in the ISR",
        "auto.leader.rebalance.enable is off",
    ]);
    shell("configure auto.leader.rebalance.enable=true; stop 2; start 2; sleep 1m; why test4-1")
        .prints(&["in 4m broker 2 leads test4-1: the automatic rebalance chose"]);
    shell("crash 2; why test4-1").prints(&["the controller has not noticed yet", "in 6s broker 2 leaves the ISR"]);
}

#[test]
fn why_and_wait_name_the_throttle_that_stalls_a_move() {
    let desk = Desk::with(&busy("4.3", &[&[1, 2]]), &plan(&[&[1, 3]]));
    let run = desk.shell(&[&with_plan("execute --throttle 1500000"), "why t-0", "wait || echo stuck", "status"]);
    run.prints(&[
        "The limit is broker 1's leader throttle of 1.5 MB/s. In-sync replication of the throttled partitions counts 1 MB/s",
        "never ends",
        "This wait would never end.",
        "Raise the throttle above",
        "stuck At 0s",
        "not gaining",
    ]);
}

#[test]
fn status_shows_how_far_a_copy_has_got() {
    let mut file = cluster("4.3", &[&[1, 2]]);
    file["broker_defaults"] = json!({"network": "10 MB/s"});
    Desk::with(&file, &plan(&[&[3, 2]]))
        .shell(&[&with_plan("execute"), "stop 4; sleep 4; status", "wait reassigned"])
        .prints(&[
            "At 4s: Kafka 4.3 with KRaft. 1 partition: 1 moving",
            "4 down",
            "t-0 100 MB LEADER - in sync ████░░░░░░ 40% *+ ·",
            "t-0 1 > 3 ████░░░░░░ 40% 10 MB/s 6s to go",
            "Reassigned after 6s.",
        ]);
}

#[test]
fn a_broker_starts_late_or_empty_and_only_once() {
    let run = shell("start 1 || echo up; stop 1; start 1 --wipe --startup 1m; status; wait in_sync; reset; status");
    run.says("broker 1 is already running").prints(&["up", "1 starting", "In sync after 1m.", "At 0s", "all healthy"]);
}

/// Sessions of commands drawn by a small linear congruential generator.
fn random_sessions() -> impl Iterator<Item = Vec<String>> {
    let generate =
        format!("{REASSIGN} --generate --topics-to-move-json-file topics.json --broker-list 2,3,4 > plan.json");
    let of_plan = ["execute --additional --throttle 4000000", "execute", "verify", "cancel"].map(with_plan);
    let others = [
        "stop 1",
        "stop 2",
        "crash 3",
        "start 1",
        "start 2 --wipe",
        "start 3",
        "start 1; start 2; start 3",
        "sleep 0.5",
        "sleep 7",
        "sleep 4m",
        "wait",
        "kafka-leader-election.sh --election-type preferred --all-topic-partitions",
        "kafka-topics.sh --create --topic new --partitions 2 --replication-factor 2",
        "kafka-topics.sh --alter --topic t --partitions 5",
        "configure auto.leader.rebalance.enable=true",
    ];
    let commands: Vec<String> = others.map(String::from).into_iter().chain(of_plan).chain([generate]).collect();
    let mut dice = 1_usize;
    let mut roll = move || {
        dice = (dice * 1021 + 24_631) % 116_640;
        commands[dice * commands.len() / 116_640].clone()
    };
    std::iter::repeat_with(move || (0..25).map(|_| roll()).collect())
}

#[test]
fn a_saved_session_replays_to_the_same_state() {
    let look = "kafka-topics.sh --describe && kafka-log-dirs.sh --describe --topic-list t";
    for (kafka, lines) in ["2.3", "3.5", "4.3"].repeat(5).into_iter().zip(random_sessions()) {
        let desk = Desk::with(&busy(kafka, &[&[1, 2], &[2, 3], &[3, 1]]), &plan(&[&[4, 2]]))
            .file("topics.json", r#"{"topics": [{"topic": "t"}]}"#);
        let session = desk.shell(&[&lines.join("\n"), "save saved.json; echo STATE", look]);
        let (_, state) = session.stdout.split_once("STATE\n").unwrap();

        let elsewhere = Desk::new().file("saved.json", desk.read("saved.json"));
        let saved: Value = serde_json::from_str(&desk.read("saved.json")).unwrap();
        assert_eq!(elsewhere.run(&["run", "saved.json", "--json"]).json()["end_s"], saved["until"]);
        let replayed = elsewhere.run(&["describe", "saved.json"]).stdout;
        assert!(replayed.lines().all(|line| state.contains(&format!("{line}\n"))), "{lines:#?}\n{state}\n{replayed}");
        let first = &elsewhere.run(&["describe", "saved.json", "--json"]).json()["topics"][0]["partitions"][0];
        assert!(
            first["leader"].is_null() || state.contains(&format!("\"t-0\",\"size\":{},", first["size"])),
            "{first}\n{state}"
        );
    }
}

#[test]
fn save_does_not_replace_an_input() {
    let desk = Desk::with(&cluster("4.3", &[&[1]]), &plan(&[&[2]]));
    desk.shell(&[&with_plan("verify"), "save plan.json", "save cluster.json"])
        .exits(2)
        .says("plan.json is one of the inputs")
        .says("2 commands");
}
