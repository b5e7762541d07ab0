//! A page's summary for a terminal.

use super::{Block, Cell, NOT_MODELLED, Page};
use crate::report::terminal::{section, table, wrap};

impl Page {
    /// The verdict, the summary's sections and the assumptions.
    pub fn text(&self) -> String {
        let mut parts = vec![wrap(&format!("{}. {}", self.verdict.label, self.verdict.text), "", "")];
        parts.extend(self.summary_sections().map(|one| section(&one.heading, one.blocks.iter().map(block).collect())));
        let assumed = self.assumptions.iter().map(String::as_str).chain([NOT_MODELLED]);
        parts.push(section("Assumed", assumed.map(|text| wrap(text, "  ", "    ")).collect()));
        parts.push(wrap(&format!("{}.", self.origin.subject), "", ""));
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }
}

fn block(block: &Block) -> String {
    match block {
        Block::Text(text) => wrap(text, "  ", "  "),
        Block::Notes(notes) => {
            notes.iter().map(|note| wrap(&format!("{}: {}", note.label, note.text), "  ", "    ")).collect()
        }
        Block::Table(cells) => {
            let header: Vec<&str> = cells.header.iter().map(String::as_str).collect();
            let plain = |cell: &Cell| cell.signed().replace('\u{a0}', " ");
            table(&header, cells.rows.iter().map(|row| row.iter().map(plain).collect()), &cells.left)
        }
        Block::Charts(_) => String::new(),
    }
}
