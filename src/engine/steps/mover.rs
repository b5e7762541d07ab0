//! Feeds one step's moves to the controller: all at once, in batches, or through a window.
//!
//! Kafka has no queue of its own. Pacing is what tools such as Cruise Control add, by submitting
//! some moves and polling for their end.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{DONE, Operation, Status};
use crate::cluster::config::LOG_DIR_RATE;
use crate::cluster::plan::Move;
use crate::cluster::{BrokerIndex, Brokers, PartitionIndex};
use crate::controller::Trigger;
use crate::engine::Simulation;
use crate::engine::queue::Event;
use crate::engine::record::{Health, Incident};
use crate::input::Problem;
use crate::scenario::{Execution, Order};
use crate::units::Time;

/// Moves are named by their position in `moves`, which is their priority. A *hop* is one submission
/// for a partition: its whole move, or one replica of it.
#[derive(Clone)]
pub(super) struct Mover {
    pub execution: Execution,
    moves: Vec<Move>,
    /// The moves that have not reached their target, and the bytes counted as queued for each.
    unfinished: BTreeMap<PartitionIndex, (usize, f64)>,
    /// Those to consider at the next poll.
    ready: BTreeSet<usize>,
    /// Those that wait for a place in a broker's window.
    parked: BTreeMap<BrokerIndex, BTreeSet<usize>>,
    /// The first move beyond the current batch.
    batch_end: usize,
    /// Each hop under way, with the source and destinations in whose windows it has a place.
    running: BTreeMap<PartitionIndex, Brokers>,
    /// Hops that have ended since the last poll.
    ended: Vec<(PartitionIndex, Brokers)>,
    in_window: Vec<usize>,
    /// The topics whose throttle lists the last round wrote.
    listed: BTreeSet<u32>,
    began: Time,
    next_poll: Option<Time>,
    rounds: usize,
}

impl Mover {
    fn is_full(&self, broker: BrokerIndex) -> bool {
        self.execution.pace.per_broker.is_some_and(|window| self.in_window[usize::from(broker)] >= window.get())
    }

    /// The first move, by priority, that is ready or is parked on one of `freed` with a place.
    fn take_candidate(&mut self, freed: &BTreeSet<BrokerIndex>) -> Option<usize> {
        let parked = freed
            .iter()
            .filter(|&&broker| !self.is_full(broker))
            .filter_map(|broker| Some((*self.parked.get(broker)?.first()?, Some(*broker))));
        let ready = self.ready.first().filter(|&&position| position < self.batch_end).map(|&position| (position, None));
        match parked.chain(ready).min()? {
            (_, Some(broker)) => self.parked.get_mut(&broker)?.pop_first(),
            (_, None) => self.ready.pop_first(),
        }
    }
}

impl Simulation {
    pub(super) fn begin_moves(&mut self, step: usize, mut moves: Vec<Move>, execution: &Execution) -> Status {
        if moves.is_empty() {
            return DONE;
        }
        let summary = Box::new(self.summarize_moves(&moves, execution));
        self.record.note(self.now, Incident::MovesStarted { step, summary });
        let pace = execution.pace;
        if !self.cluster.rules.incremental_reassignment && pace.per_broker.is_some() {
            let cause = format!(
                "{} runs one plan at a time, so the window is refilled only when it is empty",
                self.cluster.release
            );
            self.record.note(
                self.now,
                Incident::ReleaseRule { step, problem: Problem::new(cause, "a sliding window needs Kafka 2.4") },
            );
        }
        let spare_replicas =
            |index| self.cluster.partition(index).state.isr.len() as i64 - self.topic_of(index).settings.min_isr as i64;
        match pace.order {
            Order::Plan => {}
            Order::LargeFirst => moves.sort_by_cached_key(|one| Reverse(self.log_size(one.partition) as u64)),
            Order::SmallFirst => moves.sort_by_cached_key(|one| self.log_size(one.partition) as u64),
            Order::AtRiskFirst => moves.sort_by_cached_key(|one| spare_replicas(one.partition)),
        }
        let queued = |one: &Move| self.log_size(one.partition).round() * self.new_replicas(one).len() as f64;
        let unfinished: BTreeMap<_, _> =
            moves.iter().enumerate().map(|(position, one)| (one.partition, (position, queued(one)))).collect();
        self.record.bytes_queued += unfinished.values().map(|&(_, bytes)| bytes).sum::<f64>();
        self.steps.planned.append(&mut unfinished.keys().copied().collect());
        let mover = Mover {
            execution: execution.clone(),
            ready: (0..moves.len()).collect(),
            batch_end: if pace.batch.is_some() { 0 } else { moves.len() },
            moves,
            unfinished,
            parked: BTreeMap::new(),
            running: BTreeMap::new(),
            ended: Vec::new(),
            in_window: vec![0; self.brokers.len()],
            listed: BTreeSet::new(),
            began: self.now,
            next_poll: Some(self.now),
            rounds: 0,
        };
        self.steps.movers.insert(step, mover);
        Status::Then(vec![Operation::AwaitMoves])
    }

