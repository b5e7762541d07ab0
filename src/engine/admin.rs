//! The engine's answers to [`crate::admin`].

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::Engine;
use super::brokers::{Life, Process};
use super::queue::Event;
use super::record::Incident;
use super::replicas::Feed;
use super::world::World;
use crate::admin::{Admin, BrokerState, Change, ConfigResource, Flow, Health, Limit, ReplicaLog, Resource, View};
use crate::cluster::config::Config;
use crate::cluster::plan::Move;
use crate::cluster::release::Controller;
use crate::cluster::settings::TopicSettings;
use crate::cluster::throttled_replicas::ThrottledReplicas;
use crate::cluster::{BrokerId, BrokerIndex, Brokers, Cluster, DirIndex, Partition, PartitionIndex, Presence};
use crate::cluster_file::TopicEntry;
use crate::controller::{Decision, Refusal, Trigger};
use crate::input::Problem;
use crate::random::Random;
use crate::units::{Bytes, Rate, Time};

impl View for Engine {
    fn now(&self) -> Time {
        self.world.time()
    }

    fn cluster(&self) -> &Cluster {
        &self.world.cluster
    }

    fn seed(&self) -> u64 {
        self.seed
    }

    fn broker_state(&self, broker: BrokerIndex) -> BrokerState {
        match self.world.hosts[broker].process {
            Process::Starting => BrokerState::Starting,
            Process::Running => BrokerState::Running,
            Process::Stopping => BrokerState::Stopping,
            Process::Down if self.world.hosts[broker].usable => BrokerState::Crashed,
            Process::Down if self.cluster().broker(broker).presence == Presence::Planned => BrokerState::Planned,
            Process::Down => BrokerState::Down,
        }
    }

    fn is_listed(&self, broker: BrokerIndex) -> bool {
        self.world.hosts[broker].usable || self.world.hosts[broker].process == Process::Stopping
    }

    fn is_dir_online(&self, broker: BrokerIndex, dir: DirIndex) -> bool {
        self.world.hosts[broker].is_online(dir)
    }

    fn throttles_on(&self, broker: BrokerIndex) -> [Option<Rate>; 2] {
        [self.world.hosts[broker].settings.leader_throttle, self.world.hosts[broker].settings.follower_throttle]
    }

    fn network_use(&self, broker: BrokerIndex) -> [Rate; 2] {
        [Resource::NetworkOut, Resource::NetworkIn].map(|way| Rate(self.limits().in_use(way.of(broker))))
    }

    fn use_of(&self, limit: Limit) -> Option<[Rate; 2]> {
        let capacity = self.limits().capacity(limit)?;
        Some([self.limits().in_use(limit), capacity].map(Rate))
    }

    fn partitions_on(&self, broker: BrokerIndex) -> &BTreeSet<PartitionIndex> {
        self.replicas.on(broker)
    }

    fn count(&self, condition: Health) -> usize {
        self.books.record.conditions.count(condition)
    }

    fn partitions_with(&self, conditions: Health) -> Vec<PartitionIndex> {
        self.books.record.conditions.partitions_with(conditions)
    }

    fn settings_of(&self, index: PartitionIndex) -> &TopicSettings {
        &self.world.subject(index).topic.settings
    }

    fn size_of(&self, index: PartitionIndex) -> Bytes {
        Bytes::nearest(self.replicas[index].size(self.world.subject(index)))
    }

    #[cfg(feature = "serve")]
    fn offsets_of(&self, index: PartitionIndex) -> [Bytes; 2] {
        let (start, end) = self.replicas[index].range(self.world.subject(index));
        [start.min(end), end].map(Bytes::nearest)
    }

    fn logs(&self, index: PartitionIndex) -> SmallVec<[ReplicaLog; 4]> {
        let holdings = self.replicas[index].holdings(self.world.subject(index), &self.books.traffic);
        holdings
            .map(|(it, held)| ReplicaLog {
                broker: it.broker,
                dir: it.dir,
                future: it.future,
                size: Bytes::nearest(held),
            })
            .collect()
    }

