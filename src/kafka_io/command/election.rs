//! `kafka-leader-election`, and its forerunner `kafka-preferred-replica-election`.

use super::answer::{Answer, Refused, joined};
use super::flags::Flags;
use super::tools::ToolKind;
use super::{Mistake, ReadFile};
use crate::cluster::plan::TopicPartition;
use crate::input::Problem;
use crate::kafka_io::brokers::{Exception, Rejection};
use crate::kafka_io::plan::read_election;
use crate::scenario::{Action, Elect, ElectionKind};
use crate::units::listed;

#[derive(Clone, Debug)]
pub(super) struct Request {
    pub elect: Elect,
    by_forerunner: bool,
}

/// What the controller makes of each partition of a request.
#[derive(Default)]
struct Results {
    elected: Vec<TopicPartition>,
    not_needed: Vec<TopicPartition>,
    failed: Vec<(TopicPartition, Rejection)>,
}

pub(super) fn parse(flags: &Flags, read: ReadFile) -> Result<Request, Mistake> {
    let by_forerunner = flags.tool.kind == ToolKind::PreferredElection;
    let kind = if by_forerunner { ElectionKind::Preferred } else { checked_kind(flags)? };
    let partitions = match (flags.value("path-to-json-file"), flags.number("partition")?) {
        (Some(path), _) => Some(read_election(&read(path)?, Ok)?),
        (None, Some(partition)) => Some(vec![TopicPartition { topic: flags.required("topic")?.into(), partition }]),
        (None, None) => None,
    };
    Ok(Request { elect: Elect { kind, partitions, pace: None }, by_forerunner })
}

fn checked_kind(flags: &Flags) -> Result<ElectionKind, Problem> {
    if ["all-topic-partitions", "topic", "path-to-json-file"].iter().filter(|name| flags.has(name)).count() != 1 {
        let remedy = "give exactly one of --all-topic-partitions, --topic with --partition, and --path-to-json-file";
        return Err(Problem::new("the election must name its partitions in one way", remedy));
    }
    if flags.has("topic") || flags.has("partition") {
        flags.required("topic").and(flags.required("partition"))?;
    }
    match flags.required("election-type")?.to_ascii_lowercase().as_str() {
        "preferred" => Ok(ElectionKind::Preferred),
        "unclean" => Ok(ElectionKind::Unclean),
        other => Err(Problem::new(format!("`{other}` is not a type of election"), "write preferred or unclean")),
    }
}

impl Answer<'_> {
    pub(super) fn elect(&mut self, request: &Request) -> Result<(), Refused> {
        let (cluster, kind) = (self.cluster, request.elect.kind);
        let every = || self.sorted_partitions().map(|index| cluster.topic_partition(index)).collect();
        let asked: Vec<TopicPartition> = request.elect.partitions.clone().unwrap_or_else(every);
        let mut results = self.try_elections(&asked, kind);
        self.check_elections(results.elected.len()).map_err(|it| Refused::new(it.to_string(), it.problem))?;
        if !results.elected.is_empty() {
            self.act(Action::Elect(Elect { kind, partitions: Some(results.elected.clone()), pace: None }));
        }
        if request.by_forerunner && self.through_zookeeper {
            self.elect_through_zookeeper(&asked, &results);
            return Ok(());
        }
        if request.elect.partitions.is_none() {
            results.not_needed.clear();
        }
        let election = match (request.by_forerunner, kind) {
            (true, _) => "preferred replica election",
            (false, ElectionKind::Preferred) => "leader election (PREFERRED)",
            (false, ElectionKind::Unclean) => "leader election (UNCLEAN)",
        };
        if request.by_forerunner {
            results.elected.append(&mut results.not_needed);
        }
        if !results.elected.is_empty() {
            self.line(format!("Successfully completed {election} for partitions {}", joined(&results.elected, ", ")));
        }
        if !results.not_needed.is_empty() {
            self.line(format!("Valid replica already elected for partitions {}", joined(&results.not_needed, ", ")));
        }
        let Some(problem) = results.problem(kind) else { return Ok(()) };
        let (colon, adjective) = if request.by_forerunner { ("", "preferred ") } else { (":", "") };
        for (one, error) in &results.failed {
            self.line(format!("Error completing {election} for partition{colon} {one}: {error}"));
        }
        let uncaught = if request.by_forerunner {
            "Exception in thread \"main\" kafka.common.AdminCommandFailedException: "
        } else {
            ""
        };
        Err(Refused::new(
            format!("{uncaught}{} {adjective}replica(s) could not be elected", results.failed.len()),
            problem,
        ))
    }

    fn try_elections(&self, asked: &[TopicPartition], kind: ElectionKind) -> Results {
        let mut results = Results::default();
        for one in asked.iter().cloned() {
            match self.check_election(&one, kind) {
                Ok(()) => results.elected.push(one),
                Err(Rejection { exception: Exception::ElectionNotNeeded, .. }) => results.not_needed.push(one),
                Err(rejection) => results.failed.push((one, rejection)),
            }
        }
        results
    }

    /// The tool only writes its request down, so it reports success whatever comes of it.
    fn elect_through_zookeeper(&mut self, asked: &[TopicPartition], results: &Results) {
        let exists = |one: &TopicPartition| self.cluster.find_partition(&one.topic, one.partition).is_ok();
        let (known, unknown): (Vec<_>, Vec<_>) = asked.iter().cloned().partition(exists);
        self.warn_of_zookeeper();
        self.line(format!("Created preferred replica election path with {}", joined(&known, ",")));
        self.line(format!(
            "Successfully started preferred replica election for partitions Set({})",
            joined(&known, ", ")
        ));
        for one in &unknown {
            self.line(format!(
                "Skipping preferred replica leader election for partition {one} since it doesn't exist."
            ));
        }
        self.reply.refusal = results.problem(ElectionKind::Preferred);
    }
}

impl Results {
    fn problem(&self, kind: ElectionKind) -> Option<Problem> {
        let failed = listed(self.failed.iter().map(|(one, _)| one));
        let unknown = self.failed.iter().find(|(_, it)| it.exception == Exception::UnknownTopicOrPartition);
        unknown.map(|(_, it)| it.problem.clone()).or((!failed.is_empty()).then(|| kind.failure(&failed)))
    }
}
