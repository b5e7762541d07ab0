//! `expect` and `--fail-on`.

use serde_json::json;

use crate::{Desk, sound_cluster, sound_move};

#[test]
fn an_error_that_was_not_asked_for_fails() {
    for (case, code) in [("gate-passes-full-disk", "disk_full"), ("gate-passes-refused-step", "step_refused")] {
        let desk = Desk::case(case);
        desk.run("run scenario.json")
            .says(1, &[&format!("no_harm: expected no error that was not asked for, found {code}")]);
        let asked = desk.edit("scenario.json", |file| file["expect"]["findings"] = json!([code]));
        asked.run("run scenario.json").says(0, &[]);
    }
}

#[test]
fn a_bound_above_zero_asks_for_what_it_bounds() {
    let desk = Desk::case("failover-reads-as-outage");
    let desk = desk.edit("outage.json", |file| file["expect"] = json!({"max_end_s": "5h"}));
    desk.run("run outage.json").says(1, &["found partitions_offline", "expected at most 5h, found 4h"]);
    let desk = desk.edit("outage.json", |file| file["expect"] = json!({"max_offline_partition_s": "5h"}));
    desk.run("run outage.json").says(0, &[]);
}

#[test]
fn fail_on_gates_with_no_expect() {
    let risky = Desk::case("ends-under-replicated-called-safe");
    risky.run("run scenario.json --fail-on error").says(0, &[]);
    risky.run("run scenario.json --fail-on warning").says(1, &["found under_replicated"]);
    Desk::case("failover-reads-as-outage").run("run outage.json --fail-on error").says(1, &[]);
    Desk::of(&sound_cluster(), sound_move()).run("run scenario.json --fail-on warning").says(0, &[]);
}

#[test]
fn a_failure_is_not_rounded_into_a_pass() {
    let desk = Desk::of(&sound_cluster(), json!([{"at": 36_001, "wait": "in_sync"}]));
    let desk = desk.edit("scenario.json", |file| file["expect"] = json!({"max_end_s": "10h"}));
    desk.run("run scenario.json").says(1, &["expected at most 36000 s, found 36001 s"]);
}
