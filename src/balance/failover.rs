//! Orders replica lists so that the loss of any one broker leaves the others even.
//!
//! Goals, in order: leaders, and then network out, after the worst loss.
//! Hard constraints: nothing is copied, and no load or topic that leaders are evened for gets less even.
//! Algorithm: the survivor that some loss burdens most gives that broker's partitions other heirs.
//! If that does not help it hands over leaders, singly or in exchange, and so stands by with room to spare.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::layout::{Layout, Role};
use super::leadership::Leadership;
use super::losses::{Effect, Heads, Losses, SHARPNESS, TOLERATED, Traffic};
use super::measure::network_weights;
use super::meter::negated;
use crate::cluster::{BrokerIndex, Brokers, PartitionIndex};
use crate::random::Random;

/// The table of losses grows with the square of this.
pub(super) const MOST_BROKERS: usize = 2000;

/// A skew that is not tolerated is steered to this far below.
const MARGIN: f64 = 0.01;

/// How many partitions are weighed for one change.
const SAMPLES: usize = 32;

/// At most this many of a broker's partitions are looked through.
const MOST_SCANNED: usize = 4096;

/// Network out above this skew comes from a few hot partitions. It takes many small steps to make room for one.
const HOT: f64 = 1.2;

/// How hard one cell is worked on.
struct Effort {
    /// The least that a new heir and a new leader must gain, in mean partitions taken off the worst cell.
    least_gains: [f64; 2],
    /// How many partitions the samples are drawn from, and how many of the samples are the busiest of those.
    scanned: usize,
    busiest: usize,
    /// How many are weighed in exchange for each.
    exchanges: usize,
}

impl Effort {
    /// It scans more than it samples, since neighbours are of one topic, and alike.
    const USUAL: Self = Self { least_gains: [0.05, 0.5], scanned: 4 * SAMPLES, busiest: 0, exchanges: 6 };
    const THOROUGH: Self =
        Self { least_gains: [0.05, 0.1], scanned: MOST_SCANNED, busiest: SAMPLES / 2, exchanges: 24 };
}

/// A partition, and the leader and heir that it is to have.
type Reorder = (PartitionIndex, Heads);

/// A reordering, and the most that it can gain.
type Hope = (Reorder, f64);

/// The replica lists, as a failure meets them.
pub(super) struct Succession {
    lines: Vec<Line>,
    /// For each broker, the partitions that it may lead and whose lists may be reordered.
    held: Vec<Vec<PartitionIndex>>,
    networks: Vec<f64>,
}

struct Line {
    /// The replicas that run, in no order that a plan changes.
    replicas: Brokers,
    traffic: Traffic,
}

struct Search<'a, 'b> {
    succession: &'b Succession,
    heads: &'b mut [Heads],
    leadership: &'b mut Leadership<'a>,
    losses: Losses,
    random: Random,
}

impl Succession {
    /// Also gives each partition's leader and heir now. A list with a replica that ails stays as it is.
    pub fn new(layout: &Layout, open: &[PartitionIndex]) -> (Self, Vec<Heads>) {
        let mut networks = network_weights(layout.cluster);
        for (network, site) in networks.iter_mut().zip(&layout.sites) {
            *network *= f64::from(site.role == Role::Member && !site.is_demoted);
        }
        let (mut lines, mut heads) = (Vec::new(), Vec::new());
        for (partition, slot) in (0..).zip(&layout.slots) {
            let runs = |&broker: &BrokerIndex| {
                layout.site(broker).role == Role::Member && !layout.ailments.is_lost(partition, broker)
            };
            let mut replicas: Brokers = slot.replicas.iter().copied().filter(runs).collect();
            let leader = replicas.first().copied().unwrap_or(0);
            heads.push([leader, replicas.get(1).copied().unwrap_or(leader)]);
            replicas.sort_unstable();
            let readers =
                replicas.len() as f64 - 1.0 + f64::from(layout.cluster.topics[slot.topic as usize].consumer_groups);
            lines.push(Line { replicas, traffic: Traffic { rate: slot.traffic, readers } });
        }
        let mut held = vec![Vec::new(); layout.sites.len()];
        for &partition in open {
            let (all, running) = (layout.slot(partition).replicas.len(), &lines[partition as usize].replicas);
            let may_lead = running.iter().map(|&broker| usize::from(broker)).filter(|&broker| networks[broker] > 0.0);
            if layout.sound(partition, running) == all && may_lead.clone().count() > 1 {
                may_lead.for_each(|broker| held[broker].push(partition));
            }
        }
        (Self { lines, held, networks }, heads)
    }

