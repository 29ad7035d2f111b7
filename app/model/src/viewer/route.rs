//! The address of each page.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::address::Address;

pub const SIGN_OUT_PATH: &str = "/sign-out";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b':').remove(b'-').remove(b'_').remove(b'.');

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    Overview,
    Session(Address),
    Dashboard(Address),
    EmbeddedChat(Address),
    EmbeddedCard(Address),
    Flows,
    Flow(String),
    Schedules,
    Job(String),
    Settings,
    NotFound,
}

impl Route {
    /// `query` comes without its `?`. A bare key with no `agent` goes to `home_agent`.
    pub fn parse(path: &str, query: &str, home_agent: &str) -> Self {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let agent = query.split('&').find_map(|pair| pair.strip_prefix("agent=")).map(decode);
        let address = |key| Address::parse(&decode(key), agent.as_deref(), Some(home_agent));
        match path.strip_prefix('/').and_then(|path| path.split_once('/')) {
            None if path == "/" => Self::Overview,
            Some(("chat", key)) => address(key).map_or(Self::NotFound, Self::Session),
            Some(("dashboard", key)) => address(key).map_or(Self::NotFound, Self::Dashboard),
            Some(("embed", key)) if query.split('&').any(|pair| pair == "view=card") => {
                address(key).map_or(Self::NotFound, Self::EmbeddedCard)
            }
            Some(("embed", key)) => address(key).map_or(Self::NotFound, Self::EmbeddedChat),
            None if path == "/flows" => Self::Flows,
            Some(("flows", id)) => Self::Flow(decode(id).into_owned()),
            None if path == "/schedules" => Self::Schedules,
            Some(("schedules", id)) => Self::Job(decode(id).into_owned()),
            None if path == "/settings" => Self::Settings,
            _ => Self::NotFound,
        }
    }

    pub fn href(&self) -> String {
        match self {
            Self::Overview | Self::NotFound => "/".to_owned(),
            Self::Session(address) => session_href("chat", address, None),
            Self::Dashboard(address) => session_href("dashboard", address, None),
            Self::EmbeddedChat(address) => session_href("embed", address, None),
            Self::EmbeddedCard(address) => session_href("embed", address, Some("view=card")),
            Self::Flows => "/flows".to_owned(),
            Self::Flow(id) => format!("/flows/{}", utf8_percent_encode(id, ESCAPED)),
            Self::Schedules => "/schedules".to_owned(),
            Self::Job(id) => format!("/schedules/{}", utf8_percent_encode(id, ESCAPED)),
            Self::Settings => "/settings".to_owned(),
        }
    }

    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Session(address)
            | Self::Dashboard(address)
            | Self::EmbeddedChat(address)
            | Self::EmbeddedCard(address) => Some(address),
            _ => None,
        }
    }

    pub fn is_embed(&self) -> bool {
        matches!(self, Self::EmbeddedChat(_) | Self::EmbeddedCard(_))
    }
}

/// Empty if the query does not have it.
pub fn value_in(query: &str, name: &str) -> String {
    let value = query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    percent_decode_str(&value.unwrap_or_default().replace('+', " "))
        .decode_utf8_lossy()
        .into_owned()
}

/// Leaves out those that are empty.
pub fn query_of<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let filled = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    let pairs =
        filled.map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, ESCAPED)));
    Vec::from_iter(pairs).join("&")
}

fn session_href(page: &str, address: &Address, option: Option<&str>) -> String {
    let agent = address
        .agent_param()
        .map(|agent| format!("agent={}", utf8_percent_encode(&agent, ESCAPED)));
    let query = option.into_iter().chain(agent.as_deref()).collect::<Vec<_>>().join("&");
    format!(
        "/{page}/{}{}{query}",
        utf8_percent_encode(address.key(), ESCAPED),
        if query.is_empty() { "" } else { "?" }
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn paths_name_pages() {
        let session = |agent, name| Route::Session(Address::named(agent, name));
        for (path, query, expected) in [
            ("/", "", Route::Overview),
            ("/chat/agent%3Amain%3Abuild", "", session("main", "build")),
            ("/chat/Build", "", session("home", "build")),
            ("/chat/build", "x=1&agent=research", session("research", "build")),
            ("/chat/", "", Route::NotFound),
            ("//chat/build", "", Route::NotFound),
            ("/elsewhere", "", Route::NotFound),
        ] {
            assert_eq!(Route::parse(path, query, "home"), expected, "{path}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_link_leads_back_to_its_session(key in "global|[a-zé/?#%&+.\"<:]{1,12}", page in 0..4_usize) {
            let route = [Route::Session, Route::Dashboard, Route::EmbeddedChat, Route::EmbeddedCard][page](Address::parse(&key, Some("research"), None).unwrap());
            let href = route.href();
            let (path, query) = href.split_once('?').unwrap_or((&href, ""));
            prop_assert_eq!(Route::parse(path, query, "main"), route);
        }
    }
}
