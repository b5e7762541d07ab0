//! What each partition's state means for traffic and health.
//!
//! [`Simulation::attach`] works out who leads, who fetches and what is written, and adds that to
//! the sums. [`Simulation::detach`] takes exactly the same off again, and brings each replica's
//! position up to date. State changes only between the two.

use super::Simulation;
use super::record::{Health, Mark, Shortfall};
use super::traffic::{CopyKind, FetcherId, Gates, LaggerId, NewLagger};
use crate::cluster::{Acks, BrokerIndex, PartitionIndex};
use crate::controller::Trigger;
use crate::units::Time;

/// Where a replica's bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Feed {
    Idle,
    Leading,
    /// It receives each write as it is made.
    InStep(FetcherId),
    Behind(LaggerId),
}

/// What an attached partition has added to the sums.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Account {
    /// As the controller has it: the process may be dead.
    leader: Option<BrokerIndex>,
    /// The leader, if it is running.
    pub server: Option<BrokerIndex>,
    /// Whether what the leader sends is charged to its throttle.
    listed: bool,
    /// Bytes written for each unit of the load clock.
    pub weight: f64,
    /// What the producers want to write.
    offered: f64,
    shortfall: Option<Shortfall>,
}

/// Rounds to a multiple of 1/1024, so that sums of weights are exact and never drift.
pub(super) fn weight_of(rate: f64) -> f64 {
    (rate * 1024.0).round() / 1024.0
}

impl Simulation {
    /// Takes account of a change outside the partition's own state: a broker, a throttle, the load.
    pub(super) fn refresh(&mut self, index: PartitionIndex) {
        self.progress.work += 2;
        self.detach(index);
        self.attach(index);
    }

    /// [`Simulation::refresh`] for a change that concerns only `broker`'s replica. If that is a
    /// follower and the writes go on as before, the other replicas are left alone.
    pub(super) fn refresh_replica(&mut self, index: PartitionIndex, broker: BrokerIndex) {
        let ((account, health), run) = (self.assess(index), &self.partitions[index as usize]);
        let is_alone = account == run.account
            && account.leader != Some(broker)
            && !run.replicas.iter().any(|replica| replica.future);
        let Some(slot) = run.replicas.iter().position(|replica| replica.broker == broker).filter(|_| is_alone) else {
            return self.refresh(index);
        };
        let end = run.log.end(self.load.integral);
        self.progress.work += 1;
        self.detach_replica(index, slot, end);
        self.record.set_health(index, &mut self.partitions[index as usize].health, health);
        self.attach_replica(index, slot, end);
        self.solver.invalidate(self.now);
    }

    pub(super) fn attach(&mut self, index: PartitionIndex) {
        let (account, health) = self.assess(index);
        let run = &mut self.partitions[index as usize];
        let end = run.log.end(self.load.integral);
        match account.shortfall {
            Some(Shortfall::Stalled) => run.acknowledged = run.acknowledged.or(Some(end)),
            _ if account.weight > 0.0 => run.acknowledged = None,
            _ => {}
        }
        run.log.set_weight(self.load.integral, account.weight);
        run.account = account;
        self.record.set_health(index, &mut self.partitions[index as usize].health, health);
        self.tally(index, 1.0);
        for slot in 0..self.partitions[index as usize].replicas.len() {
            self.attach_replica(index, slot, end);
        }
        self.solver.invalidate(self.now);
    }

    pub(super) fn detach(&mut self, index: PartitionIndex) {
        self.tally(index, -1.0);
        let run = &self.partitions[index as usize];
        let end = run.log.end(self.load.integral);
        for slot in 0..run.replicas.len() {
            self.detach_replica(index, slot, end);
        }
    }

