//! The timer of `auto.leader.rebalance.enable`, and the partitions that a pass would give back.

use super::books::Books;
use super::queue::{Event, Ticket};
use super::replicas::Replicas;
use super::world::World;
use crate::admin::Health;
use crate::cluster::PartitionIndex;
use crate::controller::Trigger;
use crate::units::Time;

/// A pass is scheduled only after a partition has changed, since otherwise it would find what the last one left.
#[derive(Clone, Default)]
pub(super) struct AutoRebalance {
    partitions_changed: bool,
    /// Passes fall a whole number of intervals after this.
    origin: Time,
    /// While a partition lacks its preferred leader: `None`. Otherwise when the timer ran out.
    idle_since: Option<Time>,
    pass: Option<Ticket>,
    /// Whether that pass would change a leader, once that has been worked out.
    matters: Option<bool>,
}

impl AutoRebalance {
    pub fn note_change(&mut self) {
        (self.partitions_changed, self.matters) = (true, None);
    }

    pub fn plan(&mut self, world: &World, books: &mut Books) {
        if !std::mem::take(&mut self.partitions_changed) || !world.controller.auto_leader_rebalance {
            return;
        }
        let now = world.time();
        if books.record.conditions.count(Health::NOT_PREFERRED) == 0 {
            self.idle_since.get_or_insert(self.pass.map_or(now, |pass| pass.time));
            return;
        }
        if self.idle_since.take().is_some_and(|since| since <= now) && world.cluster.rules.rebalance_timer_on_demand {
            self.origin = now;
        }
        let next = || now.next_tick(self.origin, world.controller.imbalance_check_interval);
        self.pass = self.pass.or_else(|| Some(books.queue.push(next(), Event::AutoRebalance)));
    }

    /// Whether a pass is to come that would change a leader.
    pub fn is_awaited(&mut self, world: &World, replicas: &Replicas, books: &Books) -> bool {
        let elects = |index| replicas.decide(world.subject(index), &Trigger::PreferredElection).is_ok();
        self.pass.is_some() && *self.matters.get_or_insert_with(|| due(world, replicas, books).into_iter().any(elects))
    }

    /// The partitions for which the pass that is due tries an election.
    pub fn begin_pass(&mut self, world: &World, replicas: &Replicas, books: &mut Books) -> Vec<PartitionIndex> {
        (self.pass, self.matters) = (None, None);
        books.record.work +=
            (books.record.conditions.count(Health::NOT_PREFERRED) + world.cluster.partitions.len() / 100) as u64;
        due(world, replicas, books)
    }
}

fn due(world: &World, replicas: &Replicas, books: &Books) -> Vec<PartitionIndex> {
    let (cluster, conditions) = (&world.cluster, &books.record.conditions);
    let paused = cluster.rules.rebalance_pauses_for_moves && conditions.count(Health::MOVING) > 0;
    if paused || !world.controller.auto_leader_rebalance {
        return Vec::new();
    }
    let mut due = conditions.partitions_with(Health::PREFERRED_IS_READY);
    // ZooKeeper acts for a broker only if it has lost more than a percentage of the partitions
    // that prefer it (`KafkaController.checkAndTriggerAutoLeaderRebalance`).
    if let Some(percentage) = world.controller.imbalance_percentage {
        let preferred = |index| cluster.partition(index).state.preferred_leader();
        let mut lost = vec![0_u64; cluster.brokers.len()];
        conditions
            .partitions_with(Health::NOT_PREFERRED)
            .into_iter()
            .for_each(|index| lost[usize::from(preferred(index))] += 1);
        let over_threshold = |(broker, &lost): (_, &u64)| {
            let prefer_it = || replicas.on(broker).iter().filter(|&&index| preferred(index) == broker).count() as u64;
            lost > 0 && lost * 100 > prefer_it() * u64::from(percentage)
        };
        let acts: Vec<bool> = cluster.broker_indexes().zip(&lost).map(over_threshold).collect();
        due.retain(|&index| acts[usize::from(preferred(index))]);
    }
    due
}

#[cfg(test)]
mod tests {
    use crate::admin::{Admin, View};
    use crate::engine::audit::tests::{busy, run_to};
    use crate::units::Time;

    #[test]
    fn a_pass_is_awaited_only_while_it_would_change_a_leader() {
        let mut engine = busy();
        let awaited = |engine: &mut super::super::Engine| {
            engine.rebalance.is_awaited(&engine.world, &engine.replicas, &engine.books)
        };
        run_to(&mut engine, Time::SECOND.times(20));
        assert!(!awaited(&mut engine) && !engine.is_listed(5), "the preferred leader is down");
        engine.launch(5, false, Time::ZERO);
        run_to(&mut engine, Time::SECOND.times(100));
        assert!(awaited(&mut engine));
    }
}
