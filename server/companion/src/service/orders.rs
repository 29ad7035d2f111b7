//! One conversation's orders, from the gateway's list until the gateway has each one's result.

use std::collections::VecDeque;

use headway_model::chat::{Resolution, instructions};
use headway_model::outside::*;
use headway_model::session::JOB_LEASE;
use headway_model::{Millis, SECOND};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::conversation::Conversation;
use crate::clients::Sign;
use crate::hook::messages::{HookCall, Response};
use crate::remote::{self, Hook, Remote, Scene};

const REMEMBERED: usize = 128;
/// For an idle client to take up a message, and for any to say that it has taken an answer.
const TAKING_TIME: Millis = 10 * SECOND;
/// A dialog is not reported for this long while the way to it is being found.
const FINDING_TIME: Millis = 400;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Orders {
    /// Those that the gateway does not have yet.
    pub results: Vec<OrderResult>,
    /// The ids of those that went to the client, so that none goes twice, even across a restart.
    begun: VecDeque<String>,
    /// `None` if it takes no orders.
    #[serde(skip)]
    pub control: Option<Control>,
    #[serde(skip)]
    remote: Option<Box<dyn Remote>>,
    #[serde(skip)]
    waiting: Vec<Order>,
    #[serde(skip)]
    under_way: Vec<UnderWay>,
    #[serde(skip)]
    listed_at: Millis,
    #[serde(skip)]
    unreached_since: Option<Millis>,
}

struct UnderWay {
    order: Order,
    answers: Option<Answers>,
    /// Since when its client has had the chance to take it.
    since: Millis,
}

impl Orders {
    /// Takes the gateway's list of all that have no result.
    pub fn receive(&mut self, orders: Vec<Order>, now: Millis) {
        (self.waiting, self.listed_at) = (Vec::new(), now);
        for order in orders {
            let is_in_hand = self.results.iter().any(|result| result.id == order.id)
                || self.under_way.iter().any(|it| it.order.id == order.id);
            match (is_in_hand, self.begun.contains(&order.id)) {
                (true, _) => {}
                (false, true) => {
                    self.fail(order, "the companion restarted, so it may have arrived")
                }
                (false, false) => self.waiting.push(order),
            }
        }
    }

    /// A prompt that is a message from afar is its receipt. The gateway has the words already.
    pub fn note_arrival(&mut self, event: &mut Event) {
        let (Event::Prompted(prompt) | Event::Steered(prompt)) = event else { return };
        // Some clients make a prompt of the words with which a hook continued their turn.
        if prompt.as_ref().is_some_and(|prompt| prompt.starts_with(&instructions::from_afar(""))) {
            *event = Event::Resumed;
            return;
        }
        let is_meant = |it: &UnderWay| matches!(&it.order.wish, Wish::Message { text } if Some(text.trim()) == prompt.as_deref().map(str::trim));
        if let Some(place) = self.under_way.iter().position(is_meant) {
            let id = self.under_way.remove(place).order.id;
            self.results.push(OrderResult { id, failure: None });
            *prompt = None;
        }
    }

    pub fn is_finding_way(&self, now: Millis) -> bool {
        self.unreached_since.is_some_and(|since| (0..FINDING_TIME).contains(&(now - since)))
    }

    fn fail(&mut self, Order { id, .. }: Order, why: &str) {
        self.results.push(OrderResult { id, failure: Some(why.to_owned()) });
    }

    fn begin(&mut self, order: Order, answers: Option<Answers>, since: Millis) {
        self.begun.truncate(REMEMBERED - 1);
        self.begun.push_front(order.id.clone());
        self.under_way.push(UnderWay { order, answers, since });
    }

    /// Otherwise they would wake the agent that was just stopped.
    fn drop_messages(&mut self) {
        let is_message = |order: &Order| matches!(order.wish, Wish::Message { .. });
        let dropped: Vec<_> = self.waiting.extract_if(.., |order| is_message(order)).collect();
        dropped.into_iter().for_each(|order| self.fail(order, "the agent was stopped first"));
    }
}

