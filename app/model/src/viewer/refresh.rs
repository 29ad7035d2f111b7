//! A viewer's request for a refresh. Only a newer saved card confirms it.

use crate::card::{Card, Lifetime};
use crate::wire::{Cause, Error};
use crate::{MINUTE, Millis};

const PATIENCE: Millis = 2 * MINUTE;

#[derive(Debug, Clone, PartialEq)]
pub struct Refresh {
    pub key: String,
    lifetime: Lifetime,
    baseline: i64,
    asked_at: Millis,
    run_id: Option<String>,
    /// Turns whose end overtook the gateway's answer, each with the revision that it left.
    early_ends: Vec<(String, i64)>,
    failure: Option<Error>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RefreshStatus {
    Pending,
    /// With words for the user; trying again may help.
    Failed(String),
    Unsupported(String),
}

impl Refresh {
    /// A retry reuses the key of `earlier`, unless that request has ended.
    pub fn ask(earlier: Option<&Self>, card: &Card, new_key: String, now: Millis) -> Self {
        match earlier.filter(|earlier| earlier.is_awaiting(card) && !earlier.has_ended()) {
            Some(earlier) => Self { asked_at: now, failure: None, ..earlier.clone() },
            None => Self {
                key: new_key,
                lifetime: card.lifetime(),
                baseline: card.revision,
                asked_at: now,
                run_id: None,
                early_ends: Vec::new(),
                failure: None,
            },
        }
    }

    pub fn accepted(&mut self, run_id: String, baseline: i64) {
        (self.run_id, self.baseline) = (Some(run_id), baseline);
        for (run_id, revision) in std::mem::take(&mut self.early_ends) {
            self.turn_ended(&run_id, revision);
        }
    }

    pub fn failed(&mut self, error: Error) {
        self.failure = Some(error);
    }

    /// The gateway has dealt with `run_id`, and the session's card is at `revision`.
    pub fn turn_ended(&mut self, run_id: &str, revision: i64) {
        if self.run_id.is_none() && self.failure.is_none() {
            self.early_ends.push((run_id.to_owned(), revision));
        } else if self.run_id.as_deref() == Some(run_id) && revision <= self.baseline {
            self.failed(
                Error::invalid("The agent did not update the card.")
                    .because(Cause::ProgressCardRefreshTerminal),
            );
        }
    }

    pub fn has_ended(&self) -> bool {
        self.failure.as_ref().and_then(Error::cause) == Some(Cause::ProgressCardRefreshTerminal)
    }

    /// `None` once `card` confirms it.
    pub fn status(&self, card: &Card, now: Millis) -> Option<RefreshStatus> {
        self.is_awaiting(card).then(|| match &self.failure {
            Some(error) if error.cause() == Some(Cause::RefreshUnsupported) => {
                RefreshStatus::Unsupported(error.message.clone())
            }
            Some(error) => RefreshStatus::Failed(error.message.clone()),
            None if now - self.asked_at >= PATIENCE => {
                RefreshStatus::Failed("No update from the agent yet.".to_owned())
            }
            None => RefreshStatus::Pending,
        })
    }

    fn is_awaiting(&self, card: &Card) -> bool {
        card.lifetime() == self.lifetime && card.revision <= self.baseline
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(revision: i64) -> Card {
        serde_json::from_value(
            serde_json::json!({ "sessionKey": "k", "revision": revision, "updatedAt": 0 }),
        )
        .unwrap()
    }

    fn accepted_at(baseline: i64) -> Refresh {
        let mut refresh = Refresh::ask(None, &card(1), "first".into(), 0);
        refresh.accepted("run".into(), baseline);
        refresh
    }

    #[test]
    fn only_a_card_newer_than_the_gateways_baseline_confirms() {
        let refresh = accepted_at(2);
        assert_eq!(
            (refresh.status(&card(2), PATIENCE - 1), refresh.status(&card(3), 0)),
            (Some(RefreshStatus::Pending), None)
        );
        assert!(matches!(refresh.status(&card(2), PATIENCE), Some(RefreshStatus::Failed(_))));
    }

    #[test]
    fn a_turn_may_end_before_the_request_is_accepted() {
        let has_ended = |run_id| {
            let mut refresh = Refresh::ask(None, &card(1), "first".into(), 0);
            refresh.turn_ended(run_id, 1);
            refresh.accepted("run".into(), 1);
            refresh.has_ended()
        };
        assert_eq!([has_ended("run"), has_ended("another")], [true, false]);
    }

    #[test]
    fn a_retry_reuses_the_key_unless_that_request_has_ended() {
        let key_after = |run_id, revision| {
            let mut refresh = accepted_at(1);
            refresh.turn_ended(run_id, revision);
            Refresh::ask(Some(&refresh), &card(1), "second".into(), PATIENCE).key
        };
        assert_eq!(
            [key_after("another", 1), key_after("run", 2), key_after("run", 1)],
            ["first", "first", "second"]
        );
    }
}
