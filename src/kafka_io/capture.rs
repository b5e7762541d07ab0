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
pub(crate) use pattern;

/// `source` with plain spaces and line ends, whole JSON, and no colour codes or invisible marks.
/// Every line keeps its number.
pub(super) fn tidy(source: &Source) -> Cow<'_, Source> {
    let noise = pattern!(r"\r+\n?|\x1b\[[0-9;?]*[A-Za-z]|[\p{Zs}\p{Cf}\x00\x1a--\x20]");
    let plain = |found: &Captures| match found[0].chars().next() {
        Some('\r') => "\n",
        Some(c) if c.is_whitespace() => " ",
        _ => "",
    };
    let text = noise.replace_all(&source.text, plain);
    match rejoin_json(&text).map_or(text, Cow::Owned) {
        Cow::Borrowed(_) => Cow::Borrowed(source),
        Cow::Owned(text) => Cow::Owned(Source::new(&source.name, text)),
    }
}

/// Mends the one-line JSON of a tool that a terminal has wrapped. `None` if there is none.
fn rejoin_json(text: &str) -> Option<String> {
    const WIDEST_TERMINAL: usize = 1000;
    let (mut mended, mut copied, mut lines) = (String::new(), 0, Lines::new(text));
    while let Some(line) = lines.peek() {
        if !line.starts_with("{\"") || line.len() > WIDEST_TERMINAL {
            lines.next();
            continue;
        }
        let start = text.len() - lines.rest.len();
        let Some((document, wrapped)) = bracketed(lines.rest) else { break };
        lines.skip_past(document);
        if wrapped {
            mended += &text[copied..start];
            mended.extend(document.split('\n').chain(document.matches('\n')));
            copied = start + document.len();
        }
    }
    (copied > 0).then(|| mended + &text[copied..])
}

/// `text` up to the brace that closes its first, and whether a line ends inside a token there.
fn bracketed(text: &str) -> Option<(&str, bool)> {
    let (mut depth, mut quoted, mut escaped, mut wrapped) = (0, false, false, false);
    let (bytes, in_word) = (text.as_bytes(), |byte: u8| byte.is_ascii_alphanumeric() || b".+-".contains(&byte));
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'\n' => wrapped |= quoted || in_word(bytes[at - 1]) && in_word(*bytes.get(at + 1)?),
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b'{' if !quoted => depth += 1,
            b'}' if !quoted && depth == 1 => return Some((&text[..=at], wrapped)),
            b'}' if !quoted => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The lines of a text, for readers that look ahead or take several at once.
pub(super) struct Lines<'a> {
    pub rest: &'a str,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    pub fn peek(&self) -> Option<&'a str> {
        (!self.rest.is_empty()).then(|| self.rest.split_once('\n').map_or(self.rest, |(line, _)| line))
    }

    pub fn next_if(&mut self, wanted: impl FnOnce(&str) -> bool) -> Option<&'a str> {
        self.peek().filter(|line| wanted(line)).and_then(|_| self.next())
    }

    /// Moves to the end of `part`, a slice of what is left.
    pub fn skip_past(&mut self, part: &str) {
        self.rest = &self.rest[part.as_ptr().addr() + part.len() - self.rest.as_ptr().addr()..];
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let line = self.peek()?;
        self.rest = self.rest[line.len()..].strip_prefix('\n').unwrap_or(&self.rest[line.len()..]);
        Some(line)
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
