//! What can be seen of a running cluster, and what can be asked of it or done to it.
//!
//! Requests are those of Kafka's Admin API. Each takes effect at once, and what follows from it
//! takes time. Nothing here knows who asks, or who answers.

mod health;
mod limits;

use std::collections::BTreeSet;

use serde::Serialize;
use smallvec::SmallVec;

pub(crate) use health::Health;
pub(crate) use limits::{AT_LIMIT, Binding, Limit, Margin, Resource};

use crate::cluster::config::Config;
use crate::cluster::plan::Move;
use crate::cluster::release::Controller;
use crate::cluster::settings::TopicSettings;
use crate::cluster::throttled_replicas::ThrottledReplicas;
use crate::cluster::{BrokerId, BrokerIndex, Brokers, Cluster, DirIndex, PartitionIndex};
use crate::cluster_file::TopicEntry;
use crate::controller::{Decision, Refusal, Trigger};
use crate::input::Problem;
use crate::random::Random;
use crate::units::{Bytes, Rate, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BrokerState {
    /// A later step adds it.
    Planned,
    Starting,
    Running,
    Stopping,
    /// Its process is gone, and the controller does not know yet.
    Crashed,
    Down,
}

/// One copy of a partition on a disk.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReplicaLog {
    pub broker: BrokerIndex,
    pub dir: DirIndex,
    /// It is being built from the broker's own replica, in another log directory.
    pub future: bool,
    pub size: Bytes,
}

/// A replica that is behind, and is being sent what it lacks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow {
    pub partition: PartitionIndex,
    /// The same as `to` for a copy between log directories.
    pub from: BrokerIndex,
    pub to: BrokerIndex,
    pub rate: Rate,
    /// What sets the rate. `None` while the flow waits for bandwidth to be shared again.
    pub binding: Option<Binding>,
}

/// A change to a partition's leader, replicas or ISR, and its cause.
#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub time: Time,
    pub partition: PartitionIndex,
    pub trigger: Trigger,
    pub decision: Decision,
}

/// Whose settings a request alters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ConfigResource {
    Cluster,
    Broker(BrokerIndex),
    Topic(u32),
}

/// A cluster as an admin client and its metrics show it.
pub(crate) trait View {
    fn now(&self) -> Time;
    /// Partition states and settings are current. Sizes, lags and throttle lists are as of the last [`Admin::describe`].
    fn cluster(&self) -> &Cluster;
    fn seed(&self) -> u64;

    fn broker_state(&self, broker: BrokerIndex) -> BrokerState;
    /// Whether the broker is among the live ones. One that has crashed is, until that is noticed.
    fn is_listed(&self, broker: BrokerIndex) -> bool;
    fn is_dir_online(&self, broker: BrokerIndex, dir: DirIndex) -> bool;
    /// Its leader throttle and its follower throttle.
    fn throttles_on(&self, broker: BrokerIndex) -> [Option<Rate>; 2];
    /// What it sends, and what it receives.
    fn network_use(&self, broker: BrokerIndex) -> [Rate; 2];
    /// How much of a limit is in use, and its capacity. `None` where there is no such limit.
    fn use_of(&self, limit: Limit) -> Option<[Rate; 2]>;
    fn partitions_on(&self, broker: BrokerIndex) -> &BTreeSet<PartitionIndex>;

    /// How many partitions are in one condition.
    fn count(&self, condition: Health) -> usize;
    /// The partitions that are in any of `conditions`.
    fn partitions_with(&self, conditions: Health) -> Vec<PartitionIndex>;
    /// With the throttle lists that are in force.
    fn settings_of(&self, index: PartitionIndex) -> &TopicSettings;
    /// The bytes in a partition's whole log.
    fn size_of(&self, index: PartitionIndex) -> Bytes;
    /// The bytes that retention has deleted from it, and those with the ones that it still has.
    #[cfg(feature = "serve")]
    fn offsets_of(&self, index: PartitionIndex) -> [Bytes; 2];
    fn logs(&self, index: PartitionIndex) -> SmallVec<[ReplicaLog; 4]>;
    fn written_to(&self, index: PartitionIndex) -> Rate;
    /// What the controller would decide. Nothing changes.
    fn would_decide(&self, index: PartitionIndex, trigger: &Trigger) -> Result<Decision, Refusal>;

