//! How uneven the loss of each broker would leave the others, kept up to date as replica lists are reordered.
//!
//! When a leader is lost, the next replica in the list leads: its *heir*. A *cell* is one survivor
//! after one loss, and has a skew in two *figures*: leaders, and network out. The search lowers the
//! sum of `exp(SHARPNESS * skew)` over the cells, in which the worst count for nearly all. That
//! factors into the survivor's own load and what the loss adds, so a change to either is priced
//! without a look at the other losses.

use smallvec::SmallVec;

use crate::cluster::BrokerIndex;

/// Leaders, and network out.
pub(super) type Pair = [f64; 2];

/// A cell that is worse by 0.01 counts e times as much.
pub(super) const SHARPNESS: f64 = 100.0;

/// A skew up to this needs no mending.
pub(super) const TOLERATED: f64 = 1.05;

/// What a rise in each figure costs. Leaders come first, since one hot partition may decide the other.
const PRIORITY: Pair = [3.0, 1.0];

/// A partition's leader and its heir, which are the same if it has no other.
pub(super) type Heads = [BrokerIndex; 2];

/// What one partition puts on the network.
#[derive(Clone, Copy)]
pub(super) struct Traffic {
    /// To one reader.
    pub rate: f64,
    /// Its followers and consumer groups.
    pub readers: f64,
}

/// What some reordering changes: by survivor, its own load or else what one loss adds to it.
#[derive(Default)]
pub(super) struct Effect(SmallVec<[(BrokerIndex, Option<BrokerIndex>, Pair); 24]>);

#[derive(Clone, Copy, Default)]
struct Term {
    skew: f64,
    weight: f64,
}

/// One figure of one survivor.
#[derive(Clone, Copy, Default)]
struct Column {
    /// The inverse of its share, or zero if it is not judged.
    scale: f64,
    own: Term,
    /// Over the losses: the sum of the weights, and the highest skew with its loss.
    weight: f64,
    worst: (f64, BrokerIndex),
}

pub(super) struct Losses {
    /// For each loss, the mean load before it over the mean after. Zero for a broker that holds nothing.
    dilution: Vec<Pair>,
    mean_dilution: Pair,
    columns: Vec<[Column; 2]>,
    /// By survivor and then by loss.
    cells: Vec<[Term; 2]>,
    sums: Pair,
}

impl Term {
    fn new(skew: f64) -> Self {
        // The product of two stays finite.
        Self { skew, weight: libm::exp((SHARPNESS * skew).clamp(-300.0, 300.0)) }
    }
}

/// Tells `add` what a partition puts on each broker, in the form of an [`Effect`].
fn each_load(
    replicas: &[BrokerIndex],
    [leader, heir]: Heads,
    Traffic { rate, readers }: Traffic,
    mut add: impl FnMut(BrokerIndex, Option<BrokerIndex>, Pair),
) {
    add(leader, None, [1.0, rate * readers]);
    if heir != leader {
        add(heir, Some(leader), [1.0, rate * (readers - 1.0)]);
    }
    replicas.iter().filter(|&&broker| broker != leader).for_each(|&follower| add(leader, Some(follower), [0.0, -rate]));
}

impl Effect {
    pub fn reorder(&mut self, replicas: &[BrokerIndex], traffic: Traffic, from: Heads, to: Heads) {
        // Followers take the same from a leader that stays.
        let replicas = if from[0] == to[0] { &[] } else { replicas };
        for (heads, sign) in [(from, -1.0), (to, 1.0)] {
            each_load(replicas, heads, traffic, |survivor, loss, load| {
                match self.0.iter_mut().find(|known| (known.0, known.1) == (survivor, loss)) {
                    Some((.., sum)) => *sum = [0, 1].map(|at| sum[at] + sign * load[at]),
                    None => self.0.push((survivor, loss, load.map(|amount| sign * amount))),
                }
            });
        }
    }

    /// Each survivor once.
    fn survivors(&self) -> impl Iterator<Item = BrokerIndex> {
        let is_first = |&at: &usize| self.0[..at].iter().all(|earlier| earlier.0 != self.0[at].0);
        (0..self.0.len()).filter(is_first).map(|at| self.0[at].0)
    }
}

