//! The user's name and password in `sasl.jaas.config`.

use std::collections::BTreeMap;

use super::properties::Property;
use crate::input::InputError;
use crate::kafka_io::capture::pattern;

pub(super) const FORM: &str = "write sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule \
    required username=\"NAME\" password=\"SECRET\"; with a backslash at the end of any line that it goes beyond";

/// A module, a flag, then options whose values are bare or in either kind of quotes.
pub(super) fn credentials(config: &Property) -> Result<[String; 2], InputError> {
    let malformed = || config.error("is not a login module with its options", FORM);
    let module = pattern!(r"(?i)^[\w.$]+\s+(required|requisite|sufficient|optional)\b").find(&config.value);
    let mut rest = &config.value[module.ok_or_else(malformed)?.end()..];
    let mut options = BTreeMap::new();
    let option = pattern!(r#"^\s*(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))"#);
    while let Some(found) = option.captures(rest) {
        let value = found.iter().skip(2).flatten().next().map_or("", |value| value.as_str());
        options.insert(found[1].to_owned(), pattern!(r"\\(.)").replace_all(value, "$1").into_owned());
        rest = &rest[found[0].len()..];
    }
    if !["", ";"].contains(&rest.trim()) {
        return Err(malformed());
    }
    match (options.remove("username"), options.remove("password")) {
        (Some(user), Some(password)) if options.is_empty() => Ok([user, password]),
        (Some(_), Some(_)) => {
            Err(config.error("has options besides username and password, which are not supported", FORM))
        }
        _ => Err(config.error("lacks a username or a password", FORM)),
    }
}
