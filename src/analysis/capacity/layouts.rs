//! The clusters that sizing tries: this one with more, fewer or other brokers, or a new one.

use std::collections::BTreeMap;

use super::outlook::Outlook;
use super::question::{BrokerType, Question, Workload};
use crate::balance::{self, Request};
use crate::cluster::config::Config;
use crate::cluster::plan::{Move, Plan, Reassignment};
use crate::cluster::space::Dirs;
use crate::cluster::unknown::Fact;
use crate::cluster::{
    Broker, BrokerId, BrokerIndex, Brokers, Cluster, DirIndex, PartitionIndex, PartitionState, Presence,
};
use crate::cluster_file::{BrokerCount, BrokerEntry, ClusterFile, FormatVersion, TopicEntry};
use crate::input::{ListOr, Problem};
use crate::random::DEFAULT_SEED;
use crate::units::{Bytes, Time};

/// For a workload that does not say how many partitions it has.
pub(super) const PARTITIONS_PER_BROKER: u32 = 60;

/// A cluster with some number of brokers, and the way to it.
pub(super) struct Layout {
    pub cluster: Cluster,
    /// `None` if nothing has to move.
    pub plan: Option<Plan>,
}

pub(super) struct Way {
    /// The cluster before, with the new brokers running and empty.
    pub start: Cluster,
    pub plan: Plan,
    pub remove: Vec<BrokerId>,
}

/// What a layout is planned for. Where the disk is a choice, its brokers have the largest.
pub(super) struct Goal<'a> {
    pub kind: &'a BrokerType,
    pub outlook: &'a Outlook,
    pub question: &'a Question,
    pub date: Time,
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

impl Goal<'_> {
    pub fn unmoved(&self, cluster: &Cluster) -> Layout {
        let mut cluster = cluster.clone();
        self.kind.give_largest_disks(&mut cluster.brokers);
        Layout { cluster, plan: None }
    }

    /// Adds brokers like the last to the smallest racks, or takes the last ones from the largest.
    pub fn resized(&self, cluster: &Cluster, count: usize) -> Result<Layout, Problem> {
        let mut racks = racks_of(cluster);
        let last = |racks: &mut Racks| racks.values_mut().max_by_key(|ids| (ids.len(), ids.last().copied()))?.pop();
        let remove = (count..cluster.brokers.len()).filter_map(|_| last(&mut racks)).collect();
        let model = &cluster.brokers[cluster.brokers.len() - 1];
        let mut start = with_more(cluster, racks, model, count.saturating_sub(cluster.brokers.len()))?;
        self.kind.give_largest_disks(&mut start.brokers);
        self.rebalanced(start, remove)
    }

    /// Moves everything to new brokers, spread over the same racks.
    pub fn replaced(&self, cluster: &Cluster, count: usize) -> Result<Layout, Problem> {
        let racks = racks_of(cluster).into_keys().map(|rack| (rack, Vec::new())).collect();
        let model = self.kind.broker_like(&cluster.brokers[cluster.brokers.len() - 1]);
        let mut start = with_more(cluster, racks, &model, count)?;
        self.kind.give_largest_disks(&mut start.brokers[cluster.brokers.len()..]);
        self.rebalanced(start, cluster.brokers.iter().map(|broker| broker.id).collect())
    }

    /// [`placed`], and then balanced.
    pub fn created(&self, workload: &Workload, count: usize) -> Result<Layout, Problem> {
        let mut start = placed(workload, self.kind, count)?;
        self.kind.give_largest_disks(&mut start.brokers);
        Ok(Layout { plan: None, ..self.rebalanced(start, Vec::new())? })
    }

    fn rebalanced(&self, start: Cluster, remove: Vec<BrokerId>) -> Result<Layout, Problem> {
        let policy = balance::policy("balanced").expect("it is built in");
        let (mut seen, grown) = self.in_proportion(&start);
        // This plan is only counted with, so it may ignore racks that are unknown. Its simulation does not.
        seen.brokers.iter_mut().for_each(|broker| broker.unknown.remove(Fact::Rack));
        // Each directory is to be on target once the load has grown. The planner takes no ceiling of 1% or less.
        let ceiling = (100.0 * self.question.targets.utilisation / grown).max(2.0);
        let request = Request { remove, disk_ceiling: Some(ceiling), seed: DEFAULT_SEED, ..Request::default() };
        // A tight fit may need more room to be placed than it ends up using. The target judges the result.
        let unbounded = |_| policy.plan(&seen, &Request { disk_ceiling: Some(100.0), ..request.clone() });
        let plan = policy.plan(&seen, &request).or_else(unbounded);
        let plan = plan.map_err(|refusal| Problem::new(refusal.cause(), refusal.remedy()))?;
        let way = Way { start, plan, remove: request.remove };
        let has_moves = !way.plan.partitions.is_empty() || !way.remove.is_empty();
        Ok(Layout { cluster: way.end()?, plan: has_moves.then_some(way.plan) })
    }

    /// The load of the date, scaled to today's bytes so that it fits the disks it starts on, and by how much it was.
    fn in_proportion(&self, cluster: &Cluster) -> (Cluster, f64) {
        if let [only] = self.outlook.courses.all[..] {
            return (cluster.clone(), only.factor(self.date));
        }
        let bytes = |cluster: &Cluster| cluster.partitions.iter().map(|one| one.size.as_f64()).sum::<f64>();
        let mut later = self.outlook.cluster_on(cluster.clone(), self.date);
        let grown = if bytes(cluster) > 0.0 { (bytes(&later) / bytes(cluster)).max(1.0) } else { 1.0 };
        for partition in &mut later.partitions {
            partition.size = Bytes::nearest(partition.size.as_f64() / grown);
            partition.write_rate.0 /= grown;
        }
        (later, grown)
    }
}

