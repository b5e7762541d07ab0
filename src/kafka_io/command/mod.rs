//! The command lines of Kafka's tools: what they ask for, and what the tools print in answer.
//!
//! [`Command::parse`] needs no cluster. [`Command::answer`] reads one and changes nothing: what a
//! command does is a list of the same [`Action`]s that scenario steps are made of.

mod answer;
mod assignment;
mod config_listing;
mod configs;
mod create;
mod election;
mod execute;
mod flags;
mod log_dirs;
mod plan_faults;
mod reassign;
mod repair;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;
pub(crate) mod tools;
mod topics;
mod verify;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub(crate) use answer::Reply;

use crate::admin::View;
use crate::input::{InputError, Problem, Source};
use crate::scenario::Action;
use answer::Answer;
use flags::Flags;
use plan_faults::PlanFault;
use tools::ToolKind;

/// One command line, checked, with the files that it names read.
#[derive(Clone, Debug)]
pub(crate) struct Command {
    flags: Flags,
    request: Request,
    line: String,
    /// The text that each of its files had.
    files: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
enum Request {
    Help,
    Topics(topics::Request),
    Reassign(reassign::Request),
    Elect(election::Request),
    Configs(configs::Request),
    LogDirs(log_dirs::Request),
}

/// Why a line is not a command.
#[derive(Debug)]
pub(crate) enum Mistake {
    InLine(Problem),
    InFile {
        error: InputError,
        /// The fault as Kafka's tool names it, where that is known.
        fault: Option<PlanFault>,
    },
}

impl From<Problem> for Mistake {
    fn from(problem: Problem) -> Self {
        Self::InLine(problem)
    }
}

impl From<InputError> for Mistake {
    fn from(error: InputError) -> Self {
        Self::InFile { error, fault: None }
    }
}

/// Gives the text of a file that a command names.
pub(crate) type ReadFile<'a> = &'a mut dyn FnMut(&str) -> Result<Source, Problem>;

impl Command {
    /// Parses a line that holds one command.
    pub fn parse(line: &str, read: ReadFile) -> Result<Self, Mistake> {
        Self::from_words(&syntax::sole_command(line)?, read)
    }

    pub fn from_words(words: &[String], read: ReadFile) -> Result<Self, Mistake> {
        let flags = Flags::parse(words).map_err(|problem| repair::improve(words, problem))?;
        let mut files = BTreeMap::new();
        let read =
            &mut |name: &str| read(name).inspect(|source| _ = files.insert(name.to_owned(), source.text.clone()));
        let request = match flags.tool.kind {
            _ if flags.has("help") => Request::Help,
            ToolKind::Topics => Request::Topics(topics::parse(&flags)?),
            ToolKind::Reassign => Request::Reassign(reassign::parse(&flags, read)?),
            ToolKind::LeaderElection | ToolKind::PreferredElection => Request::Elect(election::parse(&flags, read)?),
            ToolKind::Configs => Request::Configs(configs::parse(&flags)?),
            ToolKind::LogDirs => Request::LogDirs(log_dirs::parse(&flags)?),
        };
        Ok(Self { flags, request, line: syntax::join(words), files })
    }

    /// The value of a step's `command` that gives this one again, with no file on disk.
    pub fn to_json(&self) -> Value {
        let embed =
            |(name, text): (&String, &String)| (name.clone(), serde_json::from_str(text).unwrap_or(json!(text)));
        let files: BTreeMap<String, Value> = self.files.iter().map(embed).collect();
        if files.is_empty() { json!(self.line) } else { json!({"line": self.line, "files": files}) }
    }

    /// What the tool would print and do, were it run against `live` now.
    pub fn answer(&self, live: &dyn View) -> Reply {
        let mut answer = Answer::new(live, &self.flags);
        let done = match &self.request {
            Request::Help => {
                answer.print(self.flags.tool.usage());
                Ok(())
            }
            Request::Topics(request) => answer.topics(request),
            Request::Reassign(request) => answer.reassign(request),
            Request::Elect(request) => answer.elect(request),
            Request::Configs(request) => answer.configs(request),
            Request::LogDirs(request) => answer.log_dirs(request),
        };
        answer.finish(done)
    }

    /// The tool, and the flags that tell this command from others.
    pub fn label(&self) -> String {
        self.flags.label()
    }

    /// A sentence for each flag that is accepted and has no effect, the address aside.
    pub fn ignored(&self) -> Vec<String> {
        self.flags.ignored()
    }

    /// The topics and partitions that it would add to `cluster`.
    pub fn growth(&self, cluster: &crate::cluster::Cluster) -> Vec<Action> {
        match &self.request {
            Request::Topics(request) => request.growth(cluster),
            _ => Vec::new(),
        }
    }

    /// The ordinary action that a reassignment or an election stands for, without the tool's own
    /// refusals. It lets code that rewrites steps treat both alike.
    pub fn plain_action(&self) -> Option<Action> {
        match &self.request {
            Request::Reassign(request) => request.plain_action(),
            Request::Elect(request) => Some(Action::Elect(request.elect.clone())),
            _ => None,
        }
    }
}
