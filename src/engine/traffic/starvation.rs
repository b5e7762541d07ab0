//! Overload: what happens to in-sync traffic when a network, disk or fetcher is full.
//!
//! In-sync replicas have no priority in Kafka. Where one asks for more than its fair share, it is
//! lifted out of the steady sums to compete as a *contender*. If it then gets less than it needs:
//! - with `acks=all` the producers are held to that rate, and the ISR stays whole;
//! - with `acks` 0 or 1 the follower falls behind, and in time leaves the ISR.
//!
//! Every solve starts afresh from the full load, so nothing here depends on an earlier answer.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::sharing::{Pass, Uses};
use super::{Binding, FetcherId, Limit, Resource};
use crate::bandwidth::{FlowId, ResourceId, Stop};
use crate::cluster::{Acks, BrokerIndex, PartitionIndex};
use crate::engine::Simulation;
use crate::engine::record::Mark;
use crate::engine::replication::Feed;
use crate::units::{Rate, Time};

/// Demand within this ratio of a share still fits it.
const FITS: f64 = 1.0 + 1e-6;

/// Each round lifts more traffic. Two or three are usual.
const MAX_ROUNDS: usize = 20;

/// A starved follower that is level again this soon never fell behind.
const AT_ONCE: Time = Time::from_millis(1);

/// A follower near its fair share can be short as a contender, and yet get enough in a lane. It is
/// then left in step, since it would otherwise change between the two without end.
#[derive(Clone, Default)]
pub(in crate::engine) struct Reprieves {
    last_starved: Time,
    followers: BTreeSet<(PartitionIndex, BrokerIndex)>,
}

impl Reprieves {
    /// Takes note that a starved follower lacks nothing.
    pub fn note_level(&mut self, now: Time, index: PartitionIndex, follower: BrokerIndex) {
        if now - self.last_starved <= AT_ONCE {
            self.followers.insert((index, follower));
        }
    }

    fn has(&self, now: Time, index: PartitionIndex, follower: BrokerIndex) -> bool {
        now - self.last_starved <= AT_ONCE && self.followers.contains(&(index, follower))
    }

