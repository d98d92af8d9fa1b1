//! Serves one client on stdin and stdout, until stdin closes.
//!
//! Replies that are ready together go out in one write. A client that sends faster than calls
//! end, or than it reads, is made to wait, so memory stays flat.

use std::{io, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use futures::StreamExt;
use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    service::{ServerInitializeError, serve_server_with_ct},
    transport::{
        Transport,
        io::{StdioReader, StdioWriter, stdio_pipes},
    },
};
use tokio::{
    io::{AsyncWriteExt, BufWriter},
    sync::{Semaphore, SetOnce, mpsc},
    time::timeout,
};
use tokio_util::{codec::FramedRead, sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    Offer,
    batch::Batches,
    handler::{Client, Handler},
    lines::{Line, Lines},
    message::Received,
    reply::encode,
};

const MOST_IN_FLIGHT: usize = 1024;
/// Once stdin has closed, the time in which some request must end for the rest to be waited for.
/// It lets a script pipe its requests in, and bounds the wait after a client has died.
const GRACE: Duration = Duration::from_secs(4);

/// Serves what `offer` yields, and answers the handshake meanwhile.
pub(crate) async fn serve(
    offer: impl Future<Output = Result<Offer>>,
    longest_message: usize,
) -> Result<()> {
    let handler = Handler(Arc::new(SetOnce::new()));
    // A task of its own, since building a host can hold its thread.
    let serving = AbortOnDropHandle::new(tokio::spawn(converse(handler.clone(), longest_message)));
    let mut building = std::pin::pin!(async {
        _ = handler.0.set(Client::new(Arc::new(offer.await?), None, true));
        anyhow::Ok(())
    });
    let mut serving = std::pin::pin!(async { serving.await? });
    tokio::select! {
        built = &mut building => {
            built?;
            serving.await
        }
        // A fault in the configuration is still worth reporting.
        served = &mut serving => timeout(GRACE, building).await.unwrap_or(Ok(())).and(served),
    }
}

async fn converse(handler: Handler, longest_message: usize) -> Result<()> {
    let (stdin, stdout) = stdio_pipes();
    let (outbox, unsent) = mpsc::channel(MOST_IN_FLIGHT);
    let (stop, input_ended) = (CancellationToken::new(), CancellationToken::new());
    let slots = Arc::new(Semaphore::new(MOST_IN_FLIGHT));
    let wire = Wire {
        lines: FramedRead::new(stdin, Lines::new(longest_message)),
        batches: Batches::default(),
        outbox,
        slots: slots.clone(),
        input_ended: input_ended.clone(),
    };
    let writing = AbortOnDropHandle::new(tokio::spawn(write(unsent, stdout, stop.clone())));
    let closing = close(handler.clone(), slots, input_ended, stop.clone());
    let _closing = AbortOnDropHandle::new(tokio::spawn(closing));
    match serve_server_with_ct(handler, wire, stop).await {
        Ok(service) => _ = service.waiting().await?,
        Err(ServerInitializeError::Cancelled) => {}
        Err(error) => return Err(error).context("the MCP client's handshake failed"),
    }
    _ = timeout(GRACE, writing).await;
    Ok(())
}

/// Stops the service once stdin has closed and the requests in flight have ended or stalled.
async fn close(
    handler: Handler,
    slots: Arc<Semaphore>,
    input_ended: CancellationToken,
    stop: CancellationToken,
) {
    input_ended.cancelled().await;
    let mut ended = 0;
    while ended < MOST_IN_FLIGHT {
        let stalled = async {
            handler.0.wait().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            Ok(slot) = slots.acquire() => slot.forget(),
            () = stalled => break,
        }
        ended += 1;
    }
    stop.cancel();
}

async fn write(
    mut unsent: mpsc::Receiver<Vec<u8>>,
    stdout: StdioWriter,
    stop: CancellationToken,
) -> io::Result<()> {
    let _stop = stop.drop_guard();
    let mut stdout = BufWriter::with_capacity(64 << 10, stdout);
    while let Some(line) = unsent.recv().await {
        stdout.write_all(&line).await?;
        stdout.write_all(b"\n").await?;
        if unsent.is_empty() {
            stdout.flush().await?;
        }
    }
    Ok(())
}

struct Wire {
    lines: FramedRead<StdioReader, Lines>,
    batches: Batches,
    outbox: mpsc::Sender<Vec<u8>>,
    /// A request holds one until its handler returns.
    slots: Arc<Semaphore>,
    input_ended: CancellationToken,
}

impl Transport<RoleServer> for Wire {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (outbox, alone) = (self.outbox.clone(), self.batches.gather(message));
        async move {
            let Some(message) = alone else { return Ok(()) };
            outbox.send(encode(&message)).await.map_err(io::Error::other)
        }
    }

    /// `rmcp` drops this future whenever it has other work, so nothing awaits after the read.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while !self.input_ended.is_cancelled() {
            let slot = self.slots.clone().acquire_owned().await.ok()?;
            let message = match self.batches.next_message() {
                Some(message) => Some(message),
                None => self.read_line().await.ok()?,
            };
            if let Some(mut message) = message {
                self.batches.heed_cancellation(&message);
                message.insert_extension(Arc::new(slot));
                return Some(message);
            }
        }
        // `close` decides when the service ends.
        std::future::pending().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Wire {
    /// Waits first for room to answer in. Only a lone message is returned.
    async fn read_line(&mut self) -> Result<Option<ClientJsonRpcMessage>> {
        let room = self.outbox.clone().reserve_owned().await?;
        match self.lines.next().await {
            Some(Ok(Line::One(Received::Message(message)))) => return Ok(Some(message)),
            Some(Ok(Line::One(Received::Refused(error)))) => _ = room.send(encode(&error)),
            Some(Ok(Line::One(Received::Nothing))) => {}
            Some(Ok(Line::Batch(batch))) => self.batches.open(batch, room),
            Some(Err(_)) | None => self.input_ended.cancel(),
        }
        Ok(None)
    }
}
