//! How even a cluster is, in the figures by which plans are judged.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::cluster::{BrokerIndex, Brokers, Cluster, Partition, Presence};

/// Each skew is the most that one broker carries over the mean, so 1 is even. Where brokers differ,
/// loads are first divided by capacity: disk size for replicas and disk, network for leaders.
/// A partition in mid-move counts as at its target.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Balance {
    pub replica_skew: f64,
    pub preferred_leader_skew: f64,
    pub disk_skew: f64,
    /// By the write rate that each broker is preferred to lead; by size in a cluster without write rates.
    pub leader_bytes_skew: f64,
    /// Partitions that could be split more evenly over racks.
    pub rack_violations: usize,
}

impl Balance {
    /// The balance among the brokers that run or hold a replica.
    pub fn of(cluster: &Cluster) -> Self {
        Self::without(cluster, &[])
    }

    /// As [`Balance::of`], but brokers in `leaving` count only while they hold a replica.
    pub fn without(cluster: &Cluster, leaving: &[BrokerIndex]) -> Self {
        let lists: Vec<Brokers> = cluster.partitions.iter().map(|partition| partition.state.target()).collect();
        Self::with_lists(cluster, &lists, leaving)
    }

    /// The balance if the partitions had these replicas.
    pub(super) fn with_lists(cluster: &Cluster, lists: &[Brokers], leaving: &[BrokerIndex]) -> Self {
        let led_bytes = leader_bytes(cluster);
        let [mut replicas, mut disk, mut leaders, mut led] = [(); 4].map(|()| vec![0.0; cluster.brokers.len()]);
        for (partition, list) in cluster.partitions.iter().zip(lists) {
            for (position, broker) in list.iter().copied().map(usize::from).enumerate() {
                replicas[broker] += 1.0;
                disk[broker] += partition.size.as_f64();
                if position == 0 {
                    leaders[broker] += 1.0;
                    led[broker] += led_bytes(partition);
                }
            }
        }
        let stays = |index| {
            let broker = cluster.broker(index);
            broker.presence == Presence::Up && !leaving.contains(&index) && !cluster.is_cordoned(broker)
        };
        let counted: Vec<BrokerIndex> =
            cluster.broker_indexes().filter(|&broker| stays(broker) || replicas[usize::from(broker)] > 0.0).collect();
        let (disks, networks) = (disk_weights(cluster), network_weights(cluster));
        Self {
            replica_skew: skew(&replicas, &disks, &counted),
            preferred_leader_skew: skew(&leaders, &networks, &counted),
            disk_skew: skew(&disk, &disks, &counted),
            leader_bytes_skew: skew(&led, &networks, &counted),
            rack_violations: rack_violations(cluster, lists, &counted),
        }
    }
}

fn skew(loads: &[f64], weights: &[f64], counted: &[BrokerIndex]) -> f64 {
    let brokers = counted.iter().map(|&broker| (loads[usize::from(broker)], weights[usize::from(broker)]));
    let (load, weight) = brokers.clone().fold((0.0, 0.0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    if load == 0.0 { 1.0 } else { brokers.map(|(load, weight)| load / weight).fold(0.0, f64::max) * weight / load }
}

fn rack_violations(cluster: &Cluster, lists: &[Brokers], counted: &[BrokerIndex]) -> usize {
    let racks = rack_numbers(cluster);
    let rack = |broker: &BrokerIndex| racks[usize::from(*broker)];
    let mut sizes = vec![0; racks.iter().max().map_or(0, |last| last + 1)];
    counted.iter().for_each(|broker| sizes[rack(broker)] += 1);
    let violates = |target: &&Brokers| {
        let held = |number| target.iter().filter(|broker| rack(broker) == number).count();
        let most = target.iter().map(|broker| held(rack(broker))).max().unwrap_or(0);
        most > 1 && sizes.iter().enumerate().any(|(number, &size)| held(number) < size.min(most - 1))
    };
    lists.iter().filter(violates).count()
}

/// Each broker's rack as a number from 0. As in KRaft, brokers without a rack form one.
pub(super) fn rack_numbers(cluster: &Cluster) -> Vec<usize> {
    let names = Vec::from_iter(cluster.brokers.iter().map(|broker| &broker.rack).collect::<BTreeSet<_>>());
    cluster.brokers.iter().map(|broker| names.partition_point(|&name| *name < broker.rack)).collect()
}

/// What leading a partition weighs: its write rate, or its size if the cluster states no rates.
pub(super) fn leader_bytes(cluster: &Cluster) -> fn(&Partition) -> f64 {
    if has_write_rates(cluster) { |partition| partition.write_rate.0 } else { |partition| partition.size.as_f64() }
}

pub(super) fn has_write_rates(cluster: &Cluster) -> bool {
    cluster.partitions.iter().any(|partition| partition.write_rate.0 > 0.0)
}

/// Each broker's disk size over the mean. A broker with no stated size counts as average.
pub(super) fn disk_weights(cluster: &Cluster) -> Vec<f64> {
    let stated = cluster.brokers.iter().map(|broker| broker.working_disk().filter(|disk| disk.0 > 0));
    let (sum, count) =
        stated.clone().flatten().fold((0.0, 0.0), |(sum, count), disk| (sum + disk.as_f64(), count + 1.0));
    stated.map(|disk| disk.map_or(1.0, |disk| disk.as_f64() / (sum / count))).collect()
}

/// Each broker's network capacity over the first's.
pub(super) fn network_weights(cluster: &Cluster) -> Vec<f64> {
    cluster.brokers.iter().map(|broker| broker.network().0 / cluster.brokers[0].network().0).collect()
}
