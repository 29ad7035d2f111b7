//! A tool call as a line, and as the request in its dialog.

use headway_model::card::{PlanItem, tool};
use headway_model::outside::*;
use headway_model::session::PlanChange;
use headway_model::text::reveal_invisible;
use serde_json::Value;

use super::{Context, items, text, word};

/// The fields that say most about a call, best first.
const TELLING_FIELDS: [&str; 14] = [
    "command",
    "cmd",
    "file_path",
    "filePath",
    "notebook_path",
    "pattern",
    "url",
    "query",
    "path",
    "description",
    "subject",
    "prompt",
    "message",
    "status",
];
/// The last is a call whose start was not heard of.
const SHELL_TOOLS: [&str; 5] = ["bash", "shell", "powershell", "run_shell_command", ""];
/// One field of theirs is all that there is to judge. Of any other tool, the whole input is shown.
const WRITING_TOOLS: [&str; 6] =
    ["edit", "write", "replace", "write_file", "apply_patch", "exitplanmode"];
/// Any other field beside a shell command may change what it can do, and is shown.
const PLAIN_FIELDS: [&str; 6] =
    ["command", "description", "timeout", "run_in_background", "type", "title"];
const PATCH_START: &str = "*** Begin Patch";
const MAX_OPTIONS: usize = 32;

pub fn call(agent: &str, id: &Value, name: &str, input: &Value, context: &Context) -> Call {
    let summary = line(&subject(input, context));
    Call {
        agent: agent.to_owned(),
        id: text(id),
        name: line(name).unwrap_or_default(),
        line: summary.unwrap_or_default(),
    }
}

/// What a call is about.
fn subject(input: &Value, context: &Context) -> String {
    let telling = TELLING_FIELDS.iter().find_map(|field| input[field].as_str());
    let telling = telling.or(input["questions"][0]["question"].as_str()).unwrap_or_default();
    let in_folder = telling.strip_prefix(context.folder).and_then(|rest| rest.strip_prefix('/'));
    match telling.starts_with(PATCH_START) {
        true => patched_files(telling),
        false => in_folder.filter(|_| !context.folder.is_empty()).unwrap_or(telling).to_owned(),
    }
}

pub fn ended(call: Call) -> Event {
    Event::ToolEnded { is_card_write: is_card_tool(&call.name), call }
}

/// Each client puts a prefix of its own before the name.
pub fn is_card_tool(name: &str) -> bool {
    name.ends_with(tool::NAME)
}

pub fn whole_plan(list: &Value, text_field: &str, explanation: &Value) -> Option<Event> {
    let items = list.is_array().then(|| PlanItem::list(list, text_field))?;
    Some(Event::Planned(PlanChange::Whole { items, explanation: text(explanation) }))
}

/// A shell command is shown whole. For another tool a line says what is asked, and `detail` the rest.
pub fn approval(call: Call, input: &Value, context: &Context) -> Dialog {
    let is_one_of = |tools: &[&str]| tools.iter().any(|tool| tool.eq_ignore_ascii_case(&call.name));
    let fields = input.as_object().map_or(0, |fields| fields.len());
    let command = text(&input["command"])
        .filter(|command| !command.starts_with(PATCH_START))
        .filter(|_| fields == 1 || is_one_of(&SHELL_TOOLS));
    let written = is_one_of(&WRITING_TOOLS).then(|| written(input)).flatten();
    let mut unseen = input.as_object().cloned().unwrap_or_default();
    if command.is_some() {
        let is_off = |value: &Value| value.is_null() || *value == false;
        unseen.retain(|field, value| !PLAIN_FIELDS.contains(&field.as_str()) && !is_off(value));
    }
    // A line may have cut the path short, which is not in what is written.
    let path = Some(subject(input, context)).filter(|path| written.is_some() && !path.is_empty());
    let detail =
        written.or_else(|| (!unseen.is_empty()).then(|| format!("{:#}", Value::Object(unseen))));
    let command = command.unwrap_or_else(|| match is_one_of(&["exitplanmode"]) {
        true => "Go ahead with the plan".to_owned(),
        false => format!("{} {}", call.name, path.as_ref().unwrap_or(&call.line)).trim().to_owned(),
    });
    let request = Request::approval(&call.name, &command, detail.as_deref(), context.folder);
    let reason = match call.name.as_str() {
        "" => "Asks for permission".to_owned(),
        tool => format!("Asks to use {tool}"),
    };
    Dialog { id: None, call, reason: Some(reason), requests: vec![request] }
}

