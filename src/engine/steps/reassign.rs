//! What `kafka-reassign-partitions` does for `--execute`, `--cancel` and `--verify`, and the steps
//! that plan for themselves.

use std::collections::{BTreeMap, BTreeSet};

use super::Operation;
use crate::balance;
use crate::cluster::plan::{Move, Plan};
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::controller::{Refusal, Trigger};
use crate::engine::Simulation;
use crate::engine::record::{Health, Incident};
use crate::input::Problem;
use crate::scenario::command::Live;
use crate::scenario::{Action, Elect, Execution, Planner, Rebalance, Throttle};
use crate::units::counted;

impl Simulation {
    /// The tool refuses the whole plan unless every broker of every target is live.
    pub(super) fn accept_plan(&self, step: usize, plan: &Plan) -> Result<Vec<Move>, Problem> {
        let moves: Vec<Move> =
            plan.partitions.iter().map(|entry| self.cluster.resolve_move(entry)).collect::<Result<_, _>>()?;
        if self.must_wait_for_plan(step) {
            return Err(Problem::new(
                format!("{} runs one plan at a time, and one is running", self.cluster.release),
                "wait for it to end",
            ));
        }
        for one in &moves {
            let name = || self.cluster.partition_name(one.partition);
            if let Some(&down) = one.target.iter().find(|&&broker| !self.broker(broker).is_listed()) {
                let cause =
                    format!("the plan puts {} on {}, which is not running", name(), self.cluster.name_brokers(&[down]));
                return Err(Problem::new(cause, "start that broker first, or leave it out of the plan"));
            }
            if let Some(&(broker, _)) =
                one.log_dirs.iter().find(|&&(broker, dir)| !self.broker(broker).disk.is_online(dir))
            {
                let cause = format!(
                    "the plan puts {} in a log directory of {} that is offline",
                    name(),
                    self.cluster.name_brokers(&[broker])
                );
                return Err(Problem::new(cause, "choose another directory"));
            }
        }
        Ok(moves)
    }

    /// Before 2.4 the controller takes one plan at a time.
    pub(super) fn must_wait_for_plan(&self, step: usize) -> bool {
        let takes_several = self.cluster.rules.incremental_reassignment || self.steps.tasks[step].beyond_release;
        !takes_several && self.record.count(Health::MOVING) > 0
    }

    /// Entries that copy nothing are applied afterwards and on their own. In the throttled plan
    /// their ordinary replication would be charged to the throttle.
    pub(super) fn rebalance(&mut self, step: usize, rebalance: &Rebalance) -> Result<Vec<Operation>, Problem> {
        let moves = match &rebalance.planner {
            Planner::File(plan) => self.accept_plan(step, plan)?,
            Planner::Policy(name) => {
                let policy = balance::built_in(name).expect("the scenario's policies are checked");
                let draft = policy
                    .draft(self.snapshot(), &rebalance.request)
                    .map_err(|refusal| Problem::new(refusal.cause(), refusal.remedy()))?;
                let moves = self.accept_plan(step, &draft.plan)?;
                draft.unmet.iter().for_each(|unmet| self.note_incomplete(step, unmet.cause().into(), unmet.remedy()));
                moves
            }
        };
        let topics = moves.iter().map(|one| self.cluster.partition(one.partition).topic).collect::<BTreeSet<u32>>();
        let (copies, reorders): (Vec<Move>, Vec<Move>) = moves.into_iter().partition(|one| {
            let original = self.cluster.partition(one.partition).state.original();
            !one.log_dirs.is_empty() || one.target.iter().any(|broker| !original.contains(broker))
        });
        let leaving =
            rebalance.request.remove.iter().map(|&id| self.cluster.find_broker(id)).collect::<Result<Vec<_>, _>>()?;
        let mut operations = vec![
            Operation::Move(copies, Box::new(rebalance.execution.clone())),
            Operation::Move(reorders, Box::default()),
            Operation::Verify(topics),
        ];
        operations.extend(rebalance.elect.then(|| Operation::Act(Box::new(Action::Elect(Elect::default())))));
        operations.extend([
            Operation::CheckEmptied(leaving.clone()),
            Operation::Stop(leaving.clone()),
            Operation::AwaitGone(leaving),
        ]);
        Ok(operations)
    }

    pub(super) fn check_emptied(&mut self, step: usize, brokers: &[BrokerIndex]) {
        for &broker in brokers {
            let left = self.broker(broker).partitions.len();
            if left > 0 {
                let cause = format!(
                    "{} still held {} when it was stopped",
                    self.cluster.name_brokers(&[broker]),
                    counted(left, "replica")
                );
                self.note_incomplete(step, cause, "use a plan that moves them all, and let it finish");
            }
        }
    }

