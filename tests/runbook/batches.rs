//! How a plan is cut into batches.

use serde_json::{Value, json};

use crate::{Desk, cluster, plan};

/// The partitions of each batch.
fn batches(desk: &Desk) -> Vec<Vec<u64>> {
    let names = (1..).map(|number| format!("book/batch-{number}.json")).take_while(|name| desk.path(name).exists());
    let numbers = |name: String| {
        let plan: Value = desk.read(&name).parse().unwrap();
        plan["partitions"].as_array().unwrap().iter().map(|entry| entry["partition"].as_u64().unwrap()).collect()
    };
    names.map(numbers).collect()
}

/// Three pairs of brokers each have 111 GB to copy. Cut in the plan's order, one pair would work at a time.
#[test]
fn every_broker_works_in_every_batch_on_partitions_of_one_size() {
    let sizes = [[100, 10, 1], [1, 100, 10], [10, 1, 100]];
    let (from, to) = ([[1], [2], [3]], [[4], [5], [6]]);
    let partitions = Vec::from_iter((0..9).map(|at| (&from[at / 3][..], sizes[at / 3][at % 3], 0)));
    let desk = Desk::new(&cluster(&partitions), &plan(&Vec::from_iter((0..9).map(|at| &to[at / 3][..]))));
    desk.plan("--batch-moves 3 --throttle 100MB/s", 0);
    assert_eq!(batches(&desk), [[0, 4, 8], [1, 5, 6], [2, 3, 7]]);
    // A follower's throttle yields 92% of its rate, and each batch ends at a poll.
    let end = desk.ask("run")["end_s"].as_f64().unwrap();
    assert!((1200.0..=1240.0).contains(&end), "{end}");
}

#[test]
fn a_partition_over_the_limit_goes_alone() {
    let desk = Desk::new(&cluster(&[(&[1], 2, 0), (&[2], 9, 0), (&[3], 3, 0)]), &plan(&[&[4], &[5], &[6]]));
    desk.plan("--batch-bytes 5GB", 0);
    assert_eq!(batches(&desk), [vec![0, 2], vec![1]]);
}

/// At once, broker 2 would hold 130 of its 100 GB before the larger partition had left it.
#[test]
fn a_disk_is_emptied_before_it_is_filled() {
    let mut cluster = cluster(&[(&[1], 50, 0), (&[2], 80, 0)]);
    cluster["broker_defaults"] = json!({"disk": "100 GB"});
    let desk = Desk::new(&cluster, &plan(&[&[2], &[3]]));
    desk.plan("", 0);
    assert_eq!(batches(&desk), [[1], [0]]);
    let peak = desk.ask("run")["brokers"][1]["peak_disk_bytes"].as_f64().unwrap();
    assert!(peak < 90e9, "{peak}");
}
