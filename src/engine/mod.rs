//! Kafka as time passes: a clock that jumps from one event to the next. It answers [`crate::admin`].
//!
//! Between events every rate is constant, so nothing is stepped: logs, lags and totals are read off
//! when they are needed. The parts own their state, and each uses only those before it: the
//! [`World`] of facts, the [`Books`], the [`Replicas`] that keep them, and the [`Gauges`] and
//! [`Sharing`] that read them. This file only carries what one part says to the next.

mod admin;
mod audit;
mod books;
mod brokers;
mod clock;
mod dir_moves;
mod disks;
mod elections;
mod evictions;
mod gauges;
mod holds;
mod maxima;
mod queue;
pub(crate) mod record;
mod replicas;
mod sharing;
mod stall;
mod traffic;
mod world;

use std::collections::VecDeque;

pub(crate) use audit::audit;
pub(crate) use stall::{Diagnosis, SlowCopies, diagnose};
pub(crate) use traffic::CopyKind;

use crate::admin::{Change, Health};
use crate::cluster::{BrokerIndex, Cluster, DirIndex, PartitionIndex};
use crate::controller::{Refusal, Trigger, is_new_epoch};
use crate::units::{Time, TimeOfDay};
use books::Books;
use brokers::{Life, News, Situation};
use elections::AutoRebalance;
use gauges::{Gauges, Logs};
use queue::Event;
use record::{Incident, Mark, Record};
use replicas::{Feed, Replicas};
use sharing::{Effect, Limits, Sharing};
use traffic::{LaneId, Reader};
use world::World;

#[derive(Clone)]
pub(crate) struct Engine {
    world: World,
    books: Books,
    replicas: Replicas,
    gauges: Gauges,
    sharing: Sharing,
    rebalance: AutoRebalance,
    seed: u64,
    ended_moves: VecDeque<PartitionIndex>,
    /// The changes of this instant, kept only while someone listens.
    changes: Option<Vec<Change>>,
    /// How many events have been handled that prolong a run, and how many steps of the load curve.
    counts: [u64; 2],
}

/// The bytes that one fetcher has carried, by [`CopyKind`].
pub(crate) struct Transfer {
    pub leader: BrokerIndex,
    pub follower: BrokerIndex,
    pub bytes: [f64; 4],
}

/// What one copy lacks.
#[derive(Clone, Copy)]
pub(crate) struct Lag {
    bytes: f64,
    /// What retention has spared it, and how far its log's size swings as segments go.
    skipped: f64,
    swing: f64,
}

impl Lag {
    /// Whether the copy has outrun its writes since then, or its log has shrunk.
    pub fn has_gained_on(&self, before: &Self) -> bool {
        self.bytes + self.skipped < (before.bytes + before.skipped) * (1.0 - 1e-9) - 1.0
            || self.bytes < before.bytes - self.swing
    }
}

impl Transfer {
    pub fn of(&self, kind: CopyKind) -> f64 {
        self.bytes[kind as usize]
    }
}

impl Engine {
    /// With `exact` it takes none of the shortcuts that large runs otherwise do.
    pub fn new(cluster: Cluster, seed: u64, start_time: TimeOfDay, exact: bool) -> Self {
        let (brokers, world) = (cluster.brokers.len(), World::new(cluster, start_time));
        let (books, replicas) = (Books::new(&world), Replicas::new(&world));
        let (gauges, sharing) = (Gauges::new(brokers, exact), Sharing::new(&world, exact));
        let (rebalance, ended_moves, changes, counts) = Default::default();
        let mut engine =
            Self { world, books, replicas, gauges, sharing, rebalance, seed, ended_moves, changes, counts };
        engine.adopt_new_partitions(true);
        engine.measure_skew();
        engine.world.clock.next_slot().inspect(|&next| _ = engine.books.queue.push(next, Event::LoadStep));
        engine.books.queue.push(Time::ZERO, Event::Begin);
        engine
    }

    /// When something is next due.
    pub fn next_time(&mut self) -> Time {
        let deletion = self.books.traffic.lanes.next_check(&self.world.clock);
        self.next_for_copies().min(self.books.queue.next_time()).min(deletion)
    }

    /// When a copy next ends or gets a new rate, or a follower is dropped, if nothing else happens.
    pub fn next_for_copies(&mut self) -> Time {
        let shared = self.sharing.due(self.world.time(), &mut self.books);
        shared.min(self.books.traffic.lanes.next_wake()).min(self.books.evictions.next_time())
    }

