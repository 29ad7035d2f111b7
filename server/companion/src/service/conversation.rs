//! One conversation in a client: what is known of it, and what the gateway has yet to hear.

use std::path::Path;

use headway_model::Millis;
use headway_model::outside::{Diff, Event, Identity, JobReport, Opening, Receipt, Tracker};
use headway_model::session::{
    DEFAULT_LEASE, JOB_LEASE, MAX_FOLDER_BYTES, MAX_LABEL_BYTES, RunState, Source,
};
use headway_model::text::shorten;
use headway_model::wire::methods::{Origin, SyncJob};
use headway_system::clock;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::observers::Observers;
use super::orders::Orders;
use crate::clients::{Client, Context, Sign, Sources};
use crate::hook::messages::{GivenName, Target};
use crate::hook::socket::short_hash;
use crate::watch::processes::{ClientProcess, ProcessId};
use crate::watch::transcript::Transcript;

const RENEW_EVERY: Millis = JOB_LEASE / 3;

#[derive(Serialize, Deserialize)]
pub struct Conversation {
    #[serde(with = "by_name")]
    pub client: &'static Client,
    pub id: String,
    pub folder: String,
    pub name: GivenName,
    pub sends_text: bool,
    pub tracker: Tracker,
    pub process: Option<ClientProcess>,
    /// Those that may show it, if it runs in a daemon.
    pub terminals: Vec<ProcessId>,
    pub sources: Sources,
    pub transcript: Option<Transcript>,
    pub heard_at: Millis,
    /// When its client ended or left it.
    pub closed_at: Option<Millis>,
    url: Option<String>,
    /// A token is never saved, so after a restart some hook has to bring the same one.
    token_hash: Option<String>,
    #[serde(skip)]
    token: Option<String>,
    place: Identity,
    diff: Option<Diff>,
    is_cleared: bool,
    /// The session of the conversation that was cleared for this one.
    #[serde(default)]
    pub succeeds: Option<String>,
    #[serde(default)]
    pub orders: Orders,
    /// Counts the changes that the tracker does not.
    revision: u64,
    confirmed_revision: u64,
    #[serde(skip)]
    pub reported_at: Millis,
    #[serde(skip)]
    pub has_words_waiting: bool,
    #[serde(skip)]
    pub is_unsaved: bool,
    #[serde(skip)]
    pub observers: Observers,
}

/// What a report held, to be confirmed once the gateway has it.
pub struct Sent {
    receipt: Option<Receipt>,
    results: usize,
    /// `None` if more is to follow.
    revision: Option<u64>,
}

impl Conversation {
    pub fn new(client: &'static Client, id: String, now: Millis) -> Self {
        Self {
            client,
            id,
            folder: String::new(),
            name: GivenName::default(),
            sends_text: false,
            tracker: Tracker::new(Uuid::new_v4().to_string()),
            process: None,
            terminals: Vec::new(),
            sources: Sources::default(),
            transcript: None,
            heard_at: now,
            closed_at: None,
            url: None,
            token_hash: None,
            token: None,
            place: Identity::default(),
            diff: None,
            is_cleared: false,
            succeeds: None,
            orders: Orders::default(),
            revision: 0,
            confirmed_revision: 0,
            reported_at: 0,
            has_words_waiting: false,
            is_unsaved: false,
            observers: Observers::default(),
        }
    }

    /// Also the name of its session, unless the user gave one.
    pub fn key(&self) -> String {
        self.client.session(&self.id)
    }

    pub fn session(&self) -> String {
        self.name.session.clone().unwrap_or_else(|| self.key())
    }

    pub fn target(&self) -> Option<Target> {
        let target = Target { url: self.url.clone(), token: self.token.clone() };
        (self.token.is_some() || self.token_hash.is_none()).then_some(target)
    }

    pub fn aim_at(&mut self, Target { url, token }: Target) {
        (self.url, self.token_hash, self.token) = (url, hash_of(&token), token);
    }

    /// Takes the token of another conversation, if that is the one which it lacks.
    pub fn borrow_token(&mut self, other: &Target) {
        if self.target().is_none() && self.token_hash == hash_of(&other.token) {
            self.token.clone_from(&other.token);
        }
    }

    pub fn events(&self, sign: &Sign) -> Vec<Event> {
        let context =
            Context { conversation: &self.id, folder: &self.folder, tracker: &self.tracker };
        self.client.events(sign, &context)
    }

    pub fn apply(&mut self, events: Vec<Event>, now: Millis) {
        for mut event in events {
            self.orders.note_arrival(&mut event);
            match event {
                Event::Gone => self.closed_at = self.closed_at.or(Some(now)),
                Event::Prompted(_) => (self.diff, self.is_cleared) = (None, false),
                Event::Titled(_) => self.touch(),
                _ => {}
            }
            self.tracker.apply(event, now);
        }
        // An event that comes after its client's end starts nothing.
        if self.closed_at.is_some() && self.tracker.is_open() {
            self.tracker.apply(Event::Gone, now);
        }
    }

