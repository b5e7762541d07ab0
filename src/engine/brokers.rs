//! A broker's life: stopping, crashing, being noticed, and starting again.

use std::collections::BTreeSet;

use super::Simulation;
use super::disks::Disk;
use super::log_dirs::DirMoves;
use super::queue::{Event, Ticket};
use super::record::{Health, Incident};
use crate::cluster::release::Controller;
use crate::cluster::settings::BrokerSettings;
use crate::cluster::{Broker, BrokerIndex, Cluster, DirIndex, PartitionIndex, Presence};
use crate::controller::Trigger;
use crate::units::{Rate, Time};

/// ZooKeeper expires sessions only on its tick, which is 2 s by default.
const ZOOKEEPER_TICK: Time = Time::from_millis(2000);

#[derive(Clone)]
pub(super) struct BrokerRun {
    pub settings: BrokerSettings,
    pub process: Process,
    /// Whether the controller would let it lead. A crashed broker is usable until that is noticed.
    pub usable: bool,
    /// When the controller notices a crash that it has not noticed yet.
    fence_at: Option<Time>,
    /// The next event of the stop or start under way.
    pending: Option<Ticket>,
    stopped_cleanly: bool,
    pub started_at: Time,
    pub partitions: BTreeSet<PartitionIndex>,
    /// Capacities in force, which a `slow` step may have lowered.
    pub network: Rate,
    pub disk_throughput: Option<Rate>,
    pub rtt: Time,
    pub disk: Disk,
    pub dir_moves: DirMoves,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Process {
    Down,
    Starting,
    Running,
    Stopping,
}

impl BrokerRun {
    pub fn new(cluster: &Cluster, broker: &Broker) -> Self {
        let up = broker.presence == Presence::Up;
        Self {
            settings: cluster.broker_settings(broker),
            process: if up { Process::Running } else { Process::Down },
            usable: up,
            fence_at: None,
            pending: None,
            stopped_cleanly: true,
            started_at: Time::ZERO,
            partitions: BTreeSet::new(),
            network: broker.network(),
            disk_throughput: broker.disk_throughput,
            rtt: broker.rtt,
            disk: Disk::new(&broker.log_dirs),
            dir_moves: DirMoves::default(),
        }
    }

    /// Whether a leader in this directory takes writes and answers fetches.
    pub fn serves(&self, dir: DirIndex) -> bool {
        matches!(self.process, Process::Running | Process::Stopping) && self.disk.is_online(dir)
    }

    /// Whether a follower in this directory fetches.
    pub fn fetches(&self, dir: DirIndex) -> bool {
        self.process == Process::Running && self.disk.is_online(dir)
    }

    /// Whether Kafka's tools see it among the live brokers.
    pub fn is_listed(&self) -> bool {
        self.usable || self.process == Process::Stopping
    }
}

impl Simulation {
    /// A cluster file may show a state that the controller would not leave as it is.
    pub(super) fn reconcile_starting_state(&mut self) {
        self.adopt_starting_moves();
        self.measure_all_disks();
        for broker in self.cluster.broker_indexes() {
            self.capacity_changed(broker);
            if !self.broker(broker).usable || self.broker(broker).disk.first_failed_dir().is_some() {
                self.report_lost_replicas(broker);
            }
        }
        self.auto_rebalance.partitions_changed = true;
        for index in self.record.partitions_with(Health::OFFLINE | Health::MOVING) {
            self.report(index, Trigger::Recheck);
        }
        self.record.arisen = Health::default();
    }

    fn set_process(&mut self, broker: BrokerIndex, process: Process, next: Option<(Time, Event)>) {
        let ticket = next.map(|(time, event)| self.queue.push(time, event));
        let run = &mut self.brokers[usize::from(broker)];
        self.queue.cancel(std::mem::replace(&mut run.pending, ticket));
        run.process = process;
        self.record.skew_is_stale = true;
    }

    fn report_all(&mut self, broker: BrokerIndex, trigger: &Trigger) {
        self.for_each_on(broker, |this, index| this.report(index, trigger.clone()));
    }

