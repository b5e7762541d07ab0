//! A comparison: one row for each run, with the best of each column marked.

use super::{Grid, LEGEND, column_name, framed, paragraphs};
use crate::analysis::study::compare::{Comparison, Contestant};
use crate::analysis::study::{Heading, Metric};
use crate::finding::Severity;
use crate::report::terminal::{section, wrap};

pub(crate) fn terminal(comparison: &Comparison) -> String {
    let Heading { seed, .. } = comparison.heading;
    let metrics = comparison.metrics();
    let row = |run: &Contestant| {
        let cell = |&metric: &Metric| {
            format!("{}{}", if run.best.contains(&metric) { "*" } else { "" }, metric.show(run.metrics[metric]))
        };
        [run.policy.clone()].into_iter().chain(metrics.iter().map(cell)).collect()
    };
    let header = [""].into_iter().chain(metrics.iter().copied().map(column_name));
    let table = Grid::new(header, comparison.runs.iter().map(row), [0]).text();
    let legend = wrap(&format!("* is the best of its column, among the runs that finish. {LEGEND}"), "  ", "  ");
    let troubles: Vec<String> =
        comparison.runs.iter().flat_map(|run| troubles(run).map(|text| format!("{}: {text}", run.policy))).collect();
    framed(
        &comparison.heading,
        [table, legend, section("What went wrong", paragraphs(&troubles))],
        &format!("seed {seed}"),
    )
}

/// The first error of each kind, and each check that fails.
fn troubles(run: &Contestant) -> impl Iterator<Item = String> {
    let kinds = run.result.findings.chunk_by(|a, b| a.code == b.code).map(|alike| &alike[0]);
    let errors = kinds.filter(|finding| finding.severity == Severity::Error || finding.code == crate::Code::TimeLimit);
    let failed = run.result.checks.iter().filter(|check| !check.passed);
    (errors.map(|finding| finding.message.clone()))
        .chain(failed.map(|check| format!("The check `{}` fails: {}.", check.name, check.message)))
}
