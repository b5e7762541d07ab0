//! The operator: carries out each step as a queue of small operations.
//!
//! An operation either finishes, is refused, or waits. One that waits is asked again at each
//! instant, so its test must be cheap. A larger operation replaces itself with smaller ones.

mod admin;
mod command;
mod disturbances;
mod leaders;
mod mover;
mod reassign;
mod restart;
mod summary;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Simulation;
use super::brokers::Process;
use super::queue::Event;
use super::record::{Health, Incident};
use super::throttles::ThrottleControl;
use crate::cluster::plan::Move;
use crate::cluster::{BrokerIndex, Brokers, PartitionIndex};
use crate::input::Problem;
use crate::scenario::command::Live;
use crate::scenario::{Action, ElectionKind, ElectionPace, Execution, Start, Step};
use crate::units::Time;
use disturbances::FailureStream;
use mover::Mover;

#[derive(Clone, Default)]
pub(super) struct Steps {
    tasks: Vec<Task>,
    running: BTreeSet<usize>,
    ended: usize,
    /// By step.
    movers: BTreeMap<usize, Mover>,
    /// The step that each move under way belongs to.
    owners: BTreeMap<PartitionIndex, usize>,
    /// The partitions of every plan so far, which `cancel` and `verify` take by default.
    planned: BTreeSet<PartitionIndex>,
    /// The `slow` steps under way.
    slowdowns: BTreeMap<usize, crate::scenario::Slow>,
    pub throttle: ThrottleControl,
}

#[derive(Clone)]
struct Task {
    start: Start,
    operations: VecDeque<Operation>,
    started: Option<Time>,
    ended: Option<Time>,
    /// The replica lists that demotion has reordered: before, and after.
    demoted: Vec<(PartitionIndex, Brokers, Brokers)>,
    /// What its command line has printed.
    printed: String,
    /// Its command line uses a later release's tool, and is allowed what that tool can do.
    beyond_release: bool,
    /// How many changes had been reported in the instant when it began to act.
    changes_before: Option<usize>,
}

#[derive(Clone)]
enum Operation {
    Act(Box<Action>),
    Sleep(Time),
    SleepUntil(Time),
    /// Stops those of the brokers that are running.
    Stop(Vec<BrokerIndex>),
    AwaitGone(Vec<BrokerIndex>),
    /// Launches those of the brokers that are down.
    Launch {
        brokers: Vec<BrokerIndex>,
        wipe: bool,
        startup: Time,
    },
    AwaitUsable(Vec<BrokerIndex>),
    AwaitInSync,
    AwaitReassigned,
    /// A wait in a rolling restart, whose length is recorded.
    Gate(Box<Operation>),
    LeaveGate {
        since: Time,
    },
    /// `blockers` are the partitions last seen to need one of `brokers`.
    AwaitSafeToStop {
        brokers: Vec<BrokerIndex>,
        whole: bool,
        blockers: Vec<PartitionIndex>,
    },
    Demote(Vec<BrokerIndex>),
    RestoreOrder,
    Elect {
        kind: ElectionKind,
        partitions: VecDeque<PartitionIndex>,
        pace: Option<ElectionPace>,
    },
    Move(Vec<Move>, Box<Execution>),
    AwaitMoves,
    Verify(BTreeSet<u32>),
    CheckEmptied(Vec<BrokerIndex>),
    Fail(Box<FailureStream>),
    EndSlow,
    EndBurst,
}

enum Status {
    Waiting,
    /// It has done something, and is to be asked again.
    Busy,
    /// It is over, and these come next.
    Then(Vec<Operation>),
}

const DONE: Status = Status::Then(Vec::new());

fn done_if(condition: bool) -> Status {
    if condition { DONE } else { Status::Waiting }
}

impl Steps {
    pub fn any_unfinished(&self) -> bool {
        self.ended < self.tasks.len()
    }