    fn written_to(&self, index: PartitionIndex) -> Rate {
        Rate(self.replicas[index].account().weight * self.world.now().factor)
    }

    fn would_decide(&self, index: PartitionIndex, trigger: &Trigger) -> Result<Decision, Refusal> {
        self.replicas.decide(self.world.subject(index), trigger)
    }

    fn is_moving(&self, index: PartitionIndex) -> bool {
        self.cluster().partition(index).state.moving || self.replicas[index].has_future()
    }

    fn is_moving_replicas(&self) -> bool {
        self.count(Health::MOVING) > 0 || self.books.dir_moves.all().next().is_some()
    }

    fn flow_count(&self) -> usize {
        self.books.traffic.lanes.lagger_count()
    }

    fn flows(&self, wanted: &dyn Fn(PartitionIndex) -> bool) -> Vec<Flow> {
        let (lanes, mut flows) = (&self.books.traffic.lanes, Vec::new());
        for (id, lane) in lanes.all().map(|id| (id, &lanes[id])) {
            let mut members = lanes.members(id).map(|(_, index)| index).filter(|&index| wanted(index)).peekable();
            let binding = members
                .peek()
                .and(lane.limit)
                .map(|limit| self.limits().binding(limit, self.books.traffic.fetcher(lane.route.fetcher)));
            let (from, to, rate) = (lane.route.leader, lane.route.follower, Rate(lane.share()));
            flows.extend(members.map(|partition| Flow { partition, from, to, rate, binding }));
        }
        flows.sort_by_key(|flow| (flow.partition, flow.to, flow.from));
        flows
    }

    fn changes(&self) -> &[Change] {
        self.changes.as_deref().unwrap_or_default()
    }
}

impl Admin for Engine {
    fn describe(&mut self) -> &Cluster {
        self.books.record.work += self.world.cluster.partitions.len() as u64;
        write_facts(&mut self.world);
        let check_in = self.world.clock.check_from(Time::ZERO) - self.now();
        self.world.cluster.retention_check_in =
            Some(check_in).filter(|&it| it != self.cluster().retention_check_interval());
        for index in self.world.cluster.partition_indexes() {
            let (of, run) = (self.world.subject(index), &self.replicas[index]);
            let (size, state, mut lag, mut log_dirs) = (run.size(of), &of.spec.state, Vec::new(), Vec::new());
            for (replica, held) in run.holdings(of, &self.books.traffic).filter(|(replica, _)| !replica.future) {
                let (broker, lacking) = (replica.broker, Bytes::nearest(size - held));
                let may_lag =
                    matches!(replica.feed, Feed::Idle { .. } | Feed::Behind { .. }) && state.leader != Some(broker);
                lag.extend((may_lag && (lacking.0 > 0 || state.is_adding(broker))).then_some((broker, lacking)));
                log_dirs.extend((of.world.cluster.broker(broker).log_dirs.len() > 1).then_some((broker, replica.dir)));
            }
            let (oldest, spec) = (run.oldest(of).map(Box::new), &mut self.world.cluster.partitions[index as usize]);
            (spec.size, spec.lag, spec.log_dirs, spec.oldest) = (Bytes::nearest(size), lag, log_dirs, oldest);
        }
        &self.world.cluster
    }

    fn request(&mut self, index: PartitionIndex, trigger: Trigger) -> Result<bool, Refusal> {
        self.change(index, trigger)
    }

    fn reassign(&mut self, one: &Move) {
        let held_before = self.cluster().partition(one.partition).state.replicas.clone();
        self.report(one.partition, Trigger::Reassign(one.target.clone()));
        for &(broker, dir) in &one.log_dirs {
            let (of, is_new) = (self.world.subject(one.partition), !held_before.contains(&broker));
            self.replicas.edit(of, &mut self.books, |run, books| run.move_to_dir(of, broker, dir, is_new, books));
        }
    }

