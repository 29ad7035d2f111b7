//! A transaction on a database that other gateways write to, in few round trips however many jobs it
//! holds. Before a query is sent, the jobs still to come are rehearsed, to learn what they will read.
//! All of that goes together, with the locks. The changes then go with the commit.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::fault::{DbResult, Fault};
use super::job::Job;
use super::locks::{Lock, Locks};
use super::postgres::{COMMIT, Connection};
use super::relay::Relay;
use super::row::Row;
use super::statement::Statement;

/// A job with more queries than this has the others sent one by one.
const MOST_REHEARSALS: u32 = 6;

pub type Answers = HashMap<Statement, Vec<Row>>;

pub struct SharedBatch {
    pub connection: Connection,
    pub locks: Locks,
    relay: Option<Arc<Relay>>,
    has_begun: bool,
    /// Each with the rehearsals that it has left.
    upcoming: VecDeque<(Job, u32)>,
    answers: Arc<Answers>,
    /// Answers about these may be out of date.
    changed: HashSet<Lock>,
}

impl SharedBatch {
    pub fn new(
        connection: Connection,
        locks: Locks,
        relay: Option<Arc<Relay>>,
        jobs: impl Iterator<Item = Job>,
    ) -> Self {
        Self {
            connection,
            locks,
            relay,
            has_begun: false,
            upcoming: jobs.map(|job| (job, MOST_REHEARSALS)).collect(),
            answers: Arc::default(),
            changed: HashSet::new(),
        }
    }

    pub fn start_job(&mut self) {
        self.upcoming.pop_front();
    }

    pub fn note_change(&mut self, change: &Statement) {
        self.changed.extend(change.locks().iter().map(|(lock, _)| lock.clone()));
    }

    pub fn answer_to(&self, query: &Statement) -> Option<Vec<Row>> {
        self.answers.get(query).filter(|_| query.is_unaffected_by(&self.changed)).cloned()
    }

    /// The next query of each job to come. `rehearse` runs one until it lacks an answer.
    pub async fn look_ahead<Next: Future<Output = Option<Statement>>>(
        &mut self,
        rehearse: impl Fn(Job, Arc<Answers>) -> Next,
    ) -> Vec<Statement> {
        let mut queries = Vec::new();
        for (job, rehearsals) in self.upcoming.iter_mut().filter(|(_, left)| *left > 0) {
            let query = rehearse(job.clone(), self.answers.clone()).await;
            let query = query.filter(|query| query.is_unaffected_by(&self.changed));
            *rehearsals = if query.is_some() { *rehearsals - 1 } else { 0 };
            queries.extend(query.filter(|query| !queries.contains(query)));
        }
        queries
    }

    /// Sends the changes, and returns the rows of `query`. Keeps those of the queries `ahead`.
    pub async fn rows(
        &mut self,
        changes: Vec<Statement>,
        query: Statement,
        mut ahead: Vec<Statement>,
    ) -> DbResult<Vec<Row>> {
        ahead.retain(|other| *other != query);
        let is_worth_keeping = !self.upcoming.is_empty() && query.is_unaffected_by(&self.changed);
        self.locks.want(changes.iter().chain(&ahead).chain([&query]));
        self.lock_for(&changes).await?;
        let change_count = changes.len();
        let queries = ahead.iter().chain([&query]).cloned();
        let mut results = self.send(changes.into_iter().chain(queries).collect()).await?;
        let rows = results.pop().unwrap_or_default();
        let answers = Arc::make_mut(&mut self.answers);
        answers.extend(ahead.into_iter().zip(results.into_iter().skip(change_count)));
        answers.extend(is_worth_keeping.then(|| (query, rows.clone())));
        Ok(rows)
    }

    /// Going back to a savepoint frees the locks taken since, and so outdates what was read under them.
    pub async fn roll_back(&mut self, to_savepoint: Statement) -> DbResult<()> {
        self.locks.forget_held();
        self.answers = Arc::default();
        self.connection.run(&[to_savepoint]).await.map(drop)
    }

    /// Also passes on what other gateways have committed before this.
    pub async fn commit(&mut self, changes: Vec<Statement>, for_peers: &[String]) -> DbResult<()> {
        self.locks.want(&changes);
        // A connection that has died must show before the commit, whose failure is in doubt.
        if !self.has_begun {
            self.send(Vec::new()).await?;
        }
        self.lock_for(&changes).await?;
        let (mut script, tells_peers) = (changes, !for_peers.is_empty());
        script.extend(tells_peers.then(Relay::take_turn));
        let unseen_at = script.len();
        script.extend(self.relay.as_ref().map(|relay| relay.all_unseen()));
        if tells_peers {
            script.extend([Relay::append(for_peers), Relay::wake_peers(self.relay.as_deref())]);
        }
        script.push(Statement::new(COMMIT, []));
        let results = self.connection.run(&script).await?;
        if let Some(relay) = &self.relay {
            relay.pass_on(&results[unseen_at]);
            relay.skip_own(tells_peers);
        }
        Ok(())
    }

    /// A change that ran before its lock is sure could wait for another's row.
    async fn lock_for(&mut self, changes: &[Statement]) -> DbResult<()> {
        if self.has_begun && !changes.iter().all(|change| self.locks.cover(change)) {
            self.send(Vec::new()).await?;
        }
        Ok(())
    }

    /// One round trip, in which the missing locks come first. Once they are held, what other
    /// gateways did under them is passed on, so that a job finds this process up to date.
    async fn send(&mut self, statements: Vec<Statement>) -> DbResult<Vec<Vec<Row>>> {
        let begins = !std::mem::replace(&mut self.has_begun, true);
        let begin = begins.then(|| Statement::new("BEGIN", []));
        let locking = self.locks.statements(begins);
        let relay = self.relay.as_ref().filter(|_| !locking.is_empty());
        let locks_at = usize::from(begins)..usize::from(begins) + locking.len();
        let own_count = statements.len();
        let unseen = relay.map(|relay| relay.unseen());
        let script =
            Vec::from_iter(begin.into_iter().chain(locking).chain(unseen).chain(statements));
        let mut results = self.connection.run(&script).await?;
        if !self.locks.take(&results[locks_at.clone()]) {
            self.connection.run(&[Statement::new("ROLLBACK", [])]).await?;
            return Err(Fault::Contended);
        }
        if let Some(relay) = relay {
            let mut has_more = relay.pass_on(&results[locks_at.end]);
            while has_more {
                has_more = relay.pass_on(&self.connection.run(&[relay.unseen()]).await?[0]);
            }
        }
        Ok(results.split_off(results.len() - own_count))
    }
}
