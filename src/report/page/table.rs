//! A table whose cells may be marked as good or bad.

use super::Tone;

pub(crate) struct Table {
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<Cell>>,
    /// The columns that hold words. The others hold numbers, and are aligned right.
    pub(super) left: Vec<usize>,
}

#[derive(Clone)]
pub(crate) struct Cell {
    pub(super) text: String,
    pub(super) tone: Tone,
}

impl Table {
    /// Columns are aligned right, except those in `left`.
    pub fn new(
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
        left: &[usize],
    ) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::from_iter(rows), left: left.to_vec() }
    }
}

impl Cell {
    pub fn new(text: impl ToString) -> Self {
        Self::marked(text, Tone::Neutral)
    }

    pub fn marked(text: impl ToString, tone: Tone) -> Self {
        Self { text: text.to_string(), tone }
    }

    /// The text after its tone's sign.
    pub(super) fn signed(&self) -> String {
        if self.tone == Tone::Neutral { self.text.clone() } else { format!("{}\u{a0}{}", self.tone.sign(), self.text) }
    }
}