    fn cancel_dir_moves(&mut self, index: PartitionIndex) {
        let of = self.world.subject(index);
        while let Some(broker) =
            self.replicas[index].replicas().iter().find(|replica| replica.future).map(|future| future.broker)
        {
            self.replicas.edit(of, &mut self.books, |run, books| run.delete_log(of, broker, true, books));
        }
    }

    fn next_ended_move(&mut self) -> Option<PartitionIndex> {
        self.ended_moves.pop_front()
    }

    fn alter_configs(&mut self, resource: ConfigResource, set: &Config, delete: &[String]) {
        let cluster = &mut self.world.cluster;
        let (topics, brokers) = match resource {
            ConfigResource::Topic(topic) => (topic..topic + 1, 0..0),
            ConfigResource::Broker(broker) => (0..0, broker..broker + 1),
            ConfigResource::Cluster => (0..cluster.topics.len() as u32, cluster.broker_indexes()),
        };
        for topic in topics.clone().map(|topic| topic as usize) {
            self.world.topics[topic].settings.write_lists(&mut cluster.topics[topic].config);
        }
        let config = match resource {
            ConfigResource::Topic(topic) => &mut cluster.topics[topic as usize].config,
            ConfigResource::Broker(broker) => &mut cluster.brokers[usize::from(broker)].config,
            ConfigResource::Cluster => &mut cluster.config,
        };
        delete.iter().for_each(|key| config.remove(key));
        config.overlay(set);
        self.world.controller = self.world.cluster.controller_settings();
        self.world.clock.set_check_interval(self.world.cluster.retention_check_interval());
        brokers.for_each(|broker| self.world.hosts.reload_settings(&self.world.cluster, broker));
        self.world.cluster.broker_indexes().for_each(|broker| self.books.traffic.touch_broker(broker));
        topics.for_each(|topic| reload_topic(self, topic));
        // The number of fetchers may have changed.
        if let ConfigResource::Broker(broker) = resource {
            self.for_each_on(broker, Self::refresh);
        }
        self.rebalance.note_change();
        // Unclean election may have been switched on during an outage. ZooKeeper acts at once, and KRaft at its next periodic pass.
        let would_elect =
            |index| self.would_decide(index, &Trigger::Recheck).is_ok_and(|decision| decision.election.is_some());
        if self.cluster().rules.controller == Controller::Zookeeper {
            self.recheck(Health::OFFLINE);
        } else if self.partitions_with(Health::OFFLINE).into_iter().any(would_elect) {
            let next = self.now().next_tick(Time::ZERO, self.world.controller.unclean_election_interval);
            self.books.queue.push(next, Event::UncleanElections);
        }
    }

    fn set_rate(&mut self, broker: BrokerIndex, key: &str, rate: Option<Rate>) {
        let rate = rate.map(|rate| rate.0.round() as i64);
        if self.cluster().broker(broker).config.number(key) != rate {
            self.end_wait();
            let config = &mut self.world.cluster.brokers[usize::from(broker)].config;
            config.remove(key);
            rate.inspect(|&rate| config.set(key, rate));
            self.world.hosts.reload_settings(&self.world.cluster, broker);
            self.books.traffic.touch_broker(broker);
        }
    }

    fn set_lists(&mut self, topic: u32, [leader, follower]: [ThrottledReplicas; 2]) {
        let (settings, spec) =
            (&mut self.world.topics[topic as usize].settings, &self.world.cluster.topics[topic as usize]);
        let differing = settings
            .leader_throttled
            .differing_partitions(&leader)
            .zip(settings.follower_throttled.differing_partitions(&follower));
        (settings.leader_throttled, settings.follower_throttled) = (leader, follower);
        let affected = match differing {
            Some((one, other)) => {
                one.union(&other).filter_map(|&number| self.world.cluster.partition_in(spec, number)).collect()
            }
            None => spec.partitions.clone(),
        };
        self.for_each_of(&affected, Self::refresh);
    }

