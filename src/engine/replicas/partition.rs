//! One partition at run time: its log and its replicas.
//!
//! [`PartitionRun::attach`] works out who leads, who fetches and what is written, and adds that to
//! the books. [`PartitionRun::detach`] takes exactly the same off again, and brings each replica's
//! position up to date. Its logs change only between the two.

use smallvec::SmallVec;

use super::log::Log;
use super::{Account, Feed, Replica};
use crate::admin::Health;
use crate::cluster::space::DirSet;
use crate::cluster::{Acks, BrokerIndex, DirIndex, Oldest};
use crate::controller::Election;
use crate::engine::books::Books;
use crate::engine::brokers::Process;
use crate::engine::clock::Deadline;
use crate::engine::queue::Event;
use crate::engine::record::Incident;
use crate::engine::traffic::{CopyKind, Traffic};
use crate::engine::world::Subject;
use crate::units::Time;

#[derive(Clone)]
pub(in crate::engine) struct PartitionRun {
    log: Log,
    /// One for each broker in the replica list, in no order, and any future copies.
    replicas: SmallVec<[Replica; 3]>,
    account: Account,
    health: Health,
    /// The weight to which a saturated resource holds the producers.
    held_to: Option<f64>,
    /// The high watermark, while it stands still.
    watermark: Option<f64>,
}

impl PartitionRun {
    /// As the cluster has it, and detached. One that is `given` was placed before any cordon.
    pub(super) fn new(of: Subject, given: bool, books: &mut Books) -> Self {
        let (cluster, spec, size) = (&of.world.cluster, of.spec, of.spec.size.as_f64());
        let replica = |&broker: &BrokerIndex| {
            let earlier = || given.then(|| cluster.broker(broker).next_log_dir(books.disks.logs(broker), DirSet::NONE));
            let dir = cluster.known_dir(spec, broker).or_else(earlier);
            let dir = books.disks.place(cluster, broker, dir);
            Replica::new(broker, dir, false, size - spec.lag_of(broker).as_f64())
        };
        let log =
            Log::new(size, spec.write_rate.0, spec.oldest.as_deref(), &of.topic.settings.retention, of.world.now());
        let (account, health, held_to, watermark) = Default::default();
        Self { log, replicas: spec.state.replicas.iter().map(replica).collect(), account, health, held_to, watermark }
    }

    pub fn replicas(&self) -> &[Replica] {
        &self.replicas
    }

    fn slot(&self, broker: BrokerIndex, future: bool) -> Option<usize> {
        self.replicas.iter().position(|replica| (replica.broker, replica.future) == (broker, future))
    }

    pub fn replica(&self, broker: BrokerIndex, future: bool) -> Option<&Replica> {
        self.slot(broker, future).map(|slot| &self.replicas[slot])
    }

    pub fn has_future(&self) -> bool {
        self.replicas.iter().any(|replica| replica.future)
    }

    pub fn account(&self) -> &Account {
        &self.account
    }

    /// Its account and its health as they should be, and its health as it was last attached.
    pub fn assess(&self, of: Subject) -> (Account, Health, Health) {
        let (account, health) = Account::assess(of, &self.replicas, self.held_to);
        (account, health, self.health)
    }

    pub fn starting_size(&self) -> f64 {
        self.log.starting_size()
    }

    /// The first offset that the leader has, and the one after its last.
    pub fn range(&self, of: Subject) -> (f64, f64) {
        (self.log.start(&of.world.clock, &of.topic.settings.retention), self.log.end(of.world.now().integral))
    }

    pub fn oldest(&self, of: Subject) -> Option<Oldest> {
        self.log.oldest(&of.world.clock, &of.topic.settings.retention)
    }

    /// The age of the record after `offset`.
    pub fn age_after(&self, offset: f64, of: Subject) -> Time {
        self.log.age_after(offset, &of.world.clock)
    }

    /// No check of retention before this deletes that record, while the partition stays attached.
    pub fn deletion_of(&self, offset: f64, of: Subject) -> Deadline {
        self.log.deletion_of(offset, &of.world.clock, &of.topic.settings.retention)
    }

    /// The most by which its size swings as segments are deleted.
    pub fn swing(&self, of: Subject) -> f64 {
        let retention = &of.topic.settings.retention;
        self.log.segment_size(retention)
            + self.account.weight * of.world.now().factor * retention.check_interval.seconds()
    }

    pub fn size(&self, of: Subject) -> f64 {
        let (start, end) = self.range(of);
        (end - start).max(0.0)
    }

