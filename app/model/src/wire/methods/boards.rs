//! Dashboards. Each method answers with the whole board.

use super::params;
use crate::board::{ContentKind, PluginKind, Props, Size};

params! {
    GetBoard { session_key: String; agent_id: String }

    PutWidget { session_key: String, name: String, content: WidgetContent; agent_id: String, title: String, size: Size, props: Props }

    WidgetContent { kind: ContentKind, plugin_kind: PluginKind; props: Props }

    RemoveWidget { session_key: String, name: String; agent_id: String }
}
