//! Views of a comparison, a sweep, a throttle search and a risk search.

pub(crate) mod compare;
pub(crate) mod risk;
pub(crate) mod sweep;
pub(crate) mod throttle;

use super::page::{Cell, Csv, Field, Note, Origin, Page, Section, Table, Tone, Unit, Verdict};
use super::terminal::{section, table, wrap};
use crate::analysis::study::{Heading, Metric, Metrics};
use crate::units::grouped;

/// Longer tables show only this many rows in a terminal.
const MOST_ROWS: usize = 24;

/// The same on a page, whose CSV files have the rest.
const MOST_PAGE_ROWS: usize = 200;

/// A study's result, as each kind of reader takes it.
pub(crate) trait View: serde::Serialize {
    const CSV_NAMES: &[&str];

    fn terminal(&self) -> String;

    /// `command` is the command line that gives this page.
    fn page(&self, command: String) -> Page;

    /// In the order of [`View::CSV_NAMES`].
    fn csv_files(&self) -> Vec<Csv>;
}

/// A table that a terminal and a page both show.
struct Grid {
    /// A new line in a name is where a terminal breaks it.
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    /// The columns that hold words.
    left: Vec<usize>,
}

impl Grid {
    fn new<Name: Into<String>>(
        header: impl IntoIterator<Item = Name>,
        rows: impl IntoIterator<Item = Vec<String>>,
        left: impl IntoIterator<Item = usize>,
    ) -> Self {
        let header = header.into_iter().map(Into::into).collect();
        Self { header, rows: Vec::from_iter(rows), left: Vec::from_iter(left) }
    }

    fn text(self) -> String {
        table(&self.header.iter().map(String::as_str).collect::<Vec<_>>(), self.rows, &self.left)
    }

    /// Its first `most` rows for a page. `tone` is given each cell's row and column.
    fn table(self, most: usize, tone: impl Fn(usize, usize) -> Tone) -> Table {
        let cells = |(row, texts): (usize, Vec<String>)| {
            texts.into_iter().enumerate().map(|(column, text)| Cell::marked(text, tone(row, column))).collect()
        };
        let header = self.header.iter().map(|name| name.trim_start().replace("-\n", "-").replace('\n', " "));
        Table::new(header, self.rows.into_iter().take(most).enumerate().map(cells), &self.left)
    }

    /// The first rows, and a line that says where the rest are.
    fn first_rows(mut self, rest: &str) -> String {
        let more = self.rows.len().saturating_sub(MOST_ROWS);
        self.rows.truncate(MOST_ROWS);
        self.text() + &if more == 0 { String::new() } else { format!("  ... and {} {rest}\n", grouped(more)) }
    }
}

/// The answer, then `sections`, then what it all rests on.
fn framed(heading: &Heading, sections: impl IntoIterator<Item = String>, seeds: &str) -> String {
    let title = if heading.name.is_empty() { String::new() } else { wrap(&heading.name, "", "") };
    let foot = [
        section("Notes", paragraphs(&heading.notes)),
        section("Assumed", paragraphs(&heading.assumptions)),
        format!("{}, {seeds}.\n", heading.subject()),
    ];
    let all = [title + &wrap(&heading.verdict, "", "")].into_iter().chain(sections).chain(foot);
    all.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// A page with the answer at its top and the study's notes at its end. It has no figures yet.
fn page(
    heading: &Heading,
    (kind, question): (&'static str, &str),
    (tone, label): (Tone, &str),
    sections: impl IntoIterator<Item = Section>,
    command: String,
) -> Page {
    let notes = heading.notes.iter().map(|text| Note { tone: Tone::Neutral, label: "note".into(), text: text.clone() });
    Page {
        kind,
        title: if heading.name.trim().is_empty() { question.into() } else { heading.name.clone() },
        verdict: Verdict { tone, label: label.into(), text: heading.verdict.clone() },
        figures: Vec::new(),
        sections: sections.into_iter().chain([Section::new("Notes").in_summary().notes(notes)]).collect(),
        assumptions: heading.assumptions.clone(),
        origin: Origin { subject: heading.subject(), seed: heading.seed, command },
    }
}

fn unmarked(_row: usize, _column: usize) -> Tone {
    Tone::Neutral
}

/// A CSV file whose last columns are the metrics.
fn metrics_csv<'a>(first_columns: impl IntoIterator<Item = &'a str>) -> Csv {
    Csv::new(first_columns.into_iter().chain(Metric::ALL.iter().map(|metric| metric.key())))
}

fn metric_fields<'a>(metrics: &Metrics) -> [Field<'a>; Metric::ALL.len()] {
    Metric::ALL.map(|metric| Field::Number(metrics[metric]))
}

fn flag(holds: bool) -> Field<'static> {
    Field::Text(if holds { "true" } else { "false" })
}

fn unit(metric: Metric) -> Unit {
    match metric {
        Metric::Duration | Metric::UnderReplicated | Metric::UnderMinIsr | Metric::Offline => Unit::Seconds,
        Metric::Copied | Metric::Replication | Metric::CrossRack | Metric::Lost => Unit::Bytes,
        Metric::RackViolations | Metric::LeaderChanges => Unit::Count,
        _ => Unit::Skew,
    }
}

fn paragraphs(texts: &[String]) -> String {
    texts.iter().map(|text| wrap(text, "  ", "    ")).collect()
}

/// A metric's name over a narrow column.
fn column_name(metric: Metric) -> &'static str {
    match metric {
        Metric::Duration => "\nduration",
        Metric::Copied => "\ncopied",
        Metric::Replication => "all\nrepl.",
        Metric::CrossRack => "between\nracks",
        Metric::LeaderSkewPeak => "leaders\npeak",
        Metric::LeaderSkewMean => "leaders\nmean",
        Metric::LeaderSkewFinal => "leaders\nend",
        Metric::DiskSkew => "disk\nskew",
        Metric::ReplicaSkew => "replica\nskew",
        Metric::RackViolations => "rack\nviolations",
        Metric::LeaderChanges => "leader\nchanges",
        Metric::UnderReplicated => "under-\nrepl.",
        Metric::UnderMinIsr => "under\nmin ISR",
        Metric::Offline => "\noffline",
        Metric::Lost => "data\nlost",
    }
}

const LEGEND: &str = "The leaders columns and the skews are the busiest broker over the mean. Times under-replicated, under min ISR and offline are summed over partitions.";
