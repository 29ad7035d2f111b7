//! What the model sees of a conversation, kept within its budget.

use headway_llm::{Entry, LlmError, Request, Thoughts};
use headway_model::chat::{Body, Part, instructions};
use headway_model::session::{Session, TurnKind};
use headway_model::text::shorten;
use headway_model::wire::{Error, json};

use crate::config::{Agent, Config};
use crate::sessions::TurnWriter;

/// On the low side, so that code and non-Latin text fit too.
const BYTES_PER_TOKEN: usize = 3;
const LEAST_SUMMARY_INPUT: usize = 2048;
const MAX_SUMMARY_BYTES: usize = 8 << 10;

pub struct Context<'a> {
    writer: &'a TurnWriter,
    config: &'a Config,
    agent: &'a Agent,
    summary: Option<String>,
    /// The summary with the card as it was then, in place of the messages before `items`.
    preface: Option<Entry>,
    items: Vec<Item>,
}

struct Item {
    /// Its place in the transcript; `None` for what only this turn sees.
    seq: Option<i64>,
    bytes: usize,
    entry: Entry,
}

impl Item {
    /// It outlives a summary, since it sets the terms of the turn.
    fn is_runtime_request(&self) -> bool {
        self.seq.is_none() && matches!(self.entry.body, Body::User { .. })
    }
}

/// The greatest length to which all can be cut so that together they fit `room`.
fn fair_share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (index, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - index);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}

impl<'a> Context<'a> {
    pub async fn load(
        writer: &'a TurnWriter,
        config: &'a Config,
        session: &Session,
    ) -> Result<Self, Error> {
        let agent = config.agent(writer.address.agent_id())?;
        let conversation = session.conversation();
        let mut context =
            Self { writer, config, agent, summary: None, preface: None, items: Vec::new() };
        context.set_summary(conversation.summary.clone());
        let mut messages = writer
            .gateway
            .store
            .messages(session, conversation.context_after + 1..conversation.length + 1)
            .await?;
        let mut thoughts = writer.gateway.store.thoughts(session).await?;
        // A notice can stand between a call and its result.
        messages.retain(|message| !matches!(message.body, Body::System { .. }));
        for group in messages.chunk_by(|_, next| matches!(next.body, Body::ToolResult { .. })) {
            // The results of a call that cannot be read have nothing to answer.
            let is_result = matches!(group[0].body, Body::ToolResult { .. });
            let length = if is_result { 0 } else { 1 + group[0].body.tool_calls().count() };
            for message in group.iter().take(length) {
                context.add_reply(
                    message.seq,
                    &message.body,
                    message.seq.and_then(|it| thoughts.remove(&it)),
                );
            }
            // Every API refuses a call with no result, which a stopped run leaves behind. Results keep their calls' order.
            for call in group[0].body.tool_calls().skip(group.len() - 1) {
                let content = vec![Part::Text { text: instructions::CALL_UNFINISHED.to_owned() }];
                context.add(
                    None,
                    &Body::ToolResult {
                        content,
                        tool_call_id: call.id.clone(),
                        tool_name: call.name.clone(),
                        is_error: true,
                    },
                );
            }
        }
        Ok(context)
    }

    pub fn messages(&self) -> Vec<&Entry> {
        self.preface.iter().chain(self.items.iter().map(|item| &item.entry)).collect()
    }

    pub fn add(&mut self, seq: Option<i64>, body: &Body) {
        self.add_reply(seq, body, None);
    }

    pub fn add_reply(&mut self, seq: Option<i64>, body: &Body, thoughts: Option<Thoughts>) {
        self.items.push(Item {
            seq,
            bytes: json::encode(body).len(),
            entry: Entry { body: body.clone(), thoughts },
        });
    }

    /// Adds a request of the runtime's, which never enters the transcript.
    pub fn add_unseen(&mut self, text: String) {
        self.add(None, &Body::user(text));
    }

    pub async fn fit_budget(&mut self) -> Result<(), Error> {
        if self.bytes() > self.budget() {
            self.summarise_all_but(self.budget() / 4).await?;
        }
        Ok(())
    }

