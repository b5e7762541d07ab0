//! `DescribeConfigs`, `AlterConfigs` and `IncrementalAlterConfigs`.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_configs_request::DescribeConfigsResource;
use kafka_protocol::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult, DescribeConfigsSynonym,
};
use kafka_protocol::messages::incremental_alter_configs_request::AlterableConfig;
use kafka_protocol::messages::{
    AlterConfigsRequest, AlterConfigsResponse, DescribeConfigsRequest, DescribeConfigsResponse,
    IncrementalAlterConfigsRequest, IncrementalAlterConfigsResponse, alter_configs_response,
    incremental_alter_configs_response,
};
use kafka_protocol::protocol::StrBytes;
use serde_json::{Value, json};

use super::{Exchange, Fault, text};
use crate::admin::ConfigResource;
use crate::cluster::config::{self, Config};
use crate::cluster::release::Version;
use crate::cluster::{BrokerIndex, DirIndex};
use crate::input::Problem;
use crate::kafka_io::brokers::{Changes, Origin, Setting};
use crate::kafka_io::features::{ELIGIBLE_LEADERS, PREVIOUS_ANSWER, PROTOCOL_VERSION};

/// `ConfigResource.Type`.
const TOPIC: i8 = 2;
const BROKER: i8 = 4;

/// What a cluster file's `config` may hold, and no broker lists.
const NOT_OF_BROKERS: [&str; 2] = [ELIGIBLE_LEADERS, "batch.size"];

/// A resource's type and name, and what is to change on it.
type Alteration<'a, T> = (i8, &'a str, T);

fn invalid_request(message: impl AsRef<str>) -> Fault {
    Fault::new(ResponseError::InvalidRequest, message)
}

pub(super) fn values_of<'a>(
    entries: impl Iterator<Item = (&'a StrBytes, &'a Option<StrBytes>)>,
) -> Result<Config, Fault> {
    let entry = |(key, value): (&'a StrBytes, &'a Option<StrBytes>)| match value {
        Some(value) => Ok((key.as_str(), value.trim())),
        None => Err(invalid_request(format!("Null value not supported for : {key}"))),
    };
    entries.map(entry).collect()
}

