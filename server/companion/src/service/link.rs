//! The connection to one gateway. It carries one report at a time, so that they arrive in order.

use std::collections::VecDeque;
use std::time::Duration;

use headway_client::Client;
use headway_model::outside::JobReport;
use headway_model::wire::events::Ordered;
use headway_model::wire::methods::{SyncJob, SyncedJob};
use headway_model::wire::{Code, Error};
use headway_system::state_dir::StateDir;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::{Instant, timeout};

use super::companion::Input;
use crate::hook::messages::Target;

const CALL_TIME: Duration = Duration::from_secs(6);
const RETRY: Duration = Duration::from_secs(1);
/// A hook waits for its report to land only if the gateway answers about this fast.
const NEAR: Duration = Duration::from_millis(15);
const TIMES_KEPT: usize = 5;
/// How long a hook waits at most.
pub const PATIENCE: Duration = Duration::from_secs(1);

pub struct Link {
    reports: UnboundedSender<SyncJob>,
    sent_at: Option<Instant>,
    recent_times: VecDeque<Duration>,
    /// Why the last report did not arrive, and when.
    trouble: Option<(String, Instant)>,
}

pub enum Outcome {
    Taken(SyncedJob),
    /// Sending it again would not help.
    Refused(String),
    Away(String),
}

impl Link {
    pub fn open(state_dir: StateDir, target: Target, inputs: UnboundedSender<Input>) -> Self {
        let (reports, waiting) = mpsc::unbounded_channel();
        tokio::spawn(carry(state_dir, target, waiting, inputs));
        Self { reports, sent_at: None, recent_times: VecDeque::new(), trouble: None }
    }

    /// After a failure it rests a moment, unless a hook is waiting.
    pub fn is_free(&self, is_urgent: bool) -> bool {
        let has_rested = self.trouble.as_ref().is_none_or(|(_, at)| at.elapsed() >= RETRY);
        self.sent_at.is_none() && (is_urgent || has_rested)
    }

    pub fn is_near(&self) -> bool {
        self.recent_times.iter().min().is_none_or(|fastest| *fastest < NEAR)
    }

    pub fn is_hanging(&self) -> bool {
        self.sent_at.is_some_and(|at| at.elapsed() >= PATIENCE)
    }

    pub fn trouble(&self) -> Option<&str> {
        self.trouble.as_ref().map(|(why, _)| why.as_str())
    }

    /// Its `session_key` and `agent_id` are as a user types them.
    pub fn send(&mut self, report: SyncJob) {
        self.sent_at = Some(Instant::now());
        _ = self.reports.send(report);
    }

    pub fn note(&mut self, outcome: &Outcome, took: Duration) {
        self.sent_at = None;
        self.recent_times.truncate(TIMES_KEPT - 1);
        self.recent_times.push_front(took);
        self.trouble = match outcome {
            Outcome::Away(why) => Some((why.clone(), Instant::now())),
            Outcome::Taken(_) | Outcome::Refused(_) => None,
        };
    }
}

async fn carry(
    state_dir: StateDir,
    target: Target,
    mut reports: UnboundedReceiver<SyncJob>,
    inputs: UnboundedSender<Input>,
) {
    let mut connection: Option<Client> = None;
    loop {
        // Reading also answers the gateway's pings.
        let closed = async {
            let Some(client) = &mut connection else { return std::future::pending().await };
            while let Ok(event) = client.next_event().await {
                if let Some(Ordered { conversation }) = event.decode() {
                    _ = inputs.send(Input::Ordered(conversation));
                }
            }
        };
        let input = tokio::select! {
            biased;
            () = closed => {
                connection = None;
                Input::Disconnected(target.clone())
            }
            report = reports.recv() => {
                let Some(report) = report else { return };
                let mut started = Instant::now();
                let deliver = async {
                    let mut client = match connection.take() {
                        Some(client) => client,
                        None => Client::find(&state_dir, target.url.as_deref(), target.token.as_deref()).await?,
                    };
                    started = Instant::now();
                    let outcome = sync(&mut client, report).await?;
                    connection = Some(client);
                    anyhow::Ok(outcome)
                };
                let outcome = match timeout(CALL_TIME, deliver).await {
                    Ok(outcome) => outcome.unwrap_or_else(|error| Outcome::Away(format!("{error:#}"))),
                    Err(_) => Outcome::Away("the gateway does not answer".to_owned()),
                };
                Input::Answered { target: target.clone(), outcome, took: started.elapsed() }
            }
        };
        _ = inputs.send(input);
    }
}

async fn sync(client: &mut Client, report: SyncJob) -> Result<Outcome, Error> {
    let mut outcome = client.sync_job(report.clone()).await;
    if outcome.as_ref().is_err_and(|error| error.code == Code::InvalidRequest) {
        // The state must arrive, whatever is wrong with the words.
        let job =
            report.job.map(|job| JobReport { cause: job.cause.clone(), ..job.without_text() });
        outcome = client.sync_job(SyncJob { job, diff: None, ..report }).await;
    }
    match outcome {
        Ok(synced) => Ok(Outcome::Taken(synced)),
        Err(error) if error.code == Code::Unavailable => Err(error),
        Err(error) => Ok(Outcome::Refused(error.message)),
    }
}
