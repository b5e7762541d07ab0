//! The scenario file that replays a loss.

use std::path::Path;

use serde_json::{Value, json};

use super::Loss;
use crate::input::{InputError, Source};
use crate::scenario::{Action, Planner, Scenario};

impl Loss {
    /// The step that brings this loss about.
    pub fn step(&self) -> Value {
        json!({"at": self.at, "crash": self.target})
    }

    /// The text of `scenario`, which was read from `source`, with this loss as its last step and
    /// without its `expect`. The files that it names are written into it, so it runs from any folder.
    pub fn replay(&self, scenario: &Scenario, source: &Source, folder: &Path) -> Result<String, InputError> {
        let mut document: serde_json::Map<String, Value> = source.json()?;
        if let Some(path) = document["cluster"].as_str() {
            document["cluster"] = Source::read(&folder.join(path))?.json()?;
        }
        let mut steps: Vec<Value> = document.get("steps").and_then(Value::as_array).cloned().unwrap_or_default();
        steps.iter_mut().zip(&scenario.steps).for_each(|(entry, step)| inline_files(entry, &step.action, folder));
        steps.push(self.step());
        let lost = format!("{} is lost at {}", self.target, self.at);
        let name = if scenario.name.is_empty() { lost } else { format!("{} ({lost})", scenario.name) };
        document.remove("expect");
        document.extend(
            [("name", json!(name)), ("seed", json!(scenario.seed)), ("steps", json!(steps))]
                .map(|(key, value)| (key.into(), value)),
        );
        Ok(serde_json::to_string_pretty(&document).expect("it was read from JSON") + "\n")
    }
}

fn inline_files(entry: &mut Value, action: &Action, folder: &Path) {
    if let Some((pointer, contents)) = action.inlined() {
        if let Some(place) = entry.pointer_mut(pointer) {
            *place = contents;
        }
    } else if matches!(action, Action::Rebalance(rebalance) if matches!(rebalance.planner, Planner::File(_))) {
        // A `policy` can only be a name or a path.
        for policy in entry.as_object_mut().into_iter().flatten().filter_map(|(_, body)| body.get_mut("policy")) {
            let path = folder.join(policy.as_str().unwrap_or_default());
            *policy = json!(std::path::absolute(&path).unwrap_or(path).to_string_lossy());
        }
    }
}
