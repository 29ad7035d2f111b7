//! What a parent keeps of its subagents.

use super::{Ending, Outcome, Session, Subagent, TurnKind};
use crate::Millis;
use crate::chat::{Body, Message};
use crate::text::shorten;

/// Starts the id of a run that a subagent's result woke.
pub const RESULT_PREFIX: &str = "result:";
const MAX_RESULT_BYTES: usize = 32 << 10;

impl Session {
    /// Whether a subagent still works, or its result is still being dealt with.
    pub fn awaits_subagents(&self) -> bool {
        !self.conversation.subagents.is_empty()
            || self.in_flight().any(|id| id.starts_with(RESULT_PREFIX))
    }

    /// Mirrors a change of `child`: that it works, what it asks, and how its run ended.
    pub fn follow_subagent(
        &mut self,
        child: &Session,
        ended_run: Option<&(String, Ending)>,
        now: Millis,
    ) {
        let subagents = &mut self.conversation.subagents;
        let place = subagents.iter().position(|subagent| subagent.address == child.address);
        let turn = child.turn().filter(|turn| turn.kind == TurnKind::Reply);
        match (
            place,
            turn.map(|turn| Subagent {
                address: child.address.clone(),
                prompt: turn.prompt.clone(),
            }),
        ) {
            (Some(place), Some(subagent)) => subagents[place] = subagent,
            (Some(place), None) => drop(subagents.remove(place)),
            (None, Some(subagent)) => {
                subagents.push(subagent);
                self.conversation.unattended_spawns += 1;
                let spawner = self.turn().map(|turn| turn.id.clone());
                if let Some(run) = spawner.and_then(|id| self.run_mut(&id)) {
                    run.has_spawned = true;
                }
            }
            (None, None) => {}
        }
        // A subagent that its parent dropped, by a stop or a reset, has nobody to report to.
        let Some((run_id, ending)) = ended_run.filter(|_| place.is_some()) else { return };
        let body = Body::User {
            content: report(child, ending),
            from_subagent: Some(child.address.key().to_owned()),
        };
        let message = Message::new(body, Some(format!("{RESULT_PREFIX}{run_id}")), now);
        if ending.outcome == Outcome::Interrupted {
            self.append(message);
        } else {
            self.deliver(message, now);
        }
    }
}

fn report(child: &Session, ending: &Ending) -> String {
    let how = match (&ending.outcome, ending.outcome.failure()) {
        (_, Some(reason)) => format!("failed: {reason}"),
        (Outcome::Stopped, _) => "was stopped before it finished.".to_owned(),
        _ => "finished.".to_owned(),
    };
    let name = child.label.as_deref().unwrap_or(child.address.key());
    let words = ending.reply.as_ref().map_or_else(|| "It gave no answer.".to_owned(), Body::text);
    format!("The subagent \"{name}\" {how}\n\n{}", shorten(&words, MAX_RESULT_BYTES))
}
