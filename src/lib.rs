//! A deterministic discrete-event simulator of an Apache Kafka cluster.

mod bandwidth;
pub mod balance;
mod cli;
mod cluster;
mod cluster_file;
mod controller;
mod input;
mod kafka_io;
mod random;
mod units;

#[doc(hidden)]
pub use cli::main as cli_main;
pub use cluster::plan::{Plan, Reassignment};
pub use cluster::{BrokerId, Cluster};
pub use input::InputError;
pub use units::{Bytes, QuantityError, Rate, Time};
