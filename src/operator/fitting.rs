//! Holds a step's moves against the limits on the size of Kafka's requests.

use super::journal::{Note, Turn};
use super::throttles::in_progress;
use crate::admin::View;
use crate::balance::{Oversize, Shift, SizeLimit};
use crate::cluster::plan::Move;
use crate::input::Problem;
use crate::scenario::{Execution, Pace};
use crate::units::grouped;

/// The limits that one `--execute` of `moves` is over, the tightest first.
pub(super) fn oversizes(view: &dyn View, moves: &[Move], throttled: bool) -> Vec<Oversize> {
    let cluster = view.cluster();
    let shifts = |moves: &[Move]| -> Vec<Shift> { moves.iter().map(|one| cluster.shift(one)).collect() };
    let mut running = if throttled { in_progress(view) } else { Vec::new() };
    if !running.is_empty() {
        let replaced: std::collections::BTreeSet<_> = moves.iter().map(|one| one.partition).collect();
        running.retain(|one| !replaced.contains(&one.partition));
    }
    cluster.oversizes(&shifts(moves), throttled, &shifts(&running))
}

/// Refuses moves that are submitted as they are written, if Kafka would not take one of their batches.
pub(super) fn check(view: &dyn View, moves: &[Move], execution: &Execution) -> Result<(), Problem> {
    let mut batches = moves.chunks(execution.pace.batch.map_or(usize::MAX, usize::from));
    let binds = |oversize: &Oversize| !(execution.is_direct && oversize.limit == SizeLimit::Znode);
    let Some(Oversize { limit, fits, mut cause }) =
        batches.find_map(|batch| oversizes(view, batch, execution.throttle.is_some()).into_iter().find(binds))
    else {
        return Ok(());
    };
    if limit == SizeLimit::Partitions && view.cluster().rules.bounds_requests {
        cause += ": it would start the first 10,000 moves and fail the rest, which is not simulated";
    }
    let remedy = format!(
        "give the step a `pace` with a `batch` of at most {}, or make the plan the `policy` of a `rebalance` step",
        grouped(fits.get())
    );
    Err(Problem::new(cause, remedy))
}

/// The pace of a tool that keeps under the limits itself. What has too many records for one request
/// goes in several at the same moment, which changes no pace.
pub(super) fn fit(turn: &mut Turn, moves: &[Move], mut pace: Pace, throttled: bool) -> Pace {
    let by_znode = !turn.admin.cluster().release.tools().reassigns_through_broker;
    let binds = |oversize: &Oversize| matches!(oversize.limit, SizeLimit::Znode | SizeLimit::ThrottleList);
    let Some(Oversize { fits, cause, .. }) = oversizes(turn.admin, moves, throttled).into_iter().find(binds) else {
        return pace;
    };
    let most = match pace.batch.is_some() || by_znode && !pace.has_window() {
        true => &mut pace.batch,
        false => &mut pace.in_cluster,
    };
    if most.is_none_or(|most| most > fits) {
        *most = Some(fits);
        turn.note(Note::KeptUnder { step: turn.step, most: fits.get(), cause });
    }
    pace
}
