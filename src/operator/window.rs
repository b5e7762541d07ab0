//! A sliding window: each broker has so many places, and a move needs one on each of its brokers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::cluster::{BrokerIndex, Brokers};

/// Moves are named by their priority, the lowest first.
#[derive(Clone)]
pub(super) struct Window {
    /// By broker: its free places, and the moves that wait for one. A move waits at one broker at a time.
    free: Vec<usize>,
    waiting: Vec<BinaryHeap<Reverse<Waiting>>>,
    /// The brokers that have a place again, by their first waiting moves.
    open: BinaryHeap<Reverse<(u32, BrokerIndex)>>,
}

/// A move, and three of its brokers, with the one that it waits at among them. Most moves have no more.
type Waiting = (u32, [BrokerIndex; 3]);

impl Window {
    pub fn new(places: usize, brokers: usize) -> Self {
        Self { free: vec![places; brokers], waiting: vec![BinaryHeap::new(); brokers], open: BinaryHeap::new() }
    }

    fn first_full(&self, brokers: &[BrokerIndex]) -> Option<BrokerIndex> {
        brokers.iter().copied().find(|&broker| self.free[usize::from(broker)] == 0)
    }

    /// Gives a move its places and says so, or else has it wait.
    pub fn take_or_wait(&mut self, brokers: &Brokers, position: usize) -> bool {
        let Some(full) = self.first_full(brokers) else {
            brokers.iter().for_each(|&broker| self.free[usize::from(broker)] -= 1);
            return true;
        };
        let mut others = brokers.iter().copied().filter(|&broker| broker != full);
        let known = [Some(full), others.next(), others.next()].map(|broker| broker.unwrap_or(full));
        self.waiting[usize::from(full)].push(Reverse((position as u32, known)));
        false
    }

    pub fn free(&mut self, broker: BrokerIndex) {
        self.free[usize::from(broker)] += 1;
        (self.free[usize::from(broker)] == 1).then(|| self.reopen(broker));
    }

    fn reopen(&mut self, broker: BrokerIndex) {
        self.open.extend(self.waiting[usize::from(broker)].peek().map(|&Reverse((first, _))| Reverse((first, broker))));
    }

    /// Ends the wait of the first move that seems to have all its places now, if it comes before `other`.
    pub fn pop_before(&mut self, other: usize) -> Option<usize> {
        while let Some(&Reverse((_, broker))) = self.open.peek().filter(|open| (open.0.0 as usize) < other) {
            self.open.pop();
            if self.free[usize::from(broker)] > 0 {
                let Reverse((first, known)) =
                    self.waiting[usize::from(broker)].pop().expect("an open broker has a move");
                self.reopen(broker);
                match self.first_full(&known) {
                    Some(full) => self.waiting[usize::from(full)].push(Reverse((first, known))),
                    None => return Some(first as usize),
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_freed_place_goes_to_the_first_move_that_has_all_its_places() {
        let (mut window, moves) =
            (Window::new(1, 4), [[0, 1], [2, 3], [0, 2], [0, 1], [1, 0]].map(|it| Brokers::from_slice(&it)));
        assert_eq!([0, 1, 2, 3, 4].map(|at| window.take_or_wait(&moves[at], at)), [true, true, false, false, false]);
        (0..2).for_each(|broker| window.free(broker));
        assert_eq!([3, 9].map(|other| window.pop_before(other)), [None, Some(3)]);
        assert!(window.take_or_wait(&moves[3], 3));
        assert_eq!(window.pop_before(9), None);
        (0..4).for_each(|broker| window.free(broker));
        assert_eq!(window.pop_before(9), Some(2));
    }
}
