//! The one judge. Every command's verdict is [`Safety::of`] its findings.

use serde::Serialize;

use crate::finding::{Code, Finding, Severity};

/// Whether a change can be made. The gravest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Safety {
    /// Some finding is an error: the change does harm, or does not do what was asked.
    NotSafe,
    /// No harm was found, but the answer depends on something that the input does not show.
    CannotTell,
    /// Some finding is a warning.
    Risky,
    /// Nothing was found against it.
    Safe,
}

impl Safety {
    pub(crate) fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let of_one = |finding: &Finding| match (finding.severity, finding.code) {
            (Severity::Error, _) => Self::NotSafe,
            (Severity::Warning, Code::MissingInput) => Self::CannotTell,
            (Severity::Warning, _) => Self::Risky,
            (Severity::Info, _) => Self::Safe,
        };
        findings.into_iter().map(of_one).min().unwrap_or(Self::Safe)
    }
}

impl std::fmt::Display for Safety {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Self::NotSafe => "Not safe",
            Self::CannotTell => "Cannot tell",
            Self::Risky => "Risky",
            Self::Safe => "Safe, as simulated",
        })
    }
}
