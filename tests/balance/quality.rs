//! How even the policies leave a cluster that is large enough to be evened, and at what cost.

use brokersim::balance::Request;

use crate::model::{GB, Model, Partition, random, range, request, skew};

const SEEDS: u64 = 4;

fn size(partition: &Partition) -> u64 {
    partition.size
}

fn write_rate(partition: &Partition) -> u64 {
    partition.write_rate
}

/// 1,200 partitions on 12 brokers in 3 racks, about to become `brokers`.
fn resizing(brokers: u32, seed: u64) -> (Model, Request) {
    let model = Model::new((0..brokers.max(12)).map(|id| id % 3)).scatter(12, 1200, &[3], &mut random(seed));
    (model, request(|request| request.remove = (brokers..12).collect()))
}

/// What the first `brokers` hold above an even share, and all that the others hold.
fn surplus(loads: &[u64], brokers: usize) -> f64 {
    let share = loads.iter().sum::<u64>() as f64 / brokers as f64;
    loads.iter().enumerate().map(|(id, &load)| (load as f64 - if id < brokers { share } else { 0.0 }).max(0.0)).sum()
}

#[track_caller]
fn assert_even(loads: &[u64]) {
    assert!(skew(loads) <= 1.02, "{loads:?}");
}

#[test]
fn balanced_evens_everything_close_to_the_lower_bound() {
    for (brokers, seed) in (0..SEEDS).flat_map(|seed| [(15, seed), (9, seed)]) {
        let (model, request) = resizing(brokers as u32, seed);
        let after = model.planned("balanced", &request);
        for loads in
            [after.sums(|_| 1), after.sums(size), after.sums(write_rate), after.led(|_| 1), after.led(write_rate)]
        {
            assert_even(&loads[..brokers]);
        }
        assert!(model.copied(&after, size) as f64 <= 1.05 * surplus(&model.sums(size), brokers), "seed {seed}");
        for topic in after.topics() {
            let held = after.sums(|partition| u64::from(partition.topic == topic));
            let limit = held.iter().sum::<u64>().div_ceil(brokers as u64) + 2;
            assert!(held.iter().all(|&count| count <= limit), "seed {seed}, {topic}: {held:?}");
        }
    }
}

#[test]
fn count_takes_the_fewest_moves() {
    for seed in 0..SEEDS {
        let (model, request) = resizing(15, seed);
        let after = model.planned("count", &request);
        assert_eq!(after.sums(|_| 1), [240; 15]);
        assert_eq!(model.copied(&after, |_| 1) as f64, surplus(&model.sums(|_| 1), 15));
    }
}

#[test]
fn size_copies_no_more_than_the_surplus() {
    for seed in 0..SEEDS {
        let (model, request) = resizing(15, seed);
        let after = model.planned("size", &request);
        assert_even(&after.sums(size));
        assert!(model.copied(&after, size) as f64 <= surplus(&model.sums(size), 15));
    }
}

#[test]
fn traffic_evens_what_comes_in_and_goes_out() {
    for seed in 0..SEEDS {
        let model = Model::new([0; 8]).scatter(6, 600, &[2, 3], &mut random(seed));
        let after = model.planned("traffic", &Request::default());
        assert_even(&after.sums(write_rate));
        assert_even(&after.led(|partition| partition.write_rate * (partition.replicas.len() as u64 - 1)));
    }
}

#[test]
fn drain_evens_the_receivers_and_the_leaders() {
    for seed in 0..SEEDS {
        let (model, request) = resizing(9, seed);
        let after = model.planned("drain", &request);
        assert_eq!(after.sums(|_| 1)[..9], [400; 9]);
        assert_even(&after.sums(size)[..9]);
        assert_eq!(range(&after.led(|_| 1)[..9]), 1);
    }
}

