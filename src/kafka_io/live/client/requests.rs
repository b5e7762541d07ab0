//! Every request that can be sent. None of them changes anything.

use std::ops::RangeInclusive;

use kafka_protocol::messages::{self, ApiKey, TopicName};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};

pub(crate) trait ReadOnly: Encodable + HeaderVersion {
    const KEY: ApiKey;
    /// The versions that have the fields we use.
    const VERSIONS: RangeInclusive<i16>;
    type Response: Decodable + HeaderVersion;
}

macro_rules! read_only {
    ($($key:ident $versions:expr, $request:ident => $response:ident;)*) => {$(
        impl ReadOnly for messages::$request {
            const KEY: ApiKey = ApiKey::$key;
            const VERSIONS: RangeInclusive<i16> = $versions;
            type Response = messages::$response;
        }
    )*};
}

read_only! {
    ApiVersions 0..=4, ApiVersionsRequest => ApiVersionsResponse;
    SaslHandshake 1..=1, SaslHandshakeRequest => SaslHandshakeResponse;
    SaslAuthenticate 0..=2, SaslAuthenticateRequest => SaslAuthenticateResponse;
    Metadata 5..=12, MetadataRequest => MetadataResponse;
    DescribeCluster 2..=2, DescribeClusterRequest => DescribeClusterResponse;
    DescribeTopicPartitions 0..=0, DescribeTopicPartitionsRequest => DescribeTopicPartitionsResponse;
    ListPartitionReassignments 0..=0, ListPartitionReassignmentsRequest => ListPartitionReassignmentsResponse;
    DescribeConfigs 1..=4, DescribeConfigsRequest => DescribeConfigsResponse;
    DescribeLogDirs 1..=4, DescribeLogDirsRequest => DescribeLogDirsResponse;
    ListOffsets 1..=9, ListOffsetsRequest => ListOffsetsResponse;
    ListGroups 0..=4, ListGroupsRequest => ListGroupsResponse;
    OffsetFetch 2..=7, OffsetFetchRequest => OffsetFetchResponse;
}

pub(crate) fn topic_name(name: &str) -> TopicName {
    TopicName(name.to_owned().into())
}
