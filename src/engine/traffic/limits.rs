//! What can limit a copy, and how much of each limit is left after the steady traffic.

use serde::Serialize;

use super::Fetcher;
use super::lanes::Lane;
use crate::cluster::BrokerIndex;
use crate::engine::Simulation;
use crate::units::{Rate, Time};

/// Something of one broker's that copies compete for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Resource {
    NetworkIn,
    NetworkOut,
    Disk,
    LeaderThrottle,
    FollowerThrottle,
    LogDirThrottle,
    /// What one connection can carry, with one request in flight over a round trip.
    Fetcher,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Limit {
    pub resource: Resource,
    pub broker: BrokerIndex,
}

/// A limit with its numbers at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Binding {
    pub limit: Limit,
    pub capacity: Rate,
    /// What clients and in-sync replicas ask of it.
    pub steady: Rate,
    /// What that leaves for copies. A throttle yields less than the difference, or leaks more.
    pub available: Rate,
    /// The part of what one fetcher that it holds back copies which only makes up for new writes.
    pub rewritten: f64,
}

impl Resource {
    pub const PHYSICAL: [Self; 3] = [Self::NetworkIn, Self::NetworkOut, Self::Disk];

    pub fn is_throttle(self) -> bool {
        matches!(self, Self::LeaderThrottle | Self::FollowerThrottle | Self::LogDirThrottle)
    }

    pub(super) fn of(self, broker: BrokerIndex) -> Limit {
        Limit { resource: self, broker }
    }
}

impl std::fmt::Display for Resource {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::NetworkIn => "incoming network",
            Self::NetworkOut => "outgoing network",
            Self::Disk => "disk throughput",
            Self::LeaderThrottle => "leader throttle",
            Self::FollowerThrottle => "follower throttle",
            Self::LogDirThrottle => "log directory throttle",
            Self::Fetcher => "per-fetcher limit",
        })
    }
}

impl Simulation {
    /// In bytes a second; `None` where there is no limit. Fetchers have [`Simulation::fetcher_capacity`].
    pub(super) fn capacity(&self, limit: Limit) -> Option<f64> {
        let broker = self.broker(limit.broker);
        let rate = match limit.resource {
            Resource::NetworkIn | Resource::NetworkOut => Some(broker.network),
            Resource::Disk => broker.disk_throughput,
            Resource::LeaderThrottle => broker.settings.leader_throttle,
            Resource::FollowerThrottle => broker.settings.follower_throttle,
            Resource::LogDirThrottle => broker.settings.log_dir_throttle,
            Resource::Fetcher => None,
        };
        rate.map(|rate| rate.0)
    }

    /// The weight of clients, and of replicas that keep up. Reads of fresh records come from the
    /// page cache, so they put nothing on the disk.
    pub(super) fn steady_weights(&self, limit: Limit) -> (f64, f64) {
        let traffic = self.traffic.broker(limit.broker);
        match limit.resource {
            Resource::NetworkIn | Resource::Disk => (traffic.produced, traffic.followed),
            Resource::NetworkOut => (traffic.consumed, traffic.served),
            Resource::LeaderThrottle => (0.0, traffic.charged[0]),
            Resource::FollowerThrottle => (0.0, traffic.charged[1]),
            Resource::LogDirThrottle | Resource::Fetcher => (0.0, 0.0),
        }
    }

    /// What is left for copies. It is negative if in-sync replicas ask for more than clients leave.
    pub(super) fn available(&self, limit: Limit) -> Option<f64> {
        let (clients, replicas) = self.steady_weights(limit);
        let left = (self.capacity(limit)? - clients * self.load.factor).max(0.0) - replicas * self.load.factor;
        Some(match self.gate(limit) {
            Some(gate) => gate.yields(left),
            None => left,
        })
    }

    /// The throttle above which copies get more than `needed`, besides in-sync traffic at `factor`.
    pub(in crate::engine) fn throttle_for(&self, limit: Limit, needed: f64, factor: f64) -> f64 {
        self.steady_weights(limit).1 * factor + needed * self.gate(limit).map_or(1.0, |gate| gate.cost())
    }

    /// The throttles that have both a rate and this lane's replicas on their lists.
    pub(in crate::engine) fn throttles_of(&self, lane: &Lane) -> impl Iterator<Item = Limit> {
        lane.throttles().filter(|&limit| self.capacity(limit).is_some())
    }

    /// The bytes in a full response to a fetch for this many partitions.
    pub(super) fn response_size(&self, leader: BrokerIndex, follower: BrokerIndex, partitions: u32) -> f64 {
        let (leader, follower) = (&self.broker(leader).settings, &self.broker(follower).settings);
        let most = follower.fetch_response_bytes.min(leader.serve_response_bytes).as_f64();
        most.min(follower.fetch_partition_bytes.as_f64() * f64::from(partitions))
    }

    /// The most that a fetcher carries for this many partitions. Each response costs a round trip
    /// for the request, and one for each socket buffer that it fills.
    pub(super) fn fetcher_capacity(&self, fetcher: &Fetcher, partitions: u32) -> Option<f64> {
        let (leader, follower) = (self.broker(fetcher.leader), self.broker(fetcher.follower));
        let rtt =
            Some(leader.rtt.max(follower.rtt)).filter(|&rtt| rtt > Time::ZERO && fetcher.leader != fetcher.follower)?;
        let response = self.response_size(fetcher.leader, fetcher.follower, partitions.max(1));
        let buffer = leader.settings.send_buffer.into_iter().chain(follower.settings.receive_buffer).min();
        Some(response / rtt.seconds() / (1.0 + buffer.map_or(0.0, |buffer| response / buffer.as_f64())))
    }

    /// A limit's numbers now. `fetcher` is one that it holds back.
    pub(in crate::engine) fn binding(&self, limit: Limit, fetcher: &Fetcher) -> Binding {
        let (capacity, steady, available) = if limit.resource == Resource::Fetcher {
            let capacity = self.fetcher_capacity(fetcher, self.laggers_of(fetcher)).unwrap_or(0.0);
            (capacity, fetcher.weight, capacity - fetcher.weight * self.load.factor)
        } else {
            let (clients, replicas) = self.steady_weights(limit);
            (
                self.capacity(limit).unwrap_or(f64::INFINITY),
                clients + replicas,
                self.available(limit).unwrap_or(f64::INFINITY),
            )
        };
        let lanes = || fetcher.lanes().map(|lane| &self.traffic.lanes[lane]);
        let written = lanes().map(|lane| lane.weight).sum::<f64>() * self.load.factor;
        Binding {
            limit,
            capacity: Rate(capacity),
            steady: Rate(steady * self.load.factor),
            available: Rate(available.max(0.0)),
            rewritten: (written / lanes().map(|lane| lane.rate).sum::<f64>()).min(1.0),
        }
    }

    pub(super) fn laggers_of(&self, fetcher: &Fetcher) -> u32 {
        fetcher.lanes().map(|lane| self.traffic.lanes[lane].members).sum()
    }
}
