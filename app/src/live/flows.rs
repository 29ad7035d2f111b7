//! Flows with their tasks, kept current.

use headway_model::wire::events::{FlowChanged, TaskChanged};
use headway_model::wire::methods::{FlowEntries, QueryFlows};
use leptos::prelude::*;

use super::{Connection, Preloaded, Query};

/// An event only says that something changed; the answer to `params` is read again.
pub fn watch_flows(params: impl Fn() -> QueryFlows + Clone + 'static) -> Query<FlowEntries> {
    let connection = expect_context::<Connection>();
    let flows = Query::new(expect_context::<Preloaded>().take(|page| &mut page.flows), move || {
        Some(params())
    });
    connection.on(move |_: FlowChanged| flows.read_again());
    connection.on(move |_: TaskChanged| flows.read_again());
    flows
}
