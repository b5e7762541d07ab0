//! Retention, disk space and log directories.

use serde_json::{Value, json};

use crate::case::{Case, FOLLOWER_PAUSE, GB, MB, plan, yields};
use crate::support::{Ran, assert_near, number};

fn size_at(ran: &Ran, seconds: f64) -> f64 {
    number(&ran.partition_at(0, seconds)["size"])
}

/// Logs expire smoothly: by the byte, and ten times a second.
fn finely(case: Case) -> Case {
    case.config("segment.bytes", 1).config("log.retention.check.interval.ms", 100)
}

fn with_two_dirs(case: Case) -> Case {
    case.every_broker(json!({"log_dirs": [{"path": "/a", "disk": "10 GB"}, {"path": "/b", "disk": "10 GB"}]}))
}

fn to_dir(partition: u64, broker: u64, dir: &str) -> Value {
    json!({"topic": "t", "partition": partition, "replicas": [broker], "log_dirs": [dir]})
}

#[test]
fn starting_bytes_expire_evenly_over_the_retention_period() {
    let ran = finely(Case::new([1])).config("retention.ms", 100_000).partition(&[1], GB, MB).run(json!([]));
    assert_near(size_at(&ran, 50.0), 500.0 * MB + 50.0 * MB);
    assert_near(size_at(&ran, 500.0), 100.0 * MB);
}

#[test]
fn a_log_with_no_write_rate_keeps_its_size() {
    let ran = Case::new([1]).config("retention.ms", 100_000).partition(&[1], GB, 0.0).run(json!([]));
    assert_eq!(size_at(&ran, 500.0), GB);
}

#[test]
fn retention_bytes_caps_a_log() {
    let ran = finely(Case::new([1])).config("retention.bytes", 1_500_000_000).partition(&[1], GB, MB).run(json!([]));
    assert_near(size_at(&ran, 400.0), 1.4 * GB);
    assert_near(size_at(&ran, 4000.0), 1.5 * GB);
}

#[test]
fn a_compacted_log_holds_its_size_while_its_copy_chases_the_writes() {
    let case = Case::new(1..=2).config("cleanup.policy", "compact").partition(&[1], 900.0 * MB, 10.0 * MB);
    let ran = case.run(json!([{"at": 1000, "reassign": {"plan": plan(&[&[2]])}}]));
    assert_near(ran.end(), 1010.0);
    ran.says("retention_effect", &["compacted"]);
}

#[test]
fn only_the_local_part_of_a_tiered_topic_is_copied() {
    let tiered = json!({"config": {"remote.storage.enable": true, "local.retention.ms": 90_000}});
    let case = finely(Case::new(1..=2)).topic(tiered).partition(&[1], 900.0 * MB, 10.0 * MB);
    // Of the 10.9 GB written by then, 90 s' worth is local.
    let ran = case.run(json!([{"at": 1000, "reassign": {"plan": plan(&[&[2]])}}]));
    assert_near(ran.total("reassignment_bytes"), GB);
    ran.says("retention_effect", &["local part"]);
}

#[test]
fn a_follower_that_retention_overtook_copies_only_what_is_left() {
    let case = finely(Case::new(1..=2)).config("retention.ms", 90_000).partition(&[1, 2], 900.0 * MB, 10.0 * MB);
    let ran = case.run(json!([{"stop": {"broker": 2}}, {"at": 1000, "start": {"broker": 2}}]));
    assert_near(ran.end(), 1010.0);
}

#[test]
fn old_and_new_copies_take_space_together() {
    let case = Case::new(1..=2).partition(&[1], 3.0 * GB, 0.0).partition(&[2], 2.0 * GB, 0.0);
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[2], &[1]])}}]));
    assert_near(ran.broker(1, "peak_disk_bytes"), 5.0 * GB);
    assert_near(ran.broker(1, "disk_bytes"), 2.0 * GB);
    ran.says("disk_peak", &["5 GB"]);
}