    /// Each replica, with the bytes that it holds now.
    pub fn holdings<'a>(&'a self, of: Subject<'a>, traffic: &'a Traffic) -> impl Iterator<Item = (&'a Replica, f64)> {
        let range = self.range(of);
        self.replicas.iter().map(move |replica| (replica, replica.bytes(range, traffic, of.world.now())))
    }

    pub(super) fn prefetch(&self) {
        super::prefetch!(self.log, self.replicas, self.account, self.held_to, self.watermark, self.health);
    }

    pub(super) fn attach(&mut self, of: Subject, books: &mut Books) {
        self.attach_as(of, Account::assess(of, &self.replicas, self.held_to), books);
    }

    fn attach_as(&mut self, of: Subject, (account, health): (Account, Health), books: &mut Books) {
        let now = of.world.now();
        if account.weight > 0.0 {
            self.watermark = account.is_stuck.then(|| self.watermark.unwrap_or(self.log.end(now.integral)));
            // A log that was silent may have been emptied, and then begins a new segment.
            (self.account.weight == 0.0).then(|| self.pin_start(of));
        }
        self.log.set_weight(now.integral, account.weight);
        self.account = account;
        books.record.conditions.change(of.index, std::mem::replace(&mut self.health, health), health, now.time);
        account.tally(of, self.log.starting_size(), 1.0, books);
        for slot in 0..self.replicas.len() {
            let own = self.replicas[slot].future.then(|| self.replica(self.replicas[slot].broker, false)).flatten();
            let own = own.map(|own| (own.position, own.dir));
            self.replicas[slot].attach(of, &account, &self.log, own, books);
        }
    }

    /// Consumers read only up to the high watermark, which waits for every member of the ISR.
    fn note_wait_for_watermark(&self, of: Subject, books: &mut Books) {
        if of.topic.consumer_groups == 0 || self.watermark.is_none() && books.evictions.is_empty() {
            return;
        }
        let (traffic, now) = (&books.traffic, of.world.now());
        let is_starved = |replica: &&Replica| matches!(replica.feed, Feed::Behind { lagger, .. } if traffic.lanes.lane_of(lagger).route.kind == CopyKind::Steady);
        let starved =
            self.replicas.iter().filter(is_starved).map(|it| it.position(self.log.end(now.integral), traffic, now));
        if let Some(offset) = starved.chain(self.watermark).reduce(f64::min) {
            let lag = self.age_after(offset, of);
            books.record.lags.note(of.spec.topic, (now.time - lag, Time::ZERO), (now.time, lag), None);
        }
    }

    pub(super) fn detach(&mut self, of: Subject, books: &mut Books) {
        self.note_wait_for_watermark(of, books);
        self.account.tally(of, self.log.starting_size(), -1.0, books);
        let end = self.log.end(of.world.now().integral);
        self.replicas.iter_mut().for_each(|replica| replica.detach(&self.account, end, of.world.now(), books));
    }

    /// Takes account of a change that concerns only `broker`'s replica. If that is a follower and
    /// the writes go on as before, the other replicas are left alone.
    pub(super) fn refresh_replica(&mut self, of: Subject, broker: BrokerIndex, books: &mut Books) {
        let ((account, health), now) = (Account::assess(of, &self.replicas, self.held_to), of.world.now());
        let is_alone = account == self.account && account.leader != Some(broker) && !self.has_future();
        let Some(slot) = self.slot(broker, false).filter(|_| is_alone) else {
            self.detach(of, books);
            return self.attach_as(of, (account, health), books);
        };
        self.note_wait_for_watermark(of, books);
        self.replicas[slot].detach(&account, self.log.end(now.integral), now, books);
        books.record.conditions.change(of.index, std::mem::replace(&mut self.health, health), health, now.time);
        self.replicas[slot].attach(of, &account, &self.log, None, books);
    }

    /// Brings positions, and what fetchers have carried, up to now. Retention spares an idle replica what it has deleted.
    pub(super) fn settle(&mut self, of: Subject, books: &mut Books) {
        self.note_wait_for_watermark(of, books);
        let end = self.log.end(of.world.now().integral);
        for replica in &mut self.replicas {
            replica.settle(end, &mut books.traffic, of.world.now());
            if replica.feed == (Feed::Idle { adding: true }) {
                let spared =
                    (self.log.start(&of.world.clock, &of.topic.settings.retention) - replica.position).max(0.0);
                replica.position += spared;
                books.record.credit_moves(spared);
            }
        }
    }

    /// Takes note that a replica in a lane will never receive these bytes.
    pub(super) fn skip(&mut self, is_it: impl Fn(&Replica) -> bool, bytes: f64) {
        self.replicas.iter_mut().filter(|replica| is_it(replica)).for_each(|replica| replica.position += bytes);
    }

    /// Keeps what retention has deleted so far deleted, whatever the settings become.
    pub(super) fn pin_start(&mut self, of: Subject) {
        self.log.pin_start(&of.world.clock, &of.topic.settings.retention);
    }

    // What follows is for a partition that is detached.

    pub fn hold_producers(&mut self, weight: Option<f64>) {
        self.held_to = weight;
    }

    pub fn hold_follower(&mut self, of: Subject, follower: BrokerIndex, is_held: bool, books: &mut Books) {
        if let Some(slot) = self.slot(follower, false) {
            self.replicas[slot].is_held = is_held;
        }
        books.holds.set((of.index, follower), is_held);
    }

    pub fn set_keeping_up(&mut self, of: Subject, follower: BrokerIndex, keeps_up: bool) {
        if let Some(slot) = self.slot(follower, false) {
            self.replicas[slot].set_keeping_up(keeps_up, of.world.time());
            self.replicas[slot].position = self.log.end(of.world.now().integral);
        }
    }

    /// An empty replica copies from the leader's log start, or with KIP-1023 from the first segment that is not uploaded.
    pub(super) fn create_log(&mut self, of: Subject, broker: BrokerIndex, books: &mut Books) {
        let (host, topic) = (&of.world.hosts[broker], &of.topic.settings);
        let skips = topic.tiered && host.settings.fetch_last_tiered_offset;
        let position = if skips { (self.range(of).1 - self.log.segment_size(&topic.retention)).max(0.0) } else { 0.0 };
        self.replicas.push(Replica::new(broker, books.disks.place(&of.world.cluster, broker, None), false, position));
    }

    /// Deletes a replica or a future copy, if there is one. A running broker erases the files after a
    /// delay. One that is down never does.
    pub fn delete_log(&mut self, of: Subject, broker: BrokerIndex, future: bool, books: &mut Books) {
        let Some(slot) = self.slot(broker, future) else { return };
        self.replicas[slot].is_held.then(|| books.holds.set((of.index, broker), false));
        let (replica, host, now) = (self.replicas.swap_remove(slot), &of.world.hosts[broker], of.world.time());
        if future {
            books.dir_moves.remove((of.index, broker))
        } else {
            books.evictions.forget((of.index, broker))
        }
        let bytes = (replica.position - self.range(of).0).max(0.0);
        let erased_at =
            matches!(host.process, Process::Running | Process::Stopping).then(|| now + host.settings.delete_delay);
        books.record.brokers[usize::from(broker)].deleted_bytes += bytes;
        books.disks.delete(broker, replica.dir, bytes, erased_at);
        match erased_at {
            Some(due) => _ = books.queue.push(due, Event::Erase(broker)),
            None if bytes >= 1.0 => books.record.note(now, Incident::Stray { broker, bytes }),
            None => {}
        }
    }

    /// Has a replica go to `dir`: at once if it is `new`, otherwise by a copy that waits its turn.
    pub fn move_to_dir(&mut self, of: Subject, broker: BrokerIndex, dir: DirIndex, new: bool, books: &mut Books) {
        if self.replica(broker, true).is_some_and(|future| future.dir == dir) {
            return;
        }
        self.delete_log(of, broker, true, books);
        let Some(slot) = self.slot(broker, false).filter(|&slot| self.replicas[slot].dir != dir) else { return };
        books.disks.place(&of.world.cluster, broker, Some(dir));
        if new {
            books.disks.delete(broker, std::mem::replace(&mut self.replicas[slot].dir, dir), 0.0, None);
        } else {
            self.replicas.push(Replica::new(broker, dir, true, 0.0));
            books.dir_moves.enqueue(of, broker);
        }
    }

    /// The two trade directories, so that the replica's fetching goes on as it was.
    pub fn swap_in_future(&mut self, of: Subject, broker: BrokerIndex, books: &mut Books) {
        let slots = [false, true].map(|future| self.slot(broker, future).expect("a future copy has a replica"));
        let [own, future] = self.replicas.get_disjoint_mut(slots).expect("they are two");
        (own.dir, future.dir, future.position) = (future.dir, own.dir, own.position);
        self.delete_log(of, broker, true, books);
    }

    /// A broker's logs in the `replaced` directories are created again, empty.
    pub fn recreate_logs(&mut self, of: Subject, broker: BrokerIndex, replaced: &[bool], books: &mut Books) {
        for replica in
            self.replicas.iter_mut().filter(|replica| replica.broker == broker && replaced[usize::from(replica.dir)])
        {
            let dir = books.disks.place(&of.world.cluster, broker, replica.future.then_some(replica.dir));
            *replica = Replica::new(broker, dir, replica.future, 0.0);
        }
    }

    /// The new leader's log is the truth: whatever it lacks is cut from the others.
    pub(super) fn hand_over(&mut self, of: Subject, election: Option<Election>, books: &mut Books) {
        // A new leader epoch gives every member of the ISR a fresh grace period.
        self.replicas.iter().for_each(|replica| books.evictions.forget((of.index, replica.broker)));
        let Some(leader) = of.spec.state.leader else { return };
        books.record.leader_changes += 1;
        let end = self.log.end(of.world.now().integral);
        let Some(position) =
            self.replica(leader, false).map(|replica| replica.position).filter(|&position| position < end)
        else {
            return;
        };
        let start = self.range(of).0;
        let kept = position.max(start).min(end);
        let lost = self.watermark.take().filter(|_| of.topic.acks == Acks::All).unwrap_or(end) - kept;
        self.pin_start(of);
        self.log.truncate(kept);
        for replica in self
            .replicas
            .iter_mut()
            .filter(|replica| replica.position >= kept || replica.broker == leader && !replica.future)
        {
            (replica.position, replica.feed) = (kept, Feed::Idle { adding: false });
        }
        if lost >= 1.0 {
            books.record.lost_bytes += lost;
            let election = election.unwrap_or(Election::FirstInSync);
            books
                .record
                .note(of.world.time(), Incident::DataLost { partition: of.index, leader, election, bytes: lost });
        }
    }
}
