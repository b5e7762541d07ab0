//! Input files as text, and errors that point into them.

mod error;
mod json;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

pub use error::InputError;
pub(crate) use error::{Problem, suggest};
pub(crate) use json::{ListOr, TextOr};

use crate::units::Bytes;

const MAX_FILE_SIZE: Bytes = Bytes(1_000_000_000);

/// The text of one input, and the name that errors call it by.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Reads UTF-8, or UTF-16 with a byte-order mark. `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let name = path.display().to_string();
        let bytes = read_bounded(path).map_err(|error| {
            let remedy = match error.kind() {
                io::ErrorKind::FileTooLarge => "check that this is the file you meant",
                _ => "check the path and the file's permissions",
            };
            InputError::new(format!("cannot read {name}: {error}"), remedy)
        })?;
        Ok(Self::new(name, encoding_rs::UTF_8.decode(&bytes).0))
    }

    /// An error about the bytes `span` of the text.
    pub fn error_at(&self, span: Range<usize>, cause: impl Into<String>, remedy: impl Into<String>) -> InputError {
        InputError::new(cause, remedy).at(self, span)
    }

    /// An error about the file as a whole.
    pub fn error(&self, cause: impl Into<String>, remedy: impl Into<String>) -> InputError {
        InputError::new(format!("{}: {}", self.name, cause.into()), remedy)
    }

    /// Where `part`, a slice of this text, lies in it.
    pub fn span_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over the limit of {MAX_FILE_SIZE}"));
    let (reader, size): (Box<dyn Read>, u64) = if path == Path::new("-") {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    if size > MAX_FILE_SIZE.0 {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    match reader.take(MAX_FILE_SIZE.0 + 1).read_to_end(&mut bytes)? as u64 {
        read if read > MAX_FILE_SIZE.0 => Err(too_large()),
        _ => Ok(bytes),
    }
}
