//! A sweep: one row for each combination of values.

use super::{Grid, LEGEND, column_name, framed};
use crate::analysis::study::Metric;
use crate::analysis::study::sweep::{Case, Percentiles, Sweep};
use crate::report::terminal::{section, wrap};
use crate::units::counted;

pub(crate) fn terminal(sweep: &Sweep) -> String {
    const REST: &str = "more; --csv and --json have them all.";
    let sections = match (sweep.cases.as_slice(), sweep.seeds()) {
        ([only], 2..) => vec![section("Over the seeds", spread(sweep, only).text())],
        (_, 1) => vec![cases(sweep).first_rows(REST), wrap(LEGEND, "  ", "  ")],
        _ => vec![
            section("Median over the seeds", cases(sweep).first_rows(REST)),
            wrap(LEGEND, "  ", "  "),
            section("Duration over the seeds", durations(sweep).first_rows(REST)),
        ],
    };
    let seeds =
        if sweep.seeds() == 1 { format!("seed {}", sweep.heading.seed) } else { counted(sweep.seeds(), "seed") };
    framed(&sweep.heading, sections, &seeds)
}

/// The median of each figure that varies.
fn cases(sweep: &Sweep) -> Grid {
    let metrics = sweep.metrics();
    let any_errors = sweep.cases.iter().any(|case| !case.errors().is_empty());
    let row = |case: &Case| {
        let figures = metrics.iter().map(|&metric| metric.show(case.percentiles.median()[metric]));
        let errors = case.errors().iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        case.texts().into_iter().chain(figures).chain(any_errors.then_some(errors)).collect()
    };
    let names = metrics.iter().copied().map(column_name).chain(any_errors.then_some("\nerrors")).map(String::from);
    let header = variable_names(sweep).map(|name| format!("\n{name}")).chain(names);
    let words = (0..sweep.variables.len()).chain([sweep.variables.len() + metrics.len()]);
    Grid::new(header, sweep.cases.iter().map(row), words)
}

fn durations(sweep: &Sweep) -> Grid {
    let row = |case: &Case| {
        let finished = format!("{} of {}", case.complete, case.runs.len());
        case.texts().into_iter().chain([finished]).chain(percentiles(case, Metric::Duration)).collect()
    };
    let names = ["finished"].into_iter().chain(Percentiles::RANKS.map(|(name, _)| name)).map(String::from);
    Grid::new(variable_names(sweep).chain(names), sweep.cases.iter().map(row), 0..sweep.variables.len())
}

/// Every percentile of each figure that varies.
fn spread(sweep: &Sweep, case: &Case) -> Grid {
    let row = |metric: Metric| [metric.label().to_owned()].into_iter().chain(percentiles(case, metric)).collect();
    Grid::new(
        [""].into_iter().chain(Percentiles::RANKS.map(|(name, _)| name)),
        sweep.metrics().into_iter().map(row),
        [0],
    )
}

fn percentiles(case: &Case, metric: Metric) -> impl Iterator<Item = String> {
    case.percentiles.0.iter().map(move |metrics| metric.show(metrics[metric]))
}

/// The last part of each key, where that tells them apart.
fn variable_names(sweep: &Sweep) -> impl Iterator<Item = String> {
    let last = |key: &str| key.rsplit('/').next().unwrap_or_default().to_owned();
    sweep.variables.iter().map(move |key| {
        let alike = sweep.variables.iter().filter(|other| last(other) == last(key)).count();
        if alike == 1 { last(key) } else { key.clone() }.replace(char::is_control, " ")
    })
}
