//! Stopping a command that serves, or that has work to hand over.

use anyhow::{Context, anyhow};
use tokio::sync::oneshot;

use crate::failure::Outcome;

/// Listens for SIGTERM and SIGINT from now on. The first future completes at the first signal, as
/// long as the second is polled. That one fails at the next signal.
pub(crate) fn drain_then_stop() -> Outcome<(impl Future<Output = ()>, impl Future<Output = Outcome>)>
{
    let stop = stop_signal().context("cannot listen for signals")?;
    let (drain, draining) = oneshot::channel();
    let signals = async move {
        stop.await;
        let again = stop_signal()?;
        let _ = drain.send(());
        again.await;
        Err(anyhow!("stopped by a second signal, with requests in progress").into())
    };
    Ok((async { draining.await.unwrap_or(()) }, signals))
}

#[cfg(unix)]
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
