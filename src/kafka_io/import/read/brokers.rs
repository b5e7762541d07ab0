//! Reads the live brokers and their racks from `kafka-broker-api-versions` and
//! `kafka-cluster list-endpoints`.

use super::{Reader, classify, number, unreadable};
use crate::input::InputError;
use crate::kafka_io::capture::pattern;
use crate::kafka_io::import::facts::Place;

pub(super) fn is_api_versions(line: &str) -> bool {
    // Log lines name brokers in the same way, but never first and never before an arrow.
    pattern!(r"^\s*\S+:\d+\s+\(id:|\(id:\s+\d+\s+rack:.*\)\s+-> (\(|ERROR)").is_match(line)
}

pub(super) fn is_endpoints(line: &str) -> bool {
    pattern!(r"^\s*(ID\s+HOST\s+PORT\s+RACK|\d+\s+\S+\s+\d+\s.*fenced\s+broker\s*$)").is_match(line)
}

impl<'a> Reader<'a, '_> {
    pub(super) fn api_versions(&mut self, place: Place<'a>) -> Result<(), InputError> {
        let mut text = place.text.to_owned();
        if !text.contains(')') {
            text.extend(self.lines.next_if(|next| next.contains("->") && !is_api_versions(next)));
        }
        let node = pattern!(r"\(id:\s*(\d+)\s*rack:\s*(.*?)(?:\s*isFenced:\s*(true|false))?\)\s*(->|-?$)");
        let found =
            node.captures(&text).ok_or_else(|| unreadable(place, "the broker's id or rack is cut off".into()))?;
        let fenced = found.get(3).is_some_and(|flag| flag.as_str() == "true");
        self.broker("kafka-broker-api-versions", &found[1], &found[2], fenced, place)
    }

    /// Reads the table that starts at `first`, with its header or without.
    pub(super) fn endpoints(&mut self, first: Place<'a>) -> Result<(), InputError> {
        if !first.text.trim_start().starts_with("ID") {
            return self.endpoint(first);
        }
        let in_table = |line: &str| classify(line).is_none();
        let is_row = |line: &str| pattern!(r"^\s*\d+\s+\S").is_match(line);
        while let Some(line) = self.lines.next_if(|line| is_row(line) || in_table(line)) {
            if is_row(line) {
                self.endpoint(self.place(line))?;
            }
        }
        Ok(())
    }

    fn endpoint(&mut self, place: Place<'a>) -> Result<(), InputError> {
        if place.text.trim_end().ends_with("controller") {
            let remedy = "run list-endpoints with --bootstrap-server, not --bootstrap-controller";
            return Err(place.error("this lists the controllers, not the brokers", remedy));
        }
        let row = pattern!(r"^\s*(\d+)\s+\S+\s+\d+\s+(.*?)\s*(unfenced|fenced)(?:\s+broker)?\s*$");
        let found = row.captures(place.text);
        let found = found.ok_or_else(|| unreadable(place, "it lacks the broker's rack or state".into()))?;
        self.broker("kafka-cluster list-endpoints", &found[1], &found[2], &found[3] == "fenced", place)
    }

    fn broker(
        &mut self,
        tool: &'static str,
        id: &str,
        rack: &str,
        fenced: bool,
        place: Place<'a>,
    ) -> Result<(), InputError> {
        let id = number("a broker id", id).map_err(|cause| unreadable(place, cause))?;
        self.facts.add_rack(id, rack, place)?;
        self.facts.roster(tool, place).ids.insert(id);
        if fenced {
            self.facts.brokers.entry(id).or_default().fenced.get_or_insert(place);
        } else {
            self.facts.add_live(id, place);
        }
        Ok(())
    }
}
