//! Where a command's results, warnings and failures go.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use annotate_snippets::Renderer;
use tempfile::NamedTempFile;

use super::drafts;
use crate::input::InputError;

/// Why a command did not succeed.
pub(super) enum Failure {
    /// The scenario's own checks failed. The results say which.
    Expectations,
    Input(InputError),
    /// No broker of a live cluster answers.
    #[cfg(any(feature = "serve", feature = "snapshot"))]
    Unreachable(InputError),
    Output {
        target: String,
        error: io::Error,
    },
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::Input(error)
    }
}

impl Failure {
    /// The message and the exit status. Failed checks have no message of their own.
    pub fn explained(self) -> Option<(InputError, u8)> {
        Some(match self {
            Self::Expectations => return None,
            Self::Input(error) => (error, 2),
            #[cfg(any(feature = "serve", feature = "snapshot"))]
            Self::Unreachable(error) => (error, 3),
            Self::Output { target, error } => {
                let remedy = "check that the folder exists, is writable and has space";
                (InputError::new(format!("cannot write {target}: {error}"), remedy), 3)
            }
        })
    }

    /// Tells the user, and gives the exit status.
    pub fn report(self) -> ExitCode {
        let Some((error, status)) = self.explained() else { return ExitCode::from(1) };
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(anstream::stderr(), "{}", error.render(&Renderer::styled()));
        ExitCode::from(status)
    }
}

pub(super) fn warn(message: &str) {
    note(&format!("warning: {message}"));
}

/// Writes a line of progress or advice to standard error.
pub(super) fn note(message: &str) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// Writes a result to standard output. A reader that has seen enough and gone is no failure.
pub(super) fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Output { target: "to standard output".into(), error })
        }
        _ => Ok(()),
    }
}

/// A file that appears whole or not at all. Open it before the work, so a bad path fails at once.
pub(super) struct Output {
    path: PathBuf,
    sink: Sink,
    error: Option<io::Error>,
}

enum Sink {
    Stdout(String),
    /// A draft beside the file, which takes its place at the end.
    Draft(BufWriter<NamedTempFile>),
    /// A device or pipe, which cannot be replaced.
    Stream(BufWriter<std::fs::File>),
}

impl Output {
    /// Opens `path`, or standard output for `None` or `-`. It refuses to replace one of `inputs`.
    pub fn open(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Self, Failure> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            return Ok(Self { path: PathBuf::new(), sink: Sink::Stdout(String::new()), error: None });
        };
        Self::check_not_input(path, inputs)?;
        let real = path.canonicalize().ok().filter(|real| real.is_file());
        let sink = if real.is_none() && path.exists() {
            std::fs::File::create(path).map(|file| Sink::Stream(BufWriter::new(file)))
        } else {
            drafts::beside(real.as_deref().unwrap_or(path)).map(|file| Sink::Draft(BufWriter::new(file)))
        };
        let sink = sink.map_err(|error| Failure::Output { target: path.display().to_string(), error })?;
        Ok(Self { path: real.unwrap_or_else(|| path.to_owned()), sink, error: None })
    }

    pub fn check_not_input(path: &Path, inputs: &[PathBuf]) -> Result<(), InputError> {
        let real = path.canonicalize().ok().filter(|real| real.is_file());
        if real.is_some() && inputs.iter().any(|input| input.canonicalize().ok() == real) {
            let cause = format!("{} is one of the inputs", path.display());
            return Err(InputError::new(cause, "choose another name for the output"));
        }
        Ok(())
    }

    /// Appends `text`. A failure is kept for [`Output::finish`] to report.
    pub fn write(&mut self, text: &str) {
        let written = match &mut self.sink {
            Sink::Stdout(all) => return all.push_str(text),
            Sink::Draft(file) => file.write_all(text.as_bytes()),
            Sink::Stream(file) => file.write_all(text.as_bytes()),
        };
        self.error = self.error.take().or(written.err());
    }

    pub fn finish(self) -> Result<(), Failure> {
        let finished = match (self.error, self.sink) {
            (Some(error), _) => Err(error),
            (None, Sink::Stdout(all)) => return print(&all),
            (None, Sink::Stream(mut file)) => file.flush(),
            (None, Sink::Draft(file)) => {
                file.into_inner().map_err(io::Error::from).and_then(|draft| Ok(draft.persist(&self.path).map(drop)?))
            }
        };
        finished.map_err(|error| Failure::Output { target: self.path.display().to_string(), error })
    }

    /// Writes `text` as the whole file.
    pub fn save(mut self, text: &str) -> Result<(), Failure> {
        self.write(text);
        self.finish()
    }
}
