//! Tells the gateway of a script.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use headway_client::Client;
use headway_model::outside::{Identity, JobReport, Output};
use headway_model::session::{RunState, Source};
use headway_model::text::one_line;
use headway_model::wire::methods::{Origin, SyncJob};
use headway_system::clock;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use uuid::Uuid;

use super::progress::Pattern;
use super::reading::Reading;
use super::relay::Printed;
use crate::watch::repository;

/// So that the bar is written at most twice a second.
const PACE: Duration = Duration::from_millis(520);
const OUTPUT_PACE: Duration = Duration::from_secs(5);
/// Often enough to answer the gateway's pings too.
const RENEW_EVERY: Duration = Duration::from_secs(10);
const RETRY_EVERY: Duration = Duration::from_secs(2);
const REPORT_TIME: Duration = Duration::from_secs(2);
const PLACE_TIME: Duration = Duration::from_millis(200);
const ENDING_ATTEMPTS: u32 = 6;

pub struct Script {
    /// As the user typed it, with `agent`.
    pub session: String,
    pub agent: Option<String>,
    pub label: Option<String>,
    pub title: Option<String>,
    pub folder: Option<PathBuf>,
    pub pattern: Option<Pattern>,
    pub sends_text: bool,
}

pub struct Reporter<Connect> {
    script: Script,
    connect: Connect,
    client: Option<Client>,
    reading: Reading,
    place: Shared<BoxFuture<'static, Identity>>,
    job: JobReport,
    /// What the gateway has.
    told: Option<JobReport>,
    told_output: (Output, Instant),
    tried_at: Instant,
    trouble: Option<String>,
    has_warned: bool,
}

type Streams = [Arc<Mutex<Printed>>];

impl<Connect: AsyncFn() -> Result<Client>> Reporter<Connect> {
    pub fn new(mut script: Script, connect: Connect) -> Self {
        let folder = script.folder.clone().unwrap_or_default();
        let place = tokio::spawn(async move { repository::place(&folder).await });
        Self {
            reading: Reading::new(script.pattern.take()),
            script,
            connect,
            client: None,
            place: place.map(Result::unwrap_or_default).boxed().shared(),
            job: JobReport::new(Uuid::new_v4().to_string(), RunState::Running, clock::now()),
            told: None,
            told_output: (Output::default(), Instant::now() - OUTPUT_PACE),
            tried_at: Instant::now(),
            trouble: None,
            has_warned: false,
        }
    }

    pub async fn begin(&mut self) {
        self.send().await;
        self.warn();
    }

    pub async fn follow(&mut self, printed: &Streams) -> Infallible {
        (self.job.state, self.job.reason) = (RunState::Running, None);
        for round in 0.. {
            sleep(PACE).await;
            self.read(printed);
            let has_news =
                round == 0 || self.told.as_ref() != Some(&self.job) || self.new_output().is_some();
            let is_due = match self.trouble {
                Some(_) => self.tried_at.elapsed() >= RETRY_EVERY,
                None => has_news || self.tried_at.elapsed() >= RENEW_EVERY,
            };
            if is_due {
                self.send().await;
            }
        }
        std::future::pending().await
    }

    /// Takes words of our own as the command's, since they quote it.
    pub fn hear(&mut self, words: &str) {
        self.reading.add(1, words.as_bytes(), false);
    }

    pub async fn pause(&mut self) {
        (self.job.state, self.job.reason) = (RunState::Stopped, Some("Suspended".to_owned()));
        self.send().await;
    }

    /// A gateway that knows of the job gets time to restart, since it would take silence for a loss.
    pub async fn end(&mut self, state: RunState, reason: Option<String>, printed: &Streams) {
        self.read(printed);
        let shows_cause = state == RunState::Failed && self.script.sends_text;
        self.job.cause = shows_cause.then(|| self.reading.cause()).flatten();
        (self.job.state, self.job.reason, self.job.ended_at) = (state, reason, Some(clock::now()));
        if self.told.as_ref().is_some_and(|told| told.bar.is_some() && told.bar != self.job.bar) {
            sleep_until(self.tried_at + PACE).await;
        }
        _ = timeout(PLACE_TIME, self.place.clone()).await;
        for _ in 0..ENDING_ATTEMPTS {
            self.send().await;
            if self.trouble.is_none() || self.told.is_none() {
                break;
            }
            sleep(PACE).await;
        }
        self.warn();
    }

    fn read(&mut self, printed: &Streams) {
        let mut streams: Vec<_> = printed.iter().enumerate().collect();
        streams.sort_by_cached_key(|(_, printed)| printed.lock().at);
        for (stream, printed) in streams {
            let (bytes, is_after_gap) = printed.lock().take();
            if !bytes.is_empty() {
                self.reading.add(stream, &bytes, is_after_gap);
            }
        }
        self.job.bar = self.reading.bar().cloned();
        self.job.activity = self.reading.last_line().filter(|_| self.script.sends_text).cloned();
    }

    fn new_output(&self) -> Option<Output> {
        let (told, at) = &self.told_output;
        let is_time = at.elapsed() >= OUTPUT_PACE || !self.job.state.is_active();
        (self.script.sends_text && is_time).then(|| self.reading.output()).filter(|it| it != told)
    }

    async fn send(&mut self) {
        let Script { session, agent, label, title, folder, sends_text, .. } = &self.script;
        let (job, output) = (self.job.clone(), self.new_output());
        let report = SyncJob {
            session_key: session.clone(),
            agent_id: agent.clone(),
            sent_at: clock::now(),
            origin: Some(Origin {
                source: Source::Cli,
                // Sent once, so that a rename in the meantime stands.
                label: label.clone().filter(|_| self.told.is_none()),
                folder: folder.as_ref().map(|folder| folder.display().to_string()),
            }),
            identity: Some(Identity {
                title: title.clone().filter(|_| *sends_text),
                ..self.place.clone().now_or_never().unwrap_or_default()
            }),
            job: Some(job.clone()),
            output: output.clone(),
            ..SyncJob::default()
        };
        let deliver = async {
            let mut client = match self.client.take() {
                Some(client) => client,
                None => (self.connect)().await?,
            };
            client.sync_job(report).await?;
            client.forget_events();
            self.client = Some(client);
            anyhow::Ok(())
        };
        // The command's end drops a report under way, which the gateway may still store.
        self.tried_at = Instant::now();
        let outcome = timeout(REPORT_TIME, deliver).await;
        let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("the gateway does not answer")));
        self.tried_at = Instant::now();
        self.trouble = outcome.err().map(|error| one_line(&format!("{error:#}")));
        if self.trouble.is_none() {
            self.told = Some(job);
            output.into_iter().for_each(|output| self.told_output = (output, self.tried_at));
        }
    }

    /// Only before and after the command, whose output it would otherwise break into.
    fn warn(&mut self) {
        if let Some(trouble) = self.trouble.as_ref().filter(|_| !self.has_warned) {
            eprintln!("headway: the run is not reported: {trouble}");
            self.has_warned = true;
        }
    }
}
