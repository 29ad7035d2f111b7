//! What keeps the writers of several gateways apart. Each statement names the records that it reads
//! or changes, and runs only once its transaction holds their locks, which it keeps to its end.
//!
//! A transaction waits only for its first locks, which it takes in one order. It merely tries for
//! later ones, and begins again if that fails. So no two ever wait for each other's locks.

use std::collections::BTreeMap;

use headway_model::address::Address;

use super::row::Row;
use super::statement::{Statement, arguments};

/// The server's table of locks is small, so a transaction that needs more takes the whole store.
const MOST_LOCKS: usize = 256;
/// After this many, it takes the whole store too, which cannot fail.
const MOST_CONFLICTS: u32 = 3;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lock {
    /// Every transaction shares it, unless it needs to be alone.
    Store,
    /// With its history, messages, results and dashboard.
    Session(String),
    /// With its signals, its checkpoint and results, and which of its children are active.
    Flow(String),
    Task(String),
    /// An idempotency key, or what became of a request.
    Request(String),
    /// Its beat.
    Gateway(i64),
    /// Alerts and their rules, which many may read at once.
    Alerts,
    /// Whatever a statement that names no lock is about.
    Rest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Shared,
    Alone,
}

impl Lock {
    pub fn session(address: &Address) -> Self {
        Self::session_at(address.key(), address.agent_id())
    }

    pub fn session_at(key: &str, agent_id: &str) -> Self {
        Self::Session(format!("{agent_id} {key}"))
    }

    pub fn flow(id: &str) -> Self {
        Self::Flow(id.to_owned())
    }

    pub fn task(id: &str) -> Self {
        Self::Task(id.to_owned())
    }

    /// Gateways of all versions have to agree on these.
    fn name(&self) -> String {
        match self {
            Self::Store => String::new(),
            Self::Session(address) => format!("session {address}"),
            Self::Flow(id) => format!("flow {id}"),
            Self::Task(id) => format!("task {id}"),
            Self::Request(id) => format!("request {id}"),
            Self::Gateway(id) => format!("gateway {id}"),
            Self::Alerts => "alerts".to_owned(),
            Self::Rest => "rest".to_owned(),
        }
    }

    /// Selects a row if it has the lock.
    pub fn statement(&self, mode: Mode, waits: bool) -> Statement {
        let shared = if mode == Mode::Shared { "_shared" } else { "" };
        // The first release's writers take the store's lock, alone.
        let key = match self {
            Self::Store => "18790, hashtext(current_schema())",
            _ => "hashtext(current_schema()), hashtext($1)",
        };
        let sql = match waits {
            true => format!("SELECT pg_advisory_xact_lock{shared}({key})"),
            false => format!("SELECT 1 WHERE pg_try_advisory_xact_lock{shared}({key})"),
        };
        Statement::new(sql, arguments![self.name()])
    }
}

/// Those of a batch, over all its attempts.
#[derive(Default)]
pub struct Locks {
    wanted: BTreeMap<Lock, Mode>,
    held: BTreeMap<Lock, Mode>,
    conflicts: u32,
}

impl Locks {
    pub fn want<'a>(&mut self, statements: impl IntoIterator<Item = &'a Statement>) {
        self.wanted.entry(Lock::Store).or_insert(Mode::Shared);
        for (lock, mode) in statements.into_iter().flat_map(Statement::locks) {
            if !self.is_alone() && !self.holds(lock, *mode) {
                let wanted = self.wanted.entry(lock.clone()).or_insert(*mode);
                *wanted = (*wanted).max(*mode);
            }
        }
        if self.is_alone() || self.wanted.len() > MOST_LOCKS {
            self.be_alone();
        }
    }

    /// Nobody else can know of a record before its commit.
    pub fn note_new(&mut self, lock: Lock) {
        if !self.is_alone() {
            self.held.insert(lock, Mode::Alone);
        }
    }

    pub fn cover(&self, statement: &Statement) -> bool {
        self.holds(&Lock::Store, Mode::Alone)
            || statement.locks().iter().all(|(lock, mode)| self.holds(lock, *mode))
    }

    /// What takes the locks that are missing. Their rows go to `take`.
    pub fn statements(&self, waits: bool) -> Vec<Statement> {
        let missing = self.wanted.iter().filter(|(lock, mode)| !self.holds(lock, **mode));
        missing.map(|(lock, mode)| lock.statement(*mode, waits)).collect()
    }

    /// Whether it has them all. If not, it has none, and the transaction has to be rolled back.
    pub fn take(&mut self, results: &[Vec<Row>]) -> bool {
        if results.iter().all(|rows| !rows.is_empty()) {
            self.held.extend(self.wanted.clone());
            return true;
        }
        self.forget_held();
        self.conflicts += 1;
        if self.conflicts >= MOST_CONFLICTS {
            self.be_alone();
        }
        false
    }

    pub fn forget_held(&mut self) {
        self.held.clear();
    }

    fn holds(&self, lock: &Lock, mode: Mode) -> bool {
        self.held.get(lock) >= Some(&mode)
    }

    fn is_alone(&self) -> bool {
        self.wanted.get(&Lock::Store) == Some(&Mode::Alone)
    }

    fn be_alone(&mut self) {
        self.wanted = [(Lock::Store, Mode::Alone)].into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn about(ids: impl IntoIterator<Item = usize>) -> Statement {
        Statement::new("", []).under(ids.into_iter().map(|id| Lock::flow(&id.to_string())))
    }

    fn waiting_for(locks: &[(Lock, Mode)]) -> Vec<Statement> {
        locks.iter().map(|(lock, mode)| lock.statement(*mode, true)).collect()
    }

    #[test]
    fn after_a_conflict_all_locks_are_waited_for_in_one_order() {
        let mut locks = Locks::default();
        locks.want([&about([2])]);
        assert!(locks.take(&[]) && locks.cover(&about([2])));
        locks.want([&about([1, 2])]);
        assert!(locks.statements(false) == [Lock::flow("1").statement(Mode::Alone, false)]);
        assert!(!locks.take(&[Vec::new()]) && !locks.cover(&about([2])));
        let [one, two] = ["1", "2"].map(|id| (Lock::flow(id), Mode::Alone));
        assert!(locks.statements(true) == waiting_for(&[(Lock::Store, Mode::Shared), one, two]));
    }

    #[test]
    fn too_many_locks_or_conflicts_take_the_whole_store() {
        let (mut many, mut unlucky) = (Locks::default(), Locks::default());
        many.want([&about(0..MOST_LOCKS)]);
        (0..MOST_CONFLICTS).for_each(|_| assert!(!unlucky.take(&[Vec::new()])));
        for mut locks in [many, unlucky] {
            locks.want([&about([7])]);
            assert!(locks.statements(true) == waiting_for(&[(Lock::Store, Mode::Alone)]));
            assert!(locks.take(&[]) && locks.cover(&about([9999])));
        }
    }
}
