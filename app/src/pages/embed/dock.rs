//! The card above the composer. It only feeds browser events to the model's gesture machine.

use std::time::Duration;

use headway_model::Millis;
use headway_model::viewer::card_choice::Opening;
use headway_model::viewer::gestures::{Gestures, Input, ReadingInput, wheel_pixels_up};
use leptos::ev;
use leptos::html::Div;
use leptos::prelude::*;
use web_sys::{Element, Event, MouseEvent, PointerEvent, TouchEvent, WheelEvent};

use crate::components::card::{LiveCard, Placement, ProgressCard};
use crate::live::browser::{closest, find, on_window, set_pixels, viewport};
use crate::live::{Choice, Following, Panes, Preferences};

const MOBILE_BELOW: f64 = 768.0;
const WHEEL_HOLD: Duration = Duration::from_millis(200);
const HEADER: &str = ".card-head .toggle";

#[derive(Clone, Copy)]
pub struct Dock {
    pub is_covered: RwSignal<bool>,
    live: LiveCard,
    choice: Choice,
    following: Following,
    element: NodeRef<Div>,
    gestures: StoredValue<Gestures>,
    timer: StoredValue<Option<TimeoutHandle>>,
}

impl Dock {
    pub fn start(live: LiveCard, following: Following) -> Self {
        let (preferences, pane) =
            (Preferences::signal(), expect_context::<Panes>().of(&live.address.read_value()));
        let dock = Self {
            is_covered: RwSignal::new(false),
            live,
            choice: pane.choice(live.card, move || {
                viewport().0 >= MOBILE_BELOW && !preferences.read().collapses_cards
            }),
            following,
            element: NodeRef::new(),
            gestures: StoredValue::default(),
            timer: StoredValue::new(None),
        };
        Effect::new(move || {
            dock.feed(Input::Covered(
                dock.is_covered.get() || preferences.read().hides_cards || !dock.choice.is_shown(),
            ))
        });
        Effect::new(move || {
            if let (Some(element), Opening::Partial(height)) =
                (dock.element.get(), dock.choice.opening())
            {
                set_pixels(&element, "--opening", height);
            }
        });
        on_cleanup(move || _ = dock.timer.get_value().map(|timer| timer.clear()));
        on_window(ev::resize, move |_| dock.measure());
        dock.watch_reading();
        dock
    }

    pub fn view(self) -> AnyView {
        let preferences = Preferences::signal();
        let on_click = Callback::new(move |click: MouseEvent| {
            self.measure();
            self.feed(if click.detail() == 0 { Input::Toggled } else { Input::Clicked });
        });
        let grab = move |press: PointerEvent| {
            if let Some(header) = closest::<Element>(&press, HEADER)
                .filter(|_| press.is_primary() && press.button() == 0)
            {
                _ = header.set_pointer_capture(press.pointer_id());
                self.feed(Input::Grabbed { y: press.client_y().into() });
            }
        };
        // The header slides from under a resting pointer, so for one burst it covers the frame.
        let (is_wheeling, bursts) = (RwSignal::new(false), StoredValue::new(0_u64));
        let hold_wheel = move || {
            *bursts.write_value() += 1;
            let number = bursts.get_value();
            is_wheeling.set(true);
            set_timeout(
                move || {
                    _ = (bursts.try_get_value() == Some(number)).then(|| is_wheeling.set(false))
                },
                WHEEL_HOLD,
            );
        };
        // Otherwise Chromium starts an unseen fling, and spends the next tap on stopping it.
        let stop_fling = |touch: TouchEvent| {
            _ = closest::<Element>(&touch, HEADER).map(|_| touch.prevent_default())
        };
        let drag = move |motion: PointerEvent| {
            if is_wheeling.get_untracked() {
                is_wheeling.set(false);
            }
            if motion.is_primary() && motion.buttons() != 0 {
                self.measure();
                self.feed(Input::Dragged { y: motion.client_y().into() });
            }
        };
        let release =
            move |lift: PointerEvent| _ = lift.is_primary().then(|| self.feed(Input::Released));
        let wheel = move |wheel: WheelEvent| {
            if let Some(up) =
                upward(&wheel).filter(|_| closest::<Element>(&wheel, ".card-head").is_some())
            {
                wheel.prevent_default();
                hold_wheel();
                self.measure();
                self.feed(Input::HeaderWheel { up });
            }
        };
        view! {
            <div
                class="dock"
                class:wheeling=is_wheeling
                on:touchmove=stop_fling
                node_ref=self.element
                on:pointerdown=grab
                on:pointermove=drag
                on:pointerup=release
                on:pointercancel=release
                on:wheel=wheel
            >
                <Show when=move || self.choice.is_shown() && !preferences.read().hides_cards>
                    <ProgressCard
                        live=self.live
                        placement=Placement::Composer(self.choice, on_click)
                        id="card"
                    />
                </Show>
            </div>
        }
        .into_any()
    }

    pub fn feed(self, input: Input) {
        let (now, before) = (js_sys::Date::now() as Millis, untrack(|| self.choice.opening()));
        let output = self.gestures.write_value().handle(before, input, now);
        if output.opening != before {
            if output.was_pulled {
                self.following.pause();
            }
            self.choice.change(|choice| choice.opening = output.opening);
        }
        let wake = |deadline: Millis| {
            set_timeout_with_handle(
                move || self.feed(Input::DeadlineReached),
                Duration::from_millis((deadline - now).max(1).unsigned_abs()),
            )
            .ok()
        };
        _ = std::mem::replace(&mut *self.timer.write_value(), output.deadline.and_then(wake))
            .map(|timer| timer.clear());
    }

    fn measure(self) {
        let measure = || {
            let panel = find(&self.element.get_untracked()?.into(), ".card-panel")?;
            let room =
                window().get_computed_style(&panel).ok()??.get_property_value("max-height").ok()?;
            Some(
                f64::from(find(&panel, ".card-body")?.offset_height())
                    .min(room.strip_suffix("px")?.parse().ok()?),
            )
        };
        measure().inspect(|&full| self.feed(Input::Resized { full }));
    }

    /// Listens on the window, where listeners are passive and so never delay scrolling.
    fn watch_reading(self) {
        let read = move |event: &Event, input| {
            if !event.default_prevented() && closest::<Element>(event, ".transcript").is_some() {
                self.feed(Input::Reading(input));
            }
        };
        on_window(ev::wheel, move |wheel| {
            _ = upward(&wheel).map(|up| read(&wheel, ReadingInput::Wheel { up }))
        });
        on_window(ev::touchstart, move |touch| read(&touch, ReadingInput::TouchStarted));
        on_window(ev::touchmove, move |touch| read(&touch, ReadingInput::TouchMoved));
        on_window(ev::touchend, move |touch| read(&touch, ReadingInput::TouchEnded));
        on_window(ev::touchcancel, move |touch| read(&touch, ReadingInput::TouchCancelled));
        on_window(ev::keydown, move |key| {
            if matches!(key.key().as_str(), "ArrowUp" | "PageUp" | "Home") {
                read(&key, ReadingInput::Wheel { up: f64::INFINITY });
            }
        });
    }
}

/// `None` for a pinch, which arrives as a wheel event with Ctrl held.
fn upward(wheel: &WheelEvent) -> Option<f64> {
    // Firefox reports pixels once `deltaY` is read first, so the mode is read after it.
    (!wheel.ctrl_key()).then(|| wheel_pixels_up(wheel.delta_y(), wheel.delta_mode(), viewport().1))
}
