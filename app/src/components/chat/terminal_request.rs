//! A request that can be read here, but answered only in its agent's terminal.

use headway_model::access::Scope;
use headway_model::chat::{Ask, Prompt};
use headway_model::session::SessionRow;
use headway_model::text::reveal_invisible;
use headway_model::wire::methods::AnswerQuestion;
use leptos::prelude::*;

use crate::components::{DiffText, Icon, icon};
use crate::live::{Connection, Notices};

#[component]
pub fn TerminalRequest(prompt: Prompt, row: Memo<Option<SessionRow>>) -> AnyView {
    let (connection, notices) = (expect_context::<Connection>(), expect_context::<Notices>());
    let identity = row.get_untracked().map(|row| row.identity).unwrap_or_default();
    let agent = identity.client_name.unwrap_or("The agent".to_owned());
    let host = identity.host.map(|host| format!(" on {host}")).unwrap_or_default();
    let Prompt { id, ask, tool, detail, multiple, can_dismiss, .. } = prompt;
    let (label, deed, body) = match ask {
        Ask::Approval { command, .. } => {
            let deed =
                tool.map_or("asks for permission".to_owned(), |it| format!("asks to use {it}"));
            let body = view! {
                <pre tabindex="0">{reveal_invisible(&command)}</pre>
                {detail.map(|detail| view! { <DiffText text=reveal_invisible(&detail) /> })}
            };
            ("Approval", deed, body.into_any())
        }
        Ask::Question { question, options } => {
            let list = (!options.is_empty()).then(|| {
                let options =
                    options.into_iter().map(|option| view! { <li dir="auto">{option}</li> });
                view! { <ul class="prompt-options">{options.collect_view()}</ul> }
            });
            let body = view! {
                <p class="prompt-text" dir="auto">
                    {question}
                </p>
                {list}
            };
            let deed = if multiple { "asks; several answers may apply" } else { "asks" };
            ("Question", deed.to_owned(), body.into_any())
        }
    };
    let dismiss = (can_dismiss && connection.may(Scope::Write)).then(|| {
        let skip = move |_| {
            notices.attempt(connection.call(AnswerQuestion { id: id.clone(), answer: None }))
        };
        view! {
            <button class="link" on:click=skip>
                "Dismiss"
            </button>
        }
    });
    view! {
        <div class="prompt" role="group" aria-label=label>
            <div class="prompt-head">
                <span class="state" data-state="needs-you">
                    {icon(Icon::Attention)}
                    {format!("{agent} {deed}")}
                </span>
                {dismiss}
            </div>
            {body}
            <p class="hint">{format!("Answer in its terminal{host}.")}</p>
        </div>
    }
    .into_any()
}
