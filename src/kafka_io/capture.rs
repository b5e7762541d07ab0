//! Text as it is saved from a terminal, a chat or a web page: what to look past, and the JSON in it.

use std::borrow::Cow;

use regex::Captures;
use serde::de::IgnoredAny;

use crate::input::{InputError, Source};

/// A pattern that is compiled on first use.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"));
        &*PATTERN
    }};
}
pub(super) use pattern;

/// `source` with plain spaces and line ends, and without colour codes or invisible marks.
pub(super) fn tidy(source: &Source) -> Cow<'_, Source> {
    let noise = pattern!(r"\r+\n?|\x1b\[[0-9;?]*[A-Za-z]|[\p{Zs}\p{Cf}\x1a--\x20]");
    let plain = |found: &Captures| match found[0].chars().next() {
        Some('\r') => "\n",
        Some(c) if c.is_whitespace() => " ",
        _ => "",
    };
    match noise.replace_all(&source.text, plain) {
        Cow::Borrowed(_) => Cow::Borrowed(source),
        Cow::Owned(text) => Cow::Owned(Source::new(&source.name, text)),
    }
}

/// The JSON value that `text`, a slice of `source`, starts with.
pub(super) fn leading_json<'a>(source: &Source, text: &'a str) -> Result<&'a str, InputError> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Err(error)) => Err(source.json_error(text, &error)),
        _ => Ok(&text[..values.byte_offset()]),
    }
}
