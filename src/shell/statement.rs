//! Gathers lines into statements: across continuations, open quotes and here-documents, and past
//! the prompts and output of a session that has been pasted whole.

use std::collections::VecDeque;

use super::grammar::{self, Input, Pipeline};
use super::verbs;
use crate::input::Problem;
use crate::kafka_io::capture::pattern;
use crate::kafka_io::command::syntax::{Unfinished, straighten, tokens};
use crate::kafka_io::runbook::{HELPERS_END, HELPERS_START};

/// A longer command is more likely a file that is no script.
const MOST_CONTINUATIONS: usize = 500;

/// The first and last lines of the functions in a script of `plan --runbook`, which the shell has as
/// verbs. A stored runbook may define `until_complete` alone.
const RUNBOOK_HELPERS: [(&str, &str); 2] = [(HELPERS_START, HELPERS_END), ("until_complete() {", "}")];

pub(super) struct Statement {
    /// Without prompts or the lines of here-documents.
    pub text: String,
    pub pipelines: Result<Vec<Pipeline>, Problem>,
    /// The body of each here-document, in order.
    pub documents: VecDeque<String>,
}

impl Statement {
    /// Whether it opens a loop, a condition or a function, whose body is on the lines that follow.
    pub fn is_compound(&self) -> bool {
        self.pipelines.as_ref().is_ok_and(|pipelines| grammar::refuse_compound(pipelines).is_err())
    }
}

#[derive(Default)]
pub(super) struct Gatherer {
    state: State,
    text: String,
    continuations: usize,
    /// A statement has had a prompt, so lines with none may be output.
    pub follows_prompt: bool,
}

#[derive(Default)]
enum State {
    #[default]
    Between,
    Command(Unfinished),
    /// With the words that end the here-documents still to be read.
    Documents(Statement, VecDeque<String>),
    /// With the line that ends them.
    RunbookHelpers(&'static str),
}

/// The command after a prompt such as `$ `, `> ` or `root@kafka-0:/opt# `, if `line` has one.
fn after_prompt(line: &str) -> Option<&str> {
    let prompt = pattern!(
        r"(?x) ^\s* (?:
            (?: \[[^\]]*\] | [\w.-]+@[\w.-]+ (?:[:\ ][^\s$\#%]*)? \ ? | (?:ba|z)?sh-[\d.]+ ) [$\#%] \ ?
          | (?: ~\S* \ ? )? [$%>❯] \ +
          | brokersim\ [\w\ .]+>\x20
          | \$kafka-
        )"
    );
    prompt.find(line).map(|found| &line[found.as_str().trim_end_matches("kafka-").len()..])
}

impl Gatherer {
    pub fn is_between_statements(&self) -> bool {
        matches!(self.state, State::Between)
    }

    /// Whether `line` is what an earlier command printed when the session was real.
    pub fn is_output(&self, line: &str) -> bool {
        let is_command = || after_prompt(&straighten(line)).is_some() || verbs::begins_command(line);
        self.follows_prompt && self.is_between_statements() && !is_command()
    }

    /// Takes a line without its end, and gives the statement that it completes.
    pub fn push(&mut self, raw: &str) -> Option<Statement> {
        let line = straighten(raw);
        let helpers = RUNBOOK_HELPERS.iter().find(|(first, _)| line.trim() == *first && self.is_between_statements());
        match helpers.map_or(std::mem::take(&mut self.state), |(_, last)| State::RunbookHelpers(last)) {
            State::Between if line.trim_start().starts_with("```") => self.follows_prompt = false,
            State::Between => {
                let command = after_prompt(&line);
                self.follows_prompt |= command.is_some();
                (self.text, self.continuations) = (command.unwrap_or(&line).trim_start().to_owned(), 0);
                return self.scan();
            }
            State::Command(unfinished) => {
                let is_prompted =
                    |rest: &&str| rest.trim_start().starts_with('-') || unfinished != Unfinished::Continued;
                let rest = line.strip_prefix("> ").filter(is_prompted).unwrap_or(&line);
                self.text.extend(["\n", rest]);
                match unfinished {
                    Unfinished::Quote(quote) if !rest.contains(quote) => self.state = State::Command(unfinished),
                    _ => return self.scan(),
                }
            }
            State::Documents(statement, endings) => return self.add_to_document(statement, endings, &line),
            State::RunbookHelpers(last) if line.trim_end() == last => {}
            State::RunbookHelpers(last) => self.state = State::RunbookHelpers(last),
        }
        None
    }

    fn scan(&mut self) -> Option<Statement> {
        let pipelines = match tokens(&self.text) {
            Err(unfinished) if self.continuations < MOST_CONTINUATIONS => {
                self.continuations += 1;
                self.state = State::Command(unfinished);
                return None;
            }
            Err(_) => Err(Problem::new("this command does not seem to end", "check its quotes and backslashes")),
            Ok(tokens) => grammar::parse(tokens),
        };
        let inputs =
            pipelines.iter().flatten().flat_map(|pipeline| &pipeline.commands).filter_map(|it| it.input.as_ref());
        let ending = |input: &Input| match input {
            Input::Here(word) => Some(word.replace(['\'', '"', '\\'], "")),
            Input::File(_) => None,
        };
        let endings: VecDeque<String> = inputs.filter_map(ending).collect();
        let documents = VecDeque::from(vec![String::new(); endings.len()]);
        let text = std::mem::take(&mut self.text);
        self.await_documents(Statement { text, pipelines, documents }, endings)
    }

    fn add_to_document(
        &mut self,
        mut statement: Statement,
        mut endings: VecDeque<String>,
        line: &str,
    ) -> Option<Statement> {
        let (line, at) = (line.strip_prefix("> ").unwrap_or(line), statement.documents.len() - endings.len());
        if line.trim() == endings[0] {
            endings.pop_front();
        } else {
            statement.documents[at].extend([line, "\n"]);
        }
        self.await_documents(statement, endings)
    }

    fn await_documents(&mut self, statement: Statement, endings: VecDeque<String>) -> Option<Statement> {
        if endings.is_empty() {
            return Some(statement);
        }
        self.state = State::Documents(statement, endings);
        None
    }

    /// At the end of the input: what is wrong, if it stops inside a statement.
    pub fn finish(&mut self) -> Option<Problem> {
        match std::mem::take(&mut self.state) {
            State::Between => None,
            State::Command(unfinished) => Some(unfinished.into()),
            State::Documents(_, endings) => Some(Problem::new(
                "a here-document is never ended",
                format!("end it with a line that is {}", endings[0]),
            )),
            State::RunbookHelpers(last) => {
                Some(Problem::new("a function is never closed", format!("end it with a line that is {last}")))
            }
        }
    }
}
