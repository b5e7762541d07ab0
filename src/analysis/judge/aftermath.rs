//! What a change leaves behind: replicas that are missing or badly placed, and links that are full.

use std::collections::BTreeSet;

use super::Transition;
use crate::admin::{AT_LIMIT, Resource};
use crate::cluster::{BrokerIndex, Cluster, PartitionIndex, Presence};
use crate::finding::Severity::{Error, Warning};
use crate::finding::{Code, Finding};
use crate::units::{Rate, counted, grouped};

impl Transition<'_> {
    /// The findings that hold once nothing more will happen.
    pub fn left_behind(&self) -> Vec<Finding> {
        let mut findings = self.later_disk_use();
        findings.extend(self.under_replicated());
        findings.extend(self.full_link());
        findings
    }

    /// The findings about the replica lists that were asked for, whether or not the moves have ended.
    pub fn placement(&self) -> Vec<Finding> {
        let (after, min_isr) = (self.after, self.after.min_isr_by_topic());
        let up = after.brokers.iter().filter(|broker| broker.presence == Presence::Up);
        let racks = up.filter_map(|broker| broker.rack.as_ref()).collect::<BTreeSet<_>>().len();
        let (mut at_min_isr, mut less_spread) = (Vec::new(), Vec::new());
        for ((index, old), new) in (0..).zip(&self.before.partitions).zip(&after.partitions) {
            if old.state.replicas == new.state.replicas && !new.state.moving {
                continue;
            }
            let (old, target) = (old.state.original(), new.state.target());
            let needed = after.rules.min_isr(min_isr[new.topic as usize], target.len());
            at_min_isr.extend((target.len() < old.len() && target.len() == needed).then_some(index));
            let [(old_racks, old_most), (new_racks, most)] = [&old, &target].map(|list| spread(after, list));
            let is_worse =
                new_racks < old_racks.min(target.len()) || most > old_most.max(target.len().div_ceil(racks.max(1)));
            less_spread.extend(is_worse.then_some(index));
        }
        let at_min_isr = (!at_min_isr.is_empty()).then(|| {
            let message = format!(
                "The moves leave {} at min ISR, with no replica to spare: while any one of their brokers restarts, acks=all writes fail. Keep one replica more than min.insync.replicas.",
                after.name_partitions(&at_min_isr)
            );
            Finding::new(Code::AtMinIsr, Warning, message)
        });
        let less_spread = (!less_spread.is_empty()).then(|| {
            let message = format!(
                "The moves put {} on fewer racks than before, or more replicas in one rack. Kafka does not check this. Replace each replica with one in the same rack.",
                after.name_partitions(&less_spread)
            );
            Finding::new(Code::RackSpreadReduced, Warning, message)
        });
        at_min_isr.into_iter().chain(less_spread).collect()
    }

    fn under_replicated(&self) -> Option<Finding> {
        let (after, min_isr) = (self.after, self.after.min_isr_by_topic());
        let (mut short, mut at_min_isr, mut missing) = (Vec::<PartitionIndex>::new(), 0, BTreeSet::new());
        for (index, partition) in (0..).zip(&after.partitions) {
            let state = &partition.state;
            if state.leader.is_some() && state.isr.len() < state.replicas.len() {
                short.push(index);
                let needed = after.rules.min_isr(min_isr[partition.topic as usize], state.replicas.len());
                at_min_isr += usize::from(state.isr.len() == needed);
                missing.extend(state.replicas.iter().filter(|&&broker| !state.in_isr(broker)));
            }
        }
        let spare = match at_min_isr {
            0 => String::new(),
            all if all == short.len() => " and at min ISR".into(),
            some => format!(" ({} of them at min ISR)", grouped(some)),
        };
        (!short.is_empty()).then(|| {
            let message = format!(
                "It ends with {} under-replicated{spare}, and nothing mends that: Kafka never replaces a replica by itself. Bring back the replicas on {}, or move them away with `brokersim plan`.",
                after.name_partitions(&short),
                after.name_brokers(&Vec::from_iter(missing))
            );
            let gist = format!("it leaves {} under-replicated", counted(short.len(), "partition"));
            Finding::new(Code::UnderReplicated, Warning, message).with_gist(gist)
        })
    }

    /// The fullest of the networks and disks that the steady load leaves at their limit, at the day's peak.
    fn full_link(&self) -> Option<Finding> {
        let load = &self.after.load;
        let peak = load.peak_factor() * load.grown(self.took);
        let full = steady_use(self.after, peak).filter(|used| used.share >= AT_LIMIT);
        let mut full: Vec<SteadyUse> = full.collect();
        full.sort_by(|a, b| b.share.total_cmp(&a.share));
        let &SteadyUse { broker, resource, capacity, share } = full.first()?;
        let before: Vec<SteadyUse> = steady_use(self.before, peak).filter(|used| used.share > 1.0).collect();
        let is_new =
            |now: &SteadyUse| before.iter().all(|then| (then.broker, then.resource) != (now.broker, now.resource));
        let severity = if full.iter().any(|now| now.share > 1.0 && is_new(now)) { Error } else { Warning };
        let named = format!("{}'s {resource}", self.after.name_brokers(&[broker]));
        let message = format!(
            "Afterwards clients and in-sync replicas ask for {:.0}% of {named} ({capacity}){}{}. Spread the load with `brokersim plan --policy traffic`, or add capacity.",
            100.0 * share,
            if load.daily.is_some() { " at the day's peak" } else { "" },
            if full.len() > 1 { format!(", and {} more are at their limit", full.len() - 1) } else { String::new() }
        );
        Some(Finding::new(Code::Saturated, severity, message).with_gist(format!("{named} is left at its limit")))
    }
}

