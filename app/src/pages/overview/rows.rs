//! The overview's groups of rows, with their requests and the way to archive them.

use headway_model::access::Scope;
use headway_model::chat::Prompt;
use headway_model::viewer::order::Group;
use headway_model::wire::methods::{ArchiveSessions, MAX_SESSIONS_PER_PAGE, SessionRef};
use leptos::prelude::*;

use crate::components::{Disclosure, Icon, RequestView, SessionLine, icon};
use crate::live::browser::{all, closest};
use crate::live::{ClickGuard, Connection, Notices, Row, Search};

/// Every open request.
#[derive(Clone, Copy)]
pub struct Inbox(pub Memo<Vec<Prompt>>);

#[component]
pub fn GroupSection(group: Group, rows: Memo<Vec<Row>>) -> AnyView {
    if group == Group::NeedsYou {
        // A row that comes or goes moves the requests below it.
        let guard = expect_context::<ClickGuard>();
        Effect::watch(move || rows.track(), move |(), _, _| guard.hold(), false);
    }
    view! {
        <Show when=move || !rows.read().is_empty()>
            <section class="group" data-group=group.name()>
                <div class="band">
                    <h2>
                        {group.label()}" "<span class="count">{move || rows.read().len()}</span>
                    </h2>
                    {matches!(group, Group::Failed | Group::Recent).then(|| archive_all(rows))}
                </div>
                <Lines group rows />
            </section>
        </Show>
    }
    .into_any()
}

#[component]
pub fn Earlier(rows: Memo<Vec<Row>>) -> AnyView {
    let filter = expect_context::<Search>().filter;
    let is_sought =
        Memo::new(move |_| filter.read().words().is_some() || filter.read().group.is_some());
    let open = RwSignal::new(is_sought.get_untracked());
    Effect::watch(move || is_sought.get(), move |is_sought, _, _| open.set(*is_sought), false);
    view! {
        <Show when=move || !rows.read().is_empty()>
            <div class="group" data-group="earlier">
                <Disclosure id="earlier" title=Group::Earlier.label() open>
                    <Show when=move || {
                        open.get()
                    }>{archive_all(rows)} <Lines group=Group::Earlier rows /></Show>
                </Disclosure>
            </div>
        </Show>
    }
    .into_any()
}

#[component]
fn Lines(group: Group, rows: Memo<Vec<Row>>) -> AnyView {
    let item = move |row: Row| {
        let extra = match group {
            Group::NeedsYou => requests(row.clone()),
            Group::Working => ().into_any(),
            _ => archive_one(row.clone(), group != Group::Archived),
        };
        view! {
            <li class="row">
                <SessionLine row />
                {extra}
            </li>
        }
    };
    view! {
        <ul class="lines">
            <For
                each=move || rows.get()
                key=|row| row.read_untracked().address.clone()
                children=item
            />
        </ul>
    }
    .into_any()
}

fn requests(row: Row) -> AnyView {
    let (Inbox(open), key) = (expect_context(), row.read_untracked().address.display_key());
    let own =
        move || Vec::from_iter(open.read().iter().filter(|it| it.session_key == key).cloned());
    view! {
        <For each=own key=|it| (it.id.clone(), it.can_answer) let:prompt>
            <RequestView prompt identity=row.read_untracked().identity.clone() />
        </For>
    }
    .into_any()
}

fn archive_one(row: Row, archived: bool) -> AnyView {
    let (connection, notices) = (expect_context::<Connection>(), expect_context::<Notices>());
    let label = if archived { "Archive" } else { "Bring back" };
    let press = move |click: leptos::ev::MouseEvent| {
        // The next row is under the pointer by the second click.
        if click.detail() > 1 {
            return;
        }
        let (links, item) = (all("#main .line"), closest::<web_sys::Element>(&click, ".row"));
        let here = links.iter().position(|link| link.parent_element() == item).unwrap_or(0);
        _ = links.get(here + 1).or(links.get(here.wrapping_sub(1))).map(|link| link.focus());
        archive(std::slice::from_ref(&row), archived, connection, notices)
    };
    let button = view! {
        <button class="icon-button archive" aria-label=label title=label on:click=press>
            {icon(if archived { Icon::Archive } else { Icon::Inbox })}
        </button>
    };
    connection.may(Scope::Write).then_some(button).into_any()
}

fn archive_all(rows: Memo<Vec<Row>>) -> AnyView {
    let (connection, notices) = (expect_context::<Connection>(), expect_context::<Notices>());
    let press = move |click: leptos::ev::MouseEvent| {
        if click.detail() <= 1 {
            archive(&rows.get(), true, connection, notices)
        }
    };
    let button = view! {
        <button class="button quiet archive-all" on:click=press>
            {icon(Icon::Archive)}
            "Archive all"
        </button>
    };
    connection.may(Scope::Write).then_some(button).into_any()
}

fn archive(rows: &[Row], archived: bool, connection: Connection, notices: Notices) {
    let rows = rows.iter().take(MAX_SESSIONS_PER_PAGE as usize);
    let sessions = Vec::from_iter(rows.map(|row| SessionRef::from(&row.read_untracked().address)));
    notices.attempt(async move {
        let done = connection.call(ArchiveSessions { sessions: sessions.clone(), archived }).await;
        done.map(|done| {
            // A second press changes nothing, and must not replace what the first one said.
            if done.count == 0 {
                return;
            }
            let noun = if done.count == 1 { "session" } else { "sessions" };
            let words = format!(
                "{} {noun} {}",
                done.count,
                if archived { "archived" } else { "brought back" }
            );
            let undo = ArchiveSessions { sessions, archived: !archived };
            notices.say_with_undo(&words, move || notices.attempt(connection.call(undo.clone())));
        })
    });
}