impl Conversation {
    /// What a hook takes back to its client, once its event has been applied.
    pub fn meet_hook(
        &mut self,
        call: &HookCall,
        words: Option<String>,
        reply: &UnboundedSender<Response>,
        now: Millis,
    ) -> Response {
        if !call.takes_orders || self.closed_at.is_some() {
            self.orders.remote = None;
            return Response::default();
        }
        let dialog = (call.heading.may_stay.then(|| self.events(&Sign::Hook(call.event.clone()))))
            .and_then(|events| {
                events
                    .into_iter()
                    .find_map(|it| if let Event::Asked(it) = it { Some(it) } else { None })
            });
        let remote = self.orders.remote.get_or_insert_with(|| remote::of(self.client));
        let line = call.heading.may_stay.then(|| reply.clone());
        let response = remote.meet_hook(Hook { call, dialog, line }, now);
        if words.is_some() {
            self.apply(vec![Event::Resumed], now);
        }
        Response { words, ..response }
    }

    pub fn hear_daemon(&mut self, said: &Value) {
        self.orders.remote.iter_mut().for_each(|remote| remote.hear_daemon(said));
    }

    /// Does what can be done now, and notes what could be. Says whether there was anything.
    pub fn follow_orders(&mut self, now: Millis) -> bool {
        let was_busy = !self.orders.waiting.is_empty() || !self.orders.under_way.is_empty();
        let mut remote = self.orders.remote.take().filter(|_| self.closed_at.is_none());
        let control = match &mut remote {
            Some(remote) => Some(self.follow_through(remote.as_mut(), now)),
            None => {
                self.tracker.reach(|_| false);
                self.orders.unreached_since = None;
                for order in std::mem::take(&mut self.orders.waiting) {
                    self.orders
                        .fail(order, "the agent has ended, or is connected to be watched only");
                }
                None
            }
        };
        self.orders.remote = remote;
        if std::mem::replace(&mut self.orders.control, control) != control && self.has_been_shown()
        {
            self.touch();
        }
        was_busy
    }

    fn follow_through(&mut self, remote: &mut dyn Remote, now: Millis) -> Control {
        remote.keep_up(&self.scene(), now);
        self.tracker.reach(|dialog| remote.reaches(dialog));
        let is_stop = |order: &Order| matches!(order.wish, Wish::Stop { .. });
        if self.orders.waiting.last().is_some_and(is_stop) {
            self.orders.drop_messages();
        }
        for order in std::mem::take(&mut self.orders.waiting) {
            self.carry_out(remote, order, now);
        }
        for result in remote.take_results() {
            self.finish(result, now);
        }
        self.give_up_on_late_ones(now);
        let is_looking = remote.is_looking_for_dialogs() && self.tracker.has_unreached_dialog();
        self.orders.unreached_since =
            is_looking.then(|| self.orders.unreached_since.unwrap_or(now));
        let (scene, is_in_turn) = (self.scene(), self.tracker.is_in_turn());
        Control {
            can_message: is_in_turn || remote.can_message(&scene),
            can_stop: is_in_turn && remote.can_stop(&scene),
        }
    }

    fn carry_out(&mut self, remote: &mut dyn Remote, order: Order, now: Millis) {
        let (id, is_in_turn) = (&order.id, self.tracker.is_in_turn());
        match order.wish.clone() {
            Wish::Answer { request_id, resolution } => {
                match self.tracker.take_answer(&request_id, resolution) {
                    Ok(Some(answers)) => {
                        remote.answer(id, &answers, &self.scene());
                        self.orders.begin(order, Some(answers), now);
                    }
                    Ok(None) => {
                        self.orders.results.push(OrderResult { id: order.id, failure: None })
                    }
                    Err(why) => self.orders.fail(order, why),
                }
            }
            Wish::Message { text } if remote.can_message(&self.scene()) => {
                remote.message(id, &text, &self.scene());
                self.orders.begin(order, None, now);
            }
            // A hook will take it along.
            Wish::Message { .. } if is_in_turn => self.orders.waiting.push(order),
            Wish::Message { .. } => {
                self.orders.fail(order, "its turn ended first, and it cannot be woken")
            }
            Wish::Stop { job_id } if is_in_turn && self.tracker.job_id() == Some(&job_id) => {
                remote.stop(id, &self.scene());
                self.orders.begin(order, None, now);
            }
            Wish::Stop { .. } => self.orders.fail(order, "its turn had ended"),
        }
    }