    /// Brings a partition's positions, and what its fetchers have carried, up to now.
    pub(super) fn settle_account(&mut self, index: PartitionIndex) {
        let run = &mut self.partitions[index as usize];
        if run.replicas.iter().any(|replica| replica.to_move || matches!(replica.feed, Feed::Idle | Feed::Behind(_))) {
            return self.refresh(index);
        }
        let end = run.log.end(self.load.integral);
        for replica in &mut run.replicas {
            if let Feed::InStep(fetcher) = replica.feed {
                self.traffic.fetchers[fetcher as usize].carried[CopyKind::Steady as usize] += end - replica.position;
            }
            replica.position = end;
        }
    }

    fn detach_replica(&mut self, index: PartitionIndex, slot: usize, end: f64) {
        let run = &mut self.partitions[index as usize];
        let (weight, replica) = (run.account.weight, &mut run.replicas[slot]);
        let gates = Gates { leader: run.account.listed, follower: replica.charged };
        replica.was_behind = matches!(replica.feed, Feed::Behind(_));
        match std::mem::replace(&mut replica.feed, Feed::Idle) {
            Feed::Idle => {}
            Feed::Leading => replica.position = end,
            Feed::InStep(fetcher) => {
                self.traffic.leave_step(fetcher, weight, end - replica.position);
                self.traffic.charge(fetcher, gates, -weight);
                replica.position = end;
            }
            Feed::Behind(lagger) => {
                let left = self.traffic.leave_lane(lagger, end - replica.position, self.load.reading(self.now));
                if left.kind == CopyKind::Steady {
                    self.traffic.charge(left.fetcher, gates, -weight);
                }
                replica.position = end - left.lag;
            }
        }
        if std::mem::take(&mut replica.to_move) {
            self.record.count_to_move(-1.0, end - replica.position, weight);
        }
    }

    /// Who serves the partition, what is written to it, and how healthy it is.
    fn assess(&self, index: PartitionIndex) -> (Account, Health) {
        let (partition, topic) = (self.cluster.partition(index), self.topic_of(index));
        let (state, run, rules) = (&partition.state, &self.partitions[index as usize], &self.cluster.rules);
        let server = state
            .leader
            .filter(|&leader| run.replica(leader).is_some_and(|replica| self.broker(leader).serves(replica.dir)));
        let (mut dead_in_isr, mut out_of_sync) = (false, server.is_none());
        for replica in run.replicas.iter().filter(|replica| !replica.future) {
            let (running, in_isr) = (self.broker(replica.broker).fetches(replica.dir), state.in_isr(replica.broker));
            dead_in_isr |= in_isr && !running && Some(replica.broker) != server;
            out_of_sync |= !(running && in_isr || state.is_adding(replica.broker));
        }
        let min_isr = rules.min_isr(topic.settings.min_isr, state.replicas.len());
        let under_min_isr = server.is_none() || state.isr.len() < min_isr;
        let expected = state.replicas.len() - if rules.adding_is_under_replicated { 0 } else { state.adding.len() };
        let displaced = state.leader != Some(state.preferred_leader());
        let health = Health::of([
            (Health::OFFLINE, server.is_none()),
            (Health::UNDER_MIN_ISR, under_min_isr),
            (Health::UNDER_REPLICATED, state.isr.len() < expected),
            (Health::OUT_OF_SYNC, out_of_sync),
            (Health::MOVING, state.moving),
            (Health::NOT_PREFERRED, displaced),
            (Health::PREFERRED_IS_READY, displaced && state.in_isr(state.preferred_leader())),
            (Health::LEADERLESS, state.leader.is_none()),
        ]);

        let offered = weight_of(topic.bursts.iter().fold(partition.write_rate.0, |rate, &(_, factor)| rate * factor));
        let admitted = run.held_to.map_or(offered, |limit| limit.min(offered));
        let acks_all = topic.acks == Acks::All;
        let (weight, shortfall) = match server {
            None => (0.0, Some(Shortfall::Offline)),
            _ if acks_all && under_min_isr => (0.0, Some(Shortfall::Refused)),
            // The records reach the log; only their acknowledgement waits.
            _ if acks_all && dead_in_isr => (admitted, Some(Shortfall::Stalled)),
            _ => (admitted, (admitted < offered).then_some(Shortfall::HeldBack)),
        };
        let listed = server.is_some_and(|leader| {
            topic.settings.leader_throttled.contains(partition.number, self.cluster.broker(leader).id)
        });
        (Account { leader: state.leader, server, listed, weight, offered, shortfall }, health)
    }

