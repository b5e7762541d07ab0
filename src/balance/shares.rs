//! Each broker's fair share of a load: in proportion to capacity, as far as the constraints allow.
//!
//! With three racks and three replicas each rack holds a third, however few brokers it has.
//! Aiming at the plain mean there would spend moves on a goal that cannot be reached.

use std::collections::BTreeMap;

use super::layout::{Layout, Role, Site, Slot};
use super::meter::Load;

/// Something that takes part of a total.
pub(super) struct Vessel {
    pub weight: f64,
    /// What it holds already.
    pub base: f64,
    /// The least and most that it can take on top.
    pub least: f64,
    pub most: f64,
}

/// Divides `total` so that the vessels end as level, for their weights, as their limits allow.
pub(super) fn pour(total: f64, vessels: &[Vessel]) -> Vec<f64> {
    let taken = |vessel: &Vessel, level: f64| (level * vessel.weight - vessel.base).min(vessel.most).max(vessel.least);
    let mut low = 0.0;
    let mut high = vessels.iter().map(|vessel| (vessel.base + total) / vessel.weight).fold(0.0, f64::max);
    for _ in 0..f64::MANTISSA_DIGITS + 16 {
        let level = f64::midpoint(low, high);
        if vessels.iter().map(|vessel| taken(vessel, level)).sum::<f64>() < total { low = level } else { high = level }
    }
    vessels.iter().map(|vessel| taken(vessel, high)).collect()
}

/// The most that one replica or leader should count for, given each partition's load and the
/// number of brokers that carry it.
///
/// A partition larger than a broker's share fills that broker, and no plan can change this.
/// Counting only that much of it gives all other brokers a share that they can reach.
pub(super) fn caps(layout: &Layout, weights: &[f64], carried: impl Fn(&Slot) -> (Load, usize)) -> Load {
    const PASSES: usize = 8;
    let weights = layout.members.iter().map(|&broker| weights[usize::from(broker)]);
    let largest_part = weights.clone().fold(0.0, f64::max) / weights.sum::<f64>();
    let mut caps = [1.0, f64::MAX, f64::MAX];
    for _ in 0..PASSES {
        let (mut totals, mut largest) = ([0.0; 3], [0.0_f64; 3]);
        for (load, carriers) in layout.slots.iter().map(&carried) {
            for (at, amount) in capped(load, caps).into_iter().enumerate() {
                totals[at] += amount * carriers as f64;
                largest[at] = largest[at].max(amount);
            }
        }
        let lower = [1.0, totals[1] * largest_part, totals[2] * largest_part];
        if (1..3).all(|at| largest[at] <= lower[at]) {
            break;
        }
        caps = lower;
    }
    caps
}

pub(super) fn capped(load: Load, caps: Load) -> Load {
    std::array::from_fn(|at| load[at].min(caps[at]))
}

/// The fair division of one load that replicas carry.
pub(super) struct Shares {
    /// By broker. Zero for all but members.
    pub of_broker: Vec<f64>,
    /// For each replication factor, the fraction of its replicas that falls to each broker.
    pub fractions: BTreeMap<usize, Vec<f64>>,
}

impl Shares {
    pub fn new(layout: &Layout, weights: &[f64], load: impl Fn(&Slot) -> f64) -> Self {
        let weights = &within_cordons(layout, weights, &load);
        let mut fixed = vec![0.0; layout.sites.len()];
        let mut by_factor: BTreeMap<usize, f64> = BTreeMap::new();
        for slot in &layout.slots {
            if slot.free {
                *by_factor.entry(slot.factor).or_default() += load(slot);
            } else {
                slot.replicas.iter().for_each(|&broker| fixed[usize::from(broker)] += load(slot));
            }
        }
        by_factor.retain(|_, amount| *amount > 0.0);
        let racks: Vec<Vec<usize>> = (layout.racks.iter().filter(|rack| !rack.is_empty()))
            .map(|rack| rack.iter().copied().map(usize::from).collect())
            .collect();
        let taken = among_racks(&racks, weights, &fixed, &by_factor);
        let one_copy = by_factor.values().sum();
        let mut of_broker = vec![0.0; fixed.len()];
        let mut fractions: BTreeMap<_, _> = by_factor.keys().map(|&factor| (factor, of_broker.clone())).collect();
        for (at, rack) in racks.iter().enumerate() {
            let total: f64 = taken.iter().map(|class| class[at]).sum();
            let vessel =
                |&broker: &usize| Vessel { weight: weights[broker], base: fixed[broker], least: 0.0, most: one_copy };
            for (&broker, part) in rack.iter().zip(pour(total, &rack.iter().map(vessel).collect::<Vec<_>>())) {
                of_broker[broker] = fixed[broker] + part;
                for ((factor, fraction), class) in fractions.iter_mut().zip(&taken).filter(|_| total > 0.0) {
                    fraction[broker] = class[at] / (by_factor[factor] * *factor as f64) * part / total;
                }
            }
        }
        Self { of_broker, fractions }
    }
}

/// The weights, with that of a cordoned broker lowered until its share is no more than it holds.
fn within_cordons(layout: &Layout, weights: &[f64], load: impl Fn(&Slot) -> f64) -> Vec<f64> {
    if !layout.has_cordons() {
        return weights.to_vec();
    }
    let (mut held, mut total) = (vec![0.0; weights.len()], 0.0);
    for slot in &layout.slots {
        total += load(slot) * slot.factor as f64;
        slot.replicas.iter().for_each(|&broker| held[usize::from(broker)] += load(slot));
    }
    let vessel = |((site, &weight), held): ((&Site, &f64), f64)| {
        let most = if site.role != Role::Member || site.is_cordoned { held } else { total };
        Vessel { weight, base: 0.0, least: 0.0, most }
    };
    let vessels: Vec<Vessel> = layout.sites.iter().zip(weights).zip(held).map(vessel).collect();
    // A weight is never zero.
    pour(total, &vessels).into_iter().map(|share| (share / total).max(1e-9)).collect()
}

/// What each rack takes of each replication factor's load. The first pass divides each factor on
/// its own; later ones let those with a choice of racks make up for those without.
fn among_racks(
    racks: &[Vec<usize>],
    weights: &[f64],
    fixed: &[f64],
    by_factor: &BTreeMap<usize, f64>,
) -> Vec<Vec<f64>> {
    const PASSES: usize = 8;
    let sum = |rack: &[usize], values: &[f64]| rack.iter().map(|&broker| values[broker]).sum::<f64>();
    let mut taken = vec![vec![0.0; racks.len()]; by_factor.len()];
    for pass in 0..PASSES {
        for (class, (&factor, &amount)) in by_factor.iter().enumerate() {
            let holds = |depth: usize| racks.iter().map(|rack| rack.len().min(depth)).sum::<usize>();
            let depth = (1..factor).find(|&depth| holds(depth) >= factor).unwrap_or(factor);
            let vessel = |(at, rack): (usize, &Vec<usize>)| {
                let others = taken.iter().map(|other| other[at]).sum::<f64>() - taken[class][at];
                Vessel {
                    weight: sum(rack, weights),
                    base: if pass == 0 { 0.0 } else { sum(rack, fixed) + others },
                    least: amount * rack.len().min(depth - 1) as f64,
                    most: amount * rack.len().min(depth) as f64,
                }
            };
            taken[class] = pour(amount * factor as f64, &racks.iter().enumerate().map(vessel).collect::<Vec<_>>());
        }
    }
    taken
}
