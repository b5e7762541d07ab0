//! Kafka's own formats: what its tools print, the files that they take, and its protocol.

mod brokers;
pub(crate) mod capture;
pub(crate) mod command;
pub(crate) mod describe;
mod dialect;
#[cfg(any(feature = "serve", feature = "snapshot"))]
mod features;
#[cfg(feature = "studio")]
pub(crate) mod import;
#[cfg(feature = "snapshot")]
pub(crate) mod live;
pub(crate) mod plan;
mod proposal;
pub(crate) mod runbook;
mod tools;
#[cfg(feature = "serve")]
pub(crate) mod wire;
