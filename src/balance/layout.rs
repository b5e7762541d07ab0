//! The placement that a policy works on, and the hard constraints on changing it.
//!
//! Every change goes through [`Layout::add`] and [`Layout::remove`], which keep the account of
//! what the plan copies and of the space that it takes.

use std::iter::Sum;

use super::disks::{Disks, grown_sizes};
use super::health::Ailments;
use super::measure::{leader_bytes, rack_numbers};
use super::{Refusal, Request};
use crate::cluster::plan::{Plan, Reassignment};
use crate::cluster::{BrokerIndex, Brokers, Cluster, DirIndex, Partition, PartitionIndex, PartitionState, Presence};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Runs and stays: the only kind that receives replicas or leadership.
    Member,
    Leaving,
    /// Stays, but is down, yet to be added, or empty and cordoned. It takes no share of any load.
    Absent,
}

/// A broker, as planning sees it.
#[derive(Clone)]
pub(super) struct Site {
    pub role: Role,
    pub rack: usize,
    /// Whether it holds no replica without the plan.
    pub is_empty: bool,
    /// Whether none of its directories takes new replicas. It keeps, and may lead, what it has.
    pub is_cordoned: bool,
    /// Whether it is to lead nothing that another can.
    pub is_demoted: bool,
    /// Whether it has taken over from a leaving broker.
    pub inherits: bool,
}

/// A partition, as planning sees it.
#[derive(Clone)]
pub(super) struct Slot {
    pub replicas: Brokers,
    /// Where the replicas are without the plan.
    pub origin: Brokers,
    /// The number of replicas to end with.
    pub factor: usize,
    pub topic: u32,
    pub size: u64,
    /// The size that retention lets it reach.
    pub grown: u64,
    /// The write rate, or the size in a cluster that states no rates.
    pub traffic: f64,
    /// Whether it is in scope, has a leader and is not moving.
    pub steady: bool,
    /// Whether its replicas may move for the sake of balance alone: it is steady, and none is lost.
    pub free: bool,
}

/// An amount of copying. A difference of two can be negative.
#[derive(Clone, Copy, Default)]
pub(super) struct Copies {
    pub replicas: i64,
    pub bytes: i128,
}

#[derive(Clone)]
pub(super) struct Layout<'a> {
    pub cluster: &'a Cluster,
    pub request: &'a Request,
    pub sites: Vec<Site>,
    pub slots: Vec<Slot>,
    pub members: Vec<BrokerIndex>,
    /// The members of each rack. A rack may have none.
    pub racks: Vec<Vec<BrokerIndex>>,
    /// For each topic, whether it may change.
    pub in_scope: Vec<bool>,
    pub ailments: Ailments,
    pub disks: Disks,
    pub copied: Copies,
}

impl Sum for Copies {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            replicas: sum.replicas + one.replicas,
            bytes: sum.bytes + one.bytes,
        })
    }
}

fn sites(cluster: &Cluster, request: &Request, disks: &Disks) -> Result<Vec<Site>, Refusal> {
    let (leaving, demoted, racks) = (request.leaving(cluster)?, request.demoted(cluster)?, rack_numbers(cluster));
    let mut empty = vec![true; cluster.brokers.len()];
    for partition in &cluster.partitions {
        partition.state.replicas.iter().for_each(|&broker| empty[usize::from(broker)] = false);
    }
    let site = |index: BrokerIndex| {
        let (broker, is_empty) = (cluster.broker(index), empty[usize::from(index)]);
        let runs = broker.presence == Presence::Up && broker.log_dirs.iter().any(|dir| !dir.failed);
        let is_cordoned = runs && disks.largest_room(index).is_none();
        let role = match leaving.contains(&index) {
            true => Role::Leaving,
            false if runs && !(is_cordoned && is_empty) => Role::Member,
            false => Role::Absent,
        };
        let rack = if request.disable_rack_aware { 0 } else { racks[usize::from(index)] };
        Site { role, rack, is_empty, is_cordoned, is_demoted: demoted.contains(&index), inherits: false }
    };
    Ok(cluster.broker_indexes().map(site).collect())
}

impl<'a> Layout<'a> {
    pub fn new(cluster: &'a Cluster, request: &'a Request) -> Result<Self, Refusal> {
        Self::sized(cluster, request, &grown_sizes(cluster))
    }