    /// Whether a broker or the controller has something still to do, or consumers will leave more to the copies.
    pub fn is_busy(&mut self) -> bool {
        let (readers, factor) = (&self.books.traffic.readers, self.world.now().factor);
        let gains = |(index, Reader { demand, backlog }): (_, &Reader)| {
            backlog.is_some_and(|it| it.rate > 1.001 * demand.weight * factor) && readers.is_connected(index)
        };
        self.books.queue.prolongs_run()
            || !self.books.holds.is_empty() && !self.books.evictions.is_empty()
            || self.books.traffic.lanes.lagger_count() > 0 && readers.all().any(gains)
            || self.rebalance.is_awaited(&self.world, &self.replicas, &self.books)
    }

    /// The partitions whose consumers are behind for want of bandwidth.
    pub fn consumers_behind(&self) -> impl Iterator<Item = PartitionIndex> {
        let readers = &self.books.traffic.readers;
        let is_behind = |&(index, reader): &(_, &Reader)| reader.backlog.is_some() && readers.is_connected(index);
        readers.all().filter(is_behind).map(|(index, _)| index)
    }

    /// `time` is no later than [`Engine::next_time`].
    pub fn move_clock(&mut self, time: Time) {
        let before = self.world.now();
        self.world.clock.advance(time);
        self.books.record.advance(before, self.world.now(), self.books.traffic.lanes.rate(CopyKind::Reassignment));
    }

    /// Ends the copies that have caught up by now, and drops the followers that have not in time.
    pub fn begin_instant(&mut self, is_heard: bool) {
        self.changes = is_heard.then(|| self.changes.take().unwrap_or_default());
        self.replicas.apply_retention(&self.world, &mut self.books);
        while let Some((lane, index)) = self.books.traffic.lanes.next_finished(self.world.now()) {
            let route = self.books.traffic.lanes[lane].route;
            self.without_haste(index, Some(lane), |this| match route.kind {
                CopyKind::CatchUp | CopyKind::Reassignment => this.report(index, Trigger::CaughtUp(route.follower)),
                CopyKind::Steady | CopyKind::LogDir => this.refresh(index),
            });
        }
        while let Some((index, follower)) = self.books.evictions.pop_due(self.world.time()) {
            if self.replicas[index]
                .replica(follower, false)
                .is_some_and(|replica| replica.is_held || matches!(replica.feed, Feed::Behind { .. }))
            {
                self.books.record.conditions.mark(index, Mark::Evicted);
            }
            self.report(index, Trigger::FellBehind(follower));
        }
    }

    /// Does all that is due now, and all that this makes due.
    pub fn react(&mut self) {
        loop {
            if let Some((index, broker)) = self.books.caught_up.pop_front() {
                let in_step = self.replicas[index]
                    .replica(broker, false)
                    .is_some_and(|it| matches!(it.feed, Feed::InStep { .. }));
                if in_step && !self.world.cluster.partition(index).state.in_isr(broker) {
                    let admitted = self.change(index, Trigger::CaughtUp(broker));
                    assert_eq!(
                        admitted,
                        Ok(true),
                        "a fetching replica is usable (seed {}, at {:?})",
                        self.seed,
                        self.world.time()
                    );
                }
            } else if let Some((index, broker)) = self.books.dir_moves.next_to_review() {
                self.review_dir_move(index, broker);
            } else if let Some(event) = self.books.queue.pop_due(self.world.time()) {
                self.handle(event);
            } else {
                return;
            }
        }
    }

    /// Shares bandwidth if that is due, and says whether it was.
    pub fn share_if_due(&mut self) -> bool {
        let is_due = self.sharing.due(self.world.time(), &mut self.books) <= self.world.time();
        is_due.then(|| self.share()).is_some()
    }

