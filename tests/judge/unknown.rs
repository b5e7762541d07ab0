//! An answer that depends on what the cluster file does not know.

use serde_json::{Value, json};

use crate::{Desk, judged, sound_cluster, sound_move};

/// The sound cluster, with `fact` unknown wherever it applies.
fn without(fact: &str) -> Value {
    let mut cluster = sound_cluster();
    let forget = |entry: &mut Value| entry.as_object_mut().unwrap().remove(fact);
    cluster["brokers"].as_array_mut().unwrap().iter_mut().for_each(|broker| _ = forget(broker));
    cluster["topics"][0]["partitions"].as_array_mut().unwrap().iter_mut().for_each(|partition| _ = forget(partition));
    forget(&mut cluster["topics"][0]);
    forget(&mut cluster["broker_defaults"]);
    let holder = if ["rack", "log_dirs", "disk"].contains(&fact) { "/broker_defaults" } else { "/topics/0" };
    cluster.pointer_mut(holder).unwrap()["unknown"] = json!([fact]);
    cluster
}

#[test]
fn a_move_cannot_be_judged_without_any_of_the_facts() {
    for (fact, remedy) in [
        ("rack", "kafka-broker-api-versions"),
        ("log_dirs", "kafka-log-dirs"),
        ("disk", "--disk"),
        ("size", "kafka-log-dirs"),
        ("write_rate", "write rates"),
        ("consumer_groups", "--consumer-groups"),
    ] {
        let desk = Desk::of(&without(fact), sound_move());
        assert_eq!(judged(&desk.result()), "cannot_tell: warning missing_input", "{fact}");
        desk.run("run scenario.json --out report").says(0, &["Cannot tell: ", remedy]);
        assert!(!desk.read("report/report.html").contains("Safe, as"), "{fact}");
        let throttle = desk.json("throttle scenario.json");
        assert_eq!(
            (&throttle["safety"], &throttle["unthrottled_safe"]),
            (&json!("cannot_tell"), &json!(false)),
            "{fact}"
        );
    }
}

#[test]
fn a_restart_needs_the_write_rates_but_no_rack_or_size() {
    let roll = || json!([{"rolling_restart": {"downtime": "1m"}}]);
    for (fact, safety) in [("rack", "safe"), ("size", "safe"), ("disk", "safe"), ("write_rate", "cannot_tell")] {
        assert_eq!(Desk::of(&without(fact), roll()).result()["safety"], safety, "{fact}");
    }
    assert_eq!(
        Desk::of(&without("rack"), json!([{"wait": "in_sync"}])).json("risk scenario.json --moments 1")["safety"],
        "cannot_tell"
    );
}

#[test]
fn one_unknown_size_counts_only_on_a_broker_that_takes_part() {
    for (broker, safety) in [(6, "cannot_tell"), (5, "safe")] {
        let mut cluster = sound_cluster();
        let partitions = [json!({"partition": 0, "replicas": [broker], "write_rate": 0})];
        cluster["topics"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "u", "unknown": ["size"], "partitions": partitions}));
        assert_eq!(Desk::of(&cluster, sound_move()).result()["safety"], safety);
    }
}

#[test]
fn a_file_that_leaves_racks_and_consumers_out_has_none() {
    for fact in ["rack", "consumer_groups"] {
        let mut cluster = without(fact);
        for holder in ["/broker_defaults", "/topics/0"] {
            cluster.pointer_mut(holder).unwrap().as_object_mut().unwrap().remove("unknown");
        }
        assert_eq!(Desk::of(&cluster, sound_move()).result()["safety"], "safe");
    }
}

#[test]
fn a_verdict_names_all_that_is_lacking_in_one_clause() {
    let mut cluster = sound_cluster();
    cluster["topics"][0]["partitions"][0]["unknown"] = json!(["size", "write_rate"]);
    Desk::of(&cluster, sound_move())
        .run("run scenario.json")
        .says(0, &["Cannot tell: the cluster file lacks log sizes and write rates. Finished"]);
}
