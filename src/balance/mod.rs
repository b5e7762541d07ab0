//! Balancing policies: each reads a [`Cluster`] and returns a [`Plan`].

mod chains;
mod layout;
mod leadership;
mod measure;
mod meter;
mod policies;
mod request;
mod required;
mod shares;
mod storage;
mod tally;

pub(crate) use measure::Balance;
pub use request::{Refusal, Request};

use crate::cluster::Cluster;
use crate::cluster::plan::Plan;

/// A way of deciding where replicas and preferred leaders should be.
pub trait Policy {
    /// The reassignment that this policy proposes. It lists only partitions that change.
    ///
    /// # Errors
    /// If the request cannot be met, or asks for something that this policy does not do.
    fn plan(&self, cluster: &Cluster, request: &Request) -> Result<Plan, Refusal>;
}

/// The names that [`policy`] knows.
pub(crate) const NAMES: &[&str] = &["drain"];

/// The built-in policy of this name.
pub fn policy(name: &str) -> Option<&'static (dyn Policy + Sync)> {
    Some(match name {
        "drain" => &policies::Drain,
        _ => return None,
    })
}