    /// Plans what comes next, and records the state. `queued` is the bytes of moves that are still to be
    /// submitted. Gives the changes of the instant, if it is heard.
    pub fn end_instant(&mut self, queued: f64) -> Vec<Change> {
        self.books.traffic.lanes.plan_wakes(self.world.now(), |index, topic| {
            self.replicas.prefetch(index, &self.world);
            Replicas::prefetch_topic(topic, &self.world);
        });
        self.rebalance.plan(&self.world, &mut self.books);
        self.measure_skew();
        self.books.record.observe(self.world.now(), &self.books.traffic, queued);
        self.changes.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn skip_low_disk_peaks(&mut self) {
        self.gauges.skip_low_peaks();
    }

    /// Brings every total up to now.
    pub fn close_books(&mut self) {
        Sharing::note_lags(&self.world, &self.replicas, &mut self.books);
        self.replicas.settle(&self.world, &mut self.books);
        self.gauges.measure_all(Logs(&self.world, &self.replicas), &mut self.books);
    }

    /// Each copy's lag, by its partition and its two brokers.
    pub fn lags(&mut self) -> impl Iterator<Item = ((PartitionIndex, BrokerIndex, BrokerIndex), Lag)> {
        self.books.record.work += self.books.traffic.lanes.lagger_count() as u64;
        let (lanes, world, replicas) = (&self.books.traffic.lanes, &self.world, &self.replicas);
        lanes.all().flat_map(move |id| {
            lanes.members(id).map(move |(lagger, index)| {
                let (bytes, skipped) = (lanes.lag(lagger, world.now()), lanes.skipped(lagger));
                let lag = Lag { bytes, skipped, swing: replicas[index].swing(world.subject(index)) };
                ((index, lanes[id].route.leader, lanes[id].route.follower), lag)
            })
        })
    }

    pub fn record(&self) -> &Record {
        &self.books.record
    }

    /// How many events have been handled that prolong a run, and how many steps of the load curve.
    pub fn counts(&self) -> [u64; 2] {
        self.counts
    }

    /// What each fetcher had carried at the last [`Engine::close_books`].
    pub fn transfers(&self) -> impl Iterator<Item = Transfer> {
        self.books.traffic.fetchers().iter().map(|it| Transfer {
            leader: it.leader,
            follower: it.follower,
            bytes: it.carried,
        })
    }

    /// The bytes on a broker once its deleted logs are erased, as last measured.
    pub fn bytes_kept_on(&self, broker: BrokerIndex) -> f64 {
        let used = self.books.record.brokers[usize::from(broker)].disk.last().map_or(0.0, |&(_, used)| used);
        (used - self.books.disks.awaiting_erasure(broker)).max(0.0)
    }

    fn handle(&mut self, event: Event) {
        self.books.record.work += 20;
        self.counts[0] += u64::from(event.prolongs_run());
        let logs = Logs(&self.world, &self.replicas);
        match event {
            Event::Begin => self.reconcile_starting_state(),
            Event::LoadStep => {
                self.end_wait();
                self.counts[1] += 1;
                self.world.clock.begin_slot();
                self.world.clock.next_slot().inspect(|&next| _ = self.books.queue.push(next, Event::LoadStep));
                self.world.cluster.broker_indexes().for_each(|broker| self.books.traffic.touch_broker(broker));
            }
            Event::Life(broker, life) => self.live(broker, life),
            Event::CheckDisk(broker) => {
                self.gauges.check(broker, logs, &mut self.books).inspect(|&dir| self.fail_dir(broker, dir, true));
            }
            Event::MeasureDisk(broker) => {
                self.gauges.measure(broker, logs, &mut self.books).inspect(|&dir| self.fail_dir(broker, dir, true));
            }
            Event::Erase(broker) => self.gauges.erase(broker, logs, &mut self.books),
            Event::Consumers(broker) => {
                self.end_wait();
                let inflow = self.gauges.inflow(broker);
                self.sharing.look_at_consumers(broker, inflow, &self.world, &self.replicas, &mut self.books);
            }
            Event::Release(broker) => {
                // Writes are acknowledged again, even though no leader or ISR shows it.
                self.books.record.last_change = self.world.time();
                self.for_each_of(&Vec::from_iter(self.books.holds.on(broker)), |this, index| {
                    let of = this.world.subject(index);
                    this.replicas.edit(of, &mut this.books, |run, books| run.hold_follower(of, broker, false, books));
                });
            }
            Event::AutoRebalance => {
                let since = self.books.record.last_change;
                let (due, mut partitions) =
                    (self.rebalance.begin_pass(&self.world, &self.replicas, &mut self.books), 0);
                let mut elect = |this: &mut Self, index| {
                    partitions += usize::from(this.change(index, Trigger::PreferredElection) == Ok(true))
                };
                self.for_each_of(&due, |this, index| this.without_haste(index, None, |this| elect(this, index)));
                (partitions > 0)
                    .then(|| self.books.record.note(self.world.time(), Incident::AutoRebalanced { partitions, since }));
            }
            Event::UncleanElections => self.recheck(Health::OFFLINE),
        }
    }

    /// Asks the controller, applies what it decides, and says whether that changed anything.
    fn change(&mut self, index: PartitionIndex, trigger: Trigger) -> Result<bool, Refusal> {
        let decision = self.replicas.decide(self.world.subject(index), &trigger)?;
        let current = &mut self.world.cluster.partitions[index as usize].state;
        if (decision.state.leader, decision.state.isr.len()) == (current.leader, current.isr.len())
            && decision.state == *current
        {
            return Ok(false);
        }
        let (election, told) = (decision.election, self.changes.is_some().then(|| decision.clone()));
        let (before, of) = (std::mem::replace(current, decision.state), self.world.subject(index));
        self.replicas.follow(of, &before, trigger.broker(), election, &mut self.books);
        self.books.record.work += 3;
        self.rebalance.note_change();
        let after = &of.spec.state;
        if !of.topic.settings.follower_throttled.is_empty()
            && is_new_epoch(&before, after, &trigger, &of.world.cluster.rules)
        {
            holds::begin_epoch(of, before.leader != after.leader, &self.sharing, &mut self.replicas, &mut self.books);
        }
        if before.moving && !after.moving {
            self.ended_moves.push_back(index);
        } else if !after.adding.is_empty() && after.adding.iter().all(|&broker| after.in_isr(broker)) {
            self.books.record.conditions.mark(index, Mark::WaitedForKeptReplica);
        }
        if (before.leader, &before.isr, &before.replicas, &before.removing, before.moving)
            != (after.leader, &after.isr, &after.replicas, &after.removing, after.moving)
        {
            (self.books.record.last_change, self.books.record.changes) =
                (self.world.time(), self.books.record.changes + 1);
            if let Some((changes, decision)) = self.changes.as_mut().zip(told) {
                changes.push(Change { time: self.world.time(), partition: index, trigger, decision });
            }
        }
        Ok(true)
    }

    /// [`Engine::change`] for a trigger that reports a fact, which cannot be refused.
    fn report(&mut self, index: PartitionIndex, trigger: Trigger) {
        if self.change(index, trigger) != Ok(true) {
            self.refresh(index);
        }
    }

    fn refresh(&mut self, index: PartitionIndex) {
        self.replicas.refresh(self.world.subject(index), &mut self.books);
    }

    fn recheck(&mut self, conditions: Health) {
        let partitions = self.books.record.conditions.partitions_with(conditions);
        self.for_each_of(&partitions, |this, index| this.report(index, Trigger::Recheck));
    }

    /// Makes a change to a partition, whose effect on the rates may wait. `done` is the lane in which it ends a copy, if any.
    fn without_haste(&mut self, index: PartitionIndex, done: Option<LaneId>, change: impl FnOnce(&mut Self)) {
        self.sharing.due(self.world.time(), &mut self.books);
        let effect = Effect::of(index, done, &self.replicas, self.limits());
        change(self);
        self.sharing.put_off(&effect, self.world.time(), &mut self.books);
    }

    fn share(&mut self) {
        self.sharing.share(&self.world, &mut self.replicas, &mut self.books, &mut self.gauges);
    }

    /// Shares out what waits, before a timer changes the rates too.
    fn end_wait(&mut self) {
        self.sharing.is_waiting(self.world.time(), &mut self.books).then(|| self.share());
    }

    fn limits(&self) -> Limits<'_> {
        Limits { world: &self.world, traffic: &self.books.traffic }
    }

