//! Reads `kafka-configs --describe` in every layout, and the settings in a topic's header.

use super::{Reader, classify, number, unreadable};
use crate::cluster::config::scope_of;
use crate::input::InputError;
use crate::kafka_io::capture::pattern;
use crate::kafka_io::import::facts::{Entity, Origin, Place};

/// The heading that the entries being read come under.
#[derive(Clone)]
pub(super) struct Section {
    /// `None` for users, clients and loggers, whose settings say nothing about replication.
    entity: Option<Entity>,
    all: bool,
}

pub(super) fn recognises(line: &str) -> bool {
    pattern!(r"(?:(?:Dynamic|All|Default|Quota) configs?|Configs) for .* are|\ssensitive=(true|false)").is_match(line)
}

pub(super) fn starts_entry(line: &str) -> bool {
    pattern!(r"^\s*[a-z][\w-]*\.[\w.-]+=").is_match(line)
}

impl<'a> Reader<'a, '_> {
    pub(super) fn configs(&mut self, place: Place<'a>) -> Result<(), InputError> {
        let heading = pattern!(r"(\w+ )?[Cc]onfigs? for ([\w-]+) (.*?) are(:?)(.*)");
        let Some(found) = heading.captures(place.text) else { return self.entry(place) };
        let entity = match (&found[2], found[3].trim_matches('\'')) {
            ("topic" | "topics", name) => Some(Entity::Topic(name.to_owned())),
            ("broker" | "brokers", "in the cluster" | "<default>" | "") => Some(Entity::Cluster),
            ("broker" | "brokers", id) => {
                Some(Entity::Broker(number("a broker id", id).map_err(|cause| unreadable(place, cause))?))
            }
            _ => None,
        };
        let (all, through_zookeeper) = (found.get(1).is_some_and(|word| word.as_str() == "All "), found[4].is_empty());
        if let Some(entity) = &entity {
            self.facts.settings.entry(entity.clone()).or_default().all |= all;
            if through_zookeeper {
                self.facts.zookeeper = true;
                let mut pairs = found[5].to_owned();
                while let Some(more) =
                    self.lines.next_if(|next| pattern!(r"^[\w.,=:*-]*[\d=][\w.,=:*-]*\s*$").is_match(next))
                {
                    pairs += more;
                }
                self.joined_settings(entity, &pairs, place)?;
            } else if let &Entity::Broker(id) = entity {
                // A broker describes itself, whereas ZooKeeper remembers ones that are long gone.
                self.facts.add_live(id, place);
            }
        }
        self.section = Some(Section { entity, all });
        Ok(())
    }

    fn entry(&mut self, place: Place<'a>) -> Result<(), InputError> {
        let text = self.unwrapped_entry(place.text);
        let Some(Section { entity, all }) = self.section.clone() else {
            // The line is not shown, since it may hold a secret.
            let cause = format!("{}: this setting comes under no heading that names a topic or broker", place.name());
            return Err(InputError::new(cause, "save the whole output of kafka-configs --describe"));
        };
        let (Some(entity), Some((key, rest))) = (entity, text.split_once('=')) else { return Ok(()) };
        let key = key.split_whitespace().next_back().unwrap_or_default();
        let Some(found) = pattern!(r"^(.*?)\s*sensitive=(true|false)(?:\s*synonyms=\{(\w*))?").captures(rest) else {
            return match scope_of(key) {
                Some(_) => Err(unreadable(place, "it is cut off before `sensitive=`".into())),
                None => self.facts.add_setting(&entity, key, "", Origin::Secret, place),
            };
        };
        let origin = match (&found[2], found.get(3).map(|source| source.as_str())) {
            ("true", _) => Origin::Secret,
            (_, Some("DYNAMIC_TOPIC_CONFIG")) => Origin::Own,
            (_, Some("DEFAULT_CONFIG")) if all => Origin::BuiltIn,
            _ if all => Origin::Inherited,
            _ => Origin::Own,
        };
        self.facts.add_setting(&entity, key, &found[1], origin, place)
    }

    /// An entry ends with the brace that closes its synonyms.
    fn unwrapped_entry(&mut self, line: &str) -> String {
        let mut text = line.to_owned();
        let mut flagged = text.contains("sensitive=");
        while !text.trim_end().ends_with('}') {
            let continues = |next: &str| match next.contains("sensitive=") {
                true => !flagged && !pattern!(r"^\s+[\w.-]+\.[\w-]+=").is_match(next),
                false => !next.trim().is_empty() && !next.starts_with("  ") && classify(next).is_none(),
            };
            let Some(more) = self.lines.next_if(continues) else { break };
            flagged |= more.contains("sensitive=");
            text += more;
        }
        text
    }

    /// Reads `key=value` pairs between commas. Values hold commas too, but then no key follows.
    pub(super) fn joined_settings(&mut self, entity: &Entity, pairs: &str, place: Place<'a>) -> Result<(), InputError> {
        let pairs = pairs.trim();
        let starts: Vec<usize> = pattern!(r"(^|,)\s*[\w.-]+=").find_iter(pairs).map(|key| key.start()).collect();
        if !pairs.is_empty() && starts.first() != Some(&0) {
            return Err(unreadable(place, "its settings do not start with a key and `=`".into()));
        }
        for (&start, end) in starts.iter().zip(starts.iter().skip(1).copied().chain([pairs.len()])) {
            let (key, value) = pairs[start..end].split_once('=').expect("each pair starts with a key and `=`");
            self.facts.add_setting(entity, key.trim_start_matches(',').trim(), value.trim(), Origin::Own, place)?;
        }
        Ok(())
    }
}
