//! Line icons on a 16-unit grid. A word or a label always goes with one, so readers skip them.

use leptos::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Icon {
    Archive,
    Attention,
    Back,
    Branch,
    Calendar,
    Flows,
    Folder,
    History,
    Inbox,
    Search,
    Bin,
    Chevron,
    Close,
    Down,
    Grid,
    More,
    Plus,
    Refresh,
    Settings,
    Up,
    Clock,
    Done,
    Failed,
    Idle,
    Logo,
    Paused,
    Pending,
    Stopped,
    Working,
}

macro_rules! ringed {
    ($inside:literal) => {
        concat!("M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 1 0 0-13", $inside)
    };
}

pub fn icon(icon: Icon) -> AnyView {
    let path = match icon {
        Icon::Attention => return filled("M8 2 14.5 13.5h-13z", "M8 6.5v3M8 11.5v.01"),
        Icon::Archive => "M2 3h12v3H2zM3 6v7h10V6M6.5 8.75h3",
        Icon::Back => "m10 3.5-4.5 4.5 4.5 4.5",
        Icon::Branch => {
            "M4.5 2v8.5m0 0a1.5 1.5 0 1 0 0 3a1.5 1.5 0 1 0 0-3M11.5 3a1.5 1.5 0 1 0 0 3a1.5 1.5 0 1 0 0-3m0 3c0 3-2.5 4-5.5 5"
        }
        Icon::Calendar => "M2.5 3.5h11v10h-11zM2.5 6.75h11M5.5 2v2.5m5-2.5v2.5",
        Icon::Flows => "M2.5 2.5h4v4h-4zm7 7h4v4h-4zM4.5 6.5v3a2 2 0 0 0 2 2h3",
        Icon::Folder => "M2 3.5h4l1.5 2H14v7H2z",
        Icon::History => "M2.5 8a5.5 5.5 0 1 0 1.9-4.15M4 1.5v2.75h2.75M8 5.25V8l2 1.25",
        Icon::Inbox => "M2 9l2-6h8l2 6v4H2zm0 0h3.5l1 1.75h3l1-1.75H14",
        Icon::Search => "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9m3.25 7.75L13.5 13.5",
        Icon::Bin => "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.5 9h7l.5-9M6.75 7v4m2.5-4v4",
        Icon::Close => "m4 4 8 8m0-8-8 8",
        Icon::Down => "M8 3v10M4 9l4 4 4-4",
        Icon::Grid => "M2.5 2.5h4v4h-4zm7 0h4v4h-4zm-7 7h4v4h-4zm7 0h4v4h-4z",
        Icon::More => "M3 7.6v.8m5-.8v.8m5-.8v.8",
        Icon::Plus => "M8 3v10M3 8h10",
        Icon::Refresh => "M13.5 8a5.5 5.5 0 1 1-1.9-4.15M12 1.5v2.75H9.25",
        Icon::Settings => "M2 4.5h7m3 0h2M2 11.5h2m3 0h7M10.5 2.75v3.5m-5 3.5v3.5",
        Icon::Up => "M8 13V3M4 7l4-4 4 4",
        Icon::Chevron => "m6 4 4 4-4 4",
        Icon::Clock => ringed!("M8 4.5V8l2.5 1.5"),
        Icon::Done => ringed!("M5.25 8.25l2 2 3.5-4.25"),
        Icon::Failed => return filled(ringed!(""), "M5.75 5.75l4.5 4.5m0-4.5-4.5 4.5"),
        Icon::Idle => ringed!("M5.5 8h5"),
        Icon::Logo => "M2.5 3.5h11M2.5 8h7M2.5 12.5h3",
        Icon::Paused => ringed!("M6.5 5.75v4.5m3-4.5v4.5"),
        Icon::Pending => ringed!(""),
        Icon::Stopped => ringed!("M6 6h4v4H6z"),
        Icon::Working => "M8 1.5A6.5 6.5 0 1 1 1.5 8M8 7a1 1 0 1 0 0 2a1 1 0 1 0 0-2",
    };
    view! {
        <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
            <path d=path />
        </svg>
    }
    .into_any()
}

/// For the two states that must catch the eye.
fn filled(shape: &'static str, sign: &'static str) -> AnyView {
    view! {
        <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
            <path class="solid" d=shape />
            <path class="cut" d=sign />
        </svg>
    }
    .into_any()
}

#[component]
pub fn IconButton(
    icon: Icon,
    label: &'static str,
    #[prop(into)] on_press: Callback<()>,
) -> AnyView {
    view! {
        <button
            class="icon-button"
            type="button"
            aria-label=label
            title=label
            on:click=move |_| on_press.run(())
        >
            {self::icon(icon)}
        </button>
    }
    .into_any()
}
