//! How long the moves to another number or type of brokers take.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::durations::{Timed, simulate};
use super::layouts::Way;
use super::placement::Placement;
use super::question::Question;
use super::resource::{Amounts, Resource, Supply};
use crate::balance::Request;
use crate::cluster::BrokerIndex;
use crate::scenario::{Action, Execution, Planner, Rebalance, Throttle};
use crate::units::{Bytes, Time};

/// Beyond this many copies, or pairs of brokers with a copy between them, a simulation takes longer
/// than the rest of the plan, so the time is estimated.
const MOST_COPIES: usize = 25_000;
const MOST_PAIRS: usize = 3000;

/// A new replica's sender, its receiver and its bytes.
type Copy = (BrokerIndex, BrokerIndex, f64);

impl Way {
    /// Starts every move at once, elects the preferred leaders and stops the brokers that leave.
    /// `load` is the factor on the write rates meanwhile.
    pub(super) fn timed(self, question: &Question, load: f64) -> Timed {
        let copies = self.copies();
        let pairs: BTreeSet<_> = copies.iter().map(|&(from, to, _)| (from, to)).collect();
        if copies.len() > MOST_COPIES || pairs.len() > MOST_PAIRS {
            return self.estimate(&copies, question, load);
        }
        let rebalance = Rebalance {
            planner: Planner::File(Arc::new(self.plan)),
            request: Request { remove: self.remove, ..Request::default() },
            execution: Execution { throttle: question.throttle.map(Throttle::Fixed), ..Execution::default() },
            elect: true,
        };
        simulate(self.start, vec![Action::Rebalance(rebalance)], question)
    }

    fn copies(&self) -> Vec<Copy> {
        let (cluster, mut copies) = (&self.start, Vec::new());
        for entry in &self.plan.partitions {
            let Ok(index) = cluster.find_partition(&entry.topic, entry.partition) else { continue };
            let (partition, state) = (cluster.partition(index), &cluster.partition(index).state);
            let targets = entry.replicas.iter().filter_map(|&id| cluster.find_broker(id).ok());
            let receivers = targets.filter(|broker| !state.replicas.contains(broker));
            copies.extend(receivers.filter_map(|to| Some((state.leader?, to, partition.size.as_f64()))));
        }
        copies
    }

    /// The longest that any broker needs for its bytes, at what its present traffic leaves.
    fn estimate(&self, copies: &[Copy], question: &Question, load: f64) -> Timed {
        let mut bytes = vec![Amounts::default(); self.start.brokers.len()];
        for &(from, to, size) in copies {
            for (broker, direction) in [(from, Resource::NetworkOut), (to, Resource::NetworkIn)] {
                bytes[usize::from(broker)][direction] += size;
                bytes[usize::from(broker)][Resource::DiskThroughput] += size;
            }
        }
        let mut seconds = 0.0_f64;
        for ((broker, steady), bytes) in self.start.brokers.iter().zip(Placement::of(&self.start).steady).zip(bytes) {
            for resource in Resource::ALL.into_iter().filter(|&resource| bytes[resource] > 0.0) {
                let spare = Supply::of(broker, None)[resource].capacity.map(|all| all - steady[resource] * load);
                let throttle = question.throttle.filter(|_| resource != Resource::DiskThroughput).map(|rate| rate.0);
                let rate = spare.into_iter().chain(throttle).fold(f64::INFINITY, f64::min);
                seconds = seconds.max(bytes[resource] / rate.max(0.0));
            }
        }
        Timed {
            duration: seconds.is_finite().then(|| Time::from_seconds(seconds)),
            estimated: true,
            copied_bytes: Bytes::nearest(copies.iter().map(|&(.., size)| size).sum()),
            ..Timed::default()
        }
    }
}
