//! The companion's state. One task owns it, and all that happens reaches it as an [`Input`].

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use headway_model::outside::{Event, Opening, Wish};
use headway_model::session::ANSWER_TIME;
use headway_model::wire::methods::SyncedJob;
use headway_model::{Millis, SECOND};
use headway_system::clock;
use headway_system::state_dir::StateDir;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::Instant;

use super::conversation::{Conversation, Sent};
use super::files::{Files, Recorded};
use super::link::{self, Link, Outcome};
use super::observers::RepositoryRead;
use crate::clients::Sign;
use crate::hook::messages::{Request, Response, Target};
use crate::watch::daemon;
use crate::watch::processes::Processes;

const BUSY_PACE: Duration = Duration::from_millis(250);
/// Also that of looking at processes, which costs more than files do.
const CALM_PACE: Duration = Duration::from_secs(1);
/// A transcript may still grow, and a late hook come, after a client's end.
const AFTERMATH: Millis = 3 * SECOND;
/// For the gateway to come back, once the last client is gone. Then the files keep the rest.
const LAST_CHANCE: Duration = Duration::from_secs(45);
/// For the first hook.
const FIRST_CHANCE: Duration = Duration::from_secs(5);
const MAX_CONVERSATIONS: usize = 256;

pub enum Input {
    Request {
        request: Request,
        peer: Option<u32>,
        reply: UnboundedSender<Response>,
    },
    Answered {
        target: Target,
        outcome: Outcome,
        took: Duration,
    },
    Disconnected(Target),
    /// The gateway has an order for the conversation with this id.
    Ordered(String),
    /// A message from a conversation's daemon, or null once that is gone.
    Daemon {
        key: String,
        said: Value,
    },
    Repository(RepositoryRead),
}

pub struct Companion {
    pub(super) conversations: HashMap<String, Conversation>,
    pub(super) processes: Processes,
    pub(super) files: Files,
    state_dir: StateDir,
    inputs: UnboundedSender<Input>,
    links: HashMap<Target, Link>,
    in_flight: HashMap<Target, (String, Sent)>,
    waiters: Vec<Waiter>,
    started_at: Instant,
    processes_seen_at: Instant,
    client_seen_at: Instant,
}

/// A hook that waits for the gateway to have its conversation's news.
pub(super) struct Waiter {
    pub key: String,
    pub opening: Option<Opening>,
    pub response: Response,
    pub reply: UnboundedSender<Response>,
    pub since: Instant,
    pub is_sent: bool,
}

impl Companion {
    pub fn new(
        state_dir: StateDir,
        record: Option<&Path>,
        inputs: UnboundedSender<Input>,
    ) -> Result<Self> {
        let (files, now) = (Files::open(&state_dir, record)?, Instant::now());
        Ok(Self {
            conversations: files.load().into_iter().map(|it| (it.key(), it)).collect(),
            processes: Processes::new()?,
            files,
            state_dir,
            inputs,
            links: HashMap::new(),
            in_flight: HashMap::new(),
            waiters: Vec::new(),
            started_at: now,
            processes_seen_at: now - CALM_PACE,
            client_seen_at: now,
        })
    }

    pub async fn take(&mut self, input: Input) {
        match input {
            Input::Request { request, peer, reply } => self.answer(request, peer, reply).await,
            Input::Answered { target, outcome, took } => self.hear_gateway(&target, outcome, took),
            Input::Disconnected(target) => {
                // It may have given up on these runs while it was away.
                let all = self.conversations.values_mut();
                all.filter(|it| it.needs_renewal() && it.target().as_ref() == Some(&target))
                    .for_each(Conversation::touch);
            }
            Input::Ordered(id) => {
                let all = self.conversations.values_mut();
                all.filter(|it| it.id == id).for_each(Conversation::touch);
            }
            Input::Daemon { key, said } => {
                let Some(conversation) = self.conversations.get_mut(&key) else { return };
                conversation.hear_daemon(&said);
                let thread = daemon::about_thread(&said).filter(|thread| {
                    let id = thread["id"].as_str();
                    id.is_none_or(|id| {
                        id == conversation.id || conversation.tracker.has_subagent(id)
                    })
                });
                self.notice(&key, Vec::from_iter(thread.map(Sign::Status)));
            }
            Input::Repository(RepositoryRead { key, job_id, place, diff }) => {
                let Some(conversation) = self.conversations.get_mut(&key) else { return };
                let reads = &mut conversation.observers.reads_under_way;
                *reads = reads.saturating_sub(1);
                conversation.set_place(place);
                if let Some(diff) =
                    diff.filter(|_| job_id.as_deref() == conversation.tracker.job_id())
                {
                    conversation.set_diff(diff);
                }
            }
        }
    }

