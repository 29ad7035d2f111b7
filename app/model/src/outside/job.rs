//! One job: all that a conversation does from a person's prompt until the next.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::{Call, Deed, Dialog, Entry, KEPT_TOOL_CALLS, MAIN_AGENT, MAX_OPEN_REQUESTS};
use super::{MAX_TEXT_BYTES, OpenRequest, Request, closing_question};
use crate::chat::Resolution;
use crate::text::{is_blank, shorten};
use crate::{Millis, SECOND};

/// Calls that start this close to a dialog belong to the same batch, and say nothing about it.
const BATCH_TIME: Millis = SECOND;
/// Of calls under way, of those that are over, and of subagents. Ends get lost.
const MAX_REMEMBERED: usize = 64;
/// While the gateway is away. Each tool call is two entries.
const MAX_WAITING_ENTRIES: usize = 3 * KEPT_TOOL_CALLS as usize;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: String,
    pub started_at: Millis,
    pub heard_at: Millis,
    pub turn: Turn,
    pub subagents: BTreeSet<String>,
    pub calls: VecDeque<Started>,
    pub waits: Vec<Wait>,
    pub question: Option<OpenRequest>,
    /// Until then it counts as working, whatever its turn did.
    pub unsettled_until: Option<Millis>,
    /// The client has said since its start that it is idle.
    pub has_rested: bool,
    /// Those that the gateway does not have yet.
    pub entries: VecDeque<Entry>,
    /// Rises with each change.
    pub revision: u64,
    pub confirmed_revision: u64,
    /// Calls that ended or were cut off, so that a late or repeated event of one starts nothing.
    past_calls: VecDeque<Call>,
    said: Option<String>,
    /// Hook and transcript both tell of a reply, and a turn can end more than once.
    reply: Option<String>,
    was_refused: bool,
    /// For entries and dialogs.
    last_number: u32,
}

/// The main agent's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Turn {
    Running,
    Replied,
    Failed(Option<String>),
    Stopped,
    /// No event ended it, but the client says that it is idle.
    FellSilent,
    /// The next job began, and nothing told how this one ended.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Started {
    pub call: Call,
    at: Millis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub dialog: Dialog,
    pub number: u32,
    pub since: Millis,
    /// The client's own status has borne it out.
    pub was_seen: bool,
    /// An answer from afar would reach it. That does not outlast whoever holds the way there.
    #[serde(skip)]
    pub is_reachable: bool,
    /// Those from afar so far, by the place of their request.
    #[serde(default)]
    pub answers: BTreeMap<usize, Resolution>,
}

impl Job {
    pub fn new(id: String, now: Millis) -> Self {
        Self {
            id,
            started_at: now,
            heard_at: now,
            turn: Turn::Running,
            subagents: BTreeSet::new(),
            calls: VecDeque::new(),
            waits: Vec::new(),
            question: None,
            unsettled_until: None,
            entries: VecDeque::new(),
            revision: 1,
            confirmed_revision: 0,
            past_calls: VecDeque::new(),
            said: None,
            reply: None,
            has_rested: false,
            was_refused: false,
            last_number: 0,
        }
    }

    pub fn is_at_work(&self) -> bool {
        self.has_workers() || self.unsettled_until.is_some()
    }

    fn has_workers(&self) -> bool {
        self.turn == Turn::Running || !self.subagents.is_empty()
    }

    pub fn record(&mut self, deed: Deed, now: Millis) {
        let number = self.next_number();
        self.entries.push_back(Entry { number, at: now, deed });
        if self.entries.len() > MAX_WAITING_ENTRIES {
            let is_tool =
                |entry: &Entry| matches!(entry.deed, Deed::ToolCall { .. } | Deed::ToolEnd { .. });
            self.entries.remove(self.entries.iter().position(is_tool).unwrap_or(0));
        }
    }

    pub fn record_prompt(&mut self, text: Option<String>, now: Millis) {
        if let Some(text) = text.filter(|text| !is_blank(text)) {
            self.record(Deed::Prompt { text: shorten(&text, MAX_TEXT_BYTES) }, now);
        }
    }

