//! Every layout in `tests/data/forms`. The plans among them are tested beside their reader.

use serde_json::{Value, json};

use super::*;

/// The name, text and right reading of each form of this kind.
fn forms(kind: &str) -> Vec<(String, String, Value)> {
    let paths = fs::read_dir(data("forms")).unwrap().map(|entry| entry.unwrap().path());
    let form = |path: PathBuf| {
        let reading: Value = serde_json::from_slice(&fs::read(path.with_extension("expect.json")).ok()?).unwrap();
        let name = path.file_stem()?.to_str()?.to_owned();
        (reading["kind"] == kind).then(|| (name, fs::read_to_string(&path).unwrap(), reading))
    };
    let forms: Vec<_> = paths.filter_map(form).collect();
    assert!(!forms.is_empty());
    forms
}

#[test]
fn every_listing_gives_its_partitions() {
    for (name, text, reading) in [forms("describe"), forms("kcat")].concat() {
        println!("{name}");
        let run = import(&[&text]);
        let count: usize = items(&run.cluster()["topics"]).iter().map(|topic| items(&topic["partitions"]).len()).sum();
        assert_eq!(count, items(&reading["partitions"]).len());
        for row in items(&reading["partitions"]) {
            let found = run.partition(row["topic"].as_str().unwrap(), row["partition"].as_u64().unwrap());
            assert_eq!(found["leader"], row["leader"]);
            for list in ["replicas", "isr", "adding", "removing"] {
                assert_eq!(items(&found[list]), items(&row[list]), "{list}");
            }
        }
    }
}

#[test]
fn every_report_of_log_directories_gives_its_sizes() {
    for (name, text, reading) in forms("log-dirs") {
        println!("{name}");
        let other = "Topic: other Partition: 0 Leader: 99 Replicas: 99 Isr: 99\n";
        assert!(items(&import(&[&text, other]).cluster()["brokers"]).len() > 1);
        for log in items(&reading["replicas"]).iter().filter(|log| log["future"] == false) {
            let (topic, number, id) = (log["topic"].as_str().unwrap(), &log["partition"], &log["broker"]);
            let listing = format!("Topic: {topic} Partition: {number} Leader: {id} Replicas: {id} Isr: {id}\n");
            assert_eq!(import(&[&text, &listing]).partition(topic, number.as_u64().unwrap())["size"], log["size"]);
        }
    }
}

#[test]
fn every_refusal_names_its_cause_and_line() {
    for (name, text, _) in forms("refuse") {
        let cause = match name.trim_start_matches("refuse-") {
            "headers-only" => "topic headers only",
            "kcat-brokers-only" => "brokers but no topics",
            "kcat-vs-describe" => "disagree on the ISR of tides-0",
            "list-only" => "--list gives no leader or ISR",
            "log-dirs-fragment" => "JSON is cut off",
            "no-topic-name" => "no topic name",
            "tool-error" => "an error from the tool",
            "trailing-comma" => "invalid JSON",
            _ => "looks like a plan",
        };
        import(&[&text]).refused(cause).says("0.txt:");
    }
}

#[test]
fn partial_listings_are_read_with_a_warning() {
    import(&[&text("forms/fewer-rows-than-count.txt")]).says("partial").says("`crew-roster` (2 of 24)");
    import(&[&text("forms/under-replicated-only.txt")]).says("partial").says("filtered");
    import(&[&text("forms/kubectl-jvm-warning.txt")]).says("chosen topics only");
    assert!(!import(&[&text("forms/repeated-identical-rows.txt")]).stderr.contains("partial"));
}

#[test]
fn a_header_keeps_its_settings_whole() {
    let config = &import(&[&text("forms/confluent-offline.txt")]).cluster()["topics"][0]["config"];
    let constraints = r#"{"version":1,"replicas":[{"count":2,"constraints":{"rack":"north"}}],"observers":[]}"#;
    assert_eq!(*config, json!({"min.insync.replicas": 1, "confluent.placement.constraints": constraints}));
}

#[test]
fn an_old_layout_asks_for_the_release() {
    let old = text("forms/old-tabs.txt");
    import(&[&old]).says("suggests Kafka 2.3 or older");
    import(&[&text("forms/elr-na-log4j-warn.txt")]).says("--controller zookeeper");
    assert!(!import_with(&[old], &["--kafka", "2.3"]).stderr.contains("suggests"));
    assert!(!import(&[&text("forms/elr-empty.txt")]).stderr.contains("suggests"));
}