    pub(super) fn throttle_step(&mut self, step: usize, throttle: &Throttle) {
        if self.record.count(Health::MOVING) == 0 && self.steps.movers.is_empty() {
            return self.note_incomplete(
                step,
                "no move was in progress, so nothing was throttled".into(),
                "give the throttle to the step that moves",
            );
        }
        let topics = self.topics_of(&self.record.partitions_with(Health::MOVING).into_iter().collect());
        let kept = topics.into_iter().filter(|_| !self.cluster.rules.tool_rewrites_lists);
        let mut lists: BTreeMap<u32, _> = kept.map(|topic| (topic, self.lists_of(topic))).collect();
        let brokers = self.list_moves(self.moves_in_progress(), &mut lists);
        lists.into_iter().for_each(|(topic, lists)| self.set_lists(topic, lists));
        self.apply_throttle(throttle, brokers);
        self.steps.movers.values_mut().for_each(|mover| {
            mover.execution = Execution { throttle: Some(throttle.clone()), ..mover.execution.clone() }
        });
    }

    /// The moves that the cluster file shows count as a plan that was submitted before time 0.
    pub(in crate::engine) fn adopt_starting_moves(&mut self) {
        self.steps.planned.extend(self.record.partitions_with(Health::MOVING));
    }

    /// The partitions of `plan`. By default those of every plan so far, or with none yet all.
    pub(super) fn partitions_named(&self, plan: Option<&Plan>) -> Result<BTreeSet<PartitionIndex>, Problem> {
        match plan {
            Some(plan) => {
                plan.partitions.iter().map(|entry| self.cluster.find_partition(&entry.topic, entry.partition)).collect()
            }
            None if self.steps.planned.is_empty() => Ok(self.cluster.partition_indexes().collect()),
            None => Ok(self.steps.planned.clone()),
        }
    }

    pub(super) fn topics_of(&self, partitions: &BTreeSet<PartitionIndex>) -> BTreeSet<u32> {
        partitions.iter().map(|&index| self.cluster.partition(index).topic).collect()
    }

    /// Clears the throttles, unless a move is running anywhere in the cluster.
    pub(super) fn verify(&mut self, step: usize, topics: &BTreeSet<u32>) {
        if topics.is_empty() {
            return;
        }
        if !self.is_moving_replicas() {
            return self.clear_throttles(topics);
        }
        self.note_incomplete(
            step,
            "moves were still running, so no throttle was cleared".into(),
            "verify again when they have ended",
        );
    }

    /// Cancelling clears the throttles whatever else is running, so other moves speed up.
    pub(super) fn cancel(&mut self, step: usize, plan: Option<&Plan>, preserve_throttles: bool) -> Result<(), Problem> {
        let release = self.cluster.release;
        if !self.cluster.rules.incremental_reassignment && !self.steps.tasks[step].beyond_release {
            return Err(Problem::new(
                format!("{release} cannot cancel a reassignment"),
                "raise the throttle and let it finish",
            ));
        }
        let named = self.partitions_named(plan)?;
        let (mut skipped, mut refused) = (Vec::new(), Vec::new());
        for &index in &named {
            self.forget_queued_move(index);
            self.cancel_dir_moves(index);
            let state = &self.cluster.partition(index).state;
            if state.moving && state.removing.is_empty() && self.cluster.rules.tool_cancel_skips_growth {
                skipped.push(index);
            } else if self
                .change(index, Trigger::Cancel)
                .is_err_and(|refusal| refusal == Refusal::InvalidReplicaAssignment)
            {
                refused.push(index);
            }
        }
        if !skipped.is_empty() {
            let cause = format!(
                "the tool of {release} does not cancel a move that only adds replicas, so {} went on",
                self.cluster.name_partitions(&skipped)
            );
            self.record.note(
                self.now,
                Incident::ReleaseRule { step, problem: Problem::new(cause, "cancel with the tool of a later release") },
            );
        }
        if !refused.is_empty() {
            let cause = format!(
                "only adding replicas are in sync for {}, so cancelling would lose data",
                self.cluster.name_partitions(&refused)
            );
            self.note_incomplete(step, cause, "start an original replica's broker first");
        }
        if !preserve_throttles {
            self.clear_throttles(&self.topics_of(&named));
        }
        Ok(())
    }

    fn cancel_dir_moves(&mut self, index: PartitionIndex) {
        while let Some(broker) =
            self.partitions[index as usize].replicas.iter().find(|replica| replica.future).map(|replica| replica.broker)
        {
            self.detach(index);
            self.abandon_dir_move(index, broker);
            self.attach(index);
        }
    }
}
