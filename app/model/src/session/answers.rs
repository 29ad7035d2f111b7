//! A session's open requests, and the record of what became of each.

use super::{RunState, Session};
use crate::Millis;
use crate::chat::{Answerer, Prompt, Resolution};
use crate::text::{one_line, shorten};

const QUOTED_BYTES: usize = 400;

impl Session {
    /// The session's own open prompts, and its subagents'.
    pub fn prompts(&self) -> impl Iterator<Item = &Prompt> {
        self.own_prompts()
            .chain(self.conversation.subagents.iter().flat_map(|subagent| &subagent.prompt))
    }

    pub fn own_prompts(&self) -> impl Iterator<Item = &Prompt> {
        let gates = self.gates.iter().filter(|gate| self.is_waited_for(gate));
        let of_turn = self.turn().and_then(|turn| turn.prompt.as_ref());
        of_turn.into_iter().chain(self.outside_prompts()).chain(gates)
    }

    /// Sets or takes away the gate of a pipeline's run.
    pub fn hold_gate(&mut self, run_id: &str, gate: Option<Prompt>) {
        let known = self.gates.iter().find(|known| known.run_id == run_id);
        if known.map(|known| &known.id) != gate.as_ref().map(|gate| &gate.id) {
            self.gates.retain(|known| known.run_id != run_id);
            self.gates.extend(gate.map(|gate| Prompt { detail: None, form: None, ..gate }));
        }
    }

    /// Answers the request of the session's own turn.
    pub fn answer_turn(&mut self, resolution: Resolution, by: &Answerer, now: Millis) {
        if let Some(prompt) = self.turn().and_then(|turn| turn.prompt.clone()) {
            self.note_answer(&prompt, &resolution, by, now);
            self.resolve_prompt(resolution, now);
        }
    }

    /// Puts in the transcript who answered a request.
    pub fn note_answer(
        &mut self,
        prompt: &Prompt,
        resolution: &Resolution,
        by: &Answerer,
        now: Millis,
    ) {
        let fate = format!("{} {by}", resolution.verb(prompt.is_gate()));
        let words = (resolution.words())
            .map(|words| format!(" “{}”", shorten(&one_line(words), QUOTED_BYTES)));
        self.post_notice(
            format!("{fate}: {}{}", prompt.ask.line(), words.unwrap_or_default()),
            now,
        );
        self.conversation.news.fates.push((prompt.id.clone(), fate));
    }

    /// What became of a request that has gone with no answer through the gateway.
    pub fn fate_of(&self, gone: &Prompt) -> &'static str {
        match self.run(&gone.run_id).map(|run| (run.state, run.job.is_some())) {
            Some((RunState::Lost, _)) => "Left open when its agent stopped reporting",
            Some((RunState::Done, _)) if gone.can_dismiss => "Closed",
            Some((RunState::Running | RunState::Waiting | RunState::Done, true)) => {
                "Answered in its terminal"
            }
            Some((RunState::Running | RunState::Waiting, false)) => "Not answered in time",
            _ => "Closed when its run ended",
        }
    }

    pub(super) fn is_waited_for(&self, prompt: &Prompt) -> bool {
        self.run(&prompt.run_id).is_some_and(|run| run.state == RunState::Waiting)
    }
}
