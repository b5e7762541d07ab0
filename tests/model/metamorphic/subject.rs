//! Seeded scenarios that leave no draw to the simulator, so that names and numbers decide nothing.

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::support::{ids, items};

pub const MB: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Move,
    PacedMove,
    ThrottleChange,
    MoveUnderRetention,
    MoveUnderDailyLoad,
    MoveWithRestart,
    MoveWithFailures,
    Restart,
    Roll,
    Rebuild,
}
use Kind::*;

pub const KINDS: [Kind; 10] = [
    Move,
    PacedMove,
    ThrottleChange,
    MoveUnderRetention,
    MoveUnderDailyLoad,
    MoveWithRestart,
    MoveWithFailures,
    Restart,
    Roll,
    Rebuild,
];

pub fn kind(seed: u64) -> Kind {
    KINDS[seed as usize % KINDS.len()]
}

pub fn scenario(seed: u64) -> Value {
    let dice = &mut Dice::new(seed);
    let cluster = cluster(kind(seed), dice);
    json!({"steps": steps(kind(seed), &cluster, dice), "cluster": cluster})
}

/// Every partition of a cluster file, after the name of its topic.
pub fn partitions(cluster: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    items(&cluster["topics"])
        .iter()
        .flat_map(|topic| items(&topic["partitions"]).iter().map(|row| (&topic["name"], row)))
}

fn cluster(kind: Kind, dice: &mut Dice) -> Value {
    let (count, is_idle) = (dice.pick(&[4, 6, 9, 12, 15]), dice.one_in(3));
    let brokers: Vec<Value> = (1..=count).map(|id| json!({"id": id, "rack": format!("r{}", id % 3)})).collect();
    let mut cluster = json!({
        "kafka": dice.pick(&["2.8", "3.9", "4.3"]),
        "config": {"auto.leader.rebalance.enable": dice.one_in(2)},
        "broker_defaults": {"network": dice.pick(&[125, 1250]) * MB},
        "brokers": brokers,
    });
    if dice.one_in(3) {
        cluster["broker_defaults"]["disk_throughput"] = json!(dice.pick(&[200, 500]) * MB);
    }
    if kind == MoveUnderDailyLoad {
        cluster["load"] = json!({"daily": {"peak": 1.8, "peak_at": "01:00"}});
    }
    let topics = dice.between(1, 6);
    let topic = |number| {
        let (factor, typical) = (dice.pick(&[2, 3, 3]), dice.pick(&[100, 1000, 5000]) * MB);
        let rows: Vec<Value> = (0..dice.pick(&[2, 8, 24, 48]))
            .map(|partition| {
                let (size, rate) = (dice.between(typical / 4, typical * 2), dice.between(0, 60_000));
                json!({"partition": partition, "replicas": dice.distinct(factor, count), "size": size,
                       "write_rate": if is_idle { 0 } else { rate }})
            })
            .collect();
        let mut config = json!({"min.insync.replicas": factor - 1, "retention.ms": -1});
        if kind == MoveUnderRetention && dice.one_in(2) {
            config["retention.ms"] = json!(dice.pick(&[1, 6, 24]) * 3_600_000);
        } else if kind == MoveUnderRetention {
            config["retention.bytes"] = json!(rows.iter().map(|row| row["size"].as_u64()).max());
        }
        let acks = dice.pick(&[json!(1), json!("all")]);
        json!({"name": format!("t{number}"), "config": config, "acks": acks, "partitions": rows})
    };
    cluster["topics"] = (0..topics).map(topic).collect();
    cluster
}

/// Replaces one replica of the first partition, and of some or all of the others.
fn plan(cluster: &Value, dice: &mut Dice) -> Value {
    let (count, fifths) = (items(&cluster["brokers"]).len() as u64, dice.pick(&[1, 3, 5]));
    let mut entries = Vec::new();
    for (topic, row) in partitions(cluster) {
        if entries.is_empty() || dice.between(1, 5) <= fifths {
            let mut replicas = ids(&row["replicas"]);
            let others: Vec<u64> = (1..=count).filter(|id| !replicas.contains(id)).collect();
            let place = dice.between(1, replicas.len() as u64) as usize - 1;
            replicas[place] = dice.pick(&others);
            entries.push(json!({"topic": topic, "partition": row["partition"], "replicas": replicas}));
        }
    }
    json!({"version": 1, "partitions": entries})
}

fn steps(kind: Kind, cluster: &Value, dice: &mut Dice) -> Value {
    let count = items(&cluster["brokers"]).len() as u64;
    let (broker, throttle) = (dice.between(1, count), dice.pick(&[20, 50, 100]) * MB);
    let mut moves = json!({"reassign": {"plan": plan(cluster, dice), "throttle": throttle}});
    match kind {
        Move if dice.one_in(3) => json!([{"reassign": {"plan": moves["reassign"]["plan"]}}]),
        Move | MoveUnderRetention | MoveUnderDailyLoad => json!([moves]),
        PacedMove => {
            let batches = json!({"batch": dice.pick(&[5, 40])});
            let window = json!({"per_broker": dice.pick(&[2, 10]), "poll": dice.pick(&[0, 10])});
            moves["reassign"]["pace"] = dice.pick(&[batches, window]);
            json!([moves])
        }
        ThrottleChange => {
            let rate = dice.pick(&[throttle / 2, throttle * 2]);
            json!([moves, {"at": dice.pick(&[15, 40, 100]), "throttle": {"rate": rate}}])
        }
        MoveWithRestart => json!([
            moves,
            {"at": dice.pick(&[20, 60]), "stop": {"broker": broker}},
            {"after": 120, "start": {"broker": broker}},
            {"wait": "in_sync"}
        ]),
        MoveWithFailures => json!([
            moves,
            {"at": 20, "crash": {"broker": broker}},
            {"after": 90, "start": {"broker": broker, "wipe": dice.one_in(2)}},
            {"at": 30, "slow": {"broker": dice.between(1, count), "for": 100, "network": 30 * MB}}
        ]),
        Restart => json!([
            {"at": 10, "stop": {"broker": broker}},
            {"after": dice.pick(&[60, 3600]), "start": {"broker": broker}},
            {"wait": "in_sync"}
        ]),
        Roll => {
            json!([{"rolling_restart": {"downtime": dice.pick(&[60, 600]), "brokers": dice.distinct(count, count)}}])
        }
        Rebuild => json!([
            {"at": 10, "crash": {"broker": broker}},
            {"after": 60, "start": {"broker": broker, "wipe": true}},
            {"wait": "in_sync"}
        ]),
    }
}
