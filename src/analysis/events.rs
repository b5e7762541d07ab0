//! A change to one partition, as `run --events` writes it.

use serde::Serialize;

use crate::admin::Change;
use crate::cluster::{BrokerId, BrokerIndex, Cluster};
use crate::units::Time;

/// A partition's state just after its leader, replicas or ISR changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PartitionEvent<'a> {
    /// When it changed. Of several events at one time, the last is the state.
    #[serde(rename = "t")]
    pub time: Time,
    /// The topic's name.
    pub topic: &'a str,
    /// The partition's number.
    pub partition: u32,
    /// The leader, as the controller has it.
    pub leader: Option<BrokerId>,
    /// During a move: the target, then the replicas being removed.
    pub replicas: Vec<BrokerId>,
    /// The in-sync replicas.
    pub isr: Vec<BrokerId>,
    /// The replicas being added. Kafka shows none before 2.4.
    pub adding: Vec<BrokerId>,
    /// The replicas being removed. Kafka shows none before 2.4.
    pub removing: Vec<BrokerId>,
    /// The eligible leader replicas.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub elr: Vec<BrokerId>,
}

impl<'a> PartitionEvent<'a> {
    pub(super) fn new(cluster: &'a Cluster, change: &Change) -> Self {
        let state = &change.decision.state;
        let if_shown = |brokers: &[BrokerIndex]| {
            if cluster.rules.incremental_reassignment { cluster.ids(brokers) } else { Vec::new() }
        };
        Self {
            time: change.time,
            topic: &cluster.topic_of(change.partition).name,
            partition: cluster.partition(change.partition).number,
            leader: state.leader.map(|leader| cluster.broker(leader).id),
            replicas: cluster.ids(&state.replicas),
            isr: cluster.ids(&state.isr),
            adding: if_shown(&state.adding),
            removing: if_shown(&state.removing),
            elr: cluster.ids(&state.elr),
        }
    }
}
