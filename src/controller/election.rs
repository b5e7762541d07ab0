//! Who leads. Every election walks the replica list: log length, load and rack play no part.

use super::{Context, Refusal, Trigger};
use crate::cluster::release::Controller;
use crate::cluster::{BrokerIndex, Brokers, PartitionState};

/// The rule by which a leader was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Election {
    /// The first replica, in a preferred election.
    Preferred,
    /// The first usable replica in the ISR.
    FirstInSync,
    /// The ISR is empty: the first usable replica in the ELR.
    Eligible,
    /// The ISR and the ELR are empty: the last leader, whatever its log now holds.
    LastKnownLeader,
    /// The first usable replica, whatever its log holds.
    Unclean,
}

/// Under ZooKeeper a stopping leader with no successor leads until its process ends. KRaft takes
/// the partition offline at once.
pub(super) fn stays_leader_while_stopping(state: &PartitionState, broker: BrokerIndex, context: &Context) -> bool {
    context.rules.controller == Controller::Zookeeper
        && state.leader == Some(broker)
        && !state.isr.iter().any(|&other| other != broker && (context.usable)(other))
}

/// Settles the leader of an edited `state`, and says by which rule if it is a new one.
pub(super) fn elect(
    state: &mut PartitionState,
    trigger: &Trigger,
    context: &Context,
) -> Result<Option<Election>, Refusal> {
    let has_leader = state.leader.is_some_and(|leader| state.in_isr(leader));
    let preferred = state.preferred_leader();
    let winner = match trigger {
        Trigger::PreferredElection if state.leader == Some(preferred) => return Err(Refusal::ElectionNotNeeded),
        Trigger::PreferredElection if state.in_isr(preferred) && (context.usable)(preferred) => {
            Some((preferred, Election::Preferred))
        }
        Trigger::PreferredElection => return Err(Refusal::PreferredLeaderNotAvailable),
        Trigger::UncleanElection if has_leader => return Err(Refusal::ElectionNotNeeded),
        Trigger::UncleanElection => Some(successor(state, true, context).ok_or(Refusal::EligibleLeadersNotAvailable)?),
        _ if has_leader => return Ok(None),
        _ => successor(state, context.unclean_election, context),
    };
    state.leader = winner.map(|(leader, _)| leader);
    let Some((leader, election)) = winner else { return Ok(None) };
    if !state.in_isr(leader) {
        state.isr = Brokers::from_slice(&[leader]);
        let keeps_elr = election == Election::Eligible && context.min_isr > 1;
        state.elr.retain(|broker| keeps_elr && *broker != leader);
    }
    Ok(Some(election))
}

fn successor(state: &PartitionState, unclean: bool, context: &Context) -> Option<(BrokerIndex, Election)> {
    let first = |election, qualifies: &dyn Fn(&BrokerIndex) -> bool| {
        state
            .replicas
            .iter()
            .copied()
            .find(|broker| qualifies(broker) && (context.usable)(*broker))
            .map(|broker| (broker, election))
    };
    let beyond_isr = context.eligible_leaders && state.isr.is_empty();
    first(Election::FirstInSync, &|broker| state.in_isr(*broker))
        .or_else(|| first(Election::Eligible, &|broker| beyond_isr && state.elr.contains(broker)))
        .or_else(|| {
            first(Election::LastKnownLeader, &|&broker| {
                beyond_isr && state.elr.is_empty() && state.last_known_leader == Some(broker)
            })
        })
        .or_else(|| first(Election::Unclean, &|_| unclean))
}