    /// One round, which changes leaders only if it `may_elect`. Gives the excess skew before and after.
    pub fn round(
        &self,
        heads: &mut [Heads],
        leadership: &mut Leadership,
        may_elect: bool,
        random: Random,
    ) -> (f64, f64) {
        let partitions = self.lines.iter().zip(&*heads).filter(|(line, _)| !line.replicas.is_empty());
        let losses =
            Losses::new(&self.networks, partitions.map(|(line, &heads)| (&line.replicas[..], heads, line.traffic)));
        let before = losses.excess();
        let mut search = Search { succession: self, heads, leadership, losses, random };
        if before > 0.0 {
            search.run(may_elect);
        }
        (before, search.losses.excess())
    }

    /// The replicas that may lead a partition, but for one.
    fn others(&self, partition: PartitionIndex, but: BrokerIndex) -> impl Iterator<Item = BrokerIndex> + Clone {
        let replicas = self.lines[partition as usize].replicas.iter().copied();
        replicas.filter(move |&broker| broker != but && self.networks[usize::from(broker)] > 0.0)
    }
}

/// The best change so far, and the gain that another must beat.
struct Best(f64, Option<(Reorder, Option<Reorder>)>);

impl Search<'_, '_> {
    fn run(&mut self, may_elect: bool) {
        let (brokers, partitions) = (self.succession.held.len(), self.heads.len());
        let unit = SHARPNESS * self.leadership.layout.members.len() as f64 / partitions as f64;
        let mut elections = if may_elect { 100 + partitions / 100 } else { 0 };
        // Below a cell that cannot be helped, nothing lowers the figure.
        let (mut resting, mut floors) = (vec![[false; 2]; brokers], [TOLERATED; 2]);
        for _ in 0..2 * partitions + 2 * brokers {
            let columns = (0..brokers as BrokerIndex).flat_map(|survivor| [(survivor, 0), (survivor, 1)]);
            let waiting = columns.filter(|&(survivor, figure)| !resting[usize::from(survivor)][figure]);
            let cells = waiting.map(|(survivor, figure)| (self.losses.worst_of(survivor, figure), survivor, figure));
            let pressing = cells.filter(|&((skew, _), _, figure)| skew > floors[figure] - MARGIN);
            let Some(((skew, loss), survivor, figure)) = pressing.max_by(|a, b| a.0.0.total_cmp(&b.0.0)) else {
                return;
            };
            let effort = if figure == 1 && skew > HOT { &Effort::THOROUGH } else { &Effort::USUAL };
            let least = effort.least_gains.map(|gain| (gain * unit).min(0.25) * self.losses.stake(figure, skew));
            let mut best = Best(least[0], None);
            let bequeathed = self.sample(loss, effort, |heads| heads == [loss, survivor]);
            self.weigh_heirs(&bequeathed, &mut best);
            if best.1.is_none() && elections > 0 {
                (best.0, elections) = (least[1], elections - 1);
                let own = self.sample(survivor, effort, |heads| heads[0] == survivor);
                self.weigh_handovers(loss, &bequeathed, effort, &mut best);
                self.weigh_handovers(survivor, &own, effort, &mut best);
            }
            match best.1 {
                Some((first, second)) => [first].into_iter().chain(second).for_each(|reorder| self.take(reorder)),
                None => (resting[usize::from(survivor)][figure], floors[figure]) = (true, floors[figure].max(skew)),
            }
        }
    }

    /// The broker's partitions, from a random one on.
    fn held(&mut self, broker: BrokerIndex) -> impl Iterator<Item = (PartitionIndex, Heads)> {
        let held = &self.succession.held[usize::from(broker)];
        let (before, after) = held.split_at(self.random.below(held.len() + 1));
        after.iter().chain(before).map(|&partition| (partition, self.heads[partition as usize]))
    }

