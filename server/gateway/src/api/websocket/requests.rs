//! One connection's requests: those under way, and those that wait for room.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;

use axum::body::Bytes;
use futures::FutureExt;
use headway_model::wire::Error;
use headway_model::wire::frame::{self, BadFrame, Request};
use headway_model::wire::handshake::CONNECT;
use tokio::task::JoinSet;

use crate::Gateway;
use crate::access::Caller;
use crate::api::rpc;
use crate::runtime::write_order::WriteOrder;

const MAX_UNDER_WAY: usize = 64;
/// Each may be a page, and all of them have to wait for a client that has stopped reading.
const MAX_READS_UNDER_WAY: usize = 8;
/// Beyond this the socket is not read, so a hasty client is slowed instead of refused.
const MAX_HELD_BYTES: usize = 16 << 20;
/// What a request costs beside its text.
const REQUEST_BYTES: usize = 1024;

#[derive(Default)]
pub struct Requests {
    waiting: VecDeque<Bytes>,
    under_way: JoinSet<Answer>,
    held_bytes: usize,
    order: WriteOrder,
    /// Each read under way has a copy.
    reads: Arc<()>,
}

struct Answer {
    response: String,
    /// What its request held.
    bytes: usize,
    _read: Option<Arc<()>>,
}

impl Requests {
    pub fn has_room(&self) -> bool {
        self.held_bytes < MAX_HELD_BYTES
    }

    pub fn is_any_under_way(&self) -> bool {
        !self.under_way.is_empty()
    }

    pub fn is_any_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn can_start(&self) -> bool {
        self.is_any_waiting()
            && self.under_way.len() < MAX_UNDER_WAY
            && Arc::strong_count(&self.reads) <= MAX_READS_UNDER_WAY
    }

    pub fn add(&mut self, message: Bytes) {
        self.held_bytes += REQUEST_BYTES + message.len();
        self.waiting.push_back(message);
    }

    /// Starts the one that has waited longest. A cached read is answered at once. The rest runs
    /// apart, so that a slow reader never holds the database.
    pub async fn start(&mut self, gateway: &Gateway, caller: &Arc<Caller>) -> Option<String> {
        let message = self.waiting.pop_front()?;
        let bytes = REQUEST_BYTES + message.len();
        let request = match Request::parse(&message) {
            Ok(request) => request,
            Err(fault) => {
                self.held_bytes -= bytes;
                let BadFrame::Envelope { id, error } = fault else { return None };
                return Some(frame::response(&id, &Err(*error)));
            }
        };
        let (gateway, caller, may_write) =
            (gateway.clone(), caller.clone(), rpc::may_write(&request.method));
        let read = (!may_write).then(|| self.reads.clone());
        let answer = async move {
            let outcome = match request.method.as_str() {
                CONNECT => Err(Error::invalid("connect is only valid as the first request")),
                method => rpc::dispatch(&gateway, &caller, method, request.params()).await,
            };
            Answer { response: frame::response(&request.id, &outcome), bytes, _read: read }
        };
        let mut answer = if may_write { self.order.next(answer).boxed() } else { answer.boxed() };
        match futures::poll!(&mut answer) {
            Poll::Ready(answer) => Some(self.finish(answer)),
            Poll::Pending => {
                self.under_way.spawn(answer);
                None
            }
        }
    }

    /// Waits for one, and takes along any others that are ready. `None` if none is under way.
    pub async fn responses(&mut self) -> Option<Vec<String>> {
        let first = self.under_way.join_next().await?.ok().map(|answer| self.finish(answer));
        Some(first.into_iter().chain(self.ready_responses()).collect())
    }

    pub fn ready_responses(&mut self) -> Vec<String> {
        let answers = Vec::from_iter(std::iter::from_fn(|| self.under_way.try_join_next()));
        answers.into_iter().flatten().map(|answer| self.finish(answer)).collect()
    }

    /// A request that was started is carried out, even if nobody waits for its answer.
    pub fn detach(&mut self) {
        self.under_way.detach_all();
    }

    fn finish(&mut self, answer: Answer) -> String {
        self.held_bytes -= answer.bytes;
        answer.response
    }
}
