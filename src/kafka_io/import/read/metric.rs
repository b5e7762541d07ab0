//! Tells from a metric's name and labels whether it is the bytes that producers write in a second.

use crate::kafka_io::capture::pattern;

/// Whether exporters use this label, or a table this heading, to tell Kafka's metrics apart.
pub(super) fn names_quantity(label: &str) -> bool {
    pattern!(r"(?i)^(__name__|name|metric(_?name)?|mbean|measure(ment)?|quantity|attr(ibute)?|direction|type|units?)$")
        .is_match(label)
}

/// What `name` measures instead, if it shows that.
pub(super) fn other_quantity(name: &str) -> Option<&'static str> {
    let kinds = [
        (pattern!(r"replication|reassignment|remote"), "traffic between brokers"),
        (pattern!(r"bytes_?(out|sent|read)|(out|sent|read)_?bytes|outgoing|egress|fetch|consumed|^out$"), "bytes read"),
        (pattern!(r"messages|msgs?(_|in)|records|requests|offset|rejected"), "a count of something else"),
        (pattern!(r"size|(disk|retained)_?bytes"), "a size"),
        (
            pattern!(r"bits|(^|[_:])[kmg]i?(b|bps|bytes)([_:]|$)|(kilo|mega|giga)byte|per_?(min|hour|day)"),
            "another unit",
        ),
    ];
    let name = name.to_lowercase().replace(['.', '-', ' '], "_");
    kinds.into_iter().find(|(words, _)| words.is_match(&name)).map(|(_, kind)| kind)
}

/// Why a series with these names, its own among them, cannot be taken as it is. `rate()` drops a
/// metric's name, so one that remains must say by itself that it is a rate of bytes in.
pub(super) fn doubt_about_raw<'n>(names: impl Iterator<Item = &'n str> + Clone) -> Option<&'static str> {
    let any = |words: &regex::Regex| names.clone().any(|name| words.is_match(name));
    if any(pattern!(r"(?i)(^|_)(total|count)$")) {
        Some("counts from the broker's start, and is not a rate")
    } else if !any(pattern!(
        r"(?i)bytes?_?in|(in|incoming|ingress|received|produced?|written)_?byte|bytes?_?(received|produced|written)|write_?(rate|byte)"
    )) {
        Some("is not known to measure the bytes written")
    } else if !any(pattern!(r"(?i)rate|per_?sec")) {
        Some("is not known to be a rate for each second")
    } else {
        None
    }
}
