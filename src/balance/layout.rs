//! The placement that a policy works on, and the hard constraints on changing it.
//!
//! Every change goes through [`Layout::add`] and [`Layout::remove`], which keep the account of
//! what the plan copies and of how full each disk gets while old and new replicas coexist.

use std::iter::Sum;

use super::measure::{leader_bytes, rack_numbers};
use super::{Refusal, Request};
use crate::cluster::plan::{Plan, Reassignment};
use crate::cluster::{Broker, BrokerIndex, Brokers, Cluster, Partition, PartitionIndex, Presence};
use crate::units::Bytes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Runs and stays: the only kind that receives replicas or leadership.
    Member,
    Leaving,
    /// Stays, but is down or yet to be added. It keeps what it has.
    Absent,
}

/// A broker, as planning sees it.
#[derive(Clone)]
pub(super) struct Site {
    pub role: Role,
    pub rack: usize,
    /// The bytes that still fit if nothing is deleted before the last copy has ended.
    room: i128,
    /// A replica cannot be split between log directories.
    largest_dir: u64,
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
    /// The write rate, or the size in a cluster that states no rates.
    pub traffic: f64,
    /// Whether it may change for the sake of balance alone.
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

impl Broker {
    /// The space of the log directories that have not failed, if each has a stated size.
    pub(super) fn working_disk(&self) -> Option<Bytes> {
        let mut working = self.log_dirs.iter().filter(|dir| !dir.failed);
        working.try_fold(Bytes(0), |sum, dir| Some(Bytes(sum.0.saturating_add(dir.capacity?.0))))
    }
}

impl Site {
    fn new(broker: &Broker, rack: usize) -> Self {
        let working = broker.log_dirs.iter().filter(|dir| !dir.failed);
        let largest_dir = working.map(|dir| dir.capacity.map_or(u64::MAX, |capacity| capacity.0)).max();
        Self {
            role: if broker.presence == Presence::Up && largest_dir.is_some() { Role::Member } else { Role::Absent },
            rack,
            room: broker.working_disk().map_or(i128::MAX / 2, |disk| disk.0.into()),
            largest_dir: largest_dir.unwrap_or(0),
        }
    }
}

impl<'a> Layout<'a> {
    pub fn new(cluster: &'a Cluster, request: &'a Request) -> Result<Self, Refusal> {
        request.refuse_generate_options()?;
        let in_scope = request.scope(cluster)?;
        let mut sites: Vec<Site> =
            cluster.brokers.iter().zip(rack_numbers(cluster)).map(|(broker, rack)| Site::new(broker, rack)).collect();
        for broker in request.leaving(cluster)? {
            sites[usize::from(broker)].role = Role::Leaving;
        }
        for partition in &cluster.partitions {
            for &broker in &partition.state.replicas {
                sites[usize::from(broker)].room -= i128::from(partition.size.0);
            }
        }
        let members: Vec<BrokerIndex> =
            cluster.broker_indexes().filter(|&broker| sites[usize::from(broker)].role == Role::Member).collect();
        let mut racks = vec![Vec::new(); sites.iter().map(|site| site.rack + 1).max().unwrap_or(0)];
        for &broker in &members {
            racks[sites[usize::from(broker)].rack].push(broker);
        }
        let traffic = leader_bytes(cluster);
        let slot = |partition: &Partition| {
            let origin = partition.state.target();
            let in_scope = in_scope[partition.topic as usize];
            // Kafka's tool refuses a list that names a stopped broker, and nothing is copied without a leader.
            let healthy = partition.state.leader.is_some()
                && origin.iter().all(|&broker| sites[usize::from(broker)].role != Role::Absent);
            Slot {
                replicas: origin.clone(),
                factor: request.replication_factor.filter(|_| in_scope).unwrap_or(origin.len()),
                origin,
                topic: partition.topic,
                size: partition.size.0,
                traffic: traffic(partition),
                free: in_scope && healthy && !partition.state.moving,
            }
        };
        let slots = cluster.partitions.iter().map(slot).collect();
        Ok(Self { cluster, request, sites, slots, members, racks, copied: Copies::default() })
    }

