//! The built-in policies that look at load.

use super::layout::Layout;
use super::leadership::{LeaderGoals, Leadership};
use super::measure::disk_weights;
use super::meter::Goal::{Exact, Ignore, Near};
use super::storage::ReplicaGoals;
use super::{Policy, Refusal, Request, required};
use crate::cluster::Cluster;
use crate::cluster::plan::Plan;

/// Moves only what the request requires.
pub(super) struct Drain;

impl Policy for Drain {
    fn plan(&self, cluster: &Cluster, request: &Request) -> Result<Plan, Refusal> {
        let mut layout = Layout::new(cluster, request)?;
        let goals = ReplicaGoals { loads: [Exact, Near, Ignore], weights: disk_weights(cluster), spread_topics: true };
        required::place(&mut layout, &goals)?;
        layout.restore_order();
        let goals = LeaderGoals { loads: [Exact, Ignore, Ignore], topic_slack: 1, only_changed: true };
        let mut leadership = Leadership::new(&layout, goals);
        leadership.level_counts(&leadership.open.clone());
        let leaders = leadership.leaders;
        layout.prefer(&leaders);
        Ok(layout.into_plan())
    }
}
