//! Checks the steps that act on brokers, topics and load.

use std::collections::BTreeSet;

use super::{Checker, Fault};
use crate::cluster::{BrokerId, BrokerIndex, Partition, Presence};
use crate::cluster_file::check_scale;
use crate::input::{ListOr, Problem};
use crate::scenario::file::{
    ActionEntry, AddPartitionsEntry, BurstEntry, ConfigureEntry, FailuresEntry, RollEntry, SlowEntry, StartEntry, Which,
};
use crate::scenario::{Action, Configure, Elect, Failures, RollingRestart, Slow};
use crate::units::{Rate, Time, counted, grouped, listed};

const MAX_BURST: f64 = 1000.0;
const MAX_FAILURES: u64 = 100_000;

impl Checker<'_> {
    pub(super) fn action(&mut self, entry: ActionEntry) -> Result<Action, Fault> {
        Ok(match entry {
            ActionEntry::Stop(which) => Action::Stop(self.which(*which)?),
            ActionEntry::Crash(which) => Action::Crash(self.which(*which)?),
            ActionEntry::Demote(which) => Action::Demote(self.which(*which)?),
            ActionEntry::Start(entry) => {
                let StartEntry { broker, brokers, rack, wipe, startup } = *entry;
                Action::Start { brokers: self.which(Which { broker, brokers, rack })?, wipe, startup }
            }
            ActionEntry::Elect(entry) => self.elect(*entry)?,
            ActionEntry::Reassign(entry) => self.reassign(*entry)?,
            ActionEntry::Throttle(entry) => Action::Throttle(entry.rate),
            ActionEntry::Cancel(entry) => {
                Action::Cancel { preserve_throttles: entry.preserve_throttles, plan: self.optional_plan(entry.plan)? }
            }
            ActionEntry::CancelMoves(given) => self.cancel_moves(*given)?,
            ActionEntry::MoveLogDirs(entry) => self.move_log_dirs(*entry)?,
            ActionEntry::Verify(entry) => {
                Action::Verify { preserve_throttles: entry.preserve_throttles, plan: self.optional_plan(entry.plan)? }
            }
            ActionEntry::Wait(condition) => match *condition {
                crate::scenario::file::Wait::InSync => Action::WaitInSync,
                crate::scenario::file::Wait::Reassigned => Action::WaitReassigned,
            },
            ActionEntry::Rebalance(entry) => self.rebalance(*entry)?,
            ActionEntry::Decommission(entry) => self.decommission(*entry)?,
            ActionEntry::Balancer(entry) => self.balancer(*entry)?,
            ActionEntry::RollingRestart(entry) => self.rolling_restart(*entry)?,
            ActionEntry::FailLogDir(entry) => {
                let broker = self.broker(entry.broker).map_err(|problem| problem.under("broker"))?;
                Action::FailLogDir {
                    broker,
                    dir: self
                        .cluster
                        .broker(broker)
                        .find_log_dir(&entry.path)
                        .map_err(|problem| problem.under("path"))?,
                }
            }
            ActionEntry::RandomFailures(entry) => self.random_failures(*entry)?,
            ActionEntry::Slow(entry) => self.slow(&entry)?,
            ActionEntry::Burst(entry) => self.burst(*entry)?,
            ActionEntry::CreateTopic(topic) => {
                topic.add_to(self.cluster.to_mut(), self.seed)?;
                Action::CreateTopic(topic)
            }
            ActionEntry::AddPartitions(entry) => self.add_partitions(*entry)?,
            ActionEntry::AddBrokers(entries) => {
                let brokers = self.brokers(&entries.iter().filter_map(|entry| entry.id).collect::<Vec<_>>())?;
                for &broker in &brokers {
                    self.cluster.to_mut().brokers[usize::from(broker)].presence = Presence::Up;
                }
                Action::AddBrokers(brokers)
            }
            ActionEntry::Configure(entry) => Action::Configure(match *entry {
                ListOr::Object(one) => vec![self.configure(one)?],
                ListOr::List(all) if all.is_empty() => {
                    return Err(Problem::new("the list of changes is empty", "give at least one").into());
                }
                ListOr::List(all) => {
                    let check = |(at, one)| self.configure(one).map_err(|problem| problem.under(at));
                    all.into_iter().enumerate().map(check).collect::<Result<_, _>>()?
                }
            }),
            ActionEntry::Command(entry) => self.command(*entry)?,
        })
    }

    pub(super) fn broker(&self, id: BrokerId) -> Result<BrokerIndex, Problem> {
        self.cluster.find_broker(id)
    }

    pub(super) fn brokers(&self, ids: &[BrokerId]) -> Result<Vec<BrokerIndex>, Problem> {
        if ids.is_empty() {
            return Err(Problem::new("the list of brokers is empty", "name at least one"));
        }
        let check = |(at, &id): (usize, &BrokerId)| {
            if ids[..at].contains(&id) {
                return Err(Problem::new(format!("broker {id} is listed twice"), "list each broker once").under(at));
            }
            self.broker(id).map_err(|problem| problem.under(at))
        };
        ids.iter().enumerate().map(check).collect()
    }

    fn optional_brokers(&self, ids: Option<Vec<BrokerId>>) -> Result<Option<Vec<BrokerIndex>>, Problem> {
        ids.map(|ids| self.brokers(&ids).map_err(|problem| problem.under("brokers"))).transpose()
    }

    fn which(&self, which: Which) -> Result<Vec<BrokerIndex>, Problem> {
        match (which.broker, which.brokers, which.rack) {
            (Some(id), None, None) => Ok(vec![self.broker(id).map_err(|problem| problem.under("broker"))?]),
            (None, Some(ids), None) => self.brokers(&ids).map_err(|problem| problem.under("brokers")),
            (None, None, Some(rack)) => {
                let cluster = &self.cluster;
                let brokers: Vec<BrokerIndex> = cluster
                    .broker_indexes()
                    .filter(|&broker| cluster.broker(broker).rack.as_ref() == Some(&rack))
                    .collect();
                if !brokers.is_empty() {
                    return Ok(brokers);
                }
                let racks: BTreeSet<&String> =
                    cluster.brokers.iter().filter_map(|broker| broker.rack.as_ref()).collect();
                let remedy = if racks.is_empty() {
                    "give the brokers a `rack` in the cluster file".into()
                } else {
                    format!("the racks are {}", listed(racks))
                };
                Err(Problem::new(format!("unknown rack `{rack}`"), remedy).under("rack"))
            }
            _ => Err(Problem::new(
                "this step must name its brokers in one way",
                "give exactly one of `broker`, `brokers` and `rack`",
            )),
        }
    }

    fn rolling_restart(&self, entry: RollEntry) -> Result<Action, Problem> {
        if entry.elect_pace.is_some() && !entry.elect {
            return Err(Problem::new("there is no election to pace", r#"add "elect": true"#).under("elect_pace"));
        }
        if entry.by_rack && self.cluster.brokers.iter().any(|broker| broker.rack.is_none()) {
            return Err(Problem::new(
                "a restart by rack needs every broker's rack",
                "give the brokers a `rack` in the cluster file",
            )
            .under("by_rack"));
        }
        Ok(Action::RollingRestart(RollingRestart {
            brokers: self.optional_brokers(entry.brokers)?,
            downtime: entry.downtime,
            gate: entry.gate,
            by_rack: entry.by_rack,
            demote: entry.demote,
            elect: entry.elect.then(|| Elect::preferred(entry.elect_pace)),
        }))
    }

    fn random_failures(&self, entry: FailuresEntry) -> Result<Action, Problem> {
        let FailuresEntry { brokers, duration, every, downtime, wipe_chance } = entry;
        if every == Time::ZERO || duration.periods(every) > MAX_FAILURES {
            let cause = format!("this is over the limit of {} failures", grouped(MAX_FAILURES as usize));
            return Err(
                Problem::new(cause, "`every` is the mean time between two failures in the cluster").under("every")
            );
        }
        if !(0.0..=1.0).contains(&wipe_chance) {
            return Err(Problem::new(format!("{wipe_chance} is not a chance"), "give a number from 0 to 1")
                .under("wipe_chance"));
        }
        Ok(Action::RandomFailures(Failures {
            brokers: self.optional_brokers(brokers)?,
            duration,
            every,
            downtime,
            wipe_chance,
        }))
    }

    fn slow(&self, entry: &SlowEntry) -> Result<Action, Problem> {
        let &SlowEntry { broker, network, disk_throughput, duration } = entry;
        if network.or(disk_throughput).is_none()
            || [network, disk_throughput].iter().flatten().any(|&rate| rate < Rate(1.0))
        {
            return Err(Problem::new(
                "a slow broker needs a capacity above zero",
                "give `network`, `disk_throughput` or both",
            ));
        }
        Ok(Action::Slow(Slow {
            broker: self.broker(broker).map_err(|problem| problem.under("broker"))?,
            network,
            disk_throughput,
            duration,
        }))
    }

    pub(super) fn topics(&self, key: &str, names: &[String]) -> Result<(), Problem> {
        for (at, name) in names.iter().enumerate() {
            self.cluster.find_topic(name).map_err(|problem| problem.under(format!("{key}/{at}")))?;
        }
        Ok(())
    }

    fn burst(&self, entry: BurstEntry) -> Result<Action, Problem> {
        let BurstEntry { mut topics, factor, duration } = entry;
        self.topics("topics", &topics)?;
        if topics.is_empty() {
            return Err(Problem::new("the list of topics is empty", "name at least one").under("topics"));
        }
        if !(0.0..=MAX_BURST).contains(&factor) {
            return Err(Problem::new(
                format!("{factor} is not a load factor"),
                format!("give what `write_rate` is multiplied by, from 0 to {MAX_BURST}"),
            )
            .under("factor"));
        }
        topics.sort();
        topics.dedup();
        Ok(Action::Burst { topics, factor, duration })
    }

    pub(super) fn add_partitions(&mut self, entry: AddPartitionsEntry) -> Result<Action, Problem> {
        let AddPartitionsEntry { topic: name, total, replicas: lists } = entry;
        for (at, list) in lists.iter().flatten().enumerate() {
            self.brokers(list).map_err(|problem| problem.under(format!("replicas/{at}")))?;
        }
        let cluster = self.cluster.to_mut();
        let topic = cluster.find_topic(&name).map_err(|problem| problem.under("topic"))?;
        let numbers = cluster.new_partition_numbers(topic, total).map_err(|problem| problem.under("total"))?;
        let replicas = cluster.partition(cluster.topics[topic as usize].partitions[0]).state.target();
        let added = numbers.len() as u64;
        if lists.as_ref().is_some_and(|lists| lists.len() != numbers.len()) {
            let cause = format!("the topic gains {}", counted(numbers.len(), "partition"));
            return Err(Problem::new(cause, "give one list for each new partition").under("replicas"));
        }
        check_scale(cluster.partitions.len() as u64 + added, added * replicas.len() as u64)
            .map_err(|problem| problem.under("total"))?;
        // Only their names matter here; the run places them.
        for number in numbers {
            cluster.push_partition(Partition::empty(cluster, topic, number, replicas.clone()));
        }
        Ok(Action::AddPartitions { topic: name, total, replicas: lists })
    }

    fn configure(&self, entry: ConfigureEntry) -> Result<Configure, Problem> {
        let ConfigureEntry { topic, broker, set, delete } = entry;
        if topic.is_some() && broker.is_some() || set.is_empty() && delete.is_empty() {
            return Err(Problem::new(
                "this step does not say what to change",
                "give `set` or `delete`, and a `topic`, a `broker` or neither for the cluster",
            ));
        }
        for (at, key) in delete.iter().enumerate() {
            crate::cluster::config::check_key(key).map_err(|problem| problem.under(format!("delete/{at}")))?;
        }
        if let Some(name) = &topic {
            self.cluster.find_topic(name).map_err(|problem| problem.under("topic"))?;
        }
        let broker = broker.map(|id| self.broker(id).map_err(|problem| problem.under("broker"))).transpose()?;
        Ok(Configure { topic, broker, set, delete })
    }
}