impl Exchange<'_> {
    /// A broker answers only for itself.
    fn resource(&self, kind: i8, name: &str) -> Result<ConfigResource, Fault> {
        let own = self.id(self.at.broker).0;
        match kind {
            TOPIC => {
                self.kafka.check_name(name)?;
                Ok(ConfigResource::Topic(self.kafka.configured_topic(name)?))
            }
            BROKER if name.is_empty() => Ok(ConfigResource::Cluster),
            BROKER if name.parse() == Ok(own) => Ok(ConfigResource::Broker(self.at.broker)),
            BROKER => Err(invalid_request(format!(
                "Unexpected broker id, expected {own} or empty string, but received {name}"
            ))),
            _ => Err(invalid_request(format!("Unsupported resource type: {kind}"))),
        }
    }

    pub(super) fn describe_configs(&mut self, request: DescribeConfigsRequest) -> DescribeConfigsResponse {
        let distinct: BTreeMap<_, _> =
            request.resources.iter().map(|it| ((it.resource_type, &it.resource_name), it)).collect();
        let is_kept =
            |one: &&DescribeConfigsResource| std::ptr::eq(distinct[&(one.resource_type, &one.resource_name)], *one);
        let results = request.resources.iter().filter(is_kept).map(|one| {
            let listed = self.entries(one, request.include_synonyms);
            let Fault { code, message } = Fault::of(listed.as_ref().map_err(Fault::clone));
            DescribeConfigsResult::default()
                .with_resource_type(one.resource_type)
                .with_resource_name(one.resource_name.clone())
                .with_error_code(code)
                .with_error_message(message)
                .with_configs(listed.unwrap_or_default())
        });
        DescribeConfigsResponse::default().with_results(results.collect())
    }

    fn entries(
        &self,
        asked: &DescribeConfigsResource,
        with_synonyms: bool,
    ) -> Result<Vec<DescribeConfigsResourceResult>, Fault> {
        let resource = self.resource(asked.resource_type, &asked.resource_name)?;
        let keys: BTreeSet<&str> = asked.configuration_keys.iter().flatten().map(|key| key.as_str()).collect();
        let mut settings = self.kafka.settings(resource, resource != ConfigResource::Cluster);
        settings.retain(|setting| !NOT_OF_BROKERS.contains(&setting.key.as_str()));
        if let ConfigResource::Broker(broker) = resource {
            let own = self.identity(broker, keys.contains(PREVIOUS_ANSWER));
            settings.retain(|setting| own.iter().all(|own| own.key != setting.key));
            settings.extend(own);
        }
        let entry = |Setting { key, value, synonyms }: Setting| {
            let origin = synonyms.first().map_or(Origin::BuiltIn, |synonym| synonym.0);
            let synonym = |(origin, key, there): &(Origin, String, String)| {
                let there = value.as_ref().map(|_| text(there));
                DescribeConfigsSynonym::default().with_name(text(key)).with_value(there).with_source(*origin as i8)
            };
            DescribeConfigsResourceResult::default()
                .with_name(text(&key))
                .with_value(value.as_deref().map(text))
                .with_is_sensitive(value.is_none())
                .with_read_only(asked.resource_type == BROKER && origin == Origin::Static)
                .with_config_source(origin as i8)
                .with_documentation(None)
                .with_synonyms(synonyms.iter().filter(|_| with_synonyms).map(synonym).collect())
        };
        Ok(settings.into_iter().filter(|it| keys.is_empty() || keys.contains(it.key.as_str())).map(entry).collect())
    }

    /// What a broker's own file would say of it, and what its release is.
    fn identity(&self, broker: BrokerIndex, with_clock: bool) -> Vec<Setting> {
        let (spec, version) = (self.kafka.cluster.broker(broker), self.kafka.cluster.release.version);
        let paths = Vec::from_iter((0..spec.log_dirs.len()).map(|dir| self.kafka.path(broker, dir as DirIndex)));
        let entries = [
            (Origin::Static, "auto.create.topics.enable", Some("false".into())),
            (Origin::Static, "broker.id", Some(spec.id.to_string())),
            (Origin::Static, "broker.rack", spec.rack.clone()),
            (Origin::Static, "log.dirs", Some(paths.join(","))),
            (Origin::BuiltIn, PROTOCOL_VERSION, (version < Version(4, 0)).then(|| version.to_string())),
            (Origin::Static, PREVIOUS_ANSWER, with_clock.then(|| self.at.previous.seconds().to_string())),
        ];
        let setting = |(origin, key, value): (Origin, &str, Option<String>)| {
            Some(Setting { key: key.into(), synonyms: vec![(origin, key.into(), value.clone()?)], value })
        };
        entries.into_iter().filter_map(setting).collect()
    }

    /// What the request leaves out is deleted.
    pub(super) fn alter_configs(&mut self, request: AlterConfigsRequest) -> AlterConfigsResponse {
        let asked = request.resources.iter().map(|one| (one.resource_type, one.resource_name.as_str(), &one.configs));
        let faults = self.alter(asked.collect(), request.validate_only, |this, resource, entries| {
            let (set, current) =
                (values_of(entries.iter().map(|it| (&it.name, &it.value)))?, this.kafka.dynamic_config(resource));
            let left_out = current.entries().filter(|(key, _)| set.get(key).is_none() && !NOT_OF_BROKERS.contains(key));
            Ok(Changes { delete: left_out.map(|(key, _)| key.to_owned()).collect(), set })
        });
        let responses = request.resources.iter().zip(faults).map(|(one, fault)| {
            alter_configs_response::AlterConfigsResourceResponse::default()
                .with_resource_type(one.resource_type)
                .with_resource_name(one.resource_name.clone())
                .with_error_code(fault.code)
                .with_error_message(fault.message)
        });
        AlterConfigsResponse::default().with_responses(responses.collect())
    }

    pub(super) fn alter_configs_incrementally(
        &mut self,
        request: IncrementalAlterConfigsRequest,
    ) -> IncrementalAlterConfigsResponse {
        let asked =
            request.resources.iter().map(|one| (one.resource_type, one.resource_name.as_str(), &one.configs[..]));
        let faults = self.alter(asked.collect(), request.validate_only, Self::increments);
        let responses = request.resources.iter().zip(faults).map(|(one, fault)| {
            incremental_alter_configs_response::AlterConfigsResourceResponse::default()
                .with_resource_type(one.resource_type)
                .with_resource_name(one.resource_name.clone())
                .with_error_code(fault.code)
                .with_error_message(fault.message)
        });
        IncrementalAlterConfigsResponse::default().with_responses(responses.collect())
    }

    /// `AlterConfigOp`.
    fn increments(&self, resource: ConfigResource, entries: &[AlterableConfig]) -> Result<Changes, Fault> {
        let [set, delete, append, subtract] = [0, 1, 2, 3];
        if BTreeSet::from_iter(entries.iter().map(|entry| &entry.name)).len() < entries.len() {
            return Err(invalid_request("Error due to duplicate config keys"));
        }
        let (deleted, valued): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.config_operation == delete);
        let mut values = values_of(valued.iter().map(|entry| (&entry.name, &entry.value)))?;
        for entry in valued.iter().filter(|entry| entry.config_operation != set) {
            let (key, operation) = (entry.name.as_str(), entry.config_operation);
            if ![append, subtract].contains(&operation) {
                return Err(invalid_request(format!("Unknown operations type {operation}")));
            } else if !config::takes_list(key) {
                let verb = if operation == append { "APPEND" } else { "SUBTRACT" };
                let message = format!("Can't {verb} to key {key} because its type is not LIST.");
                return Err(Fault::new(ResponseError::InvalidConfig, message));
            }
            let current = self.kafka.settings(resource, true).into_iter().find(|setting| setting.key == key);
            let (current, given) =
                (current.and_then(|it| it.value).unwrap_or_default(), values.get(key).unwrap_or_default());
            let (mut seen, added) = match operation == append {
                true => (BTreeSet::from([""]), given),
                false => (given.split(',').map(str::trim).chain([""]).collect(), ""),
            };
            let items = current.split(',').chain(added.split(',')).map(str::trim).filter(|item| seen.insert(item));
            let list = Vec::from_iter(items).join(",");
            values.set(key, list);
        }
        Ok(Changes { set: values, delete: deleted.iter().map(|entry| entry.name.to_string()).collect() })
    }

    /// The whole request is one step.
    fn alter<T>(
        &mut self,
        asked: Vec<Alteration<T>>,
        is_trial: bool,
        changes_of: impl Fn(&Self, ConfigResource, T) -> Result<Changes, Fault>,
    ) -> Vec<Fault> {
        let mut mentions = BTreeMap::new();
        asked.iter().for_each(|&(kind, name, _)| *mentions.entry((kind, name)).or_insert(0) += 1);
        let (mut entries, mut records, mut faults) = (Vec::new(), 0, Vec::new());
        for (kind, name, given) in asked {
            let mut check = |given| {
                if mentions[&(kind, name)] > 1 {
                    return Err(invalid_request("Each resource must appear at most once."));
                }
                let resource = self.resource(kind, name)?;
                let taken = self.kafka.check_changes(resource, &changes_of(self, resource, given)?)?;
                let foreign = taken.foreign.map(|problem| format!("{}: {}.", problem.cause, problem.remedy));
                self.reply.notes.extend(foreign.into_iter().chain(taken.ignored));
                records += taken.changes.set.entries().count() + taken.changes.delete.len();
                entries.extend((!taken.changes.is_empty()).then(|| self.entry(resource, &taken.changes)));
                Ok(())
            };
            faults.push(Fault::of(check(given)));
        }
        if let Some(cause) = self.kafka.cluster.too_many_records("the request", records) {
            return vec![self.kafka.too_many_records(Problem::new(cause, "")).into(); faults.len()];
        }
        match &entries[..] {
            _ if is_trial => {}
            [] => {}
            [one] => self.reply.steps.push(json!({"configure": one})),
            all => self.reply.steps.push(json!({"configure": all})),
        }
        faults
    }

    fn entry(&self, resource: ConfigResource, Changes { set, delete }: &Changes) -> Value {
        let cluster = self.kafka.cluster;
        let mut entry = match resource {
            ConfigResource::Topic(topic) => json!({"topic": cluster.topics[topic as usize].name}),
            ConfigResource::Broker(broker) => json!({"broker": cluster.broker(broker).id}),
            ConfigResource::Cluster => json!({}),
        };
        (!set.is_empty()).then(|| entry["set"] = json!(set));
        (!delete.is_empty()).then(|| entry["delete"] = json!(delete));
        entry
    }
}
