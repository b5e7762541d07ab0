//! What `kafka-reassign-partitions` says of a plan file that it cannot use.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::Reply;
use super::answer::joined;
use crate::cluster::release::Release;
use crate::kafka_io::dialect::Dialect;

const EMPTY: &str = "Partition reassignment list cannot be empty";

#[derive(Debug)]
pub(crate) struct PlanFault(String);

impl PlanFault {
    /// `None` if the tool would end with a message of its JSON library, or find no fault.
    pub(super) fn of(text: &str) -> Option<Self> {
        in_kafkas_words(text).map(Self)
    }

    pub fn reply(&self, release: Release) -> Reply {
        let dialect = Dialect::of(release);
        let words =
            if dialect.old_reassign && self.0 == EMPTY { "Partition reassignment data file is empty" } else { &self.0 };
        let (line, status) = dialect.reassign_failure(words);
        Reply { printed: line + "\n", status, ..Reply::default() }
    }
}

#[derive(Deserialize)]
struct File {
    version: Option<i64>,
    #[serde(default)]
    partitions: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    topic: String,
    partition: i64,
    replicas: Vec<i64>,
    log_dirs: Option<Vec<String>>,
}

fn in_kafkas_words(text: &str) -> Option<String> {
    let file: File = serde_json::from_str(text).ok()?;
    if let Some(version) = file.version.filter(|&version| version != 1) {
        return Some(format!("Not supported version field value {version}"));
    }
    if file.partitions.is_empty() {
        return Some(EMPTY.into());
    }
    let mut seen = BTreeSet::new();
    file.partitions.iter().find_map(|Entry { topic, partition, replicas, log_dirs }| {
        let (name, mut brokers) = (format!("{topic}-{partition}"), BTreeSet::new());
        if let Some(dirs) = log_dirs.as_ref().filter(|dirs| dirs.len() != replicas.len()) {
            let dirs = joined(dirs, ", ");
            return Some(format!(
                "Size of replicas list {replicas:?} is different from size of log dirs list [{dirs}] \
                 for partition {name}"
            ));
        }
        if replicas.is_empty() {
            return Some("Partition replica list cannot be empty".into());
        }
        if !seen.insert(name.clone()) {
            return Some(format!("Partition reassignment contains duplicate topic partitions: {name}"));
        }
        let twice = replicas.iter().find(|&&id| !brokers.insert(id))?;
        Some(format!(
            "Partition replica lists may not contain duplicate entries: {name} contains multiple entries for {twice}"
        ))
    })
}
