//! What references can name of one step's result.

use std::sync::OnceLock;

use headway_model::flow::StepResult;

use super::Json;

static TRUE: Json = Json::Bool(true);

/// Its output is parsed at most once, and only if it is asked for.
pub struct Results {
    id: Json,
    stdout: Option<Json>,
    json_text: Option<String>,
    json: OnceLock<Option<Json>>,
    is_approved: bool,
    is_skipped: bool,
    error_message: Option<Json>,
    response: Option<Json>,
    subject: Option<Json>,
    approved_by: Option<Json>,
}

impl Results {
    pub fn new(id: &str, result: StepResult) -> Self {
        Self {
            id: Json::Text(id.to_owned()),
            stdout: result.stdout.map(Json::Text),
            json_text: result.json,
            json: OnceLock::new(),
            is_approved: result.approved,
            is_skipped: result.skipped,
            error_message: result.error_message.map(Json::Text),
            response: result.response.as_deref().and_then(Json::parse),
            subject: result.subject.as_deref().and_then(Json::parse),
            approved_by: result.approved_by.map(Json::Text),
        }
    }

    pub fn stdout(&self) -> &str {
        self.stdout.as_ref().and_then(Json::as_str).unwrap_or_default()
    }

    pub fn json(&self) -> Option<&Json> {
        let text = self.json_text.as_deref().or(self.stdout.as_ref().and_then(Json::as_str));
        self.json.get_or_init(|| Json::parse(text?)).as_ref()
    }

    /// What the step gave: its JSON, else its answer, else its text.
    pub fn value(&self) -> Option<&Json> {
        self.json().or(self.response.as_ref()).or(self.stdout.as_ref())
    }

    /// The output of a run that ends with it.
    pub fn items(&self) -> Vec<Json> {
        let printed = self.stdout.as_ref().filter(|it| it.as_str() != Some(""));
        self.json()
            .or(self.response.as_ref())
            .or(printed)
            .cloned()
            .map_or_else(Vec::new, Json::into_items)
    }

    pub(super) fn get(&self, path: &str) -> Option<&Json> {
        let mut parts = path.split('.');
        let root = match parts.next()? {
            "id" => Some(&self.id),
            "stdout" => self.stdout.as_ref(),
            "json" => self.json(),
            "approved" => self.is_approved.then_some(&TRUE),
            "skipped" => self.is_skipped.then_some(&TRUE),
            "error" => self.error_message.as_ref().and(Some(&TRUE)),
            "errorMessage" => self.error_message.as_ref(),
            "response" => self.response.as_ref(),
            "subject" => self.subject.as_ref(),
            "approvedBy" => self.approved_by.as_ref(),
            _ => None,
        };
        parts.try_fold(root?, Json::get)
    }
}

impl Json {
    /// The result of a step that prints `stdout` and has this value.
    pub fn into_result(self, stdout: String) -> StepResult {
        let json = if matches!(self, Self::Missing) { String::new() } else { self.encode() };
        StepResult {
            json: Some(json).filter(|json| *json != stdout),
            ..StepResult::printed(stdout)
        }
    }
}
