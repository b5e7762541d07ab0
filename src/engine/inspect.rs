//! A simulation in mid-run: its brokers, logs and copies, for those who watch it instant by instant.

use serde::Serialize;

use super::brokers::Process;
use super::{Binding, Listener, Simulation};
use crate::cluster::config::{FOLLOWER_REPLICAS, LEADER_REPLICAS};
use crate::cluster::settings::TopicSettings;
use crate::cluster::{BrokerIndex, PartitionIndex, Presence, Topic};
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

impl std::fmt::Display for BrokerState {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Simulation {
    /// Moves to the next instant at which something is due, and says whether there is one by
    /// `until`. If not, the clock goes to `until`. The present instant must be complete.
    pub fn next_instant(&mut self, until: Time, mut listener: Listener) -> bool {
        let is_due = self.move_on(until);
        if is_due {
            self.complete_instant(&mut listener);
        }
        is_due
    }

    pub fn broker_state(&self, broker: BrokerIndex) -> BrokerState {
        let run = self.broker(broker);
        match run.process {
            Process::Starting => BrokerState::Starting,
            Process::Running => BrokerState::Running,
            Process::Stopping => BrokerState::Stopping,
            Process::Down if run.usable => BrokerState::Crashed,
            Process::Down if self.cluster.broker(broker).presence == Presence::Planned => BrokerState::Planned,
            Process::Down => BrokerState::Down,
        }
    }

    /// The lower of a broker's leader and follower throttles.
    pub fn throttle_on(&self, broker: BrokerIndex) -> Option<Rate> {
        let settings = &self.broker(broker).settings;
        settings.leader_throttle.into_iter().chain(settings.follower_throttle).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    pub fn settings_of(&self, index: PartitionIndex) -> &TopicSettings {
        &self.topic_of(index).settings
    }

    /// A partition's topic, with the throttle lists that are in force.
    pub fn topic_now(&self, index: PartitionIndex) -> Topic {
        let (mut topic, settings) = (self.cluster.topic_of(index).clone(), self.settings_of(index));
        let lists = [(LEADER_REPLICAS, &settings.leader_throttled), (FOLLOWER_REPLICAS, &settings.follower_throttled)];
        lists.iter().for_each(|(key, _)| topic.config.remove(key));
        lists.iter().filter(|(_, list)| !list.is_empty()).for_each(|(key, list)| topic.config.set(key, list));
        topic
    }

    /// The in-sync replicas below which `acks=all` writes fail.
    pub fn min_isr(&self, index: PartitionIndex) -> usize {
        let (wanted, replicas) = (self.settings_of(index).min_isr, self.cluster.partition(index).state.replicas.len());
        self.cluster.rules.min_isr(wanted, replicas)
    }

    /// The bytes in a partition's whole log.
    pub fn size_of(&self, index: PartitionIndex) -> Bytes {
        Bytes::nearest(self.log_size(index))
    }

    /// The bytes in a broker's replica, or in the `future` copy that it builds in another directory.
    pub fn held_by(&self, index: PartitionIndex, broker: BrokerIndex, future: bool) -> Bytes {
        let replicas = &self.partitions[index as usize].replicas;
        let replica = replicas.iter().find(|replica| replica.broker == broker && replica.future == future);
        Bytes::nearest(replica.map_or(0.0, |replica| self.bytes_held(index, replica)))
    }

    /// What is being written to a partition now.
    pub fn written_to(&self, index: PartitionIndex) -> Rate {
        Rate(self.partitions[index as usize].account.weight * self.load.factor)
    }

    pub fn flow_count(&self) -> usize {
        self.traffic.lanes.lagger_count()
    }

    /// The flows of the `wanted` partitions, by partition and receiver.
    pub fn flows(&self, wanted: impl Fn(PartitionIndex) -> bool) -> Vec<Flow> {
        let (lanes, mut flows) = (&self.traffic.lanes, Vec::new());
        for &id in lanes.open_lanes() {
            let (lane, fetcher) = (&lanes[id], &self.traffic.fetchers[lanes[id].fetcher as usize]);
            let mut members = lanes.members(id).map(|(_, index)| index).filter(|&index| wanted(index)).peekable();
            let binding = members.peek().and(lane.limit).map(|limit| self.binding(limit, fetcher));
            let rate = Rate(lane.rate / f64::from(lane.members.max(1)));
            flows.extend(members.map(|partition| Flow {
                partition,
                from: fetcher.leader,
                to: fetcher.follower,
                rate,
                binding,
            }));
        }
        flows.sort_by_key(|flow| (flow.partition, flow.to, flow.from));
        flows
    }
}
