//! The moves to another number or type of brokers: their throttle, their time, and whether they are safe.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use serde::Serialize;

use super::demand::Courses;
use super::durations::{Timed, simulate};
use super::layouts::Way;
use super::outlook::Outlook;
use super::placement::Placement;
use super::question::Question;
use super::resource::{Amounts, Resource, Supply};
use crate::analysis::Safety;
use crate::balance::Request;
use crate::finding::{Code, Finding, Severity};
use crate::scenario::{Action, Execution, Pace, Planner, Rebalance, Throttle};
use crate::units::{Bytes, Rate, Time};

/// Beyond this many copies, or pairs of brokers with a copy between them, the time is estimated.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    copies: usize,
    pairs: usize,
}

impl Effort {
    /// For moves that only put a date to a cost.
    pub const ESTIMATE: Self = Self { copies: 0, pairs: 0 };
    /// For a runner-up, whose simulation must not take longer than its search.
    pub const BRIEF: Self = Self { copies: 25_000, pairs: 3000 };
    /// For the moves that are advised. One such simulation takes some seconds.
    pub const FULL: Self = Self { copies: 250_000, pairs: 40_000 };
}

/// A throttle is at least this many times the writes that it must outrun.
const MARGIN_ON_WRITES: f64 = 1.25;
/// A broker that is at its target already gives the moves this much of what is still free.
const SHARE_OF_THE_REST: f64 = 0.25;
/// The moves on one broker at a time, where starting all at once does harm.
const FEW_MOVES: Option<NonZeroUsize> = NonZeroUsize::new(2);

const ESTIMATED: &str = "These moves were not simulated. Their time is the busiest broker's bytes over its spare \
                         rate; `brokersim run` simulates and judges them.";

#[derive(Clone, Serialize)]
pub(crate) struct Migration {
    pub safety: Safety,
    pub throttle: Rate,
    /// `None` starts every move at once.
    pub moves_per_broker: Option<NonZeroUsize>,
    /// The logs that are copied, without what is written meanwhile; and those of them that come from another rack.
    pub moved_bytes: Bytes,
    pub cross_rack_bytes: Bytes,
    #[serde(flatten)]
    pub timed: Timed,
}

/// What a plan asks of one broker, at the load of the moves.
#[derive(Clone, Copy, Default)]
struct Burden {
    bytes: Amounts,
    /// The writes that count against its throttles.
    writes: Amounts,
    /// The most of those that one partition which it leads brings.
    hottest: f64,
    /// What it carries before the moves.
    traffic: Amounts,
    from_other_racks: f64,
}

impl Migration {
    /// `a throttle of 80 MB/s and 2 moves a broker at a time`.
    pub fn pace(&self) -> String {
        let few = self.moves_per_broker.map(|count| format!(" and {count} moves a broker at a time"));
        format!("a throttle of {}{}", self.throttle, few.unwrap_or_default())
    }
}

impl Way {
    /// Moves, elects the preferred leaders and stops the brokers that leave. If the judge finds fault,
    /// a few moves at a time are tried, and then half the rate. The load is the peak of `date`.
    pub(super) fn migration(mut self, question: &Question, outlook: &Outlook, date: Time, effort: Effort) -> Migration {
        self.start = outlook.cluster_on(self.start, date);
        let (burdens, copies, pairs) = self.burdens(outlook.highest());
        let cross_rack_bytes = Bytes::nearest(burdens.iter().map(|burden| burden.from_other_racks).sum());
        let all = burdens.iter().flat_map(|burden| Resource::ALL.map(|resource| burden.writes[resource]));
        let at_once = all.fold(0.0, f64::max);
        let hottest = burdens.iter().map(|burden| burden.hottest).fold(0.0, f64::max);
        let paced = at_once.min(hottest * FEW_MOVES.map_or(1.0, |count| count.get() as f64));
        let spare = self.spare_rate(&burdens, question.targets.utilisation);
        let rate = |part: f64, writes: f64| {
            let least = Rate(writes * MARGIN_ON_WRITES).rounded_up();
            question.throttle.unwrap_or(Rate(Rate(spare * part).rounded_down().0.max(least.0)))
        };
        let moved_bytes = Bytes::nearest(burdens.iter().map(|burden| burden.bytes[Resource::NetworkIn]).sum());
        if copies > effort.copies || pairs > effort.pairs {
            let (throttle, timed) = (rate(1.0, at_once), self.estimate(&burdens, rate(1.0, at_once), moved_bytes));
            let safety = Safety::of(&timed.findings);
            return Migration { safety, throttle, moves_per_broker: None, moved_bytes, cross_rack_bytes, timed };
        }
        let mut ways = vec![(rate(1.0, at_once), None), (rate(1.0, paced), FEW_MOVES), (rate(0.5, paced), FEW_MOVES)];
        ways.dedup();
        // Where all at once need more than there is to spare, that is the last resort.
        if question.throttle.is_none() && at_once * MARGIN_ON_WRITES > spare {
            ways.rotate_left(1);
        }
        let names_dirs = self.plan.partitions.iter().any(|entry| !entry.log_dirs.is_empty());
        let (plan, mut best) = (Arc::new(self.plan), None);
        for (throttle, moves_per_broker) in ways {
            let pace = Pace { per_broker: moves_per_broker, ..Pace::default() };
            let rebalance = Rebalance {
                planner: Planner::File(plan.clone()),
                request: Request { remove: self.remove.clone(), ..Request::default() },
                execution: Execution {
                    throttle: Some(Throttle::Fixed(throttle)),
                    log_dir_throttle: names_dirs.then_some(throttle),
                    pace,
                    is_direct: false,
                },
                elect: true,
                service: None,
            };
            let (mut timed, safety) = simulate(self.start.clone(), vec![Action::Rebalance(rebalance)], question);
            for unending in timed.findings.iter_mut().filter(|finding| finding.code == Code::TimeLimit) {
                unending.severity = Severity::Error;
            }
            // No pace makes up for what the input lacks.
            let faults = Vec::from_iter(timed.findings.iter().filter(|finding| finding.code != Code::MissingInput));
            let merit = (Safety::of(faults.iter().copied()), Reverse(faults.len()));
            // A risk that is in the plan or the cluster is there at any pace.
            let is_of_pace = |finding: &&Finding| {
                !matches!(finding.code, Code::AtMinIsr | Code::RackSpreadReduced | Code::DiskWillFill)
            };
            let is_as_good_as_any = !faults.iter().any(is_of_pace);
            if best.as_ref().is_none_or(|&(known, _)| merit > known) {
                best = Some((
                    merit,
                    Migration {
                        safety: safety.min(merit.0),
                        throttle,
                        moves_per_broker,
                        moved_bytes,
                        cross_rack_bytes,
                        timed,
                    },
                ));
            }
            if is_as_good_as_any {
                break;
            }
        }
        best.expect("a way was tried").1
    }

