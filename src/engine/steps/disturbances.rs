//! Steps that last for a period: random failures, a slow broker, a burst of writes.

use std::collections::VecDeque;

use super::{Operation, Status};
use crate::cluster::{BrokerIndex, Presence};
use crate::engine::Simulation;
use crate::engine::brokers::Process;
use crate::engine::queue::Event;
use crate::engine::record::Incident;
use crate::input::Problem;
use crate::random::{Purpose, Random};
use crate::scenario::{Failures, Slow};
use crate::units::{Rate, Time};

/// A Poisson stream of crashes. It is drawn whole beforehand, so it depends on the seed alone.
#[derive(Clone)]
pub(super) struct FailureStream {
    /// When, which broker, and whether it loses its disks.
    crashes: VecDeque<(Time, BrokerIndex, bool)>,
    restarts: VecDeque<(Time, BrokerIndex, bool)>,
    restarted: Vec<BrokerIndex>,
    downtime: Time,
    end: Time,
}

impl Simulation {
    pub(super) fn begin_failures(&mut self, step: usize, failures: &Failures) -> Operation {
        let added = || {
            self.cluster
                .broker_indexes()
                .filter(|&broker| self.cluster.broker(broker).presence != Presence::Planned)
                .collect()
        };
        let brokers: Vec<BrokerIndex> = failures.brokers.clone().unwrap_or_else(added);
        let (mut random, mut time, end) =
            (Random::new(self.seed, Purpose::Failures, step as u32), self.now, self.now + failures.duration);
        let draw = || {
            time = time + Time::just_after(failures.every.seconds() * random.exponential());
            (time < end)
                .then(|| (time, brokers[random.below(brokers.len())], random.fraction() <= failures.wipe_chance))
        };
        let crashes: VecDeque<_> = std::iter::from_fn(draw).collect();
        for time in crashes.iter().map(|&(time, ..)| time).chain([end]) {
            self.queue.push(time, Event::Wake);
        }
        Operation::Fail(Box::new(FailureStream {
            crashes,
            restarts: VecDeque::new(),
            restarted: Vec::new(),
            downtime: failures.downtime,
            end,
        }))
    }

    /// A failure that falls on a broker which is already down is passed over.
    pub(super) fn advance_failures(&mut self, step: usize, stream: &mut FailureStream) -> Status {
        let now = self.now;
        let take_due = |queue: &mut VecDeque<(Time, BrokerIndex, bool)>| {
            queue.front().is_some_and(|&(due, ..)| due <= now).then(|| queue.pop_front())?
        };
        if let Some((_, broker, wipe)) = take_due(&mut stream.restarts) {
            self.launch_if_down(&[broker], wipe, Time::ZERO);
            stream.restarted.extend((!stream.restarted.contains(&broker)).then_some(broker));
        } else if let Some((_, broker, wiped)) = take_due(&mut stream.crashes) {
            if self.broker(broker).process == Process::Running {
                self.crash(broker);
                self.record.note(now, Incident::RandomFailure { step, broker, wiped });
                self.queue.push(now + stream.downtime, Event::Wake);
                stream.restarts.push_back((now + stream.downtime, broker, wiped));
            }
        } else if now >= stream.end && stream.restarts.is_empty() {
            return Status::Then(vec![Operation::AwaitUsable(std::mem::take(&mut stream.restarted))]);
        } else {
            return Status::Waiting;
        }
        Status::Busy
    }

    pub(super) fn begin_slow(&mut self, step: usize, slow: &Slow) -> Vec<Operation> {
        self.steps.slowdowns.insert(step, slow.clone());
        self.set_capacities(slow.broker);
        vec![Operation::Sleep(slow.duration), Operation::EndSlow]
    }

    pub(super) fn end_slow(&mut self, step: usize) {
        if let Some(slow) = self.steps.slowdowns.remove(&step) {
            self.set_capacities(slow.broker);
        }
    }

    /// Where slowdowns overlap, the lowest capacity holds.
    fn set_capacities(&mut self, broker: BrokerIndex) {
        let lowest = |own: Option<Rate>, slowed: fn(&Slow) -> Option<Rate>| {
            let slowdowns = self.steps.slowdowns.values().filter(|slow| slow.broker == broker);
            slowdowns.filter_map(slowed).chain(own).min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let spec = self.cluster.broker(broker);
        let network = lowest(Some(spec.network()), |slow| slow.network).unwrap_or(spec.network());
        let disk_throughput = lowest(spec.disk_throughput, |slow| slow.disk_throughput);
        let run = self.broker_mut(broker);
        (run.network, run.disk_throughput) = (network, disk_throughput);
        self.capacity_changed(broker);
    }

    pub(super) fn begin_burst(
        &mut self,
        step: usize,
        names: &[String],
        factor: f64,
        duration: Time,
    ) -> Result<Vec<Operation>, Problem> {
        for topic in names.iter().map(|name| self.cluster.find_topic(name)).collect::<Result<Vec<u32>, _>>()? {
            self.topics[topic as usize].bursts.push((step, factor));
            self.refresh_topic(topic);
        }
        Ok(vec![Operation::Sleep(duration), Operation::EndBurst])
    }

    pub(super) fn end_burst(&mut self, step: usize) {
        for topic in 0..self.topics.len() {
            if let Some(at) = self.topics[topic].bursts.iter().position(|&(own, _)| own == step) {
                self.topics[topic].bursts.remove(at);
                self.refresh_topic(topic as u32);
            }
        }
    }

    pub(super) fn refresh_topic(&mut self, topic: u32) {
        self.record.skew_is_stale = true;
        for index in self.cluster.topics[topic as usize].partitions.clone() {
            self.refresh(index);
        }
    }
}