    pub(in crate::engine) fn new_replicas(&self, one: &Move) -> Brokers {
        let original = self.cluster.partition(one.partition).state.original();
        one.target.iter().copied().filter(|broker| !original.contains(broker)).collect()
    }

    pub(super) fn advance_moves(&mut self, step: usize) -> Status {
        let mover = &self.steps.movers[&step];
        let controller_is_busy = self.must_wait_for_plan(step);
        if mover.next_poll.is_none_or(|poll| poll > self.now) || (controller_is_busy && !mover.unfinished.is_empty()) {
            return Status::Waiting;
        }
        let mut mover = self.steps.movers.remove(&step).expect("the step has a mover");
        let round = self.poll(&mut mover);
        if round.is_empty() && mover.running.is_empty() {
            self.record
                .incidents
                .extend((mover.rounds > 1).then_some((self.now, Incident::Paced { step, rounds: mover.rounds })));
            return DONE;
        }
        if !round.is_empty() {
            mover.rounds += 1;
            self.throttle_round(&mut mover, &round);
        }
        self.steps.movers.insert(step, mover);
        round.into_iter().for_each(|one| self.submit(step, one));
        Status::Busy
    }

    /// Takes note of the hops that have ended, and chooses those that start now.
    fn poll(&mut self, mover: &mut Mover) -> Vec<Move> {
        mover.next_poll = None;
        let mut freed = BTreeSet::new();
        for (index, brokers) in std::mem::take(&mut mover.ended) {
            brokers.iter().for_each(|&broker| mover.in_window[usize::from(broker)] -= 1);
            freed.extend(brokers.into_iter().filter(|broker| mover.parked.contains_key(broker)));
            mover.ready.extend(mover.unfinished.get(&index).map(|&(position, _)| position));
        }
        let mut round = Vec::new();
        loop {
            while let Some(position) = mover.take_candidate(&freed) {
                round.extend(self.try_to_start(mover, position));
            }
            match mover.execution.pace.batch {
                Some(batch) if mover.running.is_empty() && mover.batch_end < mover.moves.len() => {
                    mover.batch_end = mover.batch_end.saturating_add(batch.get())
                }
                _ => return round,
            }
        }
    }

    /// Starts a move's next hop, or parks it on a broker whose window is full.
    fn try_to_start(&mut self, mover: &mut Mover, position: usize) -> Option<Move> {
        let whole = &mover.moves[position];
        let (index, &(_, queued)) = (whole.partition, mover.unfinished.get(&whole.partition)?);
        let (state, new) = (&self.cluster.partition(index).state, self.new_replicas(whole));
        let mut next = whole.clone();
        if mover.execution.pace.one_replica_at_a_time && new.len() > 1 {
            next.target = state.original();
            // A follower goes before the leader, so that leadership moves once, at the end.
            let leaving = next.target.iter().enumerate().filter(|(_, broker)| !whole.target.contains(broker));
            match leaving.min_by_key(|&(_, &broker)| state.leader == Some(broker)) {
                Some((at, _)) => next.target[at] = new[0],
                None => next.target.push(new[0]),
            }
        }
        let mut brokers = self.new_replicas(&next);
        let copies = brokers.len();
        brokers.extend(state.leader.filter(|leader| copies > 0 && !new.contains(leader)));
        if let Some(&full) = brokers.iter().find(|&&broker| mover.is_full(broker)) {
            mover.parked.entry(full).or_default().insert(position);
            return None;
        }
        brokers.iter().for_each(|&broker| mover.in_window[usize::from(broker)] += 1);
        let still_queued = (queued * (new.len() - copies) as f64 / new.len().max(1) as f64).round();
        self.record.bytes_queued -= queued - still_queued;
        if next.target == whole.target {
            mover.unfinished.remove(&index);
        } else {
            mover.unfinished.insert(index, (position, still_queued));
        }
        mover.running.insert(index, brokers);
        Some(next)
    }

