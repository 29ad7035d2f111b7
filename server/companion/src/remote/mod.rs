//! The ways into a client's terminal from afar. Each leaves the terminal's own dialog usable.

mod claude;
mod codex;
mod opencode;

use headway_model::Millis;
use headway_model::chat::{Request, Resolution};
use headway_model::outside::{Answers, Dialog, OrderResult, Tracker};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use crate::clients::Client;
use crate::hook::messages::{HookCall, Response};

pub struct Hook<'a> {
    pub call: &'a HookCall,
    /// The one that it tells of, if it may stay.
    pub dialog: Option<Dialog>,
    /// The way back to it, if it may stay. It ends when this is dropped.
    pub line: Option<Line>,
}

pub type Line = UnboundedSender<Response>;

pub struct Scene<'a> {
    pub conversation: &'a str,
    pub tracker: &'a Tracker,
    pub daemon: Option<&'a UnboundedSender<Value>>,
}

/// `order` is the id under which the result comes back. A message needs none unless it fails,
/// since the prompt that it causes is its receipt.
#[expect(unused_variables, reason = "the defaults are those of a client with no way in")]
pub trait Remote: Send {
    fn meet_hook(&mut self, hook: Hook, now: Millis) -> Response {
        Response::default()
    }
    fn hear_daemon(&mut self, said: &Value) {}
    fn keep_up(&mut self, scene: &Scene, now: Millis) {}
    fn take_results(&mut self) -> Vec<OrderResult> {
        Vec::new()
    }

    fn reaches(&self, dialog: &mut Dialog) -> bool {
        false
    }
    /// Whether it may reach a dialog in a moment that it does not reach yet.
    fn is_looking_for_dialogs(&self) -> bool {
        false
    }
    fn answer(&mut self, order: &str, answers: &Answers, scene: &Scene) {}

    fn can_message(&self, scene: &Scene) -> bool {
        false
    }
    fn message(&mut self, order: &str, text: &str, scene: &Scene) {}

    fn can_stop(&self, scene: &Scene) -> bool {
        false
    }
    fn stop(&mut self, order: &str, scene: &Scene) {}
}

/// Its hooks can still take a message along while it works.
struct NoWayIn;

impl Remote for NoWayIn {}

pub fn of(client: &Client) -> Box<dyn Remote> {
    match client.name {
        "claude" => Box::<claude::Claude>::default(),
        "codex" => Box::<codex::Codex>::default(),
        "opencode" => Box::<opencode::Opencode>::default(),
        _ => Box::new(NoWayIn),
    }
}

fn result(order: &str, failure: Option<&str>) -> OrderResult {
    OrderResult { id: order.to_owned(), failure: failure.map(str::to_owned) }
}

/// What was chosen or typed for each question of a dialog.
fn choices<'a>(dialog: &'a Dialog, resolutions: &'a [Resolution]) -> Vec<Vec<&'a str>> {
    let chosen = |(request, resolution): (&'a Request, &'a Resolution)| {
        let Some(answer) = resolution.words() else { return Vec::new() };
        let options = request.multiple.then(|| options_in(answer, request.ask.options()));
        options.flatten().unwrap_or_else(|| vec![answer])
    };
    dialog.requests.iter().zip(resolutions).map(chosen).collect()
}

/// Several options come as one text, parted by commas, which an option may hold too.
fn options_in<'a>(answer: &str, options: &'a [String]) -> Option<Vec<&'a str>> {
    let (list, mut found) = (format!("{answer}, "), Vec::new());
    let mut rest = list.as_str();
    while !rest.is_empty() {
        let after =
            |option: &'a String| Some((option, rest.strip_prefix(option)?.strip_prefix(", ")?));
        let (option, after) = options.iter().filter_map(after).max_by_key(|(it, _)| it.len())?;
        found.push(option.as_str());
        rest = after;
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_parted_only_between_whole_options() {
        let options = ["Yes", "Yes, always", "Tests"].map(str::to_owned);
        for (answer, expected) in [
            ("Yes, Tests", Some(vec!["Yes", "Tests"])),
            ("Yes, always, Tests", Some(vec!["Yes, always", "Tests"])),
            ("Tests, and the docs", None),
            ("Yesterday", None),
        ] {
            assert_eq!(options_in(answer, &options), expected, "{answer}");
        }
    }
}
