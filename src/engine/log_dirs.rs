//! Several log directories on one broker: moves between them, their failure, and their replacement.

use std::collections::BTreeMap;

use super::Simulation;
use super::partition::Replica;
use super::record::Incident;
use super::replication::Feed;
use super::traffic::{CopyKind, Gates};
use crate::cluster::{BrokerIndex, DirIndex, PartitionIndex};

/// A broker's moves between directories. Each thread copies one partition to the end, then takes
/// the next by topic and number (`LocalLeaderEndPoint.selectPartitionToFetch`).
#[derive(Clone, Default)]
pub(super) struct DirMoves {
    waiting: BTreeMap<(u16, String, u32), PartitionIndex>,
    running: BTreeMap<u16, PartitionIndex>,
}

impl DirMoves {
    fn thread_running(&self, index: PartitionIndex) -> Option<u16> {
        self.running.iter().find(|&(_, &running)| running == index).map(|(&thread, _)| thread)
    }

    pub fn is_busy(&self) -> bool {
        !self.running.is_empty() || !self.waiting.is_empty()
    }
}

impl Simulation {
    /// Has a replica go to `dir`: at once if it is `new`, otherwise by a copy that waits its turn.
    pub(super) fn move_to_dir(&mut self, index: PartitionIndex, broker: BrokerIndex, dir: DirIndex, new: bool) {
        let mut copies = self.partitions[index as usize].replicas.iter().filter(|replica| replica.broker == broker);
        if copies.any(|replica| replica.future && replica.dir == dir) {
            return;
        }
        self.detach(index);
        self.abandon_dir_move(index, broker);
        let (run, disk) = (&mut self.partitions[index as usize], &mut self.brokers[usize::from(broker)].disk);
        if let Some(replica) = run.replica_mut(broker).filter(|_| new) {
            disk.dirs[usize::from(replica.dir)].logs -= 1;
            replica.dir = disk.place_log(Some(dir));
        } else if run.replica(broker).is_some_and(|replica| replica.dir != dir) {
            let dir = disk.place_log(Some(dir));
            self.caught_up.push_back((index, broker));
            self.partitions[index as usize].replicas.push(Replica { future: true, ..Replica::new(broker, dir, 0.0) });
            let thread = self.thread_of(index, self.broker(broker).settings.log_dir_threads);
            let key = (thread, self.cluster.topic_of(index).name.clone(), self.cluster.partition(index).number);
            self.broker_mut(broker).dir_moves.waiting.insert(key, index);
        }
        self.attach(index);
    }

    /// Gives each idle thread its next partition.
    pub(super) fn start_dir_moves(&mut self, broker: BrokerIndex) {
        let mut from = 0;
        while let Some((key, &index)) = self.broker(broker).dir_moves.waiting.range((from, String::new(), 0)..).next() {
            let (key, thread) = (key.clone(), key.0);
            from = thread + 1;
            let moves = &mut self.broker_mut(broker).dir_moves;
            if let std::collections::btree_map::Entry::Vacant(idle) = moves.running.entry(thread) {
                idle.insert(index);
                moves.waiting.remove(&key);
                self.refresh(index);
            }
        }
    }

    /// Drops a detached partition's future copy on `broker`, if it has one.
    pub(super) fn abandon_dir_move(&mut self, index: PartitionIndex, broker: BrokerIndex) {
        if self.partitions[index as usize].replicas.iter().any(|replica| replica.broker == broker && replica.future) {
            self.delete_log(index, broker, true);
            let moves = &mut self.broker_mut(broker).dir_moves;
            moves.waiting.retain(|_, waiting| *waiting != index);
            moves.running.retain(|_, running| *running != index);
            // The thread is given its next partition once this one is attached again.
            self.caught_up.push_back((index, broker));
        }
    }

    /// A future copy reads the broker's own replica. It waits while that is behind its leader.
    pub(super) fn feed_future(&mut self, index: PartitionIndex, future: &Replica, end: f64) -> Feed {
        let (host, source) = (self.broker(future.broker), self.partitions[index as usize].replica(future.broker));
        let readable =
            source.is_some_and(|source| source.position >= end && host.fetches(source.dir)) && host.fetches(future.dir);
        let Some(thread) = host.dir_moves.thread_running(index).filter(|_| readable) else { return Feed::Idle };
        if future.position >= end {
            self.caught_up.push_back((index, future.broker));
            return Feed::Leading;
        }
        let fetcher = self.traffic.fetcher(future.broker, future.broker, thread);
        self.join_lane(index, fetcher, Gates::default(), CopyKind::LogDir, end - future.position)
    }

    pub(super) fn swap_in_future_if_complete(&mut self, index: PartitionIndex, broker: BrokerIndex) {
        let is_complete =
            |replica: &Replica| replica.broker == broker && replica.future && replica.feed == Feed::Leading;
        if self.partitions[index as usize].replicas.iter().any(is_complete) {
            self.detach(index);
            self.delete_log(index, broker, false);
            self.partitions[index as usize]
                .replicas
                .iter_mut()
                .filter(|replica| replica.broker == broker)
                .for_each(|replica| replica.future = false);
            self.broker_mut(broker).dir_moves.running.retain(|_, running| *running != index);
            self.attach(index);
            self.record.last_change = self.now;
        }
        self.start_dir_moves(broker);
        self.note_move_ended(index);
    }

    /// The first I/O error takes a whole directory offline until the broker restarts. The broker
    /// halts if that was its last, or held the KRaft metadata (`LogManager.handleLogDirFailure`).
    pub(super) fn fail_log_dir(&mut self, broker: BrokerIndex, dir: DirIndex, full: bool) {
        let host = self.broker_mut(broker);
        host.disk.dirs[usize::from(dir)].broken |= !full;
        let halted = !host.disk.take_offline(dir) || host.settings.metadata_dir == Some(dir);
        let replicas = host.disk.dirs[usize::from(dir)].logs as usize;
        self.record.note(self.now, Incident::DirFailed { broker, dir, full, halted, replicas });
        // Its replicas go offline, even where no leader or ISR shows it.
        self.record.last_change = self.now;
        if halted {
            self.broker_mut(broker).disk.unreported = Some(dir);
            return self.crash(broker);
        }
        self.report_lost_replicas(broker);
        for index in self.partitions_on(broker) {
            if self.partitions[index as usize].replicas.iter().any(|replica| replica.broker == broker && replica.future)
            {
                self.refresh(index);
            }
        }
        self.measure_disk(broker);
    }

    /// Before a start: broken directories, or with `wipe` all, are replaced by empty ones. Their
    /// replicas are created again, and copied in full.
    pub(super) fn replace_disks(&mut self, broker: BrokerIndex, wipe: bool) {
        let replaced: Vec<bool> = self.broker(broker).disk.dirs.iter().map(|dir| wipe || dir.broken).collect();
        let is_replaced = |dir: DirIndex| replaced[usize::from(dir)];
        if !replaced.contains(&true) {
            return self.broker_mut(broker).disk.remount(is_replaced);
        }
        self.measure_disk(broker);
        self.broker_mut(broker).disk.remount(is_replaced);
        for index in self.partitions_on(broker) {
            self.detach(index);
            let (run, disk) = (&mut self.partitions[index as usize], &mut self.brokers[usize::from(broker)].disk);
            for replica in
                run.replicas.iter_mut().filter(|replica| replica.broker == broker && is_replaced(replica.dir))
            {
                (replica.position, replica.dir) = (0.0, disk.place_log(replica.future.then_some(replica.dir)));
            }
            self.attach(index);
        }
        self.measure_disk(broker);
    }
}
