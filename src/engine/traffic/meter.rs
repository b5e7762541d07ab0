//! Reads the result of a solve: each broker's use of its resources, and what limits the copies.

use super::{Binding, BrokerTraffic, CopyKind, Gates, LaggerId, Resource};
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::engine::Simulation;
use crate::engine::record::{Mark, Saturation};
use crate::engine::replication::Feed;
use crate::units::{Rate, Time};

/// A network or disk is at its limit from this part of its capacity.
pub(crate) const AT_LIMIT: f64 = 0.95;

impl Simulation {
    pub(super) fn meter(&mut self) {
        self.progress.work += (self.traffic.touched.len() + self.brokers.len() / 50) as u64;
        self.sum_lanes();
        self.settle_windows();
        self.note_slowest_lanes();
        for limit in std::mem::take(&mut self.solver.short) {
            let resource = if limit.resource == Resource::Fetcher { Resource::NetworkIn } else { limit.resource };
            if self.traffic.broker(limit.broker).unthrottled.iter().all(|rates| rates[resource as usize] == 0.0) {
                self.record.first_short_by_moves.get_or_insert(limit);
            }
        }
        self.record.fastest_copy = [0.0; 3];
        for broker in std::mem::take(&mut self.traffic.touched) {
            let traffic = &mut self.traffic.brokers[usize::from(broker)];
            traffic.touched = false;
            let (written, copied) = ((traffic.produced + traffic.followed) * self.load.factor, traffic.copying_to_disk);
            let consumed = traffic.consumed * self.load.factor;
            let network = self.broker(broker).network.0;
            let in_use = Resource::PHYSICAL.map(|resource| self.in_use(resource, broker));
            self.record.note_usage(self.now, broker, in_use, (consumed > network).then_some(consumed));
            let disk = self.broker(broker).disk_throughput.map_or(0.0, |capacity| in_use[2] / capacity.0);
            self.record.shares[usize::from(broker)] = [in_use[0].max(in_use[1]) / network, disk];
            self.note_fastest_copy(broker);
            self.note_saturation(broker, in_use);
            self.set_disk_inflow(broker, written + copied, copied > 0.0);
        }
        let larger = |most: [f64; 2], one: &[f64; 2]| [most[0].max(one[0]), most[1].max(one[1])];
        self.record.busiest = self.record.shares.iter().fold([0.0; 2], larger);
    }

    fn note_saturation(&mut self, broker: BrokerIndex, in_use: [f64; 3]) {
        for (resource, used) in Resource::PHYSICAL.into_iter().zip(in_use) {
            let (at, limit, traffic) = (resource as usize, resource.of(broker), self.traffic.broker(broker));
            let Some(capacity) = self.capacity(limit) else { continue };
            let (clients, replicas) = self.steady_weights(limit);
            let (steady, copying) = ((clients + replicas) * self.load.factor, traffic.copying[at]);
            let [catching_up, between_dirs] = traffic.unthrottled.map(|rates| rates[at]);
            let (record, now) = (&mut self.record.brokers[usize::from(broker)], self.now);
            let with_moves = used.min(steady + copying - catching_up - between_dirs) / capacity;
            record.peak_shares_with_moves[at] = record.peak_shares_with_moves[at].max(with_moves);
            let is_saturated = used >= AT_LIMIT * capacity && traffic.produced * self.load.factor > 0.0;
            if is_saturated && record.saturation[at].is_none() {
                let cause = match () {
                    () if catching_up > copying / 2.0 => CopyKind::CatchUp,
                    () if between_dirs > copying / 2.0 => CopyKind::LogDir,
                    () => CopyKind::Reassignment,
                };
                let both_ways =
                    resource == Resource::Disk && traffic.copying_to_disk > 0.0 && traffic.copying_to_disk < copying;
                let available = Rate((capacity - steady).max(0.0));
                let binding =
                    Binding { limit, capacity: Rate(capacity), steady: Rate(steady), available, rewritten: 0.0 };
                let directions = if both_ways { 2.0 } else { 1.0 };
                record.saturation[at] =
                    Some(Saturation { binding, cause, directions, since: None, earlier: Time::ZERO });
            }
            if let Some(saturation) = &mut record.saturation[at] {
                (saturation.earlier, saturation.since) = (saturation.length(now), is_saturated.then_some(now));
            }
        }
    }

