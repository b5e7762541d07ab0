//! What people and tools do: each step, as a queue of small operations. It sees only
//! [`crate::admin`] and the clock.
//!
//! An operation either finishes, is refused, or waits. One that waits is asked again at each
//! instant, so its test must be cheap. A larger operation replaces itself with smaller ones.

mod balancer;
mod disturbances;
mod fitting;
mod journal;
mod leaders;
mod mover;
mod moves;
mod operation;
mod reassign;
mod restart;
mod summary;
#[cfg(test)]
mod tests;
mod throttles;
mod window;

use std::collections::{BTreeSet, VecDeque};

pub use balancer::BalancerResult;
pub(crate) use balancer::OUT_OF_BALANCE;
pub(crate) use journal::Note;
pub(crate) use summary::MoveSummary;

use crate::admin::{Admin, BrokerState, ConfigResource, Health, View};
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::controller::Trigger;
use crate::input::Problem;
use crate::random::{Purpose, Random};
use crate::scenario::{Action, Configure, Rebalance, Start, Step};
use crate::units::{Time, TimeOfDay};
use balancer::Balancer;
use disturbances::Disturbances;
use journal::{Journal, Turn};
use leaders::Demotions;
use moves::Moves;
use operation::{DONE, Operation, Status, done_if};

#[derive(Clone)]
pub(crate) struct Operator {
    tasks: Vec<Task>,
    /// The steps that have a time to start at, and those under way.
    due: BTreeSet<(Time, usize)>,
    running: BTreeSet<usize>,
    ended: usize,
    /// The steps before whose first action it stops.
    held: BTreeSet<usize>,
    journal: Journal,
    moves: Moves,
    disturbances: Disturbances,
    demotions: Demotions,
    /// The steps whose balancers run.
    balancing: Vec<usize>,
    /// How many operations have done something.
    acts: u64,
}

/// One step, and what has become of it.
#[derive(Clone)]
pub(crate) struct Task {
    start: Start,
    operations: VecDeque<Operation>,
    /// Its command line uses a later release's tool, and is allowed what that tool can do.
    beyond_release: bool,
    pub started: Option<Time>,
    pub ended: Option<Time>,
    /// What its command line has printed.
    pub printed: String,
    /// How many changes had been told in the instant when it began to act.
    pub changes_before: Option<usize>,
    balancer: Option<Box<Balancer>>,
}

impl Task {
    /// What its balancer has done up to `now`.
    pub fn balancing(&self, now: Time) -> Option<BalancerResult> {
        Some(self.balancer.as_ref()?.result(now))
    }
}

/// What came of asking the operator to go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Advance {
    Acted,
    Idle,
    /// A step that is held would act now.
    Held,
}

impl Operator {
    pub fn new(view: &dyn View, start_time: TimeOfDay) -> Self {
        let (tasks, due, running, ended, held, journal, disturbances, demotions, acts) = Default::default();
        Self {
            tasks,
            due,
            running,
            ended,
            held,
            journal,
            moves: Moves::new(view, start_time),
            disturbances,
            demotions,
            balancing: Vec::new(),
            acts,
        }
    }

    /// Appends a step.
    pub fn add(&mut self, step: &Step, now: Time) {
        let follows_running_step = self.tasks.last().is_some_and(|previous| previous.ended.is_none());
        match step.start {
            Start::At(time) => _ = self.due.insert((time.max(now), self.tasks.len())),
            Start::After(delay) if !follows_running_step => _ = self.due.insert((now + delay, self.tasks.len())),
            Start::After(_) => {}
        }
        let (operations, beyond_release, started, ended, printed, changes_before) = Default::default();
        self.tasks.push(Task {
            start: step.start,
            operations,
            beyond_release,
            started,
            ended,
            printed,
            changes_before,
            balancer: None,
        });
        self.replace(self.tasks.len() - 1, &step.action);
    }

    /// Gives a step another action, unless it has acted.
    pub fn replace(&mut self, step: usize, action: &Action) {
        if self.tasks[step].changes_before.is_none() {
            self.tasks[step].operations = VecDeque::from([Operation::Act(Box::new(action.clone()))]);
        }
    }

