//! The inbox: every open request in full, then every other session.

mod filters;
mod rows;

use headway_model::access::Scope;
use headway_model::viewer::order::Group;
use leptos::prelude::*;

use self::filters::Filters;
use self::rows::{Earlier, GroupSection, Inbox};
use crate::components::Empty;
use crate::live::{Connection, Preloaded, Row, Search, Sessions, watch_requests};

#[component]
pub fn Overview() -> AnyView {
    let (sessions, Search { filter, found, .. }) = (expect_context::<Sessions>(), expect_context());
    let matching = Memo::new(move |_| {
        let (filter, found, ordered) = (filter.read(), found.read(), sessions.ordered.read());
        let passes = |(_, row): &&(Group, Row)| {
            let row = row.read_untracked();
            filter.covers(&row) && found.as_ref().is_none_or(|found| found.contains(&row.address))
        };
        Vec::from_iter(ordered.iter().filter(passes).cloned())
    });
    let rows_of = move |wanted: Group| {
        Memo::new(move |_| {
            let (matching, is_shown) = (matching.read(), filter.read().shows(wanted));
            let own = matching.iter().filter(|(group, _)| is_shown && *group == wanted);
            Vec::from_iter(own.map(|(_, row)| row.clone()))
        })
    };
    let has_sessions = Memo::new(move |_| !sessions.ordered.read().is_empty());
    let is_empty = move || matching.read().iter().all(|(group, _)| !filter.read().shows(*group));
    let waiting = rows_of(Group::NeedsYou);
    let connection = expect_context::<Connection>();
    let is_asking = Memo::new(move |_| connection.may(Scope::Read) && !waiting.read().is_empty());
    let preloaded = expect_context::<Preloaded>();
    provide_context(Inbox(watch_requests(
        None,
        is_asking,
        preloaded.take(|page| &mut page.requests),
    )));
    let clients = StoredValue::new(preloaded.take(|page| &mut page.clients));
    view! {
        <main id="main" class="page overview">
            <div class="page-head">
                <h1>"Overview"</h1>
                <Show when=move || has_sessions.get()>
                    <Filters matching />
                </Show>
            </div>
            <Show when=move || !sessions.is_known.get()>
                <Empty title="The sessions cannot be read">
                    <p>"The gateway's database is not answering. This page keeps trying."</p>
                </Empty>
            </Show>
            <Show when=move || sessions.is_known.get() && !has_sessions.get()>
                <NoSessions clients=clients.get_value().unwrap_or_default() />
            </Show>
            <Show when=move || has_sessions.get() && is_empty()>
                <Show when=move || filter.get() == Default::default() fallback=NoMatch>
                    <Empty title="Nothing needs you">
                        <p>"Every session is archived. New activity brings one back."</p>
                    </Empty>
                </Show>
            </Show>
            <GroupSection group=Group::NeedsYou rows=waiting />
            {[Group::Failed, Group::Working, Group::Recent]
                .map(|group| view! { <GroupSection group rows=rows_of(group) /> })}
            <Earlier rows=rows_of(Group::Earlier) />
            <GroupSection group=Group::Archived rows=rows_of(Group::Archived) />
            <Show when=move || sessions.has_more.get()>
                <p class="hint group">"Older sessions are not listed; a search finds them."</p>
            </Show>
        </main>
    }
    .into_any()
}

#[component]
fn NoMatch() -> AnyView {
    view! {
        <Empty title="No session matches">
            <p>"The search looks for every word in names, projects, replies, steps and notes."</p>
            <p>
                <a href="/">"Show all sessions"</a>
            </p>
        </Empty>
    }
    .into_any()
}

/// `clients` are those that are installed beside the gateway.
#[component]
fn NoSessions(clients: Vec<String>) -> AnyView {
    let found = (!clients.is_empty())
        .then(|| view! { <p>"Installed on this machine: "<b>{clients.join(", ")}</b>"."</p> });
    view! {
        <Empty title="No sessions yet">
            {found}
            <p>"Connect your coding agents, and each of their conversations appears here."</p>
            <pre tabindex="0">"headway connect"</pre> <p>"Or write a card from any script:"</p>
            <pre tabindex="0">"headway card set --session demo --doing \"Try Headway\""</pre>
        </Empty>
    }
    .into_any()
}
