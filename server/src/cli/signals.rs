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

/// As `nohup` has it for one. Catching the signal would undo that for a child too. Only Linux tells.
pub fn is_ignored(signal: Signal) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask & (1 << (signal.as_raw() - 1)) != 0)
}
