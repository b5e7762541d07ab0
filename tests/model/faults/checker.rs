//! What must hold of any run. It sees only what users see, and works every sum out afresh from
//! the events and from cluster files.

use std::collections::BTreeSet;

use brokersim::Cluster;
use serde_json::Value;

use crate::support::{Ran, State, States, ids, items, key, number, states_before};

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
pub(super) use require;

pub type Checked = Result<(), String>;

pub fn check(ran: &Ran, moment: f64) -> Checked {
    every_state_is_well_formed(ran)?;
    the_totals_follow_from_the_events(ran)?;
    bytes_balance_and_fit(ran)?;
    writes_are_accounted_for(ran)?;
    [moment.min(ran.end()), ran.end()].into_iter().try_for_each(|time| the_cluster_file_agrees(ran, time))
}

fn close(a: f64, b: f64, slack: f64) -> bool {
    (a - b).abs() <= slack + 1e-6 * a.abs()
}

fn has_step(ran: &Ran, kinds: &[&str]) -> bool {
    items(&ran.scenario["steps"]).iter().any(|step| kinds.iter().any(|&kind| step.get(kind).is_some()))
}

pub fn states_of(cluster: &Value) -> States {
    states_before(&serde_json::json!({"cluster": cluster}), &[], 0.0)
}

fn every_state_is_well_formed(ran: &Ran) -> Checked {
    let mut time = 0.0;
    for event in &ran.events {
        let State { leader, replicas, isr, adding, removing } = State::of(event);
        let within =
            |list: &[u64]| list.iter().all(|id| replicas.contains(id)) && list.windows(2).all(|w| w[0] != w[1]);
        require!((time..=ran.end()).contains(&number(&event["t"])), "out of order: {event}");
        require!(replicas.iter().collect::<BTreeSet<_>>().len() == replicas.len(), "a replica twice: {event}");
        require!(within(&isr) && within(&adding) && within(&removing), "not a replica: {event}");
        require!(removing.len() < replicas.len() && !adding.iter().any(|id| removing.contains(id)), "no move: {event}");
        require!(leader.is_none_or(|leader| isr.contains(&leader)), "the leader is out of sync: {event}");
        require!(ids(&event["elr"]).iter().all(|id| replicas.contains(id) && !isr.contains(id)), "bad ELR: {event}");
        time = number(&event["t"]);
    }
    Ok(())
}

/// Partitions that a step creates have no known start, so with those only lower bounds are checked.
fn the_totals_follow_from_the_events(ran: &Ran) -> Checked {
    let mut states = states_before(&ran.scenario, &[], 0.0);
    let counts_adding = ["2.3", "2.4"].contains(&ran.scenario["cluster"]["kafka"].as_str().unwrap());
    let (mut changes, mut leaderless, mut under_replicated, mut then) = (0.0, 0.0, 0.0, 0.0);
    for event in ran.events.iter().map(Some).chain([None]) {
        let now = event.map_or(ran.end(), |event| number(&event["t"]));
        for state in states.values() {
            let expected = state.replicas.len() - if counts_adding { 0 } else { state.adding.len() };
            under_replicated += f64::from(state.isr.len() < expected) * (now - then);
            leaderless += f64::from(state.leader.is_none()) * (now - then);
        }
        then = now;
        if let Some((event, after)) = event.map(|event| (event, State::of(event))) {
            let before = states.insert(key(event), after.clone());
            changes += f64::from(after.leader.is_some() && before.is_some_and(|before| before.leader != after.leader));
        }
    }
    let grows = has_step(ran, &["create_topic", "add_partitions"]);
    for (name, counted, exact) in [
        ("leader_changes", changes, !grows),
        ("under_replicated_partition_s", under_replicated, !grows),
        ("offline_partition_s", leaderless, !grows && !ran.has("crash_detection")),
    ] {
        let total = ran.total(name);
        require!(close(total, counted, 1e-3) || !exact && total > counted, "{name} is {total}, recounted {counted}");
    }
    require!(ran.total("under_min_isr_partition_s") >= ran.total("offline_partition_s"), "offline is under min ISR");
    Ok(())
}