    pub fn hold(&mut self, steps: BTreeSet<usize>) {
        self.held = steps;
    }

    /// Holds no step any longer, and names the first that was about to act.
    pub fn release(&mut self) -> Option<usize> {
        std::mem::take(&mut self.held).intersection(&self.running).next().copied()
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    pub fn notes(&self) -> &[(Time, Note)] {
        self.journal.notes()
    }

    pub fn unfinished(&self) -> usize {
        self.tasks.len() - self.ended
    }

    /// When a step next starts, or one that waits for a time goes on. The run lasts until then.
    pub fn next_wake(&self) -> Time {
        self.due.first().map_or(Time::NEVER, |&(time, _)| time).min(self.journal.next_wake())
    }

    /// When a throttle that varies is next adjusted.
    pub fn next_adjustment(&self) -> Time {
        self.moves.throttles.next_adjustment()
    }

    /// How many operations have done something, and how often a throttle has been adjusted.
    pub fn counts(&self) -> [u64; 2] {
        [self.acts, self.moves.throttles.adjustments()]
    }

    /// The bytes of moves that a paced step has not started yet.
    pub fn queued_bytes(&self) -> f64 {
        self.moves.queued_bytes()
    }

    /// The partitions that some step is waiting to see in sync.
    pub fn awaited(&self, view: &dyn View) -> BTreeSet<PartitionIndex> {
        let of_step = |&step: &usize| match self.tasks[step].operations.front() {
            Some(Operation::AwaitInSync) => view.partitions_with(Health::OUT_OF_SYNC),
            Some(Operation::AwaitSafeToStop(gate)) => gate.blockers().to_vec(),
            _ => Vec::new(),
        };
        self.running.iter().flat_map(of_step).collect()
    }

    /// Performs the first operation, in step order, that is not waiting.
    pub fn advance(&mut self, admin: &mut dyn Admin) -> Advance {
        let now = admin.now();
        self.moves.catch_up(admin, &mut self.journal);
        for &step in &self.balancing {
            let balancer = self.tasks[step].balancer.as_mut().expect("the step has a balancer");
            balancer.watch(admin, &self.disturbances, &mut self.journal);
        }
        self.journal.wake(now);
        while let Some(&(_, step)) = self.due.first().filter(|&&(time, _)| time <= now) {
            self.due.pop_first();
            self.tasks[step].started = Some(now);
            self.running.insert(step);
        }
        let mut from = 0;
        while let Some(&step) = self.running.range(from..).next() {
            from = step + 1;
            if !self.held.is_empty() && self.held.contains(&step) && self.tasks[step].changes_before.is_none() {
                return Advance::Held;
            }
            let Some(mut operation) = self.tasks[step].operations.pop_front() else {
                self.end_step(step, now);
                return Advance::Acted;
            };
            let status = self.perform(admin, step, &mut operation);
            let (operations, is_waiting) = (&mut self.tasks[step].operations, matches!(status, Ok(Status::Waiting)));
            match status {
                Ok(Status::Waiting | Status::Busy) => operations.push_front(operation),
                Ok(Status::Then(next)) => next.into_iter().rev().for_each(|operation| operations.push_front(operation)),
                Err(problem) => {
                    operations.clear();
                    self.journal.note(now, Note::Refused { step, problem });
                }
            }
            if !is_waiting {
                self.acts += 1;
                return Advance::Acted;
            }
        }
        Advance::Idle
    }

    fn end_step(&mut self, step: usize, now: Time) {
        (self.tasks[step].ended, self.ended, self.acts) = (Some(now), self.ended + 1, self.acts + 1);
        self.running.remove(&step);
        if let Some(&Task { start: Start::After(delay), .. }) = self.tasks.get(step + 1) {
            self.due.insert((now + delay, step + 1));
        }
    }

    fn perform(&mut self, admin: &mut dyn Admin, step: usize, operation: &mut Operation) -> Result<Status, Problem> {
        let (now, beyond_release) = (admin.now(), self.tasks[step].beyond_release);
        let none_is =
            |state, brokers: &[BrokerIndex]| done_if(brokers.iter().all(|&broker| admin.broker_state(broker) != state));
        match operation {
            Operation::Act(action) => return self.act(admin, step, action).map(Status::Then),
            Operation::SleepUntil(time) => return Ok(done_if(now >= *time)),
            Operation::AwaitGone(brokers) => return Ok(none_is(BrokerState::Stopping, brokers)),
            Operation::AwaitUsable(brokers) => return Ok(none_is(BrokerState::Starting, brokers)),
            Operation::AwaitInSync => return Ok(done_if(admin.count(Health::OUT_OF_SYNC) == 0)),
            Operation::AwaitReassigned => return Ok(done_if(!admin.is_moving_replicas())),
            Operation::AwaitSafeToStop(gate) => return Ok(done_if(gate.is_open(admin))),
            _ => {}
        }
        let turn = &mut Turn { admin, journal: &mut self.journal, step, beyond_release };
        match operation {
            Operation::Sleep(duration) => {
                return Ok(Status::Then(vec![Operation::SleepUntil(turn.journal.wake_at(now + *duration))]));
            }
            Operation::Gate(wait) => {
                return Ok(Status::Then(vec![(**wait).clone(), Operation::LeaveGate { since: now }]));
            }
            Operation::LeaveGate { since } if *since < now => turn.note(Note::GateHeld { step, waited: now - *since }),
            Operation::Submit(moves, execution) => {
                return self.moves.begin(turn, std::mem::take(moves), execution, false);
            }
            Operation::Move(moves, execution) => return self.moves.begin(turn, std::mem::take(moves), execution, true),
            Operation::AwaitMoves => return Ok(self.moves.advance(turn)),
            Operation::Elect { trigger, partitions, pace } => {
                return Ok(leaders::elect_batch(turn, trigger, partitions, *pace));
            }
            Operation::AwaitRound | Operation::EndRound => {
                let balancer = self.tasks[step].balancer.as_mut().expect("the step has a balancer");
                if matches!(operation, Operation::EndRound) {
                    balancer.end_round(turn, &self.disturbances);
                } else if balancer.is_over(now) {
                    self.balancing.retain(|&other| other != step);
                } else {
                    return Ok(balancer.advance(turn, &self.disturbances));
                }
            }
            Operation::ElectReady(pace) => {
                let partitions = turn.admin.partitions_with(Health::PREFERRED_IS_READY).into();
                return Ok(Status::Then(vec![Operation::Elect {
                    trigger: Trigger::PreferredElection,
                    partitions,
                    pace: *pace,
                }]));
            }
            Operation::Fail(stream) => return Ok(stream.advance(turn)),
            Operation::Stop(brokers) => brokers.iter().for_each(|&broker| turn.admin.stop(broker)),
            Operation::Launch { brokers, wipe, startup } => {
                brokers.iter().for_each(|&broker| turn.admin.launch(broker, *wipe, *startup))
            }
            Operation::Demote(brokers) => self.demotions.demote(turn, brokers),
            Operation::RestoreOrder => self.demotions.restore(turn),
            Operation::Verify(topics) => self.moves.verify(turn, topics),
            Operation::CheckEmptied(brokers) => reassign::check_emptied(turn, brokers),
            Operation::EndDisturbance => self.disturbances.end(turn),
            _ => {}
        }
        Ok(DONE)
    }

    /// Refuses an action, or turns it into operations.
    fn act(&mut self, admin: &mut dyn Admin, step: usize, action: &Action) -> Result<Vec<Operation>, Problem> {
        let task = &mut self.tasks[step];
        task.changes_before.get_or_insert(admin.changes().len());
        let turn = &mut Turn { admin, journal: &mut self.journal, step, beyond_release: task.beyond_release };
        match action {
            Action::Stop(brokers) => return restart::stop(turn, brokers),
            Action::Start { brokers, wipe, startup } => return restart::start(turn, brokers, *wipe, *startup),
            Action::RollingRestart(roll) => return restart::roll(turn.admin, roll),
            Action::AddBrokers(brokers) => return Ok(restart::launch(brokers, false, Time::ZERO).into()),
            Action::WaitInSync => return Ok(vec![Operation::AwaitInSync]),
            Action::WaitReassigned => return Ok(vec![Operation::AwaitReassigned]),
            Action::Elect(elect) => return leaders::elect(turn, elect),
            Action::Demote(brokers) => return Ok(vec![Operation::Demote(brokers.clone())]),
            Action::Reassign { plan, execution } => {
                return Ok(vec![Operation::Submit(
                    reassign::accept(turn, plan, execution)?,
                    Box::new(execution.clone()),
                )]);
            }
            Action::MoveLogDirs { broker, partitions } => return reassign::move_log_dirs(turn, *broker, partitions),
            Action::Rebalance(rebalance @ Rebalance { service: Some(service), .. }) => {
                task.balancer = Some(Box::new(Balancer::new(turn, rebalance, service.clone())));
                self.balancing.push(step);
                return Ok(vec![Operation::AwaitRound]);
            }
            Action::Rebalance(rebalance) => return reassign::rebalance(turn, rebalance),
            Action::RandomFailures(failures) => {
                return Ok(vec![Operation::Fail(Box::new(disturbances::FailureStream::draw(turn, failures)))]);
            }
            Action::Slow(slow) => return Ok(self.disturbances.slow(turn, slow)),
            Action::Burst { topics, factor, duration } => {
                return self.disturbances.burst(turn, topics, *factor, *duration);
            }
            Action::Verify { preserve_throttles: true, .. } => {}
            Action::Verify { plan, .. } => {
                return Ok(vec![Operation::Verify(self.moves.topics_named(turn.admin, plan.as_deref())?)]);
            }
            Action::Command(command) => {
                turn.admin.describe();
                let reply = command.answer(turn.admin);
                (task.printed, task.beyond_release) = (reply.printed, !reply.beyond_release.is_empty());
                reply.beyond_release.into_iter().for_each(|problem| turn.note(Note::ReleaseRule { step, problem }));
                match reply.refusal {
                    Some(problem) if reply.actions.is_empty() => return Err(problem),
                    Some(problem) => turn.note(Note::Incomplete { step, problem }),
                    None => {}
                }
                return Ok(reply.actions.into_iter().map(|action| Operation::Act(Box::new(action))).collect());
            }
            Action::Crash(brokers) => restart::crash(turn, brokers)?,
            Action::FailLogDir { broker, dir } => restart::fail_log_dir(turn, *broker, *dir)?,
            Action::Throttle(throttle) => self.moves.throttle(turn, throttle)?,
            Action::Cancel { plan, preserve_throttles } => {
                self.moves.cancel(turn, plan.as_deref(), *preserve_throttles)?
            }
            Action::CancelDirectly(partitions) => self.moves.cancel_directly(turn, partitions)?,
            Action::CreateTopic(topic) => {
                turn.admin.cluster().check_new_topic(topic)?;
                turn.admin.create_topic(topic)?;
            }
            Action::AddPartitions { topic, total, replicas } => {
                let topic = turn.admin.cluster().find_topic(topic)?;
                turn.admin.cluster().check_new_partitions(topic, *total)?;
                // Counting down keeps these draws apart from those that placed the topics.
                let mut random = Random::new(turn.admin.seed(), Purpose::Placement, u32::MAX - step as u32);
                turn.admin.create_partitions(topic, *total, replicas.as_deref(), &mut random)?;
            }
            Action::Configure(all) => {
                all.iter().try_for_each(|one| configure(turn.admin, one))?;
                self.moves.throttles.lose_track();
            }
        }
        Ok(Vec::new())
    }
}

fn configure(admin: &mut dyn Admin, Configure { topic, broker, set, delete }: &Configure) -> Result<(), Problem> {
    admin.cluster().check_lengths(set)?;
    let topic = topic.as_deref().map(|name| admin.cluster().find_topic(name)).transpose()?;
    let resource = topic.map(ConfigResource::Topic).or(broker.map(ConfigResource::Broker));
    admin.alter_configs(resource.unwrap_or(ConfigResource::Cluster), set, delete);
    Ok(())
}
