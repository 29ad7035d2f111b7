//! What a write is to its caller: an async closure that the writer runs inside a transaction.

use super::tx::{Tx, TxResult};

/// `async move |context, tx| { … }`
pub trait WriteJob<Context, T>:
    for<'t> AsyncFnOnce(&'t Context, &'t mut Tx) -> TxResult<T>
    + for<'t> SendCall<&'t Context, &'t mut Tx, TxResult<T>>
    + 'static
{
}

impl<Job, Context, T> WriteJob<Context, T> for Job where
    Job: for<'t> AsyncFnOnce(&'t Context, &'t mut Tx) -> TxResult<T>
        + for<'t> SendCall<&'t Context, &'t mut Tx, TxResult<T>>
        + 'static
{
}

/// Says that an async closure's future is `Send`, which `AsyncFnOnce` alone cannot.
pub trait SendCall<A, B, Output>: Send {
    type Future: Future<Output = Output> + Send;

    fn start(self, a: A, b: B) -> Self::Future;
}

impl<Call, A, B, Output, Started> SendCall<A, B, Output> for Call
where
    Call: FnOnce(A, B) -> Started + Send,
    Started: Future<Output = Output> + Send,
{
    type Future = Started;

    fn start(self, a: A, b: B) -> Started {
        self(a, b)
    }
}
