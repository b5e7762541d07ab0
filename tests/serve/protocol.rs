//! Versions, and what becomes of bytes that are no request.

use std::io::{Read, Write};

use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Request};

use crate::client::*;
use crate::{Served, cluster};

/// A request of each kind, with something in each of its lists, in every version that `client`'s broker lists.
fn every_request(client: &mut Client) -> Vec<Vec<u8>> {
    fn each<R: Request>(client: &mut Client, request: R) -> Vec<Vec<u8>> {
        let (oldest, newest) = client.versions(R::KEY).unwrap_or((0, -1));
        (oldest..=newest)
            .inspect(|&version| _ = client.send_as(&request, version))
            .map(|it| frame(&request, it))
            .collect()
    }
    let topic = |name| metadata_request::MetadataRequestTopic::default().with_name(Some(text(name)));
    let described = describe_topic_partitions_request::TopicRequest::default().with_name(text("orders"));
    let moving = list_partition_reassignments_request::ListPartitionReassignmentsTopics::default();
    let logs = describe_log_dirs_request::DescribableLogDirTopic::default().with_topic(text("orders"));
    let read = offset_fetch_request::OffsetFetchRequestTopic::default().with_name(text("orders"));
    let setting = alter_configs_request::AlterableConfig::default().with_name(text("retention.ms"));
    let replaced = alter_configs_request::AlterConfigsResource::default().with_resource_type(TOPIC);
    let replaced =
        replaced.with_resource_name(text("orders")).with_configs(vec![setting.with_value(Some(text("9000000")))]);
    [
        each(client, ApiVersionsRequest::default()),
        each(client, MetadataRequest::default().with_topics(Some(vec![topic("orders"), topic("none")]))),
        each(client, DescribeClusterRequest::default()),
        each(client, DescribeTopicPartitionsRequest::default().with_topics(vec![described])),
        each(client, new_topic("new", -1, -1, &[&[1, 2], &[2, 3]]).with_validate_only(true)),
        each(client, growth("orders", 3, Some(&[&[1, 2, 3]]))),
        each(client, description(BROKER, "1", Some(&["log.dirs", "num.replica.fetchers"]))),
        each(client, AlterConfigsRequest::default().with_resources(vec![replaced])),
        each(client, alteration(BROKER, "1", &[("num.replica.fetchers", 0, "2")])),
        each(client, reassignment("orders", &[(0, Some(&[1, 2, 4])), (1, None)])),
        each(
            client,
            ListPartitionReassignmentsRequest::default()
                .with_topics(Some(vec![moving.with_name(text("orders")).with_partition_indexes(vec![0])])),
        ),
        each(client, election(Some(&[0, 1]))),
        each(client, DescribeLogDirsRequest::default().with_topics(Some(vec![logs.with_partitions(vec![0])]))),
        each(client, dir_move("/b", &[1])),
        each(client, offsets(0, -1)),
        each(client, ListGroupsRequest::default()),
        each(
            client,
            OffsetFetchRequest::default()
                .with_group_id(text("group-1"))
                .with_topics(Some(vec![read.with_partition_indexes(vec![0])])),
        ),
    ]
    .concat()
}

#[test]
fn every_version_that_is_listed_is_answered() {
    for (kafka, controller) in
        [("2.3", "zookeeper"), ("2.5", "zookeeper"), ("3.3", "kraft"), ("3.9", "zookeeper"), ("4.3", "kraft")]
    {
        let mut served = Served::paused(&cluster(kafka, controller));
        let mut client = served.client();
        let listed = client.send(&ApiVersionsRequest::default()).api_keys;
        let versions = listed.iter().map(|api| api.max_version - api.min_version + 1).sum::<i16>();
        assert_eq!(every_request(&mut client).len(), versions as usize, "{kafka}");
        assert!(!crate::codes(&served.finish()).contains(&"step_refused"), "{kafka}");
    }
}

#[test]
fn versions_are_those_of_the_release() {
    let keys = [
        ApiKey::Metadata,
        ApiKey::AlterPartitionReassignments,
        ApiKey::DescribeCluster,
        ApiKey::DescribeTopicPartitions,
        ApiKey::Produce,
        ApiKey::Fetch,
    ];
    for (kafka, controller, newest) in [
        ("2.3", "zookeeper", [8, -1, -1, -1, -1, -1]),
        ("2.8", "zookeeper", [11, 0, 0, -1, -1, -1]),
        ("3.9", "zookeeper", [12, 0, 1, -1, -1, -1]),
        ("3.9", "kraft", [12, 0, 1, 0, -1, -1]),
        ("4.3", "kraft", [13, 1, 2, 0, -1, -1]),
    ] {
        let served = Served::paused(&cluster(kafka, controller));
        assert_eq!(keys.map(|key| served.client().versions(key as i16).map_or(-1, |it| it.1)), newest, "{kafka}");
    }
}

#[test]
fn a_newer_client_is_told_which_versions_to_ask_with() {
    let served = Served::paused(&cluster("2.3", "zookeeper"));
    let answer = served.client().exchange(&frame(&ApiVersionsRequest::default(), 4)).unwrap();
    let response = ApiVersionsResponse::decode(&mut &answer[4..], 0).unwrap();
    let own = response.api_keys.iter().find(|api| api.api_key == ApiKey::ApiVersions as i16).unwrap();
    assert_eq!((response.error_code, own.max_version), (35, 2));
    assert!(served.client().exchange(&frame(&MetadataRequest::default(), 12)).is_err());
}

#[test]
fn what_is_no_request_closes_its_own_connection() {
    let mut served = Served::paused(&cluster("4.3", "kraft"));
    let mut bystander = served.client();
    let header = |version| frame(&MetadataRequest::default().with_topics(None), version);
    let (fixed, compact) = (header(1), header(12));
    for frame in [
        vec![],
        vec![0, 3, 0],
        vec![0x7f; 40],
        [&fixed[..fixed.len() - 4], &[0x7f, 0xff, 0xff, 0xff]].concat(),
        [&compact[..compact.len() - 4], &[0xff, 0xff, 0xff, 0xff, 0x0f]].concat(),
        frame(&ProduceRequest::default(), 9),
        b"\xff\xff{\"Speed\": {\"factor\": -1}}".to_vec(),
    ] {
        assert!(served.client().exchange(&frame).is_err(), "{frame:?}");
    }
    let Client(mut browser) = served.client();
    browser.write_all(b"POST").unwrap();
    assert_eq!(browser.read(&mut [0]).unwrap(), 0);
    let Client(mut silent) = served.client();
    silent.write_all(&[0, 0, 0, 9, 0]).unwrap();
    assert_eq!(bystander.states().len(), 2);
    assert_eq!(served.finish()["steps"], serde_json::json!([]));
    assert!(
        ["Metadata request is malformed", "Produce is not served", "over 100 MiB"]
            .iter()
            .all(|it| served.read("stderr.txt").contains(it))
    );
}

#[test]
fn no_damaged_request_harms_the_server_or_its_scenario() {
    let mut served = Served::paused(&cluster("4.3", "kraft"));
    let mut client = served.client();
    for whole in every_request(&mut client) {
        for (at, byte) in (8..whole.len()).flat_map(|at| [0, 0x7f, 0xff].map(|byte| (at, byte))) {
            let mut damaged = whole.clone();
            damaged[at] = byte;
            if client.exchange(&damaged).is_err() {
                client = served.client();
            }
        }
    }
    served.finish();
    let stderr = served.read("stderr.txt");
    assert!(!stderr.contains("panicked") && !stderr.contains("cannot be simulated"), "{stderr}");
}
