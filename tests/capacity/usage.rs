//! Use and headroom: now, at peak and after a loss.

use serde_json::{Value, json};

use crate::{GB, MB, assert_near, entry, plan, text, three_brokers};

fn condition<'a>(plan: &'a Value, name: &str) -> &'a Value {
    entry(&plan["conditions"], "condition", name)
}

/// Each broker's use of a resource, in MB/s.
fn rates(plan: &Value, name: &str, resource: &str) -> Vec<f64> {
    let brokers = condition(plan, name)["brokers"].as_array().unwrap();
    brokers.iter().map(|broker| broker[resource]["used"].as_f64().unwrap() / MB).collect()
}

#[test]
fn every_replica_takes_the_writes_and_the_leader_serves_followers_and_consumers() {
    let plan = plan(&three_brokers(), "--max-replicas 8");
    assert_eq!(rates(&plan, "now", "network_in"), [14.0; 3]);
    assert_eq!(rates(&plan, "now", "disk_throughput"), [14.0; 3]);
    // Two followers and two groups.
    assert_eq!(rates(&plan, "now", "network_out"), [40.0, 16.0, 0.0]);
    let fullest = &condition(&plan, "now")["fullest"];
    assert_eq!(fullest["network_out"]["broker"], 1);
    assert_near(&fullest["network_out"]["headroom"], 60.0 * MB);
    assert_near(&fullest["network_out"]["even_load"], 14.0 * MB * 4.0 / 3.0);
    assert_near(&fullest["disk_space"]["headroom"], 860.0 * GB);
    assert_near(&fullest["replicas"]["share"], 0.25);
    assert_eq!(plan["answer"], "meets_targets");
}

#[test]
fn a_lost_leaders_traffic_goes_to_the_next_replica() {
    let plan = plan(&three_brokers(), "");
    // With one follower fewer a leader sends 3 times its writes. Without broker 1, broker 2 leads both.
    assert_eq!(rates(&plan, "broker_lost", "network_out"), [30.0, 42.0, 12.0]);
    assert_eq!(rates(&plan, "broker_lost", "network_in"), [14.0; 3]);
    assert_eq!(condition(&plan, "broker_lost")["fullest"]["network_out"]["worst_loss"], "broker 1");
    assert_eq!(condition(&plan, "rack_lost")["fullest"]["network_out"]["worst_loss"], "rack a");
    assert_eq!(plan["losses"]["brokers"], json!([]));
}

#[test]
fn peak_is_the_curves_maximum_or_the_flag_and_else_is_not_shown() {
    let mut cluster = three_brokers();
    assert!(condition(&plan(&cluster, ""), "peak").is_null());
    assert!(!text(&cluster, "").contains("at peak"));

    cluster["load"] = json!({"daily": {"peak": 1.5, "peak_at": "14:00"}});
    assert_eq!(rates(&plan(&cluster, ""), "peak", "network_out"), [60.0, 24.0, 0.0]);

    // 40 MB/s becomes 96 at peak, and the 42 after a loss becomes 100.8.
    let plan = plan(&cluster, "--peak-factor 2.4");
    assert_eq!(condition(&plan, "peak")["fullest"]["network_out"]["status"], "over_target");
    assert_eq!(condition(&plan, "broker_lost")["fullest"]["network_out"]["status"], "over_capacity");
    assert_eq!(plan["answer"], "does_not_survive");
}

#[test]
fn each_loss_names_the_partitions_that_it_harms() {
    let cluster = json!({
        "brokers": [{"id": 1, "rack": "a"}, {"id": 2, "rack": "a"}, {"id": 3, "rack": "b"}, {"id": 4, "rack": "c"}],
        "topics": [
            {"name": "single", "partitions": [{"partition": 0, "replicas": [4]}]},
            {"name": "t", "config": {"min.insync.replicas": 2}, "partitions": [
                {"partition": 0, "replicas": [1, 2, 3]},
                {"partition": 1, "replicas": [1, 3, 4], "isr": [1, 3], "size": GB, "lag": {"4": GB}},
                {"partition": 2, "replicas": [2, 3, 4], "isr": [2], "size": GB, "lag": {"3": GB, "4": GB}},
            ]},
        ],
    });
    let harm = |lost: &str, offline: &[&str], under: &[&str]| json!({"lost": lost, "offline": offline, "under_min_isr": under});
    let expected = json!({
        "already": harm("nothing", &[], &["t-2"]),
        "brokers": [
            harm("broker 2", &["t-2"], &[]),
            harm("broker 4", &["single-0"], &[]),
            harm("broker 1", &[], &["t-1"]),
            harm("broker 3", &[], &["t-1"]),
        ],
        "racks": [harm("rack a", &["t-2"], &["t-0", "t-1"]), harm("rack c", &["single-0"], &[]), harm("rack b", &[], &["t-1"])],
    });
    assert_eq!(plan(&cluster, "")["losses"], expected);
}

#[test]
fn a_broker_that_is_down_carries_nothing_and_its_partitions_have_failed_over() {
    let mut cluster = three_brokers();
    cluster["brokers"] = json!([{"id": 1, "state": "down"}, {"id": 2}, {"id": 3}]);
    cluster["topics"][0]["partitions"][0]["leader"] = json!(1);
    let plan = plan(&cluster, "");
    assert_eq!(rates(&plan, "now", "network_out"), [0.0, 42.0, 0.0]);
    assert_eq!(plan["losses"]["brokers"][0]["under_min_isr"], json!(["t-0", "t-1"]));
    assert!(plan["durations"]["rolling_restart"]["duration_s"].is_number());
}

#[test]
fn what_is_not_stated_is_unknown_and_never_ok() {
    let mut no_capacities = three_brokers();
    no_capacities["broker_defaults"] = json!({});
    let mut no_load = three_brokers();
    no_load["topics"] = json!([{"name": "t", "partition_count": 3, "replication_factor": 3}]);
    for cluster in [no_capacities, no_load] {
        let json = text(&cluster, "--json");
        assert!(json.contains(r#""status": "unknown""#) && !json.contains(r#""status": "ok""#));
        let plan = plan(&cluster, "");
        assert_eq!((&plan["answer"], &plan["sizing"]), (&json!("unknown"), &json!([])));
        let shown = text(&cluster, "");
        assert!(shown.starts_with("Cannot tell.") && !shown.contains(" ok"), "{shown}");
        assert!(shown.contains("CPU, memory, request rate and latency are not modelled"));
    }
}

#[test]
fn the_figures_after_a_loss_are_those_of_a_simulated_stop() {
    let cluster = json!({
        "brokers": {"count": 7, "racks": 3},
        "topics": [{"name": "t", "partition_count": 40, "replication_factor": 3, "write_rate": 70.0 * MB, "skew": 1, "consumer_groups": 5}],
    });
    let plan = plan(&cluster, "");
    let fullest = &condition(&plan, "broker_lost")["fullest"]["network_out"];
    let lost: u32 = fullest["worst_loss"].as_str().unwrap().trim_start_matches("broker ").parse().unwrap();
    let scenario = json!({"cluster": cluster, "steps": [{"stop": {"broker": lost}}]});
    let result = brokersim::Scenario::from_json(&scenario.to_string()).unwrap().run();
    let heir = result.brokers.iter().find(|broker| fullest["broker"] == broker.id).unwrap();
    assert_near(&fullest["used"], heir.peak_network_out.0);
}