    fn note_starved(&mut self, now: Time) {
        if now - std::mem::replace(&mut self.last_starved, now) > AT_ONCE {
            self.followers.clear();
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Contender {
    /// The fetcher in which it competes.
    pub fetcher: FetcherId,
    partition: PartitionIndex,
    /// With `acks=all` the partition's clients and followers all go at one rate.
    whole: bool,
    flow: FlowId,
}

/// A fetcher whose in-sync replicas may not all fit.
#[derive(Clone, Copy)]
pub(super) struct Suspect {
    /// Those that ask for no more than this surely fit.
    safe: f64,
    /// If none asks for more than this, they all fit.
    tolerated: f64,
}

impl Simulation {
    /// Lets every producer write in full again, except where producers alone overfill a broker.
    pub(super) fn admit_producers(&mut self) {
        for index in std::mem::take(&mut self.solver.held) {
            if self.partitions[index as usize].held_to.take().is_some() {
                self.refresh(index);
            }
        }
        for broker in self.traffic.touched.clone() {
            let produced = self.traffic.broker(broker).produced * self.load.factor;
            let capacities = [Resource::NetworkIn, Resource::Disk]
                .map(|resource| resource.of(broker))
                .map(|limit| (self.capacity(limit), limit));
            let tightest = capacities
                .into_iter()
                .filter_map(|(capacity, limit)| Some((capacity?, limit)))
                .min_by(|a, b| a.0.total_cmp(&b.0));
            let Some((capacity, limit)) = tightest.filter(|&(capacity, _)| produced > capacity * FITS) else {
                continue;
            };
            let binding = Binding {
                limit,
                capacity: Rate(capacity),
                steady: Rate(produced),
                available: Rate(0.0),
                rewritten: 1.0,
            };
            self.record.first_held_back.get_or_insert((self.now, binding));
            self.solver.short.push(limit);
            for index in self.partitions_on(broker) {
                let account = self.partitions[index as usize].account;
                if account.server == Some(broker) {
                    self.hold_producers(index, account.weight * capacity / produced);
                }
            }
        }
    }

    fn hold_producers(&mut self, index: PartitionIndex, weight: f64) {
        // Rounded down to a weight, so that the result fits.
        self.partitions[index as usize].held_to = Some((weight.max(0.0) * 1024.0).floor() / 1024.0);
        self.solver.held.push(index);
        self.refresh(index);
    }

    /// The second pass, repeated until all the traffic that is left in the steady sums fits.
    pub(super) fn share_links(&mut self) {
        for round in 1.. {
            self.solve_pass(Pass::Links);
            if round == MAX_ROUNDS || !self.lift(&self.suspects()) {
                break;
            }
        }
        self.store_shares();
    }

    /// Fetchers that do not fit even with no copy running.
    pub(super) fn overloads(&self) -> Vec<(FetcherId, Suspect)> {
        let mut found = Vec::new();
        for &broker in &self.traffic.touched {
            for limit in Resource::PHYSICAL.map(|resource| resource.of(broker)) {
                let overloaded = self
                    .available(limit)
                    .zip(self.capacity(limit))
                    .is_some_and(|(left, capacity)| left < capacity * (1.0 - FITS));
                if overloaded {
                    found.extend(
                        self.fetchers_through(limit).iter().map(|&id| (id, Suspect { safe: 0.0, tolerated: 0.0 })),
                    );
                }
            }
            for &id in self.traffic.broker(broker).incoming.iter().filter(|_| self.solver.has_round_trips) {
                let fetcher = &self.traffic.fetchers[id as usize];
                let members = fetcher.in_step + self.laggers_of(fetcher);
                let Some((one, all)) = self.fetcher_capacity(fetcher, 1).zip(self.fetcher_capacity(fetcher, members))
                else {
                    continue;
                };
                let tolerated = if fetcher.weight * self.load.factor > all * FITS { 0.0 } else { one };
                if fetcher.heaviest * self.load.factor > tolerated * FITS {
                    found.push((id, Suspect { safe: all / f64::from(members), tolerated }));
                }
            }
        }
        found.retain(|&(id, _)| self.traffic.fetchers[id as usize].weight > 0.0);
        found
    }

    fn fetchers_through(&self, limit: Limit) -> &[FetcherId] {
        let traffic = self.traffic.broker(limit.broker);
        match limit.resource {
            Resource::NetworkOut => &traffic.outgoing,
            Resource::NetworkIn | Resource::Disk => &traffic.incoming,
            _ => &[],
        }
    }

    /// Fetchers whose steady traffic, or one replica in it, exceeds the share that the solve found.
    fn suspects(&self) -> Vec<(FetcherId, Suspect)> {
        let (solver, factor) = (&self.solver, self.load.factor);
        let mut found = self.overloads();
        let mut suspect = |id: FetcherId, level: f64, tolerated: f64| {
            let fetcher = &self.traffic.fetchers[id as usize];
            if fetcher.weight > 0.0 && fetcher.heaviest * factor > tolerated * FITS {
                found.push((
                    id,
                    Suspect { safe: level.max(0.0) / f64::from(fetcher.in_step + self.laggers_of(fetcher)), tolerated },
                ));
            }
        };
        let lanes = solver.lanes.iter().map(|&(lane, flow)| (self.traffic.lanes[lane].fetcher, flow));
        for (id, flow) in lanes.chain(solver.contenders.iter().map(|contender| (contender.fetcher, contender.flow))) {
            if let (share, Stop::Resource(resource)) = solver.sharing.rate(flow) {
                suspect(id, solver.sharing.filled_at(resource).unwrap_or(0.0), share.max(0.0));
            }
        }
        for (resource, &limit) in solver.limits.iter().enumerate() {
            let Some(level) = solver.sharing.filled_at(resource) else { continue };
            for &id in self.fetchers_through(limit) {
                if self.traffic.fetchers[id as usize].weight * factor > level * FITS {
                    suspect(id, level, 0.0);
                }
            }
        }
        found
    }

    /// Makes contenders of the suspects' replicas that may not fit, and says whether there were any.
    fn lift(&mut self, suspects: &[(FetcherId, Suspect)]) -> bool {
        let mut merged: BTreeMap<FetcherId, (Suspect, Vec<(PartitionIndex, f64)>)> = BTreeMap::new();
        for &(id, new) in suspects {
            let (old, _) = merged.entry(id).or_insert((new, Vec::new()));
            *old = Suspect { safe: old.safe.min(new.safe), tolerated: old.tolerated.min(new.tolerated) };
        }
        let key = |index, id| (index, (self.cluster.topic_of(index).acks != Acks::All).then_some(id));
        let mut lifted: BTreeSet<_> =
            self.solver.contenders.iter().map(|one| key(one.partition, one.fetcher)).collect();
        for follower in
            merged.keys().map(|&id| self.traffic.fetchers[id as usize].follower).collect::<BTreeSet<BrokerIndex>>()
        {
            self.progress.work += self.brokers[usize::from(follower)].partitions.len() as u64 / 2;
            for &index in &self.broker(follower).partitions {
                let run = &self.partitions[index as usize];
                if let Some(Feed::InStep(id)) = run.replica(follower).map(|replica| replica.feed)
                    && let Some((_, members)) = merged.get_mut(&id)
                    && !lifted.contains(&key(index, id))
                {
                    members.push((index, run.account.weight));
                }
            }
        }
        // A partition that is short in several fetchers competes in the tightest.
        let mut merged: Vec<_> = merged.into_iter().collect();
        merged.sort_by(|a, b| a.1.0.safe.total_cmp(&b.1.0.safe));
        let (factor, mut new) = (self.load.factor, Vec::new());
        for (id, (suspect, members)) in merged {
            let all_fit = members.iter().all(|&(_, weight)| weight * factor <= suspect.tolerated * FITS);
            let mut heaviest = 0.0_f64;
            for (index, weight) in members {
                if all_fit || weight * factor <= suspect.safe {
                    heaviest = heaviest.max(weight);
                } else if lifted.insert(key(index, id)) {
                    new.push(Contender { fetcher: id, partition: index, whole: key(index, id).1.is_none(), flow: 0 });
                }
            }
            self.traffic.fetchers[id as usize].heaviest = heaviest;
        }
        new.iter().for_each(|contender| self.shift_steady_load(contender, -1.0));
        self.solver.contenders.extend(&new);
        self.solver.contenders.sort_by_key(|contender| contender.fetcher);
        !new.is_empty()
    }

    /// The fetchers through which a contender's traffic goes.
    fn fetchers_of(&self, contender: &Contender) -> SmallVec<[FetcherId; 4]> {
        let in_step =
            self.partitions[contender.partition as usize].replicas.iter().filter_map(|replica| match replica.feed {
                Feed::InStep(id) => Some(id),
                _ => None,
            });
        in_step.filter(|&id| contender.whole || id == contender.fetcher).collect()
    }

    fn shift_steady_load(&mut self, contender: &Contender, sign: f64) {
        let weight = sign * self.partitions[contender.partition as usize].account.weight;
        for id in self.fetchers_of(contender) {
            self.traffic.add_replication(id, weight);
        }
        if contender.whole {
            let leader = self.traffic.fetchers[contender.fetcher as usize].leader;
            self.traffic.add_clients(leader, weight, self.topic_of(contender.partition).consumer_groups);
        }
    }

    /// Adds the contenders of a fetcher to its group. `connection` is that fetcher's own limit.
    pub(super) fn add_contenders(&mut self, id: FetcherId, connection: Option<(ResourceId, f64)>) {
        let first = self.solver.contenders.partition_point(|contender| contender.fetcher < id);
        for at in first..self.solver.contenders.partition_point(|contender| contender.fetcher <= id) {
            let contender = self.solver.contenders[at];
            let (leader, mut uses) = (self.traffic.fetchers[id as usize].leader, Uses::from_iter(connection));
            let mut cap = self.partitions[contender.partition as usize].account.weight * self.load.factor;
            let mut readers = 0.0;
            for through in self.fetchers_of(&contender) {
                let fetcher = &self.traffic.fetchers[through as usize];
                let follower = fetcher.follower;
                cap = cap.min(self.fetcher_capacity(fetcher, 1).unwrap_or(cap));
                readers += 1.0;
                self.add_use(&mut uses, Resource::NetworkIn.of(follower), 1.0);
                self.add_use(&mut uses, Resource::Disk.of(follower), 1.0);
            }
            if contender.whole {
                readers += f64::from(self.topic_of(contender.partition).consumer_groups);
                self.add_use(&mut uses, Resource::NetworkIn.of(leader), 1.0);
                self.add_use(&mut uses, Resource::Disk.of(leader), 1.0);
            }
            self.add_use(&mut uses, Resource::NetworkOut.of(leader), readers);
            self.solver.contenders[at].flow = self.solver.sharing.add_flow(1, cap, &uses);
        }
    }

    /// Puts the contenders back and applies their fate. Says whether a follower became a lagger.
    pub(super) fn settle_contenders(&mut self) -> bool {
        let contenders = std::mem::take(&mut self.solver.contenders);
        contenders.iter().for_each(|contender| self.shift_steady_load(contender, 1.0));
        let mut short = Vec::new();
        for contender in contenders {
            let (rate, stop) = self.solver.sharing.rate(contender.flow);
            if self.partitions[contender.partition as usize].account.weight * self.load.factor <= rate * FITS {
                continue;
            }
            let fetcher = &self.traffic.fetchers[contender.fetcher as usize];
            if !contender.whole && self.solver.reprieves.has(self.now, contender.partition, fetcher.follower) {
                continue;
            }
            let limit = match stop {
                Stop::Resource(id) => self.solver.limits[id],
                Stop::Cap => Resource::Fetcher.of(fetcher.follower),
            };
            let binding = self.binding(limit, fetcher);
            let first = if contender.whole { &mut self.record.first_held_back } else { &mut self.record.first_starved };
            first.get_or_insert((self.now, binding));
            self.solver.short.push(limit);
            short.push((contender, fetcher.follower, rate));
        }
        for &(Contender { partition: index, whole, .. }, follower, rate) in &short {
            if whole {
                self.hold_producers(index, rate / self.load.factor);
            } else if let Some(replica) = self.partitions[index as usize].replica_mut(follower) {
                replica.starved = true;
                self.solver.reprieves.note_starved(self.now);
                self.record.mark(index, Mark::Starved);
                self.refresh(index);
            }
        }
        short.iter().any(|(contender, ..)| !contender.whole)
    }
}
