//! Tells the brokers' release and controller, which no request gives outright.

use super::client::Capabilities;
use crate::cluster::release::{Controller, Release};
use crate::input::InputError;
use crate::kafka_io::features::{ELIGIBLE_LEADERS, METADATA_VERSION, release_of};
use crate::kafka_io::import::Options;
use crate::kafka_io::import::facts::{Entity, Facts, Origin, Place};

/// Fills in what `options` leave open. `protocol` is the default `inter.broker.protocol.version`.
pub(super) fn settle<'a>(
    capabilities: &Capabilities,
    protocol: Option<String>,
    options: &mut Options,
    facts: &mut Facts<'a>,
    place: Place<'a>,
) -> Result<(), InputError> {
    let controller = if capabilities.is_kraft() { Controller::Kraft } else { Controller::Zookeeper };
    let version = match capabilities.supported.get(METADATA_VERSION) {
        Some(&level) => release_of(level),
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