    fn sample(&mut self, broker: BrokerIndex, effort: &Effort, wanted: impl Fn(Heads) -> bool) -> Vec<PartitionIndex> {
        let mut found =
            Vec::from_iter(self.held(broker).filter(|one| wanted(one.1)).map(|one| one.0).take(effort.scanned));
        let busiest = if found.len() > SAMPLES { effort.busiest } else { 0 };
        if busiest > 0 {
            found.sort_by_cached_key(|&partition| {
                let Traffic { rate, readers } = self.succession.lines[partition as usize].traffic;
                Reverse((rate * readers).to_bits())
            });
        }
        self.random.shuffle(&mut found[busiest..]);
        found.truncate(SAMPLES);
        found
    }

    fn weigh_heirs(&self, partitions: &[PartitionIndex], best: &mut Best) {
        for &partition in partitions {
            let [leader, heir] = self.heads[partition as usize];
            for other in self.succession.others(partition, leader).filter(|&other| other != heir) {
                self.weigh(self.hope((partition, [leader, other])), None, best);
            }
        }
    }

    /// `from` leads the `partitions`.
    fn weigh_handovers(&mut self, from: BrokerIndex, partitions: &[PartitionIndex], effort: &Effort, best: &mut Best) {
        let (succession, mut followed) = (self.succession, vec![Vec::new(); self.succession.held.len()]);
        for (partition, [leader, _]) in self.held(from).filter(|one| one.1[0] != from).take(MOST_SCANNED) {
            let list = &mut followed[usize::from(leader)];
            list.extend((list.len() < 4 * SAMPLES).then_some((partition, None)));
        }
        let leadership = &*self.leadership;
        let topic = |partition| leadership.layout.slot(partition).topic;
        let has_room = |partition, broker| leadership.topic_room(topic(partition), broker) > 0;
        for &partition in partitions {
            for to in succession.others(partition, from) {
                let allows =
                    |given| leadership.meter.allows(from, negated(given)) && leadership.meter.allows(to, given);
                let (load, fits) = (leadership.load(partition), has_room(partition, to));
                let orders: SmallVec<[Hope; 4]> =
                    succession.others(partition, to).map(|heir| self.hope((partition, [to, heir]))).collect();
                if fits && allows(load) {
                    orders.iter().for_each(|&order| self.weigh(order, None, best));
                    continue;
                }
                let suits = |&&mut (back, _): &&mut (PartitionIndex, Option<Hope>)| {
                    let returned = leadership.load(back);
                    allows(std::array::from_fn(|at| load[at] - returned[at]))
                        && (topic(back) == topic(partition) || fits && has_room(back, from))
                };
                for (back, known) in followed[usize::from(to)].iter_mut().filter(suits).take(effort.exchanges) {
                    // One that is handed back has its old leader for heir, which a later step may change.
                    let back = *known.get_or_insert_with(|| self.hope((*back, [from, to])));
                    orders.iter().for_each(|&order| self.weigh(order, Some(back), best));
                }
            }
        }
    }

    fn effect(&self, reorders: impl IntoIterator<Item = Reorder>) -> Effect {
        let mut effect = Effect::default();
        for (partition, heads) in reorders {
            let line = &self.succession.lines[partition as usize];
            effect.reorder(&line.replicas, line.traffic, self.heads[partition as usize], heads);
        }
        effect
    }

    fn hope(&self, reorder @ (partition, heads): Reorder) -> Hope {
        let Line { replicas, traffic } = &self.succession.lines[partition as usize];
        let burden = |heads| self.losses.burden(replicas, heads, *traffic);
        (reorder, burden(self.heads[partition as usize]) - burden(heads))
    }

    fn weigh(&self, (first, most): Hope, second: Option<Hope>, best: &mut Best) {
        if most + second.map_or(0.0, |(_, most)| most) <= best.0 {
            return;
        }
        let second = second.map(|(reorder, _)| reorder);
        let gain = self.losses.gain(&self.effect([first].into_iter().chain(second)));
        if gain > best.0 {
            *best = Best(gain, Some((first, second)));
        }
    }

    fn take(&mut self, reorder @ (partition, heads): Reorder) {
        self.losses.apply(&self.effect([reorder]));
        self.heads[partition as usize] = heads;
        self.leadership.hand_over(partition, heads[0]);
    }
}
