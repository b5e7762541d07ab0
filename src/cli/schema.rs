//! `brokersim schema`.

use super::output::{Failure, print};
use crate::scenario::schema;

/// Print a JSON Schema, with which an editor checks and completes a file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim schema scenario > scenario.schema.json

Then start a scenario with: {\"$schema\": \"scenario.schema.json\", ...}")]
pub(super) struct Arguments {
    /// The kind of file
    #[arg(default_value = "scenario")]
    file: Kind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Scenario,
    Cluster,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        print(&match self.file {
            Kind::Scenario => schema::of_scenario(),
            Kind::Cluster => schema::of_cluster(),
        })
    }
}
