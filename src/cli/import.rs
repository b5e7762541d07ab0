//! `brokersim import`: turns what Kafka's tools print into a cluster file.

use std::path::PathBuf;

use super::output::Failure;
use crate::input::InputError;

/// Turn the saved output of Kafka's tools into a cluster file
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The saved output
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let cause = format!("this build has no reader for {}", self.files[0].display());
        Err(InputError::new(cause, "write the cluster file by hand").into())
    }
}
