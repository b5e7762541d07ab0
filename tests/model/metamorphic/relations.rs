//! Changes to a scenario whose effect on its result is known.

use serde_json::{Value, json};

use super::subject::Kind::{self, *};
use super::subject::{KINDS, MB, partitions};
use crate::dice::Dice;
use crate::support::{Ran, items, number, run};

/// A quota window in seconds, which is the grain of a throttled copy.
const WINDOW: f64 = 12.0;

pub type Verdict = Result<(), String>;

pub struct Relation {
    pub name: &'static str,
    /// The scenarios of which it is true.
    pub kinds: &'static [Kind],
    pub check: fn(&Ran, &mut Dice) -> Verdict,
}

/// `found` may be off by a `part` of `expected`, and by `slack` more. Neither or both may be missing.
fn near(what: &str, expected: Option<f64>, found: Option<f64>, part: f64, slack: f64) -> Verdict {
    match (expected, found) {
        (None, None) => Ok(()),
        (Some(expected), Some(found)) if (found - expected).abs() <= expected.abs() * part + slack => Ok(()),
        _ => Err(format!("{what}: expected {expected:?}, found {found:?}")),
    }
}

fn same_bytes(what: &str, expected: f64, found: f64, part: f64) -> Verdict {
    near(what, Some(expected), Some(found), part, 1000.0)
}

fn end_of(ran: &Ran, step: usize) -> Option<f64> {
    ran.result["steps"][step]["end_s"].as_f64()
}

fn same_durations(base: &Ran, other: &Ran, part: f64, slack: f64) -> Verdict {
    let took = |ran: &Ran, step| Some(end_of(ran, step)? - number(&ran.result["steps"][step]["start_s"]));
    (0..items(&base.scenario["steps"]).len()).try_for_each(|step| {
        near(&format!("seconds in step {}", step + 1), took(base, step), took(other, step), part, slack)
    })
}

fn alike(base: &Ran, other: &Ran) -> Verdict {
    if base.outcome() != other.outcome() {
        return Err(format!("expected {}, found {}", base.outcome(), other.outcome()));
    }
    same_durations(base, other, 0.01, 1.0)?;
    let copied = |ran: &Ran| Some(ran.total("reassignment_bytes") + ran.total("catch_up_bytes"));
    near("bytes copied", copied(base), copied(other), 0.01, MB as f64)
}

fn exactly(scenario: &Value) -> Value {
    let mut scenario = scenario.clone();
    scenario["exact"] = json!(true);
    scenario
}

/// Replaces each plain value that stands under one of `keys`, alone or in a list.
fn replace(node: &mut Value, keys: &[&str], is_under: bool, new: &impl Fn(&Value) -> Value) {
    match node {
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, field)| replace(field, keys, keys.contains(&key.as_str()), new));
        }
        Value::Array(list) => list.iter_mut().for_each(|item| replace(item, keys, is_under, new)),
        plain if is_under => *plain = new(plain),
        _ => {}
    }
}

fn push(list: &mut Value, item: Value) {
    list.as_array_mut().unwrap().push(item);
}

pub const REPEAT: Relation = Relation {
    name: "repeat",
    kinds: &KINDS,
    check: |base, _| {
        let again = std::thread::scope(|scope| scope.spawn(|| run(base.scenario.clone())).join().unwrap());
        (again.result == base.result && again.events == base.events).then_some(()).ok_or("two runs differ".into())
    },
};

/// The bounds are those of docs/performance.md.
pub const EXACT: Relation = Relation {
    name: "exact",
    kinds: &KINDS,
    check: |base, _| {
        let exact = run(exactly(&base.scenario));
        alike(&exact, base)?;
        items(&exact.result["brokers"]).iter().zip(items(&base.result["brokers"])).try_for_each(|(exact, quick)| {
            let [expected, found] = [exact, quick].map(|broker| Some(number(&broker["peak_disk_bytes"])));
            near(&format!("peak disk use of broker {}", exact["id"]), expected, found, 0.02, MB as f64)
        })
    },
};

