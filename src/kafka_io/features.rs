//! The names by which brokers show their release, and by which a served cluster shows that it is one.

use crate::cluster::release::Version;

pub(super) const ELIGIBLE_LEADERS: &str = "eligible.leader.replicas.version";
pub(super) const METADATA_VERSION: &str = "metadata.version";
/// Up to 3.9, its built-in default is the broker's own release.
pub(super) const PROTOCOL_VERSION: &str = "inter.broker.protocol.version";

pub(super) const SERVED_CLUSTER_ID: &str = "brokersim-simulation-A";
/// A served broker's setting that is listed only if it is named: the simulated seconds at which the broker gave its
/// previous answer on this connection. Rates are measured against that, since its clock is not the real one.
pub(super) const PREVIOUS_ANSWER: &str = "brokersim.previous.answer.seconds";

/// The highest `metadata.version` that each release supports (`MetadataVersion`).
const METADATA_LEVELS: &[(i16, Version)] = &[
    (7, Version(3, 3)),
    (8, Version(3, 4)),
    (11, Version(3, 5)),
    (14, Version(3, 6)),
    (19, Version(3, 7)),
    (20, Version(3, 8)),
    (21, Version(3, 9)),
    (25, Version(4, 0)),
    (27, Version(4, 1)),
    (29, Version(4, 2)),
    (30, Version(4, 3)),
];

#[cfg(feature = "serve")]
pub(super) fn metadata_level(version: Version) -> i16 {
    METADATA_LEVELS.iter().rfind(|&&(_, release)| release <= version).map_or(0, |&(level, _)| level)
}

#[cfg(feature = "snapshot")]
pub(super) fn release_of(level: i16) -> Option<Version> {
    METADATA_LEVELS.iter().find(|&&(highest, _)| level <= highest).map(|&(_, version)| version)
}