#[test]
fn a_full_disk_takes_its_broker_down() {
    let case = Case::new(1..=2).kraft("3.9").broker(2, json!({"disk": "3 GB"}));
    let case = case.partition(&[1], 5.0 * GB, 0.0).partition(&[2, 1], GB, 0.0);
    let ran = case.run(json!([{"reassign": {"plan": plan(&[&[2]])}}]));
    // 2 GB are free, and arrive in 20 s. The halt is noticed 8 s later.
    assert_near(ran.last_change(1), 28.0);
    assert_eq!((ran.outcome(), ran.last(1).as_str()), ("stalled", "[2,1] L1 {1}"));
    ran.says("disk_full", &["At 20s", "broker 2", "halted"]);
}

#[test]
fn a_broker_that_halted_on_a_full_disk_can_be_elected_until_it_is_noticed() {
    let case = Case::new(1..=2).kraft("3.9").broker(2, json!({"disk": "1005 MB"})).partition(&[1, 2], GB, 0.0);
    let ran = case.partition(&[2], 0.0, MB).run(json!([{"crash": {"broker": 1}}]));
    assert_eq!([ran.show(0, 10.0), ran.last(0)], ["[1,2] L2 {2}", "[1,2] L- {2}"]);
}

#[test]
fn writes_alone_fill_a_disk_unless_retention_keeps_up() {
    let case = Case::new([1]).every_broker(json!({"disk": "2 GB"})).partition(&[1], GB, MB);
    let steps = json!([{"at": "1h", "verify": {}}]);
    case.run(steps.clone()).says("disk_full", &["At 16m 40s"]);
    let kept = case.config("retention.ms", 1_900_000);
    kept.run(steps.clone()).says("disk_full", &["At 16m 40s"]);
    let kept = finely(kept).run(steps);
    assert!(!kept.has("disk_full"));
    kept.says("disk_nearly_full", &["95%"]);
}

#[test]
fn a_new_replica_goes_to_the_directory_with_the_fewest_logs_however_full() {
    let on = |dir: &str, size: f64| json!({"replicas": [2], "size": size, "log_dirs": {"2": dir}});
    let case = with_two_dirs(Case::new(1..=2)).partition(&[1], 500.0 * MB, 0.0);
    let case = case.entry(on("/a", MB)).entry(on("/a", MB)).entry(on("/b", 9.0 * GB));
    let placed = |plan| case.run(json!([{"reassign": {"plan": plan}}])).partition_at(0, 10.0)["log_dirs"]["2"].clone();
    assert_eq!(placed(plan(&[&[2]])), "/b");
    assert_eq!(placed(json!({"version": 1, "partitions": [to_dir(0, 2, "/a")]})), "/a");
}

#[test]
fn a_move_between_directories_has_its_own_throttle_and_uses_no_network() {
    let case = with_two_dirs(Case::new([1])).partition(&[1], 900.0 * MB, MB);
    let plan = json!({"version": 1, "partitions": [to_dir(0, 1, "/b")]});
    let ran = case.run(json!([{"reassign": {"plan": plan, "throttle": 1000, "log_dir_throttle": "10 MB/s"}}]));
    let end = 900.0 * MB / (yields(10.0 * MB, FOLLOWER_PAUSE) - MB);
    assert_near(ran.end(), end);
    assert_near(ran.total("log_dir_bytes"), (900.0 + end) * MB);
    assert_eq!((ran.broker(1, "sent_bytes"), ran.total("reassignment_bytes")), (0.0, 0.0));
    assert_eq!([end - 1.0, end + 1.0].map(|time| ran.partition_at(0, time)["log_dirs"]["1"].clone()), ["/a", "/b"]);
    ran.says("move_speed", &["log directory throttle"]);
}

