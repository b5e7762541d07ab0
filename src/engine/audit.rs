//! Rebuilds every derived sum, index and wake-up from the partitions alone, and compares it with
//! what the parts have kept. It shares the model's rules with them, and none of their bookkeeping.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use super::Engine;
use super::books::ReplicaId;
use super::brokers::{Life, Process};
use super::queue::Event;
use super::record::Shortfall;
use super::replicas::{Feed, Replica};
use super::sharing::{Key, Sharing};
use super::traffic::{CopyKind, Copying, FetcherId, Gates, LaggerId, Weights};
use super::world::Subject;
use crate::admin::Health;
use crate::cluster::{BrokerIndex, PartitionIndex};
use crate::units::Time;

/// What is wrong, in words.
type Checked = Result<(), String>;

#[derive(Default)]
struct Census {
    brokers: Vec<BrokerCensus>,
    /// By fetcher: the replicas that keep up through it, their weight, and the heaviest.
    in_step: BTreeMap<FetcherId, (u32, f64, f64)>,
    /// Each replica that is behind: its partition, and the weight of that.
    laggers: BTreeMap<LaggerId, (PartitionIndex, f64)>,
    conditions: [Vec<PartitionIndex>; Health::COUNT],
    shortfalls: [f64; 4],
    /// The replicas being added: how many, their weight, and the least that they lack.
    adding: [f64; 3],
    to_evict: BTreeSet<ReplicaId>,
    futures: BTreeSet<ReplicaId>,
}

#[derive(Clone, Default)]
struct BrokerCensus {
    partitions: BTreeSet<PartitionIndex>,
    logs: BTreeMap<usize, u32>,
    led: [f64; 3],
    weights: Weights,
    by_dir: BTreeMap<usize, [f64; 2]>,
    /// By topic, the weight that is read there and does not compete.
    connections: BTreeMap<u32, f64>,
    readers: Vec<(u32, PartitionIndex)>,
    held: Vec<PartitionIndex>,
    copying: Copying,
}

fn same<T: Debug + PartialEq>(what: impl Debug, kept: T, rebuilt: T) -> Checked {
    holds(kept == rebuilt, || format!("{what:?}: {kept:?} is kept, and {rebuilt:?} rebuilt").replace('"', ""))
}

fn holds(condition: bool, fault: impl FnOnce() -> String) -> Checked {
    if condition { Ok(()) } else { Err(fault()) }
}

fn is_near(one: f64, other: f64) -> bool {
    (one - other).abs() <= 1e-6 * one.abs().max(other.abs()) + 0.01
}

/// Between two instants.
pub(crate) fn audit(engine: &Engine) -> Checked {
    let mut census =
        Census { brokers: vec![BrokerCensus::default(); engine.world.cluster.brokers.len()], ..Census::default() };
    engine
        .world
        .cluster
        .partition_indexes()
        .try_for_each(|index| census.count_partition(engine, engine.world.subject(index)))?;
    census.check_lanes(engine)?;
    census.check_sums(engine)?;
    engine.world.cluster.broker_indexes().try_for_each(|broker| census.check_broker(engine, broker))
}

impl Census {
    fn count_partition(&mut self, engine: &Engine, of: Subject) -> Checked {
        let run = &engine.replicas[of.index];
        let (account, health, kept_health) = run.assess(of);
        same(("the account of", of.index), (*run.account(), kept_health), (account, health))?;
        let holders = run.replicas().iter().filter(|replica| !replica.future).map(|replica| replica.broker);
        same(
            ("the logs of", of.index),
            holders.collect::<BTreeSet<_>>(),
            of.spec.state.replicas.iter().copied().collect(),
        )?;
        health.differences(Health::default()).for_each(|condition| self.conditions[condition.slot()].push(of.index));
        account.shortfall.inspect(|&shortfall| self.shortfalls[shortfall as usize] += account.short_weight());
        if let Some(leader) = account.leader.map(|leader| &mut self.brokers[usize::from(leader)]) {
            leader.led.iter_mut().zip([1.0, account.offered, run.starting_size()]).for_each(|(sum, more)| *sum += more);
            leader.weights.produced += account.weight;
            leader.by_dir.entry(usize::from(account.dir)).or_default()[0] += account.weight;
        }
        if let Some(demand) = account.demand(of) {
            let (source, reader) =
                (&mut self.brokers[usize::from(demand.connection.broker)], engine.books.traffic.readers.get(of.index));
            source.weights.consumed += demand.total();
            match reader {
                Some(reader) => {
                    same(("the demand of", of.index), reader.demand, demand)?;
                    source.weights.competing += demand.total();
                    source.readers.push((of.spec.topic, of.index));
                }
                None => *source.connections.entry(of.spec.topic).or_default() += demand.weight,
            }
        }
        run.holdings(of, &engine.books.traffic)
            .try_for_each(|(replica, held)| self.count_replica(engine, of, replica, run.size(of) - held))
    }

