//! What is in a report.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::scratch::{HOSTILE, Scratch, cluster, eventful, hostile};

fn rows(scratch: &Scratch, file: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(scratch.path(&format!("out/{file}"))).unwrap().deserialize().map(Result::unwrap).collect()
}

fn column(scratch: &Scratch, file: &str, name: &str) -> Vec<f64> {
    rows(scratch, file).iter().map(|row| row[name].parse().unwrap()).collect()
}

#[test]
fn the_page_answers_first_and_has_every_chart() {
    let page = Scratch::report(&eventful(6, 4), "run").read("out/report.html");
    let in_order = [
        "Risky",
        "Limited by",
        "Why, and what to change",
        "What set the speed",
        "Bytes left to move",
        "Replication traffic",
        "Copying against the throttle",
        "The busiest broker against its capacity",
        "Partitions at risk",
        "Leaders per broker",
        "Leader skew",
        "Disk space used",
        "Reassignment and catch-up",
        "Balance before and after",
        "Assumed",
        "brokersim run input.json",
    ];
    in_order.iter().fold(page.as_str(), |rest, text| rest.split_once(text).unwrap_or_else(|| panic!("no {text}")).1);
    assert!(!page.contains("<script") && !page.contains("http:") && !page.contains("https:") && !page.contains("url("));
}

#[test]
fn the_series_add_up_to_the_results_totals() {
    let scratch = Scratch::report(&eventful(6, 4), "run");
    let result: Value = serde_json::from_str(&scratch.read("out/result.json")).unwrap();
    let times = column(&scratch, "timeline.csv", "time_s");
    for kind in ["reassignment", "catch_up"] {
        let total = result["totals"][format!("{kind}_bytes")].as_f64().unwrap();
        let rates = column(&scratch, "timeline.csv", &format!("{kind}_rate"));
        let over_time: f64 = times.windows(2).zip(rates).map(|(pair, rate)| (pair[1] - pair[0]) * rate).sum();
        let over_pairs: f64 = column(&scratch, "transfers.csv", &format!("{kind}_bytes")).iter().sum();
        // No rate shows the head start, of up to one window of each leader's throttle.
        let head_start = if kind == "reassignment" { 6.0 * 30e6 * 11.5 } else { 0.0 };
        let possible = 0.999 * total - head_start..1.001 * total;
        assert!(total > 50.0 * head_start && possible.contains(&over_time), "{kind}: {over_time} and {total}");
        assert!((over_pairs / total - 1.0).abs() < 1e-6, "{kind}: {over_pairs} and {total}");
    }
    let throttles = column(&scratch, "timeline.csv", "fastest_broker_throttle");
    assert_eq!(throttles.into_iter().reduce(f64::max), Some(30e6));
}

#[test]
fn seconds_offline_in_a_run_of_days_still_show() {
    let mut cluster = cluster(3, 4);
    cluster["load"] = json!({"daily": {"peak": 1.5, "peak_at": "12:00"}});
    let steps =
        json!([{"at": "2d", "crash": {"broker": 1}}, {"start": {"broker": 1}}, {"at": "5d", "wait": "in_sync"}]);
    let scratch = Scratch::report(&json!({"cluster": cluster, "steps": steps}), "run");
    assert_eq!(column(&scratch, "timeline.csv", "offline_partitions").into_iter().reduce(f64::max), Some(4.0));
    assert!(scratch.read("out/report.html").contains("offline: 0 to 4"));
}

#[test]
fn many_brokers_are_drawn_as_bands_and_the_worst_few() {
    let page = Scratch::report(&eventful(1000, 1), "run").read("out/report.html");
    assert!(page.len() < 1_500_000, "{}", page.len());
    assert!(page.contains("all 1,000 brokers") && page.contains("broker 1000 (falls most)"));
    assert!(page.matches("<polyline").count() < 400);
}

#[test]
fn a_run_in_which_nothing_happens_has_no_charts() {
    let page =
        Scratch::report(&json!({"cluster": {"brokers": {"count": 1}}, "steps": []}), "run").read("out/report.html");
    assert!(page.contains("Finished after 0s") && !page.contains("<figure"));
}

#[test]
fn what_users_write_stays_text() {
    let scenario = hostile();
    for (input, command) in [(&scenario, "run"), (&scenario["cluster"], "capacity")] {
        let scratch = Scratch::report(input, command);
        let (page, summary) = (scratch.read("out/report.html"), scratch.read("out/summary.md"));
        assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<img"));
        assert!(summary.contains(r"\[a\](http\://b)\| \#") && !summary.contains('<'), "{summary}");
        assert_eq!(rows(&scratch, "brokers.csv")[0]["rack"], format!("'{HOSTILE}"));
    }
}
