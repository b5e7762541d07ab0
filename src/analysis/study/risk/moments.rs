//! The moments at which a loss is tried.

use std::collections::BTreeSet;

use crate::analysis::Run;
use crate::simulation::record::Gauge;
use crate::units::Time;

/// At most `count` moments, in order: the start; a third where most replicas are out of sync; a
/// third where steps begin; the end; and the rest in the middle of the longest gaps.
pub(super) fn choose(run: &Run, count: usize) -> Vec<Time> {
    let third = count.div_ceil(3);
    let starts: BTreeSet<Time> = run.simulation.step_times().filter_map(|(start, _)| start).collect();
    let starts = starts.iter().copied().step_by(starts.len().div_ceil(third).max(1));
    let wanted =
        [Time::ZERO].into_iter().chain(weak_spots(run).into_iter().take(third)).chain(starts).chain([run.end()]);
    let mut moments = BTreeSet::new();
    for moment in wanted {
        if moments.len() < count {
            moments.insert(moment);
        }
    }
    let gap = |from: Time, to: Time| (to - from, std::cmp::Reverse(from));
    let mut gaps: BTreeSet<_> = moments.iter().zip(moments.iter().skip(1)).map(|(&from, &to)| gap(from, to)).collect();
    while moments.len() < count
        && let Some((length, std::cmp::Reverse(from))) = gaps.pop_last()
    {
        if let Some(middle) = between(from, from + length) {
            moments.insert(middle);
            gaps.extend([gap(from, middle), gap(middle, from + length)]);
        }
    }
    moments.into_iter().collect()
}

/// A moment in each stretch during which more partitions are under-replicated than before and
/// after, the highest first.
fn weak_spots(run: &Run) -> Vec<Time> {
    let mut series = run.simulation.record().timeline.series(Gauge::UnderReplicated);
    series.insert(0, (Time::ZERO, 0.0));
    series.push((run.end(), 0.0));
    let mut peaks: Vec<(Time, f64)> = (series.windows(3))
        .filter(|three| three[1].1 > three[0].1.max(three[2].1))
        .map(|three| (between(three[1].0, three[2].0).unwrap_or(three[1].0), three[1].1))
        .collect();
    peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
    peaks.into_iter().map(|(time, _)| time).collect()
}

/// The whole second nearest the middle, if it lies strictly between the two.
fn between(from: Time, to: Time) -> Option<Time> {
    let middle = Time::from_seconds(((from.seconds() + to.seconds()) / 2.0).round());
    (from < middle && middle < to).then_some(middle)
}
