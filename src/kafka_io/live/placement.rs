//! Which brokers run, and where each partition's replicas, leader and ISR are.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::describe_topic_partitions_request::{Cursor, TopicRequest};
use kafka_protocol::messages::list_partition_reassignments_response::OngoingPartitionReassignment;
use kafka_protocol::messages::{
    self, DescribeClusterRequest, DescribeTopicPartitionsRequest, ListPartitionReassignmentsRequest, MetadataRequest,
    MetadataResponse,
};

use super::brokers::Brokers;
use super::client::{Address, Fault, Link, topic_name};
use crate::cluster::BrokerId;
use crate::input::InputError;
use crate::kafka_io::features::SERVED_CLUSTER_ID;
use crate::kafka_io::import::facts::{Facts, Place, Row};

/// A topic's name and a partition's number.
pub(super) type Name = (String, u32);

type Moves = BTreeMap<Name, OngoingPartitionReassignment>;

pub(super) struct Placement {
    /// Each broker's rack, or nothing for none.
    pub live: BTreeMap<BrokerId, String>,
    fenced: BTreeMap<BrokerId, String>,
    pub partitions: BTreeMap<Name, State>,
    shows_moves: bool,
    /// It is a simulation, with a clock of its own.
    pub is_served: bool,
}

#[derive(Default)]
pub(super) struct State {
    pub leader: Option<BrokerId>,
    replicas: Vec<BrokerId>,
    isr: Vec<BrokerId>,
    adding: Vec<BrokerId>,
    removing: Vec<BrokerId>,
    elr: Vec<BrokerId>,
    last_known_elr: Vec<BrokerId>,
}

pub(super) fn name(topic: &str, partition: i32) -> Name {
    (topic.to_owned(), partition.unsigned_abs())
}

/// Kafka writes -1 for no broker.
fn id(broker: &messages::BrokerId) -> Option<BrokerId> {
    broker.0.try_into().ok()
}

fn ids(brokers: &[messages::BrokerId]) -> Vec<BrokerId> {
    brokers.iter().filter_map(id).collect()
}

impl Placement {
    pub fn read(brokers: &mut Brokers) -> Result<Self, Fault> {
        // Moves start and end while we ask, so they are listed on both sides of the partitions.
        let nodes = metadata(brokers, false)?;
        let moves_before = moves(brokers, &nodes);
        let listing = metadata(brokers, true)?;
        let moves_after = moves(brokers, &listing);

        let mut placement = Self::from_listing(&listing, brokers);
        match (moves_before, moves_after) {
            (Ok(before), Ok(after)) => placement.mark_moves(before.into_iter().chain(after)),
            (Err(fault), _) | (_, Err(fault)) => brokers.gaps.note("the moves in progress", None, fault),
        }
        if let Err(fault) = placement.read_eligible_leaders(&mut brokers.bootstrap) {
            brokers.gaps.note("the eligible leaders", None, fault);
        }
        if let Err(fault) = placement.read_fenced(&mut brokers.bootstrap) {
            brokers.gaps.note("the brokers that are fenced", None, fault);
        }
        Ok(placement)
    }

    fn from_listing(listing: &MetadataResponse, brokers: &mut Brokers) -> Self {
        let mut partitions = BTreeMap::new();
        for topic in &listing.topics {
            if let Err(fault) = Fault::check(topic.error_code) {
                brokers.gaps.note("some topics", None, fault);
            }
            for (topic, partition) in
                topic.name.iter().flat_map(|name| topic.partitions.iter().map(move |it| (name, it)))
            {
                let (replicas, isr) = (ids(&partition.replica_nodes), ids(&partition.isr_nodes));
                let state = State { leader: id(&partition.leader_id), replicas, isr, ..State::default() };
                partitions.insert(name(topic, partition.partition_index), state);
            }
        }
        let live = listing.brokers.iter();
        let live = live.filter_map(|broker| Some((id(&broker.node_id)?, broker.rack.as_deref().unwrap_or("").into())));
        let is_served = listing.cluster_id.as_deref() == Some(SERVED_CLUSTER_ID);
        Self { live: live.collect(), fenced: BTreeMap::new(), partitions, shows_moves: false, is_served }
    }

    /// A move with other replicas than the listing's had not begun, or was over, when that was made.
    fn mark_moves(&mut self, moves: impl Iterator<Item = (Name, OngoingPartitionReassignment)>) {
        for (name, moving) in moves {
            if let Some(state) = self.partitions.get_mut(&name).filter(|state| state.replicas == ids(&moving.replicas))
            {
                (state.adding, state.removing) = (ids(&moving.adding_replicas), ids(&moving.removing_replicas));
            }
        }
        self.shows_moves = true;
    }

