//! Chooses a runbook's throttle.
//!
//! A throttle must first carry the in-sync replication that Kafka counts against it. On top of that
//! the copies get a share: as much again, or a tenth of the slowest link or disk if that is more.
//! Simulation then decides, and other shares are tried only if that one fails.

use super::{Bench, Rehearsal};
use crate::analysis::{BrokerResult, RunResult};
use crate::balance::Proposal;
use crate::cluster::{Cluster, Presence};
use crate::input::Problem;
use crate::units::Rate;

/// The most of a link or disk that a chosen throttle should bring into use.
const HIGHEST_USE: f64 = 0.8;

const PART_OF_CAPACITY: f64 = 0.1;

/// The multiples of the share, in the order in which they are tried.
const SHARES: [f64; 9] = [1.0, 0.5, 0.25, 2.0, 4.0, 0.125, 8.0, 0.0625, 16.0];

impl<'a> Bench<'a> {
    /// The first rate with nothing against it, or else the one with least.
    pub(super) fn search(&self) -> Result<Rehearsal<'a>, Problem> {
        let running = self.runbook.cluster.brokers.iter().filter(|broker| broker.presence == Presence::Up);
        let capacities = running.flat_map(|broker| [Some(broker.network()), broker.disk_throughput]).flatten();
        let slowest = capacities.map(|rate| rate.0).reduce(f64::min).unwrap_or_default();
        let share = self.charged.0.max(PART_OF_CAPACITY * slowest);
        let run = |times: f64| self.run(Some(Rate((self.charged.0 + times * share).max(1.0)).rounded_up()));
        let mut best = run(SHARES[0])?;
        for &times in &SHARES[1..] {
            if best.faults() == [false; 3] || !self.runbook.stages.iter().any(|stage| stage.copies()) {
                break;
            }
            best = std::cmp::min_by_key(best, run(times)?, Rehearsal::faults);
        }
        Ok(best)
    }
}

impl Rehearsal<'_> {
    pub fn has_headroom(&self) -> bool {
        self.peak_use <= HIGHEST_USE
    }

    /// What speaks against its throttle, the gravest first.
    fn faults(&self) -> [bool; 3] {
        let causes_harm = self.harm.as_ref().is_some_and(|harm| !harm.comes_anyway);
        [causes_harm, self.harm.is_some(), !self.has_headroom()]
    }
}

/// The most in-sync replication on any one broker's throttle in any part, at the day's peak.
pub(super) fn charged<'a>(cluster: &Cluster, parts: impl Iterator<Item = &'a Proposal<'a>>) -> Rate {
    // The lists that the cluster has already count too, as sent and as received.
    let mut standing = vec![[0.0; 3]; cluster.brokers.len()];
    for topic in &cluster.topics {
        let settings = cluster.topic_settings(topic);
        for partition in topic.partitions.iter().map(|&index| cluster.partition(index)) {
            let (state, rate) = (&partition.state, partition.write_rate.0);
            for &broker in &state.replicas {
                let (way, list, copies) = match state.leader == Some(broker) {
                    true => (0, &settings.leader_throttled, state.replicas.len() - 1),
                    false => (1, &settings.follower_throttled, 1),
                };
                if list.contains(partition.number, cluster.broker(broker).id) {
                    standing[usize::from(broker)][way] += rate * copies as f64;
                }
            }
        }
    }
    let of_part = |part: &Proposal| {
        let sums = part.throttled_writes().into_iter().flatten().zip(standing.iter().flatten());
        sums.map(|(own, standing)| own + standing).fold(0.0, f64::max)
    };
    Rate(parts.map(of_part).fold(0.0, f64::max) * cluster.load.peak_factor())
}

/// The highest use of a link or disk that is busier than `before`, as a part of its capacity.
pub(super) fn peak_use(result: &RunResult, before: &RunResult) -> f64 {
    let uses = |broker: &BrokerResult| {
        let disk = broker.disk_throughput.map_or(0.0, |capacity| broker.peak_disk_throughput.0 / capacity.0);
        [broker.peak_network_in.0 / broker.network.0, broker.peak_network_out.0 / broker.network.0, disk]
    };
    let pairs = result.brokers.iter().flat_map(uses).zip(before.brokers.iter().flat_map(uses));
    pairs.filter(|(now, before)| now > before).map(|(now, _)| now).fold(0.0, f64::max)
}
