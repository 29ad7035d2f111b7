//! What a finished step of a pipeline leaves for the later ones.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StepResult {
    pub stdout: Option<String>,
    pub approved: bool,
    pub skipped: bool,
    pub error_message: Option<String>,
}
