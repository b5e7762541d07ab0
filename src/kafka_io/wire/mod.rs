//! Kafka's admin protocol, as the brokers of a simulated cluster speak it. `kafka-protocol` does the encoding.
//!
//! An answer reads the cluster and changes nothing: what a request does is a list of scenario steps.

mod apis;
mod configs;
mod groups;
mod layout;
mod logs;
mod metadata;
mod moves;
mod topics;

use std::net::SocketAddr;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{self, ApiKey, ApiVersionsResponse, RequestHeader, ResponseHeader, TopicName};
use kafka_protocol::protocol::{Decodable, Encodable, Request, StrBytes};
use serde_json::Value;

use super::brokers::{Kafka, Rejection};
use crate::admin::{BrokerState, View};
use crate::cluster::{BrokerId, BrokerIndex, PartitionIndex};
use crate::units::Time;

/// The end of a connection that a request arrives at.
pub(crate) struct Endpoint<'a> {
    pub broker: BrokerIndex,
    /// Of every broker.
    pub addresses: &'a [SocketAddr],
    /// When the request before this one was answered.
    pub previous: Time,
}

#[derive(Default)]
pub(crate) struct Reply {
    /// Without its length.
    pub response: Vec<u8>,
    /// As a scenario file has them, without their time.
    pub steps: Vec<Value>,
    /// What real brokers would leave unsaid.
    pub notes: Vec<String>,
}

/// One request, while it is answered.
struct Exchange<'a> {
    kafka: Kafka<'a>,
    at: Endpoint<'a>,
    version: i16,
    reply: Reply,
}

/// The error of one item in a response.
#[derive(Clone, Default)]
struct Fault {
    code: i16,
    message: Option<StrBytes>,
}

/// The broker that clients are told is the controller, and that the bootstrap address leads to.
pub(crate) fn first_broker(live: &dyn View) -> Option<BrokerIndex> {
    let first = |state| live.cluster().broker_indexes().find(|&broker| live.broker_state(broker) == state);
    first(BrokerState::Running).or_else(|| first(BrokerState::Stopping))
}

/// `frame` is without its length. The error says why the connection is to be closed, as Kafka closes it.
pub(crate) fn answer(frame: &[u8], live: &dyn View, at: Endpoint) -> Result<Reply, String> {
    let &[a, b, c, d, e, f, g, h, ..] = frame else { return Err("it is too short for a request".into()) };
    let (number, version) = (i16::from_be_bytes([a, b]), i16::from_be_bytes([c, d]));
    let key = ApiKey::try_from(number).map_err(|()| format!("no request has the key {number}"))?;
    let mut exchange = Exchange { kafka: Kafka::new(live), at, version, reply: Reply::default() };
    let header = ResponseHeader::default().with_correlation_id(i32::from_be_bytes([e, f, g, h]));
    let release = live.cluster().release;
    match apis::versions(key, release) {
        Some(versions) if versions.contains(&version) => exchange.serve(key, &header, frame)?,
        // In the oldest form, which tells any client what to ask with.
        Some(_) if key == ApiKey::ApiVersions => {
            let response = ApiVersionsResponse::default().with_api_keys(apis::listed(release));
            exchange.version = 0;
            exchange.encode(key, &header, &response.with_error_code(ResponseError::UnsupportedVersion.code()))?;
        }
        _ => return Err(format!("version {version} of {key:?} is not served for {release}")),
    }
    Ok(exchange.reply)
}

