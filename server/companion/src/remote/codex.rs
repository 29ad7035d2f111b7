//! Codex hides its dialog while a hook waits, so all goes through its daemon. That sends each
//! request to every client of a thread, and takes the first answer.

use std::collections::{BTreeSet, VecDeque};

use headway_model::Millis;
use headway_model::chat::{Ask, Request, Resolution};
use headway_model::outside::{Answers, Dialog, MAIN_AGENT, OrderResult};
use headway_model::text::{reveal_in_command, reveal_invisible};
use serde_json::{Map, Value, json};

use super::{Hook, Remote, Scene, choices, result};
use crate::clients::{items, word};
use crate::hook::messages::Response;
use crate::hook::socket::short_hash;

const MAX_REMEMBERED: usize = 64;
/// Start the ids of our own calls.
const STOP: &str = "stop:";
const MESSAGE: &str = "message:";
const SHELL_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
/// A request with one of these grants more than its hook told of.
const FURTHER_GRANTS: [&str; 4] =
    ["approvalId", "networkApprovalContext", "additionalPermissions", "grantRoot"];

#[derive(Default)]
pub struct Codex {
    turn_id: Option<String>,
    /// Only while they have a dialog, since a subscriber keeps a thread loaded.
    subscribed: BTreeSet<String>,
    requests: Vec<Value>,
    /// The id of a call, and a hash of its patch, which the daemon's request does not hold.
    patches: VecDeque<(String, String)>,
    conversation: String,
    results: Vec<OrderResult>,
}

impl Remote for Codex {
    fn meet_hook(&mut self, Hook { call, .. }: Hook, _: Millis) -> Response {
        let hook = &call.event;
        if let Some(id) = hook["turn_id"].as_str().filter(|_| hook["agent_id"].is_null()) {
            self.turn_id = Some(id.to_owned());
        }
        if hook["hook_event_name"] == "PreToolUse" && hook["tool_name"] == "apply_patch" {
            let id = hook["parent_tool_use_id"].as_str().unwrap_or(word(&hook["tool_use_id"]));
            let patch = reveal_invisible(word(&hook["tool_input"]["command"]));
            self.patches.truncate(MAX_REMEMBERED - 1);
            self.patches.push_front((id.to_owned(), short_hash(patch.as_bytes())));
        }
        Response::default()
    }

    fn hear_daemon(&mut self, said: &Value) {
        let (id, failure) = (&said["id"], said["error"]["message"].as_str());
        match said["method"].as_str() {
            Some("serverRequest/resolved") => {
                self.requests.retain(|request| request["id"] != said["params"]["requestId"])
            }
            Some(_) if id.is_null() => {}
            Some(_) => {
                self.requests.retain(|request| request["id"] != *id);
                self.requests.truncate(MAX_REMEMBERED - 1);
                self.requests.push(said.clone());
            }
            None => {
                let stop = word(id).strip_prefix(STOP);
                let failed_message = word(id).strip_prefix(MESSAGE).filter(|_| failure.is_some());
                self.results.extend(stop.or(failed_message).map(|order| result(order, failure)));
            }
        }
    }

    fn keep_up(&mut self, scene: &Scene, _: Millis) {
        scene.conversation.clone_into(&mut self.conversation);
        let dialogs = scene.tracker.dialogs().filter(|_| is_connected(scene));
        let wanted: BTreeSet<_> = dialogs.map(|dialog| self.thread_of(dialog).to_owned()).collect();
        for thread in wanted.difference(&self.subscribed) {
            call(
                scene,
                "resume",
                "thread/resume",
                json!({ "threadId": thread, "excludeTurns": true }),
            );
        }
        for thread in self.subscribed.difference(&wanted) {
            call(scene, "leave", "thread/unsubscribe", json!({ "threadId": thread }));
        }
        self.requests.retain(|request| wanted.contains(word(&request["params"]["threadId"])));
        self.subscribed = wanted;
    }

    fn take_results(&mut self) -> Vec<OrderResult> {
        std::mem::take(&mut self.results)
    }

    fn reaches(&self, dialog: &mut Dialog) -> bool {
        let Some(request) = self.request_of(dialog) else { return false };
        // The hook does not say where a command runs, or in which shell.
        if let Some(cwd) = request["params"]["cwd"].as_str()
            && let Some(Request { ask: Ask::Approval { folder, .. }, detail, .. }) =
                dialog.requests.first_mut()
        {
            *folder = reveal_invisible(cwd);
            let whole = word(&request["params"]["command"]);
            let shell = whole.split(' ').next().unwrap_or_default();
            if !shell.rsplit_once('/').is_some_and(|(folder, _)| SHELL_FOLDERS.contains(&folder)) {
                *detail = Some(reveal_in_command(whole));
            }
        }
        true
    }

