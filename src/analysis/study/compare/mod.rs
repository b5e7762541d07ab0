//! One scenario, over one seed or many, under several policies, leader policies and ways of executing.

mod execution;
mod leaders;
mod policy;
mod verdict;

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;

pub(crate) use execution::Way;
pub(crate) use leaders::LeaderPolicy;
pub(crate) use policy::NamedPolicy;

use super::sweep::Sample;
use super::{Heading, Metric, Metrics, Progress, Spread, check_size, leading_metrics, noise};
use crate::analysis::series::Series;
use crate::analysis::{Run, RunResult, Safety};
use crate::finding::{Code, Finding, Severity};
use crate::input::Problem;
use crate::scenario::{Action, Scenario};
use crate::simulation::Simulation;

/// Each keeps its whole result, and has a place in one table.
const MOST_COMPARED: usize = 64;

/// What to compare. Every combination is run; an empty list leaves the scenario as it is.
pub(crate) struct Alternatives {
    pub policies: Vec<NamedPolicy>,
    pub leaders: Vec<LeaderPolicy>,
    pub ways: Vec<Way>,
}

#[derive(Serialize)]
pub(crate) struct Comparison {
    #[serde(flatten)]
    pub heading: Heading,
    /// In the order given, with the ways of executing changing fastest.
    pub runs: Vec<Contestant>,
    /// With several seeds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spreads: Vec<Spread>,
}

/// The seeds after the first, and how to get the scenario with one of them.
pub(crate) struct MoreSeeds<'a> {
    pub seeds: &'a [u64],
    pub read: &'a (dyn Fn(u64) -> Result<Scenario, Problem> + Sync),
}

#[derive(Serialize)]
pub(crate) struct Contestant {
    /// The names of its alternatives, joined by commas.
    pub policy: String,
    /// The worst over the seeds.
    pub safety: Safety,
    /// Whether it settled with no step refused, on every seed.
    pub complete: bool,
    /// Whether it can be the best at anything: it is complete, has no error, and does no harm that another avoids.
    pub eligible: bool,
    /// The figures in which no eligible run does better, and some complete one does worse.
    pub best: Vec<Metric>,
    /// The means over the seeds.
    pub metrics: Metrics,
    pub seeds: Vec<Sample>,
    /// That of the first seed.
    pub result: RunResult,
    /// Those of the first seed, and the first of each kind that only others have. The gravest first.
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// Only those of the whole cluster, on the first seed.
    #[serde(skip)]
    pub series: Series,
}

type Combination<'a> = (Option<&'a NamedPolicy>, Option<&'a LeaderPolicy>, Option<&'a Way>);

impl Alternatives {
    fn combinations(&self) -> Result<Vec<Combination<'_>>, Problem> {
        fn choices<T>(given: &[T]) -> Vec<Option<&T>> {
            if given.is_empty() { vec![None] } else { given.iter().map(Some).collect() }
        }
        let (policies, leaders, ways) = (choices(&self.policies), choices(&self.leaders), choices(&self.ways));
        if policies.len().saturating_mul(leaders.len()).saturating_mul(ways.len()) > MOST_COMPARED {
            let cause = format!("one comparison holds at most {MOST_COMPARED} runs");
            return Err(Problem::new(cause, "name fewer alternatives, or use `sweep`"));
        }
        let mut all = Vec::new();
        for &policy in &policies {
            for &leader in &leaders {
                all.extend(ways.iter().map(|&way| (policy, leader, way)));
            }
        }
        Ok(all)
    }
}

