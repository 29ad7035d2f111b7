//! Claude Code shows its dialog while that dialog's hook waits, and takes whichever answers first.
//! Its inbox socket wakes it. Only a hook can stop it.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use headway_model::chat::{Request, Resolution, instructions};
use headway_model::outside::{Answers, Dialog, MAIN_AGENT, OrderResult, Sight};
use headway_model::{Millis, SECOND};
use serde_json::{Map, Value, json};

use super::{Hook, Line, Remote, Scene, result};
use crate::clients::{Inbox, items, word};
use crate::hook::messages::Response;

/// A hook whose dialog has not appeared by then may be what holds it back.
const DIALOG_TIME: Millis = 5 * SECOND;
/// The other calls of a batch come within this of the one that was stopped.
const BATCH_TIME: Millis = 2 * SECOND;
const WRITE_TIME: Duration = Duration::from_millis(200);
const STOP_REASON: &str = "The user stopped this turn from Headway.";

#[derive(Default)]
pub struct Claude {
    held: Vec<HeldHook>,
    inbox: Option<Inbox>,
    /// The order that waits for the next tool call.
    stop: Option<String>,
    stopped_at: Option<Millis>,
    results: Vec<OrderResult>,
}

struct HeldHook {
    requests: Vec<Request>,
    tool_input: Value,
    line: Line,
    since: Millis,
}

impl Remote for Claude {
    fn meet_hook(&mut self, Hook { call, dialog, line }: Hook, now: Millis) -> Response {
        self.inbox = call.heading.inbox.clone().or(self.inbox.take());
        let (event, is_main) =
            (word(&call.event["hook_event_name"]), call.event["agent_id"].is_null());
        if event == "UserPromptSubmit" {
            self.stopped_at = None;
        }
        let is_stopping =
            self.stop.is_some() || self.stopped_at.is_some_and(|at| now - at < BATCH_TIME);
        if let Some(output) = stop_output(event).filter(|_| is_main && is_stopping) {
            self.results.extend(self.stop.take().map(|order| result(&order, None)));
            self.stopped_at = Some(now);
            return Response { output: Some(output), ..Response::default() };
        }
        // The turn may be waiting for a subagent, which has to give up first.
        if event == "PreToolUse" && self.stop.is_some() {
            return Response { output: Some(refusal_of_call()), ..Response::default() };
        }
        let Some((Dialog { requests, .. }, line)) = dialog.zip(line) else {
            return Response::default();
        };
        let tool_input = call.event["tool_input"].clone();
        self.held.push(HeldHook { requests, tool_input, line, since: now });
        Response { is_held: true, ..Response::default() }
    }

    /// After a yes in the terminal nothing else ends the hook.
    fn keep_up(&mut self, Scene { tracker, .. }: &Scene, now: Millis) {
        let is_shown = tracker.sight(MAIN_AGENT).is_none_or(|sight| sight == Sight::Waiting);
        self.held.retain(|hook| {
            !hook.line.is_closed()
                && tracker.dialogs().any(|dialog| hook.is_for(dialog))
                && (is_shown || now - hook.since < DIALOG_TIME)
        });
        self.stop.take_if(|_| !tracker.is_in_turn());
    }

    fn take_results(&mut self) -> Vec<OrderResult> {
        std::mem::take(&mut self.results)
    }

    fn reaches(&self, dialog: &mut Dialog) -> bool {
        self.held.iter().any(|hook| hook.is_for(dialog))
    }

    fn answer(&mut self, order: &str, answers: &Answers, _: &Scene) {
        let place = self.held.iter().position(|hook| hook.is_for(&answers.dialog));
        let is_sent = place.map(|place| self.held.remove(place)).is_some_and(|hook| {
            let output = Some(dialog_output(decision(answers, hook.tool_input)));
            hook.line.send(Response { output, ..Response::default() }).is_ok()
        });
        self.results.push(result(order, (!is_sent).then_some("its dialog has closed")));
    }

    /// In a turn its hooks do better: the inbox tells the model to finish its task first.
    fn can_message(&self, Scene { tracker, .. }: &Scene) -> bool {
        self.inbox.is_some() && !tracker.is_in_turn()
    }

    fn message(&mut self, order: &str, text: &str, _: &Scene) {
        if let Some(Err(error)) = self.inbox.as_ref().map(|inbox| write(inbox, text)) {
            self.results.push(result(order, Some(&format!("its inbox is closed: {error}"))));
        }
    }

    fn can_stop(&self, _: &Scene) -> bool {
        true
    }

    fn stop(&mut self, order: &str, _: &Scene) {
        let interrupt = |hook: HeldHook| {
            let output = stop_output("PermissionRequest");
            hook.line.send(Response { output, ..Response::default() }).is_ok()
        };
        match self.held.drain(..).map(interrupt).filter(|is_sent| *is_sent).count() {
            0 => self.stop = Some(order.to_owned()),
            _ => self.results.push(result(order, None)),
        }
    }
}

impl HeldHook {
    fn is_for(&self, dialog: &Dialog) -> bool {
        dialog.call.agent == MAIN_AGENT && dialog.requests == self.requests
    }
}

fn decision(Answers { dialog, resolutions, .. }: &Answers, mut input: Value) -> Value {
    let deny = |message: String| json!({ "behavior": "deny", "message": message });
    match &resolutions[..] {
        // Without its input again, a plan's dialog stays.
        [Resolution::ALLOWED] if dialog.call.name == "ExitPlanMode" => {
            json!({ "behavior": "allow", "updatedInput": input })
        }
        [Resolution::ALLOWED] => json!({ "behavior": "allow" }),
        [denial] if denial.is_for_approval() => deny(instructions::denial(denial.words())),
        _ => {
            let questions = items(&input["questions"]).map(|it| word(&it["question"]));
            let answers: Map<_, _> = (questions.filter(|it| !it.is_empty()).zip(resolutions))
                .filter_map(|(question, answer)| {
                    Some((question.to_owned(), answer.words()?.into()))
                })
                .collect();
            if answers.is_empty() {
                return deny("The user skipped the question.".to_owned());
            }
            input["answers"] = answers.into();
            json!({ "behavior": "allow", "updatedInput": input })
        }
    }
}

fn dialog_output(decision: Value) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } })
}

fn refusal_of_call() -> Value {
    json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": STOP_REASON,
    } })
}

fn stop_output(event: &str) -> Option<Value> {
    let mut output = json!({ "continue": false, "stopReason": STOP_REASON });
    match event {
        "PostToolUse" => {}
        // Otherwise the turn ends only after this call has run.
        "PreToolUse" => {
            output["hookSpecificOutput"] = refusal_of_call()["hookSpecificOutput"].take()
        }
        "PermissionRequest" => {
            output = dialog_output(
                json!({ "behavior": "deny", "message": STOP_REASON, "interrupt": true }),
            )
        }
        _ => return None,
    }
    Some(output)
}

fn write(Inbox { socket, token }: &Inbox, text: &str) -> std::io::Result<()> {
    let mut stream = UnixStream::connect(socket)?;
    stream.set_write_timeout(Some(WRITE_TIME))?;
    let auth = json!({ "type": "auth", "token": token });
    let message = json!({ "type": "user", "message": { "role": "user", "content": text } });
    stream.write_all(format!("{auth}\n{message}\n").as_bytes())
}
