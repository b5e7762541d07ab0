//! Small clusters whose right plan, or refusal, can be worked out by hand.

use brokersim::balance::{Policy, Request, policy};
use brokersim::{Bytes, Cluster, Plan, Reassignment};
use serde_json::json;

use crate::model::{GB, Model, random, range, request};

fn removing(ids: &[u32]) -> Request {
    request(|request| request.remove = ids.to_vec())
}

fn lists(model: &Model) -> Vec<Vec<u32>> {
    model.partitions.iter().map(|partition| partition.replicas.clone()).collect()
}

#[track_caller]
fn assert_refused(model: &Model, name: &str, request: &Request, cause: &str) {
    let refusal = model.plan(name, request).unwrap_err();
    assert!(refusal.cause().contains(cause), "{refusal}");
}

fn ring() -> Model {
    Model::new([0, 1, 2]).topic("t", &[(&[0, 1], 1), (&[1, 2], 1), (&[2, 0], 1)])
}

#[test]
fn a_balanced_cluster_gets_an_empty_plan() {
    for name in ["balanced", "drain", "count", "size", "traffic", "leaders"] {
        assert_eq!(ring().plan(name, &Request::default()).unwrap().partitions, [], "{name}");
        assert_eq!(Model::new([0]).plan(name, &removing(&[])).unwrap().partitions, [], "{name}");
    }
}

#[test]
fn a_dead_broker_is_replaced_by_the_new_one_in_its_rack() {
    let mut model = Model::new([0, 1, 2, 1]).topic("t", &[(&[0, 1, 2], 1), (&[1, 2, 0], 1), (&[2, 0, 1], 1)]);
    model.brokers[1].up = false;
    assert_eq!(lists(&model.planned("drain", &removing(&[1]))), [[0, 3, 2], [3, 2, 0], [2, 0, 3]]);
}

#[test]
fn a_stopped_broker_receives_nothing_and_keeps_what_it_has() {
    let mut model = Model::new([0; 5]).topic("t", &[(&[0, 1], 1), (&[2, 0], 1), (&[2, 0], 1), (&[2, 0], 1)]);
    (model.brokers[1].up, model.brokers[4].up) = (false, false);
    let after = model.planned("balanced", &Request::default());
    assert_eq!(after.partitions[0].replicas, [0, 1]);
    assert_eq!(after.sums(|_| 1)[3..], [2, 0]);
}

#[test]
fn a_partition_in_mid_move_counts_at_its_target() {
    let partitions =
        json!([{"partition": 0, "replicas": [2, 3, 1], "isr": [1, 2], "leader": 1, "adding": [3], "removing": [1]}]);
    let file = json!({"brokers": {"count": 4}, "topics": [{"name": "t", "partitions": partitions}]});
    let cluster = Cluster::from_json(&file.to_string()).unwrap();
    let drain = |ids: &[u32]| policy("drain").unwrap().plan(&cluster, &removing(ids)).unwrap().partitions;
    assert_eq!(drain(&[1]), []);
    assert_eq!(drain(&[1, 3]), [Reassignment::new("t", 0, vec![2, 4])]);
}

#[test]
fn a_rack_violation_is_mended_with_one_move() {
    let model = Model::new([0, 0, 1]).topic("t", &[(&[0, 1], 1)]);
    let after = model.planned("count", &Request::default());
    assert_eq!((model.copied(&after, |_| 1), after.racks_of(&after.partitions[0])), (1, 2));
}

#[test]
fn a_lower_factor_never_drops_the_only_replica_in_sync() {
    let partitions = json!([{"partition": 0, "replicas": [3, 1, 2], "isr": [1], "leader": 1}]);
    let file = json!({"brokers": {"count": 3}, "topics": [{"name": "t", "partitions": partitions}]});
    let request = request(|request| request.replication_factor = Some(1));
    let plan = policy("drain").unwrap().plan(&Cluster::from_json(&file.to_string()).unwrap(), &request).unwrap();
    assert_eq!(plan.partitions, [Reassignment::new("t", 0, vec![1])]);
}

#[test]
fn leadership_passes_along_a_chain() {
    // Broker 0 leads two and broker 4 none, and only neighbours share a partition.
    let model = Model::new([0; 5]).topic("t", &[(&[0], 0), (&[0, 1], 0), (&[1, 2], 0), (&[2, 3], 0), (&[3, 4], 0)]);
    assert_eq!(model.planned("leaders", &Request::default()).led(|_| 1), [1; 5]);
}

#[test]
fn space_that_a_move_will_free_is_not_counted_on() {
    // Swapping 6 for 4 would even the disks, but neither broker can hold the extra replica meanwhile.
    let mut model = Model::new([0, 0]).topic("t", &[(&[0], 6), (&[0], 6), (&[1], 4), (&[1], 4)]);
    assert_eq!(model.planned("size", &Request::default()).sums(|partition| partition.size), [10 * GB; 2]);
    model.brokers.iter_mut().for_each(|broker| broker.disk = Some(13 * GB));
    assert_eq!(model.plan("size", &Request::default()).unwrap().partitions, []);
}