    /// Tells the controller of each of the broker's replicas that is out of service.
    pub(super) fn report_lost_replicas(&mut self, broker: BrokerIndex) {
        for index in self.partitions_on(broker) {
            let (host, replica) = (self.broker(broker), self.partitions[index as usize].replica(broker));
            if !host.usable || replica.is_some_and(|replica| !host.disk.is_online(replica.dir)) {
                self.report(index, Trigger::Lost(broker));
            }
        }
    }

    /// Begins the controlled shutdown of brokers that are running or starting.
    pub(super) fn stop(&mut self, brokers: &[BrokerIndex]) {
        for &broker in brokers {
            let run = self.broker(broker);
            match (run.process, run.settings.controlled_shutdown, self.cluster.rules.controller) {
                (Process::Down | Process::Stopping, ..) => {}
                (Process::Starting, ..) => self.set_process(broker, Process::Down, None),
                (_, true, Controller::Kraft) => self.stop_under_kraft(broker),
                (_, true, Controller::Zookeeper) => self.attempt_shutdown(broker, 1),
                (_, false, Controller::Zookeeper) => self.exit(broker),
                (_, false, Controller::Kraft) => {
                    self.crash(broker);
                    self.broker_mut(broker).stopped_cleanly = true;
                }
            }
        }
    }

    /// A leader hands over at once, and is released at its next heartbeat after every active broker
    /// has heard of that. So a crashed peer holds it up until fenced (`BrokerHeartbeatManager`).
    fn stop_under_kraft(&mut self, broker: BrokerIndex) {
        if self.record.leaders_on(broker) == 0 {
            return self.exit(broker);
        }
        let heard = self.brokers.iter().filter_map(|peer| peer.fence_at).max().unwrap_or(self.now);
        let released = heard.next_tick(self.now, self.broker(broker).settings.heartbeat_interval);
        self.broker_mut(broker).usable = false;
        self.set_process(broker, Process::Stopping, Some((released, Event::Exit(broker))));
        self.report_all(broker, &Trigger::Stopping(broker));
    }

    /// Under ZooKeeper a broker asks to be relieved a few times, then stops regardless
    /// (`KafkaServer.controlledShutdown`). Partitions with one replica are not waited for.
    pub(super) fn attempt_shutdown(&mut self, broker: BrokerIndex, attempt: u32) {
        self.broker_mut(broker).usable = false;
        self.set_process(broker, Process::Stopping, None);
        self.report_all(broker, &Trigger::Stopping(broker));
        let run = self.broker(broker);
        let mut states = run.partitions.iter().map(|&index| &self.cluster.partition(index).state);
        let next = match states.any(|state| state.leader == Some(broker) && state.replicas.len() > 1) {
            true if attempt < run.settings.shutdown_attempts => Event::RetryShutdown { broker, attempt: attempt + 1 },
            true if self.cluster.rules.shutdown_waits_after_last_attempt => Event::Exit(broker),
            _ => return self.exit(broker),
        };
        self.set_process(broker, Process::Stopping, Some((self.now + run.settings.shutdown_backoff, next)));
    }

    /// The end of an orderly stop, which the controller learns of at once.
    pub(super) fn exit(&mut self, broker: BrokerIndex) {
        let run = self.broker_mut(broker);
        // A stopping broker that leads nothing has already left every ISR.
        let relieved = run.process == Process::Stopping;
        (run.stopped_cleanly, run.usable) = (true, false);
        self.set_process(broker, Process::Down, None);
        if !relieved || self.record.leaders_on(broker) > 0 {
            self.report_all(broker, &Trigger::Lost(broker));
        }
    }

