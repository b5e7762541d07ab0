//! Draws a cluster and a schedule of faults from a seed. The seed also decides which features are
//! in use, so that no feature hides the faults of another.

use serde_json::{Value, json};

use crate::dice::Dice;

const MB: u64 = 1_000_000;

/// Faults start by this time, and healing starts well after it.
const LAST_FAULT_S: u64 = 600;
pub const HEALING_S: u64 = 4000;

struct World {
    dice: Dice,
    brokers: u64,
    /// The number of partitions in each topic.
    topics: Vec<u64>,
    /// What sizes and write rates are divided by, so that a broker holds as much in a large cluster.
    shrink: u64,
    has_dirs: bool,
    has_racks: bool,
    /// How many steps have added something, and the brokers among those things.
    added: u64,
    new_brokers: Vec<u64>,
}

/// A scenario that breaks things, then repairs them all and waits for the ISR.
pub fn scenario(seed: u64) -> Value {
    scaled(seed, 1, 1)
}

/// One with enough fetchers and partitions for the shortcuts of large runs.
pub fn large_scenario(seed: u64) -> Value {
    scaled(seed, 4, 150)
}

fn scaled(seed: u64, brokers: u64, partitions: u64) -> Value {
    let mut dice = Dice::new(seed);
    let topics = (0..dice.between(1, 3)).map(|_| dice.between(1, 6) * partitions).collect();
    let shrink = partitions / brokers;
    let (brokers, has_dirs, has_racks) = (dice.between(2, 6) * brokers, dice.one_in(3), dice.one_in(2));
    let mut world = World { dice, brokers, topics, shrink, has_dirs, has_racks, added: 0, new_brokers: Vec::new() };
    let mut cluster = world.cluster();
    add_clients_and_segments(&mut cluster, &mut Dice::new(!seed));
    let kinds: Vec<u64> = (0..20).filter(|_| world.dice.one_in(2)).chain([0]).collect();
    let mut times: Vec<u64> = (0..world.dice.between(1, 14)).map(|_| world.dice.between(0, LAST_FAULT_S)).collect();
    // Coarse times make steps coincide.
    let grain = world.dice.pick(&[1, 1, 2, 60]);
    times.sort_unstable();
    let mut steps = Vec::new();
    for time in times {
        let kind = world.dice.pick(&kinds);
        let mut step = world.fault(kind);
        step["at"] = (time / grain * grain).into();
        steps.push(step);
    }
    steps.extend(world.healing());
    json!({"seed": seed, "cluster": cluster, "steps": steps})
}

fn add_clients_and_segments(cluster: &mut Value, dice: &mut Dice) {
    cluster["config"]["log.retention.check.interval.ms"] = dice.pick(&[5000, 30_000]).into();
    cluster["config"]["segment.bytes"] = dice.pick(&[MB, 50 * MB]).into();
    if dice.one_in(3) {
        cluster["config"]["replica.selector.class"] = "org.apache.kafka.common.replica.RackAwareReplicaSelector".into();
    }
    if dice.one_in(2) {
        cluster["broker_defaults"]["page_cache"] = dice.pick(&[0, 20 * MB]).into();
    }
    let groups = dice.pick(&[1, 1, 6]);
    for topic in cluster["topics"].as_array_mut().unwrap() {
        topic["consumer_groups"] = (groups * topic["consumer_groups"].as_u64().unwrap()).into();
    }
}

impl World {
    fn maybe(&mut self, into: &mut Value, one_in: u64, key: &str, options: &[Value]) {
        if self.dice.one_in(one_in) {
            into[key] = self.dice.pick(options);
        }
    }

    fn cluster(&mut self) -> Value {
        let zookeeper = ["2.3", "2.4", "2.8", "3.9"].map(|kafka| (kafka, "zookeeper"));
        let kraft = ["3.3", "3.7", "3.9", "4.0", "4.1", "4.3"].map(|kafka| (kafka, "kraft"));
        let (kafka, controller) = self.dice.pick(&[zookeeper.as_slice(), &kraft].concat());
        let mut config = json!({"auto.leader.rebalance.enable": self.dice.one_in(2)});
        self.maybe(&mut config, 3, "num.replica.fetchers", &[json!(2), json!(3)]);
        self.maybe(&mut config, 8, "controlled.shutdown.enable", &[json!(false)]);
        self.maybe(&mut config, 3, "leader.imbalance.check.interval.seconds", &[json!(7), json!(60)]);
        let mut defaults = json!({"network": self.dice.between(100, 300) * MB});
        self.maybe(&mut defaults, 3, "disk_throughput", &[json!(100 * MB), json!(400 * MB)]);
        self.maybe(&mut defaults, 4, "recovery_rate", &[json!(50 * MB)]);
        self.maybe(&mut defaults, 4, "rtt", &[json!("0.2ms"), json!("1ms")]);
        self.maybe(&mut defaults, 4, "disk", &[json!("3 GB"), json!("10 GB"), json!("1 TB")]);
        if self.has_dirs {
            defaults["log_dirs"] = json!([{"path": "/a"}, {"path": "/b"}]);
        }
        let brokers = json!({"count": self.brokers, "racks": if self.has_racks { 2 } else { 0 }});
        let topics: Vec<Value> = (0..self.topics.len()).map(|topic| self.topic(topic)).collect();
        let mut cluster = json!({"kafka": kafka, "controller": controller, "config": config,
            "broker_defaults": defaults, "brokers": brokers, "topics": topics});
        let loads = [
            json!({"daily": {"peak": 1.5, "peak_at": "00:30"}}),
            json!({"daily": (0..720).map(|slot| slot % 3).collect::<Vec<_>>()}),
            json!({"growth": {"percent": 1, "per": "1h"}}),
        ];
        self.maybe(&mut cluster, 4, "load", &loads);
        cluster
    }

