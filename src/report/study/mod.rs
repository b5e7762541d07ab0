//! Views of a comparison, a sweep, a throttle search and a risk search.

pub(crate) mod compare;
pub(crate) mod risk;
pub(crate) mod sweep;
pub(crate) mod throttle;

use super::terminal::{section, table, wrap};
use crate::analysis::study::{Heading, Metric};
use crate::units::grouped;

/// Longer tables show only this many rows in a terminal.
const MOST_ROWS: usize = 24;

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

fn paragraphs(texts: &[String]) -> String {
    texts.iter().map(|text| wrap(text, "  ", "    ")).collect()
}

/// A metric's name over a narrow column.
fn column_name(metric: Metric) -> &'static str {
    match metric {
        Metric::Duration => "\nduration",
        Metric::Copied => "\ncopied",
        Metric::Replication => "all\nreplic.",
        Metric::CrossRack => "between\nracks",
        Metric::LeaderSkewPeak => "leaders\npeak",
        Metric::LeaderSkewMean => "leaders\nmean",
        Metric::LeaderSkewFinal => "leaders\nend",
        Metric::DiskSkew => "disk\nskew",
        Metric::ReplicaSkew => "replica\nskew",
        Metric::RackViolations => "rack\nviolations",
        Metric::LeaderChanges => "leader\nchanges",
        Metric::UnderReplicated => "under-\nreplic.",
        Metric::UnderMinIsr => "under\nmin ISR",
        Metric::Offline => "\noffline",
        Metric::Lost => "data\nlost",
    }
}

const LEGEND: &str = "The leaders columns and the skews are the busiest broker over the mean. Times under-replicated, under min ISR and offline are summed over partitions.";
