//! What a finished step of a pipeline leaves for the later ones.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StepResult {
    pub stdout: Option<String>,
    pub approved: bool,
    pub skipped: bool,
    pub error_message: Option<String>,
    /// Its value as JSON text, where that is not `stdout`. Empty if it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json: Option<String>,
    /// Of an input, as JSON text: the answer, and what it was about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<String>,
}

impl StepResult {
    pub fn printed(stdout: String) -> Self {
        Self { stdout: Some(stdout), ..Self::default() }
    }

    pub fn skipped() -> Self {
        Self { skipped: true, ..Self::default() }
    }

    /// The output, else the answer.
    pub fn text(&self) -> Option<&str> {
        self.stdout.as_deref().or(self.response.as_deref())
    }
}
