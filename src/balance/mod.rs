//! Balancing policies: each reads a [`Cluster`] and returns a [`Plan`].

mod chains;
mod generate;
mod handovers;
mod layout;
mod leadership;
mod measure;
mod meter;
mod moves;
mod policies;
mod repair;
mod request;
mod required;
mod rounds;
mod search;
mod shares;
mod storage;
mod tally;
mod tools;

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
pub(crate) const NAMES: &[&str] = &["balanced", "drain", "count", "size", "traffic", "leaders", "kafka-generate"];

/// The built-in policy of this name.
pub fn policy(name: &str) -> Option<&'static (dyn Policy + Sync)> {
    Some(match name {
        "balanced" => &policies::Balanced,
        "drain" => &policies::Drain,
        "count" => &policies::Count,
        "size" => &policies::Size,
        "traffic" => &policies::Traffic,
        "leaders" => &policies::Leaders,
        "kafka-generate" => &generate::KafkaGenerate,
        _ => return None,
    })
}
