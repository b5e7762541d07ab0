//! `DescribeLogDirs`, `AlterReplicaLogDirs` and `ListOffsets`. The model has no records, so an offset counts bytes.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_replica_log_dirs_response::{
    AlterReplicaLogDirPartitionResult, AlterReplicaLogDirTopicResult,
};
use kafka_protocol::messages::describe_log_dirs_response::{
    DescribeLogDirsPartition, DescribeLogDirsResult, DescribeLogDirsTopic,
};
use kafka_protocol::messages::list_offsets_response::{ListOffsetsPartitionResponse, ListOffsetsTopicResponse};
use kafka_protocol::messages::{
    AlterReplicaLogDirsRequest, AlterReplicaLogDirsResponse, DescribeLogDirsRequest, DescribeLogDirsResponse,
    ListOffsetsRequest, ListOffsetsResponse,
};
use serde_json::json;

use super::{Exchange, text};
use crate::admin::ReplicaLog;
use crate::cluster::{DirIndex, PartitionIndex};
use crate::units::Bytes;

pub(super) fn signed(bytes: Bytes) -> i64 {
    bytes.0.try_into().unwrap_or(i64::MAX)
}

impl Exchange<'_> {
    /// This broker's replica of a partition, or the `future` copy that it builds.
    fn own_log(&self, index: PartitionIndex, future: bool) -> Option<ReplicaLog> {
        self.kafka.live.logs(index).into_iter().find(|log| (log.broker, log.future) == (self.at.broker, future))
    }

    pub(super) fn describe_log_dirs(&mut self, request: DescribeLogDirsRequest) -> DescribeLogDirsResponse {
        let (live, broker) = (self.kafka.live, self.at.broker);
        let asked: Option<BTreeSet<PartitionIndex>> = request.topics.as_ref().map(|topics| {
            let named = topics.iter().flat_map(|topic| topic.partitions.iter().map(|&number| (&topic.topic, number)));
            named.filter_map(|(topic, number)| self.partition(topic, number)).collect()
        });
        let specs = &self.kafka.cluster.broker(broker).log_dirs;
        let mut dirs = vec![(0_i64, Vec::new()); specs.len()];
        for &index in live.partitions_on(broker) {
            for log in live.logs(index).into_iter().filter(|log| log.broker == broker) {
                // A follower's own high watermark is never ahead of its log.
                let lag = if log.future { signed(live.held_by(index, broker, false)) - signed(log.size) } else { 0 };
                let described = DescribeLogDirsPartition::default()
                    .with_partition_index(self.number(index))
                    .with_partition_size(signed(log.size))
                    .with_offset_lag(lag.max(0))
                    .with_is_future_key(log.future);
                let (used, logs) = &mut dirs[usize::from(log.dir)];
                *used = used.saturating_add(signed(log.size));
                logs.extend(asked.as_ref().is_none_or(|asked| asked.contains(&index)).then_some((index, described)));
            }
        }
        let results = (0..).zip(specs).zip(dirs).map(|((dir, spec), (used, logs))| {
            let result = DescribeLogDirsResult::default().with_log_dir(text(&self.kafka.path(broker, dir)));
            let topic =
                |(name, partitions)| DescribeLogDirsTopic::default().with_name(name).with_partitions(partitions);
            let topics = self.by_topic(logs).into_iter().map(topic).collect();
            match spec.capacity.map(signed) {
                _ if !live.is_dir_online(broker, dir) => {
                    result.with_error_code(ResponseError::KafkaStorageError.code())
                }
                Some(total) => {
                    result.with_topics(topics).with_total_bytes(total).with_usable_bytes((total - used).max(0))
                }
                None => result.with_topics(topics),
            }
        });
        DescribeLogDirsResponse::default().with_results(results.collect())
    }

    pub(super) fn alter_log_dirs(&mut self, request: AlterReplicaLogDirsRequest) -> AlterReplicaLogDirsResponse {
        let (mut moves, mut results) = (BTreeMap::new(), Vec::new());
        for (path, topic) in
            request.dirs.iter().flat_map(|dir| dir.topics.iter().map(|topic| (dir.path.as_str(), topic)))
        {
            let partitions =
                topic.partitions.iter().map(|&number| {
                    let taken = self.check_log_dir(&topic.name, number, path);
                    moves.extend(taken.ok().flatten().map(|index| {
                        (index, json!({"topic": topic.name.as_str(), "partition": number, "path": path}))
                    }));
                    AlterReplicaLogDirPartitionResult::default()
                        .with_partition_index(number)
                        .with_error_code(taken.err().map_or(0, |error| error.code()))
                });
            results.push(
                AlterReplicaLogDirTopicResult::default()
                    .with_topic_name(topic.name.clone())
                    .with_partitions(partitions.collect()),
            );
        }
        let step = json!({"broker": self.id(self.at.broker).0, "partitions": Vec::from_iter(moves.values())});
        self.reply.steps.extend((!moves.is_empty()).then(|| json!({"move_log_dirs": step})));
        AlterReplicaLogDirsResponse::default().with_results(results)
    }

    /// Gives the partition, unless its replica is in that directory or on its way there (`ReplicaManager.alterReplicaLogDirs`).
    fn check_log_dir(&self, topic: &str, number: i32, path: &str) -> Result<Option<PartitionIndex>, ResponseError> {
        let (live, broker) = (self.kafka.live, self.at.broker);
        let is_named =
            |&dir: &DirIndex| self.kafka.path(broker, dir).trim_end_matches('/') == path.trim_end_matches('/');
        let mut dirs = 0..self.kafka.cluster.broker(broker).log_dirs.len() as DirIndex;
        let dir = dirs.find(is_named).ok_or(ResponseError::LogDirNotFound)?;
        live.is_dir_online(broker, dir).then_some(()).ok_or(ResponseError::KafkaStorageError)?;
        let index = self.partition(topic, number).ok_or(ResponseError::UnknownTopicOrPartition)?;
        let log = self.own_log(index, false).ok_or(ResponseError::ReplicaNotAvailable)?;
        live.is_in_service(&log).then_some(()).ok_or(ResponseError::KafkaStorageError)?;
        Ok((self.own_log(index, true).unwrap_or(log).dir != dir).then_some(index))
    }

    pub(super) fn list_offsets(&mut self, request: ListOffsetsRequest) -> ListOffsetsResponse {
        let topics = request.topics.into_iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|asked| {
                let response = ListOffsetsPartitionResponse::default().with_partition_index(asked.partition_index);
                match self.offset(&topic.name, asked.partition_index, asked.timestamp) {
                    Ok(offset) => response.with_offset(signed(offset)),
                    Err(error) => response.with_error_code(error.code()),
                }
            });
            ListOffsetsTopicResponse::default().with_partitions(partitions.collect()).with_name(topic.name)
        });
        ListOffsetsResponse::default().with_topics(topics.collect())
    }

    fn offset(&self, topic: &str, number: i32, timestamp: i64) -> Result<Bytes, ResponseError> {
        const LATEST: i64 = -1;
        const EARLIEST: i64 = -2;
        const EARLIEST_LOCAL: i64 = -4;
        let index = self.partition(topic, number).ok_or(ResponseError::UnknownTopicOrPartition)?;
        let [first, end] = self.kafka.live.offsets_of(index);
        match timestamp {
            _ if self.kafka.cluster.partition(index).state.leader != Some(self.at.broker) => {
                Err(ResponseError::NotLeaderOrFollower)
            }
            LATEST => Ok(end),
            EARLIEST | EARLIEST_LOCAL => Ok(first),
            // As for records that have no timestamps.
            _ => Err(ResponseError::UnsupportedForMessageFormat),
        }
    }
}
