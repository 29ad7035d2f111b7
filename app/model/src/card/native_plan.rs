//! A plan in an agent's own terms. It cannot be refused, so it is fitted to a card's limits.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Content, MAX_STEP_BYTES, MAX_STEPS, Step, StepStatus};
use crate::text::{escape_markdown, is_blank, one_line, shorten, strip_invisible};
use crate::vocabulary::vocabulary;

const MAX_EXPLANATION_BYTES: usize = 3000;
const MAX_NAMES_BYTES: usize = 1500;
const MAX_NAME_BYTES: usize = 80;

vocabulary! {
    ItemStatus {
        Pending = "pending",
        InProgress = "in_progress",
        Completed = "completed",
        Cancelled = "cancelled",
        Skipped = "skipped",
        /// It was tried and the work went on without it.
        Failed = "failed",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanItem {
    pub text: String,
    pub status: ItemStatus,
}

impl PlanItem {
    /// Reads a client's item, whose words are in `text_field`.
    pub fn read(item: &Value, text_field: &str) -> Self {
        let text = item[text_field].as_str().unwrap_or_default().to_owned();
        Self { text, status: ItemStatus::of(item["status"].as_str().unwrap_or_default()) }
    }

    pub fn list(items: &Value, text_field: &str) -> Vec<Self> {
        items.as_array().into_iter().flatten().map(|item| Self::read(item, text_field)).collect()
    }
}

impl ItemStatus {
    /// A word that we do not know, such as `blocked`, never counts as done.
    pub fn of(word: &str) -> Self {
        if word.eq_ignore_ascii_case("canceled") {
            Self::Cancelled
        } else {
            word.parse().unwrap_or(Self::Pending)
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::InProgress | Self::Failed)
    }
}

impl Content {
    /// The note says whatever the steps could not.
    pub fn fitted(items: &[PlanItem], explanation: Option<&str>) -> Self {
        let items: Vec<_> = items
            .iter()
            .map(|item| PlanItem { text: strip_invisible(&item.text), status: item.status })
            .filter(|item| !is_blank(&item.text))
            .collect();
        let kept: Vec<_> = items
            .iter()
            .filter(|item| item.status.is_open() || item.status == ItemStatus::Completed)
            .collect();
        let active = kept.iter().position(|item| item.status == ItemStatus::InProgress);
        // The window holds an open step if there is one, or the card would read as done.
        let anchor = active.or_else(|| kept.iter().position(|item| item.status.is_open()));
        let start = anchor
            .filter(|anchor| *anchor >= MAX_STEPS)
            .map_or(0, |anchor| anchor.min(kept.len() - MAX_STEPS));
        let shown = &kept[start..kept.len().min(start + MAX_STEPS)];
        let step = |(index, item): (usize, &&PlanItem)| Step {
            step: shorten(&item.text, MAX_STEP_BYTES),
            status: match item.status {
                ItemStatus::Completed => StepStatus::Completed,
                _ if Some(start + index) == active => StepStatus::InProgress,
                _ => StepStatus::Pending,
            },
        };
        let having = |status| items.iter().filter(move |item| item.status == status);
        let completed = having(ItemStatus::Completed).count();
        let shortened = shown.iter().filter(|item| item.text.len() > MAX_STEP_BYTES).count();
        let remarks = [
            explanation
                .map(|text| shorten(&strip_invisible(text), MAX_EXPLANATION_BYTES))
                .filter(|text| !is_blank(text)),
            named("Also in progress", having(ItemStatus::InProgress).skip(1)),
            named("Failed", having(ItemStatus::Failed)),
            named("Cancelled", having(ItemStatus::Cancelled)),
            named("Skipped", having(ItemStatus::Skipped)),
            (kept.len() > shown.len()).then(|| {
                format!(
                    "{} more left out; the whole plan has {completed} of {} steps completed.",
                    kept.len() - shown.len(),
                    kept.len()
                )
            }),
            (shortened > 0).then(|| format!("Long text was cut in {shortened} of the steps.")),
        ];
        let note = remarks.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        Self {
            markdown: Some(shorten(&note, super::MAX_NOTE_BYTES)).filter(|note| !note.is_empty()),
            steps: shown.iter().enumerate().map(step).collect(),
        }
    }
}

fn named<'a>(heading: &str, items: impl Iterator<Item = &'a PlanItem>) -> Option<String> {
    let names: Vec<_> = items
        .map(|item| escape_markdown(&shorten(&one_line(&item.text), MAX_NAME_BYTES)))
        .collect();
    (!names.is_empty())
        .then(|| format!("{heading}: {}", shorten(&names.join("; "), MAX_NAMES_BYTES)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::ItemStatus::*;
    use super::*;

    fn items(statuses: impl IntoIterator<Item = ItemStatus>) -> Vec<PlanItem> {
        statuses
            .into_iter()
            .enumerate()
            .map(|(index, status)| PlanItem { text: format!("item {index}"), status })
            .collect()
    }

    #[test]
    fn the_note_says_what_did_not_fit() {
        let mut plan = items(
            [Completed, Cancelled, InProgress, InProgress, InProgress]
                .into_iter()
                .chain([Pending; 55]),
        );
        plan[5].text = "长".repeat(200);
        let Content { markdown, steps } = Content::fitted(&plan, Some("Why"));
        let statuses: Vec<_> = steps.iter().take(4).map(|step| step.status).collect();
        assert_eq!(
            statuses,
            [
                StepStatus::Completed,
                StepStatus::InProgress,
                StepStatus::Pending,
                StepStatus::Pending
            ]
        );
        assert_eq!((steps.len(), steps[4].step.as_str()), (50, &*format!("{}…", "长".repeat(169))));
        assert_eq!(
            markdown.as_deref(),
            Some(
                "Why\n\nAlso in progress: item 3; item 4\n\nCancelled: item 1\n\n9 more left out; the whole plan has 1 of 59 steps completed.\n\nLong text was cut in 1 of the steps."
            )
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_fitted_plan_passes_the_limits_and_stays_true(done in 0..70usize, rest in prop::collection::vec(prop::sample::select(ItemStatus::ALL), 0..70)) {
            let plan = items(vec![Completed; done].into_iter().chain(rest));
            let fitted = Content::fitted(&plan, None);
            prop_assert_eq!(&Content::new(fitted.markdown.clone(), Some(fitted.steps.clone()))?, &fitted);
            let having = |status| fitted.steps.iter().filter(move |step| step.status == status);
            let first_active = plan.iter().find(|item| item.status == InProgress).map(|item| &item.text);
            prop_assert_eq!(having(StepStatus::InProgress).next().map(|step| &step.step), first_active);
            prop_assert_eq!(having(StepStatus::Completed).count() < fitted.steps.len(), plan.iter().any(|item| item.status.is_open()));
            prop_assert!(having(StepStatus::Completed).all(|step| plan.iter().any(|item| item.text == step.step && item.status == Completed)));
        }
    }
}
