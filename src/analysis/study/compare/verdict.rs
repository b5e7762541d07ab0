//! A comparison in words: how safe each run is, and which is best at what.

use super::{Contestant, has_balancer, is_noise};
use crate::analysis::study::{Spread, leading_metrics};
use crate::analysis::{Safety, judge};
use crate::finding::Finding;
use crate::units::{counted, listed};

fn names(runs: &[&Contestant]) -> String {
    listed(runs.iter().map(|run| format!("`{}`", run.policy)))
}

/// The judge's word on each group of runs that fare alike. If all are as risky, or as unsafe, what they share is said once.
fn judgements(runs: &[Contestant]) -> Vec<String> {
    let safety = Safety::of(&runs[0].findings);
    let is_level =
        matches!(safety, Safety::Risky | Safety::NotSafe) && runs.iter().all(|run| Safety::of(&run.findings) == safety);
    let is_reason = |finding: &Finding| Safety::of([finding]) == safety && finding.gist().is_some();
    let is_shared = |finding: &Finding| {
        let has_it = |run: &Contestant| run.findings.iter().any(|its| its.gist() == finding.gist());
        is_level && is_reason(finding) && runs.iter().all(has_it)
    };
    let shared = Vec::from_iter(runs[0].findings.iter().filter(|finding| is_shared(finding)).cloned());
    let mut groups: Vec<(Option<String>, Vec<&Contestant>)> = Vec::new();
    for run in runs.iter().filter(|run| run.eligible).chain(runs.iter().filter(|run| !run.eligible)) {
        let own = Vec::from_iter(run.findings.iter().filter(|finding| !is_shared(finding)).cloned());
        let verdict = (shared.is_empty() || own.iter().any(is_reason)).then(|| judge::verdict(&own));
        match groups.iter_mut().find(|(same, _)| *same == verdict) {
            Some((_, alike)) => alike.push(run),
            None => groups.push((verdict, vec![run])),
        }
    }
    if groups.len() == 1 {
        return vec![judge::verdict(&groups[0].1[0].findings)];
    }
    let of_group = |(verdict, alike): (Option<String>, Vec<&Contestant>)| {
        let (word, reasons) = verdict.as_deref()?.split_once(": ")?;
        let lead = if shared.is_empty() { word } else { "Besides," };
        Some(format!("{lead} with {}: {reasons}", names(&alike)))
    };
    let of_all = (!shared.is_empty()).then(|| judge::verdict(&shared).replacen(": ", " with each of them: ", 1));
    of_all.into_iter().chain(groups.into_iter().filter_map(of_group)).collect()
}

pub(super) fn verdict(runs: &[Contestant], spreads: &[Spread]) -> String {
    let (complete, failed): (Vec<&Contestant>, Vec<&Contestant>) = runs.iter().partition(|run| run.complete);
    let mut sentences = Vec::new();
    let praises = match has_balancer(runs) {
        true => ["Most even over time", "Least time out of balance", "Least moved", "Fewest leader changes"],
        false => ["Soonest done", "Least copied", "Most even disks", "Most even leaders over the run"],
    };
    for (metric, praise) in leading_metrics(has_balancer(runs)).into_iter().zip(praises) {
        let best: Vec<&Contestant> = runs.iter().filter(|run| run.best.contains(&metric)).collect();
        let worst = complete.iter().map(|run| run.metrics[metric]).fold(0.0, f64::max);
        if let Some(least) = best.iter().map(|run| run.metrics[metric]).reduce(f64::min) {
            let (least, worst) = (metric.show(least), metric.show(worst));
            let is_near =
                |run: &&Contestant| run.eligible && !run.best.contains(&metric) && is_noise(run, metric, spreads);
            let near = names(&Vec::from_iter(runs.iter().filter(is_near)));
            let near = if near.is_empty() { near } else { format!("; these seeds do not tell that from {near}") };
            sentences.push(format!("{praise}: {} ({least}; the worst is {worst}{near}).", names(&best)));
        }
    }
    let eligible: Vec<&Contestant> = runs.iter().filter(|run| run.eligible).collect();
    if let Some(first) = eligible.first().filter(|_| sentences.is_empty()) {
        let end = first.result.end;
        sentences.push(match eligible.len() {
            2.. if first.seeds.len() > 1 => format!("{} differ by no more than noise.", names(&eligible)),
            1 => format!("{} finishes after {end}.", names(&eligible)),
            count => format!("{} finish after {end}, and leave the cluster as even.", counted(count, "run")),
        });
    }
    sentences.splice(..0, judgements(runs));
    if !failed.is_empty() {
        sentences.push(format!("Unfinished: {}.", names(&failed)));
    }
    sentences.join(" ")
}
