//! Shares bandwidth among the lanes, starting from what has changed and going only as far as that reaches.

mod consumers;
mod gate;
mod limits;
mod networks;
mod overload;
mod patience;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

pub(super) use gate::LOG_DIR_WINDOW;
pub(super) use limits::Limits;
pub(super) use networks::Key;
pub(super) use windows::Filler;

use super::books::{Books, ReplicaId};
use super::gauges::{Gauges, Logs};
use super::record::Mark;
use super::replicas::{AHEAD, Feed, Replica, Replicas};
use super::traffic::{Changes, CopyKind, Copying, Gates, LaneId};
use super::world::World;
use crate::admin::{Limit, Resource};
use crate::bandwidth::GroupId;
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::units::Time;
use consumers::Looks;
use limits::THROTTLES;
use networks::Networks;
use overload::{FITS, Overload, Short};
use patience::Patience;
use windows::Windows;

/// Up to this many lanes a solve is cheap, and is never put off.
const FEW_LANES: usize = 32;

/// Each round lifts more in-sync traffic. Two or three are usual.
const MAX_ROUNDS: usize = 20;

#[derive(Clone)]
pub(super) struct Sharing {
    networks: Networks,
    overload: Overload,
    looks: Looks,
    windows: Windows,
    patience: Patience,
    exact: bool,
    /// During a solve: what has changed, the groups that have new rates, and the brokers that it has reached.
    changes: Changes,
    solved: Vec<GroupId>,
    reached: FixedBitSet,
}

/// What a change that need not be shared out at once does to the rates.
pub(super) enum Effect {
    Nothing,
    /// At most these bytes a second, on each of these brokers.
    Shifts(SmallVec<[(BrokerIndex, f64); 8]>),
}

impl Effect {
    /// Of a change that is about to be made to a partition. `done` is the lane in which one of its copies has finished, if any.
    pub fn of(index: PartitionIndex, done: Option<LaneId>, replicas: &Replicas, limits: Limits) -> Self {
        let (lanes, run, mut shifted) = (&limits.traffic.lanes, &replicas[index], SmallVec::new());
        let done = done.map(|lane| &lanes[lane]);
        if let Some(lane) = done
            .filter(|lane| lane.route.kind == CopyKind::CatchUp && !limits.world.cluster.partition(index).state.moving)
        {
            // Its fetcher carries on at the same rate, unless that reads less from a disk, or its responses shrink.
            let fetcher = limits.traffic.fetcher(lane.route.fetcher);
            let is_plain = lane.members > 1 && lane.route.gates == Gates::default() && fetcher.lanes.len() == 1;
            let reads_disk = limits.storage(fetcher.leader, lane.route.dirs[0]).next().is_some();
            if is_plain && !reads_disk && !lanes.has_unserved() && limits.fetcher_capacity(fetcher, 1).is_infinite() {
                return Self::Nothing;
            }
        } else {
            let rate_of = |replica: &Replica| match replica.feed {
                Feed::Behind { lagger, .. } => lanes.lane_of(lagger).share(),
                _ => run.account().weight * limits.world.now().factor,
            };
            let most = run.replicas().iter().map(rate_of).fold(0.0, f64::max);
            shifted.extend(run.replicas().iter().map(|replica| (replica.broker, most)));
        }
        if let Some(lane) = done {
            shifted.extend(lane.route.ends().map(|(end, _)| (end, if lane.members == 1 { lane.rate } else { 0.0 })));
        }
        Self::Shifts(shifted)
    }
}

impl Sharing {
    pub fn new(world: &World, exact: bool) -> Self {
        let (brokers, (overload, looks, changes, solved)) = (world.cluster.brokers.len(), Default::default());
        let (networks, windows, patience) = (Networks::new(world), Windows::new(brokers), Patience::new(brokers));
        Self {
            networks,
            overload,
            looks,
            windows,
            patience,
            exact,
            changes,
            solved,
            reached: FixedBitSet::with_capacity(brokers),
        }
    }

    pub fn begin(&mut self, limits: Limits) {
        self.windows.fill(limits);
    }

