//! What a plan asks for, at the moment it is submitted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::admin::View;
use crate::cluster::plan::Move;
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::scenario::{Execution, Throttle};
use crate::units::Rate;

#[derive(Clone, Debug, Default)]
pub(crate) struct MoveSummary {
    pub moves: Arc<[Move]>,
    /// New replicas, and copies between log directories.
    pub copies: usize,
    pub bytes: f64,
    /// The most of those that one broker sends or receives.
    pub busiest_bytes: f64,
    pub throttle: Option<Throttle>,
    pub between_dirs: Vec<PartitionIndex>,
    /// Copied from a topic that is tiered, or compacted.
    pub tiered: Vec<PartitionIndex>,
    pub compacted: Vec<PartitionIndex>,
    /// Busy partitions that gain no replica and are throttled all the same.
    pub unmoved: Vec<PartitionIndex>,
    /// The leader of moving partitions that loses most quota to those, and how much.
    pub unmoved_charge: Option<(BrokerIndex, Rate)>,
}

impl MoveSummary {
    pub(super) fn of(view: &dyn View, moves: &[Move], execution: &Execution) -> Self {
        let (cluster, mut summary) = (view.cluster(), Self { throttle: execution.throttle.clone(), ..Self::default() });
        let (mut sources, mut charges) = (BTreeSet::new(), BTreeMap::<BrokerIndex, f64>::new());
        let mut by_broker = vec![[0.0_f64; 2]; cluster.brokers.len()];
        for one in moves {
            let (index, receivers, size) =
                (one.partition, cluster.new_replicas(one), view.size_of(one.partition).as_f64());
            let (state, topic, new) = (&cluster.partition(index).state, view.settings_of(index), receivers.len());
            for (from, to) in state.leader.into_iter().cycle().zip(receivers) {
                by_broker[usize::from(from)][0] += size;
                by_broker[usize::from(to)][1] += size;
            }
            let is_elsewhere = |&&(broker, dir): &&_| {
                view.logs(index).iter().any(|log| log.broker == broker && !log.future && log.dir != dir)
            };
            let copies = new + one.log_dirs.iter().filter(is_elsewhere).count();
            (summary.copies, summary.bytes) = (summary.copies + copies, summary.bytes + copies as f64 * size);
            let charge = view.written_to(index).0 * state.isr.len().saturating_sub(1) as f64;
            // Kafka's tool lists it before its request comes.
            let is_listed = |leader| {
                let is_named =
                    topic.leader_throttled.contains(cluster.partition(index).number, cluster.broker(leader).id);
                is_named && view.throttles_on(leader)[0].is_some()
            };
            let is_throttled = match execution.throttle {
                Some(_) => cluster.rules.tool_throttles_unmoved,
                None => execution.is_direct && one.log_dirs.is_empty() && state.leader.is_some_and(is_listed),
            };
            let unmoved = new == 0 && charge > 0.0 && is_throttled;
            summary.between_dirs.extend((copies > new).then_some(index));
            summary.tiered.extend((copies > 0 && topic.tiered).then_some(index));
            summary.compacted.extend((copies > 0 && topic.retention.compacted).then_some(index));
            summary.unmoved.extend(unmoved.then_some(index));
            sources.extend(state.leader.filter(|_| new > 0));
            state.leader.filter(|_| unmoved).inspect(|&leader| *charges.entry(leader).or_default() += charge);
        }
        summary.moves = moves.into();
        summary.busiest_bytes = by_broker.into_iter().flatten().fold(0.0, f64::max);
        let on_sources = charges.into_iter().filter(|(leader, _)| sources.contains(leader));
        summary.unmoved_charge =
            on_sources.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(leader, charge)| (leader, Rate(charge)));
        summary
    }
}
