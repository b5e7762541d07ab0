//! One scenario and seed under several policies, leader policies and ways of executing.

mod execution;
mod leaders;
mod policy;

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;

pub(crate) use execution::Way;
pub(crate) use leaders::LeaderPolicy;
pub(crate) use policy::NamedPolicy;

use super::{Heading, Metric, Metrics, Progress};
use crate::analysis::series::Series;
use crate::analysis::{Run, RunResult, Safety, judge};
use crate::finding::Code;
use crate::input::Problem;
use crate::scenario::{Action, Scenario};
use crate::simulation::Simulation;
use crate::units::{counted, listed};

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
}

#[derive(Serialize)]
pub(crate) struct Contestant {
    /// The names of its alternatives, joined by commas.
    pub policy: String,
    /// Whether it settled with no step refused.
    pub complete: bool,
    /// Whether it can be the best at anything: it is complete, has no error, and does no harm that another avoids.
    pub eligible: bool,
    /// The figures in which no eligible run does better, and some complete one does worse.
    pub best: Vec<Metric>,
    pub metrics: Metrics,
    pub result: RunResult,
    /// Only those of the whole cluster.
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

impl Comparison {
    pub fn of(scenario: &Scenario, alternatives: &Alternatives, progress: &dyn Progress) -> Result<Self, Problem> {
        let combinations = alternatives.combinations()?;
        let slot = (!alternatives.policies.is_empty()).then(|| policy::Slot::find(scenario)).transpose()?;
        progress.expect(combinations.len());
        // Leader policies part at time 0, and the others at the first step that they change.
        let common = alternatives.leaders.is_empty().then(|| {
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
            progress.run_ended();
            Ok(Contestant {
                policy: names.into_iter().flatten().collect::<Vec<_>>().join(", "),
                complete: run.is_complete(),
                eligible: false,
                best: Vec::new(),
                metrics: Metrics::of(&run, &result, slot.as_ref().map_or(&[], policy::Slot::leaving)),
                result,
                series: cluster_series(&run),
            })
        };
        // All are collected first, so that the error told is the first in order and not in time.
        let runs: Vec<Result<Contestant, Problem>> = combinations.par_iter().map(contest).collect();
        let mut runs = runs.into_iter().collect::<Result<Vec<_>, _>>()?;
        mark_eligible(&mut runs);
        Metric::ALL.into_iter().for_each(|metric| mark_best(&mut runs, metric));
        let notes = slot.map(|slot| slot.notes(scenario, &alternatives.policies)).unwrap_or_default();
        let eligible = runs.iter().filter(|run| run.eligible).map(|run| &run.result);
        let worst = eligible.min_by_key(|result| result.safety).unwrap_or(&runs[0].result);
        let safety = if runs.iter().any(|run| run.eligible) {
            worst.safety
        } else {
            Safety::of(runs.iter().flat_map(|run| &run.result.findings))
        };
        Ok(Self { heading: Heading::new(worst, safety, verdict(&runs), notes), runs })
    }

    /// The figures worth a place in the table.
    pub fn metrics(&self) -> Vec<Metric> {
        let any_has = |metric: Metric| self.runs.iter().any(|run| run.metrics[metric] > 0.0);
        let matters = |&metric: &Metric| match metric {
            Metric::PeakDisk => !any_has(Metric::PeakDiskShare),
            _ => any_has(metric) || !(metric.is_harm() || metric == Metric::PeakDiskShare),
        };
        Metric::ALL.into_iter().filter(matters).collect()
    }
}

fn cluster_series(run: &Run) -> Series {
    let mut series = run.series();
    (series.brokers, series.flows) = (Vec::new(), Vec::new());
    series
}

fn mark_eligible(runs: &mut [Contestant]) {
    let harms = |run: &Contestant| {
        let harms = run.result.findings.iter().filter(|finding| finding.is_harm()).map(|finding| finding.code);
        (run.complete && run.result.safety != Safety::NotSafe).then(|| harms.collect::<BTreeSet<Code>>())
    };
    let all: Vec<Option<BTreeSet<Code>>> = runs.iter().map(harms).collect();
    for (run, own) in runs.iter_mut().zip(&all) {
        let is_beaten = |own: &BTreeSet<Code>| all.iter().flatten().any(|other| other.is_subset(own) && other != own);
        run.eligible = own.as_ref().is_some_and(|own| !is_beaten(own));
    }
}

/// Values that read the same are a tie.
fn mark_best(runs: &mut [Contestant], metric: Metric) {
    let eligible = runs.iter().filter(|run| run.eligible).map(|run| run.metrics[metric]);
    let Some(least) = eligible.reduce(f64::min) else { return };
    let is_least = |run: &Contestant| metric.show(run.metrics[metric]) == metric.show(least);
    if runs.iter().any(|run| run.complete && run.metrics[metric] > least && !is_least(run)) {
        runs.iter_mut().filter(|run| run.eligible && is_least(run)).for_each(|run| run.best.push(metric));
    }
}

fn verdict(runs: &[Contestant]) -> String {
    let names = |runs: &[&Contestant]| listed(runs.iter().map(|run| format!("`{}`", run.policy)));
    let (complete, failed): (Vec<&Contestant>, Vec<&Contestant>) = runs.iter().partition(|run| run.complete);
    let mut sentences = Vec::new();
    let mut judged: Vec<(String, Vec<&Contestant>)> = Vec::new();
    for run in runs.iter().filter(|run| run.eligible).chain(runs.iter().filter(|run| !run.eligible)) {
        let verdict = judge::verdict(&run.result.findings);
        match judged.iter_mut().find(|(same, _)| *same == verdict) {
            Some((_, alike)) => alike.push(run),
            None => judged.push((verdict, vec![run])),
        }
    }
    for (metric, praise) in [
        (Metric::Duration, "Soonest done"),
        (Metric::Copied, "Least copied"),
        (Metric::DiskSkew, "Most even disks"),
        (Metric::LeaderSkewMean, "Most even leaders over the run"),
    ] {
        let best: Vec<&Contestant> = runs.iter().filter(|run| run.best.contains(&metric)).collect();
        let worst = complete.iter().map(|run| run.metrics[metric]).fold(0.0, f64::max);
        if let Some(first) = best.first() {
            let (least, worst) = (metric.show(first.metrics[metric]), metric.show(worst));
            sentences.push(format!("{praise}: {} ({least}; the worst is {worst}).", names(&best)));
        }
    }
    let eligible: Vec<&Contestant> = runs.iter().filter(|run| run.eligible).collect();
    if let Some(first) = eligible.first().filter(|_| sentences.is_empty()) {
        let end = first.result.end;
        sentences.push(match eligible.len() {
            1 => format!("{} finishes after {end}.", names(&eligible)),
            count => format!("{} finish after {end}, and leave the cluster as even.", counted(count, "run")),
        });
    }
    let judged = judged.into_iter().map(|(verdict, alike)| match alike.len() == runs.len() {
        true => verdict,
        false => verdict.replacen(": ", &format!(" with {}: ", names(&alike)), 1),
    });
    sentences.splice(..0, judged);
    if !failed.is_empty() {
        sentences.push(format!("Unfinished: {}.", names(&failed)));
    }
    sentences.join(" ")
}
