//! Steps that stop and start brokers, singly or in a roll.

use super::journal::Turn;
use super::operation::Operation;
use crate::admin::{BrokerState, Health, View};
use crate::cluster::{BrokerIndex, DirIndex, PartitionIndex};
use crate::input::Problem;
use crate::scenario::{Action, Gate, RollingRestart};
use crate::units::Time;

const CHECK_ORDER: &str = "check the order and times of the steps";

/// Holds a roll until stopping `brokers` leaves every partition its `min.insync.replicas`; or, if it must be
/// `whole`, until every replica is in sync but those of theirs that only a restart brings back.
#[derive(Clone)]
pub(super) struct StopGate {
    brokers: Vec<BrokerIndex>,
    whole: bool,
    /// The partitions that were last seen to hold it.
    blockers: Vec<PartitionIndex>,
}

impl StopGate {
    pub fn blockers(&self) -> &[PartitionIndex] {
        &self.blockers
    }

    pub fn is_open(&mut self, view: &dyn View) -> bool {
        while self.blockers.last().is_some_and(|&index| !self.is_held_by(view, index)) {
            self.blockers.pop();
        }
        if self.blockers.is_empty() {
            let own = self.brokers.iter().flat_map(|&broker| view.partitions_on(broker)).copied();
            let suspects = if self.whole { view.partitions_with(Health::OUT_OF_SYNC) } else { own.collect() };
            self.blockers = suspects.into_iter().filter(|&index| self.is_held_by(view, index)).collect();
        }
        self.blockers.is_empty()
    }

    fn is_held_by(&self, view: &dyn View, index: PartitionIndex) -> bool {
        let (state, stays) =
            (&view.cluster().partition(index).state, |broker: &BrokerIndex| !self.brokers.contains(broker));
        if self.whole {
            let logs = view.logs(index).into_iter().filter(|log| !log.future && !state.is_adding(log.broker));
            let lags = |broker| state.leader.is_some() && !state.in_isr(broker);
            return logs
                .into_iter()
                .any(|log| if view.is_in_service(&log) { lags(log.broker) } else { stays(&log.broker) });
        }
        // A partition with too few other replicas could never be spared. As in Strimzi, it does not
        // block for ever: only until those others are in sync.
        let in_sync =
            state.isr.iter().filter(|&broker| stays(broker) && view.broker_state(*broker) == BrokerState::Running);
        !state.isr.iter().all(stays)
            && in_sync.count() < view.min_isr(index).min(state.original().into_iter().filter(stays).count())
    }
}

/// Refuses a step that names a broker which has not been added yet.
fn require_added(view: &dyn View, brokers: &[BrokerIndex]) -> Result<(), Problem> {
    let Some(&planned) = brokers.iter().find(|&&broker| view.broker_state(broker) == BrokerState::Planned) else {
        return Ok(());
    };
    Err(Problem::new(
        format!("{} has not been added yet", view.cluster().name_brokers(&[planned])),
        "put `add_brokers` before this step",
    ))
}

fn require_process(view: &dyn View, brokers: &[BrokerIndex]) -> Result<(), Problem> {
    let none =
        || Problem::new(format!("no process is running for {}", view.cluster().name_brokers(brokers)), CHECK_ORDER);
    brokers.iter().any(|&broker| view.broker_state(broker).has_process()).then_some(()).ok_or_else(none)
}

pub(super) fn shut_down(brokers: &[BrokerIndex]) -> [Operation; 2] {
    [Operation::Stop(brokers.to_vec()), Operation::AwaitGone(brokers.to_vec())]
}

pub(super) fn launch(brokers: &[BrokerIndex], wipe: bool, startup: Time) -> [Operation; 2] {
    [Operation::Launch { brokers: brokers.to_vec(), wipe, startup }, Operation::AwaitUsable(brokers.to_vec())]
}