    fn topic(&mut self, topic: usize) -> Value {
        let mut config = json!({"retention.ms": -1});
        self.maybe(&mut config, 2, "min.insync.replicas", &[json!(2)]);
        self.maybe(&mut config, 5, "unclean.leader.election.enable", &[json!(true)]);
        self.maybe(&mut config, 4, "retention.ms", &[json!(30_000), json!(500_000)]);
        self.maybe(&mut config, 8, "retention.bytes", &[json!(200 * MB)]);
        self.maybe(&mut config, 10, "cleanup.policy", &[json!("compact")]);
        if self.dice.one_in(10) {
            (config["remote.storage.enable"], config["local.retention.ms"]) = (json!(true), json!(20_000));
        }
        let mut partitions = Vec::new();
        for partition in 0..self.topics[topic] {
            let size = self.dice.pick(&[0, 1, 1, 1]) * self.dice.between(1, 600 * MB) / self.shrink;
            let write_rate = self.dice.pick(&[0, 1, 1, 1]) * self.dice.between(1, 1_500_000) / self.shrink;
            partitions.push(
                json!({"partition": partition, "replicas": self.replicas(), "size": size, "write_rate": write_rate}),
            );
        }
        json!({"name": format!("t{topic}"), "config": config, "acks": self.dice.pick(&["all", "all", "1", "0"]),
            "consumer_groups": self.dice.between(0, 1), "partitions": partitions})
    }

    fn replicas(&mut self) -> Vec<u64> {
        let factor = self.dice.pick(&[1, 2, 2, 3, 3]).min(self.brokers);
        self.dice.distinct(factor, self.brokers)
    }

    fn fault(&mut self, kind: u64) -> Value {
        let (broker, period) = (self.dice.between(1, self.brokers), self.dice.between(1, 200));
        let topic = self.dice.between(1, self.topics.len() as u64) as usize - 1;
        let name = format!("t{topic}");
        match kind {
            0 => json!({"stop": {"broker": broker}}),
            1 if self.has_racks && self.dice.one_in(3) => json!({"crash": {"rack": "a"}}),
            1 => json!({"crash": {"broker": broker}}),
            2 | 3 => json!({"start": {"broker": broker, "wipe": self.dice.one_in(4), "startup": period % 3 * 5}}),
            4 => json!({"elect": {"type": self.dice.pick(&["preferred", "unclean"])}}),
            5 => json!({"demote": {"broker": broker}}),
            6 => json!({"throttle": {"rate": self.throttle()}}),
            7 => json!({self.dice.pick(&["cancel", "verify"]): {}}),
            8 if self.has_dirs => json!({"fail_log_dir": {"broker": broker, "path": self.dice.pick(&["/a", "/b"])}}),
            9 => {
                let resource = self.dice.pick(&["network", "disk_throughput"]);
                json!({"slow": {"broker": broker, resource: self.dice.between(100_000, 5 * MB), "for": period}})
            }
            10 => json!({"burst": {"topics": [name], "factor": self.dice.pick(&[0, 3, 50]), "for": period}}),
            11 => json!({"random_failures": {"for": period, "every": 40, "downtime": period % 30, "wipe_chance": 0.2}}),
            12 => json!({"rolling_restart": self.roll()}),
            13 => json!({"rebalance": {"throttle": self.throttle(), "pace": self.pace()}}),
            14 => self.growth(topic),
            15 => {
                let changes = [("min.insync.replicas", 2), ("retention.ms", 40_000), ("retention.ms", -1)];
                let (key, value) = self.dice.pick(&changes);
                json!({"configure": {"topic": name, "set": {key: value}}})
            }
            16 if self.brokers > 3 => json!({"decommission": {"brokers": [broker], "pace": self.pace()}}),
            _ => self.reassign(topic),
        }
    }

