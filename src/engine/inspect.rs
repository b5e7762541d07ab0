//! A read-only view of a simulation in mid-run.
