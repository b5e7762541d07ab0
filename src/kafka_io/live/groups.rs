//! How many consumer groups read each topic: those that have committed an offset in it.

use std::collections::{BTreeMap, BTreeSet};

use kafka_protocol::messages::{GroupId, ListGroupsRequest, OffsetFetchRequest};

use super::brokers::Brokers;
use super::client::{Fault, Link};
use crate::units::listed;

const WHAT: &str = "consumer groups";

struct Group {
    has_no_members: bool,
    topics: Result<BTreeSet<String>, Fault>,
}

/// `None` unless every broker lists its groups and every group its offsets: any topic may have more readers.
pub(super) fn read(brokers: &mut Brokers, warnings: &mut Vec<String>) -> Option<BTreeMap<String, u32>> {
    let answers = brokers.ask_each(WHAT, |_, link| coordinated_by(link));
    let mut is_whole = brokers.all_gave(&answers);
    // A group whose coordinator is changing can be listed twice.
    let groups: BTreeMap<String, Group> = answers.into_values().flatten().collect();
    let (mut counts, mut idle) = (BTreeMap::new(), Vec::new());
    for (name, Group { has_no_members, topics }) in groups {
        match topics {
            Ok(topics) => {
                idle.extend((has_no_members && !topics.is_empty()).then(|| format!("`{}`", name.escape_debug())));
                topics.into_iter().for_each(|topic| *counts.entry(topic).or_default() += 1);
            }
            Err(fault) => {
                brokers.gaps.note(WHAT, None, fault);
                is_whole = false;
            }
        }
    }
    if is_whole && !idle.is_empty() {
        warnings.push(format!(
            "counted consumer groups that have offsets but no members: {}. If they no longer read, lower \
             `consumer_groups` in the cluster file.",
            listed(idle)
        ));
    }
    is_whole.then_some(counts)
}

fn coordinated_by(link: &mut Link) -> Result<Vec<(String, Group)>, Fault> {
    let listing = link.send(&ListGroupsRequest::default())?;
    Fault::check(listing.error_code)?;
    // Connect workers, schema registries and share groups keep no offsets here.
    let readers = listing.groups.iter().filter(|group| ["consumer", "streams", ""].contains(&&*group.protocol_type));
    let readers = readers.map(|group| {
        let has_no_members = group.group_state.as_str() == "Empty";
        (group.group_id.to_string(), Group { has_no_members, topics: topics_of(link, &group.group_id) })
    });
    Ok(readers.collect())
}

fn topics_of(link: &mut Link, group: &GroupId) -> Result<BTreeSet<String>, Fault> {
    let offsets = link.send(&OffsetFetchRequest::default().with_group_id(group.clone()).with_topics(None))?;
    Fault::check(offsets.error_code)?;
    let read = offsets.topics.iter().filter(|topic| topic.partitions.iter().any(|it| it.committed_offset >= 0));
    Ok(read.map(|topic| topic.name.to_string()).collect())
}
