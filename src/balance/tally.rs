//! How many of each topic's replicas, or leaders, each broker has.

use crate::cluster::BrokerIndex;

/// For each topic, its brokers in order with their counts. A table of all topics by all brokers
/// would be mostly zeros, and too large for the largest clusters.
#[derive(Clone)]
pub(super) struct Tally(Vec<Vec<(BrokerIndex, u32)>>);

impl Tally {
    pub fn new(topics: usize) -> Self {
        Self(vec![Vec::new(); topics])
    }

    pub fn get(&self, topic: u32, broker: BrokerIndex) -> u32 {
        let counts = &self.0[topic as usize];
        counts.binary_search_by_key(&broker, |count| count.0).map_or(0, |at| counts[at].1)
    }

    /// Each topic of which some of `members` have too many, with the total that they are over by.
    pub fn crowding(
        &self,
        members: &[BrokerIndex],
        room: impl Fn(u32, BrokerIndex) -> i64,
    ) -> impl Iterator<Item = (u32, i64)> {
        let over = move |(topic, counts): (u32, &Vec<(BrokerIndex, u32)>)| {
            let several = counts.iter().filter(|(broker, count)| *count > 1 && members.binary_search(broker).is_ok());
            (topic, several.map(|&(broker, _)| -room(topic, broker).min(0)).sum())
        };
        (0..).zip(&self.0).map(over).filter(|&(_, over)| over > 0)
    }

    pub fn change(&mut self, topic: u32, broker: BrokerIndex, by: i32) {
        let counts = &mut self.0[topic as usize];
        let at = counts.binary_search_by_key(&broker, |count| count.0).unwrap_or_else(|at| {
            counts.insert(at, (broker, 0));
            at
        });
        counts[at].1 = counts[at].1.saturating_add_signed(by);
    }
}
