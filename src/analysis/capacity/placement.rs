//! What a placement asks of each broker, as it stands and after losing a broker or a rack.
//!
//! As in the engine, a write comes in over the network and goes to disk once on every replica, and
//! goes out from the leader to each follower and consumer group. Reads come from the page cache.
//! The leader of a tiered topic also reads each closed segment from its disk, and uploads it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::demand::Courses;
use super::resource::{Amounts, Resource};
use crate::cluster::settings::TopicSettings;
use crate::cluster::space::Dirs;
use crate::cluster::{
    Broker, BrokerIndex, Cluster, DirIndex, Partition, PartitionIndex, PartitionState, Presence, Topic,
};
use crate::controller::{Context, Trigger, decide};
use crate::units::Time;

pub(super) struct Placement<'a> {
    pub cluster: &'a Cluster,
    pub topics: Vec<TopicSettings>,
    /// By broker, at the stated write rates of the topics that there are today.
    pub steady: Vec<Amounts>,
    courses: &'a Courses,
    /// The traffic at the stated write rates, by broker and within that by course.
    traffic: Vec<Amounts>,
    /// By topic: the racks in which its consumers are sent to a replica.
    consumer_racks: Vec<Vec<&'a String>>,
    partitions_on: Vec<Vec<PartitionIndex>>,
    /// By partition. Empty unless some broker has several directories, one of which could fill.
    dirs: Vec<Dirs>,
    eligible_leaders: bool,
}

/// What one broker's disks hold.
#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    pub bytes: f64,
    /// Where it has several: the working directory that is fullest, and how full.
    pub fullest_dir: Option<(DirIndex, f64)>,
}

/// Brokers that are lost together.
pub(super) struct Loss {
    /// `broker 3` or `rack a`.
    pub name: String,
    pub brokers: Vec<BrokerIndex>,
}

/// The partitions that one loss takes offline, and the others that it takes under min ISR.
#[derive(Default)]
pub(super) struct Damage {
    pub offline: Vec<PartitionIndex>,
    pub under_min_isr: Vec<PartitionIndex>,
}

/// What several losses do, one at a time.
pub(super) struct Aftermath {
    pub losses: Vec<(Loss, Damage)>,
    /// For each broker: the most that any loss asks of it, and the loss that raises its outgoing
    /// traffic most. `None` if it outlives none.
    pub worst: Vec<Option<(Amounts, usize)>>,
    /// Each broker that some loss asks more of, once for each such loss, and the change in its traffic by course.
    raised: Vec<usize>,
    changes: Vec<Amounts>,
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Writable,
    UnderMinIsr,
    Offline,
}

impl<'a> Placement<'a> {
    pub fn of(cluster: &'a Cluster, courses: &'a Courses) -> Self {
        let racks = cluster.brokers.iter().filter_map(|broker| broker.rack.as_ref());
        let racks = BTreeSet::from_iter(racks.filter(|_| cluster.selects_by_rack()));
        let consumer_racks = |topic: &Topic| {
            let has_consumers = |rack: &&String| topic.consumer_racks.as_ref().is_none_or(|racks| racks.contains(rack));
            racks.iter().copied().filter(has_consumers).collect()
        };
        let may_fill =
            |broker: &Broker| broker.log_dirs.len() > 1 && broker.log_dirs.iter().any(|dir| dir.capacity.is_some());
        let mut placement = Self {
            cluster,
            topics: cluster.topics.iter().map(|topic| cluster.topic_settings(topic)).collect(),
            steady: Vec::new(),
            courses,
            traffic: Vec::new(),
            consumer_racks: cluster.topics.iter().map(consumer_racks).collect(),
            partitions_on: vec![Vec::new(); cluster.brokers.len()],
            dirs: if cluster.brokers.iter().any(may_fill) { cluster.replica_dirs() } else { Vec::new() },
            eligible_leaders: cluster.controller_settings().eligible_leaders,
        };
        let mut steady = vec![Amounts::default(); cluster.brokers.len()];
        let mut traffic = vec![Amounts::default(); steady.len() * courses.all.len()];
        for (index, partition) in (0..).zip(&cluster.partitions) {
            for broker in partition.state.replicas.iter().map(|&broker| usize::from(broker)) {
                placement.partitions_on[broker].push(index);
                steady[broker][Resource::DiskSpace] += partition.size.as_f64();
                steady[broker][Resource::Replicas] += 1.0;
            }
            placement.add_traffic(&mut traffic, partition, partition.state.leader, &|_| false, 1.0);
        }
        let today = courses.factors(Time::ZERO);
        for (steady, by_course) in steady.iter_mut().zip(traffic.chunks(today.len())) {
            *steady = weighed(*steady, by_course, &today);
        }
        Self { steady, traffic, ..placement }
    }

