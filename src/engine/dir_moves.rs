//! Whose turn it is among the moves between log directories. Each of a broker's threads copies one
//! partition to the end, then takes the next by topic and number (`LocalLeaderEndPoint.selectPartitionToFetch`).

use std::collections::{BTreeMap, VecDeque};

use super::books::ReplicaId;
use super::world::Subject;
use crate::cluster::{BrokerIndex, PartitionIndex};

/// A broker, and one of its threads.
type Thread = (BrokerIndex, u16);

#[derive(Clone, Default)]
pub(super) struct DirMoves {
    waiting: BTreeMap<(Thread, String, u32), PartitionIndex>,
    running: BTreeMap<Thread, PartitionIndex>,
    /// The moves that may end, or whose brokers may start another, to look at before the instant ends.
    to_review: VecDeque<ReplicaId>,
}

impl DirMoves {
    fn key(of: Subject, broker: BrokerIndex) -> (Thread, String, u32) {
        let thread = of.thread(of.world.hosts[broker].settings.log_dir_threads);
        ((broker, thread), of.world.cluster.topic_of(of.index).name.clone(), of.spec.number)
    }

    pub fn enqueue(&mut self, of: Subject, broker: BrokerIndex) {
        self.waiting.insert(Self::key(of, broker), of.index);
        self.review((of.index, broker));
    }

    /// Ends a move, whether it waits or runs.
    pub fn remove(&mut self, (index, broker): ReplicaId) {
        match self.thread_running((index, broker)) {
            Some(thread) => _ = self.running.remove(&(broker, thread)),
            None => self.waiting.retain(|&((on, _), ..), &mut waiting| (waiting, on) != (index, broker)),
        }
        self.review((index, broker));
    }

    pub fn review(&mut self, replica: ReplicaId) {
        self.to_review.push_back(replica);
    }

    pub fn next_to_review(&mut self) -> Option<ReplicaId> {
        self.to_review.pop_front()
    }

    /// Gives one of a broker's idle threads its next partition.
    pub fn start_next(&mut self, broker: BrokerIndex) -> Option<PartitionIndex> {
        let first_from = |thread| self.waiting.range(((broker, thread), String::new(), 0)..).next().map(|(key, _)| key);
        let firsts = std::iter::successors(first_from(0), |&&((_, thread), ..)| first_from(thread + 1));
        let key = firsts.take_while(|key| key.0.0 == broker).find(|key| !self.running.contains_key(&key.0))?.clone();
        let index = self.waiting.remove(&key)?;
        self.running.insert(key.0, index);
        Some(index)
    }

    pub fn thread_running(&self, (index, broker): ReplicaId) -> Option<u16> {
        let mut threads = self.running.range((broker, 0)..=(broker, u16::MAX));
        threads.find(|&(_, &running)| running == index).map(|(&(_, thread), _)| thread)
    }

    pub fn all(&self) -> impl Iterator<Item = ReplicaId> {
        let waiting = self.waiting.iter().map(|(&((broker, _), ..), &index)| (index, broker));
        self.running.iter().map(|(&(broker, _), &index)| (index, broker)).chain(waiting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::audit::tests::catches;

    #[test]
    fn each_thread_takes_one_partition_at_a_time_in_order_of_name() {
        let waiting = [((1, 0), "b", 7), ((1, 0), "a", 8), ((1, 1), "c", 9), ((2, 0), "a", 6)];
        let waiting = waiting.into_iter().map(|(thread, name, index)| ((thread, name.to_owned(), 0), index)).collect();
        let mut moves = DirMoves { waiting, ..DirMoves::default() };
        assert_eq!([(); 3].map(|()| moves.start_next(1)), [Some(8), Some(9), None]);
        moves.remove((8, 1));
        assert_eq!((moves.start_next(1), moves.thread_running((9, 1))), (Some(7), Some(1)));
    }

    #[test]
    fn the_audit_catches_a_lost_move() {
        catches("the moves between directories", |engine| engine.books.dir_moves.running.clear());
    }
}
