//! The model against recordings of real brokers, hand-derived answers and a naive model.

mod recordings;
mod support;