    /// The partitions that some step is waiting to see in sync; `None` for all of them.
    pub fn awaited_partitions(&self) -> Option<Vec<PartitionIndex>> {
        let mut awaited = Vec::new();
        for &step in &self.running {
            match self.tasks[step].operations.front() {
                Some(Operation::AwaitInSync) => return None,
                Some(Operation::AwaitSafeToStop { blockers, .. }) => awaited.extend(blockers),
                _ => {}
            }
        }
        Some(awaited)
    }
}

impl Simulation {
    /// Appends a step, and gives its position.
    pub fn add_step(&mut self, step: &Step) -> usize {
        let position = self.steps.tasks.len();
        let operations = VecDeque::from([Operation::Act(Box::new(step.action.clone()))]);
        let follows_running_step = self.steps.tasks.last().is_some_and(|previous| previous.ended.is_none());
        self.steps.tasks.push(Task {
            start: step.start,
            operations,
            started: None,
            ended: None,
            demoted: Vec::new(),
            printed: String::new(),
            beyond_release: false,
            changes_before: None,
        });
        match step.start {
            Start::At(time) => _ = self.queue.push(time.max(self.now), Event::StartStep(position)),
            Start::After(delay) if !follows_running_step => {
                _ = self.queue.push(self.now + delay, Event::StartStep(position))
            }
            Start::After(_) => {}
        }
        position
    }

    /// When each step started and ended, if it has.
    pub fn step_times(&self) -> impl Iterator<Item = (Option<Time>, Option<Time>)> {
        self.steps.tasks.iter().map(|task| (task.started, task.ended))
    }

    /// Where a step that has started falls among the changes of that instant.
    pub fn changes_before(&self, step: usize) -> Option<usize> {
        self.steps.tasks[step].changes_before
    }

    pub(super) fn start_step(&mut self, step: usize) {
        self.steps.tasks[step].started = Some(self.now);
        self.steps.running.insert(step);
    }

    /// Performs the first operation, in step order, that is not waiting. Says whether there was one.
    pub(super) fn advance_steps(&mut self) -> bool {
        let mut from = 0;
        while let Some(&step) = self.steps.running.range(from..).next() {
            from = step + 1;
            let Some(mut operation) = self.steps.tasks[step].operations.pop_front() else {
                self.end_step(step);
                return true;
            };
            let status = self.perform(step, &mut operation);
            let (operations, waiting) = (&mut self.steps.tasks[step].operations, matches!(status, Ok(Status::Waiting)));
            match status {
                Ok(Status::Waiting | Status::Busy) => operations.push_front(operation),
                Ok(Status::Then(next)) => next.into_iter().rev().for_each(|operation| operations.push_front(operation)),
                Err(problem) => {
                    operations.clear();
                    self.record.note(self.now, Incident::Refused { step, problem });
                }
            }
            if !waiting {
                self.progress.note_event(&Event::Wake);
                return true;
            }
        }
        false
    }

    fn end_step(&mut self, step: usize) {
        self.steps.tasks[step].ended = Some(self.now);
        self.steps.running.remove(&step);
        self.steps.ended += 1;
        if let Some(&Task { start: Start::After(delay), .. }) = self.steps.tasks.get(step + 1) {
            self.queue.push(self.now + delay, Event::StartStep(step + 1));
        }
    }

