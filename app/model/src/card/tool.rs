//! The `progress_card` tool as a model sees it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Card, MAX_NOTE_BYTES, MAX_STEP_BYTES, MAX_STEPS, Step, StepCount};

pub const NAME: &str = "progress_card";

pub const SUBAGENT_REFUSAL: &str =
    "a subagent cannot write the progress card; report your result to your parent instead";

pub const DESCRIPTION: &str = "\
Keep this session's progress card true. The user watches it instead of reading the transcript. \
Each call replaces the whole card, so send every part you want kept; {} clears it.

When: only for real work of two or more sequential steps, never for a greeting, a quick question or a single step. \
Update after each meaningful change, and clear the card when asked to.

Honesty: report what you observed. Invent no steps or percentages, and infer none from time passed.

markdown: if the total is known, open with one bar of observed units of work, not phases, labelled with exactly what is counted:
<progress aria-label=\"Files checked · 7/20\" value=\"7\" max=\"20\"></progress>
Follow it with a result, a blocker or the next action. With no known total, write a short note or table.

plan: a checklist, only for sequential work, with at most one step in_progress. Never state one fact in both parts.

Blocked: swap the checklist for a note that gives the open work, the blocker, who owns it and the condition to resume. \
Tick nothing for it, and restore the checklist when work resumes.";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub markdown: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Vec<Step>>,
}

/// What a write answers. It never repeats the card.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Receipt {
    pub revision: Option<i64>,
    pub steps: Option<StepCount>,
}

impl Receipt {
    pub fn of(card: Option<&Card>) -> Self {
        Self { revision: card.map(|card| card.revision), steps: card.and_then(Card::count) }
    }

    pub fn details(&self) -> Value {
        json!(self)
    }

    /// The sentence, then the details as JSON: clients differ in which part they show the model.
    pub fn texts(&self) -> [String; 2] {
        [self.to_string(), format!("{:#}", self.details())]
    }
}

impl std::fmt::Display for Receipt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.revision, self.steps) {
            (Some(revision), Some(count)) => {
                write!(f, "Progress card updated (rev {revision}, {count} done)")
            }
            (Some(revision), None) => write!(f, "Progress card updated (rev {revision})"),
            (None, _) => f.write_str("Progress card cleared"),
        }
    }
}

pub fn input_schema() -> Value {
    json!({
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "markdown": {
                "type": "string",
                "description": format!("A Markdown note of at most {MAX_NOTE_BYTES} UTF-8 bytes."),
            },
            "plan": {
                "type": "array",
                "description": "The whole checklist, in order.",
                "maxItems": MAX_STEPS,
                "items": {
                    "type": "object",
                    "additionalProperties": false,
                    "required": ["step", "status"],
                    "properties": {
                        "step": {
                            "type": "string",
                            "description": format!("Plain text of at most {MAX_STEP_BYTES} UTF-8 bytes."),
                        },
                        "status": { "type": "string", "enum": ["pending", "in_progress", "completed"] },
                    },
                },
            },
        },
    })
}

pub fn output_schema() -> Value {
    json!({
        "type": "object",
        "required": ["revision", "steps"],
        "properties": {
            "revision": { "type": ["integer", "null"], "description": "The saved card's revision; null once cleared." },
            "message": { "type": "string", "description": "A request from the user." },
            "steps": {
                "type": ["object", "null"],
                "description": "Null for a card with no plan.",
                "required": ["completed", "total"],
                "properties": { "completed": { "type": "integer" }, "total": { "type": "integer" } },
            },
        },
    })
}
