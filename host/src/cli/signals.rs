//! The signals that stop a command, which are caught so that it can end its MCP servers first.

use std::{io, process::ExitCode};

use futures::future::select_all;
use tokio::signal::unix::{SignalKind, signal};

/// Listens from now on, and gives the exit code. A command that `drains` handles SIGTERM itself.
pub(super) fn stop(drains: bool) -> io::Result<impl Future<Output = ExitCode>> {
    let listen = |number| signal(SignalKind::from_raw(number));
    // Once handled, a quota on file size is an error like a full disk, not the end of the process.
    drop(listen(libc::SIGXFSZ)?);
    let terminate = listen(libc::SIGTERM)?;
    let mut signals = vec![(libc::SIGINT, listen(libc::SIGINT)?)];
    signals.extend((!drains).then_some((libc::SIGTERM, terminate)));
    if !is_ignored(libc::SIGHUP) {
        signals.push((libc::SIGHUP, listen(libc::SIGHUP)?));
    }
    Ok(async move {
        let (_, first, _) = select_all(signals.iter_mut().map(|(_, it)| Box::pin(it.recv()))).await;
        ExitCode::from(128 + signals[first].0 as u8)
    })
}

/// As `nohup` leaves it.
#[expect(unsafe_code)]
fn is_ignored(number: libc::c_int) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
