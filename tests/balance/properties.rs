//! What must hold for any cluster and request. The seed picks both, and a failure prints it.

use brokersim::Bytes;
use brokersim::balance::Request;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::model::{GB, Model, random, request};

const POLICIES: [&str; 6] = ["balanced", "drain", "count", "size", "traffic", "leaders"];
const SEEDS: u64 = 40;

/// Uneven racks, mixed replication factors, unequal networks, empty brokers and some rack violations.
fn awkward_cluster(seed: u64) -> Model {
    let random = &mut random(seed);
    let (used, racks) = (random.random_range(5..10), random.random_range(1..5));
    let brokers = used + random.random_range(0..3);
    let model = Model::new(Vec::from_iter((0..brokers).map(|_| random.random_range(0..racks))));
    let mut model = model.scatter(used, random.random_range(1..90), &[2, 3, 3, 4], random);
    for partition in model.partitions.iter_mut().step_by(7) {
        let mut anywhere: Vec<u32> = (0..used).collect();
        anywhere.shuffle(random);
        partition.replicas = anywhere[..partition.replicas.len()].to_vec();
    }
    model.brokers[1].network *= random.random_range(1..3);
    model
}

/// Perhaps retires broker 0, which may be dead, and perhaps sets the replication factor.
fn awkward_request(model: &mut Model, policy: &str, seed: u64) -> Request {
    let random = &mut random(!seed);
    request(|request| {
        request.seed = seed;
        if policy != "leaders" && random.random_bool(0.5) {
            request.remove = vec![0];
            model.brokers[0].up = random.random_bool(0.5);
        } else if random.random_bool(0.4) {
            request.exclude_topics = vec!["t0".into()];
        }
        request.replication_factor =
            (policy != "leaders" && random.random_bool(0.3)).then(|| *[1, 2, 4].choose(random).unwrap());
    })
}

pub fn for_each_case(seeds: u64, mut check: impl FnMut(Model, &str, Request, u64)) {
    for seed in 0..seeds {
        for policy in POLICIES {
            println!("seed {seed}, policy {policy}");
            let mut model = awkward_cluster(seed);
            let request = awkward_request(&mut model, policy, seed);
            check(model, policy, request, seed);
        }
    }
}

#[test]
fn plans_are_valid_and_planning_again_changes_nothing() {
    for_each_case(SEEDS, |model, policy, request, _| {
        let after = model.planned(policy, &request);
        assert_eq!(after.plan(policy, &request).unwrap().partitions, []);
        if !["drain", "leaders"].contains(&policy) {
            let staying = model.brokers.iter().filter(|broker| !request.remove.contains(&broker.id));
            let racks = staying.map(|broker| broker.rack).collect::<std::collections::BTreeSet<_>>().len();
            for partition in
                after.partitions.iter().filter(|partition| !request.exclude_topics.contains(&partition.topic))
            {
                assert_eq!(after.racks_of(partition), racks.min(partition.replicas.len()), "{partition:?}");
            }
        }
    });
}

#[test]
fn tight_disks_and_budgets_are_kept_to_or_refused() {
    for_each_case(SEEDS, |mut model, policy, mut request, seed| {
        let random = &mut random(seed);
        let used = model.sums(|partition| partition.size);
        for (broker, used) in model.brokers.iter_mut().zip(used) {
            // A dead broker would be emptied in part, which other tests cover.
            (broker.up, broker.disk) = (true, Some(used + random.random_range(GB..60 * GB)));
        }
        request.max_moves = random.random_bool(0.3).then(|| random.random_range(0..30));
        request.max_bytes = random.random_bool(0.3).then(|| Bytes(random.random_range(0..50 * GB)));
        match model.plan(policy, &request) {
            Ok(plan) => model.check(&model.after(&plan), &request),
            Err(refusal) => {
                assert!(!request.remove.is_empty() || request.replication_factor.is_some(), "nothing was required");
                assert!(
                    ["no disk has room", "over the budget"].iter().any(|why| refusal.cause().contains(why)),
                    "{refusal}"
                );
            }
        }
    });
}

#[test]
fn drain_copies_only_what_leaves() {
    for seed in 0..SEEDS {
        let model = awkward_cluster(seed);
        let after = model.planned("drain", &request(|request| request.remove = vec![0]));
        assert_eq!(model.copied(&after, |_| 1), model.sums(|_| 1)[0], "seed {seed}");
        for (old, new) in model.partitions.iter().zip(&after.partitions) {
            assert!(old.replicas.contains(&0) || old.replicas == new.replicas, "seed {seed}: {old:?}");
        }
    }
}

#[test]
fn leaders_copies_nothing() {
    for seed in 0..SEEDS {
        let model = awkward_cluster(seed);
        assert_eq!(model.copied(&model.planned("leaders", &Request::default()), |_| 1), 0, "seed {seed}");
    }
}

#[test]
fn the_same_seed_gives_the_same_plan() {
    let model = Model::new([0, 1, 2, 0, 1, 2]).scatter(4, 60, &[3], &mut random(1));
    for policy in ["balanced", "kafka-generate"] {
        let plan = |seed| model.plan(policy, &request(|request| request.seed = seed)).unwrap();
        assert_eq!(plan(1), plan(1));
        assert_ne!(plan(1), plan(2));
    }
}
