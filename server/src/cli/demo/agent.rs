//! A coding agent that acts out a story, and takes orders as one behind a companion does.

use std::cmp::Ordering;

use headway_client::Client;
use headway_model::card::{ItemStatus, PlanItem};
use headway_model::chat::Resolution;
use headway_model::outside::{
    Call, Changes, Control, Dialog, Diff, Event, Identity, Order, OrderResult, Request, Tracker,
    Wish,
};
use headway_model::session::{PlanChange, Source};
use headway_model::wire::Error;
use headway_model::wire::methods::{Origin, SyncJob};
use headway_model::{MINUTE, Millis, SECOND};
use headway_system::clock;
use serde::Deserialize;

const THINKING_TIME: Millis = 2 * SECOND;
const MESSAGE_REPLY: &str = "This is a demo, so no model reads your message. \
    A real agent would have it now, as if you had typed it in its terminal.";
const DENIAL_REPLY: &str = "Understood, I have left that alone. Send a message and I'll ask again.";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Story {
    key: String,
    identity: Identity,
    prompt: String,
    /// How many minutes ago it began, and how many ago the last beat of its past was.
    minutes_ago: (Millis, Millis),
    seconds_per_beat: Millis,
    plan: Vec<String>,
    /// Unless the last is a reply, those of the last step repeat, so that the day never runs out.
    beats: Vec<Beat>,
    /// Its lines.
    #[serde(default)]
    diff: Vec<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Beat {
    /// What comes before this has happened when the demo starts.
    Now,
    /// So many steps of the plan are done.
    Step(usize),
    Tool(String, String),
    /// A tool, its input and the lines of a diff.
    Approval(String, String, Vec<String>),
    Question(String, Vec<String>),
    Reply(String),
}

pub struct Agent {
    story: Story,
    tracker: Tracker,
    next_beat: usize,
    due_at: Millis,
    owes_reply: bool,
    results: Vec<OrderResult>,
    /// The gateway drops a diff when a new job begins.
    job_with_diff: Option<String>,
}

impl Agent {
    pub fn new(story: Story) -> Self {
        let now = clock::now();
        let (start, end) = (now - story.minutes_ago.0 * MINUTE, now - story.minutes_ago.1 * MINUTE);
        let past =
            story.beats.iter().take_while(|beat| !matches!(beat, Beat::Now)).count() as Millis;
        let mut tracker = Tracker::new(story.key.clone());
        tracker.apply(Event::Prompted(Some(story.prompt.clone())), start);
        let mut agent = Self {
            story,
            tracker,
            next_beat: 0,
            due_at: now,
            owes_reply: false,
            results: Vec::new(),
            job_with_diff: None,
        };
        for beat in 1..=past {
            agent.act(start + (end - start) * beat / past);
        }
        agent.due_at = now + agent.story.seconds_per_beat * SECOND;
        agent
    }

    /// Goes on if it is time, renews its lease and obeys what has been ordered.
    pub async fn tick(&mut self, client: &mut Client) -> Result<(), Error> {
        let now = clock::now();
        if now >= self.due_at {
            if std::mem::take(&mut self.owes_reply) {
                self.reply_to_message(now);
            } else if self.tracker.is_in_turn() && !self.is_asking() {
                self.act(now);
            }
        }
        loop {
            for Order { id, wish } in self.sync(client).await? {
                let failure = self.obey(wish, clock::now()).err().map(str::to_owned);
                self.results.push(OrderResult { id, failure });
            }
            if !self.tracker.has_news() && self.results.is_empty() {
                return Ok(());
            }
        }
    }

    async fn sync(&mut self, client: &mut Client) -> Result<Vec<Order>, Error> {
        self.tracker.reach(|_| true);
        let is_due = self.tracker.has_news() || self.tracker.is_open();
        let (job, receipt) = self.tracker.report().filter(|_| is_due).unzip();
        let job_id = job.as_ref().map(|job| job.id.clone());
        let needs_diff = job_id.is_some() && job_id != self.job_with_diff;
        let report = SyncJob {
            session_key: format!(
                "{}:{}",
                self.story.identity.client.as_deref().unwrap_or("run"),
                self.story.key
            ),
            sent_at: clock::now(),
            origin: Some(Origin { source: Source::Hook, label: None, folder: Some(self.folder()) }),
            identity: Some(self.story.identity.clone()),
            job,
            diff: (needs_diff && !self.story.diff.is_empty()).then(|| diff_of(&self.story.diff)),
            conversation: Some(self.story.key.clone()),
            control: Some(Control { can_message: true, can_stop: self.tracker.is_in_turn() }),
            results: Some(self.results.clone()),
            ..SyncJob::default()
        };
        let synced = client.sync_job(report).await?;
        if let Some(receipt) = receipt {
            self.tracker.confirm(&receipt);
            self.job_with_diff = job_id;
        }
        self.results.clear();
        Ok(synced.orders.unwrap_or_default())
    }

    fn act(&mut self, now: Millis) {
        let under_way = self.tracker.calls().next().cloned();
        if let Some(call) = under_way {
            self.tracker.apply(Event::ToolEnded { call, is_card_write: false }, now);
        }
        if self.next_beat == self.story.beats.len() {
            let step = self.story.beats.iter().rposition(|beat| matches!(beat, Beat::Step(_)));
            self.next_beat = step.map_or(0, |place| place + 1);
        }
        let Some(beat) = self.story.beats.get(self.next_beat).cloned() else { return };
        self.next_beat += 1;
        self.due_at = now + self.story.seconds_per_beat * SECOND;
        match beat {
            Beat::Now => self.act(now),
            Beat::Step(done) => {
                self.tracker.apply(Event::Planned(plan_at(&self.story.plan, done)), now);
                self.due_at = now;
            }
            Beat::Tool(name, line) => {
                self.tracker.apply(Event::ToolStarted(Call { name, line, ..Call::default() }), now);
            }
            Beat::Approval(name, line, diff) => {
                let detail = (!diff.is_empty()).then(|| diff.join("\n"));
                let command = if diff.is_empty() { line.clone() } else { format!("{name} {line}") };
                let request = Request::approval(&name, &command, detail.as_deref(), &self.folder());
                let reason = format!("Asks to use {name}");
                let call = Call { name, line, ..Call::default() };
                self.tracker.apply(Event::ToolStarted(call.clone()), now);
                self.ask(call, reason, request, now);
            }
            Beat::Question(question, options) => {
                let request = Request::question(question, options, false);
                self.ask(Call::default(), "Has a question".to_owned(), request, now);
            }
            Beat::Reply(text) => self.tracker.apply(Event::Replied(Some(text)), now),
        }
    }

    fn ask(&mut self, call: Call, reason: String, request: Request, now: Millis) {
        let dialog = Dialog { id: None, call, reason: Some(reason), requests: vec![request] };
        self.tracker.apply(Event::Asked(dialog), now);
    }

    fn obey(&mut self, wish: Wish, now: Millis) -> Result<(), &'static str> {
        self.due_at = now + THINKING_TIME;
        match wish {
            Wish::Answer { request_id, resolution } => {
                let is_denial = resolution.is_for_approval() && resolution != Resolution::ALLOWED;
                if let Some(answers) = self.tracker.take_answer(&request_id, resolution)? {
                    if is_denial {
                        self.end_turn(Event::Replied(Some(DENIAL_REPLY.to_owned())), now);
                    }
                    self.tracker.close_dialog(&answers, true);
                }
            }
            Wish::Message { .. } => {
                // The gateway has the words already.
                if !self.tracker.is_in_turn() {
                    self.tracker.apply(Event::Prompted(None), now);
                }
                self.owes_reply = true;
            }
            Wish::Stop { job_id } if self.tracker.job_id() == Some(job_id.as_str()) => {
                self.owes_reply = false;
                self.end_turn(Event::Stopped, now);
            }
            Wish::Stop { .. } => return Err("its turn had ended"),
        }
        Ok(())
    }

    /// What it was asking, it asks again when a message wakes it.
    fn end_turn(&mut self, end: Event, now: Millis) {
        self.next_beat -= usize::from(self.is_asking());
        self.tracker.apply(end, now);
    }

    /// A reply ends a turn and its dialogs, so a story that is not over takes both up again.
    fn reply_to_message(&mut self, now: Millis) {
        let dialog = self.tracker.dialogs().next().cloned();
        self.tracker.apply(Event::Replied(Some(MESSAGE_REPLY.to_owned())), now);
        let beats = &self.story.beats;
        if self.next_beat < beats.len() || !matches!(beats.last(), Some(Beat::Reply(_))) {
            self.tracker.apply(dialog.map_or(Event::Resumed, Event::Asked), now);
        }
    }

    fn is_asking(&self) -> bool {
        self.tracker.dialogs().next().is_some()
    }

    fn folder(&self) -> String {
        format!("~/src/{}", self.story.identity.project.as_deref().unwrap_or_default())
    }
}

fn plan_at(steps: &[String], done: usize) -> PlanChange {
    let item = |(place, text): (usize, &String)| {
        let status = match place.cmp(&done) {
            Ordering::Less => ItemStatus::Completed,
            Ordering::Equal => ItemStatus::InProgress,
            Ordering::Greater => ItemStatus::Pending,
        };
        PlanItem { text: text.clone(), status }
    };
    PlanChange::Whole { items: steps.iter().enumerate().map(item).collect(), explanation: None }
}

fn diff_of(lines: &[String]) -> Diff {
    let count = |start: &str| lines.iter().filter(|line| line.starts_with(start)).count() as u64;
    let files = count("diff --git ");
    // Each file's heading has one line of either sign.
    let changes = Changes { files, insertions: count("+") - files, deletions: count("-") - files };
    Diff { changes, diff: lines.join("\n") + "\n", is_cut: false }
}
