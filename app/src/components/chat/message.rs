//! One message, with its tool calls folded away.

use headway_model::address::Address;
use headway_model::card::tool;
use headway_model::chat::{Body, Message, StopReason, ToolCall};
use headway_model::session::SessionRow;
use headway_model::text::{one_line, shorten};
use headway_model::viewer::route::Route;
use headway_model::viewer::transcript::Transcript;
use leptos::prelude::*;
use serde_json::Value;

use crate::components::{Icon, LocalTime, icon};

const GIST_BYTES: usize = 160;

#[component]
pub fn MessageView(
    message: Message,
    transcript: RwSignal<Transcript>,
    row: Memo<Option<SessionRow>>,
) -> AnyView {
    let text = message.body.text();
    match &message.body {
        Body::User { from_subagent: Some(key), .. } => view! {
            <div class="message from-subagent">
                <Prose text />
                {subagent_link(key)}
            </div>
        }
        .into_any(),
        Body::User { .. } => {
            let waits = message
                .seq
                .is_none()
                .then(|| view! { <p class="hint">"Waiting for the agent's next step"</p> });
            view! {
                <div class="message from-user">
                    <span class="visually-hidden">"You: "</span>
                    <p class="bubble" dir="auto">
                        {text}
                    </p>
                    {waits}
                </div>
            }
            .into_any()
        }
        Body::Assistant { stop_reason, .. } => {
            let caveat = match stop_reason {
                StopReason::Length => Some("Cut off by the model's length limit"),
                StopReason::Incomplete => Some("Not finished"),
                StopReason::Stop | StopReason::ToolUse => None,
            };
            let run_id = StoredValue::new(message.run_id.clone().unwrap_or_default());
            let is_running = Memo::new(move |_| {
                row.read()
                    .as_ref()
                    .is_some_and(|row| row.active_run_ids.contains(&run_id.read_value()))
            });
            let seq = message.seq.unwrap_or(0);
            let is_outside =
                row.read_untracked().as_ref().is_some_and(|row| row.source.is_outside());
            let calls = message.body.tool_calls().cloned().enumerate().map(|(index, call)| {
                if is_outside {
                    return tool_line(call);
                }
                let result =
                    Memo::new(move |_| match &transcript.read().result_of(seq, index)?.body {
                        body @ Body::ToolResult { is_error, .. } => {
                            Some((body.texts().next().unwrap_or_default().to_owned(), *is_error))
                        }
                        _ => None,
                    });
                view! { <ToolCallView call result is_running /> }.into_any()
            });
            view! {
                <div class="message">
                    {(!text.is_empty()).then(|| view! { <Prose text /> })}
                    {caveat.map(|caveat| view! { <p class="hint">{caveat}</p> })}
                    {calls.collect_view()}
                </div>
            }
            .into_any()
        }
        Body::System { .. } | Body::ToolResult { .. } => view! {
            <p class="marker">
                <bdi>{text}</bdi>
                " "
                <LocalTime at=message.timestamp />
            </p>
        }
        .into_any(),
    }
}

#[component]
pub fn Prose(#[prop(into)] text: Signal<String>) -> AnyView {
    view! { <div class="prose" inner_html=move || headway_markdown::to_html(&text.read()) /> }
        .into_any()
}

/// A coding agent's call, of which only a line is known.
fn tool_line(call: ToolCall) -> AnyView {
    let summary = call.arguments["summary"].as_str().unwrap_or_default().to_owned();
    view! {
        <p class="tool-line">
            <code>{call.name}</code>
            " "
            <bdi>{summary}</bdi>
        </p>
    }
    .into_any()
}

/// `result` is the result's text, and whether it is an error.
#[component]
fn ToolCallView(
    call: ToolCall,
    result: Memo<Option<(String, bool)>>,
    is_running: Memo<bool>,
) -> AnyView {
    let outcome = move || match result.get() {
        Some((_, is_error)) => is_error.then_some("Failed"),
        None => Some(if is_running.get() { "Pending" } else { "Not finished" }),
    };
    let output = move || result.get().map(|(text, _)| text);
    // The receipt alone: the card has its own place.
    if call.name == tool::NAME {
        let receipt = move || {
            output().unwrap_or_else(|| format!("Progress card: {}", outcome().unwrap_or_default()))
        };
        return view! { <p class="receipt">{icon(Icon::Logo)}<span>{receipt}</span></p> }
            .into_any();
    }
    let gist = ["command", "path", "question", "label", "task", "name"]
        .into_iter()
        .find_map(|name| call.arguments.get(name)?.as_str());
    let gist = shorten(&one_line(gist.unwrap_or_default()), GIST_BYTES);
    let is_spawn = call.name == headway_model::chat::policy::Tool::SessionsSpawn.name();
    let child = move || {
        let spawned: Value = serde_json::from_str(&output().filter(|_| is_spawn)?).ok()?;
        subagent_link(spawned.get("childSessionKey")?.as_str()?)
    };
    view! {
        <details class="tool">
            <summary>
                {icon(Icon::Chevron)}<code>{call.name}</code>" "
                <span class="tool-gist">{gist}</span>" "<span>{outcome}</span>
            </summary>
            <pre tabindex="0">{format!("{:#}", call.arguments)}</pre>
            {move || output().map(|output| view! { <pre tabindex="0">{output}</pre> })}
        </details>
        {child}
    }
    .into_any()
}

fn subagent_link(key: &str) -> Option<AnyView> {
    let href = Route::Session(Address::parse(key, None, None).ok()?).href();
    Some(
        view! {
            <a class="subagent-link" href=href>
                "Open the subagent"
            </a>
        }
        .into_any(),
    )
}
