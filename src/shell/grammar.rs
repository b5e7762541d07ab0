//! Groups the tokens of a statement into pipelines of commands, with their redirections.

use crate::input::Problem;
use crate::kafka_io::command::syntax::{Token, USE_SERVE};

/// Commands joined by `|`.
#[derive(Debug, Default)]
pub(super) struct Pipeline {
    pub condition: Condition,
    pub commands: Vec<Simple>,
}

/// When a pipeline runs, by the status of the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Condition {
    #[default]
    Always,
    OnSuccess,
    OnFailure,
}

/// One command. Its words are as they were typed, with their quotes and variables.
#[derive(Debug, Default)]
pub(super) struct Simple {
    pub words: Vec<String>,
    pub input: Option<Input>,
    /// A file, and whether to append to it.
    pub output: Option<(String, bool)>,
}

#[derive(Debug)]
pub(super) enum Input {
    File(String),
    /// The lines that follow, up to one that is this word.
    Here(String),
}

const KEYWORDS: &[&str] = &["for", "while", "until", "if", "case", "select", "function", "{"];

/// Refuses a loop, a condition or a function. Running the lines of its body once each, as if it
/// were not there, would be a different runbook.
pub(super) fn refuse_compound(pipelines: &[Pipeline]) -> Result<(), Problem> {
    let opens = |command: &&Simple| {
        let is_function = command.words.iter().take(2).any(|word| word.ends_with("()") || word.ends_with("(){"));
        is_function
            || command.words.first().is_some_and(|word| KEYWORDS.contains(&word.as_str()) || word.starts_with('('))
    };
    match pipelines.iter().flat_map(|pipeline| &pipeline.commands).find(opens) {
        Some(command) => Err(Problem::new(
            format!("this shell has no loops, conditions or functions, so it cannot run `{}`", command.words[0]),
            format!("in place of a loop around --verify, use `wait reassigned`; {USE_SERVE}"),
        )),
        None => Ok(()),
    }
}

pub(super) fn parse(tokens: Vec<Token>) -> Result<Vec<Pipeline>, Problem> {
    let (mut pipelines, mut pipeline, mut command) = (Vec::new(), Pipeline::default(), Simple::default());
    let mut tokens = tokens.into_iter().chain([Token::Operator(";")]);
    while let Some(token) = tokens.next() {
        let sign = match token {
            Token::Word(word) => {
                command.words.push(word);
                continue;
            }
            Token::Operator(sign) => sign,
        };
        let mut target = || match tokens.next() {
            Some(Token::Word(word)) => Ok(word),
            _ => Err(Problem::new(format!("`{sign}` needs a name after it"), "add one, or put quotes around the sign")),
        };
        match sign {
            // Notes are not a tool's output, so they are shown wherever that goes.
            "2>&1" => {}
            "2>" | "2>>" => drop(target()?),
            ">" | ">>" | "&>" => command.output = Some((target()?, sign == ">>")),
            "<" => command.input = Some(Input::File(target()?)),
            "<<" | "<<-" => command.input = Some(Input::Here(target()?)),
            ";" if command.words.is_empty() && command.output.is_none() && pipeline.commands.is_empty() => {}
            _ if command.words.is_empty() => {
                return Err(Problem::new(
                    format!("a command is missing beside `{sign}`"),
                    "add one, or remove the sign",
                ));
            }
            "|" => pipeline.commands.push(std::mem::take(&mut command)),
            _ => {
                pipeline.commands.push(std::mem::take(&mut command));
                let condition = match sign {
                    "&&" => Condition::OnSuccess,
                    "||" => Condition::OnFailure,
                    _ => Condition::Always,
                };
                pipelines.push(std::mem::replace(&mut pipeline, Pipeline { condition, commands: Vec::new() }));
            }
        }
    }
    Ok(pipelines)
}
