//! What a step does, with its brokers resolved and its files read.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Execution, Service, Throttle};
use crate::balance::{MOST_RECORDS, Planner, Request};
use crate::cluster::config::Config;
use crate::cluster::plan::{Plan, TopicPartition};
use crate::cluster::{BrokerId, BrokerIndex, Cluster, DirIndex};
use crate::cluster_file::TopicEntry;
use crate::input::Problem;
use crate::kafka_io::command::Command;
use crate::units::{Rate, Time, counted, listed};

/// Topics are named rather than resolved, since an earlier step may create them.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a scenario has few steps")]
pub(crate) enum Action {
    Stop(Vec<BrokerIndex>),
    Crash(Vec<BrokerIndex>),
    Start {
        brokers: Vec<BrokerIndex>,
        wipe: bool,
        startup: Time,
    },
    Elect(Elect),
    Demote(Vec<BrokerIndex>),
    Reassign {
        plan: Arc<Plan>,
        execution: Execution,
    },
    Throttle(Throttle),
    Cancel {
        plan: Option<Arc<Plan>>,
        preserve_throttles: bool,
    },
    /// A cancellation as the controller takes it, without what Kafka's tool adds and leaves out.
    CancelDirectly(Vec<TopicPartition>),
    /// `AlterReplicaLogDirs`.
    MoveLogDirs {
        broker: BrokerIndex,
        partitions: Vec<(TopicPartition, DirIndex)>,
    },
    Verify {
        plan: Option<Arc<Plan>>,
        preserve_throttles: bool,
    },
    WaitInSync,
    WaitReassigned,
    /// One of Kafka's tools, which turns into other actions by what it finds when it runs.
    Command(Arc<Command>),
    Rebalance(Rebalance),
    RollingRestart(RollingRestart),
    FailLogDir {
        broker: BrokerIndex,
        dir: DirIndex,
    },
    RandomFailures(Failures),
    Slow(Slow),
    Burst {
        topics: Vec<String>,
        factor: f64,
        duration: Time,
    },
    CreateTopic(Box<TopicEntry>),
    AddPartitions {
        topic: String,
        total: u32,
        /// Of each new partition. Without them the controller places it.
        replicas: Option<Vec<Vec<BrokerId>>>,
    },
    AddBrokers(Vec<BrokerIndex>),
    /// Never empty.
    Configure(Vec<Configure>),
}

/// Sets and deletes keys of one topic, of one broker, or with neither of the cluster.
#[derive(Clone, Debug)]
pub(crate) struct Configure {
    pub topic: Option<String>,
    pub broker: Option<BrokerIndex>,
    pub set: Config,
    pub delete: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Elect {
    pub kind: ElectionKind,
    /// `None` is every partition.
    pub partitions: Option<Vec<TopicPartition>>,
    pub pace: Option<ElectionPace>,
}

impl Elect {
    /// The preferred election that is part of a larger step. Without a pace it takes as many requests as it needs.
    pub fn preferred(pace: Option<ElectionPace>) -> Self {
        let pace = pace.unwrap_or(ElectionPace { batch: MOST_RECORDS, every: Time::ZERO });
        Self { kind: ElectionKind::Preferred, partitions: None, pace: Some(pace) }
    }
}

impl Default for Elect {
    fn default() -> Self {
        Self::preferred(None)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ElectionKind {
    #[default]
    #[serde(alias = "PREFERRED")]
    Preferred,
    #[serde(alias = "UNCLEAN")]
    Unclean,
}

impl ElectionKind {
    /// Why such an election fails for `partitions`.
    pub fn failure(self, partitions: &str) -> Problem {
        let (why, remedy) = match self {
            Self::Preferred => ("the preferred leader is down or out of sync", "wait until it is in sync, then elect"),
            Self::Unclean => ("no replica is running", "start a broker that holds one"),
        };
        Problem::new(format!("{why} for {partitions}"), remedy)
    }
}

/// Elect `batch` partitions, then pause for `every`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ElectionPace {
    pub batch: std::num::NonZeroUsize,
    pub every: Time,
}

/// Plan, move, verify and elect. With brokers to `remove` it is a decommission, and stops them.
#[derive(Clone, Debug)]
pub(crate) struct Rebalance {
    pub planner: Planner,
    pub request: Request,
    pub execution: Execution,
    /// Whether a preferred election follows the moves.
    pub elect: bool,
    /// With this it is a balancer, and does all that again and again.
    pub service: Option<Arc<Service>>,
}

#[derive(Clone, Debug)]
pub(crate) struct RollingRestart {
    /// `None` is the brokers that are running when the step starts.
    pub brokers: Option<Vec<BrokerIndex>>,
    pub downtime: Time,
    pub gate: Gate,
    pub by_rack: bool,
    pub demote: bool,
    /// The election that follows each gate.
    pub elect: Option<Elect>,
}

/// What a rolling restart waits for between brokers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Gate {
    #[default]
    InSync,
    /// Until stopping the next broker takes no partition under `min.insync.replicas`.
    MinIsr,
    Delay(Time),
}

/// Crashes that arrive at random, at a constant rate.
#[derive(Clone, Debug)]
pub(crate) struct Failures {
    /// `None` is every broker.
    pub brokers: Option<Vec<BrokerIndex>>,
    pub duration: Time,
    /// The mean time between failures, over all of `brokers`.
    pub every: Time,
    pub downtime: Time,
    /// The chance that a failed broker returns with empty disks.
    pub wipe_chance: f64,
}

/// Lower capacities for a while. Those left out are unchanged.
#[derive(Clone, Debug)]
pub(crate) struct Slow {
    pub broker: BrokerIndex,
    pub network: Option<Rate>,
    pub disk_throughput: Option<Rate>,
    pub duration: Time,
}

impl Action {
    /// For a step that only keeps its place, or makes a run last until its time.
    pub const NOTHING: Self = Self::Verify { plan: None, preserve_throttles: true };

