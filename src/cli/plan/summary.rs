//! What `plan` tells the operator on standard error: the cost, and the balance before and after.

use crate::analysis::Safety;
use crate::analysis::judge::{self, PlanJudgement};
use crate::balance::{Balance, Proposal, Review};
use crate::finding::Finding;
use crate::report::terminal::{self, wrap};
use crate::units::{counted, grouped};

pub(super) fn text(
    policy: &str,
    proposal: &Proposal,
    review: &Review,
    judged: &PlanJudgement,
    elections: usize,
) -> String {
    let mut lines = vec![headline(policy, proposal)];
    let (bytes, bound) = (proposal.bytes(), review.lower_bound);
    let ratio = match bound.0 {
        0 => String::new(),
        _ => format!(" ({:.2} times)", bytes.as_f64() / bound.as_f64()),
    };
    lines.push(format!(
        "It copies {bytes}; the lower bound for exactly even disks and no rack violation is {bound}{ratio}."
    ));
    if let (replicas @ 1.., bytes) = judged.between_dirs {
        let between = format!("It copies {bytes} between log directories, for {}.", counted(replicas, "replica"));
        lines.truncate(if proposal.moves() == 0 { 1 } else { 2 });
        lines.push(between);
    }
    if elections > 0 {
        lines.push(format!("Finish with a preferred election, for {}.", counted(elections, "partition")));
    }
    lines.push(format!("\n{:<24}{:>8}{:>8}", "Skew (max/mean)", "before", "after"));
    let led = if review.has_write_rates { "leader bytes" } else { "leader bytes (by size)" };
    let labels = ["replicas", "preferred leaders", "disk", led, "rack violations"];
    for ((label, before), after) in labels.iter().zip(column(&review.before)).zip(column(&review.after)) {
        lines.push(format!("  {label:<22}{before:>8}{after:>8}"));
    }
    lines.join("\n")
}

/// The verdict on a plan that is not simulated, and its findings. With none, only a run can say that it is safe.
pub(super) fn verdict(findings: &[Finding]) -> String {
    let verdict = match Safety::of(findings) {
        Safety::Safe => {
            "The plan leaves no harm behind. The way there depends on the throttle: --runbook simulates it.".into()
        }
        _ => judge::verdict(findings),
    };
    wrap(&verdict, "", "") + &terminal::findings(findings)
}

fn headline(policy: &str, proposal: &Proposal) -> String {
    if proposal.is_empty() {
        return format!("{policy}: the plan is empty, so there is nothing for kafka-reassign-partitions to do.");
    }
    let changed = counted(proposal.len(), "partition");
    format!("{policy}: the plan changes {changed}, with {}.", counted(proposal.moves(), "replica move"))
}

fn column(balance: &Balance) -> impl Iterator<Item = String> {
    let skews = [balance.replica_skew, balance.preferred_leader_skew, balance.disk_skew, balance.leader_bytes_skew];
    skews.into_iter().map(|skew| format!("{skew:.3}")).chain([grouped(balance.rack_violations)])
}
