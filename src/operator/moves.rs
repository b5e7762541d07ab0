//! The moves of all steps: whose each is, and what `--execute`, `--verify` and `--cancel` do about them.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::journal::{Journal, Note, Turn};
use super::mover::{Mover, put_in_order};
use super::operation::{DONE, Operation, Status};
use super::reassign::must_wait;
use super::throttles::Throttles;
use super::{MoveSummary, fitting};
use crate::admin::{Admin, Health, View};
use crate::balance::SizeLimit;
use crate::cluster::PartitionIndex;
use crate::cluster::config::LOG_DIR_RATE;
use crate::cluster::plan::{Move, Plan, TopicPartition};
use crate::controller::{Refusal, Trigger};
use crate::input::Problem;
use crate::scenario::{Execution, Throttle};
use crate::units::TimeOfDay;

#[derive(Clone)]
pub(super) struct Moves {
    pub throttles: Throttles,
    /// By step.
    movers: BTreeMap<usize, Mover>,
    /// By partition: the step that its move belongs to, and its position there.
    owners: Vec<Option<(u32, u32)>>,
    /// The partitions of every plan so far, which `cancel` and `verify` take by default.
    planned: FixedBitSet,
}

impl Moves {
    /// The moves that are under way count as a plan that was submitted before time 0.
    pub fn new(view: &dyn View, start_time: TimeOfDay) -> Self {
        let planned = view.partitions_with(Health::MOVING).into_iter().map(|index| index as usize).collect();
        Self { throttles: Throttles::new(start_time), movers: BTreeMap::new(), owners: Vec::new(), planned }
    }

    pub fn queued_bytes(&self) -> f64 {
        self.movers.values().map(Mover::queued_bytes).sum()
    }

    /// Takes note of the moves that have ended, and adjusts a throttle whose time has come.
    pub fn catch_up(&mut self, admin: &mut dyn Admin, journal: &mut Journal) {
        while let Some(index) = admin.next_ended_move() {
            self.throttles.note_ended(
                admin,
                index,
                self.owners.get(index as usize).and_then(|owner| Some((*owner)?.0 as usize)),
            );
            (!admin.is_moving(index)).then(|| self.release(admin, index, journal));
        }
        self.throttles.adjust_if_due(admin);
    }

    /// Tells a move's step that it is over, and gives that step's mover.
    fn release(&mut self, view: &dyn View, index: PartitionIndex, journal: &mut Journal) -> Option<&mut Mover> {
        let (step, position) = self.owners.get_mut(index as usize)?.take()?;
        let mover = self.movers.get_mut(&(step as usize)).expect("a move's owner has a mover");
        let poll = mover.end_hop(position as usize, view.now());
        (poll > view.now()).then(|| journal.wake_at(poll));
        Some(mover)
    }

    /// A tool that `splits` its requests, as one with a window does, is never refused for their size.
    pub fn begin(
        &mut self,
        turn: &mut Turn,
        mut moves: Vec<Move>,
        execution: &Execution,
        splits: bool,
    ) -> Result<Status, Problem> {
        if moves.is_empty() {
            return Ok(DONE);
        }
        let (mut pace, throttled) = (execution.pace, execution.throttle.is_some());
        put_in_order(turn.admin, &mut moves, pace.order);
        match splits || pace.has_window() {
            true => pace = fitting::fit(turn, &moves, pace, throttled),
            false => fitting::check(turn.admin, &moves, execution)?,
        }
        turn.note(Note::MovesStarted {
            step: turn.step,
            summary: Box::new(MoveSummary::of(turn.admin, &moves, execution)),
        });
        let cluster = turn.admin.cluster();
        if !cluster.rules.incremental_reassignment && execution.pace.has_window() {
            let cause =
                format!("{} runs one plan at a time, so the window is refilled only when it is empty", cluster.release);
            turn.note_release_rule(cause, "a sliding window needs Kafka 2.4");
        }
        self.owners.resize(turn.admin.cluster().partitions.len(), None);
        self.planned.extend(moves.iter().map(|one| one.partition as usize));
        self.movers.insert(turn.step, Mover::new(turn.admin, moves, &Execution { pace, ..execution.clone() }));
        Ok(Status::Then(vec![Operation::AwaitMoves]))
    }

