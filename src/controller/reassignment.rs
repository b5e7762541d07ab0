//! Starting, completing and cancelling the move of one partition (KIP-455).

use super::{Context, Refusal};
use crate::cluster::release::{Completion, Controller, Rules};
use crate::cluster::{BrokerIndex, Brokers, PartitionState};

fn without(list: &[BrokerIndex], others: &[BrokerIndex]) -> Brokers {
    list.iter().copied().filter(|broker| !others.contains(broker)).collect()
}

/// Starts a move to `target`, in place of any that is under way.
pub(super) fn start(state: &mut PartitionState, target: &Brokers, rules: &Rules) {
    match rules.controller {
        // `ReplicaAssignment.reassignTo` starts again from the original replicas, and drops at
        // once those that the earlier move was adding in vain.
        Controller::Zookeeper => {
            let original = state.original();
            state.adding = without(target, &original);
            state.removing = without(&original, target);
            state.replicas = target.iter().chain(&state.removing).copied().collect();
            state.isr.retain(|broker| state.replicas.contains(broker));
        }
        // `PartitionReassignmentReplicas` starts from the whole current list, and a list that
        // comes out empty keeps its earlier value.
        Controller::Kraft => {
            let (mut adding, mut removing) = (without(target, &state.replicas), without(&state.replicas, target));
            adding.sort_unstable();
            removing.sort_unstable();
            state.replicas = target.iter().chain(&removing).copied().collect();
            if !removing.is_empty() {
                state.removing = removing;
            }
            state.adding = if adding.is_empty() { without(&state.adding, &state.removing) } else { adding };
        }
    }
    state.moving = !state.adding.is_empty() || !state.removing.is_empty() || !rules.incremental_reassignment;
}

/// Ends the move if its condition holds, and says whether it did.
pub(crate) fn complete(state: &mut PartitionState, rule: Completion) -> bool {
    let target = state.target();
    let in_sync = |broker: &BrokerIndex| state.isr.contains(broker);
    let needs_whole_target = match rule {
        Completion::WholeTarget => true,
        Completion::AddingReplicas => false,
        Completion::WholeTargetIfShrinking => state.adding.len() < state.removing.len(),
    };
    let done = if needs_whole_target {
        target.iter().all(in_sync)
    } else {
        state.adding.iter().all(in_sync) && target.iter().any(in_sync)
    };
    if done {
        end(state, target);
    }
    done
}

/// Drops the adding replicas. The order before the move is not restored (`PartitionReassignmentRevert`).
pub(super) fn cancel(state: &mut PartitionState, context: &Context) -> Result<(), Refusal> {
    if !state.moving {
        return Err(Refusal::NoReassignmentInProgress);
    }
    let only_adding_in_sync = !state.isr.is_empty() && without(&state.isr, &state.adding).is_empty();
    if only_adding_in_sync && context.rules.controller == Controller::Kraft && !context.unclean_election {
        return Err(Refusal::InvalidReplicaAssignment);
    }
    end(state, state.original());
    Ok(())
}

fn end(state: &mut PartitionState, replicas: Brokers) {
    state.isr.retain(|broker| replicas.contains(broker));
    state.replicas = replicas;
    state.adding.clear();
    state.removing.clear();
    state.moving = false;
}
