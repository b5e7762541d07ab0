//! What `kafka-reassign-partitions --execute` checks, and the steps that plan for themselves.

use std::collections::BTreeSet;

use super::journal::Turn;
use super::operation::Operation;
use super::restart::shut_down;
use crate::admin::{Health, ReplicaLog};
use crate::balance::Request;
use crate::cluster::plan::{Move, Plan, TopicPartition};
use crate::cluster::{BrokerIndex, Cluster, DirIndex};
use crate::input::Problem;
use crate::scenario::{Action, Elect, Execution, Planner, Rebalance, Throttle};
use crate::units::counted;

/// Whether the controller would turn another plan down now.
pub(super) fn must_wait(turn: &Turn) -> bool {
    !turn.has_incremental_reassignment() && turn.admin.count(Health::MOVING) > 0
}

/// The tool refuses the whole plan unless every broker of every target is live. The controller asks less.
pub(super) fn accept(turn: &Turn, plan: &Plan, execution: &Execution) -> Result<Vec<Move>, Problem> {
    let (admin, cluster) = (&*turn.admin, turn.admin.cluster());
    let moves: Vec<Move> = plan.partitions.iter().map(|entry| cluster.resolve_move(entry)).collect::<Result<_, _>>()?;
    if must_wait(turn) {
        return Err(Problem::new(
            format!("{} runs one plan at a time, and one is running", cluster.release),
            "wait for it to end",
        ));
    }
    for one in &moves {
        let name = || cluster.partition_name(one.partition);
        let passes = |broker| admin.is_listed(broker) || execution.is_direct && admin.may_assign(one.partition, broker);
        if let Some(&down) = one.target.iter().find(|&&broker| !passes(broker)) {
            let cause = format!("the plan puts {} on {}, which is not running", name(), cluster.name_brokers(&[down]));
            return Err(Problem::new(cause, "start that broker first, or leave it out of the plan"));
        }
        if let Some(&(broker, _)) = one.log_dirs.iter().find(|&&(broker, dir)| !admin.is_dir_online(broker, dir)) {
            let cause = format!(
                "the plan puts {} in a log directory of {} that is offline",
                name(),
                cluster.name_brokers(&[broker])
            );
            return Err(Problem::new(cause, "choose another directory"));
        }
    }
    Ok(moves)
}

/// A replica of a partition that is moving stays part of that move.
pub(super) fn move_log_dirs(
    turn: &mut Turn,
    broker: BrokerIndex,
    partitions: &[(TopicPartition, DirIndex)],
) -> Result<Vec<Operation>, Problem> {
    let (admin, cluster) = (&*turn.admin, turn.admin.cluster());
    let check = |&(ref name, dir): &(TopicPartition, DirIndex)| {
        let partition = cluster.find_partition(&name.topic, name.partition)?;
        let is_served = |log: &ReplicaLog| log.broker == broker && admin.is_in_service(log);
        if !admin.logs(partition).iter().any(is_served) || !admin.is_dir_online(broker, dir) {
            let broker = cluster.name_brokers(&[broker]);
            let cause = format!("{broker} has no replica of {name} in service, or that directory is offline");
            return Err(Problem::new(cause, "check the order and times of the steps"));
        }
        Ok(Move { partition, target: cluster.partition(partition).state.target(), log_dirs: vec![(broker, dir)] })
    };
    let moves: Vec<Move> = partitions.iter().map(check).collect::<Result<_, _>>()?;
    let (moving, at_rest): (Vec<_>, Vec<_>) = moves.into_iter().partition(|one| admin.is_moving(one.partition));
    moving.iter().for_each(|one| turn.admin.reassign(one));
    Ok(vec![Operation::Submit(at_rest, Box::new(Execution { is_direct: true, ..Execution::default() }))])
}

pub(super) fn rebalance(turn: &mut Turn, rebalance: &Rebalance) -> Result<Vec<Operation>, Problem> {
    let request = Request { time: turn.admin.now(), ..rebalance.request.clone() };
    let draft = match &rebalance.planner {
        Planner::File(plan) => Plan::clone(plan).into(),
        planner => planner.draft(turn.admin.describe(), &request)?,
    };
    let moves = accept(turn, &draft.plan, &rebalance.execution)?;
    draft.unmet.iter().for_each(|unmet| turn.note_incomplete(unmet.cause(), unmet.remedy()));
    let (leaving, mut operations) =
        (request.leaving(turn.admin.cluster())?, carry_out(turn.admin.cluster(), moves, &rebalance.execution));
    if rebalance.elect {
        operations
            .push(Operation::Act(Box::new(Action::Elect(Elect::preferred(rebalance.execution.pace.of_elections())))));
    }
    Ok(operations.into_iter().chain([Operation::CheckEmptied(leaving.clone())]).chain(shut_down(&leaving)).collect())
}

/// Moves, and verifies. Entries that copy nothing between brokers are applied afterwards and on their
/// own. In the throttled plan their ordinary replication would be charged to the throttle.
pub(super) fn carry_out(cluster: &Cluster, moves: Vec<Move>, execution: &Execution) -> Vec<Operation> {
    let topics = moves.iter().map(|one| cluster.partition(one.partition).topic).collect::<BTreeSet<u32>>();
    let (copies, rest): (Vec<_>, Vec<_>) = moves.into_iter().partition(|one| !cluster.new_replicas(one).is_empty());
    let (between_dirs, reorders) = rest.into_iter().partition(|one| !one.log_dirs.is_empty());
    let log_dir_throttle = match execution.throttle {
        Some(Throttle::Fixed(rate)) => execution.log_dir_throttle.or(Some(rate)),
        _ => execution.log_dir_throttle,
    };
    vec![
        Operation::Move(copies, Box::new(Execution { log_dir_throttle, ..execution.clone() })),
        Operation::Move(between_dirs, Box::new(Execution { log_dir_throttle, throttle: None, ..execution.clone() })),
        Operation::Move(reorders, Box::default()),
        Operation::Verify(topics),
    ]
}

pub(super) fn check_emptied(turn: &mut Turn, brokers: &[BrokerIndex]) {
    for &broker in brokers {
        if let left @ 1.. = turn.admin.partitions_on(broker).len() {
            let cause = format!(
                "{} still held {} when it was stopped",
                turn.admin.cluster().name_brokers(&[broker]),
                counted(left, "replica")
            );
            turn.note_incomplete(cause, "use a plan that moves them all, and let it finish");
        }
    }
}
