//! A run as a series of pictures of a few partitions, each read off the engine at its instant.
//!
//! A frame lists only the brokers, topics and partitions that differ from the frame before.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Entry, Focus, Subject, clock, limit_of};
use crate::admin::{BrokerState, View};
use crate::analysis::Run;
use crate::cluster::{BrokerId, BrokerIndex, PartitionIndex};
use crate::kafka_io::describe::Listing;
use crate::simulation::Simulation;
use crate::units::{Rate, Time};

/// What fits on a screen. A cluster of up to `WHOLE_CLUSTER` brokers is shown whole, and the first
/// partition is shown however many brokers it takes.
const MOST_PARTITIONS: usize = 24;
const MOST_BROKERS: usize = 8;
const WHOLE_CLUSTER: usize = 12;
const MOST_FRAMES: usize = 5000;

/// Brokers, topics and partitions are named by their position in these lists.
#[derive(Serialize)]
pub(crate) struct Film {
    brokers: Vec<BrokerLabel>,
    partitions: Vec<PartitionLabel>,
    frames: Vec<Frame>,
    /// The partitions that were asked for, and how many of them are shown.
    #[serde(skip)]
    pub shown_of: (usize, usize),
    /// When it ran out of frames, if it did.
    #[serde(skip)]
    pub cut_at: Option<Time>,
    /// Every broker, topic and partition as the frames so far leave it.
    #[serde(skip)]
    current: Frame,
    /// A change of rates alone is looked for at most this often.
    #[serde(skip)]
    spacing: Time,
    #[serde(skip)]
    next_look: Time,
}

#[derive(Serialize)]
struct BrokerLabel {
    #[serde(skip)]
    index: BrokerIndex,
    id: BrokerId,
    rack: Option<String>,
}

#[derive(Serialize)]
struct PartitionLabel {
    #[serde(skip)]
    index: PartitionIndex,
    name: String,
    /// The position of its topic's first partition, under which that topic's header is kept.
    topic: usize,
}

#[derive(Default, Serialize)]
struct Frame {
    time: Time,
    lines: Vec<Line>,
    brokers: BTreeMap<usize, BrokerView>,
    headers: BTreeMap<usize, String>,
    partitions: BTreeMap<usize, PartitionView>,
    /// Every replica that lacks something, and every flow.
    fills: Vec<Fill>,
    arrows: Vec<Arrow>,
}

#[derive(Serialize)]
struct Line {
    clock: String,
    subject: Subject,
    text: String,
}

#[derive(Clone, PartialEq, Serialize)]
struct BrokerView {
    state: BrokerState,
    leaders: u32,
    throttle: Option<String>,
}

#[derive(Clone, PartialEq, Serialize)]
struct PartitionView {
    /// Its line of `kafka-topics --describe`.
    row: String,
    leader: Option<usize>,
    replicas: Vec<usize>,
    isr: Vec<usize>,
    adding: Vec<usize>,
    removing: Vec<usize>,
}

#[derive(Serialize)]
struct Fill {
    partition: usize,
    broker: usize,
    percent: f64,
    copying: bool,
}

/// The flows from one broker to another.
#[derive(Clone, PartialEq, Serialize)]
struct Arrow {
    from: usize,
    to: usize,
    rate: String,
    limit: Option<String>,
}

/// Notes `view` under `key` in `frame`, if it differs from the one in `current`.
fn update<T: Clone + PartialEq>(current: &mut BTreeMap<usize, T>, frame: &mut BTreeMap<usize, T>, key: usize, view: T) {
    if current.get(&key) != Some(&view) {
        current.insert(key, view.clone());
        frame.insert(key, view);
    }
}

impl Film {
    /// Chooses what to show, those that move or change first, and takes the frame before anything happens.
    pub(super) fn begin(
        run: &Run,
        start: &Simulation,
        focus: &Focus,
        changed: &BTreeMap<PartitionIndex, BTreeSet<BrokerIndex>>,
    ) -> Self {
        let cluster = run.cluster();
        let mut wanted: Vec<PartitionIndex> =
            cluster.partition_indexes().filter(|&index| focus.includes(cluster, index)).collect();
        let stays = |index: PartitionIndex| {
            let replicas = &cluster.partition(index).state.replicas;
            start.cluster().partitions.get(index as usize).is_some_and(|first| first.state.replicas == *replicas)
        };
        wanted.sort_by_key(|&index| (stays(index), !changed.contains_key(&index)));
        let whole = cluster.broker_indexes().filter(|_| cluster.brokers.len() <= WHOLE_CLUSTER);
        let (mut partitions, mut brokers) = (Vec::new(), BTreeSet::from_iter(whole));
        for &index in &wanted {
            let states = [start.cluster(), cluster].into_iter().filter_map(|it| it.partitions.get(index as usize));
            let hosts =
                states.flat_map(|partition| &partition.state.replicas).chain(changed.get(&index).into_iter().flatten());
            let with_it: BTreeSet<BrokerIndex> = brokers.iter().chain(hosts).copied().collect();
            if partitions.is_empty() || with_it.len() <= MOST_BROKERS.max(brokers.len()) {
                brokers = with_it;
                partitions.push(index);
            }
            if partitions.len() == MOST_PARTITIONS {
                break;
            }
        }

        partitions.sort_by_key(|&index| (cluster.partition(index).topic, cluster.partition(index).number));
        let topic = |index| {
            partitions.partition_point(|&other| cluster.partition(other).topic < cluster.partition(index).topic)
        };
        let broker =
            |index| BrokerLabel { index, id: cluster.broker(index).id, rack: cluster.broker(index).rack.clone() };
        let mut film = Self {
            brokers: brokers.into_iter().map(broker).collect(),
            partitions: partitions
                .iter()
                .map(|&index| PartitionLabel { index, name: cluster.partition_name(index), topic: topic(index) })
                .collect(),
            frames: Vec::new(),
            shown_of: (partitions.len(), wanted.len()),
            cut_at: None,
            current: Frame::default(),
            spacing: run.end().divided_by(1000),
            next_look: Time::ZERO,
        };
        film.shoot(start, &[]);
        film
    }

