//! Why a run has not settled: the copies that are losing ground, and the brokers being waited for.

use std::collections::{BTreeMap, BTreeSet};

use super::Engine;
use crate::admin::{Binding, Limit, ReplicaLog, View};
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

/// `awaited` are the partitions that somebody waits to see in sync.
pub(crate) fn diagnose(engine: &Engine, awaited: &BTreeSet<PartitionIndex>) -> Diagnosis {
    let (limits, lanes, factor) = (engine.limits(), &engine.books.traffic.lanes, engine.world.clock.mean_factor());
    let (mut slow, mut behind_throttle) = (BTreeMap::<Limit, SlowCopies>::new(), BTreeMap::<Limit, f64>::new());
    for (id, lane) in lanes.all().map(|id| (id, &lanes[id])) {
        let Some(limit) = lane.limit.filter(|_| lane.members > 0) else { continue };
        let copies = slow.entry(limit).or_insert_with(|| {
            let binding = limits.binding(limit, limits.traffic.fetcher(lane.route.fetcher));
            SlowCopies { binding, partitions: Vec::new(), getting: Rate(0.0), written: Rate(0.0) }
        });
        copies.partitions.extend(lanes.members(id).map(|(_, index)| index));
        copies.getting.0 += lane.rate;
        copies.written.0 += lane.weight * factor;
        limits
            .throttles_of(lane.route)
            .for_each(|throttle| *behind_throttle.entry(throttle).or_default() += lane.weight * factor);
    }
    for copies in slow.values_mut() {
        copies.partitions.sort_unstable();
        copies.partitions.dedup();
    }
    let needed = behind_throttle.into_iter().map(|(throttle, written)| limits.throttle_for(throttle, written, factor));
    let (throttle_needed, slow) = (Rate(needed.fold(0.0, f64::max)), slow.into_values().collect());
    let mut diagnosis = Diagnosis { slow, throttle_needed, waiting_for: BTreeMap::new(), unelectable: Vec::new() };
    for index in
        engine.cluster().partition_indexes().filter(|index| awaited.contains(index) || engine.is_moving(*index))
    {
        let (is_moving, run) = (engine.cluster().partition(index).state.moving, &engine.replicas[index]);
        let (is_served, is_awaited) = (run.account().server.is_some(), awaited.contains(&index));
        let is_needed = |broker| {
            is_awaited
                || run.replica(broker, true).is_some()
                || is_moving && (!is_served || move_needs(engine, index, broker))
        };
        let is_missing = |log: &ReplicaLog| !engine.is_in_service(log) && is_needed(log.broker);
        let missing: BTreeSet<BrokerIndex> =
            engine.logs(index).into_iter().filter(is_missing).map(|log| log.broker).collect();
        diagnosis.unelectable.extend((missing.is_empty() && !is_served && (is_moving || is_awaited)).then_some(index));
        missing.into_iter().for_each(|broker| diagnosis.waiting_for.entry(broker).or_default().push(index));
    }
    diagnosis
}

/// Whether a move would stay unfinished if every replica but this one were in sync.
fn move_needs(view: &impl View, index: PartitionIndex, broker: BrokerIndex) -> bool {
    let mut state = view.cluster().partition(index).state.clone();
    state.isr = state.replicas.iter().copied().filter(|&other| other != broker).collect();
    !crate::controller::complete(&mut state, view.cluster().rules.completion)
}
