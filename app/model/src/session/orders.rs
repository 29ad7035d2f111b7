//! Answers, messages and stops for a coding agent. Each waits in the session until the agent's
//! machine has fetched it and said how it went.

use serde::{Deserialize, Serialize};

use super::conversation::MAX_WAITING;
use super::{Ending, JOB_LEASE, Outcome, Run, RunState, Session};
use crate::chat::{Answerer, Ask, Body, Message, Prompt, Resolution, StopReason};
use crate::outside::{Control, MAX_AGENT_MESSAGE_BYTES, Order, OrderResult, Wish, line};
use crate::text::check_length;
use crate::wire::Error;
use crate::{Millis, SECOND};

/// An answer that is not fetched in this time is void.
pub const ANSWER_TIME: Millis = 3 * SECOND;
/// Old answers are kept for a result that comes late.
const KEPT_ANSWERS: usize = 8;
const MAX_CONVERSATIONS: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Orders {
    listeners: Vec<Listener>,
    placed: Vec<Placed>,
}

/// A conversation that takes orders, for as long as it keeps saying so.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Listener {
    conversation: String,
    control: Control,
    until: Millis,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Placed {
    order: Order,
    conversation: String,
    /// What it answers, in a line.
    prompt: Option<Prompt>,
    by: Answerer,
    at: Millis,
    state: OrderState,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OrderState {
    Waiting,
    Fetched,
    Done,
    Failed(String),
}

impl Session {
    pub fn can_message_agent(&self) -> bool {
        self.message_taker().is_some()
    }

    /// The coding agent's job that a stop would reach.
    pub fn stoppable_job(&self) -> Option<&Run> {
        self.active_runs().rfind(|run| self.listener_of(run).is_some_and(|it| it.control.can_stop))
    }

    /// `id` is the sender's idempotency key.
    pub fn order_message(
        &mut self,
        id: &str,
        text: String,
        by: Answerer,
        now: Millis,
    ) -> Result<(), Error> {
        let conversation = self.message_taker().map(|taker| taker.conversation.clone());
        self.place_message(id, text, conversation, None, by, now)
    }

    /// The question at the end of a reply is answered by a message.
    pub fn order_answer(
        &mut self,
        id: &str,
        prompt: &Prompt,
        resolution: Resolution,
        by: Answerer,
        now: Millis,
    ) -> Result<(), Error> {
        let is_rival = |placed: &&Placed| {
            placed.prompt.as_ref().is_some_and(|it| it.id == prompt.id) && placed.is_live(now)
        };
        if let Some(rival) = self.placed().find(is_rival) {
            return Err(Error::invalid(format!("an answer {} is on its way already", rival.by)));
        }
        let listener = self.run(&prompt.run_id).and_then(|run| self.listener_of(run));
        let conversation = (listener.filter(|_| prompt.can_answer))
            .map(|listener| listener.conversation.clone())
            .ok_or_else(|| Error::invalid("this can be answered only in its agent's terminal"))?;
        let ask = Ask::Question { question: prompt.ask.line(), options: Vec::new() };
        let brief = Some(Prompt { ask, detail: None, ..prompt.clone() });
        match resolution {
            Resolution::Answered(text) if prompt.can_dismiss => {
                self.place_message(id, text, Some(conversation), brief, by, now)
            }
            resolution => {
                let wish = Wish::Answer { request_id: prompt.id.clone(), resolution };
                self.place(id, wish, conversation, brief, by, now);
                Ok(())
            }
        }
    }

    /// Returns the id of the job, if there is one to stop.
    pub fn order_stop(&mut self, id: &str, by: Answerer, now: Millis) -> Option<String> {
        let run = self.stoppable_job()?;
        let (job_id, conversation) = (run.id.clone(), self.listener_of(run)?.conversation.clone());
        let wish = Wish::Stop { job_id: job_id.clone() };
        if self.placed().all(|placed| placed.order.wish != wish) {
            self.post_notice(format!("Asked to stop {by}"), now);
            self.place(id, wish, conversation, None, by, now);
        }
        Some(job_id)
    }

    pub fn order_state(&self, id: &str) -> Option<&OrderState> {
        Some(&self.placed().find(|placed| placed.order.id == id)?.state)
    }

    /// Takes back an order that has not been fetched.
    pub fn withdraw_order(&mut self, id: &str) {
        let placed = &mut self.outside.get_or_insert_default().orders.placed;
        placed.retain(|placed| placed.order.id != id || placed.state != OrderState::Waiting);
    }

    /// Those that a coding agent has not taken yet, or the turn.
    pub fn waiting_messages(&self) -> impl Iterator<Item = Message> {
        self.conversation.inbox.iter().cloned().chain(self.placed().filter_map(Placed::message))
    }

    pub fn take_results(&mut self, conversation: &str, results: Vec<OrderResult>, now: Millis) {
        for OrderResult { id, failure } in results {
            let failure = failure.map(|why| line(&why).unwrap_or_default());
            let is_meant = |it: &Placed| it.order.id == id && it.conversation == conversation;
            self.settle_orders(is_meant, failure, now);
        }
    }

    /// Notes what a conversation can do now, and hands it the orders that are open.
    pub fn fetch_orders(
        &mut self,
        conversation: &str,
        control: Option<Control>,
        now: Millis,
    ) -> Vec<Order> {
        let Some(control) = control else {
            self.drop_listeners(|listener| listener.conversation == conversation, now);
            return Vec::new();
        };
        let active: Vec<_> = self.active_runs().map(|run| run.id.clone()).collect();
        let stopped = self.runs.iter().filter(|run| run.state == RunState::Stopped);
        let stopped: Vec<_> = stopped.map(|run| run.id.clone()).collect();
        self.settle_orders(|it| it.job().is_some_and(|id| stopped.contains(id)), None, now);
        let is_late = |it: &Placed| it.job().is_some_and(|id| !active.contains(id));
        self.settle_orders(is_late, Some("its turn ended first".to_owned()), now);
        let Orders { listeners, placed } = &mut self.outside.get_or_insert_default().orders;
        let listener =
            Listener { conversation: conversation.to_owned(), control, until: now + JOB_LEASE };
        match listeners.iter().position(|known| known.conversation == conversation) {
            Some(place) => listeners[place] = listener,
            None if listeners.len() < MAX_CONVERSATIONS => listeners.push(listener),
            None => {}
        }
        let fetch = |placed: &mut Placed| {
            placed.state = OrderState::Fetched;
            placed.order.clone()
        };
        let own = placed.iter_mut().filter(|it| it.conversation == conversation && it.is_live(now));
        own.map(fetch).collect()
    }

    pub(super) fn message_ids(&self) -> impl Iterator<Item = &String> {
        let messages = self.placed().filter(|it| matches!(it.order.wish, Wish::Message { .. }));
        messages.map(|placed| &placed.order.id)
    }

    pub(super) fn listeners_end(&self) -> Option<Millis> {
        self.listeners().map(|listener| listener.until).min()
    }

    pub(super) fn move_listeners_end(&mut self, moved: impl Fn(Millis) -> Millis) {
        for listener in self.outside.iter_mut().flat_map(|outside| &mut outside.orders.listeners) {
            listener.until = moved(listener.until);
        }
    }

    pub(super) fn expire_listeners(&mut self, now: Millis) {
        self.drop_listeners(|listener| listener.until <= now, now);
    }

    fn drop_listeners(&mut self, is_gone: impl Fn(&Listener) -> bool, now: Millis) {
        let Some(outside) = &mut self.outside else { return };
        let gone: Vec<_> = outside.orders.listeners.extract_if(.., |it| is_gone(it)).collect();
        let is_theirs = |placed: &Placed| {
            !placed.is_answer() && gone.iter().any(|it| it.conversation == placed.conversation)
        };
        let why = "the agent has ended, or its machine stopped reporting";
        let was_fetched =
            |placed: &Placed| is_theirs(placed) && placed.state == OrderState::Fetched;
        self.settle_orders(was_fetched, Some(format!("as far as is known; {why} first")), now);
        self.settle_orders(is_theirs, Some(why.to_owned()), now);
    }

    fn settle_orders(
        &mut self,
        is_meant: impl Fn(&Placed) -> bool,
        failure: Option<String>,
        now: Millis,
    ) {
        let Some(outside) = &mut self.outside else { return };
        let mut settled = Vec::new();
        outside.orders.placed.retain_mut(|placed| {
            let is_settled = placed.is_open() && is_meant(placed);
            if is_settled {
                placed.state = failure.clone().map_or(OrderState::Done, OrderState::Failed);
                settled.push(placed.clone());
            }
            !is_settled || placed.is_answer()
        });
        settled.into_iter().for_each(|placed| self.record_result(placed, failure.as_deref(), now));
    }

    fn record_result(&mut self, placed: Placed, failure: Option<&str>, now: Millis) {
        let message = placed.message();
        let Placed { order: Order { id, wish }, prompt, by, .. } = placed;
        if let Some(message) = message {
            self.append(message);
            let (outcome, words) = match failure {
                None => (Outcome::Done, format!("Delivered. Sent {by}")),
                Some(why) => (Outcome::Failed(why.to_owned()), format!("Not delivered: {why}")),
            };
            self.post_notice(words, now);
            let reply = Body::assistant("Delivered.".to_owned(), Vec::new(), StopReason::Stop);
            let news = &mut self.conversation.news;
            news.settled_messages.push((id, Ending { outcome, reply: Some(reply) }));
            let answered = prompt.filter(|_| failure.is_none());
            return news.fates.extend(answered.map(|it| (it.id, format!("Answered {by}"))));
        }
        match (wish, prompt, failure) {
            (Wish::Answer { resolution, .. }, Some(prompt), None) => {
                self.note_answer(&prompt, &resolution, &by, now)
            }
            (Wish::Stop { .. }, _, Some(why)) => {
                self.post_notice(format!("Not stopped: {why}"), now)
            }
            _ => {}
        }
    }

    fn place_message(
        &mut self,
        id: &str,
        text: String,
        conversation: Option<String>,
        prompt: Option<Prompt>,
        by: Answerer,
        now: Millis,
    ) -> Result<(), Error> {
        check_length("a message to a coding agent", &text, MAX_AGENT_MESSAGE_BYTES)?;
        let conversation = conversation.ok_or_else(|| {
            Error::invalid(
                "This session is driven from outside the gateway, and its agent takes no message now.",
            )
        })?;
        if self.message_ids().count() >= MAX_WAITING {
            return Err(Error::temporary(format!("{MAX_WAITING} messages are waiting already")));
        }
        let message = self.place(id, Wish::Message { text }, conversation, prompt, by, now);
        self.conversation.news.messages.extend(message);
        Ok(())
    }

    fn place(
        &mut self,
        id: &str,
        wish: Wish,
        conversation: String,
        prompt: Option<Prompt>,
        by: Answerer,
        at: Millis,
    ) -> Option<Message> {
        self.conversation.news.ordered.push(conversation.clone());
        let placed = &mut self.outside.get_or_insert_default().orders.placed;
        if placed.iter().filter(|it| it.is_answer()).count() >= KEPT_ANSWERS
            && let Some(oldest) = placed.iter().position(|it| it.is_answer() && !it.is_live(at))
        {
            placed.remove(oldest);
        }
        let (order, state) = (Order { id: id.to_owned(), wish }, OrderState::Waiting);
        placed.push_mut(Placed { order, conversation, prompt, by, at, state }).message()
    }

    /// The conversation of the current run, else the latest. A session of the gateway's own has
    /// an agent here.
    fn message_taker(&self) -> Option<&Listener> {
        let current = self.current_run().and_then(|run| self.listener_of(run));
        (current.or_else(|| self.listeners().last()))
            .filter(|listener| listener.control.can_message && self.source.is_outside())
    }

    fn listener_of(&self, run: &Run) -> Option<&Listener> {
        let conversation = run.job.as_ref()?.conversation.as_ref()?;
        self.listeners().find(|listener| listener.conversation == *conversation)
    }

    fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.outside.iter().flat_map(|outside| &outside.orders.listeners)
    }

    fn placed(&self) -> impl Iterator<Item = &Placed> {
        self.outside.iter().flat_map(|outside| &outside.orders.placed)
    }
}

impl Placed {
    fn is_answer(&self) -> bool {
        matches!(self.order.wish, Wish::Answer { .. })
    }

    /// The one that it is to stop.
    fn job(&self) -> Option<&String> {
        if let Wish::Stop { job_id } = &self.order.wish { Some(job_id) } else { None }
    }

    fn is_open(&self) -> bool {
        matches!(self.state, OrderState::Waiting | OrderState::Fetched)
    }

    fn is_live(&self, now: Millis) -> bool {
        self.is_open() && (!self.is_answer() || (0..ANSWER_TIME).contains(&(now - self.at)))
    }

    fn message(&self) -> Option<Message> {
        let Wish::Message { text } = &self.order.wish else { return None };
        Some(Message::new(Body::user(text.clone()), Some(self.order.id.clone()), self.at))
    }
}
