//! What `files.rs` is without the feature `fs`: every path is refused.

use std::path::Path;

use super::InputError;

pub(crate) const SCENARIO_REMEDY: &str = "put the file's contents in the scenario, or turn on brokersim's feature `fs`";

pub(crate) fn is_file(path: &Path) -> bool {
    path.to_string_lossy().contains(['.', '/'])
}

pub(super) fn read(path: &Path) -> Result<String, InputError> {
    Err(InputError::new(format!("cannot read {}: this build reads no files", path.display()), SCENARIO_REMEDY))
}