impl Exchange<'_> {
    fn serve(&mut self, key: ApiKey, header: &ResponseHeader, mut frame: &[u8]) -> Result<(), String> {
        let header_version = key.request_header_version(self.version);
        RequestHeader::decode(&mut frame, header_version).map_err(|_| malformed(key))?;
        layout::check(key, self.version, header_version >= 2, frame).ok_or_else(|| malformed(key))?;
        macro_rules! dispatch {
            ($($key:ident => $handler:ident,)*) => {
                match key {
                    $(ApiKey::$key => self.handle(key, header, frame, Self::$handler),)*
                    _ => unreachable!("{key:?} is not advertised"),
                }
            };
        }
        dispatch! {
            ApiVersions => api_versions,
            Metadata => metadata,
            DescribeCluster => describe_cluster,
            DescribeTopicPartitions => describe_topic_partitions,
            CreateTopics => create_topics,
            CreatePartitions => create_partitions,
            DescribeConfigs => describe_configs,
            AlterConfigs => alter_configs,
            IncrementalAlterConfigs => alter_configs_incrementally,
            AlterPartitionReassignments => alter_reassignments,
            ListPartitionReassignments => list_reassignments,
            ElectLeaders => elect_leaders,
            DescribeLogDirs => describe_log_dirs,
            AlterReplicaLogDirs => alter_log_dirs,
            ListOffsets => list_offsets,
            ListGroups => list_groups,
            OffsetFetch => fetch_offsets,
        }
    }

    fn handle<R: Request>(
        &mut self,
        key: ApiKey,
        header: &ResponseHeader,
        mut body: &[u8],
        handler: fn(&mut Self, R) -> R::Response,
    ) -> Result<(), String> {
        let response = handler(self, R::decode(&mut body, self.version).map_err(|_| malformed(key))?);
        self.encode(key, header, &response)
    }

    fn encode(&mut self, key: ApiKey, header: &ResponseHeader, body: &impl Encodable) -> Result<(), String> {
        let (frame, version) = (&mut self.reply.response, self.version);
        let encoded =
            header.encode(frame, key.response_header_version(version)).and_then(|()| body.encode(frame, version));
        encoded.map_err(|error| format!("the answer does not fit version {version} of {key:?}: {error}"))
    }

    /// A KRaft broker passes any request on. With ZooKeeper, only the controller takes these.
    fn require_controller(&self) -> Result<(), Fault> {
        let is_taken = self.kafka.dialect.kraft || first_broker(self.kafka.live) == Some(self.at.broker);
        if is_taken { Ok(()) } else { Err(ResponseError::NotController.into()) }
    }

    fn id(&self, broker: BrokerIndex) -> messages::BrokerId {
        messages::BrokerId(self.kafka.cluster.broker(broker).id as i32)
    }

    fn ids(&self, brokers: &[BrokerIndex]) -> Vec<messages::BrokerId> {
        brokers.iter().map(|&broker| self.id(broker)).collect()
    }

    fn partition(&self, topic: &str, number: i32) -> Option<PartitionIndex> {
        let cluster = self.kafka.cluster;
        cluster.partition_in(&cluster.topics[*cluster.topic_index.get(topic)? as usize], number.try_into().ok()?)
    }

    fn number(&self, index: PartitionIndex) -> i32 {
        self.kafka.cluster.partition(index).number as i32
    }

    /// `items` under their topics, both in the order of their first mention.
    fn by_topic<T>(&self, items: impl IntoIterator<Item = (PartitionIndex, T)>) -> Vec<(TopicName, Vec<T>)> {
        let (cluster, mut topics) = (self.kafka.cluster, Vec::<(TopicName, Vec<T>)>::new());
        let mut places = std::collections::BTreeMap::new();
        for (index, item) in items {
            let place = *places.entry(cluster.partition(index).topic).or_insert(topics.len());
            topics.extend((place == topics.len()).then(|| (text(&cluster.topic_of(index).name), Vec::new())));
            topics[place].1.push(item);
        }
        topics
    }
}

fn malformed(key: ApiKey) -> String {
    format!("its {key:?} request is malformed or too large")
}

fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from(text.to_owned()).into()
}

/// No broker has what becomes of a negative id.
fn broker_ids(ids: &[messages::BrokerId]) -> Vec<BrokerId> {
    ids.iter().map(|id| id.0 as BrokerId).collect()
}

impl Fault {
    fn new(error: ResponseError, message: impl AsRef<str>) -> Self {
        Self { code: error.code(), message: Some(text(message.as_ref())) }
    }

    fn of<T>(result: Result<T, impl Into<Self>>) -> Self {
        result.err().map(Into::into).unwrap_or_default()
    }
}

/// Clients have their own words for it.
impl From<ResponseError> for Fault {
    fn from(error: ResponseError) -> Self {
        Self { code: error.code(), message: None }
    }
}

impl From<Rejection> for Fault {
    fn from(rejection: Rejection) -> Self {
        Self { code: rejection.exception as i16, message: Some(text(&rejection.message)) }
    }
}
