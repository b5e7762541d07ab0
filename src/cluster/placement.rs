//! Where Kafka puts the replicas of new partitions. Neither algorithm looks at load or disk use.

use std::collections::BTreeMap;

use super::release::Controller;
use super::{BrokerIndex, Brokers, Cluster, Presence};
use crate::input::Problem;
use crate::random::Random;
use crate::units::counted;

/// A broker that may be given replicas.
#[derive(Clone, Copy)]
pub(crate) struct Candidate<'a> {
    pub broker: BrokerIndex,
    pub rack: Option<&'a str>,
    /// Only the striped placer uses a fenced broker, and only as a last resort within its rack.
    pub fenced: bool,
}

impl Cluster {
    /// Places the partitions `numbers` of one topic as this cluster's controller would.
    /// `first_replica` is that of partition 0, if the topic already exists.
    pub(crate) fn place(
        &self,
        numbers: std::ops::Range<u32>,
        factor: usize,
        first_replica: Option<BrokerIndex>,
        random: &mut Random,
    ) -> Result<Vec<Brokers>, Problem> {
        let kraft = self.rules.controller == Controller::Kraft;
        let candidates: Vec<Candidate> = (self.broker_indexes().zip(&self.brokers))
            .filter(|(_, broker)| broker.presence == Presence::Up || (kraft && broker.presence == Presence::Down))
            .filter(|(_, broker)| !self.is_cordoned(broker))
            .map(|(index, broker)| Candidate {
                broker: index,
                rack: broker.rack.as_deref(),
                fenced: broker.presence != Presence::Up,
            })
            .collect();
        let count = if candidates.iter().all(|candidate| candidate.fenced) { 0 } else { candidates.len() };
        if !(1..=count).contains(&factor) {
            let cause =
                format!("a replication factor of {factor} cannot be met with {}", counted(count, "available broker"));
            return Err(Problem::new(cause, "give a factor from 1 to the number of brokers that are not cordoned"));
        }
        if kraft {
            return Ok(striped(&candidates, numbers.len(), factor, random));
        }
        let (start, shift) = match first_replica {
            Some(first) => {
                let at = candidates.iter().position(|candidate| candidate.broker >= first).unwrap_or(0);
                (at, at)
            }
            None => (random.below(count), random.below(count)),
        };
        Ok(classic(&candidates, numbers, factor, start, shift))
    }
}

fn by_rack<'a>(candidates: &[Candidate<'a>]) -> Vec<Vec<Candidate<'a>>> {
    let mut racks: BTreeMap<Option<&str>, Vec<Candidate>> = BTreeMap::new();
    for candidate in candidates {
        racks.entry(candidate.rack).or_default().push(*candidate);
    }
    racks.into_values().collect()
}

/// The ZooKeeper controller's placement (`AdminUtils.assignReplicasToBrokers`).
/// `candidates` are in id order, and number at least `factor`.
pub(crate) fn classic(
    candidates: &[Candidate],
    numbers: std::ops::Range<u32>,
    factor: usize,
    start: usize,
    mut shift: usize,
) -> Vec<Brokers> {
    let racks = by_rack(candidates);
    let count = candidates.len();
    let deepest = racks.iter().map(Vec::len).max().unwrap_or(0);
    let ring: Vec<&Candidate> =
        (0..deepest).flat_map(|depth| racks.iter().filter_map(move |rack| rack.get(depth))).collect();
    let place = |number: usize| {
        if number > 0 && number.is_multiple_of(count) {
            shift += 1;
        }
        let first = (number + start) % count;
        let mut chosen = vec![ring[first]];
        let mut racks_used = 1;
        let mut tries = shift * racks.len();
        while chosen.len() < factor {
            let next = ring[(first + 1 + tries % (count - 1)) % count];
            tries += 1;
            let new_rack = chosen.iter().all(|taken| taken.rack != next.rack);
            if new_rack || (racks_used == racks.len() && chosen.iter().all(|taken| taken.broker != next.broker)) {
                racks_used += usize::from(new_rack);
                chosen.push(next);
            }
        }
        chosen.iter().map(|candidate| candidate.broker).collect()
    };
    numbers.map(|number| number as usize).map(place).collect()
}

/// The KRaft controller's placement (`StripedReplicaPlacer`).
/// `candidates` are in id order, number at least `factor`, and include an unfenced one.
pub(crate) fn striped(candidates: &[Candidate], partitions: usize, factor: usize, random: &mut Random) -> Vec<Brokers> {
    let mut stripes = Stripes::new(candidates, |count| random.below(count));
    let unfenced = candidates.iter().filter(|candidate| !candidate.fenced).count();
    let place = |_| {
        if stripes.round == unfenced && unfenced > 1 {
            stripes.shuffle(random);
        }
        stripes.place(factor)
    };
    (0..partitions).map(place).collect()
}

/// The brokers of one rack that are all fenced or all unfenced, dealt out in rotation.
struct Deck {
    brokers: Vec<BrokerIndex>,
    offset: usize,
    round: usize,
    drawn: usize,
}