struct SteadyUse {
    broker: BrokerIndex,
    resource: Resource,
    capacity: Rate,
    share: f64,
}

/// What clients and in-sync replicas ask of each network and disk, at `factor` times the write rates.
pub(super) fn steady_rates(cluster: &Cluster, factor: f64) -> Vec<[f64; 2]> {
    let mut rates = vec![[0.0; 2]; cluster.brokers.len()];
    for partition in &cluster.partitions {
        let Some(leader) = partition.state.leader else { continue };
        let (rate, isr) = (partition.write_rate.0 * factor, &partition.state.isr);
        isr.iter().for_each(|&broker| rates[usize::from(broker)][0] += rate);
        let readers = cluster.topics[partition.topic as usize].consumer_groups + isr.len().saturating_sub(1) as u32;
        rates[usize::from(leader)][1] += rate * f64::from(readers);
    }
    rates
}

fn steady_use(cluster: &Cluster, factor: f64) -> impl Iterator<Item = SteadyUse> {
    cluster.broker_indexes().zip(steady_rates(cluster, factor)).flat_map(|(broker, [incoming, outgoing])| {
        let spec = cluster.broker(broker);
        let uses = [
            (Resource::NetworkIn, incoming, Some(spec.network())),
            (Resource::NetworkOut, outgoing, Some(spec.network())),
            (Resource::Disk, incoming, spec.disk_throughput),
        ];
        uses.into_iter().filter_map(move |(resource, used, capacity)| {
            Some(SteadyUse { broker, resource, capacity: capacity?, share: used / capacity?.0 })
        })
    })
}

/// The racks that a replica list spans, and the most replicas in one of them.
fn spread(cluster: &Cluster, list: &[BrokerIndex]) -> (usize, usize) {
    let racks = || list.iter().filter_map(|&broker| cluster.broker(broker).rack.as_ref());
    let counts = racks().enumerate().filter(|&(at, rack)| racks().take(at).all(|earlier| earlier != rack));
    let counts = counts.map(|(_, rack)| racks().filter(|&other| other == rack).count());
    counts.fold((0, 0), |(racks, most), count| (racks + 1, most.max(count)))
}
