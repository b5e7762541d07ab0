//! Holds a result against the scenario's `expect`.

use serde::Serialize;

use super::RunResult;
use crate::scenario::Expect;
use crate::units::{Bytes, Time};

/// One `expect` check and its result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// Its key under `expect`.
    pub name: &'static str,
    /// Whether it holds.
    pub passed: bool,
    /// What was expected, and what was found.
    pub message: String,
}

impl RunResult {
    pub(super) fn check(&self, expect: &Expect) -> Vec<Check> {
        let totals = &self.totals;
        let (time, bytes) =
            (|bound: Option<Time>| bound.map(Time::seconds), |bound: Option<Bytes>| bound.map(Bytes::as_f64));
        let bounds = [
            ("min_end_s", time(expect.min_end_s), self.end.seconds()),
            ("max_end_s", time(expect.max_end_s), self.end.seconds()),
            ("max_offline_partition_s", time(expect.max_offline_partition_s), totals.offline_partition_s),
            (
                "max_under_min_isr_partition_s",
                time(expect.max_under_min_isr_partition_s),
                totals.under_min_isr_partition_s,
            ),
            (
                "max_under_replicated_partition_s",
                time(expect.max_under_replicated_partition_s),
                totals.under_replicated_partition_s,
            ),
            ("max_leader_skew", expect.max_leader_skew, self.leader_skew.peak),
            ("min_final_leader_skew", expect.min_final_leader_skew, self.leader_skew.last),
            ("max_final_leader_skew", expect.max_final_leader_skew, self.leader_skew.last),
            ("max_leader_changes", expect.max_leader_changes.map(|count| count as f64), totals.leader_changes as f64),
            ("max_lost_bytes", bytes(expect.max_lost_bytes), totals.lost_bytes.as_f64()),
            ("max_refused_bytes", bytes(expect.max_refused_bytes), totals.refused_bytes.as_f64()),
            ("max_held_back_bytes", bytes(expect.max_held_back_bytes), totals.held_back_bytes.as_f64()),
            ("max_reassignment_bytes", bytes(expect.max_reassignment_bytes), totals.reassignment_bytes.as_f64()),
        ];
        let message = format!("expected {}, found {}", expect.outcome, self.outcome);
        let mut checks = vec![Check { name: "outcome", passed: self.outcome == expect.outcome, message }];
        for (name, bound, found) in bounds {
            let Some(bound) = bound else { continue };
            let (passed, side) =
                if name.starts_with("min") { (found >= bound, "least") } else { (found <= bound, "most") };
            // A failure must not be rounded until it looks like a pass.
            let rounded = (found * 1000.0).round() / 1000.0;
            let shown = if rounded == bound { found } else { rounded };
            checks.push(Check { name, passed, message: format!("expected at {side} {bound}, found {shown}") });
        }
        for (name, codes, wanted) in [("findings", &expect.findings, true), ("no_findings", &expect.no_findings, false)]
        {
            for code in codes {
                let found = self.findings.iter().any(|finding| finding.code == *code);
                let message = format!(
                    "expected {}{code}, found {}",
                    if wanted { "" } else { "no " },
                    if found { "it" } else { "none" }
                );
                checks.push(Check { name, passed: found == wanted, message });
            }
        }
        checks
    }
}
