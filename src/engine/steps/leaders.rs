//! Steps that move leadership: elections by hand, and demotion.

use std::collections::{BTreeSet, VecDeque};

use super::{DONE, Operation, Status};
use crate::cluster::{BrokerIndex, Brokers, PartitionIndex};
use crate::controller::{Refusal, Trigger};
use crate::engine::Simulation;
use crate::engine::record::{Health, Incident};
use crate::input::Problem;
use crate::scenario::{Elect, ElectionKind, ElectionPace};

fn trigger(kind: ElectionKind) -> Trigger {
    match kind {
        ElectionKind::Preferred => Trigger::PreferredElection,
        ElectionKind::Unclean => Trigger::UncleanElection,
    }
}

impl Simulation {
    pub(super) fn elect_step(&mut self, step: usize, elect: &Elect) -> Result<Vec<Operation>, Problem> {
        let Elect { kind, pace, .. } = *elect;
        let has_unclean = self.cluster.rules.manual_unclean_election || self.steps.tasks[step].beyond_release;
        if kind == ElectionKind::Unclean && !has_unclean {
            let remedy = "set unclean.leader.election.enable on the topic with a `configure` step";
            return Err(Problem::new(format!("{} has no unclean election by hand", self.cluster.release), remedy));
        }
        let asked = match &elect.partitions {
            Some(named) => named
                .iter()
                .map(|one| self.cluster.find_partition(&one.topic, one.partition))
                .collect::<Result<_, _>>()?,
            None => self.record.partitions_with(if kind == ElectionKind::Preferred {
                Health::NOT_PREFERRED
            } else {
                Health::OFFLINE
            }),
        };
        let (mut partitions, mut failed) = (VecDeque::new(), Vec::new());
        for index in asked {
            match self.decide(index, &trigger(kind)) {
                Ok(_) => partitions.push_back(index),
                Err(Refusal::ElectionNotNeeded) => {}
                Err(_) => failed.push(index),
            }
        }
        if !failed.is_empty() {
            let problem = kind.failure(&self.cluster.name_partitions(&failed));
            if partitions.is_empty() && elect.partitions.is_some() {
                return Err(problem);
            }
            self.record.note(self.now, Incident::Incomplete { step, problem });
        }
        if let Some(pace) = pace.filter(|_| !partitions.is_empty()) {
            self.record.note(self.now, Incident::Paced { step, rounds: partitions.len().div_ceil(pace.batch.get()) });
        }
        Ok(vec![Operation::Elect { kind, partitions, pace }])
    }

    pub(super) fn elect_batch(
        &mut self,
        kind: ElectionKind,
        partitions: &mut VecDeque<PartitionIndex>,
        pace: Option<ElectionPace>,
    ) -> Status {
        let batch = pace.map_or(usize::MAX, |pace| pace.batch.get()).min(partitions.len());
        for index in partitions.drain(..batch) {
            self.report(index, trigger(kind));
        }
        match pace.filter(|_| !partitions.is_empty()) {
            Some(ElectionPace { every, .. }) => Status::Then(vec![
                Operation::Sleep(every),
                Operation::Elect { kind, partitions: std::mem::take(partitions), pace },
            ]),
            None => DONE,
        }
    }

    /// Takes leadership from `brokers` and keeps it away: they go last in each replica list that
    /// they lead or head, another in-sync replica goes first, and that one is elected.
    pub(super) fn demote(&mut self, step: usize, brokers: &[BrokerIndex]) {
        let (mut kept, before) = (Vec::new(), self.steps.tasks[step].demoted.len());
        for index in brokers.iter().flat_map(|&broker| self.partitions_on(broker)).collect::<BTreeSet<_>>() {
            let state = self.cluster.partition(index).state.clone();
            let leads = state.leader.is_some_and(|leader| brokers.contains(&leader));
            if !leads && !brokers.contains(&state.preferred_leader()) {
                continue;
            }
            let can_lead = |broker: &BrokerIndex| {
                !brokers.contains(broker) && state.isr.contains(broker) && self.broker(*broker).usable
            };
            let Some(heir) =
                state.leader.iter().chain(&state.replicas).copied().find(can_lead).filter(|_| !state.moving)
            else {
                kept.extend(leads.then_some(index));
                continue;
            };
            let mut order: Brokers = state.replicas.clone();
            order.sort_by_key(|broker| (*broker != heir, brokers.contains(broker)));
            self.report(index, Trigger::Reassign(order.clone()));
            self.report(index, Trigger::PreferredElection);
            self.steps.tasks[step].demoted.push((index, state.replicas, order));
        }
        let partitions = self.steps.tasks[step].demoted.len() - before;
        self.record.note(self.now, Incident::Demoted { step, partitions });
        if !kept.is_empty() {
            let cause = format!(
                "{} kept their leader: they are moving, or no other replica is in sync",
                self.cluster.name_partitions(&kept)
            );
            self.note_incomplete(step, cause, "wait until they are in sync, or raise their replication factor");
        }
    }

    /// Undoes the reordering of [`Simulation::demote`], where nothing has changed the list since.
    pub(super) fn restore_order(&mut self, step: usize) {
        for (index, before, demoted) in std::mem::take(&mut self.steps.tasks[step].demoted) {
            let state = &self.cluster.partition(index).state;
            if state.replicas == demoted && state.adding.is_empty() && state.removing.is_empty() {
                self.report(index, Trigger::Reassign(before));
            }
        }
    }
}
