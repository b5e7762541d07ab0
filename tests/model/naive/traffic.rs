//! One tick of the naive model's traffic: producers write, then every follower fetches.

use std::collections::BTreeMap;

use super::world::{TICK, World};
use crate::case::USEFUL;
use crate::support::{items, number};

const MIB: f64 = 1_048_576.0;
/// The stories set a short window and no pauses, which leaves bursts to the tests in `quota.rs`.
const WINDOW: f64 = 1.5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Limit {
    Out(u64),
    In(u64),
    Disk(u64),
    Connection(u64, u64),
    /// A broker's leader throttle (0) or follower throttle (1).
    Throttle(u64, usize),
}

/// One replica's fetch. Rates are in bytes a second.
#[derive(Clone)]
struct Fetch {
    partition: usize,
    /// Leader and follower.
    pair: (u64, u64),
    in_sync: bool,
    rate: f64,
    links: Vec<Limit>,
    throttles: Vec<Limit>,
}

/// Raises all fetchers together, and within each its fetches, until each is satisfied or blocked.
fn share(fetches: &mut [&mut Fetch], limits: fn(&Fetch) -> &[Limit], mut left: BTreeMap<Limit, f64>) {
    let mut wanted: Vec<f64> = fetches.iter_mut().map(|fetch| std::mem::take(&mut fetch.rate)).collect();
    loop {
        let is_open = |&at: &usize| wanted[at] > 1e-3 && limits(fetches[at]).iter().all(|limit| left[limit] > 1e-3);
        let rising: Vec<usize> = (0..fetches.len()).filter(is_open).collect();
        if rising.is_empty() {
            return;
        }
        let speed =
            |&at: &usize| 1.0 / rising.iter().filter(|&&other| fetches[other].pair == fetches[at].pair).count() as f64;
        let speeds: Vec<(usize, f64)> = rising.iter().map(|at| (*at, speed(at))).collect();
        let mut pull: BTreeMap<Limit, f64> = BTreeMap::new();
        for &(at, speed) in &speeds {
            limits(fetches[at]).iter().for_each(|&limit| *pull.entry(limit).or_default() += speed);
        }
        let until_full = pull.iter().map(|(limit, pull)| left[limit] / pull);
        let step = speeds.iter().map(|&(at, speed)| wanted[at] / speed).chain(until_full).fold(f64::MAX, f64::min);
        for (at, speed) in speeds {
            fetches[at].rate += step * speed;
            wanted[at] -= step * speed;
        }
        pull.into_iter().for_each(|(limit, pull)| *left.get_mut(&limit).unwrap() -= step * pull);
    }
}

impl World {
    pub fn move_bytes(&mut self) {
        let mut left = self.capacities();
        let written = self.produce(&mut left);
        let mut fetches = self.fetches(&written);
        for pair in fetches.iter().map(|fetch| fetch.pair) {
            let behind = fetches.iter().filter(|fetch| fetch.pair == pair).count() as f64;
            let rtt = self.hardware("rtt").unwrap_or(0.0);
            left.insert(Limit::Connection(pair.0, pair.1), (behind.min(10.0) * MIB / rtt).min(1e18));
        }
        let yields = self.throttle_yields(&fetches);
        let mut gated: Vec<_> =
            fetches.iter_mut().filter(|fetch| !fetch.in_sync && !fetch.throttles.is_empty()).collect();
        share(&mut gated, |fetch| &fetch.throttles, yields);
        share(&mut fetches.iter_mut().collect::<Vec<_>>(), |fetch| &fetch.links, left);
        fetches.iter().for_each(|fetch| self.deliver(fetch));
        self.copy_between_dirs();
    }

    fn capacities(&self) -> BTreeMap<Limit, f64> {
        let of = |id: u64| {
            let network = self.brokers[id as usize].slow_network.or(self.hardware("network")).unwrap();
            let disk = self.hardware("disk_throughput").unwrap_or(1e18);
            [(Limit::Out(id), network), (Limit::In(id), network), (Limit::Disk(id), disk)]
        };
        (1..self.brokers.len() as u64).flat_map(of).collect()
    }

    /// With `acks=all`, producers may be only two ticks' writes ahead of the slowest in-sync follower.
    fn produce(&mut self, left: &mut BTreeMap<Limit, f64>) -> Vec<f64> {
        let daily = items(&self.scenario["load"]["daily"]);
        let factor = daily.get(((self.now + TICK / 2.0) / 60.0) as usize).map_or(1.0, number) * self.burst;
        let (acks_all, readers) = (self.topic()["acks"] == "all", number(&self.topic()["consumer_groups"]));
        self.brokers.iter_mut().for_each(|broker| broker.traffic = [0.0; 2]);
        let mut written = Vec::new();
        for at in 0..self.partitions.len() {
            let partition = &self.partitions[at];
            let (offered, server) = (partition.write_rate * factor * TICK, self.server(partition));
            let waited_for =
                partition.logs.iter().filter(|log| partition.state.isr.contains(&log.broker) && self.is_up(log));
            let ahead = waited_for.map(|log| partition.end() - log.offset).fold(0.0, f64::max);
            let (amount, shortfall) = match server {
                None => (0.0, "unavailable_bytes"),
                _ if acks_all && self.is_under_min_isr(partition) => (0.0, "refused_bytes"),
                _ if acks_all => ((2.0 * offered - ahead).clamp(0.0, offered), "held_back_bytes"),
                _ => (offered, "held_back_bytes"),
            };
            self.add(shortfall, offered - amount);
            let partition = &mut self.partitions[at];
            let end = partition.end() + amount;
            partition.ends.push(end);
            written.push(amount);
            let Some(leader) = server else { continue };
            partition.logs.iter_mut().filter(|log| log.broker == leader).for_each(|log| log.offset = end);
            for (limit, times) in [(Limit::In(leader), 1.0), (Limit::Disk(leader), 1.0), (Limit::Out(leader), readers)]
            {
                *left.get_mut(&limit).unwrap() -= amount * times / TICK;
            }
            let traffic = &mut self.brokers[leader as usize].traffic;
            *traffic = [traffic[0] + amount * readers / TICK, traffic[1] + amount / TICK];
        }
        written
    }