    fn count_replica(&mut self, engine: &Engine, of: Subject, replica: &Replica, lag: f64) -> Checked {
        let (traffic, account, state) = (&engine.books.traffic, engine.replicas[of.index].account(), &of.spec.state);
        let (broker, id) = (replica.broker, (of.index, replica.broker));
        let (in_isr, is_adding) = (
            state.in_isr(broker) && !replica.future,
            state.is_adding(broker) && !state.in_isr(broker) && !replica.future,
        );
        self.brokers[usize::from(broker)].partitions.insert(of.index);
        *self.brokers[usize::from(broker)].logs.entry(usize::from(replica.dir)).or_default() += 1;
        self.futures.extend(replica.future.then_some(id));
        if is_adding {
            self.adding.iter_mut().zip([1.0, account.weight, lag]).for_each(|(sum, more)| *sum += more);
        }
        let source = if replica.future { Some(broker) } else { account.server.filter(|&leader| leader != broker) };
        let source = source.filter(|_| of.world.hosts[broker].fetches(replica.dir) && !replica.is_held);
        let listed = of.is_listed_follower(broker);
        let gates = Gates { leader: account.listed, follower: listed };
        let ends = |fetcher: FetcherId| (Some(traffic.fetcher(fetcher).leader), traffic.fetcher(fetcher).follower);
        let is_right = match replica.feed {
            Feed::Source => account.server == Some(broker) && !replica.future,
            Feed::Idle { adding } => {
                adding == is_adding && (replica.future || source.is_none() && account.server != Some(broker))
            }
            Feed::InStep { fetcher, charged } => {
                let (count, weight, heaviest) = self.in_step.entry(fetcher).or_default();
                (*count, *weight, *heaviest) = (*count + 1, *weight + account.weight, heaviest.max(account.weight));
                self.brokers[usize::from(broker)].by_dir.entry(usize::from(replica.dir)).or_default()[1] +=
                    account.weight;
                in_isr && charged == listed && ends(fetcher) == (source, broker)
            }
            Feed::Behind { lagger, charged, goal } => {
                let route = traffic.lanes.lane_of(lagger).route;
                let kinds = [
                    (replica.future, CopyKind::LogDir),
                    (in_isr, CopyKind::Steady),
                    (is_adding, CopyKind::Reassignment),
                ];
                let kind = kinds.into_iter().find(|&(applies, _)| applies).map_or(CopyKind::CatchUp, |(_, kind)| kind);
                self.laggers.insert(lagger, (of.index, if goal.is_some() { 0.0 } else { account.weight }));
                let [all, lane, own] = traffic.lanes.deletion_for(lagger);
                holds((all.min(lane), lane.min(own)) == (all, lane), || {
                    format!("retention is next applied to {id:?} too late")
                })?;
                let gates = if in_isr || replica.future { Gates::default() } else { gates };
                route.dirs[1] == of.world.hosts[broker].limited_dir(replica.dir)
                    && charged == listed
                    && (ends(route.fetcher), route.kind, route.gates) == ((source, broker), kind, gates)
            }
            Feed::Paused { .. } => false,
        };
        holds(is_right, || format!("the feed of {id:?} is {:?}", replica.feed))?;
        let is_in_step = matches!(replica.feed, Feed::InStep { .. });
        for (side, (end, is_listed)) in source
            .filter(|_| in_isr)
            .into_iter()
            .flat_map(|leader| [(leader, gates.leader), (broker, listed)])
            .enumerate()
        {
            let weights = &mut self.brokers[usize::from(end)].weights;
            weights.replicated[side] += if is_in_step { account.weight } else { 0.0 };
            weights.charged[side] += if is_listed { account.weight } else { 0.0 };
        }
        let falls_behind = !is_in_step
            && account.server.is_some_and(|leader| leader != broker)
            && (source.is_some() || account.weight > 0.0 || replica.is_held);
        self.brokers[usize::from(broker)].held.extend(replica.is_held.then_some(of.index));
        self.to_evict.extend((in_isr && falls_behind).then_some(id));
        Ok(())
    }

