//! Checks that a request holds as many items as its lists announce.
//!
//! The codec sets memory aside for a list before it reads one, and a process that is refused memory ends. So a
//! dozen bytes that announce two billion items must never reach it.

use kafka_protocol::messages::ApiKey;

/// In all of a request's lists together. A plan for 400,000 partitions has fewer.
const MOST_ITEMS: usize = 2_000_000;

#[derive(Clone, Copy)]
enum Field {
    Bytes(usize),
    Text,
    Values(&'static Field),
    /// In a flexible version, each ends with tagged fields.
    Structs(&'static [Field]),
}

use Field::{Bytes, Structs, Text, Values};

const NUMBERS: Field = Values(&Bytes(4));
const PARTITIONS: Field = Structs(&[Text, NUMBERS]);
const REASSIGNMENTS: Field = Structs(&[Text, Structs(&[Bytes(4), NUMBERS])]);

/// A request's fields, up to its last list.
fn fields(key: ApiKey, version: i16) -> &'static [Field] {
    match (key, version) {
        (ApiKey::Metadata, ..10) | (ApiKey::DescribeTopicPartitions, _) => &[Structs(&[Text])],
        (ApiKey::Metadata, _) => &[Structs(&[Bytes(16), Text])],
        (ApiKey::CreateTopics, _) => {
            &[Structs(&[Text, Bytes(6), Structs(&[Bytes(4), NUMBERS]), Structs(&[Text, Text])])]
        }
        (ApiKey::CreatePartitions, _) => &[Structs(&[Text, Bytes(4), Structs(&[NUMBERS])])],
        (ApiKey::DescribeConfigs, _) => &[Structs(&[Bytes(1), Text, Values(&Text)])],
        (ApiKey::AlterConfigs, _) => &[Structs(&[Bytes(1), Text, Structs(&[Text, Text])])],
        (ApiKey::IncrementalAlterConfigs, _) => &[Structs(&[Bytes(1), Text, Structs(&[Text, Bytes(1), Text])])],
        (ApiKey::AlterPartitionReassignments, 0) => &[Bytes(4), REASSIGNMENTS],
        (ApiKey::AlterPartitionReassignments, _) => &[Bytes(5), REASSIGNMENTS],
        (ApiKey::ListPartitionReassignments, _) => &[Bytes(4), PARTITIONS],
        (ApiKey::ElectLeaders, 0) | (ApiKey::DescribeLogDirs, _) => &[PARTITIONS],
        (ApiKey::ElectLeaders, _) => &[Bytes(1), PARTITIONS],
        (ApiKey::AlterReplicaLogDirs, _) => &[Structs(&[Text, PARTITIONS])],
        (ApiKey::ListOffsets, 1) => &[Bytes(4), Structs(&[Text, Structs(&[Bytes(12)])])],
        (ApiKey::ListOffsets, 2 | 3) => &[Bytes(5), Structs(&[Text, Structs(&[Bytes(12)])])],
        (ApiKey::ListOffsets, _) => &[Bytes(5), Structs(&[Text, Structs(&[Bytes(16)])])],
        (ApiKey::ListGroups, 4) => &[Values(&Text)],
        (ApiKey::ListGroups, 5) => &[Values(&Text), Values(&Text)],
        (ApiKey::OffsetFetch, _) => &[Text, PARTITIONS],
        _ => &[],
    }
}

pub(super) fn check(key: ApiKey, version: i16, is_flexible: bool, body: &[u8]) -> Option<()> {
    let mut walk = Walk { rest: body, is_flexible, items_left: MOST_ITEMS };
    fields(key, version).iter().try_for_each(|&field| walk.pass(field))
}

struct Walk<'a> {
    rest: &'a [u8],
    is_flexible: bool,
    items_left: usize,
}

impl Walk<'_> {
    fn pass(&mut self, field: Field) -> Option<()> {
        match field {
            Bytes(count) => self.rest.split_off(..count).map(drop),
            Text => self.length(2).and_then(|length| self.pass(Bytes(length))),
            Values(&item) => (0..self.count()?).try_for_each(|_| self.pass(item)),
            Structs(fields) => (0..self.count()?).try_for_each(|_| {
                fields.iter().try_for_each(|&field| self.pass(field))?;
                self.pass_tagged_fields()
            }),
        }
    }

    fn pass_tagged_fields(&mut self) -> Option<()> {
        let count = if self.is_flexible { self.varint()? } else { 0 };
        self.items_left = self.items_left.checked_sub(count)?;
        (0..count).try_for_each(|_| self.varint().and(self.varint()).and_then(|length| self.pass(Bytes(length))))
    }

    fn count(&mut self) -> Option<usize> {
        let count = self.length(4)?;
        self.items_left = self.items_left.checked_sub(count)?;
        Some(count)
    }

    /// That of null is 0. In a version that is not flexible it takes `width` bytes.
    fn length(&mut self, width: usize) -> Option<usize> {
        if self.is_flexible {
            return Some(self.varint()?.saturating_sub(1));
        }
        let bytes = self.rest.split_off(..width)?;
        Some(if bytes[0] >= 0x80 { 0 } else { bytes.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte)) })
    }

    fn varint(&mut self) -> Option<usize> {
        let last = self.rest.iter().take(5).position(|&byte| byte < 0x80)?;
        let bytes = self.rest.split_off(..=last)?.iter().rev();
        bytes.fold(0, |sum, &byte| sum << 7 | u64::from(byte & 0x7f)).try_into().ok()
    }
}
