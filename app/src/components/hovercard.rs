//! A read-only glance at a session's card, for its sidebar row or a link to it in a chat.

use std::time::Duration;

use headway_model::address::Address;
use headway_model::card::Card;
use headway_model::viewer::card_slot::ReadStatus;
use leptos::ev;
use leptos::html::Div;
use leptos::prelude::*;
use web_sys::{Element, Event, HtmlAnchorElement};

use super::card::{EarlierMark, LiveCard, Note, QuietWarning};
use super::{Age, StateBadge, state_name};
use crate::live::Navigation;
use crate::live::browser::{closest, on_resize, on_window, set_pixels, viewport};

const ID: &str = "hovercard";
const LINKS: &str = "[aria-label=Sessions] a, .transcript a, .facts a";
/// Long enough for the pointer to pass over a row, or to travel from the link into the card.
const DELAY: Duration = Duration::from_millis(200);
const GAP: f64 = 8.0;

#[component]
pub fn Hovercard() -> AnyView {
    let navigation = expect_context::<Navigation>();
    let shown = RwSignal::new(None::<(Address, u64)>);
    let (moves, anchor) = (StoredValue::new(0_u64), StoredValue::new(None::<Anchor>));
    let aim_at = move |link: Option<HtmlAnchorElement>| {
        *moves.write_value() += 1;
        let number = moves.get_value();
        let show = move || {
            if moves.try_get_value() != Some(number)
                || link.as_ref().is_some_and(|link| link.has_attribute("aria-describedby"))
            {
                return;
            }
            if let Some(described) =
                document().query_selector(&format!("[aria-describedby={ID}]")).ok().flatten()
            {
                _ = described.remove_attribute("aria-describedby");
            }
            let address = link.as_ref().filter(|link| link.is_connected()).and_then(|link| {
                let address = navigation.route_of(link)?.address()?.clone();
                _ = link.set_attribute("aria-describedby", ID);
                anchor.set_value(Some(Anchor::of(link)));
                Some((address, number))
            });
            if address.is_some() || shown.read_untracked().is_some() {
                shown.set(address);
            }
        };
        set_timeout(show, DELAY);
    };
    let aim = move |event: &Event| match closest::<Element>(event, &format!("#{ID}")) {
        Some(_) => *moves.write_value() += 1,
        None => aim_at(closest(event, LINKS)),
    };
    on_window(ev::pointerover, move |over| {
        _ = (over.pointer_type() != "touch").then(|| aim(&over))
    });
    on_window(ev::focusin, move |focus| aim(&focus));
    let hide = move || {
        shown.set(None);
        aim_at(None);
    };
    on_window(ev::keydown, move |key| _ = (key.key() == "Escape").then(hide));
    Effect::watch(move || navigation.route.track(), move |_, _, _| hide(), false);
    (move || {
        shown
            .get()
            .zip(anchor.get_value())
            .map(|((address, _), anchor)| view! { <Glance address anchor /> })
    })
    .into_any()
}

#[derive(Clone, Copy)]
struct Anchor {
    left: f64,
    top: f64,
    /// Where the card's bottom goes if there is no room below.
    bottom: f64,
}

impl Anchor {
    /// Beside a sidebar row, and under or over any other link.
    fn of(link: &Element) -> Self {
        let rect = link.get_bounding_client_rect();
        match link.closest(".sidebar") {
            Ok(Some(_)) => {
                Self { left: rect.right() + 2.0 * GAP, top: rect.top(), bottom: viewport().1 - GAP }
            }
            _ => Self { left: rect.left(), top: rect.bottom() + GAP, bottom: rect.top() - GAP },
        }
    }
}

#[component]
fn Glance(address: Address, anchor: Anchor) -> AnyView {
    let live = LiveCard::watch(&address);
    let element = NodeRef::<Div>::new();
    on_resize([element], move || {
        let Some(element) = element.get_untracked() else { return };
        let ((width, height), own_height) = (viewport(), f64::from(element.offset_height()));
        let top = if anchor.top + own_height + GAP <= height {
            anchor.top
        } else {
            anchor.bottom - own_height
        };
        set_pixels(
            &element,
            "--left",
            anchor.left.min(width - f64::from(element.offset_width()) - GAP).max(GAP),
        );
        set_pixels(&element, "--top", top.max(GAP));
    });
    let note = Memo::new(move |_| live.read(|card| card.markdown.clone()));
    let count = move || live.read(Card::count).map(|count| count.to_string());
    let step = move || {
        live.read(|card| Some(card.current_step()?.step.clone()))
            .unwrap_or("All steps completed".to_owned())
    };
    let absence = move || match live.status.get() {
        ReadStatus::Loading => "Loading…",
        ReadStatus::Current => "No progress card",
        ReadStatus::Failed => "The card cannot be read just now.",
        ReadStatus::Denied => "This session is not shared with you.",
    };
    view! {
        <div
            id=ID
            class="hovercard"
            role="tooltip"
            node_ref=element
            data-state=move || state_name(live.state.get())
        >
            <Show
                when=move || live.card.read().is_some()
                fallback=move || {
                    view! {
                        <p class="card-foot">
                            <Show when=move || live.row.read().is_some()>
                                <StateBadge state=live.session_state />
                                " "
                            </Show>
                            <span class="hint">{absence}</span>
                        </p>
                    }
                }
            >
                <Show when=move || count().is_some()>
                    <p class="hovercard-step">
                        <bdi>{step}</bdi>
                        " "
                        <span class="count">{count}</span>
                    </p>
                </Show>
                <Show when=move || note.read().is_some()>
                    <div class="notepad">
                        <h2>"Agent Notepad"</h2>
                        <Note note />
                    </div>
                </Show>
                <p class="card-foot">
                    <StateBadge state=live.session_state />
                    " "
                    <EarlierMark live />
                    <QuietWarning row=live.row />
                    <Age of=live.updated_at() />
                </p>
            </Show>
        </div>
    }
    .into_any()
}
