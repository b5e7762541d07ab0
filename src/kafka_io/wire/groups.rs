//! `ListGroups` and `OffsetFetch`, by which `snapshot` counts each topic's readers.
//!
//! A cluster has only those counts. So `group-3` reads each topic that has at least three groups, and has read it all.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::offset_fetch_response::{OffsetFetchResponsePartition, OffsetFetchResponseTopic};
use kafka_protocol::messages::{ListGroupsRequest, ListGroupsResponse, OffsetFetchRequest, OffsetFetchResponse};
use kafka_protocol::protocol::StrBytes;

use super::logs::signed;
use super::{Exchange, first_broker, text};
use crate::cluster::PartitionIndex;
use crate::cluster::unknown::Fact;

const PREFIX: &str = "group-";

impl Exchange<'_> {
    fn is_coordinator(&self) -> bool {
        first_broker(self.kafka.live) == Some(self.at.broker)
    }

    pub(super) fn list_groups(&mut self, request: ListGroupsRequest) -> ListGroupsResponse {
        let topics = &self.kafka.cluster.topics;
        // An empty list would say that nobody reads.
        if topics.iter().any(|topic| topic.unknown.has(Fact::ConsumerGroups)) {
            return ListGroupsResponse::default().with_error_code(ResponseError::CoordinatorNotAvailable.code());
        }
        let (state, kind) = ("Stable", "Classic");
        let passes =
            |filter: &[StrBytes], own| filter.is_empty() || filter.iter().any(|it| it.eq_ignore_ascii_case(own));
        let is_listed =
            self.is_coordinator() && passes(&request.states_filter, state) && passes(&request.types_filter, kind);
        let count = topics.iter().filter(|_| is_listed).map(|topic| topic.consumer_groups).max().unwrap_or(0);
        let group = |number| {
            ListedGroup::default()
                .with_group_id(text(&format!("{PREFIX}{number}")))
                .with_protocol_type(text("consumer"))
                .with_group_state(text(state))
                .with_group_type(text(kind))
        };
        ListGroupsResponse::default().with_groups((1..=count).map(group).collect())
    }

    pub(super) fn fetch_offsets(&mut self, request: OffsetFetchRequest) -> OffsetFetchResponse {
        let cluster = self.kafka.cluster;
        let group = request.group_id.strip_prefix(PREFIX).and_then(|number| number.parse::<u32>().ok());
        let is_read = |&index: &PartitionIndex| {
            group.is_some_and(|it| (1..=cluster.topic_of(index).consumer_groups).contains(&it))
        };
        let asked = match request.topics {
            Some(topics) => topics.into_iter().map(|topic| (topic.name, topic.partition_indexes)).collect(),
            None => {
                self.by_topic(self.kafka.sorted_partitions().filter(is_read).map(|index| (index, self.number(index))))
            }
        };
        let topics = asked.into_iter().map(|(name, numbers)| {
            let partitions = numbers.into_iter().map(|number| {
                let end =
                    self.partition(&name, number).filter(is_read).map(|index| self.kafka.live.offsets_of(index)[1]);
                OffsetFetchResponsePartition::default()
                    .with_partition_index(number)
                    .with_committed_offset(end.map_or(-1, signed))
            });
            OffsetFetchResponseTopic::default().with_partitions(partitions.collect()).with_name(name)
        });
        OffsetFetchResponse::default().with_topics(topics.collect())
    }
}
