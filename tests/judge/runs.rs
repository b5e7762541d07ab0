//! What a run does on the way, and what it leaves behind.

use serde_json::json;

use crate::{Desk, judged, reassign, sound_cluster, sound_move};

#[test]
fn a_sound_move_is_safe() {
    let desk = Desk::of(&sound_cluster(), sound_move());
    assert_eq!(judged(&desk.result()), "safe: ");
    assert!(desk.run("run scenario.json --out report").text.starts_with("Safe, as simulated: "));
    assert!(desk.read("report/report.html").contains("Safe, as simulated"));
}

#[test]
fn a_disk_that_fills_after_the_run_is_dated() {
    let onto = |broker| json!([reassign("young", &[&[broker]], Some("50 MB/s")), {"verify": {}}]);
    let desk = Desk::case("disk-fills-after-safe-run").with_steps(onto(2));
    assert_eq!(judged(&desk.result()), "not_safe: error disk_will_fill");
    // 290 GB are free, and the log gains 1 MB/s less the 10 GB that expire over a week.
    desk.run("run scenario.json --out report").says(0, &["Not safe: broker 2's disk (1 TB) fills 3d 10h later"]);
    assert!(desk.read("report/summary.md").contains("Not safe"));
    assert_eq!(judged(&desk.with_steps(onto(1)).result()), "safe: ");
}

#[test]
fn a_disk_that_would_fill_anyway_is_a_warning() {
    let desk = Desk::case("disk-fills-after-safe-run")
        .edit("cluster.json", |cluster| cluster["topics"][2]["partitions"][0]["replicas"] = json!([2]))
        .with_steps(json!([{"elect": {"type": "preferred"}}]));
    assert_eq!(judged(&desk.result()), "risky: warning disk_will_fill");
}

#[test]
fn a_log_that_grows_past_the_ceiling_is_a_warning() {
    let desk = Desk::case("disk-fills-after-safe-run")
        .edit("cluster.json", |cluster| cluster["topics"][2]["config"]["retention.ms"] = json!(200_000_000))
        .with_steps(json!([reassign("young", &[&[2]], Some("50 MB/s")), {"verify": {}}]));
    desk.run("run scenario.json").says(0, &["Risky: a disk is nearly full", "It reaches 90% within 30d"]);
}

#[test]
fn what_stays_under_replicated_is_named() {
    let desk = Desk::case("ends-under-replicated-called-safe");
    assert_eq!(judged(&desk.result()), "risky: warning under_replicated");
    desk.run("run scenario.json").says(0, &["orders-1 under-replicated and at min ISR", "broker 4"]);
}

#[test]
fn a_failover_is_told_from_an_outage() {
    let desk = Desk::case("failover-reads-as-outage");
    assert_eq!(judged(&desk.json("run survives.json")), "risky: warning partitions_offline");
    desk.run("run survives.json --out a").says(0, &["Risky: leaders fail over within 8.56s"]);
    desk.run("run outage.json --out b").says(0, &["Not safe: an outage takes 1 partition offline for up to 4h"]);
    assert!(desk.read("a/report.html").contains("1 in failover") && desk.read("b/report.html").contains("1 offline"));
    let slow = desk.edit("survives.json", |file| file["config"] = json!({"broker.session.timeout.ms": 600_000}));
    assert_eq!(slow.json("run survives.json")["safety"], "not_safe");
}

#[test]
fn harm_that_the_change_mends_is_not_held_against_it() {
    let mut cluster = sound_cluster();
    cluster["topics"][0]["partitions"][0]["isr"] = json!([1]);
    cluster["topics"][0]["partitions"][0]["lag"] = json!({"2": "1 GB", "3": "1 GB"});
    let result = Desk::of(&cluster, json!([{"wait": "in_sync"}])).result();
    assert_eq!(judged(&result), "risky: warning under_min_isr, warning writes_refused");
}

#[test]
fn a_roll_waits_for_whole_isrs_before_its_first_broker() {
    let result = Desk::case("first-restart-skips-gate").result();
    assert_eq!((judged(&result), &result["totals"]["refused_bytes"]), ("safe: ".into(), &json!(0)));
}

#[test]
fn a_roll_starts_with_a_broker_that_only_its_restart_mends() {
    let mut cluster = sound_cluster();
    cluster["brokers"][0]["state"] = json!("down");
    let steps = json!([{"rolling_restart": {"downtime": "1m", "brokers": [1, 2]}}]);
    assert_eq!(Desk::of(&cluster, steps).result()["outcome"], "settled");
}

#[test]
fn a_saturated_disk_is_a_warning_whose_throttle_ends_it() {
    let desk = Desk::case("unthrottled-rebuild-called-harmless");
    assert_eq!(judged(&desk.result()), "risky: warning saturated");
    desk.run("run scenario.json").says(0, &["broker 1's disk throughput of 250 MB/s", "A throttle of 188 MB/s"]);
    let advised = desk.edit("scenario.json", |file| {
        file["cluster"]["config"] = json!({"leader.replication.throttled.rate": 188_000_000});
        file["cluster"]["topics"][0]["config"] = json!({"leader.replication.throttled.replicas": "*"});
    });
    assert!(!judged(&advised.result()).contains("saturated"));
}

