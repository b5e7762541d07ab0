//! A deterministic discrete-event simulator of an Apache Kafka cluster.
//!
//! It replays restarts, decommissions and throttled reassignments, and says how long they take,
//! what they do to leaders, the ISR and traffic, and why. The same input and seed always give the
//! same result.
//!
//! ```
//! use brokersim::{Outcome, Scenario};
//!
//! let scenario = Scenario::from_json(r#"{
//!     "cluster": {
//!         "brokers": {"count": 4},
//!         "topics": [{"name": "orders", "partition_count": 12, "replication_factor": 3,
//!                     "size": "120 GB", "write_rate": "1 MB/s"}]
//!     },
//!     "steps": [{"decommission": {"brokers": [4], "throttle": "50 MB/s"}}]
//! }"#)?;
//!
//! let result = scenario.run();
//! assert_eq!(result.outcome, Outcome::Settled);
//! println!("done after {}", result.end);
//! for finding in &result.findings {
//!     println!("{}", finding.message);
//! }
//! # Ok::<(), brokersim::InputError>(())
//! ```
//!
//! A [`Simulation`] is a run that you drive and fork yourself. [`balance`] plans reassignments, and takes policies of your own.
//!
//! Without default features the library reads no file, starts no thread, and builds for
//! `wasm32-unknown-unknown`. The feature `fs` adds `Scenario::read`, `Cluster::read` and paths in
//! scenarios.

// The model's parts also serve the program. What nothing uses is found by the build that has it.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod admin;
mod analysis;
pub mod balance;
mod bandwidth;
#[cfg(feature = "cli")]
mod cli;
mod cluster;
mod cluster_file;
mod controller;
mod engine;
mod finding;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod input;
mod kafka_io;
mod operator;
mod random;
#[cfg(feature = "studio")]
mod report;
mod scenario;
#[cfg(feature = "serve")]
mod serve;
#[cfg(feature = "studio")]
mod shell;
mod simulation;
#[cfg(feature = "studio")]
#[doc(hidden)]
pub mod studio;
mod units;

pub use analysis::{
    BrokerResult, Check, Clients, ConsumerLag, EndRange, PartitionEvent, RunResult, Safety, Skew, StepResult, Totals,
};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as cli_main;
pub use cluster::plan::{Plan, Reassignment};
pub use cluster::{BrokerId, Cluster};
pub use finding::{Code, Finding, Severity};
pub use input::InputError;
pub use operator::BalancerResult;
pub use scenario::{Outcome, Scenario};
pub use simulation::{Simulation, Status};
pub use units::{Bytes, QuantityError, Rate, Time};