    pub fn follower_throttle_filled_by(&self, broker: BrokerIndex, limits: Limits) -> Option<Filler> {
        self.windows.filled_by(broker, limits)
    }

    /// When bandwidth is next shared. Whatever has changed, and was not put off, makes that now.
    pub fn due(&mut self, now: Time, books: &mut Books) -> Time {
        if books.traffic.take_news() {
            self.patience.hurry(now);
        }
        self.patience.due()
    }

    /// Puts off what has changed since [`Sharing::due`], for as long as its effect allows.
    pub fn put_off(&mut self, effect: &Effect, now: Time, books: &mut Books) {
        books.traffic.take_news();
        let Effect::Shifts(shifted) = effect else { return };
        let lanes = &books.traffic.lanes;
        let many = lanes.count() + self.overload.held() > FEW_LANES || lanes.lagger_count() > FEW_LANES * FEW_LANES;
        // A member of the ISR that waited for a rate could lose its seat meanwhile.
        let is_urgent = lanes.has_unserved() && books.evictions.next_time() < Time::NEVER;
        match many && !self.exact && lanes.lagger_count() > 0 && !is_urgent {
            true => self.patience.wait_for(shifted, lanes, now),
            false => self.patience.cut_short(now),
        }
    }

    /// Whether changes wait that could still be backdated, as they cannot once a timer has changed the rates too.
    pub fn is_waiting(&mut self, now: Time, books: &mut Books) -> bool {
        self.due(now, books);
        self.patience.is_waiting(now)
    }

    /// Solves, gives the lanes their rates, and reads each broker that this has reached.
    pub fn share(&mut self, world: &World, replicas: &mut Replicas, books: &mut Books, gauges: &mut Gauges) {
        let (now, backdate) = (world.now(), self.patience.end(&books.traffic.lanes, world.time()));
        let short = self.solve(world, replicas, books);
        books.record.work += self.solved.len() as u64;
        books.record.solves += 1;
        let (is_small, mut rates, mut readers) = (self.solved.len() <= FEW_LANES, Vec::new(), Vec::new());
        for (key, share, limit) in self.solved.drain(..).flat_map(|group| self.networks.rates(group)) {
            match key {
                Key::Lane(id) => rates.push((id, share, limit)),
                Key::Reader(index) => readers.push((index, share, limit)),
                Key::Contender(_) => {}
            }
        }
        self.serve_readers(&readers, world, replicas, books);
        books.traffic.take_news();
        self.reached.extend(books.traffic.changes().brokers.iter().map(|&broker| usize::from(broker)));
        for (at, &(id, share, limit)) in rates.iter().enumerate() {
            rates.get(at + AHEAD).map(|&(later, ..)| &books.traffic.lanes[later]).inspect(|lane| lane.prefetch());
            let lanes = &mut books.traffic.lanes;
            let credit = lanes.set_rate(id, share.max(0.0), limit, now, backdate);
            let (route, members) = (lanes[id].route, lanes[id].members);
            is_small.then(|| lanes.replan(id));
            route.ends().into_iter().for_each(|(end, _)| self.reached.insert(usize::from(end)));
            books.record.credit_moves(if route.kind == CopyKind::Reassignment {
                credit * f64::from(members)
            } else {
                0.0
            });
        }
        note_overload(&short, world, books);
        self.meter(Logs(world, replicas), books, gauges);
    }

    fn serve_readers(
        &mut self,
        rates: &[(PartitionIndex, f64, Limit)],
        world: &World,
        replicas: &Replicas,
        books: &mut Books,
    ) {
        let (mut brokers, mut fallen) = (BTreeSet::new(), BTreeSet::new());
        for &(index, rate, limit) in rates {
            let Some(connection) = books.traffic.readers.get(index).map(|reader| reader.demand.connection) else {
                continue;
            };
            brokers.insert(connection.broker);
            fallen
                .extend(consumers::set_rate(index, rate.max(0.0), limit, world, replicas, books).then_some(connection));
        }
        // They lose their cap, which they had not reached, so no rate changes yet.
        fallen.into_iter().for_each(|it| self.networks.connect(Limits { world, traffic: &books.traffic }, it));
        for broker in brokers {
            self.reached.insert(usize::from(broker));
            self.looks.look(broker, None, world, replicas, books);
        }
    }

