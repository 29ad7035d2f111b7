//! Process signals as one stream.

use futures::stream::{self, Stream, StreamExt};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

/// From here on, these signals no longer end the process by themselves.
pub fn catch(signals: &[Signal]) -> std::io::Result<impl Stream<Item = Signal> + Unpin + use<>> {
    let listen = |&kind: &Signal| {
        let mut listener = signal(SignalKind::from_raw(kind.as_raw()))?;
        Ok(stream::poll_fn(move |context| listener.poll_recv(context)).map(move |()| kind))
    };
    Ok(stream::select_all(signals.iter().map(listen).collect::<std::io::Result<Vec<_>>>()?))
}

/// Resolves when the process is asked to stop.
pub fn stop_request() -> std::io::Result<impl Future<Output = ()>> {
    let mut signals = catch(&[Signal::INT, Signal::TERM])?;
    Ok(async move { _ = signals.next().await })
}
