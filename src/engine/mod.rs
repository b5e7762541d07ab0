//! The simulation: a clock that jumps from one event to the next.
//!
//! Between events every rate is constant, so nothing is stepped: logs, lags and totals are read
//! off when they are needed. At each instant all due events are applied, then bandwidth is shared
//! once. Every change to a partition goes through [`Simulation::change`] or
//! [`Simulation::refresh`], which keep all derived sums true.

mod brokers;
mod disk_use;
mod disks;
mod elections;
pub(crate) mod inspect;
mod load;
mod log;
mod log_dirs;
mod partition;
mod prefetch;
mod progress;
mod queue;
pub(crate) mod record;
mod replication;
mod snapshot;
pub(crate) mod stall;
mod steps;
mod throttles;
mod traffic;

use std::collections::{BTreeSet, VecDeque};

pub(crate) use partition::Change;
pub(crate) use traffic::{AT_LIMIT, Binding, CopyKind, Limit, Resource};

use crate::cluster::settings::{ControllerSettings, TopicSettings};
use crate::cluster::{Acks, BrokerIndex, Cluster, PartitionIndex, Topic};
use crate::scenario::{Outcome, Scenario};
use crate::units::{Time, TimeOfDay};
use brokers::BrokerRun;
use elections::AutoRebalance;
use load::LoadClock;
use partition::PartitionRun;
use progress::Progress;
use queue::{Event, Queue};
use record::Record;
use steps::Steps;
use traffic::{Solver, Traffic};

/// Where a run with no `until` stops.
pub(crate) const HORIZON: Time = Time::DAY.times(36_525);

/// Told of each change to a partition, in time order.
pub(crate) type Listener<'a> = Option<&'a mut dyn FnMut(&Cluster, &Change)>;

#[derive(Clone)]
pub(crate) struct Simulation {
    /// Partition states and settings are current. Sizes, lags and throttle lists are current only
    /// after [`Simulation::snapshot`].
    cluster: Cluster,
    seed: u64,
    start_time: TimeOfDay,
    now: Time,
    load: LoadClock,
    queue: Queue,
    controller: ControllerSettings,
    topics: Vec<TopicRun>,
    brokers: Vec<BrokerRun>,
    partitions: Vec<PartitionRun>,
    traffic: Traffic,
    solver: Solver,
    /// Take none of the shortcuts that large runs otherwise do.
    exact: bool,
    /// In a large cluster, the mean bytes on a broker when all were last measured.
    typical_disk_use: f64,
    /// Replicas to look at before the instant ends: followers that lack nothing and are not in the
    /// ISR yet, and those whose move between directories may start or end.
    caught_up: VecDeque<(PartitionIndex, BrokerIndex)>,
    /// When each in-sync follower that is behind will be dropped, unless it catches up first.
    evictions: BTreeSet<(Time, PartitionIndex, BrokerIndex)>,
    auto_rebalance: AutoRebalance,
    steps: Steps,
    progress: Progress,
    record: Record,
    /// The changes of this instant, kept only while someone listens.
    changes: Option<Vec<Change>>,
}

#[derive(Clone)]
struct TopicRun {
    settings: TopicSettings,
    /// Java's hash of the name, by which Kafka spreads partitions over fetchers.
    name_hash: i32,
    acks: Acks,
    consumer_groups: u32,
    /// The factor of each burst under way, by its step.
    bursts: Vec<(usize, f64)>,
}

