//! Local search that knows nothing of replicas or leaders: brokers trade loads until they are even.
//!
//! The most uneven broker looks at a few offers and takes the one that gains most for its cost.
//! If none will do it looks at more, and at swaps. Every step lowers the total penalty, and none
//! makes the counts less even. The work is bounded by counts, never by a clock.

use super::meter::{Load, Meter, negated};
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::random::Random;

/// One replica or leadership that could pass between two brokers.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub partition: PartitionIndex,
    pub topic: u32,
    pub from: BrokerIndex,
    pub to: BrokerIndex,
    /// Where the [`Market`] keeps it: the row, and the place in that row.
    pub position: (usize, usize),
    pub load: Load,
    /// What taking it adds to the plan, as a fraction of a mean broker's load. Negative for a refund.
    pub cost: f64,
    /// What taking it weighs when offers are ranked, on the same scale. Above zero.
    pub effort: f64,
    /// Whether it would put the receiver over its limit for the topic.
    pub crowds: bool,
}

/// How hard to look.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Breadth {
    Glance,
    Look,
    Comb,
}

/// The things that brokers can trade.
pub(super) trait Market {
    fn meter(&self) -> &Meter;

    /// Appends legal offers from and to `broker`.
    fn offers(&self, broker: BrokerIndex, breadth: Breadth, random: &mut Random, offers: &mut Vec<Offer>);

    /// The part of a trade's `cost` that removes no surplus, where `to` gains `load` and `from` loses it.
    fn waste(&self, from: BrokerIndex, to: BrokerIndex, load: Load, cost: f64) -> f64;

    fn affords(&self, trade: &[Offer]) -> bool;

    fn take(&mut self, trade: &[Offer]);
}

/// A trade must gain this much for each unit of cost, or it would copy a lot to even a little.
const LEAST_RETURN: f64 = 0.02;

/// A smaller gain may be rounding.
const LEAST_GAIN: f64 = 1e-7;

/// How many units of effort one unit of waste counts for.
const WASTE_WEIGHT: f64 = 10.0;

/// The most offers each way between two brokers that are paired into swaps.
const SWAP_SIDE: usize = 16;

/// A narrow search takes only trades that waste little, since a wider one follows.
const CHOOSY: f64 = 0.3;

/// What the search remembers of one broker.
#[derive(Clone, Copy, Default)]
struct Trader {
    /// Its unevenness, or zero while it has nothing to try.
    pending: f64,
    /// How often it has needed the widest search, and how often even that found nothing.
    combs: u32,
    failures: u32,
}

impl Trader {
    /// A broker that keeps needing the widest search has no cheap trades left to wait for.
    fn most_waste(self, breadth: Breadth) -> f64 {
        if breadth == Breadth::Comb || self.combs >= 2 { f64::INFINITY } else { CHOOSY }
    }

    /// One that cannot be evened gets a few more tries as others trade with it, then rests.
    fn has_given_up(self) -> bool {
        self.failures >= 2 || self.combs >= 24
    }
}

/// Trades until every broker is even or has given up. `items` is the number of things that can be traded.
pub(super) fn even_out(market: &mut impl Market, members: &[BrokerIndex], items: usize, random: &mut Random) {
    let trader = |&broker| Trader { pending: market.meter().unevenness(broker), ..Trader::default() };
    let mut traders: Vec<Trader> = members.iter().map(trader).collect();
    let mut offers = Vec::new();
    for _ in 0..4 * items + 8 * members.len() {
        let waiting = (0..).zip(&traders).filter(|(_, trader)| trader.pending > 0.0);
        let Some((worst, _)) = waiting.max_by_key(|(_, trader)| trader.pending.to_bits()) else {
            return;
        };
        let trader = &mut traders[worst];
        let found = [Breadth::Glance, Breadth::Look, Breadth::Comb].into_iter().find_map(|breadth| {
            trader.combs += u32::from(breadth == Breadth::Comb);
            offers.clear();
            market.offers(members[worst], breadth, random, &mut offers);
            best_trade(market, members[worst], trader.most_waste(breadth), &offers)
        });
        let Some((first, second)) = found else {
            (trader.pending, trader.failures) = (0.0, trader.failures + 1);
            continue;
        };
        match second {
            Some(second) => market.take(&[first, second]),
            None => market.take(&[first]),
        }
        for broker in [first.from, first.to] {
            let trader = &mut traders[members.binary_search(&broker).expect("only members trade")];
            trader.pending = if trader.has_given_up() { 0.0 } else { market.meter().unevenness(broker) };
        }
    }
}

