//! What `--out` writes, and the example reports.

mod examples;
mod folder;
mod run;
mod scratch;
