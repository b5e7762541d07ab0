//! Checks the steps that are command lines of Kafka's tools.

use std::sync::Arc;

use serde_json::Value;

use super::{Checker, Fault};
use crate::input::{Problem, Source, TextOr};
use crate::kafka_io::command::{Command, Mistake};
use crate::scenario::Action;
use crate::scenario::file::{AddPartitionsEntry, CommandEntry};

impl Checker<'_> {
    /// Names in a command are not looked up here: the tool refuses those that it does not find.
    pub(super) fn command(&mut self, entry: TextOr<CommandEntry>) -> Result<Action, Fault> {
        let CommandEntry { line, mut files } = match entry {
            TextOr::Text(line) => CommandEntry { line, files: Default::default() },
            TextOr::Object(entry) => entry,
        };
        let mut read = |name: &str| match files.remove(name) {
            Some(Value::String(text)) => Ok(Source::new(name, text)),
            Some(json) => Ok(Source::new(name, json.to_string())),
            None => self.files.read(name),
        };
        let command = Command::parse(&line, &mut read).map_err(|mistake| match mistake {
            Mistake::InLine(problem) => Fault::Here(problem.under("line")),
            Mistake::InFile { error, .. } => Fault::Elsewhere(error),
        })?;
        if let Some(name) = files.keys().next() {
            let problem = Problem::new(format!("the command does not read {name}"), "remove it, or correct its name");
            return Err(problem.under("files").into());
        }
        self.ignored.extend(command.ignored());
        self.ignored.insert("Command lines contact nothing, and `brokersim explain` shows what they print.".into());
        self.replicas_changed |= matches!(command.plain_action(), Some(Action::Reassign { .. }));
        // Later steps may name what it creates. If Kafka would refuse that, the run says so.
        for action in command.growth(&self.cluster) {
            match action {
                Action::CreateTopic(topic) => _ = topic.add_to(self.cluster.to_mut(), self.seed),
                Action::AddPartitions { topic, total, replicas } => {
                    _ = self.add_partitions(AddPartitionsEntry { topic, total, replicas })
                }
                _ => {}
            }
        }
        Ok(Action::Command(Arc::new(command)))
    }
}
