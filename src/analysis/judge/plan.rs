//! Judges a plan without timing it: the controller's own decisions, with every copy taken as done.
//!
//! A replica that is behind is taken to catch up last, which is the order that can do harm. What
//! depends on the throttle and the pace needs a run.

use std::collections::BTreeSet;

use super::{Reach, Transition, impossible_fill, name_dir, slips};
use crate::cluster::plan::Move;
use crate::cluster::settings::TopicSettings;
use crate::cluster::space::{DISK_CEILING, Dirs};
use crate::cluster::{BrokerIndex, Cluster, DirIndex, PartitionIndex, PartitionState, Presence};
use crate::controller::{Context, Trigger, decide};
use crate::finding::Severity::{Error, Warning};
use crate::finding::{Code, Finding};
use crate::units::{Bytes, Time, counted};

/// A directory that old and new replicas fill past this has little left for what is written meanwhile.
const CROWDED: f64 = 0.9;

/// A cluster as the moves so far leave it.
struct Projection<'a> {
    before: &'a Cluster,
    after: Cluster,
    /// By broker and directory: the logs, and the bytes at the start, at the end and at the most.
    logs: Vec<Vec<u32>>,
    bytes: Vec<Vec<[f64; 3]>>,
    copied: Vec<PartitionIndex>,
    between_dirs: (usize, Bytes),
    stopped_targets: BTreeSet<BrokerIndex>,
    stuck: Vec<PartitionIndex>,
    under_min_isr: Vec<PartitionIndex>,
}

pub(crate) struct PlanJudgement {
    /// The gravest first.
    pub findings: Vec<Finding>,
    /// The replicas that move between the directories of their brokers, and their bytes.
    pub between_dirs: (usize, Bytes),
}

/// Judges `moves`, and the preferred election after them.
pub(crate) fn of_plan(cluster: &Cluster, moves: &[Move]) -> PlanJudgement {
    let dirs = cluster.replica_dirs();
    let topics: Vec<TopicSettings> = cluster.topics.iter().map(|topic| cluster.topic_settings(topic)).collect();
    let mut projection = Projection::new(cluster, &dirs);
    let mut planned = vec![None; cluster.partitions.len()];
    for one in moves {
        projection.place(one, &dirs[one.partition as usize]);
        planned[one.partition as usize] = Some(one);
    }
    let eligible_leaders = cluster.controller_settings().eligible_leaders;
    for (index, one) in (0..).zip(planned) {
        projection.carry_out(index, one, &topics[cluster.partition(index).topic as usize], eligible_leaders);
    }
    let transition = Transition { before: cluster, after: &projection.after, took: Time::ZERO };
    let mut findings = projection.way();
    findings.extend(transition.placement());
    findings.extend(transition.left_behind());
    findings.extend(transition.unknowns(&Reach { copied: projection.copied.clone(), ..Reach::default() }));
    findings.extend(slips(cluster));
    findings.sort_by_key(|finding| (finding.severity, finding.code));
    PlanJudgement { findings, between_dirs: projection.between_dirs }
}

impl<'a> Projection<'a> {
    fn new(before: &'a Cluster, dirs: &[Dirs]) -> Self {
        let mut projection = Self {
            before,
            after: before.clone(),
            logs: before.brokers.iter().map(|broker| vec![0; broker.log_dirs.len()]).collect(),
            bytes: before.brokers.iter().map(|broker| vec![[0.0; 3]; broker.log_dirs.len()]).collect(),
            copied: Vec::new(),
            between_dirs: (0, Bytes(0)),
            stopped_targets: BTreeSet::new(),
            stuck: Vec::new(),
            under_min_isr: Vec::new(),
        };
        for (partition, dirs) in projection.after.partitions.iter_mut().zip(dirs) {
            let places = partition.state.replicas.iter().copied().zip(dirs.iter().copied());
            for (broker, dir) in places.clone().map(|(broker, dir)| (usize::from(broker), usize::from(dir))) {
                projection.logs[broker][dir] += 1;
                projection.bytes[broker][dir].iter_mut().for_each(|bytes| *bytes += partition.size.as_f64());
            }
            partition.log_dirs = places
                .filter(|&(broker, _)| {
                    before.broker(broker).log_dirs.len() > 1 || before.broker(broker).log_dirs[0].failed
                })
                .collect();
        }
        projection
    }

