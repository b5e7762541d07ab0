//! The balancing policies and the `plan` command, judged from outside the crate.

mod cases;
mod command;
mod damaged;
mod model;
mod promises;
mod properties;
mod quality;
mod simulated;