    /// Kills the process. Its leaderships and ISR seats stay until the controller notices.
    pub(super) fn crash(&mut self, broker: BrokerIndex) {
        let was = self.broker(broker).process;
        self.set_process(broker, Process::Down, None);
        if matches!(was, Process::Down | Process::Starting) {
            return;
        }
        let noticed_after = self.detection_delay(broker);
        self.queue.push(self.now + noticed_after, Event::Fence(broker));
        self.record.note(self.now, Incident::Crashed { broker, noticed_after });
        let fence_at = Some(self.now + noticed_after);
        let run = self.broker_mut(broker);
        (run.fence_at, run.stopped_cleanly) = (fence_at, false);
        self.for_each_on(broker, |this, index| this.refresh_replica(index, broker));
    }

    /// The mean time from a crash to the end of the session, which runs from the last heartbeat.
    fn detection_delay(&self, broker: BrokerIndex) -> Time {
        let (settings, rules) = (&self.broker(broker).settings, &self.cluster.rules);
        let timeout = settings.session_timeout;
        let (heartbeat, check) = match rules.controller {
            Controller::Kraft => (
                settings.heartbeat_interval.min(timeout),
                if rules.polls_for_expiry { timeout.divided_by(8) } else { Time::ZERO },
            ),
            Controller::Zookeeper => (timeout.divided_by(3), ZOOKEEPER_TICK),
        };
        timeout - heartbeat.divided_by(2) + check.divided_by(2)
    }

    pub(super) fn fence(&mut self, broker: BrokerIndex) {
        let run = self.broker_mut(broker);
        (run.usable, run.fence_at) = (false, None);
        self.record.skew_is_stale = true;
        self.report_all(broker, &Trigger::Lost(broker));
    }

    /// Launches a broker that is down. It cannot register while its old session lasts.
    pub(super) fn launch(&mut self, broker: BrokerIndex, wipe: bool, startup: Time) {
        self.replace_disks(broker, wipe);
        let recovery = if self.broker(broker).stopped_cleanly { Time::ZERO } else { self.recover_logs(broker) };
        self.broker_mut(broker).stopped_cleanly &= !wipe;
        let ready = (self.now + startup + recovery).max(self.broker(broker).fence_at.unwrap_or_default());
        self.set_process(broker, Process::Starting, Some((ready, Event::Ready(broker))));
    }

    /// After a crash each log's active segment is read again (`LogLoader.recoverLog`). That is the
    /// whole of a small log, and on average half a segment of a larger one.
    fn recover_logs(&mut self, broker: BrokerIndex) -> Time {
        let (run, spec) = (self.broker(broker), self.cluster.broker(broker));
        let mut by_dir = vec![0.0; spec.log_dirs.len()];
        for &index in &run.partitions {
            let Some(replica) = self.partitions[index as usize].replica(broker) else { continue };
            let (held, segment) =
                (self.bytes_held(index, replica), self.topic_of(index).settings.retention.segment.as_f64());
            by_dir[usize::from(replica.dir)] += if held <= segment { held } else { segment / 2.0 };
        }
        let (bytes, fullest) = (by_dir.iter().sum::<f64>(), by_dir.iter().copied().fold(0.0, f64::max));
        let by_threads = spec.recovery_rate.map(|rate| fullest / (rate.0 * f64::from(run.settings.recovery_threads)));
        let by_disk = run.disk_throughput.map(|rate| bytes / rate.0);
        let took = by_threads.into_iter().chain(by_disk).reduce(f64::max).map(Time::from_seconds);
        self.record.note(self.now, Incident::Recovered { broker, bytes, took });
        took.unwrap_or_default()
    }

    pub(super) fn become_usable(&mut self, broker: BrokerIndex) {
        if !self.broker(broker).stopped_cleanly && self.controller.eligible_leaders {
            self.report_all(broker, &Trigger::UncleanRestart(broker));
        }
        let now = self.now;
        let run = self.broker_mut(broker);
        (run.usable, run.stopped_cleanly, run.started_at) = (true, true, now);
        self.set_process(broker, Process::Running, None);
        self.capacity_changed(broker);
        self.for_each_on(broker, |this, index| this.refresh_replica(index, broker));
        self.elect_for_leaderless();
    }
}