    fn set_listed(&mut self, index: PartitionIndex, brokers: &[Brokers; 2]) {
        let (cluster, spec) = (&self.world.cluster, self.world.cluster.partition(index));
        let settings = &mut self.world.topics[spec.topic as usize].settings;
        for (list, brokers) in
            [&mut settings.leader_throttled, &mut settings.follower_throttled].into_iter().zip(brokers)
        {
            list.set(spec.number, brokers.iter().map(|&broker| cluster.broker(broker).id));
        }
        self.refresh(index);
    }

    fn create_topic(&mut self, topic: &TopicEntry) -> Result<(), Problem> {
        write_facts(&mut self.world);
        topic.add_to(&mut self.world.cluster, self.seed)?;
        // It may be created with data, or with its leader on a broker that is down.
        for broker in self.adopt_new_partitions(false) {
            self.report_lost_replicas(broker);
            self.measure_disk(broker);
        }
        Ok(())
    }

    /// Existing partitions never move. Producers spread over the new ones at once, and the topic's write rate stays what it was.
    fn create_partitions(
        &mut self,
        topic: u32,
        total: u32,
        replicas: Option<&[Vec<BrokerId>]>,
        random: &mut Random,
    ) -> Result<(), Problem> {
        write_facts(&mut self.world);
        let cluster = &mut self.world.cluster;
        let (numbers, existing) =
            (cluster.new_partition_numbers(topic, total)?, cluster.topics[topic as usize].partitions.clone());
        if cluster.rules.controller == Controller::Zookeeper
            && existing.iter().any(|&index| cluster.partition(index).state.moving)
        {
            let cause = format!(
                "ZooKeeper adds no partitions to {} while it is being reassigned",
                cluster.topics[topic as usize].name
            );
            return Err(Problem::new(cause, "wait for the moves to end"));
        }
        let (model, unknown) = (cluster.partition(existing[0]).state.target(), cluster.partition(existing[0]).unknown);
        let lists = match replicas {
            None => cluster.place(numbers.clone(), model.len(), Some(model[0]), random)?,
            Some(lists) if lists.len() == numbers.len() => {
                lists.iter().map(|list| usable_list(cluster, list)).collect::<Result<_, _>>()?
            }
            Some(_) => return Err(Problem::new("the lists are not one for each new partition", "check `total`")),
        };
        let count = (existing.len() + lists.len()) as f64;
        let write_rate = Rate(existing.iter().map(|&index| cluster.partition(index).write_rate.0).sum::<f64>() / count);
        existing
            .iter()
            .for_each(|&index| cluster.partitions[index as usize].write_rate.0 *= existing.len() as f64 / count);
        for (number, replicas) in numbers.zip(lists) {
            cluster.push_partition(Partition {
                write_rate,
                unknown,
                ..Partition::empty(cluster, topic, number, replicas)
            });
        }
        self.for_each_of(&existing, Self::refresh);
        self.adopt_new_partitions(false);
        Ok(())
    }

    fn stop(&mut self, broker: BrokerIndex) {
        self.live(broker, Life::Stop);
    }

    fn crash(&mut self, broker: BrokerIndex) {
        self.live(broker, Life::Crash);
    }