    fn perform(&mut self, step: usize, operation: &mut Operation) -> Result<Status, Problem> {
        let none_is =
            |process, brokers: &[BrokerIndex]| brokers.iter().all(|&broker| self.broker(broker).process != process);
        match operation {
            Operation::Act(action) => return self.act(step, action),
            Operation::Sleep(duration) => {
                self.queue.push(self.now + *duration, Event::Wake);
                return Ok(Status::Then(vec![Operation::SleepUntil(self.now + *duration)]));
            }
            Operation::SleepUntil(time) => return Ok(done_if(self.now >= *time)),
            Operation::AwaitGone(brokers) => return Ok(done_if(none_is(Process::Stopping, brokers))),
            Operation::AwaitUsable(brokers) => return Ok(done_if(none_is(Process::Starting, brokers))),
            Operation::AwaitInSync => return Ok(done_if(self.record.count(Health::OUT_OF_SYNC) == 0)),
            Operation::AwaitReassigned => return Ok(done_if(!self.is_moving_replicas())),
            Operation::AwaitSafeToStop { brokers, whole, blockers } => {
                return Ok(done_if(self.is_safe_to_stop(brokers, *whole, blockers)));
            }
            Operation::Gate(wait) => {
                return Ok(Status::Then(vec![(**wait).clone(), Operation::LeaveGate { since: self.now }]));
            }
            Operation::LeaveGate { since } => self.leave_gate(step, *since),
            Operation::AwaitMoves => return Ok(self.advance_moves(step)),
            Operation::Elect { kind, partitions, pace } => return Ok(self.elect_batch(*kind, partitions, *pace)),
            Operation::Move(moves, execution) => return Ok(self.begin_moves(step, std::mem::take(moves), execution)),
            Operation::Fail(stream) => return Ok(self.advance_failures(step, stream)),
            Operation::Stop(brokers) => self.stop(brokers),
            Operation::Launch { brokers, wipe, startup } => self.launch_if_down(brokers, *wipe, *startup),
            Operation::Demote(brokers) => self.demote(step, brokers),
            Operation::RestoreOrder => self.restore_order(step),
            Operation::Verify(topics) => self.verify(step, topics),
            Operation::CheckEmptied(brokers) => self.check_emptied(step, brokers),
            Operation::EndSlow => self.end_slow(step),
            Operation::EndBurst => self.end_burst(step),
        }
        Ok(DONE)
    }

    /// Refuses an action, or turns it into operations.
    fn act(&mut self, step: usize, action: &Action) -> Result<Status, Problem> {
        self.steps.tasks[step].changes_before.get_or_insert(self.changes.as_ref().map_or(0, Vec::len));
        let none = |()| Vec::new();
        let operations = match action {
            Action::Stop(brokers) => self.stop_step(brokers)?,
            Action::Crash(brokers) => self.crash_step(brokers).map(none)?,
            Action::Start { brokers, wipe, startup } => self.start_step_for(step, brokers, *wipe, *startup)?,
            Action::RollingRestart(roll) => self.rolling_restart(roll)?,
            Action::WaitInSync => vec![Operation::AwaitInSync],
            Action::WaitReassigned => vec![Operation::AwaitReassigned],
            Action::Command(command) => self.run_command(step, command)?,
            Action::Elect(elect) => self.elect_step(step, elect)?,
            Action::Demote(brokers) => vec![Operation::Demote(brokers.clone())],
            Action::Reassign { plan, execution } => {
                vec![Operation::Move(self.accept_plan(step, plan)?, Box::new(execution.clone()))]
            }
            Action::Rebalance(rebalance) => self.rebalance(step, rebalance)?,
            Action::Throttle(throttle) => {
                self.throttle_step(step, throttle);
                Vec::new()
            }
            Action::Cancel { plan, preserve_throttles } => {
                self.cancel(step, plan.as_deref(), *preserve_throttles).map(none)?
            }
            Action::Verify { preserve_throttles: true, .. } => Vec::new(),
            Action::Verify { plan, .. } => {
                vec![Operation::Verify(self.topics_of(&self.partitions_named(plan.as_deref())?))]
            }
            Action::FailLogDir { broker, dir } => self.fail_log_dir_step(*broker, *dir).map(none)?,
            Action::RandomFailures(failures) => vec![self.begin_failures(step, failures)],
            Action::Slow(slow) => self.begin_slow(step, slow),
            Action::Burst { topics, factor, duration } => self.begin_burst(step, topics, *factor, *duration)?,
            Action::CreateTopic(topic) => self.create_topic(topic).map(none)?,
            Action::AddPartitions { topic, total } => self.add_partitions(step, topic, *total).map(none)?,
            Action::AddBrokers(brokers) => self.add_brokers(brokers),
            Action::Configure { topic, broker, set, delete } => {
                self.configure(topic.as_deref(), *broker, set, delete).map(none)?
            }
        };
        Ok(Status::Then(operations))
    }

    fn note_incomplete(&mut self, step: usize, cause: String, remedy: &str) {
        self.record.note(self.now, Incident::Incomplete { step, problem: Problem::new(cause, remedy) });
    }
}