    pub fn note_work(&mut self, agent: &str) {
        if agent == MAIN_AGENT {
            (self.turn, self.question, self.unsettled_until) = (Turn::Running, None, None);
        } else if self.subagents.len() < MAX_REMEMBERED {
            self.subagents.insert(agent.to_owned());
        }
    }

    /// `is_watched`: the client's own status will tell when this agent's dialogs close.
    pub fn start_call(&mut self, call: Call, is_watched: bool, now: Millis) {
        let mut known = self.calls.iter().map(|started| &started.call).chain(&self.past_calls);
        if call.id.is_some() && known.any(|other| other.id.is_some() && other.is(&call)) {
            return;
        }
        self.note_work(&call.agent);
        if call.agent == MAIN_AGENT {
            (self.said, self.was_refused) = (None, false);
        }
        self.waits
            .retain(|wait| (is_watched && wait.was_seen) || !wait.is_left_by(&call, Some(now)));
        self.record(Deed::ToolCall { name: call.name.clone(), line: call.line.clone() }, now);
        remember(&mut self.calls, Started { call, at: now });
    }

    pub fn end_call(&mut self, call: Call, is_card_write: bool, is_watched: bool, now: Millis) {
        let place = self.calls.iter().position(|started| started.call.is(&call));
        let started = place.and_then(|place| self.calls.remove(place));
        if started.is_none() {
            if call.agent == MAIN_AGENT && matches!(self.turn, Turn::Stopped | Turn::Failed(_)) {
                return;
            }
            if let Some(place) = self.past_calls.iter().position(|past| past.is(&call)) {
                // With no id, the next such call is another one.
                if call.id.is_none() {
                    self.past_calls.remove(place);
                }
                if call.id.is_some() || !self.is_at_work() {
                    return;
                }
            }
            self.record(Deed::ToolCall { name: call.name.clone(), line: call.line.clone() }, now);
        }
        self.note_work(&call.agent);
        let started_at = started.map(|started| started.at);
        self.waits.retain(|wait| {
            !wait.dialog.call.is(&call) && (is_watched || !wait.is_left_by(&call, started_at))
        });
        if call.agent == MAIN_AGENT {
            self.record(Deed::ToolEnd { is_card_write }, now);
        }
        if call.id.is_some() {
            remember(&mut self.past_calls, call);
        }
    }

    pub fn ask(&mut self, mut dialog: Dialog, now: Millis) {
        let is_same = |wait: &Wait| match (&wait.dialog.id, &dialog.id) {
            (Some(id), Some(other)) => id == other,
            _ => wait.dialog.call.is(&dialog.call),
        };
        if self.waits.iter().any(is_same) || self.waits.len() >= MAX_OPEN_REQUESTS {
            return;
        }
        // A dialog that says more takes the place of one that only said that it waits.
        self.waits.retain(|wait| wait.dialog != Dialog::default());
        if let Some(started) = self.calls.iter().find(|started| started.call.is(&dialog.call)) {
            dialog.call = started.call.clone();
        }
        if dialog != Dialog::default() || !self.has_workers() {
            self.note_work(&dialog.call.agent);
        }
        let number = self.next_number();
        self.waits.push(Wait {
            dialog,
            number,
            since: now,
            was_seen: false,
            is_reachable: false,
            answers: BTreeMap::new(),
        });
    }

    pub fn answer(&mut self, id: Option<&str>, at: Option<Millis>, is_refusal: bool) {
        let is_meant = |wait: &Wait| match id {
            Some(id) => wait.dialog.id.as_deref() == Some(id),
            None => at.is_none_or(|at| wait.since <= at),
        };
        if let Some(place) = self.waits.iter().position(is_meant) {
            self.waits.remove(place);
            self.was_refused = is_refusal;
        }
    }

