//! A session that follows work elsewhere: each job of a coding agent or a script is one run.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::orders::Orders;
use super::{RunKind, RunState, Session};
use crate::card::Content;
use crate::chat::{Body, Message, Prompt, StopReason, ToolCall};
use crate::outside::*;
use crate::text::shorten;
use crate::wire::Error;
use crate::{Millis, SECOND};

/// Whoever sends a job's reports renews them well within this.
pub const JOB_LEASE: Millis = 90 * SECOND;
const LAST_REPLY_BYTES: usize = 400;
const MAX_EARLIER_KEYS: usize = 32;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Outside {
    pub identity: Identity,
    pub activity: Option<String>,
    pub last_reply: Option<String>,
    pub background: Vec<String>,
    pub changes: Option<Changes>,
    pub results_revision: i64,
    /// How many tool calls the transcript has ever had.
    pub tool_calls: i64,
    /// Each counts only while its run waits.
    prompts: Vec<Prompt>,
    /// The id of the reply's question that a person dismissed.
    dismissed: Option<String>,
    pub(super) orders: Orders,
    /// The display keys of the sessions whose conversation was cleared for this one, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_keys: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tracker: Option<Tracker>,
}

/// What a run keeps of its job.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobMarks {
    pub(super) conversation: Option<String>,
    last_entry: u32,
    pub cause: Option<String>,
    pub has_replied: bool,
}

/// What the agent should be told in return.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    Card,
    Refresh,
    SelfCheck,
}

impl Session {
    pub fn outside(&self) -> Option<&Outside> {
        self.outside.as_deref()
    }

    /// Takes the fields that are given. A branch goes with its project, since there may be none.
    pub fn identify(&mut self, given: Identity) {
        let known = &mut self.outside.get_or_insert_default().identity;
        if given.project.is_some() {
            known.branch = None;
        }
        for (field, value) in [
            (&mut known.client, given.client),
            (&mut known.client_name, given.client_name),
            (&mut known.title, given.title),
            (&mut known.project, given.project),
            (&mut known.branch, given.branch),
            (&mut known.host, given.host),
        ] {
            *field = value.as_deref().and_then(line).or(field.take());
        }
        self.drop_made_up_label();
    }

    /// Hooks that send no titles label a session after its folder. Nobody chose that name.
    fn drop_made_up_label(&mut self) {
        let Some(known) = self.outside.as_ref().map(|outside| &outside.identity) else { return };
        let folder = self.folder.as_deref().and_then(|folder| folder.rsplit('/').next());
        let made_up = folder.zip(known.title.as_ref().and(known.client_name.as_ref()));
        if self.label == made_up.map(|(folder, client)| format!("{folder} · {client}")) {
            self.label = None;
        }
    }

    /// A job of a coding agent's `conversation`, or else of a script.
    pub fn sync_job(
        &mut self,
        report: JobReport,
        conversation: Option<String>,
        now: Millis,
    ) -> Result<(), Error> {
        let (id, kind) = (report.id.clone(), kind_of(conversation.as_ref()));
        self.apply_job(report, kind, conversation, now)?;
        self.drop_made_up_label();
        self.run_mut(&id).into_iter().for_each(|run| run.lease_ms = JOB_LEASE);
        Ok(())
    }

    /// As `sync_job`, from hooks that renew nothing.
    pub(super) fn take_job(&mut self, report: JobReport, now: Millis) -> Result<(), Error> {
        self.apply_job(report, RunKind::Hooked, None, now)
    }

    /// Whoever reports a job could not renew it while the gateway was away, and is about to.
    pub fn extend_job_leases(&mut self, until: Millis) {
        for run in self
            .runs
            .iter_mut()
            .filter(|run| run.job.is_some() && run.state.is_active() && run.lease_ms == JOB_LEASE)
        {
            run.heard_at = run.heard_at.max(until - JOB_LEASE);
        }
        self.move_listeners_end(|end| end.max(until));
    }

    /// Takes the place of a session whose conversation the user cleared. False if it has already.
    pub fn succeed(&mut self, earlier: &Session) -> bool {
        let keys = &mut self.outside.get_or_insert_default().earlier_keys;
        let is_new = keys.is_empty() && earlier.address != self.address;
        if is_new {
            keys.extend(earlier.outside.iter().flat_map(|it| it.earlier_keys.iter().cloned()));
            keys.push(earlier.address.display_key());
            if keys.len() > MAX_EARLIER_KEYS {
                // The first is the likeliest to be named in a rule.
                keys.remove(1);
            }
        }
        is_new
    }

