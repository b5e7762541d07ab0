//! A plan laid against its cluster: what it copies, what it leaves, and the files that go with it.

use crate::cluster::plan::{Plan, Reassignment, TopicPartition};
use crate::cluster::{BrokerIndex, Brokers, Cluster, PartitionIndex, Presence};
use crate::input::Problem;
use crate::units::Bytes;

/// One entry of a plan.
#[derive(Clone)]
pub(super) struct Change<'a> {
    pub entry: &'a Reassignment,
    pub partition: PartitionIndex,
    pub before: Brokers,
    pub after: Brokers,
    pub size: Bytes,
}

impl Change<'_> {
    /// The brokers that must copy the partition.
    pub fn receivers(&self) -> impl Iterator<Item = BrokerIndex> {
        self.after.iter().copied().filter(|broker| !self.before.contains(broker))
    }

    pub fn names_log_dirs(&self) -> bool {
        self.entry.log_dirs.iter().any(|dir| dir != "any")
    }

    fn bytes(&self) -> u64 {
        self.size.0.saturating_mul(self.receivers().count() as u64)
    }
}

/// The most that one batch may copy. A partition that is over a limit by itself goes alone.
#[derive(Clone, Copy, Default)]
pub(crate) struct BatchLimits {
    pub moves: Option<usize>,
    pub bytes: Option<Bytes>,
}

/// A plan, or part of one, whose topics, partitions and brokers all exist.
pub(crate) struct Proposal<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) changes: Vec<Change<'a>>,
}

impl<'a> Proposal<'a> {
    /// A problem's pointer starts at the plan.
    pub fn new(cluster: &'a Cluster, plan: &'a Plan) -> Result<Self, Problem> {
        let change = |entry: &'a Reassignment| {
            let partition = cluster.find_partition(&entry.topic, entry.partition)?;
            let after = replica_list(cluster, entry).map_err(|problem| problem.under("replicas"))?;
            let known = cluster.partition(partition);
            Ok(Change { entry, partition, before: known.state.target(), after, size: known.size })
        };
        let changes = (plan.partitions.iter().enumerate())
            .map(|(at, entry)| change(entry).map_err(|problem: Problem| problem.under(format!("partitions/{at}"))));
        Ok(Self { cluster, changes: changes.collect::<Result<_, _>>()? })
    }

    /// The number of partitions listed.
    pub fn len(&self) -> usize {
        self.changes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The number of replicas copied.
    pub fn moves(&self) -> usize {
        self.changes.iter().map(|change| change.receivers().count()).sum()
    }

    /// The bytes copied, at the partitions' present sizes.
    pub fn bytes(&self) -> Bytes {
        Bytes(self.changes.iter().map(Change::bytes).fold(0, u64::saturating_add))
    }

    pub fn plan(&self) -> Plan {
        Plan::new(self.changes.iter().map(|change| change.entry.clone()).collect())
    }

    /// The entries that copy a replica, and those that only reorder or drop. Kafka's tool charges
    /// every partition of a throttled file to the throttle, so the second kind is applied apart.
    pub fn split(&self) -> (Self, Self) {
        let (copying, rest) = self.changes.iter().cloned().partition(|change| change.receivers().next().is_some());
        (Self { cluster: self.cluster, changes: copying }, Self { cluster: self.cluster, changes: rest })
    }

    pub fn batches(&self, limits: BatchLimits) -> Vec<Self> {
        let mut batches: Vec<Self> = Vec::new();
        let (mut moves, mut bytes) = (0, 0_u64);
        for change in &self.changes {
            (moves, bytes) = (moves + change.receivers().count(), bytes.saturating_add(change.bytes()));
            let fits = limits.moves.is_none_or(|most| moves <= most) && limits.bytes.is_none_or(|most| bytes <= most.0);
            match batches.last_mut().filter(|_| fits) {
                Some(batch) => batch.changes.push(change.clone()),
                None => {
                    (moves, bytes) = (change.receivers().count(), change.bytes());
                    batches.push(Self { cluster: self.cluster, changes: vec![change.clone()] });
                }
            }
        }
        batches
    }

    /// The plan that undoes this one.
    pub fn rollback(&self) -> Plan {
        let cluster = self.cluster;
        let undo = |change: &Change| {
            let log_dir = |&broker: &BrokerIndex| {
                let known = cluster.partition(change.partition).log_dirs.iter().find(|&&(holder, _)| holder == broker);
                let path = known.and_then(|&(_, dir)| cluster.broker(broker).log_dirs[usize::from(dir)].path.clone());
                path.unwrap_or_else(|| "any".into())
            };
            Reassignment {
                replicas: cluster.ids(&change.before),
                log_dirs: change.before.iter().filter(|_| change.names_log_dirs()).map(log_dir).collect(),
                ..change.entry.clone()
            }
        };
        Plan::new(self.changes.iter().map(undo).collect())
    }

    /// Every partition's replica list once the plan has been carried out.
    pub(super) fn lists(&self) -> Vec<Brokers> {
        let mut lists: Vec<Brokers> =
            self.cluster.partitions.iter().map(|partition| partition.state.target()).collect();
        for change in &self.changes {
            lists[change.partition as usize] = change.after.clone();
        }
        lists
    }

    /// The partitions, listed or not, whose preferred leader will run and does not lead now.
    /// `in_scope` says which topics may be touched.
    pub fn election(&self, in_scope: &[bool]) -> Vec<TopicPartition> {
        let cluster = self.cluster;
        (cluster.partitions.iter().zip(self.lists()))
            .filter(|(partition, list)| {
                in_scope[partition.topic as usize]
                    && partition.state.leader != Some(list[0])
                    && cluster.broker(list[0]).presence == Presence::Up
            })
            .map(|(partition, _)| TopicPartition {
                topic: cluster.topics[partition.topic as usize].name.clone(),
                partition: partition.number,
            })
            .collect()
    }
}

fn replica_list(cluster: &Cluster, entry: &Reassignment) -> Result<Brokers, Problem> {
    let list: Brokers = entry.replicas.iter().map(|&id| cluster.find_broker(id)).collect::<Result<_, _>>()?;
    if list.is_empty() || (1..list.len()).any(|at| list[..at].contains(&list[at])) {
        let cause = format!("{:?} is not a replica list for {}-{}", entry.replicas, entry.topic, entry.partition);
        return Err(Problem::new(cause, "name at least one broker, and none twice"));
    }
    Ok(list)
}
