//! A scenario: a cluster, the steps to take on it, and what is expected of the result.
//!
//! Whatever can be known to be wrong without simulating is refused here, with its place in the
//! file. What Kafka would refuse only at some moment is left for the run to find.

mod action;
mod check;
pub(crate) mod examples;
mod expect;
mod file;
mod moves;
pub(crate) mod schema;
mod service;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use action::{
    Action, Configure, Elect, ElectionKind, ElectionPace, Failures, Gate, Rebalance, RollingRestart, Slow,
};
pub(crate) use check::find_given;
pub(crate) use expect::Expect;
pub use expect::Outcome;
pub(crate) use moves::{Execution, Order, Pace, Throttle};
pub(crate) use service::Service;

pub(crate) use crate::balance::Planner;
use crate::balance::Policies;
use crate::cluster::Cluster;
use crate::input::{InputError, Source};
use crate::units::{Time, TimeOfDay};

/// How often the load curve and a varying throttle may change in one run, together.
pub(crate) const MAX_TICKS: u64 = 2_000_000;

/// A cluster and the steps to take on it, checked and ready to run.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub(crate) name: String,
    pub(crate) seed: u64,
    pub(crate) cluster: Arc<Cluster>,
    /// The time of day at time 0.
    pub(crate) start_time: TimeOfDay,
    pub(crate) steps: Vec<Step>,
    pub(crate) until: Option<Time>,
    pub(crate) expect: Option<Expect>,
    /// Solve for bandwidth at every change, however large the problem.
    pub(crate) exact: bool,
    /// The other files that the scenario names.
    pub(crate) inputs: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub start: Start,
    pub note: Option<String>,
    pub action: Action,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Start {
    At(Time),
    /// This long after the step before has ended.
    After(Time),
}

impl Scenario {
    /// Reads a scenario file and the files that it names.
    ///
    /// # Errors
    /// If a file cannot be read, or does not describe something that can be simulated.
    #[cfg(feature = "fs")]
    pub fn read(path: impl AsRef<Path>) -> Result<Self, InputError> {
        let path = path.as_ref();
        Self::from_source(&Source::read(path)?, folder_of(path), None)
    }

    /// Parses the text of a scenario file. Paths in it are relative to the working directory.
    ///
    /// # Errors
    /// If the text does not describe something that can be simulated, or names a file that cannot be
    /// read. Without the feature `fs`, none can.
    pub fn from_json(text: &str) -> Result<Self, InputError> {
        Self::from_source(&Source::new("scenario", text), Path::new(""), None)
    }

    /// As [`Scenario::from_json`], where steps may also name these `policies`.
    ///
    /// # Errors
    /// As [`Scenario::from_json`].
    pub fn with_policies(text: &str, policies: &Policies) -> Result<Self, InputError> {
        Self::from_source_with(&Source::new("scenario", text), Path::new(""), None, policies)
    }

    /// The cluster at time 0.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// For a study that rewrites steps: a command line that reassigns or elects becomes the
    /// ordinary step that it stands for.
    pub(crate) fn use_plain_steps(&mut self) {
        for step in &mut self.steps {
            if let Action::Command(command) = &step.action
                && let Some(plain) = command.plain_action()
            {
                step.action = plain;
            }
        }
    }

    /// A scenario with no steps yet.
    pub(crate) fn of(cluster: Cluster) -> Self {
        Self {
            name: String::new(),
            seed: crate::random::DEFAULT_SEED,
            cluster: Arc::new(cluster),
            start_time: TimeOfDay::default(),
            steps: Vec::new(),
            until: None,
            expect: None,
            exact: false,
            inputs: Vec::new(),
        }
    }
}

/// The folder that the paths in the scenario file `path` are relative to.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}