pub(super) fn stop(turn: &Turn, brokers: &[BrokerIndex]) -> Result<Vec<Operation>, Problem> {
    require_process(turn.admin, brokers).map(|()| shut_down(brokers).into())
}

pub(super) fn crash(turn: &mut Turn, brokers: &[BrokerIndex]) -> Result<(), Problem> {
    require_process(turn.admin, brokers).map(|()| brokers.iter().for_each(|&broker| turn.admin.crash(broker)))
}

/// A broker that is still stopping is started once it is gone.
pub(super) fn start(
    turn: &mut Turn,
    brokers: &[BrokerIndex],
    wipe: bool,
    startup: Time,
) -> Result<Vec<Operation>, Problem> {
    let is_up =
        |&broker: &BrokerIndex| matches!(turn.admin.broker_state(broker), BrokerState::Running | BrokerState::Starting);
    let (up, down): (Vec<BrokerIndex>, Vec<BrokerIndex>) = brokers.iter().copied().partition(is_up);
    let cause = format!("a process is already running for {}", turn.admin.cluster().name_brokers(&up));
    require_added(turn.admin, &down)?;
    if down.is_empty() {
        return Err(Problem::new(cause, "stop or crash it first"));
    }
    if wipe && !up.is_empty() {
        turn.note_incomplete(cause, "stop every broker that is to be wiped");
    }
    Ok([Operation::AwaitGone(down.clone())].into_iter().chain(launch(&down, wipe, startup)).collect())
}

pub(super) fn fail_log_dir(turn: &mut Turn, broker: BrokerIndex, dir: DirIndex) -> Result<(), Problem> {
    let serves = matches!(turn.admin.broker_state(broker), BrokerState::Running | BrokerState::Stopping)
        && turn.admin.is_dir_online(broker, dir);
    let offline = || Problem::new("that directory is already offline, or its broker is not running", CHECK_ORDER);
    serves.then(|| turn.admin.fail_log_dir(broker, dir)).ok_or_else(offline)
}

pub(super) fn roll(view: &dyn View, roll: &RollingRestart) -> Result<Vec<Operation>, Problem> {
    let cluster = view.cluster();
    let running =
        || cluster.broker_indexes().filter(|&broker| view.broker_state(broker) == BrokerState::Running).collect();
    let (brokers, mut groups): (Vec<BrokerIndex>, Vec<Vec<BrokerIndex>>) =
        (roll.brokers.clone().unwrap_or_else(running), Vec::new());
    require_added(view, &brokers)?;
    for broker in brokers {
        match groups
            .iter_mut()
            .find(|group| roll.by_rack && cluster.broker(group[0]).rack == cluster.broker(broker).rack)
        {
            Some(group) => group.push(broker),
            None => groups.push(vec![broker]),
        }
    }
    let (gate, mut operations) = (|wait| Operation::Gate(Box::new(wait)), Vec::new());
    for brokers in groups {
        let whole = operations.is_empty() && roll.gate == Gate::InSync;
        let before = StopGate { brokers: brokers.clone(), whole, blockers: Vec::new() };
        operations.extend((whole || roll.gate == Gate::MinIsr).then(|| gate(Operation::AwaitSafeToStop(before))));
        operations.extend(roll.demote.then(|| Operation::Demote(brokers.clone())));
        operations.extend(shut_down(&brokers).into_iter().chain([Operation::Sleep(roll.downtime)]).chain(launch(
            &brokers,
            false,
            Time::ZERO,
        )));
        operations.extend(match roll.gate {
            Gate::InSync => Some(gate(Operation::AwaitInSync)),
            Gate::Delay(delay) => Some(Operation::Sleep(delay)),
            Gate::MinIsr => None,
        });
        operations.extend(roll.demote.then_some(Operation::RestoreOrder));
        operations.extend(roll.elect.clone().map(|elect| Operation::Act(Box::new(Action::Elect(elect)))));
    }
    Ok(operations)
}