impl Alternatives {
    /// Runs every combination on one seed, and gives what the policies were asked for.
    fn contest(&self, scenario: &Scenario, progress: &dyn Progress) -> Result<(Vec<Contestant>, Vec<String>), Problem> {
        let slot = (!self.policies.is_empty()).then(|| policy::Slot::find(scenario)).transpose()?;
        // Leader policies part at time 0, and the others at the first step that they change.
        let common = self.leaders.is_empty().then(|| {
            let mut common = Simulation::new(scenario);
            common.advance_to_step(|action| {
                action.moves_replicas() || matches!(action, Action::Verify { .. } | Action::Cancel { .. })
            });
            common
        });
        let contest = |&(policy, leaders, way): &Combination| {
            let mut variant = scenario.clone();
            slot.as_ref().zip(policy).map_or(Ok(()), |(slot, policy)| slot.fill(&mut variant, policy))?;
            way.map_or(Ok(()), |way| way.apply(&mut variant))?;
            leaders.inspect(|leaders| leaders.apply(&mut variant));
            let start =
                || common.as_ref().map_or_else(|| Simulation::new(&variant), |common| common.fork(variant.clone()));
            let run = Run::from(start, None);
            let result = run.result();
            let names = [policy.map(|policy| policy.name.as_str()), leaders.map(|one| one.name()), way.map(Way::name)];
            let sample = Sample::of(&run, &result, slot.as_ref().map_or(&[], policy::Slot::leaving));
            progress.run_ended();
            Ok(Contestant {
                policy: names.into_iter().flatten().collect::<Vec<_>>().join(", "),
                safety: result.safety,
                complete: sample.complete,
                eligible: false,
                best: Vec::new(),
                metrics: sample.metrics,
                seeds: vec![sample],
                findings: result.findings.clone(),
                result,
                series: cluster_series(&run),
            })
        };
        // All are collected first, so that the error told is the first in order and not in time.
        let runs: Vec<Result<Contestant, Problem>> = self.combinations()?.par_iter().map(contest).collect();
        let notes = slot.as_ref().map(|slot| slot.notes(scenario, &self.policies)).unwrap_or_default();
        Ok((runs.into_iter().collect::<Result<_, _>>()?, notes))
    }
}

impl Contestant {
    fn add_seed(&mut self, sample: Sample, findings: Vec<Finding>) {
        (self.safety, self.complete) = (self.safety.min(sample.safety), self.complete && sample.complete);
        for finding in findings {
            if !self.findings.iter().any(|known| (known.code, known.severity) == (finding.code, finding.severity)) {
                self.findings
                    .push(Finding { message: format!("With seed {}: {}", sample.seed, finding.message), ..finding });
            }
        }
        self.findings.sort_by_key(|finding| (finding.severity, finding.code));
        self.seeds.push(sample);
    }
}

impl Comparison {
    pub fn of(
        scenario: &Scenario,
        alternatives: &Alternatives,
        more: &MoreSeeds,
        progress: &dyn Progress,
    ) -> Result<Self, Problem> {
        let count = alternatives.combinations()?.len().saturating_mul(1 + more.seeds.len());
        check_size(count, "name fewer alternatives, or use fewer seeds")?;
        progress.expect(count);
        let (mut runs, notes) = alternatives.contest(scenario, progress)?;
        let of_seed = |&seed: &u64| {
            let in_brief = |mut run: Contestant| {
                run.findings.retain(|finding| finding.severity != Severity::Info);
                run.findings.dedup_by_key(|finding| (finding.code, finding.severity));
                (run.seeds.remove(0), run.findings)
            };
            Ok(Vec::from_iter(alternatives.contest(&(more.read)(seed)?, progress)?.0.into_iter().map(in_brief)))
        };
        for others in more.seeds.par_iter().map(of_seed).collect::<Vec<Result<_, Problem>>>() {
            runs.iter_mut().zip(others?).for_each(|(run, (sample, findings))| run.add_seed(sample, findings));
        }
        runs.iter_mut().for_each(|run| run.metrics = Metrics::from_fn(|metric| noise::mean_of(&run.seeds, metric)));
        mark_eligible(&mut runs);
        let groups = Vec::from_iter(runs.iter().map(|run| (run.policy.clone(), &run.seeds[..])));
        let spreads = noise::spreads(&metrics(&runs), &groups, &Vec::from_iter(runs.iter().map(|run| run.eligible)));
        Metric::ALL.into_iter().for_each(|metric| mark_best(&mut runs, metric, &spreads));
        let worst = runs.iter().filter(|run| run.eligible).min_by_key(|run| run.safety);
        let safety = worst.map_or_else(|| Safety::of(runs.iter().flat_map(|run| &run.findings)), |run| run.safety);
        Ok(Self {
            heading: Heading::new(&worst.unwrap_or(&runs[0]).result, safety, verdict::verdict(&runs, &spreads), notes),
            runs,
            spreads,
        })
    }

