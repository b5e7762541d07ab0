//! Steps that stop and start brokers, singly or in a roll.

use super::Operation;
use crate::cluster::{BrokerIndex, DirIndex, PartitionIndex, Presence};
use crate::engine::Simulation;
use crate::engine::brokers::Process;
use crate::engine::record::{Health, Incident};
use crate::input::Problem;
use crate::scenario::{Action, Gate, RollingRestart};
use crate::units::Time;

impl Simulation {
    /// Refuses a step that names a broker which has not been added yet.
    fn require_added(&self, brokers: &[BrokerIndex]) -> Result<(), Problem> {
        match brokers.iter().find(|&&broker| self.cluster.broker(broker).presence == Presence::Planned) {
            Some(&broker) => Err(Problem::new(
                format!("{} has not been added yet", self.cluster.name_brokers(&[broker])),
                "put `add_brokers` before this step",
            )),
            None => Ok(()),
        }
    }

    fn require_process(&self, brokers: &[BrokerIndex]) -> Result<(), Problem> {
        if brokers.iter().all(|&broker| self.broker(broker).process == Process::Down) {
            return Err(Problem::new(
                format!("no process is running for {}", self.cluster.name_brokers(brokers)),
                "check the order and times of the steps",
            ));
        }
        Ok(())
    }

    pub(super) fn stop_step(&self, brokers: &[BrokerIndex]) -> Result<Vec<Operation>, Problem> {
        self.require_process(brokers)?;
        Ok(vec![Operation::Stop(brokers.to_vec()), Operation::AwaitGone(brokers.to_vec())])
    }

    pub(super) fn crash_step(&mut self, brokers: &[BrokerIndex]) -> Result<(), Problem> {
        self.require_process(brokers)?;
        brokers.iter().for_each(|&broker| self.crash(broker));
        Ok(())
    }

    /// A broker that is still stopping is started once it is gone.
    pub(super) fn start_step_for(
        &mut self,
        step: usize,
        brokers: &[BrokerIndex],
        wipe: bool,
        startup: Time,
    ) -> Result<Vec<Operation>, Problem> {
        let is_up = |&broker: &BrokerIndex| matches!(self.broker(broker).process, Process::Running | Process::Starting);
        let (up, down): (Vec<BrokerIndex>, Vec<BrokerIndex>) = brokers.iter().copied().partition(is_up);
        let cause = format!("a process is already running for {}", self.cluster.name_brokers(&up));
        self.require_added(&down)?;
        if down.is_empty() {
            return Err(Problem::new(cause, "stop or crash it first"));
        }
        if wipe && !up.is_empty() {
            self.note_incomplete(step, cause, "stop every broker that is to be wiped");
        }
        Ok(vec![
            Operation::AwaitGone(down.clone()),
            Operation::Launch { brokers: down.clone(), wipe, startup },
            Operation::AwaitUsable(down),
        ])
    }

    pub(super) fn launch_if_down(&mut self, brokers: &[BrokerIndex], wipe: bool, startup: Time) {
        for &broker in brokers {
            if self.broker(broker).process == Process::Down {
                self.launch(broker, wipe, startup);
            }
        }
    }

    pub(super) fn add_brokers(&mut self, brokers: &[BrokerIndex]) -> Vec<Operation> {
        for &broker in brokers {
            self.cluster.brokers[usize::from(broker)].presence = Presence::Down;
        }
        self.launch_if_down(brokers, false, Time::ZERO);
        vec![Operation::AwaitUsable(brokers.to_vec())]
    }

    pub(super) fn fail_log_dir_step(&mut self, broker: BrokerIndex, dir: DirIndex) -> Result<(), Problem> {
        if !self.broker(broker).serves(dir) {
            return Err(Problem::new(
                "that directory is already offline, or its broker is not running",
                "check the order and times of the steps",
            ));
        }
        self.fail_log_dir(broker, dir, false);
        Ok(())
    }

