//! What each request does, and Kafka's error for what it refuses.

use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::*;
use serde_json::json;

use crate::client::*;
use crate::{Served, cluster, codes};

const LEADER_LIST: &str = "leader.replication.throttled.replicas";
const SET: i8 = 0;
const DELETE: i8 = 1;
const APPEND: i8 = 2;
const SUBTRACT: i8 = 3;

fn errors<const N: usize>(errors: [ResponseError; N]) -> [i16; N] {
    errors.map(|error| error.code())
}

/// A setting's value, and its `ConfigSource`.
fn setting(client: &mut Client, kind: i8, name: &str, key: &str) -> (String, i8) {
    let entry = client.send(&description(kind, name, Some(&[key]))).results.swap_remove(0).configs.swap_remove(0);
    (entry.value.unwrap().to_string(), entry.config_source)
}

fn moving(client: &mut Client) -> Vec<i32> {
    let topics = client.send(&ListPartitionReassignmentsRequest::default().with_topics(None)).topics;
    topics.iter().flat_map(|topic| &topic.partitions).map(|it| it.partition_index).collect()
}

#[test]
fn a_move_under_a_throttle_set_by_hand_takes_as_long_as_the_step_does() {
    let mut served = Served::paused(&cluster("4.3", "kraft"));
    let mut client = served.client();
    let lists = [(LEADER_LIST, SET, "0:1,0:2,0:3"), ("follower.replication.throttled.replicas", SET, "0:4")];
    assert_eq!(client.configure(TOPIC, "orders", &lists), 0);
    for id in 1..=4 {
        let rates = ["leader.replication.throttled.rate", "follower.replication.throttled.rate"]
            .map(|key| (key, SET, "1000000"));
        assert_eq!(served.broker(id).configure(BROKER, &id.to_string(), &rates), 0);
    }
    assert_eq!(client.reassign("orders", &[(0, Some(&[4, 2, 3]))]), [0]);
    served.ctl("sleep 10m");
    assert_eq!((moving(&mut client), client.states()[0].clone()), (vec![0], (1, vec![4, 2, 3, 1], vec![1, 2, 3])));
    assert!(served.ctl("wait reassigned").starts_with("Reassigned after"));
    assert_eq!((moving(&mut client), client.states()[0].clone()), (vec![], (4, vec![4, 2, 3], vec![2, 3, 4])));
    let result = served.finish();
    assert!(codes(&result).contains(&"throttle_left_in_place"));

    let plan = json!({"partitions": [{"topic": "orders", "partition": 0, "replicas": [4, 2, 3]}]});
    let plain =
        json!({"cluster": cluster("4.3", "kraft"), "steps": [{"reassign": {"plan": plan, "throttle": "1 MB/s"}}]});
    let expected = brokersim::Scenario::from_json(&plain.to_string()).unwrap().run().end.seconds();
    assert!((result["end_s"].as_f64().unwrap() - expected).abs() < 0.1, "{} against {expected}", result["end_s"]);
}

#[test]
fn each_entry_of_a_reassignment_is_judged_alone() {
    let served = Served::paused(&cluster("4.3", "kraft"));
    let mut client = served.client();
    let entries: [(_, Option<&[i32]>); 6] =
        [(7, Some(&[1])), (0, Some(&[1, 9])), (0, Some(&[1, 1])), (0, Some(&[])), (0, None), (1, Some(&[2, 3, 4]))];
    let refused = [
        UnknownTopicOrPartition,
        InvalidReplicaAssignment,
        InvalidReplicaAssignment,
        InvalidReplicaAssignment,
        NoReassignmentInProgress,
    ];
    assert_eq!(client.reassign("orders", &entries), [&errors(refused)[..], &[0]].concat());
    assert_eq!(moving(&mut client), [1]);
    let fixed = reassignment("orders", &[(0, Some(&[1, 2]))]).with_allow_replication_factor_change(false);
    assert_eq!(client.send(&fixed).responses[0].partitions[0].error_code, InvalidReplicationFactor.code());
}