impl Way {
    /// From the cluster `before` to one with these `brokers`. The new ones have the highest ids.
    pub fn between(before: &Cluster, brokers: &[Broker], plan: Plan) -> Self {
        let mut start = before.clone();
        for broker in brokers {
            match before.find_broker(broker.id) {
                Ok(at) => start.brokers[usize::from(at)] = broker.clone(),
                Err(_) => start.brokers.push(broker.clone()),
            }
        }
        let is_gone = |id: &BrokerId| brokers.binary_search_by_key(id, |broker| broker.id).is_err();
        Self { start, plan, remove: before.brokers.iter().map(|broker| broker.id).filter(is_gone).collect() }
    }

    /// The cluster once the moves have ended.
    pub fn end(&self) -> Result<Cluster, Problem> {
        let mut cluster = self.start.clone();
        carry_out(&mut cluster, &self.plan)?;
        cluster.brokers.retain(|broker| !self.remove.contains(&broker.id));
        // Brokers are named by position, and removing some has moved the others.
        let positions: Vec<_> = self.start.brokers.iter().map(|broker| cluster.find_broker(broker.id).ok()).collect();
        for partition in &mut cluster.partitions {
            let moved = partition.state.replicas.iter().map(|&broker| positions[usize::from(broker)]);
            let stuck = || Problem::new("a broker cannot be emptied", "keep it");
            let replicas = moved.collect::<Option<Brokers>>().ok_or_else(stuck)?;
            partition.log_dirs.iter_mut().zip(&replicas).for_each(|((on, _), &broker)| *on = broker);
            partition.state = PartitionState::created(replicas, |_| true);
        }
        Ok(cluster)
    }
}

/// The plan that puts every replica where this cluster has it.
pub(super) fn plan_for(cluster: &Cluster) -> Plan {
    let entry = |(index, dirs): (PartitionIndex, Dirs)| {
        let replicas = &cluster.partition(index).state.replicas;
        let path = |(&broker, dir): (&BrokerIndex, DirIndex)| {
            let all = &cluster.broker(broker).log_dirs;
            all[usize::from(dir)].path.clone().filter(|_| all.len() > 1)
        };
        let log_dirs = replicas.iter().zip(dirs).map(path).collect::<Option<_>>().unwrap_or_default();
        Reassignment { log_dirs, ..cluster.entry_for(index, replicas) }
    };
    Plan::new(cluster.partition_indexes().zip(cluster.replica_dirs()).map(entry).collect())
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

/// Gives each partition its planned replicas, and a directory for each in their order. A replica is
/// where the plan says, else where it was, else where Kafka puts it when all moves start at once.
fn carry_out(cluster: &mut Cluster, plan: &Plan) -> Result<(), Problem> {
    let mut logs: Vec<Vec<u32>> = cluster.brokers.iter().map(|broker| vec![0; broker.log_dirs.len()]).collect();
    let cordoned: Vec<_> = cluster.brokers.iter().map(|broker| cluster.cordoned_dirs(broker)).collect();
    let dirs = cluster.replica_dirs();
    for (partition, dirs) in cluster.partitions.iter_mut().zip(dirs) {
        partition.log_dirs = partition.state.replicas.iter().copied().zip(dirs).collect();
        partition.log_dirs.iter().for_each(|&(broker, dir)| logs[usize::from(broker)][usize::from(dir)] += 1);
    }
    for entry in &plan.partitions {
        let Move { partition, target, log_dirs: named } = cluster.resolve_move(entry)?;
        let partition = &mut cluster.partitions[partition as usize];
        let place = |&broker: &BrokerIndex| {
            let known = named.iter().chain(&partition.log_dirs).find(|&&(on, _)| on == broker).map(|&(_, dir)| dir);
            let logs = &mut logs[usize::from(broker)];
            let dir = known.unwrap_or_else(|| {
                cluster.brokers[usize::from(broker)].next_log_dir(logs, cordoned[usize::from(broker)])
            });
            logs[usize::from(dir)] += u32::from(!partition.state.replicas.contains(&broker));
            (broker, dir)
        };
        partition.log_dirs = target.iter().map(place).collect();
        partition.state.replicas = target;
    }
    Ok(())
}

/// One topic with its retention full, placed as Kafka places a new topic.
pub(super) fn placed(workload: &Workload, kind: &BrokerType, count: usize) -> Result<Cluster, Problem> {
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
        retention_check_in: None,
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
    Ok(Cluster { assumed: Vec::new(), ..file.build(DEFAULT_SEED)? })
}
