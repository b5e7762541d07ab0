//! The requests that are served, in the versions that each release has (`ApiKeys`).

use std::ops::RangeInclusive;

use kafka_protocol::messages::api_versions_response::{ApiVersion, FinalizedFeatureKey, SupportedFeatureKey};
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ApiVersionsResponse};

use super::{Exchange, text};
use crate::cluster::release::{Controller, Release, Version};
use crate::kafka_io::features::{ELIGIBLE_LEADERS, METADATA_VERSION, metadata_level};

/// A major and a minor release, and the newest version from then on.
type Since = (u8, u8, i16);

/// `OffsetFetch` stops at the last version that is for one group.
#[rustfmt::skip]
const NEWEST: &[(ApiKey, &[Since])] = &[
    (ApiKey::ListOffsets,                 &[(2, 3, 5), (2, 8, 6), (3, 0, 7), (3, 5, 8), (3, 9, 9), (4, 0, 10), (4, 2, 11)]),
    (ApiKey::Metadata,                    &[(2, 3, 8), (2, 4, 9), (2, 8, 11), (3, 1, 12), (4, 0, 13)]),
    (ApiKey::OffsetFetch,                 &[(2, 3, 5), (2, 4, 6), (2, 5, 7)]),
    (ApiKey::ListGroups,                  &[(2, 3, 2), (2, 4, 3), (2, 6, 4), (3, 8, 5)]),
    (ApiKey::ApiVersions,                 &[(2, 3, 2), (2, 4, 3), (3, 9, 4)]),
    (ApiKey::CreateTopics,                &[(2, 3, 3), (2, 4, 5), (2, 7, 6), (2, 8, 7)]),
    (ApiKey::DescribeConfigs,             &[(2, 3, 2), (2, 6, 3), (2, 8, 4)]),
    (ApiKey::AlterConfigs,                &[(2, 3, 1), (2, 8, 2)]),
    (ApiKey::AlterReplicaLogDirs,         &[(2, 3, 1), (2, 8, 2)]),
    (ApiKey::DescribeLogDirs,             &[(2, 3, 1), (2, 6, 2), (3, 2, 3), (3, 3, 4), (4, 3, 5)]),
    (ApiKey::CreatePartitions,            &[(2, 3, 1), (2, 5, 2), (2, 7, 3)]),
    (ApiKey::ElectLeaders,                &[(2, 3, 0), (2, 4, 2)]),
    (ApiKey::IncrementalAlterConfigs,     &[(2, 3, 0), (2, 4, 1)]),
    (ApiKey::AlterPartitionReassignments, &[(2, 4, 0), (4, 1, 1)]),
    (ApiKey::ListPartitionReassignments,  &[(2, 4, 0)]),
    (ApiKey::DescribeCluster,             &[(2, 8, 0), (3, 7, 1), (4, 0, 2)]),
    (ApiKey::DescribeTopicPartitions,     &[(3, 8, 0)]),
];

/// Those of the release that the codec has too. It lacks the oldest ones, which Kafka 4.0 dropped.
pub(super) fn versions(key: ApiKey, release: Release) -> Option<RangeInclusive<i16>> {
    let is_absent = key == ApiKey::DescribeTopicPartitions && release.controller == Controller::Zookeeper;
    let (_, history) = NEWEST.iter().find(|&&(known, _)| known == key && !is_absent)?;
    let &(.., newest) = history.iter().rfind(|&&(major, minor, _)| Version(major, minor) <= release.version)?;
    Some(key.valid_versions().min..=newest.min(key.valid_versions().max))
}

pub(super) fn listed(release: Release) -> Vec<ApiVersion> {
    let entry = |&(key, _): &(ApiKey, _)| {
        let (oldest, newest) = versions(key, release)?.into_inner();
        Some(ApiVersion::default().with_api_key(key as i16).with_min_version(oldest).with_max_version(newest))
    };
    NEWEST.iter().filter_map(entry).collect()
}

impl Exchange<'_> {
    pub(super) fn api_versions(&mut self, _: ApiVersionsRequest) -> ApiVersionsResponse {
        let cluster = self.kafka.cluster;
        let response = ApiVersionsResponse::default().with_api_keys(listed(cluster.release));
        if !self.kafka.dialect.kraft || self.version < 3 {
            return response;
        }
        let level = metadata_level(cluster.release.version);
        let eligible = cluster.controller_settings().eligible_leaders.then_some((ELIGIBLE_LEADERS, 1));
        let features = || [(METADATA_VERSION, level)].into_iter().chain(eligible);
        let supported = |(name, level)| {
            SupportedFeatureKey::default().with_name(text(name)).with_min_version(1).with_max_version(level)
        };
        let finalized = |(name, level)| {
            FinalizedFeatureKey::default()
                .with_name(text(name))
                .with_min_version_level(level)
                .with_max_version_level(level)
        };
        response
            .with_supported_features(features().map(supported).collect())
            .with_finalized_features(features().map(finalized).collect())
            .with_finalized_features_epoch(0)
    }
}
