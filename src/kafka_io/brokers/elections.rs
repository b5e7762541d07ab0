//! What the controller makes of a request to elect one partition's leader.

use super::{Exception, Kafka, Rejection};
use crate::cluster::plan::TopicPartition;
use crate::controller::{Refusal, Trigger};
use crate::input::Problem;
use crate::scenario::ElectionKind;

impl Kafka<'_> {
    pub fn check_election(&self, one: &TopicPartition, kind: ElectionKind) -> Result<(), Rejection> {
        let index = self.cluster.find_partition(&one.topic, one.partition).map_err(|problem| {
            let message = match self.cluster.topic_index.contains_key(&one.topic) {
                true => format!("No such partition as {one}"),
                false => format!("No such topic as {}", one.topic),
            };
            Exception::UnknownTopicOrPartition.saying(message, problem)
        })?;
        let trigger =
            if kind == ElectionKind::Preferred { Trigger::PreferredElection } else { Trigger::UncleanElection };
        let (exception, message) = match self.live.would_decide(index, &trigger) {
            Ok(_) => return Ok(()),
            Err(Refusal::ElectionNotNeeded) => {
                (Exception::ElectionNotNeeded, "Leader election not needed for topic partition.".into())
            }
            Err(Refusal::PreferredLeaderNotAvailable) if self.dialect.kraft => {
                (Exception::PreferredLeaderNotAvailable, "The preferred leader was not available.".into())
            }
            Err(Refusal::PreferredLeaderNotAvailable) => (
                Exception::PreferredLeaderNotAvailable,
                format!(
                    "Failed to elect leader for partition {one} under strategy \
                     PreferredReplicaPartitionLeaderElectionStrategy"
                ),
            ),
            Err(_) => {
                (Exception::EligibleLeadersNotAvailable, "Eligible topic partition leaders are not available.".into())
            }
        };
        Err(exception.saying(message, kind.failure(&one.to_string())))
    }

    /// Refuses a request that would hold so many elections.
    pub fn check_elections(&self, count: usize) -> Result<(), Rejection> {
        let Some(cause) = self.cluster.too_many_elections(count) else { return Ok(()) };
        Err(self.too_many_records(Problem::new(cause, "name at most 10,000 partitions in each --path-to-json-file")))
    }

    pub fn too_many_records(&self, problem: Problem) -> Rejection {
        Exception::PolicyViolation.saying(self.dialect.too_many_records, problem)
    }
}
