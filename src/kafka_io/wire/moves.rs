//! `AlterPartitionReassignments`, `ListPartitionReassignments` and `ElectLeaders`.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_partition_reassignments_request::ReassignablePartition;
use kafka_protocol::messages::alter_partition_reassignments_response::{
    ReassignablePartitionResponse, ReassignableTopicResponse,
};
use kafka_protocol::messages::elect_leaders_response::{PartitionResult, ReplicaElectionResult};
use kafka_protocol::messages::list_partition_reassignments_response::{
    OngoingPartitionReassignment, OngoingTopicReassignment,
};
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, AlterPartitionReassignmentsResponse, ElectLeadersRequest, ElectLeadersResponse,
    ListPartitionReassignmentsRequest, ListPartitionReassignmentsResponse,
};
use serde_json::json;

use super::{Exchange, Fault, broker_ids};
use crate::admin::Health;
use crate::cluster::plan::{Plan, Reassignment, TopicPartition};
use crate::cluster::{BrokerId, PartitionIndex};
use crate::controller::{Refusal, Trigger};
use crate::kafka_io::brokers::Exception;
use crate::scenario::ElectionKind;
use crate::units::listed;

/// A partition's new replicas, or none to cancel its move.
type Target = (PartitionIndex, Option<Vec<BrokerId>>);

fn invalid_assignment(message: String) -> Fault {
    Fault::new(ResponseError::InvalidReplicaAssignment, message)
}

