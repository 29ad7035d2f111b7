//! `dashboard`.

use headway_model::board::{Pin, PluginKind, Props, Size};
use headway_model::wire::Error;
use serde::Deserialize;
use serde_json::json;

use super::{Definition, Output, define};
use crate::cards::dashboards::{self, Change};
use crate::sessions::TurnWriter;

#[derive(Deserialize)]
#[serde(
    tag = "action",
    deny_unknown_fields,
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
pub enum Arguments {
    Read {},
    WidgetPut {
        name: String,
        plugin_kind: PluginKind,
        title: Option<String>,
        size: Option<Size>,
        props: Option<Props>,
    },
    WidgetRemove {
        name: String,
    },
}

pub fn definition() -> Definition {
    define(
        "Pin, remove or list the live, read-only widgets on this session's dashboard. Use it only when the user asks for a dashboard.",
        &["action"],
        json!({
            "action": { "type": "string", "enum": ["widget_put", "widget_remove", "read"] },
            "name": { "type": "string", "pattern": "^[a-z0-9][a-z0-9._-]{0,63}$", "description": "Reusing a name updates that widget." },
            "pluginKind": { "type": "string", "enum": ["session:progress"], "description": "Required for widget_put." },
            "title": { "type": "string" },
            "size": { "type": "string", "enum": ["sm", "md", "lg", "xl", "full"] },
            "props": {
                "type": "object",
                "properties": { "sessionKey": { "type": "string", "description": "Another session to follow instead of this one." } },
            },
        }),
    )
}

pub async fn run(writer: &TurnWriter, arguments: Arguments) -> Result<Output, Error> {
    let apply = |change| {
        writer.write(async move |session, tx| dashboards::apply(session, tx, change).await)
    };
    let board = match arguments {
        Arguments::Read {} => dashboards::read(&writer.gateway, &writer.address).await?,
        Arguments::WidgetPut {
            name,
            plugin_kind: PluginKind::SessionProgress,
            title,
            size,
            props,
        } => {
            let follows = props.map(|props| props.address(&writer.address)).transpose()?;
            apply(Change::Pin(Pin { name, title, size, follows })).await?
        }
        Arguments::WidgetRemove { name } => apply(Change::Unpin(name)).await?,
    };
    let (revision, tabs, widgets, details) =
        (board.revision, board.tabs.len(), board.widgets.len(), json!(board));
    Ok(Output {
        texts: vec![format!(
            "Dashboard revision {revision}: {tabs} tabs, {widgets} widgets\n{details}"
        )],
        details: Some(details),
    })
}
