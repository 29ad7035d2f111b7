//! opencode's plugin keeps a hook waiting, and makes the calls that this prints.

use headway_model::Millis;
use headway_model::chat::{Resolution, instructions};
use headway_model::outside::{Answers, Dialog, OrderResult};
use serde_json::{Value, json};

use super::{Hook, Line, Remote, Scene, choices, result};
use crate::clients::word;
use crate::hook::messages::Response;

#[derive(Default)]
pub struct Opencode {
    line: Option<Line>,
    results: Vec<OrderResult>,
}

impl Remote for Opencode {
    fn meet_hook(&mut self, Hook { call, line, .. }: Hook, _: Millis) -> Response {
        let hook = &call.event;
        if hook["hook_event_name"] == "order.ended" {
            self.results.push(result(word(&hook["order"]), hook["failure"].as_str()));
        }
        let is_held = line.is_some();
        self.line = line.or(self.line.take());
        Response { is_held, ..Response::default() }
    }

    fn keep_up(&mut self, _: &Scene, _: Millis) {
        self.line.take_if(|line| line.is_closed());
    }

    fn take_results(&mut self) -> Vec<OrderResult> {
        std::mem::take(&mut self.results)
    }

    fn reaches(&self, dialog: &mut Dialog) -> bool {
        self.line.is_some() && dialog.id.is_some()
    }

    fn answer(&mut self, order: &str, Answers { dialog, resolutions, .. }: &Answers, _: &Scene) {
        let body = match &resolutions[..] {
            [Resolution::ALLOWED] => json!({ "reply": "once" }),
            // With no words it would end the turn.
            [denial] if denial.is_for_approval() => {
                json!({ "reply": "reject", "message": instructions::denial(denial.words()) })
            }
            _ => json!({ "answers": choices(dialog, resolutions) }),
        };
        self.send(order, json!({ "posts": [{ "url": url(dialog, "reply"), "body": body }] }));
    }

    fn can_message(&self, _: &Scene) -> bool {
        self.line.is_some()
    }

    fn message(&mut self, order: &str, text: &str, _: &Scene) {
        self.send(order, json!({ "prompt": text }));
    }

    fn can_stop(&self, _: &Scene) -> bool {
        self.line.is_some()
    }

    /// An abort leaves its dialogs on the screen.
    fn stop(&mut self, order: &str, scene: &Scene) {
        let abort = json!({ "url": format!("/session/{}/abort", scene.conversation) });
        let rejection = |dialog: &Dialog| match dialog.command() {
            Some(_) => json!({ "url": url(dialog, "reply"), "body": { "reply": "reject" } }),
            None => json!({ "url": url(dialog, "reject") }),
        };
        let posts = std::iter::once(abort).chain(scene.tracker.dialogs().map(rejection));
        self.send(order, json!({ "posts": Vec::from_iter(posts) }));
    }
}

impl Opencode {
    fn send(&mut self, order: &str, mut output: Value) {
        output["order"] = order.into();
        let response = Response { output: Some(output), is_held: true, ..Response::default() };
        if self.line.as_ref().is_none_or(|line| line.send(response).is_err()) {
            self.results.push(result(order, Some("its plugin has stopped listening")));
        }
    }
}

fn url(dialog: &Dialog, action: &str) -> String {
    let kind = if dialog.command().is_some() { "permission" } else { "question" };
    format!("/{kind}/{}/{action}", dialog.id.as_deref().unwrap_or_default())
}
