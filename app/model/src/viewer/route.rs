//! The address of each page.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::address::Address;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b':').remove(b'-').remove(b'_').remove(b'.');

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    Overview,
    Session(Address),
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
            _ => Self::NotFound,
        }
    }

    pub fn href(&self) -> String {
        match self {
            Self::Overview | Self::NotFound => "/".to_owned(),
            Self::Session(address) => session_href("chat", address),
        }
    }

    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Session(address) => Some(address),
            Self::Overview | Self::NotFound => None,
        }
    }
}

fn session_href(page: &str, address: &Address) -> String {
    let query = address
        .agent_param()
        .map(|agent| format!("?agent={}", utf8_percent_encode(&agent, ESCAPED)));
    format!("/{page}/{}{}", utf8_percent_encode(address.key(), ESCAPED), query.unwrap_or_default())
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
        fn a_link_leads_back_to_its_session(key in "global|[a-zé/?#%&+.\"<:]{1,12}") {
            let route = Route::Session(Address::parse(&key, Some("research"), None).unwrap());
            let href = route.href();
            let (path, query) = href.split_once('?').unwrap_or((&href, ""));
            prop_assert_eq!(Route::parse(path, query, "main"), route);
        }
    }
}
