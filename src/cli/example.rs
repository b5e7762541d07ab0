//! `brokersim example`.

use std::path::PathBuf;

use super::output::{Failure, Output, note, print};
use crate::input::{InputError, suggest};
use crate::report::terminal;
use crate::scenario::examples::EXAMPLES;

/// List the built-in scenarios, or write one out to start from
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim example
  brokersim example retire-broker -o scenario.json
  brokersim example throttled-move | brokersim run -")]
pub(super) struct Arguments {
    /// The scenario to write; without it, all are listed
    name: Option<String>,
    /// Write it to this file [default: standard output]
    #[arg(short, long, value_name = "FILE", requires = "name")]
    output: Option<PathBuf>,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let Some(name) = self.name else {
            let rows = EXAMPLES.iter().map(|example| vec![example.name.to_owned(), example.question()]);
            return print(
                &(terminal::table(&[], rows, &[0, 1])
                    + "\nWrite one out with: brokersim example NAME -o scenario.json\n"),
            );
        };
        let Some(example) = EXAMPLES.iter().find(|example| example.name == name.trim_end_matches(".json")) else {
            let near = suggest(&name, EXAMPLES.iter().map(|example| example.name));
            let remedy = near.map_or("`brokersim example` lists them".into(), |near| format!("did you mean `{near}`?"));
            return Err(InputError::new(format!("there is no example called `{name}`"), remedy).into());
        };
        Output::open(self.output.as_deref(), &[])?.save(example.text)?;
        if let Some(path) = self.output {
            note(&format!("Wrote {}. Edit it, then give it to `brokersim run`.", path.display()));
        }
        Ok(())
    }
}
