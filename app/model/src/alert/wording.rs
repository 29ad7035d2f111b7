//! What an alert says, as plain text.

use serde::{Deserialize, Serialize};

use super::{AlertKind, Occasion, Rule};
use crate::chat::policy::for_a_chat;
use crate::chat::{Prompt, Resolution};
use crate::session::{ProgressState, RunSummary, Session, SessionRow};
use crate::text::{one_line, reveal_invisible, shorten};
use crate::time::duration_words;
use crate::viewer::route::Route;

/// With title and link this fits one message of any service, and a push.
const MAX_TEXT_BYTES: usize = 1000;
/// Likewise for Telegram, where a request is read in order to be answered.
const MAX_REQUEST_BYTES: usize = 3000;
const MAX_NAME_BYTES: usize = 120;
const MAX_LABEL_BYTES: usize = 60;
const SUMMARY_LINES: usize = 7;

#[derive(Debug, Clone, PartialEq)]
pub struct Notice {
    /// An [`AlertKind`], `summary` or `test`.
    pub event: &'static str,
    pub session_key: Option<String>,
    pub title: String,
    pub text: String,
    /// Of the page that it leads to.
    pub path: String,
    pub choices: Vec<Choice>,
}

/// An answer that an alert offers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub resolution: Resolution,
}

impl Notice {
    /// `prompt` is the request of the occasion, whole. `None` if the occasion has passed.
    pub fn of(
        rule: &Rule,
        session: &Session,
        occasion: &Occasion,
        prompt: Option<&Prompt>,
    ) -> Option<Self> {
        let (row, mut choices) = (session.row(0), Vec::new());
        let run = RunSummary::of(session.run(match occasion {
            Occasion::Request(_) => &prompt?.run_id,
            Occasion::Wait(run_id) | Occasion::End { run_id, .. } => run_id,
        })?);
        let is_current = row.run.as_ref().is_some_and(|current| current.id == run.id);
        let state = match occasion.kind() {
            AlertKind::Done if is_current && row.progress_state == ProgressState::Paused => {
                ProgressState::Paused.label()
            }
            kind => kind.label(),
        };
        let text = match (prompt, occasion) {
            _ if !rule.text => state.to_owned(),
            (Some(prompt), _) => {
                let (text, is_whole) = request_text(rule, &row, prompt);
                if rule.can_answer && prompt.can_answer {
                    choices = choices_of(prompt, is_whole);
                }
                text
            }
            (None, Occasion::End { length, .. }) => {
                let changes = row.changes.filter(|it| it.files > 0).map(|it| it.to_string());
                let step = row.current_card().and_then(|card| card.step.as_ref());
                let open_step = step.map(|step| format!("Open step: {step}"));
                let reply = row.last_reply.as_deref().map(for_a_chat).filter(|it| !it.is_empty());
                let results = [changes, open_step, reply].into_iter().flatten();
                let lines = std::iter::once(format!("{state} after {}", duration_words(*length)))
                    .chain(run.reason)
                    .chain(results.filter(|_| is_current));
                shorten(&Vec::from_iter(lines).join("\n"), MAX_TEXT_BYTES)
            }
            (None, _) => shorten(run.reason.as_deref().unwrap_or(state), MAX_TEXT_BYTES),
        };
        let page = run.flow_id.map_or(Route::Session(session.address.clone()), Route::Flow);
        Some(Self {
            event: occasion.kind().as_str(),
            session_key: Some(session.address.display_key()),
            title: format!("{} · {state}", name(rule, &row)),
            text,
            path: page.href(),
            choices,
        })
    }

    /// What needs the user comes first.
    pub fn summary(notices: &[Self]) -> Self {
        let of = |kind: AlertKind| notices.iter().filter(move |it| it.event == kind.as_str());
        let counts = (AlertKind::ALL.iter().map(|kind| (of(*kind).count(), kind)))
            .filter(|(count, _)| *count > 0)
            .map(|(count, kind)| format!("{}: {count}", kind.label()));
        let titles = AlertKind::ALL.iter().flat_map(|kind| of(*kind)).map(|it| it.title.clone());
        let rest = notices.len().checked_sub(SUMMARY_LINES).filter(|rest| *rest > 0);
        let lines = std::iter::once(Vec::from_iter(counts).join(" · "))
            .chain(titles.take(SUMMARY_LINES))
            .chain(rest.map(|rest| format!("and {rest} more")));
        let title = format!("{} updates", notices.len());
        Self::general("summary", title, Vec::from_iter(lines).join("\n"))
    }

    pub fn test() -> Self {
        Self::general(
            "test",
            "Headway".to_owned(),
            "This is a test. Alerts arrive here.".to_owned(),
        )
    }

    fn general(event: &'static str, title: String, text: String) -> Self {
        let path = Route::Overview.href();
        Self { event, session_key: None, title, text, path, choices: Vec::new() }
    }
}

fn name(rule: &Rule, row: &SessionRow) -> String {
    let project = row.identity.project.as_deref();
    let name = match (rule.text, project) {
        (false, _) => project.unwrap_or("A session").to_owned(),
        (true, Some(project)) if !row.display_name.contains(project) => {
            format!("{project}: {}", row.display_name)
        }
        (true, _) => row.display_name.clone(),
    };
    shorten(&one_line(&name), MAX_NAME_BYTES)
}

/// Also says whether that is all of the request.
fn request_text(rule: &Rule, row: &SessionRow, prompt: &Prompt) -> (String, bool) {
    let heading = prompt.heading_with_folder(row.identity.client_name.as_deref());
    let options = prompt.ask.options().iter().map(|option| format!("\n• {option}"));
    let detail = prompt.detail.iter().map(|detail| format!("\n\n{detail}"));
    let advice = prompt.advice().filter(|_| rule.can_answer).map(|advice| format!("\n\n{advice}"));
    let rest: String = options.chain(detail).chain(advice).collect();
    let text = reveal_invisible(&format!("{heading}:\n{}{rest}", prompt.ask.text()));
    let limit = if rule.can_answer { MAX_REQUEST_BYTES } else { MAX_TEXT_BYTES };
    match text.len() <= limit && !prompt.is_cut {
        true => (text, true),
        false => (format!("{}\n(Too long to show whole.)", shorten(&text, MAX_TEXT_BYTES)), false),
    }
}

fn choices_of(prompt: &Prompt, is_whole: bool) -> Vec<Choice> {
    let choice =
        |label: &str, resolution| Choice { label: shorten(label, MAX_LABEL_BYTES), resolution };
    if prompt.ask.is_approval() {
        let [yes, no] = prompt.decision_labels();
        let yes = is_whole.then(|| choice(yes, Resolution::ALLOWED));
        return yes.into_iter().chain([choice(no, Resolution::DENIED)]).collect();
    }
    let options = prompt.ask.options().iter().filter(|_| is_whole);
    options.map(|option| choice(option, Resolution::Answered(option.clone()))).collect()
}
