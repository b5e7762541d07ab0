//! Where the sessions with real brokers are, and what of them must be the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;

pub fn folder(release: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/transcripts").join(release)
}

/// The lines without what cannot be the same: topic ids, Java's stack traces, the order of
/// topics and of a plan's entries, and which of the listed brokers a random plan picks.
pub fn comparable(transcript: &str) -> Vec<String> {
    let stack_trace = Regex::new(r"(?m)^org\.apache\.kafka\.tools\..*\n(\t.*\n)+\n").unwrap();
    let text = stack_trace.replace_all(transcript, "");
    let text = Regex::new(r"TopicId: [\w-]{22}").unwrap().replace_all(&text, "TopicId: ID");
    let lines: Vec<&str> = text.lines().collect();
    let line = |(at, line): (usize, &&str)| match line.starts_with(r#"{"version":1,"partitions""#) {
        true => plan_entries(line, lines[at - 1].starts_with("Proposed")),
        false => (*line).to_owned(),
    };
    let mut lines: Vec<String> = lines.iter().enumerate().map(line).collect();
    let is_row = |line: &String| line.starts_with("\tTopic: ");
    for rows in lines.chunk_by_mut(|one, next| is_row(one) && is_row(next)) {
        rows.sort_by_key(|row| row.split('\t').nth(1).map(str::to_owned));
    }
    lines
}

fn plan_entries(line: &str, is_random: bool) -> String {
    let plan: Value = serde_json::from_str(line).unwrap();
    let (mut entries, mut brokers) = (BTreeSet::new(), BTreeSet::new());
    for mut entry in plan["partitions"].as_array().unwrap().clone() {
        let replicas: BTreeSet<u64> = serde_json::from_value(entry["replicas"].clone()).unwrap();
        if is_random {
            entry["replicas"] = replicas.len().into();
        }
        brokers.extend(replicas);
        entries.insert(entry.to_string());
    }
    format!("{} bytes, on {brokers:?}: {entries:?}", line.len())
}