    fn for_each_of(&mut self, all: &[PartitionIndex], mut visit: impl FnMut(&mut Self, PartitionIndex)) {
        for (at, &index) in all.iter().enumerate() {
            self.replicas.prefetch_around(|ahead| all.get(at + ahead).copied(), &self.world, &self.books);
            visit(self, index);
        }
    }

    fn for_each_on(&mut self, broker: BrokerIndex, visit: impl FnMut(&mut Self, PartitionIndex)) {
        self.for_each_of(&Vec::from_iter(self.replicas.on(broker).iter().copied()), visit);
    }

    /// Takes a broker through `life`, and whatever follows at once, and tells its partitions of each step.
    fn live(&mut self, broker: BrokerIndex, life: Life) {
        let (World { cluster, hosts, clock, .. }, Books { record, queue, .. }) = (&mut self.world, &mut self.books);
        let states = || self.replicas.on(broker).iter().map(|&index| &cluster.partition(index).state);
        let leads_replicated = &|| states().any(|state| state.leader == Some(broker) && state.replicas.len() > 1);
        let situation = Situation {
            now: clock.now().time,
            rules: &cluster.rules,
            leads: record.leaders.on(broker) > 0,
            leads_replicated,
        };
        let (news, next) = hosts.live(broker, life, &situation, queue);
        record.leaders.recheck(broker);
        self.rebalance.note_change();
        let refresh =
            |this: &mut Self, index| this.replicas.refresh_replica(this.world.subject(index), broker, &mut this.books);
        match news {
            Some(News::Stopping) => {
                self.for_each_on(broker, |this, index| this.report(index, Trigger::Stopping(broker)))
            }
            Some(News::Lost) => self.for_each_on(broker, |this, index| this.report(index, Trigger::Lost(broker))),
            Some(News::UncleanRestart) if self.world.controller.eligible_leaders => {
                self.for_each_on(broker, |this, index| this.report(index, Trigger::UncleanRestart(broker)));
            }
            Some(News::Crashed(noticed_after)) => {
                self.books.record.note(self.world.time(), Incident::Crashed { broker, noticed_after });
                self.for_each_on(broker, refresh);
            }
            Some(News::Serving) => {
                self.for_each_on(broker, refresh);
                self.recheck(Health::OFFLINE);
            }
            Some(News::UncleanRestart) | None => {}
        }
        next.inspect(|&next| self.live(broker, next));
    }

