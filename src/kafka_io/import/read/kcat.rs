//! Reads `kcat -L`, as text or as JSON.

use serde::Deserialize;

use super::{Reader, ids, leader, number, parse_json, unreadable};
use crate::cluster::BrokerId;
use crate::input::InputError;
use crate::kafka_io::capture::pattern;
use crate::kafka_io::import::facts::{Place, Row};

const TOOL: &str = "kcat";

/// What earlier lines of a text listing say about the next.
#[derive(Default)]
pub(super) struct Context {
    topic: Option<String>,
    /// How many more of each the listing has announced.
    brokers_due: usize,
    topics_due: usize,
}

#[derive(Deserialize)]
struct Metadata<'a> {
    query: Option<Query>,
    brokers: Option<Vec<Id>>,
    #[serde(borrow, default)]
    topics: Vec<Topic<'a>>,
}

#[derive(Deserialize)]
struct Query {
    topic: String,
}

#[derive(Deserialize)]
struct Id {
    id: BrokerId,
}

#[derive(Deserialize)]
struct Topic<'a> {
    topic: &'a str,
    error: Option<String>,
    #[serde(default)]
    partitions: Vec<Partition>,
}

#[derive(Deserialize)]
struct Partition {
    partition: u32,
    leader: i32,
    replicas: Vec<Id>,
    isrs: Vec<Id>,
}

pub(super) fn recognises(line: &str) -> bool {
    pattern!(
        r#"Metadata for .* \(from broker|^(\S+:)?\s*(\d+ (brokers|topics):\s*$|broker \d+ at |topic "|partition \d+(,|\s*$))|, isrs:"#
    )
    .is_match(line)
}

impl<'a> Reader<'a, '_> {
    pub(super) fn kcat_line(&mut self, place: Place<'a>) -> Result<(), InputError> {
        let line = place.text;
        let count = |text: &str| number::<usize>("a count", text).map_err(|cause| unreadable(place, cause));
        if line.contains("Metadata for ") {
            self.finish_kcat();
            self.kcat_listing(line.contains("Metadata for all topics"), place);
        } else if let Some(found) = pattern!(r"(\d+) (brokers|topics):").captures(line) {
            let due = if &found[2] == "brokers" { &mut self.kcat.brokers_due } else { &mut self.kcat.topics_due };
            *due = count(&found[1])?;
        } else if let Some(found) = pattern!(r"broker (\d+) at ").captures(line) {
            let id = number("a broker id", &found[1]).map_err(|cause| unreadable(place, cause))?;
            self.kcat_broker(id, self.kcat.brokers_due == 1, place);
            self.kcat.brokers_due = self.kcat.brokers_due.saturating_sub(1);
        } else if let Some(found) = pattern!(r#"topic "(.*)" with (\d+) partitions:(.*)"#).captures(line) {
            self.kcat_topic(&found[1], count(&found[2])?, found[3].trim(), place)?;
            self.kcat.topic = Some(found[1].to_owned());
            self.kcat.topics_due = self.kcat.topics_due.saturating_sub(1);
        } else {
            let (partition, row) = self.kcat_row(place).map_err(|cause| unreadable(place, cause))?;
            let topic = self.kcat.topic.as_ref().ok_or_else(|| unreadable(place, "no topic comes before it".into()))?;
            self.facts.add_row(topic, partition, row)?;
        }
        Ok(())
    }

    fn kcat_row(&mut self, place: Place<'a>) -> Result<(u32, Row<'a>), String> {
        let mut text = place.text.to_owned();
        text.extend(self.lines.next_if(|next| pattern!(r"^\s*(isrs:|replicas:|[\d,]+\s*$)").is_match(next)));
        let row =
            pattern!(r"partition (\d+),\s*leader (\S+),\s*replicas:([\d, ]*),\s*isrs:([\d, ]*?)(?:, *[A-Za-z].*)?\s*$");
        let (_, [partition, led_by, replicas, isr]) =
            row.captures(&text).ok_or("it is not a whole line of kcat -L, and may be cut off")?.extract();
        Ok((number("a partition number", partition)?, Row::new(place, leader(led_by)?, ids(replicas)?, ids(isr)?)))
    }

    /// Ends a text listing.
    pub(super) fn finish_kcat(&mut self) {
        if std::mem::take(&mut self.kcat).topics_due > 0 {
            let name = &self.source.name;
            self.facts.warnings.push(format!("the listing in {name} is partial: it has fewer topics than it counts."));
        }
    }

    pub(super) fn kcat_json(&mut self, place: Place<'a>) -> Result<(), InputError> {
        let metadata: Metadata = parse_json(place)?;
        self.kcat_listing(metadata.query.is_none_or(|query| query.topic == "*"), place);
        for broker in metadata.brokers.into_iter().flatten() {
            self.kcat_broker(broker.id, true, place);
        }
        for topic in metadata.topics {
            let place = self.place(topic.topic);
            self.kcat_topic(topic.topic, topic.partitions.len(), &topic.error.unwrap_or_default(), place)?;
            for Partition { partition, leader, replicas, isrs } in topic.partitions {
                let ids = |list: Vec<Id>| list.into_iter().map(|broker| broker.id).collect();
                let row = Row::new(place, leader.try_into().ok(), ids(replicas), ids(isrs));
                self.facts.add_row(topic.topic, partition, row)?;
            }
        }
        Ok(())
    }

    fn kcat_listing(&mut self, all_topics: bool, place: Place) {
        self.facts.all_topics |= all_topics;
        self.facts.no_partitions.get_or_insert_with(|| {
            place.error("this kcat metadata has brokers but no topics", "save the whole output of kcat -L")
        });
    }

    fn kcat_broker(&mut self, id: BrokerId, completes_list: bool, place: Place<'a>) {
        self.facts.add_live(id, place);
        let roster = self.facts.roster(TOOL, place);
        roster.ids.insert(id);
        roster.proven_whole |= completes_list;
    }

    fn kcat_topic(&mut self, name: &str, count: usize, error: &str, place: Place<'a>) -> Result<(), InputError> {
        if count > 0 {
            return self.facts.add_partition_count(name, count, place);
        }
        let reason = if error.is_empty() { String::new() } else { format!(" ({error})") };
        self.facts.warnings.push(format!("kcat shows no partitions for `{name}`{reason}."));
        Ok(())
    }
}