impl Deck {
    fn draw(&mut self, round: usize) -> Option<BrokerIndex> {
        if self.round != round {
            (self.round, self.drawn, self.offset) = (round, 0, self.offset + 1);
        }
        if self.drawn == self.brokers.len() {
            return None;
        }
        self.drawn += 1;
        Some(self.brokers[(self.offset + self.drawn - 1) % self.brokers.len()])
    }
}

struct Stripes {
    /// Each rack's unfenced and fenced brokers.
    racks: Vec<[Deck; 2]>,
    cursor: usize,
    round: usize,
}

impl Stripes {
    fn new(candidates: &[Candidate], mut offset_below: impl FnMut(usize) -> usize) -> Self {
        let mut deck = |rack: &[Candidate], fenced: bool| {
            let brokers: Vec<BrokerIndex> =
                rack.iter().filter(|one| one.fenced == fenced).map(|one| one.broker).collect();
            let offset = if brokers.is_empty() { 0 } else { offset_below(brokers.len()) };
            Deck { brokers, offset, round: 0, drawn: 0 }
        };
        let racks: Vec<[Deck; 2]> =
            by_rack(candidates).iter().map(|rack| [deck(rack, false), deck(rack, true)]).collect();
        Self { cursor: offset_below(racks.len()), racks, round: 0 }
    }

    fn shuffle(&mut self, random: &mut Random) {
        random.shuffle(&mut self.racks);
        for deck in self.racks.iter_mut().flatten() {
            random.shuffle(&mut deck.brokers);
        }
        self.round = 0;
    }

    fn place(&mut self, factor: usize) -> Brokers {
        let (count, round) = (self.racks.len(), self.round);
        let turns = (self.cursor..).map(|turn| turn % count);
        let leader = turns.clone().take(count).find_map(|rack| Some((rack, self.racks[rack][0].draw(round)?)));
        let (leader_rack, leader) = leader.expect("some broker is unfenced");
        let followers = (turns.enumerate())
            .filter(|&(turn, rack)| turn >= count || rack != leader_rack)
            .filter_map(|(_, rack)| self.racks[rack].iter_mut().find_map(|deck| deck.draw(round)));
        let replicas = std::iter::once(leader).chain(followers).take(factor).collect();
        self.round += 1;
        self.cursor += 1;
        replicas
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidates(brokers: &[(BrokerIndex, &'static str)], fenced: BrokerIndex) -> Vec<Candidate<'static>> {
        brokers.iter().map(|&(broker, rack)| Candidate { broker, rack: Some(rack), fenced: broker == fenced }).collect()
    }

    fn text(lists: impl IntoIterator<Item = Brokers>) -> String {
        lists.into_iter().map(|list| format!("{list:?}").replace(' ', "")).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn classic_placement_shifts_followers_each_lap() {
        let brokers = candidates(&[(0, ""), (1, ""), (2, ""), (3, ""), (4, "")], 99);
        assert_eq!(
            text(classic(&brokers, 0..10, 3, 0, 0)),
            "[0,1,2] [1,2,3] [2,3,4] [3,4,0] [4,0,1] [0,2,3] [1,3,4] [2,4,0] [3,0,1] [4,1,2]"
        );
    }

    #[test]
    fn classic_placement_alternates_racks() {
        let brokers = candidates(&[(0, "1"), (1, "3"), (2, "3"), (3, "2"), (4, "2"), (5, "1")], 99);
        assert_eq!(text(classic(&brokers, 0..7, 3, 0, 0)), "[0,3,1] [3,1,5] [1,5,4] [5,4,2] [4,2,0] [2,0,3] [0,4,2]");
    }

    #[test]
    fn classic_placement_puts_rack_spread_before_balance() {
        let brokers = candidates(&[(0, "a"), (1, "b"), (2, "c"), (3, "a"), (4, "a")], 99);
        assert_eq!(text(classic(&brokers, 0..5, 3, 0, 0)), "[0,1,2] [1,2,3] [2,3,1] [3,1,2] [4,1,2]");
    }

    fn striped_from(brokers: &[Candidate], offsets: &[usize], partitions: usize) -> String {
        let mut offsets = offsets.iter();
        let mut stripes = Stripes::new(brokers, |_| *offsets.next().unwrap());
        text((0..partitions).map(|_| stripes.place(4)))
    }

    #[test]
    fn striped_placement_avoids_a_fenced_broker() {
        let brokers = candidates(&[(0, ""), (1, ""), (2, ""), (3, ""), (4, "")], 1);
        assert_eq!(striped_from(&brokers, &[2, 0, 0], 4), "[3,4,0,2] [4,0,2,3] [0,2,3,4] [2,3,4,0]");
    }

    #[test]
    fn striped_placement_takes_a_fenced_broker_for_rack_spread() {
        let brokers = candidates(&[(10, "1"), (11, "1"), (20, "2"), (21, "2"), (30, "3"), (31, "3")], 20);
        assert_eq!(striped_from(&brokers, &[1, 0, 0, 1, 0], 3), "[11,21,31,10] [21,30,10,20] [31,11,21,30]");
    }
}
