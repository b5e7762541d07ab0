//! Why a run has not settled: the copies that are losing ground, and the brokers being waited for.

use std::collections::{BTreeMap, BTreeSet};

use super::record::Health;
use super::{Binding, Limit, Simulation};
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::units::Rate;

/// Copies that one limit holds back.
pub(crate) struct SlowCopies {
    pub binding: Binding,
    pub partitions: Vec<PartitionIndex>,
    /// What they get together, and what is written to them on average.
    pub getting: Rate,
    pub written: Rate,
}

pub(crate) struct Diagnosis {
    pub slow: Vec<SlowCopies>,
    /// The throttle above which every copy under way gains on its log.
    pub throttle_needed: Rate,
    /// The partitions whose move, or a step's wait, needs a replica that is out of service.
    pub waiting_for: BTreeMap<BrokerIndex, Vec<PartitionIndex>>,
    /// Those whose replicas all run, while none may lead.
    pub unelectable: Vec<PartitionIndex>,
}

impl Simulation {
    pub fn diagnose(&self) -> Diagnosis {
        let (lanes, factor) = (&self.traffic.lanes, self.load.mean_factor(self.now));
        let mut slow: BTreeMap<Limit, SlowCopies> = BTreeMap::new();
        let mut behind_throttle: BTreeMap<Limit, f64> = BTreeMap::new();
        for &id in lanes.open_lanes() {
            let (lane, fetcher) = (&lanes[id], &self.traffic.fetchers[lanes[id].fetcher as usize]);
            let Some(limit) = lane.limit.filter(|_| lane.members > 0) else { continue };
            let empty = || SlowCopies {
                binding: self.binding(limit, fetcher),
                partitions: Vec::new(),
                getting: Rate(0.0),
                written: Rate(0.0),
            };
            let copies = slow.entry(limit).or_insert_with(empty);
            copies.partitions.extend(lanes.members(id).map(|(_, index)| index));
            copies.getting.0 += lane.rate;
            copies.written.0 += lane.weight * factor;
            self.throttles_of(lane)
                .for_each(|throttle| *behind_throttle.entry(throttle).or_default() += lane.weight * factor);
        }
        for copies in slow.values_mut() {
            copies.partitions.sort_unstable();
            copies.partitions.dedup();
        }
        let needed =
            behind_throttle.into_iter().map(|(throttle, written)| self.throttle_for(throttle, written, factor));
        let mut diagnosis = Diagnosis {
            slow: slow.into_values().collect(),
            throttle_needed: Rate(needed.fold(0.0, f64::max)),
            waiting_for: BTreeMap::new(),
            unelectable: Vec::new(),
        };
        self.find_missing_replicas(&mut diagnosis);
        diagnosis
    }

    fn find_missing_replicas(&self, diagnosis: &mut Diagnosis) {
        let awaited =
            self.steps.awaited_partitions().unwrap_or_else(|| self.record.partitions_with(Health::OUT_OF_SYNC));
        let awaited: BTreeSet<PartitionIndex> = awaited.into_iter().collect();
        for index in self.cluster.partition_indexes() {
            let (state, run) = (&self.cluster.partition(index).state, &self.partitions[index as usize]);
            let changes_dir = |broker| run.replicas.iter().any(|replica| replica.future && replica.broker == broker);
            let blocks_move = |broker| state.moving && (run.account.server.is_none() || self.move_needs(index, broker));
            let needed = |broker| awaited.contains(&index) || changes_dir(broker) || blocks_move(broker);
            let missing = run
                .replicas
                .iter()
                .filter(|replica| !self.broker(replica.broker).fetches(replica.dir) && needed(replica.broker));
            let missing: BTreeSet<BrokerIndex> = missing.map(|replica| replica.broker).collect();
            if missing.is_empty() && run.account.server.is_none() && (state.moving || awaited.contains(&index)) {
                diagnosis.unelectable.push(index);
            }
            missing.into_iter().for_each(|broker| diagnosis.waiting_for.entry(broker).or_default().push(index));
        }
    }

    /// Whether a move would stay unfinished if every replica but this one were in sync.
    fn move_needs(&self, index: PartitionIndex, broker: BrokerIndex) -> bool {
        let mut state = self.cluster.partition(index).state.clone();
        state.isr = state.replicas.iter().copied().filter(|&other| other != broker).collect();
        !crate::controller::complete(&mut state, self.cluster.rules.completion)
    }
}
