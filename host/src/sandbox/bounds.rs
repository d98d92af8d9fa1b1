//! The limits of time and memory that every store is under, a call's or a program's.

use std::time::Instant;

use wasmtime::{ResourceLimiter, Store, UpdateDeadline};

use super::{
    Sandbox,
    engine::{self, Ticking},
};
use crate::config::Limits;

pub(crate) struct Bounds {
    pub deadline: Instant,
    pub(super) limits: Limits,
    memory_left: u64,
    _ticking: Ticking,
}

/// The trap of a guest that asks for more memory than its limit.
#[derive(Debug, thiserror::Error)]
#[error("out of memory")]
pub(super) struct MemorySpent;

impl Sandbox {
    pub(super) fn bounds(&self, limits: Limits, deadline: Instant) -> Bounds {
        Bounds { deadline, limits, memory_left: limits.memory.0, _ticking: self.ticker.hold() }
    }

    pub(super) fn store<T: AsMut<Bounds> + Send + 'static>(&self, mut data: T) -> Store<T> {
        let limits = data.as_mut().limits;
        let mut store = Store::new(&self.engine, data);
        store.limiter(|data| data.as_mut());
        store.set_hostcall_fuel(usize::try_from(limits.memory.0).unwrap_or(usize::MAX));
        store.set_max_component_handles(limits.handles.saturating_mul(16));
        // Two ticks, so that a short call is not interrupted for starting just before one.
        store.set_epoch_deadline(2);
        store.epoch_deadline_callback(|mut store| {
            Ok(match Instant::now() < store.data_mut().as_mut().deadline {
                true => UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())),
                false => UpdateDeadline::Interrupt,
            })
        });
        store
    }
}

impl Bounds {
    /// An error, since a guest turns a plain "no" into a trap that does not say why.
    fn grow(&mut self, bytes: usize, is_possible: bool) -> wasmtime::Result<bool> {
        let left = self.memory_left.checked_sub(bytes as u64).ok_or(MemorySpent)?;
        if is_possible {
            self.memory_left = left;
        }
        Ok(is_possible)
    }
}

impl ResourceLimiter for Bounds {
    fn memory_growing(
        &mut self,
        now: usize,
        wanted: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(wanted.saturating_sub(now), most.is_none_or(|most| wanted <= most))
    }

    fn table_growing(
        &mut self,
        now: usize,
        wanted: usize,
        most: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let bytes = wanted.saturating_sub(now).saturating_mul(size_of::<usize>());
        self.grow(bytes, most.is_none_or(|most| wanted <= most))
    }

    fn instances(&self) -> usize {
        engine::CORE_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        engine::TABLES as usize
    }

    fn memories(&self) -> usize {
        engine::MEMORIES as usize
    }
}
