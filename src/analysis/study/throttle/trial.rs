//! One run at one throttle: when it ends, what set its speed, and how near it came to harm.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::{CONVERGENCE, DIGITS, Demands, rounded};
use crate::admin::{Limit, Resource};
use crate::analysis::study::{Progress, refusals};
use crate::analysis::{EndRange, Run, RunResult, Safety};
use crate::cluster::{BrokerId, Cluster};
use crate::finding::{Code, Finding, Severity};
use crate::input::Problem;
use crate::scenario::{Action, Outcome, Planner, Scenario, Throttle};
use crate::simulation::Simulation;
use crate::simulation::record::Incident;
use crate::units::{Rate, Time};

/// A run goes on this long past the time in question: it may learn only later that it had ended.
const GRACE: Time = Time::SECOND.times(3600);

/// What a `throttle` step sets in the run without a throttle.
const NO_LIMIT: Rate = Rate(1e13);

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Trial {
    /// `None` is no throttle.
    pub rate: Option<Rate>,
    /// `None` if it does not end in the time that was simulated.
    #[serde(rename = "end_s")]
    pub end: Option<Time>,
    #[serde(rename = "end_range_s")]
    pub end_range: EndRange,
    #[serde(rename = "peak_consumer_lag_s")]
    pub consumer_lag: Time,
    #[serde(rename = "longest_write_stall_s")]
    pub write_stall: Time,
    /// Whether it leaves the headroom, starves no in-sync replica, and has no `harm`.
    pub safe: bool,
    /// The judge's word on the whole run.
    pub safety: Safety,
    /// An error in the run, other than not ending, that another rate or another plan could avoid; or a bound
    /// of `expect` on clients that is broken.
    pub harm: Option<String>,
    #[serde(skip)]
    pub leaves_headroom: bool,
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// The highest use of any network or disk at any time, as a part of its capacity. Copies that
    /// the throttle does not cover, such as a restarted broker's, are left out.
    pub peak_utilisation: f64,
    /// Whose that was.
    pub busiest: Bound,
    /// Where in-sync traffic first got less than it needs: followers fell behind, or producers were held back.
    pub starved_by: Option<Bound>,
    /// What held the slowest copy back for longest.
    pub slowest: Option<Bound>,
    /// The first broker to run out of space.
    pub disk_fills_on: Option<BrokerId>,
}

/// One broker's resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Bound {
    pub broker: BrokerId,
    pub resource: Resource,
    /// Whether its capacity is the default, which the cluster file does not state.
    pub assumed: bool,
}

impl Bound {
    fn new(cluster: &Cluster, Limit { resource, broker, .. }: Limit) -> Self {
        let broker = cluster.broker(broker);
        let is_network = matches!(resource, Resource::NetworkIn | Resource::NetworkOut);
        Self { broker: broker.id, resource, assumed: is_network && broker.stated_network.is_none() }
    }
}

impl std::fmt::Display for Bound {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "broker {}'s {}{}", self.broker, self.resource, if self.assumed { " (assumed)" } else { "" })
    }
}

/// Runs one scenario at any throttle.
pub(super) struct Bench<'a> {
    scenario: Scenario,
    /// The run up to the first step that takes a rate.
    common: Simulation,
    demands: Demands,
    /// The errors that the other steps bring about, with no moves as with the fastest.
    unavoidable: BTreeSet<Code>,
    progress: &'a dyn Progress,
}

impl<'a> Bench<'a> {
    pub fn new(scenario: &Scenario, demands: Demands, progress: &'a dyn Progress) -> Self {
        let mut scenario = Scenario { until: None, ..scenario.clone() };
        let mut common = Simulation::new(&scenario).uncharted();
        if let Some(step) =
            common.advance_to_step(|action| action.moves_replicas() || matches!(action, Action::Throttle(_)))
        {
            plan_once(&mut scenario.steps[step].action, &mut common);
        }
        Self { scenario, common, demands, unavoidable: BTreeSet::new(), progress }
    }

    /// A rate at which the throttle holds nothing back. One yields a little less than its rate.
    pub fn top_rate(&self) -> f64 {
        let networks = self.scenario.cluster.brokers.iter().map(|broker| broker.network().0);
        rounded(2.0 * networks.fold(0.0, f64::max), DIGITS)
    }

    /// Simulates far enough to tell whether the run ends by `limit`.
    pub fn run(&self, rate: f64, limit: Time) -> Trial {
        let rate = Some(Rate(rate));
        self.judge(&self.finish(&self.variant(rate, limit)), rate)
    }

    /// It is an error if a step that moves replicas is refused, since then any rate would do.
    pub fn unthrottled(&mut self) -> Result<(Trial, RunResult), Problem> {
        let variant = self.variant(None, CONVERGENCE.max(self.demands.deadline.unwrap_or_default()));
        let run = self.finish(&variant);
        if let Some((step, problem)) = self.refused_move(&run) {
            let cause = format!("this step is refused, so there is nothing to throttle: {}", problem.cause);
            return Err(Problem::new(cause, &problem.remedy).under(format!("steps/{step}")));
        }
        let (result, mut idle) = (run.result(), variant.clone());
        let errors = |findings: &[Finding]| findings.iter().filter(is_harm).map(|finding| finding.code).collect();
        let mut unavoidable: BTreeSet<Code> = errors(&result.findings);
        unavoidable.retain(|code| !matches!(code, Code::DiskFull | Code::DiskWillFill));
        if !unavoidable.is_empty() {
            for step in &mut idle.steps {
                if step.action.moves_replicas() {
                    step.action = Action::NOTHING;
                }
            }
            self.unavoidable = &unavoidable & &errors(&self.finish(&idle).findings());
        }
        Ok((self.judge(&run, None), result))
    }