    pub fn seeds(&self) -> usize {
        self.runs[0].seeds.len()
    }

    pub fn has_balancer(&self) -> bool {
        has_balancer(&self.runs)
    }

    /// The figures worth a place in the table.
    pub fn metrics(&self) -> Vec<Metric> {
        metrics(&self.runs)
    }
}

fn has_balancer(runs: &[Contestant]) -> bool {
    runs.iter().any(|run| !run.result.balancers.is_empty())
}

/// Over a balancer's weeks, the end and the sums of steady traffic say little.
fn metrics(runs: &[Contestant]) -> Vec<Metric> {
    use Metric::*;
    let any_has = |metric: Metric| runs.iter().any(|run| run.metrics[metric] > 0.0);
    let matters = |&metric: &Metric| match metric {
        PeakDisk => !any_has(PeakDiskShare),
        _ => any_has(metric) || !(metric.is_harm() || metric == PeakDiskShare),
    };
    let over_time =
        leading_metrics(true).into_iter().chain([MovedAgain, MovedBack, LeaderSkewMean, PeakDisk, PeakDiskShare]);
    match has_balancer(runs) {
        true => over_time.chain(Metric::ALL.into_iter().filter(|metric| metric.is_harm())).filter(matters).collect(),
        false => Metric::ALL.into_iter().filter(|metric| !metric.is_of_balancers()).filter(matters).collect(),
    }
}

fn cluster_series(run: &Run) -> Series {
    let mut series = run.series();
    (series.brokers, series.flows) = (Vec::new(), Vec::new());
    series
}

fn mark_eligible(runs: &mut [Contestant]) {
    let harms = |run: &Contestant| {
        let harms = run.findings.iter().filter(|finding| finding.is_harm()).map(|finding| finding.code);
        (run.complete && run.safety != Safety::NotSafe).then(|| harms.collect::<BTreeSet<Code>>())
    };
    let all: Vec<Option<BTreeSet<Code>>> = runs.iter().map(harms).collect();
    for (run, own) in runs.iter_mut().zip(&all) {
        let is_beaten = |own: &BTreeSet<Code>| all.iter().flatten().any(|other| other.is_subset(own) && other != own);
        run.eligible = own.as_ref().is_some_and(|own| !is_beaten(own));
    }
}

/// Values that read the same are a tie. None is the best where all differ by no more than noise.
fn mark_best(runs: &mut [Contestant], metric: Metric, spreads: &[Spread]) {
    if !spreads.is_empty() && !spreads.iter().any(|spread| spread.metric == metric) {
        return;
    }
    let eligible = runs.iter().filter(|run| run.eligible).map(|run| run.metrics[metric]);
    let Some(least) = eligible.reduce(f64::min) else { return };
    let is_least = |run: &Contestant| metric.show(run.metrics[metric]) == metric.show(least);
    let is_worse = |run: &Contestant| run.metrics[metric] > least && !is_least(run) && !is_noise(run, metric, spreads);
    if runs.iter().any(|run| run.complete && is_worse(run)) {
        runs.iter_mut().filter(|run| run.eligible && is_least(run)).for_each(|run| run.best.push(metric));
    }
}

/// Whether a run differs from the best by no more than noise.
fn is_noise(run: &Contestant, metric: Metric, spreads: &[Spread]) -> bool {
    spreads.iter().any(|it| it.metric == metric && it.name == run.policy && !it.beyond_noise)
}
