//! A bare client of Kafka's protocol, and the requests that several tests send.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use kafka_protocol::messages::alter_partition_reassignments_request::{ReassignablePartition, ReassignableTopic};
use kafka_protocol::messages::alter_replica_log_dirs_request::{AlterReplicaLogDir, AlterReplicaLogDirTopic};
use kafka_protocol::messages::incremental_alter_configs_request::{AlterConfigsResource, AlterableConfig};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

use crate::Served;

pub const TOPIC: i8 = 2;
pub const BROKER: i8 = 4;

pub struct Client(pub TcpStream);

pub fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from(text.to_owned()).into()
}

pub fn ids(ids: &[i32]) -> Vec<BrokerId> {
    ids.iter().map(|&id| id.into()).collect()
}

/// Without its length.
pub fn frame<R: Request>(request: &R, version: i16) -> Vec<u8> {
    let (header, mut frame) =
        (RequestHeader::default().with_request_api_key(R::KEY).with_correlation_id(7), Vec::new());
    header.with_request_api_version(version).encode(&mut frame, R::header_version(version)).unwrap();
    request.encode(&mut frame, version).unwrap();
    frame
}

impl Client {
    pub fn connect(address: &str) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(stream)
    }

    pub fn exchange(&mut self, frame: &[u8]) -> io::Result<Vec<u8>> {
        self.0.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())?;
        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let mut answer = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut answer).map(|()| answer)
    }

    #[track_caller]
    pub fn send_as<R: Request>(&mut self, request: &R, version: i16) -> R::Response {
        let answer = self.exchange(&frame(request, version));
        let mut rest = &answer.unwrap_or_else(|error| panic!("version {version} of request {}: {error}", R::KEY))[..];
        assert_eq!(ResponseHeader::decode(&mut rest, R::Response::header_version(version)).unwrap().correlation_id, 7);
        let response = R::Response::decode(&mut rest, version).unwrap();
        assert!(rest.is_empty());
        response
    }

    pub fn versions(&mut self, key: i16) -> Option<(i16, i16)> {
        let listed = self.send_as(&ApiVersionsRequest::default(), 0).api_keys;
        listed.iter().find(|api| api.api_key == key).map(|api| (api.min_version, api.max_version))
    }

    /// In the newest version that the broker has.
    #[track_caller]
    pub fn send<R: Request>(&mut self, request: &R) -> R::Response {
        let (_, newest) = self.versions(R::KEY).unwrap();
        self.send_as(request, newest)
    }

    pub fn metadata(&mut self) -> MetadataResponse {
        self.send(&MetadataRequest::default().with_topics(None))
    }

    /// The leader, replicas and ISR of each partition of the first topic.
    pub fn states(&mut self) -> Vec<(i32, Vec<i32>, Vec<i32>)> {
        let plain = |ids: &[BrokerId]| ids.iter().map(|id| id.0).collect();
        let partitions = self.metadata().topics.swap_remove(0).partitions;
        partitions.iter().map(|it| (it.leader_id.0, plain(&it.replica_nodes), plain(&it.isr_nodes))).collect()
    }

    /// Gives each entry's error code.
    pub fn reassign(&mut self, topic: &str, targets: &[(i32, Option<&[i32]>)]) -> Vec<i16> {
        self.send(&reassignment(topic, targets)).responses[0].partitions.iter().map(|it| it.error_code).collect()
    }

    pub fn configure(&mut self, kind: i8, name: &str, changes: &[(&str, i8, &str)]) -> i16 {
        self.send(&alteration(kind, name, changes)).responses[0].error_code
    }
}

impl Served {
    pub fn client(&self) -> Client {
        Client::connect(&self.address)
    }

    pub fn address_of(&self, id: i32) -> String {
        let brokers = self.client().metadata().brokers;
        brokers.iter().find(|it| it.node_id == id).map(|it| format!("{}:{}", it.host, it.port)).unwrap()
    }

    pub fn broker(&self, id: i32) -> Client {
        Client::connect(&self.address_of(id))
    }
}

