//! Runs scenarios written as JSON values, and reads the results as users' scripts would.

use std::collections::BTreeMap;

use brokersim::Scenario;
use serde_json::Value;

pub struct Ran {
    pub scenario: Value,
    /// As from `run --json`.
    pub result: Value,
    /// As from `run --events`.
    pub events: Vec<Value>,
}

/// A partition as `kafka-topics --describe` shows it. All lists but `replicas` are sorted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub leader: Option<u64>,
    pub replicas: Vec<u64>,
    pub isr: Vec<u64>,
    pub adding: Vec<u64>,
    pub removing: Vec<u64>,
}

pub type States = BTreeMap<(String, u64), State>;

pub fn run(scenario: Value) -> Ran {
    let parsed = Scenario::from_json(&scenario.to_string()).unwrap_or_else(|error| panic!("{error}\n{scenario}"));
    let mut events = Vec::new();
    let result = parsed.run_with_events(|event| events.push(serde_json::to_value(event).unwrap()));
    Ran { scenario, result: serde_json::from_str(&result.to_json()).unwrap(), events }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn ids(list: &Value) -> Vec<u64> {
    items(list).iter().map(|id| id.as_u64().unwrap()).collect()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

impl State {
    /// Reads an event, or a partition of a cluster file.
    pub fn of(entry: &Value) -> Self {
        let sorted = |list: &Value| {
            let mut ids = ids(list);
            ids.sort_unstable();
            ids
        };
        Self {
            leader: entry.get("leader").unwrap_or(&entry["replicas"][0]).as_u64(),
            replicas: ids(&entry["replicas"]),
            isr: sorted(entry.get("isr").unwrap_or(&entry["replicas"])),
            adding: sorted(&entry["adding"]),
            removing: sorted(&entry["removing"]),
        }
    }
}

pub fn key(event: &Value) -> (String, u64) {
    (event["topic"].as_str().unwrap().to_owned(), event["partition"].as_u64().unwrap())
}

/// The partitions that the scenario's cluster lists, after those of `events` that precede `time`.
pub fn states_before(scenario: &Value, events: &[Value], time: f64) -> States {
    let mut states = States::new();
    for topic in items(&scenario["cluster"]["topics"]) {
        for partition in items(&topic["partitions"]) {
            let key = (topic["name"].as_str().unwrap().to_owned(), partition["partition"].as_u64().unwrap());
            states.insert(key, State::of(partition));
        }
    }
    let earlier = events.iter().filter(|event| number(&event["t"]) < time - 1e-6);
    states.extend(earlier.map(|event| (key(event), State::of(event))));
    states
}
