//! Input files as text, and errors that point into them.

mod error;
#[cfg_attr(not(feature = "fs"), path = "no_files.rs")]
pub(crate) mod files;
mod json;

use std::ops::Range;
use std::path::Path;

pub use error::InputError;
pub(crate) use error::{Problem, suggest};
pub(crate) use json::{ListOr, TextOr};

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
        Ok(Self::new(path.display().to_string(), files::read(path)?))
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