    /// Whether a replica of this partition is moving, between brokers or between log directories.
    fn is_moving(&self, index: PartitionIndex) -> bool;
    /// The same for any partition.
    fn is_moving_replicas(&self) -> bool;
    fn flow_count(&self) -> usize;
    /// The flows of the `wanted` partitions, by partition and receiver.
    fn flows(&self, wanted: &dyn Fn(PartitionIndex) -> bool) -> Vec<Flow>;
    /// The changes of this instant so far, if anyone listens.
    fn changes(&self) -> &[Change];

    /// The lower of a broker's two throttles.
    fn throttle_on(&self, broker: BrokerIndex) -> Option<Rate> {
        self.throttles_on(broker).into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Whether the controller takes a reassignment that names `broker`. KRaft asks only that it has registered,
    /// and ZooKeeper that it is live if it gains a replica (`KafkaController.validateReplicas`).
    fn may_assign(&self, index: PartitionIndex, broker: BrokerIndex) -> bool {
        match self.cluster().rules.controller {
            Controller::Kraft => self.broker_state(broker) != BrokerState::Planned,
            Controller::Zookeeper => {
                self.is_listed(broker) || self.cluster().partition(index).state.original().contains(&broker)
            }
        }
    }

    /// The in-sync replicas below which `acks=all` writes fail.
    fn min_isr(&self, index: PartitionIndex) -> usize {
        self.cluster()
            .rules
            .min_isr(self.settings_of(index).min_isr, self.cluster().partition(index).state.replicas.len())
    }

    /// The bytes in a broker's replica, or in the `future` copy that it builds in another directory.
    fn held_by(&self, index: PartitionIndex, broker: BrokerIndex, future: bool) -> Bytes {
        self.logs(index)
            .iter()
            .find(|log| (log.broker, log.future) == (broker, future))
            .map_or(Bytes(0), |log| log.size)
    }

    /// Whether a log's broker runs, and its directory works.
    fn is_in_service(&self, log: &ReplicaLog) -> bool {
        self.broker_state(log.broker) == BrokerState::Running && self.is_dir_online(log.broker, log.dir)
    }
}

/// The requests that a cluster takes, and the faults that can befall it.
pub(crate) trait Admin: View {
    /// The cluster as it is now: sizes, lags, directories and throttles included.
    fn describe(&mut self) -> &Cluster;
    /// Asks the controller for an election, a reorder or a cancellation. Says whether that changed anything.
    fn request(&mut self, index: PartitionIndex, trigger: Trigger) -> Result<bool, Refusal>;
    /// `AlterPartitionReassignments`, and `AlterReplicaLogDirs` for the directories that are named.
    fn reassign(&mut self, one: &Move);
    fn cancel_dir_moves(&mut self, index: PartitionIndex);
    /// The next partition of which a move has ended since it was last named. Another may still run.
    fn next_ended_move(&mut self) -> Option<PartitionIndex>;

    fn alter_configs(&mut self, resource: ConfigResource, set: &Config, delete: &[String]);
    /// Sets or deletes one of a broker's three throttle rates.
    fn set_rate(&mut self, broker: BrokerIndex, key: &str, rate: Option<Rate>);
    /// Replaces a topic's leader list and follower list of throttled replicas.
    fn set_lists(&mut self, topic: u32, lists: [ThrottledReplicas; 2]);
    /// Replaces one partition's entries in those lists.
    fn set_listed(&mut self, index: PartitionIndex, brokers: &[Brokers; 2]);
    fn create_topic(&mut self, topic: &TopicEntry) -> Result<(), Problem>;
    /// The new partitions get `replicas`, or else those that the controller draws.
    fn create_partitions(
        &mut self,
        topic: u32,
        total: u32,
        replicas: Option<&[Vec<BrokerId>]>,
        random: &mut Random,
    ) -> Result<(), Problem>;

    /// Begins a controlled shutdown, if the broker is running or starting.
    fn stop(&mut self, broker: BrokerIndex);
    fn crash(&mut self, broker: BrokerIndex);
    /// Launches a broker, if it has no process. One that is planned joins the cluster.
    fn launch(&mut self, broker: BrokerIndex, wipe: bool, startup: Time);
    fn fail_log_dir(&mut self, broker: BrokerIndex, dir: DirIndex);
    fn set_capacities(&mut self, broker: BrokerIndex, network: Rate, disk_throughput: Option<Rate>);
    /// Sets the factor on a topic's write rates.
    fn set_burst(&mut self, topic: u32, factor: f64);
}

impl BrokerState {
    pub fn has_process(self) -> bool {
        matches!(self, Self::Starting | Self::Running | Self::Stopping)
    }
}

impl std::fmt::Display for BrokerState {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}
