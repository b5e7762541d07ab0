//! Flags and clusters that are wrong, odd or extreme.

use serde_json::{Value, json};

use crate::{plan, run, text, three_brokers};

#[track_caller]
fn assert_refused(cluster: &Value, flags: &str, words: &str) {
    let output = run(cluster, flags);
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && output.stdout.is_empty() && said.contains(words), "{flags}: {said}");
}

#[test]
fn bad_flags_are_refused_with_the_cause() {
    let cases = [
        ("--peak-factor NaN", "not a number from 1"),
        ("--utilisation 0.8", "give a percentage"),
        ("--growth 5%", "does not say in what time"),
        ("--growth 0.05/30d", "not a percentage"),
        ("--growth 5%/1m", "at least 1d"),
        ("--growth 5%/m", "minutes or months"),
        ("--horizon 12m", "minutes or months"),
        ("--horizon 12", "seconds, days or months"),
        ("--disk 0", "too small"),
        ("--network 10Gb", "could mean bytes"),
        ("--price $5", "bare amount"),
        ("--broker-type disk=1TB", "starts with its name"),
        ("--broker-type a,dsk=1TB", "did you mean `disk`"),
        ("--broker-type a,price=1", "states no capacity"),
        ("--broker-type a,disk=1TB,disk=2TB", "given twice"),
        ("--broker-type a,disk=1TB --broker-type a,disk=2TB", "already a broker type"),
        ("--retention 1d", "cannot be used with"),
    ];
    for (flags, words) in cases {
        assert_refused(&three_brokers(), flags, words);
    }
    assert_refused(&json!({"brokers": {"count": 3}}), "--survive rack", "no broker has a rack");
    assert_refused(&json!({"cluster": three_brokers(), "steps": []}), "", "this is a scenario");
    assert_refused(&Value::Null, "--write-rate 1MB/s --retention 3m", "minutes or months");
    assert_refused(&Value::Null, "--write-rate 1MB/s --min-isr 4", "cannot give a min ISR");
    assert_refused(&Value::Null, "--write-rate 1GB/s --disk 1GB", "over 5,000 brokers");
}

#[test]
fn flags_with_nothing_to_act_on_are_reported() {
    let output = run(&json!({"brokers": {"count": 3}}), "--throttle 1MB/s --cross-rack-price 1");
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("--throttle is ignored") && said.contains("--cross-rack-price"), "{said}");
}

#[test]
fn odd_clusters_get_an_answer() {
    let topic = json!([{"name": "t", "write_rate": 1, "partitions": [{"partition": 0, "replicas": [1]}]}]);
    let cases = [
        (json!({"brokers": {"count": 1}}), "unknown"),
        (json!({"brokers": [{"id": 1, "rack": "a"}], "topics": topic}), "does_not_survive"),
        (json!({"brokers": [{"id": 1, "state": "down"}], "topics": topic}), "does_not_survive"),
        (json!({"brokers": [{"id": 1, "disk": 1}, {"id": 4_294_967_295_u32}], "topics": topic}), "over_capacity"),
    ];
    for (cluster, answer) in cases {
        assert_eq!(plan(&cluster, "")["answer"], answer, "{cluster}");
        let shown = text(&cluster, "--growth 1000%/1d --horizon 100y --broker-type other,disk=1TB");
        assert!(!shown.contains("NaN") && !shown.contains("inf "), "{shown}");
    }
}
