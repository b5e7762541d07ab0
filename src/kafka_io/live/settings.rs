//! The settings of brokers and topics, throttles among them.

use kafka_protocol::messages::DescribeConfigsRequest;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{DescribeConfigsResourceResult, DescribeConfigsResult};

use super::brokers::Brokers;
use super::client::{Fault, Link};
use super::placement::Placement;
use crate::cluster::BrokerId;
use crate::input::InputError;
use crate::kafka_io::features::{PREVIOUS_ANSWER, PROTOCOL_VERSION};
use crate::kafka_io::import::facts::{Entity, Facts, Origin, Place};

/// `ConfigResource.Type`.
const TOPIC: i8 = 2;
const BROKER: i8 = 4;
/// `DescribeConfigsResponse.ConfigSource.DEFAULT_CONFIG`.
const BUILT_IN: i8 = 5;
/// Keeps an answer to about a megabyte.
const TOPICS_PER_REQUEST: usize = 500;

type Entry = DescribeConfigsResourceResult;

/// Also gives the brokers' release as their settings show it, such as `3.9-IV0`.
pub(super) fn read<'a>(
    brokers: &mut Brokers,
    placement: &Placement,
    facts: &mut Facts<'a>,
    place: Place<'a>,
) -> Result<Option<String>, InputError> {
    let mut release = None;
    for (id, entries) in brokers.ask_each("settings", |id, link| of_broker(link, &id.to_string())) {
        release = release.or_else(|| default_protocol(&entries));
        facts.settings.entry(Entity::Broker(id)).or_default().all = true;
        // Racks come with the placement, which is read later.
        for entry in entries.iter().filter(|entry| entry.name.as_str() != "broker.rack") {
            let origin = if entry.config_source == BUILT_IN { Origin::BuiltIn } else { Origin::Inherited };
            add(facts, &Entity::Broker(id), entry, origin, place)?;
        }
    }
    match of_broker(&mut brokers.bootstrap, "") {
        Ok(entries) => entries.iter().try_for_each(|entry| add(facts, &Entity::Cluster, entry, Origin::Own, place))?,
        Err(fault) => brokers.gaps.note("settings", None, fault),
    }
    for topics in Vec::from_iter(placement.topics()).chunks(TOPICS_PER_REQUEST) {
        let results = describe(&mut brokers.bootstrap, TOPIC, topics);
        for result in
            results.map_err(|fault| brokers.gaps.note("the settings of topics", None, fault)).unwrap_or_default()
        {
            if let Err(fault) = Fault::check(result.error_code) {
                brokers.gaps.note("the settings of topics", None, fault);
            }
            // As `kafka-topics --describe` has them: all that are not built in.
            let entity = Entity::Topic(result.resource_name.to_string());
            for entry in result.configs.iter().filter(|entry| entry.config_source != BUILT_IN) {
                add(facts, &entity, entry, Origin::Own, place)?;
            }
        }
    }
    Ok(release)
}

fn add<'a>(
    facts: &mut Facts<'a>,
    entity: &Entity,
    entry: &Entry,
    origin: Origin,
    place: Place<'a>,
) -> Result<(), InputError> {
    match entry.is_sensitive {
        true => facts.add_setting(entity, &entry.name, "", Origin::Secret, place),
        false => facts.add_setting(entity, &entry.name, entry.value.as_deref().unwrap_or("null"), origin, place),
    }
}

/// An empty `name` stands for the defaults of all brokers.
fn of_broker(link: &mut Link, name: &str) -> Result<Vec<Entry>, Fault> {
    let result = describe(link, BROKER, &[name])?.pop().unwrap_or_default();
    Fault::check(result.error_code).map(|()| result.configs)
}

/// The simulated seconds at which a broker of `brokersim serve` gave its previous answer.
pub(super) fn previous_answer(link: &mut Link, id: BrokerId) -> Result<f64, Fault> {
    let resource =
        DescribeConfigsResource::default().with_resource_type(BROKER).with_resource_name(id.to_string().into());
    let resource = resource.with_configuration_keys(Some(vec![PREVIOUS_ANSWER.into()]));
    let results = link.send(&DescribeConfigsRequest::default().with_resources(vec![resource]))?.results;
    let seconds = || results.first()?.configs.first()?.value.as_ref()?.parse().ok();
    seconds().ok_or_else(|| Fault::new("it does not show its clock", "serve it with this release of brokersim"))
}

fn describe(link: &mut Link, kind: i8, names: &[&str]) -> Result<Vec<DescribeConfigsResult>, Fault> {
    let resource = |&name: &&str| {
        let resource = DescribeConfigsResource::default().with_resource_type(kind).with_configuration_keys(None);
        resource.with_resource_name(name.to_owned().into())
    };
    let request = DescribeConfigsRequest::default().with_resources(names.iter().map(resource).collect());
    Ok(link.send(&request.with_include_synonyms(kind == BROKER))?.results)
}

/// The protocol may be held back, but its built-in default is always the broker's own release.
fn default_protocol(entries: &[Entry]) -> Option<String> {
    let entry = entries.iter().find(|entry| entry.name.as_str() == PROTOCOL_VERSION)?;
    let default = entry.synonyms.iter().find(|synonym| synonym.source == BUILT_IN);
    default.map_or(&entry.value, |synonym| &synonym.value).as_deref().map(str::to_owned)
}