/// Most clients list `{question, options: [{label}]}`.
pub fn questions(call: Call, list: &Value) -> Dialog {
    let request = |item: &Value| {
        let options = items(&item["options"]).map(|option| option.get("label").unwrap_or(option));
        let multiple = item["multiSelect"] == true || item["multiple"] == true;
        question(&item["question"], options, multiple)
    };
    asking(call, items(list).filter_map(request).collect())
}

/// A form as MCP describes it, with a question for each field.
pub fn form(call: Call, message: &Value, schema: &Value) -> Dialog {
    let fields: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    let request = |(name, field): &(&String, &Value)| {
        let choices = field.get("items").unwrap_or(field);
        let titled = items(&choices["oneOf"]).chain(items(&choices["anyOf"]));
        let options = items(&choices["enum"]).chain(titled.map(|choice| &choice["title"]));
        let words = match fields.len() {
            1 => message.clone(),
            _ => format!("{} ({})", word(message), field["title"].as_str().unwrap_or(name)).into(),
        };
        question(&words, options, field["type"] == "array")
    };
    let mut requests: Vec<_> = fields.iter().filter_map(request).collect();
    requests.extend(question(message, [].into_iter(), false).filter(|_| fields.is_empty()));
    asking(call, requests)
}

/// The words in an error, which is often an API's JSON inside the client's own.
pub fn failure(error: &str) -> Event {
    let json =
        error.find('{').zip(error.rfind('}')).and_then(|(start, end)| error.get(start..=end));
    let body: Value = json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    match text(&body["error"]["message"]).or_else(|| text(&body["message"])) {
        Some(inner) => failure(&inner),
        None => Event::Failed(line(error)),
    }
}

fn question<'a>(
    words: &Value,
    options: impl Iterator<Item = &'a Value>,
    multiple: bool,
) -> Option<Request> {
    let labels = Vec::from_iter(options.map(word));
    let options = labels.iter().copied().filter_map(line).take(MAX_OPTIONS).collect();
    let mut request = Request::question(reveal_invisible(&text(words)?), options, multiple);
    request.is_cut =
        labels.len() > MAX_OPTIONS || labels.iter().any(|it| it.len() > MAX_LINE_BYTES);
    request.fit(MAX_TEXT_BYTES);
    Some(request)
}

fn asking(call: Call, requests: Vec<Request>) -> Dialog {
    Dialog { id: None, call, reason: Some("Has a question".to_owned()), requests }
}

fn written(input: &Value) -> Option<String> {
    let marked = |mark: char, field: &str| -> String {
        word(&input[field]).lines().map(|line| format!("{mark}{line}\n")).collect()
    };
    let edit = input["new_string"].is_string().then(|| {
        let scope = if input["replace_all"] == true { "At each place:\n" } else { "" };
        format!("{scope}{}{}", marked('-', "old_string"), marked('+', "new_string"))
    });
    let fields = ["diff", "fileDiff", "plan", "command", "content"];
    edit.or_else(|| fields.iter().find_map(|field| text(&input[field])))
}

fn patched_files(patch: &str) -> String {
    let file = |line| str::strip_prefix(line, "*** ")?.split_once(" File: ").map(|(_, file)| file);
    patch.lines().filter_map(file).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_whose_options_do_not_all_show_is_cut() {
        let is_cut = |labels: Vec<String>| {
            let labels = Vec::from_iter(labels.into_iter().map(Value::from));
            question(&"Which?".into(), labels.iter(), false).map(|request| request.is_cut)
        };
        assert_eq!(is_cut(vec!["a".repeat(MAX_LINE_BYTES); MAX_OPTIONS]), Some(false));
        assert_eq!(is_cut(vec!["a".repeat(MAX_LINE_BYTES + 1)]), Some(true));
        assert_eq!(is_cut(vec!["a".to_owned(); MAX_OPTIONS + 1]), Some(true));
    }
}
