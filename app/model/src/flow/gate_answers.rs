//! Who answered a pipeline's gates. Its flow keeps that as its state.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Flow;
use crate::Millis;
use crate::chat::Answerer;

/// The latest. More would not fit a flow's state.
const KEPT: usize = 64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateAnswer {
    pub step: String,
    pub prompt: String,
    pub approved: bool,
    #[serde(default, rename = "isInput", skip_serializing_if = "std::ops::Not::not")]
    pub is_input: bool,
    #[serde(flatten)]
    pub by: Answerer,
    pub at: Millis,
}

impl Flow {
    pub fn gate_answers(&self) -> Vec<GateAnswer> {
        let state = self.state_json.as_ref().filter(|_| self.is_pipeline());
        state.and_then(|state| Vec::deserialize(&state["answers"]).ok()).unwrap_or_default()
    }

    /// It is saved with the transition that the answer leads to.
    pub fn note_gate_answer(&mut self, answer: GateAnswer) {
        let mut answers = self.gate_answers();
        answers.push(answer);
        self.state_json = Some(json!({ "answers": answers[answers.len().saturating_sub(KEPT)..] }));
    }
}
