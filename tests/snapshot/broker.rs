//! Two stand-in brokers, for what `brokersim serve` never does: logins, denials, silence and races.
//!
//! `orders-0` is moving from broker 3, which is fenced, to broker 2. `orders-1` is led by broker 2.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, Request, StrBytes, decode_request_header_from_buffer};

pub const VOLUME: i64 = 4_000_000;

/// How the brokers depart from healthy ones of Kafka 4.1.
#[derive(Default)]
pub struct Quirks {
    /// The only password that `reader` may log in with, by PLAIN.
    pub password: Option<String>,
    /// A mechanism by which any login passes, and where each is noted.
    pub any_login: Option<(&'static str, Arc<Mutex<Vec<String>>>)>,
    pub tls: Option<Arc<rustls::ServerConfig>>,
    /// The value of a setting that a faulty broker does not hide.
    pub exposed: String,
    /// A request that one broker never answers.
    pub unanswered: Option<(i32, ApiKey)>,
    pub denied: Vec<ApiKey>,
    /// The connection is closed after each answer to these.
    pub hangs_up_after: Vec<ApiKey>,
    /// The user may describe no topic.
    pub hides_topics: bool,
}

struct Cluster {
    quirks: Quirks,
    ports: [u16; 2],
    /// `orders-1` grows each time that broker 2 reports it.
    growth: AtomicI64,
}

/// Serves each connection to a new port on its own thread, until the tests end.
pub fn listen(listener: TcpListener, serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> String {
    let (address, serve) = (listener.local_addr().unwrap().to_string(), Arc::new(serve));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = Arc::clone(&serve);
            thread::spawn(move || serve(stream));
        }
    });
    address
}

pub fn new_port() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

/// Gives the address of broker 1.
pub fn start(quirks: Quirks) -> String {
    let [first, second] = [new_port(), new_port()];
    let ports = [&first, &second].map(|listener| listener.local_addr().unwrap().port());
    let cluster = Arc::new(Cluster { quirks, ports, growth: AtomicI64::new(0) });
    let other = Arc::clone(&cluster);
    listen(second, move |stream| other.accept(2, stream));
    listen(first, move |stream| cluster.accept(1, stream))
}

/// A message with these fields, and defaults for the rest.
macro_rules! message {
    ($kind:ty { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut message = <$kind>::default();
        $(message.$field = $value;)*
        message
    }};
}

fn ids(ids: &[i32]) -> Vec<BrokerId> {
    ids.iter().map(|&id| id.into()).collect()
}

fn text(text: &str) -> StrBytes {
    text.to_owned().into()
}

fn orders() -> TopicName {
    text("orders").into()
}

fn reply<R: Request>(header: &RequestHeader, mut body: &[u8], answer: impl FnOnce(R) -> R::Response) -> Vec<u8> {
    let (version, mut frame) = (header.request_api_version, Vec::new());
    let header_version = ApiKey::try_from(R::KEY).unwrap().response_header_version(version);
    message!(ResponseHeader { correlation_id: header.correlation_id }).encode(&mut frame, header_version).unwrap();
    answer(<R as Decodable>::decode(&mut body, version).unwrap()).encode(&mut frame, version).unwrap();
    [&(frame.len() as u32).to_be_bytes()[..], &frame].concat()
}

impl Cluster {
    fn accept(&self, id: i32, stream: TcpStream) -> io::Result<()> {
        match self.quirks.tls.clone().map(rustls::ServerConnection::new) {
            Some(tls) => self.serve(id, rustls::StreamOwned::new(tls.unwrap(), stream)),
            None => self.serve(id, stream),
        }
    }