    pub fn advance(&mut self, turn: &mut Turn) -> Status {
        let (step, mover) = (turn.step, self.movers.get_mut(&turn.step).expect("the step has a mover"));
        if !mover.is_due(turn.admin.now()) || mover.has_more_to_submit() && must_wait(turn) {
            return Status::Waiting;
        }
        let (positions, round): (Vec<usize>, Vec<Move>) = mover.poll(turn.admin.cluster()).into_iter().unzip();
        if let Some(rounds) = mover.rounds_if_idle() {
            (rounds > 1).then(|| turn.note(Note::Paced { step, rounds }));
            turn.note(Note::MovesEnded { step });
            self.movers.remove(&step);
            self.throttles.end_step(step, self.movers.is_empty());
            return DONE;
        }
        if let Some(rate) = mover.execution.log_dir_throttle {
            round
                .iter()
                .flat_map(|one| &one.log_dirs)
                .for_each(|&(broker, _)| turn.admin.set_rate(broker, LOG_DIR_RATE, Some(rate)));
        }
        match &mover.execution.throttle {
            _ if round.is_empty() => {}
            Some(throttle) => self.throttles.execute(turn.admin, throttle, &round),
            None => self.throttles.lose_track(),
        }
        for (position, one) in positions.into_iter().zip(round) {
            self.release(turn.admin, one.partition, turn.journal)
                .into_iter()
                .for_each(|replaced| replaced.forget(one.partition));
            turn.admin.reassign(&one);
            self.owners[one.partition as usize] = Some((step as u32, position as u32));
            if !turn.admin.is_moving(one.partition) {
                self.throttles.note_ended(turn.admin, one.partition, Some(step));
                self.release(turn.admin, one.partition, turn.journal);
            }
        }
        Status::Busy
    }

    pub fn throttle(&mut self, turn: &mut Turn, throttle: &Throttle) -> Result<(), Problem> {
        if turn.admin.count(Health::MOVING) == 0 && self.movers.is_empty() {
            turn.note_incomplete(
                "no move was in progress, so nothing was throttled",
                "give the throttle to the step that moves",
            );
            return Ok(());
        }
        let mut oversizes = fitting::oversizes(turn.admin, &[], true).into_iter();
        if let Some(oversize) = oversizes.find(|oversize| oversize.limit == SizeLimit::ThrottleList) {
            return Err(Problem::new(oversize.cause, "set the lists to * and the rates with `configure` steps"));
        }
        self.throttles.change(turn.admin, throttle);
        self.movers.values_mut().for_each(|mover| mover.execution.throttle = Some(throttle.clone()));
        Ok(())
    }

    /// The partitions of `plan`. By default those of every plan so far, or with none yet all.
    fn named(&self, view: &dyn View, plan: Option<&Plan>) -> Result<BTreeSet<PartitionIndex>, Problem> {
        match plan {
            Some(plan) => plan
                .partitions
                .iter()
                .map(|entry| view.cluster().find_partition(&entry.topic, entry.partition))
                .collect(),
            None if self.planned.is_clear() => Ok(view.cluster().partition_indexes().collect()),
            None => Ok(self.planned.ones().map(|index| index as PartitionIndex).collect()),
        }
    }

    pub fn topics_named(&self, view: &dyn View, plan: Option<&Plan>) -> Result<BTreeSet<u32>, Problem> {
        Ok(self.named(view, plan)?.into_iter().map(|index| view.cluster().partition(index).topic).collect())
    }