    /// By broker; then the number of copies, and of pairs of brokers with a copy between them.
    fn burdens(&self, load: f64) -> (Vec<Burden>, usize, usize) {
        let (cluster, mut pairs, mut copies) = (&self.start, BTreeSet::new(), 0);
        let idle = |steady: Amounts| Burden { traffic: steady.at_load(load), ..Burden::default() };
        let mut burdens: Vec<Burden> = Placement::of(cluster, &Courses::none()).steady.into_iter().map(idle).collect();
        for one in self.plan.partitions.iter().filter_map(|entry| cluster.resolve_move(entry).ok()) {
            let partition = cluster.partition(one.partition);
            let (state, rate) = (&partition.state, partition.write_rate.0 * load);
            let Some(from) = state.leader else { continue };
            // A leader's throttle counts what it sends to followers that are in sync, too.
            burdens[usize::from(from)].writes[Resource::NetworkOut] += rate * (state.replicas.len() - 1) as f64;
            let gained = one.target.iter().filter(|broker| !state.replicas.contains(broker)).count();
            let hottest = &mut burdens[usize::from(from)].hottest;
            *hottest = hottest.max(rate * (state.replicas.len() - 1 + gained) as f64);
            for to in one.target.into_iter().filter(|broker| !state.replicas.contains(broker)) {
                for (broker, direction) in [(from, Resource::NetworkOut), (to, Resource::NetworkIn)] {
                    let burden = &mut burdens[usize::from(broker)];
                    burden.writes[direction] += rate;
                    burden.bytes[direction] += partition.size.as_f64();
                    burden.bytes[Resource::DiskThroughput] += partition.size.as_f64();
                }
                if cluster.broker(from).rack != cluster.broker(to).rack {
                    burdens[usize::from(to)].from_other_racks += partition.size.as_f64();
                }
                pairs.insert((from, to));
                copies += 1;
            }
        }
        (burdens, copies, pairs.len())
    }

    /// Each resource that carries copies, with its broker's burden and its capacity.
    fn strained<'b>(&self, burdens: &'b [Burden]) -> impl Iterator<Item = (&'b Burden, Resource, Option<f64>)> {
        self.start.brokers.iter().zip(burdens).flat_map(|(broker, burden)| {
            let (supply, carrying) = (Supply::of(broker, None), Resource::ALL.into_iter());
            carrying.filter(|&one| burden.bytes[one] > 0.0).map(move |one| (burden, one, supply[one].capacity))
        })
    }

    /// The highest throttle that keeps every network and disk which carries copies within the target.
    fn spare_rate(&self, burdens: &[Burden], utilisation: f64) -> f64 {
        let spare = self.strained(burdens).filter_map(|(burden, resource, capacity)| {
            // The writes of a replica that has arrived are no longer under the throttle.
            let arrived = if resource == Resource::NetworkOut { 0.0 } else { burden.writes[Resource::NetworkIn] };
            let (capacity, before) = (capacity?, burden.traffic[resource]);
            let used = (before + arrived).min(before.max(capacity * utilisation));
            let goes_both_ways = burden.bytes[Resource::NetworkIn] > 0.0 && burden.bytes[Resource::NetworkOut] > 0.0;
            let throttles = if resource == Resource::DiskThroughput && goes_both_ways { 2.0 } else { 1.0 };
            Some((capacity * utilisation - used).max((capacity - used) * SHARE_OF_THE_REST) / throttles)
        });
        spare.fold(self.start.brokers.iter().map(|broker| broker.network().0).fold(0.0, f64::max), f64::min).max(1.0)
    }

    /// The longest that any broker needs for its bytes, at what its traffic and the throttle leave.
    fn estimate(&self, burdens: &[Burden], throttle: Rate, copied_bytes: Bytes) -> Timed {
        let seconds = self.strained(burdens).map(|(burden, resource, capacity)| {
            let spare = capacity.map(|all| all - burden.traffic[resource]);
            let allowed = (resource != Resource::DiskThroughput).then(|| throttle.0 - burden.writes[resource]);
            burden.bytes[resource] / spare.into_iter().chain(allowed).fold(f64::INFINITY, f64::min).max(0.0)
        });
        let seconds = seconds.fold(0.0, f64::max);
        Timed {
            duration: seconds.is_finite().then(|| Time::from_seconds(seconds)),
            estimated: true,
            copied_bytes,
            findings: vec![Finding::new(Code::MissingInput, Severity::Warning, ESTIMATED)],
            ..Timed::default()
        }
    }
}
