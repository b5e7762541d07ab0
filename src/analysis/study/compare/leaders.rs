//! Who gives leadership back to the preferred leaders: nobody, Kafka, or the operator.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::cluster::{BrokerIndex, Presence};
use crate::scenario::{Action, Elect, ElectionKind, Scenario, Start, Step};
use crate::units::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum LeaderPolicy {
    /// No preferred election at all
    None,
    /// Only Kafka's own, by auto.leader.rebalance.enable
    Auto,
    /// Only the operator's, after each step and each broker of a rolling restart
    Elect,
}

impl LeaderPolicy {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Auto => "auto",
            Self::Elect => "elect",
        }
    }

    pub(super) fn apply(self, scenario: &mut Scenario) {
        const KEY: &str = "auto.leader.rebalance.enable";
        let by_hand = self == Self::Elect;
        Arc::make_mut(&mut scenario.cluster).config.set(KEY, self == Self::Auto);
        for step in &mut scenario.steps {
            match &mut step.action {
                // The step stays, since others may be timed from it.
                Action::Elect(elect) if elect.kind == ElectionKind::Preferred && !by_hand => {
                    elect.partitions = Some(Vec::new())
                }
                Action::Rebalance(rebalance) => rebalance.elect = by_hand,
                Action::RollingRestart(roll) => roll.elect = by_hand.then(|| roll.elect.take().unwrap_or_default()),
                Action::Configure(all) => {
                    for one in all.iter_mut().filter(|one| one.topic.is_none() && one.broker.is_none()) {
                        one.set.remove(KEY);
                        one.delete.retain(|key| key != KEY);
                    }
                }
                _ => {}
            }
        }
        if by_hand {
            add_elections(scenario);
        }
    }
}

/// Adds an election after each step that can bring a preferred leader back, and delays no other step.
///
/// A broker that has just started must first catch up. So its election comes just before the step
/// that waits for it; or, if none does and every broker runs, once all replicas are in sync.
fn add_elections(scenario: &mut Scenario) {
    let cluster = &scenario.cluster;
    let mut down: BTreeSet<BrokerIndex> =
        cluster.broker_indexes().filter(|&broker| cluster.broker(broker).presence == Presence::Down).collect();
    let added = |delay, action| Step { start: Start::After(delay), note: None, action };
    let mut given = std::mem::take(&mut scenario.steps).into_iter().peekable();
    while let Some(step) = given.next() {
        match &step.action {
            Action::Stop(brokers) | Action::Crash(brokers) => down.extend(brokers),
            Action::Start { brokers, .. } => down.retain(|broker| !brokers.contains(broker)),
            _ => {}
        }
        let restarts = matches!(step.action, Action::Start { .. } | Action::RandomFailures(_));
        let reorders = matches!(step.action, Action::WaitInSync | Action::Reassign { .. } | Action::Cancel { .. });
        scenario.steps.push(step);
        let follower = given.peek_mut().filter(|next| matches!(next.start, Start::After(_)));
        let start = match follower {
            _ if !restarts && !reorders => continue,
            Some(Step { action: Action::WaitInSync | Action::Elect(_), .. }) => continue,
            Some(next) if restarts => std::mem::replace(&mut next.start, Start::After(Time::ZERO)),
            None if restarts && down.is_empty() => {
                scenario.steps.push(added(Time::ZERO, Action::WaitInSync));
                Start::After(Time::ZERO)
            }
            _ => Start::After(Time::ZERO),
        };
        scenario.steps.push(Step { start, ..added(Time::ZERO, Action::Elect(Elect::default())) });
    }
}
