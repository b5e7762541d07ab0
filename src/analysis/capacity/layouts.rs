//! The clusters that sizing tries: this one with more, fewer or other brokers, or a new one.

use std::collections::BTreeMap;

use super::question::{BrokerType, Workload};
use crate::balance::{self, Request};
use crate::cluster::config::Config;
use crate::cluster::plan::Plan;
use crate::cluster::{Broker, BrokerId, Cluster, PartitionState, Presence};
use crate::cluster_file::{BrokerCount, BrokerEntry, ClusterFile, FormatVersion, TopicEntry};
use crate::input::{ListOr, Problem};
use crate::random::DEFAULT_SEED;
use crate::units::Bytes;

/// For a workload that does not say how many partitions it has.
pub(super) const PARTITIONS_PER_BROKER: u32 = 60;

/// A cluster with some number of brokers, and the way to it.
pub(super) struct Layout {
    pub cluster: Cluster,
    /// `None` if nothing has to move.
    pub way: Option<Way>,
}

pub(super) struct Way {
    /// The present cluster, with the new brokers running and empty.
    pub start: Cluster,
    pub plan: Plan,
    pub remove: Vec<BrokerId>,
}

/// The cluster once its brokers and disks are back, its moves have ended and all is in sync.
pub(super) fn healed(cluster: &Cluster) -> Cluster {
    let mut healed = cluster.clone();
    for broker in &mut healed.brokers {
        broker.presence = Presence::Up;
        broker.log_dirs.iter_mut().for_each(|dir| dir.failed = false);
    }
    for partition in healed.partitions.iter_mut().filter(|partition| !is_whole(&partition.state)) {
        partition.state = PartitionState::created(partition.state.target(), |_| true);
        partition.log_dirs.retain(|(broker, _)| partition.state.replicas.contains(broker));
    }
    healed.partitions.iter_mut().for_each(|partition| partition.lag.clear());
    healed
}

pub(super) fn is_whole(state: &PartitionState) -> bool {
    !state.moving && state.leader.is_some() && state.isr.len() == state.replicas.len()
}

/// Adds brokers like the last to the smallest racks, or takes the last ones from the largest.
pub(super) fn resized(cluster: &Cluster, count: usize) -> Result<Layout, Problem> {
    let mut racks = racks_of(cluster);
    let last = |racks: &mut Racks| racks.values_mut().max_by_key(|ids| (ids.len(), ids.last().copied()))?.pop();
    let remove = (count..cluster.brokers.len()).filter_map(|_| last(&mut racks)).collect();
    let model = &cluster.brokers[cluster.brokers.len() - 1];
    rebalanced(with_more(cluster, racks, model, count.saturating_sub(cluster.brokers.len()))?, remove)
}

/// Moves everything to new brokers, spread over the same racks.
pub(super) fn replaced(cluster: &Cluster, kind: &BrokerType, count: usize) -> Result<Layout, Problem> {
    let racks = racks_of(cluster).into_keys().map(|rack| (rack, Vec::new())).collect();
    let start = with_more(cluster, racks, &kind.broker_like(&cluster.brokers[cluster.brokers.len() - 1]), count)?;
    rebalanced(start, cluster.brokers.iter().map(|broker| broker.id).collect())
}

type Racks<'a> = BTreeMap<&'a Option<String>, Vec<BrokerId>>;

fn racks_of(cluster: &Cluster) -> Racks<'_> {
    let mut racks = Racks::new();
    cluster.brokers.iter().for_each(|broker| racks.entry(&broker.rack).or_default().push(broker.id));
    racks
}

fn with_more(cluster: &Cluster, mut racks: Racks, model: &Broker, count: usize) -> Result<Cluster, Problem> {
    let mut larger = cluster.clone();
    for _ in 0..count {
        let id = larger.brokers[larger.brokers.len() - 1].id.checked_add(1);
        let id = id.ok_or_else(|| Problem::new("there is no broker id after the last", "use smaller ids"))?;
        let (&rack, ids) = racks.iter_mut().min_by_key(|(_, ids)| ids.len()).expect("a cluster has brokers");
        ids.push(id);
        larger.brokers.push(Broker { id, rack: rack.clone(), ..model.clone() });
    }
    Ok(larger)
}

fn rebalanced(start: Cluster, remove: Vec<BrokerId>) -> Result<Layout, Problem> {
    // Sizing judges the disks by its own targets.
    let request = Request { remove, disk_ceiling: Some(100.0), seed: DEFAULT_SEED, ..Request::default() };
    let policy = balance::built_in("balanced").expect("it is built in");
    let plan = policy.draft(&start, &request).map_err(|refusal| Problem::new(refusal.cause(), refusal.remedy()))?.plan;
    let mut cluster = start.clone();
    cluster.brokers.retain(|broker| !request.remove.contains(&broker.id));
    let mut lists: Vec<Option<&[BrokerId]>> = vec![None; start.partitions.len()];
    for entry in &plan.partitions {
        lists[start.find_partition(&entry.topic, entry.partition)? as usize] = Some(&entry.replicas);
    }
    // Brokers are named by position, and removing some has moved the others.
    for (at, planned) in lists.into_iter().enumerate() {
        let ids = planned.map_or_else(|| start.ids(&start.partitions[at].state.replicas), <[_]>::to_vec);
        let replicas = ids.into_iter().map(|id| cluster.find_broker(id)).collect::<Result<_, _>>()?;
        let partition = &mut cluster.partitions[at];
        (partition.state, partition.log_dirs) = (PartitionState::created(replicas, |_| true), Vec::new());
    }
    Ok(Layout { cluster, way: Some(Way { start, plan, remove: request.remove }) })
}

/// One topic with its retention full, placed as Kafka places a new topic and then balanced.
pub(super) fn created(workload: &Workload, kind: &BrokerType, count: usize) -> Result<Layout, Problem> {
    let mut config = Config::default();
    config.set("retention.ms", (workload.retention.seconds() * 1000.0).ceil());
    config.set("min.insync.replicas", workload.min_isr);
    let topic = TopicEntry {
        name: "workload".into(),
        config,
        consumer_groups: Some(workload.consumer_groups),
        partition_count: Some(workload.partitions.unwrap_or(PARTITIONS_PER_BROKER * count as u32).into()),
        replication_factor: Some(workload.replication_factor),
        size: Some(Bytes::nearest(workload.write_rate.0 * workload.retention.seconds())),
        write_rate: Some(workload.write_rate),
        ..TopicEntry::default()
    };
    let &BrokerType { network, disk, disk_throughput, .. } = kind;
    let file = ClusterFile {
        schema: None,

        version: FormatVersion,
        kafka: None,
        controller: None,
        config: Config::default(),
        load: Default::default(),
        broker_defaults: BrokerEntry { network, disk, disk_throughput, ..BrokerEntry::default() },
        brokers: ListOr::Object(BrokerCount { count: count as u32, racks: workload.racks }),
        topics: vec![topic],
    };
    let cluster = Cluster { assumed: Vec::new(), ..file.build(DEFAULT_SEED)? };
    Ok(Layout { way: None, ..rebalanced(cluster, Vec::new())? })
}
