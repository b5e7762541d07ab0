//! The built-in policies that look at load.
//!
//! Hard constraints, for all of them:
//! - Only a running broker that stays receives a replica, and never in a failed or cordoned directory.
//! - No replica that is out of sync is made preferred leader, or is kept in place of one that is in sync.
//! - No move makes a partition's split over racks less even, unless no broker of a rack can hold it.
//! - No log directory that receives a replica ends above the ceiling, or fills on the way (`disks`).
//! - Topics out of scope do not change, and the plan stays within its budget.
//! - A partition that is moving, has no leader or keeps a stopped broker changes only if it must.
//!
//! They share one algorithm and differ in their goals. It makes the required changes, largest
//! partition first (`required`); mends racks, crowded topics and full directories (`repair`); lets
//! the most uneven broker trade replicas until all are even (`search`, `moves`); and then does the
//! same with preferred leaders (`handovers`, `chains`).

use super::layout::Layout;
use super::leadership::LeaderGoals;
use super::measure::{disk_weights, network_weights};
use super::meter::Goal::{self, Exact, Ignore, Near};
use super::moves::Movable;
use super::storage::{Price, ReplicaGoals};
use super::{Draft, Refusal, Request, obstacles, required, rounds, sequel};
use crate::cluster::Cluster;

/// Everything at once.
///
/// Goals, in order: rack spread; no topic crowded on a broker; even replica counts; even disks
/// and incoming traffic; few bytes copied; then leaders even by count, by bytes and in each topic.
/// Constraints and algorithm: the module's, with every stage.
pub(super) fn balanced(cluster: &Cluster, request: &Request) -> Result<Draft, Refusal> {
    let replicas = ReplicaGoals { spread_topics: true, ..by_disk(cluster, [Near; 3]) };
    let leaders = LeaderGoals { loads: [Near; 3], topic_slack: Some(1), only_changed: false };
    plan(Layout::new(cluster, request)?, &replicas, Movable::All, leaders)
}

/// Makes the changes that the request requires and replaces offline replicas, and does nothing else.
///
/// Goals, in order: no topic crowded on a receiver; receivers even in count; in bytes; preferred
/// leaders even in count. Constraints: the module's, and a replica that may stay does.
/// Algorithm: the required changes, then trades among the replicas just placed.
pub(super) fn drain(cluster: &Cluster, request: &Request) -> Result<Draft, Refusal> {
    let replicas = ReplicaGoals { spread_topics: true, ..by_disk(cluster, [Exact, Near, Ignore]) };
    plan(Layout::new(cluster, request)?, &replicas, Movable::Placed, LEADERS_OF_CHANGED)
}

/// Even replica counts.
///
/// Goals, in order: rack spread; each count at its share, rounded up or down; few moves; small
/// partitions moved before large ones. Constraints and algorithm: the module's.
pub(super) fn count(cluster: &Cluster, request: &Request) -> Result<Draft, Refusal> {
    let replicas = ReplicaGoals { price: Price::Replicas, ..by_disk(cluster, [Exact, Ignore, Ignore]) };
    plan(Layout::new(cluster, request)?, &replicas, Movable::All, LEADERS_OF_CHANGED)
}

/// Even disks.
///
/// Goals, in order: rack spread; disks equally full; few bytes copied. Constraints and algorithm:
/// the module's.
pub(super) fn size(cluster: &Cluster, request: &Request) -> Result<Draft, Refusal> {
    let replicas = by_disk(cluster, [Ignore, Near, Ignore]);
    // A new broker gets few and large replicas. To even the counts it would have to lead them all.
    let leaders = LeaderGoals { loads: [Ignore, Near, Ignore], ..LEADERS_OF_CHANGED };
    plan(Layout::new(cluster, request)?, &replicas, Movable::All, leaders)
}

/// Even networks.
///
/// Goals, in order: rack spread; even incoming traffic, which follows replicas; few bytes copied;
/// even outgoing traffic, which follows leaders. Constraints and algorithm: the module's.
pub(super) fn traffic(cluster: &Cluster, request: &Request) -> Result<Draft, Refusal> {
    let replicas = ReplicaGoals { weights: network_weights(cluster), ..by_disk(cluster, [Ignore, Ignore, Near]) };
    let leaders = LeaderGoals { loads: [Ignore, Near, Near], topic_slack: None, only_changed: false };
    plan(Layout::new(cluster, request)?, &replicas, Movable::All, leaders)
}

/// Even preferred leaders.
///
/// Goals, in order: each count at its share, rounded up or down; even bytes led and sent; each
/// topic's leaders spread. Constraints: the module's, and nothing is copied.
/// Algorithm: the module's last stage alone.
pub(super) fn leaders(cluster: &Cluster, request: &Request) -> Result<Draft, Refusal> {
    if !request.remove.is_empty() || request.replication_factor.is_some() {
        return Err(Refusal::new(
            "the policy leaders only reorders replicas, so it cannot remove brokers or change the replication factor",
            "use the policy drain or balanced",
        ));
    }
    let mut layout = Layout::new(cluster, request)?;
    rounds::even_leaders(
        &mut layout,
        LeaderGoals { loads: [Exact, Near, Near], topic_slack: Some(0), only_changed: false },
    );
    Ok(Draft { cautions: layout.lost_replicas(false), ..layout.plan().into() })
}

/// For a policy that is not about leaders: even their counts as far as that adds no entry to the plan.
const LEADERS_OF_CHANGED: LeaderGoals =
    LeaderGoals { loads: [Exact, Ignore, Ignore], topic_slack: Some(1), only_changed: true };

fn by_disk(cluster: &Cluster, loads: [Goal; 3]) -> ReplicaGoals {
    ReplicaGoals { loads, weights: disk_weights(cluster), spread_topics: false, price: Price::Bytes }
}

fn plan(mut layout: Layout, replicas: &ReplicaGoals, movable: Movable, leaders: LeaderGoals) -> Result<Draft, Refusal> {
    let stuck = required::place(&mut layout, replicas)?;
    let mut unmet = obstacles::unrepaired(&layout, &stuck);
    rounds::even_replicas(&mut layout, replicas, movable);
    let is_final = movable == Movable::Placed || sequel::forestall(&mut layout, replicas);
    rounds::even_leaders(&mut layout, leaders);
    unmet.extend(layout.lopsided(movable == Movable::All));
    if movable == Movable::All {
        unmet.extend(layout.held_under_ceiling(replicas));
    }
    let mut cautions = layout.lost_replicas(true);
    cautions.extend(layout.overloaded_racks(&replicas.weights));
    if !is_final {
        cautions.push(
            "a second plan will do more once this one has ended: a plan cannot use the space that it frees, or give \
             a broker a new replica in place of its own lagging or offline one"
                .into(),
        );
    }
    Ok(Draft { plan: layout.plan(), unmet, cautions })
}
