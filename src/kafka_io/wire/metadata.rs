//! `Metadata`, `DescribeCluster` and `DescribeTopicPartitions`.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_cluster_response::DescribeClusterBroker;
use kafka_protocol::messages::describe_topic_partitions_response::{
    Cursor, DescribeTopicPartitionsResponsePartition, DescribeTopicPartitionsResponseTopic,
};
use kafka_protocol::messages::metadata_response::{
    MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic,
};
use kafka_protocol::messages::{
    BrokerId, DescribeClusterRequest, DescribeClusterResponse, DescribeTopicPartitionsRequest,
    DescribeTopicPartitionsResponse, MetadataRequest, MetadataResponse,
};
use uuid::Uuid;

use super::{Exchange, first_broker, text};
use crate::admin::BrokerState;
use crate::cluster::{BrokerIndex, PartitionIndex, Topic};
use crate::kafka_io::brokers::INTERNAL_TOPICS;
use crate::kafka_io::describe::topic_uuid;
use crate::kafka_io::features::SERVED_CLUSTER_ID;

/// With no authorizer, every `AclOperation` that applies is allowed. Each is a bit.
const ON_A_TOPIC: i32 = 0b1101_1111_1000;
const ON_THE_CLUSTER: i32 = 0b1_1111_1010_0000;
const NOT_ASKED: i32 = i32::MIN;
/// The default of `max.request.partition.size.limit`.
const LONGEST_PAGE: i32 = 2000;
const NO_BROKER: BrokerId = BrokerId(-1);
/// The model keeps no epochs, and clients take this for unknown.
const NO_EPOCH: i32 = -1;

fn operations(are_asked: bool, all: i32) -> i32 {
    if are_asked { all } else { NOT_ASKED }
}

fn is_internal(topic: &Topic) -> bool {
    INTERNAL_TOPICS.contains(&topic.name.as_str())
}

pub(super) fn id_of(topic: &str) -> Uuid {
    Uuid::from_u128(topic_uuid(topic))
}

impl<'a> Exchange<'a> {
    fn controller(&self) -> BrokerId {
        first_broker(self.kafka.live).map_or(NO_BROKER, |broker| self.id(broker))
    }

    fn node(&self, broker: BrokerIndex) -> MetadataResponseBroker {
        let address = self.at.addresses[usize::from(broker)];
        MetadataResponseBroker::default()
            .with_node_id(self.id(broker))
            .with_host(text(&address.ip().to_string()))
            .with_port(address.port().into())
            .with_rack(self.kafka.cluster.broker(broker).rack.as_deref().map(text))
    }

