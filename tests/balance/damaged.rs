//! Plans on damaged clusters, carried out in the simulator. The seed picks the damage and the
//! request, and a failure prints it.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use brokersim::{Code, Outcome, RunResult, Scenario, Severity};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::model::{GB, Model, random};

const SEEDS: u64 = 120;
const RETENTION_S: u64 = 10_000;

struct Case {
    cluster: Value,
    arguments: Vec<String>,
    /// The broker and path of each directory that has failed or is cordoned.
    closed: BTreeSet<(u64, String)>,
}

fn case(seed: u64) -> Case {
    let random = &mut random(seed);
    let (used, racks) = (random.random_range(5..9), random.random_range(1..4));
    let racks = Vec::from_iter((0..used + random.random_range(0..3)).map(|_| random.random_range(0..racks)));
    let factors = *[&[3][..], &[2, 3], &[3, 4]].choose(random).unwrap();
    let model = Model::new(racks).scatter(used, random.random_range(10..50), factors, random);
    let mut one_broker = |chance| random.random_bool(chance).then(|| random.random_range(0..used));
    let [dead, broken, lagging, cordoned, leaving] = [0.4, 0.4, 0.4, 0.3, 0.4].map(&mut one_broker);
    let (kafka, dirs) = (*["2.8", "3.6", "3.9", "4.3", "4.3"].choose(random).unwrap(), random.random_range(2..4));

    let mut held = vec![vec![0; dirs]; model.brokers.len()];
    let mut cluster = model.json();
    let mut known = model.partitions.iter();
    for topic in cluster["topics"].as_array_mut().unwrap() {
        topic["config"] =
            json!({"min.insync.replicas": 2, "cleanup.policy": "delete", "retention.ms": RETENTION_S * 1000});
        for partition in topic["partitions"].as_array_mut().unwrap() {
            let known = known.next().unwrap();
            let mut isr = Vec::new();
            for &id in &known.replicas {
                let dir = random.random_range(0..dirs);
                held[id as usize][dir] += known.size.max(known.write_rate * RETENTION_S);
                partition["log_dirs"][id.to_string()] = format!("/{dir}").into();
                if Some(id) == lagging && !isr.is_empty() {
                    partition["lag"] = json!({id.to_string(): known.size / 2});
                } else if Some(id) != dead && (Some(id), dir) != (broken, 1) {
                    isr.push(id);
                }
            }
            (partition["leader"], partition["isr"]) = (json!(isr.first()), json!(isr));
        }
    }
    let (mut closed, slack) = (BTreeSet::new(), *[10, 40, 400].choose(random).unwrap());
    for (id, broker) in (0..).zip(cluster["brokers"].as_array_mut().unwrap()) {
        let dir = |(dir, held): (usize, &u64)| {
            let disk = held + held / 20 + random.random_range(GB..slack * GB);
            json!({"path": format!("/{dir}"), "disk": disk, "failed": (Some(id), dir) == (broken, 1)})
        };
        broker["log_dirs"] = held[id as usize].iter().enumerate().map(dir).collect();
        broker["state"] = if Some(id) == dead { "down" } else { "up" }.into();
        closed.extend((Some(id) == broken).then(|| (id.into(), "/1".into())));
        if Some(id) == cordoned && kafka == "4.3" {
            let all = random.random_bool(0.5);
            broker["config"] = json!({"cordoned.log.dirs": if all { "*" } else { "/0" }});
            closed.extend((0..if all { dirs } else { 1 }).map(|dir| (id.into(), format!("/{dir}"))));
        }
    }
    cluster["kafka"] = kafka.into();

    let policy = ["balanced", "drain", "count", "size", "traffic", "leaders"][seed as usize % 6];
    let mut arguments = vec![format!("--policy={policy}")];
    if policy != "leaders" {
        let removed = dead.filter(|_| random.random_bool(0.6)).into_iter().chain(leaving);
        arguments.extend(removed.map(|id| format!("--remove={id}")));
        let factor = *[factors[0], factors[factors.len() - 1], 2, 4].choose(random).unwrap();
        arguments.extend(random.random_bool(0.3).then(|| format!("--replication-factor={factor}")));
    }
    Case { cluster, arguments, closed }
}

/// The plan, unless it is refused, and what was said of it.
fn plan(cluster: &Value, arguments: &[String]) -> (Option<Value>, String) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("cluster.json"), cluster.to_string()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_brokersim"));
    let output = command.current_dir(&folder).args(["plan", "cluster.json"]).args(arguments).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(matches!(output.status.code(), Some(0 | 2)), "{said}");
    (serde_json::from_slice(&output.stdout).ok(), said)
}

/// The run, and the cluster file that it leaves.
fn run(cluster: &Value, steps: &Value) -> (RunResult, Value) {
    let scenario = Scenario::from_json(&json!({"cluster": cluster, "steps": steps}).to_string()).unwrap();
    (scenario.run(), serde_json::from_str(&scenario.cluster_at(None).unwrap().to_json()).unwrap())
}

fn errors(result: &RunResult) -> BTreeSet<Code> {
    result.findings.iter().filter(|finding| finding.severity == Severity::Error).map(|finding| finding.code).collect()
}