    /// Gives each replica of the target its directory, and counts the space.
    fn place(&mut self, one: &Move, dirs: &Dirs) {
        let old = self.before.partition(one.partition);
        let held = |broker| old.state.replicas.iter().position(|&held| held == broker).map(|at| dirs[at]);
        let (mut places, mut copies) = (Vec::new(), false);
        for &broker in &one.target {
            let (spec, at) = (self.before.broker(broker), usize::from(broker));
            let named = one.log_dirs.iter().find(|&&(on, _)| on == broker).map(|&(_, dir)| dir);
            let dir = named
                .or(held(broker))
                .unwrap_or_else(|| spec.next_log_dir(&self.logs[at], self.before.cordoned_dirs(spec)));
            if Some(dir) != held(broker) {
                self.logs[at][usize::from(dir)] += 1;
                self.bytes[at][usize::from(dir)][1..].iter_mut().for_each(|bytes| *bytes += old.size.as_f64());
                copies = true;
                if held(broker).is_some() {
                    self.between_dirs =
                        (self.between_dirs.0 + 1, Bytes(self.between_dirs.1.0.saturating_add(old.size.0)));
                }
            }
            self.stopped_targets.extend((spec.presence != Presence::Up).then_some(broker));
            places.push((broker, dir));
        }
        for (&broker, &dir) in
            old.state.replicas.iter().zip(dirs).filter(|&(&broker, &dir)| !places.contains(&(broker, dir)))
        {
            self.bytes[usize::from(broker)][usize::from(dir)][1] -= old.size.as_f64();
        }
        self.copied.extend(copies.then_some(one.partition));
        let kept = &mut self.after.partitions[one.partition as usize].log_dirs;
        kept.retain(|(broker, _)| !one.target.contains(broker));
        kept.extend(places);
    }

    fn carry_out(&mut self, index: PartitionIndex, one: Option<&Move>, topic: &TopicSettings, eligible_leaders: bool) {
        let (cluster, partition) = (self.before, &mut self.after.partitions[index as usize]);
        let usable = |broker: BrokerIndex| {
            let (spec, place) = (cluster.broker(broker), partition.log_dirs.iter().find(|&&(on, _)| on == broker));
            spec.presence == Presence::Up && place.is_none_or(|&(_, dir)| !spec.log_dirs[usize::from(dir)].failed)
        };
        let state = &partition.state;
        let is_sound = state.isr.len() == state.replicas.len() && state.replicas.iter().all(|&broker| usable(broker));
        if one.is_none() && is_sound && state.leader == Some(state.preferred_leader()) && !state.moving {
            return;
        }
        let (min_isr, unclean_election) = (topic.min_isr, topic.unclean_election);
        let context = Context { rules: &cluster.rules, usable: &usable, min_isr, unclean_election, eligible_leaders };
        let apply = |state: &mut PartitionState, trigger: Trigger| {
            decide(state, &trigger, &context).into_iter().for_each(|decision| *state = decision.state);
        };
        let is_short = |state: &PartitionState| state.isr.len() < cluster.rules.min_isr(min_isr, state.replicas.len());
        let mut state = state.clone();
        for broker in state.replicas.clone().into_iter().filter(|&broker| !usable(broker)) {
            apply(&mut state, Trigger::Lost(broker));
        }
        let was_short = is_short(&state);
        if let Some(one) = one {
            apply(&mut state, Trigger::Reassign(one.target.clone()));
        }
        state.adding.clone().into_iter().for_each(|broker| apply(&mut state, Trigger::CaughtUp(broker)));
        self.under_min_isr.extend((is_short(&state) && !was_short).then_some(index));
        while let Some(&behind) =
            state.replicas.iter().find(|&&broker| !state.in_isr(broker) && usable(broker) && state.leader.is_some())
        {
            apply(&mut state, Trigger::CaughtUp(behind));
        }
        apply(&mut state, Trigger::PreferredElection);
        self.stuck.extend(state.moving.then_some(index));
        partition.log_dirs.retain(|(broker, _)| state.replicas.contains(broker));
        partition.state = state;
    }