    /// Notes a new diff or new output.
    pub fn note_results(&mut self, changes: Option<Changes>) {
        let outside = self.outside.get_or_insert_default();
        outside.changes = changes.or(outside.changes);
        outside.results_revision += 1;
    }

    /// What the agent of a job should be told now. At the end of its turn, that continues the job.
    pub fn cue(&mut self, opening: Opening, job_id: Option<&str>, now: Millis) -> Option<Cue> {
        let wants_self_check = match opening {
            Opening::AfterCompaction => return self.card.is_some().then_some(Cue::Card),
            Opening::AfterTool => return self.relay_refreshes().then_some(Cue::Refresh),
            Opening::AtEnd { wants_self_check } => wants_self_check,
        };
        let id = job_id?;
        let has_open_steps = self.card.as_ref().is_some_and(|card| {
            card.run_id.as_deref() == Some(id) && card.current_step().is_some()
        });
        let is_checked = wants_self_check
            && has_open_steps
            && !std::mem::replace(&mut self.run_mut(id)?.was_checked, true);
        let wants_refresh = self.relay_refreshes();
        let cue = is_checked.then_some(Cue::SelfCheck).or(wants_refresh.then_some(Cue::Refresh))?;
        let run = self.run_mut(id)?;
        (run.state, run.ended_at, run.heard_at) = (RunState::Running, None, now);
        Some(cue)
    }

    pub fn has_refresh_waiting(&self) -> bool {
        !self.conversation.refreshes.is_empty()
    }

    pub fn clear_conversation(&mut self, now: Millis) {
        self.plan_tasks.clear();
        self.clear_card(now);
        self.supersede_outcomes(now);
    }

    /// Takes the question at the end of a reply off the lists. False if `id` is no such question.
    pub fn dismiss(&mut self, id: &str, now: Millis) -> bool {
        let is_meant = |prompt: &&Prompt| prompt.id == id && prompt.can_dismiss;
        let Some(run_id) = self.outside_prompts().find(is_meant).map(|it| it.run_id.clone()) else {
            return false;
        };
        self.outside.get_or_insert_default().dismissed = Some(id.to_owned());
        self.mark_run(&run_id, RunKind::Hooked, RunState::Done, None, now);
        true
    }

    pub(super) fn outside_prompts(&self) -> impl Iterator<Item = &Prompt> {
        let prompts = self.outside.iter().flat_map(|outside| &outside.prompts);
        prompts.filter(|prompt| self.is_waited_for(prompt))
    }

    fn apply_job(
        &mut self,
        mut report: JobReport,
        kind: RunKind,
        conversation: Option<String>,
        now: Millis,
    ) -> Result<(), Error> {
        let id = report.id.clone();
        match self.run(&id) {
            Some(run) if run.kind != kind => {
                return Err(Error::invalid("job.id names a run of another kind"));
            }
            Some(_) => {}
            None => self.open_job(&report, kind, conversation, now)?,
        }
        self.take_entries(&id, std::mem::take(&mut report.entries), now);
        if let Some(bar) = &report.bar {
            let content = Content { markdown: Some(bar.to_html()), steps: Vec::new() };
            self.write_plan(&id, content, now);
        }

        let question = report.question.take().filter(|question| self.is_left_open(question, &id));
        let has_replied = report.state == RunState::Done;
        let (state, reason) = match &question {
            Some(_) => (RunState::Waiting, Some("Has a question".to_owned())),
            None => (report.state, report.reason.as_deref().and_then(line)),
        };
        // Marking an end again would move its time, and undo a later card.
        let is_as_before = |run: &super::Run| (run.state, &run.reason) == (state, &reason);
        if state.is_active() || !self.run(&id).is_some_and(is_as_before) {
            self.mark_run(&id, kind, state, reason, now);
            if let Some(run) = self.run_mut(&id) {
                run.ended_at = run.ended_at.and(report.ended_at).or(run.ended_at);
                run.is_superseded = false;
            }
        }
        if let Some(run) = self.run_mut(&id) {
            let marks = run.job.get_or_insert_default();
            (marks.cause, marks.has_replied) =
                (report.cause.as_deref().and_then(line), has_replied);
        }
        self.show_job(report, question, now);
        Ok(())
    }

