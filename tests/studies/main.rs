//! `compare`, `sweep`, `throttle` and `risk`, on clusters small enough to work the answers out by hand.

mod compare;
mod reports;
mod risk;
mod support;
mod sweep;
mod threads;
mod throttle;
