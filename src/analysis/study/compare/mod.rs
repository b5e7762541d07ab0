//! One scenario and seed under several policies, leader policies and ways of executing.

mod execution;
mod leaders;
mod policy;

use rayon::prelude::*;
use serde::Serialize;

pub(crate) use execution::Way;
pub(crate) use leaders::LeaderPolicy;
pub(crate) use policy::NamedPolicy;

use super::{Heading, Metric, Metrics, Progress};
use crate::analysis::series::Series;
use crate::analysis::{Run, RunResult};
use crate::input::Problem;
use crate::scenario::Scenario;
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
    /// Whether it settled with no step refused. Only such a run can be the best at anything.
    pub complete: bool,
    /// The figures in which no complete run does better, and some does worse.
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
        let contest = |&(policy, leaders, way): &Combination| {
            let mut variant = scenario.clone();
            slot.as_ref().zip(policy).map_or(Ok(()), |(slot, policy)| slot.fill(&mut variant, policy))?;
            way.map_or(Ok(()), |way| way.apply(&mut variant))?;
            leaders.inspect(|leaders| leaders.apply(&mut variant));
            let run = Run::of(&variant, None);
            let result = run.result();
            let names = [policy.map(|policy| policy.name.as_str()), leaders.map(|one| one.name()), way.map(Way::name)];
            progress.run_ended();
            Ok(Contestant {
                policy: names.into_iter().flatten().collect::<Vec<_>>().join(", "),
                complete: run.is_complete(),
                best: Vec::new(),
                metrics: Metrics::of(&run, &result, slot.as_ref().map_or(&[], policy::Slot::leaving)),
                result,
                series: cluster_series(&run),
            })
        };
        // All are collected first, so that the error told is the first in order and not in time.
        let runs: Vec<Result<Contestant, Problem>> = combinations.par_iter().map(contest).collect();
        let mut runs = runs.into_iter().collect::<Result<Vec<_>, _>>()?;
        Metric::ALL.into_iter().for_each(|metric| mark_best(&mut runs, metric));
        let notes = slot.map(|slot| slot.notes(scenario, &alternatives.policies)).unwrap_or_default();
        Ok(Self { heading: Heading::new(&runs[0].result, verdict(&runs), notes), runs })
    }

    /// The figures worth a place in the table.
    pub fn metrics(&self) -> Vec<Metric> {
        let matters = |&metric: &Metric| !metric.is_harm() || self.runs.iter().any(|run| run.metrics[metric] > 0.0);
        Metric::ALL.into_iter().filter(matters).collect()
    }
}

fn cluster_series(run: &Run) -> Series {
    let mut series = run.series();
    (series.brokers, series.flows) = (Vec::new(), Vec::new());
    series
}

/// Values that read the same are a tie.
fn mark_best(runs: &mut [Contestant], metric: Metric) {
    let values = runs.iter().filter(|run| run.complete).map(|run| run.metrics[metric]);
    let Some(least) = values.clone().reduce(f64::min).map(|least| metric.show(least)) else { return };
    if values.into_iter().all(|value| metric.show(value) == least) {
        return;
    }
    for run in runs.iter_mut().filter(|run| run.complete && metric.show(run.metrics[metric]) == least) {
        run.best.push(metric);
    }
}

fn verdict(runs: &[Contestant]) -> String {
    let names = |runs: &[&Contestant]| listed(runs.iter().map(|run| format!("`{}`", run.policy)));
    let (complete, failed): (Vec<&Contestant>, Vec<&Contestant>) = runs.iter().partition(|run| run.complete);
    let mut sentences = Vec::new();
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
    if let Some(first) = complete.first().filter(|_| sentences.is_empty()) {
        let end = first.result.end;
        sentences.push(match complete.len() {
            1 => format!("{} finishes after {end}.", names(&complete)),
            count => format!("{} finish after {end}, and leave the cluster as even.", counted(count, "run")),
        });
    }
    if !failed.is_empty() {
        sentences.push(format!("Unfinished: {}.", names(&failed)));
    }
    sentences.join(" ")
}
