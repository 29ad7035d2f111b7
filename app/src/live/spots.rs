//! Where the user was on each page that they left, for Back.

use std::collections::HashMap;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::browser::{all, sleep};

const LINKS: &str = "#main a[href]";
/// A list may have to be read before there is anything to scroll.
const TRIES: u32 = 20;
const PAUSE: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, Default)]
pub struct Spots(StoredValue<HashMap<String, Spot>>);

#[derive(Clone)]
struct Spot {
    scroll: i32,
    /// Where the link leads that had the focus.
    link: Option<String>,
}

impl Spots {
    pub fn keep(self, address: String) {
        let focused = document().active_element().filter(|it| it.matches(LINKS).unwrap_or(false));
        let link = focused.and_then(|link| link.get_attribute("href"));
        let scroll = document().get_element_by_id("main").map_or(0, |main| main.scroll_top());
        self.0.write_value().insert(address, Spot { scroll, link });
    }

    pub fn restore(self, address: &str) {
        let Some(Spot { scroll, link }) = self.0.read_value().get(address).cloned() else { return };
        spawn_local(async move {
            for _ in 0..TRIES {
                sleep(PAUSE).await;
                let found = all(LINKS).into_iter().find(|it| it.get_attribute("href") == link);
                _ = found.as_ref().map(|link| link.focus());
                let Some(main) = document().get_element_by_id("main") else { return };
                main.set_scroll_top(scroll);
                if main.scroll_top() == scroll && found.is_some() == link.is_some() {
                    return;
                }
            }
        });
    }
}