    /// Clears the throttles, unless a move is running anywhere in the cluster.
    pub fn verify(&mut self, turn: &mut Turn, topics: &BTreeSet<u32>) {
        match turn.admin.is_moving_replicas() {
            _ if topics.is_empty() => {}
            true => turn.note_incomplete(
                "moves were still running, so no throttle was cleared",
                "verify again when they have ended",
            ),
            false => self.throttles.clear(turn.admin, topics),
        }
    }

    /// Cancelling clears the throttles whatever else is running, so other moves speed up.
    pub fn cancel(&mut self, turn: &mut Turn, plan: Option<&Plan>, preserve_throttles: bool) -> Result<(), Problem> {
        let release = turn.admin.cluster().release;
        if !turn.has_incremental_reassignment() {
            return Err(Problem::new(
                format!("{release} cannot cancel a reassignment"),
                "raise the throttle and let it finish",
            ));
        }
        let (cluster, named) = (turn.admin.cluster(), self.named(turn.admin, plan)?);
        let running = named.iter().filter(|&&index| plan.is_some() && cluster.partition(index).state.moving);
        if let Some(cause) = cluster.too_many_records("cancelling the plan", running.count()) {
            return Err(Problem::new(cause, "cancel it in parts, as a step that names no plan does"));
        }
        let skips_growth = cluster.rules.tool_cancel_skips_growth;
        let is_skipped = |&index: &PartitionIndex| {
            let state = &cluster.partition(index).state;
            skips_growth && state.moving && state.removing.is_empty()
        };
        let skipped = Vec::from_iter(named.iter().copied().filter(is_skipped));
        if !skipped.is_empty() {
            let skipped = cluster.name_partitions(&skipped);
            let cause =
                format!("the tool of {release} does not cancel a move that only adds replicas, so {skipped} went on");
            turn.note_release_rule(cause, "cancel with the tool of a later release");
        }
        let mut refused = Vec::new();
        for index in named {
            turn.admin.cancel_dir_moves(index);
            match skipped.binary_search(&index) {
                Ok(_) => self.forget(index),
                Err(_) => refused.extend(self.cancel_one(turn.admin, index)),
            }
        }
        note_refused(turn, &refused);
        if !preserve_throttles {
            let topics = self.topics_named(turn.admin, plan)?;
            self.throttles.clear(turn.admin, &topics);
        }
        Ok(())
    }

    pub fn cancel_directly(&mut self, turn: &mut Turn, partitions: &[TopicPartition]) -> Result<(), Problem> {
        let cluster = turn.admin.cluster();
        let named = partitions.iter().map(|one| cluster.find_partition(&one.topic, one.partition));
        let named: Vec<PartitionIndex> = named.collect::<Result<_, _>>()?;
        let running = named.iter().filter(|&&index| cluster.partition(index).state.moving);
        if let Some(cause) = cluster.too_many_records("cancelling the moves", running.count()) {
            return Err(Problem::new(cause, "cancel them in parts"));
        }
        let refused = Vec::from_iter(named.into_iter().filter_map(|index| self.cancel_one(turn.admin, index)));
        note_refused(turn, &refused);
        Ok(())
    }

    fn forget(&mut self, index: PartitionIndex) {
        self.movers.values_mut().for_each(|mover| mover.forget(index));
    }

    /// Gives the partition back if cancelling its move would lose data.
    fn cancel_one(&mut self, admin: &mut dyn Admin, index: PartitionIndex) -> Option<PartitionIndex> {
        self.forget(index);
        (admin.request(index, Trigger::Cancel) == Err(Refusal::InvalidReplicaAssignment)).then_some(index)
    }
}

fn note_refused(turn: &mut Turn, refused: &[PartitionIndex]) {
    if !refused.is_empty() {
        let names = turn.admin.cluster().name_partitions(refused);
        let cause = format!("only adding replicas are in sync for {names}, so cancelling would lose data");
        turn.note_incomplete(cause, "start an original replica's broker first");
    }
}
