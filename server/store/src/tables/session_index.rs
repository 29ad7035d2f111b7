//! The texts that a search of the sessions looks in. They are lower-cased here, because SQLite
//! folds only ASCII.

use headway_markdown::to_plain_text;
use headway_model::address::MAIN;
use headway_model::session::{Outside, RunSummary, Session};
use headway_model::wire::Error;

use crate::engine::fault::DbResult;
use crate::engine::locks::Lock;
use crate::engine::records;
use crate::engine::statement::{Argument, Statement, arguments};
use crate::{Store, Tx};

const AT_ONCE: i64 = 100;

impl Store {
    pub async fn has_unindexed_sessions(&self) -> Result<bool, Error> {
        let sql = "SELECT session_key FROM sessions WHERE attention IS NULL LIMIT 1";
        Ok(!self.rows(Statement::new(sql, [])).await?.is_empty())
    }
}

impl Tx {
    /// One that cannot be read keeps the texts that it has.
    pub async fn index_some_sessions(&mut self) -> DbResult<()> {
        let sql =
            "SELECT record, session_key, agent_id FROM sessions WHERE attention IS NULL LIMIT $1";
        for row in self.rows(Statement::new(sql, arguments![AT_ONCE]).under([Lock::Store])).await? {
            let session = records::decode::<Session>(&row).ok();
            self.change_under(Lock::Store,
                "UPDATE sessions SET attention = $3, search_text = COALESCE($4, search_text), private_text = COALESCE($5, private_text)
                 WHERE session_key = $1 AND agent_id = $2",
                [
                    row.get::<String>(1)?.into(),
                    row.get::<String>(2)?.into(),
                    session.as_ref().is_some_and(Session::wants_attention).into(),
                    Argument::Text(session.as_ref().map(search_text)),
                    Argument::Text(session.as_ref().and_then(private_text)),
                ],
            );
        }
        Ok(())
    }
}

/// What any token that sees the session can read.
pub fn search_text(session: &Session) -> String {
    let reason = shown_run(session).and_then(|run| run.for_viewers().reason);
    let note = session.card().and_then(|card| card.markdown.as_deref()).map(to_plain_text);
    let mut parts = vec![session.address.name()];
    parts.extend(Some(session.address.agent_id()).filter(|id| *id != MAIN));
    parts.extend(session.label.as_deref().filter(|_| session.parent.is_none()));
    if let Some(Outside { identity, .. }) = session.outside() {
        let names = [&identity.client_name, &identity.project, &identity.branch, &identity.host];
        parts.extend(names.into_iter().flatten().map(String::as_str));
    }
    parts.extend(session.card().iter().flat_map(|card| &card.steps).map(|step| step.step.as_str()));
    parts.extend(note.as_deref().into_iter().chain(reason.as_deref()));
    parts.join("\n").to_lowercase()
}

/// What people and agents said, ran and printed. A subagent's label is made of its task.
pub fn private_text(session: &Session) -> Option<String> {
    let outside = session.outside();
    let parts = [
        session.label.clone().filter(|_| session.parent.is_some()),
        session.prompts().next().map(|prompt| prompt.summary()),
        shown_run(session).and_then(|run| run.reason),
        outside.and_then(|it| it.identity.title.clone()),
        outside.and_then(|it| it.last_reply.as_deref()).map(to_plain_text),
        outside.and_then(|it| it.activity.clone()),
    ];
    let text = Vec::from_iter(parts.into_iter().flatten()).join("\n").to_lowercase();
    (!text.is_empty()).then_some(text)
}

fn shown_run(session: &Session) -> Option<RunSummary> {
    session.current_run().filter(|run| !run.is_superseded).map(RunSummary::of)
}
