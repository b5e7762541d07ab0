//! The changes that a request leaves no choice about: emptying brokers and setting the replication factor.

use std::cmp::Reverse;

use super::Refusal;
use super::layout::{Copies, Layout, Role};
use super::meter::negated;
use super::storage::{ReplicaGoals, Storage};
use crate::cluster::{BrokerIndex, Brokers, PartitionIndex, Presence};
use crate::units::{Bytes, counted, listed};

/// Gives every partition its number of replicas, none of them on a leaving broker.
pub(super) fn place(layout: &mut Layout, goals: &ReplicaGoals) -> Result<(), Refusal> {
    let mut affected = affected(layout)?;
    if affected.is_empty() {
        return Ok(());
    }
    goals.sort(layout, &mut affected);
    let untouched = layout.clone();
    if place_in_order(layout, goals, &affected).is_err() {
        // Nearly full disks take the most when the largest partitions come first.
        *layout = untouched;
        affected.sort_by_key(|&partition| Reverse(layout.slot(partition).size));
        place_in_order(layout, goals, &affected)?;
    }
    check_budget(layout)
}

fn place_in_order(layout: &mut Layout, goals: &ReplicaGoals, affected: &[PartitionIndex]) -> Result<(), Refusal> {
    for &partition in affected {
        for broker in layout.slot(partition).replicas.clone() {
            if layout.site(broker).role == Role::Leaving {
                layout.remove(partition, broker);
            }
        }
    }
    let mut storage = Storage::new(layout, goals);
    for &partition in affected {
        while storage.layout.slot(partition).replicas.len() > storage.layout.slot(partition).factor {
            let replicas = storage.layout.slot(partition).replicas.clone();
            storage.remove(partition, most_dispensable(&storage, partition, replicas));
        }
        // With a lower factor, those that stay may share a rack where the one that left did not.
        while would_lose_spread(storage.layout, partition) {
            let doubled = storage.layout.doubled(partition).collect();
            storage.remove(partition, most_dispensable(&storage, partition, doubled));
        }
    }
    for &partition in affected {
        while storage.layout.slot(partition).replicas.len() < storage.layout.slot(partition).factor {
            storage.add(partition, receiver(&storage, partition)?);
        }
    }
    Ok(())
}

/// The partitions that must change, if all of them can.
fn affected(layout: &Layout) -> Result<Vec<PartitionIndex>, Refusal> {
    let cluster = layout.cluster;
    if layout.request.replication_factor == Some(0) {
        return Err(Refusal::new("a replication factor of 0 would keep no data", "give a factor of 1 or more"));
    }
    layout.request.check_removal(cluster, &layout.request.scope(cluster)?)?;
    let mut affected = Vec::new();
    for (partition, slot) in cluster.partition_indexes().zip(&layout.slots) {
        let with_role = |role| slot.origin.iter().filter(move |&&broker| layout.site(broker).role == role);
        let leaving = with_role(Role::Leaving).next();
        if leaving.is_none() && slot.factor == slot.origin.len() {
            continue;
        }
        let name = || cluster.partition_name(partition);
        let available = layout.members.len() + with_role(Role::Absent).count();
        if slot.factor > available {
            return Err(Refusal::new(
                format!(
                    "{} needs {}, but only {} can hold it",
                    name(),
                    counted(slot.factor, "replica"),
                    counted(available, "broker")
                ),
                "keep or add more running brokers, or lower the replication factor",
            ));
        }
        let holders = &cluster.partition(partition).state.replicas;
        if holders.iter().all(|&broker| cluster.broker(broker).presence != Presence::Up) {
            return Err(Refusal::new(
                format!(
                    "{} cannot be copied: every broker that holds it is down ({})",
                    name(),
                    listed(cluster.ids(holders))
                ),
                "start one of them first, or delete the topic",
            ));
        }
        affected.push(partition);
    }
    Ok(affected)
}

/// Whether filling the partition's gaps would leave it in fewer racks than it had and could have.
fn would_lose_spread(layout: &Layout, partition: PartitionIndex) -> bool {
    let slot = layout.slot(partition);
    let (racks, gaps) = (layout.racks_of(&slot.replicas), slot.factor - slot.replicas.len());
    racks + gaps < layout.racks_of(&slot.origin).min(slot.factor) && layout.unused_racks(partition).count() > gaps
}

/// The replica to drop: a stopped broker's, then one that shares its rack, then one out of sync,
/// then the busiest broker's. The last one in sync is spared.
fn most_dispensable(storage: &Storage, partition: PartitionIndex, among: Brokers) -> BrokerIndex {
    let layout = &storage.layout;
    let slot = layout.slot(partition);
    let isr = &layout.cluster.partition(partition).state.isr;
    let is_last_in_sync = |broker| slot.replicas.iter().filter(|held| isr.contains(held)).eq([&broker]);
    let rank = |broker: BrokerIndex| {
        let site = layout.site(broker);
        (
            is_last_in_sync(broker),
            site.role == Role::Member,
            Reverse(layout.in_rack(partition, site.rack)),
            isr.contains(&broker),
        )
    };
    let relief = |broker| storage.meter.strain(broker, negated(storage.load(partition)));
    // Reversed, so that a tie spares the preferred leader.
    let replicas = among.into_iter().rev();
    replicas
        .min_by(|&a, &b| rank(a).cmp(&rank(b)).then(relief(a).total_cmp(&relief(b))))
        .expect("there is one to spare")
}

/// The broker for one more replica, in a rack that has the fewest so far.
fn receiver(storage: &Storage, partition: PartitionIndex) -> Result<BrokerIndex, Refusal> {
    let layout = &storage.layout;
    let slot = layout.slot(partition);
    let open =
        (0..layout.racks.len()).filter(|&rack| layout.racks[rack].iter().any(|broker| !slot.replicas.contains(broker)));
    let fewest = open.clone().map(|rack| layout.in_rack(partition, rack)).min();
    let racks = open.clone().filter(|&rack| Some(layout.in_rack(partition, rack)) == fewest);
    // Once every rack has a replica, an uneven spread is better than no plan.
    let fallback = || storage.best_receiver(partition, open.clone().filter(|_| fewest > Some(0)));
    storage.best_receiver(partition, racks.clone()).or_else(fallback).ok_or_else(|| {
        let tried = racks.flat_map(|rack| &layout.racks[rack]).filter(|broker| !slot.replicas.contains(broker));
        Refusal::new(
            format!(
                "no disk has room for {} ({}) among the brokers that would keep its rack spread ({})",
                layout.cluster.partition_name(partition),
                Bytes(slot.size),
                listed(tried.map(|&broker| layout.cluster.broker(broker).id))
            ),
            "add brokers or disk space there, or shorten retention first",
        )
    })
}

fn check_budget(layout: &Layout) -> Result<(), Refusal> {
    if layout.affords(Copies::default()) {
        return Ok(());
    }
    let Copies { replicas, bytes } = layout.copied;
    Err(Refusal::new(
        format!(
            "the request takes {} and {}, which is over the budget",
            counted(replicas as usize, "move"),
            Bytes::nearest(bytes as f64)
        ),
        "raise the budget, or ask for less at a time",
    ))
}
