//! `brokersim learn`.

use super::output::{Failure, print};
use super::shell::{Input, Streams};
use crate::report::terminal::table;
use crate::shell::Options;
use crate::shell::lessons::Lesson;

/// Learn how Kafka elects leaders and moves replicas, in ten short lessons
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim learn
  brokersim learn 1
  brokersim learn throttle --solution | brokersim learn throttle --echo

A script that leaves the lesson's goals unmet ends with status 1.")]
pub(super) struct Arguments {
    /// The lesson's number or name; without it, all are listed
    #[arg(required_if_eq_any = [("solution", "true"), ("echo", "true")])]
    lesson: Option<String>,
    /// Print one way to solve it, as a script
    #[arg(long, conflicts_with_all = ["script", "echo"])]
    solution: bool,
    #[command(flatten)]
    input: Input,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let lesson = match (&self.lesson, &self.input.script) {
            (Some(wanted), _) => Lesson::find(wanted)?,
            (None, Some(_)) => {
                return Err(crate::InputError::new("a script needs a lesson", "add its number or name").into());
            }
            (None, None) => {
                let rows =
                    Lesson::all().map(|lesson| vec![lesson.number.to_string(), lesson.name.into(), lesson.title]);
                return print(&(table(&[], rows, &[1, 2]) + "\nBegin with: brokersim learn 1\n"));
            }
        };
        if self.solution {
            return print(&lesson.solution());
        }
        let mut streams = Streams::default();
        let mut session =
            lesson.begin(Options { narrate: true, echo: self.input.echo, stop_at_failure: false }, &mut streams);
        let fed = self.input.feed(&mut session);
        let is_solved = self.input.is_terminal() || session.conclude();
        streams.finish().and(fed).and(if is_solved { Ok(()) } else { Err(Failure::Expectations) })
    }
}