    /// `grown` is the space that each partition's log counts for.
    pub fn sized(cluster: &'a Cluster, request: &'a Request, grown: &[u64]) -> Result<Self, Refusal> {
        request.check()?;
        let (in_scope, places) = (request.scope(cluster)?, cluster.replica_dirs());
        let ailments = Ailments::new(cluster, &places);
        let disks = Disks::new(cluster, request.ceiling(), places, grown);
        let sites = sites(cluster, request, &disks)?;
        let members: Vec<BrokerIndex> =
            cluster.broker_indexes().filter(|&broker| sites[usize::from(broker)].role == Role::Member).collect();
        let mut racks = vec![Vec::new(); sites.iter().map(|site| site.rack + 1).max().unwrap_or(0)];
        for &broker in &members {
            racks[sites[usize::from(broker)].rack].push(broker);
        }
        let traffic = leader_bytes(cluster);
        let slot = |(index, partition): (PartitionIndex, &Partition)| {
            let (state, in_scope) = (&partition.state, in_scope[partition.topic as usize]);
            let origin = state.target();
            let is_led = state.leader.is_some() && state.isr.iter().any(|&broker| !ailments.is_lost(index, broker));
            let steady = in_scope && is_led && !state.moving;
            let is_held_back = |&broker: &BrokerIndex| {
                ailments.is_lost(index, broker) && sites[usize::from(broker)].role != Role::Leaving
            };
            Slot {
                replicas: origin.clone(),
                factor: request.replication_factor.filter(|_| in_scope).unwrap_or(origin.len()),
                topic: partition.topic,
                size: partition.size.0,
                grown: grown[index as usize],
                traffic: traffic(partition),
                steady,
                free: steady && !origin.iter().any(is_held_back),
                origin,
            }
        };
        let slots = (0..).zip(&cluster.partitions).map(slot).collect();
        Ok(Self {
            cluster,
            request,
            sites,
            slots,
            members,
            racks,
            in_scope,
            ailments,
            disks,
            copied: Copies::default(),
        })
    }

    pub fn site(&self, broker: BrokerIndex) -> &Site {
        &self.sites[usize::from(broker)]
    }

    pub fn slot(&self, partition: PartitionIndex) -> &Slot {
        &self.slots[partition as usize]
    }

    /// How many replicas the partition still lacks.
    pub fn gaps(&self, partition: PartitionIndex) -> usize {
        self.slot(partition).factor - self.slot(partition).replicas.len()
    }

    /// How many of these replicas of the partition are in sync, or will be by the end of their copy.
    pub fn sound(&self, partition: PartitionIndex, brokers: &[BrokerIndex]) -> usize {
        brokers.iter().filter(|&&broker| self.ailments.of(partition, broker).is_none()).count()
    }

    /// The in-sync replicas that the topic's writes need, out of `factor`.
    pub fn min_isr(&self, topic: u32, factor: usize) -> usize {
        let cluster = self.cluster;
        cluster.rules.min_isr(cluster.topic_settings(&cluster.topics[topic as usize]).min_isr, factor)
    }

    /// Whether a member could take the partition, space aside. One whose own replica ails cannot:
    /// Kafka would keep that replica in place of making a new one.
    pub fn may_hold(&self, partition: PartitionIndex, broker: BrokerIndex) -> bool {
        !self.slot(partition).replicas.contains(&broker)
            && !self.site(broker).is_cordoned
            && self.ailments.of(partition, broker).is_none()
    }

    pub fn may_lead(&self, partition: PartitionIndex, broker: BrokerIndex) -> bool {
        !self.site(broker).is_demoted && self.ailments.of(partition, broker).is_none()
    }

    /// Whether a member can take the partition.
    pub fn accepts(&self, partition: PartitionIndex, broker: BrokerIndex) -> bool {
        let slot = self.slot(partition);
        self.may_hold(partition, broker)
            && match slot.origin.contains(&broker) {
                true => self.disks.can_keep(broker, self.old_dir(partition, broker), slot.grown),
                false => self.disks.largest_room(broker) >= Some(slot.grown.into()),
            }
    }

    /// The directory of a replica that exists without the plan.
    pub fn old_dir(&self, partition: PartitionIndex, broker: BrokerIndex) -> DirIndex {
        if self.cluster.broker(broker).log_dirs.len() == 1 {
            return 0;
        }
        let position = self.cluster.partition(partition).state.replicas.iter().position(|&held| held == broker);
        self.disks.old_dir(partition, position.expect("the broker holds the partition"))
    }

    /// Keeps balancing away from a partition whose required change cannot be made.
    pub fn leave_alone(&mut self, partition: PartitionIndex) {
        self.slots[partition as usize].free = false;
    }

    /// What moving a replica adds to the plan's copying. Moving it a second time adds nothing, and
    /// moving it back is a refund.
    pub fn copies(&self, partition: PartitionIndex, from: BrokerIndex, to: BrokerIndex) -> Copies {
        let slot = self.slot(partition);
        let replicas = i64::from(slot.origin.contains(&from)) - i64::from(slot.origin.contains(&to));
        Copies { replicas, bytes: i128::from(replicas) * i128::from(slot.size) }
    }