    /// Adds the leader's part of the account to the sums, or with a `sign` of -1 takes it off.
    fn tally(&mut self, index: PartitionIndex, sign: f64) {
        let account = self.partitions[index as usize].account;
        if let Some(leader) = account.leader {
            self.record.count_leader(
                leader,
                sign,
                account.offered,
                self.partitions[index as usize].log.starting_size(),
            );
        }
        if let Some(server) = account.server {
            self.traffic.add_clients(server, sign * account.weight, self.topic_of(index).consumer_groups);
        }
        if let Some(shortfall) = account.shortfall.filter(|_| account.offered > 0.0) {
            let affected =
                if shortfall == Shortfall::Stalled { account.offered } else { account.offered - account.weight };
            self.record.count_shortfall(index, shortfall, sign * affected);
        }
    }

    fn attach_replica(&mut self, index: PartitionIndex, slot: usize, end: f64) {
        let mut replica = self.partitions[index as usize].replicas[slot].clone();
        if replica.position < end {
            replica.position = replica.position.max(self.log_start(index)).min(end);
            // Less than a byte is rounding, which the next look may undo.
            replica.starved &= end - replica.position < 1.0;
        }
        let (partition, account) = (self.cluster.partition(index), self.partitions[index as usize].account);
        let in_isr = !replica.future && partition.state.in_isr(replica.broker);
        let kind = match () {
            () if replica.future => CopyKind::LogDir,
            () if in_isr => CopyKind::Steady,
            () if partition.state.is_adding(replica.broker) => CopyKind::Reassignment,
            () => CopyKind::CatchUp,
        };
        replica.charged = self
            .topic_of(index)
            .settings
            .follower_throttled
            .contains(partition.number, self.cluster.broker(replica.broker).id);
        replica.feed = match account.server {
            _ if replica.future => self.feed_future(index, &replica, end),
            Some(leader) if leader == replica.broker => Feed::Leading,
            Some(leader) if self.broker(replica.broker).fetches(replica.dir) => {
                let fetcher = self.traffic.fetcher(
                    leader,
                    replica.broker,
                    self.thread_of(index, self.broker(replica.broker).settings.replica_fetchers),
                );
                let gates = Gates { leader: account.listed, follower: replica.charged };
                let behind = replica.position < end || replica.starved;
                // In-sync traffic counts against a throttle, but is never held back by it.
                if in_isr || !behind {
                    self.traffic.charge(fetcher, gates, account.weight);
                }
                if behind {
                    self.join_lane(
                        index,
                        fetcher,
                        if in_isr { Gates::default() } else { gates },
                        kind,
                        end - replica.position,
                    )
                } else {
                    self.caught_up.extend((!in_isr).then_some((index, replica.broker)));
                    self.traffic.join_step(fetcher, account.weight);
                    Feed::InStep(fetcher)
                }
            }
            _ => Feed::Idle,
        };
        let behind = matches!(replica.feed, Feed::Behind(_));
        replica.starved &= behind;
        if behind && !replica.was_behind {
            self.traffic.lanes.last_started = self.now;
        }
        if kind == CopyKind::Reassignment {
            replica.to_move = true;
            self.record.count_to_move(1.0, end - replica.position, account.weight);
        }
        let falling_behind = match replica.feed {
            Feed::Behind(_) => true,
            Feed::Idle => account.weight > 0.0,
            Feed::Leading | Feed::InStep(_) => false,
        };
        let watcher = account.server.filter(|_| in_isr && falling_behind);
        replica.evict_at = self.plan_eviction(index, replica.broker, replica.evict_at, watcher);
        self.partitions[index as usize].replicas[slot] = replica;
    }

