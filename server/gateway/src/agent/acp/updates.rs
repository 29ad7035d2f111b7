//! Turns a hosted agent's updates into the transcript and the card.

use std::collections::HashMap;

use headway_model::card::{Content, PlanItem, tool};
use headway_model::chat::{Body, Part, Request, StopReason, ToolCall};
use headway_model::text::{one_line, shorten};
use headway_model::wire::Error;
use serde_json::{Map, Value, json};

use super::agent_process::AgentProcess;
use super::{card_call, request};
use crate::agent::reply_stream::ReplyStream;
use crate::runtime::live_turns::LiveTurn;
use crate::sessions::TurnWriter;

const MAX_REPLY_BYTES: usize = 1 << 20;
const MAX_TOOL_TEXT_BYTES: usize = 32 << 10;
const MAX_TITLE_BYTES: usize = 200;
const MAX_OPEN_CALLS: usize = 256;

pub struct Recorder<'a> {
    writer: &'a TurnWriter,
    turn: &'a LiveTurn,
    stream: Option<ReplyStream<'a>>,
    text: String,
    last_words: Option<Body>,
    /// Each call's updates so far, laid over one another.
    calls: HashMap<String, Map<String, Value>>,
}

impl<'a> Recorder<'a> {
    pub fn new(writer: &'a TurnWriter, turn: &'a LiveTurn) -> Self {
        Self {
            writer,
            turn,
            stream: None,
            text: String::new(),
            last_words: None,
            calls: HashMap::new(),
        }
    }

    pub async fn take(&mut self, update: Value) -> Result<(), Error> {
        match update["sessionUpdate"].as_str() {
            Some("agent_message_chunk") => {
                self.add_text(update["content"]["text"].as_str().unwrap_or_default())
            }
            Some("plan") => self.write_plan(&update["entries"]).await,
            Some("tool_call" | "tool_call_update") => self.update_call(update).await,
            _ => Ok(()),
        }
    }

    /// What a call that asks for permission would do. `None` for a card write, which needs none.
    pub fn describe(&self, asking: &Value, agent: &AgentProcess) -> Option<Request> {
        let asked = &asking["toolCall"];
        let mut fields = asked["toolCallId"]
            .as_str()
            .and_then(|id| self.calls.get(id))
            .cloned()
            .unwrap_or_default();
        let mut news = asked.as_object().cloned().unwrap_or_default();
        // opencode asks for an MCP tool with an empty input, having sent the real one before.
        news.retain(|_, value| !value.is_null() && *value != json!({}));
        fields.extend(news);
        let call = Value::Object(fields);
        let is_free =
            agent.has_card_server && card_call::needs_no_approval(asking, &call, &agent.name);
        (!is_free).then(|| request::of(&call, &agent.folder.display().to_string()))
    }

    pub async fn finish(mut self) -> Result<Option<Body>, Error> {
        self.record_text(StopReason::Stop).await?;
        Ok(self.last_words)
    }

    fn add_text(&mut self, text: &str) -> Result<(), Error> {
        self.text += text;
        if self.text.len() > MAX_REPLY_BYTES {
            return Err(Error::invalid(format!(
                "The agent's reply exceeds {MAX_REPLY_BYTES} bytes."
            )));
        }
        self.stream
            .get_or_insert_with(|| ReplyStream::start(&self.writer.gateway, self.turn, false))
            .add(text);
        Ok(())
    }

    async fn record_text(&mut self, stop_reason: StopReason) -> Result<(), Error> {
        let text = std::mem::take(&mut self.text);
        self.stream = None;
        self.turn.unrecorded.lock().clear();
        if !text.trim().is_empty() {
            self.last_words = Some(Body::assistant(text.clone(), Vec::new(), StopReason::Stop));
            self.writer.record(vec![Body::assistant(text, Vec::new(), stop_reason)]).await?;
        }
        Ok(())
    }

    async fn write_plan(&self, entries: &Value) -> Result<(), Error> {
        if self.writer.address.is_subagent() {
            return Ok(());
        }
        let (content, run_id) =
            (Content::fitted(&PlanItem::list(entries, "content"), None), self.turn.id.clone());
        self.writer.edit(move |session, now| session.write_plan(&run_id, content, now)).await
    }

    async fn update_call(&mut self, update: Value) -> Result<(), Error> {
        let id = update["toolCallId"].as_str().unwrap_or_default().to_owned();
        let mut call = self.calls.remove(&id).unwrap_or_default();
        let is_todo_title = |fields: Option<&Value>| {
            fields
                .and_then(Value::as_str)
                .is_some_and(|title| title.to_lowercase().contains("todo"))
        };
        if let todos @ Value::Array(_) = &update["rawInput"]["todos"]
            && (is_todo_title(call.get("title")) || is_todo_title(update.get("title")))
            && update["status"] != "failed"
        {
            self.write_plan(todos).await?;
        }
        if update["sessionUpdate"] == "tool_call" {
            self.record_text(StopReason::ToolUse).await?;
        }
        call.extend(
            update
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| (name.clone(), value.clone())),
        );
        match call.get("status").and_then(Value::as_str) {
            Some("completed" | "failed") => self.record_call(id, Value::Object(call)).await?,
            _ if self.calls.len() < MAX_OPEN_CALLS => drop(self.calls.insert(id, call)),
            _ => {}
        }
        Ok(())
    }

    /// A call is stored with its result, since calls end in any order and a transcript pairs them by place.
    async fn record_call(&mut self, id: String, call: Value) -> Result<(), Error> {
        self.record_text(StopReason::ToolUse).await?;
        let title = if card_call::is_write(&call) {
            tool::NAME
        } else {
            call["title"].as_str().unwrap_or("tool")
        };
        let name = shorten(&one_line(title), MAX_TITLE_BYTES);
        let arguments = call
            .get("rawInput")
            .filter(|input| input.to_string().len() <= MAX_TOOL_TEXT_BYTES)
            .cloned()
            .unwrap_or(json!({}));
        let mut texts = request::texts(&call);
        if texts.is_empty() {
            // Where Codex puts the result of an MCP tool.
            let parts = call["rawOutput"]["result"]["content"].as_array().into_iter().flatten();
            texts.extend(parts.filter_map(|part| part["text"].as_str()));
        }
        let content = vec![Part::Text { text: shorten(&texts.join("\n"), MAX_TOOL_TEXT_BYTES) }];
        let result = Body::ToolResult {
            content,
            tool_call_id: id.clone(),
            tool_name: name.clone(),
            is_error: call["status"] == "failed",
        };
        let request = Body::assistant(
            String::new(),
            vec![ToolCall::new(id, name, arguments)],
            StopReason::ToolUse,
        );
        self.writer.record(vec![request, result]).await.map(drop)
    }
}
