//! Runs a statement: fills in variables, joins commands by their pipes, and sends output on.

use std::collections::VecDeque;

use super::grammar::{self, Condition, Input, Pipeline, Simple};
use super::statement::Statement;
use super::{Done, Session};
use crate::input::Problem;
use crate::kafka_io::command::Mistake;
use crate::kafka_io::command::syntax::assignment;

impl Session<'_> {
    /// Gives the exit status of the last command that ran.
    pub(super) fn run_statement(&mut self, statement: Statement) -> Result<u8, Mistake> {
        let (pipelines, mut documents) = (statement.pipelines?, statement.documents);
        grammar::refuse_compound(&pipelines)?;
        let mut status = 0;
        for (at, pipeline) in pipelines.iter().enumerate() {
            let is_here = |command: &&Simple| matches!(command.input, Some(Input::Here(_)));
            let own_documents = documents.drain(..pipeline.commands.iter().filter(is_here).count()).collect();
            let is_passed_over = match pipeline.condition {
                Condition::Always => false,
                Condition::OnSuccess => status != 0,
                Condition::OnFailure => status == 0,
            };
            if is_passed_over || self.has_ended {
                continue;
            }
            let ran = self.run_pipeline(pipeline, own_documents);
            self.catch_up();
            status = ran?;
            let is_tested = pipelines.get(at + 1).is_some_and(|next| next.condition != Condition::Always);
            if status != 0 && self.options.stop_at_failure && !is_tested && !self.has_ended && !self.is_at_terminal {
                self.console.note("note: the script stops here, since a command has failed.\n");
                self.has_ended = true;
            }
        }
        Ok(status)
    }

    /// As with `set -o pipefail`, a pipeline fails if any of its commands does.
    fn run_pipeline(&mut self, pipeline: &Pipeline, mut documents: VecDeque<String>) -> Result<u8, Mistake> {
        let (mut piped, mut worst) = (None, 0);
        for command in &pipeline.commands {
            let input = match &command.input {
                Some(Input::File(typed)) => Some(self.files.read(&self.one_word(typed)?)?.text),
                Some(Input::Here(ending)) if ending.contains(['\'', '"', '\\']) => documents.pop_front(),
                Some(Input::Here(_)) => documents.pop_front().map(|body| self.variables.fill(&body)).transpose()?,
                None => piped.take(),
            };
            let Done { mut printed, status } = self.run_simple(command, input)?;
            if let Some((typed, append)) = &command.output {
                self.write_file(&self.one_word(typed)?, &std::mem::take(&mut printed), *append)?;
            }
            (piped, worst) = (Some(printed), worst.max(status));
        }
        let printed = piped.unwrap_or_default();
        self.console.print(&printed);
        if !printed.is_empty() && !printed.ends_with('\n') {
            self.console.print("\n");
        }
        Ok(worst)
    }

    fn run_simple(&mut self, command: &Simple, input: Option<String>) -> Result<Done, Mistake> {
        if command.words[0] == "cd"
            && command.words.iter().any(|word| word.contains("dirname") || word.contains("${0%"))
        {
            self.files.folder = self.script_folder.clone();
            return Ok(Done::default());
        }
        let mut words = Vec::new();
        for typed in &command.words {
            words.extend(self.variables.words(typed)?);
        }
        // Before a command, an assignment only sets that program's environment.
        let assignments = command.words.iter().take_while(|typed| assignment(typed).is_some()).count();
        if assignments < words.len() {
            return self.run_words(&words[assignments..], input);
        }
        self.assign(&words);
        Ok(Done::default())
    }

    pub(super) fn assign(&mut self, words: &[String]) {
        words.iter().filter_map(|word| assignment(word)).for_each(|(name, value)| self.variables.set(name, value));
    }

    fn one_word(&self, typed: &str) -> Result<String, Problem> {
        let words = <[String; 1]>::try_from(self.variables.words(typed)?);
        words.map(|[word]| word).map_err(|_| Problem::new(format!("`{typed}` is not one name"), "put quotes around it"))
    }

    pub(super) fn write_file(&mut self, name: &str, text: &str, append: bool) -> Result<(), Problem> {
        if name == "/dev/null" {
            return Ok(());
        }
        let note = "files that are written here stay in this session. Only `save` writes to the disk.";
        self.notes.extend(self.said.insert(note.into()).then(|| note.into()));
        self.files.write(name, text, append)
    }
}