#[test]
fn the_controller_takes_what_kafkas_tool_would_not_send() {
    for (controller, onto_stopped) in [("kraft", 0), ("zookeeper", InvalidReplicaAssignment.code())] {
        let mut served = Served::paused(&cluster("3.9", controller));
        let mut client = served.client();
        // The tool of 3.9 does not cancel a move that only adds.
        assert_eq!([Some(&[1, 2, 3, 4][..]), None].map(|target| client.reassign("orders", &[(0, target)])), [[0], [0]]);
        assert_eq!(client.states()[0].1, [1, 2, 3]);
        served.ctl("stop 3,4");
        assert_eq!(client.reassign("orders", &[(0, Some(&[2, 1, 3])), (1, Some(&[2, 1, 4]))]), [0, onto_stopped]);
        assert_eq!(client.states()[0].1, [2, 1, 3]);
        let result = served.finish();
        assert!(!codes(&result).contains(&"step_refused"));
        assert_eq!(result["outcome"], if onto_stopped == 0 { "stalled" } else { "settled" });
    }
}

#[test]
fn kraft_starts_the_moves_that_it_has_records_for() {
    for (kafka, started) in [("3.4", 0), ("3.5", 10_000)] {
        let partitions = Vec::from_iter((0..10_001).map(|number| json!({"partition": number, "replicas": [1, 2]})));
        let served = Served::paused(
            &json!({"kafka": kafka, "brokers": {"count": 2}, "topics": [{"name": "t", "partitions": partitions}]}),
        );
        let codes =
            served.client().reassign("t", &Vec::from_iter((0..10_001).map(|number| (number, Some(&[2, 1][..])))));
        assert_eq!(
            (codes.iter().filter(|&&code| code == 0).count(), codes[10_000]),
            (started, UnknownServerError.code())
        );
        assert_eq!(served.client().states().iter().filter(|state| state.1 == [2, 1]).count(), started);
    }
}

#[test]
fn with_zookeeper_only_the_controller_takes_its_requests() {
    let served = Served::paused(&cluster("3.9", "zookeeper"));
    let created = |id| served.broker(id).send(&new_topic("t", 1, 1, &[])).topics[0].error_code;
    assert_eq!([created(2), served.broker(2).reassign("orders", &[(0, Some(&[1]))])[0]], errors([NotController; 2]));
    served.ctl("stop 1");
    assert_eq!((served.client().metadata().controller_id, created(2)), (2.into(), 0));
}

#[test]
fn elections_say_what_was_not_needed_and_what_cannot_be() {
    let served = Served::paused(&cluster("4.3", "kraft"));
    let elect = |partitions| {
        let topics = served.client().send(&election(partitions)).replica_election_results;
        Vec::from_iter(topics[0].partition_result.iter().map(|it| it.error_code))
    };
    served.ctl("stop 2");
    assert_eq!(
        elect(Some(&[0, 1, 2])),
        errors([ElectionNotNeeded, PreferredLeaderNotAvailable, UnknownTopicOrPartition])
    );
    served.ctl("start 2");
    served.ctl("wait in_sync");
    assert_eq!((elect(None), served.client().states()[1].0), (vec![0], 2));
}

