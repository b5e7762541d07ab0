//! Why a partition that should change cannot, and how that is put to the user.

use std::collections::{BTreeMap, BTreeSet};

use super::Refusal;
use super::health::Ailment;
use super::layout::{Layout, Role};
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::units::{Bytes, counted, listed};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    OutOfScope,
    NoSource,
    Moving,
    TooFewBrokers,
    NoRoom,
    Budget,
}

/// A partition that a plan leaves as it is.
pub(super) struct Stuck {
    pub partition: PartitionIndex,
    pub obstacle: Obstacle,
    /// The replicas that found no broker.
    pub gaps: usize,
    /// The brokers that could have taken one, but for space.
    pub tried: Vec<BrokerIndex>,
}

impl Stuck {
    pub fn new(partition: PartitionIndex, obstacle: Obstacle) -> Self {
        Self { partition, obstacle, gaps: 0, tried: Vec::new() }
    }
}

/// One refusal for each kind of obstacle, with the partitions that met it.
pub(super) fn explain<'a>(
    layout: &Layout,
    stuck: impl Iterator<Item = &'a Stuck>,
) -> Vec<(Vec<PartitionIndex>, Refusal)> {
    let mut kinds: BTreeMap<Obstacle, Vec<&Stuck>> = BTreeMap::new();
    stuck.for_each(|one| kinds.entry(one.obstacle).or_default().push(one));
    let explained = kinds.into_values().map(|mut such| {
        such.sort_by_key(|one| one.partition);
        (such.iter().map(|one| one.partition).collect(), reason(layout, &such))
    });
    explained.collect()
}

/// What a plan leaves unrepaired: who keeps which partitions, and why.
pub(super) fn unrepaired(layout: &Layout, stuck: &[Stuck]) -> Vec<Refusal> {
    let cluster = layout.cluster;
    let note = |(partitions, why): (Vec<PartitionIndex>, Refusal)| {
        let mut keepers = BTreeSet::new();
        for &partition in &partitions {
            keepers.extend(layout.slot(partition).origin.iter().filter(|&&broker| {
                layout.site(broker).role == Role::Leaving
                    || layout.ailments.of(partition, broker) == Some(Ailment::Offline)
            }));
        }
        let topics: BTreeSet<_> = partitions.iter().map(|&partition| &cluster.topic_of(partition).name).collect();
        let cause = format!(
            "{} {} {} of {}, offline: {}",
            cluster.name_brokers(&Vec::from_iter(keepers.iter().copied())),
            if keepers.len() == 1 { "keeps" } else { "keep" },
            counted(partitions.len(), "partition"),
            listed(topics),
            why.cause()
        );
        Refusal::new(cause, why.remedy())
    };
    explain(layout, stuck.iter()).into_iter().map(note).collect()
}

fn reason(layout: &Layout, such: &[&Stuck]) -> Refusal {
    let (cluster, first) = (layout.cluster, such[0]);
    let name = cluster.partition_name(first.partition);
    let names = cluster.name_partitions(&Vec::from_iter(such.iter().map(|one| one.partition)));
    match first.obstacle {
        Obstacle::OutOfScope => Refusal::new(format!("the request keeps {names} from changing"), "let the topic move"),
        Obstacle::NoSource => {
            let holders = &cluster.partition(first.partition).state.replicas;
            let is_down = |&broker| layout.ailments.of(first.partition, broker) == Some(Ailment::Stopped);
            let (fault, remedy) = match holders.iter().all(is_down) {
                true => ("every broker that holds it is down", "start one of them first, or delete the topic"),
                false => (
                    "none of its replicas is both online and in sync",
                    "bring back one that was in sync, or accept a loss of data with an unclean election",
                ),
            };
            Refusal::new(format!("{name} cannot be copied: {fault} ({})", listed(cluster.ids(holders))), remedy)
        }
        Obstacle::Moving => Refusal::new(format!("a move of {names} is under way"), "cancel it, and plan again"),
        Obstacle::TooFewBrokers => {
            let factor = layout.slot(first.partition).factor;
            let (needs, has) = (counted(factor, "replica"), counted(factor - first.gaps, "broker"));
            let mut remedy = "keep or add more running brokers, or lower the replication factor".to_owned();
            if layout.members.len() > factor - first.gaps || layout.has_cordons() {
                remedy += " (a broker does not count if it is cordoned, or its own replica is offline or behind)";
            }
            Refusal::new(format!("{name} needs {needs}, but only {has} can hold it"), remedy)
        }
        Obstacle::NoRoom => no_room(layout, such, &names),
        Obstacle::Budget => Refusal::new(format!("the budget does not reach to {names}"), "raise it, or plan again"),
    }
}

fn no_room(layout: &Layout, such: &[&Stuck], names: &str) -> Refusal {
    let tried = Vec::from_iter(such.iter().flat_map(|one| &one.tried).copied().collect::<BTreeSet<_>>());
    let size = |one: &Stuck| i128::from(layout.slot(one.partition).grown);
    let needed: i128 = such.iter().map(|one| size(one) * one.gaps as i128).sum();
    let room: i128 = tried.iter().flat_map(|&broker| layout.disks.rooms(broker)).map(|room| room.max(0)).sum();
    // Room that is scattered over directories is of no use to a large replica.
    let short =
        |one: &&Stuck| Some(size(one) - one.tried.iter().filter_map(|&at| layout.disks.largest_room(at)).max()?);
    let lacking = such.iter().filter_map(short).fold((needed - room).max(1), i128::max);
    Refusal::new(
        format!(
            "no disk has room for {names} under the ceiling of {}: {} is left to place, at the size that retention \
             allows, and {} is lacking on {}{}",
            layout.named_ceiling(),
            Bytes::nearest(needed as f64),
            Bytes::nearest(lacking as f64),
            layout.cluster.name_brokers(&tried),
            if layout.racks.len() > 1 { ", which would keep the rack spread" } else { "" },
        ),
        "add brokers or disk space there, shorten retention first, or raise the disk ceiling",
    )
}
