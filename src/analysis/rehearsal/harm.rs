//! Tells the harm that a runbook does from the damage that the cluster has anyway.

use std::fmt;

use crate::analysis::RunResult;
use crate::cluster::Cluster;
use crate::finding::{Code, Finding, Severity};
use crate::scenario::{Action, Scenario, Start, Step};

/// Two runs of one length differ by this much through rounding and the order of events.
const TOLERANCE: f64 = 1.01;

/// A step that never ends, or an error that the cluster did not have at the start.
pub(super) struct Harm {
    never_ends: bool,
    /// It also comes to a cluster that is left alone for as long, as a full disk may.
    pub comes_anyway: bool,
    /// The judge's words.
    reason: String,
}

impl Harm {
    /// `before` is the run of `cluster` with no step.
    pub fn of(result: &RunResult, cluster: &Cluster, before: &RunResult) -> Option<Self> {
        let never_ends = result.steps.iter().any(|step| step.end.is_none());
        if never_ends {
            let new = errors(result).find(|error| has_more(result, before, error.code));
            let reason = new.map_or(&result.verdict, |error| &error.message).clone();
            return Some(Self { never_ends, comes_anyway: false, reason });
        }
        errors(result).next()?;
        let wait = Step { start: Start::At(result.end), note: None, action: Action::NOTHING };
        let alone = Scenario { steps: vec![wait], ..Scenario::of(cluster.clone()) }.run();
        let is_new = |error: &&Finding| has_more(result, before, error.code);
        let is_caused = |error: &&Finding| {
            is_new(error) && has_more(result, &alone, error.code)
                || extent(result, error.code) > TOLERANCE * extent(&alone, error.code)
        };
        let caused = errors(result).find(is_caused);
        let reason = caused.or_else(|| errors(result).find(is_new))?.message.clone();
        Some(Self { never_ends, comes_anyway: caused.is_none(), reason })
    }
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = if self.never_ends { "would never end" } else { "is not safe" };
        write!(f, "it {what}. {}", self.reason.trim_end_matches('.'))
    }
}

fn errors(result: &RunResult) -> impl Iterator<Item = &Finding> {
    result.findings.iter().filter(|finding| finding.severity == Severity::Error)
}

fn has_more(result: &RunResult, other: &RunResult, code: Code) -> bool {
    let count = |run| errors(run).filter(|error| error.code == code).count();
    count(result) > count(other)
}

/// How much there is of the kinds of harm that one finding tells for all partitions.
fn extent(result: &RunResult, code: Code) -> f64 {
    match code {
        Code::PartitionsOffline => result.totals.offline_partition_s,
        Code::UnderMinIsr => result.totals.under_min_isr_partition_s,
        Code::DataLost => result.totals.lost_bytes.as_f64(),
        _ => 0.0,
    }
}
