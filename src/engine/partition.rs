//! A partition at run time, and the one way in which its state changes.

use smallvec::SmallVec;

use super::log::Log;
use super::record::{Health, Incident, Mark};
use super::replication::{Account, Feed};
use super::{Simulation, TopicRun};
use crate::cluster::{Acks, BrokerIndex, DirIndex, PartitionIndex, PartitionState};
use crate::controller::{Context, Decision, Election, Refusal, Trigger, decide};
use crate::units::Time;

#[derive(Clone)]
pub(super) struct PartitionRun {
    pub log: Log,
    /// One for each broker in the replica list, in no order, and any future copies.
    pub replicas: SmallVec<[Replica; 3]>,
    pub account: Account,
    pub health: Health,
    /// The weight to which a saturated resource holds the producers.
    pub held_to: Option<f64>,
    /// While `acks=all` writes wait for a dead follower: the offset acknowledged before that.
    pub acknowledged: Option<f64>,
}

#[derive(Clone)]
pub(super) struct Replica {
    pub broker: BrokerIndex,
    pub dir: DirIndex,
    /// A copy being built in another log directory of the same broker.
    pub future: bool,
    /// Its end offset, as of the last time that the partition was attached.
    pub position: f64,
    pub feed: Feed,
    /// Whether it was in a lane when it was last detached.
    pub was_behind: bool,
    /// It lacks nothing yet, but cannot keep up.
    pub starved: bool,
    /// Whether its in-sync traffic is charged to its broker's follower throttle.
    pub charged: bool,
    /// Whether what it lacks counts among the bytes left to move.
    pub to_move: bool,
    pub evict_at: Time,
}

/// A change to a partition's leader, replicas or ISR, and its cause.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub time: Time,
    pub partition: PartitionIndex,
    pub trigger: Trigger,
    pub decision: Decision,
}

impl Replica {
    pub fn new(broker: BrokerIndex, dir: DirIndex, position: f64) -> Self {
        Self {
            broker,
            dir,
            future: false,
            position,
            feed: Feed::Idle,
            was_behind: false,
            starved: false,
            charged: false,
            to_move: false,
            evict_at: Time::NEVER,
        }
    }
}

impl PartitionRun {
    pub fn replica(&self, broker: BrokerIndex) -> Option<&Replica> {
        self.replicas.iter().find(|replica| replica.broker == broker && !replica.future)
    }

    pub fn replica_mut(&mut self, broker: BrokerIndex) -> Option<&mut Replica> {
        self.replicas.iter_mut().find(|replica| replica.broker == broker && !replica.future)
    }
}

impl Simulation {
    /// Brings to life the topics and partitions that the cluster has gained.
    pub(super) fn adopt_new_partitions(&mut self) {
        for topic in &self.cluster.topics[self.topics.len()..] {
            self.topics.push(TopicRun::new(&self.cluster, topic));
        }
        self.watch_retention();
        let mut gained = vec![Vec::new(); self.brokers.len()];
        for index in self.partitions.len() as PartitionIndex..self.cluster.partitions.len() as PartitionIndex {
            let partition = self.cluster.partition(index);
            let size = partition.size.as_f64();
            let log =
                Log::new(size, partition.write_rate.0, &self.topic_of(index).settings.retention, self.load.integral);
            let mut replicas = SmallVec::new();
            for &broker in &partition.state.replicas {
                let run = &mut self.brokers[usize::from(broker)];
                let stated = partition.log_dirs.iter().find(|&&(on, _)| on == broker).map(|&(_, dir)| dir);
                // A failed directory lists nothing, so it is where the replicas that are missing are.
                let missing = run.disk.first_failed_dir().filter(|_| !partition.state.isr.contains(&broker));
                replicas.push(Replica::new(
                    broker,
                    run.disk.place_log(stated.or(missing)),
                    size - partition.lag_of(broker).as_f64(),
                ));
                gained[usize::from(broker)].push(index);
            }
            self.partitions.push(PartitionRun {
                log,
                replicas,
                account: Account::default(),
                health: Health::default(),
                held_to: None,
                acknowledged: None,
            });
            self.attach(index);
        }
        for (run, gained) in self.brokers.iter_mut().zip(gained).filter(|(_, gained)| !gained.is_empty()) {
            run.partitions.append(&mut gained.into_iter().collect());
        }
        self.record.skew_is_stale = true;
    }

    /// Asks the controller, applies what it decides, and says whether that changed anything.
    pub(super) fn change(&mut self, index: PartitionIndex, trigger: Trigger) -> Result<bool, Refusal> {
        let decision = self.decide(index, &trigger)?;
        let current = &self.cluster.partition(index).state;
        if (decision.state.leader, decision.state.isr.len()) == (current.leader, current.isr.len())
            && decision.state == *current
        {
            return Ok(false);
        }
        let (election, told) = (decision.election, self.changes.is_some().then(|| decision.clone()));
        let before = std::mem::replace(&mut self.cluster.partitions[index as usize].state, decision.state);
        self.follow_change(index, &before, trigger.broker(), election);
        self.progress.work += 3;
        self.auto_rebalance.partitions_changed = true;
        let after = &self.cluster.partition(index).state;
        let is_visible = (before.leader, &before.isr, &before.replicas, &before.removing, before.moving)
            != (after.leader, &after.isr, &after.replicas, &after.removing, after.moving);
        if before.moving && !after.moving {
            self.note_move_ended(index);
        } else if !after.adding.is_empty() && after.adding.iter().all(|broker| after.isr.contains(broker)) {
            self.record.mark(index, Mark::WaitedForKeptReplica);
        }
        if is_visible {
            self.record.last_change = self.now;
            if let Some((changes, decision)) = self.changes.as_mut().zip(told) {
                changes.push(Change { time: self.now, partition: index, trigger, decision });
            }
        }
        Ok(true)
    }

