//! What the companion makes of a hook's event, and of an MCP server's question.

use std::path::Path;

use headway_model::outside::{Event, MAIN_AGENT, Opening};
use headway_model::text::check_identifier;
use headway_system::clock;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::Instant;

use super::companion::{Companion, Waiter};
use super::conversation::Conversation;
use crate::clients::{self, Client, Milestone, Sign};
use crate::hook::messages::{HookCall, Request, Response};
use crate::watch::processes::{self, ClientProcess};
use crate::watch::todos;
use crate::watch::transcript::Transcript;

const MAX_ID_BYTES: usize = 200;

impl Companion {
    pub(super) async fn answer(
        &mut self,
        request: Request,
        peer: Option<u32>,
        reply: UnboundedSender<Response>,
    ) {
        let (key, opening, response) = match request {
            Request::Hook(call) => match self.take_hook(*call, peer, &reply).await {
                Ok(taken) => taken,
                Err(warning) => {
                    return drop(
                        reply.send(Response { warning: Some(warning), ..Response::default() }),
                    );
                }
            },
            Request::Card { conversation } => match self.place_card(conversation, peer) {
                Some((key, response)) => (key, None, response),
                None => return drop(reply.send(Response::default())),
            },
        };
        let has_words = self.conversations.get(&key).is_some_and(|it| it.has_words_waiting);
        let is_closed = self.conversations.get(&key).is_some_and(|it| it.closed_at.is_some());
        let needs_answer = match opening {
            // The machine may end with its client, as a container does.
            _ if is_closed => true,
            Some(Opening::AfterCompaction | Opening::AtEnd { wants_self_check: true }) => true,
            Some(_) => has_words,
            // A card must not overtake the prompt of its job.
            None => response.session.is_some(),
        };
        let waiter =
            Waiter { key, opening, response, reply, since: Instant::now(), is_sent: false };
        self.release_or_hold(waiter, needs_answer);
    }

    async fn take_hook(
        &mut self,
        call: HookCall,
        peer: Option<u32>,
        reply: &UnboundedSender<Response>,
    ) -> Result<(String, Option<Opening>, Response), String> {
        let client = Client::named(&call.client).ok_or("the running companion is an older one")?;
        let id = &call.heading.conversation;
        check_identifier("the hook event's session_id", id, MAX_ID_BYTES)
            .map_err(|it| it.message)?;
        // A subagent's own subagent names that one as its conversation.
        let parent = self.conversations.values().find(|it| it.tracker.has_subagent(id));
        let key = parent.map_or_else(|| client.session(id), Conversation::key);
        let process = peer.and_then(|peer| self.processes.client_of(peer, call.heading.pid));
        self.conversations.values_mut().for_each(|it| it.borrow_token(&call.target));
        let cleared = self.cleared_for(&key, &call, process);
        self.leave_previous(&key, call.heading.milestone, process);
        self.enter(&key, client, &call, process);

        let words =
            self.conversations.get_mut(&key).and_then(|it| it.take_messages(&call, clock::now()));
        self.notice(&key, vec![Sign::Hook(call.event.clone())]);
        let conversation = self.conversations.get_mut(&key).ok_or("its conversation is gone")?;
        conversation.succeeds = cleared.or(conversation.succeeds.take());
        let response = conversation.meet_hook(&call, words, reply, clock::now());
        self.notice(&key, Vec::new());
        let HookCall { heading, has_self_check, .. } = call;
        if let Some(database) = &heading.todo_database {
            let todos = todos::read(database).await.ok().filter(|it| it.get(0).is_some());
            self.notice(&key, Vec::from_iter(todos.map(Sign::Status)));
        }
        if let Some(conversation) = self.conversations.get_mut(&key) {
            // A dialog has just opened, so none of these runs its command yet.
            conversation.read_children(&mut self.processes);
            match heading.milestone {
                Some(Milestone::Cleared) => conversation.clear(clock::now()),
                Some(_) => conversation.touch(),
                None if heading.opening == Some(Opening::AfterCompaction) => conversation.touch(),
                None => {}
            }
        }
        let opening = heading.opening.map(|opening| match opening {
            Opening::AtEnd { wants_self_check } => {
                Opening::AtEnd { wants_self_check: wants_self_check && has_self_check }
            }
            opening => opening,
        });
        Ok((key, opening, response))
    }

    /// The session of the conversation that the user has just cleared, if this one opens for that.
    fn cleared_for(
        &self,
        key: &str,
        call: &HookCall,
        process: Option<ClientProcess>,
    ) -> Option<String> {
        let process =
            process.filter(|_| call.heading.milestone == Some(Milestone::OpenedByClear))?;
        let is_candidate = |it: &&Conversation| {
            let is_here = !process.is_daemon || Some(&it.folder) == call.heading.folder.as_ref();
            it.process == Some(process) && it.key() != key && is_here
        };
        Some(
            self.conversations
                .values()
                .filter(is_candidate)
                .max_by_key(|it| it.heard_at)?
                .session(),
        )
    }