    /// Looks at the consumers that are behind on a broker, to whose logs `inflow` bytes are written each second.
    pub fn look_at_consumers(
        &mut self,
        broker: BrokerIndex,
        inflow: f64,
        world: &World,
        replicas: &Replicas,
        books: &mut Books,
    ) {
        let page_cache = world.cluster.broker(broker).page_cache;
        let cached = page_cache.map_or(Time::NEVER, |size| Time::from_seconds(size.as_f64() / inflow));
        self.looks.look(broker, Some(cached), world, replicas, books);
    }

    /// Records the lag of all consumers that are behind.
    pub fn note_lags(world: &World, replicas: &Replicas, books: &mut Books) {
        let readers = Vec::from_iter(books.traffic.readers.all().map(|(index, _)| index));
        readers.into_iter().for_each(|index| _ = consumers::follow(index, world, replicas, books));
    }

    /// Gives the in-sync traffic that is short. A follower that is short as a contender is tried in a lane, and
    /// is starved only if that, too, gives it less than is written. Each is tried once, so the rounds come to an end.
    fn solve(&mut self, world: &World, replicas: &mut Replicas, books: &mut Books) -> Vec<Short> {
        let mut tried: BTreeMap<ReplicaId, Option<Short>> = BTreeMap::new();
        loop {
            let mut held = self.overload.admit_producers(world, replicas, books);
            self.share_with_contenders(world, replicas, books);
            let mut changed = Vec::new();
            for (&(index, follower), starved) in tried.iter_mut().filter(|(_, starved)| starved.is_some()) {
                let Some(Feed::Behind { lagger, .. }) = replicas[index].replica(follower, false).map(|it| it.feed)
                else {
                    continue;
                };
                let (route, lanes) = (books.traffic.lanes.lane_of(lagger).route, &books.traffic.lanes);
                let mut rates = self.networks.rates_in(route.fetcher);
                let share = rates
                    .find(|&(key, ..)| matches!(key, Key::Lane(id) if lanes[id].route == route))
                    .map_or(0.0, |it| it.1);
                let keeps_up = share * FITS >= replicas[index].account().weight * world.now().factor;
                changed.extend(starved.take_if(|_| keeps_up).map(|_| (index, follower, true)));
            }
            for short in self.overload.settle(&self.networks, world, replicas, books) {
                match short.follower {
                    Some(follower) if tried.contains_key(&(short.partition, follower)) => {}
                    Some(follower) => {
                        changed.push((short.partition, follower, false));
                        tried.insert((short.partition, follower), Some(short));
                    }
                    None => held.push(short),
                }
            }
            if changed.is_empty() {
                return held.into_iter().chain(tried.into_values().flatten()).collect();
            }
            for (index, follower, keeps_up) in changed {
                let of = world.subject(index);
                replicas.edit(of, books, |run, _| run.set_keeping_up(of, follower, keeps_up));
            }
        }
    }

    /// Solves again and again, until all the traffic that is left in the steady sums fits.
    fn share_with_contenders(&mut self, world: &World, replicas: &Replicas, books: &mut Books) {
        for round in 1..=MAX_ROUNDS {
            books.traffic.take_changes(&mut self.changes);
            self.reached.extend(self.changes.brokers.iter().map(|&broker| usize::from(broker)));
            let limits = Limits { world, traffic: &books.traffic };
            match round {
                1 => self.networks.update(limits, &self.changes),
                _ => self.networks.update_links(limits, &self.changes, self.overload.contenders()),
            }
            self.solved.extend(self.networks.solved());
            let suspects = overload::suspects(limits, &self.networks, &self.changes.brokers);
            if round == MAX_ROUNDS {
                return;
            }
            // Consumers come first, since a contender takes those that keep up with it.
            let parts = (&self.networks, &self.overload);
            let has_readers = consumers::lift(parts, &self.changes.brokers, world, replicas, books);
            let has_contenders =
                !suspects.is_empty() && self.overload.lift(&suspects, &self.networks, world, replicas, books);
            if !has_readers && !has_contenders {
                return;
            }
        }
    }

