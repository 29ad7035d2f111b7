//! A session's conversation with a hosted agent: who has the turn, and what waits for it.

use serde::{Deserialize, Serialize};

use super::{RunKind, RunState, Session};
use crate::Millis;
use crate::address::Address;
use crate::chat::{Body, Message, Part, Prompt, Resolution, StopReason};
use crate::wire::Error;

pub(super) const MAX_WAITING: usize = 32;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Conversation {
    /// How many messages the transcript holds.
    pub length: i64,
    /// The model sees the messages after this one, and `summary` in place of the rest.
    pub context_after: i64,
    pub summary: Option<String>,
    pub turn: Option<Turn>,
    /// Messages that wait for the turn's next boundary.
    pub inbox: Vec<Message>,
    /// Refresh requests that wait likewise.
    pub(super) refreshes: Vec<String>,
    /// Those that an outside agent has been told of, and has not answered with a card yet.
    pub(super) relayed: Vec<String>,
    /// The id under which an agent hosted over ACP keeps this conversation.
    pub acp_session: Option<String>,
    /// The subagents that are at work.
    pub subagents: Vec<Subagent>,
    /// Subagents started since a person last spoke.
    pub unattended_spawns: u32,
    #[serde(skip)]
    pub(super) news: News,
}

/// What a change did that the session itself does not keep.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct News {
    /// Added to the transcript, or to the inbox if they have no `seq`.
    pub messages: Vec<Message>,
    pub ended_run: Option<(String, Ending)>,
    /// The messages that a coding agent has taken, or never will.
    pub settled_messages: Vec<(String, Ending)>,
    /// The ids of requests that were answered, and by whom, in words.
    pub fates: Vec<(String, String)>,
    /// The conversations of coding agents that have a new order.
    pub ordered: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub id: String,
    pub kind: TurnKind,
    /// The messages and refresh requests that it has taken on.
    pub(super) carries: Vec<String>,
    /// The gateway that does the work.
    #[serde(default)]
    pub host: Option<i64>,
    /// How many messages of its own it has added.
    #[serde(default)]
    pub recorded: u32,
    pub prompt: Option<Prompt>,
    /// The answer to its last prompt.
    pub resolution: Option<Resolution>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TurnKind {
    /// A run, which people see.
    Reply,
    /// Only brings the card up to date. It is no work, so it is no run and leaves no message.
    Status,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subagent {
    pub address: Address,
    pub prompt: Option<Prompt>,
}

/// How a turn ended, with its last words.
#[derive(Debug, Clone, PartialEq)]
pub struct Ending {
    pub outcome: Outcome,
    pub reply: Option<Body>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Failed(String),
    Stopped,
    /// The gateway stopped under it. Nothing that waited for it starts by itself.
    Interrupted,
}

/// What a turn finds waiting at a boundary.
#[derive(Debug, Default, Clone)]
pub struct Steering {
    pub messages: Vec<Message>,
    pub wants_refresh: bool,
}

impl Session {
    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    pub fn turn(&self) -> Option<&Turn> {
        self.conversation.turn.as_ref()
    }

    pub fn take_news(&mut self) -> News {
        std::mem::take(&mut self.conversation.news)
    }

    /// Starts a run named `id`, or leaves the message for the run that is active.
    pub fn send(&mut self, id: &str, body: Body, now: Millis) -> Result<(), Error> {
        if self.run(id).is_some_and(|run| run.state.is_active()) {
            return Err(Error::invalid("idempotencyKey is the id of a run that is active"));
        }
        if self.conversation.inbox.len() >= MAX_WAITING {
            return Err(Error::temporary(format!(
                "{MAX_WAITING} messages are waiting for the run already"
            )));
        }
        self.conversation.unattended_spawns = 0;
        self.deliver(Message::new(body, Some(id.to_owned()), now), now);
        Ok(())
    }

    /// Whether the message or refresh request with this id is yet to be dealt with.
    pub fn is_in_flight(&self, id: &str) -> bool {
        self.in_flight().any(|other| other == id)
    }

    pub fn in_flight(&self) -> impl Iterator<Item = &String> {
        let Conversation { turn, inbox, refreshes, relayed, .. } = &self.conversation;
        turn.iter()
            .flat_map(|turn| &turn.carries)
            .chain(refreshes)
            .chain(relayed)
            .chain(inbox.iter().flat_map(|message| &message.run_id))
            .chain(self.message_ids())
    }

    pub fn has_steering(&self) -> bool {
        !self.conversation.inbox.is_empty() || !self.conversation.refreshes.is_empty()
    }

    pub fn take_steering(&mut self) -> Steering {
        let (messages, refreshes) =
            (self.flush_inbox(), std::mem::take(&mut self.conversation.refreshes));
        let wants_refresh = !refreshes.is_empty();
        if let Some(turn) = &mut self.conversation.turn {
            turn.carries.extend(
                messages.iter().filter_map(|message| message.run_id.clone()).chain(refreshes),
            );
        }
        Steering { messages, wants_refresh }
    }

    /// Adds the run's own message to the transcript, and returns its place. A status turn leaves none.
    pub fn record(&mut self, body: Body, now: Millis) -> Option<i64> {
        let run_id = self.turn().filter(|turn| turn.kind == TurnKind::Reply)?.id.clone();
        self.conversation.turn.as_mut()?.recorded += 1;
        if let Body::ToolResult { tool_name, is_error, .. } = &body {
            let is_card_tool = tool_name == crate::card::tool::NAME;
            self.count_tool_call(&run_id, is_card_tool && !is_error);
            if is_card_tool {
                self.run_mut(&run_id)?.has_failed_write = *is_error;
            }
        }
        self.updated_at = now;
        self.append(Message::new(body, Some(run_id), now)).seq
    }

    pub fn summarise(&mut self, through: i64, summary: String) {
        self.conversation.context_after = through;
        self.conversation.summary = Some(summary);
    }

    pub fn set_acp_session(&mut self, id: String) {
        self.conversation.acp_session = Some(id);
    }

    /// A turn belongs to the gateway whose write started it.
    pub fn claim_turn(&mut self, host: i64) {
        if let Some(turn) = &mut self.conversation.turn {
            turn.host.get_or_insert(host);
        }
    }

    pub fn open_prompt(&mut self, prompt: Prompt, now: Millis) {
        self.set_prompt(Some(prompt), None, now);
    }

    pub fn resolve_prompt(&mut self, resolution: Resolution, now: Millis) {
        self.set_prompt(None, Some(resolution), now);
    }

    /// Ends the turn, if there is one. `unrecorded` is text that was streamed but is not stored yet.
    pub fn end_turn(&mut self, mut ending: Ending, unrecorded: String, now: Millis) {
        if !unrecorded.is_empty() {
            let partial = Body::assistant(unrecorded, Vec::new(), StopReason::Incomplete);
            self.record(partial.clone(), now);
            ending.reply = Some(partial);
        }
        let Some(turn) = self.conversation.turn.take() else { return };
        if ending.outcome != Outcome::Done {
            self.flush_inbox();
        }
        if ending.outcome == Outcome::Interrupted {
            self.conversation.refreshes.clear();
        }
        if let Some(run) = self.run_mut(&turn.id).filter(|_| turn.kind == TurnKind::Reply) {
            run.end(ending.outcome.run_state(), now);
            run.reason = ending.outcome.failure().map(str::to_owned);
            self.updated_at = now;
            self.conversation.news.ended_run = Some((turn.id, ending));
        }
        self.start_next_turn(now);
    }

    /// Stops the turn and the subagents, which would otherwise wake the session again.
    pub fn stop(&mut self, unrecorded: String, now: Millis) {
        self.conversation.subagents.clear();
        self.end_turn(Ending::silent(Outcome::Stopped), unrecorded, now);
    }

    /// Starts the model's context afresh under a marker. The transcript and the card stay.
    pub fn reset_conversation(&mut self, now: Millis) {
        self.conversation.refreshes.clear();
        self.stop(String::new(), now);
        self.post_notice("Reset".to_owned(), now);
        self.conversation.context_after = self.conversation.length;
        (self.conversation.summary, self.conversation.acp_session) = (None, None);
    }

    /// Adds a line for people, which starts no turn and which the model never sees.
    pub fn post_notice(&mut self, text: String, now: Millis) {
        self.append(Message::new(Body::System { content: vec![Part::Text { text }] }, None, now));
        self.updated_at = now;
    }

    pub(super) fn deliver(&mut self, message: Message, now: Millis) {
        // A run can refresh the card as well as a status turn can, so it takes over.
        if let Some(status_turn) =
            self.conversation.turn.take_if(|turn| turn.kind == TurnKind::Status)
        {
            self.conversation.refreshes.extend(status_turn.carries);
        }
        if self.turn().is_some() {
            self.conversation.news.messages.push(message.clone());
        }
        self.conversation.inbox.push(message);
        self.start_next_turn(now);
    }

    pub(super) fn append(&mut self, message: Message) -> Message {
        self.conversation.length += 1;
        self.conversation
            .news
            .messages
            .push_mut(Message { seq: Some(self.conversation.length), ..message })
            .clone()
    }

    pub(super) fn start_next_turn(&mut self, now: Millis) {
        if self.turn().is_some() || self.source.is_outside() {
            return;
        }
        let message_ids: Vec<String> =
            self.flush_inbox().into_iter().filter_map(|message| message.run_id).collect();
        let (kind, carries) = match message_ids.is_empty() {
            false => (TurnKind::Reply, message_ids),
            true => (TurnKind::Status, std::mem::take(&mut self.conversation.refreshes)),
        };
        let Some(id) = carries.first().cloned() else { return };
        if kind == TurnKind::Reply {
            self.open_run(id.clone(), RunKind::Hosted, now);
            self.updated_at = now;
        }
        self.conversation.turn = Some(Turn {
            id,
            kind,
            carries,
            host: None,
            recorded: 0,
            prompt: None,
            resolution: None,
        });
    }

    fn flush_inbox(&mut self) -> Vec<Message> {
        std::mem::take(&mut self.conversation.inbox)
            .into_iter()
            .map(|message| self.append(message))
            .collect()
    }

    fn set_prompt(&mut self, prompt: Option<Prompt>, resolution: Option<Resolution>, now: Millis) {
        let Some(turn) = &mut self.conversation.turn else { return };
        let state = if prompt.is_some() { RunState::Waiting } else { RunState::Running };
        (turn.prompt, turn.resolution) = (prompt, resolution);
        let id = turn.id.clone();
        if let Some(run) = self.run_mut(&id) {
            run.state = state;
        }
        self.updated_at = now;
    }
}

impl Ending {
    pub fn silent(outcome: Outcome) -> Self {
        Self { outcome, reply: None }
    }
}

impl Outcome {
    pub fn failure(&self) -> Option<&str> {
        match self {
            Self::Failed(reason) => Some(reason),
            Self::Interrupted => Some("The gateway restarted during this run."),
            Self::Done | Self::Stopped => None,
        }
    }

    fn run_state(&self) -> RunState {
        match self {
            Self::Done => RunState::Done,
            Self::Failed(_) | Self::Interrupted => RunState::Failed,
            Self::Stopped => RunState::Stopped,
        }
    }
}