    fn fetches(&mut self, written: &[f64]) -> Vec<Fetch> {
        let mut fetches = Vec::new();
        for (at, written) in written.iter().enumerate() {
            let (start, end) = (self.log_start(&self.partitions[at]), self.partitions[at].end());
            for log in &mut self.partitions[at].logs {
                log.offset = log.offset.max(start);
                log.caught_up_at = if log.offset >= end { self.now } else { log.caught_up_at };
            }
            let partition = &self.partitions[at];
            let Some(leader) = self.server(partition) else { continue };
            for log in partition.logs.iter().filter(|log| self.is_up(log) && log.offset < end) {
                let (follower, lag) = (log.broker, end - log.offset);
                let in_sync = partition.state.isr.contains(&follower);
                let mut links = vec![Limit::Out(leader), Limit::In(follower), Limit::Disk(follower)];
                links.push(Limit::Connection(leader, follower));
                // Fresh records are read from the page cache.
                let fresh = in_sync && (self.topic()["acks"] == "all" || lag <= 1.01 * written);
                links.extend((!fresh).then_some(Limit::Disk(leader)));
                let sides = [(partition.log_on(leader).unwrap(), 0), (log, 1)].into_iter();
                let throttled = sides.filter(|&(log, side)| {
                    log.listed[side] && self.brokers[log.broker as usize].throttle[side].is_some()
                });
                let throttles = throttled.map(|(log, side)| Limit::Throttle(log.broker, side)).collect();
                fetches.push(Fetch {
                    partition: at,
                    pair: (leader, follower),
                    in_sync,
                    rate: lag / TICK,
                    links,
                    throttles,
                });
            }
        }
        fetches
    }

    /// What each throttle leaves for copies, by the formula in `docs/model.md`.
    fn throttle_yields(&self, fetches: &[Fetch]) -> BTreeMap<Limit, f64> {
        let yield_of = |&limit: &Limit| {
            let Limit::Throttle(broker, side) = limit else { unreachable!() };
            let (in_sync, copies): (Vec<&Fetch>, Vec<&Fetch>) =
                fetches.iter().filter(|fetch| fetch.throttles.contains(&limit)).partition(|fetch| fetch.in_sync);
            let spare = self.brokers[broker as usize].throttle[side].unwrap()
                - in_sync.iter().map(|fetch| fetch.rate).sum::<f64>();
            let together = copies.iter().map(|one| copies.iter().filter(|other| other.pair == one.pair).count());
            let largest = together.clone().max().unwrap_or(0).min(10) as f64 * MIB;
            // Each copy adds its part of its fetcher's response.
            let all: f64 = together.map(|count| count.min(10) as f64 / count as f64 * MIB).sum();
            let leak = [largest, ((largest + all) / 2.0).min(10.0 * MIB)][side] / WINDOW;
            (limit, if spare > 0.0 { USEFUL * leak.max(spare + leak / 2.0) } else { 0.0 })
        };
        fetches.iter().flat_map(|fetch| &fetch.throttles).map(yield_of).collect()
    }

    fn deliver(&mut self, fetch: &Fetch) {
        let ((leader, follower), partition) = (fetch.pair, &mut self.partitions[fetch.partition]);
        let end = partition.end();
        let log = partition.logs.iter_mut().find(|log| log.broker == follower).unwrap();
        log.offset += fetch.rate * TICK;
        if log.offset > end - 0.01 {
            log.offset = end;
        }
        // With `acks=all` it always reaches what the leader had at its previous fetch.
        if log.offset == end || fetch.in_sync && self.scenario["cluster"]["topics"][0]["acks"] == "all" {
            log.caught_up_at = self.now + TICK;
        }
        let total = match partition.state.adding.contains(&follower) {
            _ if fetch.in_sync => "steady_replication_bytes",
            true => "reassignment_bytes",
            false => "catch_up_bytes",
        };
        self.add(total, fetch.rate * TICK);
        self.brokers[leader as usize].traffic[0] += fetch.rate;
        self.brokers[follower as usize].traffic[1] += fetch.rate;
    }

    /// Each broker has one thread for this, which takes its partitions in order.
    fn copy_between_dirs(&mut self) {
        for id in 1..self.brokers.len() as u64 {
            let has_copy = |&at: &usize| self.partitions[at].log_on(id).is_some_and(|log| log.future.is_some());
            let Some(at) = (0..self.partitions.len()).find(has_copy) else { continue };
            let start = self.log_start(&self.partitions[at]);
            let log = self.partitions[at].logs.iter_mut().find(|log| log.broker == id).unwrap();
            let from = log.future.unwrap().max(start);
            let to = (from + self.log_dir_throttle * TICK).min(log.offset);
            log.future = Some(to).filter(|&to| to < log.offset);
            if log.future.is_none() {
                (log.dir, self.last_change) = (1 - log.dir, self.now);
                self.brokers[id as usize].deleted.push((self.now + 60.0, to - start));
            }
            self.add("log_dir_bytes", to - from);
        }
    }
}
