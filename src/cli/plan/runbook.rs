//! The flags of `plan --runbook`, and the writing of its folder.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use crate::analysis::rehearsal::{Asked, Rehearsal};
use crate::balance::{BatchLimits, Proposal};
use crate::cli::output::{Failure, Output};
use crate::cluster::plan::TopicPartition;
use crate::finding::{Code, Finding, Severity};
use crate::input::InputError;
use crate::kafka_io::runbook::{Addresses, Runbook, SCENARIO_NAME, SCRIPT_NAME, UNDO_NAME};
use crate::report::terminal::{self, wrap};
use crate::units::{Bytes, Rate, grouped};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Runbook")]
pub(super) struct Arguments {
    /// Also simulate and write runbook.sh, the Kafka commands that apply the plan, with its batches and its undo
    #[arg(long, value_name = "DIR")]
    runbook: Option<PathBuf>,
    /// The replication throttle for each broker, such as 50MB/s [default: chosen by simulation]
    #[arg(long, value_name = "RATE", requires = "runbook")]
    throttle: Option<Rate>,
    /// Copy at full speed
    #[arg(long, requires = "runbook", conflicts_with = "throttle")]
    unthrottled: bool,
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
    addresses: Addresses,
    limits: BatchLimits,
    throttle: Asked,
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
        let addresses = Addresses {
            bootstrap_server: self.bootstrap_server.clone(),
            zookeeper: self.zookeeper.clone(),
            command_config: self.command_config.clone(),
        };
        let limits = BatchLimits { moves: self.batch_moves.map(NonZeroUsize::get), bytes: self.batch_bytes };
        let throttle =
            self.throttle.map_or(if self.unthrottled { Asked::Unthrottled } else { Asked::Choose }, Asked::Rate);
        Ok(Some(Folder { path, addresses, limits, throttle }))
    }
}

impl Folder<'_> {
    /// Simulates the runbook, writes it, and gives its verdict and findings. The script comes last,
    /// so a folder that has it has every file that it names.
    pub fn write(
        &self,
        proposal: &Proposal,
        election: &[TopicPartition],
        inputs: &[PathBuf],
    ) -> Result<(String, Vec<Finding>), Failure> {
        self.addresses.check(proposal.cluster().release)?;
        let rehearsal = Rehearsal::of(proposal, election, self.limits, self.throttle)?;
        let (runbook, after) = (&rehearsal.runbook, rehearsal.cluster_after());
        let (undo, warning) = rehearsal.undo(&after).map_err(|it| InputError::new(it.cause, it.remedy))?;
        let mut files = [runbook.files(), undo.files()].concat();
        files.extend([
            (SCENARIO_NAME.into(), runbook.scenario_json()),
            (UNDO_NAME.into(), undo.script(&self.addresses, None)),
            (SCRIPT_NAME.into(), runbook.script(&self.addresses, Some(&undo))),
        ]);
        for (name, _) in &files {
            Output::check_not_input(&self.path.join(name), inputs)?;
        }
        std::fs::create_dir_all(self.path)
            .map_err(|error| Failure::Output { target: self.path.display().to_string(), error })?;
        for (name, text) in files {
            Output::open(Some(&self.path.join(name)), inputs)?.save(&text)?;
        }
        Ok((self.summary(&rehearsal, &undo, warning), rehearsal.result.findings))
    }

    fn summary(&self, rehearsal: &Rehearsal, undo: &Runbook, of_undo: Option<String>) -> String {
        let Rehearsal { runbook, result, charged, peak_use, .. } = rehearsal;
        let batches = runbook.stages.iter().filter(|stage| stage.copies()).count();
        let at = |runbook: &Runbook| runbook.throttle.map_or("at full speed".into(), |rate| format!("at {rate}"));
        let work = match batches {
            0 => "copies nothing".into(),
            1 => format!("copies one batch {}", at(runbook)),
            _ => format!("copies {} batches {}", grouped(batches), at(runbook)),
        };
        let script = self.path.join(SCRIPT_NAME);
        let mut lines = vec![format!("The runbook takes {}: {} {work}.", rehearsal.duration(), script.display())];
        let mut warnings = Vec::from_iter(of_undo);
        if self.throttle == Asked::Choose && batches > 0 {
            let used = format!("the busiest link or disk reaches {:.0}%", 100.0 * peak_use);
            if !rehearsal.has_headroom() {
                warnings.push(format!("no throttle that was tried both does the job and leaves 20% headroom: {used}"));
            }
            lines.push(format!(
                "That throttle was chosen: up to {charged} of it goes to new writes, and {used}. \
                 Set another with --throttle, or none with --unthrottled."
            ));
        }
        if undo.throttle != runbook.throttle {
            lines.push(format!("{UNDO_NAME} copies {}, since the same rate would not do for the way back.", at(undo)));
        }
        lines.extend(warnings.iter().map(|warning| format!("warning: {warning}.")));
        let matters = |finding: &&Finding| finding.severity != Severity::Info || finding.code == Code::NarrowMargin;
        let shown = Vec::from_iter(result.findings.iter().filter(matters).cloned());
        let about: String = lines.iter().map(|line| wrap(line, "", "  ")).collect();
        wrap(&result.verdict, "", "") + &terminal::findings(&shown) + &about
    }
}
