//! What a placement asks of each broker, as it stands and after losing a broker or a rack.
//!
//! As in the engine, a write comes in over the network and goes to disk once on every replica, and
//! goes out from the leader to each follower and consumer group. Reads come from the page cache.

use std::collections::BTreeMap;

use super::resource::{Amounts, Resource};
use crate::cluster::settings::TopicSettings;
use crate::cluster::space::Dirs;
use crate::cluster::{Broker, BrokerIndex, Cluster, DirIndex, Partition, PartitionIndex, PartitionState, Presence};
use crate::controller::{Context, Trigger, decide};

pub(super) struct Placement<'a> {
    pub cluster: &'a Cluster,
    pub topics: Vec<TopicSettings>,
    /// By broker, at the stated write rates.
    pub steady: Vec<Amounts>,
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
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    Writable,
    UnderMinIsr,
    Offline,
}

impl<'a> Placement<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let may_fill =
            |broker: &Broker| broker.log_dirs.len() > 1 && broker.log_dirs.iter().any(|dir| dir.capacity.is_some());
        let mut placement = Self {
            cluster,
            topics: cluster.topics.iter().map(|topic| cluster.topic_settings(topic)).collect(),
            steady: Vec::new(),
            partitions_on: vec![Vec::new(); cluster.brokers.len()],
            dirs: if cluster.brokers.iter().any(may_fill) { cluster.replica_dirs() } else { Vec::new() },
            eligible_leaders: cluster.controller_settings().eligible_leaders,
        };
        let mut steady = vec![Amounts::default(); cluster.brokers.len()];
        for (index, partition) in (0..).zip(&cluster.partitions) {
            for broker in partition.state.replicas.iter().map(|&broker| usize::from(broker)) {
                placement.partitions_on[broker].push(index);
                steady[broker][Resource::DiskSpace] += partition.size.as_f64();
                steady[broker][Resource::Replicas] += 1.0;
            }
            placement.add_traffic(&mut steady, partition, partition.state.leader, &|_| false, 1.0);
        }
        Self { steady, ..placement }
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
        is_lost: &dyn Fn(BrokerIndex) -> bool,
        sign: f64,
    ) {
        let Some(leader) = leader else { return };
        let rate = sign * partition.write_rate.0;
        let mut readers = f64::from(self.cluster.topics[partition.topic as usize].consumer_groups);
        for &broker in
            partition.state.replicas.iter().filter(|&&broker| self.serves(partition, broker) && !is_lost(broker))
        {
            amounts[usize::from(broker)][Resource::NetworkIn] += rate;
            amounts[usize::from(broker)][Resource::DiskThroughput] += rate;
            readers += f64::from(broker != leader);
        }
        amounts[usize::from(leader)][Resource::NetworkOut] += rate * readers;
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
        let mut aftermath = Aftermath { losses: Vec::new(), worst: vec![None; self.steady.len()] };
        for (position, loss) in losses.enumerate() {
            let mut lost = vec![false; self.steady.len()];
            loss.brokers.iter().for_each(|&broker| lost[usize::from(broker)] = true);
            let (amounts, damage) = self.lose(&loss, &|broker| lost[usize::from(broker)]);
            for ((worst, now), _) in aftermath.worst.iter_mut().zip(amounts).zip(lost).filter(|&(_, lost)| !lost) {
                let (most, cause) = worst.unwrap_or((now, position));
                let is_worse = now[Resource::NetworkOut] > most[Resource::NetworkOut] + 0.5;
                *worst = Some((most.max(now), if is_worse { position } else { cause }));
            }
            aftermath.losses.push((loss, damage));
        }
        aftermath
    }

    /// Visits only the partitions on the lost brokers, so all losses together visit each replica once.
    fn lose(&self, loss: &Loss, is_lost: &dyn Fn(BrokerIndex) -> bool) -> (Vec<Amounts>, Damage) {
        let mut affected: Vec<PartitionIndex> =
            loss.brokers.iter().flat_map(|&broker| &self.partitions_on[usize::from(broker)]).copied().collect();
        affected.sort_unstable();
        affected.dedup();
        let (mut amounts, mut damage) = (self.steady.clone(), Damage::default());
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
    fn state_after(&self, partition: &Partition, is_lost: &dyn Fn(BrokerIndex) -> bool) -> PartitionState {
        let topic = &self.topics[partition.topic as usize];
        let context = Context {
            rules: &self.cluster.rules,
            usable: &|broker| self.serves(partition, broker) && !is_lost(broker),
            min_isr: topic.min_isr,
            unclean_election: topic.unclean_election,
            eligible_leaders: self.eligible_leaders,
        };
        let lost = partition.state.replicas.iter().filter(|&&broker| is_lost(broker));
        lost.fold(partition.state.clone(), |state, &broker| {
            decide(&state, &Trigger::Lost(broker), &context).map_or(state, |decision| decision.state)
        })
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