#[test]
fn a_replica_that_is_still_being_copied_changes_directory_with_what_it_has_so_far() {
    let case = with_two_dirs(Case::new(1..=2)).partition(&[1], 9.0 * GB, 0.0);
    let copy = json!({"reassign": {"plan": {"version": 1, "partitions": [to_dir(0, 2, "/a")]}, "throttle": "10 MB/s"}});
    let moved_at = |rate: f64| {
        let throttle = json!({"replica.alter.log.dirs.io.max.bytes.per.second": rate});
        let entry = json!({"topic": "t", "partition": 0, "path": "/b"});
        let ran = case.run(json!([
            copy, {"at": 1, "configure": {"broker": 2, "set": throttle}},
            {"at": 100, "move_log_dirs": {"broker": 2, "partitions": [entry]}},
        ]));
        assert_eq!(ran.partition_at(0, ran.end())["log_dirs"]["2"], "/b");
        assert_near(ran.total("reassignment_bytes"), 9.0 * GB);
        let is_moved = |&time: &f64| ran.partition_at(0, time)["log_dirs"]["2"] == "/b";
        ([105.0, 120.0, 800.0, 1500.0].into_iter().find(is_moved), (ran.total("log_dir_bytes") / GB).round())
    };
    assert_eq!(moved_at(100.0 * MB), (Some(120.0), 1.0));
    // One that is slower than the copy from the leader is level only after that has ended.
    assert_eq!(moved_at(8.0 * MB), (Some(1500.0), 9.0));
}

#[test]
fn a_failed_directory_loses_only_its_own_replicas_and_comes_back_empty() {
    let case = with_two_dirs(Case::new(1..=2)).partition(&[1, 2], GB, 0.0).partition(&[1, 2], 2.0 * GB, 0.0);
    let ran = case.run(json!([
        {"fail_log_dir": {"broker": 1, "path": "/b"}}, {"at": 50, "stop": {"broker": 1}}, {"at": 60, "start": {"broker": 1}},
    ]));
    assert_eq!([0, 1].map(|partition| ran.show(partition, 10.0)), ["[1,2] L1 {1,2}", "[1,2] L2 {2}"]);
    assert_near(ran.total("catch_up_bytes"), 2.0 * GB);
    assert_near(ran.end(), 80.0);
    ran.says("log_dir_failed", &["/b", "broker 1"]);
}

#[test]
fn a_kraft_broker_halts_when_its_metadata_directory_fails() {
    let case = with_two_dirs(Case::new(1..=2)).lists(&[&[1, 2], &[1, 2]]);
    let other_leader = |case: Case| case.run(json!([{"fail_log_dir": {"broker": 1, "path": "/a"}}])).last(1);
    assert_eq!(other_leader(case.clone().kraft("3.9")), "[1,2] L2 {2}");
    assert_eq!(other_leader(case.zookeeper("3.9")), "[1,2] L1 {1,2}");
}

#[test]
fn the_oldest_part_of_a_log_expires_at_its_own_pace() {
    let scenario = |percent: f64| {
        let oldest = json!({"percent": percent, "expire_in": 100});
        let partition = json!({"partition": 0, "replicas": [1], "size": 10_000, "write_rate": 1, "oldest": oldest});
        let topic = json!({"name": "t", "config": {"retention.ms": 1_000_000}, "partitions": [partition]});
        let config = json!({"segment.bytes": 1, "log.retention.check.interval.ms": 1000});
        json!({"cluster": {"config": config, "brokers": {"count": 1}, "topics": [topic]}, "steps": []})
    };
    let ran = crate::support::run(scenario(40.0));
    for (seconds, size) in [(50.0, 8050.0), (550.0, 3550.0), (2000.0, 1000.0)] {
        assert_near(ran.partition_at(0, seconds)["size"].as_f64().unwrap(), size);
    }
    assert_eq!(ran.partition_at(0, 0.0)["oldest"], json!({"percent": 40.0, "expire_in": 100.0}));
    let refusal = brokersim::Scenario::from_json(&scenario(140.0).to_string()).err().unwrap();
    assert!(refusal.remedy().contains("from 0 to 100"), "{refusal}");
}

