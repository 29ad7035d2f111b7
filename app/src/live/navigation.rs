//! Moves between pages without a page load, so that the connection and its state survive.

use headway_model::viewer::route::Route;
use leptos::ev;
use leptos::prelude::*;
use web_sys::{HtmlAnchorElement, MouseEvent};

use super::Connection;
use super::browser::{closest, on_window};
use super::spots::Spots;

#[derive(Clone, Copy)]
pub struct Navigation {
    pub route: Memo<Route>,
    /// Of the address, without its `?`.
    pub query: RwSignal<String>,
    current: RwSignal<Route>,
    spots: Spots,
    connection: Connection,
}

impl Navigation {
    pub(super) fn start(route: Route, query: String, connection: Connection) -> Self {
        let (current, query, spots) =
            (RwSignal::new(route), RwSignal::new(query), Spots::default());
        let navigation =
            Self { route: Memo::new(move |_| current.get()), query, current, spots, connection };
        on_window(ev::popstate, move |_| {
            let location = window().location();
            let search = location.search().unwrap_or_default();
            spots.keep(navigation.href());
            current.set(navigation.parse(&location.pathname().unwrap_or_default(), &search));
            query.set(search.trim_start_matches('?').to_owned());
            spots.restore(&navigation.href());
        });
        on_window(ev::click, move |click| {
            if let Some((route, link)) = navigation.followed_link(&click) {
                click.prevent_default();
                // Safari gives a link no focus when it is clicked.
                _ = link.focus();
                navigation.go_to(route, link.search().trim_start_matches('?').to_owned());
            }
        });
        navigation
    }

    pub fn go(self, route: Route) {
        self.go_to(route, String::new());
    }

    /// Changes the address without a new entry in the history.
    pub fn set_query(self, query: String) {
        self.query.set(query);
        _ = window().history().and_then(|history| {
            history.replace_state_with_url(&history.state()?, "", Some(&self.href()))
        });
    }

    fn go_to(self, route: Route, query: String) {
        let before = self.href();
        self.spots.keep(before.clone());
        self.current.set(route);
        self.query.set(query);
        if self.href() != before {
            _ = window().history().and_then(|history| {
                // An embed keeps its token in the state, for a reload.
                history.push_state_with_url(&history.state()?, "", Some(&self.href()))
            });
        }
    }

    /// The query of a session's page is part of its route.
    fn href(self) -> String {
        let (route, query) = (self.current.read_untracked(), self.query.read_untracked());
        match route.address().is_some() || query.is_empty() {
            true => route.href(),
            false => format!("{}?{}", route.href(), *query),
        }
    }

    /// The page of ours that a link leads to.
    pub fn route_of(self, link: &HtmlAnchorElement) -> Option<Route> {
        let is_ours = window().location().origin().is_ok_and(|origin| origin == link.origin());
        Some(self.parse(&link.pathname(), &link.search()))
            .filter(|route| is_ours && *route != Route::NotFound)
    }

    fn followed_link(self, click: &MouseEvent) -> Option<(Route, HtmlAnchorElement)> {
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
            (true, Route::Session(address)) => Some((Route::EmbeddedChat(address), link)),
            (is_embedded, route) => Some((route, link)).filter(|_| !is_embedded),
        }
    }

    fn parse(self, path: &str, search: &str) -> Route {
        self.connection.viewer.with_untracked(|viewer| {
            Route::parse(path, search.trim_start_matches('?'), &viewer.home_agent)
        })
    }
}