    fn note_fastest_copy(&mut self, broker: BrokerIndex) {
        let traffic = self.traffic.broker(broker);
        let sides =
            [(Resource::NetworkOut, Resource::LeaderThrottle), (Resource::NetworkIn, Resource::FollowerThrottle)];
        for (side, (link, throttle)) in sides.into_iter().enumerate() {
            let rate = traffic.copying[link as usize];
            if rate > self.record.fastest_copy[0] {
                let throttle = self.capacity(throttle.of(broker)).filter(|_| traffic.waiters[side].any());
                let charge = throttle.map_or(0.0, |_| traffic.charged[side] * self.load.factor);
                self.record.fastest_copy = [rate, throttle.unwrap_or(0.0), charge];
            }
        }
    }

    /// The bytes a second on a broker's network or disk, as of the last solve.
    pub(in crate::engine) fn in_use(&self, resource: Resource, broker: BrokerIndex) -> f64 {
        let (clients, replicas) = self.steady_weights(resource.of(broker));
        let total = (clients + replicas) * self.load.factor + self.traffic.broker(broker).copying[resource as usize];
        total.min(self.capacity(resource.of(broker)).unwrap_or(total))
    }

    fn sum_lanes(&mut self) {
        let traffic = &mut self.traffic;
        for &broker in &traffic.touched {
            let broker = &mut traffic.brokers[usize::from(broker)];
            (broker.copying, broker.listed_copying) = ([0.0; 3], [0.0; 2]);
            (broker.copying_to_disk, broker.limits_a_lane, broker.unthrottled) = (0.0, false, [[0.0; 3]; 2]);
        }
        for &id in traffic.lanes.open_lanes() {
            let lane = &traffic.lanes[id];
            let on_network = if lane.leader == lane.follower { 0.0 } else { lane.rate };
            for (broker, direction) in [(lane.leader, Resource::NetworkOut), (lane.follower, Resource::NetworkIn)] {
                let BrokerTraffic { copying, unthrottled, .. } = &mut traffic.brokers[usize::from(broker)];
                copying[direction as usize] += on_network;
                copying[Resource::Disk as usize] += lane.rate;
                if lane.gates == Gates::default() {
                    let catching_up = lane.share() * f64::from(lane.by_kind[CopyKind::CatchUp as usize]);
                    unthrottled[0][direction as usize] += catching_up;
                    unthrottled[0][Resource::Disk as usize] += catching_up;
                    unthrottled[1][Resource::Disk as usize] += lane.rate - on_network;
                }
            }
            for (side, broker) in lane.listed_ends() {
                traffic.brokers[usize::from(broker)].listed_copying[side] += lane.rate;
            }
            traffic.brokers[usize::from(lane.follower)].copying_to_disk += lane.rate;
            if let Some(limit) = lane.limit {
                traffic.brokers[usize::from(limit.broker)].limits_a_lane = true;
            }
        }
    }

    /// The lane that has longest to go sets the speed, of the moves and of the catching up.
    fn note_slowest_lanes(&mut self) {
        let (lanes, now) = (&self.traffic.lanes, self.load.reading(self.now));
        let mut slowest = [None; 2];
        for lane in lanes.open_lanes().iter().map(|&id| &lanes[id]) {
            let seconds = lane.backlog(now).max(1.0) / (lane.rate - lane.weight * now.factor).max(0.0);
            let has = |kind: CopyKind| lane.by_kind[kind as usize] > 0;
            for (slowest, counts) in
                slowest.iter_mut().zip([has(CopyKind::Reassignment) || has(CopyKind::LogDir), has(CopyKind::CatchUp)])
            {
                if counts && slowest.is_none_or(|(longest, _)| seconds > longest) {
                    *slowest = Some((seconds, lane));
                }
            }
        }
        let [moves, catch_up] = slowest.map(|slowest| {
            let (_, lane) = slowest?;
            Some(self.binding(lane.limit?, &self.traffic.fetchers[lane.fetcher as usize]))
        });
        self.record.move_limits.note(self.now, moves);
        self.record.catch_up_limits.note(self.now, catch_up);
    }

    pub(super) fn note_overtaken(&mut self, index: PartitionIndex, lagger: LaggerId, bytes: f64) {
        // Compaction shrinks a log without moving its start.
        if !self.topic_of(index).settings.retention.compacted {
            self.record.mark(index, Mark::Overtaken);
        }
        if self.partitions[index as usize]
            .replicas
            .iter()
            .any(|replica| replica.feed == Feed::Behind(lagger) && replica.to_move)
        {
            self.record.bytes_to_move -= bytes;
        }
    }
}
