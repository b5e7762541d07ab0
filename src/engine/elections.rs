//! The elections that the controller runs by itself.

use super::Simulation;
use super::queue::{Event, Ticket};
use super::record::{Health, Incident};
use crate::cluster::PartitionIndex;
use crate::cluster::release::Controller;
use crate::controller::Trigger;
use crate::units::Time;

/// The timer of `auto.leader.rebalance.enable`. A pass is scheduled only after a partition has
/// changed, since otherwise it would find what the last one left.
#[derive(Clone, Default)]
pub(super) struct AutoRebalance {
    pub partitions_changed: bool,
    /// Passes fall a whole number of intervals after this.
    origin: Time,
    /// While a partition lacks its preferred leader: `None`. Otherwise when the timer ran out.
    idle_since: Option<Time>,
    pass: Option<Ticket>,
}

impl Simulation {
    pub(super) fn plan_auto_rebalance(&mut self) {
        let timer = &mut self.auto_rebalance;
        if !std::mem::take(&mut timer.partitions_changed) || !self.controller.auto_leader_rebalance {
            return;
        }
        let interval = self.controller.imbalance_check_interval;
        if self.record.count(Health::NOT_PREFERRED) == 0 {
            let runs_out = timer.pass.map_or(self.now, |pass| pass.time);
            timer.idle_since.get_or_insert(runs_out);
            return;
        }
        if timer.idle_since.take().is_some_and(|since| since <= self.now)
            && self.cluster.rules.rebalance_timer_on_demand
        {
            timer.origin = self.now;
        }
        if timer.pass.is_none() {
            timer.pass = Some(self.queue.push(self.now.next_tick(timer.origin, interval), Event::AutoRebalance));
        }
    }

    /// If the next pass would change a leader, keeps the run going until then, and says so.
    pub(super) fn await_auto_rebalance(&mut self) -> bool {
        let Some(pass) = self.auto_rebalance.pass else { return false };
        let due = self.due_for_auto_rebalance();
        let matters = due.iter().any(|&index| self.decide(index, &Trigger::PreferredElection).is_ok());
        if matters {
            self.queue.push(pass.time, Event::Wake);
        }
        matters
    }

    pub(super) fn run_auto_rebalance(&mut self) {
        self.auto_rebalance.pass = None;
        let (due, mut partitions) = (self.due_for_auto_rebalance(), 0);
        self.for_each_of(&due, |this, index| {
            this.change_without_haste(index, None, |this| {
                partitions += usize::from(this.change(index, Trigger::PreferredElection) == Ok(true));
            });
        });
        if partitions > 0 {
            self.record.note(self.now, Incident::AutoRebalanced { partitions });
        }
    }

    /// The partitions for which a pass would try an election.
    fn due_for_auto_rebalance(&mut self) -> Vec<PartitionIndex> {
        let paused = self.cluster.rules.rebalance_pauses_for_moves && self.record.count(Health::MOVING) > 0;
        if paused || !self.controller.auto_leader_rebalance {
            return Vec::new();
        }
        let mut due = self.record.partitions_with(Health::PREFERRED_IS_READY);
        self.progress.work += self.record.count(Health::NOT_PREFERRED) as u64 + self.partitions.len() as u64 / 100;
        // ZooKeeper acts for a broker only if it has lost more than a percentage of the partitions
        // that prefer it (`KafkaController.checkAndTriggerAutoLeaderRebalance`).
        if let Some(percentage) = self.controller.imbalance_percentage {
            let preferred = |index| self.cluster.partition(index).state.preferred_leader();
            let mut lost = vec![0_u64; self.brokers.len()];
            for index in self.record.partitions_with(Health::NOT_PREFERRED) {
                lost[usize::from(preferred(index))] += 1;
            }
            let over_threshold = |(broker, &lost): (_, &u64)| {
                let prefer_it = || {
                    self.broker(broker).partitions.iter().filter(|&&index| preferred(index) == broker).count() as u64
                };
                lost > 0 && lost * 100 > prefer_it() * u64::from(percentage)
            };
            let acts: Vec<bool> = self.cluster.broker_indexes().zip(&lost).map(over_threshold).collect();
            due.retain(|&index| acts[usize::from(preferred(index))]);
        }
        due
    }

    pub(super) fn elect_for_leaderless(&mut self) {
        for index in self.record.partitions_with(Health::OFFLINE) {
            self.report(index, Trigger::Recheck);
        }
    }

    /// Unclean election may have been switched on during an outage. ZooKeeper acts at once, and
    /// KRaft at its next periodic pass.
    pub(super) fn reconsider_leaderless(&mut self) {
        if self.cluster.rules.controller == Controller::Zookeeper {
            return self.elect_for_leaderless();
        }
        let would_elect = |&index: &PartitionIndex| {
            self.decide(index, &Trigger::Recheck).is_ok_and(|decision| decision.election.is_some())
        };
        if self.record.partitions_with(Health::OFFLINE).iter().any(would_elect) {
            self.queue.push(
                self.now.next_tick(Time::ZERO, self.controller.unclean_election_interval),
                Event::UncleanElections,
            );
        }
    }
}