    fn check_lanes(&mut self, engine: &Engine) -> Checked {
        let (lanes, now, mut members, mut rates) =
            (&engine.books.traffic.lanes, engine.world.now(), BTreeMap::new(), [0.0; 4]);
        for (id, lane) in lanes.all().map(|id| (id, &lanes[id])) {
            let (own, route) = (Vec::from_iter(lanes.members(id)), lane.route);
            let weight = |lagger| self.laggers.get(&lagger).map_or(f64::NAN, |&(_, weight)| weight);
            same(
                ("the members of", route),
                (lane.members as usize, lane.weight),
                (own.len(), own.iter().map(|&(it, _)| weight(it)).sum()),
            )?;
            for &(lagger, index) in &own {
                let (gain, wake) = (lane.share() - weight(lagger) * now.factor, lanes.wake_of(id));
                let is_late = gain > 1e-6 * lane.share()
                    && (wake - now.time).seconds() > lanes.lag(lagger, now) / gain * (1.0 + 1e-6) + 1e-3;
                holds(!is_late, || format!("{route:?} wakes after partition {index} has finished, at {wake:?}"))?;
                members.insert(lagger, (index, weight(lagger)));
            }
            rates[route.kind as usize] += lane.flow();
            lane.limit.inspect(|limit| self.brokers[usize::from(limit.broker)].copying.held_back += 1);
            for (side, (end, is_listed)) in route.ends().into_iter().enumerate() {
                let (copying, when) =
                    (&mut self.brokers[usize::from(end)].copying, |applies| if applies { lane.flow() } else { 0.0 });
                copying.network[side] += when(route.kind != CopyKind::LogDir);
                copying.listed[side] += when(is_listed);
                copying.catching_up[side] += when((route.kind, route.gates) == (CopyKind::CatchUp, Gates::default()));
                copying.between_dirs += when(route.kind == CopyKind::LogDir && side == 1);
            }
        }
        same("the replicas in lanes", (&members, lanes.lagger_count()), (&self.laggers, self.laggers.len()))?;
        same(
            "the lanes' rates",
            [CopyKind::Steady, CopyKind::CatchUp, CopyKind::Reassignment, CopyKind::LogDir]
                .map(|kind| lanes.rate(kind)),
            rates,
        )?;
        let kept = |key| match key {
            Key::Lane(id) => Some(lanes[id].share()),
            Key::Reader(index) => Some(engine.books.traffic.readers.get(index)?.backlog?.rate),
            Key::Contender(_) => None,
        };
        Sharing::solve_afresh(engine.limits()).into_iter().flatten().try_for_each(|(key, share)| {
            let kept = kept(key).unwrap_or(share);
            holds(is_near(kept, share), || format!("{key:?} has {kept}, and a full solve gives {share}"))
        })
    }

