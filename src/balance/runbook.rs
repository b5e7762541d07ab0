//! A plan as a folder of Kafka's JSON files, and a shell script of the commands that apply them.
//!
//! Nothing that a user typed reaches the script except inside quotes, and no address is assumed.

use serde::Serialize;

use super::Refusal;
use super::proposal::{BatchLimits, Change, Proposal};
use crate::cluster::plan::{Plan, TopicPartition};
use crate::units::{Rate, counted};

pub(crate) const SCRIPT_NAME: &str = "runbook.sh";

const PREAMBLE: &str = r#"set -eu
cd -- "$(dirname -- "$0")"

# until_complete COUNT COMMAND...: repeats a --verify until nothing moves. The tool exits with 0
# whatever it finds, so this stops the script unless it reports COUNT partitions as complete.
until_complete() {
    expected=$1
    shift
    while :; do
        report=$("$@") || { printf '%s\n' "$report" >&2; exit 1; }
        case $report in
            *'still in progress'*) sleep 10 ;;
            *) break ;;
        esac
    done
    printf '%s\n' "$report"
    complete=$(printf '%s\n' "$report" | grep -Ec '^Reassignment of partition .* (is complete|completed succ)') || :
    if [ "$complete" -ne "$expected" ]; then
        echo "Stopping: $complete of $expected partitions are as planned." >&2
        exit 1
    fi
}
"#;

/// How a plan is to be carried out. An address that is left out is read from the environment.
pub(crate) struct Runbook {
    pub bootstrap_server: Option<String>,
    pub zookeeper: Option<String>,
    pub command_config: Option<String>,
    pub throttle: Option<Rate>,
    pub batches: BatchLimits,
}

/// A file's name and text.
type File = (String, String);

impl Runbook {
    /// The folder's files, with the script last.
    pub fn files(&self, proposal: &Proposal, election: &[TopicPartition]) -> Result<Vec<File>, Refusal> {
        let release = proposal.cluster.release;
        if self.zookeeper.is_some() && release.tools().reassigns_through_broker {
            let cause = format!("the tools of {release} connect to a broker");
            return Err(Refusal::new(cause, "give --bootstrap-server instead of --zookeeper"));
        }
        let mut script = format!(
            "#!/bin/sh\n# Reassigns {} on {release}. Kafka's bin folder must be on PATH.\n{PREAMBLE}",
            counted(proposal.len(), "partition")
        );
        script += &self.required_variables(proposal);
        let mut files = Vec::new();
        let (copying, rest) = proposal.split();
        let batches = copying.batches(self.batches);
        for (number, batch) in (1..).zip(&batches) {
            let moves = counted(batch.moves(), "move");
            script += &format!("\n# Batch {number} of {}: {moves}, {}.\n", batches.len(), batch.bytes());
            let name = format!("batch-{number:0width$}", width = batches.len().to_string().len());
            script += &self.apply(batch, &name, self.throttle, &mut files);
        }
        if !rest.is_empty() {
            script += "\n# These entries copy nothing. In a throttled file their ordinary replication would use up the quota.\n";
            script += &self.apply(&rest, "no-copy", None, &mut files);
        }
        if !election.is_empty() {
            script += "\n# A reassignment leaves a leader in place if it can. This hands over to the preferred ones.\n";
            script += &self.elect(proposal, "election.json");
            files.push(("election.json".into(), election_json(election)));
        }
        files.push((SCRIPT_NAME.into(), script));
        Ok(files)
    }

    /// What may go wrong with these commands, beyond the plan itself.
    pub fn warning(&self, proposal: &Proposal) -> Option<String> {
        let (copying, _) = proposal.split();
        if self.throttle.is_none() {
            return (!copying.is_empty()).then(|| "the runbook copies at full speed; limit it with --throttle".into());
        }
        let stopped = copying.stopped(|change| &change.before)?;
        Some(format!(
            "Kafka's tool sets the throttle on every source, and may time out on a stopped one ({stopped}); \
             if it does, set the rates with kafka-configs and run the command without --throttle"
        ))
    }

