//! `brokersim capacity`.

use super::output::Failure;
use crate::input::InputError;

/// Show how full a cluster is, and how many brokers it needs
#[derive(clap::Args)]
#[command(hide = true)]
pub(super) struct Arguments {}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        Err(InputError::new("`capacity` is not built yet", "use `run`").into())
    }
}
