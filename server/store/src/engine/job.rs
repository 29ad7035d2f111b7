//! What a write is to its caller: an async closure that the writer runs inside a transaction.

use std::any::Any;
use std::sync::Arc;

use futures::future::BoxFuture;

use super::tx::{Tx, TxResult};

/// Runs a copy of a write's closure.
pub type Job = Arc<dyn for<'t> Fn(&'t mut Tx) -> BoxFuture<'t, TxResult<Outcome>> + Send + Sync>;
pub type Outcome = Box<dyn Any + Send>;

/// `async move |context, tx| { … }`
///
/// On a shared database it may run several times before one run commits. So it changes nothing but
/// through `tx`, and leaves all else to `Tx::after_commit`.
pub trait WriteJob<Context, T>:
    for<'t> AsyncFnOnce(&'t Context, &'t mut Tx) -> TxResult<T>
    + for<'t> SendCall<&'t Context, &'t mut Tx, TxResult<T>>
    + Clone
    + Sync
    + 'static
{
}

impl<Closure, Context, T> WriteJob<Context, T> for Closure where
    Closure: for<'t> AsyncFnOnce(&'t Context, &'t mut Tx) -> TxResult<T>
        + for<'t> SendCall<&'t Context, &'t mut Tx, TxResult<T>>
        + Clone
        + Sync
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
