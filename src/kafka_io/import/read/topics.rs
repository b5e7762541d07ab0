//! Reads `kafka-topics --describe` in every layout.
//!
//! A line is cut at its labels and not at its tabs, which rarely survive copying. Nothing then
//! depends on spacing, so a wrapped line is read by joining its parts.

use std::borrow::Cow;

use super::{Reader, classify, ids, leader, number, unreadable};
use crate::input::InputError;
use crate::kafka_io::capture::pattern;
use crate::kafka_io::import::facts::{Entity, Layout, Place, Row, Stated};

/// A label that ends with another comes before it.
const LABELS: [&str; 15] = [
    "Topic",
    "Partition",
    "Leader",
    "Adding Replicas",
    "Removing Replicas",
    "Replicas",
    "Isr",
    "LastKnownElr",
    "Elr",
    "Offline",
    "TopicId",
    "PartitionCount",
    "ReplicationFactor",
    "Configs",
    "MarkedForDeletion",
];

/// How many more lines an unreadable one may be joined with before it is refused.
const MAX_BLIND_JOINS: usize = 4;

/// What earlier lines say about the next.
#[derive(Default)]
pub(super) struct Context {
    /// The command, saved with its output, names topics.
    narrowed: bool,
    /// The topic of the last header.
    header: Option<String>,
    /// A row under that header had the columns that end a line from 3.8 on.
    has_elr: bool,
}

/// The labelled values of one header or row.
#[derive(Default)]
struct Fields<'t>([Option<&'t str>; LABELS.len()]);

enum Record<'a> {
    Header { topic: String, id: Option<String>, count: usize, configs: String, tight: bool },
    Row { topic: Option<String>, partition: u32, row: Row<'a>, layout: Layout },
}

impl Context {
    pub fn after_command(command: &str) -> Self {
        Self {
            narrowed: pattern!(r"--describe.*--topic[ =]|--topic[ =].*--describe").is_match(command),
            ..Self::default()
        }
    }
}

pub(super) fn recognises(line: &str) -> bool {
    pattern!(
        r"^\W*(Topic|Partition)\s*:|(?i:partitioncount:\s*\d|partition:\s*\d+\s*leader:|replicas:\s*[\d,]+\s+isr:)"
    )
    .is_match(line)
}

impl<'a> Reader<'a, '_> {
    pub(super) fn topics(&mut self, place: Place<'a>) -> Result<(), InputError> {
        for record in self.unwrapped(place).map_err(|cause| unreadable(place, cause))? {
            match record {
                Record::Header { topic, id, count, configs, tight } => {
                    self.facts.saw_layout(match (tight, &id) {
                        (true, _) => Layout::TightHeader,
                        (_, None) => Layout::NoTopicId,
                        _ => Layout::Current,
                    });
                    if let Some(value) = id {
                        let slot = &mut self.facts.topic(&topic).id;
                        Stated { value, place }.settle(slot, &format!("the id of `{topic}`"), String::clone)?;
                    }
                    self.header(topic, count, &configs, place)?;
                }
                Record::Row { topic, partition, row, layout } => self.row(topic, partition, row, layout)?,
            }
        }
        Ok(())
    }

    /// Parses the line at `place` together with those that it was wrapped onto.
    fn unwrapped(&mut self, place: Place<'a>) -> Result<Vec<Record<'a>>, String> {
        let mut text = Cow::Borrowed(place.text);
        let mut first_fault = None;
        for _ in 0..=MAX_BLIND_JOINS {
            let in_configs = text.contains("Configs:");
            while let Some(more) = self.lines.next_if(|next| continues(next, in_configs)) {
                join(text.to_mut(), more);
            }
            match records(&text, place) {
                Ok(records) => return Ok(records),
                Err(cause) => first_fault.get_or_insert(cause),
            };
            let Some(more) = self.lines.next_if(|next| !next.contains("Topic:")) else { break };
            join(text.to_mut(), more);
        }
        Err(first_fault.unwrap_or_default())
    }

    fn header(&mut self, topic: String, count: usize, configs: &str, place: Place<'a>) -> Result<(), InputError> {
        self.facts.add_partition_count(&topic, count, place)?;
        self.joined_settings(&Entity::Topic(topic.clone()), configs, place)?;
        self.facts.all_topics |= !self.topics.narrowed;
        self.facts.no_partitions.get_or_insert_with(|| {
            place.error(
                "the listing has topic headers only, and no partition rows",
                "save kafka-topics --describe without --topics-with-overrides",
            )
        });
        self.topics = Context { header: Some(topic), has_elr: false, ..self.topics };
        Ok(())
    }

    fn row(&mut self, topic: Option<String>, partition: u32, row: Row<'a>, layout: Layout) -> Result<(), InputError> {
        let (context, place) = (&mut self.topics, row.place);
        let Some(topic) = topic.or_else(|| context.header.clone()) else {
            let cause = "this partition row has no topic name, and no header comes before it";
            return Err(place.error(cause, "save the whole output of kafka-topics --describe"));
        };
        if context.header.as_ref() == Some(&topic) {
            if context.has_elr && layout == Layout::NoElr && !self.facts.topic(&topic).rows.contains_key(&partition) {
                return Err(unreadable(place, "it is cut off before the Elr column that the rows above have".into()));
            }
            context.has_elr |= layout != Layout::NoElr;
        }
        let is_unended = self.lines.rest.is_empty() && !self.source.text.ends_with('\n');
        if is_unended && layout == Layout::NoElr && row.isr.len() < row.replicas.len() {
            self.facts.warnings.push(format!("the file stops in the ISR at {}; check that it is whole.", place.name()));
        }
        self.facts.saw_layout(layout);
        self.facts.add_row(&topic, partition, row)
    }
}

