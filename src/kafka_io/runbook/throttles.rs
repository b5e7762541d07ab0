//! Throttles as `kafka-configs` sets them: those that a runbook finds, and those that Kafka's tool cannot set.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Runbook, Stage};
use crate::cluster::config::{Config, FOLLOWER_RATE, FOLLOWER_REPLICAS, LEADER_RATE, LEADER_REPLICAS, LOG_DIR_RATE};
use crate::cluster::throttled_replicas::ThrottledReplicas;
use crate::cluster::{BrokerId, Cluster, Presence};

const RATES: [&str; 3] = [LEADER_RATE, FOLLOWER_RATE, LOG_DIR_RATE];
const LISTS: [&str; 2] = [LEADER_REPLICAS, FOLLOWER_REPLICAS];

/// Rates by broker and lists by topic. It is shown as a line of `TYPE NAME SETTINGS` for each.
#[derive(Default)]
pub(crate) struct Throttles {
    pub(super) brokers: BTreeMap<BrokerId, Config>,
    pub(super) topics: BTreeMap<String, Config>,
}

impl Throttles {
    /// Those of the running brokers, and of the topics that are `wanted`.
    pub fn of(cluster: &Cluster, wanted: impl Fn(&str) -> bool) -> Self {
        let only = |config: &Config, keys: &[&str]| {
            let mut kept = Config::default();
            let entries = config.entries().filter(|(key, value)| keys.contains(key) && !value.is_empty());
            entries.for_each(|(key, value)| kept.set(key, value.replace(char::is_whitespace, "")));
            Some(kept).filter(|kept| !kept.is_empty())
        };
        let brokers = cluster.brokers.iter().filter(|broker| broker.presence == Presence::Up);
        let topics = cluster.topics.iter().filter(|topic| wanted(&topic.name));
        Self {
            brokers: brokers.filter_map(|broker| Some((broker.id, only(&broker.config, &RATES)?))).collect(),
            topics: topics.filter_map(|topic| Some((topic.name.clone(), only(&topic.config, &LISTS)?))).collect(),
        }
    }

    /// The `--entity-type`, `--entity-name` and `--add-config` of each command that sets them.
    pub fn commands(&self) -> impl Iterator<Item = (&'static str, String, String)> {
        let brokers = self.brokers.iter().map(|(id, config)| ("brokers", id.to_string(), config));
        let topics = self.topics.iter().map(|(name, config)| ("topics", name.clone(), config));
        brokers.chain(topics).map(|(kind, name, config)| {
            let entry = |(key, value): (&str, &str)| match value.contains(',') {
                true => format!("{key}=[{value}]"),
                false => format!("{key}={value}"),
            };
            (kind, name, Vec::from_iter(config.entries().map(entry)).join(","))
        })
    }
}

impl fmt::Display for Throttles {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.commands().try_for_each(|(kind, name, settings)| writeln!(f, "{kind} {name} {settings}"))
    }
}

impl Runbook<'_> {
    /// The topics whose lists a `--verify` of this runbook deletes.
    pub(super) fn topics(&self) -> BTreeSet<String> {
        let under_way = self.under_way();
        let plans = self.stages.iter().map(|stage| &stage.plan).chain(&under_way);
        plans.flat_map(|plan| &plan.partitions).map(|entry| entry.topic.clone()).collect()
    }

    /// The throttles of the cluster file that this runbook's commands delete.
    pub(super) fn earlier_throttles(&self) -> Throttles {
        let topics = self.topics();
        if topics.is_empty() { Throttles::default() } else { Throttles::of(self.cluster, |name| topics.contains(name)) }
    }

    /// What `--execute --throttle` would set on the running brokers, if the stage moves a replica off a stopped
    /// one. From 2.6 the tool asks each source to set its own rate, and gives up when one does not answer.
    pub(super) fn throttles_by_hand(&self, stage: &Stage) -> Option<Throttles> {
        let (cluster, [rate, dir_rate]) = (self.cluster, self.rates(stage));
        let rate = rate.filter(|_| cluster.release.tools().reassigns_through_broker)?;
        let (mut brokers, mut lists) = (BTreeSet::new(), BTreeMap::<&str, [ThrottledReplicas; 2]>::new());
        for entry in &stage.plan.partitions {
            let one = cluster.resolve_move(entry).ok()?;
            let sources = cluster.partition(one.partition).state.target();
            for &broker in sources.iter().chain(&one.target) {
                let list = &mut lists.entry(&entry.topic).or_default()[usize::from(!sources.contains(&broker))];
                list.insert(entry.partition, cluster.broker(broker).id);
                brokers.insert(broker);
            }
        }
        let config = |keys: &[&str], values: &[Option<String>]| {
            let mut config = Config::default();
            keys.iter().zip(values).for_each(|(key, value)| value.iter().for_each(|value| config.set(key, value)));
            config
        };
        let rates = config(&RATES, &[Some(rate), Some(rate), dir_rate].map(|rate| Some(format!("{:.0}", rate?.0))));
        let (running, stopped): (Vec<_>, Vec<_>) =
            brokers.into_iter().map(|broker| cluster.broker(broker)).partition(|it| it.presence == Presence::Up);
        let of_topic = |(name, lists): (&str, [ThrottledReplicas; 2])| {
            (name.to_owned(), config(&LISTS, &lists.map(|list| Some(list.to_string()))))
        };
        (!stopped.is_empty()).then(|| Throttles {
            brokers: running.iter().map(|broker| (broker.id, rates.clone())).collect(),
            topics: lists.into_iter().map(of_topic).collect(),
        })
    }
}
