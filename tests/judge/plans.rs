//! The review of another tool's plan, which must agree with a run of it.

use serde_json::{Value, json};

use crate::{Desk, plan, sound_cluster};

/// Asserts that the review and a run both find `code`, and give the same verdict.
#[track_caller]
fn agree(cluster: &Value, lists: &[&[u32]], verdict: &str, code: &str) {
    let steps = json!([{"rebalance": {"policy": "theirs.json", "throttle": "50 MB/s"}}]);
    let desk = Desk::of(cluster, steps).with("theirs.json", &plan("t", lists));
    let (verdict, code) = (format!("{verdict}: "), format!("[{code}]"));
    desk.run("plan cluster.json --policy theirs.json --fail-on warning").says(1, &[&verdict, &code]);
    desk.run("run scenario.json").says(0, &[&verdict, &code]);
}

#[test]
fn the_review_and_the_run_agree() {
    let with = |change: fn(&mut Value)| {
        let mut cluster = sound_cluster();
        change(&mut cluster);
        cluster
    };
    agree(&sound_cluster(), &[&[1, 4, 3]], "Risky", "rack_spread_reduced");
    agree(&sound_cluster(), &[&[1, 2]], "Risky", "at_min_isr");
    agree(&with(|cluster| cluster["kafka"] = json!("3.6")), &[&[1]], "Not safe", "under_min_isr");
    agree(&with(|cluster| cluster["brokers"][5]["disk"] = json!("80 GB")), &[&[1, 2, 6]], "Not safe", "disk_full");
    agree(&with(|cluster| cluster["brokers"][5]["disk"] = json!("95 GB")), &[&[1, 2, 6]], "Risky", "disk_nearly_full");
    agree(&with(|cluster| cluster["brokers"][5]["state"] = json!("down")), &[&[1, 2, 6]], "Not safe", "step_refused");
    agree(&with(|cluster| cluster["brokers"][2]["state"] = json!("down")), &[&[1, 2, 6]], "Risky", "under_replicated");
    let lagging = with(|cluster| {
        cluster["kafka"] = json!("3.6");
        cluster["topics"][0]["partitions"][0]["isr"] = json!([1, 2]);
        cluster["topics"][0]["partitions"][0]["lag"] = json!({"3": "1 GB"});
    });
    agree(&lagging, &[&[1, 3]], "Not safe", "writes_refused");
    let young = with(|cluster| {
        cluster["brokers"][5]["disk"] = json!("80 GB");
        cluster["topics"][0]["partitions"][0]["size"] = json!("1 GB");
    });
    agree(&young, &[&[1, 2, 6]], "Not safe", "disk_will_fill");
}

#[test]
fn a_sound_plan_passes_without_being_called_safe() {
    let desk = Desk::of(&sound_cluster(), json!([])).with("theirs.json", &plan("t", &[&[1, 2, 6]]));
    let ran = desk.run("plan cluster.json --policy theirs.json --fail-on warning");
    ran.says(0, &["The plan leaves no harm behind"]);
    assert!(!ran.text.contains("Safe"));
}

#[test]
fn lost_rack_spread_names_the_partition() {
    let ran = Desk::case("review-silent-on-rack-loss").run("plan cluster.json --policy theirs.json");
    ran.says(0, &["warning The moves put orders-0 on fewer racks"]);
}

#[test]
fn moves_between_directories_are_counted() {
    let ran = Desk::case("review-misses-directory-moves").run("plan cluster.json --policy plan.json");
    ran.says(0, &["It copies 1.06 TB between log directories"]);
    assert!(!ran.text.contains("copies 0 B"));
}