    pub(super) fn rolling_restart(&self, roll: &RollingRestart) -> Result<Vec<Operation>, Problem> {
        let running = || {
            self.cluster.broker_indexes().filter(|&broker| self.broker(broker).process == Process::Running).collect()
        };
        let brokers: Vec<BrokerIndex> = roll.brokers.clone().unwrap_or_else(running);
        self.require_added(&brokers)?;
        let mut groups: Vec<Vec<BrokerIndex>> = Vec::new();
        for broker in brokers {
            let shares_rack = |group: &&mut Vec<BrokerIndex>| {
                roll.by_rack && self.cluster.broker(group[0]).rack == self.cluster.broker(broker).rack
            };
            match groups.iter_mut().find(shares_rack) {
                Some(group) => group.push(broker),
                None => groups.push(vec![broker]),
            }
        }
        let gate = |wait| Operation::Gate(Box::new(wait));
        let turn = |(at, brokers): (usize, Vec<BrokerIndex>)| {
            let whole = at == 0 && roll.gate == Gate::InSync;
            [
                (whole || roll.gate == Gate::MinIsr).then(|| {
                    gate(Operation::AwaitSafeToStop { brokers: brokers.clone(), whole, blockers: Vec::new() })
                }),
                roll.demote.then(|| Operation::Demote(brokers.clone())),
                Some(Operation::Stop(brokers.clone())),
                Some(Operation::AwaitGone(brokers.clone())),
                Some(Operation::Sleep(roll.downtime)),
                Some(Operation::Launch { brokers: brokers.clone(), wipe: false, startup: Time::ZERO }),
                Some(Operation::AwaitUsable(brokers)),
                match roll.gate {
                    Gate::InSync => Some(gate(Operation::AwaitInSync)),
                    Gate::Delay(delay) => Some(Operation::Sleep(delay)),
                    Gate::MinIsr => None,
                },
                roll.demote.then_some(Operation::RestoreOrder),
                roll.elect.clone().map(|elect| Operation::Act(Box::new(Action::Elect(elect)))),
            ]
        };
        Ok(groups.into_iter().enumerate().flat_map(turn).flatten().collect())
    }

    pub(super) fn leave_gate(&mut self, step: usize, since: Time) {
        if since < self.now {
            self.record.note(self.now, Incident::GateHeld { step, waited: self.now - since });
        }
    }

    /// Whether stopping `brokers` leaves every partition its `min.insync.replicas`. With `whole`, whether
    /// every replica is in sync, but for those of theirs that only a restart brings back.
    pub(super) fn is_safe_to_stop(
        &self,
        brokers: &[BrokerIndex],
        whole: bool,
        blockers: &mut Vec<PartitionIndex>,
    ) -> bool {
        let is_behind = |index: PartitionIndex| {
            let state = &self.cluster.partition(index).state;
            self.partitions[index as usize].replicas.iter().filter(|replica| !replica.future).any(|replica| match self
                .broker(replica.broker)
                .fetches(replica.dir)
            {
                true => state.leader.is_some() && !state.in_isr(replica.broker) && !state.is_adding(replica.broker),
                false => !brokers.contains(&replica.broker) && !state.is_adding(replica.broker),
            })
        };
        let blocks = |&index: &PartitionIndex| if whole { is_behind(index) } else { self.needs_any_of(index, brokers) };
        while blockers.pop_if(|index| !blocks(index)).is_some() {}
        if blockers.is_empty() && whole {
            blockers.extend(self.record.partitions_with(Health::OUT_OF_SYNC).into_iter().filter(blocks));
        } else if blockers.is_empty() {
            blockers.extend(brokers.iter().flat_map(|&broker| &self.broker(broker).partitions).copied().filter(blocks));
        }
        blockers.is_empty()
    }

    /// A partition with too few other replicas could never be spared. As in Strimzi, it does not
    /// block for ever: only until those others are in sync.
    fn needs_any_of(&self, index: PartitionIndex, brokers: &[BrokerIndex]) -> bool {
        let state = &self.cluster.partition(index).state;
        let others = state.original().into_iter().filter(|broker| !brokers.contains(broker)).count();
        let in_sync = state
            .isr
            .iter()
            .filter(|&broker| !brokers.contains(broker) && self.broker(*broker).process == Process::Running)
            .count();
        state.isr.iter().any(|broker| brokers.contains(broker))
            && in_sync < self.topic_of(index).settings.min_isr.min(others)
    }
}