pub const RENUMBER: Relation = Relation {
    name: "renumber",
    kinds: &KINDS,
    check: |base, dice| {
        let mut other = base.scenario.clone();
        let ids = dice.distinct(items(&other["cluster"]["brokers"]).len() as u64, 9000);
        replace(&mut other, &["id", "broker", "brokers", "replicas"], false, &|id| json!(ids[number(id) as usize - 1]));
        alike(base, &run(other))
    },
};

/// The topics get another order by name, and another in the file.
pub const RENAME: Relation = Relation {
    name: "rename",
    kinds: &KINDS,
    check: |base, dice| {
        let (mut other, topics) = (base.scenario.clone(), items(&base.scenario["cluster"]["topics"]));
        let count = topics.len() as u64;
        other["cluster"]["topics"] =
            dice.distinct(count, count).iter().map(|&at| topics[at as usize - 1].clone()).collect();
        let names = dice.distinct(count, 1000);
        let new = |old: &Value| json!(format!("x{}", names[topics.iter().position(|t| t["name"] == *old).unwrap()]));
        replace(&mut other, &["name", "topic"], false, &new);
        alike(base, &run(other))
    },
};

pub const RESUME: Relation = Relation {
    name: "resume",
    kinds: &[Move, MoveUnderRetention, Rebuild],
    check: |base, dice| {
        let last = items(&base.result["steps"]).last().unwrap();
        let (start, Some(end)) = (number(&last["start_s"]), last["end_s"].as_f64()) else { return Ok(()) };
        resumes(base, start + (end - start) * dice.between(200, 800) as f64 / 1000.0)
    },
};

/// The last step ends at the same time in a run that goes on from the cluster file written at `cut`.
/// That file holds no quota window.
pub fn resumes(whole: &Ran, cut: f64) -> Verdict {
    let steps = items(&whole.scenario["steps"]);
    let goal = steps.last().unwrap()["wait"].as_str().unwrap_or("reassigned");
    let rest = run(json!({"cluster": whole.cluster_at(cut), "steps": [{"wait": goal}]}));
    let end = end_of(&rest, 0).map(|rest| cut + rest);
    near(&format!("the end, with a cut at {cut:.3} s"), end_of(whole, steps.len() - 1), end, 0.02, WINDOW)
}

/// Two more brokers copy a topic of their own: just before each change of throttle, and at two other times.
/// A roll is left out because it waits for the whole cluster.
pub const UNRELATED: Relation = Relation {
    name: "unrelated",
    kinds: &[
        Move,
        PacedMove,
        ThrottleChange,
        MoveUnderRetention,
        MoveUnderDailyLoad,
        MoveWithRestart,
        MoveWithFailures,
        Restart,
        Rebuild,
    ],
    check: |base, dice| {
        let changes = items(&base.scenario["steps"]).iter().filter(|step| step.get("throttle").is_some());
        let mut times: Vec<f64> = changes.map(|step| number(&step["at"]) - 0.5).collect();
        times.extend([dice.between(500, 60_000), dice.between(60_000, 300_000)].map(|ms| ms as f64 / 1000.0));
        let (mut beside, mut rows) = (exactly(&base.scenario), Vec::new());
        for (partition, at) in times.into_iter().enumerate() {
            rows.push(json!({"partition": partition, "replicas": [901], "size": MB}));
            let entry = json!({"topic": "other", "partition": partition, "replicas": [901, 902]});
            push(&mut beside["steps"], json!({"at": at, "reassign": {"plan": {"version": 1, "partitions": [entry]}}}));
        }
        push(&mut beside["cluster"]["topics"], json!({"name": "other", "partitions": rows}));
        for id in [901, 902] {
            push(&mut beside["cluster"]["brokers"], json!({"id": id, "rack": format!("r{}", id % 3)}));
        }
        is_undisturbed(&run(exactly(&base.scenario)), &run(beside))
    },
};

