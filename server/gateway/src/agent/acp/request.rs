//! A hosted agent's tool call, as the request that a person judges.

use std::time::Duration;

use headway_model::chat::Request;
use serde_json::Value;
use similar::TextDiff;

/// After this the diff is still right, but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(50);
const DIFF_FIELDS: [&str; 3] = ["path", "oldText", "newText"];

pub fn of(call: &Value, folder: &str) -> Request {
    let title = call["title"].as_str().unwrap_or("A tool call");
    let input =
        call.get("rawInput").filter(|input| input.as_object().is_none_or(|it| !it.is_empty()));
    let command = input.and_then(|input| input["command"].as_str());
    let changes =
        call["content"].as_array().into_iter().flatten().filter(|it| it["type"] == "diff");
    let edits = Vec::from_iter(changes);
    let changes: String = edits.iter().copied().map(diff).collect();
    let detail = match changes.is_empty() {
        true => input
            .filter(|input| command.is_none() || has_more(input))
            .map(|input| format!("{input:#}"))
            // Gemini CLI sends no input, and describes it in words.
            .or_else(|| {
                Some(texts(call).join("\n")).filter(|it| input.is_none() && !it.is_empty())
            }),
        false => Some(changes + &beyond(input, &edits)),
    };
    let asked = match command.filter(|command| !title.contains(command)) {
        Some(command) => format!("{title}\n{command}"),
        None => title.to_owned(),
    };
    Request::approval(call["kind"].as_str().unwrap_or("other"), &asked, detail.as_deref(), folder)
}

pub fn texts(call: &Value) -> Vec<&str> {
    let parts = call["content"].as_array().into_iter().flatten();
    parts.filter_map(|part| part["content"]["text"].as_str()).collect()
}

/// Than a command and the words for it.
fn has_more(input: &Value) -> bool {
    let mut fields = input.as_object().into_iter().flat_map(|fields| fields.keys());
    fields.any(|field| field != "command" && field != "description")
}

/// The fields of the input that its diffs do not show, one on each line.
fn beyond(input: Option<&Value>, edits: &[&Value]) -> String {
    let is_shown = |text: &str| {
        let mut parts = edits.iter().flat_map(|edit| DIFF_FIELDS.map(|field| &edit[field]));
        parts.any(|part| part.as_str().is_some_and(|part| part.contains(text)))
    };
    let fields = input.and_then(Value::as_object).into_iter().flatten();
    let unshown = fields.filter(|(name, value)| {
        !value.as_str().is_some_and(|text| *name == "command" || is_shown(text))
    });
    unshown.map(|(name, value)| format!("\n{}: {value}", Value::from(name.as_str()))).collect()
}

fn diff(change: &Value) -> String {
    let [path, old, new] = DIFF_FIELDS.map(|it| change[it].as_str().unwrap_or(""));
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    format!("Index: {path}\n{}", diff.unified_diff())
}
