//! Bad input: the file, the place, the cause and a remedy.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::Source;

/// Input that cannot be used. Its `Display` shows the place, the cause and a remedy.
#[derive(Clone, Debug)]
pub struct InputError {
    cause: String,
    remedy: String,
    place: Option<Box<Place>>,
}

#[derive(Clone, Debug)]
struct Place {
    file: String,
    line: usize,
    excerpt: String,
    span: Range<usize>,
}

impl InputError {
    pub(crate) fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into(), place: None }
    }

    pub(super) fn at(mut self, source: &Source, span: Range<usize>) -> Self {
        let text = &source.text;
        let boundary = |at: usize| (0..=at).rfind(|&i| text.is_char_boundary(i)).unwrap_or(0);
        let start = boundary(span.start.min(text.trim_end().len()));
        let line_start = text[..start].rfind('\n').map_or(0, |i| i + 1);
        // A generated file can be one line of many megabytes; little of it is shown.
        let line_end = boundary(text[start..].find(['\r', '\n']).map_or(text.len(), |i| start + i).min(start + 200));
        self.place = Some(Box::new(Place {
            file: source.name.clone(),
            line: text[..start].matches('\n').count() + 1,
            excerpt: text[line_start..line_end].to_owned(),
            span: start - line_start..boundary(span.end.clamp(start, line_end)) - line_start,
        }));
        self
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// What to do about it.
    pub fn remedy(&self) -> &str {
        &self.remedy
    }

    /// The file and line (from 1) that hold the fault, if it has one place.
    pub fn location(&self) -> Option<(&str, usize)> {
        self.place.as_ref().map(|place| (place.file.as_str(), place.line))
    }

    pub(crate) fn render(&self, renderer: &Renderer) -> String {
        let snippet = self.place.iter().map(|place| {
            Snippet::source(&place.excerpt)
                .line_start(place.line)
                .path(&place.file)
                .annotation(AnnotationKind::Primary.span(place.span.clone()))
        });
        let report =
            Level::ERROR.primary_title(&self.cause).elements(snippet).element(Level::HELP.message(&self.remedy));
        renderer.render(&[report])
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

impl std::error::Error for InputError {}

/// A fault found in already parsed JSON. [`Source::locate`] turns it into an [`InputError`].
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    /// The keys and indexes that lead to the value, each after a slash.
    pub pointer: String,
    pub cause: String,
    pub remedy: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { pointer: String::new(), cause: cause.into(), remedy: remedy.into() }
    }

    /// The same fault, seen from the value that holds it under `path` (such as `topics/3`).
    pub fn under(mut self, path: impl fmt::Display) -> Self {
        self.pointer = format!("/{path}{}", self.pointer);
        self
    }
}

/// The known name that `given` most likely misspells.
pub(crate) fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name: &str| name.to_lowercase().replace(['-', '_', ' '], ".");
    let given = plain(given);
    let distances = known.into_iter().map(|name| (strsim::osa_distance(&given, &plain(name)), name));
    distances.min().filter(|&(distance, _)| distance <= 2 && distance * 2 < given.len()).map(|(_, name)| name)
}