fn partitions(cluster: &Value) -> impl Iterator<Item = &Value> {
    cluster["topics"].as_array().unwrap().iter().flat_map(|topic| topic["partitions"].as_array().unwrap())
}

fn ids(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|id| id.as_u64().unwrap()).collect()
}

/// With its logs fully grown, a directory that receives a replica ends under the ceiling. On the way, with
/// old and new replicas together, it is at most 5 points above the ceiling or its start.
fn check_space(case: &Case, end: &Value) {
    let (mut held, mut receivers) = (BTreeMap::new(), BTreeSet::new());
    for (old, new) in partitions(&case.cluster).zip(partitions(end)) {
        let grown = old["size"].as_u64().unwrap().max(old["write_rate"].as_u64().unwrap() * RETENTION_S);
        let places = |partition: &Value| -> BTreeSet<(u64, String)> {
            let place = |id: u64| (id, partition["log_dirs"][id.to_string()].as_str().unwrap().into());
            ids(&partition["replicas"]).into_iter().map(place).collect()
        };
        let (old, new) = (places(old), places(new));
        for (stage, places) in [&old, &(&old | &new), &new].into_iter().enumerate() {
            places.iter().for_each(|place| held.entry(place.clone()).or_insert([0; 3])[stage] += grown);
        }
        receivers.extend(new.difference(&old).cloned());
    }
    for place in receivers {
        let dirs = case.cluster["brokers"][place.0 as usize]["log_dirs"].as_array().unwrap();
        let disk = dirs.iter().find(|dir| dir["path"] == *place.1).unwrap()["disk"].as_f64().unwrap();
        let [start, peak, end] = held[&place].map(|bytes| (bytes as f64 - 1.0) / disk);
        assert!(end <= 0.85 && peak <= (start.max(0.85) + 0.05).min(0.95), "{place:?}: {start}, {peak}, {end}");
        assert!(!case.closed.contains(&place), "{place:?}");
    }
}

/// A partition that changes ends whole, led by a replica that was in sync or is new.
fn check_lists(case: &Case, end: &Value, said: &str) {
    for (old, new) in partitions(&case.cluster).zip(partitions(end)) {
        let (before, isr, after) = (ids(&old["replicas"]), ids(&old["isr"]), ids(&new["replicas"]));
        let is_sound = |id: &u64| isr.contains(id) || !before.contains(id);
        let is_whole = ids(&new["isr"]).len() == after.len();
        assert!(before == after || is_sound(&after[0]), "{old} as {new}");
        assert!(after.iter().filter(|id| is_sound(id)).count() >= isr.len().min(2), "{old} as {new}");
        assert!(is_whole || BTreeSet::from_iter(&before) == BTreeSet::from_iter(&after), "{old} as {new}");
        assert!(
            is_whole || said.contains(" keep") || said.contains("leaves the stopped"),
            "{new} is not named: {said}"
        );
    }
}

#[test]
fn a_plan_does_no_harm_and_leaves_nothing_to_do() {
    let (mut carried_out, mut settled) = (0, 0);
    for seed in 0..SEEDS {
        let case = case(seed);
        println!("seed {seed}: {:?}", case.arguments);
        let (Some(first), said) = plan(&case.cluster, &case.arguments) else {
            assert!(case.arguments.len() > 1, "nothing was demanded");
            continue;
        };
        if first["partitions"] == json!([]) {
            continue;
        }
        let pace = [json!({}), json!({"batch": 3}), json!({"per_broker": 1, "order": "small_first"})];
        let steps = json!([{"reassign": {"plan": first, "pace": pace[seed as usize / 6 % 3]}}]);
        let ((result, end), (untouched, _)) = (run(&case.cluster, &steps), run(&case.cluster, &json!([])));
        assert_eq!(result.outcome, Outcome::Settled, "{}", result.verdict);
        assert!(errors(&result).is_subset(&errors(&untouched)), "{:?}", result.findings);
        assert_eq!(result.totals.lost_bytes.0, 0);
        check_space(&case, &end);
        check_lists(&case, &end, &said);
        carried_out += 1;

        // Logs have grown and replicas have caught up, which is not the plan's doing.
        let mut again = end.clone();
        let topics = again["topics"].as_array_mut().unwrap().iter_mut();
        for (new, old) in
            topics.flat_map(|topic| topic["partitions"].as_array_mut().unwrap()).zip(partitions(&case.cluster))
        {
            let mut isr = ids(&new["isr"]);
            isr.retain(|id| old["lag"][id.to_string()].is_null());
            (new["size"], new["leader"], new["isr"]) = (old["size"].clone(), json!(isr.first()), json!(isr));
            new["lag"] = json!({});
        }
        if !said.contains("a second plan will do more") {
            assert_eq!(plan(&again, &case.arguments).0.unwrap()["partitions"], json!([]), "{said}");
            settled += 1;
        }
    }
    println!("{carried_out} plans were carried out, and {settled} were final");
    assert!(carried_out > SEEDS / 2 && settled > carried_out * 2 / 3);
}