    /// How long until the next `look_around`.
    pub fn pace(&self) -> Duration {
        let is_busy = self.conversations.values().any(|it| it.tracker.is_active());
        if is_busy || !self.waiters.is_empty() { BUSY_PACE } else { CALM_PACE }
    }

    pub fn look_around(&mut self) {
        let living = (self.processes_seen_at.elapsed() >= CALM_PACE).then(|| {
            self.processes_seen_at = Instant::now();
            let ids = self.conversations.values().flat_map(|conversation| {
                conversation.process.iter().map(|it| it.id).chain(conversation.terminals.clone())
            });
            self.processes.living(ids.collect())
        });
        for key in Vec::from_iter(self.conversations.keys().cloned()) {
            let Some(conversation) = self.conversations.get_mut(&key) else { continue };
            if living.is_none() && !conversation.tracker.is_active() {
                continue;
            }
            let mut signs = conversation.read_files();
            signs.extend(conversation.read_children(&mut self.processes));
            signs.extend(conversation.read_shells(&mut self.processes));
            self.notice(&key, signs);
            let has_ended =
                |it: &Conversation| living.as_ref().is_some_and(|ids| it.has_ended(ids));
            if self.conversations.get(&key).is_some_and(has_ended) {
                self.notice(&key, vec![Sign::ProcessEnded]);
            }
        }
        let late = self.waiters.extract_if(.., |waiter| waiter.since.elapsed() >= link::PATIENCE);
        late.for_each(|waiter| waiter.release(None, Some(kept("the gateway does not answer"))));
        self.forget_conversations();
        if living.is_some() {
            self.conversations.values_mut().for_each(|conversation| self.files.save(conversation));
        }
    }

    /// Takes signs of a conversation, and lets its time pass.
    pub(super) fn notice(&mut self, key: &str, signs: Vec<Sign>) {
        let (Some(conversation), now) = (self.conversations.get_mut(key), clock::now()) else {
            return;
        };
        let had_news = conversation.has_news();
        let mut is_changed = false;
        for sign in signs {
            let events = conversation.events(&sign);
            is_changed |= !events.is_empty();
            conversation.apply(events, now);
            self.files.record(|| Recorded {
                at: now,
                client: conversation.client.name.to_owned(),
                conversation: conversation.id.clone(),
                folder: conversation.folder.clone(),
                sign,
            });
        }
        conversation.tracker.settle(now);
        conversation.keep_watch(self.files.scratch(), &self.inputs);
        is_changed |= conversation.follow_orders(now);
        conversation.is_unsaved |= is_changed || conversation.has_news() != had_news;
        // A backlog is long, and waits for the next round.
        if conversation.tracker.is_one_report_behind() {
            self.files.save(conversation);
        }
    }

    /// Answers a hook once the gateway has the news, or at once if that would slow its client.
    pub(super) fn release_or_hold(&mut self, waiter: Waiter, needs_answer: bool) {
        let conversation = self.conversations.get(&waiter.key);
        let has_news = conversation.is_some_and(|it| it.has_news());
        let link = conversation.and_then(|it| self.links.get(&it.target()?));
        if link.is_some_and(Link::is_hanging) {
            waiter.release(None, Some(kept("the gateway does not answer")));
        } else if has_news && (needs_answer || link.is_none_or(Link::is_near)) {
            self.waiters.push(waiter);
        } else {
            waiter.release(None, link.and_then(Link::trouble).map(kept));
        }
    }

    /// Hands each free link its next report.
    pub fn report(&mut self) {
        let now = clock::now();
        let is_awaited = |key: &String| self.waiters.iter().any(|waiter| waiter.key == *key);
        let mut due: Vec<_> = (self.conversations.iter())
            .filter(|(_, conversation)| conversation.is_due(now))
            .filter_map(|(key, it)| Some((it.rank(is_awaited(key)), key.clone(), it.target()?)))
            .collect();
        due.sort_by(|one, other| one.0.cmp(&other.0));
        for (_, key, target) in due {
            let open = || Link::open(self.state_dir.clone(), target.clone(), self.inputs.clone());
            let link = self.links.entry(target.clone()).or_insert_with(open);
            let Some(conversation) = self.conversations.get_mut(&key) else { continue };
            if !link.is_free(!self.waiters.is_empty()) {
                continue;
            }
            let mut waiters: Vec<_> = self.waiters.iter_mut().filter(|it| it.key == key).collect();
            let (report, sent) =
                conversation.report(waiters.first().and_then(|it| it.opening), now);
            waiters.iter_mut().for_each(|waiter| waiter.is_sent = sent.is_whole());
            link.send(report);
            self.in_flight.insert(target, (key, sent));
        }
    }

