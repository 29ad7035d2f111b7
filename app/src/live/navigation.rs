//! Moves between pages without a page load, so that the connection and its state survive.

use headway_model::viewer::route::Route;
use leptos::ev;
use leptos::prelude::*;
use web_sys::{HtmlAnchorElement, MouseEvent};

use super::Connection;
use super::browser::{closest, on_window};

#[derive(Clone, Copy)]
pub struct Navigation {
    pub route: Memo<Route>,
    current: RwSignal<Route>,
    connection: Connection,
}

impl Navigation {
    pub(super) fn start(route: Route, connection: Connection) -> Self {
        let current = RwSignal::new(route);
        let navigation = Self { route: Memo::new(move |_| current.get()), current, connection };
        on_window(ev::popstate, move |_| {
            let location = window().location();
            current.set(navigation.parse(
                &location.pathname().unwrap_or_default(),
                &location.search().unwrap_or_default(),
            ));
        });
        on_window(ev::click, move |click| {
            if let Some(route) = navigation.followed_link(&click) {
                click.prevent_default();
                navigation.go(route);
            }
        });
        navigation
    }

    pub fn go(self, route: Route) {
        if route != self.current.get_untracked() {
            _ = window().history().and_then(|history| {
                // An embed keeps its token in the state, for a reload.
                history.push_state_with_url(&history.state()?, "", Some(&route.href()))
            });
            self.current.set(route);
        }
    }

    /// The page of ours that a link leads to.
    pub fn route_of(self, link: &HtmlAnchorElement) -> Option<Route> {
        let is_ours = window().location().origin().is_ok_and(|origin| origin == link.origin());
        Some(self.parse(&link.pathname(), &link.search()))
            .filter(|route| is_ours && *route != Route::NotFound)
    }

    fn followed_link(self, click: &MouseEvent) -> Option<Route> {
        let is_plain = !(click.default_prevented()
            || click.ctrl_key()
            || click.meta_key()
            || click.shift_key()
            || click.alt_key());
        let link: HtmlAnchorElement = closest(click, "a[href]")?;
        // Markdown's links all ask for a new tab, but one in a chat that leads to a session stays here.
        let stays_here = link.target().is_empty()
            || closest::<HtmlAnchorElement>(click, ".transcript a").is_some();
        let route = self.route_of(&link).filter(|route| {
            is_plain && stays_here && link.hash().is_empty() && !route.is_embed()
        })?;
        match (self.current.read_untracked().is_embed(), route) {
            (true, Route::Session(address)) => Some(Route::EmbeddedChat(address)),
            (is_embedded, route) => Some(route).filter(|_| !is_embedded),
        }
    }

    fn parse(self, path: &str, search: &str) -> Route {
        self.connection.viewer.with_untracked(|viewer| {
            Route::parse(path, search.trim_start_matches('?'), &viewer.home_agent)
        })
    }
}
