//! The requests in a conversation's open dialogs, and the answers that come for them from afar.

use super::job::{Job, Wait};
use super::*;
use crate::chat::Resolution;

/// Of all the requests in one report.
const ROOM: usize = MAX_DETAIL_BYTES;

/// A dialog of which each request has its answer.
#[derive(Debug, Clone, PartialEq)]
pub struct Answers {
    /// Names it to `close_dialog`.
    pub number: u32,
    pub dialog: Dialog,
    pub resolutions: Vec<Resolution>,
}

impl Tracker {
    /// Notes which dialogs an answer would reach. Whoever finds the way to one may know more of it.
    pub fn reach(&mut self, is_reachable: impl Fn(&mut Dialog) -> bool) {
        let Some(job) = self.jobs.back_mut() else { return };
        for wait in &mut job.waits {
            let was_reachable =
                std::mem::replace(&mut wait.is_reachable, is_reachable(&mut wait.dialog));
            job.revision += u64::from(was_reachable != wait.is_reachable);
        }
    }

    /// Whether a dialog is shown that no answer would reach.
    pub fn has_unreached_dialog(&self) -> bool {
        let mut waits = self.jobs.back().into_iter().flat_map(|job| &job.waits);
        waits.any(|wait| !wait.is_reachable && self.is_shown(wait))
    }

    /// Takes the answer to a request as it is reported now. A dialog goes to its client as a whole,
    /// so nothing comes back until its last request is answered.
    pub fn take_answer(
        &mut self,
        request_id: &str,
        resolution: Resolution,
    ) -> Result<Option<Answers>, &'static str> {
        let gone = "it was answered in its terminal, or its turn has ended";
        let mut open = self.open_requests(self.jobs.back().ok_or(gone)?);
        let (number, place, open) = open.find(|(.., open)| open.id == request_id).ok_or(gone)?;
        if !open.can_answer {
            return Err("it can be answered only in its terminal");
        }
        let is_refusal =
            resolution != Resolution::ALLOWED && !matches!(resolution, Resolution::Answered(_));
        if resolution.is_for_approval() != open.request.ask.is_approval()
            || (open.request.is_cut && !is_refusal)
        {
            return Err("that answer does not fit the request");
        }
        let job = self.jobs.back_mut().ok_or(gone)?;
        let wait = job.waits.iter_mut().find(|wait| wait.number == number).ok_or(gone)?;
        job.revision += 1;
        wait.answers.insert(place, resolution);
        Ok((wait.answers.len() == wait.dialog.requests.len()).then(|| Answers {
            number,
            dialog: wait.dialog.clone(),
            resolutions: wait.answers.values().cloned().collect(),
        }))
    }

    /// If its client has not taken the answers, the dialog asks again.
    pub fn close_dialog(&mut self, answers: &Answers, is_taken: bool) {
        let Some(job) = self.jobs.back_mut() else { return };
        let is_meant = |wait: &Wait| wait.number == answers.number && wait.dialog == answers.dialog;
        job.waits.retain(|wait| !(is_taken && is_meant(wait)));
        job.waits.iter_mut().filter(|wait| is_meant(wait)).for_each(|wait| wait.answers.clear());
        job.revision += 1;
    }

    /// With the number of its dialog and its place there. The oldest are whole; later ones wait
    /// their turn with less, so that a report fits.
    pub(super) fn open_requests(
        &self,
        job: &Job,
    ) -> impl Iterator<Item = (u32, usize, OpenRequest)> + use<> {
        let (mut open, mut room) = (Vec::new(), ROOM);
        for wait in job.waits.iter().filter(|wait| self.is_shown(wait)) {
            // One that is on its way to the client stays, until that has taken it.
            let is_sent = wait.answers.len() == wait.dialog.requests.len();
            for (place, request) in wait.dialog.requests.iter().enumerate() {
                if open.len() == MAX_OPEN_REQUESTS
                    || (!is_sent && wait.answers.contains_key(&place))
                {
                    continue;
                }
                let mut request = request.clone();
                room = room.saturating_sub(request.fit(room.max(MAX_LINE_BYTES)));
                let id = format!("{}.{}.{place}.{}", job.id, wait.number, request.fingerprint());
                let (since, can_answer) = (wait.since, wait.is_reachable && !is_sent);
                open.push((wait.number, place, OpenRequest { id, since, can_answer, request }));
            }
        }
        open.into_iter()
    }
}
