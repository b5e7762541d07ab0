//! `brokersim shell`.

use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Write};
use std::path::{Path, PathBuf};

use annotate_snippets::Renderer;
use clap::builder::styling::Style;

use super::output::{Failure, Output, print};
use crate::input::{InputError, Source};
use crate::scenario::folder_of;
use crate::shell::{Console, Options, Session, Setup};
use crate::units::counted;

/// Type or paste Kafka's own commands into a simulated cluster
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim shell
  brokersim shell cluster.json --script runbook.sh
  echo 'stop 2; sleep 10; kafka-topics.sh --describe' | brokersim shell

Nothing is contacted. A script goes on after a command that fails, unless it has `set -e`.
The exit status is 2 if a line was not understood, and 1 if a failure stopped the script.")]
pub(super) struct Arguments {
    /// The cluster file [default: Kafka 2.3, brokers 1 to 3, and the topic test4]
    cluster: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
    /// Tell each change to the cluster on standard error, as is done at a terminal
    #[arg(long)]
    narrate: bool,
    /// Stop at the first command that fails, as with set -e
    #[arg(short = 'e', long)]
    stop_at_failure: bool,
}

/// Where a session's commands come from.
#[derive(clap::Args)]
pub(super) struct Input {
    /// Run the commands in this file [default: the terminal, or standard input]
    #[arg(long, value_name = "FILE")]
    pub script: Option<PathBuf>,
    /// Print each command of a script before its output
    #[arg(long)]
    pub echo: bool,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let setup = match &self.cluster {
            Some(path) if path == Path::new("-") && self.input.file().is_none() => {
                let cause = "standard input cannot hold both the cluster and the commands";
                return Err(InputError::new(cause, "give the commands with --script FILE").into());
            }
            Some(path) => Setup::of(&Source::read(path)?)?,
            None => Setup::tutorial(),
        };
        let is_terminal = self.input.is_terminal();
        let options = Options {
            narrate: self.narrate || is_terminal,
            echo: self.input.echo,
            stop_at_failure: self.stop_at_failure,
        };
        let mut streams = Streams::default();
        let mut session = Session::new(setup, self.cluster.into_iter().collect(), options, &mut streams);
        if is_terminal {
            session.greet();
        }
        let fed = self.input.feed(&mut session);
        streams.finish().and(fed)
    }
}

impl Input {
    fn file(&self) -> Option<&Path> {
        self.script.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub fn is_terminal(&self) -> bool {
        self.script.is_none() && io::stdin().is_terminal()
    }

    pub fn feed(&self, session: &mut Session) -> Result<(), Failure> {
        let name = self.file().map_or("standard input".into(), |path| path.display().to_string());
        let unreadable = |error: &dyn std::fmt::Display| {
            InputError::new(format!("cannot read {name}: {error}"), "check that it is a script, and can be read")
        };
        if self.is_terminal() {
            return Ok(session.run_at_terminal().map_err(|error| unreadable(&error))?);
        }
        let summary = match self.file() {
            Some(path) => {
                session.is_run_from(path, folder_of(path));
                File::open(path).and_then(|file| session.run_script(&name, &mut BufReader::new(file)))
            }
            None => session.run_script(&name, &mut io::stdin().lock()),
        };
        match summary.map_err(|error| unreadable(&error))? {
            summary if summary.mistakes > 0 => {
                let cause = format!("{} of {name} could not be run", counted(summary.mistakes, "command"));
                Err(InputError::new(cause, "each is shown above, with its place").into())
            }
            summary if !summary.has_commands && self.file().is_some() => {
                Err(InputError::new(format!("{name} holds no command"), "check that this is the file you meant").into())
            }
            summary if summary.failed => Err(Failure::Expectations),
            _ => Ok(()),
        }
    }
}

/// Standard output and error, and the disk. The first failure to write is kept for the end.
#[derive(Default)]
pub(super) struct Streams {
    failure: Option<Failure>,
}

impl Streams {
    pub fn finish(self) -> Result<(), Failure> {
        self.failure.map_or(Ok(()), Err)
    }
}

impl Console for Streams {
    fn print(&mut self, text: &str) {
        // A file's or a line's control characters stay text.
        let text = text.replace(|letter: char| letter.is_control() && !"\t\n\r".contains(letter), "\u{fffd}");
        self.failure = self.failure.take().or(print(&text).err());
    }

    fn note(&mut self, text: &str) {
        let faint = Style::new().dimmed();
        let _ = write!(anstream::stderr(), "{faint}{text}{faint:#}");
    }

    fn error(&mut self, error: &InputError) {
        let _ = writeln!(anstream::stderr(), "{}", error.render(&Renderer::styled()));
    }

    fn save(&mut self, path: &Path, text: &str, inputs: &[PathBuf]) -> Result<(), InputError> {
        Output::open(Some(path), inputs).and_then(|file| file.save(text)).map_err(|failure| match failure {
            Failure::Input(error) => error,
            Failure::Output { target, error } => {
                InputError::new(format!("cannot write {target}: {error}"), "choose another path")
            }
            Failure::Expectations => unreachable!("writing a file checks nothing"),
        })
    }
}
