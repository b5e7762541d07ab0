//! Builds small scenarios whose answers can be worked out by hand.

use serde_json::{Value, json};

use crate::support::{Ran, run};

pub const MB: f64 = 1e6;
pub const GB: f64 = 1e9;

/// One topic, `t`, kept for ever, on brokers with 100 MB/s networks and no automatic rebalance.
#[derive(Clone)]
pub struct Case(Value);

fn merge(into: &mut Value, from: Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            from.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (into, from) => *into = from,
    }
}

/// A plan that gives these replica lists to partitions 0, 1 and so on.
pub fn plan(lists: &[&[u64]]) -> Value {
    let entry = |(partition, replicas)| json!({"topic": "t", "partition": partition, "replicas": replicas});
    json!({"version": 1, "partitions": lists.iter().enumerate().map(entry).collect::<Vec<_>>()})
}

/// What is left of a 1 MiB response without the cut batch at its end, which is on average half of 16 KiB.
pub const USEFUL: f64 = 1.0 - 8.0 / 1024.0;

/// The mean rate that `quota` yields for one partition under default settings: half a 1 MiB
/// response extra in each 11.5 s window, which a `pause` stretches.
pub fn yields(quota: f64, pause: f64) -> f64 {
    USEFUL * (quota + 1_048_576.0 / 2.0 / 11.5) / (1.0 + pause / 11.5)
}

pub const FOLLOWER_PAUSE: f64 = 1.0;

/// A request waits for 0.25 s on average, or until the next batch is written.
pub fn leader_pause(write_rate: f64) -> f64 {
    1.0 / (1.0 / 0.25 + write_rate / 16_384.0)
}

impl Case {
    pub fn new(brokers: impl IntoIterator<Item = u64>) -> Self {
        Self(json!({"cluster": {
            "config": {"auto.leader.rebalance.enable": false, "retention.ms": -1},
            "broker_defaults": {"network": 100.0 * MB},
            "brokers": brokers.into_iter().map(|id| json!({"id": id})).collect::<Vec<_>>(),
            "topics": [{"name": "t", "partitions": []}],
        }}))
    }

    pub fn scenario(mut self, fields: Value) -> Self {
        merge(&mut self.0, fields);
        self
    }

    pub fn kraft(self, kafka: &str) -> Self {
        self.scenario(json!({"cluster": {"kafka": kafka, "controller": "kraft"}}))
    }

    pub fn zookeeper(self, kafka: &str) -> Self {
        self.scenario(json!({"cluster": {"kafka": kafka, "controller": "zookeeper"}}))
    }

    pub fn config(self, key: &str, value: impl Into<Value>) -> Self {
        self.scenario(json!({"cluster": {"config": {key: value.into()}}}))
    }

    pub fn min_isr(self, replicas: u64) -> Self {
        self.config("min.insync.replicas", replicas)
    }

    pub fn auto_rebalance(self) -> Self {
        self.config("auto.leader.rebalance.enable", true)
    }

    pub fn every_broker(self, fields: Value) -> Self {
        self.scenario(json!({"cluster": {"broker_defaults": fields}}))
    }

    pub fn broker(mut self, id: u64, fields: Value) -> Self {
        let brokers = self.0["cluster"]["brokers"].as_array_mut().unwrap();
        merge(brokers.iter_mut().find(|broker| broker["id"] == id).unwrap(), fields);
        self
    }

    pub fn down(self, id: u64) -> Self {
        self.broker(id, json!({"state": "down"}))
    }

    pub fn topic(mut self, fields: Value) -> Self {
        merge(&mut self.0["cluster"]["topics"][0], fields);
        self
    }

    pub fn another_topic(mut self, topic: Value) -> Self {
        self.0["cluster"]["topics"].as_array_mut().unwrap().push(topic);
        self
    }

    /// Adds the next partition.
    pub fn entry(mut self, mut fields: Value) -> Self {
        let partitions = self.0["cluster"]["topics"][0]["partitions"].as_array_mut().unwrap();
        fields["partition"] = partitions.len().into();
        partitions.push(fields);
        self
    }

    pub fn partition(self, replicas: &[u64], size: f64, write_rate: f64) -> Self {
        self.entry(json!({"replicas": replicas, "size": size, "write_rate": write_rate}))
    }

    /// Adds empty partitions.
    pub fn lists(self, lists: &[&[u64]]) -> Self {
        lists.iter().fold(self, |case, replicas| case.partition(replicas, 0.0, 0.0))
    }

    pub fn run(&self, steps: Value) -> Ran {
        run(self.clone().scenario(json!({"steps": steps})).0)
    }
}
