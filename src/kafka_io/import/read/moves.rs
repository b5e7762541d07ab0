//! Reads `kafka-reassign-partitions --list`, which marks the moves that kcat and older tools do not.

use super::{Reader, ids, topic_partition, unreadable};
use crate::input::InputError;
use crate::kafka_io::capture::pattern;
use crate::kafka_io::import::facts::{Move, Place, Stated};

pub(super) fn recognises(line: &str) -> bool {
    pattern!(r"^\s*\S+-\d+: replicas:").is_match(line)
}

impl<'a> Reader<'a, '_> {
    pub(super) fn listed_move(&mut self, place: Place<'a>) -> Result<(), InputError> {
        let value = parse(place.text.trim()).map_err(|cause| unreadable(place, cause))?;
        self.facts.moves.push(Stated { value, place });
        Ok(())
    }
}

fn parse(line: &str) -> Result<Move, String> {
    let found = pattern!(r"^(\S+): replicas: ([\d,]+)\.(?:\s+adding: ([\d,]+)\.)?(?:\s+removing: ([\d,]+)\.)?$")
        .captures(line)
        .ok_or("it is not a whole line of kafka-reassign-partitions --list")?;
    let list = |group| ids(found.get(group).map_or("", |list| list.as_str()));
    let (topic, partition) = topic_partition(&found[1])?;
    Ok(Move { topic: topic.to_owned(), partition, replicas: list(2)?, adding: list(3)?, removing: list(4)? })
}
