//! The files under `scenarios/`, built into the program.

pub(crate) struct Example {
    pub name: &'static str,
    pub text: &'static str,
}

impl Example {
    /// The scenario's `name`, which is the question that it answers.
    pub fn question(&self) -> String {
        let file: serde_json::Value = serde_json::from_str(self.text).expect("the tests run every example");
        file["name"].as_str().unwrap_or_default().to_owned()
    }
}

macro_rules! examples {
    ($($name:literal),* $(,)?) => {
        &[$(Example { name: $name, text: include_str!(concat!("../../scenarios/", $name, ".json")) }),*]
    };
}

/// In the order in which a newcomer might read them.
pub(crate) const EXAMPLES: &[Example] = examples!["retire-broker",];