    fn check_sums(&self, engine: &Engine) -> Checked {
        let (books, record) = (&engine.books, &engine.books.record);
        for (id, fetcher) in (0..).zip(books.traffic.fetchers()) {
            let (count, weight, heaviest) = self.in_step.get(&id).copied().unwrap_or_default();
            same(
                ("what keeps up through", id),
                (fetcher.in_step, fetcher.weight, fetcher.heaviest.min(heaviest)),
                (count, weight, heaviest),
            )?;
        }
        let sum = |part: fn(&Weights) -> f64| self.brokers.iter().map(|broker| part(&broker.weights)).sum::<f64>();
        same(
            "all traffic",
            books.traffic.totals(),
            [sum(|weights| weights.produced), sum(|weights| weights.replicated[0])],
        )?;
        for (condition, members) in Health::all().zip(&self.conditions) {
            let kept = (record.conditions.count(condition), &record.conditions.partitions_with(condition));
            same(("the partitions in", condition), kept, (members.len(), members))?;
        }
        let shortfalls = [Shortfall::Offline, Shortfall::Refused, Shortfall::Stalled, Shortfall::HeldBack];
        same(
            "the writes that fall short",
            shortfalls.map(|shortfall| record.conditions.shortfall_weight(shortfall)),
            self.shortfalls,
        )?;
        same("the replicas being added", record.adding(), [self.adding[0], self.adding[1]])?;
        // What retention has spared a copy is taken off only now and then.
        holds(record.bytes_left_to_move() > 0.99 * self.adding[2] - 1e6, || {
            format!("the bytes left to move are under {}", self.adding[2])
        })?;
        same("the followers to evict", &books.evictions.watched().collect(), &self.to_evict)?;
        same("the moves between directories", &books.dir_moves.all().collect(), &self.futures)?;
        same(
            "the events that prolong",
            books.queue.prolongs_run(),
            books.queue.events().any(|(_, event)| event.prolongs_run()),
        )?;
        let holders = (0..)
            .zip(&self.brokers)
            .filter(|&(at, broker)| engine.world.hosts[at].usable && !broker.partitions.is_empty())
            .count();
        let led = || self.brokers.iter().map(|broker| broker.led[0]);
        same(
            "the leader skew",
            record.leaders.skew()[0],
            (led().fold(0.0, f64::max) * holders as f64 / led().sum::<f64>()).max(1.0),
        )
    }