    pub fn is_over(&mut self) -> bool {
        if self.conversations.values().any(|it| it.closed_at.is_none()) {
            self.client_seen_at = Instant::now();
        }
        // Whoever records starts it by hand, and the clients after it.
        let is_idle = self.conversations.is_empty() && !self.files.is_recording();
        (is_idle && self.started_at.elapsed() >= FIRST_CHANCE)
            || self.client_seen_at.elapsed() >= LAST_CHANCE
            || !self.files.exist()
    }

    pub fn finish(mut self) {
        for conversation in self.conversations.values_mut() {
            conversation.is_unsaved = true;
            self.files.save(conversation);
        }
        _ = std::fs::remove_dir_all(self.files.scratch());
    }

    fn hear_gateway(&mut self, target: &Target, outcome: Outcome, took: Duration) {
        self.links.get_mut(target).into_iter().for_each(|link| link.note(&outcome, took));
        let Some((key, sent)) = self.in_flight.remove(target) else { return };
        let (synced, warning) = match outcome {
            Outcome::Taken(synced) => (synced, None),
            Outcome::Refused(why) => (SyncedJob::default(), Some(why)),
            Outcome::Away(why) => {
                let is_theirs = |waiter: &mut Waiter| {
                    self.conversations.get(&waiter.key).and_then(Conversation::target).as_ref()
                        == Some(target)
                };
                let theirs = self.waiters.extract_if(.., is_theirs);
                return theirs.for_each(|waiter| waiter.release(None, Some(kept(&why))));
            }
        };
        let Some(conversation) = self.conversations.get_mut(&key) else { return };
        conversation.confirm(&sent);
        conversation.has_words_waiting = synced.has_message_waiting;
        let (mut words, mut orders) = (synced.message, synced.orders.unwrap_or_default());
        if words.is_some() {
            // The gateway takes the turn to go on, which is true only if a hook passes them on.
            conversation.touch();
        }
        for waiter in self.waiters.extract_if(.., |waiter| waiter.key == key && waiter.is_sent) {
            if words.is_some() && matches!(waiter.opening, Some(Opening::AtEnd { .. })) {
                conversation.apply(vec![Event::Resumed], clock::now());
            }
            waiter.release(words.take(), warning.clone());
        }
        // By the wall clock, which goes on while a laptop sleeps. The gateway has given these up.
        if clock::now() - conversation.reported_at >= ANSWER_TIME {
            orders.retain(|order| !matches!(order.wish, Wish::Answer { .. }));
        }
        let has_orders = !orders.is_empty();
        conversation.orders.receive(orders, clock::now());
        if has_orders {
            // An answer that was given in the terminal a moment ago comes first.
            let signs = conversation.read_files();
            self.notice(&key, signs);
        }
    }

    /// Those that are over and told, and beyond the limit the one that has been silent longest.
    fn forget_conversations(&mut self) {
        let now = clock::now();
        let spare = (self.conversations.iter())
            .filter(|_| self.conversations.len() > MAX_CONVERSATIONS)
            .min_by_key(|(_, it)| (it.tracker.is_open(), it.heard_at))
            .map(|(key, _)| key.clone());
        self.conversations.retain(|key, conversation| {
            let is_over = conversation.closed_at.is_some_and(|at| now - at >= AFTERMATH)
                && !conversation.has_news()
                && conversation.observers.reads_under_way == 0;
            let is_dropped = is_over || spare.as_ref() == Some(key);
            if is_dropped {
                self.files.delete(conversation);
            }
            !is_dropped
        });
        let is_used = |target: &Target| {
            self.conversations.values().any(|it| it.target().as_ref() == Some(target))
        };
        self.links.retain(|target, _| is_used(target) || self.in_flight.contains_key(target));
    }
}

impl Waiter {
    fn release(mut self, words: Option<String>, warning: Option<String>) {
        let all_words = self.response.words.take().into_iter().chain(words);
        let words = all_words.reduce(|first, next| format!("{first}\n\n{next}"));
        _ = self.reply.send(Response { words, warning, ..self.response });
    }
}

fn kept(why: &str) -> String {
    format!("the event is kept for later: {why}")
}
