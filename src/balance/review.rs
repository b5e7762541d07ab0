//! What an operator should know of a plan before running it, whoever made it.

use std::collections::BTreeSet;

use super::layout::Layout;
use super::measure::{Balance, disk_weights, has_write_rates};
use super::proposal::{Change, Proposal};
use super::shares::Shares;
use super::{Refusal, Request};
use crate::cluster::{BrokerIndex, Presence};
use crate::units::{Bytes, counted, listed};

/// A disk that a plan fills past this fraction has little left for what is written meanwhile.
const NEARLY_FULL: f64 = 0.9;

pub(crate) struct Review {
    pub before: Balance,
    pub after: Balance,
    /// The least that any plan must copy to leave every disk at exactly its share, and no rack violation.
    pub lower_bound: Bytes,
    pub has_write_rates: bool,
    pub warnings: Vec<String>,
}

impl Proposal<'_> {
    pub fn review(&self, request: &Request) -> Result<Review, Refusal> {
        let cluster = self.cluster;
        let mut request = request.clone();
        if let Some(kept) = request.broker_list.take() {
            request.remove.extend(cluster.brokers.iter().map(|broker| broker.id).filter(|id| !kept.contains(id)));
        }
        request.disable_rack_aware = false;
        let layout = Layout::new(cluster, &request)?;
        let warnings = [
            self.full_disks(),
            self.stopped_targets(),
            self.leaderless(),
            self.at_min_isr(),
            self.moves_in_progress(),
            self.missing_sizes(),
            self.missing_racks(),
        ];
        Ok(Review {
            before: Balance::of(cluster),
            after: Balance::with_lists(cluster, &self.lists(), &request.leaving(cluster)?),
            lower_bound: lower_bound(&layout),
            has_write_rates: has_write_rates(cluster),
            warnings: warnings.into_iter().flatten().collect(),
        })
    }

    /// `3 partitions (a-0, a-1 and b-0)`, if any entry is such.
    fn those(&self, is_such: impl Fn(&Change) -> bool) -> Option<String> {
        let such: Vec<_> = self.changes.iter().filter(|change| is_such(change)).collect();
        let names = listed(such.iter().map(|change| self.cluster.partition_name(change.partition)));
        (!such.is_empty()).then(|| format!("{} ({names})", counted(such.len(), "partition")))
    }

    fn full_disks(&self) -> Option<String> {
        let cluster = self.cluster;
        let mut peaks = vec![0.0; cluster.brokers.len()];
        for partition in &cluster.partitions {
            partition.state.replicas.iter().for_each(|&broker| peaks[usize::from(broker)] += partition.size.as_f64());
        }
        let mut receivers = BTreeSet::new();
        for change in &self.changes {
            for broker in change.receivers() {
                peaks[usize::from(broker)] += change.size.as_f64();
                receivers.insert(broker);
            }
        }
        let nearly_full = |broker: BrokerIndex| {
            let fill = peaks[usize::from(broker)] / cluster.broker(broker).working_disk()?.as_f64().max(1.0);
            (fill > NEARLY_FULL).then(|| format!("{:.0}% on broker {}", fill * 100.0, cluster.broker(broker).id))
        };
        let fills = listed(receivers.into_iter().filter_map(nearly_full));
        (!fills.is_empty()).then(|| format!("while old and new replicas coexist, disk use can reach {fills}"))
    }

    fn stopped_targets(&self) -> Option<String> {
        let stopped = self.stopped(|change| &change.after)?;
        Some(format!(
            "Kafka's tool refuses this plan while it names a stopped broker ({stopped}); start it, or remove it too"
        ))
    }

    /// The ids of the brokers in these lists that do not run, if any.
    pub(super) fn stopped<'b>(&'b self, list: impl Fn(&'b Change) -> &'b [BrokerIndex]) -> Option<String> {
        let brokers = self.changes.iter().flat_map(list).map(|&broker| self.cluster.broker(broker));
        let ids: BTreeSet<_> =
            brokers.filter(|broker| broker.presence != Presence::Up).map(|broker| broker.id).collect();
        (!ids.is_empty()).then(|| listed(ids))
    }

    fn leaderless(&self) -> Option<String> {
        let those = self.those(|change| self.cluster.partition(change.partition).state.leader.is_none())?;
        Some(format!("nothing can be copied without a leader, and the plan has {those} with none"))
    }

    fn at_min_isr(&self) -> Option<String> {
        let min_isr = |change: &Change| self.cluster.topic_settings(self.cluster.topic_of(change.partition)).min_isr;
        let those =
            self.those(|change| change.after.len() < change.before.len() && change.after.len() <= min_isr(change))?;
        Some(format!(
            "{those} will have no more replicas than min.insync.replicas, so losing one stops writes with acks=all"
        ))
    }

    fn moves_in_progress(&self) -> Option<String> {
        let moving = self.cluster.partitions.iter().filter(|partition| partition.state.moving).count();
        (moving > 0).then(|| {
            format!(
                "the cluster is moving {}; the plan takes that as done, so let it end first",
                counted(moving, "partition")
            )
        })
    }

    fn missing_sizes(&self) -> Option<String> {
        let partitions = &self.cluster.partitions;
        (!partitions.is_empty() && partitions.iter().all(|partition| partition.size.0 == 0)).then(|| {
            "the cluster file gives no sizes, so disks play no part; import the output of kafka-log-dirs too".into()
        })
    }

    fn missing_racks(&self) -> Option<String> {
        let brokers = &self.cluster.brokers;
        let rackless: Vec<_> = brokers.iter().filter(|broker| broker.rack.is_none()).map(|broker| broker.id).collect();
        (1..brokers.len())
            .contains(&rackless.len())
            .then(|| format!("the brokers without a rack ({}) count as one rack of their own", listed(rackless)))
    }
}

/// What the brokers lack of their shares. Unless the replication factor changes, that is also what
/// the others hold above theirs. Or, if that is more, what partitions lack of their racks.
fn lower_bound(layout: &Layout) -> Bytes {
    let mut lacking = Shares::new(layout, &disk_weights(layout.cluster), |slot| slot.size as f64).of_broker;
    for slot in &layout.slots {
        slot.origin.iter().for_each(|&broker| lacking[usize::from(broker)] -= slot.size as f64);
    }
    let for_racks = layout.rack_violations().map(|partition| {
        let slot = layout.slot(partition);
        let missing =
            layout.unused_racks(partition).count().min(slot.factor.saturating_sub(layout.racks_of(&slot.origin)));
        missing as f64 * slot.size as f64
    });
    Bytes::nearest(lacking.iter().map(|bytes| bytes.max(0.0)).sum::<f64>().max(for_racks.sum()))
}