pub fn bytes_balance_and_fit(ran: &Ran) -> Checked {
    let brokers = items(&ran.result["brokers"]);
    let sum = |field: &str| brokers.iter().map(|broker| number(&broker[field])).sum::<f64>();
    let replicated = ["reassignment_bytes", "catch_up_bytes", "steady_replication_bytes"].map(|name| ran.total(name));
    let replicated: f64 = replicated.iter().sum();
    require!(close(sum("sent_bytes"), replicated, 20.0), "sent {}, replicated {replicated}", sum("sent_bytes"));
    require!(close(sum("received_bytes"), replicated, 20.0), "received {}", sum("received_bytes"));
    require!(ran.total("cross_rack_bytes") <= replicated + 20.0, "more crossed racks than was sent");
    for broker in brokers {
        let most = number(&broker["network"]) * ran.end() + 1000.0;
        require!(number(&broker["sent_bytes"]).max(number(&broker["received_bytes"])) <= most, "too fast: {broker}");
        let peak = number(&broker["peak_disk_bytes"]);
        require!(number(&broker["disk_bytes"]) <= peak + 1.0, "over its peak: {broker}");
        // A directory may start overfull, while the other still has all its room.
        let dirs = items(&ran.scenario["cluster"]["broker_defaults"]["log_dirs"]).len().max(1) as f64;
        let excess = |space: f64| (number(&broker["disk_start_bytes"]) - space / dirs).max(0.0);
        let limit = broker["disk_capacity"].as_f64().map(|space| space + excess(space));
        require!(limit.is_none_or(|limit| peak <= limit * 1.01), "overfull: {broker}");
    }
    Ok(())
}

/// Where nothing is deleted or lost, the logs hold what was offered, less what was turned away.
/// Checked as the healing starts, since that shortens the retention.
fn writes_are_accounted_for(ran: &Ran) -> Checked {
    let topics = items(&ran.scenario["cluster"]["topics"]);
    let keeps_all = |topic: &Value| {
        let config = topic["config"].as_object().unwrap();
        config["retention.ms"] == -1 && config.keys().all(|key| key.starts_with("min") || key == "retention.ms")
    };
    let mut cut = ran.scenario.clone();
    let until = super::schedule::HEALING_S - 1;
    cut["until"] = until.into();
    cut["steps"].as_array_mut().unwrap().retain(|step| step["at"].as_u64().is_some_and(|at| at < until));
    let cut = crate::support::run(cut);
    let varies =
        has_step(&cut, &["burst", "create_topic", "configure"]) || ran.scenario["cluster"].get("load").is_some();
    if varies || !topics.iter().all(keeps_all) || cut.has("data_lost") || cut.has("writes_stalled") {
        return Ok(());
    }
    let sum = |topics: &[Value], field: &str| -> f64 {
        topics.iter().flat_map(|topic| items(&topic["partitions"])).map(|entry| number(&entry[field])).sum()
    };
    let turned_away = cut.total("unavailable_bytes") + cut.total("refused_bytes") + cut.total("held_back_bytes");
    let expected = sum(topics, "size") + sum(topics, "write_rate") * cut.end() - turned_away;
    let held = sum(items(&cut.cluster_at(cut.end())["topics"]), "size");
    require!(close(held, expected, 1000.0), "the logs hold {held}, and {expected} was written");
    Ok(())
}

fn the_cluster_file_agrees(ran: &Ran, time: f64) -> Checked {
    let cluster = ran.cluster_at(time);
    Cluster::from_json(&cluster.to_string()).map_err(|error| format!("at {time} s the file is invalid: {error}"))?;
    let states = states_of(&cluster);
    let shows_moves = cluster["kafka"] != "2.3";
    for (key, told) in states_before(&ran.scenario, &ran.events, time + 1.5e-6) {
        let mut state = states[&key].clone();
        if !shows_moves {
            (state.adding, state.removing) = (Vec::new(), Vec::new());
        }
        require!(state == told, "at {time} s {key:?} is {state:?}, but the events say {told:?}");
    }
    for broker in items(&ran.result["brokers"]).iter().filter(|_| time == ran.end()) {
        let id = broker["id"].as_u64().unwrap();
        let leaders = states.values().filter(|state| state.leader == Some(id)).count();
        let replicas = states.values().filter(|state| state.replicas.contains(&id)).count();
        require!(broker["leaders"] == leaders && broker["replicas"] == replicas, "miscounted: {broker}");
    }
    Ok(())
}