    /// No topic is created for being asked about.
    pub(super) fn topic(&self, name: &str) -> Result<&'a Topic, i16> {
        let cluster = self.kafka.cluster;
        let absent = || {
            self.kafka
                .check_name(name)
                .map_or(ResponseError::InvalidTopicException, |()| ResponseError::UnknownTopicOrPartition)
        };
        cluster.topic_index.get(name).map(|&topic| &cluster.topics[topic as usize]).ok_or_else(|| absent().code())
    }

    /// The replicas on brokers that are fenced, or in directories that have failed.
    fn offline_replicas(&self, index: PartitionIndex) -> Vec<BrokerId> {
        let (live, cluster) = (self.kafka.live, self.kafka.cluster);
        let is_offline = |&broker: &BrokerIndex| {
            let is_in_failed_dir = || {
                live.logs(index)
                    .iter()
                    .any(|it| it.broker == broker && !it.future && !live.is_dir_online(broker, it.dir))
            };
            !live.is_listed(broker)
                || cluster.broker(broker).log_dirs.iter().any(|dir| dir.failed) && is_in_failed_dir()
        };
        cluster.partition(index).state.replicas.iter().copied().filter(is_offline).map(|it| self.id(it)).collect()
    }

    fn partition_metadata(&self, index: PartitionIndex) -> MetadataResponsePartition {
        let state = &self.kafka.cluster.partition(index).state;
        let leader = state.leader.filter(|&leader| self.kafka.live.is_listed(leader));
        MetadataResponsePartition::default()
            .with_error_code(if leader.is_some() { 0 } else { ResponseError::LeaderNotAvailable.code() })
            .with_partition_index(self.number(index))
            .with_leader_id(leader.map_or(NO_BROKER, |leader| self.id(leader)))
            .with_leader_epoch(NO_EPOCH)
            .with_replica_nodes(self.ids(&state.replicas))
            .with_isr_nodes(self.ids(&state.isr))
            .with_offline_replicas(self.offline_replicas(index))
    }

    pub(super) fn metadata(&mut self, request: MetadataRequest) -> MetadataResponse {
        let known = &self.kafka.cluster.topic_index;
        let (mut names, mut topics) = (BTreeSet::new(), Vec::new());
        match &request.topics {
            Some(asked) if !asked.is_empty() || self.version > 0 => {
                let (by_name, by_id): (Vec<_>, Vec<_>) = asked.iter().partition(|one| one.topic_id.is_nil());
                names.extend(by_name.iter().map(|one| one.name.as_ref().map_or("", |name| name.as_str())));
                let ids: BTreeMap<_, _> =
                    known.keys().filter(|_| !by_id.is_empty()).map(|it| (id_of(it), it)).collect();
                for id in BTreeSet::from_iter(by_id.iter().map(|one| one.topic_id)) {
                    match ids.get(&id) {
                        Some(name) => _ = names.insert(name.as_str()),
                        None => topics.push(
                            MetadataResponseTopic::default()
                                .with_error_code(ResponseError::UnknownTopicId.code())
                                .with_name((self.version < 12).then(|| text("")))
                                .with_topic_id(id),
                        ),
                    }
                }
            }
            _ => names.extend(known.keys().map(String::as_str)),
        }
        topics.extend(names.into_iter().map(|name| {
            let named = MetadataResponseTopic::default().with_name(Some(text(name)));
            match self.topic(name) {
                Err(code) => named.with_error_code(code),
                Ok(topic) => named
                    .with_topic_id(id_of(name))
                    .with_is_internal(is_internal(topic))
                    .with_topic_authorized_operations(operations(
                        request.include_topic_authorized_operations,
                        ON_A_TOPIC,
                    ))
                    .with_partitions(topic.partitions.iter().map(|&index| self.partition_metadata(index)).collect()),
            }
        }));
        MetadataResponse::default()
            .with_brokers(self.kafka.live_brokers().into_iter().map(|broker| self.node(broker)).collect())
            .with_cluster_id(Some(text(SERVED_CLUSTER_ID)))
            .with_controller_id(self.controller())
            .with_cluster_authorized_operations(operations(
                request.include_cluster_authorized_operations,
                ON_THE_CLUSTER,
            ))
            .with_topics(topics)
    }

    pub(super) fn describe_cluster(&mut self, request: DescribeClusterRequest) -> DescribeClusterResponse {
        const OF_BROKERS: i8 = 1;
        let (live, response) = (self.kafka.live, DescribeClusterResponse::default());
        if request.endpoint_type != OF_BROKERS {
            return response.with_error_code(ResponseError::MismatchedEndpointType.code());
        }
        let is_shown = |&broker: &BrokerIndex| {
            live.is_listed(broker)
                || request.include_fenced_brokers && live.broker_state(broker) != BrokerState::Planned
        };
        let described = |broker| {
            let node = self.node(broker);
            DescribeClusterBroker::default()
                .with_broker_id(node.node_id)
                .with_host(node.host)
                .with_port(node.port)
                .with_rack(node.rack)
                .with_is_fenced(!live.is_listed(broker))
        };
        response
            .with_cluster_id(text(SERVED_CLUSTER_ID))
            .with_controller_id(self.controller())
            .with_cluster_authorized_operations(operations(
                request.include_cluster_authorized_operations,
                ON_THE_CLUSTER,
            ))
            .with_brokers(self.kafka.cluster.broker_indexes().filter(is_shown).map(described).collect())
    }

    pub(super) fn describe_topic_partitions(
        &mut self,
        request: DescribeTopicPartitionsRequest,
    ) -> DescribeTopicPartitionsResponse {
        let (cluster, mut response) = (self.kafka.cluster, DescribeTopicPartitionsResponse::default());
        let names: BTreeSet<&str> = match &request.topics[..] {
            [] => cluster.topic_index.keys().map(String::as_str).collect(),
            asked => asked.iter().map(|topic| topic.name.as_str()).collect(),
        };
        let cursor = request.cursor.as_ref().map_or(("", 0), |it| (it.topic_name.as_str(), it.partition_index));
        let mut room = request.response_partition_limit.clamp(1, LONGEST_PAGE) as usize;
        for &name in names.range(cursor.0..) {
            let named = DescribeTopicPartitionsResponseTopic::default().with_name(Some(text(name)));
            let topic = match self.topic(name) {
                Ok(topic) => topic,
                Err(code) => {
                    response.topics.push(named.with_error_code(code));
                    continue;
                }
            };
            let first = topic.partitions.partition_point(|&index| (name, self.number(index)) < cursor);
            let (page, rest) = topic.partitions[first..].split_at(room.min(topic.partitions.len() - first));
            response.topics.extend((room > 0).then(|| {
                named
                    .with_topic_id(id_of(name))
                    .with_is_internal(is_internal(topic))
                    .with_topic_authorized_operations(ON_A_TOPIC)
                    .with_partitions(page.iter().map(|&index| self.partition_description(index)).collect())
            }));
            room -= page.len();
            if let Some(&next) = rest.first() {
                let next = Cursor::default().with_topic_name(text(name)).with_partition_index(self.number(next));
                return response.with_next_cursor(Some(next));
            }
        }
        response
    }

    fn partition_description(&self, index: PartitionIndex) -> DescribeTopicPartitionsResponsePartition {
        let (state, plain) = (&self.kafka.cluster.partition(index).state, self.partition_metadata(index));
        DescribeTopicPartitionsResponsePartition::default()
            .with_partition_index(plain.partition_index)
            .with_leader_id(plain.leader_id)
            .with_leader_epoch(plain.leader_epoch)
            .with_replica_nodes(plain.replica_nodes)
            .with_isr_nodes(plain.isr_nodes)
            .with_offline_replicas(plain.offline_replicas)
            .with_eligible_leader_replicas(Some(self.ids(&state.elr)))
            .with_last_known_elr(Some(self.ids(state.last_known_leader.as_slice())))
    }
}
