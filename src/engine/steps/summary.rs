//! Judges a plan at the moment it is submitted, for the things that Kafka does not check.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::BrokerIndex;
use crate::cluster::plan::Move;
use crate::engine::Simulation;
use crate::engine::record::MoveSummary;
use crate::scenario::Execution;
use crate::units::Rate;

impl Simulation {
    pub(super) fn summarize_moves(&self, moves: &[Move], execution: &Execution) -> MoveSummary {
        let mut summary = MoveSummary { throttle: execution.throttle.clone(), ..MoveSummary::default() };
        let (mut sources, mut charges) = (BTreeSet::new(), BTreeMap::<BrokerIndex, f64>::new());
        let mut by_broker = vec![[0.0_f64; 2]; self.brokers.len()];
        for one in moves {
            let (index, run) = (one.partition, &self.partitions[one.partition as usize]);
            let (state, topic) = (&self.cluster.partition(index).state, &self.topic_of(index).settings);
            let receivers = self.new_replicas(one);
            let new = receivers.len();
            for (from, to) in state.leader.into_iter().cycle().zip(receivers) {
                by_broker[usize::from(from)][0] += self.log_size(index);
                by_broker[usize::from(to)][1] += self.log_size(index);
            }
            let copies = new
                + one
                    .log_dirs
                    .iter()
                    .filter(|&&(broker, dir)| run.replica(broker).is_some_and(|replica| replica.dir != dir))
                    .count();
            summary.copies += copies;
            summary.bytes += copies as f64 * self.log_size(index);
            let charge = run.account.weight * self.load.factor * state.isr.len().saturating_sub(1) as f64;
            let unmoved =
                new == 0 && charge > 0.0 && execution.throttle.is_some() && self.cluster.rules.tool_throttles_unmoved;
            for (list, belongs) in [
                (&mut summary.between_dirs, copies > new),
                (&mut summary.tiered, copies > 0 && topic.tiered),
                (&mut summary.compacted, copies > 0 && topic.retention.compacted),
                (&mut summary.unmoved, unmoved),
            ] {
                list.extend(belongs.then_some(index));
            }
            sources.extend(state.leader.filter(|_| new > 0));
            if let Some(leader) = state.leader.filter(|_| unmoved) {
                *charges.entry(leader).or_default() += charge;
            }
        }
        summary.busiest_bytes = by_broker.into_iter().flatten().fold(0.0, f64::max);
        let on_sources = charges.into_iter().filter(|(leader, _)| sources.contains(leader));
        summary.unmoved_charge =
            on_sources.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(leader, charge)| (leader, Rate(charge)));
        summary
    }
}
