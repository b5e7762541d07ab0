//! Whether the listings cover the whole cluster, and warnings where they plainly do not.

use super::facts::{Facts, TopicFacts};
use crate::cluster_file::BrokerEntry;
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

pub(super) fn check_racks(facts: &Facts, brokers: &[BrokerEntry], warnings: &mut Vec<String>) {
    let rackless: Vec<_> =
        brokers.iter().filter(|broker| broker.rack.is_none()).filter_map(|broker| broker.id).collect();
    if !facts.is_live && facts.brokers.values().all(|broker| broker.rack.is_none()) {
        let empty = if facts.brokers.is_empty() { " or brokers that hold no replica" } else { "" };
        warnings.push(format!(
            "no file shows racks{empty}. Add the output of kafka-broker-api-versions, or plans will ignore them."
        ));
    } else if (1..brokers.len()).contains(&rackless.len()) {
        warnings.push(format!(
            "no rack is known for {}, though other brokers have one. Add `rack` in the cluster file.",
            super::liveness::named(&rackless)
        ));
    }
}
