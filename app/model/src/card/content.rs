//! The limits on what a card may hold.

use super::{Step, StepStatus};
use crate::text::{check_length, is_blank, strip_invisible};
use crate::wire::Error;

pub const MAX_NOTE_BYTES: usize = 8192;
pub const MAX_STEPS: usize = 50;
pub const MAX_STEP_BYTES: usize = 512;

/// A note and plan that passed the limits. Empty content clears a card.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Content {
    pub(crate) markdown: Option<String>,
    pub(crate) steps: Vec<Step>,
}

impl Content {
    /// Sizes count before invisible characters are stripped, blankness after.
    pub fn new(markdown: Option<String>, plan: Option<Vec<Step>>) -> Result<Self, Error> {
        let markdown = markdown.unwrap_or_default();
        check_length("progress card markdown", &markdown, MAX_NOTE_BYTES)?;
        let mut steps = plan.unwrap_or_default();
        if steps.len() > MAX_STEPS {
            return Err(Error::invalid(format!(
                "invalid progressCard.put params: plan exceeds {MAX_STEPS} steps"
            )));
        }
        for (index, Step { step, .. }) in steps.iter_mut().enumerate() {
            let field = format!("plan[{index}].step");
            check_length(&field, step, MAX_STEP_BYTES)?;
            *step = strip_invisible(step);
            if is_blank(step) {
                return Err(Error::invalid(format!("{field} must not be empty")));
            }
        }
        if steps.iter().filter(|step| step.status == StepStatus::InProgress).count() > 1 {
            return Err(Error::invalid("plan can contain at most one in_progress step"));
        }
        Ok(Self {
            markdown: Some(strip_invisible(&markdown)).filter(|note| !is_blank(note)),
            steps,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.markdown.is_none() && self.steps.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(count: usize, text: &str, status: StepStatus) -> Option<Vec<Step>> {
        Some(vec![Step { step: text.to_owned(), status }; count])
    }

    #[test]
    fn each_limit_holds_on_both_sides() {
        use StepStatus::*;
        let hidden = "\u{200b}".repeat(2731);
        for (markdown, plan, refusal) in [
            (Some("é".repeat(4096)), None, None),
            (Some("é".repeat(4096) + "x"), None, Some("markdown exceeds 8192 UTF-8 bytes")),
            (Some(hidden), None, Some("markdown exceeds 8192 UTF-8 bytes")),
            (None, plan(50, &"é".repeat(256), Pending), None),
            (None, plan(51, "a", Pending), Some("plan exceeds 50 steps")),
            (
                None,
                plan(1, &"a".repeat(513), Pending),
                Some("plan[0].step exceeds 512 UTF-8 bytes"),
            ),
            (None, plan(1, " \u{200b}", Pending), Some("plan[0].step must not be empty")),
            (None, plan(1, "a", InProgress), None),
            (None, plan(2, "a", InProgress), Some("at most one in_progress step")),
        ] {
            match (Content::new(markdown, plan), refusal) {
                (Ok(content), None) => assert!(!content.is_empty()),
                (Err(error), Some(refusal)) => assert!(error.message.ends_with(refusal), "{error}"),
                (got, _) => panic!("expected {refusal:?}, got {got:?}"),
            }
        }
    }

    #[test]
    fn a_note_of_invisible_characters_is_no_content() {
        assert!(Content::new(Some("\u{a0}\u{feff}\n".into()), Some(vec![])).unwrap().is_empty());
    }
}