    pub fn has_cordons(&self) -> bool {
        self.sites.iter().any(|site| site.is_cordoned)
    }

    pub fn has_budget(&self) -> bool {
        self.request.max_bytes.is_some() || self.request.max_moves.is_some()
    }

    /// Whether the budget allows `more`.
    pub fn affords(&self, more: Copies) -> bool {
        let Request { max_bytes, max_moves, .. } = self.request;
        max_bytes.is_none_or(|most| self.copied.bytes + more.bytes <= most.0.into())
            && max_moves.is_none_or(|most| (self.copied.replicas + more.replicas).max(0) as usize <= most)
    }

    pub fn add(&mut self, partition: PartitionIndex, broker: BrokerIndex) {
        self.slots[partition as usize].replicas.push(broker);
        self.account(partition, broker, 1);
    }

    pub fn remove(&mut self, partition: PartitionIndex, broker: BrokerIndex) {
        self.slots[partition as usize].replicas.retain(|held| *held != broker);
        self.account(partition, broker, -1);
    }

    fn account(&mut self, partition: PartitionIndex, broker: BrokerIndex, replicas: i64) {
        let slot = self.slot(partition);
        let (size, grown) = (slot.size, slot.grown);
        if slot.origin.contains(&broker) {
            self.disks.free(broker, self.old_dir(partition, broker), -i128::from(replicas) * i128::from(grown));
        } else {
            self.copied.replicas += replicas;
            self.copied.bytes += i128::from(replicas) * i128::from(size);
            match replicas {
                1 => self.disks.take(partition, broker, grown),
                _ => self.disks.give_back(partition, broker, grown),
            }
        }
    }

    /// Puts the replicas that stay back in their positions, and new ones in the gaps.
    pub fn restore_order(&mut self) {
        for Slot { replicas, origin, .. } in self.slots.iter_mut().filter(|slot| slot.replicas != slot.origin) {
            let mut new = replicas.iter().copied().filter(|broker| !origin.contains(broker));
            let mut ordered: Brokers =
                origin.iter().filter_map(|old| if replicas.contains(old) { Some(*old) } else { new.next() }).collect();
            ordered.extend(new);
            *replicas = ordered;
        }
    }

    /// The cluster once the plan has been carried out, with what lagged and stays still lagging.
    pub fn outcome(&self) -> Cluster {
        let mut after = self.cluster.clone();
        for (index, partition) in (0..).zip(&mut after.partitions) {
            let slot = self.slot(index);
            partition.log_dirs =
                partition.state.replicas.iter().map(|&broker| (broker, self.old_dir(index, broker))).collect();
            if slot.replicas != slot.origin {
                let is_sound = |broker| self.ailments.of(index, broker).is_none();
                partition.state = PartitionState::created(slot.replicas.clone(), is_sound);
                partition.log_dirs.retain(|(broker, _)| slot.replicas.contains(broker));
            }
            for &broker in &slot.replicas {
                if let Some(dir) = self.disks.new_dir(index, broker) {
                    partition.log_dirs.retain(|&(held, _)| held != broker);
                    partition.log_dirs.push((broker, dir));
                }
            }
        }
        after
    }

    pub fn plan(&self) -> Plan {
        let cluster = self.cluster;
        let entry = |(partition, slot): (PartitionIndex, &Slot)| {
            let path = |&broker: &BrokerIndex| {
                let dir = self.disks.new_dir(partition, broker).filter(|_| self.disks.must_name_dirs(broker))?;
                cluster.broker(broker).log_dirs[usize::from(dir)].path.as_deref()
            };
            let mut entry = cluster.entry_for(partition, &slot.replicas);
            if slot.replicas.iter().any(|broker| path(broker).is_some()) {
                entry.log_dirs = slot.replicas.iter().map(|broker| path(broker).unwrap_or("any").into()).collect();
            }
            entry
        };
        Plan::new(self.changed().map(entry).collect())
    }

    pub fn plan_is_empty(&self) -> bool {
        self.changed().next().is_none()
    }

    fn changed(&self) -> impl Iterator<Item = (PartitionIndex, &Slot)> {
        let changes = |&(partition, slot): &(PartitionIndex, &Slot)| {
            slot.replicas != slot.origin || self.disks.has_new_dir(partition)
        };
        (0..).zip(&self.slots).filter(changes)
    }
}

impl Cluster {
    /// The entry of a plan that gives the partition these replicas.
    pub(crate) fn entry_for(&self, partition: PartitionIndex, replicas: &[BrokerIndex]) -> Reassignment {
        Reassignment::new(&self.topic_of(partition).name, self.partition(partition).number, self.ids(replicas))
    }
}