    fn growth(&mut self, topic: usize) -> Value {
        self.added += 1;
        match self.dice.between(1, 3) {
            1 => {
                self.new_brokers.push(100 + self.added);
                json!({"add_brokers": [{"id": 100 + self.added, "rack": self.has_racks.then_some("a")}]})
            }
            2 => {
                json!({"add_partitions": {"topic": format!("t{topic}"), "total": self.topics[topic].max(6) + self.added}})
            }
            _ => json!({"create_topic": {"name": format!("new{}", self.added), "partition_count": 2,
                "replication_factor": 2, "write_rate": MB, "config": {"retention.ms": 60_000}}}),
        }
    }

    fn roll(&mut self) -> Value {
        let gate = self.dice.pick(&[json!("in_sync"), json!("min_isr"), json!(0), json!(10)]);
        let mut roll = json!({"downtime": self.dice.between(0, 40), "gate": gate, "elect": self.dice.one_in(2),
            "demote": self.dice.one_in(3), "by_rack": self.has_racks && self.dice.one_in(3)});
        if roll["elect"] == true {
            self.maybe(&mut roll, 2, "elect_pace", &[json!({"batch": 1, "every": 3})]);
        }
        roll
    }

    fn throttle(&mut self) -> Value {
        match self.dice.between(1, 8) {
            1 => json!({"schedule": {"00:00": MB, "00:04": 20 * MB}}),
            2 => json!({"headroom": {"percent": 10, "every": 30}}),
            3 => json!(self.dice.between(0, 2) * 1000),
            _ => json!(self.dice.between(MB, 20 * MB)),
        }
    }

    fn pace(&mut self) -> Value {
        let mut pace = json!({"one_replica_at_a_time": self.dice.one_in(4)});
        if self.dice.one_in(2) {
            pace[self.dice.pick(&["batch", "per_broker"])] = self.dice.between(1, 2).into();
            pace["order"] = self.dice.pick(&["plan", "large_first", "small_first", "at_risk_first"]).into();
            pace["poll"] = self.dice.pick(&[0, 10]).into();
        }
        pace
    }

    fn reassign(&mut self, topic: usize) -> Value {
        let count = self.dice.between(1, self.topics[topic]);
        let mut entries = Vec::new();
        for partition in self.dice.distinct(count, self.topics[topic]) {
            let replicas = self.replicas();
            let mut entry = json!({"topic": format!("t{topic}"), "partition": partition - 1, "replicas": replicas});
            if self.has_dirs && self.dice.one_in(2) {
                entry["log_dirs"] = replicas.iter().map(|_| self.dice.pick(&["any", "/a", "/b"])).collect();
            }
            entries.push(entry);
        }
        let mut step = json!({"plan": {"version": 1, "partitions": entries}, "pace": self.pace()});
        let throttle = self.throttle();
        self.maybe(&mut step, 2, "throttle", &[throttle]);
        self.maybe(&mut step, 2, "log_dir_throttle", &[json!(5 * MB)]);
        json!({"reassign": step})
    }

    /// Frees the disks and lifts the throttles, then restarts everything. A fault that was waiting
    /// may then go on and stop a broker, so this is done several times.
    fn healing(&self) -> Vec<Value> {
        let brokers: Vec<u64> = (1..=self.brokers).chain(self.new_brokers.clone()).collect();
        let round = |at: u64| {
            let short_retention = (0..self.topics.len()).map(|topic| {
                let set = json!({"cleanup.policy": "delete", "retention.ms": 1000, "retention.bytes": 0, "segment.bytes": MB});
                json!({"at": at, "configure": {"topic": format!("t{topic}"), "set": set}})
            });
            let rest = [
                json!({"at": at, "throttle": {"rate": "1 GB/s"}}),
                json!({"at": at, "stop": {"brokers": brokers}}),
                json!({"at": at + 100, "start": {"brokers": brokers}}),
                json!({"at": at + 200, "elect": {"type": "unclean"}}),
                json!({"at": at + 500, "verify": {}}),
            ];
            let set = json!({"replica.alter.log.dirs.io.max.bytes.per.second": 1000 * MB});
            let between_dirs = brokers.iter().map(|id| json!({"at": at, "configure": {"broker": id, "set": set}}));
            short_retention.chain(between_dirs).chain(rest).collect::<Vec<_>>()
        };
        let mut steps: Vec<Value> = (1..=3).flat_map(|turn| round(turn * HEALING_S)).collect();
        steps.extend([json!({"after": 1000, "wait": "in_sync"}), json!({"elect": {"type": "preferred"}})]);
        steps
    }
}
