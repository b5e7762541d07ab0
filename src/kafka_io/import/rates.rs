//! Gives each partition its write rate, and says where one is missing.

use super::facts::Facts;
use crate::cluster_file::{PartitionEntry, TopicEntry};
use crate::input::suggest;
use crate::units::{Rate, counted, listed};

pub(super) fn assign(facts: &Facts, topics: &mut [TopicEntry], warnings: &mut Vec<String>) {
    if facts.topics.values().all(|topic| topic.rates.is_empty()) {
        warnings.push(format!(
            "NO WRITE RATES: logs will not grow and nothing competes with a copy, so durations will be too short, \
             and a throttle that can never finish will seem to.{}",
            facts.advice("Add a CSV with the columns topic and write_rate, or the result of a Prometheus query.")
        ));
        return;
    }
    let mut missing = Vec::new();
    for TopicEntry { name, partitions, .. } in topics {
        let (rates, partitions) = (&facts.topics[name.as_str()].rates, partitions.as_deref_mut().unwrap_or_default());
        if let Some(total) = rates.get(&None) {
            split(total.value, partitions);
        } else if rates.is_empty() {
            missing.push(format!("`{name}`"));
        } else {
            for entry in partitions {
                entry.write_rate = rates.get(&Some(entry.partition)).map(|rate| rate.value);
                missing.extend(entry.write_rate.is_none().then(|| format!("{name}-{}", entry.partition)));
            }
        }
    }
    if !missing.is_empty() {
        warnings.push(format!(
            "NO WRITE RATE for {}: taken as idle, so durations may be too short.{}",
            listed(missing),
            facts.advice("Give 0 for what is idle.")
        ));
    }
    report_unused(facts, warnings);
}

/// By size, or evenly if all are empty.
fn split(total: Rate, partitions: &mut [PartitionEntry]) {
    let size = |entry: &PartitionEntry| entry.size.unwrap_or_default().as_f64();
    let (sum, count) = (partitions.iter().map(size).sum::<f64>(), partitions.len() as f64);
    for entry in partitions {
        entry.write_rate = Some(Rate(if sum > 0.0 { total.0 * size(entry) / sum } else { total.0 / count }));
    }
}

fn report_unused(facts: &Facts, warnings: &mut Vec<String>) {
    let (mut unused, mut first_topic) = (Vec::new(), None);
    for (name, topic) in facts.topics.iter().filter(|(_, topic)| !topic.rates.is_empty()) {
        if topic.rows.is_empty() {
            first_topic.get_or_insert(name);
            unused.push(format!("`{name}`"));
        } else {
            let unknown = topic.rates.keys().flatten().filter(|partition| !topic.rows.contains_key(partition));
            unused.extend(unknown.map(|partition| format!("{name}-{partition}")));
        }
    }
    if !unused.is_empty() {
        let near = first_topic.and_then(|name| suggest(name, facts.listed_topics().map(|(known, _)| known)));
        warnings.push(format!(
            "left out {} for unknown topics or partitions: {}.{}",
            counted(unused.len(), "write rate"),
            listed(unused),
            near.map_or(String::new(), |near| format!(" Did you mean `{near}`?"))
        ));
    }
}
