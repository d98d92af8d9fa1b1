//! Decides which thread a guest runs on, and gives up on it at its deadline.
//!
//! Waking another core costs more than a short call, so a guest starts on its caller's thread.
//! One that waits or spins moves to a thread of its own, where it can stall nobody.

use std::{panic::AssertUnwindSafe, task::Poll, time::Instant};

use futures::{FutureExt, future::BoxFuture};
use tokio::{runtime::Handle, sync::oneshot};

use crate::{
    config::Limits,
    tool::{FailureCode, ToolFailure},
};

/// `blocks` is for a guest with folders, whose file reads hold their thread. Dropping the future
/// stops the guest.
pub(super) async fn run<T: Send + 'static>(
    guest: BoxFuture<'static, Result<T, ToolFailure>>,
    blocks: bool,
    deadline: Instant,
    limits: &Limits,
) -> Result<T, ToolFailure> {
    let crashed = || FailureCode::Crashed.because("the tool made the sandbox fail");
    let mut guest = AssertUnwindSafe(guest).catch_unwind();
    if !blocks && let Poll::Ready(result) = futures::poll!(&mut guest) {
        return result.map_err(|_| crashed())?;
    }
    let (mut sender, receiver) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        let result = Handle::current().block_on(async {
            tokio::select! {
                biased;
                () = sender.closed() => None,
                result = guest => result.ok(),
            }
        });
        _ = sender.send(result);
    });
    // Epochs stop a guest that spins but never reach one that waits in a host call.
    match tokio::time::timeout_at(deadline.into(), receiver).await {
        Ok(result) => result.ok().flatten().ok_or_else(crashed)?,
        Err(_) => Err(limits.timed_out()),
    }
}