    /// How much more of its capacity the busiest network or disk may use, unless that is full.
    pub fn spare(&self, trial: &Trial) -> Option<f64> {
        (trial.peak_utilisation < 1.0).then_some(1.0 - self.demands.headroom / 100.0 - trial.peak_utilisation)
    }

    fn refused_move<'r>(&self, run: &'r Run) -> Option<(usize, &'r Problem)> {
        refusals(&run.simulation).find(|&(step, _)| self.scenario.steps[step].action.moves_replicas())
    }

    fn finish(&self, variant: &Scenario) -> Run {
        Run::from(|| self.common.fork(variant.clone()), None)
    }

    fn variant(&self, rate: Option<Rate>, limit: Time) -> Scenario {
        let mut variant = Scenario { until: Some(limit + GRACE), ..self.scenario.clone() };
        for step in &mut variant.steps {
            if let Action::Throttle(throttle) = &mut step.action {
                *throttle = Throttle::Fixed(rate.unwrap_or(NO_LIMIT));
            } else if let Some(execution) = step.action.execution_mut() {
                execution.throttle = rate.map(Throttle::Fixed);
            }
        }
        variant
    }

    fn judge(&self, run: &Run, rate: Option<Rate>) -> Trial {
        let (record, bound) = (run.simulation.record(), |limit| Bound::new(run.cluster(), limit));
        let (peak_utilisation, busiest) = busiest(run);
        let (starved_by, findings) = (record.first_short_by_moves.map(bound), run.findings());
        let harm = findings.iter().filter(is_harm).find(|finding| !self.unavoidable.contains(&finding.code));
        let (clients, expect) = (run.clients(), self.scenario.expect.as_ref());
        let bounds = [
            ("consumers fall behind by", clients.peak_consumer_lag, expect.and_then(|it| it.max_consumer_lag_s)),
            ("writes stall for", clients.longest_write_stall, expect.and_then(|it| it.max_write_stall_s)),
        ];
        let broken = |(what, found, bound): (_, _, Option<Time>)| {
            Some(format!("{what} over {}", bound.filter(|&it| found > it)?))
        };
        let harm = harm.and_then(Finding::gist).map(String::from).or_else(|| bounds.into_iter().find_map(broken));
        let leaves_headroom = starved_by.is_none() && peak_utilisation <= 1.0 - self.demands.headroom / 100.0 + 1e-9;
        self.progress.run_ended();
        Trial {
            rate,
            end: (run.outcome == Outcome::Settled && self.refused_move(run).is_none()).then(|| run.end()),
            end_range: run.end_range(),
            consumer_lag: clients.peak_consumer_lag,
            write_stall: clients.longest_write_stall,
            safe: leaves_headroom && harm.is_none(),
            safety: Safety::of(&findings),
            harm,
            leaves_headroom,
            findings,
            peak_utilisation,
            busiest: bound(busiest),
            starved_by,
            slowest: slowest(run).map(bound),
            disk_fills_on: record.incidents.iter().find_map(|(_, incident)| match incident {
                Incident::DirFailed { broker, full: true, .. } => Some(run.cluster().broker(*broker).id),
                _ => None,
            }),
        }
    }
}

fn is_harm(finding: &&Finding) -> bool {
    finding.severity == Severity::Error && !finding.is_stall()
}

/// The policy of the step that is about to act is shown the same cluster at any throttle, so its plan takes its place.
fn plan_once(action: &mut Action, simulation: &mut Simulation) -> Option<()> {
    let Action::Rebalance(rebalance) = action else { return None };
    let (Planner::BuiltIn(policy), None) = (&rebalance.planner, &rebalance.service) else { return None };
    let draft = policy.draft(simulation.snapshot(), &rebalance.request).ok()?;
    rebalance.planner = Planner::File(Arc::new(draft.unmet.is_empty().then_some(draft.plan)?));
    Some(())
}

/// The network or disk that came nearest to full. Of several as near, the first.
fn busiest(run: &Run) -> (f64, Limit) {
    let mut busiest = (0.0, Resource::NetworkIn.of(0));
    for (broker, record) in (0..).zip(&run.simulation.record().brokers) {
        for (resource, used) in Resource::PHYSICAL.into_iter().zip(record.peak_shares_with_moves) {
            if used > busiest.0 {
                busiest = (used, resource.of(broker));
            }
        }
    }
    busiest
}

fn slowest(run: &Run) -> Option<Limit> {
    if let Some(copies) =
        run.diagnosis.iter().flat_map(|diagnosis| &diagnosis.slow).find(|one| one.getting <= one.written)
    {
        return Some(copies.binding.limit);
    }
    let mut bound_for: BTreeMap<Limit, Time> = BTreeMap::new();
    for (from, to, binding) in run.simulation.record().move_limits.spans(Time::ZERO, run.end()) {
        let total = bound_for.entry(binding.limit).or_default();
        *total = *total + (to - from);
    }
    bound_for.into_iter().max_by_key(|&(_, total)| total).map(|(limit, _)| limit)
}