    fn open_job(
        &mut self,
        report: &JobReport,
        kind: RunKind,
        conversation: Option<String>,
        now: Millis,
    ) -> Result<(), Error> {
        let is_overtaken = |run: &&super::Run| {
            let own = run.job.as_ref().and_then(|job| job.conversation.as_ref());
            kind == RunKind::Hooked
                && run.kind == kind
                && own.is_none_or(|own| Some(own) == conversation.as_ref())
        };
        let overtaken: Vec<_> =
            self.active_runs().filter(is_overtaken).map(|run| run.id.clone()).collect();
        for id in overtaken {
            self.run_mut(&id).into_iter().for_each(|run| run.give_up(report.started_at));
        }
        self.check_room_for_run()?;
        if !self.plan_tasks.iter().any(|task| task.item.status.is_open()) {
            self.plan_tasks.clear();
        }
        let run = self.open_run(report.id.clone(), kind, report.started_at);
        (run.job, run.heard_at) = (Some(JobMarks { conversation, ..JobMarks::default() }), now);
        let outside = self.outside.get_or_insert_default();
        (outside.last_reply, outside.changes) = (None, None);
        self.updated_at = now;
        Ok(())
    }

    fn take_entries(&mut self, id: &str, entries: Vec<Entry>, now: Millis) {
        for Entry { number, at, deed } in entries {
            let Some(marks) = self.run_mut(id).map(|run| run.job.get_or_insert_default()) else {
                return;
            };
            if number <= marks.last_entry {
                continue;
            }
            marks.last_entry = number;
            let outside = self.outside.get_or_insert_default();
            let body = match deed {
                Deed::Prompt { text } => {
                    outside.identity.title = outside.identity.title.take().or_else(|| line(&text));
                    Body::user(shorten(&text, MAX_TEXT_BYTES))
                }
                Deed::Reply { text } => {
                    outside.last_reply = Some(shorten(text.trim(), LAST_REPLY_BYTES));
                    Body::assistant(shorten(&text, MAX_TEXT_BYTES), Vec::new(), StopReason::Stop)
                }
                Deed::ToolCall { name, line: summary } => {
                    let Some(name) = line(&name) else { continue };
                    outside.tool_calls += 1;
                    let arguments = json!({ "summary": line(&summary).unwrap_or_default() });
                    let call = ToolCall { id: format!("{id}.{number}"), name, arguments };
                    Body::assistant(String::new(), vec![call], StopReason::ToolUse)
                }
                Deed::ToolEnd { is_card_write } => {
                    self.count_tool_call(id, is_card_write);
                    continue;
                }
                Deed::Plan { change } => {
                    if let Some(content) = self.change_plan(change) {
                        self.write_plan(id, content, now);
                    }
                    continue;
                }
            };
            self.append(Message::new(body, Some(id.to_owned()), at));
        }
    }

    /// "Anything else?" after a completed plan asks nothing of anyone.
    fn is_left_open(&mut self, question: &OpenRequest, job_id: &str) -> bool {
        let is_completed = self.card.as_ref().is_some_and(|card| {
            card.run_id.as_deref() == Some(job_id)
                && !card.steps.is_empty()
                && !card.is_unfinished()
        });
        let dismissed = &mut self.outside.get_or_insert_default().dismissed;
        if is_completed {
            // For good, whatever becomes of the card.
            *dismissed = Some(question.id.clone());
        }
        dismissed.as_ref() != Some(&question.id)
    }

    fn show_job(&mut self, report: JobReport, question: Option<OpenRequest>, now: Millis) {
        let dialogs = report.requests.into_iter().take(MAX_OPEN_REQUESTS).map(|open| (open, false));
        let mut prompts: Vec<_> =
            self.outside_prompts().filter(|prompt| prompt.run_id != report.id).cloned().collect();
        let known = self.outside().map_or(&[][..], |outside| &outside.prompts);
        for (OpenRequest { id, since, can_answer, request }, can_dismiss) in
            dialogs.chain(question.map(|open| (open, true)))
        {
            // Each report moves it by its own delay.
            let since = known.iter().find(|it| it.id == id).map_or(since, |it| it.created_at);
            prompts.push(Prompt {
                tool: request.tool.as_deref().and_then(line),
                can_answer: can_answer
                    && match can_dismiss {
                        true => !request.ask.is_approval(),
                        false => id.ends_with(&request.fingerprint()),
                    },
                can_dismiss,
                ..Prompt::new(id, self.address.display_key(), report.id.clone(), since, request)
            });
        }
        prompts.sort_by_key(|prompt| prompt.created_at);
        let outside = self.outside.get_or_insert_default();
        let activity = report.activity.as_deref().and_then(line);
        if outside.prompts != prompts || outside.activity != activity {
            self.updated_at = now;
        }
        (outside.prompts, outside.activity) = (prompts, activity);
        outside.background =
            report.background.iter().filter_map(|it| line(it)).take(MAX_SHELLS).collect();
    }
}

fn kind_of(conversation: Option<&String>) -> RunKind {
    if conversation.is_some() { RunKind::Hooked } else { RunKind::Reported }
}
