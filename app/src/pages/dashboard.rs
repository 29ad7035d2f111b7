//! A session's dashboard of live cards.

use headway_model::access::Scope;
use headway_model::address::Address;
use headway_model::board::{Board, Props, Size, Widget};
use headway_model::viewer::route::Route;
use headway_model::wire::events::{BoardChanged, ChangeReason, SessionChanged};
use headway_model::wire::methods::{GetBoard, PutWidget, RemoveWidget};
use leptos::prelude::*;

use crate::components::card::{CardOrAbsence, LiveCard};
use crate::components::{Empty, Icon, IconButton, ReadFailure, Reason, SessionSelect};
use crate::live::browser::random_id;
use crate::live::{Connection, Notices, Preloaded, Query, Sessions};

const SIZES: [(Size, &str); 4] =
    [(Size::Sm, "Small"), (Size::Md, "Medium"), (Size::Lg, "Large"), (Size::Full, "Full width")];

#[component]
pub fn Dashboard(address: Address) -> AnyView {
    let (connection, sessions, owner) = (
        expect_context::<Connection>(),
        expect_context::<Sessions>(),
        StoredValue::new(address.clone()),
    );
    let board = Query::<Board>::new(
        expect_context::<Preloaded>().take(|page| &mut page.board),
        move || Some(GetBoard::of(&owner.read_value())),
    );
    let read_if_ours = move |key: String| {
        _ = (key == owner.read_value().display_key()).then(|| board.read_again())
    };
    connection.on(move |change: BoardChanged| read_if_ours(change.session_key));
    connection.on(move |change: SessionChanged| {
        _ = (change.reason == ChangeReason::Delete).then(|| read_if_ours(change.session_key))
    });
    let widgets =
        Memo::new(move |_| board.value.get().map(|board| board.widgets).unwrap_or_default());
    view! {
        <main id="main" class="page">
            <div class="page-head">
                <h1>
                    <a href=Route::Session(address).href()>
                        <bdi>{move || sessions.name_of(&owner.read_value())}</bdi>
                    </a>
                    " / Dashboard"
                </h1>
                <Show when=move || connection.may(Scope::Write) && board.value.read().is_some()>
                    <AddWidget owner />
                </Show>
            </div>
            <ReadFailure title="The dashboard cannot be shown" query=board />
            <Show when=move || board.value.read().is_some() && widgets.read().is_empty()>
                <Empty title="No widgets yet">
                    <p>
                        "A widget is a live, read-only card of this or any other session. Add one above, or ask the agent to pin it."
                    </p>
                </Empty>
            </Show>
            <div class="widgets">
                <For
                    each=move || widgets.get()
                    key=move |widget| (
                        widget.instance_id.clone(),
                        widget.followed(&owner.read_value()),
                    )
                    let:widget
                >
                    <WidgetView first=widget widgets owner />
                </For>
            </div>
        </main>
    }
    .into_any()
}

#[component]
fn AddWidget(owner: StoredValue<Address>) -> AnyView {
    let (connection, notices) = (expect_context::<Connection>(), expect_context::<Notices>());
    let chosen = RwSignal::new(Some(owner.get_value()));
    let add = move |_| {
        let params = PutWidget::named(&owner.read_value(), format!("card-{}", random_id()));
        notices.attempt(
            connection.call(PutWidget { props: chosen.read().as_ref().map(Props::of), ..params }),
        );
    };
    view! {
        <div class="actions">
            <SessionSelect label="Session" chosen />
            <button class="button" on:click=add>
                "Add widget"
            </button>
        </div>
    }
    .into_any()
}

/// `first` is the widget as it was when it appeared; its title and size follow `widgets`.
#[component]
fn WidgetView(first: Widget, widgets: Memo<Vec<Widget>>, owner: StoredValue<Address>) -> AnyView {
    let (connection, notices, sessions) =
        (expect_context::<Connection>(), expect_context::<Notices>(), expect_context::<Sessions>());
    let followed = first.followed(&owner.read_value());
    let (live, id) = (LiveCard::watch(&followed), format!("card-{}", first.instance_id));
    let widget = Memo::new(move |_| {
        widgets.read().iter().find(|widget| widget.name == first.name).unwrap_or(&first).clone()
    });
    let title =
        move || widget.get().title.unwrap_or_else(|| sessions.name_of(&live.address.read_value()));
    let resize =
        move |change| {
            let size = SIZES
                .into_iter()
                .find(|(_, label)| *label == event_target_value(&change))
                .map(|(size, _)| size);
            notices.attempt(connection.call(PutWidget {
                size,
                ..PutWidget::named(&owner.read_value(), widget.get().name)
            }));
        };
    let remove = move || {
        let GetBoard { session_key, agent_id } = GetBoard::of(&owner.read_value());
        let Widget { name, title, props, size_w, .. } = widget.get();
        let size = SIZES.into_iter().map(|(size, _)| size).find(|size| size.cells().0 == size_w);
        let undo =
            PutWidget { title, props, size, ..PutWidget::named(&owner.read_value(), name.clone()) };
        notices.attempt(async move {
            let put_back = move || notices.attempt(connection.call(undo.clone()));
            let removed = connection.call(RemoveWidget { session_key, agent_id, name }).await;
            removed.map(|_| notices.say_with_undo("Widget removed", put_back))
        });
    };
    let option = move |(size, label): (Size, &'static str)| {
        let is_chosen = move || size.cells().0 == widget.read().size_w;
        view! { <option selected=is_chosen>{label}</option> }
    };
    view! {
        <div class="widget" role="group" aria-label=title data-columns=move || widget.read().size_w>
            <div class="widget-head">
                <a href=Route::Session(followed).href() dir="auto">
                    {title}
                </a>
                <Show when=move || connection.may(Scope::Write)>
                    <select aria-label="Size" on:change=resize>
                        {SIZES.map(option)}
                    </select>
                    <IconButton icon=Icon::Close label="Remove widget" on_press=remove />
                </Show>
            </div>
            <Reason row=live.row />
            <CardOrAbsence live id />
        </div>
    }
    .into_any()
}