impl Losses {
    /// `networks` is zero for a broker that takes no share. Each partition comes with its running replicas.
    pub fn new<'a>(networks: &[f64], partitions: impl Iterator<Item = (&'a [BrokerIndex], Heads, Traffic)>) -> Self {
        let count = networks.len();
        let (mut own, mut added, mut holds) =
            (vec![[0.0; 2]; count], vec![[0.0; 2]; count * count], vec![false; count]);
        for (replicas, heads, traffic) in partitions {
            replicas.iter().for_each(|&broker| holds[usize::from(broker)] = true);
            each_load(replicas, heads, traffic, |survivor, loss, load| {
                let survivor = usize::from(survivor);
                let sum = loss.map_or(&mut own[survivor], |loss| &mut added[survivor * count + usize::from(loss)]);
                *sum = [sum[0] + load[0], sum[1] + load[1]];
            });
        }
        let (network, totals) =
            (networks.iter().sum::<f64>(), [0, 1].map(|at| own.iter().map(|load| load[at]).sum::<f64>()));
        let dilution = |loss: usize| {
            [0, 1].map(|at| {
                let after = totals[at] - own[loss][at] + (0..count).map(|to| added[to * count + loss][at]).sum::<f64>();
                let counts = holds[loss] && after > 1e-9 * totals[at];
                if counts { (1.0 - networks[loss] / network) * totals[at] / after } else { 0.0 }
            })
        };
        let dilution: Vec<Pair> = (0..count).map(dilution).collect();
        let mean_dilution = [1.0 - 1.0 / networks.iter().filter(|&&own| own > 0.0).count().max(1) as f64; 2];
        let (columns, cells) = (vec![Default::default(); count], vec![Default::default(); count * count]);
        let mut losses = Self { dilution, mean_dilution, columns, cells, sums: [0.0; 2] };
        for survivor in (0..count).filter(|&survivor| networks[survivor] > 0.0) {
            for at in (0..2).filter(|&at| totals[at] > 0.0) {
                let (scale, column) = (network / networks[survivor] / totals[at], &mut losses.columns[survivor][at]);
                (column.scale, column.own) = (scale, Term::new((own[survivor][at] * scale - 1.0) * mean_dilution[at]));
                for loss in (0..count).filter(|&loss| loss != survivor && losses.dilution[loss][at] > 0.0) {
                    let cell = survivor * count + loss;
                    losses.cells[cell][at] =
                        Term::new(losses.dilution[loss][at] * (1.0 + added[cell][at] * scale) - 1.0);
                }
            }
            losses.sum_column(survivor);
        }
        losses.sum_all();
        losses
    }

    /// The survivor's highest skew in one figure, and the loss that brings it.
    pub fn worst_of(&self, survivor: BrokerIndex, figure: usize) -> (f64, BrokerIndex) {
        let Column { own, worst: (skew, loss), weight, .. } = self.columns[usize::from(survivor)][figure];
        (if weight > 0.0 { 1.0 + own.skew + skew } else { 0.0 }, loss)
    }

    /// By how much the worst cells are over what is tolerated.
    pub fn excess(&self) -> f64 {
        let worst = |figure| (0..self.columns.len()).map(move |at| self.worst_of(at as BrokerIndex, figure).0);
        (0..2).map(|figure| PRIORITY[figure] * (worst(figure).fold(TOLERATED, f64::max) - TOLERATED)).sum()
    }

    /// The gain of taking a cell of this skew out altogether.
    pub fn stake(&self, figure: usize, skew: f64) -> f64 {
        (PRIORITY[figure] * Term::new(skew - 1.0).weight / self.sums[figure]).min(PRIORITY[figure])
    }

    /// What a partition adds to the sums, at their present slope. They are convex, so no reordering
    /// gains more than the fall in this, which takes no `exp` to work out.
    pub fn burden(&self, replicas: &[BrokerIndex], heads: Heads, traffic: Traffic) -> f64 {
        let mut slopes = [0.0; 2];
        each_load(replicas, heads, traffic, |survivor, loss, load| {
            let survivor = usize::from(survivor);
            for (figure, column) in self.columns[survivor].iter().enumerate() {
                let (weight, dilution) = match loss.map(usize::from) {
                    Some(loss) => {
                        (self.cells[survivor * self.columns.len() + loss][figure].weight, self.dilution[loss])
                    }
                    None => (column.weight, self.mean_dilution),
                };
                slopes[figure] += column.own.weight * weight * load[figure] * column.scale * dilution[figure];
            }
        });
        (0..2).map(|figure| SHARPNESS * PRIORITY[figure] * slopes[figure] / self.sums[figure]).sum()
    }

    /// By what parts of themselves the sums would fall.
    pub fn gain(&self, effect: &Effect) -> f64 {
        let mut gain = 0.0;
        for survivor in effect.survivors() {
            for (figure, column) in self.columns[usize::from(survivor)].iter().enumerate() {
                let (mut own, mut losses) = (column.own.weight, column.weight);
                for &(_, loss, load) in effect.0.iter().filter(|one| one.0 == survivor) {
                    match self.changed(survivor, loss, figure, load[figure]) {
                        Some((old, new)) if loss.is_some() => losses += new.weight - old.weight,
                        Some((_, new)) => own = new.weight,
                        None => {}
                    }
                }
                gain +=
                    PRIORITY[figure] * (column.own.weight * column.weight - own * losses.max(0.0)) / self.sums[figure];
            }
        }
        gain
    }

    pub fn apply(&mut self, effect: &Effect) {
        let count = self.columns.len();
        for &(survivor, loss, load) in &effect.0 {
            for (figure, load) in load.into_iter().enumerate() {
                let Some((_, new)) = self.changed(survivor, loss, figure, load) else { continue };
                match loss {
                    Some(loss) => self.cells[usize::from(survivor) * count + usize::from(loss)][figure] = new,
                    None => self.columns[usize::from(survivor)][figure].own = new,
                }
            }
        }
        effect.survivors().for_each(|survivor| self.sum_column(survivor.into()));
        self.sum_all();
    }

    /// A term before and after `load` is added to it, unless that changes nothing.
    fn changed(
        &self,
        survivor: BrokerIndex,
        loss: Option<BrokerIndex>,
        figure: usize,
        load: f64,
    ) -> Option<(Term, Term)> {
        let column = &self.columns[usize::from(survivor)][figure];
        let (old, dilution) = match loss.map(usize::from) {
            Some(loss) => (self.cells[usize::from(survivor) * self.columns.len() + loss][figure], self.dilution[loss]),
            None => (column.own, self.mean_dilution),
        };
        (load != 0.0 && old.weight > 0.0).then(|| (old, Term::new(old.skew + load * column.scale * dilution[figure])))
    }

    fn sum_column(&mut self, survivor: usize) {
        let cells = &self.cells[survivor * self.columns.len()..][..self.columns.len()];
        for (figure, column) in self.columns[survivor].iter_mut().enumerate() {
            (column.weight, column.worst) = (0.0, (f64::MIN, 0));
            for (loss, Term { skew, weight }) in (0..).zip(cells.iter().map(|cell| cell[figure])) {
                column.weight += weight;
                if weight > 0.0 && skew > column.worst.0 {
                    column.worst = (skew, loss);
                }
            }
        }
    }

    /// Each sum has a floor, so that a figure which is tolerable may rise for the sake of the other.
    fn sum_all(&mut self) {
        let sum = |figure: usize| {
            self.columns.iter().map(|column| column[figure].own.weight * column[figure].weight).sum::<f64>()
        };
        self.sums = [0, 1].map(|figure| sum(figure) + Term::new(TOLERATED - 1.0).weight);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, Random};

    #[test]
    fn no_reordering_gains_more_than_its_burden_falls() {
        let mut random = Random::new(1, Purpose::Placement, 0);
        let mut line = |_| {
            let mut brokers = Vec::from_iter(0..8);
            random.shuffle(&mut brokers);
            (brokers[..3].to_vec(), Traffic { rate: random.below(10).pow(3) as f64, readers: 4.0 })
        };
        let lines = Vec::from_iter((0..400).map(&mut line));
        let losses =
            Losses::new(&[1.0; 8], lines.iter().map(|(list, traffic)| (&list[..], [list[0], list[1]], *traffic)));
        let mut closest: f64 = 0.0;
        for (list, traffic) in &lines {
            for to in [[0, 2], [1, 0], [2, 1]].map(|heads| heads.map(|at| list[at])) {
                let (from, mut effect) = ([list[0], list[1]], Effect::default());
                effect.reorder(list, *traffic, from, to);
                let most = losses.burden(list, from, *traffic) - losses.burden(list, to, *traffic);
                assert!(losses.gain(&effect) <= most + 1e-9, "{list:?} to {to:?}");
                closest = closest.max(if most > 1e-3 { losses.gain(&effect) / most } else { 0.0 });
            }
        }
        assert!(closest > 0.3, "a bound that is always far off would rule nothing out");
    }
}