    pub(super) fn join_lane(
        &mut self,
        index: PartitionIndex,
        fetcher: FetcherId,
        gates: Gates,
        kind: CopyKind,
        lag: f64,
    ) -> Feed {
        let run = &self.partitions[index as usize];
        let expiry =
            run.log.expiry(run.account.offered * self.load.highest_factor, &self.topic_of(index).settings.retention);
        let topic = self.cluster.partition(index).topic;
        let lagger = NewLagger { partition: index, topic, kind, lag, weight: run.account.weight, expiry };
        Feed::Behind(self.traffic.join_lane(fetcher, gates, &lagger, self.load.reading(self.now)))
    }

    /// Which of `threads` copies a partition (`AbstractFetcherManager.getFetcherId`).
    pub(super) fn thread_of(&self, index: PartitionIndex, threads: u16) -> u16 {
        if threads == 1 {
            return 0;
        }
        let hash =
            self.topic_of(index).name_hash.wrapping_mul(31).wrapping_add(self.cluster.partition(index).number as i32);
        (hash.checked_abs().unwrap_or(0) % i32::from(threads)) as u16
    }

    /// A leader looks for laggards every half of `replica.lag.time.max.ms`, counted from its start,
    /// and drops those that have been behind for longer than that (`Partition.maybeShrinkIsr`).
    fn plan_eviction(
        &mut self,
        index: PartitionIndex,
        follower: BrokerIndex,
        planned: Time,
        watcher: Option<BrokerIndex>,
    ) -> Time {
        match watcher {
            Some(leader) if planned == Time::NEVER => {
                let leader = self.broker(leader);
                let limit = leader.settings.replica_lag_time_max;
                let due = (self.now + limit).next_tick(leader.started_at, limit.divided_by(2));
                self.evictions.insert((due, index, follower));
                due
            }
            None if planned != Time::NEVER => {
                self.evictions.remove(&(planned, index, follower));
                Time::NEVER
            }
            _ => planned,
        }
    }

    pub(super) fn evict_overdue(&mut self) {
        while let Some(&(due, index, follower)) = self.evictions.first().filter(|&&(due, ..)| due <= self.now) {
            self.evictions.remove(&(due, index, follower));
            if self.partitions[index as usize].replica(follower).is_some_and(|replica| replica.feed != Feed::Idle) {
                self.record.mark(index, Mark::Evicted);
            }
            self.report(index, Trigger::FellBehind(follower));
        }
    }

    /// Lets the followers that lack nothing into the ISR, and swaps in finished future copies.
    pub(super) fn admit_caught_up(&mut self) {
        while let Some((index, broker)) = self.caught_up.pop_front() {
            let in_step = self.partitions[index as usize]
                .replica(broker)
                .is_some_and(|replica| matches!(replica.feed, Feed::InStep(_)));
            if in_step && !self.cluster.partition(index).state.isr.contains(&broker) {
                let admitted = self.change(index, Trigger::CaughtUp(broker));
                assert_eq!(admitted, Ok(true), "a fetching replica is usable (seed {}, at {:?})", self.seed, self.now);
            }
            self.swap_in_future_if_complete(index, broker);
        }
    }

    /// Handles the copies that have just caught up.
    pub(super) fn finish_copies(&mut self) {
        while let Some(done) = self.traffic.next_finished(self.load.reading(self.now)) {
            let index = done.partition;
            let run = &mut self.partitions[index as usize];
            let replica = run.replica_mut(done.broker).filter(|_| done.kind != CopyKind::LogDir);
            if replica.is_some_and(|replica| std::mem::take(&mut replica.starved)) {
                self.solver.reprieves.note_level(self.now, index, done.broker);
            }
            self.change_without_haste(index, Some(&done), |this| match done.kind {
                CopyKind::CatchUp | CopyKind::Reassignment => this.report(index, Trigger::CaughtUp(done.broker)),
                CopyKind::Steady | CopyKind::LogDir => this.refresh(index),
            });
        }
    }
}
