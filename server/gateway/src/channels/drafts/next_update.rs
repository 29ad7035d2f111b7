//! What a chat should get next, given its draft and its session.

use headway_model::Millis;
use headway_model::card::EARLIER_JOB;
use headway_model::channel::Channel;
use headway_model::chat::policy::{before_possible_no_reply, for_a_chat};
use headway_model::chat::{Ask, Body, Message, StopReason};
use headway_model::session::{ProgressState, Run, RunState, RunSummary, Session};
use headway_store::{Draft, Purpose};

use crate::channels::RUN_PREFIX;
use crate::channels::layout::{self, Line};
use crate::config::{ChannelConfig, StreamingMode};

/// A quick answer needs no draft.
const DRAFT_DELAY: Millis = 1500;
const HEADLINE_CHARS: usize = 280;
const MAX_PREVIEW_CHARS: usize = 4000;

pub enum NextUpdate {
    /// No lines mean no message.
    Show(Vec<Line>),
    /// Store this draft, and with it a new message.
    Post(Draft, Option<String>),
    /// The draft's message turns into the answer, and stays.
    Become(Draft, String),
    WaitUntil(Millis),
}

pub fn of_follow(draft: &Draft, session: &Session, settings: &ChannelConfig) -> NextUpdate {
    let row = session.row(0);
    let name = layout::cut(&row.display_name, settings.streaming.progress.max_line_chars.get());
    if let Some(alert) = alert(draft, session, &format!("{name} · ")) {
        return alert;
    }
    let card = card_lines(draft, session, settings);
    let title = (!card.is_empty())
        .then(|| Line::Heading(format!("{name} · {}", row.progress_state.label())));
    NextUpdate::Show(
        title
            .into_iter()
            .chain(session.is_card_earlier().then(|| Line::Text(EARLIER_JOB.to_owned())))
            .chain(card)
            .chain(session.active_run().and_then(failure_notice))
            .collect(),
    )
}

pub fn of_reply(
    draft: &Draft,
    session: &Session,
    settings: &ChannelConfig,
    unanswered: &[Message],
    reply_so_far: Option<String>,
    now: Millis,
) -> NextUpdate {
    let mode = settings.streaming.mode;
    let answer = unanswered.iter().find(|message| {
        let is_answer = matches!(
            message.body,
            Body::Assistant { stop_reason: StopReason::Stop | StopReason::Length, .. }
        );
        is_answer && message.run_id.as_deref().is_some_and(is_for_chat)
    });
    if let Some(answered_through) = answer.or(unanswered.last()).and_then(|message| message.seq) {
        let next = Draft { purpose: Purpose::Reply { answered_through }, ..draft.clone() };
        return match answer.map(|answer| for_a_chat(&answer.body.text())) {
            Some(text)
                if !text.is_empty()
                    && draft.message.is_some()
                    && mode != StreamingMode::Progress =>
            {
                NextUpdate::Become(next, text)
            }
            text => NextUpdate::Post(next, text),
        };
    }
    let Some(run) = session.current_run().filter(|run| is_for_chat(&run.id)) else {
        return NextUpdate::Show(Vec::new());
    };
    if let Some(alert) = alert(draft, session, "") {
        return alert;
    }
    if !run.state.is_active() || mode == StreamingMode::Off {
        return NextUpdate::Show(Vec::new());
    }
    let mut lines = if session.card().is_some_and(|card| card.run_id.as_ref() == Some(&run.id)) {
        card_lines(draft, session, settings)
    } else {
        Vec::new()
    };
    lines.extend(failure_notice(run));
    let reply = for_a_chat(before_possible_no_reply(&reply_so_far.unwrap_or_default()));
    let preview = match mode {
        StreamingMode::Partial => reply.trim(),
        StreamingMode::Block => layout::whole_blocks(&reply).trim(),
        _ if draft.message.is_none() && now < run.started_at + DRAFT_DELAY => {
            return NextUpdate::WaitUntil(run.started_at + DRAFT_DELAY);
        }
        _ if lines.is_empty() && !run.has_own_card && run.state == RunState::Running => {
            ProgressState::Working.label()
        }
        _ => "",
    };
    lines
        .extend((!preview.is_empty()).then(|| Line::Text(layout::cut(preview, MAX_PREVIEW_CHARS))));
    NextUpdate::Show(lines)
}

/// What someone says to the session in the web UI is not answered in the chat.
fn is_for_chat(run_id: &str) -> bool {
    run_id.starts_with(RUN_PREFIX) || run_id.starts_with(headway_model::session::RESULT_PREFIX)
}

/// An edit notifies nobody, so each wait and each failure is a new message, once.
fn alert(draft: &Draft, session: &Session, opening: &str) -> Option<NextUpdate> {
    let because = |reason: Option<&str>| {
        reason
            .map(|reason| format!(": {}", layout::cut(reason, HEADLINE_CHARS)))
            .unwrap_or_default()
    };
    if let Some(run) = session.failure_after(draft.told_through) {
        let text = (draft.purpose == Purpose::Follow || is_for_chat(&run.id))
            .then(|| format!("{opening}Failed{}", because(RunSummary::of(run).reason.as_deref())));
        return Some(NextUpdate::Post(
            Draft { told_through: run.ended_at?, ..draft.clone() },
            text,
        ));
    }
    let (row, prompt) = (session.row(0), session.prompts().next());
    let is_urgent = row.progress_state == ProgressState::NeedsYou;
    let reason = because(row.reason());
    let occasion = prompt.map(|prompt| &prompt.id).or(row.run.as_ref().map(|run| &run.id));
    let told = occasion
        .filter(|_| is_urgent)
        .map(|id| format!("{id} {}{reason}", row.progress_state.label()));
    let is_own = session.turn().is_some_and(|turn| turn.prompt.is_some())
        && draft.purpose != Purpose::Follow;
    let text = match prompt.map(|prompt| &prompt.ask) {
        Some(Ask::Question { question, options }) if is_own => options
            .iter()
            .fold(format!("Needs you: {question}"), |text, option| format!("{text}\n- {option}")),
        Some(_) if draft.purpose != Purpose::Follow => {
            format!("Needs you{reason}\nAnswer this in the web UI.")
        }
        _ => format!("{opening}{}{reason}", row.progress_state.label()),
    };
    (told != draft.told)
        .then(|| NextUpdate::Post(Draft { told, ..draft.clone() }, is_urgent.then_some(text)))
}

fn card_lines(draft: &Draft, session: &Session, settings: &ChannelConfig) -> Vec<Line> {
    let limits = settings.streaming.progress;
    let headline_chars = if draft.chat.channel == Channel::Telegram {
        limits.max_line_chars.get()
    } else {
        HEADLINE_CHARS
    };
    session
        .card()
        .map(|card| layout::card(card, session.card_state(), limits, headline_chars))
        .unwrap_or_default()
}

fn failure_notice(run: &Run) -> Option<Line> {
    run.has_failed_write.then(|| Line::Text("The last progress update failed".to_owned()))
}