    pub fn site(&self, broker: BrokerIndex) -> &Site {
        &self.sites[usize::from(broker)]
    }

    pub fn slot(&self, partition: PartitionIndex) -> &Slot {
        &self.slots[partition as usize]
    }

    /// How many of a partition's replicas are in `rack`.
    pub fn in_rack(&self, partition: PartitionIndex, rack: usize) -> usize {
        self.slot(partition).replicas.iter().filter(|&&broker| self.site(broker).rack == rack).count()
    }

    /// The number of racks that these brokers are in.
    pub fn racks_of(&self, brokers: &[BrokerIndex]) -> usize {
        let rack = |at: usize| self.site(brokers[at]).rack;
        (0..brokers.len()).filter(|&at| (0..at).all(|earlier| rack(earlier) != rack(at))).count()
    }

    /// The racks that have members and no replica of the partition.
    pub fn unused_racks(&self, partition: PartitionIndex) -> impl Iterator<Item = usize> {
        (0..self.racks.len()).filter(move |&rack| !self.racks[rack].is_empty() && self.in_rack(partition, rack) == 0)
    }

    /// The partition's replicas that share their rack with another.
    pub fn doubled(&self, partition: PartitionIndex) -> impl Iterator<Item = BrokerIndex> {
        let replicas = self.slot(partition).replicas.iter().copied();
        replicas.filter(move |&broker| self.in_rack(partition, self.site(broker).rack) > 1)
    }

    /// Whether `broker` lacks the partition and has the space for it.
    pub fn accepts(&self, partition: PartitionIndex, broker: BrokerIndex) -> bool {
        let (slot, site) = (self.slot(partition), self.site(broker));
        let fits = i128::from(slot.size) <= site.room && slot.size <= site.largest_dir;
        !slot.replicas.contains(&broker) && (fits || slot.origin.contains(&broker))
    }

    /// Whether a replica can go from a broker in one rack to a broker in another and leave the
    /// partition spread at least as evenly.
    pub fn keeps_spread(&self, partition: PartitionIndex, from_rack: usize, to_rack: usize) -> bool {
        from_rack == to_rack || self.in_rack(partition, to_rack) < self.in_rack(partition, from_rack)
    }

    /// What moving a replica adds to the plan's copying. Moving it a second time adds nothing, and
    /// moving it back is a refund.
    pub fn copies(&self, partition: PartitionIndex, from: BrokerIndex, to: BrokerIndex) -> Copies {
        let slot = self.slot(partition);
        let replicas = i64::from(slot.origin.contains(&from)) - i64::from(slot.origin.contains(&to));
        Copies { replicas, bytes: i128::from(replicas) * i128::from(slot.size) }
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
        if !slot.origin.contains(&broker) {
            let bytes = i128::from(replicas) * i128::from(slot.size);
            self.sites[usize::from(broker)].room -= bytes;
            self.copied.replicas += replicas;
            self.copied.bytes += bytes;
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

    pub fn into_plan(self) -> Plan {
        let lists = self.cluster.partition_indexes().zip(&self.slots);
        self.cluster.plan_for(lists.map(|(partition, slot)| (partition, slot.replicas.clone())))
    }
}

impl Cluster {
    /// The plan that gives these partitions these replicas, without the entries that change nothing.
    pub(super) fn plan_for(&self, lists: impl Iterator<Item = (PartitionIndex, Brokers)>) -> Plan {
        let changed = lists.filter(|(partition, list)| self.partition(*partition).state.target() != *list);
        let entry = |(partition, list): (PartitionIndex, Brokers)| {
            Reassignment::new(&self.topic_of(partition).name, self.partition(partition).number, self.ids(&list))
        };
        Plan::new(changed.map(entry).collect())
    }
}