    /// The most that each broker carries at the write rates of `date`, through these losses and none.
    pub fn carried<'b>(&self, date: Time, losses: impl Iterator<Item = &'b Aftermath>) -> Vec<Amounts> {
        let factors = self.courses.factors(date);
        let grown = |(steady, by_course): (&Amounts, _)| weighed(steady.at_load(0.0), by_course, &factors);
        let whole = Vec::from_iter(self.steady.iter().zip(self.traffic.chunks(factors.len())).map(grown));
        let mut most = whole.clone();
        for (&broker, changes) in losses.flat_map(|all| all.raised.iter().zip(all.changes.chunks(factors.len()))) {
            most[broker] = most[broker].max(weighed(whole[broker], changes, &factors));
        }
        most
    }

    /// By broker, given the size of each partition.
    pub fn held(&self, sizes: impl Iterator<Item = f64>) -> Vec<Held> {
        let brokers = &self.cluster.brokers;
        let mut by_dir: Vec<Vec<f64>> = brokers.iter().map(|broker| vec![0.0; broker.log_dirs.len()]).collect();
        for (at, (partition, size)) in self.cluster.partitions.iter().zip(sizes).enumerate() {
            for (replica, &broker) in partition.state.replicas.iter().enumerate() {
                by_dir[usize::from(broker)][self.dirs.get(at).map_or(0, |dirs| dirs[replica].into())] += size;
            }
        }
        let held = |(broker, bytes): (&Broker, Vec<f64>)| {
            let working =
                (0..).zip(&broker.log_dirs).zip(&bytes).filter(|((_, dir), _)| bytes.len() > 1 && !dir.failed);
            let shares = working.filter_map(|((at, dir), bytes)| Some((at, bytes / dir.capacity?.as_f64())));
            Held { bytes: bytes.iter().sum(), fullest_dir: shares.max_by(|a, b| a.1.total_cmp(&b.1)) }
        };
        brokers.iter().zip(by_dir).map(held).collect()
    }

    pub fn held_now(&self) -> Vec<Held> {
        self.held(self.cluster.partitions.iter().map(|partition| partition.size.as_f64()))
    }

    pub fn is_up(&self, broker: BrokerIndex) -> bool {
        self.cluster.broker(broker).presence == Presence::Up
    }

    fn serves(&self, partition: &Partition, broker: BrokerIndex) -> bool {
        let dirs = &self.cluster.broker(broker).log_dirs;
        let stated = partition.log_dirs.iter().find(|&&(holder, _)| holder == broker);
        self.is_up(broker) && !dirs[stated.map_or(0, |&(_, dir)| usize::from(dir))].failed
    }

    /// Writes count even under min ISR, where Kafka refuses them: the producers still want the room.
    fn add_traffic(
        &self,
        amounts: &mut [Amounts],
        partition: &Partition,
        leader: Option<BrokerIndex>,
        is_lost: &impl Fn(BrokerIndex) -> bool,
        sign: f64,
    ) {
        let Some(leader) = leader else { return };
        let (topic, rate) = (partition.topic as usize, sign * partition.write_rate.0);
        let place = |broker: BrokerIndex| usize::from(broker) * self.courses.all.len() + self.courses.position(topic);
        // As in the engine, a partition's consumers are all in one rack.
        let racks = &self.consumer_racks[topic];
        let rack = (topic + partition.number as usize).checked_rem(racks.len()).map(|at| racks[at]);
        let is_near = |broker| rack.is_some() && self.cluster.broker(broker).rack.as_ref() == rack;
        let (mut followers, mut read_from) = (0.0, leader);
        for &broker in
            partition.state.replicas.iter().filter(|&&broker| self.serves(partition, broker) && !is_lost(broker))
        {
            amounts[place(broker)][Resource::NetworkIn] += rate;
            amounts[place(broker)][Resource::DiskThroughput] += rate;
            followers += f64::from(broker != leader);
            if is_near(broker) && !is_near(read_from) && partition.state.in_isr(broker) {
                read_from = broker;
            }
        }
        let uploads = f64::from(self.topics[topic].tiered);
        amounts[place(leader)][Resource::DiskThroughput] += rate * uploads;
        amounts[place(leader)][Resource::NetworkOut] += rate * (followers + uploads);
        amounts[place(read_from)][Resource::NetworkOut] += rate * f64::from(self.cluster.topics[topic].consumer_groups);
    }

    pub fn broker_losses(&self) -> Aftermath {
        let running = self.cluster.broker_indexes().filter(|&broker| self.is_up(broker));
        self.aftermath(running.map(|broker| Loss { name: self.cluster.name_brokers(&[broker]), brokers: vec![broker] }))
    }

    /// `None` if no running broker has a rack.
    pub fn rack_losses(&self) -> Option<Aftermath> {
        let mut racks: BTreeMap<&str, Vec<BrokerIndex>> = BTreeMap::new();
        for broker in self.cluster.broker_indexes().filter(|&broker| self.is_up(broker)) {
            if let Some(rack) = &self.cluster.broker(broker).rack {
                racks.entry(rack).or_default().push(broker);
            }
        }
        let loss = |(rack, brokers)| Loss { name: format!("rack {rack}"), brokers };
        (!racks.is_empty()).then(|| self.aftermath(racks.into_iter().map(loss)))
    }

    fn aftermath(&self, losses: impl Iterator<Item = Loss>) -> Aftermath {
        let (worst, today) = (vec![None; self.steady.len()], self.courses.factors(Time::ZERO));
        let mut aftermath = Aftermath { losses: Vec::new(), worst, raised: Vec::new(), changes: Vec::new() };
        for (position, loss) in losses.enumerate() {
            let mut lost = vec![false; self.steady.len()];
            loss.brokers.iter().for_each(|&broker| lost[usize::from(broker)] = true);
            let (changes, damage) = self.lose(&loss, &|broker| lost[usize::from(broker)]);
            for (broker, changes) in changes.chunks(today.len()).enumerate().filter(|&(broker, _)| !lost[broker]) {
                if changes.iter().any(|one| one[Resource::NetworkOut].max(one[Resource::DiskThroughput]) > 1e-3) {
                    aftermath.raised.push(broker);
                    aftermath.changes.extend(changes);
                }
                let (worst, now) = (&mut aftermath.worst[broker], weighed(self.steady[broker], changes, &today));
                let (most, cause) = worst.unwrap_or((now, position));
                let is_worse = now[Resource::NetworkOut] > most[Resource::NetworkOut] + 0.5;
                *worst = Some((most.max(now), if is_worse { position } else { cause }));
            }
            aftermath.losses.push((loss, damage));
        }
        aftermath
    }

    /// The change in `traffic`. It visits only the partitions on the lost brokers, so all losses together visit each replica once.
    fn lose(&self, loss: &Loss, is_lost: &impl Fn(BrokerIndex) -> bool) -> (Vec<Amounts>, Damage) {
        let mut affected: Vec<PartitionIndex> =
            loss.brokers.iter().flat_map(|&broker| &self.partitions_on[usize::from(broker)]).copied().collect();
        affected.sort_unstable();
        affected.dedup();
        let (mut amounts, mut damage) = (vec![Amounts::default(); self.traffic.len()], Damage::default());
        for index in affected {
            let partition = self.cluster.partition(index);
            let after = self.state_after(partition, is_lost);
            self.add_traffic(&mut amounts, partition, partition.state.leader, &|_| false, -1.0);
            self.add_traffic(&mut amounts, partition, after.leader, is_lost, 1.0);
            damage.note(index, self.health(partition, &partition.state), self.health(partition, &after));
        }
        (amounts, damage)
    }

    /// The controller's own decisions, as it hears of each lost replica.
    fn state_after<'b>(
        &self,
        partition: &'b Partition,
        is_lost: &impl Fn(BrokerIndex) -> bool,
    ) -> Cow<'b, PartitionState> {
        let topic = &self.topics[partition.topic as usize];
        let context = Context {
            rules: &self.cluster.rules,
            usable: &|broker| self.serves(partition, broker) && !is_lost(broker),
            min_isr: topic.min_isr,
            unclean_election: topic.unclean_election,
            eligible_leaders: self.eligible_leaders,
        };
        let lost = partition.state.replicas.iter().filter(|&&broker| is_lost(broker));
        let mut state = Cow::Borrowed(&partition.state);
        for &broker in lost {
            if let Ok(decision) = decide(&state, &Trigger::Lost(broker), &context) {
                state = Cow::Owned(decision.state);
            }
        }
        state
    }

    fn health(&self, partition: &Partition, state: &PartitionState) -> Health {
        let needed = self.cluster.rules.min_isr(self.topics[partition.topic as usize].min_isr, state.replicas.len());
        match state.leader {
            None => Health::Offline,
            Some(_) if state.isr.len() < needed => Health::UnderMinIsr,
            Some(_) => Health::Writable,
        }
    }

    /// The partitions that are offline or under min ISR before any loss.
    pub fn present_damage(&self) -> Damage {
        let mut damage = Damage::default();
        for (index, partition) in (0..).zip(&self.cluster.partitions) {
            damage.note(index, Health::Writable, self.health(partition, &partition.state));
        }
        damage
    }
}

fn weighed(start: Amounts, by_course: &[Amounts], factors: &[f64]) -> Amounts {
    by_course.iter().zip(factors).fold(start, |sum, (&amounts, &factor)| sum.plus(amounts, factor))
}

impl Damage {
    fn note(&mut self, index: PartitionIndex, before: Health, after: Health) {
        match after {
            Health::Offline if before < after => self.offline.push(index),
            Health::UnderMinIsr if before < after => self.under_min_isr.push(index),
            _ => {}
        }
    }

    pub fn len(&self) -> usize {
        self.offline.len() + self.under_min_isr.len()
    }
}