#[test]
fn topics_are_created_and_grown_where_they_are_asked_for() {
    let mut served = Served::paused(&cluster("4.3", "kraft"));
    let mut client = served.client();
    let refused = [
        new_topic("orders", 1, 1, &[]),
        new_topic("a b", 1, 1, &[]),
        new_topic("a", 0, 1, &[]),
        new_topic("a", 1, 5, &[]),
        new_topic("a", -1, -1, &[&[1, 2], &[3]]),
        new_topic("a", 1, -1, &[&[1]]),
        new_topic("a", 20_000, 1, &[]),
    ];
    let expected = [
        TopicAlreadyExists,
        InvalidTopicException,
        InvalidPartitions,
        InvalidReplicationFactor,
        InvalidReplicaAssignment,
        InvalidRequest,
        PolicyViolation,
    ];
    assert_eq!(refused.map(|request| client.send(&request).topics[0].error_code), errors(expected));
    let trial = client.send(&new_topic("a", -1, -1, &[]).with_validate_only(true)).topics.swap_remove(0);
    assert_eq!((trial.error_code, trial.num_partitions, client.metadata().topics.len()), (0, 1, 1));

    let id = client.send(&new_topic("a", -1, -1, &[&[4, 1]])).topics[0].topic_id;
    let by_id = metadata_request::MetadataRequestTopic::default().with_name(None).with_topic_id(id);
    assert_eq!(client.send(&MetadataRequest::default().with_topics(Some(vec![by_id]))).topics[0].name, Some(text("a")));
    let grown = [
        growth("a", 1, None),
        growth("b", 2, None),
        growth("a", 3, Some(&[&[1, 2]])),
        growth("a", 2, Some(&[&[3, 2]])),
    ];
    let refusals = errors([InvalidPartitions, UnknownTopicOrPartition, InvalidReplicaAssignment]);
    assert_eq!(grown.map(|request| client.send(&request).results[0].error_code)[..], [&refusals[..], &[0]].concat());
    assert_eq!(client.states(), [(4, vec![4, 1], vec![4, 1]), (3, vec![3, 2], vec![3, 2])]);
    assert_eq!(setting(&mut client, TOPIC, "a", "retention.ms"), ("5000".into(), 1));
    served.finish();
}

#[test]
fn settings_are_layered_and_altered_as_in_kafka() {
    let mut input = cluster("4.3", "kraft");
    input["config"] = json!({"log.retention.hours": 2, "segment.ms": 5000});
    let mut served = Served::paused(&input);
    let mut client = served.client();
    let of_orders = |client: &mut Client, key| setting(client, TOPIC, "orders", key);
    assert_eq!(
        ["retention.ms", "segment.ms"].map(|key| of_orders(&mut client, key)),
        [("7200000".into(), 5), ("5000".into(), 3)]
    );
    assert_eq!(client.configure(BROKER, "", &[("log.roll.ms", SET, "6000")]), 0);
    assert_eq!(of_orders(&mut client, "segment.ms").0, "6000");

    for (operation, value, list) in [
        (APPEND, "0:1,0:2", "0:1,0:2"),
        (APPEND, "0:2,1:3", "0:1,0:2,1:3"),
        (SUBTRACT, "0:2", "0:1,1:3"),
        (DELETE, "", ""),
    ] {
        assert_eq!(client.configure(TOPIC, "orders", &[(LEADER_LIST, operation, value)]), 0);
        assert_eq!(of_orders(&mut client, LEADER_LIST).0, list);
    }
    let refused = [
        (TOPIC, "orders", ("retention.ms", SET, "1h")),
        (TOPIC, "orders", ("retention.ms", APPEND, "1")),
        (TOPIC, "none", ("retention.ms", SET, "1")),
        (BROKER, "2", ("num.replica.fetchers", SET, "2")),
        (BROKER, "1", ("replica.lag.time.max.ms", SET, "2")),
    ];
    let expected = [InvalidConfig, InvalidConfig, UnknownTopicOrPartition, InvalidRequest, InvalidRequest];
    assert_eq!(refused.map(|(kind, name, change)| client.configure(kind, name, &[change])), errors(expected));

    let entry =
        alter_configs_request::AlterableConfig::default().with_name(text("flush.ms")).with_value(Some(text("9")));
    let whole = alter_configs_request::AlterConfigsResource::default()
        .with_resource_type(TOPIC)
        .with_resource_name(text("orders"));
    client.send(&AlterConfigsRequest::default().with_resources(vec![whole.with_configs(vec![entry])]));
    assert_eq!(
        ["flush.ms", "min.insync.replicas"].map(|key| of_orders(&mut client, key)),
        [("9".into(), 1), ("1".into(), 3)]
    );
    served.finish();
    assert!(served.read("stderr.txt").contains("flush.ms is kept but ignored"));
}

