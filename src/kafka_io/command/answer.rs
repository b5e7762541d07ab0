//! What a tool can ask of the cluster, and its reply as that is put together.

use std::fmt::Display;

use super::dialect::Dialect;
use super::flags::Flags;
use crate::admin::View;
use crate::cluster::{BrokerId, BrokerIndex, Cluster, DirIndex, PartitionIndex};
use crate::input::Problem;
use crate::scenario::Action;

#[derive(Clone, Debug, Default)]
pub(crate) struct Reply {
    /// What the real tool prints, without stack traces.
    pub printed: String,
    /// The real tool's exit status.
    pub status: u8,
    /// What Kafka turned down, in brokersim's words. Any `actions` go ahead all the same.
    pub refusal: Option<Problem>,
    /// What this release does not have, and was simulated anyway.
    pub beyond_release: Vec<Problem>,
    /// What the real tool would leave unsaid.
    pub notes: Vec<String>,
    pub actions: Vec<Action>,
}

/// A tool's last words, and the cause behind them.
pub(super) struct Refused {
    pub printed: String,
    pub status: u8,
    pub problem: Problem,
}

impl Refused {
    pub fn new(printed: impl Into<String>, problem: Problem) -> Self {
        Self { printed: printed.into(), status: 1, problem }
    }
}

pub(super) struct Answer<'a> {
    pub live: &'a dyn View,
    pub cluster: &'a Cluster,
    pub dialect: Dialect,
    /// The command names ZooKeeper, and the tool of this release can talk to it.
    pub through_zookeeper: bool,
    /// The words after the tool's name.
    pub arguments: &'a str,
    pub reply: Reply,
}

impl<'a> Answer<'a> {
    pub fn new(live: &'a dyn View, flags: &'a Flags) -> Self {
        let cluster = live.cluster();
        Self {
            live,
            cluster,
            dialect: Dialect::of(cluster.release),
            through_zookeeper: flags.goes_through_zookeeper(cluster.release),
            arguments: &flags.arguments,
            reply: Reply { beyond_release: flags.beyond(cluster.release), ..Reply::default() },
        }
    }

    pub fn print(&mut self, text: impl AsRef<str>) {
        self.reply.printed += text.as_ref();
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.print(text);
        self.print("\n");
    }

    pub fn act(&mut self, action: Action) {
        self.reply.actions.push(action);
    }

    pub fn finish(mut self, done: Result<(), Refused>) -> Reply {
        if let Err(Refused { printed, status, problem }) = done {
            self.line(printed);
            (self.reply.status, self.reply.refusal) = (status, Some(problem));
        }
        self.reply
    }

    pub fn warn_of_zookeeper(&mut self) {
        self.line("Warning: --zookeeper is deprecated and will be removed in a future version of Kafka.");
        self.line("Use --bootstrap-server instead to specify a broker to connect to.");
    }

    pub fn live_brokers(&self) -> Vec<BrokerIndex> {
        self.cluster.broker_indexes().filter(|&broker| self.live.is_listed(broker)).collect()
    }

    /// The broker with this id, if the tools can see it.
    pub fn live_broker(&self, id: BrokerId) -> Result<BrokerIndex, Problem> {
        let broker = self.cluster.find_broker(id)?;
        if self.live.is_listed(broker) {
            return Ok(broker);
        }
        Err(Problem::new(format!("broker {id} is not running"), "start it first, or leave it out"))
    }

    /// `1,2,3`.
    pub fn ids(&self, brokers: &[BrokerIndex]) -> String {
        joined(self.cluster.ids(brokers), ",")
    }

    /// Every partition, by topic name and number.
    pub fn sorted_partitions(&self) -> impl Iterator<Item = PartitionIndex> + use<'a> {
        let cluster = self.cluster;
        cluster.topic_index.values().flat_map(|&topic| cluster.topics[topic as usize].partitions.iter().copied())
    }

    /// A log directory's path. One that the cluster file does not name gets a made-up one.
    pub fn path(&self, broker: BrokerIndex, dir: DirIndex) -> String {
        let broker = self.cluster.broker(broker);
        broker.log_dirs[usize::from(dir)].path.clone().unwrap_or_else(|| format!("/var/lib/kafka/data{}", broker.id))
    }
}

pub(super) fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The ending of a noun that counts `count` things.
pub(super) fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
