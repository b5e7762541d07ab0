//! The balancing policies and the `plan` command, judged from outside the crate.

mod cases;
mod command;
mod model;
mod properties;
mod quality;
mod simulated;
