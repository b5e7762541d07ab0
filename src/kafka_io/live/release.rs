//! Tells the brokers' release and controller, which no request gives outright.

use super::client::Capabilities;
use crate::cluster::release::{Controller, Release, Version};
use crate::input::InputError;
use crate::kafka_io::import::Options;
use crate::kafka_io::import::facts::{Entity, Facts, Origin, Place};

const ELIGIBLE_LEADERS: &str = "eligible.leader.replicas.version";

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

/// Fills in what `options` leave open. `protocol` is the default `inter.broker.protocol.version`.
pub(super) fn settle<'a>(
    capabilities: &Capabilities,
    protocol: Option<String>,
    options: &mut Options,
    facts: &mut Facts<'a>,
    place: Place<'a>,
) -> Result<(), InputError> {
    let controller = if capabilities.is_kraft() { Controller::Kraft } else { Controller::Zookeeper };
    let version = match capabilities.supported.get("metadata.version") {
        Some(&level) => METADATA_LEVELS.iter().find(|&&(highest, _)| level <= highest).map(|&(_, version)| version),
        None => protocol.and_then(|protocol| protocol.split('-').next()?.parse().ok()),
    };
    let fits = |version, controller| Release::new(version, controller).is_ok();
    options.controller = options.controller.or(Some(controller).filter(|&it| fits(options.kafka, Some(it))));
    options.kafka = options.kafka.or(version.filter(|&it| fits(Some(it), options.controller)));
    let release = options.release()?;
    if options.kafka.is_none() {
        facts.warnings.push(format!(
            "the brokers' release is not known or not modelled, so {release} will be simulated. Give --kafka to choose."
        ));
    }
    // An upgraded cluster keeps the feature as it was, whatever a new one would have.
    let is_on = capabilities.finalized.get(ELIGIBLE_LEADERS).is_some_and(|&level| level > 0);
    if Some(release.version) == version && release.rules().eligible_leaders == Some(!is_on) {
        facts.add_setting(&Entity::Cluster, ELIGIBLE_LEADERS, &u8::from(is_on).to_string(), Origin::Own, place)?;
    }
    Ok(())
}
