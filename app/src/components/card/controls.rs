//! What a viewer can do with a card: dismiss, hide, clear and refresh it.

use headway_model::access::Scope;
use headway_model::viewer::refresh::RefreshStatus;
use headway_model::viewer::route::Route;
use leptos::prelude::*;

use super::LiveCard;
use crate::components::{Icon, IconButton, Menu, MenuItem, icon};
use crate::live::browser::focus;
use crate::live::{Cards, Choice, Clock, Connection, Navigation, Notices, Panes, Preferences};

const CLEAR: &str = "Clear saved progress for everyone";
const REFRESH: &str = "Refresh task progress";

#[component]
pub fn DismissButton(choice: Choice) -> AnyView {
    let dismiss = move || {
        keep_focus_nearby();
        choice.change(|choice| choice.is_dismissed = true);
    };
    view! { <IconButton icon=Icon::Close label="Dismiss progress card" on_press=dismiss /> }
        .into_any()
}

#[component]
pub fn OptionsMenu(live: LiveCard) -> AnyView {
    let (preferences, notices, navigation) =
        (Preferences::signal(), expect_context::<Notices>(), expect_context::<Navigation>());
    let (connection, clear) = (expect_context::<Connection>(), clearing(live));
    let hide = move || {
        keep_focus_nearby();
        preferences.write().hides_cards = true;
        notices.say_with_undo("Task progress cards are hidden in this browser.", move || {
            preferences.write().hides_cards = false
        });
    };
    view! {
        <Menu label="Task progress options">
            <MenuItem label="Don't show task progress again" on_choose=hide />
            <MenuItem
                label="Task progress settings"
                on_choose=move || navigation.go(Route::Settings)
            />
            <Show when=move || connection.may(Scope::Write)>
                <hr />
                <MenuItem label=CLEAR on_choose=clear />
            </Show>
        </Menu>
    }
    .into_any()
}

#[component]
pub fn ClearButton(live: LiveCard) -> AnyView {
    let (connection, clear) = (expect_context::<Connection>(), clearing(live));
    view! {
        <Show when=move || connection.may(Scope::Write)>
            <IconButton icon=Icon::Bin label=CLEAR on_press=clear />
        </Show>
    }
    .into_any()
}

#[component]
pub fn RefreshButton(live: LiveCard) -> AnyView {
    let (connection, (status, ask)) = (expect_context::<Connection>(), refreshing(live));
    let is_pending = move || status.get() == Some(RefreshStatus::Pending);
    let title = move || {
        if live
            .row
            .read()
            .as_ref()
            .is_some_and(|row| row.source.is_outside() && !row.takes_requests)
        {
            "This session is driven from outside the gateway, and no agent that could be asked is at work in it."
        } else {
            REFRESH
        }
    };
    view! {
        <Show when=move || connection.may(Scope::Write)>
            <button
                class="icon-button"
                aria-label=REFRESH
                title=title
                aria-disabled=move || is_pending().then_some("true")
                on:click=move |_| _ = (!is_pending()).then(ask)
            >
                {icon(Icon::Refresh)}
            </button>
        </Show>
    }
    .into_any()
}

#[component]
pub fn RefreshNotice(live: LiveCard) -> AnyView {
    let (status, ask) = refreshing(live);
    let words = move |status| match status {
        RefreshStatus::Pending => "Refreshing…".into_any(),
        RefreshStatus::Unsupported(reason) => reason.into_any(),
        RefreshStatus::Failed(reason) => view! {
            {reason}
            " "
            <button class="link" on:click=move |_| ask()>
                "Retry"
            </button>
        }
        .into_any(),
    };
    view! {
        <div aria-live="polite">
            {move || status.get().map(|status| view! { <p>{words(status)}</p> })}
        </div>
    }
    .into_any()
}

#[component]
pub fn ReadNotice(live: LiveCard) -> AnyView {
    let cards = expect_context::<Cards>();
    view! {
        <p class="hint">
            "The latest card could not be read. "
            <button class="link" on:click=move |_| cards.read(&live.address.read_value())>
                "Retry"
            </button>
        </p>
    }
    .into_any()
}

fn clearing(live: LiveCard) -> impl Fn() + Copy + Send + Sync + 'static {
    let (cards, notices) = (expect_context::<Cards>(), expect_context::<Notices>());
    move || {
        let (address, Some(revision)) =
            (live.address.get_value(), untrack(|| live.read(|card| Some(card.revision))))
        else {
            return;
        };
        notices.attempt(async move {
            cards.clear(&address, revision).await.map(|has_cleared| {
                if has_cleared { keep_focus_nearby() } else { notices.say("A newer card arrived") }
            })
        });
    }
}

fn refreshing(
    live: LiveCard,
) -> (Memo<Option<RefreshStatus>>, impl Fn() + Copy + Send + Sync + 'static) {
    let (pane, clock, connection) = (
        expect_context::<Panes>().of(&live.address.read_value()),
        expect_context::<Clock>(),
        expect_context(),
    );
    let status = Memo::new(move |_| {
        pane.refresh.read().as_ref()?.status(live.card.read().as_ref()?, clock.now())
    });
    let ask = move || {
        _ = live
            .card
            .get_untracked()
            .map(|card| pane.ask_for_refresh(connection, live.address.get_value(), card, clock))
    };
    (status, ask)
}

/// The card is going, and the keyboard's focus must not go with it.
fn keep_focus_nearby() {
    focus(".details-button, .embed .transcript");
}