    fn meter(&mut self, logs @ Logs(world, _): Logs, books: &mut Books, gauges: &mut Gauges) {
        let (now, mut leads) = (world.time(), Vec::new());
        for broker in self.reached.ones().map(|broker| broker as BrokerIndex) {
            let limits = Limits { world, traffic: &books.traffic };
            self.windows.settle(broker, limits, &self.networks, &mut leads);
            books.holds.plan_release(broker, || self.windows.opens(broker, limits), &mut books.queue);
            let usage = limits.usage(broker);
            let Copying { network: [_, fetched], between_dirs, .. } = *books.traffic.lanes.copying(broker);
            let (steady, copied) = (usage.loads[Resource::Disk as usize].steady, fetched + between_dirs);
            books.record.note_usage(now, &usage);
            books.record.work += 1;
            gauges.set_inflow(broker, steady + copied, copied > 0.0, logs, books);
        }
        self.reached.clear();
        for (id, lead) in leads.into_iter().filter(|&(_, lead)| lead != 0.0) {
            let (route, members) = (books.traffic.lanes[id].route, f64::from(books.traffic.lanes[id].members));
            let lead = gauges.take_burst(route.follower, lead * members, now, &mut books.queue) / members;
            let moved = books.traffic.lanes.credit(id, lead, now) * members;
            books.record.note_head_start(now, if route.kind == CopyKind::Reassignment { moved } else { 0.0 });
        }
        let (slowest, traffic) = (books.traffic.lanes.slowest(), &books.traffic);
        let limits = Limits { world, traffic };
        // The lane that has longest to go sets the speed, of the moves and of the catching up.
        for (track, lane) in [&mut books.record.move_limits, &mut books.record.catch_up_limits].into_iter().zip(slowest)
        {
            let lane = lane.map(|lane| &traffic.lanes[lane]);
            track.note(
                now,
                lane.and_then(|lane| Some(limits.binding(lane.limit?, traffic.fetcher(lane.route.fetcher)))),
            );
        }
        books.record.note_extremes(|broker, side| {
            let throttle = limits
                .capacity(THROTTLES[side].of(broker))
                .filter(|_| traffic.lanes.copying(broker).listed[side] > 0.0);
            throttle.map_or([0.0; 2], |rate| [rate, traffic.weights(broker).charged[side] * world.now().factor])
        });
    }

    /// The share of each lane and reader by a solve from nothing, unless changes are pending: those that wait, or an overload's.
    pub fn solve_afresh(limits: Limits) -> Option<Vec<(Key, f64)>> {
        let (lanes, readers) = (&limits.traffic.lanes, &limits.traffic.readers);
        let fetchers = Vec::from_iter(BTreeSet::from_iter(lanes.all().map(|lane| lanes[lane].route.fetcher)));
        let connections = readers.all().map(|(_, reader)| reader.demand.connection).collect();
        limits.traffic.changes().brokers.is_empty().then(|| {
            let (mut networks, brokers) =
                (Networks::new(limits.world), limits.world.cluster.broker_indexes().collect());
            networks.update(limits, &Changes { brokers, fetchers, connections });
            let rates = networks.solved().iter().flat_map(|&group| networks.rates(group));
            rates.map(|(key, share, _)| (key, share.max(0.0))).collect()
        })
    }
}

fn note_overload(short: &[Short], world: &World, Books { record, traffic, .. }: &mut Books) {
    for &Short { partition, follower, binding } in short {
        let first = if follower.is_some() { &mut record.first_starved } else { &mut record.first_held_back };
        first.get_or_insert((world.time(), binding));
        follower.inspect(|_| record.conditions.mark(partition, Mark::Starved));
        let limit = match binding.limit {
            Limit { resource: Resource::Fetcher, broker, .. } => Resource::NetworkIn.of(broker),
            limit => limit,
        };
        if (Limits { world, traffic }).load(limit).beside_moves() == 0.0 {
            record.first_short_by_moves.get_or_insert(binding.limit);
        }
    }
}
