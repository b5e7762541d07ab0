//! Views of a result. They lay it out, and compute nothing about Kafka.

pub(crate) mod study;
pub(crate) mod terminal;