    pub fn moves_replicas(&self) -> bool {
        matches!(self, Self::Reassign { .. } | Self::Rebalance(_))
    }

    /// Where a step that is written as JSON may name a file, and what was read from it.
    #[cfg(feature = "studio")]
    pub fn inlined(&self) -> Option<(&'static str, serde_json::Value)> {
        use serde_json::json;
        Some(match self {
            Self::Reassign { plan, .. } => ("/reassign/plan", json!(**plan)),
            Self::Cancel { plan: Some(plan), .. } => ("/cancel/plan", json!(**plan)),
            Self::Verify { plan: Some(plan), .. } => ("/verify/plan", json!(**plan)),
            Self::Elect(Elect { partitions: Some(partitions), .. }) => ("/elect/partitions", json!(partitions)),
            Self::CancelDirectly(partitions) => ("/cancel_moves", json!(partitions)),
            Self::Command(command) => ("/command", command.to_json()),
            _ => return None,
        })
    }

    /// A few words that tell this step from the others.
    pub fn label(&self, cluster: &Cluster) -> String {
        let named = |brokers: &[BrokerIndex]| cluster.name_brokers(brokers);
        match self {
            Self::Stop(brokers) => format!("stop {}", named(brokers)),
            Self::Crash(brokers) => format!("crash {}", named(brokers)),
            Self::Start { brokers, wipe, .. } => {
                format!("start {}{}", named(brokers), if *wipe { ", wiped" } else { "" })
            }
            Self::Elect(Elect { kind, partitions, .. }) => {
                let kind = if *kind == ElectionKind::Preferred { "preferred" } else { "unclean" };
                let scope = partitions.as_ref().map(|some| format!(" of {}", counted(some.len(), "partition")));
                format!("{kind} election{}", scope.unwrap_or_default())
            }
            Self::Demote(brokers) => format!("demote {}", named(brokers)),
            Self::Reassign { plan, execution } => {
                format!("reassign {}{execution}", counted(plan.partitions.len(), "partition"))
            }
            Self::Throttle(throttle) => format!("throttle {throttle}"),
            Self::Cancel { .. } => "cancel".into(),
            Self::CancelDirectly(partitions) => {
                format!("cancel the moves of {}", counted(partitions.len(), "partition"))
            }
            Self::MoveLogDirs { broker, partitions } => {
                format!(
                    "move {} between the log directories of {}",
                    counted(partitions.len(), "replica"),
                    named(&[*broker])
                )
            }
            Self::Verify { plan: None, preserve_throttles: true } => "look at the cluster".into(),
            Self::Verify { .. } => "verify".into(),
            Self::WaitInSync => "wait until in sync".into(),
            Self::WaitReassigned => "wait until nothing is being reassigned".into(),
            Self::Command(command) => command.label(),
            Self::Rebalance(Rebalance { planner, execution, service: Some(service), .. }) => {
                format!("balance by {} every {} for {}{execution}", planner.name(), service.every, service.duration)
            }
            Self::Rebalance(Rebalance { planner, request, execution, .. }) => {
                let by = planner.name();
                match request.remove.as_slice() {
                    [] => format!("rebalance by {by}{execution}"),
                    [one] => format!("decommission broker {one} by {by}{execution}"),
                    many => format!("decommission brokers {} by {by}{execution}", listed(many)),
                }
            }
            Self::RollingRestart(roll) => {
                format!("rolling restart{}, {} down each", if roll.by_rack { " by rack" } else { "" }, roll.downtime)
            }
            Self::FailLogDir { broker, .. } => format!("fail a log directory of {}", named(&[*broker])),
            Self::RandomFailures(failures) => format!("random failures for {}", failures.duration),
            Self::Slow(slow) => format!("slow {} for {}", named(&[slow.broker]), slow.duration),
            Self::Burst { topics, factor, duration } => {
                format!("{factor} times the load on {} for {duration}", listed(topics))
            }
            Self::CreateTopic(topic) => format!("create topic {}", topic.name),
            Self::AddPartitions { topic, total, .. } => {
                format!("grow {topic} to {}", counted(*total as usize, "partition"))
            }
            Self::AddBrokers(brokers) => format!("add {}", named(brokers)),
            Self::Configure(all) => match &all[..] {
                [Configure { topic: Some(topic), .. }] => format!("configure topic {topic}"),
                [Configure { broker: Some(broker), .. }] => format!("configure {}", named(&[*broker])),
                [_] => "configure the cluster".into(),
                _ if all.iter().all(|one| one.topic.is_some()) => format!("configure {}", counted(all.len(), "topic")),
                _ => format!("make {} of settings", counted(all.len(), "change")),
            },
        }
    }
}