    /// A client that starts a conversation in place of another need not say that that one ended.
    fn leave_previous(
        &mut self,
        key: &str,
        milestone: Option<Milestone>,
        process: Option<ClientProcess>,
    ) {
        let Some(process) = process.filter(|process| !process.is_daemon) else { return };
        let same_process =
            self.conversations.iter_mut().filter(|(_, it)| it.process == Some(process));
        let previous = same_process.max_by_key(|(_, it)| it.heard_at);
        let Some((_, previous)) =
            previous.filter(|(other, it)| *other != key && it.closed_at.is_none())
        else {
            return;
        };
        match milestone {
            Some(Milestone::OpenedByClear) => previous.clear(clock::now()),
            Some(Milestone::Switched) => previous.apply(vec![Event::Gone], clock::now()),
            Some(Milestone::OpenedBeside) if !previous.tracker.is_active() => {
                previous.apply(vec![Event::Gone], clock::now())
            }
            _ => {}
        }
    }

    /// Finds or makes the conversation of a hook, and brings it up to the moment before its event.
    fn enter(
        &mut self,
        key: &str,
        client: &'static Client,
        call: &HookCall,
        process: Option<ClientProcess>,
    ) {
        let now = clock::now();
        let is_new = !self.conversations.contains_key(key);
        let conversation = (self.conversations.entry(key.to_owned()))
            .or_insert_with(|| Conversation::new(client, call.heading.conversation.clone(), now));
        let is_prompt = (conversation.events(&Sign::Hook(call.event.clone())).iter())
            .any(|event| matches!(event, Event::Prompted(_)));
        let is_start =
            is_prompt || call.heading.milestone.is_some_and(|it| it != Milestone::Cleared);
        (conversation.heard_at, conversation.sends_text) = (now, call.sends_text);
        conversation.aim_at(call.target.clone());
        if let Some(folder) = call.heading.folder.as_ref().filter(|_| is_new || is_start) {
            conversation.folder.clone_from(folder);
        }
        if is_new || is_start {
            self.files.note_heard(client);
        }
        // Other events keep the process, since the parent of a hook that outlives its client is none.
        if is_new
            || (is_start && (conversation.process != process || conversation.closed_at.is_some()))
        {
            if !is_new {
                conversation.apply(vec![Event::Gone], now);
                conversation.forget_sightings();
            }
            (conversation.process, conversation.closed_at) = (process, None);
            (conversation.terminals, conversation.name) = (Vec::new(), call.name.clone());
            if process.is_some_and(|process| process.is_daemon) {
                let found = processes::terminals(client.name, Path::new(&conversation.folder));
                let (terminals, name) = found.unwrap_or_default();
                conversation.terminals = terminals;
                if call.name.is_inherited || call.name == Default::default() {
                    conversation.name = name;
                }
            }
        }
        if let Some(sources) = call.heading.sources.clone().filter(|it| *it != conversation.sources)
        {
            let path = sources.transcript.clone().or(conversation.sources.transcript.take());
            if path.as_ref() != conversation.transcript.as_ref().map(|it| &it.path) {
                conversation.transcript = path.clone().map(Transcript::from_its_end);
            }
            conversation.sources = clients::Sources { transcript: path, ..sources };
        }
        conversation.note_command(&call.event);
        let signs = conversation.read_files();
        // A new one has no time to let pass, and a look at its folder would delay that at its job's start.
        if !is_new || !signs.is_empty() {
            self.notice(key, signs);
        }
    }

    /// The conversation that the call names, else the one in the asker's client that is calling
    /// the card tool, else the one there that was last heard from.
    fn place_card(
        &mut self,
        named: Option<String>,
        peer: Option<u32>,
    ) -> Option<(String, Response)> {
        let process = peer.and_then(|peer| self.processes.client_of(peer, None));
        let card_call = |conversation: &Conversation| {
            let mut calls = conversation.tracker.calls();
            calls.rfind(|call| clients::is_card_tool(&call.name)).map(|it| it.agent != MAIN_AGENT)
        };
        let conversation = match named {
            Some(key) => self.conversations.get(&key)?,
            None => (self.conversations.values())
                .filter(|it| {
                    it.process.is_some() && it.process == process && it.closed_at.is_none()
                })
                .max_by_key(|it| (card_call(it).is_some(), it.heard_at))?,
        };
        let response = Response {
            session: Some(conversation.session()),
            agent: conversation.name.agent.clone(),
            is_subagent: card_call(conversation) == Some(true),
            ..Response::default()
        };
        Some((conversation.key(), response))
    }
}
