//! A balancing service: it looks at the cluster, and in each round asks its policy and carries the plan out.
//!
//! One plan runs at a time. A round that falls due meanwhile is dropped, and one that fails does not
//! end the service.

mod ledger;
mod look;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use ledger::BalancerResult;
pub(crate) use ledger::OUT_OF_BALANCE;

use super::disturbances::Disturbances;
use super::journal::{Journal, Turn};
use super::operation::{Operation, Status};
use super::reassign::{accept, carry_out};
use crate::admin::{BrokerState, Health, View};
use crate::balance::{Draft, Planner, Policy, Request, built_in};
use crate::cluster::plan::Move;
use crate::cluster::{BrokerIndex, Cluster};
use crate::input::Problem;
use crate::scenario::{Rebalance, Service};
use crate::units::{Bytes, Time};
use ledger::Ledger;
use look::Look;

/// It looks in each round, and between them hourly, up to so many times in all.
const HOUR: Time = Time::DAY.divided_by(24);
const MOST_LOOKS: u64 = 2000;

/// A built-in policy that has no more to do is left alone for a day, unless a replica list changes, or
/// some broker's part of a load by this much of the mean.
const DRIFT: f64 = 0.01;

#[derive(Clone)]
pub(super) struct Balancer {
    rebalance: Rebalance,
    service: Arc<Service>,
    start: Time,
    next_round: Time,
    next_look: Time,
    /// The last look, and the one at which the policy had no more to do.
    seen: Option<Look>,
    settled: Option<Look>,
    /// The start of a round under way whose plan is all that the policy wants.
    settling: Option<Time>,
    /// The period of the budget, and what has been copied in it.
    spent: (u64, Bytes),
    /// Since when each broker has been out of service, as of so many partitions out of sync.
    down: BTreeMap<BrokerIndex, Time>,
    out_of_sync: usize,
    /// The remedies of the shortfalls that have been told. Each is told once.
    told: BTreeSet<String>,
    ledger: Ledger,
}

impl Balancer {
    pub fn new(turn: &mut Turn, rebalance: &Rebalance, service: Arc<Service>) -> Self {
        let start = turn.admin.now();
        turn.journal.wake_at(start + service.duration);
        let (seen, settled, settling, down, told) = Default::default();
        Self {
            ledger: Ledger::new(turn.step, rebalance.planner.name(), start, start + service.duration),
            rebalance: rebalance.clone(),
            service,
            start,
            next_round: start,
            next_look: start,
            seen,
            settled,
            settling,
            spent: (0, Bytes(0)),
            down,
            out_of_sync: 0,
            told,
        }
    }

    pub fn result(&self, now: Time) -> BalancerResult {
        self.ledger.result(now)
    }

    pub fn is_over(&self, now: Time) -> bool {
        now >= self.start + self.service.duration
    }

    /// The next multiple of `period` after now. The operator wakes for it, unless the service is over by then.
    fn wake(&self, journal: &mut Journal, now: Time, period: Time) -> Time {
        let next = self.start + period.times((now - self.start).periods(period) + 1);
        if self.is_over(next) { Time::NEVER } else { journal.wake_at(next) }
    }

    /// Keeps track of the brokers that are down, and looks if it is time to.
    pub fn watch(&mut self, view: &dyn View, disturbances: &Disturbances, journal: &mut Journal) {
        let now = view.now();
        if std::mem::replace(&mut self.out_of_sync, view.count(Health::OUT_OF_SYNC)) != self.out_of_sync {
            self.note_down(view);
        }
        if self.next_look <= now {
            let period = self.service.every.min(HOUR).max(self.service.duration.divided_by(MOST_LOOKS));
            self.next_look = self.wake(journal, now, period);
            self.look(view, disturbances);
        }
    }

    fn note_down(&mut self, view: &dyn View) {
        for broker in view.cluster().broker_indexes() {
            match view.broker_state(broker) == BrokerState::Running || view.partitions_on(broker).is_empty() {
                true => _ = self.down.remove(&broker),
                false => _ = self.down.entry(broker).or_insert(view.now()),
            }
        }
    }

    fn look(&mut self, view: &dyn View, disturbances: &Disturbances) {
        let look = Look::at(view, &disturbances.factors(view.cluster().topics.len()));
        self.ledger.observe(&look);
        self.seen = Some(look);
    }

    /// Starts a round if one is due.
    pub fn advance(&mut self, turn: &mut Turn, disturbances: &Disturbances) -> Status {
        let now = turn.admin.now();
        if now < self.next_round {
            return Status::Waiting;
        }
        self.next_round = self.wake(turn.journal, now, self.service.every);
        if self.seen.as_ref().is_none_or(|look| look.time < now) {
            self.look(turn.admin, disturbances);
        }
        self.note_down(turn.admin);
        self.ledger.totals.rounds += 1;
        if turn.admin.is_moving_replicas() || self.down.values().any(|&since| now < since + self.service.grace) {
            self.ledger.totals.waited += 1;
            return Status::Busy;
        }
        let moves = match self.plan(turn, disturbances) {
            Ok(Some(moves)) => moves,
            Ok(None) => return Status::Busy,
            Err(problem) => {
                self.ledger.refuse(now, problem);
                return Status::Busy;
            }
        };
        let (execution, mut operations) = (&self.rebalance.execution, Vec::new());
        if moves.is_empty() && turn.admin.count(Health::PREFERRED_IS_READY) == 0 {
            return Status::Busy;
        } else if !moves.is_empty() {
            self.spent.1.0 += self.ledger.enter(turn.admin, &moves).0;
            operations = carry_out(turn.admin.cluster(), moves, execution);
        }
        operations.extend(self.rebalance.elect.then(|| Operation::ElectReady(execution.pace.of_elections())));
        Status::Then(operations.into_iter().chain([Operation::EndRound, Operation::AwaitRound]).collect())
    }