    /// Makes the logs and the traffic match a new state. `about` is the broker that the trigger named.
    fn follow_change(
        &mut self,
        index: PartitionIndex,
        before: &PartitionState,
        about: Option<BrokerIndex>,
        election: Option<Election>,
    ) {
        let after = &self.cluster.partition(index).state;
        let (same_replicas, same_leader) = (before.replicas.iter().eq(&after.replicas), before.leader == after.leader);
        if let Some(broker) = about.filter(|_| same_replicas && same_leader && before.moving == after.moving) {
            return self.refresh_replica(index, broker);
        }
        self.detach(index);
        if !same_replicas {
            self.match_replicas(index, before, &self.cluster.partition(index).state.clone());
        }
        if !same_leader {
            self.hand_over(index, election);
        }
        self.attach(index);
    }

    /// [`Simulation::change`] for a trigger that reports a fact, which cannot be refused.
    pub(super) fn report(&mut self, index: PartitionIndex, trigger: Trigger) {
        if self.change(index, trigger) != Ok(true) {
            self.refresh(index);
        }
    }

    pub(super) fn decide(&self, index: PartitionIndex, trigger: &Trigger) -> Result<Decision, Refusal> {
        let (run, settings) = (&self.partitions[index as usize], &self.topic_of(index).settings);
        let usable = |broker| {
            let host = self.broker(broker);
            host.usable && run.replica(broker).is_none_or(|replica| host.disk.seems_online(replica.dir))
        };
        let context = Context {
            rules: &self.cluster.rules,
            usable: &usable,
            min_isr: settings.min_isr,
            unclean_election: settings.unclean_election,
            eligible_leaders: self.controller.eligible_leaders,
        };
        decide(&self.cluster.partition(index).state, trigger, &context)
    }

    /// Creates and deletes logs to match a new replica list.
    fn match_replicas(&mut self, index: PartitionIndex, before: &PartitionState, after: &PartitionState) {
        self.record.skew_is_stale = true;
        for &broker in before.replicas.iter().filter(|broker| !after.replicas.contains(broker)) {
            self.abandon_dir_move(index, broker);
            self.delete_log(index, broker, false);
            self.broker_mut(broker).partitions.remove(&index);
        }
        for &broker in after.replicas.iter().filter(|broker| !before.replicas.contains(broker)) {
            let replica =
                Replica::new(broker, self.broker_mut(broker).disk.place_log(None), self.empty_position(index, broker));
            self.partitions[index as usize].replicas.push(replica);
            self.broker_mut(broker).partitions.insert(index);
        }
    }

    /// Where an empty replica starts to copy: at the leader's log start, or with KIP-1023 at the
    /// first segment that is not uploaded.
    fn empty_position(&self, index: PartitionIndex, broker: BrokerIndex) -> f64 {
        let (topic, log) = (&self.topic_of(index).settings, &self.partitions[index as usize].log);
        if topic.tiered && self.broker(broker).settings.fetch_last_tiered_offset {
            return (log.end(self.load.integral) - topic.retention.segment.as_f64()).max(0.0);
        }
        0.0
    }

    /// The new leader's log is the truth: whatever it lacks is cut from the others.
    fn hand_over(&mut self, index: PartitionIndex, election: Option<Election>) {
        self.record.skew_is_stale = true;
        let (start, leader) = (self.log_start(index), self.cluster.partition(index).state.leader);
        let run = &mut self.partitions[index as usize];
        for replica in &mut run.replicas {
            // A new leader epoch gives every member of the ISR a fresh grace period.
            self.evictions.remove(&(std::mem::replace(&mut replica.evict_at, Time::NEVER), index, replica.broker));
            replica.starved = false;
        }
        let Some(leader) = leader else { return };
        self.record.leader_changes += 1;
        let end = run.log.end(self.load.integral);
        let kept = run.replica(leader).map_or(end, |replica| replica.position.max(start));
        if kept >= end {
            return;
        }
        let lost =
            run.acknowledged.take().filter(|_| self.cluster.topic_of(index).acks == Acks::All).unwrap_or(end) - kept;
        run.log.pin_start(start);
        run.log.truncate(kept);
        for replica in &mut run.replicas {
            replica.position =
                if replica.broker == leader && !replica.future { kept } else { replica.position.min(kept) };
        }
        if lost >= 1.0 {
            self.record.lost_bytes += lost;
            let election = election.unwrap_or(Election::FirstInSync);
            self.record.note(self.now, Incident::DataLost { partition: index, leader, election, bytes: lost });
        }
    }

    pub(super) fn log_start(&self, index: PartitionIndex) -> f64 {
        self.partitions[index as usize].log.start(self.now, &self.load, &self.topic_of(index).settings.retention)
    }

    pub(super) fn log_size(&self, index: PartitionIndex) -> f64 {
        (self.partitions[index as usize].log.end(self.load.integral) - self.log_start(index)).max(0.0)
    }

    /// The bytes that a replica holds now.
    pub(super) fn bytes_held(&self, index: PartitionIndex, replica: &Replica) -> f64 {
        let end = self.partitions[index as usize].log.end(self.load.integral);
        (self.position_of(replica, end) - self.log_start(index)).max(0.0)
    }

    /// A replica's end offset now, given the leader's.
    pub(super) fn position_of(&self, replica: &Replica, end: f64) -> f64 {
        match replica.feed {
            Feed::Idle => replica.position,
            Feed::Leading | Feed::InStep(_) => end,
            Feed::Behind(lagger) => end - self.traffic.lanes.lag(lagger, self.load.reading(self.now)),
        }
    }
}