#[test]
fn a_copy_that_has_just_begun_is_not_overtaken_by_rounding() {
    let topic = json!({"name": "t", "partition_count": 200, "replication_factor": 2, "size": "700 GB",
        "write_rate": "3.3 MB/s", "skew": 1, "config": {"retention.ms": 21_600_000, "segment.bytes": 1_000_000}});
    let step = json!({"decommission": {"brokers": [1], "throttle": "60 MB/s", "pace": {"per_broker": 3}}});
    let ran = crate::support::run(json!({"cluster": {"brokers": {"count": 3}, "topics": [topic]}, "steps": [step]}));
    assert!(ran.outcome() == "settled" && !ran.has("retention_effect"), "{:#}", ran.result["findings"]);
}

#[test]
fn a_quiet_log_keeps_its_records_until_its_segment_rolls_and_expires() {
    let (day, rate) = (86_400.0, 1000.0);
    let case = Case::new([1]).config("retention.ms", 86_400_000).partition(&[1], rate * day, rate);
    let peak = |case: Case| case.run(json!([{"at": "20d", "verify": {}}])).broker(1, "peak_disk_bytes") / rate / day;
    // By default a segment rolls after seven days, and is deleted at the check after its last record has expired.
    assert!((7.9..8.01).contains(&peak(case.clone())));
    assert!((1.03..1.05).contains(&peak(case.config("segment.ms", 3_600_000))));
}

#[test]
fn a_copy_carries_whole_segments_and_is_spared_one_that_is_deleted_under_it() {
    // The first segment has 50 s of records left, and goes at the check at 60 s.
    let case = Case::new(1..=2).config("retention.ms", 1_000_000).config("segment.bytes", 1_000_000_000);
    let case = case.config("log.retention.check.interval.ms", 60_000).broker(2, json!({"network": "11 MB/s"}));
    let case = case.partition(&[1], 1950.0 * MB, MB);
    let takes = |at: f64| case.run(json!([{"at": at, "reassign": {"plan": plan(&[&[2]])}}])).end() - at;
    assert_near(takes(0.0), 60.0 + 1010.0 / 10.0);
    assert_near(takes(61.0), 1011.0 / 10.0);
}

#[test]
fn each_directory_has_a_throughput_of_its_own() {
    let case = with_two_dirs(Case::new(1..=2)).broker(2, json!({"disk_throughput": "80 MB/s"}));
    let case = case.partition(&[1], 2.0 * GB, 0.0).partition(&[1], 2.0 * GB, 0.0);
    let copy = |case: &Case, second| {
        case.run(
            json!([{"reassign": {"plan": {"version": 1, "partitions": [to_dir(0, 2, "/a"), to_dir(1, 2, second)]}}}]),
        )
    };
    assert_near(copy(&case, "/b").end(), 50.0);
    assert_near(copy(&case, "/a").end(), 100.0);
    copy(&case, "/a").says("move_speed", &["broker 2's log directory throughput (/a) of 40 MB/s"]);
    let unequal = case.broker(2, json!({"log_dirs": [{"path": "/a", "disk_throughput": "64 MB/s"}, {"path": "/b"}]}));
    assert_near(copy(&unequal, "/a").end(), 62.5);
}

#[test]
fn one_full_directory_holds_back_only_its_own_producers() {
    let on = |dir: &str, write_rate: f64| json!({"replicas": [1], "write_rate": write_rate, "log_dirs": {"1": dir}});
    let case = with_two_dirs(Case::new([1])).every_broker(json!({"disk_throughput": "80 MB/s"}));
    let ran = case.entry(on("/a", 50.0 * MB)).entry(on("/b", 20.0 * MB)).run(json!([{"at": 10, "verify": {}}]));
    assert_near(ran.total("held_back_bytes"), 100.0 * MB);
    ran.says("producers_held_back", &["Producers of t-0 were", "(/a)"]);
}