    /// Brings to life the topics and partitions that the cluster has gained, and names their brokers.
    fn adopt_new_partitions(&mut self, given: bool) -> Vec<BrokerIndex> {
        self.world.adopt_new_topics();
        self.rebalance.note_change();
        self.replicas.adopt_new(given, &self.world, &mut self.books)
    }

    /// A cluster file may show a state that the controller would not leave as it is.
    fn reconcile_starting_state(&mut self) {
        self.gauges.measure_all(Logs(&self.world, &self.replicas), &mut self.books);
        for broker in self.world.cluster.broker_indexes() {
            self.books.traffic.touch_broker(broker);
            self.report_lost_replicas(broker);
        }
        self.recheck(Health::OFFLINE | Health::MOVING);
        self.books.record.conditions.take_as_given();
        self.sharing.begin(Limits { world: &self.world, traffic: &self.books.traffic });
    }

    /// Tells the controller of each of the broker's replicas that is out of service.
    fn report_lost_replicas(&mut self, broker: BrokerIndex) {
        if self.world.hosts[broker].usable && self.world.cluster.broker(broker).log_dirs.iter().all(|dir| !dir.failed) {
            return;
        }
        self.for_each_on(broker, |this, index| {
            let (host, run) = (&this.world.hosts[broker], &this.replicas[index]);
            if !host.usable || run.replica(broker, false).is_some_and(|replica| !host.is_online(replica.dir)) {
                this.report(index, Trigger::Lost(broker));
            } else if run.has_future() {
                this.refresh(index);
            }
        });
    }

    fn fail_dir(&mut self, broker: BrokerIndex, dir: DirIndex, full: bool) {
        let (now, dirs) = (self.world.time(), &mut self.world.cluster.brokers[usize::from(broker)].log_dirs);
        dirs[usize::from(dir)].failed = true;
        let (halted, replicas) = (
            self.world.hosts.fail_dir(broker, dir, dirs.len()),
            self.books.disks.logs(broker)[usize::from(dir)] as usize,
        );
        (!full).then(|| self.books.disks.break_dir(broker, dir));
        self.books.record.note(now, Incident::DirFailed { broker, dir, full, halted, replicas });
        // Its replicas go offline, even where no leader or ISR shows it.
        self.books.record.last_change = now;
        if halted {
            return self.live(broker, Life::Crash);
        }
        self.report_lost_replicas(broker);
        self.measure_disk(broker);
    }

    /// Swaps in a future copy that is complete, and gives the broker's idle threads their next partitions.
    fn review_dir_move(&mut self, index: PartitionIndex, broker: BrokerIndex) {
        if self.replicas[index].replica(broker, true).is_some_and(|future| future.feed == Feed::Source) {
            let of = self.world.subject(index);
            self.replicas.edit(of, &mut self.books, |run, books| run.swap_in_future(of, broker, books));
            self.books.record.last_change = self.world.time();
        }
        while let Some(next) = self.books.dir_moves.start_next(broker) {
            self.refresh(next);
        }
        self.ended_moves.extend((!self.replicas[index].has_future()).then_some(index));
    }

    fn measure_disk(&mut self, broker: BrokerIndex) {
        self.gauges.measure(broker, Logs(&self.world, &self.replicas), &mut self.books);
    }

    fn measure_skew(&mut self) {
        let is_holder = |broker| self.world.hosts[broker].usable && !self.replicas.on(broker).is_empty();
        self.books.record.leaders.measure(self.world.time(), is_holder);
    }
}
