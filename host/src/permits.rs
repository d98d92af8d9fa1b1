//! Places for instances, shared out so that no user can take them all.
//!
//! A user gets another place only while holding fewer than are free. So one user can have half, a
//! second half of the rest, and a newcomer does not wait for either.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

pub(crate) struct Permits {
    free: Arc<Semaphore>,
    freed: Arc<Notify>,
    shares: Mutex<HashMap<String, Arc<Share>>>,
}

#[derive(Default)]
struct Share {
    held: AtomicUsize,
    /// Keeps a user's calls in order, and wakes only the first when a place comes free.
    queue: tokio::sync::Mutex<()>,
}

pub(crate) struct Permit {
    place: Option<OwnedSemaphorePermit>,
    share: Option<Arc<Share>>,
    freed: Arc<Notify>,
}

impl Permits {
    pub fn new(places: usize) -> Self {
        let (freed, shares) = Default::default();
        Self { free: Semaphore::new(places).into(), freed, shares }
    }

    /// No user means the operator, who may take every place.
    pub async fn acquire(&self, user: Option<&str>) -> Result<Permit> {
        match user {
            Some(user) => Box::pin(self.acquire_share(self.share_of(user))).await,
            None => self.take(None).await,
        }
    }

    async fn acquire_share(&self, share: Arc<Share>) -> Result<Permit> {
        let _turn = share.queue.lock().await;
        loop {
            let freed = self.freed.notified();
            let held = share.held.load(SeqCst);
            if held == 0 || held < self.free.available_permits() {
                return self.take(Some(&share)).await;
            }
            freed.await;
        }
    }

    async fn take(&self, share: Option<&Arc<Share>>) -> Result<Permit> {
        let place = Some(self.free.clone().acquire_owned().await?);
        share.inspect(|share| _ = share.held.fetch_add(1, SeqCst));
        Ok(Permit { place, share: share.cloned(), freed: self.freed.clone() })
    }

    fn share_of(&self, user: &str) -> Arc<Share> {
        let mut shares = self.shares.lock();
        if let Some(share) = shares.get(user) {
            return share.clone();
        }
        shares.retain(|_, share| Arc::strong_count(share) > 1);
        shares.entry(user.into()).or_default().clone()
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        // Before the waiters look at what is free.
        self.place = None;
        self.share.as_ref().inspect(|share| _ = share.held.fetch_sub(1, SeqCst));
        self.freed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn take_all(permits: &Permits, user: Option<&str>) -> Vec<Permit> {
        std::iter::from_fn(|| permits.acquire(user).now_or_never()?.ok()).collect()
    }

    #[test]
    fn each_user_leaves_room_for_the_next() {
        let permits = Permits::new(64);
        let held = ["a", "b", "c"].map(|user| take_all(&permits, Some(user)));
        assert_eq!(held.each_ref().map(Vec::len), [32, 16, 8]);
        drop(held);
        assert_eq!(take_all(&permits, None).len(), 64);
    }

    #[tokio::test]
    async fn a_user_at_their_share_goes_on_when_a_place_comes_free() {
        let permits = Permits::new(2);
        let held = take_all(&permits, Some("a"));
        let mut waiting = Box::pin(permits.acquire(Some("a")));
        assert!(futures::poll!(&mut waiting).is_pending());
        drop(held);
        assert!(waiting.await.is_ok());
    }
}