    fn serve(&self, id: i32, mut stream: impl Read + Write) -> io::Result<()> {
        let mut is_known = self.quirks.password.is_none() && self.quirks.any_login.is_none();
        let mechanism = self.quirks.any_login.as_ref().map_or("PLAIN", |login| login.0);
        loop {
            let mut length = [0; 4];
            stream.read_exact(&mut length)?;
            let mut frame = vec![0; u32::from_be_bytes(length).min(1 << 16) as usize];
            stream.read_exact(&mut frame)?;
            let mut body = frame.as_slice();
            let header = &decode_request_header_from_buffer(&mut body).map_err(io::Error::other)?;
            let key = ApiKey::try_from(header.request_api_key).unwrap();
            let answer = match key {
                _ if self.quirks.unanswered == Some((id, key)) => continue,
                ApiKey::ApiVersions => reply(header, body, |_: ApiVersionsRequest| self.versions(header)),
                ApiKey::SaslHandshake => reply(header, body, |request: SaslHandshakeRequest| {
                    let error_code = if request.mechanism.as_str() == mechanism { 0 } else { 33 };
                    message!(SaslHandshakeResponse { error_code: error_code, mechanisms: vec![text(mechanism)] })
                }),
                ApiKey::SaslAuthenticate => reply(header, body, |request: SaslAuthenticateRequest| {
                    let offered = String::from_utf8_lossy(&request.auth_bytes);
                    is_known = offered.strip_prefix("\0reader\0") == self.quirks.password.as_deref();
                    if let Some((_, logins)) = &self.quirks.any_login {
                        logins.lock().unwrap().push(offered.to_string());
                        is_known = true;
                    }
                    let error_code = if is_known { 0 } else { 58 };
                    message!(SaslAuthenticateResponse { error_code: error_code, error_message: Some(text(&offered)) })
                }),
                _ if is_known => self.answer(id, key, header, body),
                _ => return Ok(()),
            };
            stream.write_all(&answer)?;
            if self.quirks.hangs_up_after.contains(&key) {
                return Ok(());
            }
        }
    }

    fn answer(&self, id: i32, key: ApiKey, header: &RequestHeader, body: &[u8]) -> Vec<u8> {
        const DENIED: i16 = 31;
        let error = if self.quirks.denied.contains(&key) { DENIED } else { 0 };
        match key {
            ApiKey::Metadata => reply(header, body, |request| self.metadata(request)),
            ApiKey::DescribeCluster => reply(header, body, |_: DescribeClusterRequest| {
                use describe_cluster_response::DescribeClusterBroker as Broker;
                let fenced = message!(Broker { broker_id: 3.into(), rack: Some(text("r3")), is_fenced: true });
                message!(DescribeClusterResponse { brokers: vec![fenced] })
            }),
            ApiKey::DescribeTopicPartitions => reply(header, body, eligible_leaders),
            ApiKey::ListPartitionReassignments => {
                reply(header, body, |_: ListPartitionReassignmentsRequest| moves().with_error_code(error))
            }
            ApiKey::DescribeConfigs => reply(header, body, |request: DescribeConfigsRequest| {
                let results = request.resources.iter().map(|resource| self.settings(&resource.resource_name, error));
                message!(DescribeConfigsResponse { results: results.collect() })
            }),
            ApiKey::DescribeLogDirs => {
                reply(header, body, |_: DescribeLogDirsRequest| self.log_dirs(id).with_error_code(error))
            }
            ApiKey::ListOffsets => reply(header, body, |_: ListOffsetsRequest| ListOffsetsResponse::default()),
            ApiKey::ListGroups => reply(header, body, |_: ListGroupsRequest| {
                let group = |kind: &str| {
                    let name = text(&format!("{kind}-{id}")).into();
                    message!(list_groups_response::ListedGroup { group_id: name, protocol_type: text(kind) })
                };
                message!(ListGroupsResponse { groups: vec![group("consumer"), group("connect")] })
            }),
            ApiKey::OffsetFetch => reply(header, body, |_: OffsetFetchRequest| {
                use offset_fetch_response::{
                    OffsetFetchResponsePartition as Partition, OffsetFetchResponseTopic as Topic,
                };
                let partitions = vec![message!(Partition { committed_offset: 5 }); 2];
                let topics = vec![message!(Topic { name: orders(), partitions: partitions })];
                message!(OffsetFetchResponse { topics: topics, error_code: error })
            }),
            _ => panic!("{key:?} is not a request that only reads"),
        }
    }

    fn versions(&self, header: &RequestHeader) -> ApiVersionsResponse {
        use api_versions_response::{ApiVersion, FinalizedFeatureKey, SupportedFeatureKey};
        let keys = ApiKey::iter()
            .map(|key| message!(ApiVersion { api_key: key as i16, max_version: key.valid_versions().max }));
        let mut answer = message!(ApiVersionsResponse { api_keys: keys.collect() });
        if header.request_api_version >= 3 {
            let name = text("metadata.version");
            answer.supported_features = vec![message!(SupportedFeatureKey { name: name.clone(), max_version: 27 })];
            answer.finalized_features = [(name, 21), (text("eligible.leader.replicas.version"), 1)]
                .map(|(name, level)| message!(FinalizedFeatureKey { name: name, max_version_level: level }))
                .into();
        }
        answer
    }