#[test]
fn a_full_broker_takes_small_replicas_while_its_large_ones_leave() {
    let mut model = Model::new([0, 0]).topic("large", &[(&[0][..], 200); 4]).topic("small", &[(&[1][..], 1); 20]);
    model.brokers.iter_mut().for_each(|broker| broker.disk = Some(900 * GB));
    let after = model.planned("balanced", &Request::default());
    assert_eq!((after.sums(|_| 1), after.sums(|partition| partition.size)), (vec![12; 2], vec![410 * GB; 2]));
}

#[test]
fn impossible_requests_are_refused_with_the_reason() {
    assert_refused(&ring(), "drain", &removing(&[7]), "unknown broker 7");
    assert_refused(&ring(), "drain", &removing(&[0, 1]), "t-0 needs 2 replicas, but only 1 broker");
    assert_refused(&ring(), "balanced", &removing(&[0, 1, 2]), "only 0 brokers");
    assert_refused(&ring(), "count", &request(|request| request.replication_factor = Some(4)), "needs 4 replicas");
    assert_refused(&ring(), "count", &request(|request| request.replication_factor = Some(0)), "factor of 0");
    assert_refused(&ring(), "size", &request(|request| request.exclude_topics = vec!["u".into()]), "unknown topic `u`");

    let mut request = removing(&[0]);
    request.max_bytes = Some(Bytes(GB));
    assert_refused(&ring(), "drain", &request, "takes 2 moves and 2 GB");
    request.exclude_topics = vec!["t".into()];
    assert_refused(&ring(), "drain", &request, "broker 0 cannot be emptied");

    let mut model = ring();
    model.brokers[2].disk = Some(2 * GB);
    assert_refused(&model, "drain", &removing(&[0]), "no disk has room for t-0");
    let mut model = Model::new([0, 0]).topic("t", &[(&[0], 1)]);
    model.brokers[0].up = false;
    assert_refused(&model, "drain", &removing(&[0]), "every broker that holds it is down");
}

#[test]
fn a_policy_refuses_what_it_cannot_honour() {
    assert_refused(&ring(), "leaders", &removing(&[0]), "only reorders");
    assert_refused(&ring(), "kafka-generate", &request(|request| request.max_moves = Some(1)), "budget");
    assert_refused(&ring(), "kafka-generate", &request(|request| request.replication_factor = Some(1)), "factor");
    assert_refused(&ring(), "balanced", &request(|request| request.broker_list = Some(vec![0, 1])), "broker list");
    assert_refused(&ring(), "kafka-generate", &request(|request| request.disk_ceiling = Some(50.0)), "ceiling");
}

#[test]
fn kafka_generate_deals_the_listed_topics_over_the_listed_brokers() {
    let model = Model::new([0; 6]).topic("a", &[(&[0, 1][..], 1); 8]).topic("b", &[(&[0, 1], 1)]);
    let request =
        request(|request| (request.topics, request.broker_list) = (Some(vec!["a".into()]), Some(vec![2, 3, 4, 5])));
    for kafka in ["3.9", "4.1"] {
        let mut file = model.json();
        file["kafka"] = kafka.into();
        let plan = policy("kafka-generate").unwrap().plan(&Cluster::from_json(&file.to_string()).unwrap(), &request);
        assert_eq!(model.after(&plan.unwrap()).sums(|_| 1), [1, 1, 4, 4, 4, 4], "{kafka}");
    }
}

#[test]
fn kafka_generate_copies_far_more_than_count() {
    let model = Model::new((0..9).map(|id| id % 3)).scatter(6, 300, &[3], &mut random(1));
    let moves = |name| model.copied(&model.planned(name, &Request::default()), |_| 1);
    assert!(moves("kafka-generate") > 3 * moves("count") / 2);
    assert_eq!(range(&model.planned("count", &Request::default()).sums(|_| 1)), 0);
}

#[test]
fn a_finished_plan_is_checked_against_the_request() {
    let cluster = Cluster::from_json(&ring().json().to_string()).unwrap();
    let moved = Reassignment::new("t", 0, vec![2, 1]);
    let plan = Plan::new(vec![moved.clone(), Reassignment::new("t", 1, vec![1, 2])]);
    assert_eq!(plan.plan(&cluster, &Request::default()).unwrap().partitions, [moved]);
    assert_eq!(plan.plan(&cluster, &removing(&[0])).unwrap_err().cause(), "the given plan leaves t-2 on broker 0");
    assert!(plan.plan(&cluster, &request(|request| request.max_moves = Some(0))).is_err());
}