    /// Work in a daemon goes on without its terminal.
    pub fn has_ended(&self, living: &[ProcessId]) -> bool {
        let is_abandoned = !self.terminals.is_empty()
            && !self.terminals.iter().any(|terminal| living.contains(terminal))
            && !self.tracker.is_active();
        let is_dead = match self.process {
            Some(process) => !living.contains(&process.id),
            None => clock::now() - self.heard_at > DEFAULT_LEASE,
        };
        self.closed_at.is_none() && (is_dead || is_abandoned)
    }

    pub fn clear(&mut self, now: Millis) {
        self.apply(vec![Event::Gone], now);
        self.is_cleared = true;
        self.touch();
    }

    pub fn set_place(&mut self, place: Identity) {
        if self.place != place {
            self.place = place;
            self.revision += u64::from(self.has_been_shown());
        }
    }

    pub fn set_diff(&mut self, diff: Diff) {
        self.diff = Some(diff);
        self.touch();
    }

    /// Has it reported again.
    pub fn touch(&mut self) {
        self.revision += 1;
    }

    pub fn has_news(&self) -> bool {
        self.revision != self.confirmed_revision
            || self.tracker.has_news()
            || !self.orders.results.is_empty()
    }

    /// Whether the gateway holds something for true only as long as it hears of it.
    pub fn needs_renewal(&self) -> bool {
        self.tracker.is_open() || (self.orders.control.is_some() && self.has_been_shown())
    }

    pub fn is_due(&self, now: Millis) -> bool {
        let is_recent = (0..RENEW_EVERY).contains(&(now - self.reported_at));
        (self.has_news() || (self.needs_renewal() && !is_recent))
            && !self.orders.is_finding_way(now)
    }

    /// Lowest first. A clear goes before the conversation that follows it, which may share its session.
    pub fn rank(&self, is_awaited: bool) -> impl Ord + use<> {
        (!self.is_cleared, !is_awaited, self.reported_at)
    }

    pub fn report(&mut self, opening: Option<Opening>, now: Millis) -> (SyncJob, Sent) {
        self.reported_at = now;
        let is_whole = self.tracker.is_one_report_behind();
        let (job, receipt) = self.tracker.report().unzip();
        let folder_name = Path::new(&self.folder).file_name().map(|it| it.display().to_string());
        let label = folder_name
            .as_ref()
            .filter(|_| !self.sends_text)
            .map(|name| format!("{} · {}", shorten(name, MAX_LABEL_BYTES / 2), self.client.title));
        let folder = Some(shorten(&self.folder, MAX_FOLDER_BYTES)).filter(|it| !it.is_empty());
        let results = if is_whole { self.orders.results.clone() } else { Vec::new() };
        let sent =
            Sent { receipt, results: results.len(), revision: is_whole.then_some(self.revision) };
        let report = SyncJob {
            session_key: self.session(),
            agent_id: self.name.agent.clone(),
            sent_at: now,
            origin: Some(Origin { source: Source::Hook, label, folder }),
            identity: Some(Identity {
                client: Some(self.client.name.to_owned()),
                client_name: Some(self.client.title.to_owned()),
                title: self.tracker.title().filter(|_| self.sends_text).map(str::to_owned),
                ..self.place.clone()
            }),
            job: job.map(|job| self.as_sent(job)),
            diff: self.diff.clone().filter(|_| is_whole),
            output: None,
            opening: opening.filter(|_| is_whole),
            conversation: Some(self.id.clone()),
            is_cleared: (is_whole && self.is_cleared).then_some(true),
            succeeds: self.succeeds.clone(),
            control: self.orders.control,
            results: Some(results).filter(|results| !results.is_empty()),
        };
        (report, sent)
    }

    pub fn confirm(&mut self, sent: &Sent) {
        sent.receipt.iter().for_each(|receipt| self.tracker.confirm(receipt));
        self.confirmed_revision = sent.revision.unwrap_or(self.confirmed_revision);
        if sent.revision == Some(self.revision) {
            (self.diff, self.succeeds) = (None, None);
        }
        self.orders.results.drain(..sent.results.min(self.orders.results.len()));
        // Clearing twice would take a card that was written since.
        self.is_cleared &= !sent.is_whole();
    }

    fn as_sent(&self, job: JobReport) -> JobReport {
        let mut job = if self.sends_text { job } else { job.without_text() };
        if let Some(question) = &mut job.question {
            question.can_answer = self.orders.control.is_some_and(|control| control.can_message);
        }
        match job.state {
            // An API's error may quote the request, so it is not for every reader.
            RunState::Failed => JobReport { cause: job.reason, reason: None, ..job },
            RunState::Running => {
                JobReport { activity: job.activity.or(self.client.doubt.map(Into::into)), ..job }
            }
            _ => job,
        }
    }

    pub fn has_been_shown(&self) -> bool {
        self.revision > 0 || self.tracker.job_id().is_some()
    }
}

impl Sent {
    pub fn is_whole(&self) -> bool {
        self.revision.is_some()
    }
}

fn hash_of(token: &Option<String>) -> Option<String> {
    token.as_ref().map(|token| short_hash(token.as_bytes()))
}

mod by_name {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::clients::Client;

    pub fn serialize<S: Serializer>(client: &Client, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(client.name)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<&'static Client, D::Error> {
        Client::named(&String::deserialize(from)?).ok_or_else(|| D::Error::custom("unknown client"))
    }
}