    fn metadata(&self, request: MetadataRequest) -> MetadataResponse {
        use metadata_response::{MetadataResponseBroker, MetadataResponsePartition, MetadataResponseTopic};
        assert!(!request.allow_auto_topic_creation);
        let brokers = (1..).zip(self.ports).map(|(id, port): (i32, _)| {
            let broker = message!(MetadataResponseBroker { node_id: id.into(), rack: Some(text(&format!("r{id}"))) });
            broker.with_host(text("127.0.0.1")).with_port(port.into())
        });
        let partitions = [(0, ids(&[1, 2, 3])), (1, ids(&[2, 3]))].map(|(index, replicas)| {
            let partition = message!(MetadataResponsePartition { partition_index: index, leader_id: replicas[0] });
            partition.with_isr_nodes(vec![replicas[0]]).with_replica_nodes(replicas)
        });
        let topic = message!(MetadataResponseTopic { name: Some(orders()), partitions: partitions.into() });
        let topics = if request.topics.is_none() && !self.quirks.hides_topics { vec![topic] } else { vec![] };
        message!(MetadataResponse { brokers: brokers.collect(), controller_id: 1.into(), topics: topics })
    }

    fn settings(&self, name: &str, error: i16) -> describe_configs_response::DescribeConfigsResult {
        use describe_configs_response::{DescribeConfigsResourceResult as Entry, DescribeConfigsResult};
        let [topic, dynamic, fixed, built_in] = [1, 2, 4, 5];
        let entries = match name {
            _ if error != 0 => vec![],
            "" => vec![],
            "orders" => vec![("leader.replication.throttled.replicas", "0:1", topic), ("retention.ms", "9", built_in)],
            _ => vec![
                ("leader.replication.throttled.rate", if name == "1" { "1000" } else { "2000" }, dynamic),
                ("log.retention.hours", "48", fixed),
                ("num.replica.fetchers", "1", built_in),
                ("ssl.key.password", &self.quirks.exposed, fixed),
            ],
        };
        let entry =
            |(key, value, source)| message!(Entry { name: text(key), value: Some(text(value)), config_source: source });
        let configs = entries.into_iter().map(entry).collect();
        message!(DescribeConfigsResult { resource_name: text(name), configs: configs, error_code: error })
    }

    fn log_dirs(&self, id: i32) -> DescribeLogDirsResponse {
        use describe_log_dirs_response::{DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic};
        let sizes = match id {
            1 => vec![(0, 9000)],
            _ => vec![(0, 2000), (1, 500 + self.growth.fetch_add(1000, Ordering::Relaxed))],
        };
        let logs = sizes.into_iter();
        let logs = logs
            .map(|(index, size)| message!(DescribeLogDirsPartition { partition_index: index, partition_size: size }));
        let topics = vec![message!(DescribeLogDirsTopic { name: orders(), partitions: logs.collect() })];
        let dir = message!(DescribeLogDirsResult { log_dir: text("/data"), topics: topics });
        let dir = dir.with_total_bytes(VOLUME).with_usable_bytes(VOLUME / i64::from(id));
        message!(DescribeLogDirsResponse { results: vec![dir] })
    }
}

fn moves() -> ListPartitionReassignmentsResponse {
    use list_partition_reassignments_response::{OngoingPartitionReassignment, OngoingTopicReassignment};
    let moving = |index, replicas| {
        let moving = message!(OngoingPartitionReassignment { partition_index: index, replicas: ids(replicas) });
        moving.with_adding_replicas(ids(&[replicas[1]])).with_removing_replicas(ids(&[3]))
    };
    // The second has begun since the partitions were listed.
    let topic = message!(OngoingTopicReassignment {
        name: orders(),
        partitions: vec![moving(0, &[1, 2, 3]), moving(1, &[2, 1, 3])]
    });
    message!(ListPartitionReassignmentsResponse { topics: vec![topic] })
}

/// A partition to a page.
fn eligible_leaders(request: DescribeTopicPartitionsRequest) -> DescribeTopicPartitionsResponse {
    use describe_topic_partitions_response::{
        Cursor, DescribeTopicPartitionsResponsePartition as Partition, DescribeTopicPartitionsResponseTopic as Topic,
    };
    let index = request.cursor.map_or(0, |cursor| cursor.partition_index);
    let partition =
        message!(Partition { partition_index: index, eligible_leader_replicas: (index == 1).then(|| ids(&[3])) });
    let topics = vec![message!(Topic { name: Some(orders()), partitions: vec![partition] })];
    let next = (index == 0).then(|| message!(Cursor { topic_name: orders(), partition_index: 1 }));
    message!(DescribeTopicPartitionsResponse { topics: topics, next_cursor: next })
}
