//! How long planning takes. Before it is timed, each case prints the quality of its plan and holds
//! it against the targets in `docs/balancing.md`.

mod support;

use std::collections::BTreeMap;
use std::hint::black_box;

use brokersim::balance::{Request, policy};
use brokersim::{BrokerId, Cluster, Plan};
use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};

/// Brokers before, brokers after, and partitions.
const CASES: [(usize, usize, usize); 6] =
    [(12, 15, 1200), (12, 9, 1200), (60, 75, 20_000), (60, 57, 20_000), (198, 249, 200_000), (198, 189, 200_000)];

/// New brokers are empty, and those with the highest ids leave.
fn resizing(before: usize, after: usize, partitions: usize) -> (String, Request) {
    let mut request = Request::default();
    request.remove = (after as BrokerId..before as BrokerId).collect();
    (support::cluster(before, partitions, after.saturating_sub(before)), request)
}

fn plan(name: &str, cluster: &Cluster, request: &Request) -> Plan {
    policy(name).expect("it is built in").plan(cluster, request).expect("the request can be met")
}

/// Reading the cluster, planning, and writing the plan: all that the command does but its summary.
fn balanced(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("balanced");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for (before, after, partitions) in CASES {
        let mut input = None;
        group.bench_function(format!("{before} to {after} brokers, {partitions} partitions"), |bencher| {
            let (text, request) = input.get_or_insert_with(|| {
                let (text, request) = resizing(before, after, partitions);
                let cluster = Cluster::from_json(&text).expect("the generator writes a cluster file");
                Quality::of(&cluster, &plan("balanced", &cluster, &request), after).check();
                (text, request)
            });
            bencher.iter(|| {
                let cluster = Cluster::from_json(black_box(text)).expect("it was read before");
                serde_json::to_string(&plan("balanced", &cluster, request))
            });
        });
    }
    group.finish();
}

/// Planning alone.
fn policies(criterion: &mut Criterion) {
    let (text, request) = resizing(60, 75, 20_000);
    let cluster = Cluster::from_json(&text).expect("the generator writes a cluster file");
    let mut group = criterion.benchmark_group("60 to 75 brokers, 20000 partitions");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for name in ["balanced", "count", "size", "traffic", "leaders", "kafka-generate"] {
        group.bench_function(name, |bencher| bencher.iter(|| plan(name, black_box(&cluster), &request)));
    }
    group.finish();
}

#[derive(Debug)]
struct Quality {
    /// Of replicas, disk, preferred leaders and leader bytes.
    skews: [f64; 4],
    copied_over_bound: f64,
    rack_violations: usize,
    /// The most replicas of one topic on one broker, less its even share rounded up.
    topic_excess: usize,
}

impl Quality {
    /// The generator's ids count from 0, and the first `staying` of them stay.
    fn of(cluster: &Cluster, plan: &Plan, staying: usize) -> Self {
        let racks: Vec<_> = cluster.brokers().map(|broker| broker.rack).collect();
        let targets: BTreeMap<_, _> =
            plan.partitions.iter().map(|entry| ((entry.topic.as_str(), entry.partition), &entry.replicas)).collect();
        let (mut held_before, mut loads) = (vec![0.0; racks.len()], [(); 4].map(|()| vec![0.0; staying]));
        let (mut copied, mut rack_violations, mut by_topic) = (0.0, 0, BTreeMap::new());
        for partition in cluster.partitions() {
            let target = targets.get(&(partition.topic, partition.partition)).copied().unwrap_or(&partition.replicas);
            let size = partition.size.0 as f64;
            partition.replicas.iter().for_each(|&id| held_before[id as usize] += size);
            for (position, &id) in target.iter().enumerate() {
                let leads = f64::from(position == 0);
                let added = [1.0, size, leads, leads * partition.write_rate.0];
                loads.iter_mut().zip(added).for_each(|(load, added)| load[id as usize] += added);
                copied += if partition.replicas.contains(&id) { 0.0 } else { size };
                by_topic.entry(partition.topic).or_insert_with(|| vec![0_usize; staying])[id as usize] += 1;
                rack_violations +=
                    usize::from(target[..position].iter().any(|&other| racks[other as usize] == racks[id as usize]));
            }
        }
        let share = held_before.iter().sum::<f64>() / staying as f64;
        let surplus = |(id, held): (usize, &f64)| (held - if id < staying { share } else { 0.0 }).max(0.0);
        let excess = |held: &Vec<usize>| held.iter().max().unwrap_or(&0) - held.iter().sum::<usize>().div_ceil(staying);
        Self {
            skews: loads
                .map(|load| load.iter().copied().fold(0.0, f64::max) * staying as f64 / load.iter().sum::<f64>()),
            copied_over_bound: copied / held_before.iter().enumerate().map(surplus).sum::<f64>(),
            rack_violations,
            topic_excess: by_topic.values().map(excess).max().unwrap_or(0),
        }
    }

    fn check(&self) {
        println!("\n{self:.3?}");
        assert!(self.skews.iter().all(|&skew| skew <= 1.02), "a load is uneven");
        assert!(self.copied_over_bound <= 1.05, "too much is copied");
        assert!(self.rack_violations == 0 && self.topic_excess <= 2, "a partition or topic is not spread");
    }
}

criterion_group!(benches, balanced, policies);
criterion_main!(benches);
