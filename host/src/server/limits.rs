//! What each caller may ask for at once. Past a limit a request is refused, and never queued.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    body::{Body, HttpBody, to_bytes},
    http::StatusCode,
};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::error::{ApiError, ApiResult};
use crate::{auth::User, config::ServeLimits};

const SOON: Duration = Duration::from_secs(1);
/// A body that trickles in holds its caller's place.
const TIME_TO_SEND: Duration = Duration::from_secs(60);

pub(super) struct Limiter {
    limits: ServeLimits,
    total_runs: Arc<Semaphore>,
    /// Only authenticated callers get an entry.
    callers: Mutex<HashMap<User, Arc<Caller>>>,
}

struct Caller {
    rate: DefaultDirectRateLimiter,
    runs: Arc<Semaphore>,
    kibibytes: Arc<Semaphore>,
}

/// Counts towards the limits until it is dropped.
pub(super) struct Place(Vec<OwnedSemaphorePermit>);

impl Limiter {
    pub fn new(limits: ServeLimits) -> Self {
        let total_runs = Semaphore::new(limits.total_runs.get() as usize).into();
        Self { limits, total_runs, callers: Mutex::default() }
    }

    pub fn count_request(&self, user: &User) -> ApiResult<()> {
        let rate = &self.caller(user).rate;
        rate.check().map_err(|until| {
            ApiError::overloaded("requests_per_minute", until.wait_time_from(rate.clock().now()))
        })
    }

    pub fn admit(&self, user: &User) -> ApiResult<Place> {
        let own = take(&self.caller(user).runs, 1, "runs")?;
        Ok(Place(vec![own, take(&self.total_runs, 1, "total_runs")?]))
    }

    /// Admits a request before it reads the body.
    pub async fn admit_with_body(&self, user: &User, body: Body) -> ApiResult<(Place, Vec<u8>)> {
        let limit = self.limits.body;
        let too_large = || {
            let message = format!("the body is over {limit} (`body` under `[serve.limits]`)");
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
        };
        let declared = body.size_hint().exact().unwrap_or(limit.0);
        if declared > limit.0 {
            return Err(too_large());
        }
        let mut place = self.admit(user)?;
        let mut room = take(&self.caller(user).kibibytes, kibibytes(declared), "bodies")?;
        let read = tokio::time::timeout(TIME_TO_SEND, to_bytes(body, limit.0 as usize)).await;
        let slow = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body was slow");
        let bytes = read.map_err(slow)?.map_err(|_| too_large())?;
        place.0.extend(room.split(kibibytes(bytes.len() as u64) as usize));
        Ok((place, bytes.into()))
    }

    fn caller(&self, user: &User) -> Arc<Caller> {
        let ServeLimits { requests_per_minute, runs, body, bodies, .. } = self.limits;
        let new = || Caller {
            rate: RateLimiter::direct(Quota::per_minute(requests_per_minute)),
            runs: Semaphore::new(runs.get() as usize).into(),
            kibibytes: Semaphore::new(kibibytes(bodies.max(body).0) as usize).into(),
        };
        self.callers.lock().entry(user.clone()).or_insert_with(|| new().into()).clone()
    }
}

fn take(from: &Arc<Semaphore>, amount: u32, limit: &str) -> ApiResult<OwnedSemaphorePermit> {
    from.clone().try_acquire_many_owned(amount).map_err(|_| ApiError::overloaded(limit, SOON))
}

fn kibibytes(bytes: u64) -> u32 {
    bytes.div_ceil(1024).try_into().unwrap_or(u32::MAX)
}