/// Both runs are to be `exact`, so that no shortcut excuses a difference.
pub fn is_undisturbed(alone: &Ran, beside: &Ran) -> Verdict {
    same_durations(alone, beside, 0.001, 0.1)
}

pub const FASTER: Relation = Relation {
    name: "faster",
    kinds: &[Move, PacedMove, MoveUnderRetention, MoveUnderDailyLoad],
    check: |base, dice| {
        let mut other = base.scenario.clone();
        let (Some(throttle), Some(slow)) = (other["steps"][0]["reassign"].get_mut("throttle"), end_of(base, 0)) else {
            return Ok(());
        };
        *throttle = json!(throttle.as_u64().unwrap() * dice.pick(&[102, 110, 200]) / 100);
        match end_of(&run(other), 0) {
            Some(fast) if fast <= slow * 1.05 + WINDOW => Ok(()),
            fast => Err(format!("a move of {slow} s takes {fast:?} under a higher throttle")),
        }
    },
};

/// The totals, the brokers' figures and the cluster file at the end tell of the same bytes.
pub const CONSERVED: Relation = Relation {
    name: "conserved",
    kinds: &KINDS,
    check: |ran, _| {
        let total = |names: &[&str]| names.iter().map(|name| ran.total(name)).sum::<f64>();
        let of_brokers = |field| items(&ran.result["brokers"]).iter().map(|broker| number(&broker[field])).sum::<f64>();
        let replicated = total(&["reassignment_bytes", "catch_up_bytes", "steady_replication_bytes"]);
        same_bytes("bytes sent", replicated, of_brokers("sent_bytes"), 1e-6)?;
        same_bytes("bytes received", replicated, of_brokers("received_bytes"), 1e-6)?;

        let (before, steps) = (&ran.scenario["cluster"], items(&ran.scenario["steps"]));
        let deletes =
            |topic: &Value| topic["config"]["retention.ms"] != -1 || topic["config"]["retention.bytes"].is_u64();
        if ran.outcome() != "settled" || items(&before["topics"]).iter().any(deletes) {
            return Ok(());
        }
        same_bytes("bytes left to move", 0.0, ran.total("bytes_left_to_move"), 0.0)?;

        let after = ran.cluster_at(ran.end());
        let sum = |cluster, of: &dyn Fn(&Value) -> f64| partitions(cluster).map(|(_, row)| of(row)).sum::<f64>();
        let size = |row: &Value| row.get("size").map_or(0.0, number);
        let write_rate = sum(before, &|row| number(&row["write_rate"]));
        if before.get("load").is_none() {
            let unwritten = total(&["lost_bytes", "unavailable_bytes", "refused_bytes", "held_back_bytes"]);
            same_bytes(
                "bytes in logs",
                sum(before, &size) + write_rate * ran.end() - unwritten,
                sum(&after, &size),
                1e-4,
            )?;
        }

        // A replica that is taken from a stopped broker stays on its disk, and a copy may begin again.
        let moves = items(&steps[0]["reassign"]["plan"]["partitions"]);
        if !moves.is_empty() && steps.iter().any(|step| step.get("start").is_some()) {
            return Ok(());
        }
        let held = sum(&after, &|row| size(row) * items(&row["replicas"]).len() as f64);
        same_bytes("bytes on disks", held, of_brokers("disk_bytes"), 1e-3)?;
        if write_rate == 0.0 {
            let is_moved = |(topic, row): &(&Value, &Value)| {
                moves.iter().any(|entry| entry["topic"] == **topic && entry["partition"] == row["partition"])
            };
            let moved = partitions(before).filter(is_moved).map(|(_, row)| size(row)).sum();
            same_bytes("bytes moved", moved, ran.total("reassignment_bytes"), 1e-4)?;
        }
        Ok(())
    },
};

pub const ALL: [Relation; 8] = [REPEAT, EXACT, RENUMBER, RENAME, RESUME, UNRELATED, FASTER, CONSERVED];
