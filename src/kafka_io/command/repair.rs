//! Suggests the line that was meant, when a web page has eaten its spaces or changed its dashes.

use super::flags::Flags;
use super::syntax::join;
use super::tools::Tool;
use crate::input::Problem;

/// `problem`, with the mended line as its remedy if there is one that parses.
pub(super) fn improve(words: &[String], problem: Problem) -> Problem {
    match mend(words).filter(|mended| Flags::parse(mended).is_ok()) {
        Some(mended) => Problem::new(
            "this line seems to have lost spaces or dashes on its way here",
            format!("did you mean: {}", join(&mended)),
        ),
        None => problem,
    }
}

fn mend(words: &[String]) -> Option<Vec<String>> {
    let words: Vec<String> =
        words.iter().map(|word| word.replace(['–', '—', '−'], "--").replace("---", "--")).collect();
    let pieces: Vec<&str> = words.iter().flat_map(|word| split_before_dashes(word)).collect();
    let at = pieces.iter().position(|piece| Tool::named(piece).is_some())?;
    let tool = Tool::named(pieces[at])?;
    let arguments = pieces[at + 1..].iter().flat_map(|piece| split_after_flag(tool, piece));
    Some(pieces[..=at].iter().copied().chain(arguments).filter(|piece| !piece.is_empty()).map(str::to_owned).collect())
}

fn split_before_dashes(word: &str) -> Vec<&str> {
    let starts = word.match_indices("--").map(|(at, _)| at).filter(|&at| at > 0);
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([word.len()]).collect();
    bounds.windows(2).map(|pair| &word[pair[0]..pair[1]]).collect()
}

/// Parts `--topictest4` after the longest flag that takes a value.
fn split_after_flag<'a>(tool: &Tool, piece: &'a str) -> [&'a str; 2] {
    let name = piece.strip_prefix("--").unwrap_or_default();
    let flag = tool.flags.iter().filter(|flag| name.starts_with(flag.name)).max_by_key(|flag| flag.name.len());
    match flag.filter(|flag| flag.value.is_some() && !name[flag.name.len()..].starts_with(['=', '-'])) {
        Some(flag) => piece.split_at(flag.name.len() + 2).into(),
        None => [piece, ""],
    }
}
