use serde_json::{Value, json};

use crate::support::*;

fn widget(name: &str) -> Value {
    json!({ "sessionKey": KEY, "name": name, "content": { "kind": "plugin", "pluginKind": "session:progress" } })
}

#[tokio::test]
async fn the_tool_pins_a_widget_that_methods_update_and_a_reset_keeps() {
    let (_gateway, mut owner) = start().await;
    let args = json!({
        "action": "widget_put",
        "name": "a",
        "pluginKind": "session:progress",
        "size": "lg",
        "props": { "sessionKey": "Other" },
    });
    let invoked = owner
        .ok("tools.invoke", json!({ "name": "dashboard", "sessionKey": KEY, "args": args }))
        .await;
    assert!(
        invoked["output"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .starts_with("Dashboard revision 1: 1 tabs, 1 widgets")
    );
    owner.ok("board.widget.put", widget("a")).await;
    owner.ok("board.widget.put", widget("b")).await;
    owner.ok("sessions.reset", json!({ "key": KEY })).await;
    let widgets = owner.ok("board.get", json!({ "sessionKey": KEY })).await["widgets"].clone();
    assert_eq!(
        json!([each(&widgets, "sizeW"), each(&widgets, "revision"), widgets[0]["props"]]),
        json!([[8, 6], [2, 1], { "sessionKey": "agent:main:other" }])
    );

    let board = owner.ok("board.widget.remove", json!({ "sessionKey": KEY, "name": "a" })).await;
    assert_eq!(
        json!([each(&board["widgets"], "name"), each(&board["widgets"], "position")]),
        json!([["b"], [0]])
    );
    assert_eq!(each(&owner.heard("board.changed").await, "revision"), json!([1, 2, 3, 4]));
}

#[tokio::test]
async fn a_bad_widget_is_refused() {
    let (gateway, _) = start().await;
    let mut guest =
        gateway.holder_of(json!({ "name": "guest", "scope": "write", "sessions": [KEY] })).await;
    for (field, value, code) in [
        ("name", json!("Not plain"), "INVALID_REQUEST"),
        ("size", json!("huge"), "INVALID_REQUEST"),
        ("content", json!({ "kind": "plugin", "pluginKind": "clock" }), "INVALID_REQUEST"),
        ("props", json!({ "sessionKey": "agent:main:other" }), "FORBIDDEN"),
    ] {
        let mut params = widget("a");
        params[field] = value;
        assert_eq!(guest.refused("board.widget.put", params).await["code"], code);
    }
    assert_eq!(guest.ok("board.get", json!({ "sessionKey": KEY })).await["revision"], 0);
}
