//! Whether the sources cover the whole cluster, with marks and warnings where they plainly do not.

use super::facts::{Facts, TopicFacts};
use super::liveness::named;
use crate::cluster::BrokerId;
use crate::cluster::unknown::Fact;
use crate::cluster_file::{BrokerEntry, LogDirEntry, TopicEntry};
use crate::input::InputError;
use crate::units::{counted, listed};

const LIST_EVERYTHING: &str = "save kafka-topics --describe with no filter";

/// True if nothing suggests that partitions are missing. Without any, there is nothing to import.
pub(super) fn check(facts: &Facts, warnings: &mut Vec<String>) -> Result<bool, InputError> {
    if facts.listed_topics().next().is_none() {
        return Err(facts.no_partitions.clone().unwrap_or_else(|| {
            InputError::new(
                "none of the files lists partitions with their leaders and replicas",
                "add the output of kafka-topics --describe, or of kcat -L",
            )
        }));
    }
    let (mut short, mut headless, mut unlisted) = (Vec::new(), Vec::new(), Vec::new());
    for (name, topic) in &facts.topics {
        let rows = topic.rows.len();
        match &topic.partition_count {
            Some(count) if rows > count.value => {
                let cause = format!("`{name}` has {} here, but {rows} are listed", counted(count.value, "partition"));
                return Err(count.place.error(cause, "check for rows of another topic or cluster, or save it again"));
            }
            Some(count) if rows < count.value => short.push(format!("`{name}` ({rows} of {})", count.value)),
            None if rows > 0 => headless.push(format!("`{name}`")),
            _ if has_unlisted_logs(topic) => unlisted.push(format!("`{name}`")),
            _ => {}
        }
    }
    let before = warnings.len();
    let mut partial = |detail: String| {
        warnings.push(format!(
            "the listing is partial: {detail}. What it leaves out carries no data or traffic in the simulation; \
             {LIST_EVERYTHING}."
        ));
    };
    if !short.is_empty() {
        partial(format!("it has fewer rows than partitions for {}", listed(short)));
    }
    if !unlisted.is_empty() {
        partial(format!("kafka-log-dirs shows more partitions, of {}", listed(unlisted)));
    }
    if !headless.is_empty() {
        partial(format!("the rows of {} have no topic header, as in a filtered listing", listed(headless)));
    } else if !facts.all_topics {
        partial("the command asked for chosen topics only".into());
    }
    Ok(warnings.len() == before)
}

fn has_unlisted_logs(topic: &TopicFacts) -> bool {
    topic.logs.keys().any(|partition| !topic.rows.contains_key(partition))
}

/// Marks `fact` on the brokers that lack it, and gives their ids.
fn mark(brokers: &mut [BrokerEntry], fact: Fact, lacks: impl Fn(&BrokerEntry) -> bool) -> Vec<BrokerId> {
    let lacking = brokers.iter_mut().filter(|broker| lacks(broker));
    let ids = lacking.filter_map(|broker| {
        broker.unknown.push(fact);
        broker.id
    });
    ids.collect()
}

/// A broker that is listed with no rack is known to have none.
pub(super) fn mark_racks(facts: &Facts, brokers: &mut [BrokerEntry], warnings: &mut Vec<String>) {
    let is_unlisted = |broker: &BrokerEntry| broker.id.and_then(|id| facts.brokers.get(&id)?.rack.as_ref()).is_none();
    let unknown = mark(brokers, Fact::Rack, is_unlisted);
    let rackless = brokers.iter().filter(|broker| broker.rack.is_none() && !is_unlisted(broker));
    let rackless: Vec<_> = rackless.filter_map(|broker| broker.id).collect();
    if unknown.len() == brokers.len() {
        let empty = if facts.brokers.is_empty() { " or brokers that hold no replica" } else { "" };
        warnings.push(format!(
            "NO RACKS: no file shows racks{empty}, so no move can be planned or called safe. Add the output of \
             kafka-broker-api-versions."
        ));
    } else if !unknown.is_empty() {
        warnings.push(format!(
            "NO RACK is known for {}, so no move can be planned or called safe. Add `rack` in the cluster file, or \
             take it out of `unknown` if there is none.",
            named(&unknown)
        ));
    }
    if !rackless.is_empty() && brokers.iter().any(|broker| broker.rack.is_some()) {
        warnings.push(format!("no rack is set on {}, though other brokers have one.", named(&rackless)));
    }
}

/// Where no broker answered it is the sizes that are unknown, and giving those is enough.
pub(super) fn mark_log_dirs(facts: &Facts, brokers: &mut [BrokerEntry], warnings: &mut Vec<String>) {
    let some_answered = brokers.iter().any(|broker| broker.log_dirs.is_some());
    let silent = mark(brokers, Fact::LogDirs, |broker| some_answered && broker.log_dirs.is_none());
    if !silent.is_empty() {
        warnings.push(format!(
            "NO LOG DIRECTORIES for {}, so what is on disk there is unknown. {}, or add `log_dirs` in the cluster file.",
            named(&silent),
            if facts.is_live { "Take the snapshot while every broker answers" } else { "Save kafka-log-dirs while every broker answers" }
        ));
    }
}

pub(super) fn mark_disks(brokers: &mut [BrokerEntry], warnings: &mut Vec<String>) {
    let is_sized = |dirs: &Vec<LogDirEntry>| dirs.iter().all(|dir| dir.disk.is_some() || dir.failed);
    let unknown = mark(brokers, Fact::Disk, |broker| !broker.log_dirs.as_ref().is_some_and(is_sized));
    if !unknown.is_empty() {
        warnings.push(format!(
            "NO DISK SIZE for {}, so nothing shows whether a move fits. Give --disk, or `disk` in the cluster file.",
            if unknown.len() == brokers.len() { "any broker".into() } else { named(&unknown) }
        ));
    }
}

/// Logs show which brokers hold what a listing left out. Without them it may be any.
pub(super) fn mark_replicas(facts: &Facts, brokers: &mut [BrokerEntry]) {
    let (mut holders, mut is_any) = (facts.hide_logs.clone(), !facts.all_topics && !facts.is_live);
    for topic in facts.topics.values() {
        let unlisted = topic.logs.iter().filter(|(partition, _)| !topic.rows.contains_key(partition));
        holders.extend(unlisted.flat_map(|(_, logs)| logs).map(|log| log.broker));
        is_any |= topic.partition_count.as_ref().is_some_and(|count| topic.rows.len() < count.value);
    }
    let is_any = is_any && holders.is_empty();
    mark(brokers, Fact::Replicas, |broker| is_any || broker.id.is_some_and(|id| holders.contains(&id)));
}

pub(super) fn mark_consumers(facts: &Facts, topics: &mut [TopicEntry], warnings: &mut Vec<String>) {
    let unknown: Vec<_> = topics.iter_mut().filter(|topic| topic.consumer_groups.is_none()).collect();
    if !unknown.is_empty() {
        warnings.push(format!(
            "NO CONSUMERS: {}, so outgoing traffic is unknown. Give --consumer-groups, or each topic's \
             `consumer_groups` in the cluster file.",
            if facts.is_live { "not every group could be read" } else { "no tool's output shows them" }
        ));
    }
    unknown.into_iter().for_each(|topic| topic.unknown.push(Fact::ConsumerGroups));
}