/// The best single offer, or swap of two, between `broker` and another.
fn best_trade(
    market: &impl Market,
    broker: BrokerIndex,
    most_waste: f64,
    offers: &[Offer],
) -> Option<(Offer, Option<Offer>)> {
    let partner = |offer: &Offer| if offer.from == broker { offer.to } else { offer.from };
    let offers = sorted(offers, |offer| 2 * usize::from(partner(offer)) + usize::from(offer.to == broker));
    let (mut best, mut best_merit) = (None, 0.0);
    for offers in offers.chunk_by(|a, b| partner(a) == partner(b)) {
        let pair = Pair::new(market, broker, partner(&offers[0]), most_waste);
        let mut consider = |trade: &[Offer]| {
            if let Some(merit) =
                pair.merit(trade, best_merit).filter(|&merit| merit > best_merit && market.affords(trade))
            {
                (best, best_merit) = (Some((trade[0], trade.get(1).copied())), merit);
            }
        };
        offers.iter().filter(|offer| !offer.crowds).for_each(|&offer| consider(&[offer]));
        let (outgoing, incoming) = offers.split_at(offers.partition_point(|offer| offer.from == broker));
        for &out in outgoing.iter().take(SWAP_SIDE) {
            for &back in incoming.iter().take(SWAP_SIDE) {
                if out.topic == back.topic || !(out.crowds || back.crowds) {
                    consider(&[out, back]);
                }
            }
        }
    }
    best
}

/// A stable sort by counting, since the keys are small.
fn sorted(offers: &[Offer], key: impl Fn(&Offer) -> usize) -> Vec<Offer> {
    let mut places = vec![0; offers.iter().map(&key).max().map_or(0, |last| last + 1)];
    offers.iter().for_each(|offer| places[key(offer)] += 1);
    places.iter_mut().fold(0, |earlier, place| earlier + std::mem::replace(place, earlier));
    let mut sorted = offers.to_vec();
    for offer in offers {
        let place = &mut places[key(offer)];
        (sorted[*place], *place) = (*offer, *place + 1);
    }
    sorted
}

/// Two brokers about to trade.
struct Pair<'a, M> {
    market: &'a M,
    brokers: [BrokerIndex; 2],
    penalty: f64,
    count_penalty: f64,
    /// The waste allowed for each unit of gain.
    most_waste: f64,
}

impl<'a, M: Market> Pair<'a, M> {
    fn new(market: &'a M, broker: BrokerIndex, partner: BrokerIndex, most_waste: f64) -> Self {
        let (meter, brokers) = (market.meter(), [broker, partner]);
        Self {
            market,
            brokers,
            penalty: brokers.iter().map(|&broker| meter.penalty(broker, [0.0; 3])).sum(),
            count_penalty: brokers.iter().map(|&broker| meter.count_penalty(broker, 0.0)).sum(),
            most_waste,
        }
    }

    /// The trade's gain for its effort, if it is worth taking and may be above `to_beat`.
    fn merit(&self, trade: &[Offer], to_beat: f64) -> Option<f64> {
        let (meter, [broker, partner]) = (self.market.meter(), self.brokers);
        let (mut given, mut cost, mut effort) = ([0.0; 3], 0.0, 0.0);
        for offer in trade {
            let load = if offer.from == broker { offer.load } else { negated(offer.load) };
            given = std::array::from_fn(|at| given[at] + load[at]);
            (cost, effort) = (cost + offer.cost, effort + offer.effort);
        }
        // Most trades fail on the first broker alone.
        let (least, mut gain) = (LEAST_GAIN.max(LEAST_RETURN * cost).max(to_beat * effort), self.penalty);
        for (side, change) in [(broker, negated(given)), (partner, given)] {
            gain -= meter.penalty(side, change);
            if gain < least {
                return None;
            }
        }
        let count_penalty = meter.count_penalty(broker, -given[0]) + meter.count_penalty(partner, given[0]);
        let waste = self.market.waste(broker, partner, given, cost).max(0.0);
        (count_penalty <= self.count_penalty + LEAST_GAIN && waste <= self.most_waste * gain)
            .then(|| gain / (effort + WASTE_WEIGHT * waste))
    }
}

/// Up to `most` positions below `count`: all of them, or a sample.
pub(super) fn sample(count: usize, most: usize, random: &mut Random) -> impl Iterator<Item = usize> {
    (0..count.min(most)).map(move |at| if count <= most { at } else { random.below(count) })
}
