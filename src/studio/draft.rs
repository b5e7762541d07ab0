//! The scenario that the user works on, as the page keeps it.
//!
//! Its parts stay text in the page, since JavaScript's numbers cannot hold all of a file's.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::input::{InputError, Source};
use crate::scenario::Scenario;
use crate::shell::lessons::Lesson;
use crate::units::Time;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Draft {
    /// A scenario file with its cluster written in, and with neither `steps` nor `until`.
    pub base: String,
    pub steps: Vec<String>,
    pub until: Option<Time>,
    /// What steps and the terminal's commands can read, by name.
    pub files: BTreeMap<String, String>,
    /// The text of the lesson that it belongs to.
    pub lesson: Option<String>,
}

impl Draft {
    /// The scenario file.
    pub fn text(&self) -> String {
        let base = self.base.trim_end().strip_suffix('}').unwrap_or(&self.base).trim_end();
        let steps: Vec<String> = self.steps.iter().map(|step| format!("\n    {}", step.trim())).collect();
        let until = self.until.map(|until| format!(",\n  \"until\": {}", until.seconds())).unwrap_or_default();
        format!("{base},\n  \"steps\": [{}\n  ]{until}\n}}\n", steps.join(","))
    }

    pub fn scenario(&self) -> Result<Scenario, InputError> {
        for (number, step) in (1..).zip(&self.steps) {
            Source::new(format!("step {number}"), step).json::<IgnoredAny>()?;
        }
        Scenario::from_given(&Source::new("scenario.json", self.text()), &self.files)
    }

    pub fn lesson(&self) -> Result<Option<Lesson>, InputError> {
        self.lesson.as_ref().map(|text| Lesson::read(&Source::new("lesson", text))).transpose()
    }
}