impl TopicRun {
    fn new(cluster: &Cluster, topic: &Topic) -> Self {
        let name_hash = topic.name.bytes().fold(0i32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        let Topic { acks, consumer_groups, .. } = *topic;
        Self { settings: cluster.topic_settings(topic), name_hash, acks, consumer_groups, bursts: Vec::new() }
    }
}

impl Simulation {
    pub fn new(scenario: &Scenario) -> Self {
        let cluster = scenario.cluster.clone();
        let mut simulation = Self {
            seed: scenario.seed,
            start_time: scenario.start_time,
            now: Time::ZERO,
            load: LoadClock::new(&cluster.load, scenario.start_time),
            queue: Queue::default(),
            controller: cluster.controller_settings(),
            topics: Vec::new(),
            brokers: cluster.brokers.iter().map(|broker| BrokerRun::new(&cluster, broker)).collect(),
            partitions: Vec::with_capacity(cluster.partitions.len()),
            traffic: Traffic::new(cluster.brokers.len()),
            solver: Solver::new(&cluster.brokers),
            exact: scenario.exact,
            typical_disk_use: 0.0,
            caught_up: VecDeque::new(),
            evictions: BTreeSet::new(),
            auto_rebalance: AutoRebalance::default(),
            steps: Steps::default(),
            progress: Progress::default(),
            record: Record::new(cluster.brokers.len()),
            changes: None,
            cluster,
        };
        simulation.adopt_new_partitions();
        simulation.measure_skew();
        simulation.record.starting_skew = simulation.record.skew;
        simulation.begin_load_curve();
        simulation.queue.push(Time::ZERO, Event::Begin);
        for step in &scenario.steps {
            simulation.add_step(step);
        }
        simulation
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// Runs until the cluster has settled or stalled, or else to `until`.
    pub fn run(&mut self, until: Time, mut listener: Listener) -> Outcome {
        loop {
            self.complete_instant(&mut listener);
            if let Some(outcome) = self.outcome() {
                return outcome;
            }
            if !self.move_on(until) {
                return Outcome::TimeLimit;
            }
        }
    }

    /// Runs to `until` whether or not anything is left to happen: logs go on growing. It stops
    /// short only if the limit on work is reached.
    pub fn advance_to(&mut self, until: Time, mut listener: Listener) {
        self.complete_instant(&mut listener);
        while self.move_on(until) {
            self.complete_instant(&mut listener);
        }
    }

    /// Moves the clock to the next event, and says whether there is one by `until`.
    fn move_on(&mut self, until: Time) -> bool {
        if self.is_over_work_limit() {
            return false;
        }
        let eviction = self.evictions.first().map_or(Time::NEVER, |&(due, ..)| due);
        let next = self.queue.next_time().min(self.traffic.lanes.next_wake()).min(self.solver.due).min(eviction);
        let (then, load_before) = (self.now, self.load.integral);
        self.now = next.min(until).max(then);
        self.load.advance(self.now);
        self.record.advance(
            self.now - then,
            self.load.integral - load_before,
            self.traffic.lanes.rate(CopyKind::Reassignment),
        );
        next <= until
    }

    /// Applies everything that is due now, including what that in turn makes due.
    fn complete_instant(&mut self, listener: &mut Listener) {
        self.changes = listener.as_ref().map(|_| self.changes.take().unwrap_or_default());
        self.finish_copies();
        self.evict_overdue();
        loop {
            self.admit_caught_up();
            if let Some(event) = self.queue.pop_due(self.now) {
                self.handle(event);
            } else if !self.advance_steps() && !self.share_bandwidth_if_due() {
                break;
            }
        }
        self.traffic.lanes.plan_wakes(self.load.reading(self.now), |index, topic| {
            prefetch::partition(self.cluster.partition(index), &self.partitions[index as usize]);
            prefetch::topic(&self.topics[topic as usize]);
        });
        self.plan_auto_rebalance();
        self.observe();
        if let (Some(listener), Some(changes)) = (listener, &mut self.changes) {
            changes.drain(..).for_each(|change| listener(&self.cluster, &change));
        }
    }

    fn handle(&mut self, event: Event) {
        self.progress.note_event(&event);
        if matches!(event, Event::LoadStep | Event::AdjustThrottle) {
            self.end_wait();
        }
        match event {
            Event::Begin => self.reconcile_starting_state(),
            Event::LoadStep => self.step_load_curve(),
            Event::Fence(broker) => self.fence(broker),
            Event::RetryShutdown { broker, attempt } => self.attempt_shutdown(broker, attempt),
            Event::Exit(broker) => self.exit(broker),
            Event::Ready(broker) => self.become_usable(broker),
            Event::CheckDisk(broker) => self.check_disk(broker),
            Event::Erase(broker) => self.erase_deleted_logs(broker),
            Event::RetentionTurns => self.apply_retention_to_laggers(true),
            Event::StartStep(step) => self.start_step(step),
            Event::Wake => {}
            Event::AdjustThrottle => self.adjust_throttle(),
            Event::AutoRebalance => self.run_auto_rebalance(),
            Event::UncleanElections => self.elect_for_leaderless(),
            Event::CheckGround => self.check_ground(),
        }
    }

    fn broker(&self, broker: BrokerIndex) -> &BrokerRun {
        &self.brokers[usize::from(broker)]
    }

    fn broker_mut(&mut self, broker: BrokerIndex) -> &mut BrokerRun {
        &mut self.brokers[usize::from(broker)]
    }

    fn topic_of(&self, partition: PartitionIndex) -> &TopicRun {
        &self.topics[self.cluster.partition(partition).topic as usize]
    }

    /// The partitions that have a replica on `broker`.
    fn partitions_on(&self, broker: BrokerIndex) -> Vec<PartitionIndex> {
        self.broker(broker).partitions.iter().copied().collect()
    }
}
