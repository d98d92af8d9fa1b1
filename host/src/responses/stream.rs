//! Reads the body of a reply, streamed or whole, within limits of size and silence.

use std::{io, pin::pin, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::{Fault, Response, events::Events};
use crate::{event::Listener, net};

/// Far more than the longest answer takes, even at one event for each token.
pub(super) const MOST_BYTES: usize = 128 << 20;

/// Reading a stream to its end keeps the connection, but some servers never end it.
const LINGER: Duration = Duration::from_millis(20);

pub(super) async fn text(reply: reqwest::Response, idle: Duration) -> Result<String, Fault> {
    let add = |mut body: Vec<u8>, chunk: Bytes| async move {
        body.extend_from_slice(&chunk);
        Ok(body)
    };
    let body = chunks(reply, idle).try_fold(Vec::new(), add).await.map_err(broken)?;
    Ok(String::from_utf8_lossy(&body).trim_start_matches('\u{feff}').to_owned())
}

pub(super) async fn events(
    reply: reqwest::Response,
    idle: Duration,
    listener: &Listener,
) -> Result<Response, Fault> {
    // Some servers leave out the blank line after their last event.
    let closed = chunks(reply, idle).chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    let mut frames = pin!(SseByteStream::new(closed));
    let mut events = Events::new(listener);
    while let Some(frame) = frames.try_next().await.map_err(broken)? {
        if let Some(end) = events.take(&frame.data.unwrap_or_default(), frame.event) {
            timeout(LINGER, frames.count()).await.ok();
            return end;
        }
    }
    Err(Fault::passing("the stream ended before the response was complete"))
}

fn chunks(reply: reqwest::Response, idle: Duration) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold((reply, 0), move |(mut reply, read)| async move {
        let chunk =
            timeout(idle, reply.chunk()).await.map_err(|_| io::Error::other(silence(idle)))?;
        match chunk.map_err(|error| io::Error::other(net::explain(&error.without_url())))? {
            Some(chunk) if read + chunk.len() > MOST_BYTES => {
                Err(io::Error::other(format!("it is over {} MiB", MOST_BYTES >> 20)))
            }
            Some(chunk) => {
                let read = read + chunk.len();
                Ok(Some((chunk, (reply, read))))
            }
            None => Ok(None),
        }
    })
}

pub(super) fn silence(idle: Duration) -> String {
    let idle = humantime::format_duration(idle);
    format!("the service was silent for {idle} (`[model] idle_timeout`)")
}

fn broken(error: impl std::error::Error) -> Fault {
    let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
    Fault::passing(format!("the response broke off: {cause}"))
}