    pub fn end_round(&mut self, turn: &mut Turn, disturbances: &Disturbances) {
        let now = turn.admin.now();
        self.look(turn.admin, disturbances);
        // Loads may have drifted under a long round.
        if self.settling.take().is_some_and(|since| now < since + HOUR) {
            self.settled = self.seen.clone();
        }
        if self.next_round < now {
            self.next_round = self.wake(turn.journal, now, self.service.every);
        }
    }

    /// The moves of this round. `None` if no threshold is passed.
    fn plan(&mut self, turn: &mut Turn, disturbances: &Disturbances) -> Result<Option<Vec<Move>>, Problem> {
        let request = Request { time: turn.admin.now(), ..self.rebalance.request.clone() };
        if self.service.heals && !self.down.is_empty() {
            let remove = turn.admin.cluster().ids(&Vec::from_iter(self.down.keys().copied()));
            let request = Request { remove, max_bytes: None, max_moves: None, ..request.clone() };
            let healer = match &self.rebalance.planner {
                own @ Planner::Own(_) => own.clone(),
                _ => Planner::BuiltIn(built_in("drain").expect("it is built in")),
            };
            match self.ask(turn, disturbances, &healer, &request)? {
                (moves, _) if moves.is_empty() => {}
                (moves, _) => return Ok(Some(moves)),
            }
        }
        let (seen, thresholds) = (self.seen.as_ref().expect("each round looks"), &self.service.thresholds);
        if !thresholds.is_empty() && thresholds.iter().all(|(&measure, &most)| seen.skews[measure as usize] <= most) {
            return Ok(None);
        }
        let is_as = |then: &Look| seen.time < then.time + Time::DAY && seen.drift(then) < DRIFT;
        let period = self.service.budget.map_or(0, |budget| (request.time - self.start).periods(budget.per));
        if period != self.spent.0 {
            (self.spent, self.settled) = ((period, Bytes(0)), None);
        } else if self.settled.as_ref().is_some_and(is_as) {
            return Ok(Some(Vec::new()));
        }
        let left = self.service.budget.map(|budget| Bytes(budget.bytes.0.saturating_sub(self.spent.1.0)));
        let request = Request { max_bytes: request.max_bytes.into_iter().chain(left).min(), ..request };
        let (moves, is_whole) = self.ask(turn, disturbances, &self.rebalance.planner.clone(), &request)?;
        let may_rest = matches!(self.rebalance.planner, Planner::BuiltIn(_)) && !self.service.exact;
        self.settled = self.seen.clone().filter(|_| may_rest && moves.is_empty());
        self.settling = (may_rest && is_whole && !moves.is_empty()).then_some(request.time);
        Ok(Some(moves))
    }

    /// The policy's moves, and whether nothing cut them short.
    fn ask(
        &mut self,
        turn: &mut Turn,
        disturbances: &Disturbances,
        planner: &Planner,
        request: &Request,
    ) -> Result<(Vec<Move>, bool), Problem> {
        self.ledger.totals.asked += 1;
        let cluster = as_measured(turn.admin.describe(), disturbances, request.time);
        let Draft { plan, unmet, cautions } = match planner {
            Planner::File(plan) => plan.plan(&cluster, request)?.into(),
            _ => planner.draft(&cluster, request)?,
        };
        let moves = accept(turn, &plan, &self.rebalance.execution)?;
        for unmet in unmet.iter().filter(|unmet| self.told.insert(unmet.remedy().into())) {
            turn.note_incomplete(unmet.cause(), unmet.remedy());
        }
        let has_budget = request.max_bytes.is_some() || request.max_moves.is_some();
        Ok((moves, !has_budget && unmet.is_empty() && cautions.is_empty()))
    }
}

/// The cluster with the day's mean write rates as growth and bursts have made them.
fn as_measured<'a>(cluster: &'a Cluster, disturbances: &Disturbances, now: Time) -> Cow<'a, Cluster> {
    let (grown, bursts) = (cluster.load.grown(now), disturbances.factors(cluster.topics.len()));
    let mut cluster = Cow::Borrowed(cluster);
    if grown != 1.0 || bursts.iter().any(|&factor| factor != 1.0) {
        cluster
            .to_mut()
            .partitions
            .iter_mut()
            .for_each(|partition| partition.write_rate.0 *= grown * bursts[partition.topic as usize]);
    }
    cluster
}
