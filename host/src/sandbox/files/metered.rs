//! A file's output stream, which draws on the call's allowance.

use std::{io, sync::Arc};

use bytes::Bytes;
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

use crate::sandbox::guest::Allowance;

pub(super) struct Metered {
    pub inner: DynOutputStream,
    pub writes: Arc<Allowance>,
}

impl Metered {
    fn charge(&self, bytes: usize) -> StreamResult<()> {
        let spent = || {
            StreamError::LastOperationFailed(io::Error::from(io::ErrorKind::QuotaExceeded).into())
        };
        self.writes.take_to_write(bytes as u64).ok_or_else(spent)
    }
}

#[async_trait::async_trait]
impl Pollable for Metered {
    async fn ready(&mut self) {
        self.inner.ready().await;
    }
}

#[async_trait::async_trait]
impl OutputStream for Metered {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(bytes.len())?;
        self.inner.write(bytes)
    }

    fn write_zeroes(&mut self, count: usize) -> StreamResult<()> {
        self.charge(count)?;
        self.inner.write_zeroes(count)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(bytes.len())?;
        self.inner.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.inner.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.inner.check_write()
    }

    async fn cancel(&mut self) {
        self.inner.cancel().await;
    }
}
