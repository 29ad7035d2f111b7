//! Flows and tasks through the gateway, or straight from the store while that is stopped.

use anyhow::Result;
use headway_client::Client;
use headway_gateway::Offline;
use headway_gateway::api::rpc::Served;
use headway_gateway::config::Config;
use headway_model::wire::methods::MAX_RECORDS_PER_PAGE;

use crate::cli::remote::Remote;

pub enum Source {
    Gateway(Box<Client>),
    Store(Offline),
}

impl Source {
    pub async fn open(remote: &Remote) -> Result<Self> {
        match remote.connect().await {
            Ok(client) => Ok(Self::Gateway(Box::new(client))),
            Err(error) if !is_refusal(&error) && remote.has_store_at_hand()? => {
                let state_dir = remote.state_dir()?;
                // A config that stops the gateway from starting must not hide its records too.
                let config = Config::find(None, &state_dir).unwrap_or_else(|_| Config::usual());
                Ok(Self::Store(Offline::alone(&state_dir, config, remote.database_url()).await?))
            }
            Err(error) => Err(error),
        }
    }

    pub async fn call<M: Served>(&mut self, params: M) -> Result<M::Output> {
        Ok(match self {
            Self::Gateway(client) => client.call(params).await?,
            Self::Store(offline) => offline.call(params).await?,
        })
    }

    /// Reads a list page by page, up to `limit` items.
    pub async fn all<M: Served, Item>(
        &mut self,
        limit: Option<usize>,
        page: impl Fn(Option<i64>, Option<String>) -> M,
        unpack: impl Fn(M::Output) -> (Vec<Item>, Option<String>),
    ) -> Result<Vec<Item>> {
        let (mut items, mut cursor) = (Vec::new(), None);
        while let wanted @ 1.. = limit.unwrap_or(usize::MAX) - items.len() {
            let (more, next) = unpack(
                self.call(page(Some(wanted.min(MAX_RECORDS_PER_PAGE as usize) as i64), cursor))
                    .await?,
            );
            items.extend(more);
            let Some(next) = next else { break };
            cursor = Some(next);
        }
        Ok(items)
    }

    pub async fn close(self) -> Result<()> {
        match self {
            Self::Gateway(_) => Ok(()),
            Self::Store(offline) => offline.close().await,
        }
    }
}

/// A gateway is there, and has said no.
fn is_refusal(error: &anyhow::Error) -> bool {
    error.downcast_ref::<headway_model::wire::Error>().is_some_and(|error| !error.retryable)
}