impl Exchange<'_> {
    pub(super) fn alter_reassignments(
        &mut self,
        request: AlterPartitionReassignmentsRequest,
    ) -> AlterPartitionReassignmentsResponse {
        let (cluster, may_resize) = (self.kafka.cluster, request.allow_replication_factor_change);
        let mut response = AlterPartitionReassignmentsResponse::default()
            .with_error_message(None)
            .with_allow_replication_factor_change(may_resize);
        let (mut targets, mut records) = (BTreeMap::new(), 0);
        let is_over_limit = |records| cluster.too_many_records("the request", records).is_some();
        for topic in &request.topics {
            let partitions = topic.partitions.iter().map(|asked| {
                let taken = self.check_target(&topic.name, asked, may_resize).and_then(|(index, replicas)| {
                    let state = &cluster.partition(index).state;
                    let is_change = state.moving || replicas.as_ref() != Some(&cluster.ids(&state.replicas));
                    records += usize::from(is_change);
                    // The controller fails each entry that it has no record left for.
                    (!is_change || !is_over_limit(records)).then_some(()).ok_or(ResponseError::UnknownServerError)?;
                    Ok(targets.insert(index, replicas))
                });
                let Fault { code, message } = Fault::of(taken);
                ReassignablePartitionResponse::default()
                    .with_partition_index(asked.partition_index)
                    .with_error_code(code)
                    .with_error_message(message)
            });
            response.responses.push(
                ReassignableTopicResponse::default()
                    .with_name(topic.name.clone())
                    .with_partitions(partitions.collect()),
            );
        }
        let fails_whole = is_over_limit(records) && !cluster.rules.bounds_requests;
        let whole = self.require_controller().and(if fails_whole {
            Err(ResponseError::UnknownServerError.into())
        } else {
            Ok(())
        });
        if let Err(Fault { code, .. }) = whole {
            let partitions = response.responses.iter_mut().flat_map(|topic| &mut topic.partitions);
            partitions.for_each(|partition| (partition.error_code, partition.error_message) = (code, None));
            return response.with_error_code(code);
        }
        self.submit(targets);
        response
    }

    fn check_target(&self, topic: &str, asked: &ReassignablePartition, may_resize: bool) -> Result<Target, Fault> {
        let (cluster, live, number) = (self.kafka.cluster, self.kafka.live, asked.partition_index);
        let index = self.partition(topic, number).ok_or_else(|| {
            let message = match cluster.topic_index.contains_key(topic) {
                _ if !self.kafka.dialect.kraft => "The partition does not exist.".into(),
                true => format!("Unable to find partition {topic}:{number}."),
                false => format!("Unable to find a topic named {topic}."),
            };
            Fault::new(ResponseError::UnknownTopicOrPartition, message)
        })?;
        let Some(replicas) = asked.replicas.as_deref().map(broker_ids) else {
            return match live.would_decide(index, &Trigger::Cancel) {
                Ok(_) => Ok((index, None)),
                Err(Refusal::NoReassignmentInProgress) => Err(ResponseError::NoReassignmentInProgress.into()),
                Err(_) => Err(invalid_assignment(format!(
                    "Unable to revert partition assignment for {topic}:{number} because it would require an unclean \
                     leader election."
                ))),
            };
        };
        let mut absent = self.kafka.check_list(&replicas)?;
        absent.retain(|&broker| !live.may_assign(index, broker));
        if !absent.is_empty() {
            let absent = listed(cluster.ids(&absent));
            return Err(invalid_assignment(format!("Replica assignment has brokers that are not alive: {absent}")));
        }
        match (cluster.partition(index).state.target().len(), replicas.len()) {
            (now, then) if now != then && !may_resize => Err(Fault::new(
                ResponseError::InvalidReplicationFactor,
                format!("The replication factor is changed from {now} to {then}"),
            )),
            _ => Ok((index, Some(replicas))),
        }
    }

    fn submit(&mut self, targets: BTreeMap<PartitionIndex, Option<Vec<BrokerId>>>) {
        let (mut cancelled, mut started) = (Vec::new(), Vec::new());
        for (index, replicas) in targets {
            let name = self.kafka.cluster.topic_partition(index);
            match replicas {
                Some(replicas) => started.push(Reassignment::new(name.topic, name.partition, replicas)),
                None => cancelled.push(name),
            }
        }
        let steps = &mut self.reply.steps;
        steps.extend((!cancelled.is_empty()).then(|| json!({"cancel_moves": cancelled})));
        steps.extend((!started.is_empty()).then(|| json!({"reassign": {"direct": true, "plan": Plan::new(started)}})));
    }

    pub(super) fn list_reassignments(
        &mut self,
        request: ListPartitionReassignmentsRequest,
    ) -> ListPartitionReassignmentsResponse {
        let response = ListPartitionReassignmentsResponse::default().with_error_message(None);
        if let Err(fault) = self.require_controller() {
            return response.with_error_code(fault.code);
        }
        let asked: BTreeSet<PartitionIndex> = match &request.topics {
            None => self.kafka.live.partitions_with(Health::MOVING).into_iter().collect(),
            Some(topics) => {
                let named =
                    topics.iter().flat_map(|topic| topic.partition_indexes.iter().map(|&number| (&topic.name, number)));
                named.filter_map(|(topic, number)| self.partition(topic, number)).collect()
            }
        };
        let ongoing = |index| {
            let state = Some(&self.kafka.cluster.partition(index).state).filter(|state| state.moving)?;
            let described = OngoingPartitionReassignment::default()
                .with_partition_index(self.number(index))
                .with_replicas(self.ids(&state.replicas))
                .with_adding_replicas(self.ids(&state.adding))
                .with_removing_replicas(self.ids(&state.removing));
            Some((index, described))
        };
        let topic =
            |(name, partitions)| OngoingTopicReassignment::default().with_name(name).with_partitions(partitions);
        response.with_topics(self.by_topic(asked.into_iter().filter_map(ongoing)).into_iter().map(topic).collect())
    }

    pub(super) fn elect_leaders(&mut self, request: ElectLeadersRequest) -> ElectLeadersResponse {
        let (kind, name) = match request.election_type {
            1 => (ElectionKind::Unclean, "unclean"),
            _ => (ElectionKind::Preferred, "preferred"),
        };
        let is_for_all = request.topic_partitions.is_none();
        let asked = match request.topic_partitions {
            Some(topics) => topics.into_iter().map(|topic| (topic.topic, topic.partitions)).collect(),
            None => self.by_topic(self.kafka.sorted_partitions().map(|index| (index, self.number(index)))),
        };
        let (mut elected, mut results) = (BTreeSet::new(), Vec::new());
        for (topic, numbers) in asked {
            let mut result = |number: i32| {
                let one = TopicPartition { topic: topic.to_string(), partition: number as u32 };
                let fault = match self.kafka.check_election(&one, kind) {
                    Err(it) if it.exception == Exception::ElectionNotNeeded && is_for_all => return None,
                    // Before 2.4 that is a success.
                    Err(it) if it.exception == Exception::ElectionNotNeeded && self.kafka.dialect.old_create => {
                        Fault::default()
                    }
                    checked => Fault::of(checked.map(|()| elected.insert(one))),
                };
                Some(
                    PartitionResult::default()
                        .with_partition_id(number)
                        .with_error_code(fault.code)
                        .with_error_message(fault.message),
                )
            };
            let partitions = numbers.into_iter().filter_map(&mut result).collect();
            results.push(ReplicaElectionResult::default().with_topic(topic).with_partition_result(partitions));
        }
        let is_known =
            (0..=1).contains(&request.election_type).then_some(()).ok_or(ResponseError::InvalidRequest.into());
        let whole =
            self.require_controller().and(is_known).and_then(|()| Ok(self.kafka.check_elections(elected.len())?));
        let Fault { code, message } = Fault::of(whole);
        if code != 0 {
            let partitions = results.iter_mut().flat_map(|topic| &mut topic.partition_result);
            partitions.for_each(|partition| (partition.error_code, partition.error_message) = (code, message.clone()));
        } else if !elected.is_empty() {
            self.reply.steps.push(json!({"elect": {"type": name, "partitions": elected}}));
        }
        ElectLeadersResponse::default()
            .with_error_code(if self.version > 0 { code } else { 0 })
            .with_replica_election_results(results)
    }
}