    /// Fails at the start, not hours in, if an address is missing.
    fn required_variables(&self, proposal: &Proposal) -> String {
        let needs_zookeeper = self.zookeeper.is_none() && !proposal.cluster.release.tools().reassigns_through_broker;
        let variables = [("BOOTSTRAP_SERVER", self.bootstrap_server.is_none()), ("ZOOKEEPER", needs_zookeeper)];
        let needed = variables.iter().filter(|(_, needed)| *needed);
        needed.map(|(name, _)| format!("\n: \"${{{name}:?set it to HOST:PORT}}\"\n")).collect()
    }

    /// The commands that carry out one file and wait for it. The last `--verify` clears the throttle.
    fn apply(&self, part: &Proposal, name: &str, throttle: Option<Rate>, files: &mut Vec<File>) -> String {
        let (file, rollback) = (format!("{name}.json"), format!("{name}-rollback.json"));
        let tool = format!("kafka-reassign-partitions.sh {}", self.reassign_connection(part));
        let throttle = throttle.map_or(String::new(), |rate| format!(" --throttle {:.0}", rate.0));
        let cancel = if part.cluster.release.tools().cancels { "--cancel it if it still runs" } else { "let it end" };
        let commands = format!(
            "# To undo it, {cancel}, then --execute {rollback}.\n\
             {tool} --execute --reassignment-json-file {file}{throttle}\n\
             until_complete {} {tool} --verify --reassignment-json-file {file}\n",
            part.len()
        );
        files.extend([(file, plan_json(&part.plan())), (rollback, plan_json(&part.rollback()))]);
        commands
    }

    fn elect(&self, proposal: &Proposal, file: &str) -> String {
        let connection = self.broker_connection("--admin.config");
        if proposal.cluster.release.tools().has_leader_election {
            format!("kafka-leader-election.sh {connection} --election-type preferred --path-to-json-file {file}\n")
        } else {
            format!("kafka-preferred-replica-election.sh {connection} --path-to-json-file {file}\n")
        }
    }

    fn reassign_connection(&self, part: &Proposal) -> String {
        let broker = self.broker_connection("--command-config");
        let zookeeper = format!("--zookeeper {}", self.zookeeper.as_deref().map_or("\"$ZOOKEEPER\"".into(), quoted));
        if part.cluster.release.tools().reassigns_through_broker {
            broker
        } else if part.changes.iter().any(Change::names_log_dirs) {
            format!("{zookeeper} {broker}")
        } else {
            zookeeper
        }
    }

    fn broker_connection(&self, config_flag: &str) -> String {
        let address = self.bootstrap_server.as_deref().map_or("\"$BOOTSTRAP_SERVER\"".into(), quoted);
        let config =
            self.command_config.as_deref().map_or(String::new(), |path| format!(" {config_flag} {}", quoted(path)));
        format!("--bootstrap-server {address}{config}")
    }
}

/// `text` as one word of a POSIX shell, with no character special.
fn quoted(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.,:/".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// The file for `--reassignment-json-file`.
pub(crate) fn plan_json(plan: &Plan) -> String {
    format!("{{\"version\":1,\"partitions\":[{}]}}\n", lines(&plan.partitions))
}

/// The file for `--path-to-json-file`.
pub(crate) fn election_json(partitions: &[TopicPartition]) -> String {
    format!("{{\"partitions\":[{}]}}\n", lines(partitions))
}

/// One entry to a line, for reading and for `diff`.
fn lines(entries: &[impl Serialize]) -> String {
    let lines: Vec<String> =
        entries.iter().map(|entry| serde_json::to_string(entry).expect("it is plain data")).collect();
    if lines.is_empty() { String::new() } else { format!("\n{}\n", lines.join(",\n")) }
}