    /// KIP-966. Only a partition with a replica outside its ISR can have any.
    fn read_eligible_leaders(&mut self, link: &mut Link) -> Result<(), Fault> {
        let degraded = self.partitions.iter().filter(|(_, state)| state.isr.len() < state.replicas.len());
        let topics: BTreeSet<&String> = degraded.map(|((topic, _), _)| topic).collect();
        if topics.is_empty() || !link.takes::<DescribeTopicPartitionsRequest>()? {
            return Ok(());
        }
        let topics = topics.into_iter().map(|topic| TopicRequest::default().with_name(topic_name(topic)));
        let mut request = DescribeTopicPartitionsRequest::default().with_topics(topics.collect());
        // Each page holds at least one partition.
        for _ in 0..self.partitions.len() {
            let page = link.send(&request)?;
            for (topic, partitions) in page.topics.iter().filter_map(|it| Some((it.name.as_ref()?, &it.partitions))) {
                for partition in partitions {
                    if let Some(state) = self.partitions.get_mut(&name(topic, partition.partition_index)) {
                        state.elr = state.outside_isr(partition.eligible_leader_replicas.as_deref());
                        state.last_known_elr = state.outside_isr(partition.last_known_elr.as_deref());
                    }
                }
            }
            let Some(next) = page.next_cursor else { break };
            request.cursor =
                Some(Cursor::default().with_topic_name(next.topic_name).with_partition_index(next.partition_index));
        }
        Ok(())
    }

    /// KIP-1073. Earlier releases do not tell of a broker that is down, or of its rack.
    fn read_fenced(&mut self, link: &mut Link) -> Result<(), Fault> {
        if link.takes::<DescribeClusterRequest>()? {
            let cluster = link.send(&DescribeClusterRequest::default().with_include_fenced_brokers(true))?;
            Fault::check(cluster.error_code)?;
            let all = cluster.brokers.iter().filter_map(|broker| Some((id(&broker.broker_id)?, broker)));
            let absent = all.filter(|(id, _)| !self.live.contains_key(id));
            self.fenced = absent.map(|(id, broker)| (id, broker.rack.as_deref().unwrap_or("").into())).collect();
        }
        Ok(())
    }

    pub fn topics(&self) -> BTreeSet<&str> {
        self.partitions.keys().map(|(topic, _)| topic.as_str()).collect()
    }

    pub fn add_to<'a>(&self, facts: &mut Facts<'a>, place: Place<'a>) -> Result<(), InputError> {
        for (&id, rack) in self.live.iter().chain(&self.fenced) {
            facts.add_rack(id, rack, place)?;
        }
        facts.roster("the cluster", place).ids.extend(self.live.keys());
        for &id in self.live.keys() {
            facts.add_live(id, place);
        }
        for ((topic, partition), state) in &self.partitions {
            let leader = state.leader.filter(|leader| self.live.contains_key(leader));
            let row = Row {
                adding: state.adding.clone(),
                removing: state.removing.clone(),
                elr: state.elr.clone(),
                last_known_elr: state.last_known_elr.clone(),
                ..Row::new(place, leader, state.replicas.clone(), state.isr.clone())
            };
            facts.add_row(topic, *partition, row)?;
        }
        facts.shows_moves = self.shows_moves;
        Ok(())
    }
}

impl State {
    fn outside_isr(&self, brokers: Option<&[messages::BrokerId]>) -> Vec<BrokerId> {
        let brokers = ids(brokers.unwrap_or_default()).into_iter();
        brokers.filter(|id| self.replicas.contains(id) && !self.isr.contains(id)).collect()
    }
}

/// It names no topic, so it cannot have one created.
fn metadata(brokers: &mut Brokers, with_topics: bool) -> Result<MetadataResponse, Fault> {
    let request = MetadataRequest::default().with_allow_auto_topic_creation(false);
    let listing = brokers.bootstrap.send(&request.with_topics((!with_topics).then(Vec::new)))?;
    Fault::check(listing.error_code)?;
    if listing.brokers.is_empty() {
        return Err(Fault::new("it knows of no live broker", "try again when the cluster has started"));
    }
    for (id, broker) in listing.brokers.iter().filter_map(|broker| Some((id(&broker.node_id)?, broker))) {
        brokers.meet(id, Address { host: broker.host.to_string(), port: broker.port.try_into().unwrap_or(0) });
    }
    Ok(listing)
}

fn moves(brokers: &mut Brokers, nodes: &MetadataResponse) -> Result<Moves, Fault> {
    let link = brokers.controller(id(&nodes.controller_id));
    let listed = link.send(&ListPartitionReassignmentsRequest::default().with_topics(None))?;
    Fault::check(listed.error_code)?;
    let moves = listed.topics.into_iter().flat_map(|topic| {
        topic.partitions.into_iter().map(move |moving| (name(&topic.name, moving.partition_index), moving))
    });
    Ok(moves.collect())
}