    /// Takes a frame of this instant if something in it concerns the film.
    pub(super) fn watch(&mut self, simulation: &Simulation, told: &[Entry]) {
        let told: Vec<&Entry> =
            told.iter().filter(|entry| entry.partition.is_none_or(|index| self.shows(index))).collect();
        let is_due = simulation.now() >= self.next_look;
        if is_due {
            self.next_look = simulation.now() + self.spacing;
        }
        if !told.is_empty() || is_due && self.arrows(simulation) != self.current.arrows {
            self.shoot(simulation, &told);
        }
    }

    pub(super) fn shoot(&mut self, simulation: &Simulation, told: &[&Entry]) {
        let time = simulation.now();
        if self.frames.len() == MOST_FRAMES {
            self.cut_at.get_or_insert(self.current.time);
            return;
        }
        let line = |entry: &&Entry| Line { clock: clock(time), subject: entry.subject, text: entry.text.clone() };
        let (fills, arrows) = (self.fills(simulation), self.arrows(simulation));
        let mut frame = Frame { time, lines: told.iter().map(line).collect(), fills, arrows, ..Frame::default() };
        for (at, &BrokerLabel { index, .. }) in self.brokers.iter().enumerate() {
            let (state, leaders) = (simulation.look().broker_state(index), simulation.record().leaders.on(index));
            let throttle = simulation.look().throttle_on(index).map(|rate| rate.to_string());
            update(&mut self.current.brokers, &mut frame.brokers, at, BrokerView { state, leaders, throttle });
        }
        for (at, index) in self.existing(simulation) {
            let view = self.view(simulation, index);
            update(&mut self.current.partitions, &mut frame.partitions, at, view);
            if self.partitions[at].topic == at {
                let mut topic = simulation.cluster().topic_of(index).clone();
                simulation.look().settings_of(index).write_lists(&mut topic.config);
                let header = Listing::of(simulation.cluster()).header(&topic);
                update(&mut self.current.headers, &mut frame.headers, at, header);
            }
        }
        (self.current.time, self.current.arrows) = (time, frame.arrows.clone());
        self.frames.push(frame);
    }

    fn shows(&self, index: PartitionIndex) -> bool {
        self.partitions.iter().any(|partition| partition.index == index)
    }

    /// The partitions that have been created by now, each with its position.
    fn existing(&self, simulation: &Simulation) -> Vec<(usize, PartitionIndex)> {
        let indexes = self.partitions.iter().map(|partition| partition.index).enumerate();
        indexes.filter(|(_, index)| simulation.cluster().partition_indexes().contains(index)).collect()
    }

    fn position(&self, broker: BrokerIndex) -> Option<usize> {
        self.brokers.binary_search_by_key(&broker, |label| label.index).ok()
    }

    fn view(&self, simulation: &Simulation, index: PartitionIndex) -> PartitionView {
        let state = &simulation.cluster().partition(index).state;
        let positions = |brokers: &[BrokerIndex]| brokers.iter().filter_map(|&broker| self.position(broker)).collect();
        PartitionView {
            row: Listing::of(simulation.cluster()).row(index),
            leader: state.leader.and_then(|leader| self.position(leader)),
            replicas: positions(&state.replicas),
            isr: positions(&state.isr),
            adding: positions(&state.adding),
            removing: positions(&state.removing),
        }
    }

    fn fills(&self, simulation: &Simulation) -> Vec<Fill> {
        let (flows, mut fills) = (simulation.look().flows(&|index| self.shows(index)), Vec::new());
        for (partition, index) in self.existing(simulation) {
            for &host in &simulation.cluster().partition(index).state.replicas {
                let (held, size) = (simulation.look().held_by(index, host, false), simulation.look().size_of(index));
                let Some(broker) = self.position(host).filter(|_| held < size) else { continue };
                let percent = (1000.0 * held.as_f64() / size.as_f64()).floor() / 10.0;
                let copying = flows.iter().any(|flow| flow.partition == index && flow.to == host);
                fills.push(Fill { partition, broker, percent, copying });
            }
        }
        fills
    }

    fn arrows(&self, simulation: &Simulation) -> Vec<Arrow> {
        let mut pairs: BTreeMap<(usize, usize), (f64, Option<String>)> = BTreeMap::new();
        for flow in simulation.look().flows(&|index| self.shows(index)) {
            if let Some(pair) = self.position(flow.from).zip(self.position(flow.to)) {
                pairs.entry(pair).or_insert_with(|| (0.0, limit_of(simulation.cluster(), &flow))).0 += flow.rate.0;
            }
        }
        pairs
            .into_iter()
            .map(|((from, to), (rate, limit))| Arrow { from, to, rate: Rate(rate).to_string(), limit })
            .collect()
    }
}
