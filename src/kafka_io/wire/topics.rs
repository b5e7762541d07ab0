//! `CreateTopics` and `CreatePartitions`.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_partitions_request::CreatePartitionsTopic;
use kafka_protocol::messages::create_partitions_response::CreatePartitionsTopicResult;
use kafka_protocol::messages::create_topics_request::CreatableTopic;
use kafka_protocol::messages::create_topics_response::{CreatableTopicConfigs, CreatableTopicResult};
use kafka_protocol::messages::{
    CreatePartitionsRequest, CreatePartitionsResponse, CreateTopicsRequest, CreateTopicsResponse, TopicName,
};
use serde_json::json;

use super::configs::values_of;
use super::metadata::id_of;
use super::{Exchange, Fault, broker_ids, text};
use crate::input::Problem;
use crate::kafka_io::brokers::{Lists, NewTopic, Origin};

/// The partitions and the records that one request has made so far.
#[derive(Default)]
struct Made {
    records: usize,
    replicas: u64,
}

/// Each name's first entry, and whether it is the only one.
fn by_name<T>(entries: &[T], name: fn(&T) -> &TopicName) -> impl Iterator<Item = (&T, Result<(), Fault>)> {
    let mut named = BTreeMap::new();
    for entry in entries {
        let twice = || Err(Fault::new(ResponseError::InvalidRequest, "Duplicate topic name."));
        named.entry(name(entry).as_str()).and_modify(|(_, sole)| *sole = twice()).or_insert((entry, Ok(())));
    }
    named.into_values()
}

fn lists_of(topic: &CreatableTopic) -> Result<Option<Lists>, Fault> {
    if topic.assignments.is_empty() {
        return Ok(None);
    }
    let given = [("replication factor", topic.replication_factor.into()), ("numPartitions", topic.num_partitions)];
    if let Some((what, _)) = given.iter().find(|&&(_, value)| value != -1) {
        let message = format!("A manual partition assignment was specified, but {what} was not set to -1.");
        return Err(Fault::new(ResponseError::InvalidRequest, message));
    }
    let mut assignments = Vec::from_iter(&topic.assignments);
    assignments.sort_by_key(|one| one.partition_index);
    if !(0..).zip(&assignments).all(|(number, one)| one.partition_index == number) {
        let message = "partitions should be a consecutive 0-based integer sequence";
        return Err(Fault::new(ResponseError::InvalidReplicaAssignment, message));
    }
    Ok(Some(assignments.iter().map(|one| broker_ids(&one.broker_ids)).collect()))
}

impl Exchange<'_> {
    /// KRaft's limit on records is for the whole request.
    fn make(&self, made: &mut Made, records: usize, replicas: u64) -> Result<(), Fault> {
        let (records, replicas) = (made.records + records, made.replicas + replicas);
        if let Some(cause) = self.kafka.cluster.too_many_records("the request", records) {
            return Err(self.kafka.too_many_records(Problem::new(cause, "")).into());
        }
        self.kafka.check_scale(records as u64, replicas)?;
        *made = Made { records, replicas };
        Ok(())
    }

    pub(super) fn create_topics(&mut self, request: CreateTopicsRequest) -> CreateTopicsResponse {
        let (mut made, mut results) = (Made::default(), Vec::new());
        for (topic, sole) in by_name(&request.topics, |topic| &topic.name) {
            let created = sole.and_then(|()| self.create_topic(topic, &mut made)).unwrap_or_else(|fault| {
                CreatableTopicResult::default().with_error_code(fault.code).with_error_message(fault.message)
            });
            results.push(created.with_name(topic.name.clone()));
        }
        self.reply.steps.retain(|_| !request.validate_only);
        CreateTopicsResponse::default().with_topics(results)
    }

    fn create_topic(&mut self, asked: &CreatableTopic, made: &mut Made) -> Result<CreatableTopicResult, Fault> {
        self.require_controller()?;
        // From 2.4, -1 asks for the brokers' default (KIP-464).
        let is_given = |value: i32| value != -1 || self.kafka.dialect.old_create && asked.assignments.is_empty();
        let (count, factor) = (asked.num_partitions, asked.replication_factor);
        let topic = NewTopic {
            name: asked.name.to_string(),
            partitions: is_given(count).then(|| count.try_into().unwrap_or(0)),
            factor: is_given(factor.into()).then(|| factor.try_into().unwrap_or(0)),
            lists: lists_of(asked)?,
            config: values_of(asked.configs.iter().map(|entry| (&entry.name, &entry.value)))?,
        };
        let ignored = self.kafka.check_topic(&topic)?;
        let (count, factor) = topic.shape(self.kafka.cluster);
        self.make(made, 1 + asked.configs.len() + count as usize, count * factor as u64)?;
        self.reply.notes.extend(ignored);
        self.reply.steps.push(json!({"create_topic": topic.entry(self.kafka.cluster)}));
        let listed = self.kafka.topic_settings(&topic.config, true).into_iter().map(|setting| {
            CreatableTopicConfigs::default()
                .with_name(text(&setting.key))
                .with_config_source(setting.synonyms.first().map_or(Origin::BuiltIn, |synonym| synonym.0) as i8)
                .with_value(setting.value.as_deref().map(text))
        });
        Ok(CreatableTopicResult::default()
            .with_error_message(None)
            .with_topic_id(id_of(&topic.name))
            .with_num_partitions(count as i32)
            .with_replication_factor(factor as i16)
            .with_configs(Some(listed.collect())))
    }

    pub(super) fn create_partitions(&mut self, request: CreatePartitionsRequest) -> CreatePartitionsResponse {
        let (mut made, mut results) = (Made::default(), Vec::new());
        for (topic, sole) in by_name(&request.topics, |topic| &topic.name) {
            let Fault { code, message } = Fault::of(sole.and_then(|()| self.grow(topic, &mut made)));
            let result = CreatePartitionsTopicResult::default().with_name(topic.name.clone());
            results.push(result.with_error_code(code).with_error_message(message));
        }
        self.reply.steps.retain(|_| !request.validate_only);
        CreatePartitionsResponse::default().with_results(results)
    }

    fn grow(&mut self, asked: &CreatePartitionsTopic, made: &mut Made) -> Result<(), Fault> {
        self.require_controller()?;
        let (cluster, name, total) = (self.kafka.cluster, asked.name.as_str(), asked.count.try_into().unwrap_or(0));
        let &topic = cluster.topic_index.get(name).ok_or(ResponseError::UnknownTopicOrPartition)?;
        let lists: Option<Lists> =
            asked.assignments.as_ref().map(|all| all.iter().map(|one| broker_ids(&one.broker_ids)).collect());
        self.kafka.check_growth(topic, total, lists.as_deref())?;
        let existing = &cluster.topics[topic as usize].partitions;
        let (added, factor) = (total as usize - existing.len(), cluster.partition(existing[0]).state.replicas.len());
        self.make(made, added, (added * factor) as u64)?;
        let mut step = json!({"topic": name, "total": total});
        lists.inspect(|lists| step["replicas"] = json!(lists));
        self.reply.steps.push(json!({"add_partitions": step}));
        Ok(())
    }
}