    /// Broken directories, or with `wipe` all, are first replaced by empty ones. Their replicas are then copied in full.
    fn launch(&mut self, broker: BrokerIndex, wipe: bool, startup: Time) {
        if self.world.hosts[broker].process != Process::Down {
            return;
        }
        let (replaced, spec) =
            (self.books.disks.to_replace(broker, wipe), &mut self.world.cluster.brokers[usize::from(broker)]);
        spec.presence = Presence::Down;
        spec.log_dirs.iter_mut().for_each(|dir| dir.failed = false);
        self.world.hosts.remount(broker);
        if replaced.contains(&true) {
            self.measure_disk(broker);
            self.books.disks.replace(broker, &replaced);
            self.for_each_on(broker, |this, index| {
                let of = this.world.subject(index);
                this.replicas.edit(of, &mut this.books, |run, books| run.recreate_logs(of, broker, &replaced, books));
            });
            self.measure_disk(broker);
        }
        let recovery = (!self.world.hosts[broker].stopped_cleanly)
            .then(|| self.replicas.recovery(broker, &self.world, &self.books));
        recovery.inspect(|&recovery| self.books.record.note(self.world.time(), Incident::Recovered(broker, recovery)));
        self.live(broker, Life::Launch { needs: startup + recovery.map_or(Time::ZERO, |it| it.took), wiped: wipe });
    }

    fn fail_log_dir(&mut self, broker: BrokerIndex, dir: DirIndex) {
        self.fail_dir(broker, dir, false);
    }

    fn set_capacities(&mut self, broker: BrokerIndex, network: Rate, disk_throughput: Option<Rate>) {
        self.world.hosts.set_capacities(broker, network, disk_throughput);
        self.books.traffic.touch_broker(broker);
    }

    fn set_burst(&mut self, topic: u32, factor: f64) {
        self.world.topics[topic as usize].burst = factor;
        self.for_each_of(&self.world.cluster.topics[topic as usize].partitions.clone(), Self::refresh);
    }
}

/// The replicas of a new partition, of which one must be able to lead.
fn usable_list(cluster: &Cluster, ids: &[BrokerId]) -> Result<Brokers, Problem> {
    let list: Brokers = ids.iter().map(|&id| cluster.find_broker(id)).collect::<Result<_, _>>()?;
    let some_is = |presence| list.iter().any(|&broker| cluster.broker(broker).presence == presence);
    if some_is(Presence::Up) && !some_is(Presence::Planned) {
        return Ok(list);
    }
    let cause = format!("a new partition cannot be put on {} now", cluster.name_brokers(&list));
    Err(Problem::new(cause, "name brokers that have been added, and at least one that is running"))
}

/// Writes into the cluster which brokers run, and the throttle lists.
fn write_facts(World { cluster, hosts, topics, .. }: &mut World) {
    for (broker, spec) in (0..).zip(&mut cluster.brokers).filter(|(_, spec)| spec.presence != Presence::Planned) {
        spec.presence = if hosts[broker].process == Process::Running { Presence::Up } else { Presence::Down };
    }
    topics.iter().zip(&mut cluster.topics).for_each(|(topic, spec)| topic.settings.write_lists(&mut spec.config));
}

fn reload_topic(engine: &mut Engine, topic: u32) {
    let (cluster, before) = (&engine.world.cluster, &engine.world.topics[topic as usize].settings);
    let (settings, partitions) =
        (cluster.topic_settings(&cluster.topics[topic as usize]), cluster.topics[topic as usize].partitions.clone());
    let hosts = partitions
        .iter()
        .filter(|_| before.retention != settings.retention)
        .flat_map(|&index| &cluster.partition(index).state.replicas);
    let (hosts, min_isr_changes): (BTreeSet<BrokerIndex>, _) =
        (hosts.copied().collect(), before.min_isr != settings.min_isr);
    hosts.iter().for_each(|&broker| engine.measure_disk(broker));
    for &index in &partitions {
        engine.replicas.pin_start(engine.world.subject(index));
        // Eligibility was judged against the old minimum (KIP-966).
        let state = &mut engine.world.cluster.partitions[index as usize].state;
        if min_isr_changes && !state.isr.is_empty() {
            state.elr.clear();
        }
    }
    let racks = engine.world.consumer_racks(&engine.world.cluster.topics[topic as usize]);
    let current = &mut engine.world.topics[topic as usize];
    (current.settings, current.consumer_racks) = (settings, racks);
    engine.for_each_of(&partitions, Engine::refresh);
    hosts.iter().for_each(|&broker| engine.measure_disk(broker));
}
