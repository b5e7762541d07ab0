//! `brokersim example`.

use std::path::{Path, PathBuf};

use super::output::{Failure, Output, note, print};
use crate::input::{InputError, suggest};
use crate::report::terminal;
use crate::scenario::examples::EXAMPLES;
use crate::shell::tutorial;

const TUTORIAL: &str = "tutorial";

/// List the built-in scenarios, or write one out to start from
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim example
  brokersim example retire-broker -o scenario.json
  brokersim example throttled-move | brokersim run -
  brokersim example tutorial")]
pub(super) struct Arguments {
    /// The scenario to write; without it, all are listed
    name: Option<String>,
    /// Write it to this file [default: standard output]; for the tutorial, to this folder [default: .]
    #[arg(short, long, value_name = "PATH", requires = "name")]
    output: Option<PathBuf>,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let Some(name) = self.name else {
            let rows = EXAMPLES.iter().map(|example| vec![example.name.to_owned(), example.question()]);
            let rows = rows.chain([vec![
                TUTORIAL.into(),
                "The files and commands of a first session in `brokersim shell`".into(),
            ]]);
            return print(
                &(terminal::table(&[], rows, &[0, 1])
                    + "\nWrite one out with: brokersim example NAME -o scenario.json\n"),
            );
        };
        if name == TUTORIAL {
            return write_tutorial(self.output.as_deref().unwrap_or(Path::new(".")));
        }
        let Some(example) = EXAMPLES.iter().find(|example| example.name == name.trim_end_matches(".json")) else {
            let near = suggest(&name, EXAMPLES.iter().map(|example| example.name).chain([TUTORIAL]));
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

/// The files have fixed names, so one that has been edited is never replaced.
fn write_tutorial(folder: &Path) -> Result<(), Failure> {
    if folder == Path::new("-") {
        return Err(InputError::new("the tutorial is several files", "name a folder after -o").into());
    }
    let is_edited =
        |(name, text): &&(&str, &str)| std::fs::read(folder.join(name)).is_ok_and(|had| had != text.as_bytes());
    if let Some((name, _)) = tutorial::FILES.iter().find(is_edited) {
        let cause = format!("{} exists, and is not the tutorial's", folder.join(name).display());
        return Err(InputError::new(cause, "delete it, or name another folder with -o").into());
    }
    std::fs::create_dir_all(folder).map_err(|error| Failure::Output { target: folder.display().to_string(), error })?;
    for (name, text) in tutorial::FILES {
        Output::open(Some(&folder.join(name)), &[])?.save(text)?;
    }
    let names = crate::units::listed(tutorial::FILES.iter().map(|(name, _)| name));
    note(&format!("Wrote {names}.\nBeside them, run: brokersim shell --script tutorial.sh --echo --narrate"));
    Ok(())
}
