//! The one state machine that draws a conversation's status from its events.
//!
//! Hooks tell what happens, and miss some of it. Where a client also says what it is doing now,
//! that decides whether a dialog is open, and ends a turn that no hook ended.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::job::{Job, Turn, Wait};
use super::*;
use crate::session::RunState;
use crate::text::is_blank;
use crate::{Millis, SECOND};

/// How long an end that may be overtaken is held back.
const SETTLING_TIME: Millis = 1200;
/// A client's status runs a moment ahead of its hooks, or behind them.
const SIGHT_PATIENCE: Millis = 2 * SECOND;
const HOOKS_TIME: Millis = 2 * crate::MINUTE;
/// While the gateway is away.
const MAX_WAITING_JOBS: usize = 100;
/// With the longest entries, a report still fits a request.
const ENTRIES_AT_ONCE: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracker {
    /// Starts the ids of its jobs.
    id: String,
    job_count: u64,
    /// The current job, after any that the gateway has not heard the end of.
    pub(super) jobs: VecDeque<Job>,
    title: Option<String>,
    sights: Vec<Sighting>,
    shells: Vec<String>,
    is_gone: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Sighting {
    agent: Option<String>,
    sight: Sight,
    since: Millis,
}

/// What a report held, to be confirmed once the gateway has it.
#[derive(Debug, Clone)]
pub struct Receipt {
    job_id: String,
    /// `None` if entries were left for the next report.
    revision: Option<u64>,
    last_entry: u32,
}

impl Tracker {
    pub fn new(id: String) -> Self {
        Self { id, ..Self::default() }
    }

    /// Takes up a job that is under way.
    pub fn within(job_id: String, now: Millis) -> Self {
        Self { jobs: [Job::new(job_id.clone(), now)].into(), ..Self::new(job_id) }
    }

    pub fn apply(&mut self, event: Event, now: Millis) {
        match event {
            Event::Prompted(text) if self.is_turn_vouched_for() => {
                self.apply_to_job(Event::Steered(text), now)
            }
            Event::Prompted(text) => self.start_job(text, now),
            Event::Titled(title) => self.title = line(&title).or(self.title.take()),
            Event::Seen { agent, sight } => return self.see(agent, sight, now),
            Event::Gone if !self.is_open() && self.shells.is_empty() => {
                return (self.is_gone, self.sights) = (true, Vec::new());
            }
            Event::Gone => {
                (self.is_gone, self.sights, self.shells) = (true, Vec::new(), Vec::new());
                self.jobs.back_mut().into_iter().for_each(|job| job.close(Turn::Stopped));
            }
            event => self.apply_to_job(event, now),
        }
        if let Some(job) = self.jobs.back_mut() {
            job.revision += 1;
        }
        self.note_seen_waits();
    }

    /// Lets time pass.
    pub fn settle(&mut self, now: Millis) {
        let Some(job) = self.jobs.back_mut() else { return };
        let has_lasted = |seen: &&Sighting| now - seen.since.max(job.heard_at) >= SIGHT_PATIENCE;
        let lasting: Vec<_> = self.sights.iter().filter(has_lasted).collect();
        let outline = |job: &Job| {
            (job.turn.clone(), job.subagents.len(), job.waits.len(), job.unsettled_until)
        };
        let before = outline(job);
        // It stays busy while the user's own hooks run, and these may send the agent back to work.
        let is_busy = sighting(&self.sights, MAIN_AGENT) == Some(Sight::Busy);
        let patience = if is_busy { HOOKS_TIME } else { 0 };
        job.unsettled_until.take_if(|until| *until + patience <= now);
        for seen in lasting {
            let agent = seen.agent.as_deref().unwrap_or(MAIN_AGENT);
            let is_at_work = match seen.agent.as_deref() {
                None => job.is_at_work(),
                Some(MAIN_AGENT) => job.turn == Turn::Running,
                Some(agent) => job.subagents.contains(agent),
            };
            let is_explained = job.waits.iter().any(|wait| seen.covers(&wait.dialog.call.agent));
            match seen.sight {
                Sight::Idle => {
                    if agent == MAIN_AGENT && job.turn == Turn::Running {
                        job.end_turn(Turn::FellSilent);
                    }
                    job.keep_subagents(|agent| !seen.covers(agent));
                }
                Sight::Waiting if is_at_work && !is_explained => {
                    let call = Call { agent: agent.to_owned(), ..Call::default() };
                    job.ask(Dialog { call, ..Dialog::default() }, now);
                }
                Sight::Waiting | Sight::Busy => {}
            }
        }
        job.revision += u64::from(outline(job) != before);
        self.note_seen_waits();
    }

    /// The client's own.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    pub fn job_id(&self) -> Option<&str> {
        Some(&self.jobs.back()?.id)
    }

    pub fn job_start(&self) -> Option<Millis> {
        Some(self.jobs.back()?.started_at)
    }

    /// Whether an agent works or has a dialog open.
    pub fn is_active(&self) -> bool {
        self.jobs.back().is_some_and(Job::is_at_work)
    }

    /// Whether it claims something of the present, which has to be renewed.
    pub fn is_open(&self) -> bool {
        self.jobs.back().is_some_and(|job| job.is_at_work() || job.question.is_some())
    }

    /// Whether the main agent is in its turn.
    pub fn is_in_turn(&self) -> bool {
        self.jobs.back().is_some_and(|job| job.turn == Turn::Running)
    }

    pub fn has_subagent(&self, agent: &str) -> bool {
        self.subagents().any(|subagent| subagent == agent)
    }

    pub fn subagents(&self) -> impl Iterator<Item = &String> {
        self.jobs.back().into_iter().flat_map(|job| &job.subagents)
    }

    pub fn shells(&self) -> &[String] {
        &self.shells
    }

    pub fn sight(&self, agent: &str) -> Option<Sight> {
        sighting(&self.sights, agent)
    }

    /// Those under way, oldest first.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.jobs.back().into_iter().flat_map(|job| &job.calls).map(|started| &started.call)
    }

    pub fn dialogs(&self) -> impl Iterator<Item = &Dialog> {
        self.jobs.back().into_iter().flat_map(|job| &job.waits).map(|wait| &wait.dialog)
    }

    pub fn has_news(&self) -> bool {
        self.jobs.iter().any(|job| job.revision != job.confirmed_revision)
    }

    /// Whether the next report is about the current job, and says all that there is to say.
    pub fn is_one_report_behind(&self) -> bool {
        self.jobs.len() <= 1 && self.jobs.iter().all(|job| job.entries.len() <= ENTRIES_AT_ONCE)
    }

    /// Of the oldest job that the gateway may not know all about.
    pub fn report(&self) -> Option<(JobReport, Receipt)> {
        let job = self.jobs.front()?;
        let entries: Vec<_> = job.entries.iter().take(ENTRIES_AT_ONCE).cloned().collect();
        let is_whole = entries.len() == job.entries.len();
        let receipt = Receipt {
            job_id: job.id.clone(),
            revision: is_whole.then_some(job.revision),
            last_entry: entries.last().map_or(0, |entry| entry.number),
        };
        let status = match is_whole {
            true => self.status(job),
            false => JobReport::new(job.id.clone(), RunState::Running, job.started_at),
        };
        Some((JobReport { entries, ..status }, receipt))
    }

    pub fn confirm(&mut self, receipt: &Receipt) {
        if let Some(job) = self.jobs.iter_mut().find(|job| job.id == receipt.job_id) {
            job.entries.retain(|entry| entry.number > receipt.last_entry);
            job.confirmed_revision = receipt.revision.unwrap_or(job.confirmed_revision);
        }
        self.drop_told_jobs();
    }

    fn status(&self, job: &Job) -> JobReport {
        let waits: Vec<_> = job.waits.iter().filter(|wait| self.is_shown(wait)).collect();
        let (state, reason) = match &job.turn {
            _ if !waits.is_empty() => {
                (RunState::Waiting, waits.iter().find_map(|wait| wait.dialog.reason.clone()))
            }
            _ if job.is_at_work() => (RunState::Running, None),
            Turn::Running | Turn::Replied => (RunState::Done, None),
            Turn::Failed(reason) => (RunState::Failed, reason.clone()),
            Turn::Stopped | Turn::FellSilent => (RunState::Stopped, None),
            Turn::Unknown => (RunState::Lost, None),
        };
        let activity = match (job.calls.back(), job.subagents.len()) {
            (Some(started), _) => Some(activity(&started.call)),
            (None, 0) => None,
            (None, 1) => Some("A subagent is at work".to_owned()),
            (None, count) => Some(format!("{count} subagents are at work")),
        };
        JobReport {
            reason,
            activity,
            requests: self.open_requests(job).map(|(.., open)| open).collect(),
            question: job.question.clone().filter(|_| state == RunState::Done),
            background: self.shells.clone(),
            ended_at: (!state.is_active()).then_some(job.heard_at),
            ..JobReport::new(job.id.clone(), state, job.started_at)
        }
    }

    /// Then a prompt was typed into the turn, and is not the next one after an end that was missed.
    fn is_turn_vouched_for(&self) -> bool {
        let has_rested = self.jobs.back().is_some_and(|job| job.has_rested);
        self.is_in_turn() && !has_rested && vouches(&self.sights, MAIN_AGENT)
    }

    fn start_job(&mut self, text: Option<String>, now: Millis) {
        self.is_gone = false;
        let mut job = self.next_job(now);
        // The gateway ends it on hearing of the next. A report of its own would show that end.
        if let Some(earlier) = self.jobs.back_mut() {
            job.inherit(earlier, |agent| vouches(&self.sights, agent));
            earlier.subagents.clear();
            earlier.close(Turn::Unknown);
        }
        job.record_prompt(text, now);
        self.jobs.push_back(job);
        self.drop_told_jobs();
    }

    fn next_job(&mut self, now: Millis) -> Job {
        if self.jobs.len() == MAX_WAITING_JOBS {
            self.jobs.pop_front();
        }
        self.job_count += 1;
        Job::new(format!("{}-{}", self.id, self.job_count), now)
    }

    fn drop_told_jobs(&mut self) {
        while self.jobs.len() > 1 && self.jobs[0].revision == self.jobs[0].confirmed_revision {
            self.jobs.pop_front();
        }
    }

    fn apply_to_job(&mut self, event: Event, now: Millis) {
        use Event::*;
        let shows_work = matches!(
            event,
            Resumed | ToolStarted(_) | ToolEnded { .. } | Asked(_) | SubagentStarted(_)
        );
        self.is_gone &= !shows_work;
        // The prompt came before Headway listened.
        if self.jobs.is_empty() && (shows_work || matches!(event, Replied(Some(_)) | Failed(_))) {
            let job = self.next_job(now);
            self.jobs.push_back(job);
        }
        let (sights, Some(job)) = (&self.sights, self.jobs.back_mut()) else { return };
        let is_watched = |call: &Call| sighting(sights, &call.agent).is_some();
        let had_question = job.question.is_some();
        job.heard_at = now;
        match event {
            Steered(text) => job.record_prompt(text, now),
            Resumed => job.note_work(MAIN_AGENT),
            ToolStarted(call) => job.start_call(call.clone(), is_watched(&call), now),
            ToolEnded { call, is_card_write } => {
                job.end_call(call.clone(), is_card_write, is_watched(&call), now)
            }
            Planned(change) => job.record(Deed::Plan { change }, now),
            // A notification repeats the request before it, and says less.
            Asked(dialog) if dialog == Dialog::default() && !job.waits.is_empty() => {}
            Asked(dialog) => job.ask(dialog, now),
            Answered { id, at, is_refusal } => job.answer(id.as_deref(), at, is_refusal),
            CommandStarted(command) => {
                job.waits.retain(|wait| wait.dialog.command() != Some(&command))
            }
            Said(text) if is_blank(&text) => {}
            Said(text) => job.say(text, now),
            Replied(text) => job.reply(text.filter(|text| !is_blank(text)), now),
            Stopped if !job.is_at_work() => {}
            Stopped | Failed(_) => {
                job.end_turn(match event {
                    Failed(reason) => Turn::Failed(reason.as_deref().and_then(line)),
                    _ => Turn::Stopped,
                });
                job.keep_subagents(|agent| vouches(sights, agent));
                job.unsettled_until = None;
            }
            Unsettled if job.is_at_work() => job.unsettled_until = Some(now + SETTLING_TIME),
            SubagentStarted(agent) => job.note_work(&agent),
            SubagentEnded(agent) if agent != MAIN_AGENT => job.end_agent(&agent),
            Subagents(subagents) => {
                let askers: Vec<_> =
                    job.waits.iter().map(|wait| wait.dialog.call.agent.clone()).collect();
                job.keep_subagents(|agent| subagents.iter().chain(&askers).any(|it| it == agent));
                subagents.iter().filter(|it| *it != MAIN_AGENT).for_each(|it| job.note_work(it));
            }
            Shells(shells) => {
                self.shells = shells.iter().filter_map(|it| line(it)).take(MAX_SHELLS).collect();
            }
            _ => {}
        }
        if self.is_gone {
            job.close(Turn::Stopped);
        } else if job.question.is_some() && !had_question {
            // In a print mode the client exits now, and nobody is asked.
            job.unsettled_until = Some(now + SETTLING_TIME);
        }
    }

    fn see(&mut self, agent: Option<String>, sight: Option<Sight>, now: Millis) {
        let is_meant = |seen: &Sighting| seen.agent == agent || (&agent, sight) == (&None, None);
        if self.sights.iter().find(|seen| is_meant(seen)).map(|seen| seen.sight) == sight {
            return;
        }
        self.sights.retain(|seen| !is_meant(seen));
        let seen = sight.map(|sight| Sighting { agent, sight, since: now });
        if let Some(job) = self.jobs.back_mut() {
            let is_about_main = |seen: &Sighting| seen.covers(MAIN_AGENT);
            match &seen {
                Some(seen) if seen.sight != Sight::Waiting => {
                    job.waits.retain(|wait| !wait.was_seen || !seen.covers(&wait.dialog.call.agent))
                }
                _ => {}
            }
            match seen.as_ref().filter(|seen| is_about_main(seen)).map(|seen| seen.sight) {
                Some(Sight::Idle) => {
                    job.has_rested = true;
                    job.unsettled_until.take_if(|_| job.question.is_none());
                }
                Some(Sight::Busy) if job.turn == Turn::FellSilent => job.note_work(MAIN_AGENT),
                _ => {}
            }
            job.revision += 1;
            // Those of subagents that have ended would pile up.
            self.sights.retain(|seen| {
                is_about_main(seen)
                    || seen.agent.as_ref().is_some_and(|it| job.subagents.contains(it))
            });
        }
        self.sights.extend(seen);
        self.note_seen_waits();
    }

    /// A hook also fires for a request that a rule or a reviewer then decides, with no dialog.
    pub(super) fn is_shown(&self, wait: &Wait) -> bool {
        self.sight(&wait.dialog.call.agent).is_none_or(|sight| sight == Sight::Waiting)
    }

    fn note_seen_waits(&mut self) {
        for wait in self.jobs.back_mut().into_iter().flat_map(|job| &mut job.waits) {
            wait.was_seen |=
                sighting(&self.sights, &wait.dialog.call.agent) == Some(Sight::Waiting);
        }
    }
}

impl Sighting {
    fn covers(&self, agent: &str) -> bool {
        self.agent.as_deref().is_none_or(|own| own == agent)
    }
}

fn sighting(sights: &[Sighting], agent: &str) -> Option<Sight> {
    sights.iter().rfind(|seen| seen.covers(agent)).map(|seen| seen.sight)
}

/// Whether the client will say when this agent is idle, and has not said so yet.
fn vouches(sights: &[Sighting], agent: &str) -> bool {
    sighting(sights, agent).is_some_and(|sight| sight != Sight::Idle)
}

fn activity(call: &Call) -> String {
    match call.line.is_empty() {
        true => call.name.clone(),
        false => format!("{}: {}", call.name, call.line),
    }
}