    /// False if nothing is old enough to summarise.
    pub async fn halve(&mut self) -> Result<bool, Error> {
        self.summarise_all_but(self.bytes() / 2).await
    }

    async fn summarise_all_but(&mut self, kept_bytes: usize) -> Result<bool, Error> {
        let Some(cut) = self.cut_point(kept_bytes) else { return Ok(false) };
        let config = self.config;
        let model = self
            .agent
            .utility_model
            .as_ref()
            .map_or_else(|| config.model_of(self.writer.address.agent_id()), Ok)?;
        let mut room = self.budget() * 3 / 4;
        let summary = loop {
            let older = self.as_text(&self.items[..cut], room);
            room = older.len() / 2;
            let older = Entry::user(older);
            let request = Request {
                system_prompt: instructions::SUMMARISE,
                messages: vec![&older],
                tools: &[],
            };
            match config.llm(model, &self.writer.gateway.clock).ask(request, |_| {}).await {
                Err(LlmError::ContextTooLong(_)) if room >= LEAST_SUMMARY_INPUT => {}
                reply => {
                    let reply = reply?;
                    self.writer
                        .record_with(Vec::new(), None, config.spending(model, reply.usage))
                        .await?;
                    break shorten(reply.text.trim(), MAX_SUMMARY_BYTES);
                }
            }
        };
        // A small model may have nothing to say, and the start of each message is better than that.
        let summary = match summary.is_empty() {
            true => shorten(
                &self.as_text(&self.items[..cut], MAX_SUMMARY_BYTES.min(self.budget() / 4)),
                MAX_SUMMARY_BYTES,
            ),
            false => summary,
        };
        let older: Vec<Item> = self.items.drain(..cut).collect();
        // A status turn leaves no trace, in the stored summary either.
        let through = older
            .iter()
            .filter_map(|item| item.seq)
            .max()
            .filter(|_| self.writer.kind() == TurnKind::Reply);
        self.items.splice(..0, older.into_iter().filter(Item::is_runtime_request));
        if let Some(through) = through {
            let summary = summary.clone();
            self.writer.edit(move |session, _| session.summarise(through, summary)).await?;
        }
        self.set_summary(Some(summary));
        Ok(true)
    }

    /// Where the kept part starts: never at a tool result, and never after the latest exchange.
    fn cut_point(&self, kept_bytes: usize) -> Option<usize> {
        let mut after = 0;
        let mut cut = None;
        for (index, item) in self.items.iter().enumerate().skip(1).rev() {
            after += item.bytes;
            if after > kept_bytes && cut.is_some() {
                break;
            }
            if !matches!(item.entry.body, Body::ToolResult { .. }) {
                cut = Some(index);
            }
        }
        cut
    }

    /// The conversation in `items`, in about `room` bytes. Only the longest messages are cut.
    fn as_text(&self, items: &[Item], room: usize) -> String {
        let line = |item: &Item| {
            let body = &item.entry.body;
            let calls: String = body
                .tool_calls()
                .map(|call| format!(" [calls {} {}]", call.name, call.arguments))
                .collect();
            let speaker = match body {
                Body::User { .. } => "User",
                Body::Assistant { .. } => "Assistant",
                Body::ToolResult { .. } | Body::System { .. } => "Tool",
            };
            format!("{speaker}: {}{calls}", body.text())
        };
        let earlier =
            self.summary.iter().map(|summary| format!("Summary of what came before: {summary}"));
        let lines: Vec<_> = earlier
            .chain(items.iter().filter(|item| !item.is_runtime_request()).map(line))
            .collect();
        let share = fair_share(lines.iter().map(String::len).collect(), room);
        lines.iter().map(|line| shorten(line, share)).collect::<Vec<_>>().join("\n\n")
    }

    fn set_summary(&mut self, summary: Option<String>) {
        let session = self.writer.session();
        let card = session.as_ref().and_then(|session| session.card());
        self.preface =
            summary.as_ref().map(|summary| Entry::user(instructions::summary(summary, card)));
        self.summary = summary;
    }

    fn bytes(&self) -> usize {
        self.items.iter().map(|item| item.bytes).sum()
    }

    fn budget(&self) -> usize {
        self.agent.context_tokens.get() as usize * BYTES_PER_TOKEN
    }
}