    pub fn say(&mut self, text: String, now: Millis) {
        match self.turn {
            // Some transcripts are written after the hook that ends the turn.
            Turn::Replied => self.keep_reply(text, now),
            _ => (self.said, self.was_refused) = (Some(text), false),
        }
    }

    pub fn reply(&mut self, text: Option<String>, now: Millis) {
        match (&self.turn, text.or(self.said.take())) {
            (Turn::Stopped, _) | (Turn::Replied, None) => {}
            (_, Some(text)) => self.keep_reply(text, now),
            (Turn::Failed(_), None) => {}
            (_, None) if self.was_refused => self.end_turn(Turn::Stopped),
            (_, None) => self.end_turn(Turn::Replied),
        }
    }

    pub fn end_turn(&mut self, turn: Turn) {
        (self.turn, self.question, self.said) = (turn, None, None);
        self.end_agent(MAIN_AGENT);
    }

    pub fn end_agent(&mut self, agent: &str) {
        self.subagents.remove(agent);
        // A dialog that named no agent was the last one's.
        let has_workers = self.has_workers();
        self.waits.retain(|wait| has_workers && wait.dialog.call.agent != agent);
        let (ended, others) = self.calls.drain(..).partition(|started| started.call.agent == agent);
        self.calls = others;
        for Started { call, .. } in VecDeque::into_iter(ended) {
            remember(&mut self.past_calls, call);
        }
    }

    pub fn keep_subagents(&mut self, is_kept: impl Fn(&str) -> bool) {
        let askers = self.waits.iter().map(|wait| &wait.dialog.call.agent);
        let mut agents: Vec<_> = self.subagents.iter().chain(askers).cloned().collect();
        agents.retain(|agent| agent != MAIN_AGENT && !is_kept(agent));
        agents.iter().for_each(|agent| self.end_agent(agent));
    }

    /// Takes over the subagents that work on, with their calls and dialogs.
    pub fn inherit(&mut self, earlier: &mut Self, is_alive: impl Fn(&str) -> bool) {
        let is_taken = |agent: &String| agent != MAIN_AGENT && is_alive(agent);
        self.subagents = earlier.subagents.extract_if(.., is_taken).collect();
        self.calls = earlier.calls.iter().filter(|it| is_taken(&it.call.agent)).cloned().collect();
        self.waits =
            earlier.waits.extract_if(.., |wait| is_taken(&wait.dialog.call.agent)).collect();
        self.last_number = self.waits.iter().map(|wait| wait.number).max().unwrap_or(0);
    }

    /// Nothing of it stays open. `unfinished` is its end if it was still at work.
    pub fn close(&mut self, unfinished: Turn) {
        if self.has_workers() {
            self.end_turn(unfinished);
        }
        self.keep_subagents(|_| false);
        self.end_agent(MAIN_AGENT);
        (self.question, self.unsettled_until) = (None, None);
    }

    fn keep_reply(&mut self, text: String, now: Millis) {
        let kept = shorten(&text, MAX_TEXT_BYTES);
        if self.reply.replace(kept.clone()).as_ref() == Some(&kept) && self.turn == Turn::Replied {
            return;
        }
        self.end_turn(Turn::Replied);
        let number = self.next_number();
        self.question = closing_question(&text).map(|question| OpenRequest {
            id: format!("{}.{number}", self.id),
            since: now,
            can_answer: false,
            request: Request::question(shorten(question, MAX_TEXT_BYTES), Vec::new(), false),
        });
        self.record(Deed::Reply { text: kept }, now);
    }

    fn next_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }
}

impl Wait {
    /// Whether another call shows that whoever asked has gone on.
    fn is_left_by(&self, call: &Call, started_at: Option<Millis>) -> bool {
        self.dialog.id.is_none()
            && self.dialog.call.agent == call.agent
            && (self.dialog.call.name.is_empty()
                || started_at.is_none_or(|at| at > self.since + BATCH_TIME))
    }
}

fn remember<T>(items: &mut VecDeque<T>, item: T) {
    if items.len() == MAX_REMEMBERED {
        items.pop_front();
    }
    items.push_back(item);
}
