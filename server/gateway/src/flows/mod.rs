//! Task Flow: the methods of controllers and workers, and what keeps their records true.
//! Every change goes through `changes`, which stores and announces it and draws its consequences.

pub mod agent_tasks;
pub mod audit;
pub mod cancel;
pub mod changes;
pub mod commands;
pub mod control;
pub mod import;
pub mod notices;
pub mod queries;
pub mod sweep;
pub mod tasks;
pub mod timers;

use headway_model::flow::{Flow, Task};
use headway_model::text::check_length;
use headway_model::wire::Error;
use headway_store::CheckedAddress;

use crate::Gateway;
use crate::access::Caller;
use crate::events::Subject;

const MAX_NAME_BYTES: usize = 1024;
const MAX_TEXT_BYTES: usize = 256 << 10;

/// The owners whose flows and tasks a call can see. Any other's are as good as missing.
#[derive(Clone)]
enum Visible {
    Owner(CheckedAddress),
    AllOf(Caller),
}

impl Visible {
    async fn of(
        gateway: &Gateway,
        caller: &Caller,
        session_key: Option<&str>,
    ) -> Result<Self, Error> {
        Ok(match session_key {
            Some(key) => Self::Owner(caller.address(gateway, key, None).await?),
            None => Self::AllOf(caller.clone()),
        })
    }

    fn flow(&self, flow: Option<Flow>) -> Option<Flow> {
        flow.filter(|flow| self.covers(&flow.owner_key))
    }

    fn task(&self, task: Option<Task>) -> Option<Task> {
        task.filter(|task| self.covers(&task.owner_key))
    }

    fn covers(&self, owner_key: &str) -> bool {
        match self {
            Self::Owner(owner) => owner.display_key() == owner_key,
            Self::AllOf(caller) => caller.participates(&Subject::owner(owner_key)),
        }
    }
}

fn check_lengths<const COUNT: usize>(
    limit: usize,
    fields: [(&str, Option<&String>); COUNT],
) -> Result<(), Error> {
    fields
        .into_iter()
        .try_for_each(|(field, text)| text.map_or(Ok(()), |text| check_length(field, text, limit)))
}

fn unknown_task(id: &str) -> Error {
    Error::invalid(format!("there is no task {id:?}"))
}
