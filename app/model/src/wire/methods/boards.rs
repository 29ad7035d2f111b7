//! Dashboards. Each method answers with the whole board.

use super::params;
use crate::address::Address;
use crate::board::{ContentKind, PluginKind, Props, Size};

params! {
    GetBoard { session_key: String; agent_id: String }

    PutWidget {
        session_key: String, name: String, content: WidgetContent;
        agent_id: String, title: String, size: Size, props: Props
    }

    WidgetContent { kind: ContentKind, plugin_kind: PluginKind; props: Props }

    RemoveWidget { session_key: String, name: String; agent_id: String }
}

impl GetBoard {
    pub fn of(address: &Address) -> Self {
        Self { session_key: address.key().to_owned(), agent_id: address.agent_param() }
    }
}

impl PutWidget {
    pub fn named(owner: &Address, name: String) -> Self {
        let content = WidgetContent {
            kind: ContentKind::Plugin,
            plugin_kind: PluginKind::SessionProgress,
            props: None,
        };
        Self {
            session_key: owner.key().to_owned(),
            agent_id: owner.agent_param(),
            name,
            content,
            title: None,
            size: None,
            props: None,
        }
    }
}