    fn check_broker(&self, engine: &Engine, broker: BrokerIndex) -> Checked {
        let (books, host, census) = (&engine.books, &engine.world.hosts[broker], &self.brokers[usize::from(broker)]);
        same(("the partitions on", broker), engine.replicas.on(broker), &census.partitions)?;
        let logs = books.disks.logs(broker).iter().copied().enumerate().filter(|&(_, count)| count > 0);
        same(("the logs in the directories of", broker), &logs.collect(), &census.logs)?;
        same(("what is led by", broker), books.record.leaders.led_by(broker), census.led)?;
        same(("the weights of", broker), *books.traffic.weights(broker), census.weights)?;
        same(("the copying on", broker), *books.traffic.lanes.copying(broker), census.copying)?;
        let is_due = |wanted: &dyn Fn(Event) -> bool| {
            books.queue.events().any(|(time, event)| time < Time::NEVER && wanted(event))
        };
        for (dir, &written) in books.traffic.by_dir(broker).iter().enumerate() {
            same(
                ("the writes to the directories of", broker),
                written,
                census.by_dir.get(&dir).copied().unwrap_or_default(),
            )?;
        }
        same(("the followers held on", broker), &books.holds.on(broker).collect(), &census.held)?;
        let heaviest = census.connections.values().copied().fold(0.0, f64::max);
        same(
            ("the heaviest connection to", broker),
            books.traffic.heaviest_connection(broker).min(heaviest),
            heaviest,
        )?;
        let readers = || books.traffic.readers.on(broker);
        let connected = BTreeSet::from_iter(readers().map(|(index, reader)| (reader.demand.connection.topic, index)));
        same(("the readers on", broker), connected, census.readers.iter().copied().collect())?;
        let is_pending = books.traffic.changes().brokers.contains(&broker);
        let is_watched = is_pending || is_due(&|event| event == Event::Consumers(broker));
        holds(is_watched || readers().all(|(_, reader)| reader.backlog.is_none()), || {
            format!("broker {broker} has no look at its consumers due")
        })?;
        let is_settled = matches!((host.process, host.usable), (Process::Running, true) | (Process::Down, false));
        let lives_on = |event| matches!(event, Event::Life(own, life) if own == broker && (life == Life::Fence) == (host.process == Process::Down));
        holds(is_settled || is_due(&lives_on), || {
            format!("broker {broker} is {:?}, with no next event", host.process)
        })?;
        let inflow = engine.gauges.inflow(broker);
        let written = (census.weights.produced + census.weights.replicated[1]) * engine.world.now().factor
            + census.copying.network[1]
            + census.copying.between_dirs;
        holds(is_pending || is_near(inflow, written), || {
            format!("what is written to the disk of {broker} is {written}, not {inflow}")
        })?;
        holds(inflow == 0.0 || is_due(&|event| event == Event::CheckDisk(broker)), || {
            format!("broker {broker} has no look at its disk due")
        })
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::admin::Admin;
    use crate::cluster::Cluster;
    use crate::cluster::plan::Move;
    use crate::engine::world::World;
    use crate::units::TimeOfDay;

    pub fn run_to(engine: &mut Engine, time: Time) {
        loop {
            engine.begin_instant(false);
            engine.react();
            while engine.share_if_due() {
                engine.react();
            }
            engine.end_instant(0.0);
            assert_eq!(audit(engine), Ok(()));
            let next = engine.next_time();
            engine.move_clock(next.min(time));
            if next > time {
                return;
            }
        }
    }

    pub fn bare_world(brokers: usize) -> World {
        World::new(
            Cluster::from_json(&format!(r#"{{"brokers": {{"count": {brokers}}}}}"#)).unwrap(),
            TimeOfDay::default(),
        )
    }

    /// A second into a throttled move, a move between directories and a crash, with one broker down and one too
    /// slow for its consumers.
    pub fn busy() -> Engine {
        let partition = |number, replicas| {
            format!(r#"{{"partition": {number}, "replicas": {replicas}, "size": "10 GB", "write_rate": "1 MB/s"}}"#)
        };
        let partitions = [
            partition(0, "[1, 2]"),
            partition(1, "[1, 3]"),
            partition(2, "[6, 4]"),
            partition(3, "[4, 6]"),
            partition(4, "[8]"),
        ]
        .join(",");
        let text = format!(
            r#"{{"config": {{"leader.replication.throttled.rate": 20000000}}, "broker_defaults": {{"disk_throughput": "200 MB/s", "log_dirs": [{{"path": "/a"}}, {{"path": "/b"}}]}},
            "brokers": [{{"id": 1}}, {{"id": 2}}, {{"id": 3}}, {{"id": 4}}, {{"id": 5}}, {{"id": 6}}, {{"id": 7, "state": "down"}}, {{"id": 8, "network": "2 MB/s"}}],
            "topics": [{{"name": "t", "consumer_groups": 3, "config": {{"leader.replication.throttled.replicas": "0:1"}}, "partitions": [{partitions}]}}]}}"#
        );
        let mut engine = Engine::new(Cluster::from_json(&text).unwrap(), 1, TimeOfDay::default(), false);
        run_to(&mut engine, Time::ZERO);
        engine.reassign(&Move { partition: 0, target: [0, 1, 4][..].into(), log_dirs: Vec::new() });
        engine.reassign(&Move { partition: 1, target: [0, 2][..].into(), log_dirs: vec![(2, 1)] });
        engine.crash(5);
        run_to(&mut engine, Time::SECOND);
        engine
    }

    /// Asserts that the audit passes a busy engine, and names `fault` once an error is planted in it.
    #[track_caller]
    pub fn catches(fault: &str, plant: impl FnOnce(&mut Engine)) {
        let mut engine = busy();
        assert_eq!(audit(&engine), Ok(()));
        plant(&mut engine);
        let found = audit(&engine).expect_err(fault);
        assert!(found.contains(fault), "{found}");
    }
}
