//! Writes a session as a scenario file that needs no other file.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::verbs::Call;
use super::{Done, Session};
use crate::kafka_io::command::Mistake;
use crate::units::counted;

/// A command as a step's action, with the text that its files had when it ran.
pub(super) fn command_step(line: String, files: BTreeMap<String, String>) -> Value {
    if files.is_empty() {
        return json!({"command": line});
    }
    let embed = |(name, text): (String, String)| (name, serde_json::from_str(&text).unwrap_or(Value::String(text)));
    json!({"command": {"line": line, "files": files.into_iter().map(embed).collect::<BTreeMap<_, Value>>()}})
}

impl Session<'_> {
    pub(super) fn save(&mut self, call: &Call) -> Result<Done, Mistake> {
        let [name] = call.arguments else { return Err(call.misuse().into()) };
        let (now, world) = (self.world.now(), &self.world);
        // A run ends with its last step or change, so one more step carries it to the present.
        let last = json!({"at": now, "command": "kafka-topics.sh --describe --under-replicated-partitions", "note": "the session ends"});
        let steps: Vec<String> = world.written.iter().chain([&last]).map(|step| format!("    {step}")).collect();
        let text = format!(
            "{{\n  \"version\": 1,\n  \"name\": \"A session of brokersim shell\",\n  \"cluster\": {},\n  \"steps\": [\n{}\n  ],\n  \"until\": {}\n}}\n",
            self.setup.cluster_file.trim().replace('\n', "\n  "),
            steps.join(",\n"),
            json!(now)
        );
        self.console.save(&self.files.path(name), &text, &self.files.inputs)?;
        self.notes.push(format!(
            "wrote  {name}: {} over {now}. Give it to `brokersim run` or `brokersim explain`.",
            counted(world.written.len(), "change")
        ));
        Ok(Done::default())
    }
}