    /// As `--execute --additional --throttle`: the lists of the topics concerned are written anew
    /// from the moves that are running and those being submitted. A paced tool also takes its
    /// finished moves off the lists.
    fn throttle_round(&mut self, mover: &mut Mover, round: &[Move]) {
        if let Some(rate) = mover.execution.log_dir_throttle {
            round
                .iter()
                .flat_map(|one| &one.log_dirs)
                .for_each(|&(broker, _)| self.set_rate(broker, LOG_DIR_RATE, Some(rate)));
        }
        let Some(throttle) = &mover.execution.throttle else { return };
        let mut lists = BTreeMap::new();
        let moves = self.moves_in_progress().chain(round.iter().map(|one| (one.partition, one.target.clone())));
        let brokers = self.list_moves(moves, &mut lists);
        self.progress.work += 10 * self.record.count(Health::MOVING) as u64 + self.partitions.len() as u64 / 100;
        for topic in std::mem::replace(&mut mover.listed, lists.keys().copied().collect()) {
            lists.entry(topic).or_default();
        }
        lists.into_iter().for_each(|(topic, lists)| self.set_lists(topic, lists));
        self.apply_throttle(throttle, brokers);
    }

    fn submit(&mut self, step: usize, one: Move) {
        let index = one.partition;
        if let Some(replaced) = self.steps.owners.remove(&index) {
            self.forget_queued_move_of(replaced, index);
            self.end_hop(replaced, index);
        }
        let held_before = self.cluster.partition(index).state.replicas.clone();
        self.report(index, Trigger::Reassign(one.target));
        for &(broker, dir) in &one.log_dirs {
            self.move_to_dir(index, broker, dir, !held_before.contains(&broker));
        }
        self.steps.owners.insert(index, step);
        self.note_move_ended(index);
    }

    /// Tells a partition's step that its move is over, if it is.
    pub(in crate::engine) fn note_move_ended(&mut self, index: PartitionIndex) {
        let busy = self.cluster.partition(index).state.moving
            || self.partitions[index as usize].replicas.iter().any(|replica| replica.future);
        if !busy && let Some(step) = self.steps.owners.remove(&index) {
            self.end_hop(step, index);
        }
    }

    fn end_hop(&mut self, step: usize, index: PartitionIndex) {
        let mover = self.steps.movers.get_mut(&step).expect("a move's owner has a mover");
        mover.ended.extend(mover.running.remove(&index).map(|brokers| (index, brokers)));
        let poll = mover.execution.pace.poll;
        if mover.next_poll.is_none() {
            let due = if poll == Time::ZERO { self.now } else { self.now.next_tick(mover.began, poll) };
            mover.next_poll = Some(due);
            if due > self.now {
                self.queue.push(due, Event::Wake);
            }
        }
    }

    /// Drops whatever any step has yet to submit for a partition.
    pub(super) fn forget_queued_move(&mut self, index: PartitionIndex) {
        for step in self.steps.movers.keys().copied().collect::<Vec<usize>>() {
            self.forget_queued_move_of(step, index);
        }
    }

    fn forget_queued_move_of(&mut self, step: usize, index: PartitionIndex) {
        if let Some((_, bytes)) = self.steps.movers.get_mut(&step).and_then(|mover| mover.unfinished.remove(&index)) {
            self.record.bytes_queued -= bytes;
        }
    }
}