    fn is_looking_for_dialogs(&self) -> bool {
        !self.subscribed.is_empty()
    }

    fn answer(
        &mut self,
        order: &str,
        Answers { dialog, resolutions, .. }: &Answers,
        scene: &Scene,
    ) {
        let Some((request, daemon)) = self.request_of(dialog).cloned().zip(scene.daemon) else {
            return self.results.push(result(order, Some("its dialog has closed")));
        };
        let answer = match &resolutions[..] {
            [Resolution::ALLOWED] => json!({ "decision": "accept" }),
            [denial] if denial.is_for_approval() => {
                // A refusal holds no words, so they go before it as a message.
                denial
                    .words()
                    .into_iter()
                    .for_each(|words| say(scene, "", self.thread_of(dialog), words));
                json!({ "decision": "decline" })
            }
            _ => {
                let ids =
                    items(&request["params"]["questions"]).map(|it| word(&it["id"]).to_owned());
                let chosen = choices(dialog, resolutions).into_iter();
                json!({ "answers": Map::from_iter(ids.zip(chosen.map(|it| json!({ "answers": it })))) })
            }
        };
        let is_sent = daemon.send(json!({ "id": request["id"], "result": answer })).is_ok();
        self.requests.retain(|other| *other != request);
        self.results.push(result(order, (!is_sent).then_some("its daemon has gone")));
    }

    fn can_message(&self, scene: &Scene) -> bool {
        is_connected(scene)
    }

    fn message(&mut self, order: &str, text: &str, scene: &Scene) {
        say(scene, order, scene.conversation, text);
    }

    fn can_stop(&self, scene: &Scene) -> bool {
        is_connected(scene) && self.turn_id.is_some()
    }

    fn stop(&mut self, order: &str, scene: &Scene) {
        let params = json!({ "threadId": scene.conversation, "turnId": self.turn_id });
        call(scene, &format!("{STOP}{order}"), "turn/interrupt", params);
    }
}

impl Codex {
    fn thread_of<'a>(&'a self, dialog: &'a Dialog) -> &'a str {
        if dialog.call.agent == MAIN_AGENT { &self.conversation } else { &dialog.call.agent }
    }

    /// The daemon's request for exactly what the dialog shows.
    fn request_of(&self, dialog: &Dialog) -> Option<&Value> {
        let shown = dialog.requests.first()?;
        let is_meant = |request: &&Value| {
            let params = &request["params"];
            let is_same = match word(&request["method"]) {
                "item/commandExecution/requestApproval" => {
                    let words = shlex::split(word(&params["command"])).unwrap_or_default();
                    matches!(&words[..], [_, _, script] if Some(&reveal_in_command(script)) == dialog.command())
                }
                "item/fileChange/requestApproval" => shown.detail.as_ref().is_some_and(|patch| {
                    let call = (word(&params["itemId"]).to_owned(), short_hash(patch.as_bytes()));
                    self.patches.contains(&call)
                }),
                "item/tool/requestUserInput" => {
                    dialog.call.id.as_deref() == Some(word(&params["itemId"]))
                        && items(&params["questions"]).count() == dialog.requests.len()
                        // Its answer would stand in the transcript.
                        && items(&params["questions"]).all(|it| it["isSecret"] != true)
                }
                _ => false,
            };
            is_same
                && params["threadId"] == self.thread_of(dialog)
                && FURTHER_GRANTS.iter().all(|field| params[field].is_null())
        };
        self.requests.iter().find(is_meant)
    }
}

fn is_connected(scene: &Scene) -> bool {
    scene.daemon.is_some() && scene.tracker.sight(MAIN_AGENT).is_some()
}

/// Starts a turn, or joins the one that runs.
fn say(scene: &Scene, order: &str, thread: &str, text: &str) {
    let params = json!({ "threadId": thread, "input": [{ "type": "text", "text": text }] });
    call(scene, &format!("{MESSAGE}{order}"), "turn/start", params);
}

fn call(scene: &Scene, id: &str, method: &str, params: Value) {
    _ = scene.daemon.map(|it| it.send(json!({ "id": id, "method": method, "params": params })));
}
