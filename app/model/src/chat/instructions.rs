//! What the runtime itself says to a model.

use crate::card::Card;
use crate::card::tool::Arguments;
use crate::session::Cue;
use crate::wire::json;

pub const AGENT: &str = "You are a capable assistant. Use your tools to do what the user asks, and say plainly what you did and what you could not do.";

pub const SUBAGENT: &str = "You are a subagent with one task from another agent. Do it, then answer with the result. \
That answer is all the other agent will see.";

pub const REMINDER: &str = "The user follows your work on a progress card. For work of two or more sequential steps, keep it current \
with progress_card: only what you observed, after each meaningful change, and a note in place of the checklist when you are blocked. \
Never use it for a greeting, a quick question or a single step.";

const SELF_CHECK: &str = "The checklist that you saved still has open steps. Reread the user's latest instructions. Then go on with \
the work that is feasible and authorised, bring the steps up to date, or say what prevents it. Repeat nothing that is done, and tick \
nothing that is not.";

pub const SUMMARISE: &str = "Summarise this conversation for the assistant that will continue it, in at most 500 words. Keep the user's \
goals and latest instructions, decisions, facts found, what is done and what is still open.";

pub const CALL_CUT_OFF: &str = "Your reply reached its length limit, so this call was cut off and not run. Send it again, shorter.";
pub const CALL_OVERTAKEN: &str = "Not run, because the user has sent a message. Read it, and send the call again if it is still wanted.";
pub const CALL_UNREADABLE: &str =
    "The arguments are not a valid JSON object, so the call was not run. Send it again.";
pub const EMPTY_REPLY: &str = "[From the runtime; the user does not see this.] Your reply was empty. Go on with the work, or answer the user.";
pub const CALL_UNFINISHED: &str =
    "The run ended before this call finished; it may or may not have taken effect.";

pub fn self_check() -> String {
    format!(
        "[From the runtime; the user does not see this.] {SELF_CHECK} If your answer already explained why steps are open, reply with exactly NO_REPLY."
    )
}

/// What an agent that runs elsewhere is told.
pub fn for_outside(cue: Cue, card: Option<&Card>) -> String {
    let request = match cue {
        Cue::Card => "Keep your progress card true as you go on.",
        Cue::SelfCheck => SELF_CHECK,
        Cue::Refresh => {
            "The user asks for a refresh of the progress card. Write the true state with progress_card now, unless you \
        just did. This is no request for other work."
        }
    };
    format!("[From Headway.] {request}\n{}", current_card(card))
}

/// A person's message to such an agent, where it can only go with a hook's answer.
pub fn from_afar(message: &str) -> String {
    format!(
        "[From Headway.] The user is away from the terminal, and sends you this message:\n{message}"
    )
}

/// What such an agent is told of a call that was denied.
pub fn denial(words: Option<&str>) -> String {
    let words = words.map(|words| format!(" They said: {words}")).unwrap_or_default();
    format!("The user denied this, so it was not run.{words}")
}

pub fn refresh_during_run(card: Option<&Card>) -> String {
    format!(
        "[From the runtime; the user does not see this.] The user asks for a refresh of the progress card. Bring it up to date with \
         progress_card now, even if nothing changed, then go on with your work. Do not mention this request.\n{}",
        current_card(card)
    )
}

pub fn refresh_while_idle(card: Option<&Card>) -> String {
    format!(
        "[From the runtime; the user sees neither this nor your reply.] The user asks for a refresh of the progress card. This turn is \
         for status only: write the true state with progress_card, even if nothing changed. Do not resume stopped work, start new \
         work or change the goal.\n{}",
        current_card(card)
    )
}

pub fn summary(summary: &str, card: Option<&Card>) -> String {
    format!(
        "[From the runtime.] The earlier conversation, summarised:\n{summary}\n\n{}",
        current_card(card)
    )
    .trim_end()
    .to_owned()
}

fn current_card(card: Option<&Card>) -> String {
    let as_arguments =
        |card: &Card| Arguments { markdown: card.markdown.clone(), plan: Some(card.steps.clone()) };
    card.map(|card| format!("The progress card now holds: {}", json::encode(&as_arguments(card))))
        .unwrap_or_default()
}
