//! Kafka's client properties file. Any line may hold a secret, so no message quotes one.

use std::collections::BTreeMap;

use java_properties::{LineContent, PropertiesIter};

use crate::input::{InputError, Source};
use crate::kafka_io::capture::pattern;
use crate::units::listed;

/// The settings that have not been used yet.
#[derive(Default)]
pub(super) struct Properties {
    file: String,
    entries: BTreeMap<String, Property>,
}

pub(super) struct Property {
    pub value: String,
    key: String,
    file: String,
    line: usize,
}

impl Property {
    /// `fault` follows the key.
    pub fn error(&self, fault: &str, remedy: impl Into<String>) -> InputError {
        InputError::new(format!("{}:{}: {} {fault}", self.file, self.line, self.key), remedy)
    }

    /// A password that has slipped onto a line of its own reads as a key, so only the line is given.
    fn label(&self) -> String {
        let is_setting = pattern!(r"^[a-z]+(\.[a-z]+)+$").is_match(&self.key) && !self.value.is_empty();
        if is_setting { self.key.clone() } else { format!("line {}", self.line) }
    }
}

impl Properties {
    pub fn parse(source: &Source) -> Result<Self, InputError> {
        let (file, mut entries) = (source.name.clone(), BTreeMap::new());
        for line in PropertiesIter::new_with_encoding(source.text.as_bytes(), encoding_rs::UTF_8) {
            let line = line.map_err(|error| {
                let cause =
                    format!("{file}:{}: this is not a line of Java properties", error.line_number().unwrap_or(1));
                InputError::new(cause, r"write key=value, and each backslash in a value as \\")
            })?;
            if let LineContent::KVPair(key, value) = line.content() {
                // Kafka trims values too, and the last of two lines with one key counts.
                let (value, file, line) = (value.trim().to_owned(), file.clone(), line.line_number());
                entries.insert(key.clone(), Property { value, key: key.clone(), file, line });
            }
        }
        let properties = Self { file, entries };
        match properties.entries.get("config.providers") {
            Some(providers) if !providers.value.is_empty() => {
                Err(providers.error("is not supported", "write the values themselves in the file"))
            }
            _ => Ok(properties),
        }
    }

    pub fn take(&mut self, key: &str) -> Option<Property> {
        self.entries.remove(key)
    }

    /// Takes a setting that is one of `choices`, in any case.
    pub fn choice(&mut self, key: &str, choices: &[&'static str]) -> Result<Option<&'static str>, InputError> {
        let choose = |property: Property| {
            let choice = choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(&property.value));
            choice.ok_or_else(|| {
                property.error("has a value that is not supported", format!("give one of {}", choices.join(", ")))
            })
        };
        self.take(key).map(choose).transpose()
    }

    pub fn missing(&self, key: &str, remedy: impl Into<String>) -> InputError {
        InputError::new(format!("{}: {key} is missing", self.file), remedy)
    }

    /// A warning that names what is left.
    pub fn unused(self, protocol: &str) -> Option<String> {
        let mut left: Vec<_> = self.entries.into_values().collect();
        left.sort_by_key(|property| property.line);
        let labels = listed(left.iter().map(Property::label));
        (!left.is_empty())
            .then(|| format!("ignored in {}, where the security protocol is {protocol}: {labels}.", self.file))
    }
}
