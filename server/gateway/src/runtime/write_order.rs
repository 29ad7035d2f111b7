//! Keeps one connection's writes in the order sent, whatever a method awaits before its write.

use std::cell::Cell;

use tokio::sync::oneshot;

tokio::task_local! {
    /// Dropping it lets the connection's next request begin.
    static TURN: Cell<Option<oneshot::Sender<()>>>;
}

#[derive(Default)]
pub struct WriteOrder {
    last_turn: Option<oneshot::Receiver<()>>,
}

impl WriteOrder {
    /// Runs `request` once the one before it has queued a write, or has ended.
    pub fn next<Request: Future>(
        &mut self,
        request: Request,
    ) -> impl Future<Output = Request::Output> + use<Request> {
        let (turn, ended) = oneshot::channel();
        let earlier = self.last_turn.replace(ended);
        async move {
            if let Some(earlier) = earlier {
                _ = earlier.await;
            }
            TURN.scope(Cell::new(Some(turn)), request).await
        }
    }
}

/// The running request has queued its write, or is about to wait long for something else.
pub fn pass_turn() {
    _ = TURN.try_with(Cell::take);
}