    fn finish(&mut self, result: OrderResult, now: Millis) {
        let under_way = &mut self.orders.under_way;
        let Some(place) = under_way.iter().position(|it| it.order.id == result.id) else { return };
        let is_taken = result.failure.is_none();
        let UnderWay { order, answers, .. } = under_way.remove(place);
        if let Some(answers) = answers {
            self.tracker.close_dialog(&answers, is_taken);
            // No hook ends a call that was denied.
            let is_denial = |it: &Resolution| it.is_for_approval() && *it != Resolution::ALLOWED;
            if is_taken && answers.resolutions.iter().any(is_denial) && self.tracker.is_active() {
                let ended = Event::ToolEnded { call: answers.dialog.call, is_card_write: false };
                self.tracker.apply(ended, now);
            }
        }
        if is_taken
            && matches!(&order.wish, Wish::Stop { job_id } if self.tracker.job_id() == Some(job_id))
        {
            self.tracker.apply(Event::Stopped, now);
            // Codex drops a message that its turn has not taken up.
            let orders = &mut self.orders;
            let untaken = orders.under_way.extract_if(.., |it| it.answers.is_none());
            orders.waiting.extend(untaken.map(|it| it.order));
            orders.drop_messages();
        }
        self.orders.results.push(result);
    }

    fn give_up_on_late_ones(&mut self, now: Millis) {
        let is_in_turn = self.tracker.is_in_turn();
        let mut late = Vec::new();
        for it in &mut self.orders.under_way {
            if is_in_turn && it.answers.is_none() {
                it.since = now;
            } else if now - it.since >= TAKING_TIME {
                let why = match it.order.wish {
                    Wish::Stop { .. } => "its turn ended first",
                    _ => "the client has not taken it; its terminal may say why",
                };
                late.push(OrderResult { id: it.order.id.clone(), failure: Some(why.to_owned()) });
            }
        }
        late.into_iter().for_each(|result| self.finish(result, now));
    }

    /// As many as fit this hook's answer. Its event may end the turn, so this comes before that.
    pub fn take_messages(&mut self, call: &HookCall, now: Millis) -> Option<String> {
        let can_speak =
            matches!(call.heading.opening, Some(Opening::AfterTool | Opening::AtEnd { .. }));
        let is_stopping =
            self.orders.under_way.iter().any(|it| matches!(it.order.wish, Wish::Stop { .. }));
        if !call.takes_orders
            || !can_speak
            || is_stopping
            || now - self.orders.listed_at >= JOB_LEASE
        {
            return None;
        }
        let mut words = Vec::new();
        for order in std::mem::take(&mut self.orders.waiting) {
            let used: usize = words.iter().map(String::len).sum();
            match &order.wish {
                Wish::Message { text } if used + text.len() <= MAX_AGENT_MESSAGE_BYTES => {
                    words.push(instructions::from_afar(text));
                    let result = OrderResult { id: order.id.clone(), failure: None };
                    self.orders.begin(order, None, now);
                    self.finish(result, now);
                }
                _ => self.orders.waiting.push(order),
            }
        }
        (!words.is_empty()).then(|| words.join("\n\n"))
    }

    fn scene(&self) -> Scene<'_> {
        let daemon = self.observers.daemon.as_ref().filter(|daemon| !daemon.is_closed());
        Scene { conversation: &self.id, tracker: &self.tracker, daemon }
    }
}