    fn way(&self) -> Vec<Finding> {
        let (cluster, mut findings) = (&self.after, Vec::new());
        let mut add = |code, severity, partitions: &[PartitionIndex], message: &str| {
            let message = || message.replace("{}", &cluster.name_partitions(partitions));
            findings.extend((!partitions.is_empty()).then(|| Finding::new(code, severity, message())));
        };
        let where_it = |holds: &dyn Fn(PartitionIndex, &PartitionState) -> bool| -> Vec<PartitionIndex> {
            cluster.partition_indexes().filter(|&index| holds(index, &cluster.partition(index).state)).collect()
        };
        let min_isr = cluster.min_isr_by_topic();
        let stay_short = where_it(&|index, state| {
            let needed = cluster.rules.min_isr(min_isr[cluster.partition(index).topic as usize], state.replicas.len());
            state.leader.is_some() && state.isr.len() < needed
        });
        let dip: Vec<PartitionIndex> =
            self.under_min_isr.iter().copied().filter(|index| stay_short.binary_search(index).is_err()).collect();
        add(
            Code::WaitingForBroker,
            Error,
            &self.stuck,
            "The moves of {} never end: they have no leader to copy from, or need a replica that is out of service. Bring that back first, or leave them out.",
        );
        add(
            Code::PartitionsOffline,
            Error,
            &where_it(&|_, state| state.leader.is_none()),
            "The plan leaves {} with no leader. Start a broker that was in the ISR; only an unclean election helps otherwise.",
        );
        add(
            Code::UnderMinIsr,
            Error,
            &stay_short,
            "The plan leaves {} under min.insync.replicas, so every acks=all write to them fails. Give them more replicas in service, or lower min.insync.replicas first.",
        );
        add(
            Code::WritesRefused,
            Error,
            &dip,
            "The plan drops in-sync replicas of {} and keeps ones that are behind, so acks=all writes fail until those catch up. Wait for the ISR, or keep the in-sync replicas.",
        );
        if !self.stopped_targets.is_empty() {
            let stopped = cluster.name_brokers(&Vec::from_iter(self.stopped_targets.iter().copied()));
            let message = format!(
                "Kafka's tool refuses a plan that names a stopped broker, and this one names {stopped}. Start it, or remove it too."
            );
            findings.push(Finding::new(Code::StepRefused, Error, message).with_gist("Kafka's tool refuses the plan"));
        }
        findings.extend(self.fullest_dir());
        findings
            .extend(impossible_fill(self.before, self.shares().map(|([start, ..], broker, dir)| (start, broker, dir))));
        findings
    }

    /// Each directory's bytes at the start, at the end and at the most, as parts of its stated size.
    fn shares(&self) -> impl Iterator<Item = ([f64; 3], BrokerIndex, DirIndex)> {
        (0..).zip(&self.bytes).flat_map(move |(broker, dirs)| {
            (0..).zip(dirs).filter_map(move |(dir, bytes)| {
                let capacity = self.before.broker(broker).log_dirs[usize::from(dir)].capacity?.as_f64();
                Some((bytes.map(|bytes| bytes / capacity), broker, dir))
            })
        })
    }

    /// Of the directories that gain a replica, the one that gets fullest, if that is too full.
    fn fullest_dir(&self) -> Option<Finding> {
        let gaining = self.shares().filter(|&([start, _, most], ..)| most > start);
        let shares = gaining.map(|([_, end, most], broker, dir)| (end, most, broker, dir));
        let crowded: Vec<_> = shares.filter(|&(end, most, ..)| most > CROWDED || end > DISK_CEILING).collect();
        let &(end, most, broker, dir) =
            crowded.iter().max_by(|a, b| (a.0 >= 1.0).cmp(&(b.0 >= 1.0)).then(a.1.total_cmp(&b.1)))?;
        let (code, severity) = if end >= 1.0 { (Code::DiskFull, Error) } else { (Code::DiskNearlyFull, Warning) };
        let others = if crowded.len() > 1 {
            format!(" It is the worst of {}.", counted(crowded.len(), "such disk"))
        } else {
            String::new()
        };
        let message = format!(
            "The plan leaves {} {:.0}% full, and up to {:.0}% while old and new replicas coexist.{others} Kafka never checks free space: send less there, move replicas off first, or add disk.",
            name_dir(self.before, broker, dir),
            100.0 * end,
            100.0 * most
        );
        Some(Finding::new(code, severity, message))
    }
}
