//! The gateway's time, so that a wrong clock in the browser misjudges no age.

use std::time::Duration;

use headway_model::Millis;
use leptos::prelude::*;

#[derive(Clone, Copy)]
pub struct Clock {
    now: RwSignal<Millis>,
    skew: StoredValue<Millis>,
    /// False on the server and in the first render, which must equal the server's.
    pub is_in_browser: RwSignal<bool>,
}

impl Clock {
    /// Stands still at `now` on the server; ticks each second in the browser.
    pub(super) fn start(now: Millis) -> Self {
        let clock = Self {
            now: RwSignal::new(now),
            skew: StoredValue::new(0),
            is_in_browser: RwSignal::new(false),
        };
        Effect::new(move || {
            clock.is_in_browser.set(true);
            clock.synchronize(now);
            set_interval(
                move || clock.now.set(browser_time() + clock.skew.get_value()),
                Duration::from_secs(1),
            );
        });
        clock
    }

    pub fn now(self) -> Millis {
        self.now.get()
    }

    /// The time of day, with the date if it is not today. UTC until the browser's zone is known.
    pub fn time_of_day(self, at: Millis) -> String {
        if !self.is_in_browser.get() {
            let minutes = at / headway_model::MINUTE;
            return format!("{:02}:{:02} UTC", minutes / 60 % 24, minutes % 60);
        }
        let date = js_sys::Date::new(&(at as f64).into());
        let is_today = date.to_date_string() == js_sys::Date::new_0().to_date_string();
        let fields = if is_today {
            r#"{"timeStyle":"short"}"#
        } else if date.get_full_year() != js_sys::Date::new_0().get_full_year() {
            r#"{"dateStyle":"medium","timeStyle":"short"}"#
        } else {
            r#"{"month":"short","day":"numeric","hour":"numeric","minute":"2-digit"}"#
        };
        date.to_locale_string("default", &js_sys::JSON::parse(fields).unwrap_or_default()).into()
    }

    pub(super) fn synchronize(self, gateway_time: Millis) {
        self.skew.set_value(gateway_time - browser_time());
    }
}

fn browser_time() -> Millis {
    js_sys::Date::now() as Millis
}
