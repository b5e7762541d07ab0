//! What a loss does that outlasts the failover.
//!
//! Any crash takes the partitions that the broker leads offline until the controller notices. To
//! leave that out, partitions are counted as the controller sees them.

use serde::Serialize;

use crate::analysis::study::refusals;
use crate::cluster::{BrokerIndex, Cluster, PartitionIndex};
use crate::engine::record::Health;
use crate::engine::stall::Diagnosis;
use crate::engine::{Change, HORIZON, Simulation};
use crate::scenario::{Outcome, Step};
use crate::units::{Bytes, Time, counted};

/// What happens from the moment of a loss to the end of the run.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Damage {
    /// The most partitions with no leader at one time.
    pub offline_partitions: usize,
    /// The same for being offline or under `min.insync.replicas`.
    pub under_min_isr_partitions: usize,
    /// Acknowledged, then lost in an election.
    pub lost_bytes: Bytes,
    /// The moves that are under way and can never end.
    pub stuck_moves: usize,
    pub refused_steps: usize,
    /// Where it `waits_for_return`, that of the run without a loss.
    pub outcome: Outcome,
    /// Whether a gate or a wait holds the steps until what was lost is back, as it is meant to.
    pub waits_for_return: bool,
}

impl Damage {
    /// Greater is worse.
    pub fn gravity(&self) -> impl Ord + use<> {
        let unfinished = (self.stuck_moves, self.outcome != Outcome::Settled, self.refused_steps);
        (self.lost_bytes, self.offline_partitions, self.under_min_isr_partitions, unfinished)
    }

    /// What clients suffer, in clauses.
    pub fn harms(&self) -> Vec<String> {
        let (offline, under_min_isr) = (self.offline_partitions, self.under_min_isr_partitions);
        applying([
            (self.lost_bytes.0 > 0, format!("{} of acknowledged data is lost", self.lost_bytes)),
            (offline > 0, format!("{} offline", are(offline, "partition"))),
            (under_min_isr > offline, format!("{} under min ISR", are(under_min_isr, "partition"))),
        ])
    }

    /// What the operator suffers, in clauses.
    pub fn delays(&self) -> Vec<String> {
        applying([
            (self.stuck_moves > 0, format!("{} stuck", are(self.stuck_moves, "move"))),
            (self.refused_steps > 0, format!("{} refused", are(self.refused_steps, "step"))),
            (self.outcome == Outcome::Stalled && self.stuck_moves == 0, "the scenario never finishes".into()),
            (self.outcome == Outcome::TimeLimit, "the run reaches its time limit".into()),
        ])
    }
}

fn are(count: usize, noun: &str) -> String {
    format!("{} {}", counted(count, noun), if count == 1 { "is" } else { "are" })
}

fn applying(clauses: impl IntoIterator<Item = (bool, String)>) -> Vec<String> {
    clauses.into_iter().filter(|&(applies, _)| applies).map(|(_, clause)| clause).collect()
}

/// A run, with a count of its partitions in trouble.
#[derive(Clone)]
pub(super) struct Watch {
    simulation: Simulation,
    until: Time,
    tally: Tally,
}

/// Each pair is of offline, and of offline or under min ISR.
#[derive(Clone, Default)]
struct Tally {
    by_partition: Vec<[bool; 2]>,
    now: [usize; 2],
    peak: [usize; 2],
    /// The instant of the last change. Only what stands at the end of an instant counts.
    instant: Time,
    /// The topic last looked at in this instant, and its `min.insync.replicas`.
    min_isr: Option<(u32, usize)>,
}

impl Watch {
    pub fn new(simulation: Simulation, until: Option<Time>) -> Self {
        let mut tally = Tally::default();
        simulation.cluster().partition_indexes().for_each(|index| tally.count(simulation.cluster(), index));
        Self { simulation, until: until.unwrap_or(HORIZON), tally }
    }

    /// Runs to `time`, and starts the peaks afresh. What is due then comes before a loss, as it
    /// does in a file whose last step is the loss.
    pub fn advance_to(&mut self, time: Time) {
        let tally = &mut self.tally;
        self.simulation.advance_to(time, Some(&mut |cluster, change| tally.note(cluster, change)));
        (tally.instant, tally.peak) = (time, [0; 2]);
    }

    /// Crashes brokers with `step`, and runs to the end. `None` if the step is refused.
    pub fn finish_with(&mut self, step: &Step, lost: &[BrokerIndex], without_loss: Outcome) -> Option<Damage> {
        let position = self.simulation.add_step(step);
        let mut damage = self.finish();
        if damage.outcome == Outcome::Stalled && damage.stuck_moves == 0 && without_loss != Outcome::Stalled {
            let Diagnosis { slow, waiting_for, unelectable, .. } = self.simulation.diagnose();
            if slow.is_empty() && unelectable.is_empty() && waiting_for.keys().any(|broker| lost.contains(broker)) {
                (damage.outcome, damage.waits_for_return) = (without_loss, true);
            }
        }
        refusals(&self.simulation).all(|(refused, _)| refused != position).then_some(damage)
    }

    pub fn finish(&mut self) -> Damage {
        let tally = &mut self.tally;
        let outcome = self.simulation.run(self.until, Some(&mut |cluster, change| tally.note(cluster, change)));
        tally.end_instant();
        let record = self.simulation.record();
        Damage {
            offline_partitions: tally.peak[0],
            under_min_isr_partitions: tally.peak[1],
            lost_bytes: Bytes::nearest(record.lost_bytes),
            stuck_moves: if outcome == Outcome::Stalled { record.count(Health::MOVING) } else { 0 },
            refused_steps: refusals(&self.simulation).count(),
            outcome,
            waits_for_return: false,
        }
    }
}

impl Tally {
    fn note(&mut self, cluster: &Cluster, change: &Change) {
        if change.time > self.instant {
            self.end_instant();
            (self.instant, self.min_isr) = (change.time, None);
        }
        self.count(cluster, change.partition);
    }

    fn end_instant(&mut self) {
        self.peak = [0, 1].map(|at| self.peak[at].max(self.now[at]));
    }

    fn count(&mut self, cluster: &Cluster, index: PartitionIndex) {
        let (topic, state) = (cluster.partition(index).topic, &cluster.partition(index).state);
        self.min_isr.take_if(|&mut (known, _)| known != topic);
        let (_, min_isr) =
            *self.min_isr.get_or_insert_with(|| (topic, cluster.topic_settings(cluster.topic_of(index)).min_isr));
        let needed = cluster.rules.min_isr(min_isr, state.replicas.len());
        let flags = [state.leader.is_none(), state.leader.is_none() || state.isr.len() < needed];
        self.by_partition.resize(cluster.partitions.len(), [false; 2]);
        let before = std::mem::replace(&mut self.by_partition[index as usize], flags);
        self.now = [0, 1].map(|at| self.now[at] + usize::from(flags[at]) - usize::from(before[at]));
    }
}