/// Wrapping at a space may drop it, which matters only inside a label.
fn join(text: &mut String, more: &str) {
    if text.ends_with("Adding") || text.ends_with("Removing") {
        text.push(' ');
        text.push_str(more.trim_start());
    } else {
        text.push_str(more);
    }
}

/// Whether `line` can only be the rest of the one before, even if that reads well without it.
fn continues(line: &str, in_configs: bool) -> bool {
    let columns = pattern!(
        r"^\s*([\d,]+\s*$|([\d,]+|N/A)?\s*(Adding|Removing|Isr:|Elr:|LastKnown|Offline:|Observers:|MarkedFor))"
    );
    if in_configs {
        pattern!(r"^\s*[\w.,=:*-][^\s$#@]*\s*$").is_match(line) && classify(line).is_none()
    } else {
        columns.is_match(line)
    }
}

/// The headers and rows in `line`: one, unless the line ends were lost.
fn records<'a>(line: &str, place: Place<'a>) -> Result<Vec<Record<'a>>, String> {
    let start = pattern!(r"(?i-u)(topic|partition)\s*:").find(line).ok_or("its start is missing")?;
    let (prefix, mut rest) = line.split_at(start.start());
    let mut records = Vec::new();
    while !rest.is_empty() {
        let whole = rest;
        let fields = Fields::take(&mut rest)?;
        let tight = !whole[..whole.len() - rest.len()].contains("PartitionCount: ");
        if fields.get("Topic").is_none() && prefix.contains(char::is_alphanumeric) {
            return Err("its start is missing".into());
        }
        records.push(if fields.get("PartitionCount").is_some() { fields.header(tight)? } else { fields.row(place)? });
    }
    Ok(records)
}

/// Splits `text` at its first label into the value before, the label's place in [`LABELS`] and the rest.
fn next_label(text: &str) -> Option<(&str, Option<usize>, &str)> {
    let (before, after) = text.split_once(':')?;
    let before = before.trim_end();
    let ends_with = |label: &&str| {
        before
            .len()
            .checked_sub(label.len())
            .and_then(|at| before.get(at..))
            .is_some_and(|end| end.eq_ignore_ascii_case(label))
    };
    let known = LABELS.iter().position(ends_with).map(|label| (&before[..before.len() - LABELS[label].len()], label));
    // Joining lines can glue a label to a value, but letters that follow a value are part of the label.
    let is_whole = |value: &str| !(value.ends_with(char::is_alphabetic) && value.trim().contains(char::is_whitespace));
    Some(match known.filter(|(value, _)| is_whole(value)) {
        Some((value, label)) => (value, Some(label), after),
        None => (before.trim_end_matches(char::is_alphabetic), None, after),
    })
}

impl<'t> Fields<'t> {
    /// Takes one record from `text`, which starts with a label. Columns that vendors add are dropped.
    fn take(text: &mut &'t str) -> Result<Self, String> {
        let mut fields = Self::default();
        while let Some((_, label, rest)) = next_label(text) {
            let name = label.map(|label| LABELS[label]);
            if name == Some("Topic") && fields.get("Topic").is_some() {
                return Ok(fields);
            }
            let end = match name {
                // Settings have colons of their own.
                Some("Configs") => pattern!(r"\s(Topic|MarkedForDeletion):").find(rest).map(|next| next.start()),
                _ => next_label(rest).map(|(value, ..)| value.len()),
            };
            let (value, rest) = rest.split_at(end.unwrap_or(rest.len()));
            // A backtick is what is left of a message that the line was pasted into.
            let value = if rest.is_empty() { value.trim().trim_end_matches('`') } else { value }.trim();
            if let Some(label) = label
                && fields.0[label].replace(value).is_some_and(|earlier| earlier != value)
            {
                return Err(format!("it has two `{}` columns", LABELS[label]));
            }
            *text = rest;
        }
        *text = "";
        Ok(fields)
    }

    fn get(&self, label: &str) -> Option<&'t str> {
        self.0[LABELS.iter().position(|&known| known == label).expect("the label is one of LABELS")]
    }

    fn need(&self, label: &str) -> Result<&'t str, String> {
        self.get(label).ok_or_else(|| format!("it has no `{label}` column, and may be cut off"))
    }

    fn header<'a>(&self, tight: bool) -> Result<Record<'a>, String> {
        Ok(Record::Header {
            topic: self.need("Topic")?.to_owned(),
            id: self.get("TopicId").map(str::to_owned),
            count: number("a number of partitions", self.need("PartitionCount")?)?,
            configs: self.need("Configs")?.to_owned(),
            tight,
        })
    }

    fn row<'a>(&self, place: Place<'a>) -> Result<Record<'a>, String> {
        let partition = number("a partition number", self.need("Partition")?)?;
        let row = Row::new(place, leader(self.need("Leader")?)?, ids(self.need("Replicas")?)?, ids(self.need("Isr")?)?);
        if self.get("Adding Replicas").or(self.get("Removing Replicas")).is_some() {
            self.need("Adding Replicas")?;
            self.need("Removing Replicas")?;
        }
        let list = |label| ids(self.get(label).filter(|&value| value != "N/A").unwrap_or_default());
        let row = Row {
            adding: list("Adding Replicas")?,
            removing: list("Removing Replicas")?,
            elr: list("Elr")?,
            last_known_elr: list("LastKnownElr")?,
            offline: list("Offline")?,
            ..row
        };
        let layout = match self.get("Elr") {
            None => Layout::NoElr,
            Some("N/A") => Layout::ElrUnavailable,
            Some(_) => Layout::Current,
        };
        Ok(Record::Row { topic: self.get("Topic").map(str::to_owned), partition, row, layout })
    }
}
