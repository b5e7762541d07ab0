//! The flags of `plan --runbook`, and the writing of its folder.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use crate::balance::{BatchLimits, Proposal, Runbook, SCRIPT_NAME};
use crate::cli::output::{Failure, Output, warn};
use crate::cluster::plan::TopicPartition;
use crate::input::InputError;
use crate::units::{Bytes, Rate};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Runbook")]
pub(super) struct Arguments {
    /// Also write a folder with the batches, their rollbacks and runbook.sh, the Kafka commands that apply them
    #[arg(long, value_name = "DIR")]
    runbook: Option<PathBuf>,
    /// The replication throttle for each broker, such as 50MB/s
    #[arg(long, value_name = "RATE", requires = "runbook")]
    throttle: Option<Rate>,
    /// Copy at most this many replicas in one batch
    #[arg(long, value_name = "N", requires = "runbook")]
    batch_moves: Option<NonZeroUsize>,
    /// Copy at most this much in one batch
    #[arg(long, value_name = "SIZE", requires = "runbook")]
    batch_bytes: Option<Bytes>,
    /// The address for the commands; brokersim does not connect to it. Without it the script reads $BOOTSTRAP_SERVER
    #[arg(long, value_name = "HOST:PORT", requires = "runbook")]
    bootstrap_server: Option<String>,
    /// The same for the tools before Kafka 2.6. Without it the script reads $ZOOKEEPER
    #[arg(long, value_name = "HOST:PORT", requires = "runbook")]
    zookeeper: Option<String>,
    /// Client properties for the commands: an absolute path, or one from the runbook's folder
    #[arg(long, value_name = "FILE", requires = "runbook")]
    command_config: Option<String>,
}

/// A runbook, and where it goes.
pub(super) struct Folder<'a> {
    path: &'a Path,
    runbook: Runbook,
}

impl Arguments {
    pub fn check(&self) -> Result<Option<Folder<'_>>, InputError> {
        let Some(path) = &self.runbook else {
            return Ok(None);
        };
        if path.join(SCRIPT_NAME).exists() {
            let cause = format!("{} holds a runbook already, whose rollback files may still be needed", path.display());
            return Err(InputError::new(cause, "choose another folder, or delete that one"));
        }
        if self.throttle.is_some_and(|rate| rate < Rate(1.0)) {
            return Err(InputError::new("a throttle of zero would copy nothing", "give a rate such as 50MB/s"));
        }
        if self.batch_bytes == Some(Bytes(0)) {
            return Err(InputError::new("a batch of zero bytes would copy nothing", "give a size such as 500GB"));
        }
        let runbook = Runbook {
            bootstrap_server: self.bootstrap_server.clone(),
            zookeeper: self.zookeeper.clone(),
            command_config: self.command_config.clone(),
            throttle: self.throttle,
            batches: BatchLimits { moves: self.batch_moves.map(NonZeroUsize::get), bytes: self.batch_bytes },
        };
        Ok(Some(Folder { path, runbook }))
    }
}

impl Folder<'_> {
    /// The script comes last, so a folder that has it has every file that it names.
    pub fn write(&self, proposal: &Proposal, election: &[TopicPartition], inputs: &[PathBuf]) -> Result<(), Failure> {
        let files = self.runbook.files(proposal, election)?;
        std::fs::create_dir_all(self.path)
            .map_err(|error| Failure::Output { target: self.path.display().to_string(), error })?;
        for (name, text) in files {
            Output::open(Some(&self.path.join(name)), inputs)?.save(&text)?;
        }
        self.runbook.warning(proposal).inspect(|warning| warn(warning));
        Ok(())
    }
}
