//! The folder that `--out` names: a page, its summary, the result as JSON, and CSV files.

use std::path::{Path, PathBuf};

use super::output::{Failure, Output, note};
use crate::input::InputError;
use crate::report::page::{Csv, Page};

const PAGE: &str = "report.html";
const FIXED_NAMES: [&str; 3] = [PAGE, "summary.md", "result.json"];

/// Flags that change nothing in a report, and whether a value follows each.
const WITHOUT_EFFECT: [(&str, bool); 6] =
    [("--out", true), ("--events", true), ("--threads", true), ("--jobs", true), ("--json", false), ("--all", false)];

/// A report's files. Open it once the inputs are read and before the work, so a bad path fails at
/// once. No file is replaced until all are drafted, and other files in the folder are left alone.
pub(super) struct Folder {
    path: PathBuf,
    files: Vec<(PathBuf, Output)>,
}

impl Folder {
    /// Creates the folder, if `--out` names one. It refuses to replace one of `inputs`.
    pub fn open(path: Option<&Path>, csv_names: &[&str], inputs: &[PathBuf]) -> Result<Option<Self>, Failure> {
        let Some(path) = path else { return Ok(None) };
        if path == Path::new("-") {
            let remedy = "name a folder; --json prints the result to standard output";
            return Err(InputError::new("a report is several files, so --out cannot be `-`", remedy).into());
        }
        std::fs::create_dir_all(path).map_err(|error| Failure::Output { target: path.display().to_string(), error })?;
        let open = |name: &&str| Ok((path.join(name), Output::open(Some(&path.join(name)), inputs)?));
        let files = FIXED_NAMES.iter().chain(csv_names).map(open).collect::<Result<_, Failure>>()?;
        Ok(Some(Self { path: path.to_owned(), files }))
    }

    /// Refuses another output of the command that would go to one of the report's files.
    pub fn check_apart(&self, other: &Path) -> Result<(), InputError> {
        let place = |path: &Path| {
            let path = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        };
        if self.files.iter().any(|(path, _)| place(path) == place(other)) {
            let cause = format!("{} is one of the report's files", other.display());
            return Err(InputError::new(cause, "choose another name for it"));
        }
        Ok(())
    }

    /// Writes the report. `tables` are in the order of the names that it was opened with.
    pub fn save(mut self, page: &Page, json: &str, tables: impl IntoIterator<Item = Csv>) -> Result<(), Failure> {
        let texts =
            [page.html(), page.markdown(), json.to_owned()].into_iter().chain(tables.into_iter().map(Csv::finish));
        self.files.iter_mut().zip(texts).for_each(|((_, file), text)| file.write(&text));
        self.files.into_iter().try_for_each(|(_, file)| file.finish())?;
        note(&format!("The report is {}.", self.path.join(PAGE).display()));
        Ok(())
    }
}

/// This process's command line for a report's footer, quoted for a shell. It leaves out the flags
/// that change nothing in the report, so that the report's bytes do not depend on them.
pub(super) fn command_line() -> String {
    let mut given = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut words = vec!["brokersim".to_owned()];
    while let Some(word) = given.next() {
        match WITHOUT_EFFECT.iter().find(|(flag, _)| word.split('=').next() == Some(flag)) {
            Some(&(flag, true)) if word == flag => drop(given.next()),
            Some(_) => {}
            None => words.push(word),
        }
    }
    let operands = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(operands..operands, ["--out".into(), "report".into()]);
    shlex::try_join(words.iter().map(String::as_str)).expect("an argument cannot hold a NUL")
}