#[test]
fn leaders_evens_counts_bytes_and_topics() {
    for seed in 0..SEEDS {
        let mut model = Model::new([0; 6]).scatter(6, 600, &[3], &mut random(seed));
        model.partitions.iter_mut().for_each(|partition| partition.replicas.sort_unstable());
        let after = model.planned("leaders", &Request::default());
        assert_eq!(after.led(|_| 1), [100; 6]);
        assert_even(&after.led(write_rate));
        for topic in after.topics() {
            let led = after.led(|partition| u64::from(partition.topic == topic));
            assert!(*led.iter().max().unwrap() <= led.iter().sum::<u64>().div_ceil(6) + 1, "{topic}: {led:?}");
        }
    }
}

#[test]
fn uneven_racks_are_evened_within_each_rack() {
    let model = Model::new([0, 0, 1, 1, 1, 2, 2, 2, 2]).scatter(8, 600, &[3], &mut random(1));
    assert_eq!(model.planned("count", &Request::default()).sums(|_| 1), [300, 300, 200, 200, 200, 150, 150, 150, 150]);
    let after = model.planned("balanced", &Request::default());
    [0..2, 2..5, 5..9].into_iter().for_each(|rack| assert_even(&after.sums(size)[rack]));
    assert_even(&after.led(write_rate));
}

#[test]
fn partitions_with_a_choice_of_racks_make_up_for_those_without() {
    let model = Model::new([0, 0, 1, 1, 1, 2, 2, 2]).scatter(8, 800, &[1, 1, 2, 3], &mut random(1));
    assert!(range(&model.planned("count", &Request::default()).sums(|_| 1)) <= 1);
}

#[test]
fn unequal_brokers_are_loaded_by_capacity() {
    let mut model = Model::new([0; 8]).scatter(8, 800, &[2], &mut random(1));
    model.brokers.iter_mut().for_each(|broker| broker.disk = Some(4000 * GB));
    model.brokers[0].disk = Some(8000 * GB);
    model.brokers[1].network *= 2;
    let halving = |id: usize, mut loads: Vec<u64>| {
        loads[id] /= 2;
        loads
    };
    assert_even(&halving(0, model.planned("size", &Request::default()).sums(size)));
    assert_even(&halving(0, model.planned("balanced", &Request::default()).sums(size)));
    assert_even(&halving(1, model.planned("traffic", &Request::default()).sums(write_rate)));
}

#[test]
fn a_budget_is_spent_on_the_worst_brokers() {
    let (model, mut request) = resizing(15, 1);
    request.max_moves = Some(90);
    let counts = model.planned("count", &request).sums(|_| 1);
    assert_eq!(counts[12..], [30; 3]);
}

#[test]
fn a_new_replication_factor_leaves_the_brokers_even() {
    let model = Model::new((0..9).map(|id| id % 3)).scatter(9, 900, &[2], &mut random(1));
    let raised = model.planned("drain", &request(|request| request.replication_factor = Some(3)));
    assert_eq!(model.copied(&raised, |_| 1), 900);
    assert_eq!(raised.sums(|_| 1), [300; 9]);
    let lowered = raised.planned("drain", &request(|request| request.replication_factor = Some(2)));
    assert_eq!(raised.copied(&lowered, |_| 1), 0);
    assert_even(&lowered.sums(|_| 1));
}

#[test]
fn count_moves_every_replica_that_can_leave_a_small_rack() {
    // Rack 0 must hold one replica of each partition that has three, which is more than its share.
    let model = Model::new([0, 1, 1, 1, 2, 2, 2]).scatter(7, 1500, &[1, 2, 3, 3, 3], &mut random(1));
    let bound = model.partitions.iter().filter(|partition| partition.replicas.len() == 3).count() as u64;
    let counts = model.planned("count", &Request::default()).sums(|_| 1);
    assert!(counts[0] == bound && range(&counts[1..]) <= 1, "{counts:?}, where {bound} cannot leave broker 0");
}

#[test]
fn count_does_not_heap_the_largest_new_replicas_on_the_emptiest_broker() {
    let model = Model::new([0; 8]).scatter(7, 800, &[2], &mut random(1));
    let after = model.planned("count", &request(|request| request.replication_factor = Some(3)));
    assert!(skew(&after.sums(size)) < 1.25, "{:?}", after.sums(size));
}
