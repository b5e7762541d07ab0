//! A page's summary as Markdown, for a ticket or a pull request.

use super::{Block, NOT_MODELLED, Page, Table, code_spans, printable};

impl Page {
    pub fn markdown(&self) -> String {
        let figures = self.figures.iter().map(|figure| {
            let detail = if figure.detail.is_empty() { String::new() } else { format!(" ({})", prose(&figure.detail)) };
            format!("{}: **{}**{detail}", escaped(&figure.label), escaped(&figure.value))
        });
        let mut parts = vec![
            format!("# {}", escaped(&self.title)),
            format!("**{}.** {}", escaped(&self.verdict.label), prose(&self.verdict.text)),
            list(figures),
        ];
        for section in self.summary_sections() {
            let blocks: Vec<String> = section.blocks.iter().filter_map(block).collect();
            parts.extend((!blocks.is_empty()).then(|| format!("## {}", escaped(&section.heading))));
            parts.extend(blocks);
        }
        parts.extend([
            "## Assumed".into(),
            list(self.assumptions.iter().map(String::as_str).chain([NOT_MODELLED]).map(prose)),
            "## Reproduce".into(),
            escaped(&self.origin.sentence()),
            // An indented block has no closing fence that the command could contain.
            format!("    {}", printable(&self.origin.command)),
        ]);
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n") + "\n"
    }
}

fn block(block: &Block) -> Option<String> {
    match block {
        Block::Text(text) => Some(prose(text)),
        Block::Notes(notes) => {
            Some(list(notes.iter().map(|note| format!("**{}:** {}", escaped(&note.label), prose(&note.text)))))
        }
        Block::Table(rows) => Some(table(rows)),
        Block::Charts(_) => None,
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let rule = (0..table.header.len()).map(|column| if table.left.contains(&column) { "---" } else { "--:" }.into());
    let head = [table.header.iter().map(|name| escaped(name)).collect(), rule.collect()];
    let rows = table.rows.iter().map(|row| row.iter().map(|cell| escaped(&cell.signed())).collect());
    head.into_iter().chain(rows).map(line).collect::<Vec<_>>().join("\n")
}

fn prose(text: &str) -> String {
    let part = |(part, is_code): (&str, bool)| if is_code { format!("`{part}`") } else { escaped(part) };
    let written: String = code_spans(printable(text).trim_start()).into_iter().map(part).collect();
    // At the start of a line these would begin a list.
    let digits = written.len() - written.trim_start_matches(|letter: char| letter.is_ascii_digit()).len();
    let (number, rest) = written.split_at(digits);
    let markers: &[&str] = if digits == 0 { &["-", "+"] } else { &[". ", ") "] };
    if markers.iter().any(|marker| rest.starts_with(marker)) { format!("{number}\\{rest}") } else { written }
}

/// `text` with nothing left in it that Markdown, or HTML within it, would act on.
fn escaped(text: &str) -> String {
    let mut written = String::new();
    for letter in printable(text).chars() {
        match letter {
            // After a letter an underscore cannot open an emphasis.
            '_' if written.ends_with(char::is_alphanumeric) => written.push(letter),
            '<' => written.push_str("&lt;"),
            '>' => written.push_str("&gt;"),
            '&' => written.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' => written.extend(['\\', letter]),
            _ => written.push(letter),
        }
    }
    written.replace("://", "\\://").replace("www.", "www\\.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_text_is_escaped() {
        assert_eq!(escaped("<b>[a](http://x)|\n# *"), r"&lt;b&gt;\[a\](http\://x)\| \# \*");
        assert_eq!(prose("- set `disk_throughput`"), r"\- set `disk_throughput`");
        assert_eq!(prose("1. `<i>`"), r"1\. \`&lt;i&gt;\`");
        assert_eq!(prose("1.5 times"), "1.5 times");
    }
}
