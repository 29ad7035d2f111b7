//! Line icons on a 16-unit grid. They always stand beside a word, so they are hidden from readers.

use leptos::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Icon {
    Attention,
    Chevron,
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
        Icon::Attention => "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
        Icon::Chevron => "m6 4 4 4-4 4",
        Icon::Clock => ringed!("M8 4.5V8l2.5 1.5"),
        Icon::Done => ringed!("M5.25 8.25l2 2 3.5-4.25"),
        Icon::Failed => ringed!("M5.75 5.75l4.5 4.5m0-4.5-4.5 4.5"),
        Icon::Idle => ringed!("M5.5 8h5"),
        Icon::Logo => "M2.5 3.5h11M2.5 8h7M2.5 12.5h3",
        Icon::Paused => ringed!("M6.5 5.75v4.5m3-4.5v4.5"),
        Icon::Pending => ringed!(""),
        Icon::Stopped => ringed!("M6 6h4v4H6z"),
        Icon::Working => "M8 1.5A6.5 6.5 0 1 1 1.5 8M8 7a1 1 0 1 0 0 2a1 1 0 1 0 0-2",
    };
    view! { <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=path /></svg> }
        .into_any()
}
