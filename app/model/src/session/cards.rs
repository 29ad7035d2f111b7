//! Writing and clearing a session's card.

use super::{RunKind, RunState, Session};
use crate::Millis;
use crate::card::{Card, Content};

/// Who writes, which decides whether the write says anything about a run.
#[derive(Debug, Clone)]
pub enum Writer {
    /// Joins the active run, and never opens one.
    Plain,
    /// The command line or MCP. With no active run, an unfinished card opens one under `run_id`.
    Outside { run_id: String, is_final: bool, takes_requests: bool },
}

impl Session {
    /// Replaces the whole card; empty content clears it.
    pub fn write_card(&mut self, content: Content, writer: Writer, now: Millis) {
        if content.is_empty() {
            if let Some(run) = self.active_run_mut() {
                run.has_own_card = true;
            }
            return self.clear_card(now);
        }
        let mut card = self.next_card(content, now);
        let takes_requests = matches!(writer, Writer::Outside { takes_requests: true, .. });
        let is_unfinished = card.is_unfinished();
        let is_final = matches!(writer, Writer::Outside { is_final: true, .. });
        if let Writer::Outside { run_id, .. } = writer
            && (is_unfinished || is_final)
            && self.active_run().is_none()
        {
            self.open_run(run_id, RunKind::Implicit, now);
        }
        if let Some(run) = self.active_run_mut() {
            card.run_id = Some(run.id.clone());
            run.note_card_write(now);
            run.has_own_card = true;
            run.takes_requests |= takes_requests;
            if (is_final && !run.kind.is_own()) || (run.kind == RunKind::Implicit && !is_unfinished)
            {
                run.end(RunState::Done, now);
                (run.is_final, run.was_ended_by_card) = (is_final, run.kind == RunKind::Reported);
            }
        }
        self.card = Some(card);
    }

    /// Shows the plan that a run keeps in its own terms, unless its agent writes the card itself.
    pub fn write_plan(&mut self, run_id: &str, content: Content, now: Millis) {
        let is_shown = |card: &Card| {
            (&card.markdown, &card.steps, card.run_id.as_deref())
                == (&content.markdown, &content.steps, Some(run_id))
        };
        let is_repeat =
            self.card.as_ref().map_or(content.is_empty(), is_shown) && !self.has_relayed_refresh();
        if is_repeat
            || self.run(run_id).is_some_and(|run| run.has_own_card && run.kind != RunKind::Pipeline)
        {
            return;
        }
        if content.is_empty() {
            return self.clear_card(now);
        }
        let card = self.next_card(content, now);
        let run = self.run_mut(run_id);
        let run_id = run.map(|run| {
            run.note_card_write(now);
            run.is_superseded &= run.kind != RunKind::Pipeline;
            run.id.clone()
        });
        self.card = Some(Card { run_id, ..card });
    }

    fn next_card(&mut self, content: Content, now: Millis) -> Card {
        self.before_card_change(now);
        self.settle_relayed_refreshes();
        let previous = self.card.take();
        Card {
            session_key: self.address.display_key(),
            revision: self.revision,
            updated_at: now,
            markdown: content.markdown,
            steps: content.steps,
            first_revision: previous.as_ref().map_or(self.revision, |card| card.first_revision),
            created_at: previous.map_or(now, |card| card.created_at),
            run_id: None,
        }
    }

    /// A session that never had a card takes no revision for a clear.
    pub fn clear_card(&mut self, now: Millis) {
        if self.revision == 0 {
            return self.supersede_outcomes(now);
        }
        self.before_card_change(now);
        self.card = None;
        self.drop_refreshes();
        if let Some(run) = self.active_run_mut() {
            run.note_card_write(now);
            if run.kind == RunKind::Implicit {
                run.end(RunState::Done, now);
            }
        }
    }

    fn before_card_change(&mut self, now: Millis) {
        self.supersede_outcomes(now);
        self.revision += 1;
        self.updated_at = now;
    }

    pub(super) fn supersede_outcomes(&mut self, now: Millis) {
        self.expire_leases(now);
        for run in self.runs.iter_mut().filter(|run| !run.state.is_active()) {
            run.is_superseded = true;
        }
    }
}