pub fn reassignment(topic: &str, targets: &[(i32, Option<&[i32]>)]) -> AlterPartitionReassignmentsRequest {
    let entry = |&(number, replicas): &(i32, Option<&[i32]>)| {
        ReassignablePartition::default().with_partition_index(number).with_replicas(replicas.map(ids))
    };
    let topic =
        ReassignableTopic::default().with_name(text(topic)).with_partitions(targets.iter().map(entry).collect());
    AlterPartitionReassignmentsRequest::default().with_topics(vec![topic])
}

/// Each change is a key, an operation and a value.
pub fn alteration(kind: i8, name: &str, changes: &[(&str, i8, &str)]) -> IncrementalAlterConfigsRequest {
    let entry = |&(key, operation, value): &(&str, i8, &str)| {
        AlterableConfig::default().with_name(text(key)).with_config_operation(operation).with_value(Some(text(value)))
    };
    let resource = AlterConfigsResource::default().with_resource_type(kind).with_resource_name(text(name));
    IncrementalAlterConfigsRequest::default()
        .with_resources(vec![resource.with_configs(changes.iter().map(entry).collect())])
}

pub fn dir_move(path: &str, partitions: &[i32]) -> AlterReplicaLogDirsRequest {
    let topic = AlterReplicaLogDirTopic::default().with_name(text("orders")).with_partitions(partitions.into());
    AlterReplicaLogDirsRequest::default()
        .with_dirs(vec![AlterReplicaLogDir::default().with_path(text(path)).with_topics(vec![topic])])
}

pub fn election(partitions: Option<&[i32]>) -> ElectLeadersRequest {
    let topic = |numbers: &[i32]| {
        elect_leaders_request::TopicPartitions::default().with_topic(text("orders")).with_partitions(numbers.into())
    };
    ElectLeadersRequest::default().with_topic_partitions(partitions.map(|numbers| vec![topic(numbers)]))
}

pub fn description(kind: i8, name: &str, keys: Option<&[&str]>) -> DescribeConfigsRequest {
    let resource = describe_configs_request::DescribeConfigsResource::default()
        .with_resource_type(kind)
        .with_resource_name(text(name));
    let keys = keys.map(|keys| keys.iter().map(|key| text(key)).collect());
    DescribeConfigsRequest::default()
        .with_resources(vec![resource.with_configuration_keys(keys)])
        .with_include_synonyms(true)
}

pub fn offsets(partition: i32, timestamp: i64) -> ListOffsetsRequest {
    let asked =
        list_offsets_request::ListOffsetsPartition::default().with_partition_index(partition).with_timestamp(timestamp);
    let topic =
        list_offsets_request::ListOffsetsTopic::default().with_name(text("orders")).with_partitions(vec![asked]);
    ListOffsetsRequest::default().with_topics(vec![topic])
}

pub fn new_topic(name: &str, partitions: i32, factor: i16, lists: &[&[i32]]) -> CreateTopicsRequest {
    use create_topics_request::{CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig};
    let list = |(number, list): (i32, &&[i32])| {
        CreatableReplicaAssignment::default().with_partition_index(number).with_broker_ids(ids(list))
    };
    let config = CreatableTopicConfig::default().with_name(text("retention.ms")).with_value(Some(text("5000")));
    let topic =
        CreatableTopic::default().with_name(text(name)).with_num_partitions(partitions).with_replication_factor(factor);
    let topic = topic.with_assignments((0..).zip(lists).map(list).collect()).with_configs(vec![config]);
    CreateTopicsRequest::default().with_topics(vec![topic])
}

pub fn growth(name: &str, total: i32, lists: Option<&[&[i32]]>) -> CreatePartitionsRequest {
    use create_partitions_request::{CreatePartitionsAssignment, CreatePartitionsTopic};
    let lists = lists
        .map(|all| all.iter().map(|list| CreatePartitionsAssignment::default().with_broker_ids(ids(list))).collect());
    let topic = CreatePartitionsTopic::default().with_name(text(name)).with_count(total).with_assignments(lists);
    CreatePartitionsRequest::default().with_topics(vec![topic])
}