#[test]
fn a_replica_goes_to_another_directory_through_a_future_log() {
    let mut input = cluster("4.3", "kraft");
    input["brokers"][0]["config"] = json!({"replica.alter.log.dirs.io.max.bytes.per.second": 10_000_000});
    let mut served = Served::paused(&input);
    let moved =
        |id, path, partition| served.broker(id).send(&dir_move(path, &[partition])).results[0].partitions[0].error_code;
    let logs = |id| {
        let dirs = served.broker(id).send(&DescribeLogDirsRequest::default().with_topics(None)).results;
        let of_dir = |dir: &describe_log_dirs_response::DescribeLogDirsResult| {
            let logs = dir.topics.iter().flat_map(|topic| &topic.partitions);
            Vec::from_iter(logs.map(|log| (log.partition_index, log.is_future_key, log.offset_lag > 0)))
        };
        Vec::from_iter(dirs.iter().map(of_dir))
    };
    assert_eq!(
        [moved(1, "/c", 0), moved(4, "/b", 0), moved(1, "/b", 5)],
        errors([LogDirNotFound, ReplicaNotAvailable, UnknownTopicOrPartition])
    );
    assert_eq!(
        (served.client().reassign("orders", &[(1, Some(&[2, 3, 4]))]), moved(4, "/b", 1), moved(1, "/b", 0)),
        (vec![0], 0, 0)
    );
    assert_eq!(logs(1), [vec![(0, false, false), (1, false, false)], vec![(0, true, true)]]);
    served.ctl("wait reassigned");
    assert_eq!([logs(1), logs(4)], [[vec![], vec![(0, false, false)]], [vec![], vec![(1, false, false)]]]);
    assert_eq!(served.finish()["outcome"], "settled");
}

#[test]
fn offsets_count_bytes_and_come_from_the_leader() {
    let served = Served::paused(&cluster("4.3", "kraft"));
    served.ctl("sleep 100");
    let asked =
        |id, timestamp| served.broker(id).send(&offsets(0, timestamp)).topics.swap_remove(0).partitions.swap_remove(0);
    assert_eq!([asked(1, -2).offset, asked(1, -1).offset / 100], [0, 10_001_000]);
    assert_eq!(
        [asked(2, -1).error_code, asked(1, 5).error_code],
        errors([NotLeaderOrFollower, UnsupportedForMessageFormat])
    );
}

#[test]
fn partitions_come_in_pages_that_leave_none_out() {
    let topics = [("a", 3), ("b", 2), ("c", 4)]
        .map(|(name, count)| json!({"name": name, "partition_count": count, "replication_factor": 1}));
    let served = Served::paused(&json!({"brokers": {"count": 1}, "topics": topics}));
    for limit in [1, 2, 3, 5, 100] {
        let (mut request, mut seen) =
            (DescribeTopicPartitionsRequest::default().with_response_partition_limit(limit), String::new());
        loop {
            let page = served.client().send(&request);
            let rows =
                page.topics.iter().flat_map(|topic| topic.partitions.iter().map(move |it| (topic, it.partition_index)));
            let rows = Vec::from_iter(
                rows.map(|(topic, number)| format!("{}{number}", topic.name.as_ref().unwrap().as_str())),
            );
            assert!(rows.len() <= limit as usize);
            seen += &rows.concat();
            let Some(next) = page.next_cursor else { break };
            request.cursor = Some(
                describe_topic_partitions_request::Cursor::default()
                    .with_topic_name(next.topic_name)
                    .with_partition_index(next.partition_index),
            );
        }
        assert_eq!(seen, "a0a1a2b0b1c0c1c2c3", "{limit}");
    }
}