#[test]
fn a_link_that_is_left_over_its_limit_is_an_error() {
    let mut cluster = sound_cluster();
    cluster["brokers"][3]["network"] = json!("20 MB/s");
    cluster["topics"][0]["consumer_groups"] = json!(30);
    let steps = json!([reassign("t", &[&[4, 2, 3]], Some("10 MB/s")), {"verify": {}}]);
    Desk::of(&cluster, steps)
        .run("run scenario.json")
        .says(0, &["Not safe: broker 4's outgoing network is left at its limit", "160%"]);
}

#[test]
fn compaction_is_not_blamed_on_retention() {
    assert!(
        !Desk::case("retention-blamed-on-compacted-log").run("run scenario.json").text.contains("Retention deleted")
    );
}

#[test]
fn size_over_throttle_is_the_busiest_brokers() {
    let steps = json!([reassign("t", &[&[1, 2, 6], &[2, 3, 4]], Some("48 MB/s"))]);
    let said = ["had 173 GB to copy", "size / throttle gives 30m for the busiest broker's 86.4 GB"];
    Desk::of(&sound_cluster(), steps).run("run scenario.json").says(0, &said);
}

#[test]
fn a_new_throttle_takes_finished_moves_off_the_lists() {
    let partition =
        |number, size, rate| json!({"partition": number, "replicas": [1, 2], "size": size, "write_rate": rate});
    let partitions = [partition(0, "100 MB", "4 MB/s"), partition(1, "30 GB", "0 B/s")];
    let end = |kafka: &str| {
        let topic = json!({"name": "t", "config": {"retention.ms": -1}, "partitions": partitions});
        let cluster = json!({"kafka": kafka, "brokers": {"count": 3}, "topics": [topic]});
        let steps =
            json!([reassign("t", &[&[1, 3], &[1, 3]], Some("50 MB/s")), {"at": 60, "throttle": {"rate": "10 MB/s"}}]);
        Desk::of(&cluster, steps).result()["steps"][0]["end_s"].as_f64().unwrap()
    };
    // 27.6 GB are left at 60 s. The tools up to 2.5 change only the rate, so the busy partition takes 4 MB/s of it.
    for (kafka, rate) in [("4.3", 10e6), ("2.5", 6e6)] {
        let expected = 60.0 + 27.6e9 / rate;
        assert!((end(kafka) / expected - 1.0).abs() < 0.06, "{kafka}: {} against {expected}", end(kafka));
    }
}

#[test]
fn only_assumptions_that_could_change_the_answer_are_printed() {
    let desk = Desk::of(&sound_cluster(), json!([{"elect": {"type": "preferred"}}]));
    assert!(!desk.run("run scenario.json").text.contains("Disk throughput is unlimited"));
    desk.run("run scenario.json --all").says(0, &["Disk throughput is unlimited"]);
}

#[test]
fn a_throttle_that_was_there_is_not_left_by_the_change() {
    let mut cluster = sound_cluster();
    cluster["brokers"][0]["config"] = json!({"leader.replication.throttled.rate": 70_000_000});
    cluster["topics"][0]["config"]["leader.replication.throttled.replicas"] = json!("1:2,0:1");
    assert_eq!(judged(&Desk::of(&cluster, json!([{"elect": {"type": "preferred"}}])).result()), "safe: ");
    let desk = Desk::of(&cluster, json!([reassign("t", &[&[1, 2, 6]], Some("50 MB/s"))]));
    assert_eq!(judged(&desk.result()), "risky: warning throttle_left_in_place");
    desk.run("plan cluster.json --remove 3 --runbook out --throttle 50MB/s").says(0, &["Safe, as simulated"]);
}

#[test]
fn a_disk_that_holds_more_than_its_size_is_not_safe_by_standing_still() {
    let mut cluster = sound_cluster();
    cluster["brokers"][0]["disk"] = json!("100 GB");
    let desk = Desk::of(&cluster, json!([{"elect": {"type": "preferred"}}]));
    for command in ["run scenario.json", "plan cluster.json --policy leaders"] {
        desk.run(command).says(0, &["Cannot tell: a disk holds more than its stated size", "173%"]);
    }
}

#[test]
fn an_outage_names_the_topics_that_have_one_replica() {
    let mut cluster = sound_cluster();
    let lone = json!({"name": "lone", "consumer_groups": 0, "partitions": [{"partition": 0, "replicas": [4]}]});
    cluster["topics"].as_array_mut().unwrap().push(lone);
    let desk = Desk::of(&cluster, json!([{"rolling_restart": {"downtime": "1m"}}]));
    for command in ["run scenario.json", "risk scenario.json"] {
        desk.run(command).says(0, &["Not safe", "With one replica, partitions of lone are offline"]);
    }
    assert!(!desk.run("run scenario.json").text.contains("one at a time"));
}
